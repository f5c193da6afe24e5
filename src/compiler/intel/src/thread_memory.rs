//! Where a thread keeps its spilled registers and its private arrays.
//!
//! On Gen9 both are in scratch space, the spills first. Earlier parts have the arrays in
//! [`Surface::Private`](cruller_binary::gen_code::Surface::Private). Ivy Bridge and Bay Trail have
//! little scratch space, so there the spills that do not fit go to that surface too, again first.

use cruller_hw::device::Platform;
use cruller_hw::workaround::code::NO_STATELESS_BYTES;
use cruller_hw::{Generation, message};
use cruller_ir::CompileError;

use crate::mir::{GRF_BYTES, Program};
use crate::surfaces::Tables;

/// The most bytes that a thread can have, in scratch space or in the surface.
pub const MAX_BYTES: u64 = 2 << 20;

/// The scratch space that the offset in a scratch message can reach.
pub const MAX_SPILL_BYTES: u32 = 4096 * GRF_BYTES;

/// The most scratch space that a Gen7 thread can have.
const GEN7_SCRATCH_BYTES: u32 = 12 << 10;

/// The size of the largest slot.
const MAX_SLOT_BYTES: u32 = 8 * GRF_BYTES;

/// What divides a thread's share of the surface.
pub const SHARE_UNIT: u32 = 64;

/// The dword of r0 that has the thread's number and says where its scratch space is.
pub const THREAD_DWORD: u32 = 5;
/// The bits of it that hold the number.
pub const THREAD_NUMBER_MASK: u32 = 0x1FF;
/// The bits of it that hold the offset of the scratch space.
pub const SCRATCH_POINTER_MASK: u32 = !0x3FF;

/// Whether private arrays are in the surface. Before Gen8 no Intel driver makes stateless accesses.
pub fn arrays_have_surface(platform: &Platform) -> bool {
    platform.generation < Generation::Gen8 || NO_STATELESS_BYTES.is_on(platform)
}

/// The spills that are in the surface.
#[derive(Clone, Copy)]
pub struct Overflow {
    /// The lowest address of a slot that is there. It is at the start of the thread's share.
    pub first: u32,
    /// The surface's entry.
    pub surface: message::Surface,
    /// The size of a thread's share.
    pub thread_bytes: u32,
}

/// The layout of one kernel's threads.
#[derive(Clone, Copy)]
pub struct ThreadMemory {
    /// The scratch space that a thread uses.
    pub scratch_bytes: u32,
    /// How far into scratch space, or into the thread's share of the surface, the arrays start.
    pub arrays_offset: u32,
    /// The spills that are not in scratch space.
    pub overflow: Option<Overflow>,
}

impl ThreadMemory {
    /// Lays out `spill_bytes` of slots and `array_bytes` of arrays, and sizes the surface.
    pub fn new(
        program: &Program,
        spill_bytes: u32,
        array_bytes: u64,
        tables: &mut Tables,
    ) -> Result<Self, CompileError> {
        if spill_bytes > MAX_SPILL_BYTES {
            return Err(CompileError::Unsupported(format!(
                "the kernel keeps more values at once than fit in {} KiB for each thread",
                MAX_SPILL_BYTES >> 10
            )));
        }
        let (total, simd) = (u64::from(spill_bytes) + array_bytes, u64::from(program.simd));
        if total > MAX_BYTES {
            return Err(CompileError::Unsupported(format!(
                "the kernel needs {} bytes of private memory, and the GPU has {} for each work-item",
                total / simd,
                MAX_BYTES / simd
            )));
        }
        let platform = program.platform;
        if !arrays_have_surface(platform) {
            let scratch_bytes = total as u32;
            return Ok(Self { scratch_bytes, arrays_offset: spill_bytes, overflow: None });
        }
        if platform.generation > Generation::Gen7 || spill_bytes <= GEN7_SCRATCH_BYTES {
            return Ok(Self { scratch_bytes: spill_bytes, arrays_offset: 0, overflow: None });
        }
        let first = GEN7_SCRATCH_BYTES - MAX_SLOT_BYTES;
        let arrays_offset = (spill_bytes - first).next_multiple_of(SHARE_UNIT);
        let thread_bytes = arrays_offset + array_bytes as u32;
        let overflow = Overflow { first, surface: tables.private(thread_bytes), thread_bytes };
        Ok(Self { scratch_bytes: GEN7_SCRATCH_BYTES, arrays_offset, overflow: Some(overflow) })
    }
}

//! What the CPU back end hands to the CPU driver, and how the driver calls it.

use std::ffi::c_void;

use serde::{Deserialize, Serialize};

use crate::Param;

/// The most work-items that run side by side.
pub const MAX_LANES: usize = 64;

/// A row of fewer work-items than this is too short to run lanes along.
pub const NARROW: u32 = 4;

/// The name of the [`Entry`] in a [`CpuCode::object`].
pub const ENTRY_SYMBOL: &str = "kernel";

/// The bytes before and after a group's local memory that code may read and write back.
pub const LOCAL_PADDING: usize = 16 << 10;

/// The size that [`Known::small_memory`] keeps memory objects below. It leaves room for a constant
/// part of an address and for inactive lanes, so that every offset fits 32 bits with a sign.
pub const SMALL_MEMORY_BYTES: usize = (2 << 30) - (64 << 20);

/// The power of two that [`Known::small_ids`] keeps global ids below.
pub const SMALL_IDS: usize = 1 << 30;

/// Host code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CpuCode {
    /// A relocatable ELF object.
    pub object: Vec<u8>,
    /// The work-items that run side by side: a chunk.
    pub lanes: u32,
    /// The tiles that it takes.
    pub tiling: Tiling,
    /// The bytes of [`Frame::scratch`] that it needs for any tile.
    pub scratch_bytes: u64,
    /// The bytes that it needs for each chunk of a tile as well. A row of the tile is split into
    /// chunks, of which the last may be short. The rows may run along X or Y.
    pub chunk_bytes: u64,
    /// The most bytes of stack that it takes, without the functions that it calls.
    pub stack_bytes: u64,
    /// The bytes that LLVM did give its frame, where it spills registers.
    pub frame_bytes: u64,
    /// Whether a work-item may do much work: the kernel has a loop or uses an image.
    pub heavy: bool,
    /// The buffer argument that the kernel does nothing but count into, if it has one.
    pub counted_arg: Option<u32>,
    /// The fewest work-items that make up for what a tile costs to start and end.
    pub least_items: u32,
    /// The kernel's IR, for a specialisation. Empty if this is one.
    pub ir: Vec<u8>,
}

/// The tiles that some code takes. A tile is a box of whole work-groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tiling {
    /// A single group.
    Group,
    /// Any box. Long rows are fastest.
    Rows,
    /// Any box. Long columns are fastest.
    Columns,
    /// Any box. Some accesses run across the rows, so near-square ones are fastest.
    Squares,
}

/// What a specialisation may rely on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Known {
    /// Values of the launch. With the global size along X among them, tiles span that axis.
    /// The global sizes along Y and Z do not change the tiles.
    pub params: Vec<(Param, u64)>,
    /// Whether all that the arguments point into, and the program's data, is known to be smaller
    /// than [`SMALL_MEMORY_BYTES`].
    pub small_memory: bool,
    /// Whether every global id is below [`SMALL_IDS`].
    pub small_ids: bool,
    /// Whether no two arguments can reach the same memory.
    pub distinct_memory: bool,
    /// A power of two, 4 or more, that is not less than the size of the [`CpuCode::counted_arg`].
    /// Each tile then counts into a copy of it.
    pub counted_bytes: Option<u32>,
    /// Whether some buffer has many elements for each work-item.
    pub long_rows: bool,
    /// Whether the launch's memory is too much to stay in the caches.
    pub outgrows_caches: bool,
    /// Whether the processor's gather instructions beat separate loads.
    pub fast_gather: bool,
}

impl Known {
    /// The value of `param`, if it is known.
    pub fn param(&self, param: Param) -> Option<u64> {
        self.params.iter().find(|(known, _)| *known == param).map(|&(_, value)| value)
    }
}

/// Runs the work-items of one tile. It expects the default floating-point mode.
pub type Entry = unsafe extern "C" fn(frame: *const Frame);

/// What an [`Entry`] works on.
#[repr(C)]
pub struct Frame {
    /// The block of [`Kernel::params`](crate::Kernel::params).
    pub params: *const u8,
    /// The group's local memory, aligned to a page, within [`LOCAL_PADDING`].
    pub local: *mut u8,
    /// Private arrays, and values that live across barriers. Aligned to a page.
    pub scratch: *mut u8,
    /// Does the image operations that the code was not specialised for.
    pub image_routine: ImageRoutine,
    /// The first argument of `image_routine`.
    pub image_context: *const c_void,
    /// The id of the tile's first group.
    pub group: [u32; 3],
    /// The work-items along each axis of the tile. Their product is below 2^30.
    pub size: [u32; 3],
}

/// Does `op` on image argument `image` for the lanes whose bits are set in `mask`. `sampler` is the
/// [`SamplerState::bits`](crate::SamplerState::bits) of the sampler, if `op` has one.
pub type ImageRoutine = unsafe extern "C" fn(
    context: *const c_void,
    op: ImageOp,
    image: u32,
    sampler: u32,
    mask: u64,
    lanes: *mut ImageLanes,
);

/// What an [`ImageRoutine`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum ImageOp {
    /// Reads at integer coordinates, with no sampler.
    Read,
    /// Reads through a sampler, at integer coordinates.
    SampleInt,
    /// Reads through a sampler, at float coordinates.
    SampleFloat,
    /// Writes at integer coordinates.
    Write,
}

/// The operands and results of an [`ImageRoutine`], as bits, by component and then by lane.
#[repr(C)]
pub struct ImageLanes {
    /// The position, with the layer after the spatial coordinates.
    pub coords: [[u32; MAX_LANES]; 3],
    /// Red, green, blue and alpha.
    pub texel: [[u32; MAX_LANES]; 4],
}

//! The Gen back end: IR to EU machine code.
//!
//! `lower` rewrites the IR, `select` turns it into machine IR on virtual registers, `alloc`
//! places those, and `emit` writes the instructions. A thread runs 16 work-items if their values
//! fit in its registers, and otherwise 8, with spills if need be.

#![forbid(unsafe_code)]

mod alloc;
mod emit;
mod fit;
mod lower;
mod mir;
mod opt_branches;
mod opt_dead;
mod opt_flags;
mod opt_repeats;
mod opt_schedule;
mod select;

use cruller_binary::gen_code::GenCode;
use cruller_binary::{Code, Kernel};
use cruller_hw::{Device, eu};
use cruller_ir::{CompileError, Function, debug};

pub use lower::PASSES;
use mir::Inst;
use select::Selected;

/// The most scratch space that a thread can have.
const MAX_SCRATCH_BYTES: u64 = 2 << 20;

/// Ways to make the compiler take its rarer paths.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Gives a thread 8 work-items, even if 16 would fit.
    pub simd8: bool,
    /// Spills every register that can be, and keeps 16 work-items unless `simd8` is set.
    pub spill: bool,
}

/// Compiles `func` for the GPU with this PCI device id.
///
/// `CRULLER_DEBUG` may hold `simd8` and `spill`, for the [`Options`], and `print-mir`.
pub fn compile(func: Function, pci_id: u16) -> Result<Kernel, CompileError> {
    compile_with(func, pci_id, Options { simd8: debug::flag("simd8"), spill: debug::flag("spill") })
}

/// Like [`compile`], with the options given.
pub fn compile_with(
    mut func: Function,
    pci_id: u16,
    options: Options,
) -> Result<Kernel, CompileError> {
    let Device { platform, .. } = Device::from_pci_id(pci_id).ok_or_else(|| {
        CompileError::Unsupported(format!("no code can be made for the GPU with id {pci_id:#06x}"))
    })?;
    lower::run(&mut func, platform)?;
    let (selected, allocation) = fit::fit(&func, platform, options)?;
    if debug::flag("print-mir") {
        debug::report(&selected.program);
    }
    if cfg!(debug_assertions) || debug::flag("verify") {
        alloc::check(&selected.program, &allocation).map_err(CompileError::Internal)?;
    }
    if allocation.spill_bytes > emit::MAX_SPILL_BYTES {
        return Err(CompileError::Unsupported(format!(
            "the kernel keeps more values at once than fit in {} KiB for each thread",
            emit::MAX_SPILL_BYTES >> 10
        )));
    }
    let Selected { program, params, local_ids, private_bytes, surfaces, samplers } = selected;
    let scratch_bytes = u64::from(allocation.spill_bytes) + private_bytes;
    if scratch_bytes > MAX_SCRATCH_BYTES {
        return Err(CompileError::Unsupported(format!(
            "the kernel needs {} bytes of private memory, and the GPU has {} for each work-item",
            scratch_bytes / u64::from(program.simd),
            MAX_SCRATCH_BYTES / u64::from(program.simd)
        )));
    }
    let instructions = eu::assemble(platform.generation, &emit::emit(&program, &allocation)?)
        .map_err(|error| CompileError::Internal(error.to_string()))?;
    let code = GenCode {
        instructions,
        simd: program.simd.into(),
        local_ids,
        scratch_bytes: scratch_bytes as u32,
        uses_barrier: program.insts.iter().any(|inst| matches!(inst, Inst::Wait)),
        surfaces,
        samplers,
    };
    let Function { signature, private_bytes, .. } = func;
    Ok(Kernel { signature, params, private_bytes, code: Code::Gen(code) })
}

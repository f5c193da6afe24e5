//! The Gen back end: IR to EU machine code.
//!
//! `lower` rewrites the IR, `select` turns it into machine IR on virtual registers, `alloc`
//! places those, and `emit` writes the instructions. A thread runs 32 or 16 work-items if their
//! values fit in its registers, and otherwise 8, with spills if need be.

#![forbid(unsafe_code)]

mod alloc;
mod emit;
mod fit;
mod lower;
mod mir;
mod opt_branches;
mod opt_dead;
mod opt_flags;
mod opt_latch;
mod opt_predicate;
mod opt_repeats;
mod opt_schedule;
mod opt_tests;
mod select;
mod surfaces;
mod thread_memory;
mod timing;
mod widen;

use cruller_binary::gen_code::{GenCode, Statistics, Surface, has_shared_addresses};
use cruller_binary::{Code, Kernel, Param, ParamTable, decode, encode};
use cruller_hw::{Device, eu};
use cruller_ir::{CompileError, Function, Op, Rewrite, Type, debug, rewrite};

use fit::{Fitted, Form};
pub use lower::{LAST_RELIEF, PASSES, RELIEF, SINKING};
use mir::Inst;
use select::Selected;
use surfaces::Tables;
use thread_memory::ThreadMemory;

/// Ways to make the compiler take its rarer paths.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Gives a thread 8 work-items, even if 16 would fit.
    pub simd8: bool,
    /// Gives a thread at most 16 work-items.
    pub simd16: bool,
    /// Gives a thread 32 work-items, and arrays registers, wherever they fit, even if that is slower.
    pub simd32: bool,
    /// Spills every register that can be, and keeps 16 work-items unless `simd8` is set.
    pub spill: bool,
    /// From Gen8, computes 64-bit integers whole, even if pairs of dwords are faster.
    pub whole_longs: bool,
    /// From Gen8, computes 64-bit integers as pairs of dwords, even if that is slower.
    pub paired_longs: bool,
    /// Treats a kernel for Gen7 or Gen7.5 as if it were too long for its branches.
    pub short_jumps: bool,
    /// Makes no instruction on doubles, and refuses a kernel that needs one.
    pub no_doubles: bool,
}

impl Options {
    /// The options whose words `is_set` accepts: their names, with hyphens.
    pub fn from_words(is_set: impl Fn(&str) -> bool) -> Self {
        Self {
            simd8: is_set("simd8"),
            simd16: is_set("simd16"),
            simd32: is_set("simd32"),
            spill: is_set("spill"),
            whole_longs: is_set("whole-longs"),
            paired_longs: is_set("paired-longs"),
            short_jumps: is_set("short-jumps"),
            no_doubles: is_set("no-doubles"),
        }
    }
}

/// Compiles `func` for the GPU with this PCI device id, which may have had its doubles withdrawn.
///
/// `CRULLER_DEBUG` may hold the words of the [`Options`], and `print-mir`.
pub fn compile(func: Function, pci_id: u16, has_fp64: bool) -> Result<Kernel, CompileError> {
    let options = Options::from_words(debug::flag);
    compile_with(func, pci_id, Options { no_doubles: options.no_doubles || !has_fp64, ..options })
}

/// Compiles a kernel again from its [`GenCode::ir`], so that no pointer argument has a surface.
pub fn with_whole_addresses(
    ir: &[u8],
    pci_id: u16,
    has_fp64: bool,
) -> Result<Kernel, CompileError> {
    let mut func: Function =
        decode(ir).ok_or_else(|| CompileError::Internal("the kernel's IR is damaged".into()))?;
    // A pointer that is made from an integer is in no known buffer.
    rewrite(&mut func, |b, inst| match inst.op {
        Op::Param(param @ Param::Buffer { .. }) => {
            let address = b.param(Type::I64, param);
            b.bitcast(b.ty(inst.results[0]), address).into()
        }
        _ => Rewrite::Keep,
    });
    compile(func, pci_id, has_fp64)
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
    let Fitted { signature, best, narrower } = fit::fit(&func, platform, options)?;
    let (params, mut code) = finish(best, options)?;
    if let Some(form) = narrower {
        let (same_params, narrower) = finish(form, options)?;
        debug_assert_eq!(same_params, params);
        code.narrower = Some(Box::new(narrower));
    }
    // A kernel has 32 lanes only if it cannot tell how they form sub-groups.
    let sub_group_size = code.simd.min(widen::HALF.into());
    // The application has been told the size of a sub-group by the time that this is compiled.
    func.signature.required_sub_group_size = Some(sub_group_size);
    let binds_buffers = code.surfaces.iter().any(|surface| matches!(surface, Surface::Buffer(_)));
    code.ir = (binds_buffers && has_shared_addresses(platform)).then(|| encode(&func));
    let private_bytes = func.private_bytes;
    Ok(Kernel { signature, params, private_bytes, sub_group_size, code: Code::Gen(code) })
}

/// Emits one form of a kernel.
fn finish(
    (selected, allocation): Form,
    options: Options,
) -> Result<(ParamTable, GenCode), CompileError> {
    let estimate = timing::estimate(&selected.program);
    if options.no_doubles && selected.program.has_doubles() {
        return Err(CompileError::Unsupported("it needs doubles, and the device has none".into()));
    }
    if debug::flag("print-mir") {
        debug::report(&selected.program);
    }
    if cfg!(debug_assertions) || debug::flag("verify") {
        alloc::check(&selected.program, &allocation).map_err(CompileError::Internal)?;
    }
    let Selected { mut program, params, local_ids, private_bytes, mut tables } = selected;
    if !debug::flag("no-opt_predicate") {
        opt_predicate::run(&mut program);
    }
    let memory = ThreadMemory::new(&program, allocation.spill_bytes, private_bytes, &mut tables)?;
    let Tables { surfaces, samplers } = tables;
    let insts = emit::emit(&program, &allocation, memory, options)?;
    let instructions = eu::assemble(program.platform.generation, &insts)
        .map_err(|error| CompileError::Internal(error.to_string()))?;
    let count = |test: fn(&Inst) -> bool| program.insts.iter().filter(|it| test(it)).count() as u32;
    let statistics = Statistics {
        instructions: insts.len() as u32,
        registers: allocation.registers_used(&program).count_ones(),
        spills: count(|inst| matches!(inst, Inst::Spill { .. })),
        fills: count(|inst| matches!(inst, Inst::Fill { .. })),
        spill_bytes: allocation.spill_bytes,
    };
    let code = GenCode {
        instructions,
        simd: program.simd.into(),
        local_ids: local_ids.map(|id| id.is_some()),
        scratch_bytes: memory.scratch_bytes,
        uses_barrier: program.insts.iter().any(|inst| matches!(inst, Inst::Wait)),
        surfaces,
        samplers,
        ir: None,
        estimate,
        narrower: None,
        statistics,
    };
    Ok((params, code))
}

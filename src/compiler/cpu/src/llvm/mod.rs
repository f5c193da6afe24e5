//! The way to LLVM: its assembly language in, an object out.
//!
//! The back end writes text because LLVM reads old spellings of it in every release, and reports a
//! mistake in it as an error rather than by crashing.

mod faults;
mod value;
mod writer;

use cruller_binary::CpuTarget;
use cruller_ir::{CompileError, debug};
use cruller_llvm::{Context, Module, OptLevel, TargetMachine};
pub use value::{Element, Ty, Val};
pub use writer::{BlockId, Odds, Var, Writer};

/// The code is vectorised and optimised already. This only tidies up after the writer. Dead code
/// goes first, so that what a cold path computes for itself is not merged with an unused original.
const PASSES: &str = "function(mem2reg,adce,sccp,early-cse,simplifycfg,loop-mssa(licm),adce)";

/// For code with one lane, whose loops LLVM may vectorise instead.
const LOOP_PASSES: &str = "function(mem2reg,adce,sccp,early-cse,simplifycfg,loop-mssa(licm),\
    loop(indvars),loop-vectorize,early-cse,simplifycfg,loop-mssa(licm),adce)";

const ESSENTIAL_PASSES: &str = "function(mem2reg,adce,simplifycfg)";

/// The longest modules that are optimised at each [`Effort`]. LLVM's register allocator and loop
/// passes take more than linear time.
const QUICK_LINES: usize = 1500;
const LOOP_LINES: usize = 5000;
const FULL_LINES: usize = 150_000;

/// How much time to spend on the machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    Least,
    Quick,
    Full,
    /// The same, and loops are vectorised.
    Loops,
}

/// Machine code.
pub struct Object {
    /// A relocatable ELF file.
    pub bytes: Vec<u8>,
    /// The size of its function's stack frame.
    pub frame_bytes: u64,
}

/// Compiles the module `text` to a relocatable object. There is none if LLVM may have got it wrong,
/// which [`Writer::parts_selects`] makes unlikely and [`Effort::Least`] rules out.
pub fn compile(
    text: &str,
    target: CpuTarget,
    effort: Effort,
) -> Result<Option<Object>, CompileError> {
    build(text, target, effort).map_err(|error| CompileError::Internal(format!("LLVM: {error}")))
}

fn build(
    text: &str,
    target: CpuTarget,
    effort: Effort,
) -> Result<Option<Object>, cruller_llvm::Error> {
    // Gathers appear only where the vectoriser chose them, so LLVM is not to split them up.
    let (cpu, features) = match target {
        CpuTarget::Sse2 => ("x86-64", ""),
        CpuTarget::Avx2 => ("x86-64-v3", "+fast-gather"),
        CpuTarget::Avx512 => ("x86-64-v4", "+fast-gather,-prefer-256-bit"),
    };
    let lines = if debug::flag("cpu-long") { usize::MAX } else { text.lines().count() };
    let (level, passes) = match effort {
        // Variables stay in memory, since `mem2reg` may visit every block for each of them.
        _ if lines > FULL_LINES => (OptLevel::None, "function(adce)"),
        Effort::Least => (OptLevel::None, ESSENTIAL_PASSES),
        Effort::Quick if lines > QUICK_LINES => (OptLevel::None, ESSENTIAL_PASSES),
        Effort::Quick => (OptLevel::Less, PASSES),
        Effort::Loops if lines <= LOOP_LINES => (OptLevel::Default, LOOP_PASSES),
        Effort::Full | Effort::Loops => (OptLevel::Default, PASSES),
    };
    let machine = TargetMachine::new(cpu, features, level)?;
    let context = Context::new();
    let mut module = Module::parse(&context, text.as_bytes())?;
    machine.adopt(&mut module);
    if cfg!(debug_assertions) || debug::flag("verify") {
        module.verify()?;
    }
    module.run_passes(passes, Some(&machine))?;
    if debug::flag("cpu-llvm") {
        debug::report(&module);
    }
    if debug::flag("cpu-asm") {
        let mut copy = Module::parse(&context, module.to_string().as_bytes())?;
        debug::report(machine.emit_assembly(&mut copy)?);
        context.take_frame_bytes();
    }
    let bytes = machine.emit_object(&mut module)?;
    let object = Object { bytes, frame_bytes: context.take_frame_bytes() };
    let folds = target == CpuTarget::Avx512 && !matches!(level, OptLevel::None);
    Ok((!folds || !faults::has_merging_ternary_logic(&object.bytes)).then_some(object))
}

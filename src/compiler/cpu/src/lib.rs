//! The CPU back end: IR to vectorised x86-64 code.
//!
//! [`compile`] makes a kernel's *general* code, which serves every launch and is quick to make.
//! [`specialise`] makes faster code for launches of which more is known. Both settle a [`plan`],
//! run the IR [`passes`], choose a [`width`], [`vectorise`], and hand the result to [`llvm`].
//!
//! Words for `CRULLER_DEBUG`:
//!
//! | Word | Effect |
//! |---|---|
//! | `cpu-plan` | Prints each kernel's lanes, tiling and kinds of memory access |
//! | `cpu-llvm` | Prints the LLVM IR |
//! | `cpu-asm` | Prints the assembly code |
//! | `cpu-lanes-N` | Uses N lanes, a power of two, if the target and the kernel allow |
//! | `cpu-gather` | Uses gather instructions even where they are slow |
//! | `cpu-packs`, `cpu-no-packs` | Keeps the kernel's own vectors wherever it can, or nowhere |
//! | `cpu-long` | Spends as little time on each kernel as on a very long one |
//! | `cpu-yield` | Yields in every loop that has no barrier, as if it waited |
//! | `cpu-wide` | Vectorises as for AVX-512, but uses only the target's instructions |

#![forbid(unsafe_code)]

mod defs;
mod llvm;
mod packs;
mod passes;
mod plan;
mod pressure;
mod remarks;
mod survey;
#[cfg(test)]
mod tests;
mod vectorise;
mod waits;
mod walks;
mod width;

use cruller_binary::cpu_code::{CpuCode, Known, Tiling};
use cruller_binary::{Axis, Code, CpuTarget, Kernel, decode, encode};
use cruller_ir::{CompileError, Function, debug};

use crate::llvm::{Effort, Object};
use crate::plan::Plan;
use crate::survey::Survey;
use crate::vectorise::Vectorised;

/// The most private memory of a chunk, which has to fit a 32-bit offset.
const MAX_PRIVATE_BYTES: u32 = 1 << 30;
/// The work-items that make up for clearing and applying one byte of a tally.
const TALLY_ITEMS_PER_BYTE: u32 = 8;

/// Compiles the general code of a kernel.
pub fn compile(func: Function, target: CpuTarget) -> Result<Kernel, CompileError> {
    let ir = encode(&func);
    build(func, target, None, ir)
}

/// Compiles the [`CpuCode::ir`] of a kernel for the launches that `known` describes.
pub fn specialise(ir: &[u8], target: CpuTarget, known: &Known) -> Result<Kernel, CompileError> {
    build(decoded(ir)?, target, Some(known), Vec::new())
}

/// Says how [`specialise`] vectorises the kernel, and which lines of its source get in the way.
pub fn explain(ir: &[u8], target: CpuTarget, known: &Known) -> Result<String, CompileError> {
    let func = decoded(ir)?;
    let (plan, code) = choose(&func, Plan::new(&func, &Survey::of(&func), target, Some(known)))?;
    Ok(remarks::explain(&func.signature.name, &plan, &code))
}

fn decoded(ir: &[u8]) -> Result<Function, CompileError> {
    decode(ir).ok_or_else(|| CompileError::Internal("the kernel's saved IR is damaged".to_owned()))
}

fn build(
    func: Function,
    target: CpuTarget,
    known: Option<&Known>,
    ir: Vec<u8>,
) -> Result<Kernel, CompileError> {
    let survey = Survey::of(&func);
    let plan = Plan::new(&func, &survey, target, known);
    let limit = MAX_PRIVATE_BYTES / plan.sub_group.unwrap_or(1);
    if func.private_bytes > limit {
        return Err(CompileError::Unsupported(format!(
            "a work-item needs {} bytes of private memory, and the limit is {limit}",
            func.private_bytes
        )));
    }
    let (plan, code, object) = generate(&func, plan)?;
    if debug::flag("cpu-plan") {
        debug::report(format_args!("; {}, {}", func.signature.name, summary(&plan, &code)));
    }
    let tiling = tiling(&plan, &code);
    Ok(Kernel {
        params: code.params,
        private_bytes: func.private_bytes,
        sub_group_size: plan::sub_group_size(&func, target),
        code: Code::Cpu(CpuCode {
            object: object.bytes,
            frame_bytes: object.frame_bytes,
            lanes: code.lanes,
            tiling,
            scratch_bytes: code.scratch_bytes,
            chunk_bytes: code.chunk_bytes,
            stack_bytes: code.stack_bytes,
            heavy: survey.is_heavy,
            counted_arg: survey.counted_arg,
            least_items: plan.tally.map_or(0, |tally| TALLY_ITEMS_PER_BYTE * tally.bytes),
            ir,
        }),
        signature: func.signature,
    })
}

/// Makes the machine code, with more care each time that LLVM may have got it wrong.
fn generate(func: &Function, first: Plan) -> Result<(Plan, Vectorised, Object), CompileError> {
    for attempt in 0..3 {
        let (plan, code) = choose(func, Plan { parts_selects: attempt == 1, ..first.clone() })?;
        let effort = match code.lanes {
            _ if attempt == 2 => Effort::Least,
            _ if plan.is_general => Effort::Quick,
            1 if code.profile.packs == 0 && attempt == 0 => Effort::Loops,
            _ => Effort::Full,
        };
        if let Some(object) = llvm::compile(&code.text, plan.machine, effort)? {
            return Ok((plan, code, object));
        }
        if debug::flag("cpu-plan") {
            debug::report(format_args!("; {} is compiled again", func.signature.name));
        }
    }
    Err(CompileError::Internal("LLVM made no code that can be trusted".to_owned()))
}

/// Vectorises along X or, if that saves many gathers, along Y.
fn choose(func: &Function, plan: Plan) -> Result<(Plan, Vectorised), CompileError> {
    let attempt = |plan: Plan| {
        let mut func = func.clone();
        passes::run(&mut func, &plan)?;
        let code = width::best(&func, &plan);
        Ok::<_, CompileError>((plan, code))
    };
    let (plan, code) = attempt(plan)?;
    if let Some(swapped) = plan.swapped().filter(|_| code.profile.is_mostly_by_lane()) {
        let (swapped, other) = attempt(swapped)?;
        if other.lanes >= code.lanes.min(8) && other.profile.cost() < 0.7 * code.profile.cost() {
            return Ok((swapped, other));
        }
    }
    Ok((plan, code))
}

fn tiling(plan: &Plan, code: &Vectorised) -> Tiling {
    match (plan.is_fused, code.profile.crosses_rows, plan.is_swapped) {
        (false, ..) => Tiling::Group,
        (true, true, _) => Tiling::Squares,
        (true, false, true) => Tiling::Columns,
        (true, false, false) => Tiling::Rows,
    }
}

fn summary(plan: &Plan, code: &Vectorised) -> String {
    let kind = if plan.is_general { "general" } else { "specialised" };
    let (axis, tiling) = (plan.launch_axis(Axis::X), tiling(plan, code));
    format!("{kind}: {} lanes along {axis:?}, {tiling:?}, {:?}", code.lanes, code.profile)
}

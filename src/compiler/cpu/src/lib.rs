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
//! | `cpu-lanes-N` | Uses N lanes, a power of two, if the target allows |
//! | `cpu-wide` | Vectorises as for AVX-512, but uses only the target's instructions |

#![forbid(unsafe_code)]

mod defs;
mod llvm;
mod passes;
mod plan;
mod survey;
mod vectorise;
mod width;

use cruller_binary::cpu_code::{CpuCode, Known, Tiling};
use cruller_binary::{Code, CpuTarget, Kernel, decode, encode};
use cruller_ir::{CompileError, Function, debug};

use crate::llvm::Effort;
use crate::plan::Plan;
use crate::survey::Survey;

/// Compiles the general code of a kernel.
pub fn compile(func: Function, target: CpuTarget) -> Result<Kernel, CompileError> {
    let ir = encode(&func);
    build(func, target, None, ir)
}

/// Compiles the [`CpuCode::ir`] of a kernel for the launches that `known` describes.
pub fn specialise(ir: &[u8], target: CpuTarget, known: &Known) -> Result<Kernel, CompileError> {
    let damaged = || CompileError::Internal("the kernel's saved IR is damaged".to_owned());
    build(decode(ir).ok_or_else(damaged)?, target, Some(known), Vec::new())
}

fn build(
    mut func: Function,
    target: CpuTarget,
    known: Option<&Known>,
    ir: Vec<u8>,
) -> Result<Kernel, CompileError> {
    let survey = Survey::of(&func);
    let plan = Plan::new(&func, &survey, target, known);
    passes::run(&mut func, &plan)?;
    let code = width::best(&func, &plan);
    let tiling = match plan.is_fused {
        false => Tiling::Group,
        true if code.profile.crosses_rows => Tiling::Squares,
        true => Tiling::Rows,
    };
    if debug::flag("cpu-plan") {
        let (name, lanes, profile) = (&func.signature.name, code.lanes, code.profile);
        let kind = if plan.is_general { "general" } else { "specialised" };
        debug::report(format_args!("; {name}, {kind}: {lanes} lanes, {tiling:?}, {profile:?}"));
    }
    let effort = if plan.is_general { Effort::Quick } else { Effort::Full };
    Ok(Kernel {
        params: code.params,
        private_bytes: func.private_bytes,
        code: Code::Cpu(CpuCode {
            object: llvm::compile(&code.text, target, effort)?,
            lanes: code.lanes,
            tiling,
            scratch_bytes: code.scratch_bytes,
            chunk_bytes: code.chunk_bytes,
            heavy: survey.is_heavy,
            ir,
        }),
        signature: func.signature,
    })
}

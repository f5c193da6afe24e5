//! LLVM's optimiser, run on kernels that have every call inlined.
//!
//! The back ends run work-items as SIMD lanes, so the list leaves out what helps only a scalar
//! machine or tangles control flow: the vectorisers, jump threading, unswitching, tables for
//! `switch`, and the sinking of common code, which would also merge calls on different images.

use cruller_ir::debug;
use cruller_llvm::sys::LLVMOpcode::LLVMTrunc;
use cruller_llvm::version::INSTCOMBINE;
use cruller_llvm::{Function, Module};

use crate::import::{LOW_HALF_SUFFIX, required_group_size};
use crate::{Failure, unroll};

/// How often loops are unrolled. Unrolling one can give constant bounds to those inside it.
const UNROLL_ROUNDS: usize = 4;

/// The work-item functions that give 64 bits.
const WIDE_QUERIES: &[&str] =
    &["__cruller_global_id", "__cruller_global_size", "__cruller_global_offset"];

pub fn run(module: &mut Module) -> Result<(), Failure> {
    let run = |module: &mut Module, passes: &[&str]| {
        module
            .run_passes(&format!("function({})", passes.join(",")), None)
            .map_err(Failure::compiler)
    };
    fold_required_sizes(module);
    keep_ids_narrow(module);
    run(
        module,
        &[
            "early-cse<memssa>",
            INSTCOMBINE,
            "simplifycfg",
            "loop-mssa(loop-instsimplify,loop-simplifycfg,licm<no-allowspeculation>,loop-rotate)",
            "simplifycfg",
            "sccp",
            INSTCOMBINE,
            "loop(indvars,loop-deletion)",
        ],
    )?;
    for round in 0..UNROLL_ROUNDS {
        // The first round also serves the loops that the source or LLVM's own measure picks.
        if !unroll::mark_loops(module) && round > 0 {
            break;
        }
        run(
            module,
            &[
                "loop(loop-unroll-full)",
                "sroa<modify-cfg>",
                "early-cse",
                "simplifycfg",
                "loop-simplify",
            ],
        )?;
    }
    run(
        module,
        &[
            // What is left of `#pragma unroll` has a count, or a bound that is known only at run time.
            "loop-unroll<O1;no-partial;no-peeling;no-runtime;no-upperbound>",
            INSTCOMBINE,
            "sroa<modify-cfg>",
            "gvn<no-pre>",
            "correlated-propagation",
            "dse",
            "loop-mssa(licm<allowspeculation>)",
            "adce",
            "simplifycfg<switch-range-to-icmp;hoist-common-insts>",
            INSTCOMBINE,
            "infer-alignment",
            "simplifycfg<no-keep-loops>",
            // The importer takes two-way branches, natural loops, and values that leave them by phis.
            "lower-switch",
            "unreachableblockelim",
            "fix-irreducible",
            "lcssa",
        ],
    )?;
    if debug::flag("llvm") {
        debug::report(module);
    }
    Ok(())
}

/// Answers `get_local_size` in kernels that have `reqd_work_group_size`.
fn fold_required_sizes(module: &Module) {
    let Some(query) = module.function("__cruller_local_size") else { return };
    for kernel in module.functions() {
        let Some(size) = required_group_size(kernel) else { continue };
        for call in kernel.instructions().filter(|inst| inst.called() == Some(query)) {
            let axis = call.operand(0).as_int().and_then(|axis| usize::try_from(axis).ok());
            if let Some(&size) = axis.and_then(|axis| size.get(axis)) {
                call.replace_with_int(size.into());
            }
        }
    }
}

/// Hides the fact that `(int)get_global_id(0)` is part of a 64-bit value. LLVM would redo its later
/// extension as 64-bit shifts, which are slow, and in which the back ends see no stride.
fn keep_ids_narrow(module: &Module) {
    for name in WIDE_QUERIES {
        for call in module.function(name).map(Function::calls).unwrap_or_default() {
            for user in call.users() {
                if user.is(LLVMTrunc) && user.ty().int_bits() == Some(32) {
                    user.replace_with_call(&format!("{name}{LOW_HALF_SUFFIX}"), call);
                }
            }
        }
    }
}

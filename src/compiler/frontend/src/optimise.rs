//! LLVM's optimiser, run on kernels that have every call inlined.
//!
//! The back ends run work-items as SIMD lanes, so the list leaves out what helps only a scalar
//! machine or tangles control flow: the vectorisers, jump threading, unswitching, tables for
//! `switch`, and the sinking of common code, which would also merge calls on different images.
//! Nor may `simplifycfg` run with `no-keep-loops`. It would give two nested loops one header, and
//! lanes that finished the inner one would then reach a barrier in the outer one without the rest.

use cruller_ir::debug;
use cruller_llvm::Module;
use cruller_llvm::sys::prelude::LLVMModuleRef;
use cruller_llvm::version::{INSTCOMBINE, REMOVE_UNREACHABLE};

use crate::cfg::Cfg;
use crate::import::GENERIC;
use crate::{Failure, Settings, arguments, facts, unroll};

/// How often loops are unrolled. Unrolling one can give constant bounds to those inside it.
const UNROLL_ROUNDS: usize = 4;

/// LLVM's LICM can take time cubic in the number of a kernel's loops. Past this many, only the IR's
/// own pass hoists code.
const MAX_LICM_LOOPS: usize = 100;
/// For each loop, `indvars` looks at every branch that leads to it. Past this many, counters stay
/// as they were written.
const MAX_INDVARS_LOOPS: usize = 300;

unsafe extern "C" {
    fn cruller_infer_address_spaces(module: LLVMModuleRef, generic: u32);
}

/// Gives generic pointers their true space, wherever they can have only one.
fn infer_spaces(module: &mut Module) {
    // SAFETY: the module is live, and no view of it is.
    unsafe { cruller_infer_address_spaces(module.raw(), GENERIC) }
}

fn kernels<'m>(module: &'m Module) -> impl Iterator<Item = Cfg<'m>> {
    module.functions().filter(|function| function.is_defined()).map(Cfg::new)
}

pub fn run(module: &mut Module, settings: Settings) -> Result<(), Failure> {
    let run = |module: &mut Module, passes: &[&str]| {
        module
            .run_passes(&format!("function({})", passes.join(",")), None)
            .map_err(Failure::compiler)
    };
    let count_loops = |cfg: Cfg| (0..cfg.blocks.len()).filter(|&at| cfg.is_header(at)).count();
    let loops = kernels(module).map(count_loops).max().unwrap_or(0);
    let up_to = |most, pass| if loops > most { "no-op-function" } else { pass };
    let licm = |pass| up_to(MAX_LICM_LOOPS, pass);
    infer_spaces(module);
    if settings.indexes_arguments {
        arguments::skip_copies(module);
    }
    facts::state(module, settings);
    run(
        module,
        &[
            "early-cse<memssa>",
            INSTCOMBINE,
            "simplifycfg",
            licm("loop-mssa(licm<no-allowspeculation>)"),
            "loop(loop-rotate)",
            "simplifycfg",
            "sccp",
            INSTCOMBINE,
            up_to(MAX_INDVARS_LOOPS, "loop(indvars,loop-deletion)"),
        ],
    )?;
    for round in 0..UNROLL_ROUNDS {
        // The first round also serves the loops that the source or LLVM's own measure picks.
        if !unroll::mark_loops(module, settings) && round > 0 {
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
    // Unrolling frees the pointers that were kept in arrays.
    infer_spaces(module);
    if settings.runs_in_order && loops <= MAX_LICM_LOOPS {
        kernels(module).for_each(|cfg| unroll::mark_for_overlap(&cfg));
    }
    // On a GPU it pays to unroll a loop that can only have a few iterations, as over a tile's border.
    let bounded = if settings.runs_in_order { "upperbound" } else { "no-upperbound" };
    run(
        module,
        &[
            // What is left of `#pragma unroll` has a count, or a bound that is known only at run
            // time.
            &format!("loop-unroll<O1;no-partial;no-peeling;no-runtime;{bounded}>"),
            INSTCOMBINE,
            "sroa<modify-cfg>",
            "gvn<no-pre>",
            "correlated-propagation",
            "dse",
            licm("loop-mssa(licm<allowspeculation>)"),
        ],
    )?;
    infer_spaces(module);
    run(
        module,
        &[
            "adce",
            "simplifycfg<switch-range-to-icmp;hoist-common-insts>",
            INSTCOMBINE,
            "infer-alignment",
            "simplifycfg",
            // The importer takes two-way branches, natural loops, and values that leave them by
            // phis.
            "lower-switch",
            REMOVE_UNREACHABLE,
        ],
    )?;
    if kernels(module).any(|cfg| !cfg.is_reducible()) {
        // On its own, fix-irreducible loses the phi values of a branch between two entries of a
        // cycle.
        run(module, &["break-crit-edges", "fix-irreducible"])?;
    }
    module.run_passes("function(lcssa),globaldce", None).map_err(Failure::compiler)?;
    if debug::flag("llvm") {
        debug::report(module);
    }
    Ok(())
}

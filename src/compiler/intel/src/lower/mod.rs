//! Rewrites the IR until every instruction is one that selection knows.

mod lower_atomics;
mod lower_convert;
mod lower_double;
mod lower_float;
mod lower_ids;
mod lower_int64;
mod lower_integer;
mod lower_sampling;
mod lower_sub_groups;
mod opt_addresses;
mod opt_align;
mod opt_hoist;
mod opt_idioms;
mod opt_merge;
mod opt_offsets;
mod opt_pressure;
mod opt_reread;
mod opt_short_divide;
mod opt_sink;

use cruller_hw::device::Platform;
use cruller_ir::passes::{opt_cse, opt_dce, opt_divide, opt_fold};
use cruller_ir::{CompileError, Function, Pass, Type, optimise, pass, run_pipeline};

use crate::Options;
pub use lower_atomics::wide_atomic;
pub use lower_int64::split_varying;
pub use lower_sub_groups::depends_on_width;
pub use opt_sink::has_loop;

/// The passes, in order.
pub const PASSES: &[Pass<Platform>] = &[
    pass!(lower_ids),
    pass!(opt_idioms),
    pass!(lower_atomics, target),
    pass!(opt_short_divide, target),
    // Division by a constant becomes a high product, which may need lowering in its turn.
    pass!(opt_divide),
    pass!(lower_sampling, target),
    pass!(lower_integer, target),
    pass!(lower_convert, target),
    pass!(lower_float, target),
    pass!(lower_double),
    pass!(opt_offsets, target),
    // Addresses are compared by the names of their parts.
    pass!(opt_fold),
    pass!(opt_cse),
    pass!(opt_addresses),
    pass!(opt_cse),
    pass!(opt_dce),
    pass!(opt_align),
    pass!(opt_merge),
    pass!(lower_int64, target),
];

/// What a lowered kernel gets if it needs too many registers.
pub const RELIEF: &[Pass<Platform>] = &[pass!(opt_hoist), pass!(opt_pressure)];

/// What it gets before that, if it has few to spare.
pub const SINKING: &[Pass<Platform>] = &[pass!(opt_sink), pass!(opt_dce)];

/// What it gets if it would still be spilled.
pub const LAST_RELIEF: &[Pass<Platform>] = &[
    pass!(opt_reread),
    pass!(opt_dce),
    Pass { name: "opt_pressure", run: |func, _| Ok(opt_pressure::run_with(func, true)) },
];

/// What goes first if integers must not be divided by way of doubles.
const WITHOUT_DOUBLES: &[Pass] = &[
    pass!(opt_divide),
    Pass { name: "lower_integer", run: |func, _| Ok(lower_integer::run_with(func, Type::F32)) },
];

/// Lowers `func` for threads of `simd` work-items, and tidies up.
pub fn run(
    func: &mut Function,
    platform: &Platform,
    simd: u8,
    options: Options,
) -> Result<(), CompileError> {
    if lower_sub_groups::run(func, simd) {
        optimise(func)?;
    }
    if options.no_doubles && platform.has_int64 {
        run_pipeline(func, &(), WITHOUT_DOUBLES)?;
    }
    run_pipeline(func, platform, PASSES)?;
    optimise(func)
}

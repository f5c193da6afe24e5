//! Rewrites the IR until every instruction is one that selection knows.

mod lower_convert;
mod lower_double;
mod lower_float;
mod lower_ids;
mod lower_int64;
mod lower_integer;
mod lower_sampling;
mod opt_merge;
mod opt_offsets;
mod opt_short_divide;

use cruller_hw::device::Platform;
use cruller_ir::passes::opt_divide;
use cruller_ir::{CompileError, Function, Pass, Type, optimise, pass, run_pipeline};

use crate::Options;

/// The passes, in order.
pub const PASSES: &[Pass<Platform>] = &[
    pass!(lower_ids),
    pass!(opt_short_divide, target),
    // Division by a constant becomes a high product, which may need lowering in its turn.
    pass!(opt_divide),
    pass!(lower_sampling, target),
    pass!(lower_integer, target),
    pass!(lower_convert, target),
    pass!(lower_float),
    pass!(lower_double),
    pass!(opt_merge),
    pass!(opt_offsets),
    pass!(lower_int64, target),
];

/// What goes first if integers must not be divided by way of doubles.
const WITHOUT_DOUBLES: &[Pass] = &[
    pass!(opt_divide),
    Pass { name: "lower_integer", run: |func, _| Ok(lower_integer::run_with(func, Type::F32)) },
];

/// Lowers `func`, and tidies up.
pub fn run(func: &mut Function, platform: &Platform, options: Options) -> Result<(), CompileError> {
    if options.no_doubles && platform.has_int64 {
        run_pipeline(func, &(), WITHOUT_DOUBLES)?;
    }
    run_pipeline(func, platform, PASSES)?;
    optimise(func)
}

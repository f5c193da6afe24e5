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

use cruller_hw::device::Platform;
use cruller_ir::passes::opt_divide;
use cruller_ir::{CompileError, Function, Pass, optimise, pass, run_pipeline};

/// The passes, in order.
pub const PASSES: &[Pass<Platform>] = &[
    pass!(lower_ids),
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

/// Lowers `func`, and tidies up.
pub fn run(func: &mut Function, platform: &Platform) -> Result<(), CompileError> {
    run_pipeline(func, platform, PASSES)?;
    optimise(func)
}

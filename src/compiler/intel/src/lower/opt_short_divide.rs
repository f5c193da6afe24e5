//! Gives the division of a 64-bit integer by a constant a short way, for a dividend of 32 bits.
//!
//! `opt_divide` makes a high product of it, which takes seven products of dwords on a GPU without
//! 64-bit integers.

use cruller_hw::device::Platform;
use cruller_ir::BinaryOp::{DivS, DivU, RemS, RemU};
use cruller_ir::{CompileError, Function, Op, Rewrite, Type, rewrite};

use super::lower_integer::divide_short_or;

/// Runs the pass.
pub fn run(func: &mut Function, platform: &Platform) -> Result<bool, CompileError> {
    let is_awkward = |divisor: u64| divisor >> 32 == 0 && !divisor.is_power_of_two();
    Ok(!platform.has_int64
        && rewrite(func, |b, inst| match inst.op {
            Op::Binary(op @ (DivS | DivU | RemS | RemU), x, y)
                if b.ty(x) == Type::I64 && b.values.as_const(y).is_some_and(is_awkward) =>
            {
                divide_short_or(b, op, [x, y], |b| b.binary(op, x, y)).into()
            }
            _ => Rewrite::Keep,
        }))
}

//! Turns division by a constant into multiplication, by the method of Granlund and Montgomery,
//! "Division by Invariant Integers using Multiplication" (1994).

use crate::BinaryOp::{And, DivS, DivU, Mul, MulHiS, MulHiU, RemS, RemU, ShrS, ShrU};
use crate::{Builder, Function, Op, Rewrite, Value, rewrite};

/// Runs the pass.
pub fn run(func: &mut Function) -> bool {
    rewrite(func, |b, inst| {
        let Op::Binary(op @ (DivS | DivU | RemS | RemU), n, d) = inst.op else {
            return Rewrite::Keep;
        };
        let Some(divisor) = b.values.as_const(d).filter(|&divisor| divisor != 0) else {
            return Rewrite::Keep;
        };
        let quotient = match op {
            RemU if divisor.is_power_of_two() => {
                return b.binary_imm(And, n, (divisor - 1).cast_signed()).into();
            }
            DivU | RemU => unsigned(b, n, divisor),
            _ => signed(b, n, b.ty(n).signed(divisor)),
        };
        if matches!(op, DivS | DivU) {
            return quotient.into();
        }
        let product = b.binary(Mul, quotient, d);
        b.sub(n, product).into()
    })
}

fn unsigned(b: &mut Builder, n: Value, divisor: u64) -> Value {
    let log = divisor.ilog2();
    if divisor.is_power_of_two() {
        return b.binary_imm(ShrU, n, log.into());
    }
    let (divisor, scale) = (u128::from(divisor), 1u128 << (b.ty(n).bits() + log));
    let (floor, rest) = (scale / divisor, scale % divisor);
    let scaled = if divisor - rest <= 1 << log {
        b.binary_imm(MulHiU, n, (floor + 1) as i64)
    } else {
        // The multiplier needs one more bit than the type has; adding `n` stands in for it.
        let high = b.binary_imm(MulHiU, n, (2 * floor + 2 * rest / divisor + 1) as i64);
        let difference = b.sub(n, high);
        let half = b.binary_imm(ShrU, difference, 1);
        b.add(half, high)
    };
    b.binary_imm(ShrU, scaled, log.into())
}

fn signed(b: &mut Builder, n: Value, divisor: i64) -> Value {
    let (bits, magnitude) = (b.ty(n).bits(), divisor.unsigned_abs());
    let log = magnitude.ilog2();
    let sign = b.binary_imm(ShrS, n, (bits - 1).into());
    let quotient = if magnitude == 1 {
        n
    } else if magnitude.is_power_of_two() {
        let bias = b.binary_imm(ShrU, sign, (bits - log).into());
        let biased = b.add(n, bias);
        b.binary_imm(ShrS, biased, log.into())
    } else {
        let multiplier = (1u128 << (bits + log)) / u128::from(magnitude) + 1;
        let high = b.binary_imm(MulHiS, n, multiplier as i64);
        let sum = b.add(high, n);
        let floor = b.binary_imm(ShrS, sum, log.into());
        b.sub(floor, sign)
    };
    if divisor > 0 {
        return quotient;
    }
    let zero = b.int(b.ty(n), 0);
    b.sub(zero, quotient)
}

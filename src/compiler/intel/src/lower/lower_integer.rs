//! Bit counts, high products and division, which the EU has for 32 bits only.

use cruller_hw::device::Platform;
use cruller_ir::BinaryOp::{self, DivS, DivU, MulHiS, MulHiU, RemS, RemU, Shl, ShrS, ShrU};
use cruller_ir::Type::{self, F32, F64, I32, I64};
use cruller_ir::UnaryOp::{self, Clz, Ctz, Popcount};
use cruller_ir::{
    Builder, CompileError, Condition, Conversion, Function, Op, Rewrite, Value, rewrite,
};
use smallvec::smallvec;

use super::lower_convert::sum_of_halves;

/// Runs the pass.
pub fn run(func: &mut Function, platform: &Platform) -> Result<bool, CompileError> {
    // No Intel driver proves the doubles of Gen7, so its integers do not depend on them.
    Ok(run_with(func, if platform.has_int64 { F64 } else { F32 }))
}

/// Runs the pass, with `float` as the type in which 64-bit quotients are estimated.
pub fn run_with(func: &mut Function, float: Type) -> bool {
    rewrite(func, |b, inst| match inst.op {
        Op::Unary(op @ (Clz | Ctz | Popcount), a) => match b.ty(a) {
            I32 => Rewrite::Keep,
            I64 => count_wide(b, op, a).into(),
            ty => count_narrow(b, op, ty, a).into(),
        },
        Op::Binary(op @ (MulHiS | MulHiU | DivS | DivU | RemS | RemU), x, y) => match (b.ty(x), op)
        {
            (I32, _) => Rewrite::Keep,
            (I64, MulHiU) => high_product(b, x, y).into(),
            (I64, MulHiS) => signed_high_product(b, x, y).into(),
            (I64, _) => divide_wide(b, float, op, x, y).into(),
            (ty, _) => widened(b, op, ty, x, y).into(),
        },
        _ => Rewrite::Keep,
    })
}

/// The low and the high half of a 64-bit integer.
pub fn halves(b: &mut Builder, a: Value) -> [Value; 2] {
    if let Some(bits) = b.values.as_const(a) {
        return [bits, bits >> 32].map(|half| b.values.constant(I32, half));
    }
    let high = b.binary_imm(ShrU, a, 32);
    [a, high].map(|half| b.resize_unsigned(I32, half))
}

fn count_narrow(b: &mut Builder, op: UnaryOp, ty: Type, a: Value) -> Value {
    let mut wide = b.resize_unsigned(I32, a);
    if op == Ctz {
        wide = b.binary_imm(BinaryOp::Or, wide, 1 << ty.bits());
    }
    let mut count = b.unary(op, wide);
    if op == Clz {
        count = b.binary_imm(BinaryOp::Sub, count, (32 - ty.bits()).into());
    }
    b.resize_unsigned(ty, count)
}

fn count_wide(b: &mut Builder, op: UnaryOp, a: Value) -> Value {
    let [low, high] = halves(b, a).map(|half| b.unary(op, half));
    let sum = b.add(low, high);
    let count = match op {
        Popcount => sum,
        _ => {
            let first = if op == Clz { high } else { low };
            let goes_on = b.compare_imm(Condition::Eq, first, 32);
            b.select(goes_on, sum, first)
        }
    };
    b.resize_unsigned(I64, count)
}

fn widened(b: &mut Builder, op: BinaryOp, ty: Type, x: Value, y: Value) -> Value {
    let [x, y] = [x, y].map(|operand| match op {
        MulHiS | DivS | RemS => b.resize_signed(I32, operand),
        _ => b.resize_unsigned(I32, operand),
    });
    let result = match op {
        MulHiS | MulHiU => {
            let product = b.mul(x, y);
            b.binary_imm(ShrU, product, ty.bits().into())
        }
        _ => b.binary(op, x, y),
    };
    b.resize_unsigned(ty, result)
}

/// Long multiplication with two 32-bit digits. No sum overflows.
fn high_product(b: &mut Builder, x: Value, y: Value) -> Value {
    let [[x0, x1], [y0, y1]] =
        [x, y].map(|operand| halves(b, operand).map(|half| b.resize_unsigned(I64, half)));
    let add_carry = |b: &mut Builder, to: Value, from: Value| {
        let carry = b.binary_imm(ShrU, from, 32);
        b.add(to, carry)
    };
    let [low, left, right, high] =
        [(x0, y0), (x1, y0), (x0, y1), (x1, y1)].map(|(x, y)| b.mul(x, y));
    let left = add_carry(b, left, low);
    let digit = b.binary_imm(BinaryOp::And, left, u32::MAX.into());
    let right = b.add(right, digit);
    let high = add_carry(b, high, left);
    add_carry(b, high, right)
}

/// Read as unsigned, a negative factor is 2^64 too large, which adds the other to the high half.
fn signed_high_product(b: &mut Builder, x: Value, y: Value) -> Value {
    let mut high = high_product(b, x, y);
    for (factor, other) in [(x, y), (y, x)] {
        let sign = b.binary_imm(ShrS, factor, 63);
        let excess = b.and(sign, other);
        high = b.sub(high, excess);
    }
    high
}

fn divide_wide(b: &mut Builder, float: Type, op: BinaryOp, x: Value, y: Value) -> Value {
    divide_short_or(b, op, [x, y], |b| match op {
        DivU => divide(b, float, x, y).0,
        RemU => divide(b, float, x, y).1,
        _ => signed_divide(b, float, op, x, y),
    })
}

/// Most 64-bit operands are indices, which are divided as the dwords that they fit in. `long_way`
/// is for the others.
pub fn divide_short_or(
    b: &mut Builder,
    op: BinaryOp,
    operands: [Value; 2],
    long_way: impl FnOnce(&mut Builder) -> Value,
) -> Value {
    let [[x_low, x_high], [y_low, y_high]] = operands.map(|operand| halves(b, operand));
    let high = b.or(x_high, y_high);
    let fits = b.compare_imm(Condition::Eq, high, 0);
    let short = |b: &mut Builder| {
        let result = b.binary(if matches!(op, DivS | DivU) { DivU } else { RemU }, x_low, y_low);
        smallvec![b.resize_unsigned(I64, result)]
    };
    b.if_else(fits, &[I64], short, |b| smallvec![long_way(b)])[0]
}

/// The unsigned quotient and remainder, by way of the type `float`.
///
/// The reciprocal is made a little too small, so that an estimate is never above the quotient. It
/// has about 47 right bits in doubles and 19 in floats. Further estimates from the remainder leave
/// it short by at most 1.
fn divide(b: &mut Builder, float: Type, dividend: Value, divisor: Value) -> (Value, Value) {
    let to_float = |b: &mut Builder, a| match float {
        F64 => b.convert(Conversion::UnsignedToFloat, F64, a),
        _ => sum_of_halves(b, Conversion::UnsignedToFloat, F32, a),
    };
    let bottom = to_float(b, divisor);
    let (reciprocal, margin, estimates) = match float {
        F64 => (reciprocal(b, bottom), -48, 2),
        _ => (b.unary(UnaryOp::NativeRecip, bottom), -20, 4),
    };
    let shrink = b.float(float, 1.0 - 2f64.powi(margin));
    let reciprocal = b.fmul(reciprocal, shrink);
    let (mut quotient, mut remainder) = (b.int(I64, 0), dividend);
    for _ in 0..estimates {
        let top = to_float(b, remainder);
        let estimate = b.fmul(top, reciprocal);
        let estimate = b.convert(Conversion::FloatToUnsigned, I64, estimate);
        let taken = b.mul(estimate, divisor);
        quotient = b.add(quotient, estimate);
        remainder = b.sub(remainder, taken);
    }
    let is_short = b.compare(Condition::LeU, divisor, remainder);
    let next = b.binary_imm(BinaryOp::Add, quotient, 1);
    let less = b.sub(remainder, divisor);
    (b.select(is_short, next, quotient), b.select(is_short, less, remainder))
}

fn signed_divide(b: &mut Builder, float: Type, op: BinaryOp, x: Value, y: Value) -> Value {
    let [dividend, divisor] = [x, y].map(|operand| b.unary(UnaryOp::Abs, operand));
    let (quotient, remainder) = divide(b, float, dividend, divisor);
    let (magnitude, sign) = if op == DivS { (quotient, b.xor(x, y)) } else { (remainder, x) };
    let sign = b.binary_imm(ShrS, sign, 63);
    negated_if(b, magnitude, sign)
}

/// `a`, negated if `sign` is -1 and not if it is 0.
pub fn negated_if(b: &mut Builder, a: Value, sign: Value) -> Value {
    let flipped = b.xor(a, sign);
    b.sub(flipped, sign)
}

/// What the math unit makes of a double, in single precision.
pub fn estimate(b: &mut Builder, function: UnaryOp, a: Value) -> Value {
    let single = b.convert(Conversion::FloatResize, F32, a);
    let single = b.unary(function, single);
    b.convert(Conversion::FloatResize, F64, single)
}

/// The reciprocal, within an ulp, of a double in the range of normal floats.
///
/// Each step of Newton's method doubles the right bits, of which the math unit gives over 20.
pub fn reciprocal(b: &mut Builder, a: Value) -> Value {
    let start = estimate(b, UnaryOp::NativeRecip, a);
    let (minus_a, one) = (b.unary(UnaryOp::FNeg, a), b.float(F64, 1.0));
    (0..2).fold(start, |guess, _| {
        let error = b.fma(minus_a, guess, one);
        b.fma(guess, error, guess)
    })
}

/// `a`, widened to 64 bits and shifted left by `count`.
pub fn shifted_wide(b: &mut Builder, a: Value, count: i64) -> Value {
    let wide = b.resize_signed(I64, a);
    b.binary_imm(Shl, wide, count)
}

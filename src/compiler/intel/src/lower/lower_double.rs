//! Division, square root and rounding of doubles, from what the EU has: sums, products and `fma`.
//!
//! Division and square root first take a few steps of Newton's method from the math unit's
//! estimate, and test the result. It passes for nearly all operands in the range of floats.
//!
//! The others take the long way. That works on significands, where nothing overflows or underflows,
//! and comes within an ulp. An `fma` then gives the sign of the error exactly, which settles the
//! rounding.

use cruller_ir::BinaryOp::{Add, And, MaxS, MinS, MinU, Or, Shl, ShrS, ShrU, Sub};
use cruller_ir::Condition::{FEq, FLe, FLt, FNe};
use cruller_ir::Type::{F32, F64, I32, I64};
use cruller_ir::UnaryOp::{self, FAbs, FNeg};
use cruller_ir::{BinaryOp, Builder, Exit, Function, Op, Rewrite, Value, rewrite};

use super::lower_integer::{estimate, halves, reciprocal, shifted_wide};

const FRACTION_BITS: i64 = 52;
const BIAS: i64 = 1023;
/// The bits of 1.0.
const ONE: i64 = BIAS << FRACTION_BITS;
/// The bits of infinity.
const INFINITY: i64 = 0x7FF << FRACTION_BITS;

/// Runs the pass.
pub fn run(func: &mut Function) -> bool {
    rewrite(func, |b, inst| match inst.op {
        Op::Binary(BinaryOp::FDiv, x, y) if b.ty(x) == F64 => divide(b, x, y).into(),
        Op::Unary(op, a) if b.ty(a) == F64 => match op {
            UnaryOp::Sqrt => square_root(b, a).into(),
            UnaryOp::RoundToEven => round_to_even(b, a).into(),
            UnaryOp::Floor => floor(b, a).into(),
            UnaryOp::Ceil => {
                let negated = b.unary(FNeg, a);
                let below = floor(b, negated);
                b.unary(FNeg, below).into()
            }
            UnaryOp::RoundToZero => {
                let magnitude = b.unary(FAbs, a);
                let below = floor(b, magnitude);
                with_sign_of(b, below, a).into()
            }
            _ => Rewrite::Keep,
        },
        _ => Rewrite::Keep,
    })
}

/// Compares `a` with a constant.
fn test(b: &mut Builder, condition: cruller_ir::Condition, a: Value, number: f64) -> Value {
    let number = b.float(F64, number);
    b.compare(condition, a, number)
}

/// Applies `op` to `a` and a constant.
fn apply(b: &mut Builder, op: BinaryOp, a: Value, number: f64) -> Value {
    let number = b.float(F64, number);
    b.binary(op, a, number)
}

/// Gives `magnitude` the top bit of `sign`. Each is a double or its bits.
fn with_sign_of(b: &mut Builder, magnitude: Value, sign: Value) -> Value {
    let [magnitude, sign] = [magnitude, sign].map(|value| b.bitcast(I64, value));
    let sign = b.binary_imm(And, sign, i64::MIN);
    let bits = b.or(magnitude, sign);
    b.bitcast(F64, bits)
}

/// From 2^52 up every double is whole, so adding that much rounds a smaller one.
fn round_to_even(b: &mut Builder, a: Value) -> Value {
    let whole = 2f64.powi(FRACTION_BITS as i32);
    let magnitude = b.unary(FAbs, a);
    let raised = apply(b, BinaryOp::FAdd, magnitude, whole);
    let rounded = apply(b, BinaryOp::FSub, raised, whole);
    let rounded = with_sign_of(b, rounded, a);
    let has_fraction = test(b, FLt, magnitude, whole);
    b.select(has_fraction, rounded, a)
}

fn floor(b: &mut Builder, a: Value) -> Value {
    let nearest = round_to_even(b, a);
    let went_up = b.compare(FLt, a, nearest);
    let lower = apply(b, BinaryOp::FSub, nearest, 1.0);
    b.select(went_up, lower, nearest)
}

/// Whether `a` is above zero and finite.
fn is_ordinary(b: &mut Builder, a: Value) -> Value {
    let zero = b.float(F64, 0.0);
    let is_positive = b.compare(FLt, zero, a);
    let is_finite = test(b, FLt, a, f64::INFINITY);
    b.and(is_positive, is_finite)
}

/// The significand in [1, 2) and the biased exponent of a positive double, subnormal or not.
fn split(b: &mut Builder, a: Value) -> (Value, Value) {
    const LIFT: i32 = 54;
    let is_subnormal = test(b, FLt, a, f64::MIN_POSITIVE);
    let lifted = apply(b, BinaryOp::FMul, a, 2f64.powi(LIFT));
    let normal = b.select(is_subnormal, lifted, a);
    let bits = b.bitcast(I64, normal);
    let fraction = b.binary_imm(And, bits, (1 << FRACTION_BITS) - 1);
    let significand = b.binary_imm(Or, fraction, ONE);
    let [_, high] = halves(b, bits);
    let field = b.binary_imm(ShrU, high, FRACTION_BITS - 32);
    let lowered = b.binary_imm(Sub, field, LIFT.into());
    (b.bitcast(F64, significand), b.select(is_subnormal, lowered, field))
}

/// Whether the relative `error` of an estimate is so small that one step leaves less than 2^-32.
/// It is not if the operand was out of the math unit's range.
fn is_close(b: &mut Builder, error: Value) -> Value {
    let (size, limit) = (rank(b, error), rank_of_power(b, -18));
    b.compare(FLt, size, limit)
}

/// A float that grows with the magnitude of the double `a`, and is quicker to compare: its high
/// half. That is NaN from 2^1017 up.
fn rank(b: &mut Builder, a: Value) -> Value {
    let bits = b.bitcast(I64, a);
    let [_, high] = halves(b, bits);
    let float = b.bitcast(F32, high);
    b.unary(FAbs, float)
}

/// The [`rank`] of a power of two.
fn rank_of_power(b: &mut Builder, exponent: i32) -> Value {
    b.values.constant(F32, 2f64.powi(exponent).to_bits() >> 32)
}

/// `result`, if `is_valid` and it is the nearest to the truth; otherwise what `long_way` gives.
///
/// The truth is `remainder * slope` away. If even a little more than that rounds back to `result`,
/// so does the truth.
fn checked(
    b: &mut Builder,
    is_valid: Value,
    [result, remainder, slope]: [Value; 3],
    long_way: impl FnOnce(&mut Builder) -> Value,
) -> Value {
    let steeper = apply(b, BinaryOp::FMul, slope, 1.0 + 2f64.powi(-28));
    let beyond = b.fma(remainder, steeper, result);
    let stays = b.compare(FEq, beyond, result);
    let is_right = b.and(is_valid, stays);
    unless(b, is_right, result, long_way)
}

/// What `long_way` gives, unless `result` is right.
fn unless(
    b: &mut Builder,
    is_right: Value,
    result: Value,
    long_way: impl FnOnce(&mut Builder) -> Value,
) -> Value {
    b.block(&[F64], |b, done| {
        b.exit_if(is_right, |_| Exit::jump(done, &[result]));
        Exit::jump(done, &[long_way(b)])
    })[0]
}

fn divide(b: &mut Builder, x: Value, y: Value) -> Value {
    let (minus_y, one) = (b.unary(FNeg, y), b.float(F64, 1.0));
    let inverse = estimate(b, UnaryOp::NativeRecip, y);
    let error = b.fma(minus_y, inverse, one);
    let inverse = b.fma(inverse, error, inverse);
    let guess = b.fmul(x, inverse);
    let remainder = b.fma(minus_y, guess, x);
    let quotient = b.fma(remainder, inverse, guess);
    let remainder = b.fma(minus_y, quotient, x);

    // Near the subnormals, the remainder would not be exact.
    let (least, size) = (rank_of_power(b, -800), rank(b, x));
    let (is_large, is_close) = (b.compare(FLt, least, size), is_close(b, error));
    let is_valid = b.and(is_large, is_close);
    checked(b, is_valid, [quotient, remainder, inverse], |b| {
        let is_zero = test(b, FEq, x, 0.0);
        let is_zero = b.and(is_zero, is_close);
        unless(b, is_zero, guess, |b| divide_any(b, x, y))
    })
}

fn divide_any(b: &mut Builder, x: Value, y: Value) -> Value {
    let [top, bottom] = [x, y].map(|operand| b.unary(FAbs, operand));
    let ordinary = ordinary_quotient(b, top, bottom);

    // With a zero, an infinity or a NaN, only the kind of the divisor's inverse matters.
    let [top_is_ordinary, bottom_is_ordinary] = [top, bottom].map(|it| is_ordinary(b, it));
    let mut inverse = bottom;
    for (number, its_inverse) in [(0.0, f64::INFINITY), (f64::INFINITY, 0.0)] {
        let (is_number, its_inverse) = (test(b, FEq, bottom, number), b.float(F64, its_inverse));
        inverse = b.select(is_number, its_inverse, inverse);
    }
    let special = b.fmul(top, inverse);
    let special = b.unary(FAbs, special);

    let both = b.and(top_is_ordinary, bottom_is_ordinary);
    let magnitude = b.select(both, ordinary, special);
    let [x, y] = [x, y].map(|operand| b.bitcast(I64, operand));
    let sign = b.xor(x, y);
    with_sign_of(b, magnitude, sign)
}

fn ordinary_quotient(b: &mut Builder, top: Value, bottom: Value) -> Value {
    let (top, top_exponent) = split(b, top);
    let (bottom, bottom_exponent) = split(b, bottom);
    // Bring the quotient of the significands into [1, 2).
    let is_less = b.compare(FLt, top, bottom);
    let doubled = b.fadd(top, top);
    let top = b.select(is_less, doubled, top);
    let [bias, smaller_bias] = [BIAS, BIAS - 1].map(|bias| b.int(I32, bias));
    let bias = b.select(is_less, smaller_bias, bias);
    let difference = b.sub(top_exponent, bottom_exponent);
    let exponent = b.add(difference, bias);

    let inverse = reciprocal(b, bottom);
    let minus_bottom = b.unary(FNeg, bottom);
    let guess = b.fmul(top, inverse);
    let remainder = b.fma(minus_bottom, guess, top);
    let quotient = b.fma(remainder, inverse, guess);
    let remainder = b.fma(minus_bottom, quotient, top);

    // The error in quarters of an ulp, rounded to odd. It is never exactly half an ulp.
    let [zero, one, three] = [0, 1, 3].map(|number| b.int(I32, number));
    let size = b.unary(FAbs, remainder);
    let half = apply(b, BinaryOp::FMul, bottom, f64::EPSILON / 2.0);
    let is_far = b.compare(FLt, half, size);
    let quarters = b.select(is_far, three, one);
    let is_inexact = test(b, FNe, remainder, 0.0);
    let quarters = b.select(is_inexact, quarters, zero);
    let (is_over, negated) = (test(b, FLt, remainder, 0.0), b.sub(zero, quarters));
    let quarters = b.select(is_over, negated, quarters);

    let bits = b.bitcast(I64, quotient);
    let ulps = b.binary_imm(Sub, bits, ONE - (1 << FRACTION_BITS));
    let (scaled, quarters) = (b.binary_imm(Shl, ulps, 2), b.resize_signed(I64, quarters));
    let scaled = b.add(scaled, quarters);
    round_and_pack(b, scaled, exponent)
}

/// The double nearest to a significand with two extra bits, and a biased exponent of any size.
fn round_and_pack(b: &mut Builder, significand: Value, exponent: Value) -> Value {
    // A subnormal result keeps one bit fewer for each step that its exponent is below 1.
    let three = b.int(I32, 3);
    let dropped = b.sub(three, exponent);
    let dropped = b.binary_imm(MaxS, dropped, 2);
    let dropped = b.binary_imm(MinS, dropped, 60);
    let dropped = b.resize_unsigned(I64, dropped);
    let kept = b.binary(ShrU, significand, dropped);
    let is_odd = b.binary_imm(And, kept, 1);
    let one = b.int(I64, 1);
    let unit = b.binary(Shl, one, dropped);
    let half = b.binary_imm(ShrU, unit, 1);
    let nearly_half = b.sub(half, one);
    let raised = b.add(significand, nearly_half);
    let raised = b.add(raised, is_odd);
    let rounded = b.binary(ShrU, raised, dropped);

    // The leading bit of a normal significand adds the last 1 to the exponent's field.
    let field = b.binary_imm(Sub, exponent, 1);
    let field = b.binary_imm(MaxS, field, 0);
    let field = b.binary_imm(MinS, field, 0x7FE);
    let field = shifted_wide(b, field, FRACTION_BITS);
    let bits = b.add(field, rounded);
    let bits = b.binary_imm(MinU, bits, INFINITY);
    b.bitcast(F64, bits)
}

fn square_root(b: &mut Builder, a: Value) -> Value {
    let inverse = estimate(b, UnaryOp::NativeRsqrt, a);
    let (guess, slope) = (b.fmul(a, inverse), apply(b, BinaryOp::FMul, inverse, 0.5));
    let (minus_guess, half) = (b.unary(FNeg, guess), b.float(F64, 0.5));
    let error = b.fma(minus_guess, slope, half);
    let [guess, slope] = [guess, slope].map(|it| b.fma(it, error, it));
    let remainder = root_remainder(b, a, guess);
    let root = b.fma(remainder, slope, guess);
    let (remainder, is_valid) = (root_remainder(b, a, root), is_close(b, error));
    checked(b, is_valid, [root, remainder, slope], |b| {
        let is_zero = test(b, FEq, a, 0.0);
        unless(b, is_zero, a, |b| square_root_any(b, a))
    })
}

/// `a` less the square of `root`.
fn root_remainder(b: &mut Builder, a: Value, root: Value) -> Value {
    let negated = b.unary(FNeg, root);
    b.fma(negated, root, a)
}

fn square_root_any(b: &mut Builder, a: Value) -> Value {
    // An odd power of two moves into the significand, which is then in [1, 4).
    let (significand, exponent) = split(b, a);
    let power = b.binary_imm(Sub, exponent, BIAS);
    let is_odd = b.binary_imm(And, power, 1);
    let significand = scale(b, significand, is_odd);
    let root = significand_root(b, significand);
    let power = b.binary_imm(ShrS, power, 1);
    let ordinary = scale(b, root, power);

    let (is_negative, nan) = (test(b, FLt, a, 0.0), b.float(F64, f64::NAN));
    let special = b.select(is_negative, nan, a);
    let is_ordinary = is_ordinary(b, a);
    b.select(is_ordinary, ordinary, special)
}

/// `a` times two to the `power`, where both it and the result are normal.
fn scale(b: &mut Builder, a: Value, power: Value) -> Value {
    let (bits, step) = (b.bitcast(I64, a), shifted_wide(b, power, FRACTION_BITS));
    let bits = b.binary(Add, bits, step);
    b.bitcast(F64, bits)
}

fn significand_root(b: &mut Builder, a: Value) -> Value {
    let inverse = estimate(b, UnaryOp::NativeRsqrt, a);
    let slope = apply(b, BinaryOp::FMul, inverse, 0.5);
    let guess = b.fmul(a, inverse);
    // With the slope right to over 20 bits, each step adds as many to the root.
    let root = (0..3).fold(guess, |root, _| {
        let remainder = root_remainder(b, a, root);
        b.fma(remainder, slope, root)
    });

    // Tuckerman's test: r is the nearest if r * (r - ulp) < a <= r * (r + ulp).
    let minus_a = b.unary(FNeg, a);
    let [above, below] =
        [f64::EPSILON, -f64::EPSILON].map(|ulp| apply(b, BinaryOp::FAdd, root, ulp));
    let [upper, lower] = [above, below].map(|neighbour| b.fma(root, neighbour, minus_a));
    let zero = b.float(F64, 0.0);
    let (is_low, is_high) = (b.compare(FLt, upper, zero), b.compare(FLe, zero, lower));
    let root = b.select(is_low, above, root);
    b.select(is_high, below, root)
}

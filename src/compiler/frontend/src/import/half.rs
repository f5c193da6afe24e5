//! `half`, which the back ends only convert and move.
//!
//! An operation is done on floats, and rounded back. A float is so much longer that rounding a sum,
//! product, quotient or square root twice does no harm. Where it would, the first rounding is to an
//! odd float, after Boldo and Melquiond, "When double rounding is odd" (2005).

use cruller_ir::{BinaryOp, Builder, Condition, Conversion, Type, UnaryOp, Value};

/// A half as a float. Anything else is unchanged.
pub fn widen(b: &mut Builder, x: Value) -> Value {
    if b.ty(x) == Type::F16 { b.convert(Conversion::FloatResize, Type::F32, x) } else { x }
}

/// The half nearest to a float. Anything else is unchanged.
pub fn narrow(b: &mut Builder, x: Value) -> Value {
    if b.ty(x) == Type::F32 { b.convert(Conversion::FloatResize, Type::F16, x) } else { x }
}

/// A float that rounds to the same half as the double `x`.
pub fn odd_float(b: &mut Builder, x: Value) -> Value {
    let nearest = b.convert(Conversion::FloatResize, Type::F32, x);
    let again = b.convert(Conversion::FloatResize, Type::F64, nearest);
    let [exact, rounded] = [x, again].map(|it| b.unary(UnaryOp::FAbs, it));
    to_odd(b, nearest, exact, rounded)
}

/// A float that rounds to the same half as `x * y + z`, for floats that were halves.
pub fn odd_fma(b: &mut Builder, [x, y, z]: [Value; 3]) -> Value {
    // The product is exact, and Knuth's two-sum gives what the sum loses.
    let product = b.fmul(x, y);
    let sum = b.fadd(product, z);
    let from_z = b.fsub(sum, product);
    let from_product = b.fsub(sum, from_z);
    let (product_loss, z_loss) = (b.fsub(product, from_product), b.fsub(z, from_z));
    let loss = b.fadd(product_loss, z_loss);
    let zero = b.float(Type::F32, 0.0);
    let (is_negative, negated) =
        (b.compare(Condition::FLt, sum, zero), b.unary(UnaryOp::FNeg, loss));
    let outwards = b.select(is_negative, negated, loss);
    to_odd(b, sum, outwards, zero)
}

/// Of the floats around a number, the odd one. `nearest` is one of them, and the number's magnitude
/// compares with its own as `exact` does with `rounded`.
fn to_odd(b: &mut Builder, nearest: Value, exact: Value, rounded: Value) -> Value {
    let [is_above, is_below] = [(rounded, exact), (exact, rounded)].map(|(less, more)| {
        let holds = b.compare(Condition::FLt, less, more);
        b.resize_unsigned(Type::I32, holds)
    });
    let bits = b.bitcast(Type::I32, nearest);
    let (truncated, is_inexact) = (b.sub(bits, is_below), b.or(is_above, is_below));
    let odd = b.binary(BinaryOp::Or, truncated, is_inexact);
    b.bitcast(Type::F32, odd)
}

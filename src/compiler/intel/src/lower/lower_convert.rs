//! The conversions that Gen7 lacks or gets wrong. One that involves no double uses none.

use cruller_hw::device::Platform;
use cruller_hw::workaround::arithmetic::ROUND_BEFORE_NARROWING;
use cruller_ir::BinaryOp::{Add, And, MaxU, MinU, Shl, ShrS, Sub};
use cruller_ir::Conversion::{
    FloatResize, FloatToSigned, FloatToUnsigned, SignedToFloat, UnsignedToFloat,
};
use cruller_ir::Type::{F32, F64, I32, I64};
use cruller_ir::UnaryOp::{Abs, Clz, FAbs};
use cruller_ir::{
    Builder, CompileError, Condition, Conversion, Function, Op, Rewrite, Type, Value, rewrite,
};

use super::lower_integer::{halves, negated_if, shifted_wide};

const SIGN_BIT: i64 = 1 << 31;

/// Runs the pass.
pub fn run(func: &mut Function, platform: &Platform) -> Result<bool, CompileError> {
    Ok(rewrite(func, |b, inst| {
        let Op::Convert(conversion, a) = inst.op else { return Rewrite::Keep };
        match (conversion, b.ty(a), b.ty(inst.results[0])) {
            (FloatResize, F64, F32) if ROUND_BEFORE_NARROWING.is_on(platform) => {
                nearest_float(b, a)
            }
            _ if platform.has_int64 => return Rewrite::Keep,
            (SignedToFloat | UnsignedToFloat, I64, F64) => sum_of_halves(b, conversion, F64, a),
            (UnsignedToFloat, I64, F32) => unsigned_to_float(b, a),
            (SignedToFloat, I64, F32) => {
                let (magnitude, [_, high]) = (b.unary(Abs, a), halves(b, a));
                let float = unsigned_to_float(b, magnitude);
                with_sign_of(b, float, high)
            }
            (FloatToUnsigned, _, I64) => to_unsigned(b, a),
            (FloatToSigned, ty, I64) => {
                let (magnitude, bits) = (b.unary(FAbs, a), b.bitcast(ty.as_int(), a));
                let sign = b.binary_imm(ShrS, bits, (ty.bits() - 1).into());
                let (whole, sign) = (to_unsigned(b, magnitude), b.resize_signed(I64, sign));
                negated_if(b, whole, sign)
            }
            _ => return Rewrite::Keep,
        }
        .into()
    }))
}

/// A 64-bit integer as `ty`. Only a double holds the halves exactly, and so is rounded just once.
pub fn sum_of_halves(b: &mut Builder, conversion: Conversion, ty: Type, a: Value) -> Value {
    let [low, high] = halves(b, a);
    let (low, high) = (b.convert(UnsignedToFloat, ty, low), b.convert(conversion, ty, high));
    let weight = b.float(ty, 2f64.powi(32));
    b.mad(high, weight, low)
}

/// Converts the leading 32 bits, of which the last stands for all that follow, and scales them.
fn unsigned_to_float(b: &mut Builder, a: Value) -> Value {
    let [_, high] = halves(b, a);
    let zeros = b.unary(Clz, high);
    let count = b.resize_unsigned(I64, zeros);
    let raised = b.binary(Shl, a, count);
    let [rest, leading] = halves(b, raised);
    let sticky = b.binary_imm(MinU, rest, 1);
    let leading = b.or(leading, sticky);
    let float = b.convert(UnsignedToFloat, F32, leading);
    let greatest = b.int(I32, 127 + 32);
    let field = b.binary(Sub, greatest, zeros);
    let scale = b.binary_imm(Shl, field, 23);
    let scale = b.bitcast(F32, scale);
    b.fmul(float, scale)
}

/// The high half has no more significant bits than `a`, so taking it away is exact.
fn to_unsigned(b: &mut Builder, a: Value) -> Value {
    let ty = b.ty(a);
    let [down, minus_up] = [2f64.powi(-32), -(2f64.powi(32))].map(|factor| b.float(ty, factor));
    let scaled = b.fmul(a, down);
    let high = b.convert(FloatToUnsigned, I32, scaled);
    let taken = b.convert(UnsignedToFloat, ty, high);
    let rest = b.mad(taken, minus_up, a);
    let low = b.convert(FloatToUnsigned, I32, rest);
    let (high, low) = (shifted_wide(b, high, 32), b.resize_unsigned(I64, low));
    b.or(high, low)
}

/// Gives a positive float the top bit of the dword `sign`.
fn with_sign_of(b: &mut Builder, magnitude: Value, sign: Value) -> Value {
    let (bits, sign) = (b.bitcast(I32, magnitude), b.binary_imm(And, sign, SIGN_BIT));
    let bits = b.or(bits, sign);
    b.bitcast(F32, bits)
}

/// Rounds a double by adding a power of two whose last bit is worth as much as the float's will be.
fn nearest_float(b: &mut Builder, a: Value) -> Value {
    const FIELD_SHIFT: i64 = 20;
    let field_of = |exponent: i64| (exponent + 1023) << FIELD_SHIFT;
    let bits = b.bitcast(I64, a);
    let [_, high] = halves(b, bits);
    let field = b.binary_imm(And, high, 0x7FF << FIELD_SHIFT);
    let field = b.binary_imm(MaxU, field, field_of(-126));
    let field = b.binary_imm(MinU, field, field_of(128));
    let field = b.binary_imm(Add, field, (52 - 23) << FIELD_SHIFT);
    let rounder = shifted_wide(b, field, 32);
    let (rounder, magnitude) = (b.bitcast(F64, rounder), b.unary(FAbs, a));
    let raised = b.fadd(magnitude, rounder);
    let rounded = b.fsub(raised, rounder);

    let (beyond, infinity) = (b.float(F64, 2f64.powi(128)), b.float(F32, f64::INFINITY));
    let overflows = b.compare(Condition::FLe, beyond, rounded);
    let float = b.convert(FloatResize, F32, rounded);
    let float = b.select(overflows, infinity, float);
    with_sign_of(b, float, high)
}

//! What the pure operations compute, on the bits of their operands. The constant folder and the
//! interpreter share it. `None` is a result that the IR leaves unspecified.

use half::f16;

use crate::{BinaryOp, Condition, Conversion, Op, Type, UnaryOp, Value, Values};

/// The result of type `ty` of an arithmetic `op`, if `bits` knows its operands.
pub fn op(op: &Op, ty: Type, values: &Values, bits: impl Fn(Value) -> Option<u64>) -> Option<u64> {
    let result = match *op {
        Op::Unary(op, a) => unary(op, ty, bits(a)?),
        Op::Binary(op, a, b) => binary(op, ty, bits(a)?, bits(b)?)?,
        Op::Fma(a, b, c) | Op::Mad(a, b, c) => fma(ty, [bits(a)?, bits(b)?, bits(c)?]),
        Op::Compare(condition, a, b) => compare(condition, values.ty(a), bits(a)?, bits(b)?).into(),
        Op::Select(cond, a, b) => bits(if bits(cond)? != 0 { a } else { b })?,
        Op::Convert(conversion, a) => convert(conversion, values.ty(a), ty, bits(a)?)?,
        Op::Join(low, high) => bits(low)? | bits(high)? << 32,
        Op::PtrAdd(ptr, offset) => bits(ptr)?.wrapping_add(bits(offset)?),
        _ => return None,
    };
    Some(result & ty.ones())
}

fn to_double(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::F16 => f16::from_bits(bits as u16).to_f64(),
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// Rounds to `ty`. A double has more than twice a float's digits, so one basic operation on floats,
/// done in double and rounded here, is correctly rounded.
fn from_double(ty: Type, number: f64) -> u64 {
    match ty {
        Type::F16 => f16::from_f32(number as f32).to_bits().into(),
        Type::F32 => (number as f32).to_bits().into(),
        _ => number.to_bits(),
    }
}

fn unary(op: UnaryOp, ty: Type, a: u64) -> u64 {
    let sign = 1 << (ty.bits() - 1);
    let float = |function: fn(f64) -> f64| from_double(ty, function(to_double(ty, a)));
    match op {
        UnaryOp::Clz => (a.leading_zeros() - (64 - ty.bits())).into(),
        UnaryOp::Ctz => a.trailing_zeros().min(ty.bits()).into(),
        UnaryOp::Popcount => a.count_ones().into(),
        UnaryOp::Abs => ty.signed(a).unsigned_abs(),
        UnaryOp::FNeg => a ^ sign,
        UnaryOp::FAbs => a & !sign,
        UnaryOp::Floor => float(f64::floor),
        UnaryOp::Ceil => float(f64::ceil),
        UnaryOp::RoundToZero => float(f64::trunc),
        UnaryOp::RoundToEven => float(f64::round_ties_even),
        UnaryOp::Sqrt => float(f64::sqrt),
        UnaryOp::NativeRecip => float(f64::recip),
        UnaryOp::NativeRsqrt => float(|x| x.sqrt().recip()),
        UnaryOp::NativeExp2 => float(f64::exp2),
        UnaryOp::NativeLog2 => float(f64::log2),
        UnaryOp::NativeSin => float(f64::sin),
        UnaryOp::NativeCos => float(f64::cos),
    }
}

fn binary(op: BinaryOp, ty: Type, a: u64, b: u64) -> Option<u64> {
    let (sa, sb) = (ty.signed(a), ty.signed(b));
    let divisible = sb != 0 && !(sb == -1 && a == 1 << (ty.bits() - 1));
    let count = (b < ty.bits().into()).then_some(b);
    let float = |function: fn(f64, f64) -> f64| {
        from_double(ty, function(to_double(ty, a), to_double(ty, b)))
    };
    Some(match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::MulHiS => ((i128::from(sa) * i128::from(sb)) >> ty.bits()) as u64,
        BinaryOp::MulHiU => ((u128::from(a) * u128::from(b)) >> ty.bits()) as u64,
        BinaryOp::DivS => divisible.then(|| sa / sb)?.cast_unsigned(),
        BinaryOp::DivU => a.checked_div(b)?,
        BinaryOp::RemS => divisible.then(|| sa % sb)?.cast_unsigned(),
        BinaryOp::RemU => a.checked_rem(b)?,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a << count?,
        BinaryOp::ShrS => (sa >> count?).cast_unsigned(),
        BinaryOp::ShrU => a >> count?,
        BinaryOp::MinS => sa.min(sb).cast_unsigned(),
        BinaryOp::MinU => a.min(b),
        BinaryOp::MaxS => sa.max(sb).cast_unsigned(),
        BinaryOp::MaxU => a.max(b),
        BinaryOp::FAdd => float(|x, y| x + y),
        BinaryOp::FSub => float(|x, y| x - y),
        BinaryOp::FMul => float(|x, y| x * y),
        BinaryOp::FDiv => float(|x, y| x / y),
        BinaryOp::FMin => float(f64::min),
        BinaryOp::FMax => float(f64::max),
    })
}

fn fma(ty: Type, operands: [u64; 3]) -> u64 {
    if ty == Type::F32 {
        let [a, b, c] = operands.map(|bits| f32::from_bits(bits as u32));
        a.mul_add(b, c).to_bits().into()
    } else {
        let [a, b, c] = operands.map(f64::from_bits);
        a.mul_add(b, c).to_bits()
    }
}

fn compare(condition: Condition, ty: Type, a: u64, b: u64) -> bool {
    match condition {
        Condition::Eq => a == b,
        Condition::Ne => a != b,
        Condition::LtS => ty.signed(a) < ty.signed(b),
        Condition::LeS => ty.signed(a) <= ty.signed(b),
        Condition::LtU => a < b,
        Condition::LeU => a <= b,
        Condition::FEq => to_double(ty, a) == to_double(ty, b),
        Condition::FNe => to_double(ty, a) != to_double(ty, b),
        Condition::FLt => to_double(ty, a) < to_double(ty, b),
        Condition::FLe => to_double(ty, a) <= to_double(ty, b),
    }
}

fn convert(conversion: Conversion, from: Type, to: Type, a: u64) -> Option<u64> {
    let to_int = |lowest: i128| {
        let number = to_double(from, a);
        let fits = (lowest..lowest + (1 << to.bits())).contains(&(number as i128));
        (fits && !number.is_nan()).then_some(number as i128 as u64)
    };
    let to_float = |number: i128| match to {
        Type::F32 => (number as f32).to_bits().into(),
        _ => (number as f64).to_bits(),
    };
    match conversion {
        Conversion::Truncate | Conversion::ZeroExtend | Conversion::Bitcast => Some(a),
        Conversion::SignExtend => Some(from.signed(a).cast_unsigned()),
        Conversion::FloatToSigned => to_int(-(1 << (to.bits() - 1))),
        Conversion::FloatToUnsigned => to_int(0),
        Conversion::SignedToFloat => Some(to_float(from.signed(a).into())),
        Conversion::UnsignedToFloat => Some(to_float(a.into())),
        Conversion::FloatResize => Some(from_double(to, to_double(from, a))),
    }
}

//! Converts between channels in memory and the components that a kernel sees, by the "Conversion
//! Rules" of the OpenCL C specification.

use cruller_binary::ChannelType;
use cruller_ir::BinaryOp::{FAdd, FMax, FMin, MaxS, MinS, MinU};
use cruller_ir::Conversion::{FloatResize, SignedToFloat};
use cruller_ir::{Builder, Condition, Type, UnaryOp, Value};

/// The type in which a channel is stored.
pub fn stored_type(ty: ChannelType) -> Type {
    match (ty, ty.bytes()) {
        (ChannelType::Half, _) => Type::F16,
        (ChannelType::Float, _) => Type::F32,
        (_, 1) => Type::I8,
        (_, 2) => Type::I16,
        _ => Type::I32,
    }
}

/// The type of a component.
pub fn component_type(ty: ChannelType) -> Type {
    if ty.is_integer() { Type::I32 } else { Type::F32 }
}

/// The first half of reading a channel. What is left, [`normalise`], is linear, so it can wait
/// until texels have been filtered.
pub fn widen(b: &mut Builder, ty: ChannelType, channel: Value) -> Value {
    if b.ty(channel).is_float() {
        return b.convert(FloatResize, Type::F32, channel);
    }
    let (min, max) = ty.range();
    let number = match min {
        0 => b.resize_unsigned(Type::I32, channel),
        _ => b.resize_signed(Type::I32, channel),
    };
    if ty.is_integer() {
        return number;
    }
    let number = if min < 0 { b.binary_imm(MaxS, number, -max) } else { number };
    b.convert(SignedToFloat, Type::F32, number)
}

/// Takes a widened channel off the sRGB curve, leaving it from 0 to 255.
pub fn linearise(b: &mut Builder, widened: Value) -> Value {
    // With t = sqrt(x), x^2.4 = x^2 (1 + (t - 1) P(t - 1)). P is a minimax fit at the 245 values on
    // the curve, highest power first, with a relative error of 5.2e-7. Both ends are exact.
    const P: [f64; 7] = [
        0.146199286,
        0.250639349,
        0.210953116,
        0.060948823,
        0.047989950,
        -0.078475147,
        0.800049305,
    ];
    let [one, full, step, knee, slope] =
        [1.0, 255.0, 1.0 / (255.0 * 1.055), 255.0 * 0.04045, 1.0 / 12.92]
            .map(|number| b.float(Type::F32, number));
    let below_full = b.fsub(widened, full);
    let x = b.mad(below_full, step, one);
    let t = b.unary(UnaryOp::Sqrt, x);
    let u = b.fsub(t, one);
    let [first, rest @ ..] = P.map(|number| b.float(Type::F32, number));
    let power = rest.into_iter().chain([one]).fold(first, |sum, next| b.mad(sum, u, next));
    let curved = [x, x, full].into_iter().fold(power, |product, next| b.fmul(product, next));
    let (straight, is_curved) = (b.fmul(widened, slope), b.compare(Condition::FLt, knee, widened));
    b.select(is_curved, curved, straight)
}

/// The second half of reading a channel.
pub fn normalise(b: &mut Builder, ty: ChannelType, widened: Value) -> Value {
    if ty.is_integer() || stored_type(ty).is_float() {
        return widened;
    }
    let scale = b.float(Type::F32, 1.0 / ty.range().1 as f64);
    b.fmul(widened, scale)
}

/// The channel that holds `component`.
pub fn encode(b: &mut Builder, ty: ChannelType, component: Value) -> Value {
    let (stored, component) = (stored_type(ty), b.bitcast(component_type(ty), component));
    let (min, max) = ty.range();
    let number = if stored.is_float() || stored == Type::I32 {
        return b.convert(FloatResize, stored, component);
    } else if !ty.is_integer() {
        let [zero, min, max] = [0, min, max].map(|number| b.float(Type::F32, number as f64));
        let mut scaled = b.fmul(component, max);
        if min != zero {
            let is_number = b.compare(Condition::FEq, scaled, scaled);
            scaled = b.select(is_number, scaled, zero);
        }
        let raised = b.binary(FMax, scaled, min);
        let clamped = b.binary(FMin, raised, max);
        // The sum has no bits left for a fraction, and its low bits are the integer's.
        let shift = b.float(Type::F32, (3 << 22).into());
        let rounded = b.binary(FAdd, clamped, shift);
        b.bitcast(Type::I32, rounded)
    } else if min < 0 {
        let raised = b.binary_imm(MaxS, component, min);
        b.binary_imm(MinS, raised, max)
    } else {
        b.binary_imm(MinU, component, max)
    };
    b.resize_unsigned(stored, number)
}

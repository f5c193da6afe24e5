//! Lowers the `math` instruction.
//!
//! The hardware's functions are approximations (Ivy Bridge PRM vol. 4 part 3, section 6.41), and
//! exact host functions would hide a program that expects too much of them. So results carry an
//! error inside the documented bound. It is a model of the size of the error, not of its bits.

use cruller_hw::eu::{Dst, Flag, Grf, Inst, MathFn, Src, Type};
use cruller_hw::{Generation, Platform};

use super::convert::FloatMode;
use super::operand::direct_offset;
use super::registers::FlagBits;
use super::step::{Builder, Step, Value, with_float, with_type};
use crate::host::Rounding;
use crate::report::Fault;

/// The operands of a `math` instruction.
pub struct Math<'a> {
    pub function: MathFn,
    pub dst: &'a Dst,
    pub sources: &'a [Src],
    pub saturate: bool,
    pub early_out: Option<Flag>,
}

/// Rounds after shrinking by about an eighth of a unit in the last place. Exact results stay
/// exact, and one in ten of the others is the wrong neighbour.
#[inline(always)]
fn nearly_rounded(exact: f64) -> f32 {
    (exact * (1.0 - 1.0 / (1u32 << 27) as f64)) as f32
}

/// `1 / value` with a float's precision, and no limit on its exponent.
fn rounded_reciprocal(value: f32) -> f64 {
    let scale = 2f64.powi(if value.abs() < 1.0 { 32 } else { -32 });
    f64::from(nearly_rounded(1.0 / (f64::from(value) * scale))) * scale
}

fn inverse_root(value: impl Into<f64>) -> f64 {
    1.0 / value.into().sqrt()
}

/// Drops the low `bits` bits of the significand.
#[inline(always)]
fn truncated(value: f32, bits: u32) -> f32 {
    f32::from_bits(value.to_bits() >> bits << bits)
}

/// Reduces an angle by a single-precision 2π, so that the error grows with the angle.
fn reduced(angle: f32) -> f32 {
    let turns = (f64::from(angle) / f64::from(std::f32::consts::TAU)).round_ties_even();
    (f64::from(angle) - turns * f64::from(std::f32::consts::TAU)) as f32 % std::f32::consts::TAU
}

/// The steps of a `math` instruction, which always rounds to nearest.
pub fn lower(
    platform: &'static Platform,
    inst: &Inst,
    math: &Math<'_>,
    mode: FloatMode,
) -> Result<Vec<Step>, Fault> {
    let mut b = Builder::new(platform, inst, math.dst);
    let ty = match math.sources[0].ty() {
        Type::HF => Type::F,
        ty if ty.is_float() => ty,
        ty if ty.is_signed() => Type::D,
        _ => Type::UD,
    };
    let v: Result<Vec<_>, _> = math.sources.iter().map(|src| b.operand(src, ty, mode)).collect();
    let v = v?;
    let result = match (math.function, &v[..], ty) {
        (
            MathFn::IntDivBoth | MathFn::IntQuotient | MathFn::IntRemainder,
            [x, y],
            Type::D | Type::UD,
        ) => divide(&mut b, math, [x, y])?,
        (MathFn::Invm | MathFn::Rsqrtm, _, Type::F | Type::DF) => {
            let flag = math.early_out.map(|flag| FlagBits::new(flag, inst.channel_offset));
            seed(&mut b, &v, flag.unwrap_or(FlagBits::HIDDEN))
        }
        (function, _, Type::F) => approximate(&mut b, function, &v)?,
        (function, ..) => return Err(Fault::illegal(format!("math.{function} on {ty:?}"))),
    };
    let result = b.flush(result, mode);
    let result = match math.dst.ty {
        Type::HF => b.convert(result, Type::HF, Rounding::NearestEven),
        _ => result,
    };
    let result = b.result(result, math.dst, math.saturate, mode);
    b.write(math.dst, result, math.sources)?;
    Ok(b.finish())
}

fn approximate(b: &mut Builder, function: MathFn, v: &[Value]) -> Result<Value, Fault> {
    let wide = <f64 as From<f32>>::from;
    let ty = Type::F;
    Ok(match (function, v) {
        (MathFn::Inv, [x]) => b.map([x], ty, move |[x]| nearly_rounded(1.0 / wide(x))),
        (MathFn::Sqrt, [x]) => b.map([x], ty, move |[x]| nearly_rounded(wide(x).sqrt())),
        (MathFn::Rsq, [x]) => b.map([x], ty, move |[x]| nearly_rounded(1.0 / wide(x).sqrt())),
        // Broadwell PRM vol. 15: a denormal divisor gives 0 in place of infinity.
        (MathFn::Fdiv, [x, y]) if b.platform.generation == Generation::Gen8 => {
            b.map([x, y], ty, move |[x, y]: [f32; 2]| {
                let quotient = x * nearly_rounded(1.0 / wide(y));
                if y.is_subnormal() && quotient.is_infinite() { 0.0 } else { quotient }
            })
        }
        // NEO promises subnormal numbers and divides with this alone. Its compiler scales the
        // operands only for parts that lack it, so the reciprocal cannot leave the range.
        (MathFn::Fdiv, [x, y]) if b.platform.generation == Generation::Gen9 => {
            b.map([x, y], ty, move |[x, y]: [f32; 2]| (wide(x) * rounded_reciprocal(y)) as f32)
        }
        (MathFn::Fdiv, [x, y]) => {
            b.map([x, y], ty, move |[x, y]: [f32; 2]| x * nearly_rounded(1.0 / wide(y)))
        }
        (MathFn::Exp, [x]) => b.map([x], ty, move |[x]| nearly_rounded(wide(x).exp2())),
        // Near 1 the manual bounds only the absolute error. Further out, Beignet's tests of
        // `lgamma` show that hardware is well within an ulp.
        (MathFn::Log, [x]) => b.map([x], ty, move |[x]: [f32; 1]| {
            let is_near_one = (0.5..=2.0).contains(&x);
            truncated(nearly_rounded(wide(x).log2()), is_near_one.into())
        }),
        (MathFn::Sin, [x]) => b.map([x], ty, |[x]| truncated(reduced(x).sin(), 8)),
        (MathFn::Cos, [x]) => b.map([x], ty, |[x]| truncated(reduced(x).cos(), 8)),
        (MathFn::Pow, [x, y]) => b.map([x, y], ty, |[x, y]: [f32; 2]| (y * x.abs().log2()).exp2()),
        _ => return Err(Fault::illegal(format!("math.{function} on floats"))),
    })
}

/// Integer division. A zero divisor gives the largest magnitude, and no exception.
fn divide(b: &mut Builder, math: &Math<'_>, v: [&Value; 2]) -> Result<Value, Fault> {
    let ty = v[0].ty;
    with_type!(ty, { Type::D => i32, _ => u32 }, T => {
        let limit = |x: T| if x >= 1 || x == 0 { T::MAX } else { T::MIN };
        let quotient = move |[x, y]: [T; 2]| if y == 0 { limit(x) } else { x.wrapping_div(y) };
        let remainder = move |[x, y]: [T; 2]| if y == 0 { limit(x) } else { x.wrapping_rem(y) };
        if math.function == MathFn::IntRemainder {
            return Ok(b.map(v, ty, remainder));
        }
        let result = b.map_keeping(v, ty, quotient);
        if math.function == MathFn::IntDivBoth {
            let rest = b.map_keeping(v, ty, remainder);
            b.store(&rest, direct_offset(math.dst.place, ty)? + Grf::BYTES, false);
        }
        Ok(result)
    })
}

/// `invm` and `rsqtm`: a first guess in single precision for `madm` to refine, or else the final
/// result and the early-out flag.
///
/// Hardware keeps two more exponent bits in the macro accumulators, so that the refinement cannot
/// overflow. Here operands that would need those bits take the early exit instead.
fn seed(b: &mut Builder, v: &[Value], flag: FlagBits) -> Value {
    let ty = v[0].ty;
    with_float!(ty, T => {
        let limit = T::powi(2.0, T::MAX_EXP / 3);
        let ordinary = move |x: T| x.abs() > 1.0 / limit && x.abs() < limit;
        let guess = |x: T| {
            let dropped = T::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
            T::from_bits(x.to_bits() >> dropped << dropped)
        };
        if let [x, y] = v {
            let refined = move |x, y| ordinary(x) && ordinary(y);
            b.test([x, y], flag, move |x, y| !refined(x, y));
            b.map([x, y], ty, move |[x, y]| if refined(x, y) { guess(1.0 / y) } else { x / y })
        } else {
            let refined = move |x| ordinary(x) && x > 0.0;
            b.test([&v[0], &v[0]], flag, move |x, _| !refined(x));
            b.map([&v[0]], ty, move |[x]: [T; 1]| {
                if refined(x) { guess(inverse_root(x) as T) } else { x.sqrt() }
            })
        }
    })
}

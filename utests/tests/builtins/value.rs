//! OpenCL C's scalar types, and sample values of them.

use std::fmt;

use fastrand::Rng;
use half::f16;
use rug::Float;
use rug::float::Round;

/// The precision of reference results.
pub const PRECISION: u32 = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub kind: Kind,
    pub bits: u32,
}

pub const INT: Type = Type { kind: Kind::Signed, bits: 32 };
pub const LONG: Type = Type { kind: Kind::Signed, bits: 64 };
pub const USHORT: Type = Type { kind: Kind::Unsigned, bits: 16 };
pub const HALF: Type = Type { kind: Kind::Float, bits: 16 };
pub const FLOAT: Type = Type { kind: Kind::Float, bits: 32 };
pub const DOUBLE: Type = Type { kind: Kind::Float, bits: 64 };
pub const FLOATS: [Type; 3] = [HALF, FLOAT, DOUBLE];

pub fn integers() -> impl Iterator<Item = Type> {
    let both = |bits| [Kind::Signed, Kind::Unsigned].map(|kind| Type { kind, bits });
    [8, 16, 32, 64].into_iter().flat_map(both)
}

pub fn all_types() -> impl Iterator<Item = Type> {
    integers().chain(FLOATS)
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let index = self.bits.ilog2() as usize - 3;
        let integer = ["char", "short", "int", "long"][index];
        match self.kind {
            Kind::Signed => f.write_str(integer),
            Kind::Unsigned => write!(f, "u{integer}"),
            Kind::Float => f.write_str(["half", "float", "double"][index - 1]),
        }
    }
}

impl Type {
    pub fn signed(self) -> Self {
        Self { kind: Kind::Signed, ..self }
    }

    pub fn unsigned(self) -> Self {
        Self { kind: Kind::Unsigned, ..self }
    }

    pub fn min(self) -> i128 {
        if self.kind == Kind::Signed { -1 << (self.bits - 1) } else { 0 }
    }

    pub fn max(self) -> i128 {
        self.min() + (1 << self.bits) - 1
    }

    /// A floating-point type's significant bits.
    pub fn precision(self) -> i32 {
        match self {
            HALF => 11,
            FLOAT => 24,
            _ => 53,
        }
    }

    /// The exponent of a floating-point type's least normal number.
    pub fn min_exponent(self) -> i32 {
        2 - (1 << (self.bits as i32 - self.precision() - 1))
    }

    /// The exponent of the last bit that a floating-point type keeps of a number as large as `x`.
    pub fn ulp_exponent(self, x: &Float) -> i32 {
        (x.get_exp().unwrap_or(0) - 1).max(self.min_exponent()) + 1 - self.precision()
    }

    /// `x` rounded to a floating-point type.
    pub fn round(self, x: &Float, round: Round) -> f64 {
        let shift = self.ulp_exponent(x);
        let steps = x.clone() >> shift;
        let (whole, may_overflow) = match round {
            Round::Nearest => (steps.round_even(), true),
            Round::Up => (steps.ceil(), *x > 0),
            Round::Down => (steps.floor(), *x < 0),
            _ => (steps.trunc(), false),
        };
        let rounded = (whole << shift).to_f64();
        match rounded.abs() > self.greatest() {
            true if may_overflow || x.is_infinite() => f64::INFINITY.copysign(rounded),
            true => self.greatest().copysign(rounded),
            false => rounded,
        }
    }

    pub fn greatest(self) -> f64 {
        (2.0 - 2f64.powi(1 - self.precision())) * 2f64.powi(1 - self.min_exponent())
    }

    /// The value with the low bits of `bits`.
    pub fn wrap(self, bits: i128) -> Value {
        Value { ty: self, bits: bits as u64 & u64::MAX >> (64 - self.bits) }
    }

    /// The nearest value of a floating-point type.
    pub fn nearest(self, x: f64) -> Value {
        self.wrap(match self {
            HALF => f16::from_f64(x).to_bits().into(),
            FLOAT => (x as f32).to_bits().into(),
            _ => x.to_bits().into(),
        })
    }

    /// The values at which functions change behaviour.
    pub fn special_values(self) -> Vec<Value> {
        if self.kind != Kind::Float {
            let (min, max) = (self.min(), self.max());
            let values = [0, 1, 2, 3, -1, -2, -3, min, min + 1, max, max - 1, max / 2, max / 2 + 1];
            return values.map(|value| self.wrap(value)).into();
        }
        let least_normal = 2f64.powi(self.min_exponent());
        let odd_limit = 2f64.powi(self.precision()) - 1.0;
        // The number that is nearest to a multiple of pi/2.
        let hardest_angle = match self {
            HALF => 177.5,
            FLOAT => 16_367_173.0 * 2f64.powi(72),
            _ => 6_381_956_970_095_103.0 * 2f64.powi(797),
        };
        let magnitudes = [0.0, self.wrap(1).float(), least_normal, 0.5, 1.0, 1.5, 2.0, 3.0];
        let magnitudes = magnitudes.into_iter().chain([
            odd_limit,
            hardest_angle,
            self.greatest(),
            f64::INFINITY,
        ]);
        magnitudes.flat_map(|x| [x, -x]).chain([f64::NAN]).map(|x| self.nearest(x)).collect()
    }

    /// A value from a mixture of the whole range, everyday sizes, and hard places.
    pub fn random(self, rng: &mut Rng) -> Value {
        let any = self.wrap(rng.u64(..).into());
        let sign = if rng.bool() { 1 } else { -1 };
        let near_power = (1 << rng.u32(..=if self == HALF { 16 } else { 64 })) + rng.i128(-2..=2);
        if self.kind != Kind::Float {
            return match rng.u8(..4) {
                0 => any,
                1 => self.wrap(sign * (any.int() >> rng.u32(..self.bits))),
                2 => self.wrap(sign * (near_power + (1 << rng.u32(..self.bits)))),
                _ => self.wrap(sign * near_power),
            };
        }
        let magnitude = match rng.u8(..10) {
            0 | 1 => return any,
            // These would mostly be out of range.
            5 | 7 if self == HALF => return any,
            // Where results, or the steps towards them, are subnormal.
            9 => (f64::from(self.min_exponent()) + rng.f64() * 40.0 - 8.0).exp2(),
            2 => rng.f64() * 2.0,
            3 => rng.f64() * 12.0,
            4 => rng.f64() * f64::from(-self.min_exponent()) * 1.25,
            5 => (rng.f64() * 80.0 - 30.0).exp2(),
            6 => 1.0 + (rng.f64() - 0.5) * (rng.f64() * -f64::from(self.precision())).exp2(),
            7 => (rng.f64() * 44.0).exp2().floor() * std::f64::consts::FRAC_PI_2,
            _ => {
                let half = self.nearest((sign * near_power) as f64 / 2.0);
                return half.step(rng.i128(-1..=1));
            }
        };
        self.nearest(magnitude * sign as f64)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Value {
    pub ty: Type,
    pub bits: u64,
}

impl Value {
    /// An integer's value, or a floating-point number's bits.
    pub fn int(self) -> i128 {
        let bits = i128::from(self.bits);
        if bits > self.ty.max() { bits - (1 << self.ty.bits) } else { bits }
    }

    pub fn float(self) -> f64 {
        match self.ty {
            HALF => f16::from_bits(self.bits as u16).into(),
            FLOAT => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits),
        }
    }

    pub fn is_subnormal_float(self) -> bool {
        self.ty == FLOAT && f32::from_bits(self.bits as u32).is_subnormal()
    }

    pub fn exact(self) -> Float {
        match self.ty.kind {
            Kind::Float => Float::with_val(PRECISION, self.float()),
            _ => Float::with_val(PRECISION, self.int()),
        }
    }

    /// The value whose bits are greater by `steps`.
    pub fn step(self, steps: i128) -> Self {
        self.ty.wrap(self.int() + steps)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.ty.kind {
            Kind::Float => write!(f, "{:e} ({:#x})", self.float(), self.bits),
            _ => write!(f, "{}", self.int()),
        }
    }
}

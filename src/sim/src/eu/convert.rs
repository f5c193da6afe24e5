//! Conversions between types, and the floating-point modes in `cr0`.

use cruller_hw::Generation;
use cruller_hw::eu::Type;
use half::f16;

use super::step::{Builder, Value, with_bits, with_float, with_integer, with_type};
use crate::host::Rounding;

/// The bits of `cr0.0` that change the results of arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatMode(u32);

impl FloatMode {
    /// The number of different modes.
    pub const COUNT: usize = 32;
    /// Where the rounding mode is in `cr0.0`.
    pub const ROUNDING_SHIFT: u32 = 4;
    const SINGLE_DENORMALS: u32 = 1 << 7;
    const DOUBLE_DENORMALS: u32 = 1 << 6;
    const HALF_DENORMALS: u32 = 1 << 10;

    /// The mode that this value of `cr0.0` selects.
    /// The interface descriptor decides whether it may keep single-precision denormals.
    pub fn new(control: u32, may_keep_denormals: bool) -> Self {
        Self(control & 0x4F0 & if may_keep_denormals { !0 } else { !Self::SINGLE_DENORMALS })
    }

    /// The bits of a mode that `cr0.0` lacks on `generation`.
    pub fn reserved_bits(generation: Generation) -> u32 {
        let added = Self::SINGLE_DENORMALS | Self::HALF_DENORMALS;
        if generation < Generation::Gen8 { added } else { 0 }
    }

    /// What is left of the mode on `generation`. Before Gen8, single-precision denormals are always
    /// flushed, and halves are only converted, which never flushes (IVB 2.3.1.2).
    pub fn on(self, generation: Generation) -> Self {
        if generation >= Generation::Gen8 {
            return self;
        }
        Self(self.0 & !Self::SINGLE_DENORMALS | Self::HALF_DENORMALS)
    }

    /// The same, but rounding toward zero.
    pub fn truncating(self) -> Self {
        Self(self.0 | 3 << Self::ROUNDING_SHIFT)
    }

    /// A number below [`Self::COUNT`] that no other mode has.
    pub fn index(self) -> usize {
        (self.0 >> 4 & 0xF | self.0 >> 10 << 4) as usize
    }

    /// The direction of rounding.
    pub fn rounding(self) -> Rounding {
        use Rounding::*;
        [NearestEven, Up, Down, TowardZero][(self.0 >> Self::ROUNDING_SHIFT & 3) as usize]
    }

    fn keeps_denormals(self, ty: Type) -> bool {
        match ty {
            Type::HF => self.0 & Self::HALF_DENORMALS != 0,
            Type::F => self.0 & Self::SINGLE_DENORMALS != 0,
            Type::DF => self.0 & Self::DOUBLE_DENORMALS != 0,
            _ => true,
        }
    }
}

/// The smallest and largest value of an integer type.
pub fn integer_range(ty: Type) -> (i128, i128) {
    let bits = 8 * ty.bytes();
    if ty.is_signed() { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) }
}

/// Widens a half without a branch, so that eight conversions become vector code.
#[inline(always)]
pub fn half_to_single(bits: u16) -> f32 {
    let bits = u32::from(bits);
    let shifted = (bits & 0x7FFF) << 13;
    let magnitude = match bits & 0x7C00 {
        0 => ((bits & 0x3FF) as i32 as f32 / (1 << 24) as f32).to_bits(),
        0x7C00 => shifted | 0x7F80_0000,
        _ => shifted + (112 << 23),
    };
    f32::from_bits(magnitude | (bits & 0x8000) << 16)
}

/// Narrows to a half.
pub fn single_to_half(value: f32, rounding: Rounding) -> u16 {
    let nearest = f16::from_f32_const(value).to_bits();
    if rounding == Rounding::NearestEven {
        return nearest;
    }
    let away = match rounding {
        Rounding::Up => value > 0.0,
        Rounding::Down => value < 0.0,
        _ => false,
    };
    match half_to_single(nearest).abs().partial_cmp(&value.abs()) {
        Some(std::cmp::Ordering::Less) if away => nearest + 1,
        Some(std::cmp::Ordering::Greater) if !away => nearest - 1,
        _ => nearest,
    }
}

/// Narrows so that the last bit records any loss, which makes a second rounding exact.
fn round_to_odd(value: f64) -> f32 {
    let near = value as f32;
    if f64::from(near) == value || value.is_nan() {
        return near;
    }
    f32::from_bits((near.to_bits() - u32::from(f64::from(near).abs() > value.abs())) | 1)
}

#[inline(always)]
fn single_to_dword(value: f32) -> i32 {
    const LIMIT: f32 = 2_147_483_648.0;
    let inside = if value > -LIMIT && value < LIMIT { value } else { 0.0 };
    // SAFETY: the value is in the type's range.
    let truncated: i32 = unsafe { inside.to_int_unchecked() };
    let high = if value >= LIMIT { i32::MAX } else { 0 };
    truncated | high | if value <= -LIMIT { i32::MIN } else { 0 }
}

impl Builder {
    /// Converts as a `mov` does. Integers wrap, and floats are truncated and clamped to integers.
    pub fn convert(&mut self, value: Value, to: Type, rounding: Rounding) -> Value {
        use Type::*;
        let v = [&value];
        match (value.ty, to) {
            (from, _) if from == to => value,
            (HF, F) => self.map(v, F, |[bits]| half_to_single(bits)),
            (F, HF) => self.map(v, HF, move |[x]| single_to_half(x, rounding)),
            (DF, HF) => self.map(v, HF, move |[x]| single_to_half(round_to_odd(x), rounding)),
            (F, DF) => self.map(v, DF, |[x]: [f32; 1]| f64::from(x)),
            (DF, F) => self.map(v, F, |[x]: [f64; 1]| x as f32),
            (F, D) => self.map(v, D, |[x]| single_to_dword(x)),
            (F | DF, D | UD | Q | UQ) => with_float!(value.ty, A => {
                with_integer!(to, R => self.map(v, to, |[x]: [A; 1]| x as R))
            }),
            (F | DF, _) => {
                let dwords = self.convert(value, D, rounding);
                self.saturate(dwords, to, rounding)
            }
            (HF, _) | (_, HF) => {
                let wide = self.convert(value, if to == HF { DF } else { F }, rounding);
                self.convert(wide, to, rounding)
            }
            (D | Q, F | DF) => with_type!(value.ty, { D => i32, _ => i64 }, A => {
                with_float!(to, R => self.map(v, to, |[x]: [A; 1]| x as R))
            }),
            // The host subtracts a bias, which gives -0 when it rounds down.
            (UD | UQ, F | DF) => with_type!(value.ty, { UD => u32, _ => u64 }, A => {
                with_float!(to, R => self.map(v, to, |[x]: [A; 1]| {
                    R::from_bits((x as R).to_bits() & if x == 0 { 0 } else { !0 })
                }))
            }),
            (_, F | DF) => {
                let dwords = self.resize(value, D);
                self.convert(dwords, to, rounding)
            }
            _ => self.resize(value, to),
        }
    }

    /// Extends or truncates integers.
    pub fn resize(&mut self, value: Value, to: Type) -> Value {
        use Type::*;
        if value.ty.bytes() == to.bytes() {
            return value.retype(to);
        }
        with_type!(
            value.ty,
            { B => i8, UB => u8, W => i16, UW => u16, D => i32, UD => u32, _ => i64 },
            A => with_bits!(to, R => self.map([&value], to, |[x]: [A; 1]| x as R))
        )
    }

    /// Converts as `mov.sat` does: to the nearest value of an integer type, or into [0, 1].
    pub fn saturate(&mut self, value: Value, to: Type, rounding: Rounding) -> Value {
        if to.is_float() {
            let ty = if value.ty == Type::DF { Type::DF } else { Type::F };
            let value = self.convert(value, ty, rounding);
            let clamped = with_float!(ty, T => self.map([&value], ty, |[x]: [T; 1]| {
                if x > 0.0 { x.min(1.0) } else { 0.0 }
            }));
            return self.convert(clamped, to, rounding);
        }
        if value.ty.is_float() {
            return self.convert(value, to, rounding);
        }
        let (from, range) = (integer_range(value.ty), integer_range(to));
        let (low, high) = (from.0.max(range.0), from.1.min(range.1));
        let ty = if value.ty.bytes() < 4 { Type::D } else { value.ty };
        let value = self.resize(value, ty);
        let clamped = with_integer!(ty, T => {
            self.map([&value], ty, move |[x]: [T; 1]| x.max(low as T).min(high as T))
        });
        self.resize(clamped, to)
    }

    /// Replaces denormals by zeros of the same sign, unless `mode` keeps them.
    pub fn flush(&mut self, value: Value, mode: FloatMode) -> Value {
        if mode.keeps_denormals(value.ty) {
            return value;
        }
        let exponent: u64 = match value.ty {
            Type::HF => 0x1F << 10,
            Type::F => 0xFF << 23,
            _ => 0x7FF << 52,
        };
        with_type!(value.ty, { Type::HF => u16, Type::F => u32, _ => u64 }, T => {
            self.map([&value], value.ty, move |[bits]: [T; 1]| {
                if bits & exponent as T == 0 { bits & !(T::MAX >> 1) } else { bits }
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_widens_exactly() {
        for bits in 0..=u16::MAX {
            let (ours, theirs) = (half_to_single(bits), f16::from_bits(bits).to_f32());
            assert!(ours.to_bits() == theirs.to_bits() || ours.is_nan() && theirs.is_nan());
        }
    }

    #[test]
    fn halves_round_in_the_direction_asked() {
        let modes = [Rounding::NearestEven, Rounding::Up, Rounding::Down, Rounding::TowardZero];
        let rounded = |value| modes.map(|mode| single_to_half(value, mode));
        assert_eq!(rounded(1.0001), [0x3C00, 0x3C01, 0x3C00, 0x3C00]);
        assert_eq!(rounded(-1e9), [0xFC00, 0xFBFF, 0xFC00, 0xFBFF]);
        assert_eq!(rounded(1e-20), [0, 1, 0, 0]);
    }
}

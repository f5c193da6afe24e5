//! Structures that the hardware reads from memory, declared once for packing and for decoding.
//!
//! One declaration serves every generation. It gives the newest layout, and says what differed.

use std::fmt;

use crate::Generation;
use crate::bits::Field;

/// A structure of the hardware's. [`Default`] gives the one that Gen9 stores as zeros.
pub trait Layout: Copy + Default + fmt::Display {
    /// Its size in dwords; 0 if the generation lacks it.
    fn dwords(generation: Generation) -> usize;

    /// Its size in bytes.
    fn bytes(generation: Generation) -> usize {
        4 * Self::dwords(generation)
    }

    /// Its dwords. Fields that the generation lacks are left out.
    ///
    /// # Panics
    /// If a value does not fit its field. Callers check what comes from outside first.
    fn pack(&self, generation: Generation) -> Vec<u32>;

    /// Reads one from the start of `dwords`. Dwords that are missing count as zero. A field that
    /// the generation lacks gets the value that describes what its hardware does.
    fn decode(generation: Generation, dwords: &[u32]) -> Result<Self, ReservedValue>;

    /// The index of the dword in which a field starts, which is where a relocation for it goes.
    fn dword_of(generation: Generation, field: &str) -> Option<usize>;

    /// The first of `dwords` with bits set that no declared field covers: its index, and the bits.
    fn undeclared_bits(generation: Generation, dwords: &[u32]) -> Option<(usize, u32)>;
}

/// A field that holds a number with no meaning here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{structure}: {field} has the reserved or unknown value {value:#x}")]
pub struct ReservedValue {
    /// The structure's name in the manuals.
    pub structure: &'static str,
    /// The field's name.
    pub field: &'static str,
    /// What it holds.
    pub value: u64,
}

/// The type of a field.
pub(crate) trait Value: Copy {
    fn to_bits(self) -> u64;
    fn from_bits(bits: u64) -> Option<Self>;
}

macro_rules! integer_values {
    ($($ty:ty),*) => {$(
        impl Value for $ty {
            fn to_bits(self) -> u64 {
                self.into()
            }

            fn from_bits(bits: u64) -> Option<Self> {
                bits.try_into().ok()
            }
        }
    )*};
}

integer_values!(u8, u16, u32, u64);

impl Value for bool {
    fn to_bits(self) -> u64 {
        self.into()
    }

    fn from_bits(bits: u64) -> Option<Self> {
        Some(bits != 0)
    }
}

/// For enumerations that give 0 no meaning.
impl<T: Value> Value for Option<T> {
    fn to_bits(self) -> u64 {
        self.map_or(0, T::to_bits)
    }

    fn from_bits(bits: u64) -> Option<Self> {
        if bits == 0 { Some(None) } else { T::from_bits(bits).map(Some) }
    }
}

/// Pairs of what an older generation stores and the code that the field's type has for it. The
/// first pair that matches counts, in either direction.
pub(crate) type Codes = &'static [(u64, u64)];

/// Where a field is, and how its value is stored. It may run on into the next dword.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    dword: usize,
    field: Field,
    shift: u32,
    bias: u64,
    codes: Option<Codes>,
}

impl Position {
    /// The value as it is.
    pub const fn bits(dword: usize, high: u32, low: u32) -> Self {
        Self { dword, field: crate::bits::bits(high, low), shift: 0, bias: 0, codes: None }
    }

    pub const fn bit(dword: usize, index: u32) -> Self {
        Self::bits(dword, index, index)
    }

    /// An address, offset or size whose bits below `low` are zero, and are not stored.
    pub const fn aligned(dword: usize, high: u32, low: u32) -> Self {
        Self { shift: low, ..Self::bits(dword, high, low) }
    }

    /// The value less one.
    pub const fn count(dword: usize, high: u32, low: u32) -> Self {
        Self { bias: 1, ..Self::bits(dword, high, low) }
    }

    /// The same place, holding the value as `codes` translates it.
    pub const fn coded(self, codes: Codes) -> Self {
        Self { codes: Some(codes), ..self }
    }

    pub const fn dword(self) -> usize {
        self.dword
    }

    /// The value. The error is the number that has no meaning.
    #[inline(always)]
    pub fn read<T: Value>(self, dwords: &[u32]) -> Result<T, u64> {
        let dword = |index| dwords.get(index).copied().map_or(0, u64::from);
        let stored = self.field.get_wide(dword(self.dword + 1) << 32 | dword(self.dword));
        let value = match self.codes {
            Some(codes) => codes.iter().find(|pair| pair.0 == stored).ok_or(stored)?.1,
            None => (stored << self.shift) + self.bias,
        };
        T::from_bits(value).ok_or(value)
    }

    /// Sets the bits that hold `value`, if it fits.
    #[inline(always)]
    pub fn write(self, dwords: &mut [u32], value: u64) -> Option<()> {
        let stored = match self.codes {
            Some(codes) => codes.iter().find(|pair| pair.1 == value)?.0,
            None => {
                let is_aligned = |value: &u64| value.trailing_zeros() >= self.shift;
                value.checked_sub(self.bias).filter(is_aligned)? >> self.shift
            }
        };
        self.set(dwords, self.field.try_place(stored)?);
        Some(())
    }

    /// Sets all of its bits.
    pub fn cover(self, dwords: &mut [u32]) {
        self.set(dwords, self.field.place(u64::MAX));
    }

    #[inline(always)]
    fn set(self, dwords: &mut [u32], bits: u128) {
        for (dword, part) in dwords[self.dword..].iter_mut().zip([bits, bits >> 32]) {
            *dword |= part as u32;
        }
    }
}

/// A field's [`Position`] in a generation, if it has one. Each bracket after the newest position
/// says how some generations differ:
///
/// - `[since Gen8]` and `[until Gen8]`: the others lack it.
/// - `[before Gen8: dw 1, bits 3:0]`: the older ones keep it elsewhere.
/// - `[before Gen8 coded CODES]`: the older ones number its values as some [`Codes`] say.
macro_rules! position {
    ($generation:ident, $dword:literal, $kind:ident $($bits:literal):+ $([$($change:tt)*])*) => {{
        let position = Some($crate::layout::Position::$kind($dword, $($bits),+));
        $(let position = $crate::layout::position!(@ $generation, position, $($change)*);)*
        position
    }};
    (@ $generation:ident, $position:ident, since $first:ident) => {
        $position.filter(|_| $generation >= $crate::Generation::$first)
    };
    (@ $generation:ident, $position:ident, until $last:ident) => {
        $position.filter(|_| $generation <= $crate::Generation::$last)
    };
    (@ $generation:ident, $position:ident,
        before $first:ident: dw $dword:literal, $kind:ident $($bits:literal):+
    ) => {
        $position.map(|newer| match $generation < $crate::Generation::$first {
            true => $crate::layout::Position::$kind($dword, $($bits),+),
            false => newer,
        })
    };
    (@ $generation:ident, $position:ident, before $first:ident coded $codes:ident) => {
        $position.map(|at| match $generation < $crate::Generation::$first {
            true => at.coded($codes),
            false => at,
        })
    };
}

/// Declares a [`Layout`]. Its size is followed by that of the generations in which it differs. A
/// command gives its first dword, less the length, as its `header`.
///
/// A field is stored as one of [`Position`]'s constructors says, with the changes that
/// [`position!`] lists. Where it is lacking, it reads as the value after `else`, or as if its bits
/// were zero.
macro_rules! layout {
    ($(
        $(#[$doc:meta])*
        pub struct $name:ident $text:literal: $dwords:literal dwords
            $([$($other:ident)|+: $other_dwords:literal])* $(, header $header:literal)?
        {$(
            $(#[$field_doc:meta])*
            $field:ident: $ty:ty = dw $dword:literal, $kind:ident $high:literal $(: $low:literal)?
                $([$($change:tt)*])* $(else $lacking:expr)?,
        )*}
    )*) => {$(
        #[doc = concat!("`", $text, "`.")]
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name {$(
            #[doc = concat!("Dword ", $dword, ", bit ", $high, $(" down to ", $low,)?)]
            #[doc = concat!($("(", stringify!($($change)*), ")",)* ".")]
            $(#[$field_doc])*
            pub $field: $ty,
        )*}

        // Commands with no fields leave some of the arguments unused.
        #[allow(unused_variables)]
        impl $name {
            /// Its name in the manuals.
            pub const NAME: &str = $text;
            $(
                /// The fixed part of its first dword, without the length.
                pub const HEADER: u32 = $header;
            )?

            /// Its dwords with no field set.
            fn fixed(generation: $crate::Generation) -> Vec<u32> {
                let count = <Self as $crate::Layout>::dwords(generation);
                let first = 0 $(| $header | count.saturating_sub(2) as u32)?;
                std::iter::once(first).chain(std::iter::repeat(0)).take(count).collect()
            }

            /// The name and place of each field.
            fn positions(
                generation: $crate::Generation,
            ) -> Vec<(&'static str, Option<$crate::layout::Position>)> {
                vec![$((
                    stringify!($field),
                    $crate::layout::position!(
                        generation, $dword, $kind $high $(: $low)? $([$($change)*])*
                    ),
                )),*]
            }
        }

        #[allow(unused_mut, unused_variables)]
        impl $crate::Layout for $name {
            fn dwords(generation: $crate::Generation) -> usize {
                $(if matches!(generation, $($crate::Generation::$other)|+) {
                    return $other_dwords;
                })*
                $dwords
            }

            fn pack(&self, generation: $crate::Generation) -> Vec<u32> {
                let mut dwords = Self::fixed(generation);
                assert!(!dwords.is_empty(), "{generation:?} has no {}", $text);
                $(
                    let value = $crate::layout::Value::to_bits(self.$field);
                    let position = $crate::layout::position!(
                        generation, $dword, $kind $high $(: $low)? $([$($change)*])*
                    );
                    let fits = position.is_none_or(|at| at.write(&mut dwords, value).is_some());
                    assert!(fits, "{value:#x} does not fit {}.{}", $text, stringify!($field));
                )*
                dwords
            }

            // So that `default` becomes a constant.
            #[inline(always)]
            fn decode(
                generation: $crate::Generation,
                dwords: &[u32],
            ) -> Result<Self, $crate::ReservedValue> {
                Ok(Self {$(
                    $field: {
                        let position = $crate::layout::position!(
                            generation, $dword, $kind $high $(: $low)? $([$($change)*])*
                        );
                        let newest = $crate::layout::Position::$kind($dword, $high $(, $low)?);
                        let value = position.map(|at| at.read(dwords)) $(.or(Some(Ok($lacking))))?;
                        value.unwrap_or_else(|| newest.read(&[])).map_err(|value| {
                            let field = stringify!($field);
                            $crate::ReservedValue { structure: $text, field, value }
                        })?
                    },
                )*})
            }

            fn dword_of(generation: $crate::Generation, field: &str) -> Option<usize> {
                $(if field == stringify!($field) {
                    let position = $crate::layout::position!(
                        generation, $dword, $kind $high $(: $low)? $([$($change)*])*
                    );
                    return position.map($crate::layout::Position::dword);
                })*
                None
            }

            fn undeclared_bits(
                generation: $crate::Generation,
                dwords: &[u32],
            ) -> Option<(usize, u32)> {
                let mut declared = Self::fixed(generation);
                for position in Self::positions(generation).into_iter().filter_map(|at| at.1) {
                    position.cover(&mut declared);
                }
                let stray = dwords.iter().zip(declared).map(|(dword, declared)| dword & !declared);
                stray.enumerate().find(|&(_, bits)| bits != 0)
            }
        }

        impl Default for $name {
            fn default() -> Self {
                $crate::Layout::decode($crate::Generation::Gen9, &[])
                    .expect("every field gives 0 a meaning")
            }
        }

        /// One line: the name, and the fields that are not at their default.
        #[allow(unused_variables)]
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str($text)?;
                let default = Self::default();
                $(
                    if self.$field != default.$field {
                        let value = self.$field;
                        match stringify!($kind) {
                            "aligned" => write!(f, " {}=0x{value:x?}", stringify!($field))?,
                            _ => write!(f, " {}={value:?}", stringify!($field))?,
                        }
                    }
                )*
                Ok(())
            }
        }
    )*};
}

pub(crate) use {layout, position};

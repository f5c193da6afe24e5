//! Structures that the hardware reads from memory, declared once for packing and for decoding.

use std::fmt;

use crate::bits::Field;

/// A structure of the hardware's. [`Default`] gives the one whose fields are all stored as zero.
pub trait Layout: Copy + Default + fmt::Display {
    /// An array of its dwords.
    type Dwords: AsRef<[u32]> + IntoIterator<Item = u32>;
    /// Its size in dwords.
    const DWORDS: usize;
    /// Its size in bytes.
    const BYTES: usize = Self::DWORDS * 4;

    /// Its dwords.
    ///
    /// # Panics
    /// If a value does not fit its field. Callers check what comes from outside first.
    fn pack(&self) -> Self::Dwords;

    /// Reads one from the start of `dwords`. Dwords that are missing count as zero.
    fn decode(dwords: &[u32]) -> Result<Self, ReservedValue>;

    /// The first of `dwords` with bits set that no declared field covers: its index, and the bits.
    fn undeclared_bits(dwords: &[u32]) -> Option<(usize, u32)>;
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

/// Where a field is, and how its value is stored. It may run on into the next dword.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    dword: usize,
    field: Field,
    shift: u32,
    bias: u64,
}

impl Position {
    /// The value as it is.
    pub const fn bits(dword: usize, high: u32, low: u32) -> Self {
        Self { dword, field: crate::bits::bits(high, low), shift: 0, bias: 0 }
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

    pub fn read(self, dwords: &[u32]) -> u64 {
        let dword = |index| dwords.get(index).copied().map_or(0, u64::from);
        let stored = self.field.get_wide(dword(self.dword + 1) << 32 | dword(self.dword));
        (stored << self.shift) + self.bias
    }

    /// Sets the bits that hold `value`, if it fits.
    pub fn write(self, dwords: &mut [u32], value: u64) -> Option<()> {
        let value = value.checked_sub(self.bias).filter(|n| n.trailing_zeros() >= self.shift)?;
        self.set(dwords, self.field.try_place(value >> self.shift)?);
        Some(())
    }

    /// Sets all of its bits.
    pub fn cover(self, dwords: &mut [u32]) {
        self.set(dwords, self.field.place(u64::MAX));
    }

    fn set(self, dwords: &mut [u32], bits: u128) {
        for (dword, part) in dwords[self.dword..].iter_mut().zip([bits, bits >> 32]) {
            *dword |= part as u32;
        }
    }
}

/// Declares a [`Layout`]. A field is stored as one of [`Position`]'s constructors says. A command
/// gives the fixed part of its first dword as its `header`.
macro_rules! layout {
    ($(
        $(#[$doc:meta])*
        pub struct $name:ident $text:literal: $dwords:literal dwords $(, header $header:literal)? {
            $(
                $(#[$field_doc:meta])*
                $field:ident: $ty:ty = dw $dword:literal,
                    $kind:ident $high:literal $(: $low:literal)?,
            )*
        }
    )*) => {$(
        #[doc = concat!("`", $text, "`.")]
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name {$(
            #[doc = concat!("Dword ", $dword, ", bit ", $high, $(" down to ", $low,)? ".")]
            $(#[$field_doc])*
            pub $field: $ty,
        )*}

        impl $name {
            /// Its name in the manuals.
            pub const NAME: &str = $text;
            $(
                /// The fixed part of its first dword, with the length.
                pub const HEADER: u32 = $header;
            )?

            const FIXED: [u32; $dwords] = {
                let mut dwords = [0; $dwords];
                dwords[0] = 0 $(| $header)?;
                dwords
            };
            const POSITIONS: &[$crate::layout::Position] =
                &[$($crate::layout::Position::$kind($dword, $high $(, $low)?)),*];
        }

        // Commands with no fields leave some of the arguments unused.
        #[allow(unused_mut, unused_variables)]
        impl $crate::Layout for $name {
            type Dwords = [u32; $dwords];
            const DWORDS: usize = $dwords;

            fn pack(&self) -> Self::Dwords {
                let mut dwords = Self::FIXED;
                $(
                    let value = $crate::layout::Value::to_bits(self.$field);
                    let position = $crate::layout::Position::$kind($dword, $high $(, $low)?);
                    let fits = position.write(&mut dwords, value).is_some();
                    assert!(fits, "{value:#x} does not fit {}.{}", $text, stringify!($field));
                )*
                dwords
            }

            fn decode(dwords: &[u32]) -> Result<Self, $crate::ReservedValue> {
                Ok(Self {$(
                    $field: {
                        let position = $crate::layout::Position::$kind($dword, $high $(, $low)?);
                        let (field, value) = (stringify!($field), position.read(dwords));
                        $crate::layout::Value::from_bits(value)
                            .ok_or($crate::ReservedValue { structure: $text, field, value })?
                    },
                )*})
            }

            fn undeclared_bits(dwords: &[u32]) -> Option<(usize, u32)> {
                let mut declared = Self::FIXED;
                Self::POSITIONS.iter().for_each(|position| position.cover(&mut declared));
                let stray = dwords.iter().zip(declared).map(|(dword, declared)| dword & !declared);
                stray.enumerate().find(|&(_, bits)| bits != 0)
            }
        }

        impl Default for $name {
            fn default() -> Self {
                $crate::Layout::decode(&[]).expect("every field gives 0 a meaning")
            }
        }

        /// One line: the name, and the fields that are not at their default.
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str($text)?;
                $(
                    if self.$field != Self::default().$field {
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

pub(crate) use layout;

//! The buffer at [`Param::PrintfBuffer`](crate::Param::PrintfBuffer), which kernels fill and the
//! runtime formats. It describes itself, so a kernel needs no metadata for it.
//!
//! All of it is 32-bit words. After the [`header`] comes a record for each call: the offset of the
//! format in the program's constant data, the number of arguments, and for each of them a [`Tag`]
//! and its components. A component of 64 bits takes two words, and any other takes one.

use std::ffi::CStr;

/// The offset of the word from which calls reserve their records, by an atomic addition.
pub const RESERVED: usize = 0;
/// The offset of the word that holds the buffer's size.
pub const CAPACITY: usize = 4;
/// The offset of the word that tells where the last record that fitted ends.
pub const END: usize = 8;
/// The size of the header.
pub const HEADER_BYTES: usize = 12;

/// What an argument is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Integers, or a pointer that is not to constant memory.
    Int,
    /// IEEE numbers.
    Float,
    /// A pointer to constant memory. Its components are its address and its offset in the
    /// program's constant data.
    Constant,
}

/// The type of an argument, after C's default promotions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag {
    /// What it is.
    pub kind: Kind,
    /// The width of a component.
    pub bits: u8,
    /// The number of components.
    pub count: u8,
}

impl Tag {
    /// The word that stands for it.
    pub fn to_word(self) -> u32 {
        u32::from_le_bytes([self.kind as u8, self.bits, self.count, 0])
    }

    fn from_word(word: u32) -> Option<Self> {
        let [kind, bits, count, _] = word.to_le_bytes();
        let kind = *[Kind::Int, Kind::Float, Kind::Constant].get(usize::from(kind))?;
        Some(Self { kind, bits, count })
    }
}

/// An argument of a call.
#[derive(Clone, Debug, PartialEq)]
pub enum Argument<'a> {
    /// An integer or pointer, or a vector of integers.
    Ints {
        /// The width of each.
        bits: u8,
        /// The components, zero-extended.
        values: Vec<u64>,
    },
    /// A floating-point number, or a vector of them.
    Floats(Vec<f64>),
    /// The bits of a vector of halves.
    Halves(Vec<u16>),
    /// A pointer to constant memory.
    Constant {
        /// Its value, for `%p`.
        address: u64,
        /// The string that it points to, for `%s`, if that is one of the program's own.
        text: Option<&'a [u8]>,
    },
}

/// One call of `printf`.
#[derive(Clone, Debug, PartialEq)]
pub struct Call<'a> {
    /// The format, without its NUL.
    pub format: &'a [u8],
    /// The other arguments.
    pub args: Vec<Argument<'a>>,
}

/// The bytes that a buffer of `capacity` bytes starts a launch with. The rest may hold anything.
pub fn header(capacity: u32) -> [u8; HEADER_BYTES] {
    let mut header = [0; HEADER_BYTES];
    let start = HEADER_BYTES as u32;
    for (offset, word) in [(RESERVED, start), (CAPACITY, capacity), (END, start)] {
        header[offset..][..4].copy_from_slice(&word.to_le_bytes());
    }
    header
}

/// The calls that a finished launch left in `buffer`. They stop at a record that is damaged.
pub fn calls<'a>(buffer: &'a [u8], constant_data: &'a [u8]) -> impl Iterator<Item = Call<'a>> {
    let end = Words(buffer.get(END..).unwrap_or_default()).word().unwrap_or(0);
    let mut words = Words(buffer.get(HEADER_BYTES..end as usize).unwrap_or_default());
    std::iter::from_fn(move || {
        let format = string_at(constant_data, words.word()?.into()).unwrap_or_default();
        let args = (0..words.word()?).map(|_| words.argument(constant_data));
        Some(Call { format, args: args.collect::<Option<_>>()? })
    })
}

fn string_at(constant_data: &[u8], offset: u64) -> Option<&[u8]> {
    let rest = constant_data.get(usize::try_from(offset).ok()?..)?;
    CStr::from_bytes_until_nul(rest).ok().map(CStr::to_bytes)
}

struct Words<'a>(&'a [u8]);

impl Words<'_> {
    fn word(&mut self) -> Option<u32> {
        let (word, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(u32::from_le_bytes(*word))
    }

    fn argument<'d>(&mut self, constant_data: &'d [u8]) -> Option<Argument<'d>> {
        let Tag { kind, bits, count } = Tag::from_word(self.word()?)?;
        let component = |_| {
            let (low, high) = (self.word()?, if bits == 64 { self.word()? } else { 0 });
            Some(u64::from(high) << 32 | u64::from(low))
        };
        let values: Vec<u64> = (0..count).map(component).collect::<Option<_>>()?;
        Some(match kind {
            Kind::Int => Argument::Ints { bits, values },
            Kind::Float if bits == 16 => {
                Argument::Halves(values.into_iter().map(|it| it as u16).collect())
            }
            Kind::Float => {
                let number = |it| match bits {
                    64 => f64::from_bits(it),
                    _ => f32::from_bits(it as u32).into(),
                };
                Argument::Floats(values.into_iter().map(number).collect())
            }
            Kind::Constant => {
                let [address, offset] = values[..] else { return None };
                Argument::Constant { address, text: string_at(constant_data, offset) }
            }
        })
    }
}

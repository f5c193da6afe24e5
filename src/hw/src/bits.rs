//! Ranges of bits in a word of up to 128.

/// The bits from `high` down to `low`, as the manuals write them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    high: u32,
    low: u32,
}

pub(crate) const fn bits(high: u32, low: u32) -> Field {
    Field { high, low }
}

pub(crate) const fn bit(index: u32) -> Field {
    bits(index, index)
}

impl Field {
    pub const fn width(self) -> u32 {
        self.high - self.low + 1
    }

    /// The largest value that it holds.
    pub const fn max(self) -> u64 {
        u64::MAX >> (64 - self.width())
    }

    pub fn get_wide(self, word: impl Into<u128>) -> u64 {
        (word.into() >> self.low) as u64 & self.max()
    }

    /// The value of a field of up to 32 bits.
    pub fn get(self, word: impl Into<u128>) -> u32 {
        self.get_wide(word) as u32
    }

    /// The value of a field of up to 8 bits.
    pub fn get_byte(self, word: impl Into<u128>) -> u8 {
        self.get_wide(word) as u8
    }

    pub fn is_set(self, word: impl Into<u128>) -> bool {
        self.get_wide(word) != 0
    }

    /// A word that holds as many of the low bits of `value` as fit, and zeros elsewhere.
    pub fn place(self, value: impl Into<u64>) -> u128 {
        u128::from(value.into() & self.max()) << self.low
    }

    /// A word that holds `value`, if it fits, and zeros elsewhere.
    pub fn try_place(self, value: impl Into<u64>) -> Option<u128> {
        let value = value.into();
        (value <= self.max()).then(|| self.place(value))
    }
}

/// The number made of `fields`, the most significant first.
pub(crate) fn gather(fields: &[Field], word: u128) -> u64 {
    fields.iter().fold(0, |value, field| value << field.width() | field.get_wide(word))
}

/// The inverse of [`gather`].
pub(crate) fn scatter(fields: &[Field], mut value: u64) -> u128 {
    let mut word = 0;
    for field in fields.iter().rev() {
        word |= field.place(value);
        value >>= field.width();
    }
    word
}

/// The two's complement number in the low `width` bits of `value`.
pub(crate) const fn sign_extend(value: u64, width: u32) -> i64 {
    (value << (64 - width)) as i64 >> (64 - width)
}

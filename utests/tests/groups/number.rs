//! OpenCL's scalar types and the operations that combine them. Every value is an `i128`: floats
//! hold only whole numbers, so that no order of evaluation rounds, and infinities are its limits.

use half::f16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Signed,
    Unsigned,
    Float,
}

/// A scalar type.
#[derive(Clone, Copy)]
pub struct Type {
    pub name: &'static str,
    pub bytes: usize,
    kind: Kind,
}

impl Type {
    pub const INT: Self = Self { name: "int", bytes: 4, kind: Kind::Signed };
    pub const UINT: Self = Self { name: "uint", bytes: 4, kind: Kind::Unsigned };
    /// The types of work-group collectives come first.
    pub const ALL: [Self; 11] = [
        Self::INT,
        Self::UINT,
        Self { name: "long", bytes: 8, kind: Kind::Signed },
        Self { name: "ulong", bytes: 8, kind: Kind::Unsigned },
        Self { name: "half", bytes: 2, kind: Kind::Float },
        Self { name: "float", bytes: 4, kind: Kind::Float },
        Self { name: "double", bytes: 8, kind: Kind::Float },
        Self { name: "char", bytes: 1, kind: Kind::Signed },
        Self { name: "uchar", bytes: 1, kind: Kind::Unsigned },
        Self { name: "short", bytes: 2, kind: Kind::Signed },
        Self { name: "ushort", bytes: 2, kind: Kind::Unsigned },
    ];

    /// The extension that brings it.
    pub fn extension(self) -> Option<&'static str> {
        match (self.kind, self.bytes) {
            (Kind::Float, 2) => Some("cl_khr_fp16"),
            (Kind::Float, 8) => Some("cl_khr_fp64"),
            _ => None,
        }
    }

    pub fn is_float(self) -> bool {
        self.kind == Kind::Float
    }

    fn wrap(self, number: i128) -> i128 {
        let unused = 128 - 8 * self.bytes;
        match self.kind {
            Kind::Signed => number << unused >> unused,
            Kind::Unsigned => (number.cast_unsigned() << unused >> unused).cast_signed(),
            Kind::Float => number,
        }
    }

    fn limits(self) -> [i128; 2] {
        let half = 1 << (8 * self.bytes - 1);
        match self.kind {
            Kind::Signed => [-half, half - 1],
            Kind::Unsigned => [0, 2 * half - 1],
            Kind::Float => [i128::MIN, i128::MAX],
        }
    }

    /// A value to add, and one to multiply by.
    pub fn random(self, random: &mut fastrand::Rng) -> [i128; 2] {
        match self.kind {
            Kind::Float => [random.i128(-30..=30), [1, 1, 1, -1, -1, -1, -1, 2][random.usize(..8)]],
            _ => [self.wrap(random.i128(..)), self.wrap(random.i128(..) | 1)],
        }
    }

    pub fn encode(self, number: i128) -> Vec<u8> {
        match (self.kind, self.bytes) {
            (Kind::Float, 2) => f16::from_f32(number as f32).to_le_bytes().into(),
            (Kind::Float, 4) => (number as f32).to_le_bytes().into(),
            (Kind::Float, _) => (number as f64).to_le_bytes().into(),
            _ => number.to_le_bytes()[..self.bytes].into(),
        }
    }

    /// The value in `bytes`, unless it is a NaN or has a fraction.
    pub fn decode(self, bytes: &[u8]) -> Option<i128> {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let float = match (self.kind, self.bytes) {
            (Kind::Float, 2) => f16::from_bits(bits as u16).to_f64(),
            (Kind::Float, 4) => f32::from_bits(bits as u32).into(),
            (Kind::Float, _) => f64::from_bits(bits),
            _ => return Some(self.wrap(bits.into())),
        };
        (float.trunc() == float).then_some(float as i128)
    }
}

/// What a reduction or scan does.
#[derive(Clone, Copy)]
pub struct Operation {
    pub name: &'static str,
    identity: fn(Type) -> i128,
    combine: fn(i128, i128) -> i128,
}

impl Operation {
    /// Those that every reduction and scan has come first, then the one more that floats have.
    pub const ALL: [Self; 10] = [
        Self { name: "add", identity: |_| 0, combine: i128::wrapping_add },
        Self { name: "min", identity: |ty| ty.limits()[1], combine: i128::min },
        Self { name: "max", identity: |ty| ty.limits()[0], combine: i128::max },
        Self { name: "mul", identity: |_| 1, combine: i128::wrapping_mul },
        Self { name: "and", identity: |_| -1, combine: |a, b| a & b },
        Self { name: "or", identity: |_| 0, combine: |a, b| a | b },
        Self { name: "xor", identity: |_| 0, combine: |a, b| a ^ b },
        Self { name: "logical_and", identity: |_| 1, combine: |a, b| a & b },
        Self { name: "logical_or", identity: |_| 0, combine: |a, b| a | b },
        Self { name: "logical_xor", identity: |_| 0, combine: |a, b| a ^ b },
    ];

    pub fn is_logical(self) -> bool {
        self.name.starts_with("logical")
    }

    pub fn fold(self, ty: Type, values: impl Iterator<Item = i128>) -> i128 {
        ty.wrap(values.fold((self.identity)(ty), self.combine))
    }
}

//! Types, values and labels.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// An address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Space {
    /// A pointer is a 32-bit offset into the work-item's own block of memory. The same pointer
    /// names different bytes in each work-item, so a back end may interleave their blocks.
    Private,
    /// A pointer is a 32-bit offset into the work-group's block of memory.
    Local,
    /// A pointer is a 64-bit device address.
    Global,
    /// Global memory that nothing writes during the launch.
    Constant,
}

/// The type of a value. Integers have no sign; operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    /// True or false. Never loaded or stored.
    Bool,
    /// An 8-bit integer.
    I8,
    /// A 16-bit integer.
    I16,
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer.
    I64,
    /// IEEE half precision. It is moved and converted, but has no arithmetic.
    F16,
    /// IEEE single precision.
    F32,
    /// IEEE double precision.
    F64,
    /// A pointer.
    Ptr(Space),
}

impl Type {
    /// The number of bits in a value.
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I8 => 8,
            Self::I16 | Self::F16 => 16,
            Self::I32 | Self::F32 | Self::Ptr(Space::Private | Space::Local) => 32,
            Self::I64 | Self::F64 | Self::Ptr(Space::Global | Space::Constant) => 64,
        }
    }

    /// The number of bytes in a value.
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// Whether this is `I8`, `I16`, `I32` or `I64`.
    pub fn is_int(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether this is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The address space, if this is a pointer.
    pub fn space(self) -> Option<Space> {
        match self {
            Self::Ptr(space) => Some(space),
            _ => None,
        }
    }

    /// Whether this is a global or constant pointer, which holds a device address.
    pub fn is_address(self) -> bool {
        matches!(self, Self::Ptr(Space::Global | Space::Constant))
    }

    /// The integer type of the same size; `Bool` for `Bool`.
    pub fn as_int(self) -> Self {
        match self.bits() {
            1 => Self::Bool,
            8 => Self::I8,
            16 => Self::I16,
            32 => Self::I32,
            _ => Self::I64,
        }
    }

    /// A value with every bit set.
    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The signed number that the low bits of `bits` hold.
    pub fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        (bits << unused).cast_signed() >> unused
    }
}

/// An SSA value: a constant, or the result of an instruction, block or loop head.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Value(u32);

impl Value {
    /// A number below [`Values::count`], for side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The name of a block or loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Label(u32);

impl Label {
    /// A number below [`Values::label_count`], for side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The values and labels of one function. Constants are interned, and no instruction defines them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Values {
    entries: Vec<(Type, Option<u64>)>,
    constants: FxHashMap<(Type, u64), Value>,
    labels: u32,
}

impl Values {
    /// A new value, which the caller has to define.
    pub fn fresh(&mut self, ty: Type) -> Value {
        self.entries.push((ty, None));
        Value(self.entries.len() as u32 - 1)
    }

    /// The constant with the low bits of `bits`.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = bits & ty.ones();
        *self.constants.entry((ty, bits)).or_insert_with(|| {
            self.entries.push((ty, Some(bits)));
            Value(self.entries.len() as u32 - 1)
        })
    }

    /// A new label.
    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    /// The type of `value`.
    pub fn ty(&self, value: Value) -> Type {
        self.entries[value.index()].0
    }

    /// The bits of `value`, zero-extended, if it is a constant.
    pub fn as_const(&self, value: Value) -> Option<u64> {
        self.entries[value.index()].1
    }

    /// The bits of `value`, sign-extended, if it is a constant.
    pub fn as_signed(&self, value: Value) -> Option<i64> {
        self.as_const(value).map(|bits| self.ty(value).signed(bits))
    }

    /// The number of values made so far, dead ones included.
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// The number of labels made so far, dead ones included.
    pub fn label_count(&self) -> usize {
        self.labels as usize
    }
}

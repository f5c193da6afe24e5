//! LLVM's types and operands. They display as its assembly language spells them.

use std::fmt::{self, Display, Formatter};

/// A type that is not a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    /// An integer with this many bits.
    Int(u32),
    Half,
    Float,
    Double,
    Ptr,
}

/// A scalar or vector type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ty {
    pub element: Element,
    /// `None` for a scalar.
    pub lanes: Option<u32>,
}

impl Ty {
    pub const BOOL: Self = Self::int(1);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const PTR: Self = Self::scalar(Element::Ptr);

    pub const fn scalar(element: Element) -> Self {
        Self { element, lanes: None }
    }

    pub const fn int(bits: u32) -> Self {
        Self::scalar(Element::Int(bits))
    }

    /// A vector of this type's elements.
    pub fn times(self, lanes: u32) -> Self {
        Self { lanes: Some(lanes), ..self }
    }

    /// This shape, with other elements.
    pub fn of(self, element: Element) -> Self {
        Self { element, ..self }
    }

    /// The type of one element.
    pub fn lane(self) -> Self {
        Self::scalar(self.element)
    }

    /// The number of elements.
    pub fn count(self) -> u32 {
        self.lanes.unwrap_or(1)
    }

    /// The bits in one element.
    pub const fn bits(self) -> u32 {
        match self.element {
            Element::Int(bits) => bits,
            Element::Half => 16,
            Element::Float => 32,
            Element::Double | Element::Ptr => 64,
        }
    }

    /// The bytes in one element.
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The constant with the low bits of `number` in every element.
    pub const fn constant(self, number: i64) -> Val {
        let unused = 64u32.saturating_sub(self.bits());
        Val { ty: self, repr: Repr::Splat(number << unused >> unused) }
    }

    /// The constant with the float `number` in every element.
    pub fn float(self, number: f64) -> Val {
        self.constant(match self.element {
            Element::Float => (number as f32).to_bits().into(),
            _ => number.to_bits().cast_signed(),
        })
    }

    /// The vector whose element `n` is `start + n * step`.
    pub fn series(self, start: i64, step: i64) -> Val {
        Val { ty: self, repr: Repr::Series { start, step } }
    }

    /// The vector whose element `n` is `1 << n`.
    pub fn powers_of_two(self) -> Val {
        Val { ty: self, repr: Repr::PowersOfTwo }
    }

    /// Any value of the type.
    pub const fn undef(self) -> Val {
        Val { ty: self, repr: Repr::Undef }
    }

    /// How the name of an overloaded intrinsic spells it.
    pub fn suffix(self) -> String {
        let lanes = self.lanes.map(|lanes| format!("v{lanes}")).unwrap_or_default();
        match self.element {
            Element::Int(bits) => format!(".{lanes}i{bits}"),
            Element::Ptr => format!(".{lanes}p0"),
            _ => format!(".{lanes}f{}", self.bits()),
        }
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match (self.lanes, self.element) {
            (Some(lanes), _) => write!(f, "<{lanes} x {}>", self.lane()),
            (None, Element::Int(bits)) => write!(f, "i{bits}"),
            (None, Element::Half) => f.write_str("half"),
            (None, Element::Float) => f.write_str("float"),
            (None, Element::Double) => f.write_str("double"),
            (None, Element::Ptr) => f.write_str("ptr"),
        }
    }
}

/// An operand. It displays with its type, or with `{:#}` without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Val {
    pub ty: Ty,
    repr: Repr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Repr {
    Register(u32),
    Splat(i64),
    Series { start: i64, step: i64 },
    PowersOfTwo,
    Undef,
}

impl Val {
    pub(super) fn register(ty: Ty, number: u32) -> Self {
        Self { ty, repr: Repr::Register(number) }
    }

    /// The bits of every element, sign-extended, if they are one constant.
    pub fn as_const(self) -> Option<i64> {
        match self.repr {
            Repr::Splat(number) => Some(number),
            _ => None,
        }
    }

    fn write_elements(self, f: &mut Formatter, element: impl Fn(i64) -> i64) -> fmt::Result {
        for n in 0..self.ty.count() {
            let separator = if n == 0 { "<" } else { ", " };
            write!(f, "{separator}{}", self.ty.lane().constant(element(n.into())))?;
        }
        f.write_str(">")
    }
}

impl Display for Val {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if !f.alternate() {
            write!(f, "{} ", self.ty)?;
        }
        match self.repr {
            Repr::Register(number) => write!(f, "%v{number}"),
            Repr::Undef => f.write_str("undef"),
            Repr::Series { start, step } => {
                self.write_elements(f, |n| start.wrapping_add(n.wrapping_mul(step)))
            }
            Repr::PowersOfTwo => self.write_elements(f, |n| 1 << n),
            Repr::Splat(0) => f.write_str("zeroinitializer"),
            Repr::Splat(bits) => match (self.ty.lanes, self.ty.element) {
                (Some(_), _) => write!(f, "splat ({})", self.ty.lane().constant(bits)),
                (None, Element::Int(_)) => write!(f, "{bits}"),
                (None, Element::Ptr) => write!(f, "inttoptr (i64 {bits} to ptr)"),
                (None, _) => write!(f, "bitcast (i{} {bits} to {})", self.ty.bits(), self.ty),
            },
        }
    }
}

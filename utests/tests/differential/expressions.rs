//! Random expressions that are defined for every input.

use fastrand::Rng;

use crate::ast::{Expr, Id, Kind, Object, Place, Type};
use crate::operators::{self, AND, EXACT_ADD, EXACT_MULTIPLY, MAX, MIN, OR, REMAINDER};

/// The length of a table, which is beyond the range of `Expressions::affine`.
pub const TABLE_LENGTH: usize = 1024;

/// Makes expressions over what is in scope.
pub struct Expressions<'a> {
    pub random: &'a mut Rng,
    pub objects: &'a [Object],
    /// The objects that may be read.
    pub readable: &'a [usize],
    /// An object like the target of each pointer that may be followed.
    pub pointers: &'a [usize],
    /// Whether the values must be the same throughout a group, as those of `readable` then are.
    pub uniform: bool,
    /// Whether the operators of OpenCL C 3.0 may be used.
    pub is_modern: bool,
}

pub fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

pub fn random_type(random: &mut Rng, lanes: usize) -> Type {
    Type { bits: pick(random, &[8, 16, 32, 32, 32, 64]), signed: random.bool(), lanes }
}

impl Expressions<'_> {
    fn constant(&mut self, ty: Type) -> Expr {
        let value = match self.random.u8(..5) {
            0 => pick(self.random, &[ty.min(), ty.max(), -1]),
            1 => (1 << self.random.u32(..ty.bits)) - self.random.i128(0..2),
            2 => self.random.i64(..).into(),
            _ => self.random.i128(0..20),
        };
        Expr::constant(ty, value)
    }

    fn id(&mut self) -> Expr {
        let ids = [
            Id::Group(0),
            Id::Group(1),
            Id::Global(0),
            Id::Global(1),
            Id::Local(0),
            Id::Local(1),
            Id::Item,
        ];
        let id = pick(self.random, if self.uniform { &ids[..2] } else { &ids });
        Expr::new(Type::INT, Kind::Id(id), [])
    }

    /// A small multiple of an id plus an offset, as indices are written. It is never negative.
    fn affine(&mut self) -> Expr {
        let scale = pick(self.random, &[1, 1, 1, 2, 3, 4, -1]);
        let offset = self.random.i128(0..4) + if scale < 0 { 255 } else { 0 };
        self.id().with(EXACT_MULTIPLY, scale).with(EXACT_ADD, offset)
    }

    /// An `int` from 0 to `length - 1`.
    pub fn index(&mut self, length: usize, depth: u32) -> Expr {
        let last = length as i128 - 1;
        match self.random.u8(..6) {
            0..3 if length == TABLE_LENGTH => self.affine(),
            choice if choice < 2 || length == 1 => {
                Expr::constant(Type::INT, self.random.i128(0..=last))
            }
            3 => self.affine().with(EXACT_ADD, -9).with(MAX, 0).with(MIN, last),
            4 => self.affine().with(REMAINDER, last + 1),
            _ => self.value(Type::UINT, depth).with(REMAINDER, last + 1).cast(Type::INT),
        }
    }

    pub fn element(&mut self, id: usize, depth: u32) -> Place {
        Place::Element(id, Box::new(self.index(self.objects[id].length, depth)))
    }

    fn load(&mut self, depth: u32) -> Expr {
        let (id, place) = if !self.pointers.is_empty() && self.random.u8(..6) == 0 {
            let pointer = self.random.usize(..self.pointers.len());
            (self.pointers[pointer], Place::Pointee(pointer))
        } else {
            let id = pick(self.random, self.readable);
            (id, self.element(id, depth))
        };
        Expr::new(self.objects[id].ty, Kind::Load(place), [])
    }

    /// Gives a value another type, by way of its lanes or its bytes.
    fn adapt(&mut self, value: Expr, ty: Type) -> Expr {
        let from = value.ty;
        let resized = Type { lanes: ty.lanes, ..from };
        if from.lanes == ty.lanes {
            value.cast(ty)
        } else if from.bytes() == ty.bytes() && from.lanes != 3 && ty.lanes != 3 {
            Expr::new(ty, Kind::Reinterpret, [value])
        } else if from.lanes == 1 {
            let mut operands = Vec::from_iter((1..ty.lanes).map(|_| self.value(from, 0)));
            operands.insert(self.random.usize(..ty.lanes), value);
            Expr { ty: resized, kind: Kind::Vector, operands }.cast(ty)
        } else if ty.lanes == 1 && self.random.u8(..4) == 0 {
            Expr::new(resized, Kind::Lane, [value, self.index(from.lanes, 0)]).cast(ty)
        } else {
            let lanes = (0..ty.lanes).map(|_| self.random.usize(..from.lanes)).collect();
            Expr::new(resized, Kind::Swizzle(lanes), [value]).cast(ty)
        }
    }

    fn leaf(&mut self, ty: Type) -> Expr {
        let value = match self.random.u8(..12) {
            0 | 1 => return self.constant(ty),
            2 => Expr::new(Type::UINT, Kind::Argument(self.random.usize(..3)), []),
            3 => self.affine(),
            _ => self.load(0),
        };
        self.adapt(value, ty)
    }

    /// A divisor that is neither 0 nor -1.
    fn divisor(&mut self, ty: Type, depth: u32) -> Expr {
        if self.random.bool() {
            Expr::constant(ty, pick(self.random, &[2, 3, 7, 8, 10, 100, -5, -16]))
        } else {
            self.value(ty, depth).with(OR, 2).with(AND, -2)
        }
    }

    /// An `int` that is true for a fair share of inputs.
    pub fn condition(&mut self, depth: u32) -> Expr {
        let comparison = pick(self.random, operators::COMPARISONS);
        let ty = random_type(self.random, 1);
        match self.random.u8(..6) {
            0 => self.id().with(comparison, self.random.i128(0..20)),
            1 if depth > 0 => {
                let op = pick(self.random, &[operators::BOTH, operators::EITHER]);
                self.condition(depth - 1).binary(op, self.condition(depth - 1))
            }
            2 | 3 => self.value(Type::INT, depth).with(AND, 1 << self.random.u8(..4)),
            _ => self.value(ty, depth).binary(comparison, self.value(ty, 0)).cast(Type::INT),
        }
    }

    pub fn value(&mut self, ty: Type, depth: u32) -> Expr {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        let operator = match self.random.u8(..16) {
            0 => {
                let op = match self.random.u8(..4) {
                    0 if self.is_modern => operators::HALVES,
                    1 if self.is_modern && ty.lanes == 1 => pick(self.random, operators::SUB_GROUP),
                    _ => pick(self.random, operators::UNARY),
                };
                return Expr::new(ty, Kind::Unary(op), [self.value(ty, depth)]);
            }
            1 => {
                let operands =
                    [self.condition(depth), self.value(ty, depth), self.value(ty, depth)];
                return Expr::new(ty, Kind::Select, operands);
            }
            2 => {
                let op = pick(self.random, &[operators::DIVIDE, REMAINDER]);
                return self.value(ty, depth).binary(op, self.divisor(ty, depth));
            }
            3 | 4 => {
                let other = random_type(self.random, ty.lanes);
                return self.value(other, depth + 1).cast(ty);
            }
            5 => {
                let loaded = self.load(depth);
                return self.adapt(loaded, ty);
            }
            6 => pick(self.random, operators::COMPARISONS),
            7..11 => pick(self.random, operators::TOTAL),
            _ => pick(self.random, operators::MIXING),
        };
        let shallower = self.random.u32(..=depth);
        self.value(ty, depth).binary(operator, self.value(ty, shallower))
    }
}

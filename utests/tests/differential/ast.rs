//! The language of the random kernels.
//!
//! A kernel is a list of statements over numbered objects, each an array of cells. Expressions have
//! no side effects. A work-item has cells of its own in every object but a table, so only
//! [`Statement::Exchange`], [`Statement::Collective`] and [`Statement::AtomicAdd`] communicate.

use crate::operators::{BinaryOp, Collective, UnaryOp};

/// The most lanes that a vector has.
pub const MAX_LANES: usize = 8;

/// An integer type, or a vector of one.
#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub bits: u32,
    pub signed: bool,
    pub lanes: usize,
}

impl Type {
    pub const INT: Self = Self { bits: 32, signed: true, lanes: 1 };
    pub const UINT: Self = Self { bits: 32, signed: false, lanes: 1 };
    pub const ULONG: Self = Self { bits: 64, signed: false, lanes: 1 };

    pub fn scalar(self) -> Self {
        Self { lanes: 1, ..self }
    }

    pub fn bytes(self) -> usize {
        self.bits as usize / 8 * self.lanes
    }

    pub fn min(self) -> i128 {
        if self.signed { -1 << (self.bits - 1) } else { 0 }
    }

    pub fn max(self) -> i128 {
        self.min() + (1 << self.bits) - 1
    }

    /// The value of this type that has the same low bits.
    pub fn wrap(self, value: i128) -> i128 {
        (value.wrapping_sub(self.min()) & ((1 << self.bits) - 1)) + self.min()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Private,
    Local,
    Global,
    Constant,
}

/// Where an object's cells lie.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// A private variable or array.
    Variable,
    /// A member of one of the two private structures, which have the same type.
    Field { structure: usize, field: usize },
    /// Each work-item's cells are side by side.
    ByItem,
    /// The work-items' first cells are side by side, then their second ones.
    ByCell,
    /// All work-items see the same cells.
    Table,
}

#[derive(Clone, Copy)]
pub struct Object {
    pub space: Space,
    pub layout: Layout,
    pub ty: Type,
    /// The number of cells that one work-item sees.
    pub length: usize,
}

/// A cell.
#[derive(Clone)]
pub enum Place {
    /// An object, and an index into it.
    Element(usize, Box<Expr>),
    /// What a pointer variable points at.
    Pointee(usize),
}

/// An `int` that tells where a work-item is.
#[derive(Clone, Copy)]
pub enum Id {
    Global(usize),
    Local(usize),
    Group(usize),
    /// Its index among all work-items.
    Item,
}

#[derive(Clone)]
pub struct Expr {
    pub ty: Type,
    pub kind: Kind,
    pub operands: Vec<Expr>,
}

#[derive(Clone)]
pub enum Kind {
    /// The same value in each lane.
    Constant(i128),
    Id(Id),
    /// A `uint` argument of the kernel.
    Argument(usize),
    Load(Place),
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// A conversion of each lane, which wraps.
    Cast,
    /// The same bytes as another type.
    Reinterpret,
    /// A scalar condition, and two choices.
    Select,
    Swizzle(Vec<usize>),
    /// A vector, and the index of a lane.
    Lane,
    /// A vector of scalar operands.
    Vector,
}

impl Expr {
    pub fn new<const N: usize>(ty: Type, kind: Kind, operands: [Self; N]) -> Self {
        Self { ty, kind, operands: operands.into() }
    }

    pub fn constant(ty: Type, value: i128) -> Self {
        Self::new(ty, Kind::Constant(ty.wrap(value)), [])
    }

    pub fn cast(self, ty: Type) -> Self {
        if self.ty == ty { self } else { Self::new(ty, Kind::Cast, [self]) }
    }

    pub fn binary(self, op: BinaryOp, other: Self) -> Self {
        Self::new(self.ty, Kind::Binary(op), [self, other])
    }

    /// An operation whose second operand is a constant.
    pub fn with(self, op: BinaryOp, value: i128) -> Self {
        let constant = Self::constant(self.ty, value);
        self.binary(op, constant)
    }
}

pub type Block = Vec<Statement>;

#[derive(Clone)]
pub enum Statement {
    Assign(Place, Expr),
    /// Assigns to one lane of a vector.
    AssignLane(Place, usize, Expr),
    /// Points a pointer variable at a cell.
    Point(usize, Place),
    /// Copies the other structure to this one.
    CopyStructure(usize),
    /// Adds to a cell of a table that nothing reads.
    AtomicAdd(Place, Expr),
    /// Each work-item offers `value`, and takes that of the one in its group that `from` names.
    Exchange {
        to: Place,
        value: Expr,
        from: Expr,
    },
    /// A work-group function of each work-item's value.
    Collective(Place, Collective, Expr),
    If(Expr, Block, Block),
    /// Counts a `uint` variable up from 0 while it is below `bound`.
    For {
        counter: usize,
        bound: Expr,
        body: Block,
    },
    /// The cases are 0, 1 and so on, and the last is the default. Each falls into the next.
    Switch(Expr, Vec<Block>),
    Break,
    Continue,
    Return,
    Label(usize),
    Goto(usize),
}

impl Statement {
    /// The blocks directly inside it.
    pub fn blocks(&mut self) -> Vec<&mut Block> {
        match self {
            Self::If(_, then, otherwise) => vec![then, otherwise],
            Self::For { body, .. } => vec![body],
            Self::Switch(_, cases) => cases.iter_mut().collect(),
            _ => Vec::new(),
        }
    }
}

/// A kernel, its inputs and its two-dimensional range.
#[derive(Clone)]
pub struct Program {
    pub objects: Vec<Object>,
    /// For each pointer variable, an object with the type that it points at and, unless the
    /// pointer is generic, the space.
    pub pointers: Vec<usize>,
    /// Whether it is OpenCL C 3.0, with generic pointers, halves, sub-groups and collectives.
    pub is_modern: bool,
    pub arguments: [u32; 3],
    pub group_size: [usize; 2],
    pub groups: [usize; 2],
    pub body: Block,
}

impl Program {
    pub fn global_size(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.group_size[axis] * self.groups[axis])
    }

    pub fn items(&self) -> usize {
        self.global_size().iter().product()
    }

    pub fn group_items(&self) -> usize {
        self.group_size.iter().product()
    }

    /// The objects that are arguments of the kernel.
    pub fn buffers(&self) -> impl Iterator<Item = usize> {
        (0..self.objects.len())
            .filter(|&id| matches!(self.objects[id].space, Space::Global | Space::Constant))
    }

    /// The number of cells in an object, over all work-items.
    pub fn cells(&self, id: usize) -> usize {
        let object = self.objects[id];
        object.length * if object.layout == Layout::Table { 1 } else { self.items() }
    }

    /// What a buffer holds before the kernel runs.
    pub fn contents(&self, id: usize) -> Vec<u8> {
        let mut bytes = vec![0; self.cells(id) * self.objects[id].ty.bytes()];
        fastrand::Rng::with_seed(id as u64).fill(&mut bytes);
        bytes
    }

    /// The pairs of objects that a copy to a structure writes and reads.
    pub fn structure_copies(&self, to: usize) -> impl Iterator<Item = (usize, usize)> {
        let members = |wanted| {
            (0..self.objects.len()).filter(move |&id| match self.objects[id].layout {
                Layout::Field { structure, .. } => structure == wanted,
                _ => false,
            })
        };
        members(to).zip(members(1 - to))
    }
}

//! How LLVM's types break into scalars.
//!
//! Vectors, arrays and structures are their members in order. An integer whose width the IR lacks
//! is zero-extended: to an `I32` if it fits, and otherwise to `I64` limbs, least significant first.

use cruller_binary::ArgKind;
use cruller_ir::{BinaryOp, Builder, Conversion, Space, Type, Value, ValueList};
use cruller_llvm::{self as llvm, Shape};
use smallvec::SmallVec;

use super::generic::GENERIC;
use super::{Result, unsupported};
use crate::handles;

/// The most parts that a value may have. Clang keeps large aggregates in memory.
const MAX_PARTS: u64 = 1 << 16;

/// The type of one part of a value.
#[derive(Clone, Copy)]
pub struct Piece {
    pub ty: Type,
    /// How many of its low bits belong to the value.
    pub bits: u32,
}

pub type Pieces = SmallVec<[Piece; 4]>;

impl From<Type> for Piece {
    fn from(ty: Type) -> Self {
        Self { ty, bits: ty.bits() }
    }
}

/// The space that SPIR gives this number.
pub fn space(number: u32) -> Result<Space> {
    match number {
        0 => Ok(Space::Private),
        1 => Ok(Space::Global),
        2 => Ok(Space::Constant),
        3 => Ok(Space::Local),
        _ => unsupported(format_args!("the address space {number}")),
    }
}

/// The space that a pointer points into, unless it is generic.
pub fn space_of(pointer: llvm::Value) -> Option<Space> {
    match pointer.ty().shape() {
        Shape::Pointer(number) => space(number).ok(),
        _ => None,
    }
}

/// The IR's integer type of exactly this width.
pub fn int_type(bits: u32) -> Option<Type> {
    [Type::I8, Type::I16, Type::I32, Type::I64].into_iter().find(|ty| ty.bits() == bits)
}

pub fn int_pieces(bits: u32) -> Pieces {
    let ty = match bits {
        1 => Type::Bool,
        _ => int_type(bits).unwrap_or(if bits < 32 { Type::I32 } else { Type::I64 }),
    };
    (0..bits).step_by(64).map(|low| Piece { ty, bits: (bits - low).min(64) }).collect()
}

pub fn pieces(ty: llvm::Type) -> Result<Pieces> {
    let one = |ty: Type| Pieces::from_elem(ty.into(), 1);
    let repeated = |element, count: u64| {
        let each = pieces(element)?;
        match count.checked_mul(each.len() as u64).filter(|&total| total <= MAX_PARTS) {
            Some(total) => Ok(each.iter().copied().cycle().take(total as usize).collect()),
            None => unsupported(format_args!("a value of type {ty}")),
        }
    };
    Ok(match ty.shape() {
        Shape::Void => Pieces::new(),
        Shape::Int(bits) => int_pieces(bits),
        Shape::Float(16) => one(Type::F16),
        Shape::Float(32) => one(Type::F32),
        Shape::Float(_) => one(Type::F64),
        Shape::Pointer(GENERIC) => one(Type::I64),
        Shape::Pointer(number) => one(Type::Ptr(space(number)?)),
        Shape::Vector(element, count) => repeated(element, count.into())?,
        Shape::Array(element, count) => repeated(element, count)?,
        Shape::Struct(fields) => fields
            .into_iter()
            .map(pieces)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect(),
        Shape::Opaque if matches!(handles::kind_of(ty), Some(ArgKind::Pipe(_))) => {
            one(Type::Ptr(Space::Global))
        }
        // Images and samplers are traced to their origin. Their bits only serve a block.
        Shape::Opaque => one(Type::I64),
        Shape::Other => return unsupported(format_args!("the type {ty}")),
    })
}

/// The type of a scalar, or of each lane of a vector, that is a single part.
pub fn lane_type(ty: llvm::Type) -> Result<Type> {
    match pieces(ty.lanes().0)?[..] {
        [piece] => Ok(piece.ty),
        _ => unsupported(format_args!("the type {ty} here")),
    }
}

/// The members of an array or structure, each with its offset in memory.
pub fn members<'m>(
    ty: llvm::Type<'m>,
    layout: llvm::Layout<'m>,
) -> Option<Vec<(llvm::Type<'m>, u64)>> {
    match ty.shape() {
        Shape::Array(element, count) => {
            let size = layout.size(element);
            Some((0..count).map(|index| (element, index * size)).collect())
        }
        Shape::Struct(fields) => {
            Some(fields.into_iter().enumerate().map(|(i, it)| (it, layout.offset(ty, i))).collect())
        }
        _ => None,
    }
}

/// Cuts the bits of `parts`, whose types are `from`, into other pieces. Missing bits are zero.
pub fn repack(b: &mut Builder, parts: &[Value], from: &[Piece], to: &[Piece]) -> ValueList {
    let mut sources = parts.iter().zip(from).peekable();
    // The bits of the current source that earlier pieces took.
    let mut taken = 0;
    let mut build = |b: &mut Builder, piece: &Piece| {
        if let Some(&(&part, source)) = sources.peek()
            && taken == 0
            && (source.bits, source.ty.bits()) == (piece.bits, piece.ty.bits())
        {
            sources.next();
            return b.bitcast(piece.ty, part);
        }
        let work = if piece.bits <= 32 { Type::I32 } else { Type::I64 };
        let mut result = None;
        let mut filled = 0;
        while let Some(&(&part, source)) = sources.peek().filter(|_| filled < piece.bits) {
            let bits = b.bitcast(source.ty.as_int(), part);
            let bits = shift(b, BinaryOp::ShrU, bits, taken);
            let bits = b.resize_unsigned(work, bits);
            let bits = shift(b, BinaryOp::Shl, bits, filled);
            result = Some(result.map_or(bits, |low| b.or(low, bits)));
            let count = (source.bits - taken).min(piece.bits - filled);
            (taken, filled) = (taken + count, filled + count);
            if taken == source.bits {
                sources.next();
                taken = 0;
            }
        }
        let result = result.unwrap_or_else(|| b.int(work, 0));
        narrow(b, result, *piece)
    };
    to.iter().map(|piece| build(b, piece)).collect()
}

/// The low bits of an integer, as a part of type `piece`.
pub fn narrow(b: &mut Builder, value: Value, piece: Piece) -> Value {
    if piece.ty == Type::Bool {
        let low = b.binary_imm(BinaryOp::And, value, 1);
        return b.compare_imm(cruller_ir::Condition::Ne, low, 0);
    }
    let value = b.resize_unsigned(piece.ty.as_int(), value);
    if piece.bits < piece.ty.bits() {
        return b.binary_imm(BinaryOp::And, value, (u64::MAX >> (64 - piece.bits)).cast_signed());
    }
    b.convert(Conversion::Bitcast, piece.ty, value)
}

/// A shift by a constant, which may be 0.
pub fn shift(b: &mut Builder, op: BinaryOp, value: Value, amount: u32) -> Value {
    if amount == 0 { value } else { b.binary_imm(op, value, amount.into()) }
}

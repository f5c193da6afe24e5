//! Loads and stores.

use cruller_binary::Param;
use cruller_ir::{BinaryOp, Builder, MemoryAccess, Op, Space, Type, Value, ValueList};
use cruller_llvm as llvm;
use smallvec::smallvec;

use super::types::{Piece, Pieces, int_type, members, pieces, repack};
use super::{Importer, Result};

/// A place that holds bytes.
#[derive(Clone, Copy)]
pub enum Address {
    Memory(MemoryAccess),
    /// Inside a by-value argument, which can only be read.
    Argument {
        arg: u32,
        offset: u32,
    },
    /// The same, `offset` bytes past a dword that is known only at run time.
    Indexed {
        arg: u32,
        index: Value,
        offset: u32,
        align: u32,
    },
}

impl Address {
    pub fn memory(ptr: Value, align: u32, volatile: bool) -> Self {
        Self::Memory(MemoryAccess { ptr, align: align.max(1), volatile })
    }

    /// The largest component that can be moved here.
    pub fn align(self) -> u32 {
        match self {
            Self::Memory(access) => access.align,
            Self::Argument { .. } => 8,
            Self::Indexed { align, .. } => align,
        }
    }

    /// Moves an address in an argument by the dword `distance`.
    pub fn indexed(self, b: &mut Builder, distance: Value) -> Self {
        match self {
            Self::Argument { arg, offset } => {
                Self::Indexed { arg, index: distance, offset, align: 1 }
            }
            Self::Indexed { arg, index, offset, .. } => {
                Self::Indexed { arg, index: b.add(index, distance), offset, align: 1 }
            }
            Self::Memory(_) => unreachable!("it is in an argument"),
        }
    }

    /// The same address in an argument, where a load says that it has this alignment.
    pub fn aligned(self, align: u32) -> Self {
        match self {
            Self::Indexed { arg, index, offset, .. } => Self::Indexed { arg, index, offset, align },
            _ => self,
        }
    }

    pub fn plus(self, b: &mut Builder, bytes: u64) -> Self {
        match self {
            _ if bytes == 0 => self,
            Self::Memory(_) => {
                let offset = b.values.constant(Type::I64, bytes);
                self.plus_multiple(b, offset, 1 << bytes.trailing_zeros().min(31))
            }
            Self::Argument { arg, offset } => {
                Self::Argument { arg, offset: offset.wrapping_add(bytes as u32) }
            }
            Self::Indexed { arg, index, offset, align } => Self::Indexed {
                arg,
                index,
                offset: offset.wrapping_add(bytes as u32),
                align: align.min(1 << bytes.trailing_zeros().min(31)),
            },
        }
    }

    /// Moves an address in memory by `offset`, which is a multiple of the power of two `step`.
    pub fn plus_multiple(self, b: &mut Builder, offset: Value, step: u32) -> Self {
        let MemoryAccess { ptr, align, volatile } = self.access();
        Self::memory(b.ptr_add(ptr, offset), align.min(step), volatile)
    }

    pub fn access(self) -> MemoryAccess {
        match self {
            Self::Memory(access) => access,
            _ => unreachable!("an argument used like this is given a copy"),
        }
    }

    /// Reads neighbouring components, for which the address is aligned.
    pub fn read(self, b: &mut Builder, ty: Type, count: usize) -> ValueList {
        let size = u64::from(ty.bytes());
        let mut parts = ValueList::new();
        while parts.len() < count {
            match self.plus(b, parts.len() as u64 * size) {
                Self::Memory(access) => {
                    let count = (count - parts.len()).min(Op::MAX_COMPONENTS);
                    parts.extend(b.emit_many(ty, count, Op::Load(access)));
                }
                Self::Indexed { arg, index, offset, align } => {
                    let start = b.param(Type::Ptr(Space::Constant), Param::ValueBytes { arg });
                    let distance = b.binary_imm(BinaryOp::Add, index, offset.into());
                    let distance = b.resize_unsigned(Type::I64, distance);
                    let address = Self::memory(b.ptr_add(start, distance), align, false);
                    parts.extend(address.read(
                        b,
                        ty,
                        (count - parts.len()).min(Op::MAX_COMPONENTS),
                    ));
                }
                Self::Argument { arg, offset } => {
                    parts.push(b.param(ty, Param::Value { arg, offset }))
                }
            }
        }
        parts
    }

    /// Writes neighbouring components of one type, for which the address is aligned.
    pub fn write(self, b: &mut Builder, parts: &[Value]) -> Result<()> {
        if b.ty(self.access().ptr) == Type::Ptr(Space::Constant) {
            return Err("writes to constant memory".into());
        }
        for (chunk, index) in parts.chunks(Op::MAX_COMPONENTS).zip(0..) {
            let bytes = index * Op::MAX_COMPONENTS as u64 * u64::from(b.ty(chunk[0]).bytes());
            let access = self.plus(b, bytes).access();
            b.effect(Op::Store(access, chunk.into()));
        }
        Ok(())
    }
}

/// How a scalar or vector lies in memory.
struct Stored {
    /// Its parts, with local and private pointers as the 64 bits that they take there.
    pieces: Pieces,
    /// The components that are moved: its own if the address suits them, or smaller integers.
    units: Pieces,
}

impl Stored {
    fn new(ty: llvm::Type, align: u32) -> Result<Self> {
        let widen = |piece: Piece| if is_offset(piece.ty) { Type::I64.into() } else { piece };
        let pieces: Pieces = pieces(ty)?.into_iter().map(widen).collect();
        let is_whole = |piece: &Piece| piece.bits == piece.ty.bytes() * 8;
        if pieces.iter().all(|piece| is_whole(piece) && piece.ty.bytes() <= align) {
            return Ok(Self { units: pieces.clone(), pieces });
        }
        let bytes = pieces.iter().map(|piece| piece.bits).sum::<u32>().div_ceil(8);
        let unit = unit_type(align.min(1 << bytes.trailing_zeros()));
        Ok(Self { pieces, units: smallvec![unit.into(); (bytes / unit.bytes()) as usize] })
    }
}

/// The integer that moves untyped bytes which have this alignment.
pub fn unit_type(align: u32) -> Type {
    int_type(align.min(4) * 8).expect("an alignment is a power of two")
}

/// Whether this is a pointer that is an offset. Offsets count as signed, so that a pointer just
/// before the first variable is less than its address, as a loop that counts down expects.
pub fn is_offset(ty: Type) -> bool {
    matches!(ty, Type::Ptr(Space::Private | Space::Local))
}

impl<'m> Importer<'_, 'm> {
    pub(super) fn load(
        &self,
        b: &mut Builder,
        from: Address,
        ty: llvm::Type<'m>,
    ) -> Result<ValueList> {
        let wanted = pieces(ty)?;
        if let Some(members) = members(ty, self.layout) {
            let mut parts = ValueList::new();
            for (member, offset) in members {
                let from = from.plus(b, offset);
                parts.extend(self.load(b, from, member)?);
            }
            return Ok(parts);
        }
        let Stored { pieces, units } = Stored::new(ty, from.align())?;
        let loaded = from.read(b, units[0].ty, units.len());
        let parts = repack(b, &loaded, &units, &pieces).into_iter().zip(wanted);
        Ok(parts
            .map(
                |(part, piece)| {
                    if is_offset(piece.ty) { to_pointer(b, piece.ty, part) } else { part }
                },
            )
            .collect())
    }

    pub(super) fn store(
        &self,
        b: &mut Builder,
        to: Address,
        ty: llvm::Type<'m>,
        mut parts: &[Value],
    ) -> Result<()> {
        if let Some(members) = members(ty, self.layout) {
            for (member, offset) in members {
                let (own, rest) = parts.split_at(pieces(member)?.len());
                let to = to.plus(b, offset);
                self.store(b, to, member, own)?;
                parts = rest;
            }
            return Ok(());
        }
        let Stored { pieces, units } = Stored::new(ty, to.align())?;
        let widen = |&part| if is_offset(b.ty(part)) { to_integer(b, part) } else { part };
        let parts: ValueList = parts.iter().map(widen).collect();
        let parts = repack(b, &parts, &pieces, &units);
        to.write(b, &parts)
    }
}

/// A pointer as an `I64`.
pub fn to_integer(b: &mut Builder, pointer: Value) -> Value {
    let bits = b.bitcast(b.ty(pointer).as_int(), pointer);
    b.resize_signed(Type::I64, bits)
}

/// An integer as a pointer of type `ty`.
pub fn to_pointer(b: &mut Builder, ty: Type, integer: Value) -> Value {
    let bits = b.resize_unsigned(ty.as_int(), integer);
    b.bitcast(ty, bits)
}

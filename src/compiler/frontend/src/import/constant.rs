//! Constants: as operands, and as the contents of the program's variables.

use cruller_binary::{Executable, Param};
use cruller_ir::{Builder, Space, Type, ValueList};
use cruller_llvm::sys::LLVMOpcode::{
    LLVMAddrSpaceCast, LLVMBitCast, LLVMGetElementPtr, LLVMIntToPtr, LLVMPtrToInt,
};
use cruller_llvm::{self as llvm, Layout, Shape};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::address::Indexing;
use super::int::Int;
use super::types::{lane_type, members, pieces, space_of};
use super::{Importer, Result, unsupported};

/// The most bytes of constant data in a program.
const MAX_BYTES: u64 = 256 << 20;

/// The read-only variables that the kernels use, laid out as they are first needed.
pub struct ConstantData<'m> {
    pub bytes: Vec<u8>,
    pub relocations: Vec<u32>,
    offsets: FxHashMap<llvm::Value<'m>, u64>,
    layout: Layout<'m>,
}

impl<'m> ConstantData<'m> {
    pub fn new(layout: Layout<'m>) -> Self {
        Self { bytes: Vec::new(), relocations: Vec::new(), offsets: FxHashMap::default(), layout }
    }

    fn offset_of(&mut self, variable: llvm::Value<'m>) -> Result<u64> {
        if let Some(&offset) = self.offsets.get(&variable) {
            return Ok(offset);
        }
        let name = variable.name();
        let Some(contents) = variable.initializer() else {
            return Err(format!("uses the variable '{name}', which is not defined"));
        };
        match space_of(variable) {
            Some(Space::Constant) => {}
            Some(Space::Global) if variable.is_read_only() => {}
            _ => return unsupported(format_args!("'{name}', a variable that outlives a launch")),
        }
        let align = variable.alignment().max(self.layout.align(contents.ty()));
        if align as usize > Executable::CONSTANT_ALIGN {
            return unsupported(format_args!("an alignment of {align} bytes for '{name}'"));
        }
        let offset = (self.bytes.len() as u64).next_multiple_of(align.into());
        let end = offset.saturating_add(self.layout.size(contents.ty()));
        if end > MAX_BYTES {
            return unsupported(format_args!("over {MAX_BYTES} bytes of constant variables"));
        }
        self.bytes.resize(end as usize, 0);
        self.offsets.insert(variable, offset);
        self.write(offset, contents)?;
        Ok(offset)
    }

    fn write(&mut self, at: u64, value: llvm::Value<'m>) -> Result<()> {
        if is_zero(value) || value.is_undefined() {
            return Ok(());
        }
        let ty = value.ty();
        let members = members(ty, self.layout).or_else(|| {
            let Shape::Vector(element, count) = ty.shape() else { return None };
            let size = self.layout.size(element);
            Some((0..count.into()).map(|index: u64| (element, index * size)).collect())
        });
        if let Some(members) = members {
            return members.into_iter().zip(0..).try_for_each(|((_, offset), index)| {
                self.write(at + offset, member(value, index)?)
            });
        }
        let words = match value.as_words() {
            Some(words) => words,
            None => vec![self.address(at, value)?],
        };
        let room = &mut self.bytes[at as usize..][..self.layout.size(ty) as usize];
        let bytes = words.into_iter().flat_map(u64::to_le_bytes);
        room.iter_mut().zip(bytes).for_each(|(byte, new)| *byte = new);
        Ok(())
    }

    /// The word to store at `at` for a constant pointer. One to a variable gets a relocation.
    fn address(&mut self, at: u64, value: llvm::Value<'m>) -> Result<u64> {
        match value.opcode() {
            _ if self.layout.size(value.ty()) != 8 => {}
            None if value.is_variable() => {
                self.relocations.push(at as u32);
                return self.offset_of(value);
            }
            None if value.is_zero() => return Ok(0),
            None if let Some(number) = value.as_int() => return Ok(number.cast_unsigned()),
            Some(LLVMBitCast | LLVMAddrSpaceCast | LLVMPtrToInt | LLVMIntToPtr) => {
                return self.address(at, value.operand(0));
            }
            Some(LLVMGetElementPtr) => {
                let indexing = Indexing::of(value, self.layout)?;
                if indexing.terms.is_empty() {
                    return Ok(self
                        .address(at, value.operand(0))?
                        .wrapping_add_signed(indexing.bytes));
                }
            }
            _ => {}
        }
        unsupported(format_args!("the initial value '{value}'"))
    }
}

/// Whether a constant has every bit clear. Clang casts `NULL` from the generic address space, even
/// in a language that lacks it.
pub fn is_zero(value: llvm::Value) -> bool {
    value.is_zero() || value.is(LLVMAddrSpaceCast) && value.operand(0).is_zero()
}

fn member(value: llvm::Value, index: u64) -> Result<llvm::Value> {
    value.member(index).map_or_else(|| unsupported(format_args!("the constant '{value}'")), Ok)
}

impl<'m> Importer<'_, 'm> {
    /// The parts of a constant. An expression is worked out again at each use.
    pub(super) fn constant(
        &mut self,
        b: &mut Builder,
        value: llvm::Value<'m>,
    ) -> Result<ValueList> {
        assert!(value.is_constant(), "'{value}' is used before it is defined");
        let ty = value.ty();
        if is_zero(value) || value.is_undefined() {
            return Ok(pieces(ty)?.iter().map(|piece| b.int(piece.ty, 0)).collect());
        }
        if let Some(opcode) = value.opcode() {
            return self.operation(b, value, opcode);
        }
        if value.is_variable() {
            if let Some(address) = self.variables.address(b, value) {
                return Ok(smallvec![address]);
            }
            let offset = self.constants.offset_of(value)?;
            let data = b.param(Type::Ptr(Space::Constant), Param::ConstantData);
            let offset = b.values.constant(Type::I64, offset);
            let address = b.ptr_add(data, offset);
            return Ok(smallvec![b.bitcast(lane_type(ty)?, address)]);
        }
        let count = match (ty.shape(), value.as_words()) {
            (Shape::Int(bits), Some(words)) => return Ok(Int::from_words(b, bits, words).parts),
            (_, Some(words)) => return Ok(smallvec![b.values.constant(lane_type(ty)?, words[0])]),
            (Shape::Vector(_, count), _) => count.into(),
            (Shape::Array(_, count), _) => count,
            (Shape::Struct(fields), _) => fields.len() as u64,
            _ => return unsupported(format_args!("the address of '{}'", value.name())),
        };
        let mut parts = ValueList::new();
        for index in 0..count {
            parts.extend(self.constant(b, member(value, index)?)?);
        }
        Ok(parts)
    }
}

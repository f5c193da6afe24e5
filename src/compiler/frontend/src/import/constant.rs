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
use crate::Settings;

/// The most bytes in a program's variables, and in those whose contents its binary holds.
const MAX_BYTES: u64 = 1 << 30;
const MAX_STORED_BYTES: u64 = 256 << 20;

/// The total size of the variables in global memory, before any is optimised away.
pub fn variable_bytes(module: &llvm::Module) -> u64 {
    let global = module.variables().filter(|&variable| space_of(variable) == Some(Space::Global));
    let sizes = global.filter_map(|it| Some(Layout::of(module).size(it.initializer()?.ty())));
    sizes.fold(0, u64::saturating_add)
}

/// The constant and global variables that the kernels use.
pub struct ConstantData<'m> {
    pub bytes: Vec<u8>,
    /// The size of the variables that follow `bytes`, which are writable and start as zeros.
    pub zeroed_bytes: u64,
    pub relocations: Vec<u32>,
    offsets: FxHashMap<llvm::Value<'m>, u64>,
    layout: Layout<'m>,
}

impl<'m> ConstantData<'m> {
    pub fn new(module: &'m llvm::Module, settings: Settings) -> Result<Self> {
        let layout = Layout::of(module);
        let is_wanted = |&variable: &llvm::Value| match space_of(variable) {
            _ if variable.users().is_empty() => false,
            Some(Space::Constant) => true,
            Some(Space::Global) => settings.has_program_variables || variable.is_read_only(),
            _ => false,
        };
        let variables = module.variables().filter(is_wanted);
        let (zeroed, stored): (Vec<_>, Vec<_>) = variables
            .filter_map(|variable| Some((variable, variable.initializer()?)))
            .partition(|&(variable, contents)| {
                let is_blank = is_zero(contents) || contents.is_undefined();
                is_blank
                    && space_of(variable) == Some(Space::Global)
                    && settings.has_program_variables
            });
        let (bytes, relocations, offsets) = Default::default();
        let mut this = Self { bytes, zeroed_bytes: 0, relocations, offsets, layout };
        let stored_end = this.place(&stored, 0)?;
        if stored_end > MAX_STORED_BYTES {
            return unsupported(format_args!(
                "over {MAX_STORED_BYTES} bytes of constant variables"
            ));
        }
        let end = this.place(&zeroed, stored_end)?;
        if end > MAX_BYTES {
            return unsupported(format_args!("over {MAX_BYTES} bytes of global variables"));
        }
        this.bytes.resize(stored_end as usize, 0);
        this.zeroed_bytes = end - stored_end;
        for (variable, contents) in stored {
            this.write(this.offsets[&variable], contents)?;
        }
        Ok(this)
    }

    /// Lays variables out after `end`, and gives their own end, or some number over the limits.
    fn place(&mut self, variables: &[(llvm::Value<'m>, llvm::Value)], mut end: u64) -> Result<u64> {
        for &(variable, _) in variables {
            let (name, ty) = (variable.name(), variable.variable_type());
            let align = variable.alignment().max(self.layout.align(ty));
            if align as usize > Executable::CONSTANT_ALIGN {
                return unsupported(format_args!("an alignment of {align} bytes for '{name}'"));
            }
            let offset = end.next_multiple_of(align.into());
            self.offsets.insert(variable, offset);
            end = offset + self.layout.size(ty).min(MAX_BYTES + 1);
        }
        Ok(end)
    }

    fn offset_of(&self, variable: llvm::Value<'m>) -> Result<u64> {
        let name = variable.name();
        match (self.offsets.get(&variable), variable.initializer()) {
            (Some(&offset), _) => Ok(offset),
            (_, None) => Err(format!("uses the variable '{name}', which is not defined")),
            _ => unsupported(format_args!("'{name}', a variable that outlives a launch")),
        }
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
            let is_read_only = value.is_read_only() || space_of(value) == Some(Space::Constant);
            let space = if is_read_only { Space::Constant } else { Space::Global };
            let data = b.param(Type::Ptr(space), Param::ConstantData);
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

//! Address arithmetic.

use cruller_ir::{BinaryOp, Builder, Type, Value};
use cruller_llvm::sys::LLVMOpcode::{LLVMAdd, LLVMSExt, LLVMZExt};
use cruller_llvm::{self as llvm, Layout, Shape};
use smallvec::SmallVec;

use super::memory::Address;
use super::{Importer, Result, unsupported};

/// The offset that a `getelementptr` adds: a constant, and indices that each have a scale.
pub struct Indexing<'m> {
    pub bytes: i64,
    pub terms: SmallVec<[(llvm::Value<'m>, i64); 2]>,
}

impl<'m> Indexing<'m> {
    pub fn of(gep: llvm::Value<'m>, layout: Layout<'m>) -> Result<Self> {
        if matches!(gep.ty().shape(), Shape::Vector(..)) {
            return unsupported("a vector of pointers");
        }
        let mut this = Self { bytes: 0, terms: SmallVec::new() };
        let mut ty = gep.indexed_type();
        for (depth, index) in gep.operands().skip(1).enumerate() {
            match ty.shape() {
                _ if depth == 0 => {}
                Shape::Array(element, _) | Shape::Vector(element, _) => ty = element,
                Shape::Struct(fields) => {
                    let field = index.as_int().expect("a field's index is constant") as usize;
                    this.bytes = this.bytes.wrapping_add_unsigned(layout.offset(ty, field));
                    ty = fields[field];
                    continue;
                }
                _ => return unsupported(format_args!("an index into {ty}")),
            }
            let scale = layout.size(ty).cast_signed();
            match index.as_int() {
                Some(number) => this.bytes = this.bytes.wrapping_add(number.wrapping_mul(scale)),
                None => this.terms.push((index, scale)),
            }
        }
        Ok(this)
    }
}

/// A pointer, which is an integer if it is generic, plus an offset of its width.
fn advance(b: &mut Builder, pointer: Value, offset: Value) -> Value {
    if b.ty(pointer) == Type::I64 { b.add(pointer, offset) } else { b.ptr_add(pointer, offset) }
}

impl<'m> Importer<'_, 'm> {
    /// A `getelementptr`. Its constant part is added last, so that neighbouring accesses share the
    /// rest. The IR cannot find that out later, since it does not know which sums never wrap.
    pub(super) fn element_pointer(
        &mut self,
        b: &mut Builder,
        gep: llvm::Value<'m>,
    ) -> Result<Value> {
        let Indexing { mut bytes, terms } = Indexing::of(gep, self.layout)?;
        let mut pointer = self.scalar(b, gep.operand(0))?;
        let ty = b.ty(pointer).as_int();
        for (index, scale) in terms {
            let (index, addend) = self.index(b, index, ty)?;
            bytes = bytes.wrapping_add(addend.wrapping_mul(scale));
            let offset = if scale == 1 { index } else { b.binary_imm(BinaryOp::Mul, index, scale) };
            pointer = advance(b, pointer, offset);
        }
        let bytes = b.int(ty, bytes);
        Ok(if b.values.as_const(bytes) == Some(0) { pointer } else { advance(b, pointer, bytes) })
    }

    /// A `getelementptr` from `base`, which is in a by-value argument.
    pub(super) fn element_of_argument(
        &mut self,
        b: &mut Builder,
        gep: llvm::Value<'m>,
        base: Address,
    ) -> Result<Address> {
        let Indexing { mut bytes, terms } = Indexing::of(gep, self.layout)?;
        let mut address = base;
        for (index, scale) in terms {
            let (index, addend) = self.index(b, index, Type::I32)?;
            bytes = bytes.wrapping_add(addend.wrapping_mul(scale));
            let offset = b.binary_imm(BinaryOp::Mul, index, scale);
            address = address.indexed(b, offset);
        }
        Ok(address.plus(b, bytes.cast_unsigned()))
    }

    /// An index as a value of type `ty` plus a constant.
    fn index(
        &mut self,
        b: &mut Builder,
        mut index: llvm::Value<'m>,
        ty: Type,
    ) -> Result<(Value, i64)> {
        let (mut addend, mut signed, mut is_extended) = (0i64, true, false);
        loop {
            let bits = index.ty().int_bits().expect("an index is an integer");
            let is_exact = bits >= ty.bits()
                || index.is_disjoint_or()
                || if signed { index.has_no_signed_wrap() } else { index.has_no_unsigned_wrap() };
            if (index.is(LLVMAdd) || index.is_disjoint_or())
                && is_exact
                && let Some(number) = index.operand(1).as_int()
            {
                let unsigned = number & (u64::MAX >> (64 - bits)).cast_signed();
                addend = addend.wrapping_add(if signed { number } else { unsigned });
            } else if (index.is(LLVMSExt) || index.is(LLVMZExt)) && !is_extended {
                (signed, is_extended) = (index.is(LLVMSExt) || index.extends_non_negative(), true);
            } else {
                let value = self.ints(b, index)?[0].resize(b, ty.bits(), signed);
                return Ok((value.parts[0], addend));
            }
            index = index.operand(0);
        }
    }
}

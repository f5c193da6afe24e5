//! Generic pointers whose space LLVM could not infer.
//!
//! Such a pointer is an `I64`. One to global memory, or a null one, keeps its bits. Any other is its
//! offset plus a number that sets the top four bits as no global address has them. An access
//! branches on those bits, among the spaces whose pointers the kernel ever makes generic.

use cruller_ir::{BinaryOp, Builder, Condition, Exit, Space, Type, Value, ValueList};
use cruller_llvm::sys::LLVMOpcode::{
    LLVMAddrSpaceCast, LLVMAlloca, LLVMAtomicCmpXchg, LLVMAtomicRMW, LLVMGetElementPtr, LLVMLoad,
    LLVMStore,
};
use cruller_llvm::{self as llvm, Shape};

use super::constant::is_zero;
use super::memory::{Address, to_integer, to_pointer};
use super::{Importer, Result};

/// SPIR's number for the generic address space.
pub const GENERIC: u32 = 4;

/// Clang's names for `to_global`, `to_local` and `to_private`.
pub const NARROWING_FUNCTIONS: [(&str, Space); 3] = [
    ("__to_global", Space::Global),
    ("__to_local", Space::Local),
    ("__to_private", Space::Private),
];

/// The spaces that have a tag, each with it.
const TAGS: [(Space, i64); 2] = [(Space::Local, 4), (Space::Private, 5)];

/// Emits an access to one place, and gives its results.
pub type Access<'f, 'a, 'm> =
    &'f mut dyn FnMut(&mut Importer<'a, 'm>, &mut Builder, Address) -> Result<ValueList>;

pub fn is_generic(value: llvm::Value) -> bool {
    matches!(value.ty().lanes().0.shape(), Shape::Pointer(GENERIC))
}

/// Whether `value` casts a pointer to generic, for more than accesses that can use the original.
pub fn needs_tag(value: llvm::Value) -> bool {
    let only_accesses = |user: llvm::Value| match user.opcode() {
        Some(LLVMLoad | LLVMAtomicRMW | LLVMAtomicCmpXchg) => true,
        Some(LLVMStore) => user.operand(0) != value,
        _ => false,
    };
    uncast(value) != value && !value.users().into_iter().all(only_accesses)
}

/// The pointer that a generic one is a cast of, or else itself.
fn uncast(pointer: llvm::Value) -> llvm::Value {
    if pointer.is(LLVMAddrSpaceCast) && is_generic(pointer) { pointer.operand(0) } else { pointer }
}

/// Whether a pointer is an offset from a variable or an argument. It is then not null, even if it
/// has been moved to offset 0, before the start of its array.
fn is_anchored(mut pointer: llvm::Value) -> bool {
    while pointer.is(LLVMGetElementPtr) {
        pointer = pointer.operand(0);
    }
    pointer.is(LLVMAlloca) || pointer.opcode().is_none() && !is_zero(pointer)
}

/// `pointer`, which is a lane of `source`, as a generic pointer.
pub fn widen(b: &mut Builder, source: llvm::Value, pointer: Value) -> Value {
    let bits = to_integer(b, pointer);
    let Some((_, tag)) = TAGS.into_iter().find(|&(space, _)| b.ty(pointer) == Type::Ptr(space))
    else {
        return bits;
    };
    // Offset 0 is in the middle of the tag's range, since an offset may be negative.
    let tagged = b.binary_imm(BinaryOp::Add, bits, tag << 60 | 1 << 59);
    if is_anchored(source) {
        return tagged;
    }
    let is_null = b.compare_imm(Condition::Eq, bits, 0);
    b.select(is_null, bits, tagged)
}

fn has_tag(b: &mut Builder, generic: Value, tag: i64) -> Value {
    let top = b.binary_imm(BinaryOp::ShrU, generic, 60);
    let top = b.resize_unsigned(Type::I32, top);
    b.compare_imm(Condition::Eq, top, tag)
}

impl<'a, 'm> Importer<'a, 'm> {
    /// Emits `access`, whose results are of `types`, for wherever `pointer` points.
    pub(super) fn through(
        &mut self,
        b: &mut Builder,
        pointer: llvm::Value<'m>,
        (align, volatile): (u32, bool),
        types: &[Type],
        access: Access<'_, 'a, 'm>,
    ) -> Result<ValueList> {
        let pointer = uncast(pointer);
        if let Some(&address) = self.in_arguments.get(&pointer) {
            return access(self, b, address.aligned(align));
        }
        let bits = self.scalar(b, pointer)?;
        if !is_generic(pointer) {
            return access(self, b, Address::memory(bits, align, volatile));
        }
        let tags = TAGS.into_iter().filter(|(space, _)| self.variables.tagged.contains(space));
        let tags: Vec<_> = tags.collect();
        let mut outcome = Ok(());
        let results = b.block(types, |b, done| {
            let mut arm = |b: &mut Builder, space| {
                let address =
                    Address::memory(to_pointer(b, Type::Ptr(space), bits), align, volatile);
                let parts = access(self, b, address).map_err(|why| outcome = Err(why));
                Exit::jump(done, &parts.unwrap_or_default())
            };
            for (space, tag) in tags {
                let is_there = has_tag(b, bits, tag);
                b.exit_if(is_there, |b| arm(b, space));
            }
            arm(b, Space::Global)
        });
        outcome.map(|()| results)
    }

    /// `generic` as a pointer into `space`; null if it points elsewhere.
    pub(super) fn narrow_pointer(
        &mut self,
        b: &mut Builder,
        generic: llvm::Value<'m>,
        space: Space,
    ) -> Result<Value> {
        let source = uncast(generic);
        let (pointer, null) = (self.scalar(b, source)?, b.int(Type::Ptr(space), 0));
        if !is_generic(source) {
            return Ok(if b.ty(pointer) == Type::Ptr(space) { pointer } else { null });
        }
        let own = to_pointer(b, Type::Ptr(space), pointer);
        let mut result = if space == Space::Global { own } else { null };
        for (tagged, tag) in TAGS {
            let is_there = has_tag(b, pointer, tag);
            result = b.select(is_there, if tagged == space { own } else { null }, result);
        }
        Ok(result)
    }
}

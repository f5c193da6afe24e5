//! Addresses, taken apart into what x86's accesses and gathers add up themselves.

use std::mem::offset_of;

use cruller_binary::cpu_code::{Frame, LOCAL_PADDING};
use cruller_ir::{Conversion, Op, Space, Type, Value};

use super::Emitter;
use super::affine::Affine;
use crate::llvm::{Ty, Val};

const BYTE: Ty = Ty::int(8);

/// An address, as `root + displacement + index`. A 32-bit index has a sign.
#[derive(Clone, Copy)]
pub struct Address {
    root: Val,
    pub displacement: i64,
    pub index: Value,
    pub space: Space,
    /// Whether a row can be read at `root`, given that one can be at the address.
    pub root_is_readable: bool,
}

impl Address {
    /// Whether only this thread uses the memory.
    pub fn is_own(&self) -> bool {
        matches!(self.space, Space::Local | Space::Private)
    }
}

impl Emitter<'_> {
    pub(super) fn address(&mut self, ptr: Value) -> Address {
        let space = self.ty(ptr).space().expect("a verified access is through a pointer");
        let (index, displacement) = self.parts_in_phase(ptr);
        let of = |root, index, root_is_readable| Address {
            root,
            displacement,
            index,
            space,
            root_is_readable,
        };
        match space {
            Space::Local => of(self.field(Ty::PTR, offset_of!(Frame, local)), index, true),
            Space::Private => {
                let root = self.ir.offset(self.chunk.scratch, self.barriers.private_offset);
                let displacement = displacement * i64::from(self.lanes);
                Address { displacement, ..of(root, index, true) }
            }
            Space::Global | Space::Constant => match self.narrow_parts(index) {
                Some((base, offset)) => {
                    let root = self.scalar(base);
                    let root = self.ir.cast("inttoptr", root, Ty::PTR);
                    of(root, offset, matches!(self.defs.op(base), Some(Op::Param(_))))
                }
                None => of(Ty::PTR.constant(0), index, false),
            },
        }
    }

    /// Whether this phase can get at `value` without its having been saved for the purpose.
    pub(super) fn is_at_hand(&self, value: Value) -> bool {
        self.table[value.index()].is_some() || self.func.values.as_const(value).is_some()
    }

    /// `ptr` as another pointer and a constant.
    fn parts_in_phase(&mut self, ptr: Value) -> (Value, i64) {
        self.held(ptr);
        let (base, displacement) = self.defs.split_displacement(ptr);
        if self.is_at_hand(base) { (base, displacement) } else { (ptr, 0) }
    }

    /// `ptr` as a uniform pointer and a 32-bit offset. In small memory, the offsets of active lanes
    /// are too far from wrapping for any lane of a short stride to do so.
    fn narrow_parts(&self, ptr: Value) -> Option<(Value, Value)> {
        let &Op::PtrAdd(base, wide) = self.defs.op(ptr)? else { return None };
        let &Op::Convert(Conversion::SignExtend, offset) = self.defs.op(wide)? else { return None };
        let fits =
            self.plan.is_in_small_memory(self.defs.object(base)) && self.ty(offset) == Type::I32;
        let usable =
            self.shapes.is_uniform(base) && self.is_at_hand(base) && self.is_at_hand(offset);
        (fits && usable).then_some((base, offset))
    }

    /// The index, if it is linear with a stride so short that a chunk spans little memory.
    pub(super) fn linear_index(&mut self, address: &Address) -> Option<Affine> {
        let index = self.affine(address.index)?;
        if address.space == Space::Private {
            let base = self.ir.binary_imm("mul", index.base, self.lanes.into());
            return (index.stride == 0).then_some(Affine { base, stride: 4, ..index });
        }
        let span = index.stride.unsigned_abs().saturating_mul(self.lanes.into());
        (span <= LOCAL_PADDING as u64 / 2).then_some(index)
    }

    /// Every lane's index. Private memory is interleaved: each word is followed by the same word of
    /// the next lane.
    pub(super) fn indices(&mut self, address: &Address, is_cold: bool) -> Val {
        let index =
            if is_cold { self.cold_vector(address.index) } else { self.vector(address.index) };
        if address.space != Space::Private {
            return index;
        }
        let word = self.ir.binary_imm("mul", index, self.lanes.into());
        self.ir.binary("add", word, word.ty.series(0, 4))
    }

    /// The pointer, or vector of them, for `index`.
    pub(super) fn pointer(&mut self, address: &Address, index: Val, extra: u32) -> Val {
        let displacement = address.displacement + i64::from(extra);
        if index.ty.lanes.is_some() {
            let start = self.ir.offset(address.root, displacement);
            return self.ir.element(BYTE, start, index);
        }
        let start = match address.root.as_const() {
            Some(_) => self.ir.cast("inttoptr", index, Ty::PTR),
            None => self.ir.element(BYTE, address.root, index),
        };
        self.ir.offset(start, displacement)
    }

    /// The pointer that all lanes share, if they are known to.
    pub(super) fn uniform_pointer(&mut self, address: &Address) -> Option<Val> {
        let index = self.linear_index(address)?;
        (index.stride == 0 && index.guard.is_none()).then(|| self.pointer(address, index.base, 0))
    }
}

//! Sums that a tile keeps to itself, and adds to global memory when it ends.
//!
//! A kernel that only counts into a buffer cannot see when its counts arrive. If the buffer is
//! small, its atomic additions go to a zeroed copy, and each word of that takes one locked
//! instruction when the tile is done.

use std::collections::HashSet;
use std::mem::offset_of;

use cruller_binary::Param;
use cruller_binary::cpu_code::Frame;
use cruller_ir::{AtomicOp, Function, Op, Space, Type};

use super::Emitter;
use crate::defs::Defs;
use crate::llvm::{Ty, Val};

/// The argument that all the kernel's atomics add to, if nothing else in it could notice them.
pub fn counted_arg(func: &Function) -> Option<u32> {
    let defs = Defs::of(func);
    let (mut counted, mut accessed, mut is_hidden) = (HashSet::new(), HashSet::new(), true);
    func.body.for_each_inst(&mut |inst| match inst.op {
        Op::Atomic(AtomicOp::Add, ptr, value)
            if !defs.is_used(inst.results[0]) && func.values.ty(value) == Type::I32 =>
        {
            counted.insert(defs.object(ptr));
        }
        // A volatile access may be a signal to the host or from it.
        Op::Load(access) | Op::Store(access, _) if !access.volatile => {
            if func.values.ty(access.ptr) != Type::Ptr(Space::Private) {
                accessed.insert(defs.object(access.ptr));
            }
        }
        ref op => is_hidden &= !op.has_effect(),
    });
    let is_apart = counted.is_disjoint(&accessed) && !accessed.contains(&None);
    match Vec::from_iter(counted)[..] {
        [Some(Param::Buffer { arg })] if is_hidden && is_apart => Some(arg),
        _ => None,
    }
}

/// The copy of a counted buffer.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    pub arg: u32,
    /// A power of two that is not less than the buffer's size.
    pub bytes: u32,
}

impl Emitter<'_> {
    /// The buffer's address, and its copy.
    fn tally_places(&mut self, tally: Tally) -> (Val, Val) {
        let buffer = self.param(Param::Buffer { arg: tally.arg }, Type::Ptr(Space::Global));
        let scratch = self.field(Ty::PTR, offset_of!(Frame, scratch));
        (buffer, self.ir.offset(scratch, self.barriers.chunk_bytes.cast_signed()))
    }

    pub(super) fn start_tally(&mut self, tally: Tally) {
        let (_, copy) = self.tally_places(tally);
        self.clear(copy, tally.bytes as usize);
    }

    /// The word of the copy that stands for the one at `pointer`.
    pub(super) fn in_tally(&mut self, tally: Tally, pointer: Val) -> Val {
        let (buffer, copy) = self.tally_places(tally);
        let address = self.ir.cast("ptrtoint", pointer, Ty::I64);
        let offset = self.ir.binary("sub", address, buffer);
        let offset = self.ir.binary_imm("and", offset, i64::from(tally.bytes) - 1);
        self.ir.element(Ty::int(8), copy, offset)
    }

    pub(super) fn finish_tally(&mut self, tally: Tally) {
        let (buffer, copy) = self.tally_places(tally);
        let buffer = self.ir.cast("inttoptr", buffer, Ty::PTR);
        self.count(Ty::I32.constant((tally.bytes / 4).into()), 1, |this, word| {
            let [from, to] = [copy, buffer].map(|array| this.ir.element(Ty::I32, array, word));
            let sum = this.ir.load(Ty::I32, from, false);
            let counts = this.ir.compare_imm("icmp ne", sum, 0);
            this.usually_do(Some(counts), |this| _ = this.ir.atomic("add", to, sum), |_| {});
            None
        });
    }
}

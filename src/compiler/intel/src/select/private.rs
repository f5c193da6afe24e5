//! Addresses in private memory. [`thread_memory`](crate::thread_memory) says where that is.

use cruller_hw::eu::Type::{D, UD, UW};
use cruller_hw::eu::{AluOp, Imm};
use cruller_hw::message::Surface;
use cruller_ir::{MemoryAccess, Op, Space, Value};

use super::Selector;
use super::address::alignment_at;
use crate::mir::{Reg, Src, Var};
use crate::thread_memory::{
    MAX_BYTES, SCRATCH_POINTER_MASK, SHARE_UNIT, THREAD_DWORD, THREAD_NUMBER_MASK,
    arrays_have_surface,
};

/// The most bytes that one message moves for a lane.
const MAX_CELL: u32 = 16;

/// The lanes' blocks are interleaved, so that when all lanes use one index they touch neighbouring
/// bytes.
#[derive(Clone, Copy)]
pub struct PrivateLayout {
    /// What the addresses count from.
    pub surface: Surface,
    /// The bytes that one lane has in a row. No component lies across two such cells.
    pub cell: u32,
    /// The address of each lane's first cell.
    base: Reg,
    /// The size of all the lanes' blocks.
    pub thread_bytes: u64,
}

impl Selector<'_> {
    /// Emits the code that finds private memory, if the kernel uses any.
    pub(super) fn lay_out_private_memory(&mut self) -> Option<PrivateLayout> {
        // A cell holds the widest component, and otherwise what every indexed access takes at once.
        let (mut widest, mut narrowest) = (None, MAX_CELL);
        self.func.body.for_each_inst(&mut |inst| {
            let (access, components) = match &inst.op {
                Op::Load(access) => (access, &inst.results),
                Op::Store(access, values) => (access, values),
                _ => return,
            };
            if self.space(access.ptr) == Space::Private {
                let size = self.ty(components[0]).bytes();
                widest = widest.max(Some(size.max(4)));
                if self.constant(access.ptr).is_none() {
                    let bytes = (size * components.len() as u32).next_power_of_two();
                    narrowest = narrowest.min(bytes).min(access.align);
                }
            }
        });
        let (cell, simd) = (widest?.max(narrowest), self.program.simd);

        let lane = self.lane_numbers();
        let lane_bytes = u64::from(self.func.private_bytes).next_multiple_of(cell.into());
        // The upper half of a wide thread has its own blocks, after those of the lower.
        let half_bytes = lane_bytes * u64::from(simd);
        let mut thread_bytes = half_bytes << u8::from(self.style.for_widening);
        let (surface, memory) = if arrays_have_surface(self.platform) {
            thread_bytes = thread_bytes.max(1).next_multiple_of(SHARE_UNIT.into());
            // A kernel that needs more than this is refused once its spills are known.
            let bytes = thread_bytes.min(MAX_BYTES) as u32;
            (self.tables.private(bytes), self.share_of_surface(bytes))
        } else {
            (Surface::Stateless, self.thread_bits(SCRATCH_POINTER_MASK))
        };
        let start = self.operate(AluOp::Add, UD, memory.into(), Src::SpillBytes);
        let mut within = self.operate(AluOp::Shl, UD, lane.into(), Imm::UD(cell.ilog2()).into());
        if self.style.for_widening {
            within = self.operate(AluOp::Add, UD, within.into(), Src::IfUpper(half_bytes as u32));
        }
        let base = self.operate(AluOp::Add, UD, within.into(), start.into());
        Some(PrivateLayout { surface, cell, base, thread_bytes })
    }

    fn thread_bits(&mut self, mask: u32) -> Reg {
        let dword = self.payload.header_dword(THREAD_DWORD).into();
        self.operate(AluOp::And, UD, dword, Imm::UD(mask).into())
    }

    /// Where the thread's share of the surface starts, if its arrays take `bytes`.
    fn share_of_surface(&mut self, bytes: u32) -> Reg {
        let arrays = self.mov(UD, Imm::UD(bytes));
        let share = self.operate(AluOp::Add, UD, arrays.into(), Src::SpillBytes);
        let number = self.thread_bits(THREAD_NUMBER_MASK).retype(UW);
        self.compute(AluOp::Mul, D, &[share.retype(D).into(), number.into()]).retype(UD)
    }

    /// The layout of private memory, if `ptr` points there.
    pub(super) fn private_layout(&self, ptr: Value) -> Option<PrivateLayout> {
        self.private.filter(|_| self.space(ptr) == Space::Private)
    }

    /// The payload with each lane's address, `offset` bytes into a private `access`.
    pub(super) fn private_address(
        &mut self,
        layout @ PrivateLayout { cell, base, .. }: PrivateLayout,
        access: MemoryAccess,
        offset: u32,
    ) -> Var {
        let simd = u32::from(self.program.simd);
        let operate = |this: &mut Self, op, a: Reg, number: u32| {
            this.operate(op, UD, a.into(), Imm::UD(number).into())
        };
        if let Some(start) = self.constant(access.ptr) {
            let at = (start as u32).wrapping_add(offset);
            let distance = (at - at % cell).wrapping_mul(simd) + at % cell;
            return operate(self, AluOp::Add, base, distance).var;
        }
        if let Some(&address) = self.private_addresses.get(&(access.ptr, offset)) {
            return address;
        }
        let mut at = self.reg(access.ptr, UD);
        if offset >= cell && offset.is_multiple_of(cell) && !self.style.thrifty {
            let first = self.private_address(layout, access, 0);
            let first = Reg { var: first, ..base };
            return operate(self, AluOp::Add, first, offset * simd).var;
        }
        if offset > 0 {
            at = operate(self, AluOp::Add, at, offset);
        }
        let mut distance = operate(self, AluOp::Shl, at, simd.ilog2());
        if alignment_at(access, offset) < cell {
            let cells = operate(self, AluOp::And, distance, !(cell * simd - 1));
            let within = operate(self, AluOp::And, at, cell - 1);
            distance = self.operate(AluOp::Or, UD, cells.into(), within.into());
        }
        let address = self.operate(AluOp::Add, UD, base.into(), distance.into()).var;
        if !self.style.thrifty {
            self.private_addresses.insert((access.ptr, offset), address);
        }
        address
    }
}

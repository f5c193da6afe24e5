//! Addresses, in the form that each kind of memory takes them.

use cruller_binary::Param;
use cruller_binary::gen_code::Surface;
use cruller_hw::eu::Type::{D, Q, UD, UW};
use cruller_hw::eu::{AluOp, Imm};
use cruller_hw::message;
use cruller_ir::{BinaryOp, Conversion, MemoryAccess, Op, Space, Type, Value};

use super::operand::immediate;
use super::{Def, Selector};
use crate::mir::{Alu, Lanes, Reg, Src, Var};

/// The dword of r0 that says where the thread's scratch space is, and the bits of it that do.
const SCRATCH_DWORD: u32 = 5;
const SCRATCH_POINTER_MASK: u32 = !0x3FF;

/// The dword of a block message's header that holds an offset into a surface.
const BLOCK_OFFSET_DWORD: u32 = 2;

/// Where private memory is: in scratch space, after the spills. The lanes' blocks are interleaved,
/// so that when all lanes use one index they touch neighbouring bytes.
#[derive(Clone, Copy)]
pub struct PrivateLayout {
    /// The bytes that one lane has in a row. No component lies across two such cells.
    pub cell: u32,
    /// The address of each lane's first cell.
    base: Reg,
    /// The size of all the lanes' blocks.
    pub thread_bytes: u64,
}

/// What a pointer means to a message.
#[derive(Clone, Copy)]
pub struct Location {
    pub space: message::Space,
    /// The address in that space; none for 0.
    pub address: Option<Value>,
}

impl Location {
    pub fn is_flat(self) -> bool {
        matches!(self.space, message::Space::A64(_))
    }
}

/// The alignment of what lies `offset` bytes into `access`.
pub fn alignment_at(access: MemoryAccess, offset: u32) -> u32 {
    1 << (access.align | offset).trailing_zeros()
}

impl Selector<'_> {
    /// Emits the code that finds private memory, if the kernel uses any.
    pub(super) fn lay_out_private_memory(&mut self) -> Option<PrivateLayout> {
        let mut cell = None;
        self.func.body.for_each_inst(&mut |inst| {
            let (access, components) = match &inst.op {
                Op::Load(access) => (access, &inst.results),
                Op::Store(access, values) => (access, values),
                _ => return,
            };
            if self.space(access.ptr) == Space::Private {
                cell = cell.max(Some(self.ty(components[0]).bytes().max(4)));
            }
        });
        let (cell, simd) = (cell?, self.program.simd);

        let lane = Reg { var: self.raw(1), offset: 0, stride: 2, ty: UW };
        self.mov_to(Lanes::unmasked(8), lane, Imm::UV(0x7654_3210), false);
        if simd > 8 {
            self.mov_to(Lanes::unmasked(8), lane.starting_at(8), Imm::UV(0xFEDC_BA98), true);
        }
        let pointer = self.payload.header_dword(SCRATCH_DWORD).into();
        let scratch = self.operate(AluOp::And, UD, pointer, Imm::UD(SCRATCH_POINTER_MASK).into());
        let start = self.operate(AluOp::Add, UD, scratch.into(), Src::SpillBytes);
        let within = self.operate(AluOp::Shl, UD, lane.into(), Imm::UD(cell.ilog2()).into());
        let base = self.operate(AluOp::Add, UD, within.into(), start.into());
        let lane_bytes = u64::from(self.func.private_bytes).next_multiple_of(cell.into());
        Some(PrivateLayout { cell, base, thread_bytes: lane_bytes * u64::from(simd) })
    }

    pub(super) fn space(&self, ptr: Value) -> Space {
        self.ty(ptr).space().expect("an address is a pointer")
    }

    /// The layout of private memory, if `ptr` points there.
    pub(super) fn private_layout(&self, ptr: Value) -> Option<PrivateLayout> {
        self.private.filter(|_| self.space(ptr) == Space::Private)
    }

    pub(super) fn locate(&mut self, ptr: Value) -> Location {
        use message::Space::{A32, A64};
        let space = match self.space(ptr) {
            Space::Local => A32(message::Surface::Slm),
            Space::Private => A32(message::Surface::Stateless),
            Space::Global | Space::Constant => A64(message::Surface::Stateless),
        };
        self.locate_in_buffer(ptr).unwrap_or(Location { space, address: Some(ptr) })
    }

    /// `ptr` as an offset into a surface, if it has the form that `opt_offsets` gives.
    fn locate_in_buffer(&mut self, ptr: Value) -> Option<Location> {
        let (start, address) = match *self.def(ptr)? {
            Op::PtrAdd(start, offset) => match self.def(offset) {
                Some(&Op::Convert(Conversion::ZeroExtend, low)) if self.ty(low) == Type::I32 => {
                    (start, Some(low))
                }
                _ => (start, Some(offset)),
            },
            _ => (ptr, None),
        };
        let surface = match *self.def(start)? {
            Op::Param(Param::Buffer { arg }) => Surface::Buffer(arg),
            Op::Param(Param::ConstantData) => Surface::ConstantData,
            _ => return None,
        };
        // Images have no other way, so buffers take entries only if there is one for each argument.
        let has_room = self.func.signature.args.len() < message::Surface::MAX_BOUND.into();
        let surface = has_room.then(|| self.bind(surface))?.ok()?;
        Some(Location { space: message::Space::A32(surface), address })
    }

    /// One or two operands whose sum is the address `offset` bytes past `location`.
    fn address_terms(&mut self, location: Location, offset: u32, lanes: Lanes) -> Vec<Src> {
        let ty = if location.is_flat() { Q } else { D };
        let (mut terms, mut constant) = (Vec::from_iter(location.address), u64::from(offset));
        if let Some(Def { op, loop_depth }) = location.address.and_then(|it| self.defs[it.index()])
            && let Op::PtrAdd(a, b) | Op::Binary(BinaryOp::Add, a, b) = *op
        {
            // Where the address has to be moved anyway, its last sum can take the place of that.
            let is_moved = offset > 0 || self.is_uniform(a) && self.is_uniform(b);
            let repeats = self.thrifty && loop_depth < self.loop_depth;
            if self.constant(b).is_some() && (is_moved || repeats) || offset == 0 && !lanes.masked {
                terms = vec![a, b];
            }
        }
        let mut srcs = Vec::new();
        for term in terms {
            match self.constant(term) {
                Some(bits) => constant = constant.wrapping_add(bits),
                None => srcs.push(self.reg(term, ty).into()),
            }
        }
        let constant = (constant != 0 || srcs.is_empty()).then(|| immediate(ty, constant).into());
        match (&srcs[..], constant) {
            (&[a], Some(b)) => self.two_sources(a, b).into(),
            _ => srcs.into_iter().chain(constant).collect(),
        }
    }

    fn write_address(&mut self, lanes: Lanes, dst: Reg, terms: &[Src]) {
        let op = if terms.len() == 1 { AluOp::Mov } else { AluOp::Add };
        self.push(Alu::new(op, lanes, Some(dst), terms));
    }

    /// The payload with each lane's address, `offset` bytes past `location`.
    pub(super) fn address(&mut self, location: Location, offset: u32, lanes: Lanes) -> Var {
        let terms = self.address_terms(location, offset, lanes);
        let ty = if location.is_flat() { Q } else { D };
        match terms[..] {
            [Src::Reg { reg, .. }] if self.is_whole(reg) && reg.stride as usize == ty.bytes() => {
                reg.var
            }
            _ => {
                let dst = self.message_slot(lanes, ty);
                self.write_address(lanes, dst, &terms);
                dst.var
            }
        }
    }

    /// The header of a block message for the address `offset` bytes past `location`.
    pub(super) fn block_header(&mut self, location: Location, offset: u32) -> Var {
        let terms = self.address_terms(location, offset, Lanes::ONE);
        let (at, ty) = if location.is_flat() { (0, Q) } else { (4 * BLOCK_OFFSET_DWORD, D) };
        let var = self.raw(1);
        self.write_address(Lanes::ONE, Reg { var, offset: at, stride: 0, ty }, &terms);
        var
    }

    /// The payload with each lane's address, `offset` bytes into a private `access`.
    pub(super) fn private_address(
        &mut self,
        PrivateLayout { cell, base, .. }: PrivateLayout,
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
        let mut at = self.reg(access.ptr, UD);
        if offset > 0 {
            at = operate(self, AluOp::Add, at, offset);
        }
        let mut distance = operate(self, AluOp::Shl, at, simd.ilog2());
        if alignment_at(access, offset) < cell {
            let cells = operate(self, AluOp::And, distance, !(cell * simd - 1));
            let within = operate(self, AluOp::And, at, cell - 1);
            distance = self.operate(AluOp::Or, UD, cells.into(), within.into());
        }
        self.operate(AluOp::Add, UD, base.into(), distance.into()).var
    }
}

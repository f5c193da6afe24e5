//! Loads, stores and atomics.
//!
//! An access is cut into [`Piece`]s, one for each message. Components narrower than a dword travel
//! packed, and are read where they arrive.

use cruller_hw::eu::Type::{D, Q, UD, UQ, UW};
use cruller_hw::eu::{AluOp, Imm};
use cruller_hw::message::{self, ChannelMask, Direction, Message, OwordBlockSize, Simd, Surface};
use cruller_ir::{AtomicOp, MemoryAccess, Op, Space, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::message::{dwords, simd_of};
use super::{Selector, int_type};
use crate::mir::{Alu, Class, GRF_BYTES, Inst, Lanes, Reg, Send, Src, Var, VarInfo, VarList};

/// The dword of r0 that says where the thread's scratch space is, and the bits of it that do.
const SCRATCH_DWORD: u32 = 5;
const SCRATCH_POINTER_MASK: u32 = !0x3FF;

/// Where private memory is: in scratch space, after the spills. The lanes' blocks are interleaved,
/// so that when all lanes use one index they touch neighbouring bytes.
#[derive(Clone, Copy)]
pub struct PrivateLayout {
    /// The bytes that one lane has in a row. No component lies across two such cells.
    cell: u32,
    /// The address of each lane's first cell.
    base: Reg,
    /// The size of all the lanes' blocks.
    pub thread_bytes: u64,
}

/// What one message moves for each lane.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    /// 1, 2 or 4 bytes at any address, as a dword.
    Bytes,
    /// Up to four dwords.
    Dwords,
    /// One or two qwords of global memory.
    Qwords,
    /// Global memory read once for the whole thread, packed as it is there.
    Block(OwordBlockSize),
}

/// A part of an access.
#[derive(Clone, Copy)]
struct Piece {
    shape: Shape,
    offset: u32,
    bytes: u32,
}

impl Piece {
    fn message(self, direction: Direction, space: Space, lanes: Lanes) -> Message {
        let (space, simd) = (message_space(space), simd_of(lanes));
        match self.shape {
            Shape::Bytes => {
                Message::ByteScattered { direction, space, simd, bytes: self.bytes as u8 }
            }
            Shape::Dwords => {
                let channels = ChannelMask::first(self.bytes as usize / 4);
                Message::Untyped { direction, space, simd, channels }
            }
            Shape::Qwords => {
                Message::QwordScattered { direction, space, simd, count: self.bytes as u8 / 8 }
            }
            Shape::Block(size) => Message::OwordBlock { direction, space, size, unaligned: true },
        }
    }

    /// The components that it covers.
    fn of(self, components: &[Value], ty: Type) -> &[Value] {
        &components[(self.offset / ty.bytes()) as usize..][..(self.bytes / ty.bytes()) as usize]
    }
}

fn message_space(space: Space) -> message::Space {
    match space {
        Space::Global | Space::Constant => message::Space::A64(Surface::Stateless),
        Space::Local => message::Space::A32(Surface::Slm),
        Space::Private => message::Space::A32(Surface::Stateless),
    }
}

/// The alignment of what lies `offset` bytes into `access`.
fn alignment_at(access: MemoryAccess, offset: u32) -> u32 {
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

        let low = Reg { var: self.raw(1), offset: 0, stride: 2, ty: UW };
        self.mov_to(Lanes::unmasked(8), low, Imm::UV(0x7654_3210), false);
        if simd > 8 {
            self.mov_to(Lanes::unmasked(8), low.starting_at(8), Imm::UV(0xFEDC_BA98), true);
        }
        let pointer = self.payload.header_dword(SCRATCH_DWORD).into();
        let scratch = self.operate(AluOp::And, UD, pointer, Imm::UD(SCRATCH_POINTER_MASK).into());
        let start = self.operate(AluOp::Add, UD, scratch.into(), Src::SpillBytes);
        let within = self.operate(AluOp::Shl, UD, low.into(), Imm::UD(cell.ilog2()).into());
        let base = self.operate(AluOp::Add, UD, within.into(), start.into());
        let lane_bytes = u64::from(self.func.private_bytes).next_multiple_of(cell.into());
        Some(PrivateLayout { cell, base, thread_bytes: lane_bytes * u64::from(simd) })
    }

    fn space(&self, ptr: Value) -> Space {
        self.ty(ptr).space().expect("an address is a pointer")
    }

    /// Cuts an access of `count` components of type `ty`.
    fn pieces(&self, access: MemoryAccess, ty: Type, count: usize, lanes: Lanes) -> Vec<Piece> {
        let space = self.space(access.ptr);
        let is_global = matches!(space, Space::Global | Space::Constant);
        let (total, mut offset) = (ty.bytes() * count as u32, 0);
        let mut pieces = Vec::new();
        while offset < total {
            let align = alignment_at(access, offset);
            let left = match self.private.filter(|_| space == Space::Private) {
                Some(layout) => (total - offset).min(align).min(layout.cell),
                None => total - offset,
            };
            let blocks = [OwordBlockSize::Eight, OwordBlockSize::Four, OwordBlockSize::Two];
            let block = (blocks.into_iter().chain([OwordBlockSize::OneLow]))
                .find(|size| size.bytes() as u32 <= left && is_global && lanes == Lanes::ONE);
            let (shape, bytes) = match block {
                _ if align < 4 || left < 4 => (Shape::Bytes, 1 << left.min(4).ilog2()),
                Some(size) => (Shape::Block(size), size.bytes() as u32),
                None if ty.bytes() == 8 && is_global => (Shape::Qwords, left.min(16)),
                None => (Shape::Dwords, left.min(16) / 4 * 4),
            };
            pieces.push(Piece { shape, offset, bytes });
            offset += bytes;
        }
        pieces
    }

    /// The payload that holds the address `offset` bytes into `access`.
    fn address(&mut self, access: MemoryAccess, offset: u32, lanes: Lanes) -> Var {
        let ptr = access.ptr;
        if let Some(layout) = self.private.filter(|_| self.space(ptr) == Space::Private) {
            return self.private_address(layout, access, offset).var;
        }
        if offset == 0 {
            return self
                .grown_address(ptr, lanes)
                .unwrap_or_else(|| self.parameters(lanes, &[ptr])[0]);
        }
        let ty = if self.ty(ptr).bytes() == 8 { Q } else { D };
        let srcs = [self.reg(ptr, ty).into(), Imm::D(offset.cast_signed()).into()];
        let dst = self.message_slot(lanes, ty);
        self.push(Alu::new(AluOp::Add, lanes, Some(dst), &srcs));
        dst.var
    }

    /// A scalar that the last instruction computed for this message alone can become its payload.
    fn grown_address(&mut self, ptr: Value, lanes: Lanes) -> Option<Var> {
        let var = self.regs[ptr.index()]?.var;
        let is_fresh = matches!(self.def(ptr), Some(Op::PtrAdd(..)))
            && self.program.insts.last().map(Inst::writes) == Some(&[var]);
        (lanes == Lanes::ONE && is_fresh && self.uses.count(ptr) == 1).then(|| {
            let bytes = self.ty(ptr).bytes() / 4 * GRF_BYTES;
            self.program.vars[var] = VarInfo { class: Class::Raw, bytes };
            var
        })
    }

    fn private_address(&mut self, layout: PrivateLayout, access: MemoryAccess, offset: u32) -> Reg {
        let PrivateLayout { cell, base, .. } = layout;
        let simd = u32::from(self.program.simd);
        let spread = |at: u32| (at & !(cell - 1)).wrapping_mul(simd) + at % cell;
        let operate = |this: &mut Self, op, a: Reg, number: u32| {
            this.operate(op, UD, a.into(), Imm::UD(number).into())
        };
        if let Some(at) = self.constant(access.ptr) {
            return operate(self, AluOp::Add, base, spread((at as u32).wrapping_add(offset)));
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
        self.operate(AluOp::Add, UD, base.into(), distance.into())
    }

    pub(super) fn load(&mut self, access: MemoryAccess, results: &[Value]) {
        let (space, ty) = (self.space(access.ptr), self.ty(results[0]));
        let lanes = self.lanes(self.is_uniform(access.ptr) && space != Space::Private);
        let mut arrivals = Vec::new();
        for piece in self.pieces(access, ty, results.len(), lanes) {
            if !access.volatile && piece.of(results, ty).iter().all(|&it| self.uses.count(it) == 0)
            {
                continue;
            }
            let mut address = self.address(access, piece.offset, lanes);
            let (mut send_lanes, mut header) = (lanes, false);
            // The response, and how many bytes of memory each part of it holds.
            let (parts, span): (SmallVec<[Reg; 4]>, u32) = match piece.shape {
                Shape::Block(_) => {
                    (send_lanes, header) = (Lanes::unmasked(8), true);
                    address = self.as_header(address);
                    let var = self.raw(piece.bytes.div_ceil(GRF_BYTES));
                    (smallvec![Reg { var, offset: 0, stride: 0, ty: UD }], piece.bytes)
                }
                Shape::Qwords => {
                    ((0..piece.bytes / 8).map(|_| self.message_slot(lanes, UQ)).collect(), 8)
                }
                Shape::Bytes | Shape::Dwords => (
                    (0..piece.bytes.div_ceil(4)).map(|_| self.message_slot(lanes, UD)).collect(),
                    4,
                ),
            };
            let message = piece.message(Direction::Read, space, lanes);
            let response = parts.iter().map(|part| part.var).collect();
            let send = Send::new(message, send_lanes, [smallvec![address], smallvec![]], response);
            self.send(Send { header, has_effect: access.volatile, ..send });
            arrivals.push((piece, parts, span));
        }
        // Nothing touches a response until all the messages are under way.
        for (piece, parts, span) in arrivals {
            let locate = |at: u32| parts[(at / span) as usize].part(at % span, UD);
            for (at, &result) in (0..).step_by(ty.bytes() as usize).zip(piece.of(results, ty)) {
                if ty.bytes() <= span {
                    self.receive(result, locate(at));
                } else {
                    let whole = self.temp(lanes, UQ);
                    self.mov_to(lanes, whole.part(0, UD), locate(at), false);
                    self.mov_to(lanes, whole.part(4, UD), locate(at + 4), true);
                    self.define(result, whole);
                }
            }
        }
    }

    /// A block message has its address in a header, which is one register.
    fn as_header(&mut self, address: Var) -> Var {
        self.program.vars[address].bytes = GRF_BYTES;
        address
    }

    pub(super) fn store(&mut self, access: MemoryAccess, values: &[Value]) {
        let (space, ty) = (self.space(access.ptr), self.ty(values[0]));
        let lanes = self.lanes(false);
        for piece in self.pieces(access, ty, values.len(), lanes) {
            let address = self.address(access, piece.offset, lanes);
            let components = piece.of(values, ty);
            let data = match ty.bytes() {
                8 if piece.shape == Shape::Dwords => self.split_into_dwords(lanes, components),
                size if size < 4 && components.len() > 1 => (components.chunks(4 / size as usize))
                    .map(|parts| self.pack_into_dword(lanes, parts))
                    .collect(),
                _ => self.parameters(lanes, components),
            };
            let payload = self.disjoint_payload(lanes, address, data);
            let message = piece.message(Direction::Write, space, lanes);
            self.send(Send::new(message, lanes, payload, smallvec![]));
        }
    }

    /// The two parts of a payload must not overlap, even if an address is stored at itself.
    fn disjoint_payload(&mut self, lanes: Lanes, address: Var, mut data: VarList) -> [VarList; 2] {
        if data[0] == address {
            let is_wide = self.program.vars[address].bytes == 8 * u32::from(lanes.count);
            let copy = self.temp(lanes, if is_wide { UQ } else { UD });
            self.mov_to(lanes, copy, Reg { var: address, ..copy }, false);
            data[0] = copy.var;
        }
        [smallvec![address], data]
    }

    fn split_into_dwords(&mut self, lanes: Lanes, values: &[Value]) -> VarList {
        let halves = values.iter().flat_map(|&value| [(value, 0), (value, 4)]);
        let copy = |(value, offset)| {
            let (half, dword) = (self.reg(value, UD).part(offset, UD), self.temp(lanes, UD));
            self.mov_to(lanes, dword, half, false);
            dword.var
        };
        halves.map(copy).collect()
    }

    fn pack_into_dword(&mut self, lanes: Lanes, parts: &[Value]) -> Var {
        let ty = self.ty(parts[0]);
        let (narrow, dword) = (int_type(ty, false), self.temp(lanes, UD));
        let placed = || (0..).step_by(ty.bytes() as usize).zip(parts.iter().copied());
        let constants = placed()
            .filter_map(|(at, part)| Some((self.constant(part)? as u32) << (8 * at)))
            .reduce(|a, b| a | b);
        if let Some(bits) = constants {
            self.mov_to(lanes, dword, Imm::UD(bits), false);
        }
        for (at, part) in placed() {
            if self.constant(part).is_none() {
                let (src, merges) = (self.reg(part, narrow), at > 0 || constants.is_some());
                self.mov_to(
                    lanes,
                    if merges { dword.part(at, narrow) } else { dword },
                    src,
                    merges,
                );
            }
        }
        dword.var
    }

    pub(super) fn atomic(&mut self, op: AtomicOp, ptr: Value, operand: Value, result: Value) {
        use message::AtomicOp as Hw;
        let op = match (op, self.func.values.as_signed(operand)) {
            (AtomicOp::Add, Some(1)) => Hw::Inc,
            (AtomicOp::Add, Some(-1)) | (AtomicOp::Sub, Some(1)) => Hw::Dec,
            (AtomicOp::Add, _) => Hw::Add,
            (AtomicOp::Sub, _) => Hw::Sub,
            (AtomicOp::And, _) => Hw::And,
            (AtomicOp::Or, _) => Hw::Or,
            (AtomicOp::Xor, _) => Hw::Xor,
            (AtomicOp::MinS, _) => Hw::IMin,
            (AtomicOp::MinU, _) => Hw::UMin,
            (AtomicOp::MaxS, _) => Hw::IMax,
            (AtomicOp::MaxU, _) => Hw::UMax,
            (AtomicOp::Exchange, _) => Hw::Mov,
        };
        self.update(op, ptr, &[operand][..op.operands()], result);
    }

    pub(super) fn compare_exchange(&mut self, ptr: Value, operands: [Value; 2], result: Value) {
        self.update(message::AtomicOp::CmpWr, ptr, &operands, result);
    }

    fn update(&mut self, op: message::AtomicOp, ptr: Value, operands: &[Value], result: Value) {
        let (space, returns) = (message_space(self.space(ptr)), self.uses.count(result) > 0);
        let all = self.lanes(false);
        let old = self.temp(all, UD);
        self.define(result, old);
        let send = |this: &mut Self, lanes, payload, response: Var| {
            let message =
                Message::Atomic { space, simd: simd_of(lanes), op, qword: false, returns };
            let results = returns.then_some(response).into_iter().collect();
            this.send(Send { has_effect: true, ..Send::new(message, lanes, payload, results) });
        };
        if self.space(ptr) == Space::Local || simd_of(all) == Simd::Simd8 {
            let (address, data) = (self.parameters(all, &[ptr]), self.parameters(all, operands));
            let payload = match operands {
                [] => [address, data],
                _ => self.disjoint_payload(all, address[0], data),
            };
            return send(self, all, payload, old.var);
        }
        // With 64-bit addresses, an atomic message serves eight lanes.
        let mut responses = Vec::new();
        for lanes in self.eights() {
            let address = smallvec![self.parameters_of_eight(lanes, &[ptr])];
            let data = (!operands.is_empty()).then(|| self.parameters_of_eight(lanes, operands));
            let response = self.raw(1);
            send(self, lanes, [address, data.into_iter().collect()], response);
            responses.push((lanes, response));
        }
        for (lanes, response) in responses {
            self.mov_to(lanes, old.starting_at(lanes.first), dwords(response, 0), lanes.first > 0);
        }
    }
}

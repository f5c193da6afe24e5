//! Addresses, in the form that each kind of memory takes them.

use cruller_binary::Param;
use cruller_binary::gen_code::Surface;
use cruller_hw::eu::Type::{D, Q};
use cruller_hw::eu::{AluOp, Imm};
use cruller_hw::{Generation, message};
use cruller_ir::{BinaryOp, Conversion, Inst, MemoryAccess, Op, Space, Type, Value};

use super::message::{ONE_REGISTER, dwords};
use super::operand::immediate;
use super::{Def, Selector};
use crate::mir::{Alu, BLOCK_OFFSET_DWORD, Lanes, Reg, Src, Var};
use crate::surfaces::{has_address_space, has_room_for_buffers, needs_whole_address};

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
    pub(super) fn space(&self, ptr: Value) -> Space {
        self.ty(ptr).space().expect("an address is a pointer")
    }

    /// What `ptr`, the address of `inst`, means to its messages.
    pub(super) fn locate(&mut self, inst: &Inst, ptr: Value) -> Location {
        use message::Space::{A32, A64};
        if needs_whole_address(self.platform, &self.func.values, inst) {
            return Location { space: A64(message::Surface::Stateless), address: Some(ptr) };
        }
        if self.is_in_argument(ptr) {
            return Location {
                space: A32(self.tables.memory(Surface::Params)),
                address: Some(ptr),
            };
        }
        if let Some(location) = self.locate_in_buffer(ptr) {
            return location;
        }
        let (space, address) = match (self.space(ptr), self.private_layout(ptr)) {
            (_, Some(layout)) => (A32(layout.surface), ptr),
            (Space::Local, _) => (A32(message::Surface::Slm), ptr),
            _ if has_address_space(self.platform) => {
                (A32(self.tables.memory(Surface::AddressSpace)), self.low_half(ptr))
            }
            _ => (A64(message::Surface::Stateless), ptr),
        };
        Location { space, address: Some(address) }
    }

    /// Whether `ptr` is into a by-value argument, and so is an offset into the parameters.
    fn is_in_argument(&self, mut ptr: Value) -> bool {
        while let Some(&Op::PtrAdd(start, _)) = self.def(ptr) {
            ptr = start;
        }
        matches!(self.def(ptr), Some(Op::Param(Param::ValueBytes { .. })))
    }

    /// The 32-bit value that `value` extends, or else `value` itself, whose low dword is read.
    fn low_half(&self, value: Value) -> Value {
        match self.def(value) {
            Some(&Op::Convert(Conversion::Bitcast, whole)) => self.low_half(whole),
            Some(&Op::Convert(Conversion::ZeroExtend, low)) if self.ty(low) == Type::I32 => low,
            _ => value,
        }
    }

    /// `ptr` as an offset into a surface, if it has the form that `opt_offsets` gives.
    fn locate_in_buffer(&mut self, ptr: Value) -> Option<Location> {
        let (start, address) = match *self.def(ptr)? {
            Op::PtrAdd(start, offset) => (start, Some(self.low_half(offset))),
            _ => (ptr, None),
        };
        let surface = match *self.def(start)? {
            Op::Param(Param::Buffer { arg }) => Surface::Buffer(arg),
            Op::Param(Param::ConstantData) => Surface::ConstantData,
            _ => return None,
        };
        let surface =
            has_room_for_buffers(&self.func.signature).then(|| self.tables.memory(surface));
        Some(Location { space: message::Space::A32(surface?), address })
    }

    /// One or two operands whose sum is the address `offset` bytes past `location`.
    fn address_terms(&mut self, location: Location, offset: u32, lanes: Lanes) -> Vec<Src> {
        let ty = if location.is_flat() { Q } else { D };
        let (mut terms, mut constant) = (Vec::from_iter(location.address), u64::from(offset));
        if let Some(Def { op, .. }) = location.address.and_then(|it| self.defs[it.index()])
            && let Op::PtrAdd(a, b) | Op::Binary(BinaryOp::Add, a, b) = *op
        {
            // Where the address has to be moved anyway, its last sum can take the place of that.
            let is_moved = offset > 0 || self.is_uniform(a) && self.is_uniform(b);
            if !location.is_flat() && self.ty(a).is_address() {
                // Only the low dword counts, and the part may not be able to add the whole.
                terms = vec![a, self.low_half(b)];
            } else if self.constant(b).is_some() && (is_moved || self.style.thrifty)
                || offset == 0 && !lanes.masked
            {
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
        if let [a, b] = srcs[..]
            && constant != 0
        {
            srcs = vec![self.compute(AluOp::Add, ty, &[a, b]).into()];
        }
        let constant = (constant != 0 || srcs.is_empty()).then(|| immediate(ty, constant).into());
        match (&srcs[..], constant) {
            (&[a], Some(b)) => self.two_sources(a, b).into(),
            _ => srcs.into_iter().chain(constant).collect(),
        }
    }

    fn write_address(&mut self, lanes: Lanes, dst: Reg, terms: &[Src], merges: bool) {
        let op = if terms.len() == 1 { AluOp::Mov } else { AluOp::Add };
        self.push(Alu { merges, ..Alu::new(op, lanes, Some(dst), terms) });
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
                self.write_address(lanes, dst, &terms, false);
                dst.var
            }
        }
    }

    /// The header of a block message for the address `offset` bytes past `location`.
    pub(super) fn block_header(&mut self, location: Location, offset: u32) -> Var {
        let terms = self.address_terms(location, offset, Lanes::ONE);
        let terms = Vec::from_iter(terms.into_iter().map(Src::of_first_lane));
        let (at, ty) = if location.is_flat() { (0, Q) } else { (4 * BLOCK_OFFSET_DWORD, D) };
        let var = self.raw(1);
        // Beignet never leaves the rest of a header undefined, and is the only guide before Gen8.
        let is_cleared = self.platform.generation < Generation::Gen8;
        if is_cleared {
            self.mov_to(ONE_REGISTER, dwords(var, 0), Imm::UD(0), false);
        }
        self.write_address(Lanes::ONE, Reg { var, offset: at, stride: 0, ty }, &terms, is_cleared);
        var
    }
}

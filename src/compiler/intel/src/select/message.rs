//! What all messages share, and those that only order others: fences and barriers.

use cruller_hw::eu::Type::UD;
use cruller_hw::eu::{self, AluOp, Imm};
use cruller_hw::message::{Message, Simd};
use cruller_ir::{Fences, Value};
use smallvec::smallvec;

use super::{Selector, int_type, slot_type};
use crate::mir::{Alu, Class, GRF_BYTES, Inst, Lanes, Reg, Send, Src, Var, VarList};

/// The dword of r0 that holds the group's barrier, and the bits of it that do on Gen9.
const BARRIER_DWORD: u32 = 2;
const BARRIER_ID_MASK: u32 = 0x8F00_0000;

/// The dwords of one whole register.
pub const ONE_REGISTER: Lanes = Lanes::unmasked(8);

/// The width of the message that serves `lanes`.
pub fn simd_of(lanes: Lanes) -> Simd {
    if lanes.count > 8 { Simd::Simd16 } else { Simd::Simd8 }
}

/// The dwords of `var`, from the start of its register number `index`.
pub fn dwords(var: Var, index: u32) -> Reg {
    Reg { var, offset: index * GRF_BYTES, stride: 4, ty: UD }
}

impl Send {
    /// A message with no header, which has an effect unless it has a response.
    pub(super) fn new(
        message: Message,
        lanes: Lanes,
        payload: [VarList; 2],
        results: VarList,
    ) -> Self {
        Self { message, lanes, header: false, payload, has_effect: results.is_empty(), results }
    }
}

impl Selector<'_> {
    pub(super) fn send(&mut self, send: Send) {
        self.program.insts.push(Inst::Send(send));
    }

    /// A new register for one parameter or one result of a message that serves `lanes`.
    pub(super) fn message_slot(&mut self, lanes: Lanes, ty: eu::Type) -> Reg {
        match lanes {
            Lanes::ONE => {
                let var = self.raw(ty.bytes().div_ceil(4) as u32);
                Reg { var, offset: 0, stride: 0, ty }
            }
            _ => self.temp(lanes, ty),
        }
    }

    /// Copies of `values`, to go side by side. One alone is used as it is, if its layout is right.
    pub(super) fn parameters(&mut self, lanes: Lanes, values: &[Value]) -> VarList {
        let parameter = |&value: &Value| match self.regs[value.index()] {
            Some(reg) if values.len() == 1 && lanes.masked && self.is_whole(reg) => reg.var,
            _ => {
                let slot = self.message_slot(lanes, slot_type(self.ty(value), false));
                self.copy(lanes, slot, value);
                slot.var
            }
        };
        values.iter().map(parameter).collect()
    }

    /// Whether `reg` starts each lane's share of a varying register.
    pub(super) fn is_whole(&self, reg: Reg) -> bool {
        reg.offset == 0 && self.program.vars[reg.var].class == Class::Varying
    }

    /// The halves of the thread, for messages that serve only eight lanes.
    pub(super) fn eights(&self) -> impl Iterator<Item = Lanes> + use<> {
        (0..self.program.simd).step_by(8).map(|first| Lanes::active(first, 8))
    }

    /// The elements that eight `lanes` have of each of `values`, side by side in one new register.
    pub(super) fn parameters_of_eight(&mut self, lanes: Lanes, values: &[Value]) -> Var {
        let ty = slot_type(self.ty(values[0]), false);
        let registers = ty.bytes() as u32 / 4;
        let var = self.raw(registers * values.len() as u32);
        for (index, &value) in (0..).zip(values) {
            let src = match self.src(value, int_type(self.ty(value), false)) {
                Src::Reg { reg, .. } => reg.starting_at(lanes.first).into(),
                constant => constant,
            };
            let dst = Reg { stride: 4 * registers, ty, ..dwords(var, index * registers) };
            self.mov_to(lanes, dst, src, index > 0);
        }
        var
    }

    /// Defines `value` as `reg`, a part of a response.
    pub(super) fn receive(&mut self, value: Value, reg: Reg) {
        // A scalar that stays for long should not hold a whole register.
        let reg = match reg.is_uniform() && self.uses.leaves_home(value) {
            true => {
                let ty = self.ty(value);
                self.mov(slot_type(ty, false), reg.retype(int_type(ty, false)))
            }
            false => reg,
        };
        self.define(value, reg);
    }

    /// Local memory serves a thread's messages in order, so only global memory needs a message.
    pub(super) fn fence(&mut self, fences: Fences) {
        if fences.global {
            let done = self.raw(1);
            let message = Message::Fence { commit: true, flush: 0 };
            let payload = [smallvec![self.payload.header], smallvec![]];
            let send = Send::new(message, ONE_REGISTER, payload, smallvec![done]);
            self.send(Send { header: true, has_effect: true, ..send });
            self.push(Alu::new(AluOp::Mov, ONE_REGISTER, None, &[dwords(done, 0).into()]));
        }
    }

    pub(super) fn barrier(&mut self, fences: Fences) {
        self.fence(fences);
        let id = self.raw(1);
        let srcs =
            [self.payload.header_dword(BARRIER_DWORD).into(), Imm::UD(BARRIER_ID_MASK).into()];
        self.push(Alu::new(AluOp::And, ONE_REGISTER, Some(dwords(id, 0)), &srcs));
        self.send(Send::new(
            Message::Barrier,
            Lanes::ONE,
            [smallvec![id], smallvec![]],
            smallvec![],
        ));
        self.program.insts.push(Inst::Wait);
    }
}

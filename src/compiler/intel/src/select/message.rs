//! What all messages share.

use cruller_hw::eu::Type::{UD, UQ};
use cruller_hw::message::{Message, Simd};
use cruller_hw::{Generation, eu};
use cruller_ir::Value;
use smallvec::smallvec;

use super::{Selector, int_type, slot_type};
use crate::mir::{Class, GRF_BYTES, Inst, Lanes, Reg, Send, Src, Var, VarList};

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
    /// Emits `send`. On a part that has no `sends`, the two parts of its payload become one.
    pub(super) fn send(&mut self, mut send: Send) {
        if !self.platform.has_split_send && !send.payload[1].is_empty() {
            let mut whole = VarList::new();
            for part in std::mem::take(&mut send.payload) {
                match part[..] {
                    // A varying register on its own may be a value's, which other messages have too.
                    [var] if self.program.vars[var].class == Class::Varying => {
                        whole.push(self.duplicate(var));
                    }
                    _ => whole.extend(part),
                }
            }
            send.payload[0] = whole;
        }
        let send = Inst::Send(send);
        for tuple in send.tuples() {
            self.tuples.extend(tuple.iter().map(|&var| (var, tuple.clone())));
        }
        self.program.insts.push(send);
    }

    /// Emits `send`, whose registers are all varying, as one `message` for each eight lanes.
    pub(super) fn send_in_eights(&mut self, send: &Send, message: Message) {
        let payload: VarList = send.payload.iter().flatten().copied().collect();
        let mut responses = Vec::new();
        for lanes in self.eights() {
            let mut halves = |vars: &[Var]| -> Vec<(Reg, Reg)> {
                let wholes: Vec<_> = vars.iter().map(|&var| self.elements(var)).collect();
                let half =
                    |whole: Reg| (whole.starting_at(lanes.first), self.temp(lanes, whole.ty));
                wholes.into_iter().map(half).collect()
            };
            let (parameters, results) = (halves(&payload), halves(&send.results));
            parameters.iter().for_each(|&(part, own)| self.mov_to(lanes, own, part, false));
            let list = |pairs: &[(Reg, Reg)]| pairs.iter().map(|pair| pair.1.var).collect();
            let half = Send::new(message, lanes, [list(&parameters), smallvec![]], list(&results));
            self.send(Send { has_effect: send.has_effect, ..half });
            responses.extend(results.into_iter().map(|pair| (lanes, pair)));
        }
        for (lanes, (part, own)) in responses {
            self.mov_to(lanes, part, own, lanes.first > 0);
        }
    }

    /// Each lane's whole share of a varying register.
    fn elements(&self, var: Var) -> Reg {
        let stride = self.program.vars[var].bytes / u32::from(self.program.simd);
        Reg { var, offset: 0, stride, ty: if stride == 8 { UQ } else { UD } }
    }

    /// A copy of a varying register.
    pub(super) fn duplicate(&mut self, var: Var) -> Var {
        let elements = self.elements(var);
        self.mov(elements.ty, elements).var
    }

    /// The lanes that send a message on behalf of `lanes`. Beignet, the only guide before Gen8,
    /// sends none for one lane, so there eight lanes send the same.
    pub(super) fn senders(&self, lanes: Lanes) -> Lanes {
        let widens = lanes == Lanes::ONE && self.platform.generation < Generation::Gen8;
        if widens { ONE_REGISTER } else { lanes }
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
        reg.offset == 0 && reg.stride >= 4 && self.program.vars[reg.var].class == Class::Varying
    }

    /// The halves of the thread, for messages that serve only eight lanes.
    pub(super) fn eights(&self) -> impl Iterator<Item = Lanes> + use<> {
        (0..self.program.simd).step_by(8).map(|first| Lanes::active(first, 8))
    }

    /// The elements that eight `lanes` have of each of `values`, side by side in one new register.
    pub(super) fn parameters_of_eight(&mut self, lanes: Lanes, values: &[Value]) -> Var {
        let ty = slot_type(self.ty(values[0]), false);
        let registers = ty.bytes() as u32 / 4;
        let (var, computations) =
            (self.raw(registers * values.len() as u32), self.computations(values));
        for ((index, &value), computation) in (0..).zip(values).zip(computations) {
            let dst = Reg { stride: 4 * registers, ty, ..dwords(var, index * registers) };
            if let Some(alu) = computation {
                self.compute_into(alu, lanes, dst, index > 0);
                continue;
            }
            let src = match self.src(value, int_type(self.ty(value), false)) {
                Src::Reg { reg, .. } => reg.starting_at(lanes.first).into(),
                constant => constant,
            };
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
}

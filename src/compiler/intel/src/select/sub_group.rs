//! Operations between the lanes of a thread, which is a sub-group.

use cruller_hw::eu::Type::{UD, UW};
use cruller_hw::eu::{AluOp, Imm};
use cruller_ir::Value;

use super::Selector;
use crate::emit::SPARE_FLAG;
use crate::mir::{Alu, Lanes, Opcode, Reg};

impl Selector<'_> {
    /// Each lane's number, as a word.
    pub(super) fn lane_numbers(&mut self) -> Reg {
        let lane = Reg { var: self.raw(1), offset: 0, stride: 2, ty: UW };
        self.mov_to(Lanes::unmasked(8), lane, Imm::UV(0x7654_3210), false);
        if self.program.simd > 8 {
            self.mov_to(Lanes::unmasked(8), lane.starting_at(8), Imm::UV(0xFEDC_BA98), true);
        }
        lane
    }

    /// What the lane numbered `lane` holds of `value`. The number wraps, so that no other value's
    /// register is ever read.
    pub(super) fn shuffle(&mut self, value: Value, lane: Value) -> Reg {
        let (elements, last) = (self.reg(value, UD), self.program.simd - 1);
        if elements.is_uniform() {
            return elements;
        }
        if let Some(lane) = self.constant(lane) {
            return self.mov(UD, Reg { stride: 0, ..elements.starting_at(lane as u8 & last) });
        }
        let lane = self.reg(lane, UD);
        let lane = self.operate(AluOp::And, UD, lane.into(), Imm::UD(last.into()).into());
        let shift = Imm::UD(elements.stride.ilog2());
        let distance = self.operate(AluOp::Shl, UD, lane.into(), shift.into()).retype(UW);
        let lanes = self.lanes(distance.is_uniform());
        let dst = self.temp(lanes, UD);
        self.push(Alu::new(Opcode::Shuffle, lanes, Some(dst), &[elements.into(), distance.into()]));
        dst
    }

    /// A bit for each active lane in which `cond` holds.
    pub(super) fn ballot(&mut self, cond: Value) -> Reg {
        let (lanes, dst) = (self.lanes(false), self.temp(Lanes::ONE, UD));
        let test = self.test_of(cond, false).instruction(lanes, Some(dst), SPARE_FLAG);
        self.push(Alu { opcode: Opcode::Ballot, ..test });
        dst
    }
}

//! Arithmetic on bytes and words with a word for each lane, which halves its time and registers.

use cruller_hw::eu::Type::{UW, W};
use cruller_hw::eu::{self, AluOp};
use cruller_ir::{Op, Type, Value};

use super::Selector;
use crate::mir::{GRF_BYTES, Inst, Opcode, Reg};

impl Selector<'_> {
    /// Packs `reg`, the `result` of `op`, if the last instruction from `start` on can do so.
    pub(super) fn packed(&mut self, op: &Op, result: Value, reg: Reg, start: usize) -> Reg {
        // Sixteen words fill a register.
        let pays = self.lanes(false).count == 16
            && matches!(op, Op::Binary(..) | Op::Select(..))
            && matches!(self.ty(result), Type::I8 | Type::I16)
            && !self.uses.is_moved(result);
        let [.., Inst::Alu(alu)] = &mut self.program.insts[start..] else { return reg };
        let works_on_words = matches!(
            alu.opcode,
            Opcode::Alu(AluOp::Add | AluOp::And | AluOp::Or | AluOp::Xor | AluOp::Sel)
        ) && alu.srcs.iter().all(|src| src.ty().bytes() <= 2);
        if !pays || !works_on_words || reg.is_uniform() || alu.dst != Some(reg) {
            return reg;
        }
        let words = Reg { stride: 2, ty: word_type(reg.ty), ..reg };
        alu.dst = Some(words);
        self.program.vars[reg.var].bytes = GRF_BYTES;
        words
    }
}

fn word_type(like: eu::Type) -> eu::Type {
    if like.is_signed() { W } else { UW }
}

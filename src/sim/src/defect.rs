//! Hardware defects on demand, which a self-test must find.
//!
//! They alter a kernel once it has been decoded and checked, so a sound GPU pays nothing for them.

use cruller_hw::Generation;
use cruller_hw::eu::{Alu, AluOp, Inst, Op, Sources, Src, Type};
use cruller_sim_options::Defect;

use crate::inspect::writes_slm;

/// Turns `inst` into what a GPU with `defect` makes of it.
pub fn apply(defect: Defect, generation: Generation, inst: &mut Inst) {
    match defect {
        Defect::Slm => {
            if writes_slm(generation, inst) {
                inst.op = Op::Nop;
            }
        }
        Defect::Fp64 => {
            if let Op::Alu(Alu { op: AluOp::Add | AluOp::Mul | AluOp::Mad, sources, .. }) =
                &mut inst.op
                && let Sources::Two([Src::Reg(first), _]) | Sources::Three([Src::Reg(first), ..]) =
                    sources
                && first.ty == Type::DF
            {
                first.negate ^= true;
            }
        }
    }
}

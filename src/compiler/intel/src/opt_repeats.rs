//! Removes a move of a constant to a register that holds it already.
//!
//! They come from the guard of a loop, whose results and first values are often the same constants.
//! Until the next label the active lanes only get fewer, so the first move has served them all.

use cruller_hw::eu::AluOp;
use rustc_hash::FxHashMap;

use crate::mir::{Inst, Program, Src};

/// Runs the pass.
pub fn run(program: &mut Program) {
    let mut held = FxHashMap::default();
    program.insts.retain(|inst| {
        if let Inst::Alu(alu) = inst
            && let (Some(dst), &[Src::Imm(imm)]) = (alu.dst, &alu.srcs[..])
            && alu.opcode == AluOp::Mov.into()
            && !alu.saturate
        {
            let contents = (alu.lanes, dst, imm);
            return held.insert(dst.var, contents) != Some(contents);
        }
        if let Inst::Label(_) = inst {
            held = FxHashMap::default();
        }
        for var in inst.writes() {
            held.remove(var);
        }
        true
    });
}

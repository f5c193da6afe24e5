//! Removes machine instructions whose results nothing reads.
//!
//! Selection computes every value where the IR defines it, and then folds some into their users as
//! modifiers or flags. This pass removes the copies that were not needed after all.

use crate::mir::{Inst, Program};

/// Runs the pass.
pub fn run(program: &mut Program) {
    let mut readers = vec![0u32; program.vars.count()];
    // Changing one part of a register is no reason to keep the others.
    let true_reads = |inst: &Inst| {
        let mut reads = inst.reads();
        reads.retain(|var| !inst.writes().contains(var));
        reads
    };
    for var in program.insts.iter().flat_map(true_reads) {
        readers[var.index()] += 1;
    }

    let mut flag_is_read = [false; 4];
    let mut kept = Vec::with_capacity(program.insts.len());
    for inst in program.insts.drain(..).rev() {
        let is_read = inst.writes().iter().any(|var| readers[var.index()] > 0);
        let (needed, predicate) = match &inst {
            Inst::Alu(alu) => {
                let needed = match alu.flag_write() {
                    Some(cond) => std::mem::take(&mut flag_is_read[cond.flag as usize]),
                    // Reading a response into the null register is the way to wait for it.
                    None => alu.dst.is_none(),
                };
                (needed, alu.predicate)
            }
            Inst::Send(send) => (send.has_effect, None),
            Inst::Branch(branch) => (true, branch.predicate),
            Inst::Label(_) | Inst::Wait | Inst::Spill { .. } | Inst::Fill { .. } => (true, None),
        };
        if needed || is_read {
            if let Some(predicate) = predicate {
                flag_is_read[predicate.flag as usize] = true;
            }
            kept.push(inst);
        } else {
            true_reads(&inst).iter().for_each(|var| readers[var.index()] -= 1);
        }
    }
    kept.reverse();
    program.insts = kept;
}

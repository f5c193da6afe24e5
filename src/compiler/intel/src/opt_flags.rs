//! Narrows a uniform comparison to one lane where only a `jmpi` reads its flag.
//!
//! Selection fills the flag for every lane, since it cannot yet tell that the branch is no `goto`.

use crate::mir::{Flow, Inst, Lanes, Program};

/// Runs the pass.
pub fn run(program: &mut Program) {
    let flow = Flow::new(program);
    let mut is_read_wide = [false; 4];
    for (position, inst) in program.insts.iter_mut().enumerate().rev() {
        let (predicate, is_wide) = match inst {
            Inst::Branch(branch) => (branch.predicate, flow.wait(position).is_some()),
            Inst::Alu(alu) => {
                if let Some(cond) = alu.flag_write()
                    && !std::mem::take(&mut is_read_wide[cond.flag as usize])
                    && !alu.lanes.masked
                {
                    alu.lanes = Lanes::ONE;
                }
                (alu.predicate, alu.lanes != Lanes::ONE)
            }
            _ => continue,
        };
        if let Some(predicate) = predicate {
            is_read_wide[predicate.flag as usize] |= is_wide;
        }
    }
}

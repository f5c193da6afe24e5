//! Ends a loop with one branch, where it has a test that leaves and then a jump back.
//!
//! Copies to the loop's variables may lie between the two. If only the loop reads those variables,
//! the copies can come before the test.

use cruller_hw::eu::AluOp;

use crate::mir::{Branch, Flow, Inst, Program, Var, inverted};

/// The most copies that lanes make for nothing as they leave.
const MAX_COPIES: usize = 4;

/// Runs the pass.
pub fn run(program: &mut Program) {
    let flow = Flow::new(program);
    // The first and the last position that reads each register.
    let mut reads = vec![(usize::MAX, 0); program.vars.count()];
    for (position, inst) in program.insts.iter().enumerate() {
        for var in inst.reads() {
            reads[var.index()] = (reads[var.index()].0.min(position), position);
        }
    }
    let insts = &mut program.insts;
    for end in 0..insts.len() {
        let Inst::Branch(back @ Branch { predicate: None, .. }) = insts[end] else { continue };
        let Some(head) = flow.target(end).filter(|&head| head < end) else { continue };
        let stays_inside = |var: Var| {
            let (first, last) = reads[var.index()];
            let mut before =
                insts[..head].iter().rev().take_while(|it| !matches!(it, Inst::Label(_)));
            head < first && last < end && before.any(|inst| inst.writes().contains(&var))
        };
        let can_rise = |inst: &&Inst| {
            matches!(inst, Inst::Alu(alu) if alu.opcode == AluOp::Mov.into() && alu.cond.is_none())
                && inst.writes().iter().copied().all(stays_inside)
        };
        let test =
            end - 1 - insts[..end].iter().rev().take(MAX_COPIES).take_while(can_rise).count();
        let Inst::Branch(leave @ Branch { predicate: Some(leaves), .. }) = insts[test] else {
            continue;
        };
        if flow.target(test) < Some(end) {
            continue;
        }
        insts[test] = Inst::Branch(Branch {
            target: back.target,
            predicate: Some(inverted(leaves)),
            ..leave
        });
        insts[test..end].rotate_left(1);
        insts[end] = Inst::Branch(Branch { target: leave.target, ..back });
    }
}

//! Removes the branches that coalescing has left with nothing to branch around.

use crate::mir::{Inst, Label, Program};

/// Runs the pass.
pub fn run(program: &mut Program) {
    while simplify(program) {}
}

fn simplify(program: &mut Program) -> bool {
    let mut is_named = vec![false; program.labels as usize];
    for inst in &program.insts {
        if let Inst::Branch(branch) = inst {
            is_named[branch.target.0 as usize] = true;
        }
    }
    let before = program.insts.len();
    let mut insts = Vec::with_capacity(before);
    for inst in program.insts.drain(..) {
        match inst {
            Inst::Label(label) if !is_named[label.0 as usize] => continue,
            Inst::Label(label) => arrive_at(&mut insts, label),
            _ => {}
        }
        insts.push(inst);
    }
    program.insts = insts;
    program.insts.len() < before
}

/// Simplifies the branches at the end of `insts`, given that `label` comes next.
fn arrive_at(insts: &mut Vec<Inst>, label: Label) {
    let end = insts.iter().rposition(|inst| !matches!(inst, Inst::Label(_))).map_or(0, |at| at + 1);
    match &mut insts[..end] {
        [.., Inst::Branch(last)] if last.target == label => {}
        [.., Inst::Branch(skip), Inst::Branch(last)]
            if skip.target == label && last.predicate.is_none() =>
        {
            let Some(predicate) = &mut skip.predicate else { return };
            predicate.invert = !predicate.invert;
            skip.target = last.target;
        }
        _ => return,
    }
    insts.remove(end - 1);
}

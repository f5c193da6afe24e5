//! Where each value comes from, for analyses that repeat until nothing changes.

use rustc_hash::FxHashMap;

use crate::{Exit, Function, Inst, Label, Region, Stmt, Value};

/// One way in which a value gets its contents.
pub enum Definition<'a> {
    /// It is a result of an instruction.
    Result(&'a Inst),
    /// A jump, or the entry to a loop, copies `arg` to a block's result or a loop's parameter.
    Copy {
        /// The result or parameter.
        to: Value,
        /// What it gets.
        arg: Value,
    },
}

/// Visits the definitions of `func` in the order of the code.
pub fn for_each_definition<'a>(func: &'a Function, mut visit: impl FnMut(Definition<'a>)) {
    walk(&func.body, &mut FxHashMap::default(), &mut visit);
}

/// `takes` has the values that a jump to each label defines.
fn walk<'a>(
    region: &'a Region,
    takes: &mut FxHashMap<Label, &'a [Value]>,
    visit: &mut impl FnMut(Definition<'a>),
) {
    for stmt in &region.stmts {
        match stmt {
            Stmt::Inst(inst) => visit(Definition::Result(inst)),
            Stmt::Block(block) => {
                takes.insert(block.label, &block.results);
                walk(&block.body, takes, visit);
            }
            Stmt::If(branch) => walk(&branch.then, takes, visit),
        }
    }
    let defined = match &region.exit {
        Exit::Jump(jump) => takes[&jump.label],
        Exit::Loop(repeat) => &repeat.params[..],
        Exit::Return => &[],
    };
    for (&to, &arg) in defined.iter().zip(region.exit.operands()) {
        visit(Definition::Copy { to, arg });
    }
    if let Exit::Loop(repeat) = &region.exit {
        takes.insert(repeat.label, defined);
        walk(&repeat.body, takes, visit);
    }
}

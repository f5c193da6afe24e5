//! Moves pure instructions out of loops that do not change their operands. What is under an `if`
//! stays: it may seldom run, and would hold a register throughout.

use crate::{Exit, Function, Region, Stmt, Value};

/// Runs the pass.
pub fn run(func: &mut Function) -> bool {
    let mut walk =
        Walk { depths: vec![0; func.values.count()], hoisted: Vec::new(), changed: false };
    walk.region(&mut func.body, 0);
    walk.changed
}

struct Walk {
    /// How many loops enclose each value's definition.
    depths: Vec<usize>,
    /// For each enclosing loop, what will go in front of it.
    hoisted: Vec<Vec<Stmt>>,
    changed: bool,
}

impl Walk {
    fn define(&mut self, values: &[Value], depth: usize) {
        for value in values {
            self.depths[value.index()] = depth;
        }
    }

    /// `floor` is the depth of the innermost enclosing `if`, which nothing may leave.
    fn region(&mut self, region: &mut Region, floor: usize) {
        let depth = self.hoisted.len();
        for mut stmt in std::mem::take(&mut region.stmts) {
            let mut home = depth;
            match &mut stmt {
                Stmt::Inst(inst) => {
                    if inst.op.is_pure() {
                        let depths = inst.op.operands().into_iter().map(|v| self.depths[v.index()]);
                        home = depths.fold(floor, usize::max);
                    }
                    self.define(&inst.results, home);
                }
                Stmt::Block(block) => {
                    self.region(&mut block.body, floor);
                    self.define(&block.results, depth);
                }
                Stmt::If(branch) => self.region(&mut branch.then, depth),
            }
            self.changed |= home != depth;
            self.hoisted.get_mut(home).unwrap_or(&mut region.stmts).push(stmt);
        }
        if let Exit::Loop(repeat) = &mut region.exit {
            self.hoisted.push(Vec::new());
            self.define(&repeat.params, depth + 1);
            self.region(&mut repeat.body, floor);
            region.stmts.extend(self.hoisted.pop().into_iter().flatten());
        }
    }
}

//! Replaces a pure instruction with an equal one that is in scope.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::rewrite::Replacements;
use crate::{Exit, Function, Op, Region, Stmt, Type, Value, Values};

/// Runs the pass.
pub fn run(func: &mut Function) -> bool {
    let mut walk = Walk {
        values: &func.values,
        available: FxHashMap::default(),
        replaced: Replacements::default(),
    };
    walk.region(&mut func.body);
    !walk.replaced.is_empty()
}

/// `op`, with the operands of integer arithmetic in a fixed order wherever theirs does not matter.
fn in_order(op: &Op) -> Op {
    match *op {
        Op::Binary(op, a, b) if op.is_commutative() && !op.is_float() && a.index() > b.index() => {
            Op::Binary(op, b, a)
        }
        _ => op.clone(),
    }
}

struct Walk<'a> {
    values: &'a Values,
    available: FxHashMap<(Op, Type), Value>,
    replaced: Replacements,
}

impl Walk<'_> {
    fn region(&mut self, region: &mut Region) {
        let mut added = Vec::new();
        region.stmts.retain_mut(|stmt| {
            self.replaced.apply_to_stmt(stmt);
            match stmt {
                Stmt::Inst(inst) if inst.op.is_pure() => {
                    let result = inst.results[0];
                    match self.available.entry((in_order(&inst.op), self.values.ty(result))) {
                        Entry::Occupied(earlier) => {
                            self.replaced.add(&[result], &[*earlier.get()]);
                            return false;
                        }
                        Entry::Vacant(entry) => {
                            added.push(entry.key().clone());
                            entry.insert(result);
                        }
                    }
                }
                Stmt::Inst(_) => {}
                Stmt::Block(block) => self.region(&mut block.body),
                Stmt::If(branch) => self.region(&mut branch.then),
            }
            true
        });
        self.replaced.apply_to_exit(&mut region.exit);
        if let Exit::Loop(repeat) = &mut region.exit {
            self.region(&mut repeat.body);
        }
        for key in &added {
            self.available.remove(key);
        }
    }
}

//! Removes what no effect depends on: instructions, results of blocks, parameters of loops, and
//! blocks with nothing left to do.

use crate::analysis::Escapes;
use crate::{Exit, Function, Region, Stmt, Value, ValueList};

/// Runs the pass.
pub fn run(func: &mut Function) -> bool {
    let mut changed = false;
    loop {
        let mut sweep = Sweep {
            live: mark(func),
            takes: vec![ValueList::new(); func.values.label_count()],
            changed: false,
            removed_block: false,
        };
        sweep.region(&mut func.body);
        changed |= sweep.changed;
        // The conditions inside a removed block kept values alive.
        if !sweep.removed_block {
            return changed;
        }
    }
}

fn mark(func: &Function) -> Vec<bool> {
    let mut needs: Vec<ValueList> = vec![ValueList::new(); func.values.count()];
    let mut takes: Vec<&[Value]> = vec![&[]; func.values.label_count()];
    let mut work = Vec::new();
    func.body.for_each_region(&mut |region| {
        for stmt in &region.stmts {
            match stmt {
                Stmt::Inst(inst) if inst.op.has_effect() => work.extend(inst.op.operands()),
                Stmt::Inst(inst) => {
                    for result in &inst.results {
                        needs[result.index()].extend(inst.op.operands());
                    }
                }
                Stmt::Block(block) => takes[block.label.index()] = &block.results,
                Stmt::If(branch) => work.push(branch.cond),
            }
        }
        let defined = match &region.exit {
            Exit::Jump(jump) => takes[jump.label.index()],
            Exit::Loop(repeat) => {
                takes[repeat.label.index()] = &repeat.params;
                &repeat.params
            }
            Exit::Return => &[],
        };
        for (value, &arg) in defined.iter().zip(region.exit.operands()) {
            needs[value.index()].push(arg);
        }
    });
    let mut live = vec![false; func.values.count()];
    while let Some(value) = work.pop() {
        if !std::mem::replace(&mut live[value.index()], true) {
            work.extend_from_slice(&needs[value.index()]);
        }
    }
    live
}

struct Sweep {
    live: Vec<bool>,
    /// The values that a jump to each label defined before the sweep.
    takes: Vec<ValueList>,
    changed: bool,
    removed_block: bool,
}

impl Sweep {
    /// Drops from `list` the places where `defined` has a dead value.
    fn prune(&self, list: &mut ValueList, defined: &[Value]) -> bool {
        let mut lives = defined.iter().map(|value| self.live[value.index()]);
        list.retain(|_| lives.next() == Some(true));
        list.len() != defined.len()
    }

    /// Tells whether the region has an effect. A loop counts as one, as it may never end.
    fn region(&mut self, region: &mut Region) -> bool {
        let (count, mut has_effect) = (region.stmts.len(), false);
        region.stmts.retain_mut(|stmt| match stmt {
            Stmt::Inst(inst) => {
                has_effect |= inst.op.has_effect();
                inst.op.has_effect() || inst.results.iter().any(|value| self.live[value.index()])
            }
            Stmt::Block(block) => {
                let defined = block.results.clone();
                self.changed |= self.prune(&mut block.results, &defined);
                self.takes[block.label.index()] = defined;
                let acts = self.region(&mut block.body);
                has_effect |= acts;
                let idle = !acts
                    && block.results.is_empty()
                    && Escapes::of(&block.body) == Escapes::to(block.label);
                self.removed_block |= idle;
                !idle
            }
            Stmt::If(branch) => {
                has_effect |= self.region(&mut branch.then);
                true
            }
        });
        self.changed |= region.stmts.len() != count;
        match &mut region.exit {
            Exit::Jump(jump) => {
                self.prune(&mut jump.args, &self.takes[jump.label.index()]);
            }
            Exit::Loop(repeat) => {
                let defined = repeat.params.clone();
                self.changed |= self.prune(&mut repeat.params, &defined);
                self.prune(&mut repeat.inits, &defined);
                self.takes[repeat.label.index()] = defined;
                self.region(&mut repeat.body);
                has_effect = true;
            }
            Exit::Return => {}
        }
        has_effect
    }
}

//! Takes arithmetic out of a branch if that leaves the branch far fewer values to wait for.
//!
//! LLVM moves a sum to the branch that uses it, but not the loads of its terms. All of those are
//! then held until the branch, and `opt_pressure` orders only one region at a time.

use cruller_ir::{Function, Region, Stmt, Value, Values};
use rustc_hash::FxHashSet;

/// How many fewer values have to enter a region, since all lanes then do the work.
const GAIN: usize = 16;

/// Runs the pass.
pub fn run(func: &mut Function) -> bool {
    hoist(&func.values, &mut func.body)
}

fn hoist(values: &Values, region: &mut Region) -> bool {
    let mut changed = false;
    for child in region.children_mut() {
        changed |= hoist(values, child);
    }
    for mut stmt in std::mem::take(&mut region.stmts) {
        let inner = match &mut stmt {
            Stmt::Block(block) => Some(&mut block.body),
            Stmt::If(branch) => Some(&mut branch.then).filter(|_| branch.usually != Some(false)),
            Stmt::Inst(_) => None,
        };
        if let Some(inner) = inner
            && let Some(leaves) = worth_hoisting(values, inner)
        {
            let mut leaves = leaves.into_iter();
            region.stmts.extend(inner.stmts.extract_if(.., |_| leaves.next() == Some(true)));
            changed = true;
        }
        region.stmts.push(stmt);
    }
    changed
}

/// For each statement of `region`, whether it should go in front.
fn worth_hoisting(values: &Values, region: &Region) -> Option<Vec<bool>> {
    let mut inside = FxHashSet::default();
    // What the statements that go need from outside, and what they define.
    let (mut needed, mut defined) = (FxHashSet::default(), FxHashSet::<Value>::default());
    let mut leaves = Vec::with_capacity(region.stmts.len());
    for stmt in &region.stmts {
        leaves.push(match stmt {
            Stmt::If(branch) if branch.usually == Some(true) => break,
            Stmt::If(_) => false,
            Stmt::Block(block) => {
                inside.extend(block.results.iter().copied());
                false
            }
            Stmt::Inst(inst) => {
                let operands = inst.op.operands();
                let goes = inst.op.is_pure() && !operands.iter().any(|it| inside.contains(it));
                if goes {
                    let is_input =
                        |it: &Value| !defined.contains(it) && values.as_const(*it).is_none();
                    needed.extend(operands.into_iter().filter(is_input));
                }
                let home = if goes { &mut defined } else { &mut inside };
                home.extend(inst.results.iter().copied());
                goes
            }
        });
    }
    if needed.len() < GAIN {
        return None;
    }
    let mut rest = region.clone();
    let mut goes = leaves.iter();
    rest.stmts.retain(|_| goes.next() != Some(&true));
    let mut still_used = FxHashSet::default();
    rest.for_each_use(&mut |value| _ = still_used.insert(value));
    let freed = needed.difference(&still_used).count();
    (freed >= GAIN + defined.intersection(&still_used).count()).then_some(leaves)
}

//! The walk that lowering passes share: replace some instructions with others.

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::{Builder, Function, Inst, Region, Stmt, Value, ValueList, Values};

/// What becomes of an instruction.
pub enum Rewrite {
    /// It stays, after whatever was emitted.
    Keep,
    /// It goes, and these values stand for its results.
    With(ValueList),
}

impl From<Value> for Rewrite {
    fn from(value: Value) -> Self {
        Self::With(smallvec![value])
    }
}

/// Calls `lower` on each instruction in program order, with earlier replacements already made in
/// its operands. What `lower` emits is not visited. Tells whether anything was replaced.
pub fn rewrite(func: &mut Function, lower: impl FnMut(&mut Builder, &Inst) -> Rewrite) -> bool {
    let mut walk = Walk { lower, replaced: FxHashMap::default(), changed: false };
    walk.region(&mut func.values, &mut func.body);
    walk.changed
}

struct Walk<F> {
    lower: F,
    replaced: FxHashMap<Value, Value>,
    changed: bool,
}

impl<F: FnMut(&mut Builder, &Inst) -> Rewrite> Walk<F> {
    fn current(&self, value: Value) -> Value {
        self.replaced.get(&value).copied().unwrap_or(value)
    }

    fn region(&mut self, values: &mut Values, region: &mut Region) {
        let mut builder = Builder::new(values);
        for mut stmt in std::mem::take(&mut region.stmts) {
            match &mut stmt {
                Stmt::Inst(inst) => {
                    inst.op.map_operands(|value| self.current(value));
                    if let Rewrite::With(new) = (self.lower)(&mut builder, inst) {
                        assert_eq!(new.len(), inst.results.len(), "replacing {:?}", inst.op);
                        self.replaced.extend(inst.results.iter().copied().zip(new));
                        self.changed = true;
                        continue;
                    }
                }
                Stmt::Block(block) => self.region(builder.values, &mut block.body),
                Stmt::If(branch) => {
                    branch.cond = self.current(branch.cond);
                    self.region(builder.values, &mut branch.then);
                }
            }
            builder.stmts.push(stmt);
        }
        region.stmts = builder.stmts;
        for operand in region.exit.operands_mut() {
            *operand = self.current(*operand);
        }
        if let crate::Exit::Loop(repeat) = &mut region.exit {
            self.region(values, &mut repeat.body);
        }
    }
}

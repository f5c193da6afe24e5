//! What each global pointer is an offset from.

use std::collections::HashMap;

use cruller_binary::Param;
use cruller_ir::{Exit, Function, Label, Op, Region, Space, Stmt, Type, Value, Values};

/// The start of a pointer's arithmetic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Root {
    Param(Param),
    /// A pointer whose origin is not known.
    Opaque(Value),
}

pub fn is_global(ty: Type) -> bool {
    matches!(ty, Type::Ptr(Space::Global | Space::Constant))
}

/// The roots of the pointers that have another than themselves. It starts from the guess that a
/// pointer in a loop keeps its first root.
pub fn find(func: &Function) -> HashMap<Value, Root> {
    let (roots, takes) = Default::default();
    let mut walk = Walk { values: &func.values, roots, takes, changed: true };
    while std::mem::take(&mut walk.changed) {
        walk.region(&func.body);
    }
    walk.roots
}

struct Walk<'a> {
    values: &'a Values,
    roots: HashMap<Value, Root>,
    /// The values that a jump to each label defines.
    takes: HashMap<Label, &'a [Value]>,
    changed: bool,
}

impl<'a> Walk<'a> {
    fn of(&self, ptr: Value) -> Root {
        self.roots.get(&ptr).copied().unwrap_or(Root::Opaque(ptr))
    }

    fn set(&mut self, ptr: Value, root: Root) {
        self.changed |= self.roots.insert(ptr, root) != Some(root);
    }

    /// Notes that `ptr` may be `source`.
    fn merge(&mut self, ptr: Value, source: Value) {
        match self.of(source) {
            _ if !is_global(self.values.ty(ptr)) => {}
            root @ Root::Param(_) if self.roots.get(&ptr).is_none_or(|&old| old == root) => {
                self.set(ptr, root);
            }
            _ => self.set(ptr, Root::Opaque(ptr)),
        }
    }

    fn pass(&mut self, label: Label, args: &[Value]) {
        self.takes[&label].iter().zip(args).for_each(|(&param, &arg)| self.merge(param, arg));
    }

    fn region(&mut self, region: &'a Region) {
        for stmt in &region.stmts {
            match stmt {
                Stmt::Inst(inst) => match (&inst.op, &inst.results[..]) {
                    (_, &[result]) if !is_global(self.values.ty(result)) => {}
                    (&Op::Param(param), &[ptr]) => self.set(ptr, Root::Param(param)),
                    (&Op::PtrAdd(base, _), &[ptr]) => self.set(ptr, self.of(base)),
                    (&Op::Select(_, a, b), &[ptr]) => {
                        self.merge(ptr, a);
                        self.merge(ptr, b);
                    }
                    _ => {}
                },
                Stmt::Block(block) => {
                    self.takes.insert(block.label, &block.results);
                    self.region(&block.body);
                }
                Stmt::If(branch) => self.region(&branch.then),
            }
        }
        match &region.exit {
            Exit::Jump(jump) => self.pass(jump.label, &jump.args),
            Exit::Loop(repeat) => {
                self.takes.insert(repeat.label, &repeat.params);
                self.pass(repeat.label, &repeat.inits);
                self.region(&repeat.body);
            }
            Exit::Return => {}
        }
    }
}

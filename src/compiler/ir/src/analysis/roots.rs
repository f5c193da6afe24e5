//! What each global pointer is an offset from.

use cruller_binary::Param;
use rustc_hash::FxHashMap;

use crate::{Exit, Function, Label, Op, Region, Stmt, Value, Values};

/// The start of a pointer's arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// An address that the runtime fills.
    Param(Param),
    /// A pointer whose origin is not known.
    Opaque(Value),
}

/// The roots of a function's global and constant pointers.
pub struct Roots(FxHashMap<Value, Root>);

impl Roots {
    /// Analyses `func`, starting from the guess that a pointer in a loop keeps its first root.
    pub fn analyse(func: &Function) -> Self {
        let (roots, takes) = (Self(FxHashMap::default()), FxHashMap::default());
        let mut walk = Walk { values: &func.values, roots, takes, changed: true };
        while std::mem::take(&mut walk.changed) {
            walk.region(&func.body);
        }
        walk.roots
    }

    /// The root of `ptr`. Any other value is its own.
    pub fn of(&self, ptr: Value) -> Root {
        self.0.get(&ptr).copied().unwrap_or(Root::Opaque(ptr))
    }
}

struct Walk<'a> {
    values: &'a Values,
    roots: Roots,
    /// The values that a jump to each label defines.
    takes: FxHashMap<Label, &'a [Value]>,
    changed: bool,
}

impl<'a> Walk<'a> {
    fn set(&mut self, ptr: Value, root: Root) {
        self.changed |= self.roots.0.insert(ptr, root) != Some(root);
    }

    /// Notes that `ptr` may be `source`.
    fn merge(&mut self, ptr: Value, source: Value) {
        match self.roots.of(source) {
            _ if !self.values.ty(ptr).is_address() => {}
            root @ Root::Param(_) if self.roots.0.get(&ptr).is_none_or(|&old| old == root) => {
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
                    (_, &[result]) if !self.values.ty(result).is_address() => {}
                    (&Op::Param(param), &[ptr]) => self.set(ptr, Root::Param(param)),
                    (&Op::PtrAdd(base, _), &[ptr]) => self.set(ptr, self.roots.of(base)),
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

//! What each global pointer is an offset from.

use cruller_binary::Param;
use rustc_hash::FxHashMap;

use super::{Definition, for_each_definition};
use crate::{Function, Op, Value, Values};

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
        let mut walk =
            Walk { values: &func.values, roots: Self(FxHashMap::default()), changed: true };
        while std::mem::take(&mut walk.changed) {
            for_each_definition(func, |definition| walk.define(definition));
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
    changed: bool,
}

impl Walk<'_> {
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

    fn define(&mut self, definition: Definition) {
        match definition {
            Definition::Copy { to, arg } => self.merge(to, arg),
            Definition::Result(inst) => match (&inst.op, &inst.results[..]) {
                (_, &[result]) if !self.values.ty(result).is_address() => {}
                (&Op::Param(param), &[ptr]) => self.set(ptr, Root::Param(param)),
                (&Op::PtrAdd(base, _), &[ptr]) => self.set(ptr, self.roots.of(base)),
                (&Op::Select(_, a, b), &[ptr]) => {
                    self.merge(ptr, a);
                    self.merge(ptr, b);
                }
                _ => {}
            },
        }
    }
}

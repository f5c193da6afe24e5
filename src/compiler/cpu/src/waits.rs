//! Finds the loops in which a work-item waits for another, as on a lock or a flag.
//!
//! A chunk runs to the next barrier before another starts, and a lane that leaves a loop waits for
//! those that are still in it. So such a loop might never end, unless the others get turns.
//!
//! A loop *waits* if it polls fixed addresses and nothing else decides when it ends. That leaves
//! out one that retries a compare-and-exchange, takes items from a queue or counts its tries.
//! Sub-groups are promised independent progress, so for them it is enough that a poll has a say.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::BitOr;

use cruller_ir::analysis::{Lanes, Shape, Shapes};
use cruller_ir::{
    AtomicOp, BinaryOp, Condition, Exit, Function, Label, Loop, Op, Region, Space, Stmt, Value,
    Values, debug,
};

use crate::defs::Defs;
use crate::survey::has_barrier;

/// How many levels of `and` and `or` in a condition are looked through.
const LOOK_BACK: u32 = 6;

/// The loops of a function that wait.
#[derive(Default)]
pub struct Waits {
    pub loops: HashSet<Label>,
    /// Whether a lane is likely to wait for another of its own chunk. One that polls global memory
    /// on behalf of its group is not.
    pub within_chunk: bool,
}

impl Waits {
    pub fn find(func: &Function, has_sub_groups: bool) -> Self {
        let (values, mut polls) = (&func.values, debug::flag("cpu-yield"));
        func.body.for_each_inst(&mut |inst| polls |= polled(&inst.op, values).is_some());
        if !polls {
            return Self::default();
        }
        let (shapes, defs) = (Shapes::analyse(func, &Lanes::ROW), Defs::of(func));
        let mut search = Search { values, shapes, defs, has_sub_groups, found: Self::default() };
        search.region(&func.body, false);
        search.found
    }
}

/// The address that `op` reads, if it gives the same result until another work-item writes there.
fn polled(op: &Op, values: &Values) -> Option<Value> {
    match *op {
        Op::Load(access) if access.volatile => Some(access.ptr),
        Op::Atomic(AtomicOp::Add | AtomicOp::Sub | AtomicOp::Xor, ptr, operand) => {
            (values.as_const(operand) == Some(0)).then_some(ptr)
        }
        Op::Atomic(_, ptr, _) | Op::CompareExchange { ptr, .. } => Some(ptr),
        _ => None,
    }
}

struct Search<'a> {
    values: &'a Values,
    shapes: Shapes,
    defs: Defs<'a>,
    has_sub_groups: bool,
    found: Waits,
}

impl Search<'_> {
    /// `is_alone` says that one lane at most runs `region`.
    fn region(&mut self, region: &Region, mut is_alone: bool) {
        for stmt in &region.stmts {
            match stmt {
                Stmt::Inst(_) => {}
                Stmt::Block(block) => self.region(&block.body, is_alone),
                Stmt::If(branch) => {
                    let singles_out = self.singles_out(branch.cond, LOOK_BACK);
                    self.region(&branch.then, is_alone || singles_out == Some(true));
                    is_alone |= singles_out == Some(false);
                }
            }
        }
        let Exit::Loop(repeat) = &region.exit else { return };
        self.region(&repeat.body, is_alone);
        let Source { global, local, progress } = Trace::end_of(repeat, self.values);
        let waits = (global || local) && (self.has_sub_groups || !progress);
        if (waits || debug::flag("cpu-yield")) && !has_barrier(&repeat.body) {
            self.found.loops.insert(repeat.label);
            self.found.within_chunk |= waits && (local || !is_alone);
        }
    }

    /// The value that `cond` has in one lane at most.
    fn singles_out(&self, cond: Value, depth: u32) -> Option<bool> {
        let inner = |cond| self.singles_out(cond, depth.checked_sub(1)?);
        match *self.defs.op(cond)? {
            Op::Compare(test @ (Condition::Eq | Condition::Ne), a, b) => {
                let is_test = |id, number| self.is_id(id, depth) && self.shapes.is_uniform(number);
                (is_test(a, b) || is_test(b, a)).then_some(test == Condition::Eq)
            }
            Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let rare = Some(op == BinaryOp::And);
                rare.filter(|_| inner(a) == rare || inner(b) == rare)
            }
            Op::Binary(BinaryOp::Xor, a, b) if self.values.as_const(b) == Some(1) => {
                inner(a).map(|rare| !rare)
            }
            _ => None,
        }
    }

    /// Whether `value` differs in every lane, or is such a value merged with other ids.
    fn is_id(&self, value: Value, depth: u32) -> bool {
        match self.defs.op(value) {
            Some(&Op::Binary(BinaryOp::Or, a, b)) if depth > 0 => {
                self.is_id(a, depth - 1) || self.is_id(b, depth - 1)
            }
            Some(&Op::Convert(_, id)) => self.is_id(id, depth),
            _ => matches!(self.shapes.of(value), Shape::Linear { .. }),
        }
    }
}

/// What makes a value differ between the iterations of a loop.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Source {
    /// A poll of global memory.
    global: bool,
    /// A poll of local memory.
    local: bool,
    /// The work-item's own work.
    progress: bool,
}

impl Source {
    const FIXED: Self = Self { global: false, local: false, progress: false };
    const PROGRESS: Self = Self { progress: true, ..Self::FIXED };
}

impl BitOr for Source {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            global: self.global || other.global,
            local: self.local || other.local,
            progress: self.progress || other.progress,
        }
    }
}

/// What decides whether code jumps to each label or, for `None`, returns.
type Ways = BTreeMap<Option<Label>, Source>;

/// Follows the sources through one iteration.
struct Trace<'a> {
    values: &'a Values,
    sources: HashMap<Value, Source>,
    /// Those of the arguments of the jumps to each label, by their place.
    passed: HashMap<(Label, usize), Source>,
}

impl<'a> Trace<'a> {
    /// What decides when `repeat` ends.
    fn end_of(repeat: &Loop, values: &'a Values) -> Source {
        let mut trace = Self { values, sources: HashMap::new(), passed: HashMap::new() };
        trace.define(&repeat.params, Source::PROGRESS);
        trace.region(&repeat.body, Source::FIXED);
        // A parameter may only carry the last poll's result.
        trace.take(repeat.label, &repeat.params, Source::FIXED);
        trace.passed.clear();
        let mut ways = trace.region(&repeat.body, Source::FIXED);
        ways.remove(&Some(repeat.label));
        ways.into_values().fold(Source::FIXED, Source::bitor)
    }

    fn of(&self, value: Value) -> Source {
        self.sources.get(&value).copied().unwrap_or_default()
    }

    fn define(&mut self, values: &[Value], source: Source) {
        self.sources.extend(values.iter().map(|&value| (value, source)));
    }

    /// Defines the values of `label`. `choice` decides which jump passes them.
    fn take(&mut self, label: Label, values: &[Value], choice: Source) {
        for (place, &value) in values.iter().enumerate() {
            let passed = self.passed.get(&(label, place)).copied().unwrap_or_default();
            self.sources.insert(value, passed | choice);
        }
    }

    fn of_op(&self, op: &Op) -> Source {
        let operands = op.operands().into_iter().fold(Source::FIXED, |all, it| all | self.of(it));
        if op.is_pure() || op.crosses_lanes() {
            return operands;
        }
        let Some(ptr) = polled(op, self.values) else { return operands | Source::PROGRESS };
        let is_fixed = |value| self.of(value) == Source::FIXED;
        let retries = matches!(*op, Op::CompareExchange { expected, .. } if !is_fixed(expected));
        let progress = retries || !is_fixed(ptr);
        match self.values.ty(ptr).space() {
            Some(Space::Global) => Source { global: true, local: false, progress },
            Some(Space::Local) => Source { global: false, local: true, progress },
            _ => Source::PROGRESS,
        }
    }

    /// `control` decides whether `region` is reached.
    fn region(&mut self, region: &Region, mut control: Source) -> Ways {
        let mut ways = Vec::new();
        for stmt in &region.stmts {
            match stmt {
                Stmt::Inst(inst) => self.define(&inst.results, self.of_op(&inst.op)),
                Stmt::Block(block) => {
                    let mut inner = self.region(&block.body, control);
                    let choice = inner.remove(&Some(block.label)).unwrap_or_default();
                    self.take(block.label, &block.results, choice);
                    control = inner.values().copied().fold(control, Source::bitor);
                    ways.extend(inner);
                }
                Stmt::If(branch) => {
                    control = control | self.of(branch.cond);
                    ways.extend(self.region(&branch.then, control));
                }
            }
        }
        match &region.exit {
            Exit::Jump(jump) => {
                for (place, &arg) in jump.args.iter().enumerate() {
                    let source = self.of(arg);
                    let passed = self.passed.entry((jump.label, place)).or_default();
                    *passed = *passed | source;
                }
                ways.push((Some(jump.label), control));
            }
            Exit::Loop(inner) => {
                self.define(&inner.params, Source::PROGRESS);
                let all = self.region(&inner.body, control);
                ways.extend(all.into_iter().filter(|&(label, _)| label != Some(inner.label)));
            }
            Exit::Return => ways.push((None, control)),
        }
        let mut merged = Ways::new();
        for (label, source) in ways {
            merged.entry(label).and_modify(|all| *all = *all | source).or_insert(source);
        }
        merged
    }
}

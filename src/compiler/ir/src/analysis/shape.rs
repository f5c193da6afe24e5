//! How each value differs between the lanes of a SIMD thread.
//!
//! The analysis is optimistic: a value has no shape until one reaches it, and the walk repeats
//! until nothing changes. [`stride`](super::stride) knows the instructions, and
//! [`divergence`](super::divergence) the control flow.

use super::divergence::Divergence;
use super::stride;
use crate::{Exit, Function, Label, Region, Stmt, Value, Values};

/// How a value differs between the lanes that are active where it is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// It is the same in all of them.
    Uniform,
    /// Lane `n` holds `base + n * stride`, wrapped to the type, for a `base` that all share.
    Linear {
        /// The step from one lane to the next; never 0.
        stride: i64,
        /// If false, this is only likely: it fails where an index wraps before it is widened, or
        /// is clamped. A back end has to check at run time, or treat the value as varying.
        exact: bool,
    },
    /// Nothing is known.
    Varying,
}

impl Shape {
    /// The shape of an id that counts up along the lanes.
    pub const COUNTING: Self = Self::Linear { stride: 1, exact: true };

    /// The shape of a value that is one of two, with every lane making the same choice.
    pub fn either(self, other: Self) -> Self {
        match (self, other) {
            (Self::Uniform, Self::Uniform) => Self::Uniform,
            (Self::Linear { stride, exact }, Self::Linear { stride: same, exact: also })
                if stride == same =>
            {
                Self::Linear { stride, exact: exact && also }
            }
            _ => Self::Varying,
        }
    }
}

/// How a device lays work-items across lanes: the shape of each id, by axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    /// `get_local_id`.
    pub local_id: [Shape; 3],
    /// `get_group_id`.
    pub group_id: [Shape; 3],
    /// `get_global_id`.
    pub global_id: [Shape; 3],
    /// Whether they run in step, as one sub-group.
    pub in_step: bool,
}

impl Lanes {
    /// The lanes are neighbours in one row of one group.
    pub const ROW: Self = Self::in_group([Shape::COUNTING, Shape::Uniform, Shape::Uniform]);
    /// The lanes are any work-items of one group.
    pub const ANY: Self = Self::in_group([Shape::Varying; 3]);
    /// The lanes are all the work-items of a group, whose sub-groups run at different times.
    pub const GROUP: Self = Self { in_step: false, ..Self::ANY };

    /// The lanes are work-items of one group, with local ids of these shapes.
    pub const fn in_group(local_id: [Shape; 3]) -> Self {
        Self { local_id, group_id: [Shape::Uniform; 3], global_id: local_id, in_step: true }
    }
}

/// The shapes of a function's values, and the divergence of its control flow.
///
/// A uniform loop parameter is uniform among the lanes of one iteration. Lanes that are on their
/// way out of the loop may still read it after the others have jumped back, so a back end must not
/// overwrite it at that jump unless the loop's label is not [split](Self::is_split).
pub struct Shapes {
    shapes: Vec<Option<Shape>>,
    divergence: Divergence,
}

impl Shapes {
    /// Analyses `func`.
    pub fn analyse(func: &Function, lanes: &Lanes) -> Self {
        let labels = func.values.label_count();
        let mut walk = Walk {
            values: &func.values,
            lanes,
            takes: vec![&[]; labels],
            found: Self {
                shapes: vec![None; func.values.count()],
                divergence: Divergence::new(&func.body, labels),
            },
            changed: true,
        };
        while std::mem::take(&mut walk.changed) {
            walk.region(&func.body);
            let Self { shapes, divergence } = &mut walk.found;
            walk.changed |= divergence
                .update(|cond| shapes[cond.index()].is_some_and(|shape| shape != Shape::Uniform));
        }
        walk.found
    }

    /// The shape of `value`. Constants, and values in code that nothing reaches, are uniform.
    pub fn of(&self, value: Value) -> Shape {
        self.shapes.get(value.index()).copied().flatten().unwrap_or(Shape::Uniform)
    }

    /// Whether every active lane holds the same `value`.
    pub fn is_uniform(&self, value: Value) -> bool {
        self.of(value) == Shape::Uniform
    }

    /// Whether lanes can reach `label` by different jumps, or in different iterations.
    pub fn is_join(&self, label: Label) -> bool {
        self.divergence.joins[label.index()]
    }

    /// Whether some lanes can jump to `label` while others are still inside its construct or wait
    /// at it. If not, every jump to it can be a plain branch of the whole thread.
    pub fn is_split(&self, label: Label) -> bool {
        self.divergence.splits[label.index()]
    }

    /// Whether some lanes can return while others have work left.
    pub fn splits_returns(&self) -> bool {
        self.divergence.splits_returns
    }
}

struct Walk<'a> {
    values: &'a Values,
    lanes: &'a Lanes,
    /// The values that a jump to each label defines.
    takes: Vec<&'a [Value]>,
    found: Shapes,
    changed: bool,
}

impl<'a> Walk<'a> {
    fn widen(&mut self, value: Value, shape: Shape) {
        let slot = &mut self.found.shapes[value.index()];
        let new = Some(slot.map_or(shape, |old| old.either(shape)));
        self.changed |= *slot != new;
        *slot = new;
    }

    fn pass(&mut self, label: Label, args: &[Value]) {
        let joins = self.found.is_join(label);
        for (&param, &arg) in self.takes[label.index()].iter().zip(args) {
            self.widen(param, if joins { Shape::Varying } else { self.found.of(arg) });
        }
    }

    fn region(&mut self, region: &'a Region) {
        for stmt in &region.stmts {
            match stmt {
                Stmt::Inst(inst) if inst.results.is_empty() => {}
                Stmt::Inst(inst) => {
                    let shape = stride::shape(inst, self.values, self.lanes, &self.found);
                    for &result in &inst.results {
                        self.widen(result, shape);
                    }
                }
                Stmt::Block(block) => {
                    self.takes[block.label.index()] = &block.results;
                    self.region(&block.body);
                }
                Stmt::If(branch) => self.region(&branch.then),
            }
        }
        match &region.exit {
            Exit::Jump(jump) => self.pass(jump.label, &jump.args),
            Exit::Loop(repeat) => {
                self.takes[repeat.label.index()] = &repeat.params;
                self.pass(repeat.label, &repeat.inits);
                self.region(&repeat.body);
            }
            Exit::Return => {}
        }
    }
}

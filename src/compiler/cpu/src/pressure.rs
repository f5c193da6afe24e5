//! Estimates how many vectors a kernel holds at once, where it spends its time.

use std::collections::HashSet;

use cruller_ir::analysis::{Shape, Shapes};
use cruller_ir::{Exit, Function, Region, Stmt, Value};

use crate::survey::{has_barrier, has_loop};

/// The most 32-bit words that one lane has live, in the innermost loops if there are any. A value
/// that such a loop does not use is not counted: it can wait in memory.
pub fn live_words(func: &Function, shapes: &Shapes) -> u32 {
    let peak_of = |region, repeats| {
        let mut walk = Walk { func, shapes, live: HashSet::new(), words: 0, peak: 0 };
        walk.region(region);
        if let Some(params) = repeats {
            // What the first walk left live, but for the parameters, lives through every iteration.
            walk.define(params);
            walk.region(region);
        }
        walk.peak
    };
    let mut in_loops = None;
    func.body.for_each_region(&mut |region| {
        if let Exit::Loop(repeat) = &region.exit
            && !has_loop(&repeat.body)
            && !has_barrier(&repeat.body)
        {
            in_loops = in_loops.max(Some(peak_of(&repeat.body, Some(&repeat.params[..]))));
        }
    });
    in_loops.unwrap_or_else(|| peak_of(&func.body, None))
}

/// Walks backwards, as if every statement ran.
struct Walk<'a> {
    func: &'a Function,
    shapes: &'a Shapes,
    live: HashSet<Value>,
    words: u32,
    peak: u32,
}

impl Walk<'_> {
    fn words(&self, value: Value) -> u32 {
        let is_vector = self.shapes.of(value) == Shape::Varying;
        if is_vector { self.func.values.ty(value).bytes().div_ceil(4) } else { 0 }
    }

    fn read(&mut self, values: &[Value]) {
        for &value in values {
            self.words += if self.live.insert(value) { self.words(value) } else { 0 };
        }
        self.peak = self.peak.max(self.words);
    }

    fn define(&mut self, values: &[Value]) {
        for &value in values {
            self.words -= if self.live.remove(&value) { self.words(value) } else { 0 };
        }
    }

    fn region(&mut self, region: &Region) {
        if let Exit::Loop(repeat) = &region.exit {
            self.region(&repeat.body);
            self.define(&repeat.params);
        }
        self.read(region.exit.operands());
        for stmt in region.stmts.iter().rev() {
            match stmt {
                Stmt::Inst(inst) => {
                    self.define(&inst.results);
                    self.read(&inst.op.operands());
                }
                Stmt::Block(block) => {
                    self.define(&block.results);
                    self.region(&block.body);
                }
                Stmt::If(branch) => {
                    self.region(&branch.then);
                    self.read(&[branch.cond]);
                }
            }
        }
    }
}

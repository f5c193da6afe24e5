//! The stretch of the program during which each register is in use, by any lane.
//!
//! Time counts two points for each instruction: it reads at the first and writes at the second.

use crate::mir::{Class, Flow, Inst, Program, Var, Vars};

/// The point at which the instruction at `position` reads.
pub fn read_point(position: usize) -> u32 {
    2 * position as u32
}

/// The point at which the instruction at `position` writes.
pub fn write_point(position: usize) -> u32 {
    read_point(position) + 1
}

/// The points from `start` to `end`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The smallest span that holds this one and `other`, if there is one.
    pub fn cover(self, other: Option<Self>) -> Self {
        let other = other.unwrap_or(self);
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

/// The span of each register that the program mentions.
pub struct Spans {
    spans: Vec<Option<Span>>,
    /// The number of points.
    pub points: usize,
}

impl Spans {
    pub fn new(program: &Program, flow: &Flow) -> Self {
        let mut spans = vec![None; program.vars.count()];
        for (position, inst) in program.insts.iter().enumerate() {
            let mut touch = |var: Var, point| {
                let span = &mut spans[var.index()];
                *span = Some(Span { start: point, end: point }.cover(*span));
            };
            for var in inst.reads() {
                let early = can_overwrite(inst, var, &program.vars);
                touch(var, if early { read_point(position) } else { write_point(position) });
            }
            inst.writes().iter().for_each(|&var| touch(var, write_point(position)));
        }
        for (var, span) in program.vars.all().zip(&mut spans) {
            let Some(span) = span else { continue };
            if let Class::Payload(_) = program.vars[var].class {
                span.start = 0;
            }
            // What enters or leaves a loop has to last through all its iterations.
            let (first, last) = (span.start as usize / 2, span.end as usize / 2);
            if let Some(left) = flow.loop_between(first, last) {
                span.start = read_point(*left.start());
            }
            if let Some(entered) = flow.loop_between(last, first) {
                span.end = write_point(*entered.end());
            }
        }
        Self { spans, points: 2 * program.insts.len() }
    }

    /// Keeps each part of a response that nothing reads until another part is read. Whatever wrote
    /// to its register before then would have to wait for the message.
    pub fn await_responses(&mut self, program: &Program) {
        let mut next_reads = vec![None; program.vars.count()];
        for (position, inst) in program.insts.iter().enumerate().rev() {
            if let Inst::Send(send) = inst
                && let Some(arrival) =
                    send.results.iter().filter_map(|var| next_reads[var.index()]).min()
            {
                for var in &send.results {
                    let awaited = Span { start: write_point(position), end: arrival };
                    self.spans[var.index()] = Some(awaited.cover(self.spans[var.index()]));
                }
            }
            inst.reads()
                .iter()
                .for_each(|var| next_reads[var.index()] = Some(read_point(position)));
        }
    }

    pub fn get(&self, var: Var) -> Option<Span> {
        self.spans[var.index()]
    }

    /// The registers that have a span.
    pub fn iter(&self, vars: &Vars) -> impl Iterator<Item = (Var, Span)> {
        vars.all().zip(&self.spans).filter_map(|(var, span)| Some((var, (*span)?)))
    }
}

/// Whether `inst` may write its result over its source `var`.
///
/// A wide instruction runs in parts, and an early part must not overwrite what a later one reads.
/// Registers of one size are aligned alike, so they overlap exactly or not at all, and then each
/// lane overwrites only its own elements.
pub fn can_overwrite(inst: &Inst, var: Var, vars: &Vars) -> bool {
    let Inst::Alu(alu) = inst else { return false };
    let Some(dst) = alu.dst else { return true };
    let mut sources = alu.srcs.iter().filter_map(|src| src.reg()).filter(|src| src.var == var);
    alu.lanes.count == 1
        || !inst.crosses_lanes()
            && vars[var].class == Class::Varying
            && vars[var] == vars[dst.var]
            && sources.all(|src| src.stride == dst.stride)
}

//! Moves registers to scratch space.
//!
//! A spilled register lives in its slot. Each instruction that mentions it gets a stand-in, which
//! is filled before and spilled after. Stand-ins are short-lived and never spilled themselves, so
//! spilling everything else always leaves a program that fits.

use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::assign::Scalars;
use super::spans::{Spans, write_point};
use crate::mir::{Class, Flow, Inst, Program, Var};

/// A stand-in serves later instructions too, until this many in a row have not needed it.
const STAND_IN_PATIENCE: usize = 4;

/// Spills the registers that a program had when this was made.
pub struct Spiller {
    original_vars: usize,
}

impl Spiller {
    pub fn new(program: &Program) -> Self {
        Self { original_vars: program.vars.count() }
    }

    /// Spills what it can wherever more than `limit` registers are in use. Tells whether it did.
    pub fn reduce(
        &mut self,
        program: &mut Program,
        flow: &Flow,
        spans: &Spans,
        scalars: &Scalars,
        limit: u32,
    ) -> bool {
        let victims = self.choose(program, flow, spans, scalars, limit);
        rewrite(program, flow, spans, &victims);
        !victims.is_empty()
    }

    /// Picks the registers that are in use the longest for the fewest accesses.
    fn choose(
        &self,
        program: &Program,
        flow: &Flow,
        spans: &Spans,
        scalars: &Scalars,
        limit: u32,
    ) -> Vec<Var> {
        let vars = &program.vars;
        let mut costs = vec![0u64; vars.count()];
        for (position, inst) in program.insts.iter().enumerate() {
            for var in inst.reads().iter().chain(inst.writes()) {
                costs[var.index()] += 8u64.pow(flow.depth(position).min(6));
            }
        }

        // How the number of registers in use changes at each point.
        let mut changes = vec![0i64; spans.points + 1];
        let mut candidates = Vec::new();
        let whole = spans
            .iter(vars)
            .filter(|&(var, _)| !matches!(vars[var].class, Class::Scalar | Class::Slot));
        let mut count = |start: u32, end: u32, size: u32| {
            changes[start as usize] += i64::from(size);
            changes[end as usize + 1] -= i64::from(size);
        };
        scalars.registers.iter().flatten().for_each(|span| count(span.start, span.end, 1));
        for (var, span) in whole {
            count(span.start, span.end, vars[var].registers());
            // A scratch message moves 1, 2, 4 or 8 registers.
            if var.index() < self.original_vars
                && !matches!(vars[var].class, Class::Payload(_))
                && vars[var].registers().is_power_of_two()
                && span.end - span.start > 2
            {
                candidates.push((span, var));
            }
        }
        candidates.sort_by(|a, b| b.cmp(a));

        let mut live = BinaryHeap::new();
        let mut victims = Vec::new();
        let mut in_use = 0;
        for point in 0..spans.points as u32 {
            in_use += changes[point as usize];
            while let Some((span, var)) = candidates.pop_if(|(span, _)| span.start < point) {
                let merit = (u64::from(span.end - span.start) << 32) / costs[var.index()];
                live.push((merit, span.end, var));
            }
            while in_use > i64::from(limit)
                && let Some((_, end, var)) = live.pop()
            {
                if end >= point {
                    in_use -= i64::from(vars[var].registers());
                    changes[end as usize + 1] += i64::from(vars[var].registers());
                    victims.push(var);
                }
            }
        }
        victims
    }
}

fn rewrite(program: &mut Program, flow: &Flow, spans: &Spans, victims: &[Var]) {
    let vars = &mut program.vars;
    let slots: FxHashMap<Var, Var> =
        victims.iter().map(|&var| (var, vars.add(Class::Slot, vars[var].bytes))).collect();
    // Each victim whose contents are in a stand-in, and when that was last needed.
    let mut recent: Vec<(Var, Var, usize)> = Vec::new();
    let mut insts = Vec::with_capacity(program.insts.len());
    for (position, mut inst) in std::mem::take(&mut program.insts).into_iter().enumerate() {
        let is_control = matches!(inst, Inst::Label(_) | Inst::Branch(_));
        recent.retain(|&(_, _, used)| !is_control && position - used <= STAND_IN_PATIENCE);
        let reads = inst.reads();
        let mut stand_ins: SmallVec<[(Var, Var); 8]> = SmallVec::new();
        let mut spills = Vec::new();
        for &var in reads.iter().chain(inst.writes()) {
            let Some(&slot) = slots.get(&var) else { continue };
            if stand_ins.iter().any(|&(done, _)| done == var) {
                continue;
            }
            // A spill writes every lane's part, so it has to carry those of the waiting lanes.
            let others_hold_values = vars[var].class == Class::Varying
                && flow.next_join(position).is_some()
                && spans.get(var).is_some_and(|span| span.start < write_point(position));
            let held = recent.iter().position(|&(victim, ..)| victim == var);
            let held = held.map(|index| recent.swap_remove(index).1);
            let in_tuple = inst.tuples().any(|tuple| tuple.contains(&var));
            let stand_in = held.filter(|_| !in_tuple).unwrap_or_else(|| {
                let to = vars.add(vars[var].class, vars[var].bytes);
                if reads.contains(&var) || others_hold_values {
                    insts.push(Inst::Fill { slot, to });
                }
                to
            });
            if inst.writes().contains(&var) {
                spills.push(Inst::Spill { slot, from: stand_in });
            }
            recent.push((var, stand_in, position));
            stand_ins.push((var, stand_in));
        }
        inst.rename(|var| stand_ins.iter().find(|pair| pair.0 == var).map_or(var, |pair| pair.1));
        insts.push(inst);
        insts.append(&mut spills);
    }
    program.insts = insts;
}

//! Starts messages early, and fills the wait for a result with work that does not need it.
//!
//! It is list scheduling, over short runs of straight code so that the time stays linear. An
//! instruction leaves its place in the order only while there are registers to spare.

use std::cmp::Reverse;
use std::ops::Range;

use cruller_hw::eu::Flag;
use cruller_hw::message::{Message, Space, Surface};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::alloc::Pressure;
use crate::mir::{Inst, Program, Send, Var};
use crate::{timing, widen};

/// The most instructions that are ordered together.
const WINDOW: usize = 192;

/// Runs the pass. The new order may fill `budget` registers, not counting scalars.
pub fn run(program: &mut Program, budget: u32) {
    let pressure = Pressure::new(program);
    let mut order = Vec::with_capacity(program.insts.len());
    while order.len() < program.insts.len() {
        let start = order.len();
        let length =
            program.insts[start..].iter().take(WINDOW).take_while(|it| can_move(it)).count();
        match length {
            0 => order.push(start),
            _ => order.extend(schedule(program, &pressure, start..start + length, budget)),
        }
    }
    let mut old: Vec<_> = program.insts.drain(..).map(Some).collect();
    program.insts.extend(order.into_iter().filter_map(|position| old[position].take()));
}

fn can_move(inst: &Inst) -> bool {
    match inst {
        Inst::Alu(alu) => alu.dst.is_some() || alu.cond.is_some(),
        Inst::Send(send) => !matches!(
            send.message,
            Message::Fence { .. }
                | Message::RenderFence { .. }
                | Message::SamplerCacheFlush
                | Message::Barrier
        ),
        Inst::Spill { .. } | Inst::Fill { .. } => true,
        _ => false,
    }
}

/// Something whose readers and writers have to stay in order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Resource {
    Var(Var),
    /// A flag, for the lower or the upper 16 lanes.
    Flag(Flag, u8),
    LocalMemory,
    PrivateMemory,
    GlobalMemory,
}

fn memory_of(send: &Send) -> Resource {
    match send.space() {
        Some(Space::A32(Surface::Slm)) => Resource::LocalMemory,
        Some(Space::A32(Surface::Stateless)) => Resource::PrivateMemory,
        _ => Resource::GlobalMemory,
    }
}

/// What `inst` reads, and what it writes.
fn resources(inst: &Inst) -> [SmallVec<[Resource; 8]>; 2] {
    let [mut reads, mut writes] = [&inst.reads()[..], inst.writes()]
        .map(|vars| vars.iter().copied().map(Resource::Var).collect::<SmallVec<_>>());
    match inst {
        Inst::Alu(alu) => {
            let bits = |flag| Resource::Flag(flag, alu.lanes.first / widen::HALF);
            reads.extend(alu.predicate.map(|predicate| bits(predicate.flag)));
            writes.extend(alu.flag_write().map(|cond| bits(cond.flag)));
        }
        Inst::Send(send) if send.has_effect => writes.push(memory_of(send)),
        Inst::Send(send) => reads.push(memory_of(send)),
        _ => {}
    }
    [reads, writes]
}

#[derive(Clone, Default)]
struct Node {
    /// The instructions that have to follow, and by how long.
    successors: Vec<(usize, u32)>,
    /// How many that have to go first have not gone yet.
    blockers: u32,
    /// The cycles of the longest chain that starts here.
    height: u32,
    /// When its operands will be there.
    ready_at: u32,
}

fn dependences(program: &Program, insts: &[Inst]) -> Vec<Node> {
    let mut nodes = vec![Node::default(); insts.len()];
    let timings: Vec<_> = insts.iter().map(|inst| timing::of(inst, program)).collect();
    // For each resource, its last writer and its readers since.
    let mut users: FxHashMap<Resource, (Option<usize>, Vec<usize>)> = FxHashMap::default();
    for (index, inst) in insts.iter().enumerate() {
        let mut follow = |earlier: usize, latency| {
            if earlier != index {
                nodes[earlier].successors.push((index, latency));
                nodes[index].blockers += 1;
            }
        };
        let [reads, writes] = resources(inst);
        for resource in reads {
            let (writer, readers) = users.entry(resource).or_default();
            if let Some(writer) = *writer {
                let latency = match resource {
                    Resource::Var(_) => timings[writer].1,
                    Resource::Flag(..) => timings[writer].1 + timing::FLAG_DELAY,
                    _ => 0,
                };
                follow(writer, latency);
            }
            readers.push(index);
        }
        for resource in writes {
            let (writer, readers) = users.entry(resource).or_default();
            readers.drain(..).chain(writer.replace(index)).for_each(|earlier| follow(earlier, 0));
        }
    }
    for index in (0..nodes.len()).rev() {
        let (issue, latency) = timings[index];
        let chains = nodes[index].successors.iter().map(|&(next, wait)| nodes[next].height + wait);
        // The code after the window is taken to need every result at once.
        let own = match &insts[index] {
            Inst::Send(send) if send.results.is_empty() => 0,
            Inst::Spill { .. } => 0,
            _ => latency,
        };
        nodes[index].height = issue + chains.fold(own, u32::max);
    }
    nodes
}

/// Counts the registers that instructions hold because they went before their turn.
struct Loans<'a> {
    program: &'a Program,
    /// For each instruction, the registers that come into use there.
    born: Vec<SmallVec<[Var; 4]>>,
    /// For each register that dies in the window, the uses that have yet to go.
    uses_left: FxHashMap<Var, u32>,
    /// Each register that came into use early, with the index of its instruction.
    open: Vec<(usize, Var)>,
}

impl<'a> Loans<'a> {
    fn new(program: &'a Program, pressure: &Pressure, window: Range<usize>) -> Self {
        let (mut born, mut uses_left) = (Vec::new(), FxHashMap::default());
        for position in window.clone() {
            let inst = &program.insts[position];
            let starts_here = |&var: &Var| pressure.life(var).is_some_and(|it| it.0 == position);
            born.push(inst.writes().iter().copied().filter(starts_here).collect());
            for &var in inst.reads().iter().chain(inst.writes()) {
                // A part of a response that nothing reads is held all the same.
                if pressure.life(var).is_some_and(|(first, last)| first < last && last < window.end)
                {
                    *uses_left.entry(var).or_default() += 1;
                }
            }
        }
        Self { program, born, uses_left, open: Vec::new() }
    }

    /// The registers that the instruction `index` would borrow.
    fn cost(&self, index: usize) -> u32 {
        self.born[index].iter().map(|&var| self.program.vars[var].registers()).sum()
    }

    /// The registers that are on loan when it is the turn of the instruction `oldest`.
    fn total(&mut self, oldest: usize) -> u32 {
        self.open.retain(|(index, var)| *index > oldest && self.uses_left.get(var) != Some(&0));
        self.open.iter().map(|&(_, var)| self.program.vars[var].registers()).sum()
    }

    fn issue(&mut self, index: usize, inst: &Inst) {
        self.open.extend(self.born[index].iter().map(|&var| (index, var)));
        for &var in inst.reads().iter().chain(inst.writes()) {
            self.uses_left.entry(var).and_modify(|left| *left -= 1);
        }
    }
}

/// The positions of `window` in their new order.
fn schedule(
    program: &Program,
    pressure: &Pressure,
    window: Range<usize>,
    budget: u32,
) -> Vec<usize> {
    let insts = &program.insts[window.clone()];
    let mut nodes = dependences(program, insts);
    let mut loans = Loans::new(program, pressure, window.clone());
    // For each instruction, the most registers that the old order needs from there on.
    let mut peaks: Vec<u32> = window.clone().map(|position| pressure.at(position)).collect();
    (1..peaks.len()).rev().for_each(|index| peaks[index - 1] = peaks[index - 1].max(peaks[index]));
    let mut unblocked: Vec<usize> =
        (0..nodes.len()).filter(|&it| nodes[it].blockers == 0).collect();
    let mut order = Vec::with_capacity(nodes.len());
    let mut clock = 0;
    while let Some(&oldest) = unblocked.iter().min() {
        let spare = budget.saturating_sub(peaks[oldest] + loans.total(oldest));
        let index = (unblocked.iter().copied())
            .filter(|&index| index == oldest || loans.cost(index) <= spare)
            .min_by_key(|&it| (nodes[it].ready_at.max(clock), Reverse(nodes[it].height), it))
            .unwrap_or(oldest);
        unblocked.retain(|&other| other != index);
        clock = clock.max(nodes[index].ready_at) + timing::of(&insts[index], program).0;
        for (next, latency) in std::mem::take(&mut nodes[index].successors) {
            nodes[next].blockers -= 1;
            nodes[next].ready_at = nodes[next].ready_at.max(clock + latency);
            unblocked.extend((nodes[next].blockers == 0).then_some(next));
        }
        loans.issue(index, &insts[index]);
        order.push(window.start + index);
    }
    order
}

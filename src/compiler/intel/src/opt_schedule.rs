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
use crate::mir::{Inst, Opcode, Program, Send, Var};

/// The most instructions that are ordered together.
const WINDOW: usize = 192;

/// The registers that the schedule may fill. The rest are for scalars and for gaps.
const REGISTER_BUDGET: u32 = 108;

/// Rough cycles from the issue of an instruction to its result.
const ALU_LATENCY: u32 = 10;
const MATH_LATENCY: u32 = 20;
const MESSAGE_LATENCY: u32 = 200;

/// The bytes of results that an EU issues in a cycle.
const BYTES_PER_CYCLE: u32 = 16;

/// Runs the pass.
pub fn run(program: &mut Program) {
    let pressure = Pressure::new(program);
    let mut order = Vec::with_capacity(program.insts.len());
    while order.len() < program.insts.len() {
        let start = order.len();
        let length =
            program.insts[start..].iter().take(WINDOW).take_while(|it| can_move(it)).count();
        match length {
            0 => order.push(start),
            _ => order.extend(schedule(program, &pressure, start..start + length)),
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
        _ => false,
    }
}

/// Something whose readers and writers have to stay in order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Resource {
    Var(Var),
    Flag(Flag),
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
            reads.extend(alu.predicate.map(|predicate| Resource::Flag(predicate.flag)));
            writes.extend(alu.flag_write().map(|cond| Resource::Flag(cond.flag)));
        }
        Inst::Send(send) if send.has_effect => writes.push(memory_of(send)),
        Inst::Send(send) => reads.push(memory_of(send)),
        _ => {}
    }
    [reads, writes]
}

/// The cycles that `inst` takes to issue, and then until its result is there.
fn timing(inst: &Inst) -> (u32, u32) {
    let Inst::Alu(alu) = inst else { return (2, MESSAGE_LATENCY) };
    let bytes = alu.dst.map_or(4, |dst| dst.stride.max(4)) * u32::from(alu.lanes.count);
    let latency = if matches!(alu.opcode, Opcode::Math(_)) { MATH_LATENCY } else { ALU_LATENCY };
    (bytes.div_ceil(BYTES_PER_CYCLE), latency)
}

#[derive(Clone, Default)]
struct Node {
    /// The instructions that have to follow, and by how long.
    successors: Vec<(usize, u32)>,
    /// How many that have to go first have not gone yet.
    blockers: u32,
    /// The most responses that are awaited, one after the other, on a chain that starts here.
    height: u32,
    /// When its operands will be there.
    ready_at: u32,
}

fn dependences(insts: &[Inst]) -> Vec<Node> {
    let mut nodes = vec![Node::default(); insts.len()];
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
                let is_result = matches!(resource, Resource::Var(_) | Resource::Flag(_));
                follow(writer, if is_result { timing(&insts[writer]).1 } else { 0 });
            }
            readers.push(index);
        }
        for resource in writes {
            let (writer, readers) = users.entry(resource).or_default();
            readers.drain(..).chain(writer.replace(index)).for_each(|earlier| follow(earlier, 0));
        }
    }
    for index in (0..nodes.len()).rev() {
        let chains = nodes[index]
            .successors
            .iter()
            .map(|&(next, latency)| nodes[next].height + latency / MESSAGE_LATENCY);
        nodes[index].height = chains.max().unwrap_or(0);
    }
    nodes
}

/// The positions of `window` in their new order.
fn schedule(program: &Program, pressure: &Pressure, window: Range<usize>) -> Vec<usize> {
    let mut nodes = dependences(&program.insts[window.clone()]);
    let peak = window.clone().map(|position| pressure.at(position)).max().unwrap_or(0);
    let spare = REGISTER_BUDGET.saturating_sub(peak);
    // An instruction that goes early holds its results for longer, until its old turn comes.
    let cost = |index: usize| pressure.taken_by(window.start + index);
    let mut waiting: Vec<usize> = (0..nodes.len()).collect();
    let mut early: Vec<usize> = Vec::new();
    let mut order = Vec::with_capacity(nodes.len());
    let mut clock = 0;
    while let Some(&oldest) = waiting.first() {
        early.retain(|&index| index > oldest);
        let left = spare.saturating_sub(early.iter().map(|&index| cost(index)).sum());
        let may_go =
            |index: usize| index == oldest || nodes[index].blockers == 0 && cost(index) <= left;
        let urgency =
            |index: usize| (nodes[index].ready_at.max(clock), Reverse(nodes[index].height));
        let place = (0..waiting.len())
            .filter(|&place| may_go(waiting[place]))
            .min_by_key(|&place| urgency(waiting[place]))
            .unwrap_or(0);
        let index = waiting.remove(place);
        clock = clock.max(nodes[index].ready_at) + timing(&program.insts[window.start + index]).0;
        for (next, latency) in std::mem::take(&mut nodes[index].successors) {
            nodes[next].blockers -= 1;
            nodes[next].ready_at = nodes[next].ready_at.max(clock + latency);
        }
        early.push(index);
        order.push(window.start + index);
    }
    order
}

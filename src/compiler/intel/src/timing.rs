//! Rough costs of machine instructions, for choosing between orders and between widths.

use cruller_binary::gen_code::Estimate;
use cruller_hw::Generation;
use cruller_hw::eu::{AluOp, MathFn};

use crate::mir::{Flow, GRF_BYTES, Inst, Opcode, Program};

/// The cycles until a message is answered from a cache.
const MESSAGE_LATENCY: u32 = 140;
/// How much later than its register the flag of a comparison can be read.
pub const FLAG_DELAY: u32 = 4;
const BRANCH_CYCLES: u32 = 8;
const BARRIER_CYCLES: u32 = 90;

/// How often a loop is taken to repeat.
const TRIPS: f64 = 8.0;
/// How much longer twice as many lanes are taken to stay in a loop that they leave one by one.
const STRAGGLING: f64 = 1.15;
/// How often such a loop is taken to repeat. Many only share out a little work among the lanes.
const DIVERGING_TRIPS: f64 = 3.0;

/// The cycles that `inst` takes to issue, and then until its result is there.
pub fn of(inst: &Inst, program: &Program) -> (u32, u32) {
    let alu = match inst {
        Inst::Alu(alu) => alu,
        Inst::Send(send) => {
            let moved = send.payload.iter().flatten().chain(&send.results);
            let registers: u32 = moved.map(|&var| program.vars[var].registers()).sum();
            return (2 + registers, MESSAGE_LATENCY);
        }
        Inst::Spill { .. } | Inst::Fill { .. } => return (4, MESSAGE_LATENCY),
        Inst::Branch(_) | Inst::Wait => return (2, 0),
        Inst::Label(_) => return (0, 0),
    };
    let size = alu.types().map(|ty| ty.bytes() as u32).fold(2, u32::max);
    let cycles = 2 * (size * u32::from(alu.lanes.count)).div_ceil(GRF_BYTES);
    let latency = if program.platform.generation < Generation::Gen8 { 12 } else { 8 };
    match alu.opcode {
        Opcode::Math(MathFn::IntQuotient | MathFn::IntRemainder) => (13 * cycles, 28),
        Opcode::Math(MathFn::Fdiv) => (4 * cycles, 24),
        Opcode::Math(_) => (2 * cycles, 16),
        Opcode::Alu(AluOp::Mach) => (2 * cycles, 2 * latency),
        _ if size == 8 => (2 * cycles, 12),
        _ => (cycles, latency),
    }
}

/// The cycles that a thread of `program` takes.
pub fn estimate(program: &Program) -> Estimate {
    let flow = Flow::new(program);
    let mut ready = vec![0; program.vars.count()];
    let (mut clock, mut flags_ready) = (0, 0);
    let (mut busy, mut lifetime) = (0.0, 0.0);
    let straggling = if program.simd > 16 { STRAGGLING } else { 1.0 };
    let diverging_heads: Vec<usize> = (0..program.insts.len())
        .filter(|&position| flow.wait(position).is_some())
        .filter_map(|position| flow.target(position).filter(|&head| head < position))
        .collect();
    for (position, inst) in program.insts.iter().enumerate() {
        let (issue, latency) = of(inst, program);
        let start = inst.reads().iter().map(|var| ready[var.index()]).fold(clock, u32::max);
        let end = match inst {
            Inst::Branch(_) => start.max(flags_ready) + BRANCH_CYCLES,
            Inst::Wait => start + BARRIER_CYCLES,
            _ => start + issue,
        };
        inst.writes().iter().for_each(|var| ready[var.index()] = end + latency);
        if matches!(inst, Inst::Alu(alu) if alu.flag_write().is_some()) {
            flags_ready = end + latency + FLAG_DELAY;
        }
        let trips = |head| match diverging_heads.contains(&head) {
            true => DIVERGING_TRIPS * straggling,
            false => TRIPS,
        };
        let weight: f64 = flow.heads_around(position).map(trips).product();
        busy += weight * f64::from(issue);
        lifetime += weight * f64::from(end - clock);
        clock = end;
    }
    Estimate { busy: busy as u64, lifetime: lifetime as u64 }
}

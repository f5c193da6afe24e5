//! The model behind `cycles` and `stall_cycles`, which `docs/simulator.md` states.
//!
//! The figures are round numbers for Gen9, not measurements.

use std::ops::{AddAssign, Range};

use cruller_hw::eu::{AluOp, Arf, Dst, Grf, Inst, MathFn, Op, Place, Src, Type};

use super::operand::{destination_span, source_span};

/// The EUs' clock, which turns the kernel's hang timeout into cycles.
pub const CYCLES_PER_MILLISECOND: u64 = 1_150_000;

const ALU_LATENCY: u8 = 10;
const MATH_LATENCY: u8 = 20;
/// The bytes that an FPU takes in one cycle.
const FPU_BYTES: usize = 16;

/// Scoreboard entries: the general registers, then these.
const FLAGS: u8 = Grf::COUNT as u8;
const ACCUMULATOR: u8 = FLAGS + 2;
const OTHER: u8 = FLAGS + 3;
/// Is never written, so it is always ready.
const UNREAD: u8 = FLAGS + 4;
/// Is never read.
const UNWRITTEN: u8 = FLAGS + 5;

/// The cost of an instruction, and the registers that it depends on.
#[derive(Clone, Copy)]
struct Timing {
    issue: u8,
    latency: u8,
    reads: [u8; 7],
    writes: [u8; 3],
}

/// The first and last scoreboard entry of an operand.
fn entries(place: Place, span: Option<Range<usize>>, none: u8) -> [u8; 2] {
    match (place, span) {
        (_, Some(span)) => {
            [span.start, span.end - 1].map(|at| (at / Grf::BYTES).min(Grf::COUNT - 1) as u8)
        }
        (Place::Arf { reg: Arf::Flag(number), .. }, _) => [FLAGS + number % 2; 2],
        (Place::Arf { reg: Arf::Accumulator(_), .. }, _) => [ACCUMULATOR; 2],
        (Place::Null, _) => [none; 2],
        _ => [OTHER; 2],
    }
}

impl Timing {
    /// The timing of `inst`. A message's depends on its addresses, and is added when it runs.
    fn new(inst: &Inst) -> Self {
        let channels = inst.exec_size.channels();
        let mut timing = Self { issue: 2, latency: 0, reads: [UNREAD; 7], writes: [UNWRITTEN; 3] };
        if let Some(predicate) = inst.predicate {
            timing.reads[6] = FLAGS + predicate.flag.code() as u8 / 2;
        }
        match &inst.op {
            Op::Alu(alu) => {
                timing.operands(&alu.dst, &alu.sources, channels);
                let types = || alu.sources.iter().map(Src::ty);
                let size = types().map(Type::bytes).fold(alu.dst.ty.bytes().max(2), usize::max);
                let is_dword = |ty| matches!(ty, Type::D | Type::UD);
                let slow = size == 8 && alu.op != AluOp::Mov
                    || alu.op == AluOp::Mul && types().all(is_dword);
                timing.issue = ((channels * size).div_ceil(FPU_BYTES) << u8::from(slow)) as u8;
                timing.latency = ALU_LATENCY;
                if let Some(cond_mod) = alu.cond_mod.filter(|_| alu.op != AluOp::Sel) {
                    timing.writes[2] = FLAGS + cond_mod.flag.code() as u8 / 2;
                }
                if matches!(alu.op, AluOp::Mac | AluOp::Mach) {
                    timing.reads[5] = ACCUMULATOR;
                }
            }
            Op::Math { function, dst, sources, .. } => {
                use MathFn::*;
                timing.operands(dst, sources, channels);
                timing.latency = MATH_LATENCY;
                timing.issue = channels.div_ceil(2) as u8
                    * match function {
                        IntDivBoth | IntQuotient | IntRemainder => 8,
                        Fdiv | Pow | Invm | Rsqrtm => 2,
                        _ => 1,
                    };
            }
            Op::Branch(_) | Op::Jump(_) | Op::Call { .. } | Op::Return { .. } => timing.issue = 4,
            Op::Send(send) => {
                timing.reads[..2].copy_from_slice(&[
                    send.payload.0,
                    send.second_payload.unwrap_or(send.payload).0,
                ]);
            }
            Op::Wait { .. } | Op::Nop => {}
        }
        timing
    }

    fn operands(&mut self, dst: &Dst, sources: &[Src], channels: usize) {
        let written = entries(dst.place, destination_span(dst, channels), UNWRITTEN);
        self.writes[..2].copy_from_slice(&written);
        for (src, reads) in sources.iter().zip(self.reads.chunks_mut(2)) {
            if let Src::Reg(src) = src {
                reads.copy_from_slice(&entries(src.place, source_span(src, channels), UNREAD));
            }
        }
    }
}

/// What a message costs.
#[derive(Clone, Copy)]
pub struct MessageCost {
    /// The cycles for which it keeps the shared function busy.
    pub issue: u32,
    /// The cycles after that until the response arrives.
    pub latency: u32,
}

/// The cost of consecutive instructions, as far as it does not depend on messages.
#[derive(Clone, Default)]
pub struct Cost {
    pub instructions: u32,
    pub cycles: u32,
    /// `cycles`, and the waits for the results of arithmetic.
    pub duration: u32,
    /// A bit for each general register that is read.
    reads: u128,
    /// For each of those from the lowest, the cycles until it first is.
    delays: Vec<u32>,
}

impl Cost {
    /// Adds the cost of the instructions that follow.
    pub fn extend(&mut self, next: &Self) {
        for (reg, delay) in registers(next.reads).zip(&next.delays) {
            self.read(reg, self.duration + delay);
        }
        self.instructions += next.instructions;
        self.cycles += next.cycles;
        self.duration += next.duration;
    }

    fn read(&mut self, reg: usize, delay: u32) {
        if self.reads & 1 << reg == 0 {
            self.delays.insert(self.place(reg), delay);
            self.reads |= 1 << reg;
        }
    }

    /// Where `delays` has `reg`.
    #[inline(always)]
    fn place(&self, reg: usize) -> usize {
        (self.reads & ((1 << reg) - 1)).count_ones() as usize
    }
}

/// The registers whose bits are set, from the lowest.
#[inline(always)]
fn registers(mut set: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}

/// Finds the waits for arithmetic once, by issuing instructions in the order of the code.
pub struct Pipeline {
    ready: [u32; 256],
    clock: u32,
}

impl Pipeline {
    /// The pipeline before the first instruction.
    pub fn new() -> Self {
        Self { ready: [0; _], clock: 0 }
    }

    /// The cost of the next instruction.
    pub fn issue(&mut self, inst: &Inst) -> Cost {
        let Timing { issue, latency, reads, writes } = Timing::new(inst);
        let ready =
            reads.iter().fold(self.clock, |ready, &at| ready.max(self.ready[usize::from(at)]));
        let wait = ready - self.clock;
        self.clock = ready + u32::from(issue);
        for at in writes {
            self.ready[usize::from(at)] = self.clock + u32::from(latency);
        }
        let (cycles, duration) = (issue.into(), wait + u32::from(issue));
        let mut cost = Cost { instructions: 1, cycles, duration, ..Cost::default() };
        reads.into_iter().filter(|&at| at < FLAGS).for_each(|at| cost.read(at.into(), wait));
        cost
    }
}

/// When the responses to a thread's messages arrive.
pub struct Scoreboard {
    ready: [u64; Grf::COUNT],
    /// A bit for each register whose response no instruction has waited for yet.
    awaited: u128,
}

impl Scoreboard {
    /// No response is awaited.
    pub fn new() -> Self {
        Self { ready: [0; _], awaited: 0 }
    }

    /// Forgets the responses, for a new thread.
    pub fn reset(&mut self) {
        self.awaited = 0;
    }

    /// The time at which instructions that could start at `clock` have been issued.
    #[inline(always)]
    pub fn issue(&mut self, cost: &Cost, mut clock: u64) -> u64 {
        for reg in registers(self.awaited & cost.reads) {
            let ready = self.ready[reg % Grf::COUNT];
            if ready > clock {
                clock = clock.max(ready.saturating_sub(cost.delays[cost.place(reg)].into()));
            }
        }
        self.awaited &= !cost.reads;
        clock + u64::from(cost.duration)
    }

    /// Awaits a response in the `response` registers at `time`.
    #[inline(always)]
    pub fn expect(&mut self, response: Range<usize>, time: u64) {
        self.awaited |= u128::from((1u64 << response.len()) - 1) << (response.start % Grf::COUNT);
        for reg in response {
            self.ready[reg % Grf::COUNT] = time;
        }
    }
}

/// What threads executed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counters {
    pub instructions: u64,
    pub cycles: u64,
    /// Cycles spent waiting for a register, whether or not other threads could use them.
    pub waiting: u64,
    pub sends: u64,
    pub scratch_sends: u64,
}

impl AddAssign for Counters {
    fn add_assign(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.cycles += other.cycles;
        self.waiting += other.waiting;
        self.sends += other.sends;
        self.scratch_sends += other.scratch_sends;
    }
}

impl Counters {
    /// The cycles in which an EU that holds `resident` threads like these has nothing to issue.
    pub fn stall_cycles(&self, resident: u64) -> u64 {
        self.waiting.saturating_sub((resident - 1) * self.cycles) / resident
    }
}

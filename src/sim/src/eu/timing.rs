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
#[derive(Clone, Copy, Default)]
pub struct Timing {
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
    pub fn new(inst: &Inst) -> Self {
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
            Op::Send(_) | Op::Wait { .. } | Op::Nop => {}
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

/// When each register of a thread is ready.
pub struct Scoreboard([u64; 256]);

impl Scoreboard {
    /// Every register is ready.
    pub fn new() -> Self {
        Self([0; _])
    }

    /// Makes every register ready, for a new thread.
    pub fn reset(&mut self) {
        self.0[..usize::from(UNWRITTEN)].fill(0);
    }

    /// Issues an instruction at `clock` or as soon as its sources are ready. Returns its cost.
    #[inline(always)]
    pub fn issue(&mut self, timing: &Timing, clock: &mut u64) -> u64 {
        let ready = timing.reads.iter().fold(0, |ready, &at| self.0[usize::from(at)].max(ready));
        *clock = ready.max(*clock) + u64::from(timing.issue);
        for at in timing.writes {
            self.0[usize::from(at)] = *clock + u64::from(timing.latency);
        }
        timing.issue.into()
    }

    /// Issues a message that reads the `payloads` registers and fills the `response` ones.
    #[inline]
    pub fn send(
        &mut self,
        payloads: [Range<usize>; 2],
        response: Range<usize>,
        cost: MessageCost,
        clock: &mut u64,
    ) {
        for payload in payloads {
            *clock = self.0[payload].iter().fold(*clock, |clock, &ready| clock.max(ready));
        }
        *clock += u64::from(cost.issue);
        self.0[response].fill(*clock + u64::from(cost.latency));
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

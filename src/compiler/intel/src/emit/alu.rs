//! Arithmetic: cuts each instruction to a width that the EU allows, and writes its regions.

use cruller_hw::Generation;
use cruller_hw::device::Platform;
use cruller_hw::eu::{
    self, AluOp, Arf, Dst, Grf, Imm, MathFn, Op, Place, RegSrc, Region, Sources, ThreadControl,
    Type,
};
use cruller_hw::workaround::arithmetic::{
    DOUBLES_AS_HALVES, FOUR_DOUBLES, NARROW_COMPARE, NARROW_INTEGER_DIVISION, NARROW_THREE_SOURCE,
    REPEAT_CONVERTED_SOURCE, SWITCH_ON_COMPARE, TWO_REGISTER_SOURCES,
};

use super::{Emitter, instruction};
use crate::mir::{Alu, GRF_BYTES, Inst, Lanes, Opcode, Reg, Src};

/// The dwords that the accumulator holds.
const ACCUMULATOR_LANES: u8 = 8;

/// The most lanes that one EU instruction can do `alu` for.
fn width(alu: &Alu, platform: &Platform) -> u8 {
    let regs = || alu.srcs.iter().filter_map(|src| src.reg()).chain(alu.dst);
    // No operand may span more than two registers, nor would if it were packed.
    let widest = regs().map(|reg| reg.stride.max(reg.ty.bytes() as u32)).max().unwrap_or(1);
    let two_registers = (2 * GRF_BYTES / widest) as u8;
    // Haswell should do without the limits of Ivy Bridge, but Beignet proves only what keeps them.
    let is_haswell = platform.generation == Generation::Gen75;
    let most = match alu.opcode {
        _ if alu.has_type(Type::DF) && FOUR_DOUBLES.is_on(platform) => 4,
        _ if alu.has_type(Type::HF) => 8,
        Opcode::Math(MathFn::IntQuotient | MathFn::IntRemainder)
            if NARROW_INTEGER_DIVISION.is_on(platform) =>
        {
            8
        }
        Opcode::Alu(AluOp::Mach) => ACCUMULATOR_LANES,
        Opcode::Alu(AluOp::Cmp)
            if widest >= 4 && (is_haswell || NARROW_COMPARE.is_on(platform)) =>
        {
            8
        }
        Opcode::Alu(AluOp::Mad) if is_haswell || NARROW_THREE_SOURCE.is_on(platform) => {
            two_registers / 2
        }
        _ => two_registers,
    };
    let count = alu.lanes.count.min(most);
    if has_short_source(alu, count) && TWO_REGISTER_SOURCES.is_on(platform) {
        count / 2
    } else {
        count
    }
}

/// Whether, for `count` lanes, the result spans two registers and a source lies in one.
fn has_short_source(alu: &Alu, count: u8) -> bool {
    let spans_two = |reg: Reg| reg.stride * u32::from(count) > GRF_BYTES;
    let Some(dst) = alu.dst.filter(|&dst| spans_two(dst)) else { return false };
    let is_packed_integer = |reg: Reg, bytes| {
        !reg.ty.is_float() && (reg.ty.bytes(), reg.stride as usize) == (bytes, bytes)
    };
    // The manual exempts any source of packed words, but Intel's drivers rely only on the first.
    let is_exempt = |position, src: Reg| {
        src.is_uniform() || position == 0 && is_packed_integer(src, 2) && is_packed_integer(dst, 4)
    };
    (alu.srcs.iter().enumerate()).any(|(position, src)| {
        src.reg().is_some_and(|src| !spans_two(src) && !is_exempt(position, src))
    })
}

/// The region that reads `reg` for `count` lanes. No row may cross into another register.
pub(super) fn region(reg: Reg, count: u8) -> Region {
    let step = (reg.stride / reg.ty.bytes() as u32) as u8;
    match step {
        _ if count == 1 => Region::SCALAR,
        0 => Region::SCALAR,
        1 | 2 | 4 => {
            let width = count.min((GRF_BYTES / reg.stride) as u8);
            Region::new(width * step, width, step)
        }
        _ => Region::new(step, 1, 0),
    }
}

/// Like [`region`], for an instruction that has two channels for each lane.
fn region_of_halves(reg: Reg, count: u8, platform: &Platform) -> Region {
    match reg.ty {
        Type::DF if reg.is_uniform() => Region::new(0, 2, 1),
        Type::DF => Region::new(8, 8, 1),
        _ if !reg.is_uniform() && REPEAT_CONVERTED_SOURCE.is_on(platform) => {
            Region::new((reg.stride / reg.ty.bytes() as u32) as u8, 2, 0)
        }
        _ => region(reg, count),
    }
}

/// The lanes of an [`Alu`] that one EU instruction covers.
#[derive(Clone, Copy)]
struct Part {
    /// How many lanes come before them.
    done: u8,
    count: u8,
    /// Whether the instruction has two channels for each lane.
    in_halves: bool,
}

impl Emitter<'_> {
    pub(super) fn alu(&mut self, inst: &Inst, alu: &Alu) {
        let ends = inst.as_copy(&self.program.vars);
        if ends
            .is_some_and(|(dst, src)| self.allocation.address(dst) == self.allocation.address(src))
        {
            return;
        }
        match alu.opcode {
            Opcode::Alu(_) | Opcode::Math(_) => self.in_parts(alu),
            Opcode::Shuffle => self.shuffle(alu),
            Opcode::MoveToRow => self.move_to_row(alu),
            Opcode::Ballot => self.ballot(alu),
        }
    }

    /// Emits an operation that the EU has.
    pub(super) fn in_parts(&mut self, alu: &Alu) {
        let platform = self.program.platform;
        let count = width(alu, platform);
        let in_halves = alu.has_type(Type::DF) && DOUBLES_AS_HALVES.is_on(platform);
        for done in (0..alu.lanes.count).step_by(count.into()) {
            self.part(alu, Part { done, count, in_halves });
        }
    }

    fn part(&mut self, alu: &Alu, part: Part) {
        let sources = match alu.srcs[..] {
            [a] => Sources::One([a].map(|src| self.source(src, part))),
            [a, b] => Sources::Two([a, b].map(|src| self.source(src, part))),
            [a, b, c] => Sources::Three([a, b, c].map(|src| self.source(src, part))),
            _ => unreachable!("an instruction has one to three sources"),
        };
        let (dst, saturate) = (self.destination(alu, part), alu.saturate);
        let is_high_product = alu.opcode == AluOp::Mach.into();
        let op = match alu.opcode {
            Opcode::Alu(op) => Op::Alu(eu::Alu {
                saturate,
                cond_mod: alu.cond,
                acc_write: is_high_product,
                ..eu::Alu::new(op, dst, sources)
            }),
            Opcode::Math(function) => {
                Op::Math { function, dst, sources, saturate, early_out: None }
            }
            Opcode::Shuffle | Opcode::MoveToRow | Opcode::Ballot => {
                unreachable!("it is no single instruction")
            }
        };
        // Without mask or flag, the first group of channels serves, and Gen7 allows it everywhere.
        let has_place = alu.lanes.masked || alu.predicate.is_some() || alu.cond.is_some();
        let lanes = Lanes {
            first: if has_place { alu.lanes.first + part.done } else { 0 },
            count: part.count << u8::from(part.in_halves),
            ..alu.lanes
        };
        if is_high_product {
            self.start_product(alu, part, lanes);
        }
        let mut inst = eu::Inst { predicate: alu.predicate, ..instruction(lanes, op) };
        if alu.opcode == AluOp::Cmp.into()
            && alu.dst.is_none()
            && SWITCH_ON_COMPARE.is_on(self.program.platform)
        {
            inst.hints.thread = Some(ThreadControl::Switch);
        }
        self.insts.push(inst);
    }

    /// Leaves in the accumulator what a `mach` completes: the product with src1's low word.
    fn start_product(&mut self, alu: &Alu, part: Part, lanes: Lanes) {
        let [whole, word] = [alu.srcs[0], alu.srcs[1].word(0)].map(|src| self.source(src, part));
        let accumulator = Dst::new(Arf::Accumulator(0), whole.ty(), 1);
        self.push(
            lanes,
            Op::Alu(eu::Alu::new(AluOp::Mul, accumulator, Sources::Two([whole, word]))),
        );
    }

    pub(super) fn place(&self, reg: Reg, lane: u8) -> Place {
        let offset = reg.starting_at(lane).offset % self.program.vars[reg.var].bytes;
        Grf(0).at((self.allocation.address(reg.var) + offset) as usize)
    }

    /// `src` for `count` lanes, after `done` others.
    pub(super) fn source_from(&self, src: Src, done: u8, count: u8) -> eu::Src {
        self.source(src, Part { done, count, in_halves: false })
    }

    fn source(&self, src: Src, Part { done, count, in_halves }: Part) -> eu::Src {
        match src {
            Src::Reg { reg, negate, abs } => {
                let region = match in_halves {
                    true => region_of_halves(reg, count, self.program.platform),
                    false => region(reg, count),
                };
                RegSrc { negate, abs, ..RegSrc::new(self.place(reg, done), reg.ty, region) }.into()
            }
            Src::Imm(imm) => imm.into(),
            Src::IfUpper(_) => Imm::UD(0).into(),
            Src::SpillBytes => Imm::UD(self.memory.arrays_offset).into(),
        }
    }

    fn destination(&self, alu: &Alu, part: Part) -> Dst {
        let Some(dst) = alu.dst else {
            // Even the null register must not be packed bytes, nor narrower than a source.
            let types = alu.srcs.iter().rev().map(|src| src.ty()).filter(|ty| ty.bytes() > 1);
            return Dst::new(Place::Null, types.max_by_key(|ty| ty.bytes()).unwrap_or(Type::W), 1);
        };
        // A scalar too needs a stride that matches the widest source.
        let widest =
            alu.srcs.iter().map(|src| src.ty().bytes()).fold(dst.stride as usize, usize::max);
        let stride = if part.in_halves { 1 } else { (widest / dst.ty.bytes()).max(1) };
        Dst::new(self.place(dst, part.done), dst.ty, stride as u8)
    }
}

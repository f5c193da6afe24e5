//! Arithmetic: cuts each instruction to a width that the EU allows, and writes its regions.

use cruller_hw::eu::{self, Dst, Grf, Imm, MathFn, Op, Place, RegSrc, Region, Sources, Type};

use super::{Emitter, instruction};
use crate::mir::{Alu, GRF_BYTES, Inst, Lanes, Opcode, Reg, Src};

/// The most lanes that one EU instruction can do `alu` for.
fn width(alu: &Alu) -> u8 {
    let regs = || alu.srcs.iter().filter_map(|src| src.reg()).chain(alu.dst);
    // No operand may span more than two registers, nor would if it were packed.
    let widest = regs().map(|reg| reg.stride.max(reg.ty.bytes() as u32)).max().unwrap_or(1);
    let is_narrow = matches!(alu.opcode, Opcode::Math(MathFn::IntQuotient | MathFn::IntRemainder))
        || regs().any(|reg| reg.ty == Type::HF);
    let most = if is_narrow { 8 } else { (2 * GRF_BYTES / widest) as u8 };
    alu.lanes.count.min(most)
}

/// The region that reads `reg` for `count` lanes. No row may cross into another register.
fn region(reg: Reg, count: u8) -> Region {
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

impl Emitter<'_> {
    pub(super) fn alu(&mut self, inst: &Inst, alu: &Alu) {
        let ends = inst.as_copy(&self.program.vars);
        if ends
            .is_some_and(|(dst, src)| self.allocation.address(dst) == self.allocation.address(src))
        {
            return;
        }
        let count = width(alu);
        for done in (0..alu.lanes.count).step_by(count.into()) {
            let sources = match alu.srcs[..] {
                [a] => Sources::One([a].map(|src| self.source(src, done, count))),
                [a, b] => Sources::Two([a, b].map(|src| self.source(src, done, count))),
                [a, b, c] => Sources::Three([a, b, c].map(|src| self.source(src, done, count))),
                _ => unreachable!("an instruction has one to three sources"),
            };
            let (dst, saturate) = (self.destination(alu, done), alu.saturate);
            let op = match alu.opcode {
                Opcode::Alu(op) => Op::Alu(eu::Alu {
                    saturate,
                    cond_mod: alu.cond,
                    ..eu::Alu::new(op, dst, sources)
                }),
                Opcode::Math(function) => {
                    Op::Math { function, dst, sources, saturate, early_out: None }
                }
            };
            let lanes = Lanes { first: alu.lanes.first + done, count, ..alu.lanes };
            self.insts.push(eu::Inst { predicate: alu.predicate, ..instruction(lanes, op) });
        }
    }

    fn place(&self, reg: Reg, lane: u8) -> Place {
        Grf(0).at((self.allocation.address(reg.var) + reg.starting_at(lane).offset) as usize)
    }

    fn source(&self, src: Src, lane: u8, count: u8) -> eu::Src {
        match src {
            Src::Reg { reg, negate, abs } => {
                let plain = RegSrc::new(self.place(reg, lane), reg.ty, region(reg, count));
                RegSrc { negate, abs, ..plain }.into()
            }
            Src::Imm(imm) => imm.into(),
            Src::SpillBytes => Imm::UD(self.allocation.spill_bytes).into(),
        }
    }

    fn destination(&self, alu: &Alu, lane: u8) -> Dst {
        let Some(dst) = alu.dst else {
            // Even the null register must not be packed bytes, nor narrower than a source.
            let types = alu.srcs.iter().rev().map(|src| src.ty()).filter(|ty| ty.bytes() > 1);
            return Dst::new(Place::Null, types.max_by_key(|ty| ty.bytes()).unwrap_or(Type::W), 1);
        };
        // A scalar too needs a stride that matches the widest source.
        let widest =
            alu.srcs.iter().map(|src| src.ty().bytes()).fold(dst.stride as usize, usize::max);
        Dst::new(self.place(dst, lane), dst.ty, (widest / dst.ty.bytes()).max(1) as u8)
    }
}

//! Fits the 64-bit operands of an instruction to what the GPU allows.

use cruller_hw::eu::AluOp;
use cruller_hw::eu::Type::{D, DF, UD, UQ};
use cruller_hw::workaround::arithmetic::QWORD_REGIONS;

use super::Selector;
use crate::mir::{Alu, GRF_BYTES, Lanes, Reg, Src};

impl Selector<'_> {
    /// Changes `alu`, after emitting any moves that this takes.
    pub(super) fn legalise(&mut self, alu: &mut Alu) {
        if alu.types().all(|ty| ty.bytes() < 8) {
            return;
        }
        if !self.platform.has_int64 {
            move_as_doubles(alu);
        }
        if QWORD_REGIONS.is_on(self.platform) {
            for src in &mut alu.srcs {
                if let Src::Reg { reg, .. } = src
                    && !reg.is_uniform()
                    && (reg.stride, reg.offset % GRF_BYTES) != (8, 0)
                {
                    *reg = self.spread(alu.lanes, *reg);
                }
            }
        }
    }

    /// A copy of `narrow` with each element in the low dword of a qword.
    fn spread(&mut self, lanes: Lanes, narrow: Reg) -> Reg {
        let ty = match narrow.ty {
            ty if ty.bytes() == 4 => ty,
            ty if ty.is_signed() => D,
            _ => UD,
        };
        let spread = self.temp(lanes, UQ).retype(ty);
        self.mov_to(lanes, spread, narrow, false);
        spread
    }
}

/// Where the only 64-bit values are doubles, that is the type in which their bits are copied.
fn move_as_doubles(alu: &mut Alu) {
    let copies = alu.opcode == AluOp::Mov.into() || alu.predicate.is_some();
    if copies && alu.types().all(|ty| ty == UQ) {
        let sources = alu.srcs.iter_mut().filter_map(|src| match src {
            Src::Reg { reg, .. } => Some(reg),
            Src::Imm(_) | Src::SpillBytes | Src::IfUpper(_) => None,
        });
        sources.chain(&mut alu.dst).for_each(|reg| reg.ty = DF);
    }
}

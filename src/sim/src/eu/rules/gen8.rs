//! The rules of Broadwell and Cherryview, and those of the low-power parts from Gen8 on.

use cruller_hw::eu::{Alu, AluOp, Dst, DstRegion, Grf, MathFn, Op, Place, Region, Src, Type};

use super::{Check, is_dword, mixes_floats, registers};
use crate::eu::alu::has_modifier;
use crate::eu::operand::{
    destination_registers, destination_stride, grf_offset, is_accumulator, source_element,
    source_offsets,
};

impl Check<'_> {
    pub(super) fn gen8(&mut self) {
        match &self.inst.op {
            Op::Alu(alu) => self.gen8_alu(alu),
            Op::Math { function, dst, sources, .. } => {
                self.forbid(
                    *function == MathFn::IntDivBoth,
                    "a division that gives both quotient and remainder can hang (BDW WA)",
                );
                self.forbid(mixes_floats(dst, sources), "math cannot mix float types (CHV WA)");
                self.forbid(
                    dst.ty == Type::HF && !self.has_mixed_floats(),
                    "Broadwell has no math on halves (Mesa)",
                );
            }
            Op::Jump(_) => {
                self.forbid(self.inst.channel_offset != 0, "jmpi cannot use QtrCtrl (BDW WA)");
            }
            _ => {}
        }
    }

    fn gen8_alu(&mut self, alu: &Alu) {
        let Alu { op, dst, sources, .. } = alu;
        let is_macro = *op == AluOp::Mach || *op == AluOp::Mul && is_accumulator(dst.place);
        self.forbid(
            is_macro && !dst.ty.is_float() && has_modifier(&sources[1]),
            "src1 of mul and mach through the accumulator takes no modifier (BDW WA)",
        );
        self.forbid(*op == AluOp::Smov && dst.ty.bytes() == 1, "smov cannot move bytes (BDW WA)");
        self.forbid(
            *op != AluOp::Mov && mixes_floats(dst, sources) && !self.has_mixed_floats(),
            "on Broadwell only mov can mix halves and floats (Mesa)",
        );
        self.forbid(
            alu.acc_write && dst.ty == Type::HF && self.inst.channel_offset >= 16,
            "AccWrEn cannot reach acc1 with halves (BDW WA)",
        );
    }

    pub(super) fn low_power(&mut self, alu: &Alu) {
        let Alu { op, dst, sources, .. } = alu;
        let types = || sources.iter().map(Src::ty);
        if types().chain([dst.ty]).any(|ty| ty.bytes() == 8)
            || *op == AluOp::Mul && types().all(is_dword)
        {
            self.quadword_lanes(alu);
        }
        self.forbid(
            *op == AluOp::Sel
                && mixes_floats(dst, sources)
                && (dst.ty, destination_stride(dst)) == (Type::HF, 1),
            "sel on mixed floats cannot write packed halves (IGC)",
        );
        self.overlap(dst, sources);
    }

    /// These parts have no path that moves data between the 64-bit lanes of such an instruction.
    fn quadword_lanes(&mut self, alu: &Alu) {
        let Alu { op, dst, sources, acc_write, .. } = alu;
        let places = || registers(sources).map(|src| src.place).chain([dst.place]);
        self.forbid(
            places().any(|place| matches!(place, Place::Indirect { .. })),
            "64-bit types and products of dwords cannot be indirect on an Atom (BXT 6)",
        );
        self.forbid(
            *acc_write || *op == AluOp::Mac || places().any(|at| matches!(at, Place::Arf { .. })),
            "64-bit types and products of dwords cannot use architecture registers on an Atom \
             (BXT 6)",
        );
        self.forbid(
            self.inst.hints.no_dependency_check || self.inst.hints.no_dependency_clear,
            "64-bit types and products of dwords cannot have dependency hints on an Atom (BXT 6)",
        );
        if sources.len() == 3 || !matches!(dst.region, DstRegion::Stride(_)) {
            return;
        }
        let step = destination_stride(dst) * dst.ty.bytes();
        let channels = self.channels;
        for src in registers(sources) {
            let Region::Strided { vertical, width, horizontal } = src.region else { continue };
            if (0..channels).all(|channel| source_element(src, channel) == 0) {
                continue;
            }
            let stride = usize::from(if width == 1 { vertical } else { horizontal });
            self.forbid(
                stride * src.ty.bytes() != step
                    || !step.is_multiple_of(8)
                    || width > 1 && vertical != width * horizontal,
                "64-bit types and products of dwords need the same stride of whole qwords in \
                 source and destination on an Atom (BXT 6)",
            );
            let offsets = grf_offset(src.place).zip(grf_offset(dst.place));
            self.forbid(
                offsets.is_some_and(|(from, to)| from % Grf::BYTES != to % Grf::BYTES),
                "64-bit types and products of dwords need the same offset in source and \
                 destination on an Atom (BXT 6)",
            );
        }
    }

    fn overlap(&mut self, dst: &Dst, sources: &[Src]) {
        let Some(start) = grf_offset(dst.place) else { return };
        if destination_registers(dst, self.channels) < 2 {
            return;
        }
        let channels = self.channels;
        let mut second_halves = registers(sources)
            .filter_map(|src| source_offsets(src, channels))
            .flat_map(|offsets| offsets.into_iter().skip(channels / 2));
        self.forbid(
            second_halves.any(|at| at / Grf::BYTES == start / Grf::BYTES),
            "the second half of a source cannot be in the destination's first register on an \
             Atom (BXT, special restrictions)",
        );
    }
}

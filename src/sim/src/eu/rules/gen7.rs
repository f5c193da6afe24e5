//! The rules of Ivy Bridge, Bay Trail and Haswell, beyond those of every part.
//!
//! Haswell's instruction volume is not among the sources. It is held to Ivy Bridge's rules,
//! except those that Mesa lifts for it. The manual forbids a condition on a move that converts,
//! but Mesa relies on it, so that is no rule here.

use cruller_hw::Generation;
use cruller_hw::eu::{
    Alu, AluOp, Arf, BranchOp, Dst, DstRegion, Grf, Inst, Op, Place, RegSrc, Region, Src, Type,
};

use super::{Check, is_dword, registers, switches};
use crate::eu::halves::has_double;
use crate::eu::operand::{
    destination_registers, destination_stride, is_accumulator, source_element, source_offsets,
};
use crate::eu::program::second_half_shift;

/// The size of `a0`.
const ADDRESS_BYTES: usize = 16;

impl Check<'_> {
    pub(super) fn gen7(&mut self) {
        let has_double = matches!(&self.inst.op, Op::Alu(alu) if has_double(alu));
        let sets_flag = matches!(&self.inst.op, Op::Alu(alu) if alu.cond_mod.is_some());
        let uses_offset = !self.inst.no_mask || self.inst.predicate.is_some() || sets_flag;
        self.forbid(
            uses_offset && !self.inst.channel_offset.is_multiple_of(8) && !has_double,
            "only an instruction on doubles can use NibCtrl (IVB 5.2.3)",
        );
        match &self.inst.op {
            Op::Alu(alu) => {
                self.gen7_operands(&alu.dst, &alu.sources);
                self.gen7_alu(alu);
                self.gen7_accumulators(alu);
                match self.platform.generation {
                    Generation::Gen7 => self.ivy_bridge(alu),
                    _ => self.forbid(
                        matches!(alu.op, AluOp::Bfi1 | AluOp::Bfi2) && self.channels > 8,
                        "bfi1 and bfi2 have at most 8 channels on Haswell (Mesa)",
                    ),
                }
            }
            Op::Math { dst, sources, .. } => {
                self.gen7_operands(dst, sources);
                self.forbid(
                    sources.iter().any(|src| matches!(src, Src::Imm(_))),
                    "math takes no immediate before Gen8 (IVB 6.41)",
                );
                self.forbid(
                    destination_stride(dst) != 1,
                    "math needs a packed destination before Gen8 (Mesa)",
                );
            }
            Op::Send(_) => self.forbid(
                self.inst.hints.thread.is_some(),
                "send takes no thread control (IVB 6.56)",
            ),
            Op::Jump(_) => self.forbid(!self.inst.no_mask, "jmpi needs NoMask (IVB 6.34)"),
            Op::Branch(branch) => self.forbid(
                matches!(branch.op, BranchOp::Brc | BranchOp::Brd) && !switches(self.inst),
                "brc and brd need Switch (IVB 6.12, 6.13)",
            ),
            Op::Call { .. } => self.forbid(
                self.platform.generation == Generation::Gen7 && self.channels != 2,
                "call has an execution size of 2 (IVB 6.15)",
            ),
            _ => {}
        }
    }

    /// The rules on an instruction that counts halves, as it is encoded.
    pub(super) fn halves(&mut self, encoded: &Inst, alu: &Alu) {
        let is_paired = |src: &RegSrc| match src.region {
            Region::Strided { vertical, width, horizontal } => {
                horizontal == 1 && width > 1 && vertical != 1
            }
            _ => true,
        };
        let mut doubles = registers(&alu.sources).filter(|src| src.ty == Type::DF);
        self.forbid(
            encoded.exec_size.channels() == 1
                || alu.dst.ty == Type::DF && destination_stride(&alu.dst) != 1
                || alu.sources.len() < 3 && !doubles.all(is_paired),
            "sizes and regions of doubles count pairs of 32-bit halves (IVB 3.3.9, 5A)",
        );
        self.forbid(
            registers(&alu.sources).any(|src| matches!(src.region, Region::Rows { .. })),
            "doubles cannot have an address for each row on Ivy Bridge (Mesa)",
        );
        self.forbid(
            self.channels > 4
                && (self.inst.predicate.is_some() || alu.cond_mod.is_some())
                && !(alu.op == AluOp::Sel && self.inst.predicate.is_none()),
            "both halves of an instruction on eight doubles share four flag bits (Mesa)",
        );
    }

    fn gen7_operands(&mut self, dst: &Dst, sources: &[Src]) {
        let shift = second_half_shift(self.platform, self.inst);
        self.forbid(
            shift.is_some() && !self.inst.no_mask,
            match (shift, self.channels) {
                (_, 32) => "both halves of SIMD32 take the low 16 mask bits (IVB 3.3.9, 7B)",
                (Some(0), _) => "both registers of doubles take the same four mask bits (Mesa)",
                _ => "a second destination register takes the next 8 mask bits, or 4 (Mesa)",
            },
        );
        let is_wide = destination_registers(dst, self.channels) > 1;
        for src in registers(sources) {
            if is_wide {
                self.source_of_two_registers(src, dst, sources.len());
            }
            let last = (0..self.channels).map(|channel| source_element(src, channel)).max();
            self.architecture_register(src.place, (last.unwrap_or(0) + 1) * src.ty.bytes());
            if let (Place::Indirect { word, .. }, Region::Rows { width, .. }) =
                (src.place, src.region)
            {
                let rows = self.channels.div_ceil(width.into());
                self.forbid(
                    rows > 8 || !usize::from(word).is_multiple_of(rows),
                    "the rows' addresses must be an aligned group of a0's 8 words (IVB 3.3.3.4)",
                );
                self.forbid(
                    is_wide,
                    "an address for each row needs a destination in one register (IVB 3.3.9, 6D)",
                );
            }
        }
        let last = (self.channels - 1) * destination_stride(dst);
        self.architecture_register(dst.place, (last + 1) * dst.ty.bytes());
    }

    fn architecture_register(&mut self, place: Place, bytes: usize) {
        let Place::Arf { reg, offset } = place else { return };
        self.forbid(
            reg == Arf::Address && usize::from(offset) + bytes > ADDRESS_BYTES,
            "a0 has only 8 words before Gen8 (IVB 3.3.3.4)",
        );
        self.forbid(
            reg == Arf::ChannelEnable,
            "ce does not show the enabled channels before Gen8 (IVB 3.3.3.1; Mesa)",
        );
    }

    /// Hardware runs such an instruction twice, and adds one to each register's number.
    fn source_of_two_registers(&mut self, src: &RegSrc, dst: &Dst, sources: usize) {
        let Some(offsets) = source_offsets(src, self.channels) else { return };
        let (first, second) = offsets.split_at(self.channels / 2);
        let register = offsets[0] / Grf::BYTES;
        if offsets.iter().all(|at| at / Grf::BYTES == register) {
            // A scalar double of Ivy Bridge is a pair of halves to the hardware.
            let is_pair = self.platform.generation == Generation::Gen7 && src.ty == Type::DF;
            let is_scalar = offsets.iter().all(|&at| at == offsets[0]) && !is_pair;
            let widens_words = src.ty.bytes() == 2
                && src.region.is_packed(self.inst.exec_size)
                && (dst.ty.bytes(), destination_stride(dst)) == (4, 1);
            return self.forbid(
                !is_scalar && !widens_words,
                "a destination in two registers needs sources in two, except scalars and packed \
                 words (IVB 3.3.9, 3E)",
            );
        }
        self.forbid(
            first.iter().any(|at| at / Grf::BYTES != register)
                || second.iter().any(|at| at / Grf::BYTES == register)
                || sources > 1 && second[0] != first[0] + Grf::BYTES,
            "each destination register must come from one source register, at the same offset \
             (IVB 3.3.9, 3D)",
        );
    }

    fn gen7_alu(&mut self, alu: &Alu) {
        use AluOp::*;
        let Alu { op, dst, sources, cond_mod, .. } = alu;
        let is_word = |ty| matches!(ty, Type::W | Type::UW);
        self.forbid(
            self.channels == 32 && (cond_mod.is_some() || *op == Sel),
            "a condition or sel cannot have 32 channels (IVB 3.3.9, 7C; 6.55)",
        );
        self.forbid(
            matches!(op, Cmp | Cmpn) && dst.place == Place::Null && !switches(self.inst),
            "a comparison to the null register needs Switch (IVB 6.17)",
        );
        self.forbid(
            *op == Lzd && registers(sources).any(|src| src.ty.is_signed() && !src.abs),
            "lzd takes a signed source only with abs (IVB 6.37)",
        );
        self.forbid(
            *op == Mac && sources.iter().any(|src| is_dword(src.ty())),
            "mac takes no dwords (IVB 6.38)",
        );
        self.forbid(
            *op == F16To32 && !(is_word(sources[0].ty()) && dst.ty == Type::F),
            "f16to32 converts a word to a float (IVB 6.26)",
        );
        let fills_dword = matches!(dst.region, DstRegion::Mask(_)) && dst.ty == Type::UD;
        self.forbid(
            *op == F32To16 && !((is_word(dst.ty) || fills_dword) && sources[0].ty() == Type::F),
            "f32to16 converts a float to a word (IVB 6.27)",
        );
    }

    fn gen7_accumulators(&mut self, alu: &Alu) {
        use AluOp::*;
        let is_read = registers(&alu.sources).any(|src| is_accumulator(src.place));
        let is_named = is_accumulator(alu.dst.place);
        let is_written = is_named || alu.acc_write;
        let is_forbidden = match alu.op {
            Bfe | Bfi1 | Bfi2 | Bfrev | Cbit | Fbh | Fbl | F16To32 | F32To16 | Rndd | Rnde
            | Rndu | Rndz => is_read || is_written,
            Cmp | Cmpn | Lzd | Shl => is_written,
            Mul => is_read,
            Addc | Subb | Mach => is_named,
            Mov => is_read && is_named,
            _ => false,
        };
        self.forbid(is_forbidden, "this operation cannot use the accumulator so (IVB chapter 6)");
        self.forbid(alu.op == Mach && !alu.acc_write, "mach needs AccWrEn (IVB 6.39)");
    }

    fn ivy_bridge(&mut self, alu: &Alu) {
        let Alu { op, dst, sources, .. } = alu;
        let widest = sources.iter().map(|src| src.ty().bytes()).fold(dst.ty.bytes(), usize::max);
        let is_align16 = sources.len() == 3 || matches!(dst.region, DstRegion::Mask(_));
        self.forbid(
            is_align16 && self.channels * widest > Grf::BYTES,
            "three sources and Align16 allow only 8 dwords or 4 doubles (IVB 3.3.9, 7A)",
        );
        // The manual allows none on dwords. Mesa has found that those to null:d work.
        let has_words = sources.iter().all(|src| src.ty().bytes() < 4);
        let is_safe = dst.place == Place::Null && (dst.ty == Type::D || has_words);
        self.forbid(
            matches!(op, AluOp::Cmp | AluOp::Cmpn)
                && self.channels == 16
                && widest == 4
                && !is_safe,
            "a SIMD16 comparison of dwords releases its flag early, unless it is to null:d \
             (IVB 6.17; Mesa)",
        );
        self.forbid(
            *op == AluOp::Mach && self.inst.channel_offset & 8 != 0,
            "mach in an even quarter would use acc1, which holds no integers (Mesa)",
        );
        let mut places = registers(sources).map(|src| src.place).chain([dst.place]);
        self.forbid(
            self.channels == 16 && sources[0].ty() == Type::F && places.any(is_accumulator),
            "a SIMD16 instruction on floats cannot name the accumulator (IVB 3.3.3.5)",
        );
    }
}

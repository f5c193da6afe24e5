//! The rules that an instruction must keep, whatever its data.
//!
//! Hardware checks none of them, and computes something undefined. Sources:
//!
//! - "BXT": Broxton PRM vol. 6, "Accumulator Registers" and "Register Region Restrictions". It is
//!   the Gen9 text. Its rules on 64-bit regions, and on a source that overlaps the first half of
//!   the destination, bind only the low-power parts: Intel's compiler ignores them on Skylake.
//! - "IVB": Ivy Bridge PRM vol. 4 part 3, by section.
//! - "WA": Skylake PRM vol. 16, by workaround number.
//! - "BDW WA", "CHV WA": Broadwell PRM vol. 15 and Cherryview PRM vol. 16.
//! - "Mesa": rules that Mesa's validator and compiler quote from other volumes, or found by trial.
//! - "IGC": the workaround tables of Intel's compiler.

mod gen7;
mod gen8;

use cruller_hw::eu::{
    Alu, AluOp, Arf, BranchOp, Dst, DstRegion, Grf, Imm, Inst, MathFn, Op, Place, RegSrc, Region,
    Send, Src, ThreadControl, Type,
};
use cruller_hw::{Generation, Platform};

use super::alu::has_modifier;
use super::halves;
use super::operand::{
    destination_span, destination_stride, grf_offset, is_accumulator, source_element,
    source_offsets, source_span,
};
use super::registers::GRF_BYTES;

/// The rules that an instruction breaks on `platform`.
pub fn broken_by(platform: &Platform, encoded: &Inst) -> Vec<&'static str> {
    let inst = &halves::in_whole_elements(platform, encoded);
    let channels = inst.exec_size.channels();
    let mut check = Check { platform, inst, channels, broken: Vec::new() };
    if let Some(alu) = halves::counted_in_halves(platform, encoded) {
        check.halves(encoded, alu);
    }
    check.channel_group();
    match &inst.op {
        // It moves only the channels that its second source picks, whatever its regions cover.
        Op::Alu(Alu { op: AluOp::Smov, .. }) => {}
        Op::Alu(alu) => {
            check.operands(&alu.dst, &alu.sources);
            check.destination_layout(&alu.dst, &alu.sources, is_raw_move(alu));
            check.alu(alu);
            check.accumulators(alu);
            if platform.has_restricted_64bit_regions {
                check.low_power(alu);
            }
        }
        Op::Math { function, dst, sources, .. } => {
            check.operands(dst, sources);
            check.destination_layout(dst, sources, false);
            check.math(*function, dst, sources);
        }
        Op::Send(send) => check.send(send),
        _ => check.flow(),
    }
    match platform.generation {
        Generation::Gen7 | Generation::Gen75 => check.gen7(),
        Generation::Gen8 => check.gen8(),
        Generation::Gen9 => {}
    }
    check.broken.dedup();
    check.broken
}

/// The rule that `inst` breaks together with the instruction after it or the one that it jumps to.
pub fn broken_with(
    platform: &Platform,
    inst: &Inst,
    successors: [Option<&Inst>; 2],
) -> Option<&'static str> {
    let all_switch = successors.into_iter().flatten().all(switches);
    match (inst.op, platform.generation) {
        (Op::Call { .. }, Generation::Gen8) if !all_switch => {
            Some("both instructions after a call need Switch (BDW WA)")
        }
        // Intel's compiler follows WA 0242 and not WA 0257, so either of them is enough.
        (Op::Call { .. }, Generation::Gen9) if !all_switch && !switches(inst) => {
            Some("a call needs Switch, or else both instructions after it do (WA 0257, 0242)")
        }
        (Op::Wait { .. }, Generation::Gen7 | Generation::Gen75)
            if matches!(successors[0]?.op, Op::Wait { .. }) =>
        {
            Some("a wait cannot follow another (IVB 6.61)")
        }
        _ => None,
    }
}

fn switches(inst: &Inst) -> bool {
    inst.hints.thread == Some(ThreadControl::Switch)
}

fn mixes_floats(dst: &Dst, sources: &[Src]) -> bool {
    let has = |ty| dst.ty == ty || sources.iter().any(|src| src.ty() == ty);
    has(Type::F) && has(Type::HF)
}

fn is_raw_move(alu: &Alu) -> bool {
    let src = &alu.sources[0];
    let same_type = src.ty().bytes() == alu.dst.ty.bytes() && !src.ty().is_float();
    alu.op == AluOp::Mov && same_type && !alu.saturate && !has_modifier(src)
}

fn registers(sources: &[Src]) -> impl Iterator<Item = &RegSrc> {
    sources.iter().filter_map(|src| match src {
        Src::Reg(src) => Some(src),
        Src::Imm(_) => None,
    })
}

fn is_dword(ty: Type) -> bool {
    matches!(ty, Type::D | Type::UD)
}

/// The registers that a range of bytes touches.
fn registers_spanned(span: &std::ops::Range<usize>) -> usize {
    (span.end - 1) / Grf::BYTES - span.start / Grf::BYTES + 1
}

struct Check<'a> {
    platform: &'a Platform,
    /// The instruction, with a channel for each element.
    inst: &'a Inst,
    channels: usize,
    broken: Vec<&'static str>,
}

impl Check<'_> {
    fn forbid(&mut self, is_broken: bool, rule: &'static str) {
        if is_broken {
            self.broken.push(rule);
        }
    }

    /// Whether arithmetic can mix halves and floats, as it can from Cherryview on.
    fn has_mixed_floats(&self) -> bool {
        self.platform.generation == Generation::Gen9 || self.platform.has_restricted_64bit_regions
    }

    fn channel_group(&mut self) {
        self.forbid(
            !self.inst.no_mask && usize::from(self.inst.channel_offset) % self.channels != 0,
            "the channel offset must be a multiple of the execution size (IVB 5.2.3)",
        );
    }

    fn operands(&mut self, dst: &Dst, sources: &[Src]) {
        let widest = sources.iter().map(|src| src.ty().bytes()).fold(dst.ty.bytes(), usize::max);
        self.forbid(
            self.channels * widest > 64,
            "the execution size times the widest element must not exceed 64 bytes (BXT 1.1)",
        );
        self.forbid(
            dst.region == DstRegion::Stride(0),
            "a destination stride cannot be 0 (BXT 2.7)",
        );
        let written = destination_span(dst, self.channels);
        self.span(written.as_ref(), dst.ty);
        for (position, src) in sources.iter().enumerate() {
            match src {
                Src::Reg(src) => {
                    self.span(source_span(src, self.channels).as_ref(), src.ty);
                    self.source(src, position, sources.len() == 3);
                }
                Src::Imm(imm) => self.immediate(*imm, dst),
            }
        }
        if self.platform.generation < Generation::Gen9 {
            self.even_split(dst, sources);
        }
        let names_control = |place| matches!(place, Place::Arf { reg: Arf::Control, .. });
        self.forbid(
            names_control(dst.place) && !switches(self.inst),
            "an instruction that writes cr0 needs Switch (IVB 3.3.3.8)",
        );
    }

    /// Before Gen9, the two passes of an instruction with an operand in two registers are alike.
    fn even_split(&mut self, dst: &Dst, sources: &[Src]) {
        let Some(written) = destination_span(dst, self.channels) else { return };
        let (channels, step) = (self.channels, destination_stride(dst) * dst.ty.bytes());
        let is_even = |unit: usize| {
            let in_first =
                |&channel: &usize| (written.start + channel * step) / unit == written.start / unit;
            [channels / 2, channels].contains(&(0..channels).filter(in_first).count())
        };
        let spans_two = |src| {
            source_offsets(src, channels)
                .is_some_and(|all| all.iter().any(|at| at / Grf::BYTES != all[0] / Grf::BYTES))
        };
        if registers_spanned(&written) > 1 {
            self.forbid(
                !is_even(Grf::BYTES),
                "a destination in two registers must have half its elements in each \
                 (IVB 3.3.9, 3D; Mesa)",
            );
        } else {
            self.forbid(
                registers(sources).any(spans_two) && !is_even(Grf::BYTES / 2),
                "a source in two registers needs a destination in one oword, or evenly in two \
                 (IVB 3.3.9, 3C; BDW WA)",
            );
        }
    }

    fn span(&mut self, span: Option<&std::ops::Range<usize>>, ty: Type) {
        let Some(span) = span else { return };
        self.forbid(
            span.start % ty.bytes() != 0,
            "an operand must be aligned to its type (IVB 3.3.5)",
        );
        self.forbid(
            span.end > GRF_BYTES,
            "an operand must end inside the register file (IVB 4.4.3)",
        );
        self.forbid(
            registers_spanned(span) > 2,
            "an operand cannot span more than two registers (BXT 3)",
        );
    }

    fn source(&mut self, src: &RegSrc, position: usize, ternary: bool) {
        self.forbid(src.place == Place::Null, "a source cannot be the null register (IVB 3.3.3.3)");
        match src.region {
            Region::Strided { vertical, width, horizontal } if !ternary => {
                self.strides(vertical.into(), width.into(), horizontal.into());
                let start = grf_offset(src.place);
                let register = |channel| {
                    start
                        .map(|at| (at + source_element(src, channel) * src.ty.bytes()) / Grf::BYTES)
                };
                let row_start = |channel| channel - channel % usize::from(width);
                self.forbid(
                    (0..self.channels)
                        .any(|channel| register(channel) != register(row_start(channel))),
                    "a row of a region cannot cross into the next register (BXT 2.8)",
                );
            }
            Region::Rows { .. } => self.forbid(
                position != 0 || self.channels == 32,
                "only src0 can have an address for each row, and not in SIMD32 (BXT 8)",
            ),
            Region::Swizzled { vertical, .. } => self.forbid(
                !matches!(vertical, 0 | 2 | 4),
                "the vertical stride in Align16 must be 0, 2 or 4 (Mesa)",
            ),
            _ => {}
        }
    }

    fn strides(&mut self, vertical: usize, width: usize, horizontal: usize) {
        let channels = self.channels;
        self.forbid(channels < width, "a width cannot exceed the execution size (BXT 2.1)");
        self.forbid(
            channels == width && horizontal != 0 && vertical != width * horizontal,
            "a single row's vertical stride must be its width times its horizontal one (BXT 2.2)",
        );
        self.forbid(
            width == 1 && horizontal != 0,
            "a width of 1 needs a horizontal stride of 0 (BXT 2.4)",
        );
        self.forbid(
            channels == 1 && width == 1 && vertical != 0,
            "a single element needs strides of 0 (BXT 2.5)",
        );
        self.forbid(
            vertical == 0 && horizontal == 0 && width != 1,
            "strides of 0 need a width of 1 (BXT 2.6)",
        );
    }

    fn immediate(&mut self, imm: Imm, dst: &Dst) {
        let step = destination_stride(dst) * dst.ty.bytes();
        let aligned = grf_offset(dst.place).is_none_or(|offset| offset % 16 == 0);
        self.forbid(
            imm.is_vector() && (step != imm.ty().bytes() && self.channels * step > 16 || !aligned),
            "a vector immediate needs an oword-aligned destination with its stride (IVB 3.3.4)",
        );
    }

    fn destination_layout(&mut self, dst: &Dst, sources: &[Src], is_raw_move: bool) {
        let any = |test: fn(Type) -> bool| sources.iter().any(|src| test(src.ty()));
        self.forbid(
            any(Type::is_float) && any(|ty| !ty.is_float()),
            "sources must be all integers or all floats (IVB 3.3.8)",
        );
        self.forbid(
            any(|ty| ty == Type::DF) && any(|ty| ty != Type::DF),
            "doubles cannot be mixed with other sources (IVB 3.3.8)",
        );
        let mixed = mixes_floats(dst, sources) && self.has_mixed_floats();
        let (size, stride) = (dst.ty.bytes(), destination_stride(dst));
        let Some(offset) = grf_offset(dst.place).filter(|_| self.channels > 1) else { return };
        let execution = sources.iter().map(|src| src.ty().bytes()).fold(2, usize::max);
        if mixed && dst.ty == Type::HF && stride == 1 {
            self.forbid(
                self.channels > 8 || offset % 16 != 0,
                "packed halves from mixed floats must fill at most one aligned oword (BXT 7)",
            );
        } else if dst.ty == Type::HF && any(|ty| !ty.is_float())
            || !dst.ty.is_float() && any(|ty| ty == Type::HF)
        {
            self.forbid(
                stride * size != 4 || offset % 4 != 0,
                "converting between integers and halves needs a dword-aligned, dword-strided \
                 destination (BXT, special restrictions)",
            );
        } else if size == 1 && stride == 1 {
            self.forbid(!is_raw_move, "only a raw move can write packed bytes (BXT 4.1)");
        } else if execution > size && !is_raw_move && matches!(dst.region, DstRegion::Stride(_)) {
            // Bytes may also take the second place in a channel, and from Gen8 on so may words.
            // The manual asks for equal strides, but Intel's compiler also uses larger ones.
            let relaxed = if self.platform.generation < Generation::Gen8 { 1 } else { 2 };
            let misplaced = offset % execution > if size <= relaxed { size } else { 0 };
            self.forbid(
                stride * size < execution || misplaced,
                "a destination narrower than the execution type must have at least its stride, and \
                 its alignment (BXT 1.2)",
            );
        }
    }

    fn alu(&mut self, alu: &Alu) {
        use AluOp::*;
        let Alu { op, dst, sources, saturate, cond_mod, acc_write } = alu;
        let types = || sources.iter().map(Src::ty);
        let modified = sources.iter().any(has_modifier);
        let narrow = |ty: Type| ty.bytes() == 1 || ty == Type::HF;
        let too_far = |a: Type, b| a.bytes() == 8 && narrow(b);
        self.forbid(
            *op == Mov && types().any(|ty| too_far(ty, dst.ty) || too_far(dst.ty, ty)),
            "no move converts directly between 64-bit types and bytes or halves (Mesa)",
        );
        let integer_only = op.is_logic() || matches!(op, Shl | Shr | Asr | Avg | Mach | Lzd);
        self.forbid(
            integer_only && (types().any(Type::is_float) || dst.ty.is_float()),
            "this operation takes only integers (IVB chapter 6)",
        );
        self.forbid(
            matches!(op, Frc | Rndd | Rndu | Rnde | Rndz | Lrp) && types().any(|ty| ty != Type::F),
            "this operation takes only single-precision floats (IVB chapter 6)",
        );
        if matches!(op, Bfrev | Bfe | Bfi1 | Bfi2 | Fbh | Fbl | Cbit | Addc | Subb) {
            self.forbid(
                !is_dword(dst.ty) || types().any(|ty| ty.is_float() || ty.bytes() == 8),
                "this operation works on dwords (IVB chapter 6)",
            );
            self.forbid(
                modified || *saturate && *op != Subb,
                "this operation takes no source modifier and cannot saturate (IVB chapter 6)",
            );
        }
        self.forbid(
            matches!(op, Addc | Subb) && !acc_write,
            "addc and subb need AccWrEn (IVB 6.5)",
        );
        self.forbid(
            *op == Sel && cond_mod.is_some() == self.inst.predicate.is_some(),
            "sel needs either a predicate or a condition (IVB 6.55)",
        );
        self.forbid(
            *op == Sel && sources[0].ty().is_float() != dst.ty.is_float(),
            "sel cannot convert (IVB 6.55)",
        );
        if *op == Mul && !sources[0].ty().is_float() {
            let [first, second] = [0, 1].map(|index| sources[index].ty());
            self.forbid(
                types().any(|ty| ty.bytes() == 8),
                "mul takes no 64-bit integers (IVB 6.43)",
            );
            self.forbid(
                first.bytes() < 4 && is_dword(second),
                "a dword that is multiplied by a word must be src0 (IVB 6.43)",
            );
            self.forbid(
                types().any(is_dword) && dst.ty.is_float(),
                "the product of a dword cannot go to a float (IVB 6.43)",
            );
            self.forbid(
                types().any(is_dword) && dst.ty.bytes() < 8 && (*saturate || cond_mod.is_some()),
                "the product of a dword cannot saturate or set a flag (IVB 6.43)",
            );
        }
        self.forbid(
            sources.len() == 3
                && registers(sources).any(|src| src.ty == Type::DF && src.region == Region::SCALAR)
                && self.channels > 2,
            "a three-source instruction cannot replicate a 64-bit source (Mesa)",
        );
    }

    fn accumulators(&mut self, alu: &Alu) {
        let explicit_source = registers(&alu.sources).any(|src| is_accumulator(src.place));
        let implicit_source = matches!(alu.op, AluOp::Mac | AluOp::Mach);
        self.forbid(
            matches!(alu.sources.get(1), Some(Src::Reg(src)) if is_accumulator(src.place)),
            "only src0 can be an accumulator (BXT, accumulators)",
        );
        self.forbid(
            explicit_source && implicit_source,
            "an instruction that reads the accumulator cannot also name it (IVB 5.7)",
        );
        let named = registers(&alu.sources).map(|src| (src.place, src.ty));
        let used = named
            .chain([(alu.dst.place, alu.dst.ty)])
            .filter(|&(place, _)| is_accumulator(place))
            .map(|(_, ty)| ty)
            .chain((implicit_source || alu.acc_write).then_some(alu.dst.ty));
        for ty in used {
            self.forbid(
                matches!(ty, Type::Q | Type::UQ),
                "the accumulators hold no 64-bit integers (BXT, accumulators)",
            );
            self.forbid(
                is_dword(ty) && self.channels > 8,
                "the accumulator holds only eight dwords (BXT, accumulators)",
            );
        }
    }

    fn math(&mut self, function: MathFn, dst: &Dst, sources: &[Src]) {
        use MathFn::*;
        let places = || registers(sources).map(|src| src.place).chain([dst.place]);
        self.forbid(
            places().any(|place| matches!(place, Place::Arf { .. } | Place::Indirect { .. })),
            "math takes only directly named general registers (IVB 6.41)",
        );
        if matches!(function, IntDivBoth | IntQuotient | IntRemainder) {
            self.forbid(self.channels > 8, "integer division has at most 8 channels (IVB 6.41)");
            self.forbid(
                sources[0].ty() != sources[1].ty() || !is_dword(sources[0].ty()),
                "integer division takes two dwords of one type (IVB 6.41)",
            );
            self.forbid(
                sources.iter().any(has_modifier),
                "integer division ignores source modifiers (WA 0270)",
            );
        }
    }

    fn send(&mut self, send: &Send) {
        let is_low = |reg: Grf| reg < Grf::FIRST_EOT_PAYLOAD;
        self.forbid(
            send.end_of_thread && (is_low(send.payload) || send.second_payload.is_some_and(is_low)),
            "the payload that ends a thread must be in r112 to r127 (IVB 6.56)",
        );
        self.forbid(
            send.end_of_thread && self.inst.predicate.is_some(),
            "the message that ends a thread cannot be predicated (IVB 3.5)",
        );
    }

    fn flow(&mut self) {
        let predicated = self.inst.predicate.is_some();
        match self.inst.op {
            Op::Branch(branch) => self.forbid(
                predicated && matches!(branch.op, BranchOp::Else | BranchOp::Endif),
                "else and endif cannot be predicated (IVB 6.24, 6.25)",
            ),
            Op::Jump(_) => self.forbid(self.channels != 1, "jmpi has one channel (IVB 6.34)"),
            Op::Wait { .. } => self.forbid(
                predicated || self.channels != 1,
                "wait has one channel and no predicate (IVB 6.61)",
            ),
            _ => {}
        }
    }
}

//! Instructions as text, in the syntax of Intel's assembler, iga.
//!
//! iga has no spelling for Align16 swizzles and write masks. They are shown as `.xyzw` suffixes.

use std::fmt::{self, Display, Formatter, from_fn};

use super::{
    Arf, BranchOp, Descriptor, Dst, DstRegion, ExtendedDescriptor, Grf, Imm, Inst, MacroAcc, Op,
    Place, Predicate, PredicateControl, RegSrc, Region, Send, Src, Target, Type,
};
use crate::Generation;

const CHANNELS: [char; 4] = ['x', 'y', 'z', 'w'];

impl Display for Inst {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Line { inst: self, generation: Generation::Gen9, offset: None }.fmt(f)
    }
}

impl Inst {
    /// The text of the instruction at `offset` of a kernel for `generation`, with labels in place
    /// of jump distances.
    pub fn listed(&self, generation: Generation, offset: usize) -> impl Display {
        Line { inst: self, generation, offset: Some(offset) }
    }
}

struct Line<'a> {
    inst: &'a Inst,
    generation: Generation,
    offset: Option<usize>,
}

impl Display for Line<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let inst = self.inst;
        let guard = match (inst.no_mask, inst.predicate) {
            (false, None) => String::new(),
            (true, None) => "(W)".to_owned(),
            (false, Some(predicate)) => format!("({predicate})"),
            (true, Some(predicate)) => format!("(W&{predicate})"),
        };
        let mut head = self.mnemonic();
        if !matches!(inst.op, Op::Jump(_) | Op::Wait { .. } | Op::Nop) {
            head += &format!(" ({}|M{})", inst.exec_size, inst.channel_offset);
        }
        let mut line = format!("{guard:9} {head:14}");
        for operand in self.operands() {
            line += &format!(" {operand:17}");
        }
        let options = self.options();
        if !options.is_empty() {
            line += &format!(" {{{}}}", options.join(","));
        }
        f.write_str(line.trim_end())
    }
}

impl Line<'_> {
    fn is_gen7(&self) -> bool {
        self.generation < Generation::Gen8
    }

    fn mnemonic(&self) -> String {
        match self.inst.op {
            Op::Alu(alu) if self.is_gen7() && alu.sources[0].is_wide_immediate() => {
                "dim".to_owned()
            }
            Op::Alu(alu) => alu.op.to_string(),
            Op::Math { function, .. } => format!("math.{function}"),
            Op::Send(send) => {
                let split = if is_split(&send) { "s" } else { "" };
                format!("send{split}{}", if send.conditional { "c" } else { "" })
            }
            Op::Branch(branch) if branch.branch_control => format!("{}.b", branch.op),
            Op::Branch(branch) => branch.op.to_string(),
            Op::Jump(_) => "jmpi".to_owned(),
            Op::Call { absolute, .. } => if absolute { "calla" } else { "call" }.to_owned(),
            Op::Return { .. } => "ret".to_owned(),
            Op::Wait { .. } => "wait".to_owned(),
            Op::Nop => "nop".to_owned(),
        }
    }

    fn operands(&self) -> Vec<String> {
        match self.inst.op {
            Op::Alu(alu) => {
                let flag = alu.cond_mod.map(|test| format!("({}){}", test.condition, test.flag));
                let negation = if alu.op.is_logic() && !self.is_gen7() { '~' } else { '-' };
                arithmetic(flag, &alu.dst, alu.saturate, &alu.sources, negation)
            }
            Op::Math { dst, sources, saturate, early_out, .. } => {
                let flag = early_out.map(|flag| format!("(eo){flag}"));
                arithmetic(flag, &dst, saturate, &sources, '-')
            }
            Op::Send(send) => message(&send),
            Op::Branch(branch) => {
                let uip = branch.uip.filter(|_| !(self.is_gen7() && branch.op == BranchOp::Else));
                let distances = [Some(branch.jip), uip].into_iter().flatten();
                distances.map(|distance| self.target(Target::Offset(distance))).collect()
            }
            Op::Jump(target) => vec![self.target(target)],
            Op::Call { link, target: Target::Offset(address), absolute: true } => {
                vec![element(link, Type::D).to_string(), format!("{address:#X}")]
            }
            Op::Call { link, target, .. } => {
                vec![element(link, Type::D).to_string(), self.target(target)]
            }
            Op::Return { link } => vec![element(link, Type::D).to_string()],
            Op::Wait { notification } => vec![format!("n0.{notification}<0;1,0>:ud")],
            Op::Nop => Vec::new(),
        }
    }

    fn target(&self, target: Target) -> String {
        match (target, self.offset) {
            (Target::Offset(distance), Some(at)) => format!("L{}", at as i64 + i64::from(distance)),
            (Target::Offset(distance), None) => distance.to_string(),
            (Target::Reg(src), _) => element(src.place, src.ty).to_string(),
        }
    }

    fn options(&self) -> Vec<&'static str> {
        let (op, hints) = (self.inst.op, self.inst.hints);
        [
            matches!(op, Op::Alu(alu) if alu.acc_write).then_some("AccWrEn"),
            matches!(op, Op::Send(send) if send.end_of_thread).then_some("EOT"),
            hints.breakpoint.then_some("Breakpoint"),
            hints.no_dependency_check.then_some("NoDDChk"),
            hints.no_dependency_clear.then_some("NoDDClr"),
            hints.thread.map(|control| control.name()),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}

fn arithmetic(
    flag: Option<String>,
    dst: &Dst,
    saturate: bool,
    sources: &[Src],
    negation: char,
) -> Vec<String> {
    let dst = format!("{}{dst}", if saturate { "(sat)" } else { "" });
    let texts = sources.iter().enumerate().map(|(index, src)| match src {
        Src::Imm(imm) => imm.to_string(),
        Src::Reg(src) => source(src, negation, (sources.len() == 3).then_some(index)).to_string(),
    });
    flag.into_iter().chain([dst]).chain(texts).collect()
}

fn is_split(send: &Send) -> bool {
    send.second_payload.is_some() || matches!(send.extended, ExtendedDescriptor::Address { .. })
}

fn message(send: &Send) -> Vec<String> {
    let register = |reg: Option<Grf>| reg.map_or("null".to_owned(), |reg| reg.to_string());
    let mut operands = vec![format!("{}:uw", register(send.dst)), send.payload.to_string()];
    operands.extend(is_split(send).then(|| register(send.second_payload)));
    operands.push(match send.extended {
        ExtendedDescriptor::Imm { length, function } => {
            let low = u32::from(send.end_of_thread) << 5 | send.sfid.code();
            format!("{:#X}", u32::from(function) << 16 | u32::from(length) << 6 | low)
        }
        ExtendedDescriptor::Address { dword } => format!("a0.{dword}"),
    });
    operands.push(match send.descriptor {
        Descriptor::Imm(value) => format!("{value:#010X}"),
        Descriptor::Address => "a0.0".to_owned(),
    });
    operands
}

/// A register, with its offset counted in elements of `ty`.
fn element(place: Place, ty: Type) -> impl Display {
    let index = move |offset| usize::from(offset) / ty.bytes();
    from_fn(move |f| match place {
        Place::Null => f.write_str("null"),
        Place::Grf { reg, offset } => write!(f, "{reg}.{}", index(offset)),
        Place::Arf { reg: reg @ (Arf::Ip | Arf::ChannelEnable), .. } => reg.fmt(f),
        Place::Arf { reg, offset } => write!(f, "{reg}.{}", index(offset)),
        Place::Indirect { word, offset: 0 } => write!(f, "r[a0.{word}]"),
        Place::Indirect { word, offset } => write!(f, "r[a0.{word},{offset}]"),
    })
}

fn macro_operand(
    f: &mut Formatter<'_>,
    place: Place,
    ty: Type,
    acc: Option<MacroAcc>,
) -> fmt::Result {
    match place {
        Place::Grf { reg, offset: 0 } => reg.fmt(f)?,
        place => element(place, ty).fmt(f)?,
    }
    match acc {
        Some(MacroAcc(number)) => write!(f, ".mme{number}:{ty}"),
        None => write!(f, ".nomme:{ty}"),
    }
}

/// `ternary_index` says which source of a three-source instruction it is.
fn source(src: &RegSrc, negation: char, ternary_index: Option<usize>) -> impl Display {
    from_fn(move |f| {
        if src.negate {
            negation.fmt(f)?;
        }
        if src.abs {
            f.write_str("(abs)")?;
        }
        let region = match (src.region, ternary_index) {
            (Region::Macro(acc), _) => return macro_operand(f, src.place, src.ty, acc),
            (Region::Swizzled { vertical, swizzle }, _) => {
                let letters = swizzle.0.map(|channel| CHANNELS[usize::from(channel % 4)]);
                format!("<{vertical}>.{}", String::from_iter(letters))
            }
            (Region::Rows { width, horizontal }, _) => format!("<{width},{horizontal}>"),
            (Region::Strided { vertical, width, horizontal }, None) => {
                format!("<{vertical};{width},{horizontal}>")
            }
            (Region::SCALAR, Some(2)) => "<0>".to_owned(),
            (Region::SCALAR, Some(_)) => "<0;0>".to_owned(),
            (Region::Strided { .. }, Some(2)) => "<1>".to_owned(),
            (Region::Strided { .. }, Some(_)) => "<2;1>".to_owned(),
        };
        write!(f, "{}{region}:{}", element(src.place, src.ty), src.ty)
    })
}

impl Display for Dst {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (element, ty) = (element(self.place, self.ty), self.ty);
        match self.region {
            DstRegion::Stride(stride) => write!(f, "{element}<{stride}>:{ty}"),
            DstRegion::Mask(mask) => {
                let enabled = (0..4).filter(|bit| mask >> bit & 1 != 0).map(|bit| CHANNELS[bit]);
                write!(f, "{element}.{}:{ty}", String::from_iter(enabled))
            }
            DstRegion::Macro(acc) => macro_operand(f, self.place, ty, acc),
        }
    }
}

impl Display for Imm {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // A float is shown in decimal only where that is short and exact.
        let is_short = |value: f64| value.abs() < 1e9 && (value * 256.0).fract() == 0.0;
        match *self {
            Self::W(value) => write!(f, "{value}:w"),
            Self::D(value) => write!(f, "{value}:d"),
            Self::Q(value) => write!(f, "{value}:q"),
            Self::F(bits) if is_short(f32::from_bits(bits).into()) => {
                write!(f, "{:?}:f", f64::from(f32::from_bits(bits)))
            }
            Self::DF(bits) if is_short(f64::from_bits(bits)) => {
                write!(f, "{:?}:df", f64::from_bits(bits))
            }
            Self::UV(bits) => write!(f, "{bits:#X}:uv"),
            Self::V(bits) => write!(f, "{bits:#X}:v"),
            Self::VF(bits) => write!(f, "{bits:#X}:vf"),
            _ => write!(f, "{:#X}:{}", self.channel_bits(0), self.ty()),
        }
    }
}

impl Display for Predicate {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.invert { "~" } else { "" }, self.flag)?;
        match self.control {
            PredicateControl::Normal => Ok(()),
            control => write!(f, ".{control}"),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Display for Grf {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "r{}", self.0)
    }
}

impl Display for Arf {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Address => f.write_str("a0"),
            Self::Accumulator(index @ ..2) => write!(f, "acc{index}"),
            Self::Accumulator(index) => write!(f, "mme{}", index - 2),
            Self::Flag(index) => write!(f, "f{index}"),
            Self::ChannelEnable => f.write_str("ce"),
            Self::MessageControl(index) => write!(f, "msg{index}"),
            Self::StackPointer => f.write_str("sp"),
            Self::State(index) => write!(f, "sr{index}"),
            Self::Control => f.write_str("cr0"),
            Self::Notification => f.write_str("n0"),
            Self::Ip => f.write_str("ip"),
            Self::ThreadDependency => f.write_str("tdr0"),
            Self::Timestamp => f.write_str("tm0"),
            Self::FlowControl(index) => write!(f, "fc{index}"),
            Self::Debug => f.write_str("dbg0"),
        }
    }
}

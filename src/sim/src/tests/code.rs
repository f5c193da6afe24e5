//! Shorthand for the instructions of tests, and for what is expected of them.

use super::*;

/// One GPU of each design.
pub const GPUS: [&str; 7] = ["ivb", "byt", "hsw", "bdw", "chv", "skl", "bxt"];

pub const SWITCH: Hints = Hints {
    no_dependency_clear: false,
    no_dependency_check: false,
    thread: Some(ThreadControl::Switch),
    breakpoint: false,
};

pub fn sized(channels: usize, inst: Inst) -> Inst {
    Inst { exec_size: ExecSize::from_channels(channels).unwrap(), ..inst }
}

pub fn op(channels: usize, op: AluOp, dst: Dst, sources: &[Src]) -> Inst {
    sized(channels, simd8(op, dst, sources))
}

pub fn mov(channels: usize, dst: Dst, src: Src) -> Inst {
    op(channels, AluOp::Mov, dst, &[src])
}

pub fn math(channels: usize, function: MathFn, dst: Dst, sources: &[Src]) -> Inst {
    let sources = alu(AluOp::Mov, dst, sources).sources;
    let math = Op::Math { function, dst, sources, saturate: false, early_out: None };
    sized(channels, Inst::new(ExecSize::Simd8, math))
}

/// A comparison that sets `f0.0`.
pub fn compare(channels: usize, condition: Condition, dst: Dst, sources: &[Src]) -> Inst {
    let cond_mod = Some(CondMod { condition, flag: Flag::F0_0 });
    let inst = Inst { hints: SWITCH, ..op(channels, AluOp::Cmp, dst, sources) };
    with(inst, |alu| alu.cond_mod = cond_mod)
}

/// A branch over `instructions` of them, counted from itself.
pub fn branch(op: BranchOp, instructions: i32) -> Inst {
    let jip = instructions * Inst::BYTES as i32;
    let branch = Branch { op, jip, uip: op.has_uip().then_some(jip), branch_control: false };
    Inst::new(ExecSize::Simd8, Op::Branch(branch))
}

pub fn jump(target: Target) -> Inst {
    unmasked(Inst::new(ExecSize::Simd1, Op::Jump(target)))
}

pub fn unmasked(inst: Inst) -> Inst {
    Inst { no_mask: true, ..inst }
}

/// Predicates on `f0.0`.
pub fn when(control: PredicateControl, inst: Inst) -> Inst {
    Inst { predicate: Some(Predicate { control, ..Predicate::new(Flag::F0_0) }), ..inst }
}

pub fn with(inst: Inst, change: impl FnOnce(&mut Alu)) -> Inst {
    let Op::Alu(mut alu) = inst.op else { panic!("{inst} is not arithmetic") };
    change(&mut alu);
    Inst { op: Op::Alu(alu), ..inst }
}

pub fn accumulating(inst: Inst) -> Inst {
    with(inst, |alu| alu.acc_write = true)
}

pub fn set_control(bits: u16) -> Inst {
    let sources = [scalar(Arf::Control, Type::UD), Imm::UW(bits).into()];
    let or = op(1, AluOp::Or, Dst::new(Arf::Control, Type::UD, 1), &sources);
    Inst { hints: SWITCH, ..unmasked(or) }
}

pub fn null(ty: Type) -> Dst {
    Dst::new(Place::Null, ty, 1)
}

pub fn strided(reg: u8, ty: Type, stride: u8) -> Dst {
    Dst::new(Grf(reg), ty, stride)
}

pub fn region(place: impl Into<Place>, ty: Type, [vertical, width, horizontal]: [u8; 3]) -> Src {
    RegSrc::new(place, ty, Region::new(vertical, width, horizontal)).into()
}

pub fn scalar(place: impl Into<Place>, ty: Type) -> Src {
    region(place, ty, [0, 1, 0])
}

pub fn negated(src: Src) -> Src {
    let Src::Reg(src) = src else { panic!("an immediate has no modifier") };
    RegSrc { negate: true, ..src }.into()
}

pub fn float(value: f32) -> Imm {
    Imm::F(value.to_bits())
}

/// The eight dwords that `code` leaves in r11, breaking no rule. r9 has the channels' numbers.
#[track_caller]
pub fn result(gpu: &'static str, code: &[Inst]) -> [u32; 8] {
    storing_on(gpu, code).data()[..8].try_into().unwrap()
}

impl Launch {
    /// Asserts a finding with these words, at a place in the kernel that shows `instruction`.
    #[track_caller]
    pub fn assert_caught(&self, words: &str, instruction: &str) {
        let (_, findings) = self.run();
        let lines: Vec<_> = findings.lines().collect();
        let is_it = |pair: &[&str]| {
            let place = pair[1].strip_prefix("    at kernel ").unwrap_or_default();
            pair[0].contains(words) && place.contains("+0x") && place.contains(instruction)
        };
        let gpu = self.gpu;
        assert!(lines.windows(2).any(is_it), "{gpu}: no {words:?} at {instruction} in {findings}");
    }
}

/// Asserts that `wrong` is caught on the GPUs named and passes on those of `others`, and that
/// `right` passes on all of them.
#[track_caller]
pub fn assert_rule(
    words: &str,
    [named, others]: [&[&'static str]; 2],
    wrong: Inst,
    right: &[Inst],
) {
    let text = wrong.to_string();
    let mnemonic = text.split_whitespace().find(|word| !word.starts_with('(')).unwrap();
    for gpu in named {
        Launch::on(gpu, &[wrong]).assert_caught(words, mnemonic);
        Launch::on(gpu, right).data();
    }
    for gpu in others {
        Launch::on(gpu, &[wrong]).data();
    }
}

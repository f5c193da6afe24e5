//! Instructions.

use std::ops::Deref;

use super::{AluOp, Arf, BranchOp, Dst, Grf, MathFn, Place, RegSrc, Src};
use crate::codes::codes;

/// One instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    /// The operation and its operands.
    pub op: Op,
    /// The number of channels.
    pub exec_size: ExecSize,
    /// The bit of the execution mask and of the flag that the first channel takes: a multiple of 4
    /// below 32.
    pub channel_offset: u8,
    /// Runs every channel, whatever the execution mask says.
    pub no_mask: bool,
    /// Leaves out the channels that fail a test of a flag. For `sel`, picks the source instead.
    pub predicate: Option<Predicate>,
    /// Controls that change when the instruction runs, and not what it does.
    pub hints: Hints,
}

impl Inst {
    /// The size of an instruction that is not compacted.
    pub const BYTES: usize = 16;
    /// The size of a compacted instruction.
    pub const COMPACT_BYTES: usize = 8;

    /// An instruction on the first channels, masked and not predicated.
    pub fn new(exec_size: ExecSize, op: Op) -> Self {
        let hints = Hints::default();
        Self { op, exec_size, channel_offset: 0, no_mask: false, predicate: None, hints }
    }
}

/// An operation and its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Arithmetic, logic and moves.
    Alu(Alu),
    /// The extended math unit.
    Math {
        /// The function.
        function: MathFn,
        /// The result.
        dst: Dst,
        /// As many as [`MathFn::sources`] says.
        sources: Sources,
        /// Clamps the result.
        saturate: bool,
        /// The flag that `invm` and `rsqtm` set; `None` for the other functions.
        early_out: Option<Flag>,
    },
    /// `send`, `sendc`, `sends` and `sendsc`.
    Send(Send),
    /// A branch that each channel takes or not.
    Branch(Branch),
    /// `jmpi`: a jump of the whole thread. A register counts from the *next* instruction.
    Jump(Target),
    /// `call` and `calla`.
    Call {
        /// Two dwords, which get the return address and the call mask.
        link: Place,
        /// The callee.
        target: Target,
        /// `calla`: the target counts from the instruction base address.
        absolute: bool,
    },
    /// `ret`.
    Return {
        /// What the call saved.
        link: Place,
    },
    /// `wait`: sleeps until a notification arrives, such as the one that ends a barrier.
    Wait {
        /// Which dword of `n0`.
        notification: u8,
    },
    /// `nop`.
    Nop,
}

/// An operation of the ordinary pipelines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Alu {
    /// The opcode.
    pub op: AluOp,
    /// The result.
    pub dst: Dst,
    /// As many as [`AluOp::sources`] says.
    pub sources: Sources,
    /// Clamps the result to its type's range, or a float to [0, 1].
    pub saturate: bool,
    /// Writes a flag from the result. For `sel` and `csel` it is the test, and no flag is written.
    /// It shares its flag with the predicate.
    pub cond_mod: Option<CondMod>,
    /// Writes the accumulator as well (`AccWrEn`).
    pub acc_write: bool,
}

impl Alu {
    /// An operation with no modifier.
    pub fn new(op: AluOp, dst: Dst, sources: Sources) -> Self {
        Self { op, dst, sources, saturate: false, cond_mod: None, acc_write: false }
    }
}

/// The sources of an operation. It dereferences to a slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sources {
    /// `src0`.
    One([Src; 1]),
    /// `src0` and `src1`.
    Two([Src; 2]),
    /// `src0` to `src2`: general registers only.
    Three([Src; 3]),
}

impl Deref for Sources {
    type Target = [Src];

    fn deref(&self) -> &[Src] {
        match self {
            Self::One(sources) => sources,
            Self::Two(sources) => sources,
            Self::Three(sources) => sources,
        }
    }
}

/// A branch that each channel takes or not. Distances are bytes from the start of the branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Branch {
    /// The opcode.
    pub op: BranchOp,
    /// Where the thread goes when no channel is left to run the next instruction.
    pub jip: i32,
    /// Where the channels that branch resume; present if [`BranchOp::has_uip`]. Before Gen8 an
    /// `else` has only its JIP, and this must equal it.
    pub uip: Option<i32>,
    /// `BranchCtrl`, of `if`, `else` and `goto`.
    pub branch_control: bool,
}

/// Where a jump or call goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// Bytes from the start of this instruction, whatever the encoding counts from.
    Offset(i32),
    /// A distance read from a register, in steps of [`jump_unit`](super::jump_unit).
    Reg(RegSrc),
}

/// A message to a shared function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Send {
    /// Who gets it.
    pub sfid: Sfid,
    /// The first register of the response.
    pub dst: Option<Grf>,
    /// The first register of the payload.
    pub payload: Grf,
    /// The first register of the rest of the payload, which makes this a `sends` (Gen9).
    pub second_payload: Option<Grf>,
    /// The lengths and the function.
    pub descriptor: Descriptor,
    /// The rest of the descriptor.
    pub extended: ExtendedDescriptor,
    /// Ends the thread.
    pub end_of_thread: bool,
    /// `sendc`: waits for the threads that this one depends on.
    pub conditional: bool,
}

/// Where a message's descriptor is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Descriptor {
    /// In the instruction.
    Imm(u32),
    /// In the first dword of `a0`.
    Address,
}

/// Where a message's extended descriptor is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExtendedDescriptor {
    /// In the instruction.
    Imm {
        /// The registers in the second payload.
        length: u8,
        /// Extended function control.
        function: u16,
    },
    /// In a dword of `a0`, with the length in bits 9:6 and the function in bits 31:16.
    Address {
        /// Which dword.
        dword: u8,
    },
}

impl ExtendedDescriptor {
    /// That of a message whose second payload has `length` registers; 0 if it has none.
    pub const fn with_length(length: u8) -> Self {
        Self::Imm { length, function: 0 }
    }
}

codes! {
    /// A shared function.
    pub enum Sfid {
        Null = 0 "null",
        Sampler = 2 "sampler",
        Gateway = 3 "gateway",
        /// The sampler cache's data port; data port 2 on Gen9.
        DataPort2 = 4 "dc2",
        RenderCache = 5 "rc",
        Urb = 6 "urb",
        ThreadSpawner = 7 "spawner",
        MotionEstimation = 8 "vme",
        ConstantCache = 9 "dcro",
        DataPort0 = 10 "dc0",
        PixelInterpolator = 11 "pixi",
        DataPort1 = 12 "dc1",
        CheckAndRefinement = 13 "cre",
    }
}

codes! {
    /// The number of channels of an instruction.
    pub enum ExecSize {
        Simd1 = 0 "1",
        Simd2 = 1 "2",
        Simd4 = 2 "4",
        Simd8 = 3 "8",
        Simd16 = 4 "16",
        Simd32 = 5 "32",
    }
}

impl ExecSize {
    /// The size with this many channels.
    pub const fn from_channels(channels: usize) -> Option<Self> {
        if channels.is_power_of_two() { Self::from_code(channels.ilog2()) } else { None }
    }

    /// The number of channels.
    pub const fn channels(self) -> usize {
        1 << self.code()
    }
}

codes! {
    /// Sixteen bits of a flag register. Channels 16 to 31 run on into the next sixteen.
    pub enum Flag {
        F0_0 = 0 "f0.0",
        F0_1 = 1 "f0.1",
        F1_0 = 2 "f1.0",
        F1_1 = 3 "f1.1",
    }
}

impl Flag {
    /// The flag as an operand.
    pub const fn place(self) -> Place {
        Place::Arf { reg: Arf::Flag(self as u8 / 2), offset: self as u8 % 2 * 2 }
    }
}

/// A test of a flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Predicate {
    /// The flag.
    pub flag: Flag,
    /// Which of its bits a channel looks at.
    pub control: PredicateControl,
    /// Inverts the outcome.
    pub invert: bool,
}

impl Predicate {
    /// Each channel runs if its own bit is set.
    pub const fn new(flag: Flag) -> Self {
        Self { flag, control: PredicateControl::Normal, invert: false }
    }
}

codes! {
    /// Which flag bits decide for a channel. `AnyNH` and `AllNH` look at its group of N.
    pub enum PredicateControl {
        Normal = 1 "seq",
        /// The channel's bit in either half of the flag register.
        AnyV = 2 "anyv",
        /// The channel's bit in both halves of the flag register.
        AllV = 3 "allv",
        Any2H = 4 "any2h",
        All2H = 5 "all2h",
        Any4H = 6 "any4h",
        All4H = 7 "all4h",
        Any8H = 8 "any8h",
        All8H = 9 "all8h",
        Any16H = 10 "any16h",
        All16H = 11 "all16h",
        Any32H = 12 "any32h",
        All32H = 13 "all32h",
        /// Align16 only, as are the next three. Their codes are the field's plus 16.
        X = 18 "x",
        Y = 19 "y",
        Z = 20 "z",
        W = 21 "w",
    }
}

/// A conditional modifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CondMod {
    /// The test.
    pub condition: Condition,
    /// The flag that gets the outcome.
    pub flag: Flag,
}

codes! {
    /// A comparison of two sources, or of a result with zero.
    pub enum Condition {
        Eq = 1 "eq",
        Ne = 2 "ne",
        Gt = 3 "gt",
        Ge = 4 "ge",
        Lt = 5 "lt",
        Le = 6 "le",
        Overflow = 8 "ov",
        Unordered = 9 "un",
    }
}

/// Controls that change when an instruction runs, and not what it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Hints {
    /// `NoDDClr`: leaves the destination marked as busy.
    pub no_dependency_clear: bool,
    /// `NoDDChk`: does not wait for the destination to be free.
    pub no_dependency_check: bool,
    /// Who runs next.
    pub thread: Option<ThreadControl>,
    /// Raises a breakpoint exception first.
    pub breakpoint: bool,
}

codes! {
    /// Overrides the EU's choice of thread.
    pub enum ThreadControl {
        /// This thread also issues the next instruction.
        Atomic = 1 "Atomic",
        /// Another thread does, and this one's instruction queue is flushed.
        Switch = 2 "Switch",
    }
}

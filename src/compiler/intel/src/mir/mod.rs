//! The machine IR: EU instructions on virtual registers, as one flat list.
//!
//! An instruction covers all its lanes at once, however many EU instructions that will take. A
//! branch says where each lane goes, and [`Flow`] works out how the thread gets it there. Flags are
//! already physical, and hold nothing across a label.

mod flow;
mod print;

use std::ops::{Index, IndexMut};

use cruller_hw::device::Platform;
use cruller_hw::eu::{AluOp, BranchOp, CondMod, Grf, Imm, MathFn, Predicate, Type};
use cruller_hw::message::{Message, Space};
use smallvec::SmallVec;

pub use flow::Flow;

/// The size of a general register.
pub const GRF_BYTES: u32 = Grf::BYTES as u32;

/// The dword of a block message's header that holds an offset into a surface.
pub const BLOCK_OFFSET_DWORD: u32 = 2;

/// The test that passes where `predicate` fails.
pub fn inverted(predicate: Predicate) -> Predicate {
    Predicate { invert: !predicate.invert, ..predicate }
}

/// A kernel.
#[derive(Clone, Debug)]
pub struct Program {
    /// The GPUs that it is for.
    pub platform: &'static Platform,
    /// The work-items in a thread.
    pub simd: u8,
    /// The instructions. The thread ends after the last.
    pub insts: Vec<Inst>,
    /// The virtual registers.
    pub vars: Vars,
    /// The number of labels.
    pub labels: u32,
}

impl Program {
    /// Whether its part has `goto` and `join`.
    pub fn has_goto(&self) -> bool {
        BranchOp::Goto.exists_on(self.platform.generation)
    }
}

impl Program {
    /// Whether an instruction has a double among its operands.
    pub fn has_doubles(&self) -> bool {
        self.insts.iter().any(|inst| matches!(inst, Inst::Alu(alu) if alu.has_type(Type::DF)))
    }
}

/// A virtual register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(u32);

impl Var {
    /// A number below [`Vars::count`], for side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a virtual register holds, which decides where it may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// An equal share for each lane, written under the execution mask.
    Varying,
    /// One value of 4 or 8 bytes for the whole thread. Several share a register.
    Scalar,
    /// Whole registers in some other layout, such as a message's, or written without the mask.
    Raw,
    /// A register that the thread starts with. Nothing writes it.
    Payload(Grf),
    /// A place in scratch space.
    Slot,
}

/// The size and class of a virtual register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VarInfo {
    /// Its class.
    pub class: Class,
    /// Its size.
    pub bytes: u32,
}

impl VarInfo {
    /// The number of registers that it takes when it shares none.
    pub fn registers(self) -> u32 {
        self.bytes.div_ceil(GRF_BYTES)
    }
}

/// The virtual registers of a program.
#[derive(Clone, Debug, Default)]
pub struct Vars(Vec<VarInfo>);

impl Vars {
    /// A new one.
    pub fn add(&mut self, class: Class, bytes: u32) -> Var {
        self.0.push(VarInfo { class, bytes });
        Var(self.0.len() as u32 - 1)
    }

    /// The number made so far, unused ones included.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Each of them.
    pub fn all(&self) -> impl Iterator<Item = Var> + use<> {
        (0..self.0.len() as u32).map(Var)
    }
}

impl Index<Var> for Vars {
    type Output = VarInfo;

    fn index(&self, var: Var) -> &VarInfo {
        &self.0[var.index()]
    }
}

impl IndexMut<Var> for Vars {
    fn index_mut(&mut self, var: Var) -> &mut VarInfo {
        &mut self.0[var.index()]
    }
}

/// A place in the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

/// One element for each lane of an instruction. If the register has fewer, they repeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg {
    /// The register.
    pub var: Var,
    /// Bytes from its start to the element of the instruction's first lane.
    pub offset: u32,
    /// Bytes from one lane's element to the next; 0 if they share one.
    pub stride: u32,
    /// The type of an element.
    pub ty: Type,
}

impl Reg {
    /// The same bytes as another type.
    pub fn retype(self, ty: Type) -> Self {
        Self { ty, ..self }
    }

    /// The part of each element that starts `offset` bytes into it.
    pub fn part(self, offset: u32, ty: Type) -> Self {
        Self { offset: self.offset + offset, ty, ..self }
    }

    /// The elements from `lane` on.
    pub fn starting_at(self, lane: u8) -> Self {
        self.part(u32::from(lane) * self.stride, self.ty)
    }

    /// Whether every lane gets the same element.
    pub fn is_uniform(self) -> bool {
        self.stride == 0
    }
}

/// A source operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Src {
    /// In a register.
    Reg {
        /// The elements.
        reg: Reg,
        /// Negates them, after `abs`.
        negate: bool,
        /// Takes their magnitude.
        abs: bool,
    },
    /// In the instruction.
    Imm(Imm),
    /// An immediate that register allocation settles: the bytes of spills that precede private arrays.
    SpillBytes,
    /// An immediate that is 0, except for the upper lanes that [`widen`](crate::widen) adds.
    IfUpper(u32),
}

impl Src {
    /// The register, if it is in one.
    pub fn reg(self) -> Option<Reg> {
        match self {
            Self::Reg { reg, .. } => Some(reg),
            Self::Imm(_) | Self::SpillBytes | Self::IfUpper(_) => None,
        }
    }

    /// Whether every lane gets the same value.
    pub fn is_uniform(self) -> bool {
        self.reg().is_none_or(Reg::is_uniform)
    }

    /// What the first lane gets, for all.
    pub fn of_first_lane(mut self) -> Self {
        if let Self::Reg { reg, .. } = &mut self {
            reg.stride = 0;
        }
        self
    }

    /// The type of its elements.
    pub fn ty(self) -> Type {
        match self {
            Self::Reg { reg, .. } => reg.ty,
            Self::Imm(imm) => imm.ty(),
            Self::SpillBytes | Self::IfUpper(_) => Type::UD,
        }
    }

    /// The low (0) or the high (1) word of a dword that has no modifier.
    pub fn word(self, index: u32) -> Self {
        let of = |dword: u32| Imm::UW((dword >> (16 * index)) as u16).into();
        match self {
            Self::Reg { reg, .. } => reg.part(2 * index, Type::UW).into(),
            Self::Imm(Imm::D(number)) => of(number.cast_unsigned()),
            Self::Imm(Imm::UD(number)) => of(number),
            _ => unreachable!("{self:?} is no dword"),
        }
    }
}

impl From<Reg> for Src {
    fn from(reg: Reg) -> Self {
        Self::Reg { reg, negate: false, abs: false }
    }
}

impl From<Imm> for Src {
    fn from(imm: Imm) -> Self {
        Self::Imm(imm)
    }
}

/// The lanes for which an instruction runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    /// The first.
    pub first: u8,
    /// How many.
    pub count: u8,
    /// Whether those that are not active stay out.
    pub masked: bool,
}

impl Lanes {
    /// Once for the whole thread.
    pub const ONE: Self = Self::unmasked(1);

    /// The first `count`, active or not.
    pub const fn unmasked(count: u8) -> Self {
        Self { first: 0, count, masked: false }
    }

    /// The active ones among `count`, from `first` on.
    pub const fn active(first: u8, count: u8) -> Self {
        Self { first, count, masked: true }
    }
}

/// An operation of the ordinary pipelines or of the math unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opcode {
    /// An ordinary one. `mach` stands for the `mul` that starts it too, and takes no mask.
    Alu(AluOp),
    /// A function of the math unit.
    Math(MathFn),
    /// Gives each lane the dword of the first source that lies as many bytes into it as the second
    /// says.
    Shuffle,
    /// Moves the first source to the place that lies as many bytes past the destination as the
    /// second, a scalar, says.
    MoveToRow,
    /// A `cmp` whose result is a scalar, with a bit for each active lane that passes.
    Ballot,
}

impl From<AluOp> for Opcode {
    fn from(op: AluOp) -> Self {
        Self::Alu(op)
    }
}

impl From<MathFn> for Opcode {
    fn from(function: MathFn) -> Self {
        Self::Math(function)
    }
}

/// Arithmetic, logic or a move.
#[derive(Clone, Debug)]
pub struct Alu {
    /// The operation.
    pub opcode: Opcode,
    /// The lanes.
    pub lanes: Lanes,
    /// The result, unless it is discarded.
    pub dst: Option<Reg>,
    /// Whether `dst` is a part of a register whose other parts hold something already.
    pub merges: bool,
    /// The sources.
    pub srcs: SmallVec<[Src; 3]>,
    /// Picks the source of a `sel`, or the lanes of anything else.
    pub predicate: Option<Predicate>,
    /// The test of a `cmp`, or of a `sel` that has no predicate.
    pub cond: Option<CondMod>,
    /// Clamps a float result to [0, 1].
    pub saturate: bool,
}

impl Alu {
    /// An operation with no modifier.
    pub fn new(opcode: impl Into<Opcode>, lanes: Lanes, dst: Option<Reg>, srcs: &[Src]) -> Self {
        Self {
            opcode: opcode.into(),
            lanes,
            dst,
            merges: false,
            srcs: srcs.into(),
            predicate: None,
            cond: None,
            saturate: false,
        }
    }

    /// The types of its operands.
    pub fn types(&self) -> impl Iterator<Item = Type> {
        self.srcs.iter().map(|src| src.ty()).chain(self.dst.map(|dst| dst.ty))
    }

    /// Whether an operand has the type `ty`.
    pub fn has_type(&self, ty: Type) -> bool {
        self.types().any(|it| it == ty)
    }

    /// The test whose outcome it writes to a flag.
    pub fn flag_write(&self) -> Option<CondMod> {
        self.cond.filter(|_| self.opcode != AluOp::Sel.into())
    }
}

/// Registers that a message needs side by side. No register is in two different lists of more than
/// one, and a list occurs twice only in code that is never spilled.
pub type VarList = SmallVec<[Var; 4]>;

/// A message to a shared function.
#[derive(Clone, Debug)]
pub struct Send {
    /// What it asks for.
    pub message: Message,
    /// The lanes.
    pub lanes: Lanes,
    /// Whether the payload starts with a header.
    pub header: bool,
    /// The payload, in two parts. The second may be empty, and is on a part that has no `sends`.
    pub payload: [VarList; 2],
    /// The response.
    pub results: VarList,
    /// Whether it has to be sent even if nothing reads the response.
    pub has_effect: bool,
}

impl Send {
    /// What its lanes' addresses mean, if it has any.
    pub fn space(&self) -> Option<Space> {
        match self.message {
            Message::Untyped { space, .. }
            | Message::ByteScattered { space, .. }
            | Message::QwordScattered { space, .. }
            | Message::Atomic { space, .. } => Some(space),
            _ => None,
        }
    }
}

/// A transfer of control. One that goes backwards ends a loop, and is the only one to its head.
#[derive(Clone, Copy, Debug)]
pub struct Branch {
    /// Where to.
    pub target: Label,
    /// The lanes that go; all the active ones if there is none.
    pub predicate: Option<Predicate>,
    /// Whether the active lanes may disagree.
    pub divergent: bool,
}

/// An instruction.
#[derive(Clone, Debug)]
pub enum Inst {
    /// Arithmetic, logic or a move.
    Alu(Alu),
    /// A message.
    Send(Send),
    /// A place that branches name.
    Label(Label),
    /// A transfer of control.
    Branch(Branch),
    /// Sleeps until the work-group's barrier opens.
    Wait,
    /// Writes all of a register to scratch space, whichever lanes are active.
    Spill {
        /// Where to.
        slot: Var,
        /// The register.
        from: Var,
    },
    /// Reads all of a register back.
    Fill {
        /// Where from.
        slot: Var,
        /// The register.
        to: Var,
    },
}

impl Inst {
    /// The registers that it reads, and those of which it changes only a part.
    pub fn reads(&self) -> SmallVec<[Var; 8]> {
        match self {
            Self::Alu(alu) => {
                let sources = alu.srcs.iter().filter_map(|src| src.reg());
                sources.chain(alu.dst.filter(|_| alu.merges)).map(|reg| reg.var).collect()
            }
            Self::Send(send) => send.payload.iter().flatten().copied().collect(),
            Self::Spill { from: var, .. } | Self::Fill { slot: var, .. } => [*var][..].into(),
            Self::Label(_) | Self::Branch(_) | Self::Wait => SmallVec::new(),
        }
    }

    /// The registers that it writes.
    pub fn writes(&self) -> &[Var] {
        match self {
            Self::Alu(alu) => alu.dst.as_ref().map_or(&[], |dst| std::slice::from_ref(&dst.var)),
            Self::Send(send) => &send.results,
            Self::Spill { slot: var, .. } | Self::Fill { to: var, .. } => std::slice::from_ref(var),
            Self::Label(_) | Self::Branch(_) | Self::Wait => &[],
        }
    }

    /// Replaces each register with `map` of it.
    pub fn rename(&mut self, mut map: impl FnMut(Var) -> Var) {
        let rename = |var: &mut Var| *var = map(*var);
        match self {
            Self::Alu(alu) => {
                let sources = alu.srcs.iter_mut().filter_map(|src| match src {
                    Src::Reg { reg, .. } => Some(reg),
                    Src::Imm(_) | Src::SpillBytes | Src::IfUpper(_) => None,
                });
                sources.chain(&mut alu.dst).map(|reg| &mut reg.var).for_each(rename);
            }
            Self::Send(send) => {
                send.payload.iter_mut().flatten().chain(&mut send.results).for_each(rename);
            }
            Self::Spill { slot, from: var } | Self::Fill { slot, to: var } => {
                [slot, var].into_iter().for_each(rename);
            }
            Self::Label(_) | Self::Branch(_) | Self::Wait => {}
        }
    }

    /// Whether a lane may read another's elements, which its result must then not overwrite.
    pub fn crosses_lanes(&self) -> bool {
        matches!(self, Self::Alu(alu) if alu.opcode == Opcode::Shuffle)
    }

    /// The lists of registers that have to lie side by side.
    pub fn tuples(&self) -> impl Iterator<Item = &VarList> {
        let lists = match self {
            Self::Send(send) => Some(send.payload.iter().chain([&send.results])),
            _ => None,
        };
        lists.into_iter().flatten().filter(|list| list.len() > 1)
    }

    /// The destination and the source, if it copies all of a register to another of its kind.
    pub fn as_copy(&self, vars: &Vars) -> Option<(Var, Var)> {
        let Self::Alu(alu) = self else { return None };
        let (dst, src) = (alu.dst?, alu.srcs[0].reg()?);
        let whole = match vars[dst.var].class {
            Class::Varying => dst.stride * u32::from(alu.lanes.count),
            Class::Scalar => dst.ty.bytes() as u32,
            Class::Raw | Class::Payload(_) | Class::Slot => return None,
        };
        let is_copy = alu.opcode == AluOp::Mov.into()
            && !alu.merges
            && !alu.saturate
            && alu.srcs[0] == Reg { var: src.var, ..dst }.into()
            && vars[dst.var] == vars[src.var]
            && whole == vars[dst.var].bytes;
        is_copy.then_some((dst.var, src.var))
    }
}

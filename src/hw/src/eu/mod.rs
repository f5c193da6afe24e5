//! The instruction set of the execution units (EUs).
//!
//! An [`Inst`] says what an instruction does and nothing of how it is stored, so one type serves
//! every generation and both the full and the compact encoding.

mod compact;
mod decode;
mod display;
mod encode;
mod fields;
mod inst;
mod opcode;
mod operand;
mod program;
mod scalar_ternary;

pub use decode::{DecodeError, decode};
pub use encode::{EncodeError, encode};
pub use fields::jump_unit;
pub use inst::{
    Alu, Branch, CondMod, Condition, Descriptor, ExecSize, ExtendedDescriptor, Flag, Hints, Inst,
    Op, Predicate, PredicateControl, Send, Sfid, Sources, Target, ThreadControl,
};
pub use opcode::{AluOp, BranchOp, MathFn};
pub use operand::{
    Arf, Dst, DstRegion, Grf, Imm, MacroAcc, Place, RegSrc, Region, Src, Swizzle, Type,
};
pub use program::{AssembleError, DisassembleError, assemble, decode_all, disassemble};

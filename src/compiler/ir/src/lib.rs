//! Cruller's IR: typed SSA with structured control flow, describing one work-item.
//!
//! Every value is a scalar. A source vector becomes one value for each component, and only loads,
//! stores and image operations handle several at once. [`function`] describes control flow, and
//! [`op`] the instructions.

#![forbid(unsafe_code)]

pub mod analysis;
mod builder;
pub mod debug;
mod error;
pub mod eval;
pub mod filetest;
pub mod function;
pub mod op;
pub mod passes;
mod pipeline;
mod rewrite;
pub mod text;
mod value;
mod verify;

pub use builder::Builder;
pub use error::CompileError;
pub use function::{Block, Exit, Function, If, Inst, Jump, Loop, Module, Region, Stmt, ValueList};
pub use op::{
    AtomicOp, BinaryOp, BlockAccess, Condition, Conversion, Coords, Fences, ImageAccess,
    MemoryAccess, Op, TexelKind, UnaryOp,
};
pub use pipeline::{Pass, optimise, run_pipeline};
pub use rewrite::{Replacements, Rewrite, rewrite};
pub use text::parse;
pub use value::{Label, Space, Type, Value, Values};
pub use verify::{VerifyError, verify};

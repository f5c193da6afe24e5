//! Cruller's IR: typed SSA with structured control flow, describing one work-item.
//!
//! Every value is a scalar. A source vector becomes one value for each component, and only loads,
//! stores and image operations handle several at once. [`function`] describes control flow, and
//! [`op`] the instructions.

#![forbid(unsafe_code)]

mod builder;
pub mod function;
pub mod op;
mod rewrite;
mod value;

pub use builder::Builder;
pub use function::{Block, Exit, Function, If, Inst, Jump, Loop, Module, Region, Stmt, ValueList};
pub use op::{
    AtomicOp, BinaryOp, Condition, Conversion, Coords, Fences, ImageAccess, MemoryAccess, Op,
    TexelKind, UnaryOp,
};
pub use rewrite::{Rewrite, rewrite};
pub use value::{Label, Space, Type, Value, Values};

//! Buffer objects, batches and waits on i915.
//!
//! The services are reached only through the table of C functions in [`abi`], which is `winsys.h`.
//! The types at the top of this crate are a safe way to call that table.

pub mod abi;
mod handles;
mod i915;
mod table;
mod text;

pub use abi::{DeviceInfo, Map, Node, Placement, Relocation, Resets, Tiling};
pub use handles::{Buffer, BufferUse, Context, Device, nodes};

/// The size of the pages that buffers are made of.
pub const PAGE: usize = 4096;

//! Facts about Intel Gen GPUs, as data. The driver, the compiler and the simulator share them.
//!
//! Names follow Intel's Programmer's Reference Manuals (PRMs).

#![forbid(unsafe_code)]

mod bits;
pub mod cmd;
mod codes;
pub mod device;
pub mod eu;
pub mod format;
mod layout;
pub mod message;
pub mod reg;
pub mod state;
pub mod tiling;
pub mod workaround;

pub use device::{Device, Generation, Platform};
pub use layout::{Layout, ReservedValue};

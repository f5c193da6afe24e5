//! Facts about Intel Gen GPUs, as data. The driver, the compiler and the simulator share them.
//!
//! Names follow Intel's Programmer's Reference Manuals (PRMs).

#![forbid(unsafe_code)]

mod bits;
mod codes;
pub mod device;
pub mod eu;

pub use device::{Device, Generation, Platform};

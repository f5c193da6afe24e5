//! OpenCL C's built-in functions, against MPFR and Rust's own arithmetic.
//!
//! `CRULLER_BUILTIN_SAMPLES` sets how many arguments each function gets. With
//! `CRULLER_BUILTIN_ALL_WIDTHS` set, every function runs at every vector width. `--nocapture` shows
//! the worst error of each inexact function.

mod atomic;
mod case;
mod common;
mod convert;
mod geometric;
mod integer;
mod math;
mod memory;
mod value;
mod work_item;

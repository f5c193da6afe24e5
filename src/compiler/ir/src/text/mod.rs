//! The text form of the IR.
//!
//! ```text
//! ; A comment.
//! kernel @scale(global, value(4), image(2d, read), sampler, local(4)) local=64 private=16 {
//!     %out: ptr.global = param buffer(0)
//!     %factor: f32 = param value(1, 0)
//!     %id: i64 = global_id x
//!     %offset: i64 = shl %id, 3:i64
//!     %p: ptr.global = ptr_add %out, %offset
//!     %a: f32, %b: f32 = load %p align=8
//!     %small: bool = flt %a, 0.5:f32
//!     if %small {
//!         return
//!     }
//!     %r: f32, %g: f32, %bl: f32, %al: f32 = image_sample f 2 2d(%a, %b) sampler=3
//!     %c: f32 = fmul %r, %factor
//!     store %p, %c, %g align=8
//!     return
//! }
//! ```
//!
//! A result has its type after a colon, and so has a constant: `-1:i32`, `1:bool`, `0.5:f32`, or the
//! bits of any type, `0x7fc00000:f32`. Line breaks mean nothing. Of a signature, the text keeps only
//! what bears on the code.

mod parse;
mod print;
mod words;

pub use parse::{ParseError, parse};

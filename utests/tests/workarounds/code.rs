//! Cases for the compiler's workarounds in control flow, messages and register allocation.

use crate::Case;

pub const CASES: &[Case] = &[];

//! Cases for the compiler's workarounds in arithmetic and conversions.

use crate::Case;

pub const CASES: &[Case] = &[];

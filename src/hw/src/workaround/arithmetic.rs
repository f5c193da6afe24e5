//! Workarounds in the compiler's arithmetic and conversions.

workarounds! {}

//! The table of compiler.h, and the ways to reach it.

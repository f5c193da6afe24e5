//! The kernel compiler, behind the table of compiler.h.

//! The compiler's use of LLVM, and the differences between its versions.

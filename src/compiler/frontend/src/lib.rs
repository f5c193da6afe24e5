//! OpenCL C to Cruller IR, through clang and LLVM.

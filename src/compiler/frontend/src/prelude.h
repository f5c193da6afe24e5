// What every program sees before its first line. Clang declares the built-in functions on demand.

#pragma clang system_header

// Clang compiles for SPIR, and its header would take that to mean every extension.
#undef __SPIR__
#undef __SPIR64__

#include "opencl-c-base.h"

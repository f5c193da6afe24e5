// What every program sees before its first line. Clang declares the built-in functions on demand.

#pragma clang system_header

#include "opencl-c-base.h"

// The device is not a SPIR consumer, although clang compiles for one.
#undef __SPIR__
#undef __SPIR64__

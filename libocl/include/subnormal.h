// For functions of a floating-point type T on a device that takes subnormal floats for zero.

#ifndef CRULLER_SUBNORMAL_H
#define CRULLER_SUBNORMAL_H

#include "overload.h"

#define FLUSHES (BITS(T) == 32 && !__cruller_has_float_denormals())

// x as arithmetic sees it. A function that both compares x and uses its bits has to start with
// this, as LLVM takes the two to agree.
HELPER T flushed(T x) {
    uint bits = as_uint((float)x);
    return FLUSHES && (bits & as_uint(INFINITY)) == 0 ? as_float(bits & as_uint(-0.0f)) : x;
}

#endif

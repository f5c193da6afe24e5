// Common functions.

#include "overload.h"

// The overloads that take one scalar for every component.
#define SCALAR_ARGUMENTS(n, T)                                                                     \
    BUILTIN T##n mix(T##n x, T##n y, T share) { return mix(x, y, (T##n)share); }                   \
    BUILTIN T##n step(T edge, T##n x) { return step((T##n)edge, x); }                              \
    BUILTIN T##n smoothstep(T low, T high, T##n x) { return smoothstep((T##n)low, (T##n)high, x); }

#define TEMPLATE "common.inc"
#include "each_float.h"

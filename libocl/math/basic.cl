// The maths functions that are one instruction, for one floating-point type T.

#include "overload.h"

#define MAD(n, T)                                                                                  \
    BUILTIN T##n mad(T##n a, T##n b, T##n c) { _Pragma("STDC FP_CONTRACT ON") return a * b + c; }

#define BASIC(T)                                                                                   \
    GENERIC_1(T, fabs, __builtin_elementwise_abs(a))                                               \
    GENERIC_1(T, floor, __builtin_elementwise_floor(a))                                            \
    GENERIC_1(T, ceil, __builtin_elementwise_ceil(a))                                              \
    GENERIC_1(T, trunc, __builtin_elementwise_trunc(a))                                            \
    GENERIC_1(T, rint, __builtin_elementwise_roundeven(a))                                         \
    GENERIC_1(T, sqrt, __builtin_elementwise_sqrt(a))                                              \
    GENERIC_2(T, copysign, __builtin_elementwise_copysign(a, b))                                   \
    GENERIC_2(T, fmin, __builtin_elementwise_min(a, b))                                            \
    GENERIC_2(T, fmax, __builtin_elementwise_max(a, b))                                            \
    GENERIC_3(T, fma, __builtin_elementwise_fma(a, b, c))                                          \
    VECTORIZE_SCALAR_SECOND(T, fmin, T)                                                            \
    VECTORIZE_SCALAR_SECOND(T, fmax, T)                                                            \
    EACH_WIDTH(MAD, T)

BASIC(T)

// The common functions for one floating-point type T.

#include "overload.h"
#include "subnormal.h"

// The overloads that take one scalar for every component.
#define SCALAR_ARGUMENTS(n, T)                                                                     \
    BUILTIN T##n mix(T##n x, T##n y, T share) { return mix(x, y, (T##n)share); }                   \
    BUILTIN T##n step(T edge, T##n x) { return step((T##n)edge, x); }                              \
    BUILTIN T##n smoothstep(T low, T high, T##n x) { return smoothstep((T##n)low, (T##n)high, x); }

// min and max are undefined for NaN, so they can be one instruction on x86.
GENERIC_2(T, min, FLUSHES ? fmin(a, b) : b < a ? b : a)
GENERIC_2(T, max, FLUSHES ? fmax(a, b) : a < b ? b : a)
GENERIC_3(T, clamp, fmin(fmax(a, b), c))
GENERIC_1(T, degrees, (T)(180 / M_PI) * a)
GENERIC_1(T, radians, (T)(M_PI / 180) * a)
GENERIC_3(T, mix, mad(b - a, c, a))

BUILTIN T step(T edge, T x) { return x < edge ? 0 : 1; }

BUILTIN T smoothstep(T low, T high, T x) {
    T t = clamp((x - low) / (high - low), (T)0, (T)1);
    return t * t * mad(t, (T)-2, (T)3);
}

BUILTIN T sign(T x) {
    x = flushed(x);
    T zero = x == 0 ? x : 0;
    return x > 0 ? 1 : x < 0 ? -1 : zero;
}

VECTORIZE_2(T, step, T, T)
VECTORIZE_3(T, smoothstep, T, T, T)
VECTORIZE_1(T, sign, T)
VECTORIZE_SCALAR_SECOND(T, min, T)
VECTORIZE_SCALAR_SECOND(T, max, T)
EACH_VECTOR(SCALAR_LIMITS, T)
EACH_VECTOR(SCALAR_ARGUMENTS, T)

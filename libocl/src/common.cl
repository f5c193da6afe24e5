// The common functions for one floating-point type T.

#include "overload.h"
#include "subnormal.h"

// min and max are undefined for NaN, so they can be one instruction on x86 and on a GPU.
GENERIC_2(T, min, __cruller_has_native_math() ? fmin(a, b) : b < a ? b : a)
GENERIC_2(T, max, __cruller_has_native_math() ? fmax(a, b) : a < b ? b : a)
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
SCALAR_COMMON_ARGUMENTS(T)

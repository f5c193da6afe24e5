// The maths, common and geometric functions for half.
//
// They work in float. Every half is a normal float, even where subnormal floats are flushed, and a
// float's few ulps of error leave the result hardly more than half an ulp of a half from the truth.

#define T half

#include "output.h"
#include "strict.h"

#define AS_FLOAT_1(f, wide)                                                                        \
    BUILTIN half f(half a) { return wide((float)a); }                                              \
    VECTORIZE_1(half, f, half)
#define AS_FLOAT_2(f, wide)                                                                        \
    BUILTIN half f(half a, half b) { return wide((float)a, (float)b); }                            \
    VECTORIZE_2(half, f, half, half)
#define THROUGH_FLOAT_1(f) AS_FLOAT_1(f, f)
#define THROUGH_FLOAT_2(f) AS_FLOAT_2(f, f)
#define THROUGH_FLOAT_3(f)                                                                         \
    BUILTIN half f(half a, half b, half c) { return f((float)a, (float)b, (float)c); }             \
    VECTORIZE_3(half, f, half, half, half)
#define WITH_INTEGER(f)                                                                            \
    BUILTIN half f(half a, int n) { return f((float)a, n); }                                       \
    VECTORIZE_2(half, f, half, int)

THROUGH_FLOAT_1(acos)
THROUGH_FLOAT_1(acosh)
THROUGH_FLOAT_1(acospi)
THROUGH_FLOAT_1(asin)
THROUGH_FLOAT_1(asinh)
THROUGH_FLOAT_1(asinpi)
THROUGH_FLOAT_1(atan)
THROUGH_FLOAT_1(atanh)
THROUGH_FLOAT_1(atanpi)
THROUGH_FLOAT_1(cbrt)
THROUGH_FLOAT_1(cosh)
THROUGH_FLOAT_1(cospi)
THROUGH_FLOAT_1(erf)
THROUGH_FLOAT_1(erfc)
THROUGH_FLOAT_1(exp)
THROUGH_FLOAT_1(exp10)
THROUGH_FLOAT_1(exp2)
THROUGH_FLOAT_1(expm1)
THROUGH_FLOAT_1(lgamma)
THROUGH_FLOAT_1(log)
THROUGH_FLOAT_1(log10)
THROUGH_FLOAT_1(log1p)
THROUGH_FLOAT_1(log2)
THROUGH_FLOAT_1(logb)
THROUGH_FLOAT_1(round)
THROUGH_FLOAT_1(rsqrt)
THROUGH_FLOAT_1(sinh)
THROUGH_FLOAT_1(sinpi)
THROUGH_FLOAT_1(tanh)
THROUGH_FLOAT_1(tanpi)
THROUGH_FLOAT_1(tgamma)
THROUGH_FLOAT_2(atan2)
THROUGH_FLOAT_2(atan2pi)
THROUGH_FLOAT_2(fdim)
THROUGH_FLOAT_2(fmod)
THROUGH_FLOAT_2(hypot)
THROUGH_FLOAT_2(maxmag)
THROUGH_FLOAT_2(minmag)
THROUGH_FLOAT_2(remainder)
AS_FLOAT_1(cos, __strict_cos)
AS_FLOAT_1(sin, __strict_sin)
AS_FLOAT_1(tan, __strict_tan)
AS_FLOAT_2(pow, __strict_pow)
AS_FLOAT_2(powr, __strict_powr)
WITH_INTEGER(pown)
WITH_INTEGER(rootn)

// The product is exact, and these limits reach infinity and zero from any half.
BUILTIN half ldexp(half x, int n) { return (float)x * as_float((clamp(n, -64, 64) + 127) << 23); }

BUILTIN int ilogb(half x) { return ilogb((float)x); }
BUILTIN half nan(ushort code) { return as_half((ushort)(0x7e00 | (code & 0x3ff))); }

BUILTIN half nextafter(half x, half towards) {
    ushort stepped = as_ushort(x) + ((x < towards) == (x > 0) ? 1 : -1);
    half next = as_half((ushort)(x == 0 ? (as_ushort(towards) & 0x8000) | 1 : stepped));
    return (x != x) | (towards != towards) ? x + towards : x == towards ? towards : next;
}

VECTORIZE_2(half, ldexp, half, int)
VECTORIZE_SCALAR_SECOND(half, ldexp, int)
VECTORIZE_1(int, ilogb, half)
VECTORIZE_1(half, nan, ushort)
VECTORIZE_2(half, nextafter, half, half)

BUILTIN half frexp(half x, private int *exponent) { return frexp((float)x, exponent); }
BUILTIN half lgamma_r(half x, private int *sign) { return lgamma_r((float)x, sign); }

BUILTIN half remquo(half x, half y, private int *low_bits) {
    return remquo((float)x, (float)y, low_bits);
}

BUILTIN half modf(half x, private half *whole) {
    float wide, fraction = modf((float)x, &wide);
    *whole = wide;
    return fraction;
}

// A fraction that is just below 1 must not round up to it.
BUILTIN half fract(half x, private half *whole) {
    const float below_one = 1 - (float)HALF_EPSILON / 2;
    float wide, fraction = fract((float)x, &wide);
    *whole = wide;
    return fraction > below_one ? below_one : fraction;
}

BUILTIN half sincos(half x, private half *cos_x) {
    float wide, sin_x = __strict_sincos((float)x, &wide);
    *cos_x = wide;
    return sin_x;
}

WITH_OUTPUT_1(frexp, int)
WITH_OUTPUT_1(lgamma_r, int)
WITH_OUTPUT_2(remquo, int)
WITH_OUTPUT_1(modf, half)
WITH_OUTPUT_1(fract, half)
WITH_OUTPUT_1(sincos, half)

THROUGH_FLOAT_1(degrees)
THROUGH_FLOAT_1(radians)
THROUGH_FLOAT_1(sign)
THROUGH_FLOAT_2(min)
THROUGH_FLOAT_2(max)
THROUGH_FLOAT_2(step)
THROUGH_FLOAT_3(clamp)
THROUGH_FLOAT_3(mix)
THROUGH_FLOAT_3(smoothstep)
SCALAR_COMMON_ARGUMENTS(half)

// No square of a half overflows or underflows a float.
#define WIDE(n, x) convert_float##n(x)
#define MEASURES(n)                                                                                \
    BUILTIN half dot(half##n a, half##n b) { return dot(WIDE(n, a), WIDE(n, b)); }                 \
    BUILTIN half length(half##n p) { return fast_length(WIDE(n, p)); }                             \
    BUILTIN half distance(half##n a, half##n b) { return fast_distance(WIDE(n, a), WIDE(n, b)); }  \
    BUILTIN half##n normalize(half##n p) { return convert_half##n(normalize(WIDE(n, p))); }
#define CROSS(n)                                                                                   \
    BUILTIN half##n cross(half##n a, half##n b) {                                                  \
        return convert_half##n(cross(WIDE(n, a), WIDE(n, b)));                                     \
    }

MEASURES()
MEASURES(2)
MEASURES(3)
MEASURES(4)
CROSS(3)
CROSS(4)

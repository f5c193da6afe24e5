// The native_, half_ and fast_ functions, which exist only for float. Without a maths unit, the
// native ones are short polynomials that give up large angles and subnormal numbers.

BUILTIN float native_divide(float a, float b) {
    return HAS_MATH_UNIT ? a * __cruller_native_recip(b) : a / b;
}

BUILTIN float native_recip(float x) { return native_divide(1.0f, x); }
BUILTIN float native_sqrt(float x) { return sqrt(x); }

// One step of Newton's iteration. For zero and infinity its factor is not finite, and any positive
// number will do.
BUILTIN float native_rsqrt(float x) {
    float y = __cruller_native_rsqrt(x);
    if (HAS_MATH_UNIT)
        return y;
    float e = mad(-x * y, y, 1);
    return y * mad(e > -1 ? e : -1, 0.5f, 1);
}

// The exponent is one too low, so that it spans zero to infinity.
BUILTIN float native_exp2(float x) {
    if (HAS_MATH_UNIT)
        return __cruller_native_exp2(x);
    x = at_most(at_least(x, -126.0f), 129.0f);
    float rounded = x + (ROUNDER + BIAS - 1);
    float r = x - (rounded - (ROUNDER + BIAS - 1));
    return mad(POLYNOMIAL(TWICE_EXP2, r), r, 2) * as_float(as_uint(rounded) << FRACTION_BITS);
}

BUILTIN float native_exp(float x) { return native_exp2(x * M_LOG2E_F); }
BUILTIN float native_exp10(float x) { return native_exp2(x * (float)(M_LN10 / M_LN2)); }

// The logarithm in the base whose natural logarithm is 1 / unit.
HELPER float native_logarithm(float x, double unit) {
    if (HAS_MATH_UNIT)
        return __cruller_native_log2(x) * (float)(unit * M_LN2);
    Split parts = split(x);
    float f = parts.f, natural = mad(f * f, POLYNOMIAL(SHORT_LOG, f), f);
    return mad(parts.exponent, unit * M_LN2, natural * (float)unit);
}

BUILTIN float native_log(float x) { return native_logarithm(x, 1); }
BUILTIN float native_log2(float x) { return native_logarithm(x, M_LOG2E); }
BUILTIN float native_log10(float x) { return native_logarithm(x, M_LOG10E); }
BUILTIN float native_powr(float x, float y) { return native_exp2(y * native_log2(x)); }

BUILTIN float native_sin(float x) { return HAS_MATH_UNIT ? __cruller_native_sin(x) : quick_sin(x); }
BUILTIN float native_cos(float x) { return HAS_MATH_UNIT ? __cruller_native_cos(x) : quick_cos(x); }
BUILTIN float native_tan(float x) { return native_divide(native_sin(x), native_cos(x)); }

// The half_ functions must be within 8192 ulp, even near their roots and limits. Few of the native
// ones are.
BUILTIN float half_divide(float a, float b) { return a / b; }
BUILTIN float half_recip(float x) { return 1 / x; }
BUILTIN float half_powr(float x, float y) { return __strict_powr(x, y); }
BUILTIN float half_rsqrt(float x) { return native_rsqrt(x); }
BUILTIN float half_sqrt(float x) { return sqrt(x); }

#define HALF_EXPONENTIAL(f)                                                                        \
    BUILTIN float half_##f(float x) { return HAS_MATH_UNIT ? native_##f(x) : f(x); }
#define HALF_AS(f, full)                                                                           \
    BUILTIN float half_##f(float x) { return full(x); }

HALF_EXPONENTIAL(exp)
HALF_EXPONENTIAL(exp2)
HALF_EXPONENTIAL(exp10)
HALF_AS(log, log)
HALF_AS(log2, log2)
HALF_AS(log10, log10)
HALF_AS(sin, __strict_sin)
HALF_AS(cos, __strict_cos)
HALF_AS(tan, __strict_tan)

#define VECTORIZE_FAMILY(prefix)                                                                   \
    VECTORIZE_2(float, prefix##divide, float, float)                                               \
    VECTORIZE_2(float, prefix##powr, float, float)                                                 \
    VECTORIZE_1(float, prefix##recip, float)                                                       \
    VECTORIZE_1(float, prefix##rsqrt, float)                                                       \
    VECTORIZE_1(float, prefix##sqrt, float)                                                        \
    VECTORIZE_1(float, prefix##exp, float)                                                         \
    VECTORIZE_1(float, prefix##exp2, float)                                                        \
    VECTORIZE_1(float, prefix##exp10, float)                                                       \
    VECTORIZE_1(float, prefix##log, float)                                                         \
    VECTORIZE_1(float, prefix##log2, float)                                                        \
    VECTORIZE_1(float, prefix##log10, float)                                                       \
    VECTORIZE_1(float, prefix##sin, float)                                                         \
    VECTORIZE_1(float, prefix##cos, float)                                                         \
    VECTORIZE_1(float, prefix##tan, float)

VECTORIZE_FAMILY(native_)
VECTORIZE_FAMILY(half_)

#define FAST_MEASURES(V)                                                                           \
    BUILTIN float fast_length(V p) { return sqrt(dot(p, p)); }                                     \
    BUILTIN float fast_distance(V a, V b) { return fast_length(a - b); }                           \
    BUILTIN V fast_normalize(V p) {                                                                \
        float square = dot(p, p);                                                                  \
        return p * native_rsqrt(square < FLT_MIN ? 1 : square);                                    \
    }

FAST_MEASURES(float)
FAST_MEASURES(float2)
FAST_MEASURES(float3)
FAST_MEASURES(float4)

// Exponentials. Each finds the nearest integer k to the result's binary logarithm, and multiplies
// 2^k by a polynomial in what remains of the argument.

// This also adds the bias of two exponents.
#define EXPONENT_ROUNDER (ROUNDER + 2 * BIAS)

// Brings x into the range where k is within twice the bias. `unit` is the x that doubles the
// result. Well past underflow, it chooses a k that scales by exactly zero, because many CPUs are
// slow when a product underflows.
HELPER T limit_exponent(T x, T unit, int spare_bits) {
    bool vanishes = x < -(BIAS + FRACTION_BITS + 2 + spare_bits) * unit;
    return at_most(vanishes ? -2 * BIAS * unit : x, (BIAS + 2) * unit);
}

// x * 2^k, given k + EXPONENT_ROUNDER. Two factors reach both infinity and the subnormals.
HELPER T scale_by(T x, T rounded) {
    U both = AS(U, rounded), first = both >> 1;
    return x * AS(T, first << FRACTION_BITS) * AS(T, (both - first) << FRACTION_BITS);
}

// x - k ln 2.
HELPER T subtract_ln2(T x, T k) { return mad(k, -LN2_2, mad(k, -LN2_1, x)); }

HELPER T exp_near_zero(T r) { return mad(POLYNOMIAL(EXP, r), r, 1); }

// factor * 2^(x * unit + small) by the maths unit, for a factor of at most 1. `unit` is positive,
// and its low part is too, so that an infinite x gives no NaN. Past the range of k, the rest
// overflows or underflows by itself.
LATE_HELPER float unit_power(float x, double unit, float small, float factor) {
    float rounded = __builtin_fmaf(x, unit, 0x1.8p23f + 127);
    rounded = fmin(fmax(rounded, 0x1.8p23f + 1), 0x1.8p23f + 254);
    float rest = __builtin_fmaf(x, unit, 0x1.8p23f + 127 - rounded);
    rest = __builtin_fmaf(x, unit - (float)unit, rest) + small;
    return __cruller_native_exp2(rest) * factor * as_float(as_uint(rounded) << 23);
}

// factor * exp(x). Where the result underflows, the factor must be below 2^spare_bits.
LATE_HELPER T scaled_exp(Pair x, T factor, int spare_bits) {
    // Its callers have 16 ulp, so any maths unit will do.
    if (HAS_MATH_UNIT && spare_bits == 0)
        return unit_power(x.high, M_LOG2E, (fabs(x.high) < 128 ? x.low : 0) * (T)M_LOG2E, factor);
    T high = limit_exponent(x.high, (T)M_LN2, spare_bits);
    T rounded = mad(high, M_LOG2E, EXPONENT_ROUNDER);
    T r = subtract_ln2(high, rounded - EXPONENT_ROUNDER) + (high == x.high ? x.low : 0);
    return scale_by(exp_near_zero(r) * factor, rounded);
}

BUILTIN T exp(T x) {
    if (RELAXED_HARDWARE)
        return native_exp((float)x);
    if (PRECISE_MATH_UNIT)
        return unit_power(x, M_LOG2E, -0.0f, 1);
    x = limit_exponent(x, (T)M_LN2, 0);
    T rounded = mad(x, M_LOG2E, EXPONENT_ROUNDER);
    return scale_by(exp_near_zero(subtract_ln2(x, rounded - EXPONENT_ROUNDER)), rounded);
}

BUILTIN T exp2(T x) {
    if (RELAXED_HARDWARE || PRECISE_MATH_UNIT)
        return native_exp2((float)x);
    x = limit_exponent(x, (T)1, 0);
    T rounded = x + EXPONENT_ROUNDER;
    T r = x - (rounded - EXPONENT_ROUNDER);
    return scale_by(mad(POLYNOMIAL(EXP2, r), r, 1), rounded);
}

BUILTIN T exp10(T x) {
    if (PRECISE_MATH_UNIT)
        return unit_power(x, M_LN10 / M_LN2, -0.0f, 1);
    x = limit_exponent(x, (T)(M_LN2 / M_LN10), 0);
    T rounded = mad(x, M_LN10 / M_LN2, EXPONENT_ROUNDER);
    T k = rounded - EXPONENT_ROUNDER;
    T r = mad(k, -LOG10_2_2, mad(k, -LOG10_2_1, x));
    return scale_by(mad(POLYNOMIAL(EXP10, r), r, 1), rounded);
}

// 2^k expm1(r) + (2^k - 1), worked out at half the size so that 2^k cannot overflow.
BUILTIN T expm1(T x) {
    T limited = at_most(at_least(x, (T)-40), BY_TYPE(89.0f, 710.0));
    T rounded = mad(limited, M_LOG2E, ROUNDER);
    T k = rounded - ROUNDER;
    T high = mad(k, -LN2_1, limited), low = k * -LN2_2, r = high + low;
    T near_zero = high + mad(r * r, POLYNOMIAL(EXPM1, r), low);
    T power = POWER_OF_TWO(AS(U, rounded) - 1);
    T result = 2 * mad(power, near_zero, power - 0.5f);
    return fabs(x) < EPSILON / 4 ? x : result;
}

VECTORIZE_1(T, exp, T)
VECTORIZE_1(T, exp2, T)
VECTORIZE_1(T, exp10, T)
VECTORIZE_1(T, expm1, T)

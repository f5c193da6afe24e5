// Sine, cosine and tangent. Each reduces the argument's magnitude to a number of quarter turns and
// a rest, and takes the rest's sine and cosine from polynomials.

// quarters * pi/2 + rest, where |rest| is hardly more than pi/4. Only two bits of quarters count.
typedef struct {
    U quarters;
    T rest;
} Angle;

// The word of 2/pi at first + offset. Float has four choices of `first`, so it needs no memory.
HELPER U two_over_pi_word(uint first, int offset) {
    constant U *words = CAT(TWO_OVER_PI_, T) + offset;
    if (!IS_FLOAT)
        return words[first];
    U w0 = words[0], w1 = words[1], w2 = words[2], w3 = words[3];
    return first & 2 ? (first & 1 ? w3 : w2) : (first & 1 ? w1 : w0);
}

// Payne and Hanek's reduction. The bits of 2/pi that would only add whole turns are skipped, and
// the next three words are multiplied by the significand. That gives the quarter turns in fixed
// point, with two bits before the point.
HELPER Angle reduce_large(T a) {
    const int width = BITS(T);
    uint position = (AS(U, a) >> FRACTION_BITS) - (BIAS + LARGE_ANGLE_EXPONENT);
    uint first = position / width, shift = position % width;
    U window[3];
#pragma unroll
    for (int i = 0; i < 3; i++)
        window[i] = two_over_pi_word(first, i) << shift |
                    two_over_pi_word(first, i + 1) >> 1 >> (width - 1 - shift);

    U significand = (AS(U, a) & FRACTION_MASK) | (FRACTION_MASK + 1);
    U middle = significand * window[1];
    U lower = middle + mul_hi(significand, window[2]);
    U upper = significand * window[0] + mul_hi(significand, window[1]) + (lower < middle);

    // Make both words signed, so that the rest is small when they are.
    upper += lower >> (width - 1);
    U quarters = (upper + (SIGN_BIT >> 2)) >> (width - 2);
    I fraction = upper - (quarters << (width - 2));
    T high = fraction;
    T low = mad((I)lower, POWER_OF_TWO(-width), fraction - (I)high);
    T rest = mad(high, HALF_PI_1, mad(high, HALF_PI_2, low * HALF_PI_1));
    return (Angle){quarters, a < INF ? rest * POWER_OF_TWO(2 - width) : NOT_A_NUMBER};
}

// Cody and Waite's reduction, with pi/2 in three parts.
HELPER Angle reduce(T a) {
    T rounded = mad(a, M_2_PI, ROUNDER);
    T k = rounded - ROUNDER;
    T rest = mad(k, -HALF_PI_3, residual(k, -HALF_PI_2, residual(k, -HALF_PI_1, a)));
    Angle angle = {AS(U, rounded), rest};
    if (RARELY(a >= POWER_OF_TWO(LARGE_ANGLE_EXPONENT)))
        angle = reduce_large(a);
    return angle;
}

// The angle a * pi. All but the last product is exact.
HELPER Angle reduce_half_turns(T a) {
    a = mad(floor(a * 0.5f), -2, a);
    T rounded = mad(a, 2, ROUNDER);
    return (Angle){AS(U, rounded), mad(rounded - ROUNDER, -0.5f, a) * (T)M_PI};
}

HELPER T sine(Angle angle) {
    T r = angle.rest, z = r * r;
    T sin_r = mad(r * z, POLYNOMIAL(SIN, z), r);
    T cos_r = mad(z, POLYNOMIAL(COS, z), 1);
    return flip_sign(angle.quarters & 1 ? cos_r : sin_r, angle.quarters << (BITS(T) - 2));
}

HELPER T cosine(Angle angle) { return sine((Angle){angle.quarters + 1, angle.rest}); }

#if IS_FLOAT
// Takes whole half turns from x. The top bit of `sign` says whether their number is odd.
HELPER T remove_half_turns(T x, private U *sign) {
    T rounded = mad(x, M_1_PI, ROUNDER);
    T k = rounded - ROUNDER;
    *sign = AS(U, rounded) << (BITS(T) - 1);
    return mad(k, -2 * HALF_PI_2, residual(k, -2 * HALF_PI_1, x));
}

// Forms with a small absolute error, for moderate angles. Relaxed maths needs them
// even on a GPU: it allows an error of 2^-11, and the Ivy Bridge manual promises only 0.0008.
HELPER T quick_sin(T x) {
    U sign;
    T r = remove_half_turns(x, &sign), z = r * r;
    return flip_sign(mad(r * z, POLYNOMIAL(WIDE_SIN, z), r), sign);
}

HELPER T quick_cos(T x) {
    U sign;
    T r = remove_half_turns(x, &sign), z = r * r;
    return flip_sign(mad(z, POLYNOMIAL(WIDE_COS, z), 1), sign);
}
#endif

#if IS_FLOAT
// sin(a - turns * pi), negated if the top bit of `sign` is set. One polynomial covers a half turn,
// where sine() needs two and a choice. It is within 2.2 ulp, and a GPU's clamp costs nothing.
HELPER T sine_past(T a, T turns, U sign) {
    T r = fma(turns, -2 * HALF_PI_3, fma(turns, -2 * HALF_PI_2, fma(turns, -2 * HALF_PI_1, a)));
    T z = r * r, size = fma(fabs(r) * z, POLYNOMIAL(WIDE_SIN, z), fabs(r));
    return flip_sign(fmin(fmax(size, 0.0f), 1.0f), sign ^ AS(U, r));
}

HELPER T half_turn_sin(T x) {
    T rounded = fma(fabs(x), M_1_PI, ROUNDER);
    return sine_past(fabs(x), rounded - ROUNDER, AS(U, rounded) << 31 ^ AS(U, x));
}

HELPER T half_turn_cos(T x) {
    T whole = floor(fabs(x) * (T)M_1_PI);
    return sine_past(fabs(x), whole + 0.5f, AS(U, whole + (ROUNDER + 1)) << 31);
}

#define IS_MODERATE(x) (fabs(x) < POWER_OF_TWO(LARGE_ANGLE_EXPONENT))
#endif

BUILTIN T __strict_sin(T x) {
#if IS_FLOAT
    if (HAS_MATH_UNIT) {
        T result = half_turn_sin(x);
        if (RARELY(!IS_MODERATE(x)))
            result = flip_sign(sine(reduce_large(fabs(x))), AS(U, x));
        return result;
    }
#endif
    return flip_sign(sine(reduce(fabs(x))), AS(U, x));
}

BUILTIN T __strict_cos(T x) {
#if IS_FLOAT
    if (HAS_MATH_UNIT) {
        T result = half_turn_cos(x);
        if (RARELY(!IS_MODERATE(x)))
            result = cosine(reduce_large(fabs(x)));
        return result;
    }
#endif
    return cosine(reduce(fabs(x)));
}

BUILTIN T __strict_sincos(T x, private T *cos_x) {
    Angle angle = reduce(fabs(x));
    *cos_x = cosine(angle);
    return flip_sign(sine(angle), AS(U, x));
}

BUILTIN T __strict_tan(T x) {
    T cos_a, sin_a = __strict_sincos(fabs(x), &cos_a);
    return flip_sign(divide_moderate(sin_a, cos_a), AS(U, x));
}

#if IS_FLOAT
#define UNLESS_RELAXED(strict, quick) (RELAXED ? quick : strict)
#else
#define UNLESS_RELAXED(strict, quick) strict
#endif

BUILTIN T sin(T x) { return UNLESS_RELAXED(__strict_sin(x), quick_sin(x)); }
BUILTIN T cos(T x) { return UNLESS_RELAXED(__strict_cos(x), quick_cos(x)); }

BUILTIN T tan(T x) {
    return UNLESS_RELAXED(__strict_tan(x), divide_moderate(quick_sin(x), quick_cos(x)));
}

BUILTIN T sincos(T x, private T *cos_x) {
    return UNLESS_RELAXED(__strict_sincos(x, cos_x), (*cos_x = quick_cos(x), quick_sin(x)));
}

// Adding zero makes every zero positive. The quotient then has the signs that tanpi() must.
BUILTIN T sinpi(T x) { return flip_sign(sine(reduce_half_turns(fabs(x))) + 0, AS(U, x)); }
BUILTIN T cospi(T x) { return cosine(reduce_half_turns(fabs(x))) + 0; }
BUILTIN T tanpi(T x) { return divide(sinpi(x), cospi(x)); }

VECTORIZE_1(T, sin, T)
VECTORIZE_1(T, cos, T)
VECTORIZE_1(T, tan, T)
VECTORIZE_1(T, sinpi, T)
VECTORIZE_1(T, cospi, T)
VECTORIZE_1(T, tanpi, T)
WITH_OUTPUT_1(sincos, T)

// The exact functions that take a number apart or put one together.

BUILTIN T frexp(T x, private int *exponent) {
    x = flushed(x);
    bool subnormal = !FLUSHES && fabs(x) < LEAST_NORMAL;
    U bits = AS(U, x * (subnormal ? POWER_OF_TWO(FRACTION_BITS) : 1));
    int field = (bits & ~SIGN_BIT) >> FRACTION_BITS;
    bool ordinary = (x != 0) & (fabs(x) < INF);
    *exponent = ordinary ? field - (BIAS - 1) - (subnormal ? FRACTION_BITS : 0) : 0;
    return ordinary ? AS(T, (bits & (SIGN_BIT | FRACTION_MASK)) | AS(U, (T)0.5f)) : x;
}

// The exponent of a finite number other than zero.
HELPER int exponent_of(T x) {
    int exponent;
    frexp(x, &exponent);
    return exponent - 1;
}

// The first product is exact, so a subnormal result is rounded once.
BUILTIN T ldexp(T x, int n) {
    int exponent;
    T fraction = frexp(x, &exponent);
    exponent = clamp(exponent + clamp(n, -4 * BIAS, 4 * BIAS), 4 - 2 * BIAS, 2 * BIAS);
    int first = exponent >> 1;
    return fraction * POWER_OF_TWO(first) * POWER_OF_TWO(exponent - first);
}

BUILTIN int ilogb(T x) {
    x = flushed(x);
    int special = x == 0 ? FP_ILOGB0 : x != x ? FP_ILOGBNAN : INT_MAX;
    int exponent = exponent_of(x);
    return (x != 0) & (fabs(x) < INF) ? exponent : special;
}

BUILTIN T logb(T x) {
    T exponent = exponent_of(x);
    return x == 0 ? -INF : fabs(x) < INF ? exponent : fabs(x);
}

BUILTIN T modf(T x, private T *whole) {
    *whole = trunc(x);
    return copysign(fabs(x) == INF ? 0 : x - trunc(x), x);
}

BUILTIN T fract(T x, private T *whole) {
    *whole = floor(x);
    T fraction = at_most(x - floor(x), 1 - EPSILON / 2);
    return (x == 0) | (fabs(x) == INF) ? copysign(0, x) : fraction;
}

// Adding a full half would carry the number just below one half up to 1.
BUILTIN T round(T x) { return trunc(x + copysign(0.5f - EPSILON / 4, x)); }

// An integer that rises by one from each number to the next. Both zeros have 0.
HELPER I rank_of(T x) { return AS(I, x) < 0 ? SIGN_BIT - AS(U, x) : AS(U, x); }

// This compares integers, so it is exact even where subnormal numbers compare as zero.
BUILTIN T nextafter(T x, T towards) {
    I from = rank_of(x), to = rank_of(towards), next = (U)from + (from < to ? 1 : -1);
    U bits = (from | next) < 0 ? SIGN_BIT - next : next;
    bits = from == to ? AS(U, towards) : bits;
    return AS(T, (x != x) | (towards != towards) ? AS(U, x + towards) : bits);
}

BUILTIN T nan(U code) {
    return AS(T, AS(U, INF) | (FRACTION_MASK + 1) / 2 | (code & FRACTION_MASK));
}

BUILTIN T fdim(T x, T y) { return x <= y ? 0 : x - y; }

BUILTIN T maxmag(T x, T y) { return fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y); }
BUILTIN T minmag(T x, T y) { return fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y); }

WITH_OUTPUT_1(frexp, int)
WITH_OUTPUT_1(modf, T)
WITH_OUTPUT_1(fract, T)
VECTORIZE_2(T, ldexp, T, int)
VECTORIZE_SCALAR_SECOND(T, ldexp, int)
VECTORIZE_1(int, ilogb, T)
VECTORIZE_1(T, logb, T)
VECTORIZE_1(T, round, T)
VECTORIZE_2(T, nextafter, T, T)
VECTORIZE_1(T, nan, U)
VECTORIZE_2(T, fdim, T, T)
VECTORIZE_2(T, maxmag, T, T)
VECTORIZE_2(T, minmag, T, T)

// fmod, remainder and remquo, which are exact.

// A quotient of this many bits is within one half of the truth, even with a loose division.
#define STEP_BITS (FRACTION_BITS - 3)
// The low bits of the quotient that remquo gives.
#define QUOTIENT_BITS 7

// a modulo b, where a >= b and the quotient fits STEP_BITS. The difference is a multiple of b's ulp
// and smaller than b, so it is exact.
HELPER T division_step(T a, T b, private T *quotient) {
    T nearest = rint(a / b);
    T rest = fma(-nearest, b, a);
    *quotient = rest < 0 ? nearest - 1 : nearest;
    return rest < 0 ? rest + b : rest;
}

// a modulo b, for magnitudes. The quotient is right in its low QUOTIENT_BITS.
HELPER T modulo(T a, T b, private T *quotient) {
    while (RARELY((a > b * POWER_OF_TWO(STEP_BITS)) & (b > 0) & (a < INF))) {
        int shift = max(exponent_of(a) - exponent_of(b) - (STEP_BITS - 1), QUOTIENT_BITS);
        a = division_step(a, ldexp(b, shift), quotient);
    }
    T rest = division_step(a, b, quotient);
    *quotient = a < b ? 0 : *quotient;
    return a < b ? a : rest;
}

// Where a remainder could be subnormal and lost, scales a and b up, and gives the factor that
// undoes it. So that `a` cannot overflow, it first loses a multiple of the scaled b.
LATE_HELPER T lift(private T *a, private T *b) {
    const T up = 2 / EPSILON;
    if (!FLUSHES || !RARELY(*b < LEAST_NORMAL * up))
        return 1;
    T quotient;
    *b *= up;
    *a = modulo(*a, *b, &quotient) * up;
    return 1 / up;
}

BUILTIN T fmod(T x, T y) {
    T a = fabs(x), b = fabs(y), unit = lift(&a, &b), quotient;
    return copysign(modulo(a, b, &quotient) * unit, x);
}

BUILTIN T remquo(T x, T y, private int *low_bits) {
    T a = fabs(x), b = fabs(y), unit = lift(&a, &b), quotient;
    T rest = modulo(a, b, &quotient);
    int count = AS(U, quotient + ROUNDER);
    bool over = (rest > b - rest) | ((rest == b - rest) & count);
    count = rest == rest ? (count + over) & ((1 << QUOTIENT_BITS) - 1) : 0;
    *low_bits = (AS(I, x) ^ AS(I, y)) < 0 ? -count : count;
    return flip_sign((over ? rest - b : rest) * unit, AS(U, x));
}

BUILTIN T remainder(T x, T y) {
    int low_bits;
    return remquo(x, y, &low_bits);
}

VECTORIZE_2(T, fmod, T, T)
VECTORIZE_2(T, remainder, T, T)
WITH_OUTPUT_2(remquo, int)

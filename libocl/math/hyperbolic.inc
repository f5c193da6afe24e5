// Hyperbolic functions and their inverses.

// (exp(a) + sign * exp(-a)) / 2. With a = k ln 2 + r, the addition formulas give it from sinh(r),
// cosh(r) and powers of two. It is worked out at half the size so that 2^k cannot overflow.
HELPER T hyperbolic(T a, T sign) {
    a = at_most(a, BY_TYPE(89.5f, 710.6));
    T rounded = mad(a, M_LOG2E, ROUNDER);
    T k = rounded - ROUNDER;
    T high = mad(k, -LN2_1, a), low = k * -LN2_2, r = high + low, z = r * r;
    T sinh_r = high + mad(r * z, POLYNOMIAL(SINH, z), low);
    T cosh_r_less_one = z * POLYNOMIAL(COSH, z);
    T rising = POWER_OF_TWO(AS(U, rounded) - 2);
    T falling = k < 64 ? sign * POWER_OF_TWO(-AS(U, rounded) - 2) : 0;
    T same = rising + falling, other = rising - falling;
    return 2 * (same + mad(other, sinh_r, same * cosh_r_less_one));
}

BUILTIN T sinh(T x) {
    T result = copysign(hyperbolic(fabs(x), (T)-1), x);
    return fabs(x) < EPSILON ? x : result;
}

BUILTIN T cosh(T x) { return hyperbolic(fabs(x), (T)1); }

BUILTIN T tanh(T x) {
    T t = expm1(2 * at_most(fabs(x), (T)20));
    return copysign(divide_moderate(t, t + 2), x);
}

// Beyond this, x^2 + 1 is x^2, so both asinh and acosh are log(2 x).
#define FAR_FROM_ONE POWER_OF_TWO(FRACTION_BITS / 2 + 3)

BUILTIN T asinh(T x) {
    T a = fabs(x);
    bool far = a > FAR_FROM_ONE;
    T near = a + divide_moderate(a * a, 1 + square_root(mad(a, a, 1)));
    return copysign(log1p_doubled(far ? a - 1 : near, (T)far), x);
}

BUILTIN T acosh(T x) {
    T t = x < 1 ? NOT_A_NUMBER : x - 1;
    bool far = x > FAR_FROM_ONE;
    T near = t + square_root(mad(t, t, 2 * t));
    return log1p_doubled(far ? t : near, (T)far);
}

BUILTIN T atanh(T x) {
    T a = fabs(x);
    return copysign(0.5f * log1p_doubled(divide(2 * a, 1 - a), 0), x);
}

VECTORIZE_1(T, sinh, T)
VECTORIZE_1(T, cosh, T)
VECTORIZE_1(T, tanh, T)
VECTORIZE_1(T, asinh, T)
VECTORIZE_1(T, acosh, T)
VECTORIZE_1(T, atanh, T)

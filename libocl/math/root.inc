// rsqrt, cbrt and hypot.

// Refines the hardware's estimate y with the series of (1 - e)^(-1/2), where e = 1 - x y^2.
HELPER T rsqrt_of_normal(T x) {
    if (!IS_FLOAT)
        return 1 / sqrt(x);
    T y = __cruller_native_rsqrt(x);
    if (PRECISE_MATH_UNIT)
        return y;
    T e = mad(-x * y, y, 1);
    return mad(y * e, mad(e, 0.375f, 0.5f), y);
}

BUILTIN T rsqrt(T x) {
    T y = rsqrt_of_normal(x);
    if (IS_FLOAT && !PRECISE_MATH_UNIT && RARELY(!is_positive_normal(x))) {
        x *= 0x1p24f;
        y = (x > 0) & (x < INF) ? rsqrt_of_normal(x) * 0x1p12f : __cruller_native_rsqrt(x);
    }
    return y;
}

BUILTIN T cbrt(T x) {
    x = flushed(x);
    // Keep the cube of the result and its rounding error in range.
    T a = fabs(x);
    T scale = a < 1 ? POWER_OF_TWO(24) : POWER_OF_TWO(-24);
    a *= scale * scale * scale;

    // A number's bits are nearly its logarithm, which gives a^(-1/3) within 3.5 percent. The offset
    // centres the error. Newton's iteration for that power needs no division.
    const int shift = BITS(T) - 32;
    const int one = (4.0 / 3 * (BIAS - 0.0496)) * (1 << (FRACTION_BITS - shift));
    int third = (float)(int)(AS(U, a) >> shift) * (1.0f / 3);
    T inverse = AS(T, (U)(one - third) << shift);
#pragma unroll
    for (int i = 0; i < BY_TYPE(2, 3); i++)
        inverse *= mad(a * inverse * (T)(-1.0 / 3), inverse * inverse, 4.0 / 3);

    T root = a * inverse * inverse;
    Pair square = exact_product(root, root);
    T shortfall = mad(-square.low, root, residual(-square.high, root, a));
    root = mad(shortfall, inverse * inverse * (T)(1.0 / 3), root);
    root *= fabs(x) < 1 ? POWER_OF_TWO(-24) : POWER_OF_TWO(24);
    return (a > 0) & (a < INF) ? copysign(root, x) : x;
}

// Multiplying by 2 to this power, or its inverse, makes the square of any very small or very large
// number normal.
#define SQUARE_SHIFT BY_TYPE(100, 700)

BUILTIN T hypot(T x, T y) {
    T larger = fmax(fabs(x), fabs(y));
    bool huge = larger > POWER_OF_TWO(BY_TYPE(60, 500));
    bool tiny = larger < POWER_OF_TWO(BY_TYPE(-45, -450));
    const T up = POWER_OF_TWO(SQUARE_SHIFT), down = POWER_OF_TWO(-SQUARE_SHIFT);
    T scale = huge ? down : tiny ? up : 1;
    x *= scale;
    y *= scale;
    T length = sqrt(mad(x, x, y * y)) * (huge ? up : tiny ? down : 1);
    return larger == INF ? INF : length;
}

VECTORIZE_1(T, rsqrt, T)
VECTORIZE_1(T, cbrt, T)
VECTORIZE_2(T, hypot, T, T)

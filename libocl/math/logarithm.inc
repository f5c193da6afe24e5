// Logarithms. Each writes its argument as 2^exponent * (1 + f), with 1 + f between sqrt(1/2) and
// sqrt(2).

// For zero, infinity, NaN and negative numbers, the exponent is the logarithm and f is finite.
typedef struct {
    T exponent, f;
} Split;

HELPER Split split_normal(T x) {
    U offset = AS(U, x) - AS(U, (T)M_SQRT1_2);
    int top = offset >> (BITS(T) - 32);
    int exponent = top >> (FRACTION_BITS - (BITS(T) - 32));
    return (Split){exponent, AS(T, (offset & FRACTION_MASK) + AS(U, (T)M_SQRT1_2)) - 1};
}

HELPER Split split(T x) {
    Split parts = split_normal(x);
    if (RARELY(!is_positive_normal(x))) {
        parts = split_normal(x * POWER_OF_TWO(FRACTION_BITS));
        T special = x == 0 ? -INF : x > 0 ? INF : NOT_A_NUMBER;
        parts.exponent = (x > 0) & (x < INF) ? parts.exponent - FRACTION_BITS : special;
    }
    return parts;
}

// log1p(f) - f.
HELPER T log_tail(T f) { return f * f * POLYNOMIAL(LOG, f); }

BUILTIN T log(T x) {
    Split parts = split(x);
    T f = parts.f;
    return mad(parts.exponent, M_LN2, mad(f * f, POLYNOMIAL(LOG, f), f));
}

BUILTIN T log2(T x) {
    Split parts = split(x);
    return parts.exponent + mad(parts.f, M_LOG2E, log_tail(parts.f) * (T)M_LOG2E);
}

BUILTIN T log10(T x) {
    Split parts = split(x);
    T small = mad(parts.exponent, LOG10_2_2, log_tail(parts.f) * (T)M_LOG10E);
    return mad(parts.exponent, LOG10_2_1, mad(parts.f, M_LOG10E, small));
}

// log1p(x) + doublings * ln 2. Near zero, f is x itself. Elsewhere, what 1 + x loses to rounding
// comes back through the derivative.
HELPER T log1p_doubled(T x, T doublings) {
    T sum = 1 + x;
    Split parts = split(sum);
    bool near_zero = parts.exponent == 0;
    T f = near_zero ? x : parts.f;
    T lost = (x - (sum - 1)) * reciprocal(sum);
    lost = near_zero | !(fabs(parts.exponent) <= FRACTION_BITS) ? 0 : lost;
    T exponent = parts.exponent + doublings;
    return mad(exponent, LN2_1, f + (log_tail(f) + mad(exponent, LN2_2, lost)));
}

BUILTIN T log1p(T x) { return copysign(log1p_doubled(x, 0), x); }

// The logarithm with about 5 bits more than float has, or 9 more than double, as powers need. It is
// 2 atanh(s) = 2 s + 2/3 s^3 + ..., where s = f / (2 + f).
HELPER Pair precise_log(T x) {
    Split parts = split(x);
    T f = parts.f, inverse = reciprocal(2 + f);
    T s = f * inverse;
    T s_low = residual(-s, f, f - 2 * s) * inverse;
    T z = s * s;
    T series = POLYNOMIAL(ATANH, z);
    Pair tail = {s * z * mad(series, z, TWO_THIRDS_1), -(T)0};
    if (!IS_FLOAT)
        tail = multiply(multiply(exact_product(s, s), s),
                        exact_sum(TWO_THIRDS_1, mad(series, z, TWO_THIRDS_2)));
    Pair head = exact_sum(parts.exponent * LN2_1, 2 * s);
    Pair sum = exact_sum(head.high, tail.high);
    T low = mad(s_low, mad(z, 2, 2), head.low + sum.low + tail.low);
    return (Pair){sum.high, mad(parts.exponent, LN2_2, low)};
}

VECTORIZE_1(T, log, T)
VECTORIZE_1(T, log2, T)
VECTORIZE_1(T, log10, T)
VECTORIZE_1(T, log1p, T)

// Arithmetic that behaves alike on every target, and arithmetic with twice the precision.

HELPER T multiply_add(T a, T b, T c) {
#pragma STDC FP_CONTRACT ON
    return a * b + c;
}

// Limits that let NaN through.
HELPER T at_most(T x, T limit) { return limit < x ? limit : x; }
HELPER T at_least(T x, T limit) { return x < limit ? limit : x; }

// Negates x if the top bit of `bits` is set.
HELPER T flip_sign(T x, U bits) { return AS(T, AS(U, x) ^ (bits & SIGN_BIT)); }

HELPER bool is_positive_normal(T x) {
    return AS(U, x) - AS(U, LEAST_NORMAL) < AS(U, INF) - AS(U, LEAST_NORMAL);
}

// Horner's rule. The small terms of a long polynomial form two chains, to halve the latency.
HELPER T polynomial(constant T *coefficients, int count, T x) {
    int next = count - 1;
    T sum = coefficients[next--];
    if (count > 8) {
        T other = coefficients[next--];
#pragma unroll
        for (; next > 2; next -= 2) {
            sum = mad(sum, x * x, coefficients[next]);
            other = mad(other, x * x, coefficients[next - 1]);
        }
        sum = mad(sum, x, other);
    }
#pragma unroll
    for (; next >= 0; next--)
        sum = mad(sum, x, coefficients[next]);
    return sum;
}

// A number as the sum of two, the second much the smaller.
typedef struct {
    T high, low;
} Pair;

// What rounding took from `product`, which is a * b. Without a fused multiply-add, the operands are
// cut in halves whose products are exact (Dekker's method).
LATE_HELPER T product_error(T a, T b, T product) {
    if (__cruller_has_fast_fma())
        return fma(a, b, -product);
    const U upper_half = ~(U)0 << (FRACTION_BITS + 2) / 2;
    T a_high = AS(T, AS(U, a) & upper_half), a_low = a - a_high;
    T b_high = AS(T, AS(U, b) & upper_half), b_low = b - b_high;
    return a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
}

// a * b + c, as accurate as fma() where the terms cancel, and never slow.
LATE_HELPER T residual(T a, T b, T c) {
    if (__cruller_has_fast_fma())
        return fma(a, b, c);
    return a * b + c + product_error(a, b, a * b);
}

HELPER Pair exact_product(T a, T b) { return (Pair){a * b, product_error(a, b, a * b)}; }

// `large` must be zero, or at least as large as `small`.
HELPER Pair exact_sum(T large, T small) {
    T sum = large + small;
    return (Pair){sum, large - sum + small};
}

HELPER Pair multiply(Pair a, T b) {
    Pair product = exact_product(a.high, b);
    return (Pair){product.high, mad(a.low, b, product.low)};
}

HELPER Pair multiply(Pair a, Pair b) {
    Pair product = multiply(a, b.high);
    return (Pair){product.high, mad(a.high, b.low, product.low)};
}

// Leaves zeros and infinities as they are.
HELPER T corrected(T estimate, T correction) {
    return fabs(correction) < fabs(estimate) ? estimate + correction : estimate;
}

// 1 / x within a few ulp, for an x that is far from the ends of the range.
LATE_HELPER T reciprocal(T x) { return HAS_MATH_UNIT ? __cruller_native_recip(x) : 1 / x; }

// a / b and sqrt(x) to about half an ulp, however loose the hardware's are.
LATE_HELPER T divide(T a, T b) {
    T quotient = a / b;
    if (EXACT_DIVISION)
        return quotient;
    return corrected(quotient, residual(-quotient, b, a) * reciprocal(b));
}

LATE_HELPER T square_root(T x) {
    T root = sqrt(x);
    if (EXACT_DIVISION)
        return root;
    return corrected(root, residual(-root, root, x) * reciprocal(2 * root));
}

// A cheaper divide(), for a finite `a` and a `b` that suits reciprocal(). A zero may lose its sign.
LATE_HELPER T divide_moderate(T a, T b) {
    if (EXACT_DIVISION)
        return a / b;
    T inverse = reciprocal(b), quotient = a * inverse;
    return mad(residual(-quotient, b, a), inverse, quotient);
}

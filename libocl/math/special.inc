// The error and gamma functions.

BUILTIN T erf(T x) {
    T a = at_most(fabs(x), BY_TYPE(4.0f, 6.0));
    T near = mad(a, POLYNOMIAL(ERF_NEAR, a * a), a);
    T far = 1 - exp(POLYNOMIAL(ERF_FAR, a - 1));
    return copysign(a < 1 ? near : far, x);
}

// exp(-a^2) / (a + 3), times a polynomial in a variable that maps all of a's range near zero.
BUILTIN T erfc(T x) {
    T a = at_most(fabs(x), BY_TYPE(10.5f, 27.5));
    T inverse = divide_moderate(1, a + 3);
    T factor = inverse * POLYNOMIAL(ERFC, mad(a, inverse, -0.5f));
    T tail = scaled_exp(exact_product(-a, a), factor, 0);
    return a < EPSILON / 8 ? 1 : x < 0 ? 2 - tail : tail;
}

// gamma(z) / exp((z - 1/2) log(z) - (z - 1)), for z >= 1. It falls from 1 to 0.92.
HELPER T stirling_factor(T z) { return POLYNOMIAL(STIRLING, 1 / z - 0.5f); }

// Stirling's formula gives gamma(z) for z >= 1. Below 1, gamma(a) = gamma(a + 1) / a; and
// gamma(-a) = -pi / (sinpi(a) a gamma(a)).
BUILTIN T tgamma(T x) {
    T a = fabs(x);
    bool small = a < 1, negative = AS(I, x) < 0;
    T z = small ? a + 1 : at_most(a, (T)200);
    Pair product = multiply(precise_log(z), z - 0.5f);
    Pair power = exact_sum(product.high, 1 - z);
    // The logarithm's low part has grown too large to stay apart.
    power = exact_sum(power.high, power.low + product.low);
    power = (Pair){flip_sign(power.high, AS(U, x)), flip_sign(power.low, AS(U, x))};

    T series = stirling_factor(z), sin_x = sinpi(x);
    T above = negative ? (T)M_PI : series;
    T below = negative ? sin_x * series * (small ? 1 : z) : small ? a : 1;
    T result = scaled_exp(power, divide(above, below), FRACTION_BITS);

    // Factorials are integers, and the negative integers are poles.
    bool whole = floor(x) == x;
    return whole ? (x < 0 ? NOT_A_NUMBER : rint(result)) : result;
}

// The same identities as tgamma(). Up to 3, the roots at 1 and 2 are factors of a polynomial.
BUILTIN T lgamma_r(T x, private int *sign) {
    T a = fabs(x);
    bool small = a < 1;
    T past_one = small ? a : a - 1, past_two = small ? a - 1 : a - 2;
    T near = past_one * past_two * POLYNOMIAL(LGAMMA, past_two) + 0;
    T far = mad(a - 0.5f, log(a) - 1, 0.5f + log(stirling_factor(a)));
    T positive = a < 3 ? near : far;

    T sin_x = sinpi(x);
    bool reflected = x < -EPSILON;
    T divisor = reflected ? fabs(sin_x) * (T)M_1_PI * (small ? 1 : a) : small ? a : 1;
    T result = (reflected ? -positive : positive) - log(divisor);

    bool pole = (x <= 0) & (floor(x) == x);
    *sign = pole | (x != x) ? 0 : (x < 0) & (sin_x < 0) ? -1 : 1;
    return pole ? INF : result;
}

BUILTIN T lgamma(T x) {
    int sign;
    return lgamma_r(x, &sign);
}

VECTORIZE_1(T, erf, T)
VECTORIZE_1(T, erfc, T)
VECTORIZE_1(T, tgamma, T)
VECTORIZE_1(T, lgamma, T)
WITH_OUTPUT_1(lgamma_r, int)

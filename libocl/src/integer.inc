// The integer functions that are alike for every type T.

#define U UNSIGNED(T)

BUILTIN U abs(T a) { return a < 0 ? -(U)a : (U)a; }
BUILTIN U abs_diff(T a, T b) { return a > b ? (U)a - (U)b : (U)b - (U)a; }

BUILTIN T add_sat(T a, T b) {
    T sum = (U)a + (U)b;
    if (!IS_SIGNED(T))
        return sum < a ? MAX_OF(T) : sum;
    return ((sum ^ a) & (sum ^ b)) < 0 ? MAX_OF(T) ^ a >> (BITS(T) - 1) : sum;
}

BUILTIN T sub_sat(T a, T b) {
    T difference = (U)a - (U)b;
    if (!IS_SIGNED(T))
        return a < b ? 0 : difference;
    return ((a ^ b) & (a ^ difference)) < 0 ? MAX_OF(T) ^ a >> (BITS(T) - 1) : difference;
}

BUILTIN T clz(T a) { return __builtin_clzg((U)a, BITS(T)); }
BUILTIN T ctz(T a) { return __builtin_ctzg((U)a, BITS(T)); }
BUILTIN T popcount(T a) { return __builtin_popcountg((U)a); }
BUILTIN T mad_hi(T a, T b, T c) { return (U)mul_hi(a, b) + (U)c; }

BUILTIN T rotate(T a, T count) {
    return (U)a << ((U)count & (BITS(T) - 1)) | (U)a >> (-(U)count & (BITS(T) - 1));
}

VECTORIZE_1(U, abs, T)
VECTORIZE_2(U, abs_diff, T, T)
VECTORIZE_2(T, add_sat, T, T)
VECTORIZE_2(T, sub_sat, T, T)
VECTORIZE_1(T, clz, T)
VECTORIZE_1(T, ctz, T)
VECTORIZE_1(T, popcount, T)
VECTORIZE_2(T, mul_hi, T, T)
VECTORIZE_3(T, mad_hi, T, T, T)
VECTORIZE_3(T, mad_sat, T, T, T)
VECTORIZE_2(T, rotate, T, T)

GENERIC_2(T, hadd, (a & b) + ((a ^ b) >> 1))
GENERIC_2(T, rhadd, (a | b) - ((a ^ b) >> 1))
GENERIC_2(T, min, __builtin_elementwise_min(a, b))
GENERIC_2(T, max, __builtin_elementwise_max(a, b))
GENERIC_3(T, clamp, __builtin_elementwise_min(__builtin_elementwise_max(a, b), c))
VECTORIZE_SCALAR_SECOND(T, min, T)
VECTORIZE_SCALAR_SECOND(T, max, T)
EACH_VECTOR(SCALAR_LIMITS, T)

#undef U

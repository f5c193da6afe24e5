// The integer functions for one type T.

#include "overload.h"

#define S SIGNED(T)
#define U UNSIGNED(T)

// The type that is twice as wide, where there is one.
#define WIDE CAT(WIDE_, T)
#define WIDE_char short
#define WIDE_uchar ushort
#define WIDE_short int
#define WIDE_ushort uint
#define WIDE_int long
#define WIDE_uint ulong

#if BITS(T) < 64

BUILTIN T mul_hi(T a, T b) { return (WIDE)a * (WIDE)b >> BITS(T); }

BUILTIN T mad_sat(T a, T b, T c) {
    return clamp((WIDE)((WIDE)a * (WIDE)b + c), (WIDE)MIN_OF(T), (WIDE)MAX_OF(T));
}

BUILTIN WIDE upsample(T high, U low) { return (UNSIGNED(WIDE))high << BITS(T) | low; }
VECTORIZE_2(WIDE, upsample, T, U)

#else

BUILTIN T mul_hi(T a, T b) {
    return IS_SIGNED(T) ? __cruller_mul_hi_s64(a, b) : __cruller_mul_hi_u64(a, b);
}

// The sum in two words fits if the high word only extends the low one.
BUILTIN T mad_sat(T a, T b, T c) {
    T low = (U)a * (U)b + (U)c;
    T high = mul_hi(a, b) - (c < 0) + ((U)low < (U)c);
    return high == -(low < 0) ? low : high < 0 ? MIN_OF(T) : MAX_OF(T);
}

#endif

#if BITS(T) == 32
// Operands beyond 24 bits may give any result, so the full product serves. It must wrap.
BUILTIN T mul24(T a, T b) { return (U)a * (U)b; }
BUILTIN T mad24(T a, T b, T c) { return (U)a * (U)b + (U)c; }
VECTORIZE_2(T, mul24, T, T)
VECTORIZE_3(T, mad24, T, T, T)
#endif

BUILTIN U abs(T a) { return a < 0 ? -(U)a : (U)a; }
BUILTIN U abs_diff(T a, T b) { return (U)(a > b ? a : b) - (U)(a > b ? b : a); }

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

HELPER U low_bits(uint count) { return count < BITS(T) ? ((U)1 << count) - 1 : (U)-1; }

BUILTIN T bit_reverse(T a) { return CAT(__builtin_bitreverse, BITS(T))(a); }

BUILTIN T bitfield_insert(T base, T insert, uint offset, uint count) {
    U field = low_bits(count) << offset;
    return (base & ~field) | ((U)insert << offset & field);
}

BUILTIN U bitfield_extract_unsigned(T base, uint offset, uint count) {
    return (U)base >> offset & low_bits(count);
}

BUILTIN S bitfield_extract_signed(T base, uint offset, uint count) {
    S at_top = (U)base << (BITS(T) - offset - count);
    return count == 0 ? 0 : at_top >> (BITS(T) - count);
}

// Every component has the same field.
#define INSERT(i, ...) bitfield_insert(base[i], insert[i], offset, count)
#define EXTRACT(i, f) f(base[i], offset, count)
#define VECTOR_EXTRACT(n, R, f)                                                                    \
    BUILTIN R##n f(CAT(T, n) base, uint offset, uint count) {                                      \
        return (R##n)(COMPONENTS(n, EXTRACT, f));                                                  \
    }
#define VECTOR_INSERT(n, R)                                                                        \
    BUILTIN R##n bitfield_insert(R##n base, R##n insert, uint offset, uint count) {                \
        return (R##n)(COMPONENTS(n, INSERT, ));                                                    \
    }

EACH_VECTOR(VECTOR_INSERT, T)
EACH_VECTOR(VECTOR_EXTRACT, U, bitfield_extract_unsigned)
EACH_VECTOR(VECTOR_EXTRACT, S, bitfield_extract_signed)
VECTORIZE_1(T, bit_reverse, T)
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

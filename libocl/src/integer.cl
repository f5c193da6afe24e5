// Integer functions.

#include "overload.h"

// The functions that use a type twice as wide.
#define NARROW(T, Wide)                                                                            \
    BUILTIN T mul_hi(T a, T b) { return (Wide)a * (Wide)b >> BITS(T); }                            \
    BUILTIN T mad_sat(T a, T b, T c) {                                                             \
        return clamp((Wide)((Wide)a * (Wide)b + c), (Wide)MIN_OF(T), (Wide)MAX_OF(T));             \
    }                                                                                              \
    BUILTIN Wide upsample(T high, UNSIGNED(T) low) {                                               \
        return (UNSIGNED(Wide))high << BITS(T) | low;                                              \
    }                                                                                              \
    VECTORIZE_2(Wide, upsample, T, UNSIGNED(T))

NARROW(char, short)
NARROW(uchar, ushort)
NARROW(short, int)
NARROW(ushort, uint)
NARROW(int, long)
NARROW(uint, ulong)

BUILTIN long mul_hi(long a, long b) { return __cruller_mul_hi_s64(a, b); }
BUILTIN ulong mul_hi(ulong a, ulong b) { return __cruller_mul_hi_u64(a, b); }

BUILTIN long mad_sat(long a, long b, long c) {
    ulong low = (ulong)a * (ulong)b + (ulong)c;
    long high = mul_hi(a, b) + (c >> 63) + (low < (ulong)c);
    return high == (long)low >> 63 ? (long)low : LONG_MAX ^ high >> 63;
}

BUILTIN ulong mad_sat(ulong a, ulong b, ulong c) {
    return mul_hi(a, b) == 0 ? add_sat(a * b, c) : ULONG_MAX;
}

// Operands beyond 24 bits may give any result, so the full product serves. It must wrap.
GENERIC_2(uint, mul24, (a * b))
GENERIC_3(uint, mad24, (a * b + c))
BUILTIN int mul24(int a, int b) { return (uint)a * (uint)b; }
BUILTIN int mad24(int a, int b, int c) { return (uint)a * (uint)b + (uint)c; }
VECTORIZE_2(int, mul24, int, int)
VECTORIZE_3(int, mad24, int, int, int)

#define TEMPLATE "integer.inc"
#include "each_integer.h"

// Dot products of four bytes, which cannot overflow 32 bits.

#include "overload.h"

#define DOT(R, A, B, suffix)                                                                       \
    BUILTIN R dot(A##4 a, B##4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }        \
    BUILTIN R dot_acc_sat(A##4 a, B##4 b, R sum) { return add_sat(dot(a, b), sum); }               \
    BUILTIN R dot_4x8packed_##suffix(uint a, uint b) { return dot(as_##A##4(a), as_##B##4(b)); }   \
    BUILTIN R dot_acc_sat_4x8packed_##suffix(uint a, uint b, R sum) {                              \
        return dot_acc_sat(as_##A##4(a), as_##B##4(b), sum);                                       \
    }

DOT(uint, uchar, uchar, uu_uint)
DOT(int, char, char, ss_int)
DOT(int, uchar, char, us_int)
DOT(int, char, uchar, su_int)

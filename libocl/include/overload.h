// What every source needs to define a function for many types and vector widths.
//
// A function is written once, for scalars, and the VECTORIZE macros add its overloads for vectors.
// Most sources are compiled once for each type, which meson.build defines as T.

#ifndef CRULLER_OVERLOAD_H
#define CRULLER_OVERLOAD_H

#include "intrinsics.h"

// A function that kernels call, and one that only its own file does.
#define BUILTIN __attribute__((overloadable))
#define HELPER static inline __attribute__((overloadable, always_inline))
// A helper that stays a call until the target and its arguments are known, and most of it folds.
#define LATE_HELPER static __attribute__((overloadable))

#define RARELY(condition) __builtin_expect(condition, 0)

// Joins two tokens after expanding them.
#define CAT(a, b) CAT_EXPANDED(a, b)
#define CAT_EXPANDED(a, b) a##b

// The bits of x as another type.
#define AS(type, x) __builtin_astype(x, type)

// The integer types of the same size as a type.
#define SIGNED(type) CAT(SIGNED_, type)
#define UNSIGNED(type) CAT(u, SIGNED(type))
#define SIGNED_char char
#define SIGNED_uchar char
#define SIGNED_short short
#define SIGNED_ushort short
#define SIGNED_int int
#define SIGNED_uint int
#define SIGNED_long long
#define SIGNED_ulong long
#define SIGNED_half short
#define SIGNED_float int
#define SIGNED_double long

#define BITS(type) CAT(BITS_, SIGNED(type))
#define BITS_char 8
#define BITS_short 16
#define BITS_int 32
#define BITS_long 64

// Tests of a type that the preprocessor can make.
#define IS(type, other) (CAT(RANK_, type) == RANK_##other)
#define IS_FLOATING(type) (CAT(RANK_, type) >= RANK_half)
#define RANK_char 1
#define RANK_uchar 2
#define RANK_short 3
#define RANK_ushort 4
#define RANK_int 5
#define RANK_uint 6
#define RANK_long 7
#define RANK_ulong 8
#define RANK_half 9
#define RANK_float 10
#define RANK_double 11

#define IS_SIGNED(type) ((type)(-1) < 0)
#define MAX_OF(type) ((type)(ULONG_MAX >> (64 - BITS(type) + IS_SIGNED(type))))
#define MIN_OF(type) ((type)~MAX_OF(type))

// Each applies a macro to a list of first arguments. The scalar's width is empty.
#define EACH_VECTOR(m, ...)                                                                        \
    m(2, __VA_ARGS__) m(3, __VA_ARGS__) m(4, __VA_ARGS__) m(8, __VA_ARGS__) m(16, __VA_ARGS__)
#define EACH_WIDTH(m, ...) m(, __VA_ARGS__) EACH_VECTOR(m, __VA_ARGS__)
#define EACH_WRITABLE_SPACE(m, ...)                                                                \
    m(global, __VA_ARGS__) m(local, __VA_ARGS__) m(private, __VA_ARGS__) m(generic, __VA_ARGS__)
#define EACH_SPACE(m, ...) EACH_WRITABLE_SPACE(m, __VA_ARGS__) m(constant, __VA_ARGS__)
#define EACH_INTEGER(m, ...)                                                                       \
    m(char, __VA_ARGS__) m(uchar, __VA_ARGS__) m(short, __VA_ARGS__) m(ushort, __VA_ARGS__)        \
        m(int, __VA_ARGS__) m(uint, __VA_ARGS__) m(long, __VA_ARGS__) m(ulong, __VA_ARGS__)
#define EACH_FLOAT(m, ...) m(half, __VA_ARGS__) m(float, __VA_ARGS__) m(double, __VA_ARGS__)
#define EACH_TYPE(m, ...) EACH_INTEGER(m, __VA_ARGS__) EACH_FLOAT(m, __VA_ARGS__)

// A list with one item for each component: m(0, ...), m(1, ...) and so on.
#define COMPONENTS(n, ...) COMPONENTS_##n(__VA_ARGS__)
#define COMPONENTS_2(m, ...) m(0, __VA_ARGS__), m(1, __VA_ARGS__)
#define COMPONENTS_3(m, ...) COMPONENTS_2(m, __VA_ARGS__), m(2, __VA_ARGS__)
#define COMPONENTS_4(m, ...) COMPONENTS_3(m, __VA_ARGS__), m(3, __VA_ARGS__)
#define COMPONENTS_8(m, ...)                                                                       \
    COMPONENTS_4(m, __VA_ARGS__), m(4, __VA_ARGS__), m(5, __VA_ARGS__), m(6, __VA_ARGS__),         \
        m(7, __VA_ARGS__)
#define COMPONENTS_16(m, ...)                                                                      \
    COMPONENTS_8(m, __VA_ARGS__), m(8, __VA_ARGS__), m(9, __VA_ARGS__), m(10, __VA_ARGS__),        \
        m(11, __VA_ARGS__), m(12, __VA_ARGS__), m(13, __VA_ARGS__), m(14, __VA_ARGS__),            \
        m(15, __VA_ARGS__)

// The vector overloads of `R f(A, ...)`, which call the scalar function on each component.
#define VECTORIZE_1(R, f, A) EACH_VECTOR(VECTOR_1, R, f, A)
#define VECTORIZE_2(R, f, A, B) EACH_VECTOR(VECTOR_2, R, f, A, B)
#define VECTORIZE_3(R, f, A, B, C) EACH_VECTOR(VECTOR_3, R, f, A, B, C)

#define CALL_1(i, f) f(a[i])
#define CALL_2(i, f) f(a[i], b[i])
#define CALL_3(i, f) f(a[i], b[i], c[i])
#define VECTOR_1(n, R, f, A)                                                                       \
    BUILTIN R##n f(A##n a) { return (R##n)(COMPONENTS(n, CALL_1, f)); }
#define VECTOR_2(n, R, f, A, B)                                                                    \
    BUILTIN R##n f(A##n a, B##n b) { return (R##n)(COMPONENTS(n, CALL_2, f)); }
#define VECTOR_3(n, R, f, A, B, C)                                                                 \
    BUILTIN R##n f(A##n a, B##n b, C##n c) { return (R##n)(COMPONENTS(n, CALL_3, f)); }

// The overloads of `R f(R, B)` whose second argument is one scalar for every component.
#define VECTORIZE_SCALAR_SECOND(R, f, B) EACH_VECTOR(SCALAR_SECOND, R, f, B)
#define SCALAR_SECOND(n, R, f, B)                                                                  \
    BUILTIN R##n f(R##n a, B b) { return f(a, (B##n)b); }

// clamp() with scalar limits.
#define SCALAR_LIMITS(n, R)                                                                        \
    BUILTIN R##n clamp(R##n x, R low, R high) { return clamp(x, (R##n)low, (R##n)high); }

// The overloads of the common functions that take one scalar for every component.
#define SCALAR_COMMON_ARGUMENTS(R)                                                                 \
    VECTORIZE_SCALAR_SECOND(R, min, R)                                                             \
    VECTORIZE_SCALAR_SECOND(R, max, R)                                                             \
    EACH_VECTOR(SCALAR_LIMITS, R)                                                                  \
    EACH_VECTOR(SCALAR_EDGES, R)
#define SCALAR_EDGES(n, R)                                                                         \
    BUILTIN R##n mix(R##n x, R##n y, R share) { return mix(x, y, (R##n)share); }                   \
    BUILTIN R##n step(R edge, R##n x) { return step((R##n)edge, x); }                              \
    BUILTIN R##n smoothstep(R low, R high, R##n x) { return smoothstep((R##n)low, (R##n)high, x); }

// Every width of a function whose body suits scalars and vectors alike. The arguments are a, b, c.
#define GENERIC_1(R, f, expression) EACH_WIDTH(WIDTH_1, R, f, expression)
#define GENERIC_2(R, f, expression) EACH_WIDTH(WIDTH_2, R, f, expression)
#define GENERIC_3(R, f, expression) EACH_WIDTH(WIDTH_3, R, f, expression)

#define WIDTH_1(n, R, f, expression)                                                               \
    BUILTIN R##n f(R##n a) { return expression; }
#define WIDTH_2(n, R, f, expression)                                                               \
    BUILTIN R##n f(R##n a, R##n b) { return expression; }
#define WIDTH_3(n, R, f, expression)                                                               \
    BUILTIN R##n f(R##n a, R##n b, R##n c) { return expression; }

#endif

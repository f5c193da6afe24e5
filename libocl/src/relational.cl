// The relational functions for one type T. A test gives an int 1 for a scalar and all ones for a
// component, just as OpenCL C's own operators do.

#include "overload.h"

#define TEST_1(n, T, R, name, expression)                                                          \
    BUILTIN R name(T##n a) { return expression; }
#define TEST_2(n, T, R, name, expression)                                                          \
    BUILTIN R name(T##n a, T##n b) { return expression; }

#define FLOAT_TESTS(n, T, R, least_normal)                                                         \
    TEST_2(n, T, R, isequal, a == b)                                                               \
    TEST_2(n, T, R, isnotequal, a != b)                                                            \
    TEST_2(n, T, R, isgreater, a > b)                                                              \
    TEST_2(n, T, R, isgreaterequal, a >= b)                                                        \
    TEST_2(n, T, R, isless, a < b)                                                                 \
    TEST_2(n, T, R, islessequal, a <= b)                                                           \
    TEST_2(n, T, R, islessgreater, (a < b) | (a > b))                                              \
    TEST_2(n, T, R, isordered, (a == a) & (b == b))                                                \
    TEST_2(n, T, R, isunordered, (a != a) | (b != b))                                              \
    TEST_1(n, T, R, isnan, a != a)                                                                 \
    TEST_1(n, T, R, isinf, fabs(a) == (T)INFINITY)                                                 \
    TEST_1(n, T, R, isfinite, fabs(a) < (T)INFINITY)                                               \
    TEST_1(n, T, R, isnormal, (fabs(a) >= least_normal) & (fabs(a) < (T)INFINITY))                 \
    TEST_1(n, T, R, signbit, AS(CAT(SIGNED(T), n), a) < (SIGNED(T))0)
#define VECTOR_TESTS(n, T, least_normal) FLOAT_TESTS(n, T, CAT(SIGNED(T), n), least_normal)
#define ALL_TESTS(T, least_normal)                                                                 \
    FLOAT_TESTS(, T, int, least_normal) EACH_VECTOR(VECTOR_TESTS, T, least_normal)

#if IS(T, half)
ALL_TESTS(T, HALF_MIN)
#elif IS(T, float)
ALL_TESTS(T, FLT_MIN)
#elif IS(T, double)
ALL_TESTS(T, DBL_MIN)
#endif

#define ANY_AND_ALL(T)                                                                             \
    TEST_1(, T, int, any, a < 0)                                                                   \
    TEST_1(, T, int, all, a < 0)                                                                   \
    TEST_1(3, T, int, any, (a.x | a.y | a.z) < 0)                                                  \
    TEST_1(3, T, int, all, (a.x & a.y & a.z) < 0)                                                  \
    BY_HALVES(2, T) BY_HALVES(4, T) BY_HALVES(8, T) BY_HALVES(16, T)
#define BY_HALVES(n, T)                                                                            \
    TEST_1(n, T, int, any, any(a.lo | a.hi))                                                       \
    TEST_1(n, T, int, all, all(a.lo & a.hi))

#if IS(T, char) || IS(T, short) || IS(T, int) || IS(T, long)
ANY_AND_ALL(T)
#endif

// The ?: operator tests a scalar against zero and a component's top bit, as select() must.
#define SELECTS(n, T, Signed, Unsigned)                                                            \
    BUILTIN T##n select(T##n a, T##n b, Signed##n c) { return c ? b : a; }                         \
    BUILTIN T##n select(T##n a, T##n b, Unsigned##n c) { return c ? b : a; }                       \
    BUILTIN T##n bitselect(T##n a, T##n b, T##n c) {                                               \
        Signed##n mask = AS(Signed##n, c);                                                         \
        return AS(T##n, (Signed##n)((AS(Signed##n, a) & ~mask) | (AS(Signed##n, b) & mask)));      \
    }
#define ALL_SELECTS(T) EACH_WIDTH(SELECTS, T, SIGNED(T), UNSIGNED(T))

ALL_SELECTS(T)

// The words of the maths functions. Each takes its meaning from the type T.

#ifndef CRULLER_MATH_H
#define CRULLER_MATH_H

#include "output.h"
#include "strict.h"
#include "subnormal.h"

#define BY_TYPE(for_float, for_double) CAT(BY_TYPE_, T)(for_float, for_double)
#define BY_TYPE_float(for_float, for_double) (for_float)
#define BY_TYPE_double(for_float, for_double) (for_double)

#define IS_FLOAT BY_TYPE(1, 0)

#define I SIGNED(T)
#define U UNSIGNED(T)

#define FRACTION_BITS BY_TYPE(23, 52)
#define BIAS BY_TYPE(127, 1023)
#define LEAST_NORMAL BY_TYPE(FLT_MIN, DBL_MIN)
#define EPSILON BY_TYPE(FLT_EPSILON, DBL_EPSILON)
#define INF ((T)INFINITY)
#define NOT_A_NUMBER ((T)NAN)
#define SIGN_BIT ((U)1 << (BITS(T) - 1))
#define FRACTION_MASK (((U)1 << FRACTION_BITS) - 1)

// Adding this to a small number rounds it to an integer, which is then the sum's low bits.
#define ROUNDER BY_TYPE(0x1.8p23f, 0x1.8p52)

// 2^n for a normal result.
#define POWER_OF_TWO(n) AS(T, (U)((n) + BIAS) << FRACTION_BITS)

// The value at x of a polynomial from coefficients.h.
#define POLYNOMIAL(name, x) polynomial(CAT(name##_, T), sizeof(CAT(name##_, T)) / sizeof(T), x)

#define HAS_MATH_UNIT (IS_FLOAT && __cruller_has_native_math())
#define PRECISE_MATH_UNIT (IS_FLOAT && __cruller_has_precise_math())
#define EXACT_DIVISION (!IS_FLOAT || __cruller_has_exact_division())

// Float functions may be approximate when the program asks for relaxed maths.
#define RELAXED (IS_FLOAT && __cruller_relaxed_math())
#define RELAXED_HARDWARE (RELAXED && HAS_MATH_UNIT)

// The functions of basic.cl, with no call to inline.
#define fabs(x) __builtin_elementwise_abs(x)
#define floor(x) __builtin_elementwise_floor(x)
#define trunc(x) __builtin_elementwise_trunc(x)
#define rint(x) __builtin_elementwise_roundeven(x)
#define sqrt(x) __builtin_elementwise_sqrt(x)
#define copysign(x, y) __builtin_elementwise_copysign((T)(x), (T)(y))
#define fma(a, b, c) __builtin_elementwise_fma((T)(a), (T)(b), (T)(c))
#define mad(a, b, c) multiply_add((T)(a), (T)(b), (T)(c))

#endif

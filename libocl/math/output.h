// Overloads of the functions of type T that give a second result through a pointer.

#ifndef CRULLER_OUTPUT_H
#define CRULLER_OUTPUT_H

#include "overload.h"

// The other overloads of `T f(T, private Out *)` and `T f(T, T, private Out *)`.
#define WITH_OUTPUT_1(f, Out) WITH_OUTPUT(ONE, f, Out)
#define WITH_OUTPUT_2(f, Out) WITH_OUTPUT(TWO, f, Out)

#define ONE_PARAMETERS(V) V a
#define TWO_PARAMETERS(V) V a, V b
#define ONE_ARGUMENTS(index) a index
#define TWO_ARGUMENTS(index) a index, b index
#define CALL_WITH_OUTPUT(i, arity, f) f(arity##_ARGUMENTS([i]), &outputs[i])
#define OUTPUT(i, ...) outputs[i]

#define WITH_OUTPUT(arity, f, Out)                                                                 \
    EACH_VECTOR(VECTOR_OUTPUT, arity, f, Out)                                                      \
    EACH_WIDTH(SHARED_OUTPUT, global, arity, f, Out)                                               \
    EACH_WIDTH(SHARED_OUTPUT, local, arity, f, Out)                                                \
    EACH_WIDTH(SHARED_OUTPUT, generic, arity, f, Out)
#define VECTOR_OUTPUT(n, arity, f, Out)                                                            \
    BUILTIN CAT(T, n) f(arity##_PARAMETERS(CAT(T, n)), private Out##n *out) {                      \
        Out outputs[n];                                                                            \
        CAT(T, n) result = (CAT(T, n))(COMPONENTS(n, CALL_WITH_OUTPUT, arity, f));                 \
        *out = (Out##n)(COMPONENTS(n, OUTPUT, ));                                                  \
        return result;                                                                             \
    }
#define SHARED_OUTPUT(n, space, arity, f, Out)                                                     \
    BUILTIN CAT(T, n) f(arity##_PARAMETERS(CAT(T, n)), space Out##n *out) {                        \
        Out##n output;                                                                             \
        CAT(T, n) result = f(arity##_ARGUMENTS(), &output);                                        \
        *out = output;                                                                             \
        return result;                                                                             \
    }

#endif

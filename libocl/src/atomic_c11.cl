// C11's atomic functions for one type T. The operation itself is relaxed, and its order becomes
// fences around it. A sequentially consistent store is followed by a fence, so a load need not
// start with one.

#include "fence.h"

#define ATOMIC CAT(atomic_, T)
#define U UNSIGNED(T)

// The object's bits.
#define WORD(space) ((volatile space U *)p)

HELPER bool is_global(volatile global ATOMIC *p) { return true; }
HELPER bool is_global(volatile local ATOMIC *p) { return false; }
HELPER bool is_global(volatile generic ATOMIC *p) { return to_global((generic void *)p); }

HELPER bool releases(memory_order order) {
    return (order != memory_order_relaxed) & (order != memory_order_acquire);
}

HELPER bool acquires(memory_order order) {
    return (order != memory_order_relaxed) & (order != memory_order_release);
}

// An operation orders the memory that its object is in, and a fence of local memory costs nothing.
// A generic pointer's space is known only after the flags are read, so it must not choose them.
LATE_HELPER void fence_if(bool is_needed, bool is_global, memory_scope scope) {
    if (is_needed)
        __cruller_fence(CLK_LOCAL_MEM_FENCE);
    if (is_needed & is_global)
        __cruller_fence(scoped(CLK_GLOBAL_MEM_FENCE, scope));
}

#define FENCE_IF(condition) fence_if(condition, is_global(p), scope)

// The forms of `name` that leave out the scope, and the order too. The lists are in parentheses.
#define LIST(...) __VA_ARGS__
#define SHORT_FORMS(R, name, parameters, arguments)                                                \
    BUILTIN R name##_explicit(LIST parameters, memory_order order) {                               \
        return name##_explicit(LIST arguments, order, memory_scope_device);                        \
    }                                                                                              \
    BUILTIN R name(LIST parameters) {                                                              \
        return name##_explicit(LIST arguments, memory_order_seq_cst, memory_scope_device);         \
    }

// `update` changes the object, and gives what it held.
#define UPDATE(space, name, Operand, update)                                                       \
    BUILTIN T name##_explicit(volatile space ATOMIC *p, Operand value, memory_order order,         \
                              memory_scope scope) {                                                \
        FENCE_IF(releases(order));                                                                 \
        T old = update;                                                                            \
        FENCE_IF(acquires(order));                                                                 \
        return old;                                                                                \
    }                                                                                              \
    SHORT_FORMS(T, name, (volatile space ATOMIC * p, Operand value), (p, value))

#define COMPARE(expected_space, space, name)                                                       \
    BUILTIN bool name##_explicit(volatile space ATOMIC *p, expected_space T *expected, T value,    \
                                 memory_order success, memory_order failure, memory_scope scope) { \
        U found = AS(U, *expected);                                                                \
        FENCE_IF(releases(success));                                                               \
        bool is_stored = __atomic_compare_exchange_n(WORD(space), &found, AS(U, value), false,     \
                                                     __ATOMIC_RELAXED, __ATOMIC_RELAXED);          \
        FENCE_IF(acquires(success) | acquires(failure));                                           \
        if (!is_stored)                                                                            \
            *expected = AS(T, found);                                                              \
        return is_stored;                                                                          \
    }                                                                                              \
    BUILTIN bool name##_explicit(volatile space ATOMIC *p, expected_space T *expected, T value,    \
                                 memory_order success, memory_order failure) {                     \
        return name##_explicit(p, expected, value, success, failure, memory_scope_device);         \
    }                                                                                              \
    BUILTIN bool name(volatile space ATOMIC *p, expected_space T *expected, T value) {             \
        return name##_explicit(p, expected, value, memory_order_seq_cst, memory_order_seq_cst);    \
    }
#define COMPARES(expected_space, space)                                                            \
    COMPARE(expected_space, space, atomic_compare_exchange_strong)                                 \
    COMPARE(expected_space, space, atomic_compare_exchange_weak)

#define ACCESSES(space)                                                                            \
    BUILTIN void atomic_init(volatile space ATOMIC *p, T value) { *WORD(space) = AS(U, value); }   \
    BUILTIN void atomic_store_explicit(volatile space ATOMIC *p, T value, memory_order order,      \
                                       memory_scope scope) {                                       \
        FENCE_IF(releases(order));                                                                 \
        *WORD(space) = AS(U, value);                                                               \
        FENCE_IF(order == memory_order_seq_cst);                                                   \
    }                                                                                              \
    BUILTIN T atomic_load_explicit(volatile space ATOMIC *p, memory_order order,                   \
                                   memory_scope scope) {                                           \
        U bits = *WORD(space);                                                                     \
        FENCE_IF(acquires(order));                                                                 \
        return AS(T, bits);                                                                        \
    }                                                                                              \
    SHORT_FORMS(void, atomic_store, (volatile space ATOMIC * p, T value), (p, value))              \
    SHORT_FORMS(T, atomic_load, (volatile space ATOMIC * p), (p))                                  \
    UPDATE(space, atomic_exchange, T,                                                              \
           AS(T, __atomic_exchange_n(WORD(space), AS(U, value), __ATOMIC_RELAXED)))

#if IS_FLOATING(T)

// These two belong to cl_ext_float_atomics, but clang always declares them.
#define EXTREME(space, which)                                                                      \
    HELPER T fetch_##which(volatile space ATOMIC *p, T value) {                                    \
        U old = *WORD(space);                                                                      \
        while (!__atomic_compare_exchange_n(WORD(space), &old, AS(U, f##which(AS(T, old), value)), \
                                            false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))            \
            ;                                                                                      \
        return AS(T, old);                                                                         \
    }                                                                                              \
    UPDATE(space, atomic_fetch_##which, T, fetch_##which(p, value))
#define FETCHES(space) EXTREME(space, min) EXTREME(space, max)

#else

#define FETCH(space, op, Operand)                                                                  \
    UPDATE(space, atomic_fetch_##op, Operand,                                                      \
           __atomic_fetch_##op((volatile space T *)p, value, __ATOMIC_RELAXED))
#define FETCHES(space)                                                                             \
    FETCH(space, add, T)                                                                           \
    FETCH(space, sub, T)                                                                           \
    FETCH(space, and, T)                                                                           \
    FETCH(space, or, T)                                                                            \
    FETCH(space, xor, T)                                                                           \
    FETCH(space, min, T)                                                                           \
    FETCH(space, max, T)

#endif

#define EACH_ATOMIC_SPACE(m) m(global) m(local) m(generic)
#define NAMED_COMPARES(space)                                                                      \
    COMPARES(global, space) COMPARES(local, space) COMPARES(private, space)

EACH_ATOMIC_SPACE(ACCESSES)
EACH_ATOMIC_SPACE(FETCHES)
NAMED_COMPARES(global)
NAMED_COMPARES(local)
COMPARES(generic, generic)

#if IS(T, ulong)
// An atomic_uintptr_t moves by a ptrdiff_t.
#define MOVES(space) FETCH(space, add, ptrdiff_t) FETCH(space, sub, ptrdiff_t)
EACH_ATOMIC_SPACE(MOVES)
#endif

#if IS(T, int)
#define FLAGS(space)                                                                               \
    BUILTIN bool atomic_flag_test_and_set_explicit(volatile space atomic_flag *p,                  \
                                                   memory_order order, memory_scope scope) {       \
        return atomic_exchange_explicit(p, 1, order, scope);                                       \
    }                                                                                              \
    BUILTIN void atomic_flag_clear_explicit(volatile space atomic_flag *p, memory_order order,     \
                                            memory_scope scope) {                                  \
        atomic_store_explicit(p, 0, order, scope);                                                 \
    }                                                                                              \
    SHORT_FORMS(bool, atomic_flag_test_and_set, (volatile space atomic_flag * p), (p))             \
    SHORT_FORMS(void, atomic_flag_clear, (volatile space atomic_flag * p), (p))
EACH_ATOMIC_SPACE(FLAGS)
#endif

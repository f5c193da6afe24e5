// 32-bit atomics: OpenCL C 1.1's atomic_*, the extensions' atom_*, and the part of C11's that
// OpenCL C 3.0 has without optional features. That part has one order (relaxed) and one scope (the
// work-group), so those arguments choose nothing.

#include "overload.h"

// This only keeps LLVM from moving other accesses across an atomic, as older kernels expect.
#define ORDER __ATOMIC_SEQ_CST

#define UPDATE(space, T, name, builtin)                                                            \
    BUILTIN T name(volatile space T *p, T value) { return builtin(p, value, ORDER); }

#define CLASSIC(space, T, prefix)                                                                  \
    UPDATE(space, T, prefix##add, __atomic_fetch_add)                                              \
    UPDATE(space, T, prefix##sub, __atomic_fetch_sub)                                              \
    UPDATE(space, T, prefix##and, __atomic_fetch_and)                                              \
    UPDATE(space, T, prefix## or, __atomic_fetch_or)                                               \
    UPDATE(space, T, prefix## xor, __atomic_fetch_xor)                                             \
    UPDATE(space, T, prefix##min, __atomic_fetch_min)                                              \
    UPDATE(space, T, prefix##max, __atomic_fetch_max)                                              \
    UPDATE(space, T, prefix##xchg, __atomic_exchange_n)                                            \
    BUILTIN T prefix##inc(volatile space T *p) { return __atomic_fetch_add(p, 1, ORDER); }         \
    BUILTIN T prefix##dec(volatile space T *p) { return __atomic_fetch_sub(p, 1, ORDER); }         \
    BUILTIN T prefix##cmpxchg(volatile space T *p, T expected, T value) {                          \
        return __sync_val_compare_and_swap(p, expected, value);                                    \
    }

#define C11_UPDATE(space, T, name, classic)                                                        \
    BUILTIN T name(volatile space atomic_##T *p, T value, memory_order order,                      \
                   memory_scope scope) {                                                           \
        return classic((volatile space T *)p, value);                                              \
    }

#define C11_COMPARE(expected_space, space, T, name)                                                \
    BUILTIN bool name(volatile space atomic_##T *p, expected_space T *expected, T value,           \
                      memory_order success, memory_order failure, memory_scope scope) {            \
        uint wanted = as_uint(*expected);                                                          \
        uint found = atomic_cmpxchg((volatile space uint *)p, wanted, as_uint(value));             \
        if (found != wanted)                                                                       \
            *expected = AS(T, found);                                                              \
        return found == wanted;                                                                    \
    }

#define C11_ANY(space, T)                                                                          \
    BUILTIN void atomic_init(volatile space atomic_##T *p, T value) {                              \
        *(volatile space T *)p = value;                                                            \
    }                                                                                              \
    BUILTIN void atomic_store_explicit(volatile space atomic_##T *p, T value, memory_order order,  \
                                       memory_scope scope) {                                       \
        *(volatile space T *)p = value;                                                            \
    }                                                                                              \
    BUILTIN T atomic_load_explicit(volatile space atomic_##T *p, memory_order order,               \
                                   memory_scope scope) {                                           \
        return *(volatile space T *)p;                                                             \
    }                                                                                              \
    C11_UPDATE(space, T, atomic_exchange_explicit, atomic_xchg)                                    \
    EACH_WRITABLE_SPACE(C11_COMPARE, space, T, atomic_compare_exchange_strong_explicit)            \
    EACH_WRITABLE_SPACE(C11_COMPARE, space, T, atomic_compare_exchange_weak_explicit)

#define INTEGER_ATOMICS(space, T)                                                                  \
    CLASSIC(space, T, atomic_)                                                                     \
    CLASSIC(space, T, atom_)                                                                       \
    C11_ANY(space, T)                                                                              \
    C11_UPDATE(space, T, atomic_fetch_add_explicit, atomic_add)                                    \
    C11_UPDATE(space, T, atomic_fetch_sub_explicit, atomic_sub)                                    \
    C11_UPDATE(space, T, atomic_fetch_and_explicit, atomic_and)                                    \
    C11_UPDATE(space, T, atomic_fetch_or_explicit, atomic_or)                                      \
    C11_UPDATE(space, T, atomic_fetch_xor_explicit, atomic_xor)                                    \
    C11_UPDATE(space, T, atomic_fetch_min_explicit, atomic_min)                                    \
    C11_UPDATE(space, T, atomic_fetch_max_explicit, atomic_max)

// These two belong to cl_ext_float_atomics, but clang always declares them.
#define FLOAT_EXTREME(space, which)                                                                \
    BUILTIN float atomic_fetch_##which##_explicit(volatile space atomic_float *p, float value,     \
                                                  memory_order order, memory_scope scope) {        \
        float old = atomic_load_explicit(p, order, scope);                                         \
        while (!atomic_compare_exchange_weak_explicit(p, &old, f##which(old, value), order, order, \
                                                      scope))                                      \
            ;                                                                                      \
        return old;                                                                                \
    }

#define ATOMICS(space)                                                                             \
    INTEGER_ATOMICS(space, int)                                                                    \
    INTEGER_ATOMICS(space, uint)                                                                   \
    BUILTIN float atomic_xchg(volatile space float *p, float value) {                              \
        return as_float(atomic_xchg((volatile space uint *)p, as_uint(value)));                    \
    }                                                                                              \
    C11_ANY(space, float)                                                                          \
    FLOAT_EXTREME(space, min)                                                                      \
    FLOAT_EXTREME(space, max)                                                                      \
    BUILTIN bool atomic_flag_test_and_set_explicit(volatile space atomic_flag *p,                  \
                                                   memory_order order, memory_scope scope) {       \
        return atomic_xchg((volatile space int *)p, 1) != 0;                                       \
    }                                                                                              \
    BUILTIN void atomic_flag_clear_explicit(volatile space atomic_flag *p, memory_order order,     \
                                            memory_scope scope) {                                  \
        *(volatile space int *)p = 0;                                                              \
    }

ATOMICS(global)
ATOMICS(local)

// The atomic functions of OpenCL C 1.x: atomic_*, and the extensions' atom_*.

#include "overload.h"

// This only keeps LLVM from moving other accesses across an atomic, as older kernels expect.
#define ORDER __ATOMIC_SEQ_CST

#define UPDATE(space, T, name, builtin)                                                            \
    BUILTIN T name(volatile space T *p, T value) { return builtin(p, value, ORDER); }

#define UPDATES(space, T, prefix)                                                                  \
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

#define ATOMICS(space)                                                                             \
    UPDATES(space, int, atomic_)                                                                   \
    UPDATES(space, uint, atomic_)                                                                  \
    UPDATES(space, int, atom_)                                                                     \
    UPDATES(space, uint, atom_)                                                                    \
    UPDATES(space, long, atom_)                                                                    \
    UPDATES(space, ulong, atom_)                                                                   \
    BUILTIN float atomic_xchg(volatile space float *p, float value) {                              \
        return as_float(atomic_xchg((volatile space uint *)p, as_uint(value)));                    \
    }

ATOMICS(global)
ATOMICS(local)
// C++ for OpenCL has these, and SPIR-V can ask for them.
ATOMICS(generic)

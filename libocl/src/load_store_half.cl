// The loads and stores that convert from and to half.

#include "to_half.h"

#define FROM_HALF(i, ...) __cruller_half_to_float(bits[i])
#define TO_HALF(i, mode) to_half(data[i], mode)

// The aligned forms differ only in that three components take the room of four.
#define ALIGNED_STRIDE(n) (n == 3 ? 4 : n)

#define LOAD(n, space)                                                                             \
    BUILTIN float##n vload_half##n(size_t offset, const space half *p) {                           \
        ushort##n bits = vload##n(offset, (const space ushort *)p);                                \
        return (float##n)(COMPONENTS(n, FROM_HALF, ));                                             \
    }                                                                                              \
    BUILTIN float##n vloada_half##n(size_t offset, const space half *p) {                          \
        ushort##n bits = ((const space ushort##n *)p)[offset];                                     \
        return (float##n)(COMPONENTS(n, FROM_HALF, ));                                             \
    }
#define LOADS(space, ...)                                                                          \
    BUILTIN float vload_half(size_t offset, const space half *p) {                                 \
        return __cruller_half_to_float(((const space ushort *)p)[offset]);                         \
    }                                                                                              \
    EACH_VECTOR(LOAD, space)

#define STORE(n, suffix, mode, space, T)                                                           \
    BUILTIN void vstore_half##n##suffix(T##n data, size_t offset, space half *p) {                 \
        vstore##n((ushort##n)(COMPONENTS(n, TO_HALF, mode)), offset, (space ushort *)p);           \
    }                                                                                              \
    BUILTIN void vstorea_half##n##suffix(T##n data, size_t offset, space half *p) {                \
        vstore_half##n##suffix(data, 0, p + offset * ALIGNED_STRIDE(n));                           \
    }
#define ROUNDED_STORES(suffix, mode, space, T)                                                     \
    BUILTIN void vstore_half##suffix(T data, size_t offset, space half *p) {                       \
        ((space ushort *)p)[offset] = to_half(data, mode);                                         \
    }                                                                                              \
    EACH_VECTOR(STORE, suffix, mode, space, T)
#define STORES(space, T) EACH_ROUNDING(ROUNDED_STORES, TO_NEAREST, space, T)

EACH_SPACE(LOADS)
EACH_WRITABLE_SPACE(STORES, float)
EACH_WRITABLE_SPACE(STORES, double)

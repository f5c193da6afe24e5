// vloadn and vstoren for one type T. The address need only be aligned for one component.

#include "overload.h"

#define PACKED_TYPE(n, T) typedef T##n packed_##T##n __attribute__((aligned(sizeof(T))));

#define LOAD(n, space, T)                                                                          \
    BUILTIN T##n vload##n(size_t offset, const space T *p) {                                       \
        return *(const space packed_##T##n *)(p + offset * n);                                     \
    }
#define STORE(n, space, T)                                                                         \
    BUILTIN void vstore##n(T##n data, size_t offset, space T *p) {                                 \
        *(space packed_##T##n *)(p + offset * n) = data;                                           \
    }

// An access to a three-component type would touch a fourth component.
#define LOADS(space, T)                                                                            \
    LOAD(2, space, T)                                                                              \
    LOAD(4, space, T)                                                                              \
    LOAD(8, space, T)                                                                              \
    LOAD(16, space, T)                                                                             \
    BUILTIN T##3 vload3(size_t offset, const space T *p) {                                         \
        p += offset * 3;                                                                           \
        return (T##3)(p[0], p[1], p[2]);                                                           \
    }
#define STORES(space, T)                                                                           \
    STORE(2, space, T)                                                                             \
    STORE(4, space, T)                                                                             \
    STORE(8, space, T)                                                                             \
    STORE(16, space, T)                                                                            \
    BUILTIN void vstore3(T##3 data, size_t offset, space T *p) {                                   \
        p += offset * 3;                                                                           \
        p[0] = data.x;                                                                             \
        p[1] = data.y;                                                                             \
        p[2] = data.z;                                                                             \
    }

#define ACCESSES(T) EACH_VECTOR(PACKED_TYPE, T) EACH_SPACE(LOADS, T) EACH_WRITABLE_SPACE(STORES, T)

ACCESSES(T)

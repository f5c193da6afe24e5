// Copies between global and local memory. The work-items share each copy and do it at once, so
// waiting for one is a barrier and events carry nothing.

#include "group.h"

// One side is local memory, so the count fits 32 bits. An element V is moved as a Moved.
#define COPY(V, Moved, to, from, to_index, from_index)                                             \
    BUILTIN event_t async_work_group_strided_copy(to V *dst, const from V *src, size_t count,      \
                                                  size_t stride, event_t event) {                  \
        for (uint i = get_local_linear_id(); i < (uint)count; i += group_size())                   \
            ((to Moved *)dst)[to_index] = ((const from Moved *)src)[from_index];                   \
        return event;                                                                              \
    }                                                                                              \
    BUILTIN event_t async_work_group_copy(to V *dst, const from V *src, size_t count,              \
                                          event_t event) {                                         \
        return async_work_group_strided_copy(dst, src, count, 1, event);                           \
    }

#define COPIES(V, Moved)                                                                           \
    COPY(V, Moved, local, global, i, (i * stride))                                                 \
    COPY(V, Moved, global, local, (i * stride), i)                                                 \
    BUILTIN void prefetch(const global V *p, size_t count) {}

// The specification has three components copied as four.
#define ALL_COPIES(T, ...)                                                                         \
    COPIES(T, T)                                                                                   \
    COPIES(T##2, T##2)                                                                             \
    COPIES(T##3, T##4)                                                                             \
    COPIES(T##4, T##4)                                                                             \
    COPIES(T##8, T##8)                                                                             \
    COPIES(T##16, T##16)

EACH_TYPE(ALL_COPIES)

#define WAIT(space)                                                                                \
    BUILTIN void wait_group_events(int count, space event_t *events) {                             \
        __cruller_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);                             \
    }

WAIT(private)
WAIT(generic)

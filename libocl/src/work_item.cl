// Work-item functions, barriers and fences.

#include "fence.h"

// An intrinsic takes a literal axis. The choice folds away when the kernel's axis is constant.
#define BY_AXIS(name, intrinsic, beyond)                                                           \
    BUILTIN size_t name(uint axis) {                                                               \
        size_t value = axis == 2 ? intrinsic(2) : beyond;                                          \
        value = axis == 1 ? intrinsic(1) : value;                                                  \
        return axis == 0 ? intrinsic(0) : value;                                                   \
    }

BY_AXIS(get_global_id, __cruller_global_id, 0)
BY_AXIS(get_global_size, __cruller_global_size, 1)
BY_AXIS(get_global_offset, __cruller_global_offset, 0)
BY_AXIS(get_local_id, __cruller_local_id, 0)
BY_AXIS(get_local_size, __cruller_local_size, 1)
BY_AXIS(get_enqueued_local_size, __cruller_enqueued_local_size, 1)
BY_AXIS(get_group_id, __cruller_group_id, 0)
BY_AXIS(get_num_groups, __cruller_num_groups, 1)

BUILTIN uint get_work_dim(void) { return __cruller_work_dim(); }

BUILTIN size_t get_global_linear_id(void) {
    size_t x = __cruller_global_id(0) - __cruller_global_offset(0);
    size_t y = __cruller_global_id(1) - __cruller_global_offset(1);
    size_t z = __cruller_global_id(2) - __cruller_global_offset(2);
    return (z * __cruller_global_size(1) + y) * __cruller_global_size(0) + x;
}

BUILTIN size_t get_local_linear_id(void) {
    uint row = __cruller_local_id(2) * __cruller_local_size(1) + __cruller_local_id(1);
    return row * __cruller_local_size(0) + __cruller_local_id(0);
}

BUILTIN void barrier(cl_mem_fence_flags flags) { __cruller_barrier(flags); }
BUILTIN void work_group_barrier(cl_mem_fence_flags flags) { __cruller_barrier(flags); }
BUILTIN void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    __cruller_barrier(scoped(flags, scope));
}

BUILTIN void mem_fence(cl_mem_fence_flags flags) { __cruller_fence(flags); }
BUILTIN void read_mem_fence(cl_mem_fence_flags flags) { __cruller_fence(flags); }
BUILTIN void write_mem_fence(cl_mem_fence_flags flags) { __cruller_fence(flags); }
BUILTIN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order,
                                    memory_scope scope) {
    if (order != memory_order_relaxed)
        __cruller_fence(scoped(flags, scope));
}

BUILTIN cl_mem_fence_flags get_fence(const generic void *p) {
    return to_local(p) ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
}
BUILTIN cl_mem_fence_flags get_fence(generic void *p) { return get_fence((const generic void *)p); }

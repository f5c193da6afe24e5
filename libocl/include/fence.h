// Memory scopes as the flags of fences and barriers.

#ifndef CRULLER_FENCE_H
#define CRULLER_FENCE_H

#include "overload.h"

// Only global memory can be seen from outside the work-group.
HELPER uint scoped(cl_mem_fence_flags flags, memory_scope scope) {
    bool is_wide = (scope == memory_scope_device) | (scope == memory_scope_all_devices);
    return is_wide & ((flags & CLK_GLOBAL_MEM_FENCE) != 0) ? flags | CRULLER_DEVICE_FENCE : flags;
}

#endif

// Enqueuing kernels. A work-item only leaves a request in the ledger, and the runtime launches it
// once the kernel has ended. src/compiler/binary/src/ledger.rs describes the structures.
//
// Clang's calls pass a block as a function and its captured values, the literal. The front end
// puts a number in the function's place: the block's index, below the size of its literal.

#include "overload.h"

#define EVENTS 16384
#define MARKER UINT_MAX
#define NO_EVENT UINT_MAX
#define LOCAL_ALIGN 16

typedef struct {
    atomic_int references, status;
    global ulong *times_to;
    ulong times[2];
} Event;

typedef struct {
    uint max_group_size, group_multiple, sub_group_size, local_room, allows_uneven_groups;
} Block;

typedef struct {
    ulong default_queue;
    uint requests_offset, capacity;
    atomic_uint reserved, end, events_taken;
    uint recycled_count, first_fresh, padding;
    uint recycled[EVENTS];
    Event events[EVENTS];
    Block blocks[];
} Ledger;

typedef struct {
    ulong offset[3], global_size[3], local_size[3];
    uint work_dim, block, parent, event, wait_count, local_count, literal_bytes, padding;
    // The events to wait for, the sizes of the local arguments, and the literal.
    uint rest[];
} Request;

#define RELAXED memory_order_relaxed

HELPER global Ledger *ledger(void) { return __cruller_ledger(); }
HELPER uint index_of(void *block) { return (ulong)block; }
HELPER global Block *facts_of(void *block) { return &ledger()->blocks[index_of(block)]; }

// Events. A handle is one more than the event's place, so that neither null nor zero is valid.

HELPER ulong place_of(clk_event_t event) { return __cruller_as_event_bits(event) - 1; }
HELPER global Event *entry_of(clk_event_t event) { return &ledger()->events[place_of(event)]; }
HELPER bool is_handle(clk_event_t event) { return place_of(event) < EVENTS; }

HELPER clk_event_t handle_of(uint place) {
    return __cruller_as_event(place == NO_EVENT ? ULONG_MAX : place + 1);
}

LATE_HELPER uint new_event(void) {
    global Ledger *all = ledger();
    uint turn = atomic_fetch_add_explicit(&all->events_taken, 1, RELAXED);
    uint place = turn < all->recycled_count ? all->recycled[turn]
                                            : all->first_fresh + (turn - all->recycled_count);
    if (place >= EVENTS) {
        atomic_fetch_sub_explicit(&all->events_taken, 1, RELAXED);
        return NO_EVENT;
    }
    global Event *entry = &all->events[place];
    entry->times_to = 0;
    atomic_store_explicit(&entry->status, CL_SUBMITTED, RELAXED);
    atomic_store_explicit(&entry->references, 1, RELAXED);
    return place;
}

BUILTIN clk_event_t create_user_event(void) { return handle_of(new_event()); }

BUILTIN bool is_valid_event(clk_event_t event) {
    return is_handle(event) && atomic_load_explicit(&entry_of(event)->references, RELAXED) > 0;
}

BUILTIN void retain_event(clk_event_t event) {
    if (is_handle(event))
        atomic_fetch_add_explicit(&entry_of(event)->references, 1, RELAXED);
}

BUILTIN void release_event(clk_event_t event) {
    if (is_handle(event))
        atomic_fetch_sub_explicit(&entry_of(event)->references, 1, RELAXED);
}

BUILTIN void set_user_event_status(clk_event_t event, int status) {
    if (is_handle(event) & (status <= CL_COMPLETE))
        atomic_store_explicit(&entry_of(event)->status, status, RELAXED);
}

BUILTIN void capture_event_profiling_info(clk_event_t event, clk_profiling_info name,
                                          global void *value) {
    if (!is_handle(event) | (name != CLK_PROFILING_COMMAND_EXEC_TIME))
        return;
    global Event *entry = entry_of(event);
    if (atomic_load_explicit(&entry->status, RELAXED) == CL_COMPLETE)
        vstore2(vload2(0, entry->times), 0, (global ulong *)value);
    else
        entry->times_to = value;
}

// The block that the runtime launches for times that were asked for too early. It cannot reach all
// the memory that a kernel can.
void __cruller_deliver_times(const Event *event) {
    vstore2(vload2(0, event->times), 0, event->times_to);
}

// Ranges. A local size of 0 leaves the choice to the runtime.

HELPER ndrange_t range_of(uint dims, const private size_t *offset, const private size_t *size,
                          const private size_t *group) {
    ndrange_t range = {dims};
#pragma unroll
    for (uint axis = 0; axis < 3; axis++) {
        range.globalWorkOffset[axis] = offset && axis < dims ? offset[axis] : 0;
        range.globalWorkSize[axis] = axis < dims ? size[axis] : 1;
        range.localWorkSize[axis] = !group ? 0 : axis < dims ? group[axis] : 1;
    }
    return range;
}

#define RANGES(dims, Sizes, at)                                                                    \
    BUILTIN ndrange_t ndrange_##dims##D(Sizes size) { return range_of(dims, 0, at size, 0); }      \
    BUILTIN ndrange_t ndrange_##dims##D(Sizes size, Sizes group) {                                 \
        return range_of(dims, 0, at size, at group);                                               \
    }                                                                                              \
    BUILTIN ndrange_t ndrange_##dims##D(Sizes offset, Sizes size, Sizes group) {                   \
        return range_of(dims, at offset, at size, at group);                                       \
    }

RANGES(1, size_t, &)
RANGES(2, const private size_t *, )
RANGES(3, const private size_t *, )

// Sizes that are too large for any group count as this, so that their product cannot overflow.
#define HUGE_SIDE ((size_t)1 << 20)

// The work-items in a group of `range`; 0 if it names no size.
HELPER ulong group_size_of(const private ndrange_t *range) {
    ulong items = 1;
#pragma unroll
    for (uint axis = 0; axis < 3; axis++)
        items *= axis < range->workDimension ? min(range->localWorkSize[axis], HUGE_SIDE) : 1;
    return items;
}

LATE_HELPER bool can_run(const private ndrange_t *range, global Block *facts) {
    ulong items = group_size_of(range);
    bool is_valid = (range->workDimension - 1 < 3) & (items <= facts->max_group_size);
#pragma unroll
    for (uint axis = 0; axis < 3; axis++) {
        size_t size = range->globalWorkSize[axis];
        if (axis < range->workDimension) {
            is_valid &= size <= ULONG_MAX - range->globalWorkOffset[axis];
            if ((items != 0) & !facts->allows_uneven_groups)
                is_valid &= size % range->localWorkSize[axis] == 0;
        }
    }
    return is_valid;
}

// Requests.

BUILTIN queue_t get_default_queue(void) { return __cruller_as_queue(ledger()->default_queue); }

// Programs for Beignet make no queue, and enqueue to the default one all the same.
HELPER bool is_queue(queue_t queue) {
    return (__cruller_as_queue_bits(queue) != 0) | (ledger()->default_queue == 0);
}

// Starts a request with room for `words` after its wait list, or gives null.
LATE_HELPER global Request *begin(queue_t queue, uint wait_count, const clk_event_t *wait_list,
                                  clk_event_t *event_ret, uint words) {
    bool is_valid = is_queue(queue) & ((wait_count == 0) == !wait_list) & (wait_count <= EVENTS);
    for (uint i = 0; is_valid & (i < wait_count); i++)
        is_valid = is_valid_event(wait_list[i]);
    if (!is_valid)
        return 0;
    uint event = event_ret ? new_event() : NO_EVENT;
    if (event_ret && event == NO_EVENT)
        return 0;

    global Ledger *all = ledger();
    uint bytes = sizeof(Request) + (wait_count + words + 1) / 2 * 8;
    uint start = atomic_fetch_add_explicit(&all->reserved, bytes, RELAXED);
    if (start + bytes > all->capacity) {
        // Otherwise the count would wrap round in the end, and seem to leave room again.
        atomic_fetch_min_explicit(&all->reserved, all->capacity, RELAXED);
        release_event(handle_of(event));
        return 0;
    }
    atomic_fetch_max_explicit(&all->end, start + bytes, RELAXED);

    global Request *request = (global Request *)((global char *)all + all->requests_offset + start);
    request->parent = __cruller_launch_number();
    request->event = event;
    request->wait_count = wait_count;
    for (uint i = 0; i < wait_count; i++)
        request->rest[i] = place_of(wait_list[i]);
    // The list may hold the event that this replaces.
    if (event_ret)
        *event_ret = handle_of(event);
    return request;
}

BUILTIN int enqueue_marker(queue_t queue, uint wait_count, const clk_event_t *wait_list,
                           clk_event_t *event_ret) {
    global Request *request = wait_list ? begin(queue, wait_count, wait_list, event_ret, 0) : 0;
    if (!request)
        return CLK_ENQUEUE_FAILURE;
    request->block = MARKER;
    request->local_count = request->literal_bytes = 0;
    return CLK_SUCCESS;
}

// Every flag is met, since a child starts only when its parent has ended.
int __enqueue_kernel_events_varargs(queue_t queue, int flags, const private ndrange_t *range,
                                    uint wait_count, const clk_event_t *wait_list,
                                    clk_event_t *event_ret, void *block, const void *literal,
                                    uint local_count, const private size_t *local_sizes) {
    bool is_valid = can_run(range, facts_of(block));
    ulong local_bytes = 0;
    for (uint i = 0; i < local_count; i++) {
        is_valid &= local_sizes[i] - 1 < facts_of(block)->local_room;
        local_bytes += (local_sizes[i] + LOCAL_ALIGN - 1) & -LOCAL_ALIGN;
    }
    if (!is_valid | (local_bytes > facts_of(block)->local_room))
        return CLK_ENQUEUE_FAILURE;
    uint literal_bytes = (ulong)block >> 32;
    global Request *request =
        begin(queue, wait_count, wait_list, event_ret, local_count + (literal_bytes + 3) / 4);
    if (!request)
        return CLK_ENQUEUE_FAILURE;

    request->work_dim = range->workDimension;
    vstore3(vload3(0, range->globalWorkOffset), 0, request->offset);
    vstore3(vload3(0, range->globalWorkSize), 0, request->global_size);
    vstore3(vload3(0, range->localWorkSize), 0, request->local_size);
    request->block = index_of(block);
    request->local_count = local_count;
    request->literal_bytes = literal_bytes;
    for (uint i = 0; i < local_count; i++)
        request->rest[wait_count + i] = local_sizes[i];
    __builtin_memcpy(request->rest + wait_count + local_count, literal, literal_bytes);
    return CLK_SUCCESS;
}

int __enqueue_kernel_varargs(queue_t queue, int flags, const private ndrange_t *range, void *block,
                             const void *literal, uint local_count,
                             const private size_t *local_sizes) {
    return __enqueue_kernel_events_varargs(queue, flags, range, 0, 0, 0, block, literal,
                                           local_count, local_sizes);
}

int __enqueue_kernel_basic_events(queue_t queue, int flags, const private ndrange_t *range,
                                  uint wait_count, const clk_event_t *wait_list,
                                  clk_event_t *event_ret, void *block, const void *literal) {
    return __enqueue_kernel_events_varargs(queue, flags, range, wait_count, wait_list, event_ret,
                                           block, literal, 0, 0);
}

int __enqueue_kernel_basic(queue_t queue, int flags, const private ndrange_t *range, void *block,
                           const void *literal) {
    return __enqueue_kernel_basic_events(queue, flags, range, 0, 0, 0, block, literal);
}

// Queries.

uint __get_kernel_work_group_size_impl(void *block, const void *literal) {
    return facts_of(block)->max_group_size;
}

uint __get_kernel_preferred_work_group_size_multiple_impl(void *block, const void *literal) {
    return facts_of(block)->group_multiple;
}

uint __get_kernel_max_sub_group_size_for_ndrange_impl(const private ndrange_t *range, void *block,
                                                      const void *literal) {
    return facts_of(block)->sub_group_size;
}

// A range that names no local size counts as one group, as far as that is possible.
uint __get_kernel_sub_group_count_for_ndrange_impl(const private ndrange_t *range, void *block,
                                                   const void *literal) {
    ndrange_t whole = *range;
    vstore3(vload3(0, range->globalWorkSize), 0, whole.localWorkSize);
    ulong items = group_size_of(range) ? group_size_of(range) : group_size_of(&whole);
    uint lanes = facts_of(block)->sub_group_size;
    return ((uint)min(items, (ulong)facts_of(block)->max_group_size) + lanes - 1) / lanes;
}

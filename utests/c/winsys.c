// Uses the table of winsys.h as a C program would. It needs a GPU, or the simulator.

#include <cruller/winsys.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) check((condition), #condition, __LINE__)
#define OK(call) CHECK((call) == 0)

enum {
    PAGE = 4096,
    MI_STORE_DATA_IMM = 0x10000002,
    MI_BATCH_BUFFER_END = 0x05000000,
    GEN7_ADDRESS_SPACE_GIB = 2,
    SWIZZLE_NONE = 0,
    SWIZZLE_9 = 1,
    STORE_BATCH_BYTES = 24,
};

static const cruller_winsys_table *winsys;
static cruller_winsys_device *device;
static cruller_winsys_context *context;
static cruller_winsys_device_info info;

static void check(bool passed, const char *text, int line) {
    if (!passed) {
        (void)fprintf(stderr, "winsys.c:%d: failed: %s\n", line, text);
        exit(EXIT_FAILURE);
    }
}

static cruller_winsys_buffer *create(size_t size, cruller_winsys_placement placement) {
    cruller_winsys_buffer *buffer = NULL;
    OK(winsys->buffer_create(device, size, placement, &buffer));
    return buffer;
}

static uint32_t *map(const cruller_winsys_buffer *buffer, cruller_winsys_map kind) {
    void *data = NULL;
    OK(winsys->buffer_map(buffer, kind, &data));
    return data;
}

// Has the GPU store `value` at `offset` in `target`, which may be pinned or not.
static void store(const cruller_winsys_buffer *target, uint32_t offset, uint32_t value) {
    uint64_t address = 0;
    const bool pinned = winsys->buffer_address(target, &address) == 0;
    address += pinned ? offset : 0;

    cruller_winsys_buffer *batch = create(PAGE, CRULLER_WINSYS_PLACEMENT_RELOCATED);
    uint32_t *commands = map(batch, CRULLER_WINSYS_MAP_WRITE_COMBINED);
    commands[0] = MI_STORE_DATA_IMM;
    // From Gen8 the address has two dwords. Before, it has the second of them.
    const bool is_gen7 = info.address_space_bytes <= (uint64_t)GEN7_ADDRESS_SPACE_GIB << 30U;
    commands[1] = is_gen7 ? 0 : (uint32_t)address;
    commands[2] = (uint32_t)(is_gen7 ? address : address >> 32U);
    commands[3] = value;
    commands[4] = MI_BATCH_BUFFER_END;

    const cruller_winsys_relocation relocation = {
        .offset = is_gen7 ? 8 : 4, .target = 0, .delta = offset};
    const cruller_winsys_buffer_use uses[] = {
        {.buffer = target, .write = true},
        {.buffer = batch, .relocations = &relocation, .relocation_count = pinned ? 0 : 1},
    };
    OK(winsys->context_submit(context, uses, 2, STORE_BATCH_BYTES));
    winsys->buffer_destroy(batch);
}

static void open_the_gpu(void) {
    cruller_winsys_node nodes[8];
    const size_t count = winsys->list_nodes(nodes, 8);
    CHECK(winsys->list_nodes(NULL, 0) == count);
    for (size_t i = 0; i < count && i < 8 && device == NULL; i++) {
        if (strcmp(nodes[i].driver, "i915") == 0) {
            OK(winsys->device_open(nodes[i].minor, &device));
            CHECK(nodes[i].vendor_id == 0x8086);
            CHECK(winsys->device_info(device).pci_id == nodes[i].pci_id);
        }
    }
    CHECK(device != NULL);
    info = winsys->device_info(device);
    CHECK(info.address_space_bytes > 0 && info.driver_version[0] == 1);
    CHECK(info.driver_description[0] != '\0');
    CHECK(memchr(info.driver_description, '\0', sizeof info.driver_description) != NULL);
    OK(winsys->context_create(device, &context));
}

static void test_stores(cruller_winsys_placement placement) {
    cruller_winsys_buffer *buffer = create(PAGE + 1, placement);
    // The kernel may move a relocated buffer between the two batches.
    store(buffer, 8, 0xC0FFEE);
    store(buffer, PAGE + 4, 0xD00D);
    const uint32_t *words = map(buffer, CRULLER_WINSYS_MAP_CACHED);
    CHECK(words[1] == 0 && words[2] == 0xC0FFEE && words[(PAGE / 4) + 1] == 0xD00D);
    CHECK(map(buffer, CRULLER_WINSYS_MAP_CACHED) == words);
    winsys->buffer_destroy(buffer);
}

static void test_wrapped_pages(cruller_winsys_placement placement) {
    uint32_t *pages = aligned_alloc(PAGE, PAGE);
    CHECK(pages != NULL);
    cruller_winsys_buffer *buffer = NULL;
    CHECK(winsys->buffer_wrap(device, pages + 1, PAGE, placement, &buffer) == EINVAL);
    OK(winsys->buffer_wrap(device, pages, PAGE, placement, &buffer));
    pages[3] = 0;
    store(buffer, 12, 42);
    OK(winsys->buffer_wait(buffer, -1));
    CHECK(pages[3] == 42);
    winsys->buffer_destroy(buffer);
    free(pages);
}

static void test_pages_keep_their_address(void) {
    const cruller_winsys_placement placement = CRULLER_WINSYS_PLACEMENT_AT_HOST_ADDRESS;
    void *pages = aligned_alloc(PAGE, PAGE);
    cruller_winsys_buffer *buffer = NULL;
    CHECK(winsys->buffer_create(device, PAGE, placement, &buffer) == EINVAL);
    if ((uintptr_t)pages >= info.address_space_bytes) {
        CHECK(winsys->buffer_wrap(device, pages, PAGE, placement, &buffer) == EADDRNOTAVAIL);
    } else {
        uint64_t address = 0;
        OK(winsys->buffer_wrap(device, pages, PAGE, placement, &buffer));
        OK(winsys->buffer_address(buffer, &address));
        CHECK(address == (uintptr_t)pages);
        winsys->buffer_destroy(buffer);
        test_wrapped_pages(placement);
    }
    free(pages);
}

static void test_pinned_addresses_are_apart_and_reused(void) {
    cruller_winsys_buffer *buffers[2];
    uint64_t addresses[3];
    for (int i = 0; i < 2; i++) {
        buffers[i] = create(PAGE, CRULLER_WINSYS_PLACEMENT_PINNED);
        OK(winsys->buffer_address(buffers[i], &addresses[i]));
    }
    CHECK(addresses[0] != 0 && addresses[1] > addresses[0] + PAGE);
    winsys->buffer_destroy(buffers[0]);
    buffers[0] = create(PAGE, CRULLER_WINSYS_PLACEMENT_PINNED);
    OK(winsys->buffer_address(buffers[0], &addresses[2]));
    CHECK(addresses[2] == addresses[0]);
    winsys->buffer_destroy(buffers[0]);
    winsys->buffer_destroy(buffers[1]);
}

static void test_a_tiled_buffer_looks_linear_in_the_aperture(void) {
    enum { PITCH = 128, COLUMN_BYTES = 512 };
    cruller_winsys_buffer *buffer = create(PAGE, CRULLER_WINSYS_PLACEMENT_RELOCATED);
    uint32_t swizzle = UINT32_MAX;
    CHECK(winsys->buffer_set_tiling(buffer, CRULLER_WINSYS_TILING_Y, 100, &swizzle) == EINVAL);
    OK(winsys->buffer_set_tiling(buffer, CRULLER_WINSYS_TILING_Y, PITCH, &swizzle));
    CHECK(swizzle == SWIZZLE_NONE || swizzle == SWIZZLE_9);
    // Row 2 of the tile's second column of owords. Its address has bit 9, which may flip bit 6.
    store(buffer, (COLUMN_BYTES + (2 * 16)) ^ (swizzle == SWIZZLE_9 ? 64U : 0U), 7);
    CHECK(map(buffer, CRULLER_WINSYS_MAP_APERTURE)[((2 * PITCH) + 16) / 4] == 7);
    winsys->buffer_destroy(buffer);
}

static void test_a_forked_child_leaves_the_parents_buffers_alone(void) {
    cruller_winsys_buffer *buffer = create(PAGE, CRULLER_WINSYS_PLACEMENT_RELOCATED);
    const pid_t child = fork();
    if (child == 0) {
        const int result = winsys->buffer_wait(buffer, -1);
        winsys->buffer_destroy(buffer);
        _exit(result == EBADF ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    store(buffer, 0, 9);
    CHECK(map(buffer, CRULLER_WINSYS_MAP_CACHED)[0] == 9);
    winsys->buffer_destroy(buffer);
}

static void test_refusals(void) {
    CHECK(cruller_winsys_get_table(0) == NULL);
    CHECK(cruller_winsys_get_table(CRULLER_WINSYS_TABLE_VERSION + 1) == NULL);
    cruller_winsys_device *missing = NULL;
    CHECK(winsys->device_open(9999, &missing) == ENOENT && missing == NULL);
    cruller_winsys_buffer *buffer = NULL;
    CHECK(winsys->buffer_create(device, SIZE_MAX, CRULLER_WINSYS_PLACEMENT_PINNED, &buffer) ==
          ENOMEM);
    CHECK(winsys->buffer_create(device, 0, CRULLER_WINSYS_PLACEMENT_PINNED, &buffer) == EINVAL);
    CHECK(info.has_softpin || winsys->buffer_create(device, PAGE, CRULLER_WINSYS_PLACEMENT_PINNED,
                                                    &buffer) == EOPNOTSUPP);
    CHECK(winsys->context_submit(context, NULL, 0, 8) == EINVAL);
}

int main(void) {
    winsys = cruller_winsys_get_table(CRULLER_WINSYS_TABLE_VERSION);
    CHECK(winsys != NULL && winsys->version >= CRULLER_WINSYS_TABLE_VERSION);
    open_the_gpu();
    uint64_t before = 0;
    OK(winsys->device_timestamp(device, &before));

    if (info.has_softpin) {
        test_pinned_addresses_are_apart_and_reused();
        test_pages_keep_their_address();
        test_stores(CRULLER_WINSYS_PLACEMENT_PINNED);
        test_wrapped_pages(CRULLER_WINSYS_PLACEMENT_PINNED);
    }
    test_stores(CRULLER_WINSYS_PLACEMENT_RELOCATED);
    test_wrapped_pages(CRULLER_WINSYS_PLACEMENT_RELOCATED);
    test_a_tiled_buffer_looks_linear_in_the_aperture();
    test_a_forked_child_leaves_the_parents_buffers_alone();
    test_refusals();

    uint64_t after = 0;
    OK(winsys->device_timestamp(device, &after));
    CHECK(after != before);
    cruller_winsys_resets resets = {1, 1};
    OK(winsys->context_resets(context, &resets));
    CHECK(resets.guilty == 0 && resets.innocent == 0);
    winsys->device_close(device);
    winsys->context_destroy(context);
    return EXIT_SUCCESS;
}

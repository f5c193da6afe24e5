// The table of i915 services. Written by cbindgen from src/winsys/src/abi.rs.

#ifndef CRULLER_WINSYS_H
#define CRULLER_WINSYS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// An open render node.
typedef struct cruller_winsys_device cruller_winsys_device;
// Memory that the GPU can use.
typedef struct cruller_winsys_buffer cruller_winsys_buffer;
// A stream of batches that run in order, with its own hardware state.
typedef struct cruller_winsys_context cruller_winsys_context;

// The version of the table that this header describes. Later versions only add entries at the end,
// of the table or of an enumeration.
#define CRULLER_WINSYS_TABLE_VERSION 3

// Who decides a buffer's GPU address.
typedef enum {
  // The kernel, anew for each batch and below 4 GiB. Relocations pass the address on.
  CRULLER_WINSYS_PLACEMENT_RELOCATED,
  // The winsys, once. An unused page follows each pinned buffer. In an address space of up to
  // 4 GiB they all lie below 2 GiB. Fails with `EOPNOTSUPP` unless the device `has_softpin`.
  CRULLER_WINSYS_PLACEMENT_PINNED,
  // The processor: wrapped pages are pinned at the address that they have in this process. No
  // batch may use two such buffers that share a page. Fails with `EINVAL` for any other buffer,
  // with `EOPNOTSUPP` unless the device `has_softpin`, and with `EADDRNOTAVAIL` if the GPU lacks
  // those addresses or keeps them for pinned buffers. Since version 2.
  CRULLER_WINSYS_PLACEMENT_AT_HOST_ADDRESS,
} cruller_winsys_placement;

// A way for the processor to see a buffer.
typedef enum {
  // Through its caches.
  CRULLER_WINSYS_MAP_CACHED,
  // Past its caches, with writes combined.
  CRULLER_WINSYS_MAP_WRITE_COMBINED,
  // Through the GPU's aperture, in which a tiled buffer looks linear.
  CRULLER_WINSYS_MAP_APERTURE,
} cruller_winsys_map;

// How a buffer's rows are arranged.
typedef enum {
  // One after the other.
  CRULLER_WINSYS_TILING_LINEAR,
  // In X-major tiles.
  CRULLER_WINSYS_TILING_X,
  // In Y-major tiles.
  CRULLER_WINSYS_TILING_Y,
} cruller_winsys_tiling;

// A render node, as sysfs describes it. A field that sysfs lacks is 0 or empty.
typedef struct {
  // The number in its path, `/dev/dri/renderD<minor>`.
  uint32_t minor;
  // The PCI vendor id.
  uint16_t vendor_id;
  // The PCI device id.
  uint16_t pci_id;
  // The name of its kernel driver, ended by a NUL.
  char driver[32];
} cruller_winsys_node;

// What the kernel says of a GPU. A number that it does not report is 0.
typedef struct {
  // The PCI device id.
  uint16_t pci_id;
  // The stepping.
  uint16_t revision;
  // The EUs that are enabled.
  uint32_t eus;
  // The subslices that are enabled.
  uint32_t subslices;
  // The rate of the timestamp.
  uint32_t timestamp_hz;
  // The highest clock frequency.
  uint32_t max_clock_mhz;
  // The version of the kernel's check of batches, which decides what registers they may write
  // before Gen8.
  uint32_t command_parser_version;
  // The size of a context's address space.
  uint64_t address_space_bytes;
  // Whether the GPU shares the processor's cache, so that cached maps are coherent.
  bool has_llc;
  // Whether buffers can be pinned: each context has an address space of its own, and the kernel
  // lets it choose addresses.
  bool has_softpin;
  // The kernel driver's major, minor and patch numbers.
  uint32_t driver_version[3];
  // The kernel driver's date, ended by a NUL.
  char driver_date[32];
  // The kernel driver's description of itself, ended by a NUL.
  char driver_description[128];
} cruller_winsys_device_info;

// The batches that a context has lost to resets of the GPU.
typedef struct {
  // Those that hung.
  uint32_t guilty;
  // Those that were caught up in another context's hang.
  uint32_t innocent;
} cruller_winsys_resets;

// A place in a buffer where the kernel writes the address of another before a batch runs. The
// address has 64 bits from Gen8 on, and 32 before.
typedef struct {
  // The place, in bytes; a multiple of 4.
  uint64_t offset;
  // The other buffer, as an index among the batch's buffers.
  uint32_t target;
  // What is added to the address.
  uint32_t delta;
} cruller_winsys_relocation;

// A buffer that a batch uses.
typedef struct {
  // The buffer.
  const cruller_winsys_buffer *buffer;
  // Whether the batch may write to it.
  bool write;
  // The relocations within it; may be null if there are none.
  const cruller_winsys_relocation *relocations;
  // How many there are.
  size_t relocation_count;
} cruller_winsys_buffer_use;

// The services. An entry that returns an `int` gives 0 or an `errno` value, and writes its results
// only on success. What the kernel turns away with `EINTR` or `EAGAIN` is retried, and any other
// error is reported. Any thread may call any entry at any time.
//
// A device may be closed before its buffers and contexts are destroyed. After a `fork` they all
// stay the parent's: in the child, calls on them fail with `EBADF` and destroying them is
// harmless.
typedef struct {
  // The newest version that this table serves.
  uint32_t version;
  // Describes the first `capacity` render nodes, of any driver, and returns how many there are.
  // It opens none of them, so that no sleeping GPU is woken.
  size_t (*list_nodes)(cruller_winsys_node *nodes, size_t capacity);
  // Opens a render node. Fails with `ENODEV` if its driver is not i915.
  int (*device_open)(uint32_t minor, cruller_winsys_device **device);
  // Closes a device.
  void (*device_close)(cruller_winsys_device *device);
  // Describes a device.
  cruller_winsys_device_info (*device_info)(const cruller_winsys_device *device);
  // Reads the render engine's timestamp, of which 36 bits count.
  int (*device_timestamp)(const cruller_winsys_device *device, uint64_t *ticks);
  // Makes a buffer of zeros, with `size` rounded up to whole pages.
  int (*buffer_create)(const cruller_winsys_device *device,
                       size_t size,
                       cruller_winsys_placement placement,
                       cruller_winsys_buffer **buffer);
  // Makes a buffer of whole, writable pages of this process, which must outlive it and the
  // batches that use it. It is coherent with the processor on every GPU, and has no maps.
  int (*buffer_wrap)(const cruller_winsys_device *device,
                     void *pages,
                     size_t size,
                     cruller_winsys_placement placement,
                     cruller_winsys_buffer **buffer);
  // Destroys a buffer and its maps. Batches that use it still run.
  void (*buffer_destroy)(cruller_winsys_buffer *buffer);
  // Gives a buffer's GPU address. Fails with `EINVAL` if it is not pinned.
  int (*buffer_address)(const cruller_winsys_buffer *buffer, uint64_t *address);
  // Waits for the batches that use a buffer, and maps it. Call it again before each access that
  // follows a batch; the address stays the same. Every map is writable. `buffer_wait` serves as
  // well for a new buffer's map if that is write-combined, or the GPU shares the cache.
  int (*buffer_map)(const cruller_winsys_buffer *buffer, cruller_winsys_map map, void **data);
  // Tells the kernel how a buffer is tiled. `swizzle` gets its `I915_BIT_6_SWIZZLE_*` mode.
  int (*buffer_set_tiling)(const cruller_winsys_buffer *buffer,
                           cruller_winsys_tiling tiling,
                           uint32_t pitch,
                           uint32_t *swizzle);
  // Waits for the batches that use a buffer; for ever if `timeout_ns` is negative. Fails with
  // `ETIME` if they take longer. A batch that a reset cut short counts as finished.
  int (*buffer_wait)(const cruller_winsys_buffer *buffer, int64_t timeout_ns);
  // Makes a context.
  int (*context_create)(const cruller_winsys_device *device, cruller_winsys_context **context);
  // Destroys a context.
  void (*context_destroy)(cruller_winsys_context *context);
  // Counts a context's lost batches.
  int (*context_resets)(const cruller_winsys_context *context, cruller_winsys_resets *resets);
  // Starts a batch on the render engine. It is the first `length` bytes, a multiple of 8, of the
  // last of the `count` buffers, which it may not write to. No buffer may be listed twice. Fails
  // with `EIO` once the kernel has banned the context for hanging.
  int (*context_submit)(const cruller_winsys_context *context,
                        const cruller_winsys_buffer_use *buffers,
                        size_t count,
                        uint32_t length);
  // Makes a buffer of a dma-buf, whose descriptor stays the caller's. If the device has a buffer
  // of that memory already, the result is that one, which must then be destroyed once more. The
  // memory of another driver has no map through the aperture, and its other maps are cached.
  // Since version 3, as are the entries below.
  int (*buffer_import)(const cruller_winsys_device *device,
                       int fd,
                       cruller_winsys_placement placement,
                       cruller_winsys_buffer **buffer);
  // Like `buffer_import`, for a global (flink) name. Those are known only to a card node that is
  // authenticated: one that the process has open, or else a new one. Fails with `EACCES` if
  // there is none.
  int (*buffer_import_name)(const cruller_winsys_device *device,
                            uint32_t name,
                            cruller_winsys_placement placement,
                            cruller_winsys_buffer **buffer);
  // Makes a dma-buf of a buffer that wraps no pages. The caller closes the descriptor.
  int (*buffer_export)(const cruller_winsys_buffer *buffer, int *fd);
  // The size of a buffer.
  size_t (*buffer_size)(const cruller_winsys_buffer *buffer);
  // Asks the kernel how a buffer is tiled, as `buffer_set_tiling` told it in any process.
  int (*buffer_tiling)(const cruller_winsys_buffer *buffer,
                       cruller_winsys_tiling *tiling,
                       uint32_t *swizzle);
  // Ends the access that `buffer_map` began. Only an imported buffer needs this.
  int (*buffer_end_access)(const cruller_winsys_buffer *buffer);
} cruller_winsys_table;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The table, or null if the library does not serve `version`.
const cruller_winsys_table *cruller_winsys_get_table(uint32_t version);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* CRULLER_WINSYS_H */

//! The contents of `winsys.h`.

use std::ffi::{c_char, c_int, c_void};

pub use crate::i915::{Buffer, Context, Device};

/// The version of the table that this header describes. Later versions only add entries at the end,
/// of the table or of an enumeration.
pub const VERSION: u32 = 3;

/// A render node, as sysfs describes it. A field that sysfs lacks is 0 or empty.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Node {
    /// The number in its path, `/dev/dri/renderD<minor>`.
    pub minor: u32,
    /// The PCI vendor id.
    pub vendor_id: u16,
    /// The PCI device id.
    pub pci_id: u16,
    /// The name of its kernel driver, ended by a NUL.
    pub driver: [c_char; 32],
}

/// What the kernel says of a GPU. A number that it does not report is 0.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct DeviceInfo {
    /// The PCI device id.
    pub pci_id: u16,
    /// The stepping.
    pub revision: u16,
    /// The EUs that are enabled.
    pub eus: u32,
    /// The subslices that are enabled.
    pub subslices: u32,
    /// The rate of the timestamp.
    pub timestamp_hz: u32,
    /// The highest clock frequency.
    pub max_clock_mhz: u32,
    /// The version of the kernel's check of batches, which decides what registers they may write
    /// before Gen8.
    pub command_parser_version: u32,
    /// The size of a context's address space.
    pub address_space_bytes: u64,
    /// Whether the GPU shares the processor's cache, so that cached maps are coherent.
    pub has_llc: bool,
    /// Whether buffers can be pinned: each context has an address space of its own, and the kernel
    /// lets it choose addresses.
    pub has_softpin: bool,
    /// The kernel driver's major, minor and patch numbers.
    pub driver_version: [u32; 3],
    /// The kernel driver's date, ended by a NUL.
    pub driver_date: [c_char; 32],
    /// The kernel driver's description of itself, ended by a NUL.
    pub driver_description: [c_char; 128],
}

/// Who decides a buffer's GPU address.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// The kernel, anew for each batch and below 4 GiB. Relocations pass the address on.
    Relocated,
    /// The winsys, once. An unused page follows each pinned buffer. In an address space of up to
    /// 4 GiB they all lie below 2 GiB. Fails with `EOPNOTSUPP` unless the device `has_softpin`.
    Pinned,
    /// The processor: wrapped pages are pinned at the address that they have in this process. No
    /// batch may use two such buffers that share a page. Fails with `EINVAL` for any other buffer,
    /// with `EOPNOTSUPP` unless the device `has_softpin`, and with `EADDRNOTAVAIL` if the GPU lacks
    /// those addresses or keeps them for pinned buffers. Since version 2.
    AtHostAddress,
}

/// A way for the processor to see a buffer.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Map {
    /// Through its caches.
    Cached,
    /// Past its caches, with writes combined.
    WriteCombined,
    /// Through the GPU's aperture, in which a tiled buffer looks linear.
    Aperture,
}

/// How a buffer's rows are arranged.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tiling {
    /// One after the other.
    Linear,
    /// In X-major tiles.
    X,
    /// In Y-major tiles.
    Y,
}

/// A place in a buffer where the kernel writes the address of another before a batch runs. The
/// address has 64 bits from Gen8 on, and 32 before.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    /// The place, in bytes; a multiple of 4.
    pub offset: u64,
    /// The other buffer, as an index among the batch's buffers.
    pub target: u32,
    /// What is added to the address.
    pub delta: u32,
}

/// A buffer that a batch uses.
#[repr(C)]
pub struct BufferUse {
    /// The buffer.
    pub buffer: *const Buffer,
    /// Whether the batch may write to it.
    pub write: bool,
    /// The relocations within it; may be null if there are none.
    pub relocations: *const Relocation,
    /// How many there are.
    pub relocation_count: usize,
}

/// The batches that a context has lost to resets of the GPU.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resets {
    /// Those that hung.
    pub guilty: u32,
    /// Those that were caught up in another context's hang.
    pub innocent: u32,
}

/// The services. An entry that returns an `int` gives 0 or an `errno` value, and writes its results
/// only on success. What the kernel turns away with `EINTR` or `EAGAIN` is retried, and any other
/// error is reported. Any thread may call any entry at any time.
///
/// A device may be closed before its buffers and contexts are destroyed. After a `fork` they all
/// stay the parent's: in the child, calls on them fail with `EBADF` and destroying them is
/// harmless.
#[repr(C)]
pub struct Table {
    /// The newest version that this table serves.
    pub version: u32,
    /// Describes the first `capacity` render nodes, of any driver, and returns how many there are.
    /// It opens none of them, so that no sleeping GPU is woken.
    pub list_nodes: unsafe extern "C" fn(nodes: *mut Node, capacity: usize) -> usize,
    /// Opens a render node. Fails with `ENODEV` if its driver is not i915.
    pub device_open: unsafe extern "C" fn(minor: u32, device: *mut *mut Device) -> c_int,
    /// Closes a device.
    pub device_close: unsafe extern "C" fn(device: *mut Device),
    /// Describes a device.
    pub device_info: unsafe extern "C" fn(device: *const Device) -> DeviceInfo,
    /// Reads the render engine's timestamp, of which 36 bits count.
    pub device_timestamp: unsafe extern "C" fn(device: *const Device, ticks: *mut u64) -> c_int,
    /// Makes a buffer of zeros, with `size` rounded up to whole pages.
    pub buffer_create: unsafe extern "C" fn(
        device: *const Device,
        size: usize,
        placement: Placement,
        buffer: *mut *mut Buffer,
    ) -> c_int,
    /// Makes a buffer of whole, writable pages of this process, which must outlive it and the
    /// batches that use it. It is coherent with the processor on every GPU, and has no maps.
    pub buffer_wrap: unsafe extern "C" fn(
        device: *const Device,
        pages: *mut c_void,
        size: usize,
        placement: Placement,
        buffer: *mut *mut Buffer,
    ) -> c_int,
    /// Destroys a buffer and its maps. Batches that use it still run.
    pub buffer_destroy: unsafe extern "C" fn(buffer: *mut Buffer),
    /// Gives a buffer's GPU address. Fails with `EINVAL` if it is not pinned.
    pub buffer_address: unsafe extern "C" fn(buffer: *const Buffer, address: *mut u64) -> c_int,
    /// Waits for the batches that use a buffer, and maps it. Call it again before each access that
    /// follows a batch; the address stays the same. Every map is writable. `buffer_wait` serves as
    /// well for a new buffer's map if that is write-combined, or the GPU shares the cache.
    pub buffer_map:
        unsafe extern "C" fn(buffer: *const Buffer, map: Map, data: *mut *mut c_void) -> c_int,
    /// Tells the kernel how a buffer is tiled. `swizzle` gets its `I915_BIT_6_SWIZZLE_*` mode.
    pub buffer_set_tiling: unsafe extern "C" fn(
        buffer: *const Buffer,
        tiling: Tiling,
        pitch: u32,
        swizzle: *mut u32,
    ) -> c_int,
    /// Waits for the batches that use a buffer; for ever if `timeout_ns` is negative. Fails with
    /// `ETIME` if they take longer. A batch that a reset cut short counts as finished.
    pub buffer_wait: unsafe extern "C" fn(buffer: *const Buffer, timeout_ns: i64) -> c_int,
    /// Makes a context.
    pub context_create:
        unsafe extern "C" fn(device: *const Device, context: *mut *mut Context) -> c_int,
    /// Destroys a context.
    pub context_destroy: unsafe extern "C" fn(context: *mut Context),
    /// Counts a context's lost batches.
    pub context_resets: unsafe extern "C" fn(context: *const Context, resets: *mut Resets) -> c_int,
    /// Starts a batch on the render engine. It is the first `length` bytes, a multiple of 8, of the
    /// last of the `count` buffers, which it may not write to. No buffer may be listed twice. Fails
    /// with `EIO` once the kernel has banned the context for hanging.
    pub context_submit: unsafe extern "C" fn(
        context: *const Context,
        buffers: *const BufferUse,
        count: usize,
        length: u32,
    ) -> c_int,
    /// Makes a buffer of a dma-buf, whose descriptor stays the caller's. If the device has a buffer
    /// of that memory already, the result is that one, which must then be destroyed once more. The
    /// memory of another driver has no map through the aperture, and its other maps are cached.
    /// Since version 3, as are the entries below.
    pub buffer_import: unsafe extern "C" fn(
        device: *const Device,
        fd: c_int,
        placement: Placement,
        buffer: *mut *mut Buffer,
    ) -> c_int,
    /// Like `buffer_import`, for a global (flink) name. Those are known only to a card node that is
    /// authenticated: one that the process has open, or else a new one. Fails with `EACCES` if
    /// there is none.
    pub buffer_import_name: unsafe extern "C" fn(
        device: *const Device,
        name: u32,
        placement: Placement,
        buffer: *mut *mut Buffer,
    ) -> c_int,
    /// Makes a dma-buf of a buffer that wraps no pages. The caller closes the descriptor.
    pub buffer_export: unsafe extern "C" fn(buffer: *const Buffer, fd: *mut c_int) -> c_int,
    /// The size of a buffer.
    pub buffer_size: unsafe extern "C" fn(buffer: *const Buffer) -> usize,
    /// Asks the kernel how a buffer is tiled, as `buffer_set_tiling` told it in any process.
    pub buffer_tiling: unsafe extern "C" fn(
        buffer: *const Buffer,
        tiling: *mut Tiling,
        swizzle: *mut u32,
    ) -> c_int,
    /// Ends the access that `buffer_map` began. Only an imported buffer needs this.
    pub buffer_end_access: unsafe extern "C" fn(buffer: *const Buffer) -> c_int,
}

/// The table, or null if the library does not serve `version`.
#[unsafe(no_mangle)]
pub extern "C" fn cruller_winsys_get_table(version: u32) -> *const Table {
    if (1..=VERSION).contains(&version) { &crate::table::TABLE } else { std::ptr::null() }
}

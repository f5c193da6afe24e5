//! The memory at [`Param::Ledger`](crate::Param::Ledger), in which kernels ask for other kernels to
//! be launched. `libocl/src/enqueue.cl` declares the same structures.
//!
//! ```text
//! Ledger   a BlockFacts for each block   requests, each a Request and what follows it
//! ```
//!
//! The runtime reads and writes it only between launches. All the launches that descend from one
//! of the application's share one ledger.

/// How many events can exist at once.
pub const EVENTS: usize = 16384;
/// [`Request::block`] of a marker.
pub const MARKER: u32 = u32::MAX;
/// [`Request::event`] of a command without one.
pub const NO_EVENT: u32 = u32::MAX;
/// [`Event::status`] of a command that has succeeded. One that has failed has less.
pub const COMPLETE: i32 = 0;
/// What the size of a block's local argument is rounded up to.
pub const LOCAL_ALIGN: u32 = 16;
/// The name of the block that stores the times of an [`Event`], which is its literal.
pub const DELIVER_TIMES: &str = "__cruller_deliver_times";

/// The start of the memory.
#[repr(C)]
pub struct Ledger {
    /// What `get_default_queue` gives: a number that names the queue, or 0.
    pub default_queue: u64,
    /// Where the requests start, in bytes from here; a multiple of 8.
    pub requests_offset: u32,
    /// The bytes that they may take.
    pub capacity: u32,
    /// The bytes that work-items have asked for.
    pub reserved: u32,
    /// The bytes that they have filled.
    pub end: u32,
    /// How many events they have made. They take the recycled places first, then fresh ones.
    pub events_taken: u32,
    /// How many of `recycled` count.
    pub recycled_count: u32,
    /// The first place in `events` that has never been used.
    pub first_fresh: u32,
    padding: u32,
    /// Places in `events` that are free again.
    pub recycled: [u32; EVENTS],
    /// The events.
    pub events: [Event; EVENTS],
}

/// A `clk_event_t`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Event {
    /// The references that kernels hold.
    pub references: i32,
    /// Its execution status.
    pub status: i32,
    /// The address to which `times` are to be copied once they are known, or 0.
    pub times_to: u64,
    /// The nanoseconds from its start to its end, and to the end of its last descendant.
    pub times: [u64; 2],
}

/// What a kernel has to know of a block that it enqueues.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct BlockFacts {
    /// The most work-items in a group.
    pub max_group_size: u32,
    /// What their number is best a multiple of.
    pub group_multiple: u32,
    /// The work-items in a whole sub-group.
    pub sub_group_size: u32,
    /// The local memory that is left for its arguments.
    pub local_room: u32,
    /// 1 if its local size need not divide its global size, and otherwise 0.
    pub allows_uneven_groups: u32,
}

/// A call of `enqueue_kernel` or `enqueue_marker`. It is followed by a word for the place of each
/// event that it waits for, a word for the size of each local argument, the literal, and padding to
/// a multiple of 8 bytes. A marker leaves the range unset.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Request {
    /// The first global id. Axes past `work_dim` may have any value, here and in the sizes.
    pub offset: [u64; 3],
    /// The global size.
    pub global: [u64; 3],
    /// The local size. With a 0 in it, the runtime chooses.
    pub local: [u64; 3],
    /// The number of axes.
    pub work_dim: u32,
    /// The [`Block::index`](crate::Block::index) of what to launch, or [`MARKER`].
    pub block: u32,
    /// The [`Param::LaunchNumber`](crate::Param::LaunchNumber) of the launch that asks.
    pub parent: u32,
    /// The place of its own event, or [`NO_EVENT`].
    pub event: u32,
    /// How many events it waits for.
    pub wait_count: u32,
    /// How many local arguments it has.
    pub local_count: u32,
    /// The size of the literal.
    pub literal_bytes: u32,
    padding: u32,
}

impl Request {
    /// Its size with all that follows it.
    pub fn bytes(&self) -> usize {
        let words = self.wait_count as usize + self.local_count as usize;
        (size_of::<Self>() + 4 * words + self.literal_bytes as usize).next_multiple_of(8)
    }
}

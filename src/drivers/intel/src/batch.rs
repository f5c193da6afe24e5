//! A batch: its commands, the state that they point to, and the buffers that they use.
//!
//! Both streams are built in ordinary memory and copied out at submission. One buffer serves as
//! the surface and the dynamic state heap, and takes what the GPU reports back.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use cruller_core::driver::Result;
use cruller_hw::Generation::Gen9;
use cruller_hw::Layout;
use cruller_hw::cmd::{MiBatchBufferEnd, MiNoop};
use cruller_winsys::{BufferUse, Context};
use parking_lot::Mutex;

use crate::connection::{Connection, Pinned, failed};

const COMMAND_BYTES: usize = 32 << 10;
/// A binding table's offset has 16 bits.
pub const STATE_BYTES: usize = 64 << 10;
/// The strictest alignment that any state needs.
pub const STATE_ALIGN: usize = 64;
/// An upper bound on the commands of one walk, with all its set-up and the end of the batch.
const WALK_COMMAND_BYTES: usize = 2 << 10;
/// Where the state has a border colour of zeros.
pub const BORDER_COLOR: u32 = 0;
/// Where the state has a word that the batch's last command sets.
pub const COMPLETION: u32 = STATE_ALIGN as u32;
const FIXED_STATE_BYTES: usize = 2 * STATE_ALIGN;
/// How many batches a launch lets run ahead, and so how many heaps are worth keeping.
pub const MAX_IN_FLIGHT: usize = 8;

/// The GPU memory of one batch.
struct Heaps {
    commands: Arc<Pinned>,
    state: Arc<Pinned>,
}

/// Heaps whose batches have run.
#[derive(Default)]
pub struct Pool(Mutex<Vec<Heaps>>);

/// A batch that is being recorded.
pub struct Batch {
    heaps: Heaps,
    commands: Vec<u8>,
    state: Vec<u8>,
    /// By address, with whether the batch may write to it.
    buffers: BTreeMap<u64, (Arc<Pinned>, bool)>,
    /// Where in the state the GPU writes each timestamp.
    timestamps: Vec<u32>,
}

/// What a batch left behind.
pub struct Report {
    /// Whether it reached its end. A reset cuts a batch short.
    pub completed: bool,
    pub timestamps: Vec<u64>,
}

impl Batch {
    pub fn new(connection: &Arc<Connection>, pool: &Pool) -> Result<Self> {
        let spare = pool.0.lock().pop();
        let heaps = match spare {
            Some(heaps) => heaps,
            None => Heaps {
                commands: connection.allocate(COMMAND_BYTES)?,
                state: connection.allocate(STATE_BYTES)?,
            },
        };
        Ok(Self {
            heaps,
            commands: Vec::new(),
            state: vec![0; FIXED_STATE_BYTES],
            buffers: BTreeMap::new(),
            timestamps: Vec::new(),
        })
    }

    /// Whether another walk fits, with this much state.
    pub fn has_room(&self, state_bytes: usize) -> bool {
        self.commands.len() + WALK_COMMAND_BYTES <= COMMAND_BYTES
            && self.state.len() + state_bytes <= STATE_BYTES
    }

    /// The GPU address that offsets of state count from.
    pub fn state_address(&self) -> u64 {
        self.heaps.state.address
    }

    pub fn emit(&mut self, command: &impl Layout) {
        self.commands.extend(bytes_of(command));
    }

    /// Adds state, and returns its offset.
    pub fn add_bytes(&mut self, bytes: impl IntoIterator<Item = u8>) -> u32 {
        let offset = self.state.len();
        self.state.extend(bytes);
        self.state.resize(self.state.len().next_multiple_of(STATE_ALIGN), 0);
        offset as u32
    }

    /// Adds an array of state, and returns its offset.
    pub fn add_table<T: Layout>(&mut self, entries: &[T]) -> u32 {
        self.add_bytes(entries.iter().flat_map(bytes_of))
    }

    /// Makes room for the next timestamp of the [`Report`], and returns its GPU address.
    pub fn add_timestamp(&mut self) -> u64 {
        let offset = self.add_bytes(0u64.to_le_bytes());
        self.timestamps.push(offset);
        self.state_address() + u64::from(offset)
    }

    /// Keeps `buffer` in place and alive until the batch has run.
    pub fn use_buffer(&mut self, buffer: &Arc<Pinned>, write: bool) {
        self.buffers.entry(buffer.address).or_insert_with(|| (buffer.clone(), false)).1 |= write;
    }

    /// Ends the batch, and copies it to GPU memory.
    pub fn close(&mut self) -> Result<()> {
        self.emit(&MiBatchBufferEnd {});
        if !self.commands.len().is_multiple_of(8) {
            self.emit(&MiNoop {});
        }
        for (heap, data) in
            [(&self.heaps.commands, &self.commands), (&self.heaps.state, &self.state)]
        {
            // SAFETY: the heaps are this batch's alone.
            unsafe { heap.with_bytes(|bytes| bytes[..data.len()].copy_from_slice(data)) }?;
        }
        Ok(())
    }

    /// Starts a closed batch.
    pub fn submit(&self, context: &Context) -> io::Result<()> {
        let given = self.buffers.values().map(|(buffer, write)| (buffer, *write));
        let uses: Vec<_> = given
            .chain([(&self.heaps.state, true), (&self.heaps.commands, false)])
            .map(|(pinned, write)| BufferUse { buffer: &pinned.buffer, write, relocations: &[] })
            .collect();
        context.submit(&uses, self.commands.len() as u32)
    }

    /// Waits for a submitted batch, and gives its heaps to `pool`.
    pub fn retire(self, pool: &Pool) -> Result<Report> {
        // Mapping waits too, but can fail before it has, and the buffers must outlive the batch.
        self.heaps.commands.buffer.wait().map_err(failed("wait for a batch"))?;
        let read = |bytes: &mut [u8]| {
            let word = |offset: u32| u64::from_le_bytes(bytes.as_chunks().0[offset as usize / 8]);
            let timestamps = self.timestamps.iter().copied().map(word).collect();
            Report { completed: word(COMPLETION) != 0, timestamps }
        };
        // SAFETY: the heaps are this batch's alone.
        let report = unsafe { self.heaps.state.with_bytes(read) }?;
        let mut spare = pool.0.lock();
        if spare.len() < MAX_IN_FLIGHT {
            spare.push(self.heaps);
        }
        Ok(report)
    }
}

fn bytes_of<T: Layout>(structure: &T) -> impl Iterator<Item = u8> + use<T> {
    structure.pack(Gen9).into_iter().flat_map(u32::to_le_bytes)
}

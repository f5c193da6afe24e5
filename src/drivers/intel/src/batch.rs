//! A batch: its commands, the state that they point to, and the buffers that they use.
//!
//! Both streams are built in ordinary memory and copied out at submission. One buffer serves as
//! the surface and the dynamic state heap, and takes what the GPU reports back.
//!
//! An address is written as `Place::address` gives it, and its field is named as a [`Pointer`].
//! Where buffers are not pinned that makes a relocation, by which the kernel adds the buffer's
//! address to the dword. It leaves the fields in the dword's low bits as they are, since buffers
//! start on pages. Address 0 stays free: i915 keeps it for itself, or finds the firmware's frame
//! buffer there.
//!
//! Before Gen8 the kernel ignores a batch's writes to registers unless it approves of all its
//! commands. So a batch never chains to another, never uses the global GTT, and states its length.

use std::collections::HashMap;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{io, mem, thread};

use cruller_core::driver::Result;
use cruller_hw::cmd::{MiBatchBufferEnd, MiLoadRegisterImm, MiNoop};
use cruller_hw::{Generation, Layout};
use cruller_winsys::{BufferUse, Context, Placement, Relocation};
use parking_lot::Mutex;

use crate::connection::{Connection, LazyMap, Object, failed};
use crate::part::Part;

const COMMAND_BYTES: usize = 32 << 10;
/// A binding table's offset has 16 bits.
pub const STATE_BYTES: usize = 64 << 10;
/// The strictest alignment that any state needs, but for the border colour.
pub const STATE_ALIGN: usize = 64;
/// An upper bound on the commands of one walk, with all its set-up and the end of the batch.
const WALK_COMMAND_BYTES: usize = 2 << 10;
/// Where the state has a border colour of zeros. Haswell's takes 80 bytes, aligned to 512.
pub const BORDER_COLOR: u32 = 0;
/// Where the state has a word that the batch's last command sets.
pub const COMPLETION: usize = 2 * STATE_ALIGN;
const FIXED_STATE_BYTES: usize = 3 * STATE_ALIGN;
/// How many batches a launch lets run ahead, and so how many heaps are worth keeping.
pub const MAX_IN_FLIGHT: usize = 8;
/// The buffers of several launches that may share a batch where they are relocated. They all have
/// to fit at once into 2 GiB, of which the display takes some.
const MAX_RELOCATED_BYTES: usize = 1 << 30;
/// The index of the state heap among a batch's buffers.
const STATE_INDEX: usize = 0;

/// The name of a field, and the buffer whose address is part of its value.
pub type Pointer<'a> = (&'static str, &'a Arc<Object>);

/// The GPU memory of one batch.
struct Heaps {
    commands: Heap,
    state: Heap,
}

/// A buffer that is mapped once. Its map is coherent, so waiting for a batch is all that is needed.
struct Heap {
    object: Arc<Object>,
    map: LazyMap,
}

impl Heap {
    fn new(connection: &Arc<Connection>, size: usize) -> Result<Self> {
        Ok(Self { object: Arc::new(connection.allocate(size)?), map: LazyMap::default() })
    }

    fn start(&self) -> Result<NonNull<u8>> {
        self.map.get(|| self.object.map())
    }

    /// Fills its start. No batch that is running uses it.
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        assert!(bytes.len() <= self.object.size, "a batch has outgrown its heap");
        // SAFETY: the map covers the buffer, which is this batch's alone.
        unsafe { self.start()?.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }
}

/// Heaps whose batches have run.
#[derive(Default)]
pub struct Pool(Mutex<Vec<Heaps>>);

/// What goes into a heap.
struct Stream {
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
}

impl Stream {
    /// With room for a batch of one launch.
    fn new() -> Self {
        Self { bytes: Vec::with_capacity(1000), relocations: Vec::new() }
    }

    fn append(&mut self, structure: &impl Layout, generation: Generation) {
        for dword in structure.pack(generation) {
            self.bytes.extend_from_slice(&dword.to_le_bytes());
        }
    }

    /// Has the kernel add the address of the buffer with index `target` to the dword at `offset`.
    fn relocate(&mut self, offset: usize, target: usize) {
        let delta = u32::from_le_bytes(self.bytes[offset..].as_chunks().0[0]);
        self.relocations.push(Relocation { offset: offset as u64, target: target as u32, delta });
    }
}

/// A batch that is being recorded.
pub struct Batch {
    pub part: Part,
    heaps: Heaps,
    commands: Stream,
    state: Stream,
    /// All but the commands' own, with whether the batch may write to it.
    buffers: Vec<(Arc<Object>, bool)>,
    /// Where each is in that list, by its [`Object::identity`].
    indices: HashMap<usize, usize>,
    /// Their sizes, added up.
    footprint: usize,
    /// Where in the state the GPU writes each timestamp.
    timestamps: Vec<usize>,
    /// Whether a kernel may reach any shared virtual memory.
    pub follows_pointers: bool,
}

/// A batch that is in GPU memory. It can be submitted again whenever it is at rest.
pub struct Closed {
    /// Without the bytes of its streams.
    batch: Batch,
    command_bytes: u32,
    is_at_rest: AtomicBool,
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
                commands: Heap::new(connection, COMMAND_BYTES)?,
                state: Heap::new(connection, STATE_BYTES)?,
            },
        };
        let mut state = Stream::new();
        state.bytes.resize(FIXED_STATE_BYTES, 0);
        Ok(Self {
            part: connection.part,
            commands: Stream::new(),
            state,
            buffers: vec![(heaps.state.object.clone(), true)],
            indices: HashMap::from([(heaps.state.object.identity(), STATE_INDEX)]),
            footprint: 0,
            timestamps: Vec::new(),
            follows_pointers: false,
            heaps,
        })
    }

    /// Whether another walk fits, with this much state and these buffers.
    pub fn has_room(&self, state_bytes: usize, buffers: &[&Arc<Object>]) -> bool {
        let new = buffers.iter().filter(|it| !self.indices.contains_key(&it.identity()));
        let more: usize = new.map(|it| it.size).sum();
        self.commands.bytes.len() + WALK_COMMAND_BYTES <= COMMAND_BYTES
            && self.state.bytes.len() + state_bytes <= STATE_BYTES
            && (!self.relocates() || more == 0 || self.footprint + more <= MAX_RELOCATED_BYTES)
    }

    fn relocates(&self) -> bool {
        self.part.placement == Placement::Relocated
    }

    /// The buffer that offsets of state count from.
    pub fn state_heap(&self) -> Arc<Object> {
        self.heaps.state.object.clone()
    }

    pub fn emit(&mut self, command: &impl Layout) {
        self.emit_pointing(command, &[]);
    }

    /// Adds a command that holds addresses.
    pub fn emit_pointing<T: Layout>(&mut self, command: &T, pointers: &[Pointer<'_>]) {
        let (start, generation) = (self.commands.bytes.len(), self.part.generation());
        self.commands.append(command, generation);
        for &(field, object) in pointers {
            if let Some(target) = self.relocation_target(object) {
                self.commands.relocate(start + offset_of::<T>(field, generation), target);
            }
        }
    }

    pub fn load_register(&mut self, register: u32, value: &impl Layout) {
        self.emit(&MiLoadRegisterImm { register, data: value.pack(self.part.generation())[0] });
    }

    /// Adds state, and returns its offset.
    pub fn add_bytes(&mut self, bytes: &[u8]) -> u32 {
        self.add_state(|state| state.bytes.extend_from_slice(bytes))
    }

    /// Adds an array of state, and returns its offset.
    pub fn add_table<T: Layout>(&mut self, entries: &[T]) -> u32 {
        let generation = self.part.generation();
        self.add_state(|state| entries.iter().for_each(|entry| state.append(entry, generation)))
    }

    fn add_state(&mut self, append: impl FnOnce(&mut Stream)) -> u32 {
        let offset = self.state.bytes.len();
        append(&mut self.state);
        self.state.bytes.resize(self.state.bytes.len().next_multiple_of(STATE_ALIGN), 0);
        offset as u32
    }

    /// Adds state that holds an address, and returns its offset.
    pub fn add_pointing<T: Layout>(&mut self, state: &T, pointer: Option<Pointer<'_>>) -> u32 {
        let start = self.add_table(&[*state]);
        if let Some((field, object)) = pointer {
            self.point(start as usize + offset_of::<T>(field, self.part.generation()), object);
        }
        start
    }

    /// Notes that the state has an address within `object` at `offset`.
    pub fn point(&mut self, offset: usize, object: &Arc<Object>) {
        if let Some(target) = self.relocation_target(object) {
            self.state.relocate(offset, target);
        }
    }

    fn relocation_target(&mut self, object: &Arc<Object>) -> Option<usize> {
        Some(self.use_buffer(object, false)).filter(|_| self.relocates())
    }

    /// Makes room in the state for the next timestamp of the [`Report`], and returns its offset.
    pub fn add_timestamp(&mut self) -> usize {
        let offset = self.add_bytes(&0u64.to_le_bytes()) as usize;
        self.timestamps.push(offset);
        offset
    }

    /// Keeps `buffer` in place and alive until the batch has run, and returns its index.
    pub fn use_buffer(&mut self, buffer: &Arc<Object>, write: bool) -> usize {
        let index = *self.indices.entry(buffer.identity()).or_insert_with(|| {
            self.footprint += buffer.size;
            self.buffers.push((buffer.clone(), false));
            self.buffers.len() - 1
        });
        self.buffers[index].1 |= write;
        index
    }

    /// Ends the batch, and copies it to GPU memory.
    pub fn close(mut self) -> Result<Closed> {
        self.emit(&MiBatchBufferEnd {});
        if !self.commands.bytes.len().is_multiple_of(8) {
            self.emit(&MiNoop {});
        }
        let command_bytes = self.commands.bytes.len() as u32;
        self.heaps.commands.write(&mem::take(&mut self.commands.bytes))?;
        self.heaps.state.write(&mem::take(&mut self.state.bytes))?;
        Ok(Closed { batch: self, command_bytes, is_at_rest: AtomicBool::new(false) })
    }
}

impl Closed {
    /// Whether it has run to its end since it was last submitted.
    pub fn is_at_rest(&self) -> bool {
        self.is_at_rest.load(Ordering::Acquire)
    }

    /// The shared virtual memory that it might reach now, besides its own buffers. Applications
    /// forget to name some of it, and the GPU would drop those accesses in silence.
    pub fn other_memory(&self, connection: &Connection) -> Vec<Arc<Object>> {
        let mut shared =
            if self.batch.follows_pointers { connection.shared_memory() } else { Vec::new() };
        shared.retain(|object| !self.batch.indices.contains_key(&object.identity()));
        shared
    }

    /// Starts it, with its [`Self::other_memory`].
    pub fn submit(&self, context: &Context, others: &[Arc<Object>]) -> io::Result<()> {
        self.is_at_rest.store(false, Ordering::Release);
        let batch = &self.batch;
        let inner = |(index, (object, _)): (usize, &(Arc<Object>, bool))| -> Vec<_> {
            let relocation = |&(offset, delta): &(u32, u32)| Relocation {
                offset: offset.into(),
                target: index as u32,
                delta,
            };
            object.pointers.iter().filter(|_| batch.relocates()).map(relocation).collect()
        };
        let inner: Vec<_> = batch.buffers.iter().enumerate().map(inner).collect();
        let mut uses: Vec<_> = (batch.buffers.iter().zip(&inner))
            .map(|((it, write), list)| BufferUse {
                buffer: &it.buffer,
                write: *write,
                relocations: list,
            })
            .collect();
        uses[STATE_INDEX].relocations = &batch.state.relocations;
        uses.extend(others.iter().map(|it| BufferUse {
            buffer: &it.buffer,
            write: true,
            relocations: &[],
        }));
        let (buffer, relocations) =
            (&batch.heaps.commands.object.buffer, &batch.commands.relocations);
        uses.push(BufferUse { buffer, write: false, relocations });
        context.submit(&uses, self.command_bytes)
    }

    /// Waits for it, and gives its heaps to `pool` unless it is being kept. `others` is what it
    /// was submitted with.
    pub fn retire(self: Arc<Self>, others: Vec<Arc<Object>>, pool: &Pool) -> Result<Report> {
        if let Err(error) = self.wait() {
            // The GPU may still write to the buffers, so their memory must never be used again.
            mem::forget((self, others));
            return Err(failed("wait for a batch")(error));
        }
        let state = self.batch.heaps.state.start()?;
        // SAFETY: the words lie in the map, the GPU is done with them, and only the thread that
        // runs the batch's queue comes here.
        let take = |offset: usize| unsafe { state.add(offset).cast::<u64>().replace(0) };
        let timestamps = self.batch.timestamps.iter().copied().map(take).collect();
        let report = Report { completed: take(COMPLETION) != 0, timestamps };
        self.is_at_rest.store(report.completed, Ordering::Release);
        if let Some(closed) = Arc::into_inner(self) {
            let mut spare = pool.0.lock();
            if spare.len() < MAX_IN_FLIGHT {
                spare.push(closed.batch.heaps);
            }
        }
        Ok(report)
    }

    /// Giving up leaves the batch writing to the application's memory, so a wait that fails, as one
    /// can for want of memory, is tried again for a second.
    fn wait(&self) -> io::Result<()> {
        let buffer = &self.batch.heaps.commands.object.buffer;
        (0..10).fold(buffer.wait(), |waited, attempt| {
            waited.or_else(|_| {
                thread::sleep(Duration::from_millis(1 << attempt));
                buffer.wait()
            })
        })
    }
}

fn offset_of<T: Layout>(field: &str, generation: Generation) -> usize {
    4 * T::dword_of(generation, field).expect("a pointer names a field")
}

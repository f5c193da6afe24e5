//! What a driver implements.
//!
//! A driver crate exports `pub fn probe() -> Probe`. Everything that reaches a driver has been
//! validated, so it reports only what a caller cannot foresee.
//!
//! **Threads.** Core owns the threads that feed queues and wait for fences, so a driver needs none
//! for that. Any call may come on an application's thread, with its stack and its floating-point
//! mode. A panic is caught by core, and fails the call or the command. Nothing is dropped at exit,
//! and a forked child may use any device: see [`process::generation`](crate::process::generation).
//!
//! **Lifetimes.** A device lives as long as the process. Core keeps a [`Launch`] or [`Transfer`],
//! and so all that it names, until the command is done or its fence has been waited for. It drops
//! a [`Queue`] only when that has no work left. Anything may be dropped on any thread.

mod caps;
mod external;
mod group;
mod host_memory;
mod launch;
mod memory;
mod sequence;
mod transfer;
mod usable_memory;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

pub use caps::{Caps, DeviceKind, FloatCaps, ImageCaps, SvmCaps};
use cruller_binary::Executable;
pub use external::{External, ExternalImage, ImportError};
pub use group::{GroupLimits, divide_range};
pub use host_memory::HostMemory;
pub use launch::{Address, ArgValue, Launch, Member, NdRange, ParamValue};
pub use memory::{HostAccess, ImageLayout, ImageRef, Memory, MemoryRef};
pub use sequence::Sequence;
pub use transfer::{Transfer, Window};
pub use usable_memory::usable_memory;

use crate::Compiler;

/// Why a driver could not do something.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DriverError {
    /// There is no memory for it.
    #[error("out of memory")]
    OutOfMemory,
    /// Anything else, a hang included. The text goes to the log.
    #[error("{0}")]
    Failed(String),
}

/// The result of a call into a driver.
pub type Result<T, E = DriverError> = std::result::Result<T, E>;

/// What a driver found. Probing prints nothing, starts no thread and loads no compiler.
#[derive(Default)]
pub struct Probe {
    /// The devices that work.
    pub devices: Vec<Box<dyn Device>>,
    /// Why others are missing, for `cruller doctor`.
    pub diagnoses: Vec<Diagnosis>,
}

/// Why a device is missing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnosis {
    /// What is wrong, as a sentence.
    pub problem: String,
    /// What the user can do about it, as a sentence.
    pub remedy: String,
}

/// Silicon that has to pass the self-test before it is used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hardware {
    /// Names the build of the self-test's kernels that it runs.
    pub family: &'static str,
    /// The part and the kernel that drives it, for a bug report. A verdict holds while this does.
    pub description: String,
}

/// A device. Any number of threads may call it at once.
pub trait Device: Send + Sync {
    /// What it can do. Never changes.
    fn caps(&self) -> &Caps;

    /// What it is, unless it is the processor that runs the driver.
    fn hardware(&self) -> Option<Hardware> {
        None
    }

    /// The pitches that it prefers for an image that no other device will use. `least` has the
    /// smallest that [`Caps::images`] allows.
    fn image_layout(&self, least: ImageLayout) -> ImageLayout {
        least
    }

    /// Makes `size` bytes of memory that no other device will use. `image` is the layout that the
    /// host sees, if it is for an image. The memory starts on a boundary of [`Caps::BASE_ALIGN`].
    fn allocate(&self, size: usize, image: Option<&ImageLayout>) -> Result<Arc<dyn Memory>> {
        let _ = image;
        self.import(Arc::new(HostMemory::new(size)?))
    }

    /// Lets the device use `host` in place. It is the application's own, or is shared by the
    /// devices of a context. A driver may refuse the application's, for its alignment say; core
    /// then keeps a copy. Other devices see what this one wrote as soon as its fence is done.
    fn import(&self, host: Arc<HostMemory>) -> Result<Arc<dyn Memory>>;

    /// Lets the device use all of `source` as bytes, or else `image` in it. Only a device with
    /// `cl_khr_external_memory_dma_buf` is asked. Unlike all else here, these are not validated.
    fn import_external(
        &self,
        source: External,
        image: Option<&ExternalImage>,
    ) -> Result<MemoryRef, ImportError> {
        let _ = (source, image);
        Err(ImportError::Handle("the device imports none".to_owned()))
    }

    /// Makes `size` linear bytes that [`Memory::export`] works on. Only such a device is asked.
    fn allocate_exportable(&self, size: usize) -> Result<Arc<dyn Memory>> {
        let _ = size;
        Err(DriverError::Failed("the device exports no memory".to_owned()))
    }

    /// Its shared virtual memory. Never changes.
    fn svm(&self) -> SvmCaps {
        SvmCaps::default()
    }

    /// As [`Self::import`], for shared virtual memory: kernels must find the bytes at the address
    /// that the host does. They are whole pages that core allocated.
    fn import_shared(&self, host: Arc<HostMemory>) -> Result<Arc<dyn Memory>> {
        self.import(host)
    }

    /// A device that is only these compute units, which are numbered within the root device. It
    /// may be given kernels that the devices it is part of have loaded.
    fn partition(&self, units: Range<u32>) -> Option<Box<dyn Device>> {
        let _ = units;
        None
    }

    /// Makes a program ready to run, and returns its kernels in the order of
    /// [`Executable::kernels`]. It was compiled for this device, or for its [`Hardware::family`].
    fn load(
        &self,
        executable: &Arc<Executable>,
        compiler: &Arc<Compiler>,
    ) -> Result<Vec<Arc<dyn Kernel>>>;

    /// Makes a queue. Its fences report times only if `profiling` is set.
    fn create_queue(&self, profiling: bool) -> Result<Box<dyn Queue>>;

    /// Calls `part` once with each of `0..parts`, on any threads, and returns when all are done.
    /// Core spreads a large [`Transfer`] with it.
    fn run_on_host(&self, parts: usize, part: &(dyn Fn(usize) + Sync)) {
        (0..parts).for_each(part);
    }
}

/// A loaded kernel. Its launches may be in several queues at once.
pub trait Kernel: Any + Send + Sync {
    /// What the compiler made.
    fn metadata(&self) -> &cruller_binary::Kernel;

    /// The work-groups that it can run in.
    fn group_limits(&self) -> GroupLimits;

    /// The local size for a launch that gives none. Each part divides that of `global`, which is
    /// not 0, and the product is within [`GroupLimits::max_size`].
    fn local_size(&self, global: [usize; 3]) -> [usize; 3] {
        let limits = self.group_limits();
        divide_range(global, limits.max_size.min(256), limits.preferred_multiple)
    }
}

/// How far a [`Queue`] took a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It ran within the call, and so has all before it. Core timed it.
    Done,
    /// It waits for [`Queue::flush`].
    Recorded,
}

/// A stream of commands that run in order: each sees all that those before it wrote.
///
/// Core hands over a command once everything that it depends on is complete or is earlier in this
/// queue. One thread calls a queue at a time: core's own, or an application's that is waiting.
/// Different queues are called at once. An error fails that command alone.
pub trait Queue: Send {
    /// Runs or records a kernel. The kernel and the memory were made by this queue's device.
    fn launch(&mut self, launch: &Launch) -> Result<Progress>;

    /// Does what [`Self::launch`] would for each launch in turn, and gives `note` each result.
    fn replay(&mut self, sequence: &Sequence, note: &mut dyn FnMut(Progress)) -> Result<()> {
        sequence.launches().iter().try_for_each(|launch| self.launch(launch).map(&mut *note))
    }

    /// Runs or records a copy or fill, or returns `None`. Core then waits for the earlier commands,
    /// and does it through host mappings.
    fn transfer(&mut self, transfer: &Transfer) -> Result<Option<Progress>> {
        let _ = transfer;
        Ok(None)
    }

    /// Starts the commands recorded since the last flush, without waiting for them. An error fails
    /// them all. A queue that never records has no fence to give.
    fn flush(&mut self) -> Result<Option<Box<dyn Fence>>> {
        Ok(None)
    }
}

impl dyn Queue + '_ {
    /// Runs or records each uniform part of a launch.
    pub(crate) fn launch_parts(
        &mut self,
        launch: &Launch,
        note: &mut impl FnMut(Progress),
    ) -> Result<()> {
        let Some(whole) = launch.whole else { return self.launch(launch).map(note) };
        let mut part = launch.clone();
        whole.uniform_parts().try_for_each(|range| {
            part.range = range;
            self.launch(&part).map(&mut *note)
        })
    }

    /// Runs the commands recorded since the last flush to their end.
    pub(crate) fn finish(&mut self) -> Result<()> {
        self.flush()?.map_or(Ok(()), |fence| fence.wait().map(drop))
    }
}

/// The commands of one [`Queue::flush`], in flight.
pub trait Fence: Send {
    /// Blocks until they are done. Core waits for each fence of a queue in turn, and may have
    /// flushed more since. An error, such as a hang, fails all the commands.
    ///
    /// With profiling, returns when each command ran, in order, on the scale of
    /// [`clock::now`](crate::clock::now). Core moves a span that lies outside the time from the
    /// command's submission, and the end of the one before, to this return. It keeps its length.
    fn wait(self: Box<Self>) -> Result<Vec<Range<u64>>>;
}

//! What goes into a queue.

use std::sync::Arc;

use cruller_binary::Executable;
use smallvec::SmallVec;

use crate::driver::{HostAccess, Launch, Memory, Transfer};
use crate::{Family, MemObject, Recording};

/// What a command does.
pub enum Work {
    /// Nothing: the command only has a place in the order.
    Nothing,
    /// Runs a kernel of this program.
    Launch(Launch, Arc<Executable>),
    /// Runs a kernel, and all that it enqueues.
    Family(Box<Family>),
    /// Copies or fills.
    Transfer(Transfer),
    /// Runs all of a recording.
    Replay(Arc<Recording>),
    /// Hands memory to the host.
    Map(Arc<dyn Memory>, HostAccess),
    /// Hands it back.
    Unmap(Arc<dyn Memory>, HostAccess),
    /// Calls a function on the host, once the device has done the earlier commands.
    Call(Box<dyn FnOnce() + Send>),
}

/// The edges that a command adds in an out-of-order queue, besides those of its wait list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Order {
    /// It waits for every earlier command.
    pub after_all: bool,
    /// Every later command waits for it.
    pub before_all: bool,
}

/// A command.
pub struct Command {
    /// What it does.
    pub work: Work,
    /// The objects that it uses. Their destructor callbacks wait for it.
    pub objects: SmallVec<[Arc<MemObject>; 4]>,
    /// Its place among the others.
    pub order: Order,
}

impl Command {
    /// A command that does `work` on `objects`.
    pub fn new(work: Work, objects: &[&Arc<MemObject>]) -> Self {
        let objects = objects.iter().copied().cloned().collect();
        Self { work, objects, order: Order::default() }
    }

    /// A marker or barrier.
    pub fn ordering(order: Order) -> Self {
        Self { work: Work::Nothing, objects: SmallVec::new(), order }
    }
}

//! Commands that are checked once and run any number of times.

use std::sync::Arc;

use cruller_binary::Executable;

use crate::driver::{Launch, Sequence, Transfer};
use crate::{Command, MemObject, Order, Work};

/// A longer run of launches is cut up, which bounds what a driver builds and keeps at a time.
const SEQUENCE_LAUNCHES: usize = 256;

/// Commands that can be run again.
pub(crate) enum Step {
    Launches(Sequence),
    /// A launch that calls `printf`.
    Printing(Launch, Arc<Executable>),
    Transfer(Transfer),
}

/// Commands for one device. They run in their order, which meets any edges between them.
#[derive(Default)]
pub struct Recording {
    pub(crate) steps: Vec<Step>,
    /// Each once.
    objects: Vec<Arc<MemObject>>,
    /// Whether the host may have a part in some step: a transfer, or the output of `printf`.
    pub(crate) needs_host: bool,
}

impl Recording {
    /// Adds a launch, a transfer or a command that does nothing.
    pub fn push(&mut self, command: Command) {
        match command.work {
            Work::Nothing => return,
            Work::Launch(launch, program) if launch.prints() => {
                self.push_for_host(Step::Printing(launch, program));
            }
            Work::Launch(launch, _) => match launch.whole {
                Some(whole) => whole
                    .uniform_parts()
                    .for_each(|range| self.push_uniform(Launch { range, ..launch.clone() })),
                None => self.push_uniform(launch),
            },
            Work::Transfer(transfer) => self.push_for_host(Step::Transfer(transfer)),
            _ => panic!("the command cannot be recorded"),
        }
        self.objects.extend(command.objects);
    }

    fn push_for_host(&mut self, step: Step) {
        self.needs_host = true;
        self.steps.push(step);
    }

    fn push_uniform(&mut self, launch: Launch) {
        match self.steps.last_mut() {
            Some(Step::Launches(open)) if open.launches.len() < SEQUENCE_LAUNCHES => {
                open.launches.push(launch);
            }
            _ => {
                let mut sequence = Sequence::default();
                sequence.launches.push(launch);
                self.steps.push(Step::Launches(sequence));
            }
        }
    }

    /// An upper bound on the memory that the next [`Self::push`] takes, but for small lists.
    pub fn growth_bytes(&self) -> usize {
        fn growth<T>(list: &Vec<T>) -> usize {
            if list.len() == list.capacity() { 2 * size_of_val(&**list) } else { 0 }
        }
        growth(&self.steps) + growth(&self.objects)
    }

    /// Ends the recording.
    pub fn finish(mut self) -> Arc<Self> {
        self.objects.sort_unstable_by_key(Arc::as_ptr);
        self.objects.dedup_by_key(|object| Arc::as_ptr(object));
        Arc::new(self)
    }

    /// The one command that runs them all.
    pub fn replay(self: &Arc<Self>) -> Command {
        let work = if self.steps.is_empty() { Work::Nothing } else { Work::Replay(self.clone()) };
        Command { work, objects: self.objects.iter().cloned().collect(), order: Order::default() }
    }
}

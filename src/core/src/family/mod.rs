//! Kernels that enqueue kernels.
//!
//! A *family* is one of the application's launches, with all that descend from it. It runs in
//! rounds. A round launches every command that is ready, and waits for them. Their work-items leave
//! requests in the [`ledger`], which the host then reads. So a child starts only after its parent
//! has ended, and a driver sees nothing but ordinary launches.

mod child;
mod events;
mod ledger;

use std::mem;
use std::sync::Arc;

use cruller_binary::Executable;
use cruller_binary::ledger::DELIVER_TIMES;

use self::child::Child;
use self::events::{Events, Outcome};
use self::ledger::Ledger;
use crate::driver::{self, DriverError, Kernel, Launch, Member, MemoryRef, Result};
use crate::{Device, clock, printf};

/// The most launches that are given to the driver before waiting for them.
const LAUNCHES_AT_ONCE: usize = 1024;

/// A queue on a device. It holds nothing: it gives a family room for requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceQueue {
    /// What kernels know it by: not 0, and no other queue's.
    pub id: u64,
    /// Its size.
    pub bytes: u32,
}

impl DeviceQueue {
    /// The size of a queue that states none, and the least room that a family has.
    pub const PREFERRED_BYTES: u32 = 256 << 10;
    /// The size of the largest queue, and the most room that a family has.
    pub const MAX_BYTES: u32 = 16 << 20;
    /// How many events a family can have at once.
    pub const EVENTS: u32 = cruller_binary::ledger::EVENTS as u32;
}

/// A launch that may enqueue others.
pub struct Family {
    pub(crate) root: Launch,
    pub(crate) program: Arc<Executable>,
    /// The program's blocks, by index.
    pub(crate) blocks: Arc<[Arc<dyn Kernel>]>,
    pub(crate) default_queue: Option<DeviceQueue>,
    /// The sizes of the queues among the arguments, added up.
    pub(crate) queue_bytes: u64,
}

/// What a queue keeps from one family to the next.
#[derive(Default)]
pub(crate) struct Spare(Option<MemoryRef>);

impl Family {
    /// Runs it to its end, on a driver that has nothing else. Returns when the root ended.
    pub(crate) fn run(
        &self,
        device: &Device,
        driver: &mut dyn driver::Queue,
        spare: &mut Spare,
    ) -> Result<u64> {
        let bytes = self.queue_bytes + self.default_queue.map_or(0, |it| it.bytes.into());
        let room = bytes.clamp(DeviceQueue::PREFERRED_BYTES.into(), DeviceQueue::MAX_BYTES.into());
        let ledger = Ledger::new(self, device, room as u32, &mut spare.0)?;
        let times_block = self
            .blocks
            .iter()
            .find(|block| block.metadata().signature.name.split('.').next() == Some(DELIVER_TIMES));
        let mut run = Run {
            family: self,
            device,
            driver,
            ledger,
            times_block,
            inherited: Arc::default(),
            events: Events::default(),
            waiting: Vec::new(),
        };
        let mut round = vec![Child::root(self.root.clone())];
        run.launch(&mut round)?;
        let root_ended = clock::now();
        run.inherited = self.root.memory().cloned().collect();
        loop {
            round = run.next_round(&round)?;
            if round.is_empty() {
                break;
            }
            run.launch(&mut round)?;
        }
        if !run.waiting.is_empty() {
            return Err(failed("a kernel waits for a user event that no kernel has set"));
        }
        if run.events.has_failed() {
            return Err(failed("a kernel was not run, since an event in its wait list failed"));
        }
        Ok(root_ended)
    }
}

/// A family on its way.
struct Run<'a> {
    family: &'a Family,
    device: &'a Device,
    driver: &'a mut dyn driver::Queue,
    ledger: Ledger,
    /// The block that delivers times, if the program asks for any.
    times_block: Option<&'a Arc<dyn Kernel>>,
    /// The memory of the root, once that has ended.
    inherited: Arc<[MemoryRef]>,
    events: Events,
    /// The commands whose events are not complete, oldest first.
    waiting: Vec<Child>,
}

impl Run<'_> {
    /// Runs the commands of a round, each under its index, and waits for them.
    fn launch(&mut self, round: &mut [Child]) -> Result<()> {
        let prints = round.iter().flat_map(|it| &it.launch).any(Launch::prints);
        let printf = prints.then(|| printf::new_buffer(self.device)).transpose()?;
        let has_system_pointers = self.family.root.has_system_pointers();
        let mut outcome = Ok(());
        for (child, number) in round.iter_mut().zip(0..) {
            let Some(launch) = &mut child.launch else { continue };
            launch.printf.clone_from(&printf);
            let (ledger, inherited) = (self.ledger.memory().clone(), self.inherited.clone());
            launch.member =
                Some(Box::new(Member { ledger, number, inherited, has_system_pointers }));
            // A launch whose times may be asked for runs alone.
            let timed = child.event.filter(|_| self.times_block.is_some());
            if timed.is_some() || (number as usize + 1).is_multiple_of(LAUNCHES_AT_ONCE) {
                self.driver.finish()?;
            }
            let started = clock::now();
            outcome = self.driver.launch_parts(launch, &mut drop);
            if outcome.is_err() {
                break;
            }
            if let Some(event) = timed {
                self.driver.finish()?;
                self.events.set_span(event, started..clock::now());
            }
        }
        outcome.and(self.driver.finish())?;
        printf.map_or(Ok(()), |buffer| printf::print(&buffer, &self.family.program))
    }

    /// Takes in what the launches of `ended` asked for, and gives the commands that are ready.
    fn next_round(&mut self, ended: &[Child]) -> Result<Vec<Child>> {
        let Self { family, device, ledger, times_block, events, waiting, .. } = self;
        ledger.update(|table, requests| {
            events.adopt_new(table)?;
            for request in requests {
                let request = request?;
                let parent = ended.get(request.head.parent as usize).ok_or_else(damaged)?;
                let child = Child::new(family, device, parent, &request)?;
                events.open(&child)?;
                waiting.push(child);
            }
            ended.iter().for_each(|child| events.close(table, child, Outcome::Complete));

            let mut ready = Vec::new();
            // A command with nothing to launch ends at once, and may release an earlier one.
            let mut is_settled = false;
            while !mem::replace(&mut is_settled, true) {
                for child in mem::take(waiting) {
                    match events.end_wait(table, &child) {
                        None => waiting.push(child),
                        Some(Outcome::Complete) if child.launch.is_some() => ready.push(child),
                        Some(outcome) => {
                            events.close(table, &child, outcome);
                            is_settled = false;
                        }
                    }
                }
            }
            // Times go first, since those who wait for their event expect them.
            let mut round = Vec::new();
            for event in events.take_wanted_times(table) {
                round.extend(times_block.map(|block| Child::delivery(block, event)));
            }
            round.append(&mut ready);
            events.recycle(table);
            Ok((round, waiting.iter().map(|child| child.bytes).sum()))
        })
    }
}

fn failed(why: &str) -> DriverError {
    DriverError::Failed(why.to_owned())
}

fn damaged() -> DriverError {
    failed("a kernel has damaged its device queue, or used an event after releasing it")
}

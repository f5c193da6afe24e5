//! One host thread's share of a dispatch.
//!
//! A worker runs one group at a time, and each of its threads until that ends or waits. It takes
//! on a further group only when a thread seems to be polling for one.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering;

use super::payload::{GroupHeader, Seat};
use super::{Dispatch, Progress};
use crate::eu::timing::Counters;
use crate::eu::{Pause, Thread};
use crate::report::Fault;
use crate::shared::{GroupMemory, Ports};

/// A thread, and the place in the GPU that it occupies.
struct Resident {
    thread: Box<Thread>,
    seat: Seat,
}

struct Group {
    header: GroupHeader,
    memory: GroupMemory,
    /// The threads that have yet to start.
    unstarted: Range<usize>,
    ready: VecDeque<Resident>,
    blocked: Vec<Resident>,
}

pub struct Worker<'a> {
    dispatch: &'a Dispatch<'a>,
    progress: &'a Progress,
    ports: Ports<'a>,
    /// The numbers of the groups that it has claimed and not begun.
    claimed: Range<u64>,
    /// Its share of the GPU's thread slots that it has not used yet.
    unused_slots: Vec<u32>,
    idle: Vec<Resident>,
    counters: Counters,
}

impl<'a> Worker<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>, progress: &'a Progress, index: usize) -> Self {
        // The highest slots go first, as they show a scratch space that is too small.
        let slots = (0..dispatch.thread_limit() as u32).rev().skip(index).step_by(progress.workers);
        Self {
            dispatch,
            progress,
            ports: Ports::new(dispatch),
            claimed: 0..0,
            unused_slots: slots.rev().collect(),
            idle: Vec::new(),
            counters: Counters::default(),
        }
    }

    /// Runs groups until none is left, and returns what they executed.
    pub fn run(mut self) -> Result<Counters, Fault> {
        let (mut groups, mut spare) = (VecDeque::new(), None);
        let mut wants_company = false;
        loop {
            let has_room =
                self.idle.len() + self.unused_slots.len() >= self.dispatch.threads_per_group();
            if groups.is_empty() || wants_company && has_room {
                groups.extend(self.next_group(spare.take()));
            }
            let Some(mut group) = groups.pop_front() else { return Ok(self.counters) };
            let (finished, polls) = self.run_group(&mut group)?;
            wants_company = polls;
            if finished {
                spare = Some(group);
            } else if self.progress.fault.lock().is_some() {
                return Ok(self.counters);
            } else {
                groups.push_back(group);
            }
        }
    }

    fn next_group(&mut self, spare: Option<Group>) -> Option<Group> {
        let dispatch = self.dispatch;
        if self.claimed.is_empty() {
            // Claiming several at once keeps workers off each other's cache lines.
            let groups = dispatch.groups();
            let count = (groups / 256 / self.progress.workers as u64).clamp(1, 16);
            let first = self.progress.next_group.fetch_add(count, Ordering::Relaxed);
            self.claimed = first..groups.min(first + count);
        }
        let number = self.claimed.next()?;
        let ([width, height, _], walker) = (dispatch.extent(), &dispatch.walker);
        let id = [
            walker.start_x + (number % width) as u32,
            walker.start_y + (number / width % height) as u32,
            walker.start_z + (number / width / height) as u32,
        ];
        let unstarted = 0..dispatch.threads_per_group();
        let mut group = spare.unwrap_or_else(|| Group {
            header: GroupHeader::default(),
            memory: GroupMemory::new(dispatch.slm_bytes),
            unstarted: 0..0,
            ready: VecDeque::new(),
            blocked: Vec::new(),
        });
        group.memory.reset(number, dispatch.config);
        let (barrier_id, slm_index) = (group.memory.barrier_id, dispatch.slm_index(number));
        (group.header, group.unstarted) = (GroupHeader { id, barrier_id, slm_index }, unstarted);
        Some(group)
    }

    /// Runs a group until it has finished or a thread has used up its turn. Returns whether it
    /// has finished, and whether that thread may be polling for another group.
    fn run_group(&mut self, group: &mut Group) -> Result<(bool, bool), Fault> {
        loop {
            let next = self.start_thread(group).or_else(|| group.ready.pop_front());
            let Some(mut resident) = next else {
                return match group.blocked.first() {
                    None => Ok((group.unstarted.is_empty(), false)),
                    Some(resident) => {
                        Err(Fault::hang("not every thread of a group reached its barrier")
                            .at(resident.thread.place(&self.dispatch.kernel)))
                    }
                };
            };
            let atomics = self.ports.atomics;
            let pause = resident.thread.run(&mut self.ports, &mut group.memory)?;
            match pause {
                Pause::Ended => {
                    self.counters += resident.thread.counters;
                    self.idle.push(resident);
                }
                Pause::Blocked => group.blocked.push(resident),
                Pause::Yielded => group.ready.push_back(resident),
            }
            let expected = usize::from(self.dispatch.descriptor.threads_in_group).max(1);
            if group.memory.arrived >= expected {
                group.memory.arrived -= expected;
                group.ready.extend(group.blocked.drain(..));
                group.ready.iter_mut().for_each(|resident| resident.thread.notify());
            }
            if pause == Pause::Yielded {
                return Ok((false, self.ports.atomics != atomics));
            }
        }
    }

    /// Starts a group's next thread, if there is one and a slot for it.
    fn start_thread(&mut self, group: &mut Group) -> Option<Resident> {
        if group.unstarted.is_empty() {
            return None;
        }
        let mut resident = self.idle.pop().or_else(|| self.occupy_slot())?;
        let index = group.unstarted.next()?;
        self.dispatch.start(&mut resident.thread, resident.seat, group.header, index);
        Some(resident)
    }

    /// Makes a thread for an unused slot.
    fn occupy_slot(&mut self) -> Option<Resident> {
        let seat = self.dispatch.seat(self.unused_slots.pop()?);
        Some(Resident { thread: Thread::new(self.dispatch.config.is_strict()), seat })
    }
}

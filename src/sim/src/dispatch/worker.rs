//! One host thread's share of a dispatch.
//!
//! A worker runs one group at a time, and each of its threads until that ends or waits. It takes
//! on a further group only when a thread seems to be polling for one.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering;

use cruller_hw::eu::Grf;
use cruller_hw::state::ScratchSize;

use super::{Dispatch, Progress};
use crate::eu::registers::{CONTROL, STATE, first_lanes};
use crate::eu::timing::Counters;
use crate::eu::{FloatMode, Pause, Thread};
use crate::report::Fault;
use crate::shared::{GroupMemory, Ports, Scratch};

/// A thread, and the place in the GPU that it occupies.
struct Resident {
    thread: Box<Thread>,
    /// Its number among the threads that exist at once.
    slot: u32,
    /// Its slice, subslice, EU and thread, as `sr0.0` holds them.
    position: u32,
    scratch_offset: u64,
}

struct Group {
    id: [u32; 3],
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
            id,
            memory: GroupMemory::new(dispatch.slm_bytes),
            unstarted: 0..0,
            ready: VecDeque::new(),
            blocked: Vec::new(),
        });
        (group.id, group.unstarted) = (id, unstarted);
        group.memory.reset(number, dispatch.config.is_strict());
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
        let Dispatch { config, kernel, descriptor, walker, front_end, payload, .. } = self.dispatch;

        let (width, height) = (walker.thread_width, walker.thread_height);
        let mut mask = first_lanes(walker.simd_size.lanes() as usize);
        if index as u32 % width == width - 1 {
            mask &= walker.right_execution_mask;
        }
        if index as u32 / width % height == height - 1 {
            mask &= walker.bottom_execution_mask;
        }
        resident.thread.start(mask, kernel, config.is_strict());

        resident.thread.scratch = Scratch::new(resident.scratch_offset);
        let registers = &mut resident.thread.registers;
        let header = [
            0,
            group.id[0],
            group.memory.barrier_id | u32::from(walker.interface_descriptor) << 4,
            descriptor.sampler_state_pointer | u32::from(front_end.per_thread_scratch_space),
            descriptor.binding_table_pointer,
            resident.scratch_offset as u32 | resident.slot,
            group.id[1],
            group.id[2],
        ];
        registers.set(0, header);
        let [shared, own] = self.dispatch.payload_sizes();
        // Memory always has the shared data first. So do the registers, unless it is indirect data.
        let places = if walker.indirect_data_length == 0 { [0, shared] } else { [own, 0] };
        for (to, from, size) in [(places[0], 0, shared), (places[1], shared + index * own, own)] {
            let data = payload.get(from..).unwrap_or_default();
            let data = &data[..size.min(data.len())];
            registers.bytes_mut(Grf::BYTES + to, data.len()).copy_from_slice(data);
        }

        registers.set(STATE, [resident.position, 0, mask, mask]);

        registers.set(CONTROL, descriptor.rounding_mode.code() << FloatMode::ROUNDING_SHIFT);
        Some(resident)
    }

    /// The slice, subslice, EU and thread of a slot.
    fn position(&self, slot: u32) -> [u32; 4] {
        let device = &self.dispatch.config.device;
        let (eu, eus) = (slot / device.threads_per_eu, device.eus / device.subslices);
        let (subslice, subslices) = (eu / eus, device.subslices / device.slices);
        [subslice / subslices, subslice % subslices, eu % eus, slot % device.threads_per_eu]
    }

    /// Where a slot's scratch space is, from the general state base.
    fn scratch_offset(&self, slot: u32) -> u64 {
        let Dispatch { config, front_end, .. } = self.dispatch;
        let [slice, subslice, eu, thread] = self.position(slot);
        let number = config.device.scratch_slot(slice, subslice, eu, thread);
        let size =
            ScratchSize(front_end.per_thread_scratch_space).bytes(config.device.generation());
        front_end.scratch_space_base + u64::from(number) * u64::from(size)
    }

    /// Makes a thread for an unused slot.
    fn occupy_slot(&mut self) -> Option<Resident> {
        let slot = self.unused_slots.pop()?;
        let [slice, subslice, eu, thread] = self.position(slot);
        let position = slice << 14 | subslice << 12 | eu << 8 | thread;
        let thread = Thread::new(self.dispatch.config.is_strict());
        Some(Resident { thread, slot, position, scratch_offset: self.scratch_offset(slot) })
    }
}

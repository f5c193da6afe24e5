//! The shared functions, which answer threads' messages: the data ports, sampler and gateway.

mod atomic;
mod block;
mod image;
mod request;
mod sampler;
mod scattered;
mod texel;
mod typed;
mod window;

use std::fmt::Display;
use std::sync::atomic::{Ordering, fence};

use cruller_hw::message::Message;

pub use self::request::Request;
use self::sampler::Sampler;
use self::window::Binding;
use crate::dispatch::Dispatch;
use crate::eu::registers::Registers;
use crate::eu::timing::MessageCost;
use crate::memory::Region;
use crate::poison;
use crate::report::Fault;

/// The bits of r0.2 that hold a barrier's id on Gen9 (Broxton PRM vol. 6, "Message Gateway").
const BARRIER_ID: u32 = 0x8F00_0000;

const BARRIER_CYCLES: u32 = 20;
const SLM_LATENCY: u32 = 40;
const L3_LATENCY: u32 = 160;
const SAMPLER_LATENCY: u32 = 280;

/// What the threads of a group share.
pub struct GroupMemory {
    /// Qwords, so that atomics are aligned.
    slm: Box<[u64]>,
    /// The id of its barrier, in its place in r0.2.
    pub barrier_id: u32,
    /// The threads that have signalled the barrier.
    pub arrived: usize,
}

impl GroupMemory {
    /// A group's memory, with `slm_bytes` of SLM.
    pub fn new(slm_bytes: usize) -> Self {
        Self { slm: vec![0; slm_bytes / 8].into(), barrier_id: 0, arrived: 0 }
    }

    /// Prepares for group `number`. Even the first has the barrier id's high bit set.
    pub fn reset(&mut self, number: u64, poisoned: bool) {
        let id = !number as u32;
        (self.barrier_id, self.arrived) = ((id & 0xF) << 24 | id >> 4 << 31, 0);
        if poisoned {
            poison::fill(bytemuck::cast_slice_mut(&mut self.slm));
        }
    }
}

/// A thread's scratch space.
pub struct Scratch {
    /// Its offset from the general state base.
    offset: u64,
    /// The bytes from its start that have been poisoned for this thread.
    poisoned: u64,
}

impl Scratch {
    /// The space at `offset`, for a thread that has not used it yet.
    pub fn new(offset: u64) -> Self {
        Self { offset, poisoned: 0 }
    }
}

/// What a worker remembers about one instruction.
#[derive(Clone, Copy)]
struct Site {
    /// The object that it accessed last, which it most likely accesses next.
    region: Region,
    has_reported: bool,
}

/// One worker's view of the shared functions.
pub struct Ports<'a> {
    pub dispatch: &'a Dispatch<'a>,
    /// The atomic messages to memory so far.
    pub atomics: u64,
    sites: Vec<Site>,
    /// The binding table entries that have been used.
    bindings: Vec<Option<Binding>>,
    /// The sampler states that have been used, each with its offset.
    samplers: Vec<(u32, Sampler)>,
}

/// A message that is being carried out.
struct Call<'c, 'a> {
    ports: &'c mut Ports<'a>,
    request: &'c Request,
    /// The index of its instruction.
    site: usize,
    /// The enabled channels.
    mask: u32,
    registers: &'c mut Registers,
    group: &'c mut GroupMemory,
    scratch: &'c mut Scratch,
}

impl<'a> Ports<'a> {
    /// Ports with nothing cached.
    pub fn new(dispatch: &'a Dispatch<'a>) -> Self {
        let site = Site { region: Region::EMPTY, has_reported: false };
        let sites = vec![site; dispatch.kernel.instructions.len()];
        Self { dispatch, atomics: 0, sites, bindings: Vec::new(), samplers: Vec::new() }
    }

    /// Reports that instruction `site` broke a rule, unless it has broken one before.
    #[cold]
    pub fn broke(&mut self, site: usize, rule: impl Display) {
        if !std::mem::replace(&mut self.sites[site].has_reported, true) {
            self.dispatch.config.report.rule(rule, self.dispatch.kernel.describe(site));
        }
    }

    /// Forgets what instruction `site` accessed, as its next message may be of another kind.
    pub fn forget_site(&mut self, site: usize) {
        self.sites[site].region = Region::EMPTY;
    }

    /// Carries out the message of instruction `site` for the channels in `mask`.
    #[inline(always)]
    pub fn execute(
        &mut self,
        request: &Request,
        site: usize,
        mask: u32,
        registers: &mut Registers,
        group: &mut GroupMemory,
        scratch: &mut Scratch,
    ) -> Result<MessageCost, Fault> {
        if let Some(rule) = request.broken_rule {
            self.broke(site, rule);
        }
        let mut call = Call { ports: self, request, site, mask, registers, group, scratch };
        if let Some(form) = &request.scattered {
            return call.scattered(form);
        }
        call.other()
    }
}

impl Call<'_, '_> {
    /// Carries out a message that is not a scattered one.
    #[inline(never)]
    fn other(&mut self) -> Result<MessageCost, Fault> {
        match self.request.message {
            Message::OwordBlock { direction, space, size, unaligned } => {
                self.oword_block(direction, space, size, unaligned)
            }
            Message::Scratch { direction, offset, registers, dword_mode } => {
                self.scratch_block(direction, offset, registers, dword_mode)
            }
            Message::Atomic { space, simd, op, qword, .. } => {
                self.atomic(space, simd, op.into(), qword)
            }
            Message::FloatAtomic { space, simd, op, .. } => {
                self.atomic(space, simd, op.into(), false)
            }
            Message::Typed { direction, surface, slots, channels } => {
                self.typed(direction, surface, slots, channels)
            }
            Message::TypedAtomic { surface, slots, op, .. } => {
                self.typed_atomic(surface, slots, op)
            }
            Message::MediaBlock { direction, surface } => self.media_block(direction, surface),
            Message::Sample { op, surface, sampler, simd, half_return } => {
                self.sample(op, surface, sampler, simd, half_return)
            }
            Message::Fence { .. } => {
                fence(Ordering::SeqCst);
                Ok(MessageCost { issue: 0, latency: L3_LATENCY })
            }
            Message::Barrier => self.barrier(),
            _ => Err(Fault::illegal("a message to the thread spawner must end the thread")),
        }
    }

    #[cold]
    fn broke(&mut self, rule: impl Display) {
        self.ports.broke(self.site, rule);
    }

    /// Dword `index` of the header, if the message has one.
    fn header(&self, index: usize) -> Option<u32> {
        self.request.header().map(|offset| self.registers.get(offset + 4 * index))
    }

    fn barrier(&mut self) -> Result<MessageCost, Fault> {
        const COUNT_ENABLE: u32 = 1 << 15;
        let control: u32 = self.registers.get(self.request.payloads[0].start * 32 + 8);
        if !self.ports.dispatch.descriptor.barrier_enable {
            return Err(Fault::hang("the interface descriptor does not enable a barrier"));
        }
        if control & BARRIER_ID != self.group.barrier_id {
            return Err(Fault::hang("the barrier's id is not bits 31 and 27:24 of r0.2"));
        }
        if control & COUNT_ENABLE != 0 {
            return Err(Fault::unsupported("a barrier message that sets the thread count"));
        }
        self.group.arrived += 1;
        Ok(MessageCost { issue: BARRIER_CYCLES, latency: 0 })
    }
}

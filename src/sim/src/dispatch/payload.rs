//! The registers with which a thread starts.
//!
//! r0 is laid out as in the Ivy Bridge PRM vol. 2 part 2, 1.7.1.5, and `sr0` as in vol. 4 part 3,
//! 3.3.3.7. What later parts add comes from the code of Intel's drivers.

use cruller_hw::eu::Grf;
use cruller_hw::state::ScratchSize;
use cruller_hw::{Device, Generation};

use super::Dispatch;
use crate::eu::registers::{CONTROL, STATE, first_lanes};
use crate::eu::{FloatMode, Thread};
use crate::shared::Scratch;

/// What an SLM index counts.
const SLM_BLOCK_BYTES: usize = 4 << 10;

/// What a thread gets from its place in the GPU.
#[derive(Clone, Copy)]
pub struct Seat {
    /// The id in r0.5, which no other running thread has (FFTID).
    id: u32,
    /// Its slice, subslice, EU and thread, as `sr0.0` holds them.
    position: u32,
    /// Its scratch space, from the general state base.
    scratch_offset: u64,
}

/// What the threads of a group get in common.
#[derive(Clone, Copy, Default)]
pub struct GroupHeader {
    pub id: [u32; 3],
    /// The id of its barrier, in its place in r0.2.
    pub barrier_id: u32,
    /// The block of its subslice's SLM at which its own starts.
    pub slm_index: u32,
}

impl Dispatch<'_> {
    /// The place of the thread that has number `slot` among those that exist at once.
    pub(super) fn seat(&self, slot: u32) -> Seat {
        let device = &self.config.device;
        let per_subslice = device.eus / device.subslices * device.threads_per_eu;
        let (unit, inside) = (slot / per_subslice, slot % per_subslice);
        let subslices = device.subslices / device.slices;
        let (slice, subslice) = (unit / subslices, unit % subslices);
        let (eu, thread) = (inside / device.threads_per_eu, inside % device.threads_per_eu);
        let is_haswell = device.generation() == Generation::Gen75;
        let size = ScratchSize(self.front_end.per_thread_scratch_space).bytes(device.generation());
        let number = device.scratch_slot(slice, subslice, eu, thread);
        Seat {
            id: if is_haswell { unit << 7 | inside } else { slot },
            position: slice << if is_haswell { 13 } else { 14 } | subslice << 12 | eu << 8 | thread,
            scratch_offset: self.front_end.scratch_space_base + u64::from(number) * u64::from(size),
        }
    }

    /// Where group `number` has its SLM. The first is as far from block 0 as it can be.
    pub(super) fn slm_index(&self, number: u64) -> u32 {
        let blocks = self.slm_bytes.div_ceil(SLM_BLOCK_BYTES).max(1) as u64;
        let places = (u64::from(Device::MAX_SLM_BYTES) / SLM_BLOCK_BYTES as u64 / blocks).max(1);
        if self.slm_bytes == 0 { 0 } else { ((places - 1 - number % places) * blocks) as u32 }
    }

    /// Starts `thread` as number `index` of its group.
    pub(super) fn start(&self, thread: &mut Thread, seat: Seat, group: GroupHeader, index: usize) {
        let Self { config, kernel, descriptor, walker, front_end, payload, .. } = self;
        let (width, height) = (walker.thread_width, walker.thread_height);
        let mut mask = first_lanes(walker.simd_size.lanes() as usize);
        if index as u32 % width == width - 1 {
            mask &= walker.right_execution_mask;
        }
        if index as u32 / width % height == height - 1 {
            mask &= walker.bottom_execution_mask;
        }
        thread.start(mask, kernel, config.is_strict());
        thread.scratch = Scratch::new(seat.scratch_offset);
        let generation = config.device.generation();
        thread.slm_index = (generation == Generation::Gen75).then_some(group.slm_index);

        let allocated = match generation {
            Generation::Gen7 | Generation::Gen75 => {
                u32::from(descriptor.barrier_enable) << 29 | u32::from(self.slm_bytes != 0) << 28
            }
            Generation::Gen8 | Generation::Gen9 => 0,
        };
        let header = [
            group.slm_index << 24,
            group.id[0],
            allocated | group.barrier_id | u32::from(walker.interface_descriptor) << 4,
            descriptor.sampler_state_pointer | u32::from(front_end.per_thread_scratch_space),
            descriptor.binding_table_pointer,
            seat.scratch_offset as u32 | seat.id,
            group.id[1],
            group.id[2],
        ];
        let registers = &mut thread.registers;
        registers.set(0, header);
        let [shared, own] = self.payload_sizes();
        // Memory always has the shared data first. So do the registers, unless it is indirect data.
        let places = if walker.indirect_data_length == 0 { [0, shared] } else { [own, 0] };
        for (to, from, size) in [(places[0], 0, shared), (places[1], shared + index * own, own)] {
            let data = payload.get(from..).unwrap_or_default();
            let data = &data[..size.min(data.len())];
            registers.bytes_mut(Grf::BYTES + to, data.len()).copy_from_slice(data);
        }
        registers.set(STATE, [seat.position, 0, mask, mask]);
        registers.set(CONTROL, descriptor.rounding_mode.code() << FloatMode::ROUNDING_SHIFT);
    }
}

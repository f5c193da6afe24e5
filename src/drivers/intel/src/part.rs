//! The GPU in this machine: the device table's model, with what the kernel knows better.

use cruller_hw::workaround::Workaround;
use cruller_hw::workaround::driver::SPARSE_THREAD_SLOTS;
use cruller_hw::{Device as Model, Generation, Platform};
use cruller_winsys::{DeviceInfo, Placement};

/// The most threads that a walker can give to a group.
const MAX_GROUP_THREADS: u32 = 64;

#[derive(Clone, Copy)]
pub struct Part {
    /// With the EUs that are really enabled.
    pub model: Model,
    /// Pinned wherever the kernel allows it.
    pub placement: Placement,
    pub timestamp_hz: u32,
    /// The most threads in a work-group, which runs within one subslice.
    pub group_threads: u32,
}

impl Part {
    pub fn new(table: Model, info: &DeviceInfo) -> Self {
        let reported = |value, otherwise| if value == 0 { otherwise } else { value };
        let (eus, subslices) =
            (reported(info.eus, table.eus), reported(info.subslices, table.subslices));
        Self {
            // A subslice that is fused off keeps its threads' numbers.
            model: Model { eus, subslices: subslices.max(table.subslices), ..table },
            placement: if info.has_softpin { Placement::Pinned } else { Placement::Relocated },
            timestamp_hz: reported(info.timestamp_hz, table.platform.timestamp_hz),
            group_threads: (eus / subslices * table.threads_per_eu).min(MAX_GROUP_THREADS),
        }
    }

    pub fn platform(&self) -> &'static Platform {
        self.model.platform
    }

    pub fn generation(&self) -> Generation {
        self.model.generation()
    }

    pub fn needs(&self, workaround: Workaround) -> bool {
        workaround.is_on(self.platform())
    }

    /// How many threads' shares of scratch space or private memory to allocate.
    pub fn thread_slots(&self) -> usize {
        let is_dense = SPARSE_THREAD_SLOTS.is_switched_off();
        (if is_dense { self.model.threads() } else { self.model.scratch_slots() }) as usize
    }

    /// The memory object control state for all memory: write-back in the L3, and in the LLC if
    /// there is one. These are the values of Beignet, and from Gen8 those of Mesa too.
    pub fn mocs(&self) -> u8 {
        match self.generation() {
            // On Bay Trail the upper bit has the GPU snoop the processor's caches.
            Generation::Gen7 => 0b11,
            Generation::Gen75 => 0b101,
            Generation::Gen8 => 0x78,
            // Entry 2 of i915's fixed table.
            Generation::Gen9 => 2 << 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn part(name: &str, eus: u32, subslices: u32) -> Part {
        let info = DeviceInfo { eus, subslices, ..DeviceInfo::default() };
        Part::new(Model::from_name(name).unwrap(), &info)
    }

    #[test]
    fn the_table_stands_in_for_a_kernel_that_counts_nothing() {
        let ivb = part("ivb", 0, 0);
        assert_eq!((ivb.model.eus, ivb.group_threads, ivb.timestamp_hz), (16, 64, 12_500_000));
    }

    #[test]
    fn a_fused_part_has_smaller_groups_and_as_many_slots() {
        assert_eq!(part("chv", 12, 2).group_threads, 42);
        assert_eq!(part("chv", 8, 1).thread_slots(), part("chv", 16, 2).thread_slots());
        assert_eq!(part("skl", 23, 3).group_threads, 49);
    }
}

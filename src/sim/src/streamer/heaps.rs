//! The areas that `STATE_BASE_ADDRESS` sets.

use cruller_hw::Generation;
use cruller_hw::cmd::StateBaseAddress;

use crate::memory::ADDRESS_MASK;
use crate::report::Fault;

/// The size of a heap that has no bound: more than any offset, and than any field can say.
const UNBOUNDED: u64 = 1 << 32;

/// An area that offsets in commands, state or messages count from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Heap {
    pub base: u64,
    pub size: u64,
}

impl Heap {
    /// The address of `length` bytes at `offset`, which `what` names if they are past the bound.
    pub fn address(&self, offset: u64, length: usize, what: &str) -> Result<u64, Fault> {
        if offset + length as u64 > self.size {
            return Err(Fault::illegal(format!("{what} is past its size in STATE_BASE_ADDRESS")));
        }
        Ok((self.base + offset) & ADDRESS_MASK)
    }

    /// Whether it has a bound. Only before Gen8 can it have none.
    pub fn is_bounded(&self) -> bool {
        self.size != UNBOUNDED
    }
}

/// The heaps that a walker runs under.
#[derive(Clone, Copy, Debug, Default)]
pub struct Heaps {
    pub general: Heap,
    /// It has no bound.
    pub surface: u64,
    pub dynamic: Heap,
    pub(super) indirect: Heap,
    pub(super) instruction: Heap,
}

/// What a context keeps of `STATE_BASE_ADDRESS`: for the general, dynamic, indirect and
/// instruction heaps a base and a size or bound, and then the surface state base.
#[derive(Default)]
pub struct Bases {
    bases: [u64; 5],
    limits: [u32; 4],
}

impl Bases {
    /// Takes the fields that a command modifies.
    pub fn update(&mut self, new: &StateBaseAddress) {
        let bases = [
            (new.general_state_modify, new.general_state_base),
            (new.dynamic_state_modify, new.dynamic_state_base),
            (new.indirect_object_modify, new.indirect_object_base),
            (new.instruction_modify, new.instruction_base),
            (new.surface_state_modify, new.surface_state_base),
        ];
        // A generation has either sizes or bounds, and the others decode as 0.
        let limits = [
            (new.general_state_size_modify, new.general_state_size | new.general_state_bound),
            (new.dynamic_state_size_modify, new.dynamic_state_size | new.dynamic_state_bound),
            (new.indirect_object_size_modify, new.indirect_object_size | new.indirect_object_bound),
            (new.instruction_size_modify, new.instruction_size | new.instruction_bound),
        ];
        for (base, (_, value)) in self.bases.iter_mut().zip(bases).filter(|at| at.1.0) {
            *base = value & ADDRESS_MASK;
        }
        for (limit, (_, value)) in self.limits.iter_mut().zip(limits).filter(|at| at.1.0) {
            *limit = value;
        }
    }

    /// The heaps that they describe.
    pub fn heaps(&self, generation: Generation) -> Heaps {
        let [general, dynamic, indirect, instruction] = std::array::from_fn(|index| {
            let (base, limit) = (self.bases[index], u64::from(self.limits[index]));
            let size = match limit {
                _ if generation >= Generation::Gen8 => limit,
                0 => UNBOUNDED,
                bound => bound.saturating_sub(base),
            };
            Heap { base, size }
        });
        Heaps { general, surface: self.bases[4], dynamic, indirect, instruction }
    }
}

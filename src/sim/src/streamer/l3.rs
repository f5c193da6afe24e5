//! How the L3 cache is shared out, which decides whether there is shared local memory.
//!
//! The counts of ways are second-hand: they are the sums of the partitions that Mesa lists.

use cruller_hw::cmd::PipeControl;
use cruller_hw::reg::{self, L3Control, L3Control2, L3Control3};
use cruller_hw::{Generation, Layout, Platform};

use super::caches::{ALL_READ_ONLY, invalidated_by};

/// What the L3's registers say.
pub struct Partition {
    pub has_slm: bool,
    /// Whether the sampler shares its ways with the data cache, and so sees its writes.
    pub is_unified: bool,
    /// The rule that it breaks, if any.
    pub flaw: Option<String>,
}

/// Whether a register is one of those that partition the L3.
pub fn partitions(generation: Generation, register: u32) -> bool {
    match generation {
        Generation::Gen7 | Generation::Gen75 => {
            matches!(register, reg::L3CNTLREG2 | reg::L3CNTLREG3)
        }
        Generation::Gen8 | Generation::Gen9 => register == reg::L3CNTLREG,
    }
}

fn sum(ways: &[u8]) -> u32 {
    ways.iter().copied().map(u32::from).sum()
}

impl Partition {
    /// Reads it from the registers that `read` gives. Those that were never written are 0, which
    /// stands for the kernel driver's own partition: it has no SLM.
    pub fn read(platform: &Platform, read: impl Fn(u32) -> u32) -> Self {
        let generation = platform.generation;
        if generation >= Generation::Gen8 {
            let value = read(reg::L3CNTLREG);
            let l3 = L3Control::decode(generation, &[value]).unwrap_or_default();
            let ways = 32 * u32::from(l3.slm_enable)
                + sum(&[l3.urb_allocation, l3.read_only_allocation])
                + sum(&[l3.dc_allocation, l3.all_allocation]);
            let flaw = (value != 0 && ways != 96)
                .then(|| "the partitions of the L3 must add up to its 96 ways".into());
            return Self { has_slm: l3.slm_enable, is_unified: l3.read_only_allocation == 0, flaw };
        }
        let l3 = L3Control2::decode(generation, &[read(reg::L3CNTLREG2)]).unwrap_or_default();
        let split = L3Control3::decode(generation, &[read(reg::L3CNTLREG3)]).unwrap_or_default();
        // Bay Trail has more ways, of which the URB always has 32.
        let (total, slm_ways, fixed) = if platform.has_llc { (64, 16, 0) } else { (96, 32, 32) };
        let ways = fixed
            + slm_ways * u32::from(l3.slm_enable)
            + sum(&[l3.urb_allocation, l3.all_allocation, l3.read_only_allocation])
            + sum(&[l3.dc_allocation, split.instruction_allocation])
            + sum(&[split.constant_allocation, split.texture_allocation]);
        let flaw = if ways > total {
            Some(format!("the partitions of the L3 must fit in its {total} ways"))
        } else if platform.has_llc && l3.slm_enable != l3.urb_low_bandwidth {
            Some("SLM takes half of the L3's banks, so the URB must take the other half".into())
        } else {
            None
        };
        Self { has_slm: l3.slm_enable, is_unified: l3.all_allocation != 0, flaw }
    }
}

/// How far the L3 is from being fit to partition. It takes three `PIPE_CONTROL`s, because an
/// invalidation happens as the command is parsed, before its own stall. Second-hand: Mesa's
/// `gen7_l3_state.c`.
#[derive(Clone, Copy, Default)]
pub enum Readiness {
    /// A walker has used it.
    Used,
    /// It has been flushed, and this set of read-only caches has been invalidated since.
    Flushed(u8),
    /// i915 leaves it so between batches.
    #[default]
    Ready,
}

impl Readiness {
    /// Accounts for a `PIPE_CONTROL`.
    pub fn advance(&mut self, control: &PipeControl) {
        *self = match *self {
            Self::Used if control.cs_stall && control.dc_flush => Self::Flushed(0),
            Self::Flushed(ALL_READ_ONLY) if control.cs_stall => Self::Ready,
            Self::Flushed(caches) => Self::Flushed(caches | invalidated_by(control)),
            same => same,
        };
    }

    /// The rule that partitioning it now would break.
    pub fn objection(self) -> Option<&'static str> {
        Some(match self {
            Self::Used => "the L3 can be partitioned only after a DC flush with a CS stall",
            Self::Flushed(ALL_READ_ONLY) => {
                "the L3 can be partitioned only after a stall that follows the invalidation"
            }
            Self::Flushed(_) => {
                "the L3 can be partitioned only after the flush is followed by an invalidation \
                 of the texture, constant, state and instruction caches"
            }
            Self::Ready => return None,
        })
    }
}

//! Register allocation.
//!
//! A Gen register is written under a mask, and lanes that wait at a label keep their values while
//! other code runs. That gives two notions of liveness:
//!
//! - [`coalesce`] merges registers of one layout. A lane then only ever writes its own part, so
//!   what counts is each lane's own path through the program.
//! - Registers that were not merged may overlap in any way, so they must not be in use at the same
//!   time for any lanes at all. Each gets one [`Span`](spans::Span) of the list of instructions,
//!   and [`assign`] keeps apart those whose spans meet.
//!
//! If they do not fit, [`spill`] moves some to scratch space, and assignment is tried again.

mod assign;
mod check;
pub mod coalesce;
mod occupancy;
mod pressure;
mod reserved;
mod spans;
mod spill;

use cruller_hw::eu::Grf;
use cruller_ir::CompileError;

use crate::mir::{Class, Flow, GRF_BYTES, Program, Var};
pub use assign::Packing;
pub use check::check;
pub use pressure::Pressure;
pub use reserved::Reserved;
use spans::Spans;

/// The registers of a thread.
pub const REGISTERS: u32 = Grf::COUNT as u32;

/// How far below what fits each round of spilling aims, to leave room for fills and for gaps.
const SLACK: u32 = 8;

/// Where each virtual register is.
#[derive(Debug)]
pub struct Allocation {
    /// Bytes from the start of the register file or, for a slot, of scratch space.
    addresses: Vec<u32>,
    /// The scratch space that the slots take.
    pub spill_bytes: u32,
    /// The registers that were left to emission.
    pub reserved: Reserved,
}

impl Allocation {
    /// The byte at which `var` starts.
    pub fn address(&self, var: Var) -> u32 {
        self.addresses[var.index()]
    }

    /// The register in which `var` starts.
    pub fn grf(&self, var: Var) -> Grf {
        Grf((self.address(var) / GRF_BYTES) as u8)
    }

    /// A bit for each register that `program` ever uses, r0 and the reserved ones included.
    pub fn registers_used(&self, program: &Program) -> u128 {
        let vars = program.insts.iter().flat_map(|inst| [&inst.reads(), inst.writes()].concat());
        let registers =
            vars.filter(|&var| program.vars[var].class != Class::Slot).flat_map(|var| {
                let first = u32::from(self.grf(var).0);
                first..first + program.vars[var].registers()
            });
        registers.chain(self.reserved.all.clone()).fold(1, |set, it| set | 1 << it)
    }
}

/// Allocates registers, if there are enough.
pub fn without_spills(program: &mut Program, packing: Packing) -> Option<Allocation> {
    let mut spans = Spans::new(program, &Flow::new(program));
    if packing != Packing::Tight {
        spans.await_responses(program);
    }
    assign::Scalars::place(program, &spans, packing).and_vectors(program, &spans)
}

/// Allocates registers, after spilling until no more than `budget` are needed at once.
pub fn with_spills(program: &mut Program, budget: u32) -> Result<Allocation, CompileError> {
    let mut limit = budget.saturating_sub(SLACK);
    let mut spiller = spill::Spiller::new(program);
    loop {
        let flow = Flow::new(program);
        let spans = Spans::new(program, &flow);
        let scalars = assign::Scalars::place(program, &spans, Packing::Tight);
        if spiller.reduce(program, &flow, &spans, &scalars, limit) {
            if let Some(allocation) = without_spills(program, Packing::Tight) {
                return Ok(allocation);
            }
        } else if let Some(allocation) = scalars.and_vectors(program, &spans) {
            return Ok(allocation);
        } else if limit == 0 {
            return Err(CompileError::Internal("no register is left to spill".into()));
        }
        limit = limit.saturating_sub(SLACK);
    }
}

//! How many whole registers are in use at each instruction.

use super::spans::Spans;
use crate::mir::{Class, Flow, Program};

/// The use of registers along a program. Scalars are not counted.
pub struct Pressure {
    in_use: Vec<u32>,
    taken: Vec<u32>,
}

impl Pressure {
    /// Measures `program`.
    pub fn new(program: &Program) -> Self {
        let spans = Spans::new(program, &Flow::new(program));
        let [mut taken, mut freed] = [(); 2].map(|()| vec![0; program.insts.len()]);
        for (var, span) in spans.iter(&program.vars) {
            if program.vars[var].class != Class::Scalar {
                taken[span.start as usize / 2] += program.vars[var].registers();
                freed[span.end as usize / 2] += program.vars[var].registers();
            }
        }
        let in_use = taken.iter().zip(&freed).scan(0, |live, (taken, freed)| {
            let during = *live + taken;
            *live = during - freed;
            Some(during)
        });
        Self { in_use: in_use.collect(), taken }
    }

    /// The registers in use while the instruction at `position` runs.
    pub fn at(&self, position: usize) -> u32 {
        self.in_use[position]
    }

    /// The registers that come into use at `position`.
    pub fn taken_by(&self, position: usize) -> u32 {
        self.taken[position]
    }
}

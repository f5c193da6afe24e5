//! How many whole registers are in use at each instruction.

use super::spans::Spans;
use crate::mir::{Class, Flow, Program, Var};

/// The use of registers along a program. Scalars are not counted.
pub struct Pressure {
    in_use: Vec<u32>,
    lives: Vec<Option<(usize, usize)>>,
}

impl Pressure {
    /// Measures `program`.
    pub fn new(program: &Program) -> Self {
        let spans = Spans::new(program, &Flow::new(program));
        let [mut taken, mut freed] = [(); 2].map(|()| vec![0; program.insts.len()]);
        let mut lives = vec![None; program.vars.count()];
        for (var, span) in spans.iter(&program.vars) {
            if !matches!(program.vars[var].class, Class::Scalar | Class::Slot) {
                let (first, last) = (span.start as usize / 2, span.end as usize / 2);
                lives[var.index()] = Some((first, last));
                taken[first] += program.vars[var].registers();
                freed[last] += program.vars[var].registers();
            }
        }
        let in_use = taken.iter().zip(&freed).scan(0, |live, (taken, freed)| {
            let during = *live + taken;
            *live = during - freed;
            Some(during)
        });
        Self { in_use: in_use.collect(), lives }
    }

    /// The registers in use while the instruction at `position` runs.
    pub fn at(&self, position: usize) -> u32 {
        self.in_use[position]
    }

    /// The most that are ever in use.
    pub fn peak(&self) -> u32 {
        self.in_use.iter().copied().max().unwrap_or(0)
    }

    /// The first and the last position at which `var` holds whole registers, if it ever does.
    pub fn life(&self, var: Var) -> Option<(usize, usize)> {
        self.lives[var.index()]
    }
}

//! Loops, and where lanes wait.
//!
//! A thread has one instruction pointer. Lanes that branch forward without the others *wait* at
//! their target, and the thread always goes on with the lanes that are furthest behind. So a branch
//! that all active lanes take is a plain jump only if it passes no place where lanes may be
//! waiting. Positions here are indices into the list of instructions.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::RangeInclusive;

use super::{Inst, Program};

/// A loop.
struct Loop {
    /// The position of its label.
    head: usize,
    /// The position of its backward branch.
    end: usize,
    parent: Option<usize>,
    depth: u32,
}

/// Lanes that a branch leaves waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait {
    /// The earliest position that the thread may be at meanwhile.
    pub from: usize,
    /// The position before which they wait.
    pub until: usize,
}

/// What is known of a program's control flow.
pub struct Flow {
    /// For each branch, where it leads.
    targets: Vec<Option<usize>>,
    loops: Vec<Loop>,
    innermost: Vec<Option<usize>>,
    waits: Vec<Option<Wait>>,
    next_joins: Vec<Option<usize>>,
}

impl Flow {
    /// Analyses `program`.
    pub fn new(program: &Program) -> Self {
        let count = program.insts.len();
        let mut flow = Self {
            targets: find_targets(program),
            loops: Vec::new(),
            innermost: vec![None; count],
            waits: vec![None; count],
            next_joins: vec![None; count],
        };
        flow.find_loops();
        while flow.find_waits(program) {}
        flow
    }

    /// Where the branch at `position` leads. Forward branches to neighbouring labels all lead to
    /// the first of them.
    pub fn target(&self, position: usize) -> Option<usize> {
        self.targets[position]
    }

    /// The lanes that the branch at `position` may leave waiting; `None` for a plain jump.
    pub fn wait(&self, position: usize) -> Option<Wait> {
        self.waits[position]
    }

    /// The nearest place after `position` where lanes may be waiting when the thread leaves it.
    pub fn next_join(&self, position: usize) -> Option<usize> {
        self.next_joins[position]
    }

    /// Whether lanes may be waiting just before `position`, which may be the end of the program.
    pub fn is_join(&self, position: usize) -> bool {
        position.checked_sub(1).is_some_and(|before| self.next_joins[before] == Some(position))
    }

    /// The number of loops around `position`.
    pub fn depth(&self, position: usize) -> u32 {
        self.innermost[position].map_or(0, |index| self.loops[index].depth)
    }

    /// The heads of the loops around `position`.
    pub fn heads_around(&self, position: usize) -> impl Iterator<Item = usize> {
        self.loops_around(position).map(|found| found.head)
    }

    fn loops_around(&self, position: usize) -> impl Iterator<Item = &Loop> {
        std::iter::successors(self.innermost[position], |&index| self.loops[index].parent)
            .map(|index| &self.loops[index])
    }

    /// The outermost loop that holds `inside` and not `outside`.
    pub fn loop_between(&self, inside: usize, outside: usize) -> Option<RangeInclusive<usize>> {
        self.loops_around(inside)
            .map(|found| found.head..=found.end)
            .take_while(|range| !range.contains(&outside))
            .last()
    }

    fn find_loops(&mut self) {
        let mut current: Option<usize> = None;
        for position in (0..self.targets.len()).rev() {
            if let Some(head) = self.targets[position].filter(|&target| target < position) {
                let depth = current.map_or(1, |parent| self.loops[parent].depth + 1);
                self.loops.push(Loop { head, end: position, parent: current, depth });
                current = Some(self.loops.len() - 1);
            }
            self.innermost[position] = current;
            if let Some(left) = current.filter(|&index| self.loops[index].head == position) {
                current = self.loops[left].parent;
            }
        }
    }

    /// Tells whether it found lanes that wait while earlier code runs, which calls for a rerun.
    fn find_waits(&mut self, program: &Program) -> bool {
        let mut known: Vec<Wait> = self.waits.iter().flatten().copied().collect();
        known.sort_by_key(|wait| Reverse(wait.from));
        let mut pending = BinaryHeap::new();
        let mut again = false;
        for (position, inst) in program.insts.iter().enumerate() {
            while let Some(wait) = known.pop_if(|wait| wait.from == position) {
                pending.push(Reverse(wait.until));
            }
            while pending.peek().is_some_and(|until| until.0 <= position) {
                pending.pop();
            }
            if let (Inst::Branch(branch), Some(target), None) =
                (inst, self.targets[position], self.waits[position])
                && (branch.divergent || pending.peek().is_some_and(|until| until.0 < target))
            {
                // At the end of a loop, the lanes that wait are those that do not branch.
                let until = target.max(position + 1);
                let from = self.loop_between(position, until).map_or(position, |it| *it.start());
                self.waits[position] = Some(Wait { from, until });
                pending.push(Reverse(until));
                again |= from < position;
            }
            self.next_joins[position] = pending.peek().map(|until| until.0);
        }
        again
    }
}

fn find_targets(program: &Program) -> Vec<Option<usize>> {
    // For each label: its position, and that of the first label of its run.
    let mut places = vec![(0, 0); program.labels as usize];
    let mut run = 0;
    for (position, inst) in program.insts.iter().enumerate() {
        match inst {
            Inst::Label(label) => places[label.0 as usize] = (position, run),
            _ => run = position + 1,
        }
    }
    let target = |(position, inst): (usize, &Inst)| match inst {
        Inst::Branch(branch) => {
            let (own, first) = places[branch.target.0 as usize];
            Some(if own < position { own } else { first })
        }
        _ => None,
    };
    program.insts.iter().enumerate().map(target).collect()
}

//! What a branch that lanes disagree on does to the labels around it.
//!
//! The branch parts the lanes into two parties. Each is followed outwards, label by label in the
//! order that the labels are reached, until one party is left. A label that two parties reach is a
//! join: its values differ between lanes even if every jump passes uniform ones.

use std::collections::BTreeMap;

use super::Escapes;
use crate::{Exit, Label, Region, Stmt, Value};

/// An `if`, with the ways out of its region and of the statements after it.
struct Branch {
    cond: Value,
    taken: Escapes,
    not_taken: Escapes,
}

#[derive(Clone, Default)]
struct Construct {
    /// How many constructs enclose it.
    depth: usize,
    /// Where lanes that jump to it go next.
    onward: Escapes,
}

/// The control flow of a function, and what its divergent branches have done so far.
pub struct Divergence {
    /// The branches not yet found divergent.
    branches: Vec<Branch>,
    constructs: Vec<Construct>,
    pub joins: Vec<bool>,
    pub splits: Vec<bool>,
    pub splits_returns: bool,
}

/// Lanes that are known to move together.
type Party = usize;

/// The party that waits at each enclosing label, by the label's depth.
type Waiting = BTreeMap<usize, (Label, Party)>;

impl Divergence {
    pub fn new(body: &Region, labels: usize) -> Self {
        let mut this = Self {
            branches: Vec::new(),
            constructs: vec![Construct::default(); labels],
            joins: vec![false; labels],
            splits: vec![false; labels],
            splits_returns: false,
        };
        this.survey(body, 0);
        this
    }

    fn survey(&mut self, region: &Region, depth: usize) -> Escapes {
        let mut rest = match &region.exit {
            Exit::Jump(jump) => Escapes::to(jump.label),
            Exit::Loop(repeat) => {
                let onward = self.survey(&repeat.body, depth + 1).without(repeat.label);
                self.constructs[repeat.label.index()] = Construct { depth, onward: onward.clone() };
                onward
            }
            Exit::Return => Escapes::returning(),
        };
        for stmt in region.stmts.iter().rev() {
            match stmt {
                Stmt::Inst(_) => {}
                Stmt::Block(block) => {
                    self.constructs[block.label.index()] =
                        Construct { depth, onward: rest.clone() };
                    rest.add(&self.survey(&block.body, depth + 1).without(block.label));
                }
                Stmt::If(branch) => {
                    let (taken, not_taken) = (self.survey(&branch.then, depth), rest.clone());
                    rest.add(&taken);
                    self.branches.push(Branch { cond: branch.cond, taken, not_taken });
                }
            }
        }
        rest
    }

    /// Follows each branch whose condition has come to vary, and tells whether there was one.
    pub fn update(&mut self, varies: impl Fn(Value) -> bool) -> bool {
        let divergent: Vec<_> = self.branches.extract_if(.., |b| varies(b.cond)).collect();
        for branch in &divergent {
            self.follow(branch);
        }
        !divergent.is_empty()
    }

    fn follow(&mut self, branch: &Branch) {
        // The lanes that take the branch leave while the others have yet to run.
        self.splits_returns |= branch.taken.returns;
        for label in &branch.taken.labels {
            self.splits[label.index()] = true;
        }
        let mut waiting = Waiting::new();
        self.advance(&mut waiting, &branch.taken, 0);
        self.advance(&mut waiting, &branch.not_taken, 1);
        while let Some((_, (label, party))) = waiting.pop_last() {
            if waiting.values().all(|&(_, other)| other == party) {
                break;
            }
            let onward = self.constructs[label.index()].onward.clone();
            self.advance(&mut waiting, &onward, party);
        }
    }

    fn advance(&mut self, waiting: &mut Waiting, to: &Escapes, party: Party) {
        let innermost_other = waiting.iter().rev().find(|(_, (_, other))| *other != party);
        let innermost_other = innermost_other.map(|(&depth, _)| depth);
        self.splits_returns |= to.returns && innermost_other.is_some();
        for &label in &to.labels {
            let depth = self.constructs[label.index()].depth;
            self.splits[label.index()] |= innermost_other.is_some_and(|other| other >= depth);
            let (_, here) = waiting.entry(depth).or_insert((label, party));
            if *here != party {
                self.joins[label.index()] = true;
                *here = 2 + label.index();
            }
        }
    }
}

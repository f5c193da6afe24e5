//! Where control can go when it leaves a piece of code.

use smallvec::SmallVec;

use crate::{Exit, Label, Region, Stmt};

/// The ways out of a piece of code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Escapes {
    /// The labels outside it that it jumps to, sorted.
    pub labels: SmallVec<[Label; 4]>,
    /// Whether it returns.
    pub returns: bool,
}

impl Escapes {
    /// The ways out of `region`.
    pub fn of(region: &Region) -> Self {
        let mut escapes = match &region.exit {
            Exit::Jump(jump) => Self::to(jump.label),
            Exit::Loop(repeat) => Self::of(&repeat.body).without(repeat.label),
            Exit::Return => Self::returning(),
        };
        for stmt in &region.stmts {
            match stmt {
                Stmt::Inst(_) => {}
                Stmt::Block(block) => escapes.add(&Self::of(&block.body).without(block.label)),
                Stmt::If(branch) => escapes.add(&Self::of(&branch.then)),
            }
        }
        escapes
    }

    pub(crate) fn to(label: Label) -> Self {
        Self { labels: SmallVec::from_slice(&[label]), returns: false }
    }

    pub(crate) fn returning() -> Self {
        Self { labels: SmallVec::new(), returns: true }
    }

    pub(crate) fn without(mut self, label: Label) -> Self {
        self.labels.retain(|other| *other != label);
        self
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.returns |= other.returns;
        for label in &other.labels {
            if let Err(place) = self.labels.binary_search(label) {
                self.labels.insert(place, *label);
            }
        }
    }
}

//! A function's control-flow graph, with its dominators and natural loops.
//!
//! Blocks are numbered in reverse postorder, so every edge goes to a higher number unless it closes
//! a cycle, and a block's dominators have lower numbers than it has.

use cruller_llvm::{Block, Function};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// The number of a block. The entry is 0.
pub type BlockId = usize;

pub struct Cfg<'m> {
    /// The blocks that can be reached.
    pub blocks: Vec<Block<'m>>,
    ids: FxHashMap<Block<'m>, BlockId>,
    pub successors: Vec<SmallVec<[BlockId; 2]>>,
    /// The source of each edge into a block.
    pub predecessors: Vec<SmallVec<[BlockId; 2]>>,
    /// Each block's immediate dominator; the entry's is itself.
    pub dominator: Vec<BlockId>,
    /// The header of the innermost loop that holds each block. A header's is itself.
    pub header: Vec<Option<BlockId>>,
    /// For a header, the header of the next loop out.
    outer: Vec<Option<BlockId>>,
}

impl<'m> Cfg<'m> {
    /// The graph of a function that has a body. Irreducible cycles are not counted as loops.
    pub fn new(function: Function<'m>) -> Self {
        let blocks = reverse_postorder(function);
        let count = blocks.len();
        let ids: FxHashMap<_, _> = blocks.iter().copied().zip(0..).collect();
        let successors: Vec<SmallVec<[BlockId; 2]>> =
            blocks.iter().map(|block| block.successors().map(|to| ids[&to]).collect()).collect();
        let mut predecessors = vec![SmallVec::<[BlockId; 2]>::new(); count];
        for (from, targets) in successors.iter().enumerate() {
            targets.iter().for_each(|&to| predecessors[to].push(from));
        }
        let dominator = dominators(&predecessors);
        let (header, outer) = (vec![None; count], vec![None; count]);
        let mut cfg = Self { blocks, ids, successors, predecessors, dominator, header, outer };
        // Inner loops have later headers.
        (0..count).rev().for_each(|header| cfg.find_loop(header));
        cfg
    }

    /// The number of `block`, if it can be reached.
    pub fn id(&self, block: Block<'m>) -> Option<BlockId> {
        self.ids.get(&block).copied()
    }

    pub fn is_header(&self, block: BlockId) -> bool {
        self.header[block] == Some(block)
    }

    /// The headers of the loops that hold `block`, from the innermost out.
    pub fn loops_around(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(self.header[block], |&header| self.outer[header])
    }

    /// The blocks that start another iteration of the loop at `header`.
    pub fn latches(&self, header: BlockId) -> impl Iterator<Item = BlockId> {
        self.predecessors[header].iter().copied().filter(move |&from| {
            let mut block = from;
            while block > header {
                block = self.dominator[block];
            }
            from >= header && block == header
        })
    }

    /// Whether every cycle is a natural loop.
    pub fn is_reducible(&self) -> bool {
        self.predecessors.iter().enumerate().all(|(block, from)| {
            from.iter().filter(|&&from| from >= block).count() == self.latches(block).count()
        })
    }

    /// Walks back from the latches of `header`, stepping over the loops that are already known.
    fn find_loop(&mut self, header: BlockId) {
        if self.predecessors[header].iter().all(|&from| from < header) {
            return;
        }
        let mut pending: Vec<_> = self.latches(header).collect();
        if !pending.is_empty() {
            self.header[header] = Some(header);
        }
        while let Some(block) = pending.pop() {
            match self.loops_around(block).last() {
                Some(outermost) if outermost == header => {}
                Some(inner) => {
                    self.outer[inner] = Some(header);
                    pending.extend(&self.predecessors[inner]);
                }
                None => {
                    self.header[block] = Some(header);
                    pending.extend(&self.predecessors[block]);
                }
            }
        }
    }
}

fn reverse_postorder(function: Function) -> Vec<Block> {
    // Taking the last successor first keeps the blocks close to their order in the source.
    let visit = |block| (block, Block::successors(block).collect::<SmallVec<[_; 2]>>());
    let mut stack: Vec<_> = function.blocks().take(1).map(visit).collect();
    let mut seen: FxHashSet<_> = function.blocks().take(1).collect();
    let mut order = Vec::new();
    while let Some((block, unvisited)) = stack.last_mut() {
        match unvisited.pop() {
            Some(next) if seen.insert(next) => stack.push(visit(next)),
            Some(_) => {}
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

/// Cooper, Harvey and Kennedy's iteration, which settles in one round on a reducible graph.
fn dominators(predecessors: &[SmallVec<[BlockId; 2]>]) -> Vec<BlockId> {
    const UNKNOWN: BlockId = BlockId::MAX;
    let mut dominator = vec![UNKNOWN; predecessors.len()];
    dominator[0] = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (block, from) in predecessors.iter().enumerate().skip(1) {
            let known = from.iter().rev().copied().filter(|&from| dominator[from] != UNKNOWN);
            let common = known.reduce(|mut a, mut b| {
                while a != b {
                    if a > b { a = dominator[a] } else { b = dominator[b] }
                }
                a
            });
            let common = common.expect("a block comes after one of its predecessors");
            changed |= std::mem::replace(&mut dominator[block], common) != common;
        }
    }
    dominator
}

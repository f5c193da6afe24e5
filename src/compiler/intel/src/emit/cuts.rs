//! Cuts code that is longer than a Gen7 branch can reach.

use std::collections::BTreeSet;

use super::Pieces;
use crate::mir::{Flow, Inst, Program};

/// The instructions that a branch may pass. A distance is a signed 16-bit count of qwords, which
/// makes 16383; the rest is for the jumps that relay loops.
pub const REACH: usize = 15_000;

/// The most instructions that [`nesting`](super::nesting) adds for a label or a branch.
const CONTROL_INSTRUCTIONS: usize = 10;

/// Positions that no branch may pass, at most `reach` instructions apart. With each come the heads
/// of the loops around it.
pub fn choose(program: &Program, flow: &Flow, pieces: &Pieces, reach: usize) -> BTreeSet<usize> {
    let mut offsets = vec![0];
    for (position, inst) in program.insts.iter().enumerate() {
        let is_control = matches!(inst, Inst::Label(_) | Inst::Branch(_));
        let size = if is_control { CONTROL_INSTRUCTIONS } else { pieces.at(position).len() };
        offsets.push(offsets[position] + size);
    }
    let ends_loop = |position: usize| flow.target(position).is_some_and(|head| head < position);
    let (mut cuts, mut last) = (BTreeSet::new(), 0);
    while offsets[program.insts.len()] - offsets[last] > reach {
        let after = |size: usize| offsets.partition_point(|&offset| offset <= offsets[last] + size);
        // A loop that is cut is slower, so the cut goes where the fewest are.
        let near = (after(reach / 2)..after(reach)).rev().filter(|&it| !ends_loop(it));
        let best = near.min_by_key(|&position| flow.depth(position));
        let beyond = || (after(reach)..program.insts.len()).find(|&it| !ends_loop(it));
        let Some(cut) = best.or_else(beyond) else { break };
        cuts.extend(flow.heads_around(cut).chain([cut]));
        last = cut;
    }
    cuts
}

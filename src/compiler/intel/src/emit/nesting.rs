//! Branches on Gen7 and Gen7.5, which have no `goto`.
//!
//! Only `if`, `else`, `endif`, `while` and `jmpi` are used, as in Beignet, and they always nest. A
//! branch whose target lies beyond the construct around it *marks* its lanes with that target, in a
//! reserved register, and takes them only to the end of that construct. There they wake with the
//! others, and a new `if` lets through those whose marks have been reached. So the machine IR's own
//! instructions run in the order and with the masks that [`Flow`] describes.
//!
//! ```text
//!     (f) mov  marks 7        // to L7, which is outside the loop
//!     (~f) if
//!     ...
//!     endif
//!     cmp.le marks 5          // the end of the loop is place 5
//!     (f) while
//! ```
//!
//! A branch reaches 256 KiB. Longer code is [cut](super::cuts) into stretches that no construct
//! leaves. A loop that is cut keeps its finished lanes marked, and goes back by a chain of `jmpi`.

use std::collections::{BTreeMap, BTreeSet};

use cruller_hw::eu::Type::UW;
use cruller_hw::eu::{
    self, AluOp, BranchOp, CondMod, Condition, Dst, Grf, Imm, Op, Place, Predicate,
    PredicateControl, RegSrc, Region, Sources, Target, ThreadControl,
};
use cruller_hw::workaround::code::CLEAR_FLAG_BEFORE_ANY;
use cruller_ir::CompileError;

use super::{BRANCH_FLAG, Pieces, cuts, distance, instruction, mov};
use crate::mir::{Branch, Flow, Inst, Lanes, Program, inverted};

/// Joins `pieces` with branches. `marks` is the reserved register, and `reach` the most
/// instructions that a branch may pass.
pub fn weave(
    program: &Program,
    flow: &Flow,
    pieces: &Pieces,
    marks: Grf,
    reach: usize,
) -> Result<Vec<eu::Inst>, CompileError> {
    let mut weaver = Weaver {
        program,
        flow,
        marks,
        numbers: number_places(program, flow)?,
        cuts: cuts::choose(program, flow, pieces, reach),
        loops: find_loops(program, flow),
        insts: Vec::new(),
        open: Vec::new(),
        jumps: BTreeMap::new(),
        marked: BTreeMap::new(),
        uses_marks: false,
    };
    for (position, inst) in program.insts.iter().enumerate() {
        match (inst, flow.target(position)) {
            (&Inst::Branch(branch), Some(head)) if head < position => {
                weaver.repeat(position, branch);
            }
            (&Inst::Branch(branch), Some(target)) => {
                weaver.arrive(position);
                weaver.leave(position, branch, target);
            }
            _ => {
                weaver.arrive(position);
                weaver.insts.extend(pieces.at(position));
            }
        }
    }
    weaver.arrive(program.insts.len());
    if weaver.uses_marks {
        weaver.insts.insert(0, instruction(Lanes::unmasked(program.simd), weaver.set_marks(0)));
    }
    Ok(weaver.insts)
}

/// For each position and for the end, a number that grows at each place where lanes may resume.
fn number_places(program: &Program, flow: &Flow) -> Result<Vec<u16>, CompileError> {
    let too_many = || CompileError::Unsupported("the kernel has too many branches".into());
    let mut number = 0u16;
    let place = |position: usize| {
        let follows_branch = position > 0 && flow.target(position - 1).is_some();
        if follows_branch || matches!(program.insts.get(position), Some(Inst::Label(_))) {
            number = number.checked_add(1).ok_or_else(too_many)?;
        }
        Ok(number)
    };
    (0..=program.insts.len()).map(place).collect()
}

#[derive(Clone, Copy)]
struct Loop {
    /// The position of its backward branch.
    end: usize,
    /// Whether some lanes may leave it while others stay.
    diverges: bool,
}

/// The loops, by the positions of their heads.
fn find_loops(program: &Program, flow: &Flow) -> BTreeMap<usize, Loop> {
    let mut loops = BTreeMap::new();
    let mut around: Vec<usize> = Vec::new();
    for (position, inst) in program.insts.iter().enumerate().rev() {
        around.retain(|&head| head <= position);
        let (Inst::Branch(branch), Some(target)) = (inst, flow.target(position)) else { continue };
        if target < position {
            loops.insert(target, Loop { end: position, diverges: branch.divergent });
            around.push(target);
            continue;
        }
        for head in &around {
            let left = loops.get_mut(head).expect("each head has a loop");
            let others_wait = flow.next_join(position).is_some_and(|join| join <= left.end);
            left.diverges |= left.end < target && (branch.divergent || others_wait);
        }
    }
    loops
}

/// A construct that has been entered. It holds indices of EU instructions.
#[derive(Clone, Copy)]
enum Construct {
    If { start: usize, otherwise: Option<usize> },
    Loop { start: usize, diverges: bool, is_cut: bool },
}

#[derive(Clone, Copy)]
struct Open {
    construct: Construct,
    /// The position before which it ends.
    end: usize,
}

struct Weaver<'a> {
    program: &'a Program,
    flow: &'a Flow,
    marks: Grf,
    numbers: Vec<u16>,
    cuts: BTreeSet<usize>,
    loops: BTreeMap<usize, Loop>,
    insts: Vec<eu::Inst>,
    /// The constructs around the current position, outermost first.
    open: Vec<Open>,
    /// The indices of the forward `jmpi`s that are under way, by the position at which they land.
    jumps: BTreeMap<usize, Vec<usize>>,
    /// The targets of marked lanes, by the position at which they wake next.
    marked: BTreeMap<usize, BTreeSet<usize>>,
    uses_marks: bool,
}

impl Weaver<'_> {
    /// Emits what comes before the instruction at `position`.
    fn arrive(&mut self, position: usize) {
        self.close(position);
        if self.cuts.contains(&position) {
            self.relay_loops();
        }
        let mut targets = self.marked.remove(&position).unwrap_or_default();
        let Some(&Loop { end, diverges }) = self.loops.get(&position) else {
            return self.sort_lanes(position, targets);
        };
        let is_cut = self.cuts.range(position + 1..=end).next().is_some();
        if !is_cut {
            self.sort_lanes(position, std::mem::take(&mut targets));
        }
        let construct = Construct::Loop { start: self.insts.len(), diverges, is_cut };
        self.open.push(Open { construct, end });
        if is_cut {
            // The lanes that have left the loop come back to its head with the others.
            targets.insert(end + 1);
            self.sort_lanes(position, targets);
        }
    }

    /// Ends the `if`s and lands the jumps that lead to `position`.
    fn close(&mut self, position: usize) {
        let mut jumps = self.jumps.remove(&position).unwrap_or_default();
        loop {
            let here = self.insts.len();
            let ending = self.open.last().and_then(|open| match open.construct {
                Construct::If { start, otherwise } if open.end == position => {
                    Some((start, otherwise))
                }
                _ => None,
            });
            // A jump lands on the `endif` of an `if` that it is in, and after any that it passes.
            while let Some(index) = jumps.pop_if(|index| ending.is_none_or(|it| it.0 < *index)) {
                self.insts[index].op = Op::Jump(Target::Offset(distance(index, here)));
            }
            let Some((start, otherwise)) = ending else { return };
            self.open.pop();
            self.aim(start, otherwise.map_or(here, |index| index + 1), Some(here));
            otherwise.inspect(|&index| self.aim(index, here, Some(here)));
            self.control(BranchOp::Endif, None);
            self.aim(here, here + 1, None);
        }
    }

    /// Sends the lanes that have woken at `position`, but are marked for `targets` beyond it, on.
    fn sort_lanes(&mut self, position: usize, mut targets: BTreeSet<usize>) {
        let some_resume = targets.remove(&position);
        if let Some(&nearest) = targets.first() {
            let end = self.end_of_if(position, nearest);
            self.test_marks(position);
            self.open_if(Predicate::new(BRANCH_FLAG), end);
            // Lanes that are bound for the end itself keep their marks until then too.
            self.marked.entry(end).or_default().extend(targets);
        }
        // An old mark would hold its lane back when a loop brings it to earlier code.
        if some_resume && self.open.iter().any(|it| matches!(it.construct, Construct::Loop { .. }))
        {
            self.insts.push(instruction(self.lanes(), self.set_marks(0)));
        }
    }

    /// Emits the forward branch at `position`.
    fn leave(&mut self, position: usize, branch: Branch, target: usize) {
        let stop = match branch.predicate {
            Some(_) if branch.divergent => self.end_of_if(position, target),
            None if self.try_else(position, target) => return,
            _ => self.end_of_jump(position, target),
        };
        if stop < target {
            self.mark(position, branch.predicate, target, stop);
        }
        match branch.predicate {
            Some(goes) if branch.divergent => self.open_if(inverted(goes), stop),
            None if stop == position + 1 => {}
            predicate => {
                self.jumps.entry(stop).or_default().push(self.insts.len());
                self.jump(predicate, jump_over(0));
            }
        }
    }

    /// Makes the jump at `position` the `else` of an `if` that ends after it, if that nests.
    fn try_else(&mut self, position: usize, target: usize) -> bool {
        let next = position + 1;
        let Some(&top @ Open { construct: Construct::If { start, otherwise: None }, end }) =
            self.open.last()
        else {
            return false;
        };
        if end != next || target == next || self.marked.contains_key(&next) {
            return false;
        }
        self.open.pop();
        if self.end_of_if(position, target) < target {
            self.open.push(top);
            return false;
        }
        let construct = Construct::If { start, otherwise: Some(self.insts.len()) };
        self.open.push(Open { construct, end: target });
        self.control(BranchOp::Else, None);
        true
    }

    /// Emits the backward branch at `position`.
    fn repeat(&mut self, position: usize, branch: Branch) {
        if self.marked.contains_key(&position) && branch.predicate.is_some() {
            self.mark(position, branch.predicate.map(inverted), position + 1, position);
        }
        self.close(position);
        let Some(Open { construct: Construct::Loop { start, is_cut, .. }, .. }) = self.open.pop()
        else {
            unreachable!("constructs nest");
        };
        let again = match self.marked.remove(&position) {
            None if branch.divergent => branch.predicate,
            None => return self.jump(branch.predicate, distance(self.insts.len(), start)),
            Some(targets) => Some(self.pick_repeaters(position, targets, is_cut)),
        };
        if is_cut {
            return self.jump(again, distance(self.insts.len(), start));
        }
        self.control(BranchOp::While, again);
        self.aim(self.insts.len() - 1, start, None);
    }

    /// The test for the end of a loop, where lanes that are marked for `targets` have woken. If the
    /// loop is cut, no `if` is open, and the test is whether any lane at all goes back.
    fn pick_repeaters(
        &mut self,
        position: usize,
        mut targets: BTreeSet<usize>,
        is_cut: bool,
    ) -> Predicate {
        if is_cut && CLEAR_FLAG_BEFORE_ANY.is_on(self.program.platform) {
            let clear = mov(Dst::new(BRANCH_FLAG.place(), UW, 1), Imm::UW(0));
            self.insts.push(instruction(Lanes::ONE, clear));
        }
        self.test_marks(position);
        let repeats = Predicate::new(BRANCH_FLAG);
        // These have left an inner loop that ends just before this one.
        if targets.remove(&position) {
            let unmark = instruction(self.lanes(), self.set_marks(0));
            self.insts.push(eu::Inst { predicate: Some(repeats), ..unmark });
        }
        self.marked.entry(position + 1).or_default().extend(targets);
        match (is_cut, self.program.simd) {
            (false, _) => repeats,
            (true, 8) => Predicate { control: PredicateControl::Any8H, ..repeats },
            (true, _) => Predicate { control: PredicateControl::Any16H, ..repeats },
        }
    }

    /// At a cut, gives each loop around it a jump that leads further back.
    fn relay_loops(&mut self) {
        if !self.open.is_empty() {
            self.jump(None, jump_over(self.open.len()));
        }
        for level in 0..self.open.len() {
            let here = self.insts.len();
            let Construct::Loop { start, .. } = &mut self.open[level].construct else {
                unreachable!("no `if` is open at a cut");
            };
            let back = distance(here, std::mem::replace(start, here));
            self.jump(None, back);
        }
    }

    /// How far towards `target` a `jmpi` at `position` can go without passing lanes that wait.
    fn end_of_jump(&self, position: usize, target: usize) -> usize {
        let holds_lanes = |open: &&Open| match open.construct {
            Construct::If { .. } => true,
            Construct::Loop { diverges, is_cut, .. } => diverges || is_cut,
        };
        let end = self.open.iter().rfind(holds_lanes).map(|open| open.end);
        let cut = self.cuts.range(position + 1..).next().copied();
        end.into_iter().chain(cut).fold(target, usize::min)
    }

    /// How far towards `target` an `if` at `position` can reach, so that no jump lands inside it.
    fn end_of_if(&self, position: usize, target: usize) -> usize {
        let ends = self.open.last().map(|open| open.end).into_iter();
        ends.chain(self.jumps.keys().next().copied())
            .fold(self.end_of_jump(position, target), usize::min)
    }

    fn open_if(&mut self, stays: Predicate, end: usize) {
        let construct = Construct::If { start: self.insts.len(), otherwise: None };
        self.open.push(Open { construct, end });
        self.control(BranchOp::If, Some(stays));
    }

    /// Marks the lanes that pass `predicate`, of the branch at `position`, with `target`. They will
    /// wake at `stop`.
    fn mark(&mut self, position: usize, predicate: Option<Predicate>, target: usize, stop: usize) {
        let mut write = instruction(self.lanes(), self.set_marks(self.numbers[target]));
        match predicate {
            // Only the first bit of a plain jump's flag is set.
            Some(goes) if self.flow.wait(position).is_none() => {
                self.jump(Some(inverted(goes)), jump_over(1));
            }
            _ => write.predicate = predicate,
        }
        self.insts.push(write);
        self.marked.entry(stop).or_default().insert(target);
    }

    fn set_marks(&self, number: u16) -> Op {
        mov(Dst::new(self.marks, UW, 1), Imm::UW(number))
    }

    /// Sets the flag for the lanes that may run at `position`.
    fn test_marks(&mut self, position: usize) {
        self.uses_marks = true;
        let marks = RegSrc::new(self.marks, UW, Region::new(8, 8, 1));
        let sources = Sources::Two([marks.into(), Imm::UW(self.numbers[position]).into()]);
        let cond_mod = Some(CondMod { condition: Condition::Le, flag: BRANCH_FLAG });
        let null = Dst::new(Place::Null, UW, 1);
        let compare = eu::Alu { cond_mod, ..eu::Alu::new(AluOp::Cmp, null, sources) };
        let mut inst = instruction(self.lanes(), Op::Alu(compare));
        // Every part that has no `goto` needs this of a `cmp` to the null register.
        inst.hints.thread = Some(ThreadControl::Switch);
        self.insts.push(inst);
    }

    fn lanes(&self) -> Lanes {
        Lanes::active(0, self.program.simd)
    }

    fn jump(&mut self, predicate: Option<Predicate>, distance: i32) {
        let jump = instruction(Lanes::ONE, Op::Jump(Target::Offset(distance)));
        self.insts.push(eu::Inst { predicate, ..jump });
    }

    /// Emits a masked branch, which [`Self::aim`] completes.
    fn control(&mut self, op: BranchOp, predicate: Option<Predicate>) {
        let branch = eu::Branch { op, jip: 0, uip: None, branch_control: false };
        self.insts.push(eu::Inst { predicate, ..instruction(self.lanes(), Op::Branch(branch)) });
    }

    fn aim(&mut self, index: usize, jip: usize, uip: Option<usize>) {
        if let Op::Branch(branch) = &mut self.insts[index].op {
            (branch.jip, branch.uip) = (distance(index, jip), uip.map(|uip| distance(index, uip)));
        }
    }
}

/// The distance of a jump that passes `count` instructions.
fn jump_over(count: usize) -> i32 {
    distance(0, count + 1)
}

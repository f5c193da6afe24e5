//! Lays structured control flow out flat, and turns jump arguments into copies.

use cruller_hw::eu::Predicate;
use cruller_ir::{Block, CompileError, Exit, If, Loop, Region, Stmt, Value, ValueList};
use smallvec::SmallVec;

use super::{Selector, slot_type};
use crate::mir::{Branch, Inst, Label, Reg, inverted};

type RegList = SmallVec<[Reg; 4]>;

/// Where the jumps to an IR label go, and where they put their arguments.
pub struct Destination {
    label: Label,
    regs: RegList,
    is_block: bool,
    /// The constant arguments that are set at the end of the block, each after a label.
    late: Vec<(Label, ValueList)>,
}

/// The most constant results that thrifty code sets before a branch, and so holds in registers.
const MAX_EARLY_RESULTS: usize = 4;

impl<'a> Selector<'a> {
    pub(super) fn kernel(&mut self) -> Result<(), CompileError> {
        let end = self.label();
        self.region(&self.func.body, end)?;
        self.place(end);
        Ok(())
    }

    fn region(&mut self, region: &'a Region, end: Label) -> Result<(), CompileError> {
        for stmt in &region.stmts {
            match stmt {
                Stmt::Inst(inst) => self.inst(inst)?,
                Stmt::Block(block) => self.block(block, end)?,
                Stmt::If(branch) => self.conditional(branch, end)?,
            }
        }
        match &region.exit {
            Exit::Jump(jump) => {
                let Destination { label, ref regs, .. } = self.destinations[&jump.label];
                self.copy_all(&regs.clone(), &jump.args)?;
                self.branch(label, None, false);
            }
            Exit::Loop(repeat) => self.repeat(repeat, end)?,
            Exit::Return => self.branch(end, None, false),
        }
        Ok(())
    }

    fn branch(&mut self, target: Label, predicate: Option<Predicate>, divergent: bool) {
        self.program.insts.push(Inst::Branch(Branch { target, predicate, divergent }));
    }

    fn place(&mut self, label: Label) {
        self.program.insts.push(Inst::Label(label));
        self.flags.clear();
        self.private_addresses.clear();
        if self.loop_depth == 0 {
            self.pool.clear();
        }
    }

    /// Gives a block's results or a loop's parameters their registers.
    fn define_all(&mut self, values: &[Value]) -> RegList {
        let define = |&value: &Value| {
            let lanes = self.lanes(self.shapes.is_uniform(value));
            let reg = self.temp(lanes, slot_type(self.ty(value), false));
            self.define(value, reg);
            reg
        };
        values.iter().map(define).collect()
    }

    fn block(&mut self, block: &'a Block, end: Label) -> Result<(), CompileError> {
        let (label, regs) = (self.label(), self.define_all(&block.results));
        self.destinations.insert(
            block.label,
            Destination { label, regs: regs.clone(), is_block: true, late: Vec::new() },
        );
        self.region(&block.body, end)?;
        for (own, args) in self.destinations.remove(&block.label).into_iter().flat_map(|it| it.late)
        {
            self.place(own);
            self.copy_all(&regs, &args)?;
            self.branch(label, None, false);
        }
        self.place(label);
        Ok(())
    }

    fn conditional(&mut self, branch: &'a If, end: Label) -> Result<(), CompileError> {
        let divergent = !self.is_uniform(branch.cond);
        // Constant results can be set before the branch. The lanes that stay will set them again.
        if let Region { stmts, exit: Exit::Jump(jump) } = &branch.then
            && let Destination { mut label, ref regs, is_block: true, .. } =
                self.destinations[&jump.label]
            && stmts.is_empty()
            && jump.args.iter().all(|&arg| self.constant(arg).is_some())
        {
            if self.style.thrifty && regs.len() > MAX_EARLY_RESULTS {
                label = self.label();
                let late = (label, jump.args.clone());
                self.destinations.entry(jump.label).and_modify(|it| it.late.push(late));
            } else {
                self.copy_all(&regs.clone(), &jump.args)?;
            }
            let goes = self.predicate(branch.cond, self.program.simd);
            self.branch(label, Some(goes), divergent);
            return Ok(());
        }
        let otherwise = self.label();
        let skips = inverted(self.predicate(branch.cond, self.program.simd));
        self.branch(otherwise, Some(skips), divergent);
        self.region(&branch.then, end)?;
        self.place(otherwise);
        Ok(())
    }

    /// Lanes that want another iteration gather at the end of the loop, and go back together. A
    /// scalar parameter changes only then, since until then other lanes may still read it.
    fn repeat(&mut self, repeat: &'a Loop, end: Label) -> Result<(), CompileError> {
        let params = self.define_all(&repeat.params);
        self.copy_all(&params, &repeat.inits)?;
        let next: RegList = (params.iter())
            .map(|&param| match param.is_uniform() {
                true => self.temp(self.lanes(true), param.ty),
                false => param,
            })
            .collect();
        let (head, latch) = (self.label(), self.label());
        self.destinations.insert(
            repeat.label,
            Destination { label: latch, regs: next.clone(), is_block: false, late: Vec::new() },
        );

        let start = self.program.insts.len();
        self.place(head);
        self.loop_depth += 1;
        self.region(&repeat.body, end)?;
        self.loop_depth -= 1;
        self.place(latch);
        for (&param, &next) in params.iter().zip(&next).filter(|(param, _)| param.is_uniform()) {
            self.mov_to(self.lanes(true), param, next, false);
        }
        self.branch(head, None, false);
        if self.loop_depth == 0 {
            self.program.insts.splice(start..start, self.pool.hoisted.drain(..));
        }
        Ok(())
    }

    /// Copies each of `values` to its place in `regs`, all as if at once.
    fn copy_all(&mut self, regs: &[Reg], values: &[Value]) -> Result<(), CompileError> {
        let overwritten: rustc_hash::FxHashSet<_> = regs.iter().map(|reg| reg.var).collect();
        let (mut direct, mut staged) = (Vec::new(), Vec::new());
        for (&dst, &value) in regs.iter().zip(values) {
            if dst.is_uniform() && !self.is_uniform(value) {
                return Err(CompileError::Internal("a varying value reaches a scalar".into()));
            }
            let lanes = self.lanes(dst.is_uniform());
            match self.regs[value.index()] {
                Some(src) if src.var != dst.var && overwritten.contains(&src.var) => {
                    let stage = self.temp(lanes, dst.ty);
                    self.copy(lanes, stage, value);
                    staged.push((lanes, dst, stage));
                }
                _ => direct.push((lanes, dst, value)),
            }
        }
        direct.into_iter().for_each(|(lanes, dst, value)| self.copy(lanes, dst, value));
        staged.into_iter().for_each(|(lanes, dst, stage)| self.mov_to(lanes, dst, stage, false));
        Ok(())
    }
}

//! Makes a failing kernel smaller, one greedy edit at a time.
//!
//! An edit may make a kernel undefined, which the evaluator notices. None makes a uniform
//! condition vary, so barriers stay convergent.

use std::mem::take;

use crate::ast::{Block, Expr, Kind, Place, Program, Statement};

/// Counts down to the edit that is wanted.
struct Countdown(usize);

impl Countdown {
    /// Passes one possible edit, and says whether it is the one.
    fn reached(&mut self) -> bool {
        let reached = self.0 == 0;
        self.0 = self.0.wrapping_sub(1);
        reached
    }
}

/// Makes the edit that the countdown ends at, if it is in this block and not in a nested one.
type Edit = fn(&mut Block, &mut Countdown) -> bool;

/// Removes a run of statements: long ones first, and from the end, where the readers are.
fn remove_statements(block: &mut Block, countdown: &mut Countdown) -> bool {
    for length in [32, 8, 3, 1] {
        for end in (length..=block.len()).rev().step_by(length) {
            if countdown.reached() {
                block.drain(end - length..end);
                return true;
            }
        }
    }
    false
}

fn jumps_out(block: &mut Block) -> bool {
    block.iter_mut().any(|statement| {
        matches!(statement, Statement::Break | Statement::Continue)
            || statement.blocks().into_iter().any(jumps_out)
    })
}

/// Replaces a statement by one of its blocks.
fn unwrap_block(block: &mut Block, countdown: &mut Countdown) -> bool {
    for index in 0..block.len() {
        let is_if = matches!(block[index], Statement::If(..));
        for inner in block[index].blocks() {
            // A `break` or `continue` must not come to mean an outer, convergent loop.
            if (is_if || !jumps_out(inner)) && countdown.reached() {
                let inner = take(inner);
                block.splice(index..=index, inner);
                return true;
            }
        }
    }
    false
}

fn index_of(place: &mut Place) -> Option<&mut Expr> {
    match place {
        Place::Element(_, index) => Some(index),
        Place::Pointee(_) => None,
    }
}

/// Replaces an expression, or a part of it, by a constant or an operand.
fn simplify(expr: &mut Expr, countdown: &mut Countdown) -> bool {
    if matches!(expr.kind, Kind::Constant(_)) {
        return false;
    }
    let constant = Expr::constant(expr.ty, 1);
    let operands = expr.operands.iter().filter(|operand| operand.ty == expr.ty);
    let simpler = [&constant].into_iter().chain(operands).find(|_| countdown.reached()).cloned();
    if let Some(simpler) = simpler {
        *expr = simpler;
        return true;
    }
    let index = if let Kind::Load(place) = &mut expr.kind { index_of(place) } else { None };
    expr.operands.iter_mut().chain(index).any(|part| simplify(part, countdown))
}

fn simplify_expressions(block: &mut Block, countdown: &mut Countdown) -> bool {
    block.iter_mut().rev().any(|statement| {
        let (place, values) = match statement {
            Statement::Assign(place, value)
            | Statement::AssignLane(place, _, value)
            | Statement::Collective(place, _, value)
            | Statement::AtomicAdd(place, value) => (Some(place), vec![value]),
            Statement::Point(_, place) => (Some(place), Vec::new()),
            Statement::Exchange { to, value, from } => (Some(to), vec![value, from]),
            Statement::If(value, ..)
            | Statement::Switch(value, _)
            | Statement::For { bound: value, .. } => (None, vec![value]),
            _ => (None, Vec::new()),
        };
        values.into_iter().chain(place.and_then(index_of)).any(|expr| simplify(expr, countdown))
    })
}

fn edit_anywhere(block: &mut Block, edit: Edit, countdown: &mut Countdown) -> bool {
    edit(block, countdown)
        || block
            .iter_mut()
            .flat_map(Statement::blocks)
            .any(|inner| edit_anywhere(inner, edit, countdown))
}

/// A program that no single edit makes smaller while it still `fails`.
pub fn shrink(mut program: Program, mut fails: impl FnMut(&Program) -> bool) -> Program {
    let mut progress = true;
    while take(&mut progress) {
        for edit in [remove_statements, unwrap_block, remove_statements, simplify_expressions] {
            let mut skipped = 0;
            loop {
                let mut candidate = program.clone();
                if !edit_anywhere(&mut candidate.body, edit, &mut Countdown(skipped)) {
                    break;
                } else if fails(&candidate) {
                    (program, progress) = (candidate, true);
                } else {
                    skipped += 1;
                }
            }
        }
    }
    program
}

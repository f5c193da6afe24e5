//! Exchanges the ids along X and Y, if lanes are to run along Y. See [`Plan::is_swapped`].

use cruller_ir::{CompileError, Function, Op, Rewrite, rewrite};

use crate::plan::Plan;

/// Runs the pass.
pub fn run(func: &mut Function, plan: &Plan) -> Result<bool, CompileError> {
    Ok(plan.is_swapped
        && rewrite(func, |b, inst| {
            let swapped = match inst.op {
                Op::LocalId(axis) => Op::LocalId(plan.launch_axis(axis)),
                Op::GroupId(axis) => Op::GroupId(plan.launch_axis(axis)),
                Op::GlobalId(axis) => Op::GlobalId(plan.launch_axis(axis)),
                _ => return Rewrite::Keep,
            };
            b.emit(b.ty(inst.results[0]), swapped).into()
        }))
}

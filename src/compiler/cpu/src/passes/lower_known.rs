//! Replaces the launch values that are known with constants.

use cruller_ir::{CompileError, Function, Op, Rewrite, rewrite};

use crate::plan::Plan;

/// Runs the pass.
pub fn run(func: &mut Function, plan: &Plan) -> Result<bool, CompileError> {
    Ok(rewrite(func, |b, inst| {
        let known = match inst.op {
            Op::Param(param) => plan.known.param(param),
            Op::LocalId(axis) if plan.size[axis.index()] == Some(1) && !plan.is_flat() => Some(0),
            Op::SubGroupSize => plan.sub_group.map(u64::from),
            _ => None,
        };
        known.map_or(Rewrite::Keep, |bits| b.values.constant(b.ty(inst.results[0]), bits).into())
    }))
}

//! Makes a work-item's ids from its place in a fused or flat tile. See [`Plan`].

use cruller_binary::{Axis, Param};
use cruller_ir::BinaryOp::{DivU, RemU};
use cruller_ir::{Builder, CompileError, Function, Op, Rewrite, Type, Value, rewrite};

use crate::plan::Plan;

/// Runs the pass.
pub fn run(func: &mut Function, plan: &Plan) -> Result<bool, CompileError> {
    Ok(rewrite(func, |b, inst| match inst.op {
        Op::LocalId(axis) if plan.is_fused => group_and_place(b, plan, axis).1.into(),
        Op::LocalId(axis) if plan.is_flat => place(b, plan, axis).into(),
        Op::GroupId(axis) if plan.is_fused => {
            let first = b.emit(Type::I32, Op::GroupId(axis));
            let (later, _) = group_and_place(b, plan, axis);
            b.add(first, later).into()
        }
        Op::GlobalId(axis) if plan.is_flat => {
            let narrow = [b.emit(Type::I32, Op::GroupId(axis)), place(b, plan, axis)];
            let [group, place] = narrow.map(|id| b.resize_unsigned(Type::I64, id));
            let size = b.param(Type::I64, Param::LocalSize(axis));
            let offset = b.param(Type::I64, Param::GlobalOffset(axis));
            let before = b.mul(group, size);
            let origin = b.add(offset, before);
            b.add(origin, place).into()
        }
        _ => Rewrite::Keep,
    }))
}

/// The work-item's place in its tile.
fn place(b: &mut Builder, plan: &Plan, axis: Axis) -> Value {
    let Some(width) = plan.size[0].filter(|_| plan.is_flat && axis != Axis::Z) else {
        return b.emit(Type::I32, Op::LocalId(axis));
    };
    let flat = b.emit(Type::I32, Op::LocalId(Axis::X));
    let (y, x) = divide(b, flat, width);
    if axis == Axis::X { x } else { y }
}

/// Which group of a fused tile the work-item is in, and its place in that group.
fn group_and_place(b: &mut Builder, plan: &Plan, axis: Axis) -> (Value, Value) {
    let place = place(b, plan, axis);
    if let Some(size) = plan.known.param(Param::LocalSize(axis)) {
        return divide(b, place, size as u32);
    }
    let size = b.param(Type::I32, Param::LocalSize(axis));
    (b.binary(DivU, place, size), b.binary(RemU, place, size))
}

/// The quotient and remainder. A divisor of 1 has to vanish, or the id would not be seen as linear.
fn divide(b: &mut Builder, number: Value, divisor: u32) -> (Value, Value) {
    if divisor == 1 {
        return (number, b.int(Type::I32, 0));
    }
    (b.binary_imm(DivU, number, divisor.into()), b.binary_imm(RemU, number, divisor.into()))
}

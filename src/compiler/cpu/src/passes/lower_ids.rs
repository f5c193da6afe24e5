//! Makes a work-item's ids from its place in a fused or flat tile. See [`Plan`].

use cruller_binary::{Axis, Param};
use cruller_ir::BinaryOp::{DivU, RemU};
use cruller_ir::{Builder, CompileError, Function, Op, Rewrite, Type, Value, rewrite};

use crate::plan::Plan;

/// Runs the pass.
pub fn run(func: &mut Function, plan: &Plan) -> Result<bool, CompileError> {
    Ok(rewrite(func, |b, inst| match inst.op {
        Op::LocalId(axis) if plan.is_fused => group_and_place(b, plan, axis).1.into(),
        Op::LocalId(axis) if plan.is_flat() => place(b, plan, axis).into(),
        Op::GroupId(axis) if plan.is_fused => {
            let first = b.emit(Type::I32, Op::GroupId(axis));
            let (later, _) = group_and_place(b, plan, axis);
            b.add(first, later).into()
        }
        Op::GlobalId(axis) if plan.is_flat() => {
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
    if axis.index() >= plan.row_axes() {
        return b.emit(Type::I32, Op::LocalId(axis));
    }
    let mut rest = b.emit(Type::I32, Op::LocalId(Axis::X));
    for inner in Axis::ALL.into_iter().take(plan.row_axes() - 1) {
        let (outer, place) = divide(b, rest, inner, plan.size[inner.index()]);
        if inner == axis {
            return place;
        }
        rest = outer;
    }
    rest
}

/// Which group of a fused tile the work-item is in, and its place in that group.
fn group_and_place(b: &mut Builder, plan: &Plan, axis: Axis) -> (Value, Value) {
    let place = place(b, plan, axis);
    divide(b, place, axis, plan.known.param(Param::LocalSize(axis)).map(|size| size as u32))
}

/// The quotient and remainder by `known`, or else by the local size along `axis`. A divisor of 1
/// has to vanish, or the id would not be seen as linear.
fn divide(b: &mut Builder, number: Value, axis: Axis, known: Option<u32>) -> (Value, Value) {
    let divisor = match known {
        Some(1) => return (number, b.int(Type::I32, 0)),
        Some(size) => b.int(Type::I32, size.into()),
        None => b.param(Type::I32, Param::LocalSize(axis)),
    };
    (b.binary(DivU, number, divisor), b.binary(RemU, number, divisor))
}

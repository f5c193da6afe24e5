//! The shape of an instruction's results, from the shapes of its operands.

use super::{Lanes, Shape, Shapes};
use crate::{BinaryOp, Conversion, Inst, Op, Space, Type, Value, Values};

/// A uniform or linear shape, with uniform as the stride 0.
#[derive(Clone, Copy)]
struct Step {
    stride: i64,
    exact: bool,
}

impl Step {
    fn of(shape: Shape) -> Option<Self> {
        match shape {
            Shape::Uniform => Some(Self { stride: 0, exact: true }),
            Shape::Linear { stride, exact } => Some(Self { stride, exact }),
            Shape::Varying => None,
        }
    }

    fn shape(self, ty: Type) -> Shape {
        match (ty.signed(self.stride.cast_unsigned()), self.exact) {
            (0, true) => Shape::Uniform,
            (0, false) => Shape::Varying,
            (stride, exact) => Shape::Linear { stride, exact },
        }
    }

    fn plus(self, other: Self) -> Self {
        Self { stride: self.stride.wrapping_add(other.stride), exact: self.exact && other.exact }
    }

    fn times(self, factor: i64) -> Self {
        Self { stride: self.stride.wrapping_mul(factor), ..self }
    }

    fn likely(self) -> Self {
        Self { exact: false, ..self }
    }
}

/// The shape of every result of `inst`, which has at least one.
pub fn shape(inst: &Inst, values: &Values, lanes: &Lanes, shapes: &Shapes) -> Shape {
    let ty = values.ty(inst.results[0]);
    match &inst.op {
        Op::LocalId(axis) => lanes.local_id[axis.index()],
        Op::GroupId(axis) => lanes.group_id[axis.index()],
        Op::GlobalId(axis) => lanes.global_id[axis.index()],
        &Op::Shuffle(value, _) if shapes.is_uniform(value) => Shape::Uniform,
        Op::SubGroupLane | Op::Ballot(_) | Op::Shuffle(..) if !lanes.in_step => Shape::Varying,
        Op::Load(access) if access.volatile && !lanes.in_step => Shape::Varying,
        Op::SubGroupLane => Shape::COUNTING,
        Op::Ballot(_) => Shape::Uniform,
        &Op::Shuffle(_, lane) if shapes.is_uniform(lane) => Shape::Uniform,
        Op::Atomic(..) | Op::CompareExchange { .. } | Op::BlockLoad(_) => Shape::Varying,
        Op::Load(access) if values.ty(access.ptr) == Type::Ptr(Space::Private) => Shape::Varying,
        op if op.operands().into_iter().all(|value| shapes.is_uniform(value)) => Shape::Uniform,
        _ if ty.is_float() || ty == Type::Bool => Shape::Varying,
        &Op::Select(cond, a, b) if shapes.is_uniform(cond) => shapes.of(a).either(shapes.of(b)),
        op => step(op, values, shapes).map_or(Shape::Varying, |step| step.shape(ty)),
    }
}

fn step(op: &Op, values: &Values, shapes: &Shapes) -> Option<Step> {
    let of = |value: Value| Step::of(shapes.of(value));
    let count = |value: Value| values.as_const(value).filter(|&count| count < 63);
    Some(match *op {
        Op::Binary(BinaryOp::Add, a, b) | Op::PtrAdd(a, b) => of(a)?.plus(of(b)?),
        Op::Binary(BinaryOp::Sub, a, b) => of(a)?.plus(of(b)?.times(-1)),
        Op::Binary(BinaryOp::Mul, a, b) => of(a)?.times(values.as_signed(b)?),
        Op::Binary(BinaryOp::Shl, a, b) => of(a)?.times(1 << count(b)?),
        Op::Binary(BinaryOp::Xor, a, b) if values.as_signed(b) == Some(-1) => of(a)?.times(-1),
        Op::Binary(BinaryOp::ShrS | BinaryOp::ShrU, a, b) => {
            let (stride, count) = (of(a)?.stride, count(b)?);
            let divides = u64::from(stride.trailing_zeros()) >= count;
            divides.then_some(Step { stride: stride >> count, exact: false })?
        }
        Op::Binary(BinaryOp::MinS | BinaryOp::MinU | BinaryOp::MaxS | BinaryOp::MaxU, a, b) => {
            match (shapes.is_uniform(a), shapes.is_uniform(b)) {
                (_, true) => of(a)?.likely(),
                (true, _) => of(b)?.likely(),
                _ => return None,
            }
        }
        Op::Convert(Conversion::Truncate | Conversion::Bitcast, a) => of(a)?,
        Op::Convert(Conversion::ZeroExtend | Conversion::SignExtend, a) => of(a)?.likely(),
        _ => return None,
    })
}

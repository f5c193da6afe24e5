//! Unrolls loops in which each work-item walks along a row of its own, as in a matrix times a
//! vector. `opt_combine` then makes one wide access of what were several gathers.
//!
//! Each iteration first works out whether the loop goes on for the next few. If so, it runs them
//! with no test in between, and otherwise it runs one.

use std::collections::HashMap;

use cruller_ir::analysis::{Lanes, Shape, Shapes};
use cruller_ir::{
    BinaryOp, Builder, CompileError, Conversion, Exit, Function, Inst, Jump, Loop, Op, Region,
    Space, Stmt, Type, Value, ValueList, Values,
};

use crate::plan::Plan;

/// The bytes that a lane should load at once.
const BLOCK_BYTES: u32 = 16;
const MAX_COPIES: u32 = 8;
/// The most statements in an unrolled body.
const SIZE_LIMIT: usize = 400;

/// Runs the pass.
pub fn run(func: &mut Function, plan: &Plan) -> Result<bool, CompileError> {
    if !plan.known.small_memory {
        return Ok(false);
    }
    let shapes = Shapes::analyse(func, &Lanes::ROW);
    Ok(region(&mut func.values, &mut func.body, &shapes))
}

fn region(values: &mut Values, region: &mut Region, shapes: &Shapes) -> bool {
    let mut changed = false;
    for child in region.children_mut() {
        changed |= self::region(values, child, shapes);
    }
    if let Exit::Loop(repeat) = &mut region.exit
        && let Some(body) = Body::of(repeat, shapes)
        && let Some(copies) = body.copies(values, shapes)
        && let Some(stmts) = body.unroll(values, copies)
    {
        repeat.body.stmts.splice(..0, stmts);
        changed = true;
    }
    changed
}

/// A loop of instructions and one uniform way out.
struct Body<'a> {
    repeat: &'a Loop,
    ends: Value,
    leave: &'a Jump,
    again: &'a Jump,
}

/// What stands for each value in one copy of a body. `None` is not computed there.
type Copy = HashMap<Value, Option<Value>>;

fn lookup(copy: &Copy, value: Value) -> Option<Value> {
    copy.get(&value).copied().unwrap_or(Some(value))
}

impl<'a> Body<'a> {
    fn of(repeat: &'a Loop, shapes: &Shapes) -> Option<Self> {
        let (Stmt::If(test), insts) = repeat.body.stmts.split_last()? else { return None };
        let (Exit::Jump(leave), Exit::Jump(again)) = (&test.then.exit, &repeat.body.exit) else {
            return None;
        };
        let is_plain =
            |stmt: &Stmt| matches!(stmt, Stmt::Inst(inst) if !matches!(inst.op, Op::Barrier(_)));
        let is_simple = insts.iter().all(is_plain) && test.then.stmts.is_empty();
        (is_simple && again.label == repeat.label && shapes.is_uniform(test.cond)).then_some(Self {
            repeat,
            ends: test.cond,
            leave,
            again,
        })
    }

    fn insts(&self) -> impl Iterator<Item = &'a Inst> {
        self.repeat.body.stmts.iter().filter_map(|stmt| match stmt {
            Stmt::Inst(inst) => Some(inst),
            _ => None,
        })
    }

    /// How many iterations make a block of some lane's row, if one has a row.
    fn copies(&self, values: &Values, shapes: &Shapes) -> Option<u32> {
        let steps = self.steps(values);
        let walked = self.insts().filter_map(|inst| {
            let (access, components) = match &inst.op {
                Op::Load(access) => (access, &inst.results),
                Op::Store(access, stored) => (access, stored),
                _ => return None,
            };
            let bytes = values.ty(components[0]).bytes() * components.len() as u32;
            let is_apart = match shapes.of(access.ptr) {
                Shape::Uniform => false,
                Shape::Linear { stride, .. } => stride.unsigned_abs() >= BLOCK_BYTES.into(),
                Shape::Varying => values.ty(access.ptr) != Type::Ptr(Space::Private),
            };
            (is_apart && steps.get(&access.ptr) == Some(&Some(bytes.into()))).then_some(bytes)
        });
        let copies = (BLOCK_BYTES / walked.min()?).min(MAX_COPIES);
        (copies > 1 && copies as usize * self.repeat.body.stmts.len() <= SIZE_LIMIT)
            .then_some(copies)
    }

    /// What each iteration adds to the loop's values, where that is a constant.
    fn steps(&self, values: &Values) -> HashMap<Value, Option<i64>> {
        let increment = |param: Value, next: Value| match self
            .insts()
            .find(|inst| inst.results.contains(&next))?
            .op
        {
            Op::Binary(BinaryOp::Add, a, b) | Op::PtrAdd(a, b) if a == param => values.as_signed(b),
            _ => None,
        };
        let params = self.repeat.params.iter().zip(&self.again.args);
        let mut steps: HashMap<_, _> =
            params.map(|(&param, &next)| (param, increment(param, next))).collect();
        for inst in self.insts() {
            let of = |value| steps.get(&value).copied().unwrap_or(Some(0));
            let step = || match inst.op {
                Op::Binary(BinaryOp::Add, a, b) | Op::PtrAdd(a, b) => of(a)?.checked_add(of(b)?),
                Op::Binary(BinaryOp::Shl, a, b) => of(a)?.checked_shl(values.as_const(b)? as u32),
                Op::Binary(BinaryOp::Mul, a, b) => of(a)?.checked_mul(values.as_signed(b)?),
                Op::Convert(
                    Conversion::SignExtend | Conversion::ZeroExtend | Conversion::Truncate,
                    a,
                ) => of(a),
                _ => None,
            };
            let step = step();
            steps.extend(inst.results.iter().map(|&result| (result, step)));
        }
        steps
    }

    /// Emits the instructions of one iteration that `wanted` picks and whose operands exist.
    fn emit(&self, b: &mut Builder, previous: Option<&Copy>, wanted: fn(&Op) -> bool) -> Copy {
        let params = self.repeat.params.iter().zip(&self.again.args);
        let mut copy: Copy = match previous {
            Some(previous) => {
                params.map(|(&param, &next)| (param, lookup(previous, next))).collect()
            }
            None => Copy::new(),
        };
        for inst in self.insts() {
            let (mut op, mut is_ready) = (inst.op.clone(), wanted(&inst.op));
            op.map_operands(|operand| {
                is_ready &= lookup(&copy, operand).is_some();
                lookup(&copy, operand).unwrap_or(operand)
            });
            let results: ValueList =
                inst.results.iter().map(|&old| b.values.fresh(b.ty(old))).collect();
            copy.extend(
                inst.results
                    .iter()
                    .zip(&results)
                    .map(|(&old, &new)| (old, is_ready.then_some(new))),
            );
            if is_ready {
                b.stmts.push(Stmt::Inst(Inst { results, op }));
            }
        }
        copy
    }

    /// The statements to put before the body, if its end can be foreseen.
    fn unroll(&self, values: &mut Values, copies: u32) -> Option<Vec<Stmt>> {
        let mut b = Builder::new(values);
        let (mut ahead, mut ends_early) = (None, b.int(Type::Bool, 0));
        for _ in 1..copies {
            let copy = self.emit(&mut b, ahead.as_ref(), Op::is_pure);
            ends_early = b.or(ends_early, lookup(&copy, self.ends)?);
            ahead = Some(copy);
        }
        let goes_on = b.not(ends_early);
        b.exit_if(goes_on, |b| {
            let first = self.emit(b, None, |_| true);
            let last =
                (1..copies).fold(first, |previous, _| self.emit(b, Some(&previous), |_| true));
            let current = |value| lookup(&last, value).expect("a whole copy has every value");
            let jump = |to: &Jump| {
                Exit::Jump(Jump {
                    label: to.label,
                    args: to.args.iter().map(|&arg| current(arg)).collect(),
                })
            };
            b.exit_if(current(self.ends), |_| jump(self.leave));
            jump(self.again)
        });
        Some(b.stmts)
    }
}

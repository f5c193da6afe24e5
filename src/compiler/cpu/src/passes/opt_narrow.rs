//! Rewrites each address as `root + sext(offset) + constant`, with a 32-bit offset.
//!
//! Where every memory object is below 2 GiB, the distance between two addresses in one of them
//! follows from its low 32 bits. Those can be computed without the widenings that hide whether an
//! index is linear, and a vector of them is half the size. Local addresses have 32 bits anyway, and
//! only get their constant split off. A pointer that was made from data keeps its 64 bits: with
//! shared virtual memory, it may point into an object of any size.
//!
//! The pass gives every integer and pointer a 32-bit twin; `opt_dce` removes the unused ones.

use std::collections::HashMap;

use crate::defs::MAX_DISPLACEMENT;
use crate::plan::Plan;
use cruller_ir::BinaryOp::{Add, And, Mul, Or, Shl, Sub, Xor};
use cruller_ir::Conversion::{Bitcast, SignExtend, Truncate, ZeroExtend};
use cruller_ir::analysis::{Root, Roots};
use cruller_ir::{
    Builder, CompileError, Exit, Function, Label, Op, Region, Stmt, Type, Value, ValueList, Values,
};

/// Runs the pass.
pub fn run(func: &mut Function, plan: &Plan) -> Result<bool, CompileError> {
    if plan.known.small_memory {
        let mut walk =
            Walk { plan, roots: Roots::analyse(func), lows: HashMap::new(), twins: HashMap::new() };
        walk.region(&mut func.values, &mut func.body);
    }
    Ok(plan.known.small_memory)
}

/// The low 32 bits of an integer, or of a pointer's offset from its root, as a sum.
#[derive(Clone, Copy, Default)]
struct Low {
    variable: Option<Value>,
    constant: i32,
}

impl From<Value> for Low {
    fn from(variable: Value) -> Self {
        Self { variable: Some(variable), constant: 0 }
    }
}

impl Low {
    fn value(self, b: &mut Builder) -> Value {
        match self.variable {
            None => b.int(Type::I32, self.constant.into()),
            Some(variable) if self.constant == 0 => variable,
            Some(variable) => b.binary_imm(Add, variable, self.constant.into()),
        }
    }

    fn plus(self, b: &mut Builder, other: Self) -> Self {
        let variable =
            [self.variable, other.variable].into_iter().flatten().reduce(|x, y| b.add(x, y));
        Self { variable, constant: self.constant.wrapping_add(other.constant) }
    }

    fn minus(self, b: &mut Builder, other: Self) -> Self {
        let variable = match other.variable {
            Some(subtrahend) => {
                let minuend = Self { constant: 0, ..self }.value(b);
                Some(b.sub(minuend, subtrahend))
            }
            None => self.variable,
        };
        Self { variable, constant: self.constant.wrapping_sub(other.constant) }
    }

    fn times(self, b: &mut Builder, factor: i32) -> Self {
        let variable = self.variable.map(|variable| b.binary_imm(Mul, variable, factor.into()));
        Self { variable, constant: self.constant.wrapping_mul(factor) }
    }
}

struct Walk<'a> {
    plan: &'a Plan,
    roots: Roots,
    lows: HashMap<Value, Low>,
    /// The places, among each label's values, of those that have a twin.
    twins: HashMap<Label, Vec<usize>>,
}

impl Walk<'_> {
    fn low(&self, b: &mut Builder, value: Value) -> Low {
        match (self.lows.get(&value), b.ty(value), b.values.as_const(value)) {
            (Some(&low), ..) => low,
            (_, ty, _) if ty.is_address() => Low::default(),
            (.., Some(bits)) => Low { variable: None, constant: bits as i32 },
            (_, Type::I64, _) => b.convert(Truncate, Type::I32, value).into(),
            _ => b.bitcast(Type::I32, value).into(),
        }
    }

    fn low_value(&self, b: &mut Builder, value: Value) -> Value {
        self.low(b, value).value(b)
    }

    fn has_param_root(&self, value: Value) -> bool {
        matches!(self.roots.of(value), Root::Param(_))
    }

    /// The twin of `result`, if `op` gives a better one than truncation.
    fn twin(&self, b: &mut Builder, op: &Op, result: Value) -> Option<Low> {
        let ty = b.ty(result);
        if ty.is_float() || ty.bits() < 32 {
            return None;
        }
        Some(match *op {
            Op::Binary(Add, x, y) | Op::PtrAdd(x, y) => {
                let (x, y) = (self.low(b, x), self.low(b, y));
                x.plus(b, y)
            }
            Op::Binary(Sub, x, y) => {
                let (x, y) = (self.low(b, x), self.low(b, y));
                x.minus(b, y)
            }
            Op::Binary(op @ (Mul | Shl), x, y) if let Some(number) = b.values.as_const(y) => {
                let factor = if op == Mul { number } else { 1 << (number % u64::from(ty.bits())) };
                self.low(b, x).times(b, factor as i32)
            }
            Op::Binary(op @ (Mul | And | Or | Xor), x, y) if ty == Type::I64 => {
                let (x, y) = (self.low_value(b, x), self.low_value(b, y));
                b.binary(op, x, y).into()
            }
            Op::Select(cond, x, y) if ty == Type::I64 || self.has_param_root(result) => {
                let (x, y) = (self.low_value(b, x), self.low_value(b, y));
                b.select(cond, x, y).into()
            }
            Op::Convert(conversion @ (SignExtend | ZeroExtend), x) if b.ty(x).bits() < 32 => {
                (ty == Type::I64).then(|| b.convert(conversion, Type::I32, x))?.into()
            }
            Op::Convert(SignExtend | ZeroExtend | Truncate, x) => self.low(b, x),
            Op::Convert(Bitcast, x) if ty.bits() == 32 && !b.ty(x).is_float() => self.low(b, x),
            _ => return None,
        })
    }

    fn address(&self, b: &mut Builder, ptr: Value) -> Value {
        let (ty, Some(&low)) = (b.ty(ptr), self.lows.get(&ptr)) else { return ptr };
        let origin = match self.roots.of(ptr) {
            Root::Param(param) => Some(param),
            Root::Opaque(_) => None,
        };
        if ty.is_address() && !self.plan.is_in_small_memory(origin) {
            return ptr;
        }
        let is_near = u64::from(low.constant.unsigned_abs()) <= MAX_DISPLACEMENT;
        let displacement = if is_near { low.constant } else { 0 };
        let offset = Low { constant: low.constant - displacement, ..low }.value(b);
        let root = ty.is_address().then(|| match self.roots.of(ptr) {
            Root::Param(param) => b.param(ty, param),
            Root::Opaque(root) => root,
        });
        let base = match root {
            Some(root) if b.values.as_const(offset) == Some(0) => root,
            Some(root) => b.ptr_add(root, offset),
            None => b.bitcast(ty, offset),
        };
        let displacement = b.int(ty.as_int(), displacement.into());
        b.ptr_add(base, displacement)
    }

    /// Adds twins to the values that jumps to `label` define.
    fn add_twins(&mut self, values: &mut Values, label: Label, defined: &mut ValueList) {
        let wanted = |&place: &usize| {
            values.ty(defined[place]) == Type::I64 || self.has_param_root(defined[place])
        };
        let places: Vec<_> = (0..defined.len()).filter(wanted).collect();
        for &place in &places {
            let twin = values.fresh(Type::I32);
            self.lows.insert(defined[place], twin.into());
            defined.push(twin);
        }
        self.twins.insert(label, places);
    }

    fn pass_twins(&self, b: &mut Builder, label: Label, args: &mut ValueList) {
        for &place in &self.twins[&label] {
            args.push(self.low_value(b, args[place]));
        }
    }

    fn region(&mut self, values: &mut Values, region: &mut Region) {
        let mut b = Builder::new(values);
        for mut stmt in std::mem::take(&mut region.stmts) {
            match &mut stmt {
                Stmt::Inst(inst) => match &mut inst.op {
                    Op::Load(access) | Op::Store(access, _) => {
                        access.ptr = self.address(&mut b, access.ptr);
                    }
                    Op::Atomic(_, ptr, _) | Op::CompareExchange { ptr, .. } => {
                        *ptr = self.address(&mut b, *ptr);
                    }
                    op if op.is_pure() => {
                        let twin = self.twin(&mut b, op, inst.results[0]);
                        self.lows.extend(twin.map(|twin| (inst.results[0], twin)));
                    }
                    _ => {}
                },
                Stmt::Block(block) => {
                    self.add_twins(b.values, block.label, &mut block.results);
                    self.region(b.values, &mut block.body);
                }
                Stmt::If(branch) => self.region(b.values, &mut branch.then),
            }
            b.stmts.push(stmt);
        }
        match &mut region.exit {
            Exit::Jump(jump) => self.pass_twins(&mut b, jump.label, &mut jump.args),
            Exit::Loop(repeat) => {
                self.add_twins(b.values, repeat.label, &mut repeat.params);
                self.pass_twins(&mut b, repeat.label, &mut repeat.inits);
                self.region(b.values, &mut repeat.body);
            }
            Exit::Return => {}
        }
        region.stmts = b.stmts;
    }
}

//! Takes the constants out of 32-bit addresses that differ in nothing else.
//!
//! `(i + 1) * 4` and `(i + 2) * 4` become `i * 4 + 4` and `i * 4 + 8`. Each then costs one sum, and
//! `opt_merge` sees that they are neighbours. Offsets wrap, so this is exact. As in `opt_offsets`,
//! the new form is written beside the old, and what nothing reads is dead code.

use cruller_binary::Param;
use cruller_ir::BinaryOp::{Add, Mul, Shl, Sub};
use cruller_ir::Type::{I32, I64};
use cruller_ir::{
    BinaryOp, Builder, Conversion, Function, Op, Rewrite, Space, Type, Value, Values, rewrite,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// An expression with no constant term. Equal ones have one number.
type Id = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Term {
    Value(Value),
    Binary(BinaryOp, Id, Id),
}

/// A value as an expression, if it has one, plus a constant.
#[derive(Clone, Copy)]
struct Sum {
    term: Option<Id>,
    constant: u32,
}

/// Runs the pass.
pub fn run(func: &mut Function) -> bool {
    let mut sums = Sums::default();
    let offsets = BufferOffsets::of(func);
    // The different addresses that have each expression.
    let mut users: FxHashMap<Id, FxHashSet<Value>> = FxHashMap::default();
    func.body.for_each_inst(&mut |inst| match inst.op {
        Op::Load(access) | Op::Store(access, _) => {
            let is_local = func.values.ty(access.ptr) == Type::Ptr(Space::Local);
            let address = offsets.get(access.ptr).map(|(_, offset)| offset);
            if let Some(address) = address.or(is_local.then_some(access.ptr))
                && let Some(term) = sums.of(&func.values, address).term
            {
                users.entry(term).or_default().insert(address);
            }
        }
        ref op => {
            if let Some((op, a, b)) = linear(&func.values, op) {
                sums.define(&func.values, inst.results[0], op, [a, b]);
            }
        }
    });
    users.retain(|_, addresses| addresses.len() > 1);
    let shared: FxHashSet<Value> = users.into_values().flatten().collect();
    let mut bare = Bare { sums, values: FxHashMap::default() };
    !shared.is_empty()
        && rewrite(func, |b, inst| {
            if let Some((op, x, y)) = linear(b.values, &inst.op) {
                bare.define(b, inst.results[0], op, [x, y]);
            }
            let mut op = inst.op.clone();
            let (Op::Load(access) | Op::Store(access, _)) = &mut op else { return Rewrite::Keep };
            let (buffer, address) = match offsets.get(access.ptr) {
                Some((buffer, offset)) => (Some(buffer), offset),
                None => (None, access.ptr),
            };
            if !shared.contains(&address) {
                return Rewrite::Keep;
            }
            let (term, constant) = (bare.of(b, address), bare.sums.of(b.values, address).constant);
            let constant = b.int(I32, constant.into());
            access.ptr = match buffer {
                Some(buffer) => offset_into(b, buffer, term, constant),
                None => {
                    let start = b.bitcast(b.ty(address), term);
                    b.ptr_add(start, constant)
                }
            };
            // The results keep their names, by which the analysis knows them.
            b.push(inst.results.clone(), op);
            Rewrite::With(inst.results.clone())
        })
}

/// The pointer that is the sum of two dwords into `buffer`, in the form that `opt_offsets` gives.
pub fn offset_into(b: &mut Builder, buffer: Value, term: Value, constant: Value) -> Value {
    let offset = b.add(term, constant);
    let offset = b.resize_unsigned(I64, offset);
    b.ptr_add(buffer, offset)
}

/// The buffer and the 32-bit offset of each pointer that `opt_offsets` has made.
pub struct BufferOffsets(FxHashMap<Value, (Value, Value)>);

impl BufferOffsets {
    pub fn of(func: &Function) -> Self {
        let (mut buffers, mut lows) = (FxHashSet::default(), FxHashMap::default());
        let mut found = FxHashMap::default();
        func.body.for_each_inst(&mut |inst| match inst.op {
            Op::Param(Param::Buffer { .. } | Param::ConstantData | Param::ValueBytes { .. }) => {
                buffers.insert(inst.results[0]);
            }
            Op::Convert(Conversion::ZeroExtend, low) if func.values.ty(low) == I32 => {
                lows.insert(inst.results[0], low);
            }
            Op::PtrAdd(buffer, offset) if buffers.contains(&buffer) => {
                found.extend(lows.get(&offset).map(|&low| (inst.results[0], (buffer, low))));
            }
            _ => {}
        });
        Self(found)
    }

    pub fn get(&self, ptr: Value) -> Option<(Value, Value)> {
        self.0.get(&ptr).copied()
    }
}

/// `op` as 32-bit arithmetic through which a constant term can be moved.
fn linear(values: &Values, op: &Op) -> Option<(BinaryOp, Value, Value)> {
    match *op {
        Op::PtrAdd(a, b) if values.ty(a) == Type::Ptr(Space::Local) => Some((Add, a, b)),
        Op::Binary(op @ (Add | Sub), a, b) if values.ty(a) == I32 => Some((op, a, b)),
        Op::Binary(op @ (Mul | Shl), a, b) if values.ty(a) == I32 => {
            values.as_const(b).filter(|&number| op == Mul || number < 32).map(|_| (op, a, b))
        }
        _ => None,
    }
}

#[derive(Default)]
struct Sums {
    ids: FxHashMap<Term, Id>,
    known: FxHashMap<Value, Sum>,
}

impl Sums {
    fn id(&mut self, term: Term) -> Id {
        let next = self.ids.len();
        *self.ids.entry(term).or_insert(next)
    }

    fn of(&mut self, values: &Values, value: Value) -> Sum {
        match (self.known.get(&value), values.as_const(value)) {
            (Some(&sum), _) => sum,
            (None, Some(bits)) => Sum { term: None, constant: bits as u32 },
            (None, None) => Sum { term: Some(self.id(Term::Value(value))), constant: 0 },
        }
    }

    fn define(&mut self, values: &Values, result: Value, op: BinaryOp, operands: [Value; 2]) {
        let [a, b] = operands.map(|operand| self.of(values, operand));
        let constant = match op {
            Add => a.constant.wrapping_add(b.constant),
            Sub => a.constant.wrapping_sub(b.constant),
            Mul => a.constant.wrapping_mul(b.constant),
            _ => a.constant << b.constant,
        };
        let term = match (op, a.term, b.term) {
            (Add | Sub, term, None) | (Add, None, term) => term,
            (Add, Some(x), Some(y)) => Some(self.id(Term::Binary(Add, x.min(y), x.max(y)))),
            (Sub, Some(x), Some(y)) => Some(self.id(Term::Binary(Sub, x, y))),
            (Mul | Shl, Some(x), None) => {
                let factor = self.id(Term::Value(operands[1]));
                Some(self.id(Term::Binary(op, x, factor)))
            }
            // `8 - x` would be no simpler as a negation.
            _ => return,
        };
        self.known.insert(result, Sum { term, constant });
    }
}

/// Each sum without its constant.
struct Bare {
    sums: Sums,
    values: FxHashMap<Value, Value>,
}

impl Bare {
    fn of(&self, b: &mut Builder, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or_else(|| b.bitcast(I32, value))
    }

    fn define(&mut self, b: &mut Builder, result: Value, op: BinaryOp, [x, y]: [Value; 2]) {
        if !self.sums.known.contains_key(&result) {
            return;
        }
        let has_term = [x, y].map(|operand| self.sums.of(b.values, operand).term.is_some());
        let bare = match (op, has_term) {
            (_, [false, false]) => return,
            (Add | Sub, [true, false]) => self.of(b, x),
            (Add, [false, true]) => self.of(b, y),
            _ => {
                let (x, y) = (self.of(b, x), self.of(b, y));
                b.binary(op, x, y)
            }
        };
        self.values.insert(result, bare);
    }
}

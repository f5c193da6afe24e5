//! Finds the accesses that are more aligned than their types promise.
//!
//! A message moves up to 16 bytes for a lane from a dword's address, and only 4 from any other. The
//! spaces and the surfaces of buffers all start on dwords, so an offset's low bits decide.
//! In private memory, more alignment lets a lane's bytes stay together.

use cruller_binary::Param;
use cruller_ir::BinaryOp::{Add, And, MaxS, MaxU, MinS, MinU, Mul, Or, Shl, Sub, Xor};
use cruller_ir::Conversion::{Bitcast, SignExtend, Truncate, ZeroExtend};
use cruller_ir::analysis::{Definition, for_each_definition};
use cruller_ir::{Function, Op, Rewrite, Space, Type, Value, Values, rewrite};
use rustc_hash::FxHashMap;

use super::opt_addresses::BufferOffsets;

/// The low zero bits of a dword's address.
const DWORD: u32 = 2;
/// More are of no use.
const ENOUGH: u32 = 4;

/// Runs the pass.
pub fn run(func: &mut Function) -> bool {
    let mut walk = Walk { values: &func.values, zeros: FxHashMap::default(), changed: true };
    while std::mem::take(&mut walk.changed) {
        for_each_definition(func, |definition| walk.define(definition));
    }
    let (zeros, offsets) = (walk.zeros, BufferOffsets::of(func));
    rewrite(func, |b, inst| {
        let mut op = inst.op.clone();
        let (Op::Load(access) | Op::Store(access, _)) = &mut op else { return Rewrite::Keep };
        let offset = match offsets.get(access.ptr) {
            Some((_, offset)) => offset,
            None if b.ty(access.ptr).is_address() => return Rewrite::Keep,
            None => access.ptr,
        };
        let most = if b.ty(access.ptr) == Type::Ptr(Space::Private) { ENOUGH } else { DWORD };
        let align = 1 << low_zeros(b.values, &zeros, offset).min(most);
        if align <= access.align {
            return Rewrite::Keep;
        }
        access.align = align;
        b.push(inst.results.clone(), op);
        Rewrite::With(inst.results.clone())
    })
}

fn low_zeros(values: &Values, known: &FxHashMap<Value, u32>, value: Value) -> u32 {
    let constant = values.as_const(value).map(u64::trailing_zeros);
    constant.or(known.get(&value).copied()).unwrap_or(0).min(ENOUGH)
}

/// Starts from the guess that a loop's parameter keeps the zeros of its first value.
struct Walk<'a> {
    values: &'a Values,
    zeros: FxHashMap<Value, u32>,
    changed: bool,
}

impl Walk<'_> {
    fn of(&self, value: Value) -> u32 {
        low_zeros(self.values, &self.zeros, value)
    }

    fn of_result(&self, op: &Op) -> u32 {
        match *op {
            // A local argument can be of any type.
            Op::Param(Param::LocalOffset { .. }) => DWORD,
            Op::Binary(Add | Sub | Or | Xor | MinS | MinU | MaxS | MaxU, a, b)
            | Op::PtrAdd(a, b)
            | Op::Select(_, a, b) => self.of(a).min(self.of(b)),
            Op::Binary(And, a, b) => self.of(a).max(self.of(b)),
            Op::Binary(Mul, a, b) => self.of(a) + self.of(b),
            Op::Binary(Shl, a, count) => {
                let count = self.values.as_const(count).unwrap_or(0) as u32;
                self.of(a) + count % self.values.ty(a).bits()
            }
            Op::Convert(Bitcast | SignExtend | Truncate | ZeroExtend, a) => self.of(a),
            _ => 0,
        }
    }

    fn define(&mut self, definition: Definition) {
        match definition {
            Definition::Result(inst) if inst.op.is_pure() => {
                self.zeros.insert(inst.results[0], self.of_result(&inst.op));
            }
            Definition::Result(_) => {}
            Definition::Copy { to, arg } => {
                let zeros = self.of(arg);
                let known = self.zeros.entry(to).or_insert(zeros);
                self.changed |= zeros < *known;
                *known = zeros.min(*known);
            }
        }
    }
}

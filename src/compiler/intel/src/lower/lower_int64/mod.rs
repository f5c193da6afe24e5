//! Splits each 64-bit integer and pointer into two dwords, for the GPUs that have no such type.
//!
//! A half that nothing reads is then dead code, so arithmetic that only leads to an address or to
//! an `int` is done in 32 bits. Doubles stay whole, but go to and from memory as dwords.
//!
//! Three forms with 64 bits are left, none of which takes a 64-bit instruction: a parameter, a half
//! of a parameter or of a double, and an address that is a parameter plus a dword, or a dword.
//!
//! The later GPUs take four times as long over a 64-bit instruction as over one on dwords, so pairs
//! are often faster there too. Pointers and uniform values then stay whole, and a pair is put
//! together again for whatever needs that.

mod pair;

use cruller_binary::Param;
use cruller_hw::device::Platform;
use cruller_ir::Conversion::{Bitcast, SignExtend, Truncate, ZeroExtend};
use cruller_ir::Type::{F64, I32, I64};
use cruller_ir::analysis::{Lanes, Shapes};
use cruller_ir::{
    BinaryOp, BlockAccess, Builder, CompileError, Condition, Conversion, Exit, Function, Inst,
    Label, MemoryAccess, Op, Region, Replacements, Stmt, Type, UnaryOp, Value, ValueList, Values,
};
use rustc_hash::FxHashMap;

use super::lower_integer::halves;
use pair::Pair;

/// The most 64-bit components whose dwords one access moves.
const GROUP: usize = Op::MAX_COMPONENTS / 2;

/// Runs the pass.
pub fn run(func: &mut Function, platform: &Platform) -> Result<bool, CompileError> {
    if platform.has_int64 {
        return Ok(false);
    }
    let mut walk = Walk::default();
    walk.region(&mut func.values, &mut func.body)?;
    Ok(true)
}

/// Splits the integers that lanes do not share, if there is any arithmetic on such.
pub fn split_varying(func: &mut Function) -> Result<bool, CompileError> {
    let shapes = Shapes::analyse(func, &Lanes::ANY);
    let mut computes = false;
    func.body.for_each_inst(&mut |inst| {
        if let Op::Binary(_, a, _) | Op::Compare(_, a, _) = inst.op {
            computes |= func.values.ty(a) == I64 && !shapes.is_uniform(inst.results[0]);
        }
    });
    if computes {
        let mut walk = Walk { shapes: Some(shapes), ..Walk::default() };
        walk.region(&mut func.values, &mut func.body)?;
    }
    Ok(computes)
}

#[derive(Default)]
struct Walk {
    /// Which values are uniform, on a GPU that has 64-bit integers.
    shapes: Option<Shapes>,
    /// The halves of each value that is split, and of each double that was made from halves.
    pairs: FxHashMap<Value, Pair>,
    /// For each pointer that is a parameter plus an offset, those two.
    offsets: FxHashMap<Value, (Value, Option<Value>)>,
    /// The greatest that some narrower integers can be.
    limits: FxHashMap<Value, u64>,
    /// For each label, which of its arguments are split.
    splits: FxHashMap<Label, Vec<bool>>,
    replaced: Replacements,
}

impl Walk {
    fn is_split(&self, values: &Values, value: Value) -> bool {
        let ty = values.ty(value);
        match &self.shapes {
            Some(shapes) => ty == I64 && !shapes.is_uniform(value),
            None => ty == I64 || ty.is_address(),
        }
    }

    fn region(&mut self, values: &mut Values, region: &mut Region) -> Result<(), CompileError> {
        let mut b = Builder::new(values);
        for mut stmt in std::mem::take(&mut region.stmts) {
            self.replaced.apply_to_stmt(&mut stmt);
            match &mut stmt {
                Stmt::Inst(inst) => {
                    self.inst(&mut b, inst.clone())?;
                    continue;
                }
                Stmt::Block(block) => {
                    self.split_definitions(b.values, block.label, &mut block.results);
                    self.region(b.values, &mut block.body)?;
                }
                Stmt::If(branch) => self.region(b.values, &mut branch.then)?,
            }
            b.stmts.push(stmt);
        }
        self.replaced.apply_to_exit(&mut region.exit);
        match &mut region.exit {
            Exit::Jump(jump) => self.split_arguments(&mut b, jump.label, &mut jump.args),
            Exit::Loop(repeat) => {
                self.split_definitions(b.values, repeat.label, &mut repeat.params);
                self.split_arguments(&mut b, repeat.label, &mut repeat.inits);
                self.region(b.values, &mut repeat.body)?;
            }
            Exit::Return => {}
        }
        region.stmts = b.stmts;
        Ok(())
    }

    fn split_definitions(&mut self, values: &mut Values, label: Label, defined: &mut ValueList) {
        let splits = defined.iter().map(|&value| self.is_split(values, value)).collect();
        self.splits.insert(label, splits);
        for value in std::mem::take(defined) {
            if self.is_split(values, value) {
                let halves = [(); 2].map(|()| values.fresh(I32));
                self.pairs.insert(value, Pair::new(halves));
                defined.extend(halves);
            } else {
                defined.push(value);
            }
        }
    }

    fn split_arguments(&self, b: &mut Builder, label: Label, args: &mut ValueList) {
        for (value, &is_split) in std::mem::take(args).into_iter().zip(&self.splits[&label]) {
            if is_split {
                args.extend(self.pair(b, value).halves());
            } else {
                args.push(self.whole(b, value));
            }
        }
    }

    /// `value` in one piece.
    fn whole(&self, b: &mut Builder, value: Value) -> Value {
        match self.pairs.get(&value) {
            Some(pair) if self.is_split(b.values, value) => pair.whole(b),
            _ => value,
        }
    }

    /// The halves of any 64-bit value.
    fn pair(&self, b: &mut Builder, value: Value) -> Pair {
        match (self.pairs.get(&value), b.values.as_const(value)) {
            (Some(&pair), _) => pair,
            (None, Some(bits)) => Pair::constant(b, bits),
            (None, None) => {
                let whole = b.bitcast(I64, value);
                Pair::new(halves(b, whole))
            }
        }
    }

    fn inst(&mut self, b: &mut Builder, mut inst: Inst) -> Result<(), CompileError> {
        let result_type = inst.results.first().map(|&result| b.ty(result));
        let is_wide = |ty: Type| ty.bits() == 64;
        let is_split = |ty: Type| ty == I64 || ty.is_address();
        if self.stays_whole(b.values, &inst) {
            self.keep(b, inst);
            return Ok(());
        }
        match inst.op {
            Op::Load(access) if result_type.is_some_and(is_wide) => {
                self.load(b, access, &inst.results);
            }
            Op::Store(access, ref values) if is_wide(b.ty(values[0])) => {
                self.store(b, access, values)
            }
            Op::Load(MemoryAccess { ref mut ptr, .. })
            | Op::Store(MemoryAccess { ref mut ptr, .. }, _)
            | Op::BlockLoad(BlockAccess::Buffer(ref mut ptr))
            | Op::BlockStore(BlockAccess::Buffer(ref mut ptr), _)
            | Op::Atomic(_, ref mut ptr, _)
            | Op::CompareExchange { ref mut ptr, .. } => {
                *ptr = self.address(b, *ptr, 0);
                b.stmts.push(Stmt::Inst(inst));
            }
            Op::Param(_) if result_type.is_some_and(is_split) => {
                let param = inst.results[0];
                b.stmts.push(Stmt::Inst(inst));
                let pair = self.pair(b, param);
                self.pairs.insert(param, pair);
                self.offsets.insert(param, (param, None));
            }
            ref op if result_type.is_some_and(is_split) => {
                let pair = self.wide_result(b, op, inst.results[0])?;
                self.pairs.insert(inst.results[0], pair);
            }
            Op::Compare(condition, x, y) if is_split(b.ty(x)) => {
                // Only pointers into memory have an order, and no address has over 32 bits.
                let is_short =
                    b.ty(x).is_address() && matches!(condition, Condition::LtU | Condition::LeU);
                let (x, y) = (self.pair(b, x), self.pair(b, y));
                let holds = match is_short {
                    true => b.compare(condition, x.low, y.low),
                    false => x.compare(b, condition, y),
                };
                self.replaced.add(&inst.results, &[holds]);
            }
            Op::Convert(Truncate, a) if b.ty(a) == I64 => {
                let (low, ty) = (self.pair(b, a).low, b.ty(inst.results[0]));
                self.replaced.add(&inst.results, &[b.convert(Truncate, ty, low)]);
            }
            Op::Convert(Bitcast, a) if is_split(b.ty(a)) => {
                let pair = self.pair(b, a);
                self.define(b, inst.results[0], pair);
            }
            ref op => {
                if let Some(limit) = self.limit_of(b, op) {
                    self.limits.insert(inst.results[0], limit);
                }
                b.stmts.push(Stmt::Inst(inst));
            }
        }
        Ok(())
    }

    /// Whether the GPU has 64-bit integers, and `inst` is better done on those or has no other form.
    fn stays_whole(&self, values: &Values, inst: &Inst) -> bool {
        let is_split = |&value: &Value| self.is_split(values, value);
        let splits = match inst.op {
            Op::Load(access) => !access.volatile && is_split(&inst.results[0]),
            Op::Store(access, ref stored) => !access.volatile && stored.iter().any(is_split),
            Op::Binary(..) | Op::Select(..) | Op::Unary(UnaryOp::Abs, _) => {
                is_split(&inst.results[0])
            }
            Op::Compare(_, a, b) => is_split(&a) || is_split(&b),
            Op::Convert(ZeroExtend | SignExtend, _) => is_split(&inst.results[0]),
            Op::Convert(Truncate, a) => is_split(&a),
            _ => false,
        };
        self.shapes.is_some() && !splits
    }

    /// Emits `inst` on whole operands, and notes what is known of the size of its result.
    fn keep(&mut self, b: &mut Builder, mut inst: Inst) {
        inst.op.map_operands(|operand| self.whole(b, operand));
        let (op, result) = (inst.op.clone(), inst.results.first().copied());
        b.stmts.push(Stmt::Inst(inst));
        let Some(result) = result else { return };
        match op {
            Op::Convert(conversion @ (ZeroExtend | SignExtend), a) if b.ty(result) == I64 => {
                self.pairs.insert(result, self.extended(b, conversion, a));
            }
            _ if b.ty(result) == I64 => {}
            _ => self.limits.extend(self.limit_of(b, &op).map(|limit| (result, limit))),
        }
    }

    fn extended(&self, b: &mut Builder, conversion: Conversion, a: Value) -> Pair {
        match self.limit(b, a) {
            limit if conversion == ZeroExtend || limit <= b.ty(a).ones() / 2 => {
                Pair::unsigned(b, a, limit)
            }
            _ => Pair::signed(b, a),
        }
    }

    /// Gives a 64-bit value its halves. A double is also put together from them.
    fn define(&mut self, b: &mut Builder, value: Value, pair: Pair) {
        self.pairs.insert(value, pair);
        if b.ty(value) == F64 {
            b.push([value][..].into(), Op::Join(pair.low, pair.high));
        }
    }

    fn wide_result(
        &mut self,
        b: &mut Builder,
        op: &Op,
        result: Value,
    ) -> Result<Pair, CompileError> {
        let not_lowered = || CompileError::Internal(format!("{op:?} on 64 bits was not lowered"));
        Ok(match *op {
            Op::Convert(Bitcast, a) => self.pair(b, a),
            Op::Convert(conversion @ (ZeroExtend | SignExtend), a) => {
                self.extended(b, conversion, a)
            }
            Op::Unary(UnaryOp::Abs, a) => self.pair(b, a).magnitude(b),
            Op::Select(cond, x, y) => {
                let (x, y) = (self.pair(b, x), self.pair(b, y));
                Pair::select(b, cond, x, y)
            }
            Op::Binary(op, x, y) => {
                let (x, y) = (self.pair(b, x), self.pair(b, y));
                x.binary(b, op, y).ok_or_else(not_lowered)?
            }
            Op::PtrAdd(ptr, offset) => {
                let (start, offset) = (self.pair(b, ptr), self.pair(b, offset));
                if let Some(&(param, None)) = self.offsets.get(&ptr) {
                    self.offsets.insert(result, (param, Some(offset.low)));
                }
                start.add(b, offset)
            }
            _ => return Err(not_lowered()),
        })
    }

    /// The greatest that an integer of at most 32 bits can be, read as unsigned.
    fn limit(&self, b: &Builder, value: Value) -> u64 {
        let known = b.values.as_const(value).or(self.limits.get(&value).copied());
        known.unwrap_or(b.ty(value).ones())
    }

    fn limit_of(&self, b: &Builder, op: &Op) -> Option<u64> {
        Some(match *op {
            Op::LocalId(_) | Op::Param(Param::LocalSize(_)) => u16::MAX.into(),
            Op::Convert(ZeroExtend, a) => self.limit(b, a),
            Op::Unary(UnaryOp::Clz | UnaryOp::Ctz | UnaryOp::Popcount, a) => b.ty(a).bits().into(),
            Op::Binary(BinaryOp::And | BinaryOp::MinU, x, y) => {
                self.limit(b, x).min(self.limit(b, y))
            }
            Op::Binary(BinaryOp::ShrU, x, count) => {
                let count = b.values.as_const(count).filter(|&it| it < b.ty(x).bits().into())?;
                self.limit(b, x) >> count
            }
            _ => return None,
        })
    }

    /// `bytes` past `ptr`. If that is split, selection reads 32 bits of it, as no address has more.
    fn address(&self, b: &mut Builder, ptr: Value, bytes: u32) -> Value {
        let (ty, distance) = (b.ty(ptr), b.int(I32, bytes.into()));
        let (param, offset) = match self.offsets.get(&ptr) {
            Some(&(param, offset)) => (Some(param), offset),
            None if self.is_split(b.values, ptr) => (None, Some(self.pair(b, ptr).low)),
            None => return b.ptr_add(ptr, distance),
        };
        let offset = offset.map_or(distance, |offset| b.add(offset, distance));
        let offset = b.resize_unsigned(I64, offset);
        match param {
            Some(param) => b.ptr_add(param, offset),
            None => b.bitcast(ty, offset),
        }
    }

    /// The part of `access` that has the `index`th group of components.
    fn group(&self, b: &mut Builder, access: MemoryAccess, index: u32) -> MemoryAccess {
        let bytes = index * GROUP as u32 * 8;
        let align = 1 << (access.align | bytes).trailing_zeros();
        MemoryAccess { ptr: self.address(b, access.ptr, bytes), align, ..access }
    }

    fn load(&mut self, b: &mut Builder, access: MemoryAccess, results: &[Value]) {
        for (index, group) in (0..).zip(results.chunks(GROUP)) {
            let access = self.group(b, access, index);
            let dwords = b.emit_many(I32, 2 * group.len(), Op::Load(access));
            for (&result, halves) in group.iter().zip(dwords.chunks(2)) {
                self.define(b, result, Pair::new([halves[0], halves[1]]));
            }
        }
    }

    fn store(&self, b: &mut Builder, access: MemoryAccess, values: &[Value]) {
        for (index, group) in (0..).zip(values.chunks(GROUP)) {
            let access = self.group(b, access, index);
            let dwords = group.iter().flat_map(|&value| self.pair(b, value).halves()).collect();
            b.effect(Op::Store(access, dwords));
        }
    }
}

//! Makes an access through a pointer into a known buffer use that buffer and a 32-bit offset.
//!
//! A 64-bit address takes twice the registers of an offset, and four times as long to compute. No
//! buffer reaches 4 GiB, so the low half of the distance from its start is the whole of it.
//!
//! The pass writes the offset of each such pointer, and the low half of each 64-bit integer, beside
//! the original. Whichever of the two nothing reads is then dead code. The address of an access
//! becomes `ptr_add buffer, zext(offset)`, for which selection uses the binding table. Two pointers
//! into one buffer are compared by their offsets.

use cruller_binary::Param;
use cruller_hw::device::Platform;
use cruller_ir::Type::{I32, I64};
use cruller_ir::analysis::{Root, Roots};
use cruller_ir::{
    BinaryOp, BlockAccess, Builder, CompileError, Condition, Conversion, Exit, Function, Inst,
    Label, MemoryAccess, Op, Region, Stmt, Type, Value, ValueList, Values,
};
use rustc_hash::FxHashMap;

use crate::surfaces::{has_room_for_buffers, needs_whole_address};

/// Runs the pass.
pub fn run(func: &mut Function, platform: &Platform) -> Result<bool, CompileError> {
    if !has_room_for_buffers(&func.signature) {
        return Ok(false);
    }
    let mut walk = Walk {
        platform,
        roots: Roots::analyse(func),
        lows: FxHashMap::default(),
        followed: FxHashMap::default(),
        changed: false,
    };
    walk.region(&mut func.values, &mut func.body);
    Ok(walk.changed)
}

struct Walk<'a> {
    platform: &'a Platform,
    roots: Roots,
    /// The offset of each pointer into a known buffer, and the low half of some 64-bit integers.
    lows: FxHashMap<Value, Value>,
    /// For each label, the places among its arguments of those whose offsets go along with them.
    followed: FxHashMap<Label, Vec<usize>>,
    changed: bool,
}

impl Walk<'_> {
    fn buffer(&self, ptr: Value) -> Option<Param> {
        match self.roots.of(ptr) {
            Root::Param(param @ (Param::Buffer { .. } | Param::ConstantData)) => Some(param),
            _ => None,
        }
    }

    fn low(&self, b: &mut Builder, value: Value) -> Value {
        match (self.lows.get(&value), b.values.as_const(value)) {
            (Some(&low), _) => low,
            (None, Some(bits)) => b.values.constant(I32, bits),
            (None, None) => b.resize_unsigned(I32, value),
        }
    }

    /// Adds an offset to the values that `label` defines for each pointer among them that has one.
    fn follow(&mut self, values: &mut Values, label: Label, defined: &mut ValueList) {
        let places: Vec<_> =
            (0..defined.len()).filter(|&at| self.buffer(defined[at]).is_some()).collect();
        for &place in &places {
            let offset = values.fresh(I32);
            self.lows.insert(defined[place], offset);
            defined.push(offset);
        }
        self.followed.insert(label, places);
    }

    fn pass(&self, b: &mut Builder, label: Label, args: &mut ValueList) {
        for &place in &self.followed[&label] {
            args.push(self.low(b, args[place]));
        }
    }

    fn region(&mut self, values: &mut Values, region: &mut Region) {
        let mut b = Builder::new(values);
        for mut stmt in std::mem::take(&mut region.stmts) {
            match &mut stmt {
                Stmt::Inst(inst) => self.inst(&mut b, inst),
                Stmt::Block(block) => {
                    self.follow(b.values, block.label, &mut block.results);
                    self.region(b.values, &mut block.body);
                }
                Stmt::If(branch) => self.region(b.values, &mut branch.then),
            }
            b.stmts.push(stmt);
        }
        match &mut region.exit {
            Exit::Jump(jump) => self.pass(&mut b, jump.label, &mut jump.args),
            Exit::Loop(repeat) => {
                self.follow(b.values, repeat.label, &mut repeat.params);
                self.pass(&mut b, repeat.label, &mut repeat.inits);
                self.region(b.values, &mut repeat.body);
            }
            Exit::Return => {}
        }
        region.stmts = b.stmts;
    }

    fn inst(&mut self, b: &mut Builder, inst: &mut Inst) {
        if needs_whole_address(self.platform, b.values, inst) {
            return;
        }
        match &mut inst.op {
            Op::Load(MemoryAccess { ptr, .. })
            | Op::Store(MemoryAccess { ptr, .. }, _)
            | Op::BlockLoad(BlockAccess::Buffer(ptr))
            | Op::BlockStore(BlockAccess::Buffer(ptr), _)
            | Op::Atomic(_, ptr, _)
            | Op::CompareExchange { ptr, .. } => {
                let Some(param) = self.buffer(*ptr) else { return };
                let (start, offset) = (b.param(b.ty(*ptr), param), self.low(b, *ptr));
                let offset = b.resize_unsigned(I64, offset);
                *ptr = b.ptr_add(start, offset);
                self.changed = true;
            }
            Op::Compare(condition, x, y) if b.ty(*x).is_address() => {
                if self.buffer(*x).is_some() && self.buffer(*x) == self.buffer(*y) {
                    // A loop that counts down may step before the start.
                    *condition = match *condition {
                        Condition::LtU => Condition::LtS,
                        Condition::LeU => Condition::LeS,
                        other => other,
                    };
                    (*x, *y) = (self.low(b, *x), self.low(b, *y));
                    self.changed = true;
                }
            }
            op => {
                if let [result] = inst.results[..]
                    && (b.ty(result) == I64 || self.buffer(result).is_some())
                    && let Some(low) = self.narrowed(b, op, b.ty(result))
                {
                    self.lows.insert(result, low);
                }
            }
        }
    }

    /// The offset or low half that `op` gives, if that needs only the same of its operands.
    fn narrowed(&self, b: &mut Builder, op: &Op, ty: Type) -> Option<Value> {
        use BinaryOp::{Add, And, Mul, Or, Shl, Sub, Xor};
        let (op, x, y) = match *op {
            Op::Param(_) if ty != I64 => return Some(b.int(I32, 0)),
            Op::Convert(widen @ (Conversion::ZeroExtend | Conversion::SignExtend), narrow) => {
                return Some(b.convert(widen, I32, narrow));
            }
            Op::Select(cond, x, y) => {
                let (x, y) = (self.low(b, x), self.low(b, y));
                return Some(b.select(cond, x, y));
            }
            Op::PtrAdd(x, y) => (Add, x, y),
            Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor), x, y) => (op, x, y),
            Op::Binary(Shl, x, count) if b.values.as_const(count)? < 32 => (Shl, x, count),
            _ => return None,
        };
        let (x, y) = (self.low(b, x), self.low(b, y));
        Some(b.binary(op, x, y))
    }
}

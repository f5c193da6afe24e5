//! Which instruction defines each value.

use cruller_binary::Param;
use cruller_ir::{Function, Op, Value, Values};

/// The largest constant that is split off an address. An offset less such a constant still fits
/// 32 bits: see [`SMALL_MEMORY_BYTES`](cruller_binary::cpu_code::SMALL_MEMORY_BYTES).
pub const MAX_DISPLACEMENT: u64 = 1 << 24;

/// The instructions of a function, by result.
pub struct Defs<'a> {
    values: &'a Values,
    ops: Vec<Option<&'a Op>>,
    used: Vec<bool>,
}

impl<'a> Defs<'a> {
    pub fn of(func: &'a Function) -> Self {
        let mut ops = vec![None; func.values.count()];
        func.body.for_each_inst(&mut |inst| {
            inst.results.iter().for_each(|result| ops[result.index()] = Some(&inst.op));
        });
        let mut used = vec![false; func.values.count()];
        func.body.for_each_use(&mut |value| used[value.index()] = true);
        Self { values: &func.values, ops, used }
    }

    /// Whether anything reads `value`.
    pub fn is_used(&self, value: Value) -> bool {
        self.used[value.index()]
    }

    /// The buffer, image or constant data that `ptr` is seen to be an offset from.
    pub fn object(&self, mut ptr: Value) -> Option<Param> {
        loop {
            match *self.op(ptr)? {
                Op::PtrAdd(base, _) => ptr = base,
                Op::Param(
                    param @ (Param::Buffer { .. } | Param::ImageData { .. } | Param::ConstantData),
                ) => return Some(param),
                _ => return None,
            }
        }
    }

    /// The operation that defines `value`, unless it is a constant or a label's.
    pub fn op(&self, value: Value) -> Option<&'a Op> {
        self.ops[value.index()]
    }

    /// `ptr` as another pointer and a small constant number of bytes.
    pub fn split_displacement(&self, ptr: Value) -> (Value, i64) {
        if let Some(&Op::PtrAdd(base, offset)) = self.op(ptr)
            && let Some(bytes) = self.values.as_signed(offset)
            && bytes.unsigned_abs() <= MAX_DISPLACEMENT
        {
            return (base, bytes);
        }
        (ptr, 0)
    }
}

//! Builds global ids from what a thread is given: its group's id and its lanes' local ids.

use cruller_binary::Param;
use cruller_ir::{Function, Op, Rewrite, Type, rewrite};

/// Runs the pass.
pub fn run(func: &mut Function) -> bool {
    // The last of some uneven groups is smaller than the kernel requires.
    let is_even = !func.signature.allows_uneven_groups;
    let required_size = func.signature.required_group_size.filter(|_| is_even);
    rewrite(func, |b, inst| {
        let Op::GlobalId(axis) = inst.op else { return Rewrite::Keep };
        let size = match required_size {
            Some(size) => b.int(Type::I32, size[axis.index()].into()),
            None => b.param(Type::I32, Param::LocalSize(axis)),
        };
        let group = b.emit(Type::I32, Op::GroupId(axis));
        let local = b.emit(Type::I32, Op::LocalId(axis));
        let [size, group, local] = [size, group, local].map(|it| b.resize_unsigned(Type::I64, it));
        // The terms that the whole thread shares are summed first, once.
        let before = b.mul(group, size);
        let offset = b.param(Type::I64, Param::GlobalOffset(axis));
        let first = b.add(before, offset);
        b.add(first, local).into()
    })
}

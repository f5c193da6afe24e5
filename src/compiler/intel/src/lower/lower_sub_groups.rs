//! Settles the size of a sub-group, which is the width of a thread.

use cruller_ir::Type::I32;
use cruller_ir::{BinaryOp, Function, Op, Rewrite, rewrite};

/// Whether the pass would change `func`, so that each width needs its own lowering.
pub fn depends_on_width(func: &Function) -> bool {
    let mut depends = false;
    func.body.for_each_inst(&mut |inst| {
        depends |= matches!(inst.op, Op::SubGroupSize | Op::SubGroupLane);
    });
    depends
}

/// Runs the pass.
pub fn run(func: &mut Function, simd: u8) -> bool {
    rewrite(func, |b, inst| match inst.op {
        Op::SubGroupSize => b.int(I32, simd.into()).into(),
        // The mask hides that the number is linear. The difference of two such values would count
        // as uniform, and selection makes a scalar only from scalars.
        Op::SubGroupLane => {
            let lane = b.emit(I32, Op::SubGroupLane);
            b.binary_imm(BinaryOp::And, lane, (simd - 1).into()).into()
        }
        _ => Rewrite::Keep,
    })
}

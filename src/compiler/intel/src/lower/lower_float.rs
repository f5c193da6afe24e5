//! Division of floats, as a product with the reciprocal.
//!
//! The math unit's reciprocal is within 1 ulp (Ivy Bridge PRM vol. 4 part 3, 6.41.1), which keeps
//! the quotient within 2.5. The manual promises nothing of `math.fdiv`. A divisor so large or so
//! small that its reciprocal would leave the normal range is scaled first, with the dividend.

use cruller_ir::Type::F32;
use cruller_ir::{BinaryOp, Condition, Function, Op, Rewrite, UnaryOp, rewrite};

/// The power of two beyond which a divisor is scaled, and the one by which it is. If that takes the
/// dividend out of range, the quotient is far out of range too.
const LIMIT: i32 = 100;
const SCALE: i32 = 32;

/// Runs the pass.
pub fn run(func: &mut Function) -> bool {
    rewrite(func, |b, inst| {
        let Op::Binary(BinaryOp::FDiv, mut x, mut y) = inst.op else { return Rewrite::Keep };
        if b.ty(x) != F32 {
            return Rewrite::Keep;
        }
        let known = b.values.as_const(y).map(|bits| f32::from_bits(bits as u32));
        if !known.is_some_and(|y| y.is_normal() && y.recip().is_normal()) {
            let [large, small, down, up, one] =
                [LIMIT, -LIMIT, -SCALE, SCALE, 0].map(|power| b.float(F32, 2f64.powi(power)));
            let size = b.unary(UnaryOp::FAbs, y);
            let is_large = b.compare(Condition::FLt, large, size);
            let is_small = b.compare(Condition::FLt, size, small);
            let scale = b.select(is_large, down, one);
            let scale = b.select(is_small, up, scale);
            (x, y) = (b.fmul(x, scale), b.fmul(y, scale));
        }
        let inverse = b.unary(UnaryOp::NativeRecip, y);
        b.fmul(x, inverse).into()
    })
}

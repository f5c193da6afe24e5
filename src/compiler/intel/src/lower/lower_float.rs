//! Division of floats, as a product with the reciprocal.
//!
//! The math unit's reciprocal is within 1 ulp (Ivy Bridge PRM vol. 4 part 3, 6.41.1), which keeps
//! the quotient within 2.5. A divisor so large or so small that its reciprocal would leave the
//! normal range is scaled first, with the dividend.
//!
//! On Gen9 a division stays, as `math.fdiv`, unless the reciprocal would serve many. That manual
//! promises nothing of the instruction and Gen8 has an erratum for it, but Intel's compiler relies
//! on it.

use cruller_hw::Generation;
use cruller_hw::device::Platform;
use cruller_ir::Conversion::{SignedToFloat, UnsignedToFloat};
use cruller_ir::Type::F32;
use cruller_ir::analysis::{Lanes, Shapes};
use cruller_ir::{
    BinaryOp, CompileError, Condition, Function, Op, Rewrite, UnaryOp, Value, rewrite,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// The power of two beyond which a divisor is scaled, and the one by which it is. If that takes the
/// dividend out of range, the quotient is far out of range too.
const LIMIT: i32 = 100;
const SCALE: i32 = 32;

/// So many divisions by one value pay for its scaling.
const SHARED: usize = 4;

/// The quotients for which `math.fdiv` is the faster way.
fn lone_divisions(func: &Function) -> FxHashSet<Value> {
    let mut by_divisor: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    func.body.for_each_inst(&mut |inst| {
        if let Op::Binary(BinaryOp::FDiv, _, divisor) = inst.op {
            by_divisor.entry(divisor).or_default().push(inst.results[0]);
        }
    });
    if by_divisor.is_empty() {
        return FxHashSet::default();
    }
    let shapes = Shapes::analyse(func, &Lanes::ANY);
    let lone = |(divisor, mut quotients): (Value, Vec<Value>)| {
        let is_shared = quotients.len() >= SHARED || shapes.is_uniform(divisor);
        quotients.retain(|&quotient| !is_shared || shapes.is_uniform(quotient));
        quotients
    };
    by_divisor.into_iter().flat_map(lone).collect()
}

/// Runs the pass.
pub fn run(func: &mut Function, platform: &Platform) -> Result<bool, CompileError> {
    let has_division = platform.generation >= Generation::Gen9;
    let lone = if has_division { lone_divisions(func) } else { FxHashSet::default() };
    let mut integers = FxHashSet::default();
    Ok(rewrite(func, |b, inst| {
        if let Op::Convert(SignedToFloat | UnsignedToFloat, _) = inst.op {
            integers.insert(inst.results[0]);
        }
        let Op::Binary(BinaryOp::FDiv, mut x, mut y) = inst.op else { return Rewrite::Keep };
        if b.ty(x) != F32 {
            return Rewrite::Keep;
        }
        let known = |value| b.values.as_const(value).map(|bits| f32::from_bits(bits as u32));
        let is_moderate = known(y).is_some_and(|y| y.is_normal() && y.recip().is_normal());
        if known(x) == Some(1.0) {
            return b.unary(UnaryOp::NativeRecip, y).into();
        }
        if !is_moderate && !integers.contains(&y) {
            if lone.contains(&inst.results[0]) {
                return Rewrite::Keep;
            }
            let [large, small, down, up, one] =
                [LIMIT, -LIMIT, -SCALE, SCALE, 0].map(|power| b.float(F32, 2f64.powi(power)));
            let size = b.unary(UnaryOp::FAbs, y);
            let is_large = b.compare(Condition::FLt, large, size);
            let mut scale = b.select(is_large, down, one);
            // The reciprocal of the least normal number is finite.
            if platform.has_float_denormals {
                let is_small = b.compare(Condition::FLt, size, small);
                scale = b.select(is_small, up, scale);
            }
            (x, y) = (b.fmul(x, scale), b.fmul(y, scale));
        }
        let inverse = b.unary(UnaryOp::NativeRecip, y);
        b.fmul(x, inverse).into()
    }))
}

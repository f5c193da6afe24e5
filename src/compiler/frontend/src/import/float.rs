//! Floating-point instructions and intrinsics.

use cruller_ir::{BinaryOp, Builder, Condition, Conversion, Type, UnaryOp, Value, ValueList};
use cruller_llvm as llvm;
use cruller_llvm::sys::LLVMOpcode::{LLVMFMul, LLVMFSub};
use cruller_llvm::sys::LLVMRealPredicate::*;
use cruller_llvm::sys::{
    LLVMFastMathAllowContract, LLVMFastMathAllowReciprocal, LLVMFastMathNoNaNs,
};

use super::int::Int;
use super::types::{int_type, lane_type};
use super::{Importer, Result, half, unsupported};

impl<'m> Importer<'_, 'm> {
    /// Applies `each` to the lanes of `operands`. It sees floats in place of halves.
    fn map_values<const N: usize>(
        &mut self,
        b: &mut Builder,
        operands: [llvm::Value<'m>; N],
        mut each: impl FnMut(&mut Builder, [Value; N]) -> Value,
    ) -> Result<ValueList> {
        let is_half = lane_type(operands[0].ty())? == Type::F16;
        let operands: Vec<_> =
            operands.into_iter().map(|it| self.get(b, it)).collect::<Result<_>>()?;
        let lane = |index: usize| {
            let xs = std::array::from_fn(|n| half::widen(b, operands[n][index]));
            let result = each(b, xs);
            if is_half { half::narrow(b, result) } else { result }
        };
        Ok((0..operands[0].len()).map(lane).collect())
    }

    /// Applies `each` to the lanes of the first `N` operands.
    fn map_floats<const N: usize>(
        &mut self,
        b: &mut Builder,
        inst: llvm::Value<'m>,
        each: impl FnMut(&mut Builder, [Value; N]) -> Value,
    ) -> Result<ValueList> {
        self.map_values(b, std::array::from_fn(|index| inst.operand(index)), each)
    }

    pub(super) fn float_unary(
        &mut self,
        b: &mut Builder,
        op: UnaryOp,
        inst: llvm::Value<'m>,
    ) -> Result<ValueList> {
        let widen = op == UnaryOp::Sqrt && self.settings.widen_division;
        self.map_floats(b, inst, |b, xs| widened_if(widen, b, xs, |b, [x]| b.unary(op, x)))
    }

    pub(super) fn float_binary(
        &mut self,
        b: &mut Builder,
        op: BinaryOp,
        inst: llvm::Value<'m>,
    ) -> Result<ValueList> {
        let widen = op == BinaryOp::FDiv && self.settings.widen_division;
        // Relaxed maths asks for no accuracy near the ends of the range.
        let inverts = op == BinaryOp::FDiv
            && !widen
            && self.settings.has_native_math
            && inst.has_fast_math(LLVMFastMathAllowReciprocal);
        self.map_floats(b, inst, |b, xs| {
            widened_if(widen, b, xs, |b, [x, y]| match inverts && b.ty(x) == Type::F32 {
                true => {
                    let inverse = b.unary(UnaryOp::NativeRecip, y);
                    b.fmul(x, inverse)
                }
                false => b.binary(op, x, y),
            })
        })
    }

    /// `fadd` or `fsub`, fused with a product if the program's options allow that.
    pub(super) fn float_sum(
        &mut self,
        b: &mut Builder,
        inst: llvm::Value<'m>,
    ) -> Result<ValueList> {
        let subtracts = inst.is(LLVMFSub);
        let may_fuse = |it: llvm::Value| it.has_fast_math(LLVMFastMathAllowContract);
        let is_product = |it: llvm::Value| it.is(LLVMFMul) && may_fuse(it) && it.users().len() == 1;
        let Some(side) = (0..2).find(|&side| may_fuse(inst) && is_product(inst.operand(side)))
        else {
            return self.float_binary(
                b,
                if subtracts { BinaryOp::FSub } else { BinaryOp::FAdd },
                inst,
            );
        };
        let (product, other) = (inst.operand(side), inst.operand(1 - side));
        self.map_values(
            b,
            [product.operand(0), product.operand(1), other],
            |b, [mut x, y, mut z]| {
                if subtracts {
                    let negated = if side == 0 { &mut z } else { &mut x };
                    *negated = b.unary(UnaryOp::FNeg, *negated);
                }
                b.mad(x, y, z)
            },
        )
    }

    pub(super) fn float_compare(
        &mut self,
        b: &mut Builder,
        inst: llvm::Value<'m>,
    ) -> Result<ValueList> {
        use Condition::{FEq, FLe, FLt, FNe};
        let predicate = inst.float_predicate();
        let has_no_nans = inst.has_fast_math(LLVMFastMathNoNaNs);
        // Most unordered predicates are the negation of an ordered one.
        let negates = matches!(
            predicate,
            LLVMRealULT | LLVMRealULE | LLVMRealUGT | LLVMRealUGE | LLVMRealUEQ | LLVMRealUNO
        );
        self.map_floats(b, inst, |b, [x, y]| {
            let holds = match predicate {
                LLVMRealPredicateFalse => b.int(Type::Bool, 0),
                LLVMRealPredicateTrue => b.int(Type::Bool, 1),
                LLVMRealOEQ => b.compare(FEq, x, y),
                LLVMRealUNE => b.compare(FNe, x, y),
                LLVMRealOLT | LLVMRealUGE => b.compare(FLt, x, y),
                LLVMRealOLE | LLVMRealUGT => b.compare(FLe, x, y),
                LLVMRealOGT | LLVMRealULE => b.compare(FLt, y, x),
                LLVMRealOGE | LLVMRealULT => b.compare(FLe, y, x),
                LLVMRealONE | LLVMRealUEQ if has_no_nans => b.compare(FNe, x, y),
                LLVMRealONE | LLVMRealUEQ => {
                    let (less, greater) = (b.compare(FLt, x, y), b.compare(FLt, y, x));
                    b.or(less, greater)
                }
                LLVMRealORD | LLVMRealUNO => {
                    let (x_is_number, y_is_number) = (b.compare(FEq, x, x), b.compare(FEq, y, y));
                    b.and(x_is_number, y_is_number)
                }
            };
            if negates { b.not(holds) } else { holds }
        })
    }

    pub(super) fn float_resize(
        &mut self,
        b: &mut Builder,
        inst: llvm::Value<'m>,
    ) -> Result<ValueList> {
        let (from, to) = (lane_type(inst.operand(0).ty())?, lane_type(inst.ty())?);
        let lanes = self.get(b, inst.operand(0))?.into_iter();
        let resize = |x| {
            let x = if (from, to) == (Type::F64, Type::F16) { half::odd_float(b, x) } else { x };
            [Type::F32, to].into_iter().fold(x, |x, ty| b.convert(Conversion::FloatResize, ty, x))
        };
        Ok(lanes.map(resize).collect())
    }

    pub(super) fn float_to_int(
        &mut self,
        b: &mut Builder,
        inst: llvm::Value<'m>,
        signed: bool,
    ) -> Result<ValueList> {
        let bits = conversion_bits(inst.ty())?;
        let ty = int_type(bits).unwrap_or(if bits < 32 { Type::I32 } else { Type::I64 });
        let conversion =
            if signed { Conversion::FloatToSigned } else { Conversion::FloatToUnsigned };
        self.map_floats(b, inst, |b, [x]| {
            let whole = b.convert(conversion, ty, x);
            Int::of(b, whole).resize(b, bits, false).parts[0]
        })
    }

    pub(super) fn int_to_float(
        &mut self,
        b: &mut Builder,
        inst: llvm::Value<'m>,
        signed: bool,
    ) -> Result<ValueList> {
        let bits = conversion_bits(inst.operand(0).ty())?;
        let ty = lane_type(inst.ty())?;
        let lanes = self.ints(b, inst.operand(0))?;
        // The signed conversion is the quick one on x86.
        let is_signed = signed || bits < 32 || inst.extends_non_negative();
        let conversion =
            if is_signed { Conversion::SignedToFloat } else { Conversion::UnsignedToFloat };
        let convert = |lane: &Int| {
            let whole = lane.widen(b, signed)[0];
            if ty != Type::F16 {
                return b.convert(conversion, ty, whole);
            }
            // An integer that a float does not hold exactly is beyond the range of half.
            let float = b.convert(conversion, Type::F32, whole);
            half::narrow(b, float)
        };
        Ok(lanes.iter().map(convert).collect())
    }

    /// A call of `llvm.NAME`, if that is a floating-point intrinsic.
    pub(super) fn float_intrinsic(
        &mut self,
        b: &mut Builder,
        call: llvm::Value<'m>,
        name: &str,
    ) -> Result<Option<ValueList>> {
        match name {
            "fabs" => self.float_unary(b, UnaryOp::FAbs, call),
            "floor" => self.float_unary(b, UnaryOp::Floor, call),
            "ceil" => self.float_unary(b, UnaryOp::Ceil, call),
            "trunc" => self.float_unary(b, UnaryOp::RoundToZero, call),
            "rint" | "nearbyint" | "roundeven" => self.float_unary(b, UnaryOp::RoundToEven, call),
            "sqrt" => self.float_unary(b, UnaryOp::Sqrt, call),
            "minnum" | "minimumnum" => self.float_binary(b, BinaryOp::FMin, call),
            "maxnum" | "maximumnum" => self.float_binary(b, BinaryOp::FMax, call),
            "canonicalize" => self.get(b, call.operand(0)),
            "fma" if lane_type(call.ty())? == Type::F16 => self.map_floats(b, call, half::odd_fma),
            "fma" => self.map_floats(b, call, |b, [x, y, z]| b.fma(x, y, z)),
            "fmuladd" => self.map_floats(b, call, |b, [x, y, z]| b.mad(x, y, z)),
            "copysign" => self.map_floats(b, call, |b, [x, y]| copy_sign(b, x, y)),
            "round" => self.map_floats(b, call, |b, [x]| round_away(b, x)),
            "is.fpclass" => {
                let classes = call.operand(1).as_int().expect("the classes are constant");
                let lanes = self.get(b, call.operand(0))?.into_iter();
                Ok(lanes.map(|x| is_in_classes(b, x, classes)).collect())
            }
            _ => return Ok(None),
        }
        .map(Some)
    }
}

fn conversion_bits(ty: llvm::Type) -> Result<u32> {
    match ty.int_bits() {
        Some(bits @ ..=64) => Ok(bits),
        _ => unsupported("a conversion between 'long long' and a floating-point type"),
    }
}

/// Runs `op` on `xs`, as doubles if `widen` is set. A double is so much longer than a float that
/// rounding a quotient or a square root twice does no harm.
fn widened_if<const N: usize>(
    widen: bool,
    b: &mut Builder,
    xs: [Value; N],
    op: impl FnOnce(&mut Builder, [Value; N]) -> Value,
) -> Value {
    let ty = b.ty(xs[0]);
    let xs = xs.map(|x| b.convert(Conversion::FloatResize, if widen { Type::F64 } else { ty }, x));
    let result = op(b, xs);
    b.convert(Conversion::FloatResize, ty, result)
}

fn copy_sign(b: &mut Builder, magnitude: Value, sign: Value) -> Value {
    let ty = b.ty(magnitude);
    let sign_bit = 1i64 << (ty.bits() - 1);
    let [magnitude, sign] = [(magnitude, !sign_bit), (sign, sign_bit)].map(|(value, mask)| {
        let bits = b.bitcast(ty.as_int(), value);
        b.binary_imm(BinaryOp::And, bits, mask)
    });
    let bits = b.or(magnitude, sign);
    b.bitcast(ty, bits)
}

/// To the nearest whole number, and away from zero in a tie.
fn round_away(b: &mut Builder, x: Value) -> Value {
    let ty = b.ty(x);
    let [zero, half, one] = [0.0, 0.5, 1.0].map(|number| b.float(ty, number));
    let whole = b.unary(UnaryOp::RoundToZero, x);
    let fraction = b.fsub(x, whole);
    let fraction = b.unary(UnaryOp::FAbs, fraction);
    let rounds_up = b.compare(Condition::FLe, half, fraction);
    let step = b.select(rounds_up, one, zero);
    let step = copy_sign(b, step, x);
    b.fadd(whole, step)
}

/// `llvm.is.fpclass`. Ordered by their bits, the numbers of one sign form a range for each class.
fn is_in_classes(b: &mut Builder, x: Value, classes: i64) -> Value {
    let ty = b.ty(x).as_int();
    let sign = 1u64 << (ty.bits() - 1);
    let least_normal = match ty {
        Type::I16 => 1 << 10,
        Type::I32 => 1 << 23,
        _ => 1 << 52,
    };
    let infinity = sign - least_normal;
    // Where zero, subnormals, normals, infinity, signalling NaNs and quiet NaNs start.
    let starts = [0, 1, least_normal, infinity, infinity + 1, infinity + least_normal / 2, sign];
    let [positive, negative] = [[6, 7, 8, 9, 0, 1], [5, 4, 3, 2, 0, 1]]
        .map(|bits| bits.map(|bit| classes >> bit & 1 != 0));

    let mut bits = b.bitcast(ty, x);
    let mut sides = vec![(positive, 0), (negative, sign)];
    if positive == negative {
        bits = b.binary_imm(BinaryOp::And, bits, (sign - 1).cast_signed());
        sides.pop();
    }
    let mut result = b.int(Type::Bool, 0);
    for (wanted, base) in sides {
        let mut first = 0;
        for run in wanted.chunk_by(|x, y| x == y) {
            let (low, high) = (starts[first], starts[first + run.len()]);
            first += run.len();
            if run[0] {
                let above = b.binary_imm(BinaryOp::Sub, bits, (base + low).cast_signed());
                let is_inside = b.compare_imm(Condition::LtU, above, (high - low).cast_signed());
                result = b.or(result, is_inside);
            }
        }
    }
    result
}

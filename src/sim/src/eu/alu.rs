//! Lowers the instructions of the ordinary pipelines.
//!
//! Hardware computes integers with more bits than any operand has. Here an instruction uses 32
//! bits where the extra ones cannot show in its result, and 64 otherwise.

use cruller_hw::eu::{Alu, AluOp, Arf, Condition, Dst, Imm, Inst, Place, RegSrc, Src, Type};
use cruller_hw::{Generation, Platform};

use super::convert::{FloatMode, integer_range};
use super::operand::{destination_stride, grf_offset, held_type, is_accumulator};
use super::registers::{FlagBits, FlagTest, INTEGER_ACC};
use super::step::{Builder, Step, Value, with_float, with_integer, with_type};
use crate::host::Rounding;
use crate::poison;
use crate::report::Fault;

/// [`with_type`] for operations to which the sign of an integer makes no difference.
macro_rules! with_wrapping {
    ($ty:expr, $T:ident => $body:expr) => {
        with_type!($ty.bytes(), { 4 => i32, _ => i64 }, $T => $body)
    };
}

/// [`with_type`] for every execution type.
macro_rules! with_ordered {
    ($ty:expr, $T:ident => $body:expr) => {
        if $ty.is_float() { with_float!($ty, $T => $body) } else { with_integer!($ty, $T => $body) }
    };
}

/// The steps of an ALU instruction under one floating-point mode.
pub fn lower(
    platform: &'static Platform,
    inst: &Inst,
    alu: &Alu,
    mode: FloatMode,
) -> Result<Vec<Step>, Fault> {
    let mut builder = Builder::new(platform, inst, &alu.dst);
    let narrows = alu.op == AluOp::Mov && alu.sources[0].ty() == Type::DF && alu.dst.ty.bytes() < 8;
    // Ivy Bridge PRM vol. 4 part 3, 2.4.5.
    let truncates = narrows && platform.generation == Generation::Gen7;
    let mode = if truncates { mode.truncating() } else { mode };
    let rounding = mode.rounding();
    let uses_floats = alu.dst.ty.is_float() || alu.sources.iter().any(|src| src.ty().is_float());
    let directed = uses_floats && rounding != Rounding::NearestEven;
    if directed {
        builder.folds = false;
        builder.effect(move |_, _, _| rounding.apply());
    }
    Lowering { b: &mut builder, inst, alu, mode }.lower()?;
    if narrows && platform.generation < Generation::Gen8 {
        builder.spoil_upper_dwords(&alu.dst);
    }
    if directed {
        builder.effect(|_, _, _| Rounding::NearestEven.apply());
    }
    Ok(builder.finish())
}

/// Whether a source is negated or made absolute.
pub fn has_modifier(src: &Src) -> bool {
    matches!(src, Src::Reg(src) if src.negate || src.abs)
}

/// The values that an integer source can have after its modifiers.
fn source_range(src: &Src) -> (i128, i128) {
    match src {
        Src::Imm(imm) if !imm.is_vector() => {
            let (bits, (low, high)) = (i128::from(imm.channel_bits(0)), integer_range(imm.ty()));
            let value = if bits > high { bits + 2 * low } else { bits };
            (value, value)
        }
        Src::Imm(imm) => integer_range(imm.ty()),
        Src::Reg(src) => {
            let (low, high) = integer_range(held_type(src.place, src.ty));
            let (low, high) = if src.abs { (0, high.max(-low)) } else { (low, high) };
            if src.negate { (-high, -low) } else { (low, high) }
        }
    }
}

/// The narrowest execution type that holds every value of the sources.
fn exact_type(sources: &[Src]) -> Type {
    let holds = |&ty: &Type| {
        let (low, high) = integer_range(ty);
        sources.iter().map(source_range).all(|range| low <= range.0 && range.1 <= high)
    };
    [Type::D, Type::UD, Type::Q, Type::UQ].into_iter().find(holds).unwrap_or(Type::Q)
}

impl Builder {
    /// A source as arithmetic sees it: of type `ty`, flushed, and with its modifiers applied.
    pub fn operand(&mut self, src: &Src, ty: Type, mode: FloatMode) -> Result<Value, Fault> {
        let value = self.read(src)?;
        let value = self.flush(value, mode);
        let mut value = self.convert(value, ty, mode.rounding());
        let Src::Reg(src) = src else { return Ok(value) };
        if src.abs && ty.is_float() {
            value = with_float!(ty, T => self.map([&value], ty, |[x]: [T; 1]| x.abs()));
        } else if src.abs && src.ty.is_signed() {
            value = with_wrapping!(ty, T => self.map([&value], ty, |[x]: [T; 1]| x.wrapping_abs()));
        }
        if src.negate && ty.is_float() {
            value = with_float!(ty, T => self.map([&value], ty, |[x]: [T; 1]| -x));
        } else if src.negate {
            value = with_wrapping!(ty, T => self.map([&value], ty, |[x]: [T; 1]| x.wrapping_neg()));
        }
        Ok(value)
    }

    /// Rounds the result of arithmetic to the type of its destination.
    pub fn result(&mut self, value: Value, dst: &Dst, saturate: bool, mode: FloatMode) -> Value {
        let ty = held_type(dst.place, dst.ty);
        let value = if saturate { self.saturate(value, dst.ty, mode.rounding()) } else { value };
        self.convert(value, ty, mode.rounding())
    }

    /// Leaves the upper dword of each channel undefined, as narrowing a double does before Gen8.
    fn spoil_upper_dwords(&mut self, dst: &Dst) {
        if let (Some(start), 8) = (grf_offset(dst.place), self.destination_step) {
            let garbage = Value::constant(Type::UD, |lane| poison::register(0)[lane % 8].into());
            self.scatter(&garbage, move |_, lane| (start & !7) + 8 * lane + 4);
        }
    }

    /// Sets flag bits from a comparison of two values of one execution type.
    fn compare(&mut self, condition: Condition, values: [&Value; 2], flag: FlagBits) {
        let [a, b] = values;
        with_ordered!(a.ty, T => match condition {
            Condition::Eq => self.test::<T>([a, b], flag, |a, b| a == b),
            Condition::Ne => self.test::<T>([a, b], flag, |a, b| a != b),
            Condition::Lt | Condition::Gt => {
                let values = if condition == Condition::Lt { [a, b] } else { [b, a] };
                self.test::<T>(values, flag, |a, b| a < b)
            }
            Condition::Le | Condition::Ge => {
                let values = if condition == Condition::Le { [a, b] } else { [b, a] };
                self.test::<T>(values, flag, |a, b| a <= b)
            }
            Condition::Unordered | Condition::Overflow => {
                self.test::<T>([a, b], flag, |a, b| a.partial_cmp(&b).is_none())
            }
        })
    }

    /// Sets flag bits from a comparison of a value of any type with zero.
    fn compare_with_zero(&mut self, condition: Condition, value: Value, flag: FlagBits) {
        let ty = match value.ty {
            Type::HF => Type::F,
            Type::B | Type::UB | Type::W | Type::UW => Type::D,
            ty => ty,
        };
        let value = self.convert(value, ty, Rounding::NearestEven);
        self.compare(condition, [&value, &Value::constant(ty, |_| 0)], flag);
    }
}

struct Lowering<'a> {
    b: &'a mut Builder,
    inst: &'a Inst,
    alu: &'a Alu,
    mode: FloatMode,
}

impl Lowering<'_> {
    fn lower(&mut self) -> Result<(), Fault> {
        let sources = &*self.alu.sources;
        let is_float = sources.iter().any(|src| src.ty().is_float());
        let is_raw = |src: &Src| !has_modifier(src) && src.ty() == sources[0].ty();
        let is_plain = |src: &Src| !matches!(src, Src::Reg(src) if is_accumulator(src.place));
        let result = match self.alu.op {
            AluOp::Cmp | AluOp::Cmpn => return self.cmp(is_float),
            AluOp::F16To32 => {
                let half = match sources[0] {
                    Src::Reg(src) if src.ty.bytes() == 2 => RegSrc { ty: Type::HF, ..src }.into(),
                    Src::Imm(imm) => Imm::HF(imm.channel_bits(0) as u16).into(),
                    Src::Reg(_) => return Err(Fault::illegal("f16to32 reads words")),
                };
                self.b.operand(&half, Type::F, self.mode)?
            }
            AluOp::F32To16 => {
                let single = self.b.operand(&sources[0], Type::F, self.mode)?;
                let dst = Dst { ty: Type::HF, ..self.alu.dst };
                self.b.result(single, &dst, self.alu.saturate, self.mode).retype(Type::UW)
            }
            AluOp::Mov if is_raw(&sources[0]) => self.b.read(&sources[0])?,
            AluOp::Sel
                if self.alu.cond_mod.is_none()
                    && sources.iter().all(|src| is_raw(src) && is_plain(src)) =>
            {
                let values = [self.b.read(&sources[0])?, self.b.read(&sources[1])?];
                self.sel(&values)
            }
            _ if is_float => {
                let result = self.float()?;
                let result = match self.alu.dst.ty {
                    Type::HF => self.b.convert(result, Type::HF, self.mode.rounding()),
                    _ => result,
                };
                self.b.flush(result, self.mode)
            }
            _ => self.integer()?,
        };
        self.finish(result)
    }

    fn flag(&self) -> Option<(Condition, FlagBits)> {
        let cond_mod = self.alu.cond_mod?;
        Some((cond_mod.condition, FlagBits::new(cond_mod.flag, self.inst.channel_offset)))
    }

    /// Writes the destination, the accumulator and the flag.
    fn finish(&mut self, result: Value) -> Result<(), Fault> {
        let Alu { op, dst, sources, saturate, acc_write, .. } = self.alu;
        let flag = self.flag().filter(|_| !matches!(op, AluOp::Sel | AluOp::Csel));
        if let Some((Condition::Overflow, flag)) = flag {
            if result.ty != Type::Q || dst.ty.is_float() || dst.ty.bytes() == 8 {
                return Err(Fault::unsupported("the overflow condition on this type"));
            }
            let (low, high) = integer_range(dst.ty);
            let range = low as i64..=high as i64;
            self.b.test([&result, &result], flag, move |x: i64, _| !range.contains(&x));
        }
        let writes_acc = *acc_write && !matches!(op, AluOp::Mach | AluOp::Addc | AluOp::Subb);
        if writes_acc && !dst.ty.is_float() {
            let copy = self.b.copy(&result);
            let wide = self.b.convert(copy, Type::Q, self.mode.rounding());
            self.write_accumulator(wide);
        }
        let result = self.b.result(result, dst, *saturate, self.mode);
        let result = self.b.write(dst, result, sources)?;
        if writes_acc && dst.ty.is_float() {
            self.write_accumulator(result.clone());
        }
        if let Some((condition, flag)) = flag.filter(|flag| flag.0 != Condition::Overflow) {
            let result = self.b.convert(result, dst.ty, Rounding::NearestEven);
            self.b.compare_with_zero(condition, result, flag);
        }
        Ok(())
    }

    /// The offset and stride of the implicit accumulator, whose layout follows the destination's.
    fn accumulator(&self, ty: Type) -> (usize, usize) {
        let dst = &self.alu.dst;
        let offset = grf_offset(dst.place).unwrap_or(0) % 32;
        if ty.is_float() {
            let second = usize::from(self.inst.channel_offset) * ty.bytes() % 64 / 32 == 1;
            let second = second && ty != Type::DF && self.b.channels * ty.bytes() <= 32;
            let place = Place::Arf { reg: Arf::Accumulator(second.into()), offset: offset as u8 };
            let (start, spread) = self.b.locate(place, ty).expect("acc0 and acc1 are simulated");
            (start, spread * destination_stride(dst))
        } else {
            let size = self.alu.sources.iter().map(|src| src.ty().bytes()).fold(2, usize::max);
            let size = size.max(dst.ty.bytes());
            let stride = destination_stride(dst) * dst.ty.bytes() / size;
            (INTEGER_ACC + offset / size * 8, stride.max(1))
        }
    }

    fn read_accumulator(&mut self, ty: Type) -> Value {
        let (start, stride) = self.accumulator(ty);
        self.b.read_strided(start, ty, stride)
    }

    fn write_accumulator(&mut self, value: Value) {
        let (start, stride) = self.accumulator(value.ty);
        self.b.write_strided(value, start, stride, false);
    }

    fn operands(&mut self, ty: Type) -> Result<Vec<Value>, Fault> {
        let inverts = self.alu.op.is_logic() && self.b.platform.generation >= Generation::Gen8;
        let operand = |src: &Src| match *src {
            Src::Reg(mut src) if src.negate && inverts => {
                src.negate = false;
                let value = self.b.operand(&Src::Reg(src), ty, self.mode)?;
                Ok(with_wrapping!(ty, T => self.b.map([&value], ty, |[x]: [T; 1]| !x)))
            }
            _ => self.b.operand(src, ty, self.mode),
        };
        self.alu.sources.iter().map(operand).collect()
    }

    fn float_type(&self) -> Type {
        let has = |ty| self.alu.sources.iter().any(|src| src.ty() == ty);
        // A fused operation on halves would be rounded twice in single precision.
        let fused_half = self.alu.dst.ty == Type::HF && matches!(self.alu.op, AluOp::Mad);
        if has(Type::DF) || fused_half { Type::DF } else { Type::F }
    }

    fn cmp(&mut self, is_float: bool) -> Result<(), Fault> {
        let ty = if is_float { self.float_type() } else { exact_type(&self.alu.sources) };
        let values = self.operands(ty)?;
        let values = [&values[0], &values[1]];
        let (condition, flag) =
            self.flag().ok_or_else(|| Fault::illegal("a comparison without a condition"))?;
        if self.alu.op == AluOp::Cmpn && is_float {
            with_float!(ty, T => self.b.test::<T>(values, flag, move |a, b| match condition {
                Condition::Eq => b.is_nan() || a == b,
                Condition::Gt => b.is_nan() || a > b,
                Condition::Ge => b.is_nan() || a >= b,
                Condition::Lt => b.is_nan() || a < b,
                Condition::Le => b.is_nan() || a <= b,
                _ => !b.is_nan() && a != b,
            }));
        } else {
            self.b.compare(condition, values, flag);
        }
        let dst = &self.alu.dst;
        if dst.place != Place::Null {
            let ty = held_type(dst.place, dst.ty);
            let [ones, zeros] = [!0, 0].map(|bits| Value::constant(ty, |_| bits));
            let result = self.b.select(FlagTest::set(flag), &ones, &zeros);
            self.b.write(dst, result, &[])?;
        }
        Ok(())
    }

    /// `sel` and `csel`.
    fn sel(&mut self, values: &[Value]) -> Value {
        let (ty, pair) = (values[0].ty, [&values[0], &values[1]]);
        let hidden = FlagBits::HIDDEN;
        match (self.alu.cond_mod.map(|cond_mod| cond_mod.condition), values.get(2)) {
            (None, _) => {
                let test = self.inst.predicate.map(|p| FlagTest::new(p, self.inst.channel_offset));
                return self.b.select(test.unwrap_or(FlagTest::set(hidden)), pair[0], pair[1]);
            }
            (Some(condition), Some(tested)) => {
                self.b.compare_with_zero(condition, tested.clone(), hidden);
            }
            // Minimum and maximum prefer a number to a NaN.
            (Some(Condition::Lt), None) => {
                return with_ordered!(ty, T => self.b.map(pair, ty, |[a, b]: [T; 2]| {
                    if (a < b) | b.partial_cmp(&b).is_none() { a } else { b }
                }));
            }
            (Some(Condition::Ge), None) => {
                return with_ordered!(ty, T => self.b.map(pair, ty, |[a, b]: [T; 2]| {
                    if (a >= b) | b.partial_cmp(&b).is_none() { a } else { b }
                }));
            }
            (Some(condition), None) => self.b.compare(condition, pair, hidden),
        }
        self.b.select(FlagTest::set(hidden), pair[0], pair[1])
    }

    fn float(&mut self) -> Result<Value, Fault> {
        let ty = self.float_type();
        let mut v = self.operands(ty)?;
        match self.alu.op {
            AluOp::Mov => return Ok(v.remove(0)),
            AluOp::Sel | AluOp::Csel => return Ok(self.sel(&v)),
            AluOp::Mac => {
                let held = if self.alu.dst.ty == Type::HF { Type::HF } else { ty };
                let sum = self.read_accumulator(held);
                v.insert(0, self.b.convert(sum, ty, Rounding::NearestEven));
            }
            _ => {}
        }
        let b = &mut *self.b;
        // An erratum lets Ivy Bridge round a fraction up to 1 (IVB 6.30).
        let reaches_one = b.platform.generation == Generation::Gen7;
        Ok(with_float!(ty, T => match (self.alu.op, &v[..]) {
            (AluOp::Add, [x, y]) => b.map([x, y], ty, |[x, y]: [T; 2]| x + y),
            (AluOp::Mul, [x, y]) => b.map([x, y], ty, |[x, y]: [T; 2]| x * y),
            (AluOp::Mad | AluOp::Madm | AluOp::Mac, [x, y, z]) => {
                b.map([x, y, z], ty, |[x, y, z]: [T; 3]| y.mul_add(z, x))
            }
            (AluOp::Lrp, [x, y, z]) => {
                b.map([x, y, z], ty, |[x, y, z]: [T; 3]| x.mul_add(y, (1.0 - x) * z))
            }
            (AluOp::Frc, [x]) => b.map([x], ty, move |[x]: [T; 1]| {
                let fraction = x - x.floor();
                if fraction == 1.0 && !reaches_one { T::next_down(1.0) } else { fraction }
            }),
            (AluOp::Rndu, [x]) => b.map([x], ty, |[x]: [T; 1]| x.ceil()),
            (AluOp::Rndd, [x]) => b.map([x], ty, |[x]: [T; 1]| x.floor()),
            (AluOp::Rnde, [x]) => b.map([x], ty, |[x]: [T; 1]| x.round_ties_even()),
            (AluOp::Rndz, [x]) => b.map([x], ty, |[x]: [T; 1]| x.trunc()),
            (op, _) => return Err(Fault::unsupported(format!("{op} on floats"))),
        }))
    }

    fn integer_type(&self) -> Type {
        let Alu { op, dst, sources, saturate, cond_mod, acc_write } = self.alu;
        let exact = exact_type(sources);
        let has_64_bits = sources.iter().any(|src| match src {
            Src::Reg(src) => held_type(src.place, src.ty).bytes() == 8,
            Src::Imm(imm) => imm.ty().bytes() == 8,
        });
        let shows_high_bits = *saturate
            || *acc_write
            || dst.ty.is_float()
            || held_type(dst.place, dst.ty).bytes() == 8
            || cond_mod.is_some_and(|cond_mod| cond_mod.condition == Condition::Overflow);
        let unsigned = sources.iter().all(|src| source_range(src).0 >= 0);
        match op {
            AluOp::Sel | AluOp::Csel if cond_mod.is_some() => exact,
            AluOp::Mov => exact,
            AluOp::Asr if !shows_high_bits => exact_type(&sources[..1]),
            AluOp::Mul if *saturate && unsigned => Type::UQ,
            AluOp::Avg | AluOp::Mac | AluOp::Mach => Type::Q,
            _ if exact == Type::UQ => Type::UQ,
            _ if has_64_bits || shows_high_bits => Type::Q,
            _ => Type::D,
        }
    }

    fn integer(&mut self) -> Result<Value, Fault> {
        use AluOp::*;
        let (op, ty) = (self.alu.op, self.integer_type());
        let first = self.alu.sources[0].ty();
        let count_mask: u8 =
            if first.bytes() == 8 || self.alu.dst.ty.bytes() == 8 { 63 } else { 31 };
        match op {
            Bfrev | Bfe | Bfi1 | Bfi2 | Lzd | Fbh | Fbl | Cbit | Addc | Subb => return self.bits(),
            Add if self.alu.saturate && self.alu.sources.iter().any(|s| s.ty().bytes() == 8) => {
                return self.add_saturated_quadwords();
            }
            _ => {}
        }
        let mut v = self.operands(ty)?;
        match op {
            Mov => return Ok(v.remove(0)),
            Sel | Csel => return Ok(self.sel(&v)),
            Mac | Mach => v.insert(0, self.read_accumulator(Type::Q)),
            // The multiplier takes only the low word of src1 (IVB 6.43).
            Mul if self.b.platform.generation < Generation::Gen8
                && self.alu.sources[1].ty().bytes() == 4 =>
            {
                v[1] = with_wrapping!(ty, T => self.b.map([&v[1]], ty, |[y]: [T; 1]| y & 0xFFFF));
            }
            _ => {}
        }
        let b = &mut *self.b;
        Ok(match (op, &v[..]) {
            // `mul` has put the product with the low word of src1 in the accumulator.
            (Mach, [sum, x, y]) => {
                let product = b.map([sum, x, y], ty, |[sum, x, y]: [i64; 3]| {
                    x.wrapping_mul(y & !0xFFFF).wrapping_add(sum)
                });
                if self.alu.acc_write {
                    self.write_accumulator(product.clone());
                }
                self.b.map([&product], Type::D, |[x]: [i64; 1]| (x >> 32) as i32)
            }
            (Avg, [x, y]) => b.map([x, y], ty, |[x, y]: [i64; 2]| x.wrapping_add(y + 1) >> 1),
            (Asr, [x, y]) => with_integer!(ty, T => {
                b.map([x, y], ty, move |[x, y]: [T; 2]| x >> (y & count_mask as T))
            }),
            (Shr, [x, y]) => with_type!(ty.bytes(), { 4 => u32, _ => u64 }, T => {
                let is_acc = matches!(self.alu.sources[0], Src::Reg(s) if is_accumulator(s.place));
                let width = if count_mask == 63 || is_acc { T::MAX } else { u32::MAX as T };
                b.map([x, y], ty, move |[x, y]: [T; 2]| {
                    (x & width) >> (y & count_mask as T)
                })
            }),
            _ => with_wrapping!(ty, T => match (op, &v[..]) {
                (Not, [x]) => b.map([x], ty, |[x]: [T; 1]| !x),
                (And, [x, y]) => b.map([x, y], ty, |[x, y]: [T; 2]| x & y),
                (Or, [x, y]) => b.map([x, y], ty, |[x, y]: [T; 2]| x | y),
                (Xor, [x, y]) => b.map([x, y], ty, |[x, y]: [T; 2]| x ^ y),
                (Add, [x, y]) => b.map([x, y], ty, |[x, y]: [T; 2]| x.wrapping_add(y)),
                (Mul, [x, y]) => b.map([x, y], ty, |[x, y]: [T; 2]| x.wrapping_mul(y)),
                (Shl, [x, y]) => b.map([x, y], ty, move |[x, y]: [T; 2]| {
                    x << (y & count_mask as T)
                }),
                (Mac, [sum, x, y]) => b.map([sum, x, y], ty, |[sum, x, y]: [T; 3]| {
                    x.wrapping_mul(y).wrapping_add(sum)
                }),
                _ => return Err(Fault::unsupported(format!("{op} on integers"))),
            }),
        })
    }

    fn add_saturated_quadwords(&mut self) -> Result<Value, Fault> {
        let sources = [self.alu.sources[0], self.alu.sources[1]];
        let mut widen = |src: &Src| {
            let value = self.b.read(src)?;
            Ok::<_, Fault>(self.b.resize(value, Type::Q))
        };
        let (x, y) = (widen(&sources[0])?, widen(&sources[1])?);
        let exact = |src: Src, bits: i64| {
            let value = if src.ty() == Type::UQ { (bits as u64).into() } else { i128::from(bits) };
            let Src::Reg(src) = src else { return value };
            let value = if src.abs { value.abs() } else { value };
            if src.negate { -value } else { value }
        };
        let ty = if self.alu.dst.ty.is_signed() { Type::Q } else { Type::UQ };
        let (low, high) = integer_range(ty);
        Ok(self.b.map([&x, &y], ty, move |[x, y]: [i64; 2]| {
            (exact(sources[0], x) + exact(sources[1], y)).clamp(low, high) as i64
        }))
    }

    /// The operations that are defined on 32 bits only.
    fn bits(&mut self) -> Result<Value, Fault> {
        use AluOp::*;
        let ty = Type::UD;
        let signed = self.alu.sources.last().is_some_and(|src| src.ty().is_signed());
        let v = self.operands(ty)?;
        let b = &mut *self.b;
        let or_none = |x: u32, count: u32| if x == 0 { u32::MAX } else { count };
        Ok(match (self.alu.op, &v[..]) {
            (Bfrev, [x]) => b.map([x], ty, |[x]: [u32; 1]| x.reverse_bits()),
            (Cbit, [x]) => b.map([x], ty, |[x]: [u32; 1]| x.count_ones()),
            (Lzd, [x]) => b.map([x], ty, |[x]: [u32; 1]| x.leading_zeros()),
            (Fbl, [x]) => b.map([x], ty, move |[x]: [u32; 1]| or_none(x, x.trailing_zeros())),
            (Fbh, [x]) => b.map([x], ty, move |[x]: [u32; 1]| {
                let x = if signed && (x as i32) < 0 { !x } else { x };
                or_none(x, x.leading_zeros())
            }),
            (Bfi1, [width, at]) => b.map([width, at], ty, |[width, at]: [u32; 2]| {
                ((1u32 << (width & 31)) - 1) << (at & 31)
            }),
            (Bfi2, [mask, field, base]) => b.map([mask, field, base], ty, |v: [u32; 3]| {
                let [mask, field, base] = v;
                field.wrapping_shl(mask.trailing_zeros()) & mask | base & !mask
            }),
            (Bfe, [width, at, x]) => b.map([width, at, x], ty, move |[width, at, x]: [u32; 3]| {
                let (at, width) = (at & 31, (width & 31).min(32 - (at & 31)));
                let top = x.wrapping_shl(32 - width - at);
                match width {
                    0 => 0,
                    _ if signed => (top as i32 >> (32 - width)) as u32,
                    _ => top >> (32 - width),
                }
            }),
            (op @ (Addc | Subb), [x, y]) => {
                let compute = move |[x, y]: [u32; 2]| match op {
                    Addc => x.overflowing_add(y),
                    _ => x.overflowing_sub(y),
                };
                let carry = b.map_keeping([x, y], Type::Q, move |v| i64::from(compute(v).1));
                let result = b.map([x, y], ty, move |v| compute(v).0);
                if self.alu.acc_write {
                    self.write_accumulator(carry);
                }
                result
            }
            (op, _) => return Err(Fault::unsupported(op)),
        })
    }
}

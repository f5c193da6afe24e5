//! Integers of any width. LLVM makes odd ones for closed forms of loops and for packed data, and
//! clang's `long long` has 128 bits. At the IR's own widths each operation is one instruction.

use cruller_ir::BinaryOp::{self, *};
use cruller_ir::{Builder, Condition, Exit, Type, UnaryOp, Value, ValueList};
use smallvec::smallvec;

use super::types::{int_pieces, int_type, narrow, shift};

/// An integer, in the parts that [`int_pieces`] gives its width.
#[derive(Clone)]
pub struct Int {
    pub bits: u32,
    pub parts: ValueList,
}

impl Int {
    /// The lanes of a vector.
    pub fn split(bits: u32, parts: &[Value]) -> Vec<Self> {
        let limbs = bits.div_ceil(64) as usize;
        parts.chunks(limbs).map(|parts| Self { bits, parts: parts.into() }).collect()
    }

    /// A value of one of the IR's integer types, or a `Bool`.
    pub fn of(b: &Builder, value: Value) -> Self {
        Self { bits: b.ty(value).bits(), parts: smallvec![value] }
    }

    /// The constant with these words, least significant first.
    pub fn from_words(b: &mut Builder, bits: u32, words: impl IntoIterator<Item = u64>) -> Self {
        let parts = int_pieces(bits).into_iter().zip(words).map(|(piece, word)| {
            b.values.constant(piece.ty, word & (u64::MAX >> (64 - piece.bits)))
        });
        Self { bits, parts: parts.collect() }
    }

    /// `number`, at the width of `self`.
    pub fn constant(&self, b: &mut Builder, number: i64) -> Self {
        let words = [number].into_iter().chain(std::iter::repeat(number >> 63));
        Self::from_words(b, self.bits, words.map(i64::cast_unsigned))
    }

    fn is_native(&self) -> bool {
        int_type(self.bits).is_some()
    }

    /// The value in an `I32` if it fits, and otherwise in `I64` limbs.
    pub fn widen(&self, b: &mut Builder, signed: bool) -> ValueList {
        let mut limbs = self.parts.clone();
        let top = limbs.last_mut().expect("an integer has a part");
        let ty = b.ty(*top);
        if ty.bits() < 32 {
            *top = resize(b, Type::I32, *top, signed);
        } else if signed {
            let unused = self.bits.next_multiple_of(ty.bits()) - self.bits;
            let raised = shift(b, Shl, *top, unused);
            *top = shift(b, ShrS, raised, unused);
        }
        limbs
    }

    /// The low `bits` of some limbs.
    fn narrow(b: &mut Builder, bits: u32, limbs: &[Value]) -> Self {
        let parts = int_pieces(bits).into_iter().zip(limbs);
        Self { bits, parts: parts.map(|(piece, &limb)| narrow(b, limb, piece)).collect() }
    }

    /// Truncates or extends it.
    pub fn resize(&self, b: &mut Builder, bits: u32, signed: bool) -> Self {
        if bits == self.bits {
            return self.clone();
        }
        if bits < self.bits {
            return Self::narrow(b, bits, &self.parts);
        }
        if let Some(ty) = int_type(bits).filter(|_| self.is_native() || self.bits == 1) {
            return Self { bits, parts: smallvec![resize(b, ty, self.parts[0], signed)] };
        }
        let mut limbs = self.widen(b, signed);
        if bits > 32 {
            limbs[0] = resize(b, Type::I64, limbs[0], signed);
        }
        if bits > 64 {
            let fill = fill_above(b, &limbs, signed);
            limbs.resize(bits.div_ceil(64) as usize, fill);
        }
        Self::narrow(b, bits, &limbs)
    }

    pub fn select(b: &mut Builder, cond: Value, then: &Self, otherwise: &Self) -> Self {
        let pairs = then.parts.iter().zip(&otherwise.parts);
        Self { bits: then.bits, parts: pairs.map(|(&x, &y)| b.select(cond, x, y)).collect() }
    }

    pub fn compare(&self, b: &mut Builder, condition: Condition, other: &Self) -> Value {
        if self.is_native() {
            return b.compare(condition, self.parts[0], other.parts[0]);
        }
        let signed = matches!(condition, Condition::LtS | Condition::LeS);
        let (xs, ys) = (self.widen(b, signed), other.widen(b, signed));
        let unsigned = match condition {
            Condition::LtS => Condition::LtU,
            Condition::LeS => Condition::LeU,
            other => other,
        };
        // The highest limb that differs decides.
        let mut result = None;
        for (index, (&x, &y)) in xs.iter().zip(&ys).enumerate() {
            let here = b.compare(if index + 1 == xs.len() { condition } else { unsigned }, x, y);
            result = Some(result.map_or(here, |below| {
                let same = b.compare(Condition::Eq, x, y);
                b.select(same, below, here)
            }));
        }
        result.expect("an integer has a part")
    }

    pub fn is_negative(&self, b: &mut Builder) -> Value {
        let zero = self.constant(b, 0);
        self.compare(b, Condition::LtS, &zero)
    }

    pub fn binary_imm(&self, b: &mut Builder, op: BinaryOp, number: i64) -> Self {
        let other = self.constant(b, number);
        self.binary(b, op, &other)
    }

    pub fn binary(&self, b: &mut Builder, op: BinaryOp, other: &Self) -> Self {
        let bits = self.bits;
        if self.is_native() || matches!(op, And | Or | Xor) {
            let pairs = self.parts.iter().zip(&other.parts);
            return Self { bits, parts: pairs.map(|(&x, &y)| b.binary(op, x, y)).collect() };
        }
        let signed = matches!(op, MulHiS | DivS | RemS | ShrS | MinS | MaxS);
        match op {
            MinS | MinU | MaxS | MaxU => {
                let less =
                    self.compare(b, if signed { Condition::LtS } else { Condition::LtU }, other);
                let (x, y) = if matches!(op, MinS | MinU) { (self, other) } else { (other, self) };
                return Self::select(b, less, x, y);
            }
            MulHiS | MulHiU => {
                let [x, y] = [self, other].map(|it| it.resize(b, 2 * bits, signed));
                return x
                    .binary(b, Mul, &y)
                    .binary_imm(b, ShrU, bits.into())
                    .resize(b, bits, false);
            }
            DivS | DivU | RemS | RemU if bits > 64 => {
                let (quotient, remainder) = self.divide(b, other, signed);
                return if matches!(op, DivS | DivU) { quotient } else { remainder };
            }
            _ => {}
        }
        let (xs, ys) = (self.widen(b, signed), other.widen(b, signed && op != ShrS));
        let limbs = match op {
            _ if bits <= 64 => smallvec![b.binary(op, xs[0], ys[0])],
            Add | Sub => add_limbs(b, op, &xs, &ys),
            Mul => multiply_limbs(b, &xs, &ys),
            _ => shift_limbs(b, op, xs, other.parts[0]),
        };
        Self::narrow(b, bits, &limbs)
    }

    /// Its negation if `cond` holds, and otherwise itself.
    pub fn negate_if(&self, b: &mut Builder, cond: Value) -> Self {
        let negated = self.constant(b, 0).binary(b, Sub, self);
        Self::select(b, cond, &negated, self)
    }

    pub fn unary(&self, b: &mut Builder, op: UnaryOp) -> Self {
        if self.is_native() {
            return Self { bits: self.bits, parts: smallvec![b.unary(op, self.parts[0])] };
        }
        // The bits that a count of zeros counts, as a mask.
        let counted = match op {
            UnaryOp::Abs => {
                let is_negative = self.is_negative(b);
                return self.negate_if(b, is_negative);
            }
            UnaryOp::Ctz => {
                let below = self.binary_imm(b, Sub, 1);
                self.binary_imm(b, Xor, -1).binary(b, And, &below)
            }
            UnaryOp::Clz => {
                let steps =
                    (0..).map(|log| 1 << log).take_while(|&step| step < i64::from(self.bits));
                let smear = |x: Self, step| x.binary_imm(b, ShrU, step).binary(b, Or, &x);
                steps.fold(self.clone(), smear).binary_imm(b, Xor, -1)
            }
            _ => self.clone(),
        };
        let counts: ValueList =
            counted.widen(b, false).into_iter().map(|it| b.unary(UnaryOp::Popcount, it)).collect();
        let total = counts.into_iter().reduce(|x, y| b.add(x, y)).expect("an integer has a part");
        Self::of(b, total).resize(b, self.bits, false)
    }

    /// The quotient and remainder by long division, a bit at a time.
    fn divide(&self, b: &mut Builder, divisor: &Self, signed: bool) -> (Self, Self) {
        if signed {
            let [x, y] = [self, divisor].map(|it| it.unary(b, UnaryOp::Abs));
            let (quotient, remainder) = x.divide(b, &y, false);
            let [x_negative, y_negative] = [self, divisor].map(|it| it.is_negative(b));
            let differ = b.xor(x_negative, y_negative);
            return (quotient.negate_if(b, differ), remainder.negate_if(b, x_negative));
        }
        // The dividend moves up into the remainder, and the quotient fills in behind it.
        let bits = self.bits;
        let both = self.resize(b, 2 * bits, false);
        let divisor = divisor.resize(b, 2 * bits, false).binary_imm(b, Shl, i64::from(bits) - 1);
        let types: Vec<_> = both.parts.iter().map(|&part| b.ty(part)).collect();
        let parts = b.block(&types, |b, done| {
            let inits = [&[b.int(Type::I32, bits.into())], &both.parts[..]].concat();
            b.repeat(&inits, |b, again, params| {
                let both = Self { bits: 2 * bits, parts: params[1..].into() };
                let fits = divisor.compare(b, Condition::LeU, &both);
                let less = both.binary(b, Sub, &divisor);
                let doubled = Self::select(b, fits, &less, &both).binary_imm(b, Shl, 1);
                let digit = Self::of(b, fits).resize(b, 2 * bits, false);
                let next = doubled.binary(b, Or, &digit).parts;
                let left = b.binary_imm(Sub, params[0], 1);
                let is_done = b.compare_imm(Condition::Eq, left, 0);
                b.exit_if(is_done, |_| Exit::jump(done, &next));
                Exit::jump(again, &[&[left], &next[..]].concat())
            })
        });
        let both = Self { bits: 2 * bits, parts };
        let remainder = both.binary_imm(b, ShrU, bits.into());
        (both.resize(b, bits, false), remainder.resize(b, bits, false))
    }
}

fn resize(b: &mut Builder, ty: Type, value: Value, signed: bool) -> Value {
    if signed { b.resize_signed(ty, value) } else { b.resize_unsigned(ty, value) }
}

/// The limb that extends `limbs`.
fn fill_above(b: &mut Builder, limbs: &[Value], signed: bool) -> Value {
    if signed { shift(b, ShrS, limbs[limbs.len() - 1], 63) } else { b.int(Type::I64, 0) }
}

/// Adds or subtracts.
fn add_limbs(b: &mut Builder, op: BinaryOp, xs: &[Value], ys: &[Value]) -> ValueList {
    let step = |b: &mut Builder, x, y| {
        let result = b.binary(op, x, y);
        let (low, high) = if op == Add { (result, x) } else { (x, result) };
        let wrapped = b.compare(Condition::LtU, low, high);
        (result, b.resize_unsigned(Type::I64, wrapped))
    };
    let mut carry = b.int(Type::I64, 0);
    let limb = |(&x, &y)| {
        let (partial, first) = step(b, x, y);
        let (result, second) = step(b, partial, carry);
        carry = b.or(first, second);
        result
    };
    xs.iter().zip(ys).map(limb).collect()
}

fn multiply_limbs(b: &mut Builder, xs: &[Value], ys: &[Value]) -> ValueList {
    let zero = b.int(Type::I64, 0);
    let mut total: ValueList = smallvec![zero; xs.len()];
    for (place, &x) in xs.iter().enumerate() {
        for (op, place) in [(Mul, place), (MulHiU, place + 1)] {
            let mut row: ValueList = smallvec![zero; place];
            row.extend(ys[..ys.len() - place].iter().map(|&y| b.binary(op, x, y)));
            total = add_limbs(b, Add, &total, &row);
        }
    }
    total
}

fn shift_limbs(b: &mut Builder, op: BinaryOp, mut limbs: ValueList, amount: Value) -> ValueList {
    let bits = limbs.len() as u64 * 64;
    if let Some(amount) = b.values.as_const(amount) {
        return shift_limbs_by(b, op, &limbs, amount.min(bits));
    }
    for step in (0..).map(|log| 1 << log).take_while(|&step| step < bits) {
        let bit = b.binary_imm(And, amount, step.cast_signed());
        let is_set = b.compare_imm(Condition::Ne, bit, 0);
        let moved = shift_limbs_by(b, op, &limbs, step);
        limbs = moved.iter().zip(&limbs).map(|(&x, &y)| b.select(is_set, x, y)).collect();
    }
    limbs
}

fn shift_limbs_by(b: &mut Builder, op: BinaryOp, limbs: &[Value], amount: u64) -> ValueList {
    let fill = fill_above(b, limbs, op == ShrS);
    let limb = |index: i64| {
        usize::try_from(index).ok().and_then(|it| limbs.get(it)).map_or(fill, |it| *it)
    };
    let down = if op == Shl { -amount.cast_signed() } else { amount.cast_signed() };
    let (whole, rest) = (down.div_euclid(64), down.rem_euclid(64) as u32);
    let moved = |index| {
        let low = shift(b, ShrU, limb(index + whole), rest);
        if rest == 0 {
            return low;
        }
        let high = shift(b, Shl, limb(index + whole + 1), 64 - rest);
        b.or(low, high)
    };
    (0..limbs.len() as i64).map(moved).collect()
}

//! Arithmetic on 64-bit integers as pairs of dwords.

use cruller_ir::BinaryOp::{self, And, Shl, ShrS, ShrU};
use cruller_ir::Condition::{self, Eq, LeS, LeU, LtS, LtU, Ne};
use cruller_ir::Type::{F64, I32, I64};
use cruller_ir::{Builder, Op, Value};

const DWORD_LIMIT: u64 = u32::MAX as u64;

/// A 64-bit integer, and what is known of its size.
#[derive(Clone, Copy)]
pub struct Pair {
    pub low: Value,
    pub high: Value,
    /// The greatest that it can be, read as unsigned.
    limit: u64,
    /// Whether the high half only repeats the sign of the low one.
    is_int: bool,
}

impl Pair {
    pub fn new([low, high]: [Value; 2]) -> Self {
        Self { low, high, limit: u64::MAX, is_int: false }
    }

    pub fn constant(b: &mut Builder, bits: u64) -> Self {
        let halves = [bits, bits >> 32].map(|half| b.values.constant(I32, half));
        Self { limit: bits, is_int: i32::try_from(bits.cast_signed()).is_ok(), ..Self::new(halves) }
    }

    /// A narrower integer of at most `limit`, extended with zeros.
    pub fn unsigned(b: &mut Builder, narrow: Value, limit: u64) -> Self {
        let halves = [b.resize_unsigned(I32, narrow), b.int(I32, 0)];
        Self { limit, is_int: limit <= DWORD_LIMIT / 2, ..Self::new(halves) }
    }

    /// A narrower integer, extended with its sign.
    pub fn signed(b: &mut Builder, narrow: Value) -> Self {
        let low = b.resize_signed(I32, narrow);
        Self { is_int: true, ..Self::new([low, b.binary_imm(ShrS, low, 31)]) }
    }

    pub fn halves(self) -> [Value; 2] {
        [self.low, self.high]
    }

    /// The number in one piece.
    pub fn whole(self, b: &mut Builder) -> Value {
        if self.is_uint() {
            b.resize_unsigned(I64, self.low)
        } else if self.is_int {
            b.resize_signed(I64, self.low)
        } else {
            let bits = b.emit(F64, Op::Join(self.low, self.high));
            b.bitcast(I64, bits)
        }
    }

    fn is_uint(self) -> bool {
        self.limit <= DWORD_LIMIT
    }

    /// The same number, now known to be at most `limit` if there is one.
    fn within(self, b: &mut Builder, limit: Option<u64>) -> Self {
        match limit.unwrap_or(u64::MAX) {
            limit @ ..=DWORD_LIMIT => Self::unsigned(b, self.low, limit),
            limit => Self { limit, ..self },
        }
    }

    /// The result of `op`, unless it is one that `lower_integer` replaces.
    pub fn binary(self, b: &mut Builder, op: BinaryOp, other: Self) -> Option<Self> {
        use BinaryOp::{Add, MaxS, MaxU, MinS, MinU, Mul, Or, Sub, Xor};
        Some(match op {
            Add => self.add(b, other),
            Sub => self.sub(b, other),
            Mul => self.mul(b, other),
            And | Or | Xor => self.bitwise(b, op, other),
            Shl | ShrS | ShrU => self.shift(b, op, other),
            MinS | MinU | MaxS | MaxU => {
                let is_less =
                    self.compare(b, if matches!(op, MinS | MaxS) { LtS } else { LtU }, other);
                match op {
                    MinU => Self::select(b, is_less, self, other)
                        .within(b, Some(self.limit.min(other.limit))),
                    MinS => Self::select(b, is_less, self, other),
                    _ => Self::select(b, is_less, other, self),
                }
            }
            _ => return None,
        })
    }

    pub fn add(self, b: &mut Builder, other: Self) -> Self {
        let low = b.add(self.low, other.low);
        // Where an addend's low half is zero, this test is seen to fail.
        let addend = if b.values.as_const(self.low) == Some(0) { other.low } else { self.low };
        let carries = b.compare(LtU, low, addend);
        let (high, minus_carry) = (b.add(self.high, other.high), b.resize_signed(I32, carries));
        Self::new([low, b.sub(high, minus_carry)]).within(b, self.limit.checked_add(other.limit))
    }

    fn sub(self, b: &mut Builder, other: Self) -> Self {
        let borrows = b.compare(LtU, self.low, other.low);
        let (high, minus_borrow) = (b.sub(self.high, other.high), b.resize_signed(I32, borrows));
        Self::new([b.sub(self.low, other.low), b.add(high, minus_borrow)])
    }

    fn mul(self, b: &mut Builder, other: Self) -> Self {
        let high = if self.is_int && other.is_int {
            b.binary(BinaryOp::MulHiS, self.low, other.low)
        } else {
            let crossed = [b.mul(self.high, other.low), b.mul(self.low, other.high)];
            let carried = b.binary(BinaryOp::MulHiU, self.low, other.low);
            crossed.into_iter().fold(carried, |sum, term| b.add(sum, term))
        };
        Self::new([b.mul(self.low, other.low), high]).within(b, self.limit.checked_mul(other.limit))
    }

    fn bitwise(self, b: &mut Builder, op: BinaryOp, other: Self) -> Self {
        let halves = [b.binary(op, self.low, other.low), b.binary(op, self.high, other.high)];
        let limit = match op {
            And => Some(self.limit.min(other.limit)),
            _ => u64::MAX.checked_shr((self.limit | other.limit).leading_zeros()),
        };
        Self { is_int: self.is_int && other.is_int, ..Self::new(halves) }.within(b, limit)
    }

    fn shift(self, b: &mut Builder, op: BinaryOp, count: Self) -> Self {
        let op = if op == ShrS && self.limit >> 63 == 0 { ShrU } else { op };
        // Bits leave the `outer` half for the `inner` one, and `fill` comes in after them.
        let ([outer, inner], back) = match op {
            Shl => ([self.low, self.high], ShrU),
            _ => ([self.high, self.low], Shl),
        };
        let fill = if op == ShrS { b.binary_imm(ShrS, outer, 31) } else { b.int(I32, 0) };
        let within = b.binary_imm(And, count.low, 31);
        let moved = b.binary(op, outer, within);
        // In two steps, as none may be of 32 places.
        let (crossing, rest) = (b.binary_imm(back, outer, 1), b.not(count.low));
        let rest = b.binary_imm(And, rest, 31);
        let crossing = b.binary(back, crossing, rest);
        let staying = b.binary(if op == Shl { Shl } else { ShrU }, inner, within);
        let known = b.values.as_const(count.low).map(|places| places as u32 % 64);
        let near = [moved, if known == Some(0) { inner } else { b.or(staying, crossing) }];
        let far = [fill, moved];

        let [outer, inner] = match known {
            Some(32..) => far,
            _ if known.is_some() || count.limit < 32 => near,
            _ => {
                let whole_dword = b.binary_imm(And, count.low, 32);
                let is_far = b.compare_imm(Ne, whole_dword, 0);
                [0, 1].map(|half| b.select(is_far, far[half], near[half]))
            }
        };
        match op {
            Shl => {
                let factor = 1 << known.map_or(count.limit.min(63), u64::from);
                Self::new([outer, inner]).within(b, self.limit.checked_mul(factor))
            }
            ShrU => Self::new([inner, outer]).within(b, Some(self.limit >> known.unwrap_or(0))),
            _ => Self { is_int: self.is_int || known >= Some(32), ..Self::new([inner, outer]) },
        }
    }

    pub fn magnitude(self, b: &mut Builder) -> Self {
        let sign = b.binary_imm(ShrS, self.high, 31);
        let sign = Self::new([sign; 2]);
        self.bitwise(b, BinaryOp::Xor, sign).sub(b, sign)
    }

    pub fn select(b: &mut Builder, cond: Value, then: Self, otherwise: Self) -> Self {
        Self {
            low: b.select(cond, then.low, otherwise.low),
            high: b.select(cond, then.high, otherwise.high),
            limit: then.limit.max(otherwise.limit),
            is_int: then.is_int && otherwise.is_int,
        }
    }

    pub fn compare(self, b: &mut Builder, condition: Condition, other: Self) -> Value {
        // Extending two numbers with their signs keeps even their unsigned order.
        if self.is_int && other.is_int {
            return b.compare(condition, self.low, other.low);
        }
        let (of_lows, of_highs) = match condition {
            LtS => (LtU, LtS),
            LeS => (LeU, LtS),
            LtU | LeU => (condition, LtU),
            _ => (condition, condition),
        };
        // The common test for a negative number.
        if condition == LtS && b.values.as_const(other.low) == Some(0) {
            return b.compare(LtS, self.high, other.high);
        }
        let lows = b.compare(of_lows, self.low, other.low);
        if self.is_uint() && other.is_uint() {
            return lows;
        }
        if condition == Ne || of_highs == LtU && self.is_uint() {
            let differ = b.compare(Ne, self.high, other.high);
            return b.or(differ, lows);
        }
        let agree = b.compare(Eq, self.high, other.high);
        let lows_decide = b.and(agree, lows);
        if condition == Eq || of_highs == LtU && other.is_uint() {
            return lows_decide;
        }
        let highs = b.compare(of_highs, self.high, other.high);
        b.or(lows_decide, highs)
    }
}

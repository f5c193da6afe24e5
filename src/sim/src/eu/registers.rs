//! A thread's registers, as one array of bytes.
//!
//! The general registers, the architecture registers and the interpreter's temporaries all have
//! a byte offset in it, so one set of operations serves them all.

use bytemuck::Pod;
use cruller_hw::eu::{Arf, Flag, Grf, Predicate, PredicateControl};

use crate::poison;

/// The size of the general register file, which starts at offset 0.
pub const GRF_BYTES: usize = Grf::COUNT * Grf::BYTES;
/// `acc0` and `acc1`, as floats see them.
pub const FLOAT_ACC: usize = GRF_BYTES;
/// `a0`.
pub const ADDRESS: usize = FLOAT_ACC + 128;
/// `f0` and `f1`, and after them a flag of the interpreter's own.
const FLAGS: usize = ADDRESS + 32;
/// The accumulators as integers see them: 64 bits for each channel.
pub const INTEGER_ACC: usize = FLAGS + 96;
/// `sr0`. Everything before it starts undefined.
pub const STATE: usize = INTEGER_ACC + 256;
/// `cr0`.
pub const CONTROL: usize = STATE + 32;
/// `n0`.
pub const NOTIFICATION: usize = CONTROL + 32;
/// `ce`, filled in when an instruction reads it.
pub const CHANNEL_ENABLE: usize = NOTIFICATION + 32;
/// `tm0`, filled in when an instruction reads it.
pub const TIMESTAMP: usize = CHANNEL_ENABLE + 32;
/// Registers that only keep what is written to them.
const INERT: usize = TIMESTAMP + 32;

/// The size of a temporary: 32 channels of the widest type.
pub const TEMPORARY_BYTES: usize = 256;
const TEMPORARIES: usize = 5120;
/// Offsets are reduced modulo this, which spares the compiler every bounds check.
const SIZE: usize = 8192;

/// The offset of temporary `index`.
pub const fn temporary(index: usize) -> usize {
    TEMPORARIES + index * TEMPORARY_BYTES
}

/// The offset of an architecture register, if it is simulated.
pub fn arf_offset(reg: Arf) -> Option<usize> {
    Some(match reg {
        Arf::Address => ADDRESS,
        Arf::Accumulator(number @ 0..2) => FLOAT_ACC + usize::from(number) * Grf::BYTES,
        Arf::Flag(number @ 0..2) => FLAGS + usize::from(number) * 4,
        Arf::ChannelEnable => CHANNEL_ENABLE,
        Arf::State(0) => STATE,
        Arf::Control => CONTROL,
        Arf::Notification => NOTIFICATION,
        Arf::Timestamp => TIMESTAMP,
        Arf::StackPointer => INERT,
        Arf::MessageControl(0) => INERT + 32,
        _ => return None,
    })
}

/// The channels that an instruction has.
#[derive(Clone, Copy, Default)]
pub struct ChannelGroup {
    /// The channels, with the first in bit 0.
    pub lanes: u32,
    /// The bit of the execution mask that the first takes.
    pub offset: u8,
    /// All ones if it ignores the execution mask.
    pub no_mask: u32,
}

impl ChannelGroup {
    /// Those of them that run, given the execution mask and the outcome of the predicate.
    #[inline(always)]
    pub fn enabled(&self, active: u32, passed: u32) -> u32 {
        (active >> self.offset | self.no_mask) & self.lanes & passed
    }
}

/// The flag bits of an instruction's channels.
#[derive(Clone, Copy)]
pub struct FlagBits {
    offset: usize,
    shift: u32,
}

impl FlagBits {
    /// Holds the outcome of a test that the program cannot see.
    pub const HIDDEN: Self = Self { offset: FLAGS + 16, shift: 0 };

    /// The bits of `flag` from the instruction's first channel on.
    pub fn new(flag: Flag, channel_offset: u8) -> Self {
        let bit = flag.code() * 16 + u32::from(channel_offset);
        Self { offset: FLAGS + bit as usize / 32 * 4, shift: bit % 32 }
    }
}

/// A predicate, ready to evaluate.
#[derive(Clone, Copy)]
pub struct FlagTest {
    bits: FlagBits,
    control: PredicateControl,
    invert: u32,
}

impl FlagTest {
    /// Passes the channels whose bit is set.
    pub const fn set(bits: FlagBits) -> Self {
        Self { bits, control: PredicateControl::Normal, invert: 0 }
    }

    /// The test that `predicate` makes.
    pub fn new(predicate: Predicate, channel_offset: u8) -> Self {
        let bits = FlagBits::new(predicate.flag, channel_offset);
        Self { bits, control: predicate.control, invert: if predicate.invert { !0 } else { 0 } }
    }

    /// The channels that pass, with the instruction's first channel in bit 0.
    #[inline(always)]
    pub fn evaluate(&self, registers: &Registers) -> u32 {
        let mut flag: u32 = registers.get(self.bits.offset);
        if self.control != PredicateControl::Normal {
            flag = combine(flag, self.control);
        }
        (flag >> self.bits.shift) ^ self.invert
    }
}

/// Gives each channel the outcome for its group. Disabled channels take part, as in hardware.
fn combine(flag: u32, control: PredicateControl) -> u32 {
    use PredicateControl::*;
    let any = |flag: u32, width: u32| {
        let group = u32::MAX >> (32 - width);
        let groups = (0..32).step_by(width as usize).map(|first| group << first);
        groups.filter(|group| flag & group != 0).fold(0, |all, group| all | group)
    };
    let width = || 2 << ((control.code() - Any2H.code()) / 2);
    match control {
        Normal => flag,
        AnyV => flag | flag.rotate_left(16),
        AllV => flag & flag.rotate_left(16),
        Any2H | Any4H | Any8H | Any16H | Any32H => any(flag, width()),
        All2H | All4H | All8H | All16H | All32H => !any(!flag, width()),
        X | Y | Z | W => any(flag & (0x1111_1111 << (control.code() - X.code())), 4),
    }
}

/// The registers of one thread, and the state that instructions read as registers.
#[repr(C, align(64))]
pub struct Registers {
    bytes: [u8; SIZE + TEMPORARY_BYTES],
    /// The channels that are enabled.
    pub active: u32,
    /// The modelled cycle at which the thread can issue its next instruction.
    pub clock: u64,
    /// Set when an indirect operand lay outside the register file or was not aligned.
    pub bad_address: bool,
}

impl Registers {
    /// Registers that are all zero.
    pub fn new() -> Self {
        Self { bytes: [0; _], active: 0, clock: 0, bad_address: false }
    }

    /// Prepares for a new thread. What hardware leaves undefined is poisoned or else zero. Of the
    /// general registers, only those in the set `written` need it.
    pub fn reset(&mut self, written: u128, poisoned: bool) {
        let words = [0, 32, 64, 96].map(|first| (first, (written >> first) as u32));
        let others = (Grf::COUNT, first_lanes((STATE - GRF_BYTES) / Grf::BYTES));
        for (first, word) in words.into_iter().chain([others]) {
            for reg in lanes(word).map(|bit| first + bit) {
                self.set(reg * Grf::BYTES, if poisoned { poison::register(reg) } else { [0; 8] });
            }
        }
        self.bytes[STATE..INERT].fill(0);
        self.clock = 0;
    }

    /// The value at `offset`.
    #[inline(always)]
    pub fn get<T: Pod>(&self, offset: usize) -> T {
        bytemuck::pod_read_unaligned(self.bytes(offset, size_of::<T>()))
    }

    /// Stores a value at `offset`.
    #[inline(always)]
    pub fn set<T: Pod>(&mut self, offset: usize, value: T) {
        self.bytes_mut(offset, size_of::<T>()).copy_from_slice(bytemuck::bytes_of(&value));
    }

    /// `length` bytes from `offset`.
    #[inline(always)]
    pub fn bytes(&self, offset: usize, length: usize) -> &[u8] {
        &self.bytes[offset % SIZE..][..length]
    }

    /// `length` bytes from `offset`.
    #[inline(always)]
    pub fn bytes_mut(&mut self, offset: usize, length: usize) -> &mut [u8] {
        &mut self.bytes[offset % SIZE..][..length]
    }

    /// Stores those of eight values whose bit is set in `mask`.
    #[inline(always)]
    pub fn set_masked<T: Pod>(&mut self, offset: usize, values: [T; 8], mask: u8) {
        match mask {
            0xFF => self.set(offset, values),
            1 => self.set(offset, values[0]),
            _ => {
                let mut merged: [T; 8] = self.get(offset);
                for lane in 0..8 {
                    let enabled = u32::from(mask) & (1 << lane) != 0;
                    merged[lane] =
                        std::hint::select_unpredictable(enabled, values[lane], merged[lane]);
                }
                self.set(offset, merged);
            }
        }
    }

    /// Sets the flag bits of the channels in `mask` to those of `outcome`.
    #[inline(always)]
    pub fn set_flag(&mut self, bits: FlagBits, outcome: u32, mask: u32) {
        let kept = self.get::<u32>(bits.offset) & !(mask << bits.shift);
        self.set(bits.offset, kept | (outcome & mask) << bits.shift);
    }
}

/// The numbers of the set bits of `mask`, lowest first.
#[inline(always)]
pub fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % 32);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// A mask of the first `count` channels.
pub const fn first_lanes(count: usize) -> u32 {
    ((1u64 << count) - 1) as u32
}

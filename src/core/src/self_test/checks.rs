//! The checks. Each is a kernel of the same name, in `short.cl` or `full.cl`.

use cruller_binary::ChannelType;

use super::bench::{GROUP, ROW, UNWRITTEN};

/// What work-item `id` leaves in its word of the output, given the input.
type Answer = fn(input: &[u32], id: usize) -> u32;

/// How a kernel's output is judged.
#[derive(Clone, Copy)]
pub enum Expected {
    /// The host can work it out. These checks are the short form.
    Host(Answer),
    /// It has the same bits as the CPU device's.
    SameBits,
    /// It is floats that differ from the CPU device's by at most this, or by this part of those
    /// larger than 1.
    Near(f32),
}

/// One check.
pub struct Check {
    pub name: &'static str,
    pub expected: Expected,
    /// The channels of its images, which are RGBA.
    pub channels: ChannelType,
    /// A GPU that fails only such checks is used without doubles.
    pub needs_doubles: bool,
}

const fn check(name: &'static str, expected: Expected) -> Check {
    Check { name, expected, channels: ChannelType::Unorm8, needs_doubles: false }
}

/// Both devices are within 16 ulp of the true value, the loosest limit of the functions used.
const MATHS: Expected = Expected::Near(32.0 * f32::EPSILON);
/// A sampler's weights have about eight bits along each axis.
const FILTERED: Expected = Expected::Near(1.0 / 128.0);
/// A few ulp of a double below 64, magnified 2^24 times.
const MAGNIFIED: Expected = Expected::Near(1.0 / (1 << 17) as f32);

pub const CHECKS: &[Check] = &[
    check("integers", Expected::Host(integers)),
    check("floats", Expected::Host(floats)),
    check("branches", Expected::Host(branches)),
    check("pointers", Expected::Host(pointers)),
    check("atomics", Expected::Host(atomics)),
    check("local_memory", Expected::Host(local_memory)),
    check("private_memory", Expected::Host(|input, id| input[id ^ (input[id] as usize % 8)])),
    check("images", Expected::Host(images)),
    Check { needs_doubles: true, ..check("doubles", Expected::Host(doubles)) },
    check("wide_integers", Expected::SameBits),
    check("narrow_integers", Expected::SameBits),
    check("conversions", Expected::SameBits),
    check("maths", MATHS),
    check("spills", Expected::SameBits),
    check("large_groups", Expected::SameBits),
    check("borders", Expected::SameBits),
    Check { channels: ChannelType::Uint8, ..check("integer_images", Expected::SameBits) },
    check("filtering", FILTERED),
    Check { needs_doubles: true, ..check("double_maths", MAGNIFIED) },
];

impl Check {
    /// Whether it belongs to the short form, and so needs no other device.
    pub fn is_short(&self) -> bool {
        matches!(self.expected, Expected::Host(_))
    }

    /// Describes where `found` departs from `expected`, if it does.
    pub fn difference(&self, found: &[u32], expected: &[u32]) -> Option<String> {
        let agree = |a: u32, b: u32| match self.expected {
            Expected::Host(_) | Expected::SameBits => a == b,
            Expected::Near(error) => {
                let (a, b) = (f32::from_bits(a), f32::from_bits(b));
                (a - b).abs() <= error * b.abs().max(1.0)
            }
        };
        let mut wrong = (0..found.len()).filter(|&id| !agree(found[id], expected[id]));
        let id = wrong.next()?;
        Some(format!(
            "{} of {} answers are wrong; work-item {id} gave {:#010x} for {:#010x}",
            wrong.count() + 1,
            found.len(),
            found[id],
            expected[id]
        ))
    }
}

fn sum(words: impl IntoIterator<Item = u32>) -> u32 {
    words.into_iter().fold(0, u32::wrapping_add)
}

fn integers(input: &[u32], id: usize) -> u32 {
    let (a, b) = (u64::from(input[id]), u64::from(input[id ^ 1]));
    let wide = (a << 32 | b).wrapping_mul(b << 32 | id as u64).wrapping_add(a) >> (b & 31);
    sum([a * b, (a * b) >> 32, a / (b >> 20 | 1), wide, wide >> 32].map(|part| part as u32))
}

fn floats(input: &[u32], id: usize) -> u32 {
    let word = input[id];
    (((word & 0xfff) * (word >> 20)) as f32 + word.cast_signed() as f32).to_bits()
}

fn branches(input: &[u32], id: usize) -> u32 {
    let parts = input[..input[id] as usize & 15].iter().map(|word| word ^ input[id]);
    sum(parts.take_while(|part| part & 31 != 1).filter(|part| part & 3 != 0))
}

fn pointers(input: &[u32], id: usize) -> u32 {
    let word = if input[id] & 1 == 1 { input[id] } else { UNWRITTEN };
    let byte = input[id / 4].to_le_bytes()[id % 4];
    let prime = [2, 3, 5, 7, 11, 13, 17, 19][word as usize >> 29];
    word.wrapping_add(byte.into()) << 16 | UNWRITTEN & 0xff00 | prime
}

fn atomics(input: &[u32], id: usize) -> u32 {
    let added = if id < 8 { sum(input.iter().copied().skip(id).step_by(8)) } else { 0 };
    UNWRITTEN.wrapping_add(added)
}

fn local_memory(input: &[u32], id: usize) -> u32 {
    let group = &input[id / GROUP * GROUP..][..GROUP];
    group[(id + 17) % GROUP] ^ sum(group.iter().copied())
}

fn images(input: &[u32], id: usize) -> u32 {
    let texel = input.get(id + ROW - 1).filter(|_| !id.is_multiple_of(ROW));
    texel.map_or(0, |texel| texel.swap_bytes())
}

fn doubles(input: &[u32], id: usize) -> u32 {
    let (a, b) = (f64::from(input[id].cast_signed()), f64::from(input[id ^ 1] | 1));
    let result = if a < 0.0 { a / b } else { b.sqrt() * a };
    let bits = result.to_bits() ^ result.mul_add(b, -(result * b)).to_bits();
    let whole = (result / f64::from(1 << 20)) as i32;
    bits as u32 ^ (bits >> 32) as u32 ^ (result as f32).to_bits() ^ whole.cast_unsigned()
}

//! Lowers register regions to steps that pack and unpack them.

use std::ops::Range;

use cruller_hw::Generation;
use cruller_hw::eu::{Arf, Dst, DstRegion, Grf, Place, RegSrc, Region, Src, Type};

use super::registers::{self, ADDRESS, GRF_BYTES, INTEGER_ACC, Registers, lanes};
use super::step::{Builder, Slot, Value, with_bits, with_type};
use crate::report::Fault;

/// The element that `channel` reads, counted from the operand's first.
pub fn source_element(src: &RegSrc, channel: usize) -> usize {
    match src.region {
        Region::Strided { vertical, width, horizontal } => {
            let width = usize::from(width);
            channel / width * usize::from(vertical) + channel % width * usize::from(horizontal)
        }
        Region::Rows { width, horizontal } => {
            channel % usize::from(width) * usize::from(horizontal)
        }
        Region::Swizzled { vertical, swizzle } if src.ty.bytes() == 8 => {
            let row = usize::from(vertical).min(2);
            channel / 2 * row + usize::from(swizzle.0[channel % 2 * 2]) / 2
        }
        Region::Swizzled { vertical, swizzle } => {
            channel / 4 * usize::from(vertical) + usize::from(swizzle.0[channel % 4])
        }
        Region::Macro(_) => channel,
    }
}

/// The distance between a destination's elements, in elements.
pub fn destination_stride(dst: &Dst) -> usize {
    match dst.region {
        DstRegion::Stride(stride) => stride.into(),
        DstRegion::Mask(_) | DstRegion::Macro(_) => 1,
    }
}

/// The channels that an Align16 write mask leaves enabled.
pub fn destination_lanes(dst: &Dst) -> u32 {
    match dst.region {
        DstRegion::Mask(mask) if dst.ty.bytes() == 8 => {
            u32::from(mask & 1 | mask >> 1 & 2) * 0x5555_5555
        }
        DstRegion::Mask(mask) => u32::from(mask) * 0x1111_1111,
        DstRegion::Stride(_) | DstRegion::Macro(_) => !0,
    }
}

/// The offset of a place in the general registers.
pub fn grf_offset(place: Place) -> Option<usize> {
    match place {
        Place::Grf { reg, offset } => Some(usize::from(reg.0) * Grf::BYTES + usize::from(offset)),
        _ => None,
    }
}

/// The bytes of the general registers from a source's first element to its last.
pub fn source_span(src: &RegSrc, channels: usize) -> Option<Range<usize>> {
    let last = (0..channels).map(|channel| source_element(src, channel)).max()?;
    grf_offset(src.place).map(|start| start..start + (last + 1) * src.ty.bytes())
}

/// The bytes of the general registers from a destination's first element to its last.
pub fn destination_span(dst: &Dst, channels: usize) -> Option<Range<usize>> {
    let last = (channels - 1) * destination_stride(dst);
    grf_offset(dst.place).map(|start| start..start + (last + 1) * dst.ty.bytes())
}

/// The offset in the general registers of each channel's element of a source.
pub fn source_offsets(src: &RegSrc, channels: usize) -> Option<Vec<usize>> {
    let start = grf_offset(src.place)?;
    Some((0..channels).map(|lane| start + source_element(src, lane) * src.ty.bytes()).collect())
}

/// The registers that a destination covers. One whose place is not known starts a register.
pub fn destination_registers(dst: &Dst, channels: usize) -> usize {
    let start = grf_offset(dst.place).unwrap_or(0) % Grf::BYTES;
    (start + ((channels - 1) * destination_stride(dst) + 1) * dst.ty.bytes()).div_ceil(Grf::BYTES)
}

/// Whether a place is an accumulator.
pub fn is_accumulator(place: Place) -> bool {
    matches!(place, Place::Arf { reg: Arf::Accumulator(_), .. })
}

/// The type in which elements are held: an integer accumulator has 64 bits for each.
pub fn held_type(place: Place, ty: Type) -> Type {
    if is_accumulator(place) && !ty.is_float() { Type::Q } else { ty }
}

/// The offset of a direct operand's first element.
pub fn direct_offset(place: Place, ty: Type) -> Result<usize, Fault> {
    let offset = match place {
        Place::Arf { reg: Arf::Accumulator(number @ 0..2), offset } if !ty.is_float() => {
            let channel = (usize::from(number) * Grf::BYTES + usize::from(offset)) / ty.bytes();
            Some(INTEGER_ACC + channel * 8)
        }
        Place::Arf { reg, offset } => registers::arf_offset(reg).map(|at| at + usize::from(offset)),
        _ => grf_offset(place),
    };
    offset.ok_or_else(|| Fault::unsupported(format!("the operand {place:?}")))
}

/// Where one channel's element of an indirect operand is.
#[derive(Clone, Copy)]
struct Indirect {
    /// The word of `a0` that holds an address.
    word: u8,
    /// The bytes from that address.
    bytes: u16,
    /// Before Gen8, the part of `bytes` that must not lead out of the register addressed. It is 0
    /// for later parts.
    within: u16,
}

impl Indirect {
    #[inline(always)]
    fn locate(self, registers: &mut Registers, size: usize) -> usize {
        let base: u16 = registers.get(ADDRESS + usize::from(self.word) % 16 * 2);
        let address = usize::from(base.wrapping_add(self.bytes));
        let leaves = usize::from(base) % Grf::BYTES + usize::from(self.within) >= Grf::BYTES;
        registers.bad_address |= address >= GRF_BYTES || address % size != 0 || leaves;
        address % GRF_BYTES
    }
}

impl Builder {
    /// The offset of a direct operand's first element, and what its strides are multiplied by.
    ///
    /// Before Gen8 a float in the accumulator is the low dword of the channel's integer: Beignet
    /// reads the low half of every product that way. Later manuals forbid a change of type.
    pub fn locate(&self, place: Place, ty: Type) -> Result<(usize, usize), Fault> {
        let start = direct_offset(place, ty)?;
        let is_shared = self.platform.generation < Generation::Gen8 && ty == Type::F;
        Ok(if is_shared && is_accumulator(place) {
            (INTEGER_ACC + 2 * (start - registers::FLOAT_ACC), 2)
        } else {
            (start, 1)
        })
    }

    /// The places of an indirect operand. `element` gives a channel's row, if each has an address,
    /// and its bytes from that address.
    fn indirect(
        &self,
        (word, offset): (u8, i16),
        is_scalar: bool,
        element: impl Fn(usize) -> (usize, usize),
    ) -> Result<[Indirect; 32], Fault> {
        let generation = self.platform.generation;
        let splits = generation < Generation::Gen8 && self.writes_two_registers && !is_scalar;
        if splits && generation == Generation::Gen75 {
            return Err(Fault::unsupported("an indirect operand in two registers on Haswell"));
        }
        // Ivy Bridge takes the second half's address from the next word (IVB 3.3.9, rule 6).
        let half = if splits { self.channels / 2 } else { 32 };
        Ok(std::array::from_fn(|lane| {
            let (row, bytes) = element(lane % half);
            let within = offset.rem_euclid(Grf::BYTES as i16) as u16 + bytes as u16;
            Indirect {
                word: word + (row + lane / half) as u8,
                bytes: (bytes as u16).wrapping_add_signed(offset),
                within: if generation < Generation::Gen8 { within } else { 0 },
            }
        }))
    }

    /// The elements of a source, before its modifiers.
    pub fn read(&mut self, src: &Src) -> Result<Value, Fault> {
        let src = match *src {
            // A vector immediate lies along the destination's bytes, so wider elements skip some.
            Src::Imm(imm) => {
                let stride = (self.destination_step / imm.ty().bytes()).max(1);
                return Ok(Value::constant(imm.ty(), |lane| imm.channel_bits(lane * stride)));
            }
            Src::Reg(src) => src,
        };
        match src.place {
            Place::Null => return Ok(Value::constant(src.ty, |_| 0)),
            Place::Indirect { word, offset } => return self.read_indirect(src, (word, offset)),
            Place::Arf { reg: Arf::ChannelEnable, .. } => self.effect(|registers, _, _| {
                registers.set(registers::CHANNEL_ENABLE, registers.active);
            }),
            Place::Arf { reg: Arf::Timestamp, .. } => self.effect(|registers, _, _| {
                registers.set(registers::TIMESTAMP, registers.clock);
            }),
            _ => {}
        }
        let ((start, spread), ty) = (self.locate(src.place, src.ty)?, held_type(src.place, src.ty));
        let elements: [usize; 32] = std::array::from_fn(|lane| spread * source_element(&src, lane));
        let has_stride = |stride| (0..self.channels).all(|lane| elements[lane] == lane * stride);
        Ok(match [0, 1, 2, 4].into_iter().find(|&stride| has_stride(stride)) {
            Some(stride) => self.read_strided(start, ty, stride),
            None => with_bits!(ty, T => self.produce::<T>(
                ty,
                #[inline(always)]
                move |registers, first| {
                    let element = |lane| elements[(first + lane) % 32] * size_of::<T>();
                    std::array::from_fn(|lane| registers.get(start + element(lane)))
                },
            )),
        })
    }

    /// Packs elements that are `stride` apart: 0, 1, 2 or 4.
    pub fn read_strided(&mut self, start: usize, ty: Type, stride: usize) -> Value {
        fn pack<T: bytemuck::Pod, const STRIDE: usize>(
            builder: &mut Builder,
            start: usize,
            ty: Type,
        ) -> Value {
            builder.produce::<T>(
                ty,
                #[inline(always)]
                move |registers, first| {
                    let step = STRIDE * size_of::<T>();
                    let bytes = registers.bytes(start + first * step, 7 * step + size_of::<T>());
                    let mut packed = [T::zeroed(); 8];
                    for (lane, element) in packed.iter_mut().enumerate() {
                        let bytes = &bytes[lane * step..][..size_of::<T>()];
                        *element = bytemuck::pod_read_unaligned(bytes);
                    }
                    packed
                },
            )
        }
        match stride {
            0 => Value { slot: Slot::Scalar(start), ty },
            1 => Value::at(start, ty),
            2 => with_bits!(ty, T => pack::<T, 2>(self, start, ty)),
            _ => with_bits!(ty, T => pack::<T, 4>(self, start, ty)),
        }
    }

    fn read_indirect(&mut self, src: RegSrc, address: (u8, i16)) -> Result<Value, Fault> {
        let elements = self.indirect(address, src.region == Region::SCALAR, |lane| {
            let row = match src.region {
                Region::Rows { width, .. } => lane / usize::from(width),
                _ => 0,
            };
            (row, source_element(&src, lane) * src.ty.bytes())
        })?;
        Ok(with_bits!(src.ty, T => self.exact(src.ty, move |registers, mask, out| {
            for lane in lanes(mask) {
                let from = elements[lane].locate(registers, size_of::<T>());
                registers.set(out + lane * size_of::<T>(), registers.get::<T>(from));
            }
        })))
    }

    /// Stores `value`, which has the destination's held type. Returns where it can still be read.
    pub fn write(&mut self, dst: &Dst, value: Value, sources: &[Src]) -> Result<Value, Fault> {
        let (size, stride) = (value.ty.bytes(), destination_stride(dst));
        // Hardware reads every channel before it writes one, and steps work eight at a time.
        let overlaps = sources.iter().any(|src| self.disturbs(dst, src));
        let value = if overlaps && value.is_in_place() { self.copy(&value) } else { value };
        match dst.place {
            Place::Null => Ok(value),
            Place::Indirect { word, offset } => {
                let places = self.indirect((word, offset), false, |at| (0, at * stride * size))?;
                self.scatter(&value, move |registers, lane| places[lane].locate(registers, size));
                Ok(value)
            }
            place => {
                let (start, spread) = self.locate(place, dst.ty)?;
                Ok(self.write_strided(value, start, spread * stride, !overlaps))
            }
        }
    }

    /// Stores elements `stride` apart; `in_place` is as for [`Builder::store`].
    pub fn write_strided(
        &mut self,
        value: Value,
        start: usize,
        stride: usize,
        in_place: bool,
    ) -> Value {
        if stride == 1 || self.channels == 1 {
            return self.store(&value, start, in_place);
        }
        let step = stride * value.ty.bytes();
        self.scatter(&value, move |_, lane| start + lane * step);
        value
    }

    /// Whether writing some channels of `dst` could change what later channels read from `src`.
    fn disturbs(&self, dst: &Dst, src: &Src) -> bool {
        let Src::Reg(src) = src else { return false };
        let indirect = |place| matches!(place, Place::Indirect { .. });
        if indirect(src.place) || indirect(dst.place) {
            return true;
        }
        let spans = destination_span(dst, self.channels).zip(source_span(src, self.channels));
        let step = destination_stride(dst) * dst.ty.bytes();
        self.channels > 8
            && spans.is_some_and(|(written, read)| {
                (8..self.channels).any(|lane| {
                    let at = read.start + source_element(src, lane) * src.ty.bytes();
                    at + src.ty.bytes() > written.start && at < written.start + (lane & !7) * step
                })
            })
    }
}

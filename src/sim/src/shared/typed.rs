//! The data port's messages to images: typed reads, writes and atomics, and media blocks.

use cruller_hw::eu::Grf;
use cruller_hw::message::{AtomicOp, ChannelMask, Direction, SlotGroup, Surface};

use super::atomic::Operands;
use super::image::{Image, Lanes};
use super::scattered::lines_touched;
use super::texel::{self, Colours};
use super::window::Window;
use super::{Call, L3_LATENCY};
use crate::eu::timing::MessageCost;
use crate::host::with_vectors;
use crate::memory::Access;
use crate::report::Fault;

const NO_SURFACE: MessageCost = MessageCost { issue: 0, latency: L3_LATENCY };

impl Call<'_, '_> {
    /// The dwords of `registers` operand registers from `first`; zeros past the end of the payload.
    #[inline(always)]
    pub(super) fn parameter(&self, first: usize, registers: usize) -> Lanes<u32> {
        let mut halves = [[0u32; 8]; 2];
        for (index, half) in (first..first + registers).zip(&mut halves) {
            if index < self.request.operand_count {
                *half = self.registers.get(self.request.operand(index));
            }
        }
        bytemuck::cast(halves)
    }

    /// Stores the enabled channels' values in `registers` response registers from `first`.
    #[inline(always)]
    pub(super) fn respond(&mut self, first: usize, registers: usize, values: Lanes<u32>) {
        for (half, values) in bytemuck::cast::<_, [[u32; 8]; 2]>(values).into_iter().enumerate() {
            if let Some(offset) = self.request.result(first + half).filter(|_| half < registers) {
                self.registers.set_masked(offset, values, (self.mask >> (8 * half)) as u8);
            }
        }
    }

    /// The texels' addresses and the channels that are inside, given `count` coordinate registers.
    /// It also applies the header's pixel mask.
    #[inline(always)]
    fn typed_addresses(
        &mut self,
        image: &Image,
        slots: SlotGroup,
        count: usize,
    ) -> (Lanes<u64>, u32) {
        let shift = if slots == SlotGroup::High { 8 } else { 0 };
        self.mask &= self.header(7).unwrap_or(!0) >> shift & 0xFF;
        let used = count.min(image.dimensions + usize::from(image.is_array));
        let [x, y, z] = [0, 1, 2].map(|axis| self.parameter(axis, usize::from(axis < used)));
        (image.addresses([&x, &y, &z]), image.inside([&x, &y, &z]) & self.mask)
    }

    pub(super) fn typed(
        &mut self,
        direction: Direction,
        surface: Surface,
        slots: SlotGroup,
        channels: ChannelMask,
    ) -> Result<MessageCost, Fault> {
        let Some(image) = self.image(surface)? else {
            (0..4).for_each(|position| self.respond(position, 1, [0; 16]));
            return Ok(NO_SURFACE);
        };
        let writes = direction == Direction::Write;
        if writes && !image.format.has_typed_write() {
            self.broke(format!("typed messages cannot write {}", image.format));
        }
        with_vectors(
            #[inline(always)]
            || {
                let data = if writes { channels.components().count() } else { 0 };
                let coordinates = self.request.operand_count - data;
                let (addresses, inside) = self.typed_addresses(&image, slots, coordinates);
                let mut colours: Colours = [[0; 16]; 4];
                if writes {
                    for (position, component) in channels.components().enumerate() {
                        colours[component] = self.parameter(coordinates + position, 1);
                    }
                    let mut texels = texel::encode(image.layout, &colours);
                    self.move_texels((&image, Access::Write), &addresses, inside, &mut texels);
                } else {
                    let mut texels = [[0; 16]; 4];
                    self.move_texels((&image, Access::Read), &addresses, inside, &mut texels);
                    colours = [0, 1, 2, 3].map(|at| texel::decode(image.layout, &texels, at));
                    for (position, component) in channels.components().enumerate() {
                        self.respond(position, 1, texel::select(&image, &colours, component));
                    }
                }
                Ok(MessageCost {
                    issue: 8 + lines_touched(&addresses, inside),
                    latency: L3_LATENCY,
                })
            },
        )
    }

    pub(super) fn typed_atomic(
        &mut self,
        surface: Surface,
        slots: SlotGroup,
        op: AtomicOp,
    ) -> Result<MessageCost, Fault> {
        let image = self.image(surface)?.filter(|image| image.layout.bytes() == 4);
        let image = image.ok_or_else(|| Fault::illegal("a typed atomic needs 32-bit texels"))?;
        let first = self.request.operand_count - op.operands();
        let addresses;
        (addresses, self.mask) = self.typed_addresses(&image, slots, first);
        let operands = Operands { first, registers: 1, bytes: 4 };
        Ok(self.update(&Window::flat(Access::Write), &addresses, op.into(), operands))
    }

    /// A read outside the surface repeats the texels at its edge, and a write there is dropped.
    pub(super) fn media_block(
        &mut self,
        direction: Direction,
        surface: Surface,
    ) -> Result<MessageCost, Fault> {
        let Some(image) = self.image(surface)? else { return Ok(NO_SURFACE) };
        let [left, top, size] = [0, 1, 2].map(|index| self.header(index).unwrap_or(0));
        let (width, height) = ((size & 0x3F) as usize + 1, (size >> 16 & 0x3F) as usize + 1);
        let (pitch, writes) = (width.next_power_of_two().max(4), direction == Direction::Write);
        let registers =
            if writes { self.request.operand_count } else { self.request.response.len() };
        if pitch * height > registers * Grf::BYTES {
            return Err(Fault::illegal("the block is larger than the message's registers"));
        }
        let window = Window::flat(if writes { Access::Write } else { Access::Read });
        let texel = image.layout.bytes() as i64;
        let edge = |at: i64, size: u32| at.clamp(0, i64::from(size) - 1);
        for (row, column) in (0..height).flat_map(|row| (0..width).map(move |column| (row, column)))
        {
            let (x, y) =
                (i64::from(left as i32) + column as i64, i64::from(top as i32) + row as i64);
            let near_x = edge(x.div_euclid(texel), image.size[0]) * texel + x.rem_euclid(texel);
            let near_y = edge(y, image.size[1]);
            let (address, at) = (image.address(near_x as u32, near_y as u32), row * pitch + column);
            if !writes {
                let mut byte = [0];
                self.transfer(&window, address, &mut byte);
                self.registers.set(self.request.response.start * Grf::BYTES + at, byte);
            } else if (near_x, near_y) == (x, y) {
                let mut byte: [u8; 1] = self.registers.get(self.request.operand(at / 32) + at % 32);
                self.transfer(&window, address, &mut byte);
            }
        }
        Ok(MessageCost { issue: height.max(registers) as u32, latency: L3_LATENCY })
    }
}

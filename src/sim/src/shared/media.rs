//! Media block messages, which move a rectangle of an image's bytes.

use cruller_hw::eu::Grf;
use cruller_hw::message::{Direction, Surface};

use super::window::Window;
use super::{Call, L3_LATENCY};
use crate::eu::timing::MessageCost;
use crate::memory::Access;
use crate::report::Fault;

impl Call<'_, '_> {
    /// A read outside the surface repeats the texels at its edge, and a write there is dropped.
    pub(super) fn media_block(
        &mut self,
        direction: Direction,
        surface: Surface,
    ) -> Result<MessageCost, Fault> {
        let image = self.image(surface)?.filter(|image| image.dimensions == 2);
        let image = image.ok_or_else(|| Fault::illegal("a media block needs a 2D surface"))?;
        let [left, top, size] = [0, 1, 2].map(|index| self.header(index).unwrap_or(0));
        let (width, height) = ((size & 0x3F) as usize + 1, (size >> 16 & 0x3F) as usize + 1);
        let (pitch, writes) = (width.next_power_of_two().max(4), direction == Direction::Write);
        let registers =
            if writes { self.request.operand_count } else { self.request.response.len() };
        if pitch * height > registers * Grf::BYTES {
            return Err(Fault::illegal("the block is larger than the message's registers"));
        }
        let window = Window::flat(if writes { Access::Write } else { Access::Read });
        if writes {
            self.wrote_image();
        }
        // For these messages, the surface's width counts dwords whatever its format.
        let texel = i64::from(image.step);
        let texels = (4 * image.size[0] / image.step).max(1);
        let edge = |at: i64, size: u32| at.clamp(0, i64::from(size) - 1);
        for (row, column) in (0..height).flat_map(|row| (0..width).map(move |column| (row, column)))
        {
            let (x, y) =
                (i64::from(left as i32) + column as i64, i64::from(top as i32) + row as i64);
            let near_x = edge(x.div_euclid(texel), texels) * texel + x.rem_euclid(texel);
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

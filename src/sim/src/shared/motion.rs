//! Ivy Bridge's motion estimation, by its PRM vol. 4 part 2, chapter 3.
//!
//! Only the plainest search is modelled: a whole macroblock at whole pixels, along a fixed path and
//! with no costs. Only its motion vectors are returned; the rest of the response is poison.

use cruller_hw::eu::Grf;
use cruller_hw::state::MediaSurfaceState;

use super::window::{Window, surface_state};
use super::{Call, SAMPLER_LATENCY};
use crate::eu::timing::MessageCost;
use crate::memory::Access;
use crate::poison;
use crate::report::Fault;

/// The side of a macroblock, and of a search unit, in pixels.
const BLOCK: i32 = 16;
const UNIT: i32 = 4;
/// The formats that start with a plane of 8-bit luma: `PLANAR_420_8` and `Y8_UNORM`.
const LUMA_FORMATS: [u8; 2] = [4, 12];
/// A state holds the steps of a path, a byte each, and then the tables of costs.
const STATE_BYTES: usize = 128;
const PATH_BYTES: usize = 56;
/// The bits of M0.3 that change a result, and their value when only 16 by 16 blocks are enabled.
const MODE_BITS: u32 = 0x7F30_3FF3;
const WHOLE_BLOCKS: u32 = 0x7E00_0000;

type Point = [i32; 2];

fn point(dword: u32) -> Point {
    [dword as i16, (dword >> 16) as i16].map(i32::from)
}

/// Every point of a rectangle at the origin, row by row.
fn raster([width, height]: Point) -> impl Iterator<Item = Point> {
    (0..height).flat_map(move |y| (0..width).map(move |x| [x, y]))
}

/// The search units from `start` on. A step is two signed nibbles, and one of zero ends the path.
fn units(start: Point, steps: &[u8]) -> impl Iterator<Item = Point> {
    let mut steps = steps.iter().map(|step| step.cast_signed()).take_while(|&step| step != 0);
    std::iter::successors(Some(start), move |&[x, y]| {
        steps.next().map(|step| [x + i32::from(step << 4 >> 4), y + i32::from(step >> 4)])
    })
}

impl Call<'_, '_> {
    pub(super) fn motion_search(&mut self, source: u8, path: u8) -> Result<MessageCost, Fault> {
        let dispatch = self.ports.dispatch;
        let header = self.request.payloads[0].start * Grf::BYTES;
        let [m0, m1]: [[u32; 8]; 2] =
            [header, self.request.operand(0)].map(|at| self.registers.get(at));
        let offset = u64::from(dispatch.descriptor.sampler_state_pointer)
            + STATE_BYTES as u64 * u64::from(path);
        let address = dispatch.heaps.dynamic.address(offset, STATE_BYTES, "the search path")?;
        let state: Vec<u8> = dispatch.space.read(address, STATE_BYTES, "the search path")?;
        let (steps, costs) = state.split_at(PATH_BYTES);
        if m0[3] & MODE_BITS != WHOLE_BLOCKS || m1[0] != 0 || costs.iter().any(|&cost| cost != 0) {
            return Err(Fault::unsupported(
                "a motion search with partitions, fractions, fields, early ends or costs",
            ));
        }

        let (at, shift) = (point(m0[2]), point(m0[0]));
        let [_, _, width, height] = m0[5].to_le_bytes().map(i32::from);
        let block = self.luma(source.into(), at, [BLOCK; 2])?;
        let origin = [at[0] + shift[0], at[1] + shift[1]];
        let region = self.luma(usize::from(source) + 1, origin, [width, height])?;
        let difference = |&[left, top]: &Point| -> u32 {
            let reference =
                raster([BLOCK; 2]).map(|[x, y]| region[((top + y) * width + left + x) as usize]);
            block.iter().zip(reference).map(|(a, b)| u32::from(a.abs_diff(b))).sum()
        };
        let [length, most, start, _] = m1[2].to_le_bytes();
        let units =
            units([start & 0xF, start >> 4].map(i32::from), steps).take(length.min(most).into());
        let places = units
            .flat_map(|[x, y]| {
                raster([UNIT; 2]).map(move |[dx, dy]| [UNIT * x + dx, UNIT * y + dy])
            })
            .filter(|[x, y]| (0..width - BLOCK).contains(x) && (0..height - BLOCK).contains(y));
        // Of equals the first wins, as Beignet's test expects of a flat picture.
        let best = places.min_by_key(difference);
        let [x, y] = best.ok_or_else(|| Fault::illegal("the search path misses the region"))?;

        // Each of the sixteen sub-blocks gets the vector, in quarters of a pixel, at an even dword.
        let [x, y] = [x + shift[0], y + shift[1]].map(|pixels| u32::from((4 * pixels) as u16));
        for (index, register) in self.request.response.clone().enumerate() {
            let mut dwords = poison::register(register);
            if (1..=4).contains(&index) {
                dwords.iter_mut().step_by(2).for_each(|dword| *dword = y << 16 | x);
            }
            self.registers.set(register * Grf::BYTES, dwords);
        }
        Ok(MessageCost { issue: length.into(), latency: SAMPLER_LATENCY })
    }

    /// A rectangle of the picture at entry `index` of the binding table. Its edges are repeated.
    fn luma(&mut self, index: usize, [left, top]: Point, size: Point) -> Result<Vec<u8>, Fault> {
        let dispatch = self.ports.dispatch;
        let picture: MediaSurfaceState = surface_state(dispatch, index)?;
        if !LUMA_FORMATS.contains(&picture.format) || picture.picture_structure != 0 {
            return Err(Fault::unsupported(
                "a motion search in anything but a frame of 8-bit luma",
            ));
        }
        let edge = |at: i32, size: u32| at.clamp(0, size as i32 - 1) as usize;
        let pixel = |[x, y]: Point| {
            let (x, y) = (edge(left + x, picture.width), edge(top + y, picture.height));
            let offset = picture.tiling.offset(picture.pitch as usize, x, y);
            let offset =
                if dispatch.config.swizzles { picture.tiling.swizzle(offset) } else { offset };
            let mut byte = [0];
            self.transfer(
                &Window::flat(Access::Sampler),
                picture.base_address + offset as u64,
                &mut byte,
            );
            byte[0]
        };
        Ok(raster(size).map(pixel).collect())
    }
}

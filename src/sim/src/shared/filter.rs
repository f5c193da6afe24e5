//! From coordinates to colours, within one level of an image.
//!
//! The sampler works on coordinates with eight fraction bits, as the hardware is believed to, so a
//! linear filter's weights are multiples of 1/256.

use cruller_hw::state::TexCoordMode;

use super::Call;
use super::image::{Image, Lanes};
use super::sampler_state::Sampler;
use super::texel::{self, Colours};
use crate::memory::Access;

/// How far left of an image Ivy Bridge still finds its first texel (Beignet's commit b8354331).
const SNAP: f32 = 1.0 / (1 << 20) as f32;

/// The two texels that a coordinate lies between, and the weight of the second.
#[derive(Clone, Copy, Default)]
struct Axis {
    texels: [Lanes<u32>; 2],
    weight: Lanes<f32>,
}

/// A whole number as an integer, clamped far outside every surface. NaN becomes 0.
#[inline(always)]
fn whole(value: f32) -> i32 {
    const LIMIT: f32 = (1 << 30) as f32;
    let clamped = if value.is_nan() { 0.0 } else { value.clamp(-LIMIT, LIMIT) };
    // SAFETY: the value is a number in the type's range.
    unsafe { clamped.to_int_unchecked() }
}

impl Sampler {
    #[inline(always)]
    fn axis(&self, axis: usize, coordinates: &Lanes<u32>, size: u32, offset: i32) -> Axis {
        let (mode, last) = (self.modes[axis], size as i32 - 1);
        let period = match mode {
            TexCoordMode::Wrap => size as i32,
            TexCoordMode::Mirror => 2 * size as i32,
            _ => 0,
        };
        let scale = if self.is_normalised { size as f32 } else { 1.0 };
        let mut positions = [0.0; 16];
        for (position, &bits) in positions.iter_mut().zip(coordinates) {
            *position = f32::from_bits(bits) * scale + offset as f32;
        }
        if self.snaps_to_zero && mode == TexCoordMode::ClampBorder {
            for position in &mut positions {
                *position = if (-SNAP..0.0).contains(position) { 0.0 } else { *position };
            }
        }
        if period != 0 {
            for position in &mut positions {
                *position -= (*position / period as f32).floor() * period as f32;
            }
        }
        let (bias, centre) =
            (if self.rounds[axis] { 0.5 } else { 0.0 }, i32::from(self.is_linear) * 128);
        let (mut result, mut first) = (Axis::default(), [0; 16]);
        for lane in 0..16 {
            let fixed = whole((positions[lane] * 256.0 + bias).floor()) - centre;
            (first[lane], result.weight[lane]) = (fixed >> 8, (fixed & 255) as f32 / 256.0);
        }
        let wrap =
            |at: i32| at + if at < 0 { period } else { 0 } - if at >= period { period } else { 0 };
        result.texels = match mode {
            TexCoordMode::ClampBorder | TexCoordMode::HalfBorder => neighbours(&first, |at| at),
            TexCoordMode::Mirror => {
                neighbours(&first, |at| wrap(at).min(period - 1 - wrap(at)).max(0))
            }
            TexCoordMode::MirrorOnce => neighbours(&first, |at| at.max(!at).min(last)),
            _ => neighbours(&first, |at| wrap(at).min(last).max(0)),
        };
        result
    }
}

/// Each texel of `first` and the one after it, as the address mode `place` moves them.
#[inline(always)]
fn neighbours(first: &Lanes<i32>, place: impl Fn(i32) -> i32) -> [Lanes<u32>; 2] {
    let mut texels = [[0; 16]; 2];
    for (step, texels) in texels.iter_mut().enumerate() {
        for (texel, first) in texels.iter_mut().zip(first) {
            *texel = place(first + step as i32) as u32;
        }
    }
    texels
}

impl Call<'_, '_> {
    /// The texels at `coordinates`. Those outside have the `border` colour, in the components
    /// that the format has.
    #[inline(always)]
    fn fetch(&mut self, image: &Image, coordinates: [&Lanes<u32>; 3], border: [u32; 4]) -> Colours {
        let (inside, addresses) = (image.inside(coordinates), image.addresses(coordinates));
        let (mut texels, mut colours) = ([[0; 16]; 4], [[0; 16]; 4]);
        let mask = inside & self.mask;
        match image.yuv {
            None => self.move_texels((image, Access::Sampler), &addresses, mask, &mut texels),
            Some(yuv) => texels[0] = self.gather_yuv((image, yuv), coordinates, mask),
        }
        for (component, values) in colours.iter_mut().enumerate() {
            *values = texel::decode(image.layout, &texels, component);
            if self.mask & !inside != 0
                && let Some(channel) = image.layout.order.source_of(component)
            {
                let border = border[image.layout.order.stored()[channel]];
                for (lane, value) in values.iter_mut().enumerate() {
                    *value = if inside & 1 << lane == 0 { border } else { *value };
                }
            }
        }
        colours
    }

    #[inline(always)]
    pub(super) fn load(
        &mut self,
        image: &Image,
        mut coordinates: [Lanes<u32>; 3],
        offsets: [i32; 3],
    ) -> Colours {
        for (axis, values) in coordinates.iter_mut().enumerate() {
            for value in values {
                *value = match axis {
                    _ if axis < image.dimensions => value.wrapping_add_signed(offsets[axis]),
                    _ => (*value as i32).min(image.size[axis] as i32 - 1).max(0) as u32,
                };
            }
        }
        self.fetch(image, coordinates.each_ref(), [0; 4])
    }

    #[inline(always)]
    pub(super) fn filter(
        &mut self,
        image: &Image,
        sampler: &Sampler,
        coordinates: &[Lanes<u32>; 3],
        offsets: [i32; 3],
    ) -> Colours {
        let is_linear = sampler.is_linear && !texel::is_integer(image.layout);
        if is_linear != sampler.is_linear {
            self.broke("an integer format cannot be filtered");
        }
        let mut axes = [Axis::default(); 3];
        for (index, axis) in axes.iter_mut().enumerate() {
            let size = image.size[index];
            if index < image.dimensions {
                *axis = sampler.axis(index, &coordinates[index], size, offsets[index]);
            } else if size > 1 {
                for (layer, &bits) in axis.texels[0].iter_mut().zip(&coordinates[index]) {
                    let nearest = whole(f32::from_bits(bits).round_ties_even());
                    *layer = nearest.clamp(0, size as i32 - 1) as u32;
                }
            }
        }
        let mut sums = [[0f32; 16]; 4];
        for corner in 0..if is_linear { 1 << image.dimensions } else { 1 } {
            let side = |axis: usize| corner >> axis & 1;
            let place = [0, 1, 2].map(|axis| &axes[axis].texels[side(axis)]);
            let colours = self.fetch(image, place, sampler.border);
            if !is_linear {
                return colours;
            }
            let mut weights = [1.0; 16];
            for (index, axis) in axes.iter().enumerate() {
                for (weight, &far) in weights.iter_mut().zip(&axis.weight) {
                    *weight *= if side(index) == 1 { far } else { 1.0 - far };
                }
            }
            for (sums, colours) in sums.iter_mut().zip(&colours) {
                for lane in 0..16 {
                    // A texel with no weight counts for nothing, even if it is infinite.
                    let share = weights[lane] * f32::from_bits(colours[lane]);
                    sums[lane] += if weights[lane] == 0.0 { 0.0 } else { share };
                }
            }
        }
        bytemuck::cast(sums)
    }
}

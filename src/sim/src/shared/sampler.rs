//! The sampler.
//!
//! It works on coordinates with eight fraction bits, as the hardware is believed to, so a linear
//! filter's weights are multiples of 1/256.

use cruller_hw::Layout;
use cruller_hw::message::{SamplerOp, Simd, Surface};
use cruller_hw::state::{BorderColor, MapFilter, SamplerState, TexCoordMode};

use super::image::{Image, Lanes};
use super::request::registers_for;
use super::texel::{self, Colours};
use super::{Call, SAMPLER_LATENCY};
use crate::eu::registers::{first_lanes, lanes};
use crate::eu::single_to_half;
use crate::eu::timing::MessageCost;
use crate::host::{Rounding, with_vectors};
use crate::memory::Access;
use crate::report::{Fault, Trace};

/// A sampler state, and its border colour.
#[derive(Clone, Copy)]
pub struct Sampler {
    is_linear: bool,
    is_normalised: bool,
    modes: [TexCoordMode; 3],
    /// Whether each coordinate is rounded to eight fraction bits, and not truncated.
    rounds: [bool; 3],
    border: [u32; 4],
}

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
    fn sampler(&mut self, index: u8) -> Result<Sampler, Fault> {
        let dispatch = self.ports.dispatch;
        let table =
            self.header(3).map_or(dispatch.descriptor.sampler_state_pointer, |at| at & !0xF);
        let offset = table.wrapping_add(
            u32::from(index) * SamplerState::bytes(dispatch.space.generation()) as u32,
        );
        if let Some(&(_, sampler)) = self.ports.samplers.iter().find(|known| known.0 == offset) {
            return Ok(sampler);
        }
        let (heap, what) = (dispatch.heaps.dynamic, "the sampler state");
        let address =
            heap.address(offset.into(), SamplerState::bytes(dispatch.space.generation()), what)?;
        let state: SamplerState = dispatch.space.read_state(address, what)?;
        dispatch.config.report.coverage.state(&state);
        dispatch.config.report.trace(Trace::Batches, format_args!("sampler {index}: {state}"));
        if state.disable || state.dx9_border_color {
            return Err(Fault::unsupported("a disabled sampler, or an 8-bit border colour"));
        }
        let modes = [state.address_x, state.address_y, state.address_z];
        let mut border = BorderColor::default();
        if modes.contains(&TexCoordMode::ClampBorder) {
            let what = "the border colour";
            let address = heap.address(
                state.border_color_pointer.into(),
                BorderColor::bytes(dispatch.space.generation()),
                what,
            )?;
            border = dispatch.space.read_state(address, what)?;
        }
        // With a single level, the level of detail is 0 and the image is magnified.
        let sampler = Sampler {
            is_linear: state.mag_filter == MapFilter::Linear,
            is_normalised: !state.non_normalized_coordinates,
            modes,
            rounds: [state.u_mag_rounding, state.v_mag_rounding, state.r_mag_rounding],
            border: [border.red, border.green, border.blue, border.alpha],
        };
        self.ports.samplers.push((offset, sampler));
        Ok(sampler)
    }

    pub(super) fn sample(
        &mut self,
        op: SamplerOp,
        surface: Surface,
        index: u8,
        simd: Simd,
        half_return: bool,
    ) -> Result<MessageCost, Fault> {
        use SamplerOp::*;
        self.mask &= first_lanes(simd.channels());
        let (registers, control) = (registers_for(simd, 4), self.header(2).unwrap_or(0));
        let positions = match op {
            Sample | SampleLz | LdLz | ResInfo => [0, 1, 2],
            SampleL => [1, 2, 3],
            SampleD => [0, 3, 6],
            Ld => [0, 1, 3],
        };
        let coordinates = positions.map(|position| self.parameter(position * registers, registers));
        let offsets = [20, 24, 28].map(|shift| (control << shift) as i32 >> 28);
        let (mut colours, mut issue) = ([[0; 16]; 4], simd.channels() as u32 / 2);
        if let Some(image) = self.image(surface)? {
            let sampler =
                if matches!(op, Ld | LdLz | ResInfo) { None } else { Some(self.sampler(index)?) };
            if image.dimensions == 3 && sampler.is_some_and(|sampler| sampler.is_linear) {
                issue *= 2;
            }
            colours = match op {
                ResInfo => [image.size[0], image.size[1], image.size[2], 1].map(|n| [n; 16]),
                _ => with_vectors(
                    #[inline(always)]
                    || {
                        let colours = match &sampler {
                            Some(sampler) => self.filter(&image, sampler, &coordinates, offsets),
                            None => self.load(&image, coordinates, offsets),
                        };
                        [0, 1, 2, 3].map(|component| texel::select(&image, &colours, component))
                    },
                ),
            };
            if half_return && !texel::is_integer(image.layout) {
                for value in colours.as_flattened_mut() {
                    *value = single_to_half(f32::from_bits(*value), Rounding::NearestEven).into();
                }
            }
        }
        let wanted = (0..4).filter(|component| control >> (12 + component) & 1 == 0);
        for (position, component) in wanted.enumerate() {
            if !half_return {
                self.respond(position * registers, registers, colours[component]);
            } else if let Some(start) = self.request.result(position) {
                for lane in lanes(self.mask) {
                    self.registers.set(start + 2 * lane, colours[component][lane % 16] as u16);
                }
            }
        }
        Ok(MessageCost { issue, latency: SAMPLER_LATENCY })
    }

    /// The texels at `coordinates`. Those outside have the `border` colour, in the components
    /// that the format has.
    #[inline(always)]
    fn fetch(&mut self, image: &Image, coordinates: [&Lanes<u32>; 3], border: [u32; 4]) -> Colours {
        let (inside, addresses) = (image.inside(coordinates), image.addresses(coordinates));
        let (mut texels, mut colours) = ([[0; 16]; 4], [[0; 16]; 4]);
        self.move_texels((image, Access::Sampler), &addresses, inside & self.mask, &mut texels);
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
    fn load(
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
    fn filter(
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

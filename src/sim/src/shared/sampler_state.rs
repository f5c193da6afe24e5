//! Sampler states and border colours, and what each part forbids of them.

use cruller_hw::format::{Order, TexelLayout};
use cruller_hw::state::{BorderColor, MapFilter, MipFilter, SamplerState, TexCoordMode};
use cruller_hw::{Generation, Layout};

use super::Call;
use super::image::Image;
use super::texel;
use crate::poison;
use crate::report::{Fault, Trace};

/// What Haswell's border colour for integers must be aligned to.
const INTEGER_BORDER_ALIGNMENT: u32 = 512;

/// A sampler state, and its border colour.
#[derive(Clone, Copy)]
pub struct Sampler {
    pub is_linear: bool,
    pub is_normalised: bool,
    pub modes: [TexCoordMode; 3],
    /// Whether each coordinate is rounded to eight fraction bits, and not truncated.
    pub rounds: [bool; 3],
    /// Whether a coordinate just below 0 counts as 0.
    pub snaps_to_zero: bool,
    pub border: [u32; 4],
    /// Haswell's border colour for integers, unless it is misplaced.
    integer_border: Option<[u32; 4]>,
    state: SamplerState,
}

/// The border colour of a sampler that cannot have the one it was given.
fn garbage() -> [u32; 4] {
    std::array::from_fn(|component| poison::register(0)[component])
}

impl Sampler {
    /// The two levels that a level of detail lies between, the weight of the second, and the
    /// sampler for them.
    pub fn at_detail(&self, detail: f32, image: &Image) -> ([u32; 2], f32, Self) {
        let state = &self.state;
        let bias = f32::from((state.lod_bias << 3) as i16 >> 3);
        let [low, high] = [state.min_lod, state.max_lod].map(f32::from);
        let detail = (detail * 256.0 + bias).min(high).max(low).floor() / 256.0;
        let mut sampler = *self;
        if detail > 0.0 {
            sampler.is_linear = state.min_filter == MapFilter::Linear;
            sampler.rounds = [state.u_min_rounding, state.v_min_rounding, state.r_min_rounding];
        }
        let level = match state.mip_filter {
            None => 0.0,
            Some(MipFilter::Nearest) => detail.round(),
            Some(MipFilter::Linear) => detail,
        };
        let level = level.min(image.further_levels as f32);
        ([level.floor() as u32, level.ceil() as u32], level.fract(), sampler)
    }

    /// Haswell packs an integer border colour like a texel of four channels, except that the second
    /// of two dwords comes third. This is second-hand, from Mesa's i965 driver.
    fn integer_border(&self, image: &Image) -> Option<[u32; 4]> {
        let (dwords, layout) = (self.integer_border?, image.layout);
        let texel = match (layout.order, layout.channel_bytes) {
            (Order::Rg, 4) | (_, 2) => [dwords[0], dwords[2], 0, 0],
            _ => dwords,
        };
        let whole = TexelLayout { order: Order::Rgba, ..layout };
        let texels = texel.map(|dword| [dword; 16]);
        Some([0, 1, 2, 3].map(|component| texel::decode(whole, &texels, component)[0]))
    }
}

impl Call<'_, '_> {
    /// The sampler that the message names, as it acts on `image`.
    pub(super) fn sampler(&mut self, index: u8, image: &Image) -> Result<Sampler, Fault> {
        let (dispatch, generation) = (self.ports.dispatch, self.generation());
        let table =
            self.header(3).map_or(dispatch.descriptor.sampler_state_pointer, |at| at & !0xF);
        let offset = table.wrapping_add(u32::from(index) * SamplerState::bytes(generation) as u32);
        let mut sampler = match self.ports.samplers.iter().find(|known| known.0 == offset) {
            Some(&(_, sampler)) => sampler,
            None => self.load_sampler(index, offset)?,
        };
        if generation < Generation::Gen8 {
            self.apply_gen7_faults(&mut sampler, image);
        }
        Ok(sampler)
    }

    #[cold]
    fn load_sampler(&mut self, index: u8, offset: u32) -> Result<Sampler, Fault> {
        let (dispatch, generation) = (self.ports.dispatch, self.generation());
        let (heap, what) = (dispatch.heaps.dynamic, "the sampler state");
        let address = heap.address(offset.into(), SamplerState::bytes(generation), what)?;
        let state: SamplerState = dispatch.space.read_state(address, what)?;
        dispatch.config.report.trace(Trace::Batches, format_args!("sampler {index}: {state}"));
        dispatch.config.report.coverage.state(&state);
        if state.disable || state.dx9_border_color {
            return Err(Fault::unsupported("a disabled sampler, or an 8-bit border colour"));
        }
        let (modes, pointer) =
            ([state.address_x, state.address_y, state.address_z], state.border_color_pointer);
        let mut colour = BorderColor::default();
        if modes.contains(&TexCoordMode::ClampBorder) {
            let what = "the border colour";
            let address = heap.address(pointer.into(), BorderColor::bytes(generation), what)?;
            colour = dispatch.space.read_state(address, what)?;
        }
        let integers = [colour.integer_0, colour.integer_1, colour.integer_2, colour.integer_3];
        // Unless a level of detail says otherwise, the image is magnified.
        let sampler = Sampler {
            is_linear: state.mag_filter == MapFilter::Linear,
            is_normalised: !state.non_normalized_coordinates,
            modes,
            rounds: [state.u_mag_rounding, state.v_mag_rounding, state.r_mag_rounding],
            snaps_to_zero: generation == Generation::Gen7,
            border: [colour.red, colour.green, colour.blue, colour.alpha],
            integer_border: pointer.is_multiple_of(INTEGER_BORDER_ALIGNMENT).then_some(integers),
            state,
        };
        self.ports.samplers.push((offset, sampler));
        Ok(sampler)
    }

    /// The faults of border colours before Gen8. They are second-hand, from Beignet and Mesa.
    fn apply_gen7_faults(&mut self, sampler: &mut Sampler, image: &Image) {
        if !sampler.modes[..image.dimensions].contains(&TexCoordMode::ClampBorder) {
            return;
        }
        let border = match texel::is_integer(image.layout) {
            _ if !self.ports.dispatch.heaps.dynamic.is_bounded() => {
                Err("a border colour needs an upper bound for the dynamic state")
            }
            false => Ok(sampler.border),
            true if self.generation() == Generation::Gen7 => {
                Err("on Ivy Bridge, an integer format cannot be sampled with a border")
            }
            true if !image.is_marked_integer => Err(
                "on Haswell, an integer format sampled with a border needs Integer Surface Format",
            ),
            true => (sampler.integer_border(image))
                .ok_or("on Haswell, a border colour for integers must be aligned to 512 bytes"),
        };
        sampler.border = border.unwrap_or_else(|rule| {
            self.broke(rule);
            garbage()
        });
    }
}

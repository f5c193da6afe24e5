//! Image operations for code that knows neither the format nor the sampler, one lane at a time.
//! The rules are those of "Image Addressing and Filtering" in the OpenCL C specification.

use std::ffi::c_void;

use cruller_binary::cpu_code::{ImageLanes, ImageOp, MAX_LANES};
use cruller_binary::{AddressMode, ChannelType, Filter, SamplerState};
use cruller_core::driver::{ArgValue, ImageLayout, Launch, Result};
use cruller_core::encode_texel;
use half::f16;

/// The bits of red, green, blue and alpha.
type Texel = [u32; 4];

/// The images of a launch, with their argument indices.
pub struct Images(Vec<(u32, Image)>);

// SAFETY: it holds addresses, and OpenCL leaves races on the contents to the application.
unsafe impl Sync for Images {}
// SAFETY: as for `Sync`.
unsafe impl Send for Images {}

impl Images {
    pub fn of(launch: &Launch) -> Result<Self> {
        let mut images = Vec::new();
        for (index, arg) in (0..).zip(&launch.args) {
            if let ArgValue::Image(image) = arg {
                let data = image.data.host_address()?;
                images.push((index, Image { data, layout: image.layout }));
            }
        }
        Ok(Self(images))
    }
}

/// The [`ImageRoutine`](cruller_binary::cpu_code::ImageRoutine).
///
/// # Safety
///
/// `context` is the [`Images`] of a running launch, and `lanes` is the caller's alone.
pub unsafe extern "C" fn routine(
    context: *const c_void,
    op: ImageOp,
    image: u32,
    sampler: u32,
    mask: u64,
    lanes: *mut ImageLanes,
) {
    // SAFETY: by the contract above.
    let (images, lanes) = unsafe { (&*context.cast::<Images>(), &mut *lanes) };
    let Some((_, image)) = images.0.iter().find(|(index, _)| *index == image) else { return };
    let Some(sampler) = SamplerState::from_bits(sampler) else { return };
    for lane in (0..MAX_LANES).filter(|lane| mask >> lane & 1 != 0) {
        let used = image.layout.dim.coords();
        let coords = std::array::from_fn(|i| if i < used { lanes.coords[i][lane] } else { 0 });
        let texel = match op {
            ImageOp::Read => image.read(coords.map(u32::cast_signed)),
            ImageOp::SampleInt => image.sample_int(coords.map(u32::cast_signed), sampler),
            ImageOp::SampleFloat => image.sample_float(coords.map(f32::from_bits), sampler),
            ImageOp::Write => {
                let texel = std::array::from_fn(|i| lanes.texel[i][lane]);
                image.write(coords.map(u32::cast_signed), texel);
                continue;
            }
        };
        lanes.texel.iter_mut().zip(texel).for_each(|(component, bits)| component[lane] = bits);
    }
}

/// An image whose texels are alive.
struct Image {
    data: *mut u8,
    layout: ImageLayout,
}

impl Image {
    /// The size along each coordinate, and the bytes between its steps.
    fn axes(&self) -> [(i32, usize); 3] {
        let layout = &self.layout;
        let x = (layout.width as i32, layout.format.texel_bytes());
        let y = (layout.height as i32, layout.row_pitch);
        let z = (layout.slices as i32, layout.slice_pitch);
        if layout.dim.spatial_coords() == 1 { [x, z, y] } else { [x, y, z] }
    }

    /// The address of a texel, if it is in the image.
    fn address(&self, at: [i32; 3]) -> Option<*mut u8> {
        at.into_iter().zip(self.axes()).try_fold(self.data, |address, (index, (size, pitch))| {
            (0..size).contains(&index).then(|| address.wrapping_add(index as usize * pitch))
        })
    }

    /// The address of one channel of a texel, if that is in the image.
    fn channel_address(&self, at: [i32; 3], index: usize) -> Option<*mut u8> {
        let (texel, ImageLayout { format, slice_pitch, .. }) = (self.address(at)?, self.layout);
        Some(match index.checked_sub(1).filter(|_| format.is_planar()) {
            Some(index) => {
                self.address([at[0] & !1, at[1] / 2, 0])?.wrapping_add(slice_pitch + index)
            }
            None => texel.wrapping_add(index * format.ty.bytes()),
        })
    }

    /// A texel, or the border colour.
    fn read(&self, at: [i32; 3]) -> Texel {
        let (order, ty) = (self.layout.format.order, self.layout.format.ty);
        let channel = |index: usize| {
            let mut bytes = [0; 4];
            if let Some(address) = self.channel_address(at, index) {
                // SAFETY: the texel is in the image, and has this channel.
                unsafe { address.copy_to(bytes.as_mut_ptr(), ty.bytes()) };
            }
            let bits = decode(ty, u32::from_le_bytes(bytes));
            if order.is_srgb(index) { from_srgb(bits) } else { bits }
        };
        let one = if ty.is_integer() { 1 } else { 1f32.to_bits() };
        let sources = order.channel_of_component();
        std::array::from_fn(|i| sources[i].map_or(if i == 3 { one } else { 0 }, channel))
    }

    fn write(&self, at: [i32; 3], texel: Texel) {
        let Some(address) = self.address(at) else { return };
        for (index, byte) in encode_texel(self.layout.format, texel).enumerate() {
            // SAFETY: the texel is in the image, and has this byte.
            unsafe { address.add(index).write(byte) };
        }
    }

    fn sample_int(&self, at: [i32; 3], sampler: SamplerState) -> Texel {
        let (axes, spatial) = (self.axes(), self.layout.dim.spatial_coords());
        self.read(std::array::from_fn(|i| {
            let has_border = i < spatial && sampler.address == AddressMode::Clamp;
            if has_border { at[i] } else { at[i].clamp(0, axes[i].0 - 1) }
        }))
    }

    fn sample_float(&self, at: [f32; 3], sampler: SamplerState) -> Texel {
        let (axes, spatial) = (self.axes(), self.layout.dim.spatial_coords());
        let is_linear = sampler.filter == Filter::Linear && !self.layout.format.ty.is_integer();
        let taps = std::array::from_fn(|i| match i < spatial {
            true => Taps::new(at[i], axes[i].0, sampler, is_linear),
            false => Taps::single((at[i].round_ties_even() as i32).clamp(0, axes[i].0 - 1)),
        });
        self.filter(taps, if is_linear { spatial } else { 0 })
    }

    /// Interpolates along the first `axes` axes.
    fn filter(&self, mut taps: [Taps; 3], axes: usize) -> Texel {
        let Some(axis) = axes.checked_sub(1) else { return self.read(taps.map(|tap| tap.low)) };
        let Taps { high, weight, .. } = taps[axis];
        let low = self.filter(taps, axis).map(f32::from_bits);
        taps[axis].low = high;
        let high = self.filter(taps, axis).map(f32::from_bits);
        std::array::from_fn(|i| (low[i] * (1.0 - weight) + high[i] * weight).to_bits())
    }
}

/// The two texels that a coordinate falls between, and the weight of the second.
#[derive(Clone, Copy)]
struct Taps {
    low: i32,
    high: i32,
    weight: f32,
}

impl Taps {
    fn single(index: i32) -> Self {
        Self { low: index, high: index, weight: 0.0 }
    }

    fn new(coord: f32, size: i32, sampler: SamplerState, is_linear: bool) -> Self {
        let coord = match sampler.address {
            _ if !sampler.normalized => coord,
            AddressMode::Repeat => (coord - coord.floor()) * size as f32,
            AddressMode::MirroredRepeat => {
                (coord - 2.0 * (0.5 * coord).round_ties_even()).abs() * size as f32
            }
            _ => coord * size as f32,
        };
        let coord = if is_linear { coord - 0.5 } else { coord };
        let wrap = |index: i32| match sampler.address {
            AddressMode::Clamp => index,
            AddressMode::Repeat if sampler.normalized => index.rem_euclid(size),
            _ => index.clamp(0, size - 1),
        };
        let low = coord.floor() as i32;
        Self { low: wrap(low), high: wrap(low.saturating_add(1)), weight: coord - coord.floor() }
    }
}

/// The bits of the component that a channel holds.
fn decode(ty: ChannelType, bits: u32) -> u32 {
    let unused = 32 - 8 * ty.bytes() as u32;
    let signed = (bits << unused).cast_signed() >> unused;
    let (min, max) = ty.range();
    match ty {
        ChannelType::Half => f16::from_bits(bits as u16).to_f32().to_bits(),
        ChannelType::Float => bits,
        _ => {
            let number = if min < 0 { signed } else { bits.cast_signed() };
            match ty.is_integer() {
                true => number.cast_unsigned(),
                false => (number as f32 * (1.0 / max as f32)).max(-1.0).to_bits(),
            }
        }
    }
}

fn from_srgb(bits: u32) -> u32 {
    let curved = f32::from_bits(bits);
    let linear = match curved {
        ..=0.04045 => curved / 12.92,
        _ => ((curved + 0.055) / 1.055).powf(2.4),
    };
    linear.to_bits()
}

//! Conversions between stored texels and the dwords that a thread sees, sixteen at a time.

use cruller_hw::format::{Kind, TexelLayout};
use cruller_hw::state::ChannelSelect;

use super::image::{Image, Lanes};
use crate::eu::{half_to_single, single_to_half};
use crate::host::Rounding;

/// Red, green, blue and alpha: the bits of floats, or for an integer format integers.
pub type Colours = [Lanes<u32>; 4];

#[inline(always)]
fn apply(values: &mut Lanes<u32>, function: impl Fn(u32) -> u32) {
    for value in values {
        *value = function(*value);
    }
}

/// Whether threads see integers.
pub fn is_integer(layout: TexelLayout) -> bool {
    matches!(layout.kind, Kind::Uint | Kind::Sint)
}

/// What a component reads as if the format lacks it: 0, or for alpha 1.
fn missing(layout: TexelLayout, component: usize) -> u32 {
    match component {
        3 if is_integer(layout) => 1,
        3 => 1f32.to_bits(),
        _ => 0,
    }
}

fn srgb_to_linear(value: f32) -> f32 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

/// One component of each of `texels`, whose dword `n` is in `texels[n]`.
#[inline(always)]
pub fn decode(layout: TexelLayout, texels: &[Lanes<u32>; 4], component: usize) -> Lanes<u32> {
    let Some(channel) = layout.order.source_of(component) else {
        return [missing(layout, component); 16];
    };
    let (first_bit, unused) = (8 * channel * layout.channel_bytes, 32 - 8 * layout.channel_bytes);
    let (mut values, above) = (texels[first_bit / 32 % 4], unused - first_bit % 32);
    let largest = u32::MAX >> unused;
    if matches!(layout.kind, Kind::Snorm | Kind::Sint) {
        apply(&mut values, |bits| ((bits << above) as i32 >> unused) as u32);
    } else {
        apply(&mut values, |bits| bits << above >> unused);
    }
    match layout.kind {
        Kind::Unorm | Kind::Srgb => {
            apply(&mut values, |bits| (bits as i32 as f32 / largest as f32).to_bits());
        }
        Kind::Snorm => apply(&mut values, |bits| {
            (bits as i32 as f32 / (largest / 2) as f32).max(-1.0).to_bits()
        }),
        Kind::Float if unused != 0 => {
            apply(&mut values, |bits| half_to_single(bits as u16).to_bits())
        }
        Kind::Float | Kind::Uint | Kind::Sint => {}
    }
    if layout.kind == Kind::Srgb && component != 3 {
        apply(&mut values, |bits| srgb_to_linear(f32::from_bits(bits)).to_bits());
    }
    values
}

/// The texels that store `colours`. Values that the format cannot hold are clamped.
#[inline(always)]
pub fn encode(layout: TexelLayout, colours: &Colours) -> [Lanes<u32>; 4] {
    let largest = u32::MAX >> (32 - 8 * layout.channel_bytes);
    let mut texels = [[0; 16]; 4];
    for (channel, &component) in layout.order.stored().iter().enumerate() {
        let mut values = colours[component];
        let scaled = |bits, low: f32, scale: u32| {
            let value = f32::from_bits(bits);
            let clamped = if value.is_nan() { 0.0 } else { value.clamp(low, 1.0) };
            // Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
            (clamped * scale as f32 + 12_582_912.0).to_bits()
        };
        match layout.kind {
            Kind::Unorm | Kind::Srgb => apply(&mut values, |bits| scaled(bits, 0.0, largest)),
            Kind::Snorm => apply(&mut values, |bits| scaled(bits, -1.0, largest / 2)),
            Kind::Uint => apply(&mut values, |bits| bits.min(largest)),
            Kind::Sint => {
                let high = (largest / 2) as i32;
                apply(&mut values, |bits| (bits as i32).max(!high).min(high) as u32);
            }
            Kind::Float if layout.channel_bytes == 2 => apply(&mut values, |bits| {
                single_to_half(f32::from_bits(bits), Rounding::NearestEven).into()
            }),
            Kind::Float => {}
        }
        let first_bit = 8 * channel * layout.channel_bytes;
        for (dword, value) in texels[first_bit / 32 % 4].iter_mut().zip(values) {
            *dword |= (value & largest) << (first_bit % 32);
        }
    }
    texels
}

/// What the surface's channel selects put in `component`.
#[inline(always)]
pub fn select(image: &Image, colours: &Colours, component: usize) -> Lanes<u32> {
    match image.selects[component] {
        ChannelSelect::Zero => [0; 16],
        ChannelSelect::One => [missing(image.layout, 3); 16],
        select => colours[select.code() as usize % 4],
    }
}

/// What a write stores in each component: the first of `colours` whose channel select names it.
/// `None` if the format has a component that none names.
#[inline(always)]
pub fn unselect(image: &Image, colours: &Colours) -> Option<Colours> {
    use ChannelSelect::*;
    let mut stored = *colours;
    for &component in image.layout.order.stored() {
        let name = [Red, Green, Blue, Alpha][component];
        stored[component] = colours[image.selects.iter().position(|&select| select == name)?];
    }
    Some(stored)
}

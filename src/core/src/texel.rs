//! Colours as images store them, by the conversion rules of OpenCL C's `write_image` functions.

use cruller_binary::{ChannelOrder, ChannelType, ImageFormat};
use half::f16;

/// The texel that holds `color`: the bits of red, green, blue and alpha, which are `int` or `uint`
/// for those formats and `float` for the rest.
pub fn encode_texel(format: ImageFormat, color: [u32; 4]) -> Vec<u8> {
    let [r, g, b, a] = color;
    let channels: &[u32] = match format.order {
        ChannelOrder::R | ChannelOrder::Intensity | ChannelOrder::Luminance => &[r],
        ChannelOrder::A => &[a],
        ChannelOrder::Rg => &[r, g],
        ChannelOrder::Ra => &[r, a],
        ChannelOrder::Rgba => &[r, g, b, a],
        ChannelOrder::Bgra => &[b, g, r, a],
        ChannelOrder::Argb => &[a, r, g, b],
    };
    let bytes =
        |&bits| encode_channel(format.ty, bits).to_le_bytes().into_iter().take(format.ty.bytes());
    channels.iter().flat_map(bytes).collect()
}

/// Rust's casts from floats saturate and turn NaN into 0, as OpenCL's `_sat` conversions do.
fn encode_channel(ty: ChannelType, bits: u32) -> u32 {
    let scaled = |scale: f32| (f32::from_bits(bits) * scale).round_ties_even();
    match ty {
        ChannelType::Snorm8 => scaled(127.0) as i8 as u32,
        ChannelType::Snorm16 => scaled(32767.0) as i16 as u32,
        ChannelType::Unorm8 => (scaled(255.0) as u8).into(),
        ChannelType::Unorm16 => (scaled(65535.0) as u16).into(),
        ChannelType::Sint8 => {
            bits.cast_signed().clamp(i8::MIN.into(), i8::MAX.into()).cast_unsigned()
        }
        ChannelType::Sint16 => {
            bits.cast_signed().clamp(i16::MIN.into(), i16::MAX.into()).cast_unsigned()
        }
        ChannelType::Uint8 => bits.min(u8::MAX.into()),
        ChannelType::Uint16 => bits.min(u16::MAX.into()),
        ChannelType::Half => f16::from_f32(f32::from_bits(bits)).to_bits().into(),
        ChannelType::Sint32 | ChannelType::Uint32 | ChannelType::Float => bits,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn channels_are_ordered_rounded_and_saturated() {
        let encode = |order, ty, color| encode_texel(ImageFormat { order, ty }, color);
        let floats = [0.5, 2.0, -1.0, f32::NAN].map(f32::to_bits);
        assert_eq!(encode(ChannelOrder::Bgra, ChannelType::Unorm8, floats), [0, 255, 128, 0]);
        assert_eq!(encode(ChannelOrder::Rg, ChannelType::Half, floats), [0, 0x38, 0, 0x40]);
        let ints = [-200, 0, 0, 200].map(i32::cast_unsigned);
        assert_eq!(encode(ChannelOrder::Ra, ChannelType::Sint8, ints), [0x80, 0x7F]);
    }
}

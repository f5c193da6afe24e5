//! Colours as images store them, by the conversion rules of OpenCL C's `write_image` functions.

use cruller_binary::{ChannelType, ImageFormat};
use half::f16;

/// The bytes of the texel that holds `color`: the bits of red, green, blue and alpha, which are
/// `int` or `uint` for those formats and `float` for the rest.
pub fn encode_texel(format: ImageFormat, color: [u32; 4]) -> impl Iterator<Item = u8> {
    let channel = move |(index, &component): (usize, &usize)| {
        let bits = color[component];
        let bits = if format.order.is_srgb(index) { to_srgb(bits) } else { bits };
        encode_channel(format.ty, bits).to_le_bytes().into_iter().take(format.ty.bytes())
    };
    format.order.component_of_channel().iter().enumerate().flat_map(channel)
}

fn to_srgb(bits: u32) -> u32 {
    let linear = f32::from_bits(bits);
    let curved = match linear {
        ..0.003_130_8 => 12.92 * linear,
        _ => 1.055 * linear.powf(1.0 / 2.4) - 0.055,
    };
    curved.to_bits()
}

fn encode_channel(ty: ChannelType, bits: u32) -> i64 {
    use ChannelType::{
        Float, Half, Sint8, Sint16, Sint32, Snorm8, Snorm16, Uint8, Uint16, Uint32, Unorm8, Unorm16,
    };
    let ((least, most), float) = (ty.range(), f32::from_bits(bits));
    match ty {
        // The cast turns NaN into 0, as OpenCL's saturating conversions do.
        Snorm8 | Snorm16 | Unorm8 | Unorm16 => {
            ((float * most as f32).round_ties_even() as i64).clamp(least, most)
        }
        Sint8 | Sint16 | Sint32 => i64::from(bits.cast_signed()).clamp(least, most),
        Uint8 | Uint16 | Uint32 => i64::from(bits).min(most),
        Half => f16::from_f32(float).to_bits().into(),
        Float => bits.into(),
    }
}

#[cfg(test)]
mod tests {
    use cruller_binary::ChannelOrder;

    use super::*;

    #[test]
    fn channels_are_ordered_rounded_and_saturated() {
        let encode =
            |order, ty, color| Vec::from_iter(encode_texel(ImageFormat { order, ty }, color));
        let floats = [0.5, 2.0, -1.0, f32::NAN].map(f32::to_bits);
        assert_eq!(encode(ChannelOrder::Bgra, ChannelType::Unorm8, floats), [0, 255, 128, 0]);
        assert_eq!(encode(ChannelOrder::Rg, ChannelType::Half, floats), [0, 0x38, 0, 0x40]);
        assert_eq!(encode(ChannelOrder::Srgba, ChannelType::Unorm8, floats), [188, 255, 0, 0]);
        let ints = [-200, 0, 0, 200].map(i32::cast_unsigned);
        assert_eq!(encode(ChannelOrder::Ra, ChannelType::Sint8, ints), [0x80, 0x7F]);
    }
}

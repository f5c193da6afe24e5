//! How a texel's bytes and its colour correspond.

use cruller_utests::{Session, raw, sys};
use half::f16;

/// What a channel's bits mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Unorm,
    Snorm,
    Unsigned,
    Signed,
    Float,
}

/// An image format.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// Its channel order and channel type.
    pub raw: (u32, u32),
    pub encoding: Encoding,
    /// The size of a channel.
    pub bytes: usize,
    /// The component of a colour that each channel in memory is written from.
    pub components: &'static [usize],
}

impl Format {
    pub fn new(order: u32, ty: u32) -> Self {
        let components: &[usize] = match order {
            sys::CL_R | sys::CL_INTENSITY | sys::CL_LUMINANCE => &[0],
            sys::CL_A => &[3],
            sys::CL_RG => &[0, 1],
            sys::CL_RA => &[0, 3],
            sys::CL_RGBA | sys::CL_sRGBA => &[0, 1, 2, 3],
            sys::CL_BGRA | sys::CL_sBGRA => &[2, 1, 0, 3],
            sys::CL_ABGR => &[3, 2, 1, 0],
            sys::CL_ARGB => &[3, 0, 1, 2],
            _ => panic!("the tests have no model of channel order {order:#x}"),
        };
        let (encoding, bytes) = match ty {
            sys::CL_UNORM_INT8 => (Encoding::Unorm, 1),
            sys::CL_UNORM_INT16 => (Encoding::Unorm, 2),
            sys::CL_SNORM_INT8 => (Encoding::Snorm, 1),
            sys::CL_SNORM_INT16 => (Encoding::Snorm, 2),
            sys::CL_UNSIGNED_INT8 => (Encoding::Unsigned, 1),
            sys::CL_UNSIGNED_INT16 => (Encoding::Unsigned, 2),
            sys::CL_UNSIGNED_INT32 => (Encoding::Unsigned, 4),
            sys::CL_SIGNED_INT8 => (Encoding::Signed, 1),
            sys::CL_SIGNED_INT16 => (Encoding::Signed, 2),
            sys::CL_SIGNED_INT32 => (Encoding::Signed, 4),
            sys::CL_HALF_FLOAT => (Encoding::Float, 2),
            sys::CL_FLOAT => (Encoding::Float, 4),
            _ => panic!("the tests have no model of channel type {ty:#x}"),
        };
        Self { raw: (order, ty), encoding, bytes, components }
    }

    /// The formats of 2D images that the device offers for an access such as `CL_MEM_READ_ONLY`.
    pub fn supported(cl: &Session, access: sys::cl_mem_flags) -> Vec<Self> {
        let (mut formats, mut count) = ([[0u32; 2]; 256], 0);
        let (kind, list) = (sys::CL_MEM_OBJECT_IMAGE2D, formats.as_mut_ptr().cast());
        // SAFETY: there is room for 256 formats, each of which is two numbers.
        raw::check(unsafe {
            sys::clGetSupportedImageFormats(cl.context(), access, kind, 256, list, &raw mut count)
        });
        assert!(count >= 11, "the specification requires 11 formats");
        // Depth images have types of their own, which `views` tests. `api` tests NV12.
        let is_plain =
            |[order, _]: &&[u32; 2]| ![sys::CL_DEPTH, sys::CL_NV12_INTEL].contains(order);
        let colours = formats[..count as usize].iter().filter(is_plain);
        Vec::from_iter(colours.map(|&[order, ty]| Self::new(order, ty)))
    }

    pub fn texel_bytes(self) -> usize {
        self.bytes * self.components.len()
    }

    /// The suffix of `read_image` and `write_image`, and the scalar type of their colours.
    pub fn access(self) -> (&'static str, &'static str) {
        match self.encoding {
            Encoding::Unsigned => ("ui", "uint"),
            Encoding::Signed => ("i", "int"),
            _ => ("f", "float"),
        }
    }

    /// The value of a component of a colour, from its bits in a kernel.
    pub fn component(self, bits: u32) -> f64 {
        match self.encoding {
            Encoding::Unsigned => bits.into(),
            Encoding::Signed => (bits as i32).into(),
            _ => f32::from_bits(bits).into(),
        }
    }

    /// The largest integer that a channel holds.
    pub fn largest(self) -> f64 {
        let signed = matches!(self.encoding, Encoding::Snorm | Encoding::Signed);
        2f64.powi(8 * self.bytes as i32 - i32::from(signed)) - 1.0
    }

    /// The value of a channel.
    pub fn channel(self, bytes: &[u8]) -> f64 {
        let unsigned = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
        let spare = 32 - 8 * bytes.len();
        let signed = f64::from((unsigned << spare) as i32 >> spare);
        match self.encoding {
            Encoding::Unorm => f64::from(unsigned) / self.largest(),
            Encoding::Snorm => (signed / self.largest()).max(-1.0),
            Encoding::Unsigned => unsigned.into(),
            Encoding::Signed => signed,
            Encoding::Float if self.bytes == 2 => f16::from_bits(unsigned as u16).into(),
            Encoding::Float => f32::from_bits(unsigned).into(),
        }
    }

    /// The colour of a texel. One of zeros has the colour of the border.
    pub fn colour(self, texel: &[u8]) -> [f64; 4] {
        let mut colour = [0.0, 0.0, 0.0, 1.0];
        for (&component, bytes) in self.components.iter().zip(texel.chunks(self.bytes)) {
            colour[component] = self.channel(bytes);
        }
        match self.raw.0 {
            sys::CL_INTENSITY => [colour[0]; 4],
            sys::CL_LUMINANCE => [colour[0], colour[0], colour[0], 1.0],
            sys::CL_sRGBA | sys::CL_sBGRA => {
                std::array::from_fn(|i| if i < 3 { from_srgb(colour[i]) } else { colour[i] })
            }
            _ => colour,
        }
    }

    /// Random texels. Floating-point channels lie between -1 and 1.
    pub fn random_texels(self, count: usize) -> Vec<u8> {
        let mut random = fastrand::Rng::with_seed(16);
        let channels = (0..count * self.components.len()).flat_map(|_| {
            let value = f32::from(random.i16(..)) / 32768.0;
            let bits = match (self.encoding, self.bytes) {
                (Encoding::Float, 2) => {
                    f16::from_f32((value * 4096.0).round() / 4096.0).to_bits().into()
                }
                (Encoding::Float, _) => value.to_bits(),
                _ => random.u32(..),
            };
            bits.to_le_bytes().into_iter().take(self.bytes)
        });
        channels.collect()
    }

    /// How far a read of one texel may be from `value`: 1.5 ulp for a normalised channel.
    /// For sRGB it is half a step at the curve's flattest.
    pub fn read_tolerance(self, value: f64) -> f64 {
        if matches!(self.raw.0, sys::CL_sRGBA | sys::CL_sBGRA) {
            return from_srgb(0.5 / 255.0);
        }
        let normalised = matches!(self.encoding, Encoding::Unorm | Encoding::Snorm);
        if normalised { 1.5 * f64::from(f32::EPSILON) * value.abs() } else { 0.0 }
    }
}

/// The specification's "Conversion rules for sRGBA and sBGRA images".
pub fn from_srgb(c: f64) -> f64 {
    if c <= 0.04045 { c / 12.92 } else { ((c + 0.055) / 1.055).powf(2.4) }
}

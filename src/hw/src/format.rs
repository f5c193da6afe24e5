//! Surface formats: those that OpenCL's image formats map to.

use crate::codes::codes;

/// How a format stores a texel. Its channels are all of one kind and size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TexelLayout {
    /// The channels.
    pub order: Order,
    /// What their bits mean.
    pub kind: Kind,
    /// The size of one.
    pub channel_bytes: usize,
}

impl TexelLayout {
    /// The size of a texel.
    pub const fn bytes(self) -> usize {
        self.order.stored().len() * self.channel_bytes
    }
}

/// The channels of a texel, in memory order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Red.
    R,
    /// Red and green.
    Rg,
    /// Red, green, blue and alpha.
    Rgba,
    /// Blue, green, red and alpha.
    Bgra,
    /// Alpha.
    A,
    /// Intensity, which is read as all four components.
    I,
    /// Luminance, which is read as red, green and blue.
    L,
}

impl Order {
    /// For each channel in memory, the component that is written to it: 0 is red and 3 alpha.
    pub const fn stored(self) -> &'static [usize] {
        match self {
            Self::R | Self::I | Self::L => &[0],
            Self::Rg => &[0, 1],
            Self::Rgba => &[0, 1, 2, 3],
            Self::Bgra => &[2, 1, 0, 3],
            Self::A => &[3],
        }
    }

    /// The channel in memory that `component` is read from. One that has none reads as 0, or if
    /// it is alpha as 1.
    pub fn source_of(self, component: usize) -> Option<usize> {
        match (self, component) {
            (Self::I, _) | (Self::L, 0..3) => Some(0),
            _ => self.stored().iter().position(|&stored| stored == component),
        }
    }
}

/// What a channel's bits mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A fraction from 0 to 1.
    Unorm,
    /// Like [`Self::Unorm`], with the sRGB curve on all but alpha.
    Srgb,
    /// A fraction from -1 to 1.
    Snorm,
    /// An unsigned integer.
    Uint,
    /// A signed integer.
    Sint,
    /// A float.
    Float,
}

macro_rules! formats {
    ($($name:ident = $code:literal $text:literal: $order:ident, $kind:ident, $bytes:literal;)*) => {
        codes! {
            /// The format of a surface.
            pub enum SurfaceFormat {
                $($name = $code $text,)*
                Yuyv = 0x182 "YCRCB_NORMAL",
                Vyuy = 0x183 "YCRCB_SWAPUVY",
                Yvyu = 0x18F "YCRCB_SWAPUV",
                Uyvy = 0x190 "YCRCB_SWAPY",
                Nv12 = 0x1A5 "PLANAR_420_8",
                /// Bytes, for untyped messages.
                Raw = 0x1FF "RAW",
            }
        }

        impl SurfaceFormat {
            /// How it stores a texel; `None` for [`Self::Raw`] and the video formats.
            pub const fn layout(self) -> Option<TexelLayout> {
                let (order, kind, channel_bytes) = match self {
                    $(Self::$name => (Order::$order, Kind::$kind, $bytes),)*
                    _ => return None,
                };
                Some(TexelLayout { order, kind, channel_bytes })
            }
        }
    };
}

formats! {
    Rgba32Float = 0x000 "R32G32B32A32_FLOAT": Rgba, Float, 4;
    Rgba32Sint = 0x001 "R32G32B32A32_SINT": Rgba, Sint, 4;
    Rgba32Uint = 0x002 "R32G32B32A32_UINT": Rgba, Uint, 4;
    Rgba16Unorm = 0x080 "R16G16B16A16_UNORM": Rgba, Unorm, 2;
    Rgba16Snorm = 0x081 "R16G16B16A16_SNORM": Rgba, Snorm, 2;
    Rgba16Sint = 0x082 "R16G16B16A16_SINT": Rgba, Sint, 2;
    Rgba16Uint = 0x083 "R16G16B16A16_UINT": Rgba, Uint, 2;
    Rgba16Float = 0x084 "R16G16B16A16_FLOAT": Rgba, Float, 2;
    Rg32Float = 0x085 "R32G32_FLOAT": Rg, Float, 4;
    Rg32Sint = 0x086 "R32G32_SINT": Rg, Sint, 4;
    Rg32Uint = 0x087 "R32G32_UINT": Rg, Uint, 4;
    Bgra8Unorm = 0x0C0 "B8G8R8A8_UNORM": Bgra, Unorm, 1;
    Bgra8Srgb = 0x0C1 "B8G8R8A8_UNORM_SRGB": Bgra, Srgb, 1;
    Rgba8Unorm = 0x0C7 "R8G8B8A8_UNORM": Rgba, Unorm, 1;
    Rgba8Srgb = 0x0C8 "R8G8B8A8_UNORM_SRGB": Rgba, Srgb, 1;
    Rgba8Snorm = 0x0C9 "R8G8B8A8_SNORM": Rgba, Snorm, 1;
    Rgba8Sint = 0x0CA "R8G8B8A8_SINT": Rgba, Sint, 1;
    Rgba8Uint = 0x0CB "R8G8B8A8_UINT": Rgba, Uint, 1;
    Rg16Unorm = 0x0CC "R16G16_UNORM": Rg, Unorm, 2;
    Rg16Snorm = 0x0CD "R16G16_SNORM": Rg, Snorm, 2;
    Rg16Sint = 0x0CE "R16G16_SINT": Rg, Sint, 2;
    Rg16Uint = 0x0CF "R16G16_UINT": Rg, Uint, 2;
    Rg16Float = 0x0D0 "R16G16_FLOAT": Rg, Float, 2;
    R32Sint = 0x0D6 "R32_SINT": R, Sint, 4;
    R32Uint = 0x0D7 "R32_UINT": R, Uint, 4;
    R32Float = 0x0D8 "R32_FLOAT": R, Float, 4;
    I32Float = 0x0E3 "I32_FLOAT": I, Float, 4;
    L32Float = 0x0E4 "L32_FLOAT": L, Float, 4;
    A32Float = 0x0E5 "A32_FLOAT": A, Float, 4;
    Rg8Unorm = 0x106 "R8G8_UNORM": Rg, Unorm, 1;
    Rg8Snorm = 0x107 "R8G8_SNORM": Rg, Snorm, 1;
    Rg8Sint = 0x108 "R8G8_SINT": Rg, Sint, 1;
    Rg8Uint = 0x109 "R8G8_UINT": Rg, Uint, 1;
    R16Unorm = 0x10A "R16_UNORM": R, Unorm, 2;
    R16Snorm = 0x10B "R16_SNORM": R, Snorm, 2;
    R16Sint = 0x10C "R16_SINT": R, Sint, 2;
    R16Uint = 0x10D "R16_UINT": R, Uint, 2;
    R16Float = 0x10E "R16_FLOAT": R, Float, 2;
    I16Unorm = 0x111 "I16_UNORM": I, Unorm, 2;
    L16Unorm = 0x112 "L16_UNORM": L, Unorm, 2;
    A16Unorm = 0x113 "A16_UNORM": A, Unorm, 2;
    I16Float = 0x115 "I16_FLOAT": I, Float, 2;
    L16Float = 0x116 "L16_FLOAT": L, Float, 2;
    A16Float = 0x117 "A16_FLOAT": A, Float, 2;
    R8Unorm = 0x140 "R8_UNORM": R, Unorm, 1;
    R8Snorm = 0x141 "R8_SNORM": R, Snorm, 1;
    R8Sint = 0x142 "R8_SINT": R, Sint, 1;
    R8Uint = 0x143 "R8_UINT": R, Uint, 1;
    A8Unorm = 0x144 "A8_UNORM": A, Unorm, 1;
    I8Unorm = 0x145 "I8_UNORM": I, Unorm, 1;
    L8Unorm = 0x146 "L8_UNORM": L, Unorm, 1;
}

impl SurfaceFormat {
    /// The format that stores texels in this way.
    pub fn with_layout(layout: TexelLayout) -> Option<Self> {
        Self::ALL.iter().copied().find(|format| format.layout() == Some(layout))
    }

    /// Whether typed surface messages can write it.
    pub fn has_typed_write(self) -> bool {
        self.layout().is_some_and(|layout| match layout.order {
            Order::R | Order::Rg | Order::Rgba | Order::Bgra => layout.kind != Kind::Srgb,
            Order::A => self == Self::A8Unorm,
            Order::I | Order::L => false,
        })
    }
}

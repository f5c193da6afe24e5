//! The vocabulary of images and samplers.

use serde::{Deserialize, Serialize};

/// The shape of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageDim {
    /// `image1d_t`.
    D1,
    /// `image1d_buffer_t`.
    D1Buffer,
    /// `image1d_array_t`.
    D1Array,
    /// `image2d_t`.
    D2,
    /// `image2d_array_t`.
    D2Array,
    /// `image3d_t`.
    D3,
}

impl ImageDim {
    /// The number of coordinates that are filtered and wrapped: all but the array index.
    pub fn spatial_coords(self) -> usize {
        match self {
            Self::D1 | Self::D1Buffer | Self::D1Array => 1,
            Self::D2 | Self::D2Array => 2,
            Self::D3 => 3,
        }
    }

    /// Whether an array index follows the spatial coordinates.
    pub fn is_array(self) -> bool {
        matches!(self, Self::D1Array | Self::D2Array)
    }

    /// The number of coordinates that name a texel.
    pub fn coords(self) -> usize {
        self.spatial_coords() + usize::from(self.is_array())
    }
}

/// An image's access qualifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Access {
    /// `read_only`.
    Read,
    /// `write_only`.
    Write,
    /// `read_write`.
    ReadWrite,
}

/// The type of an image argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ImageType {
    /// Its shape.
    pub dim: ImageDim,
    /// What the kernel may do with it.
    pub access: Access,
}

/// A fact about an image that a kernel can ask the runtime for. All are 32-bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageQuery {
    /// Texels in a row.
    Width,
    /// Rows; 1 for an image that has no height.
    Height,
    /// Slices; 1 for an image that is not 3D.
    Depth,
    /// Layers; 1 for an image that is not an array.
    ArraySize,
    /// The value of its [`ChannelOrder`].
    ChannelOrder,
    /// The value of its [`ChannelType`].
    ChannelType,
    /// Bytes between rows.
    RowPitch,
    /// Bytes between slices or layers, or between the planes of an NV12 image.
    SlicePitch,
    /// Bytes in a texel.
    TexelBytes,
}

/// Declares an enum whose values are OpenCL's constants, the same on the host and in kernels.
macro_rules! cl_enum {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $value:literal $cl:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[repr(u32)]
        pub enum $name {
            $(#[doc = concat!("`", $cl, "`.")] $variant = $value,)*
        }

        impl $name {
            /// Every value, in the order of OpenCL's constants.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The value that OpenCL's constant `raw` names.
            pub fn from_raw(raw: u32) -> Option<Self> {
                Self::ALL.iter().copied().find(|&value| value as u32 == raw)
            }
        }
    };
}

cl_enum! {
    /// Which channels a texel holds, in memory order.
    ChannelOrder {
        R = 0x10B0 "CL_R",
        A = 0x10B1 "CL_A",
        Rg = 0x10B2 "CL_RG",
        Ra = 0x10B3 "CL_RA",
        Rgba = 0x10B5 "CL_RGBA",
        Bgra = 0x10B6 "CL_BGRA",
        Argb = 0x10B7 "CL_ARGB",
        Intensity = 0x10B8 "CL_INTENSITY",
        Luminance = 0x10B9 "CL_LUMINANCE",
        Depth = 0x10BD "CL_DEPTH",
        Srgba = 0x10C1 "CL_sRGBA",
        Sbgra = 0x10C2 "CL_sBGRA",
        Abgr = 0x10C3 "CL_ABGR",
        Nv12 = 0x410E "CL_NV12_INTEL",
    }
}

cl_enum! {
    /// How a channel is stored.
    ChannelType {
        Snorm8 = 0x10D0 "CL_SNORM_INT8",
        Snorm16 = 0x10D1 "CL_SNORM_INT16",
        Unorm8 = 0x10D2 "CL_UNORM_INT8",
        Unorm16 = 0x10D3 "CL_UNORM_INT16",
        Sint8 = 0x10D7 "CL_SIGNED_INT8",
        Sint16 = 0x10D8 "CL_SIGNED_INT16",
        Sint32 = 0x10D9 "CL_SIGNED_INT32",
        Uint8 = 0x10DA "CL_UNSIGNED_INT8",
        Uint16 = 0x10DB "CL_UNSIGNED_INT16",
        Uint32 = 0x10DC "CL_UNSIGNED_INT32",
        Half = 0x10DD "CL_HALF_FLOAT",
        Float = 0x10DE "CL_FLOAT",
    }
}

impl ChannelOrder {
    /// The number of channels in memory.
    pub fn channels(self) -> usize {
        self.component_of_channel().len()
    }

    /// The order whose bytes it shares, if it only gives them another meaning.
    pub fn plain(self) -> Option<Self> {
        match self {
            Self::Srgba => Some(Self::Rgba),
            Self::Sbgra => Some(Self::Bgra),
            Self::Depth => Some(Self::R),
            _ => None,
        }
    }

    /// Whether the channel at `index` is stored along the sRGB curve. Alpha never is.
    pub fn is_srgb(self, index: usize) -> bool {
        matches!(self, Self::Srgba | Self::Sbgra) && index < 3
    }

    /// The component that each channel stores, counting red, green, blue and alpha from 0.
    pub fn component_of_channel(self) -> &'static [usize] {
        match self {
            Self::R | Self::Intensity | Self::Luminance | Self::Depth => &[0],
            Self::A => &[3],
            Self::Rg => &[0, 1],
            Self::Ra => &[0, 3],
            Self::Rgba | Self::Srgba => &[0, 1, 2, 3],
            Self::Bgra | Self::Sbgra => &[2, 1, 0, 3],
            Self::Abgr => &[3, 2, 1, 0],
            Self::Argb => &[3, 0, 1, 2],
            // Y, U and V.
            Self::Nv12 => &[1, 2, 0],
        }
    }

    /// The channel that red, green, blue and alpha each read. Without one, a colour is 0 and alpha
    /// is 1.
    pub fn channel_of_component(self) -> [Option<usize>; 4] {
        match self {
            Self::Intensity => [Some(0); 4],
            Self::Luminance => [Some(0), Some(0), Some(0), None],
            _ => std::array::from_fn(|i| self.component_of_channel().iter().position(|&c| c == i)),
        }
    }
}

impl ChannelType {
    /// The size of one channel.
    pub fn bytes(self) -> usize {
        match self {
            Self::Snorm8 | Self::Unorm8 | Self::Sint8 | Self::Uint8 => 1,
            Self::Snorm16 | Self::Unorm16 | Self::Sint16 | Self::Uint16 | Self::Half => 2,
            Self::Sint32 | Self::Uint32 | Self::Float => 4,
        }
    }

    /// Whether kernels see a channel as an integer.
    pub fn is_integer(self) -> bool {
        use ChannelType::{Sint8, Sint16, Sint32, Uint8, Uint16, Uint32};
        matches!(self, Sint8 | Sint16 | Sint32 | Uint8 | Uint16 | Uint32)
    }

    /// The lowest and highest integers that a channel's bits can stand for.
    pub fn range(self) -> (i64, i64) {
        let count = 1 << (8 * self.bytes());
        match self {
            Self::Snorm8 | Self::Snorm16 | Self::Sint8 | Self::Sint16 | Self::Sint32 => {
                (-count / 2, count / 2 - 1)
            }
            _ => (0, count - 1),
        }
    }
}

/// How texels are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ImageFormat {
    /// The channels.
    pub order: ChannelOrder,
    /// The type of each.
    pub ty: ChannelType,
}

impl ImageFormat {
    /// The one planar format.
    pub const NV12: Self = Self { order: ChannelOrder::Nv12, ty: ChannelType::Unorm8 };

    /// Every pair that OpenCL allows.
    pub fn all() -> impl Iterator<Item = Self> {
        let of_order = |&order| ChannelType::ALL.iter().map(move |&ty| Self { order, ty });
        ChannelOrder::ALL.iter().flat_map(of_order).filter(|format| format.is_allowed())
    }

    /// Whether OpenCL allows the pair.
    pub fn is_allowed(self) -> bool {
        use ChannelOrder::{Abgr, Argb, Bgra, Depth, Intensity, Luminance, Nv12, Sbgra, Srgba};
        match self.order {
            Bgra | Argb | Abgr => self.ty.bytes() == 1,
            Intensity | Luminance => !self.ty.is_integer(),
            Depth => matches!(self.ty, ChannelType::Unorm16 | ChannelType::Float),
            Srgba | Sbgra | Nv12 => self.ty == ChannelType::Unorm8,
            _ => true,
        }
    }

    /// Whether it has a plane of Y, and then one of U and V in turn for each two by two texels.
    pub fn is_planar(self) -> bool {
        self.order == ChannelOrder::Nv12
    }

    /// Whether a device that reads it can be expected to write it.
    pub fn is_writable(self) -> bool {
        !self.order.is_srgb(0) && !self.is_planar()
    }

    /// The size of one texel; in the first plane, if there are several.
    pub fn texel_bytes(self) -> usize {
        self.ty.bytes() * if self.is_planar() { 1 } else { self.order.channels() }
    }
}

cl_enum! {
    /// What a coordinate outside the image reads. The values are OpenCL C's.
    AddressMode {
        None = 0 "CLK_ADDRESS_NONE",
        ClampToEdge = 2 "CLK_ADDRESS_CLAMP_TO_EDGE",
        Clamp = 4 "CLK_ADDRESS_CLAMP",
        Repeat = 6 "CLK_ADDRESS_REPEAT",
        MirroredRepeat = 8 "CLK_ADDRESS_MIRRORED_REPEAT",
    }
}

cl_enum! {
    /// How neighbouring texels are combined. The values are OpenCL C's.
    Filter {
        Nearest = 0x10 "CLK_FILTER_NEAREST",
        Linear = 0x20 "CLK_FILTER_LINEAR",
    }
}

/// The settings of a sampler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SamplerState {
    /// Whether coordinates run from 0 to 1.
    pub normalized: bool,
    /// The addressing mode.
    pub address: AddressMode,
    /// The filter.
    pub filter: Filter,
}

impl SamplerState {
    /// The bit of [`Self::bits`] that is `CLK_NORMALIZED_COORDS_TRUE`.
    pub const NORMALIZED_MASK: u32 = 0x1;
    /// The bits of [`Self::bits`] that hold the [`AddressMode`].
    pub const ADDRESS_MASK: u32 = 0xE;
    /// The bits of [`Self::bits`] that hold the [`Filter`].
    pub const FILTER_MASK: u32 = 0x30;

    /// The sampler as an OpenCL C initialiser would spell it.
    pub fn bits(self) -> u32 {
        u32::from(self.normalized) | self.address as u32 | self.filter as u32
    }

    /// The sampler that an OpenCL C initialiser spells. One that names no filter gets the nearest.
    pub fn from_bits(bits: u32) -> Option<Self> {
        if bits & !(Self::NORMALIZED_MASK | Self::ADDRESS_MASK | Self::FILTER_MASK) != 0 {
            return None;
        }
        let filter = match bits & Self::FILTER_MASK {
            0 => Filter::Nearest,
            filter => Filter::from_raw(filter)?,
        };
        let address = AddressMode::from_raw(bits & Self::ADDRESS_MASK)?;
        Some(Self { normalized: bits & Self::NORMALIZED_MASK != 0, address, filter })
    }
}

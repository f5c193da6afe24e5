//! The state that commands point to.

use crate::Generation;
use crate::codes::codes;
use crate::format::SurfaceFormat;
use crate::layout::{Codes, layout};
use crate::tiling::Tiling;

/// Before Gen9 the size counts 4 KiB units, in powers of two. Smaller sizes are rounded up.
const SLM_SIZES: Codes = &[(0, 0), (1, 3), (2, 4), (4, 5), (8, 6), (16, 7), (1, 1), (1, 2)];
/// Before Gen8: 4 or 8 texels, and 2 or 4 rows. None is stored as the smaller.
const HORIZONTAL_ALIGNMENTS: Codes = &[(0, 1), (1, 2), (0, 0)];
const VERTICAL_ALIGNMENTS: Codes = &[(0, 4), (1, 1), (0, 0)];

layout! {
    pub struct InterfaceDescriptor "INTERFACE_DESCRIPTOR_DATA": 8 dwords {
        /// From the instruction base address.
        kernel_start: u64 = dw 0, aligned 47:6 [before Gen8: dw 0, aligned 31:6],
        software_exception_enable: bool = dw 2, bit 7 [before Gen8: dw 1, bit 7],
        mask_stack_exception_enable: bool = dw 2, bit 11 [before Gen8: dw 1, bit 11],
        illegal_opcode_exception_enable: bool = dw 2, bit 13 [before Gen8: dw 1, bit 13],
        /// Floats follow the alternative rules, and not IEEE 754's.
        alternate_float_mode: bool = dw 2, bit 16 [before Gen8: dw 1, bit 16],
        high_priority: bool = dw 2, bit 17 [before Gen8: dw 1, bit 17],
        single_program_flow: bool = dw 2, bit 18 [before Gen8: dw 1, bit 18],
        /// `cr0` decides whether denormals are kept. Otherwise they are flushed.
        denorms_set_by_kernel: bool = dw 2, bit 19 [since Gen8],
        /// The groups of four samplers to prefetch.
        sampler_count: u8 = dw 3, bits 4:2 [before Gen8: dw 2, bits 4:2],
        /// From the dynamic state base address.
        sampler_state_pointer: u32 = dw 3, aligned 31:5 [before Gen8: dw 2, aligned 31:5],
        /// The entries to prefetch.
        binding_table_entry_count: u8 = dw 4, bits 4:0 [before Gen8: dw 3, bits 4:0],
        /// From the surface state base address.
        binding_table_pointer: u32 = dw 4, aligned 15:5 [before Gen8: dw 3, aligned 15:5],
        /// In registers.
        constant_urb_read_offset: u16 = dw 5, bits 15:0 [before Gen8: dw 4, bits 15:0],
        /// The registers of data that each thread has to itself.
        constant_urb_read_length: u16 = dw 5, bits 31:16 [before Gen8: dw 4, bits 31:16],
        threads_in_group: u16 = dw 6, bits 9:0 [before Gen8: dw 5, bits 7:0],
        global_barrier_enable: bool = dw 6, bit 15 [since Gen9],
        shared_local_memory_size: SlmSize = dw 6, bits 20:16
            [before Gen8: dw 5, bits 20:16] [before Gen9 coded SLM_SIZES],
        barrier_enable: bool = dw 6, bit 21 [before Gen8: dw 5, bit 21],
        rounding_mode: RoundingMode = dw 6, bits 23:22 [before Gen8: dw 5, bits 23:22],
        /// The registers of data that all threads share.
        cross_thread_read_length: u8 = dw 7, bits 7:0 [since Gen75] [before Gen8: dw 6, bits 7:0],
    }

    pub struct BindingTableEntry "BINDING_TABLE_STATE": 1 dwords {
        /// From the surface state base address.
        surface_state_pointer: u32 = dw 0, aligned 31:6 [before Gen8: dw 0, aligned 31:5],
    }

    pub struct MediaSurfaceState "MEDIA_SURFACE_STATE": 0 dwords [Gen7: 3] {
        base_address: u64 = dw 0, bits 31:0,
        picture_structure: u8 = dw 1, bits 3:2,
        width: u32 = dw 1, count 17:4,
        height: u32 = dw 1, count 31:18,
        tiling: Tiling = dw 2, bits 1:0,
        pitch: u32 = dw 2, count 20:3,
        mocs: u8 = dw 2, bits 25:22,
        format: u8 = dw 2, bits 31:28,
    }

    pub struct SurfaceState "RENDER_SURFACE_STATE": 16 dwords [Gen7 | Gen75: 8] {
        cube_face_enables: u8 = dw 0, bits 5:0,
        media_boundary_pixel_mode: u8 = dw 0, bits 7:6,
        render_cache_read_write: bool = dw 0, bit 8,
        sampler_l2_bypass_disable: bool = dw 0, bit 9 [since Gen8],
        /// Layers are as far apart as the first level is high. Otherwise there is room for others.
        array_spacing_lod0: bool = dw 0, bit 10 [until Gen75],
        tiling: Tiling = dw 0, bits 13:12 [before Gen8: dw 0, bits 14:13],
        horizontal_alignment: Option<Alignment> = dw 0, bits 15:14
            [before Gen8: dw 0, bit 15] [before Gen8 coded HORIZONTAL_ALIGNMENTS],
        vertical_alignment: Option<Alignment> = dw 0, bits 17:16
            [before Gen8 coded VERTICAL_ALIGNMENTS],
        format: SurfaceFormat = dw 0, bits 26:18,
        is_array: bool = dw 0, bit 28,
        surface_type: SurfaceType = dw 0, bits 31:29,
        /// A quarter of the distance between slices: in rows, or for a 1D surface in texels.
        quarter_qpitch: u32 = dw 1, bits 14:0 [since Gen8],
        base_mip_level: u8 = dw 1, bits 23:19 [since Gen8],
        mocs: u8 = dw 1, bits 30:24 [before Gen8: dw 5, bits 19:16],
        width: u32 = dw 2, count 13:0,
        height: u32 = dw 2, count 29:16,
        /// Bytes between rows, or between the entries of a buffer.
        pitch: u32 = dw 3, count 17:0,
        /// Not 0 if the format is an integer one, for the border colour.
        integer_format: u8 = dw 3, bits 20:18 [since Gen75] [until Gen75],
        /// Slices or layers.
        depth: u32 = dw 3, count 31:21,
        multisamples_log2: u8 = dw 4, bits 5:3,
        render_target_view_extent: u32 = dw 4, count 17:7,
        minimum_array_element: u32 = dw 4, bits 28:18,
        mip_count: u8 = dw 5, bits 3:0,
        min_lod: u8 = dw 5, bits 7:4,
        mip_tail_start_lod: u8 = dw 5, bits 11:8 [since Gen9],
        ia_coherent: bool = dw 5, bit 14 [since Gen8],
        /// In units of four rows; before Gen8, of two.
        y_offset: u8 = dw 5, bits 23:21 [before Gen8: dw 5, bits 23:20],
        /// In units of four texels.
        x_offset: u8 = dw 5, bits 31:25,
        auxiliary_mode: u8 = dw 6, bits 2:0 [before Gen8: dw 6, bit 0],
        /// Where a planar format's second plane starts. Its low bits are in `auxiliary_mode`.
        uv_plane_row: u32 = dw 6, aligned 13:3 [since Gen8],
        select_alpha: ChannelSelect = dw 7, bits 18:16 [since Gen75] else ChannelSelect::Alpha,
        select_blue: ChannelSelect = dw 7, bits 21:19 [since Gen75] else ChannelSelect::Blue,
        select_green: ChannelSelect = dw 7, bits 24:22 [since Gen75] else ChannelSelect::Green,
        select_red: ChannelSelect = dw 7, bits 27:25 [since Gen75] else ChannelSelect::Red,
        base_address: u64 = dw 8, bits 63:0 [before Gen8: dw 1, bits 31:0],
    }

    /// Levels of detail have eight fraction bits.
    pub struct SamplerState "SAMPLER_STATE": 4 dwords {
        lod_bias: u16 = dw 0, bits 13:1,
        min_filter: MapFilter = dw 0, bits 16:14,
        mag_filter: MapFilter = dw 0, bits 19:17,
        mip_filter: Option<MipFilter> = dw 0, bits 21:20,
        base_mip_level: u8 = dw 0, bits 26:22 [until Gen8],
        lod_preclamp_mode: u8 = dw 0, bits 28:27,
        /// The border colour is four bytes, and not four dwords.
        dx9_border_color: bool = dw 0, bit 29,
        disable: bool = dw 0, bit 31,
        cube_control_override: bool = dw 1, bit 0,
        max_lod: u16 = dw 1, bits 19:8,
        min_lod: u16 = dw 1, bits 31:20,
        /// Where the [`BorderColor`] is, from the dynamic state base address.
        border_color_pointer: u32 = dw 2, aligned 23:6 [before Gen8: dw 2, aligned 31:5],
        address_z: TexCoordMode = dw 3, bits 2:0,
        address_y: TexCoordMode = dw 3, bits 5:3,
        address_x: TexCoordMode = dw 3, bits 8:6,
        non_normalized_coordinates: bool = dw 3, bit 10,
        trilinear_filter_quality: u8 = dw 3, bits 12:11,
        r_min_rounding: bool = dw 3, bit 13,
        r_mag_rounding: bool = dw 3, bit 14,
        v_min_rounding: bool = dw 3, bit 15,
        v_mag_rounding: bool = dw 3, bit 16,
        u_min_rounding: bool = dw 3, bit 17,
        u_mag_rounding: bool = dw 3, bit 18,
    }

    /// The bits of floats or of integers, as the surface's format has it.
    ///
    /// Haswell takes an integer colour from four further dwords, packed as the format is.
    pub struct BorderColor "SAMPLER_BORDER_COLOR_STATE": 4 dwords [Gen75: 20] {
        red: u32 = dw 0, bits 31:0,
        green: u32 = dw 1, bits 31:0,
        blue: u32 = dw 2, bits 31:0,
        alpha: u32 = dw 3, bits 31:0,
        integer_0: u32 = dw 16, bits 31:0 [since Gen75] [until Gen75],
        integer_1: u32 = dw 17, bits 31:0 [since Gen75] [until Gen75],
        integer_2: u32 = dw 18, bits 31:0 [since Gen75] [until Gen75],
        integer_3: u32 = dw 19, bits 31:0 [since Gen75] [until Gen75],
    }
}

impl SurfaceState {
    /// The most entries of a buffer surface that has a format.
    pub const MAX_TYPED_BUFFER_ENTRIES: u32 = 1 << 27;

    /// The entries of a buffer surface: bytes, if its format is raw.
    pub const fn buffer_entries(&self) -> u64 {
        let (low, middle) = ((self.width - 1) & 0x7F, self.height - 1);
        ((self.depth - 1) << 21 | middle << 7 | low) as u64 + 1
    }

    /// Spreads a buffer surface's size, of at least one entry, over the width, height and depth.
    pub const fn with_buffer_entries(self, entries: u32) -> Self {
        let last = entries - 1;
        let (width, height) = ((last & 0x7F) + 1, (last >> 7 & 0x3FFF) + 1);
        Self { width, height, depth: (last >> 21) + 1, ..self }
    }
}

codes! {
    /// A work-group's shared local memory.
    pub enum SlmSize {
        None = 0 "0K",
        K1 = 1 "1K",
        K2 = 2 "2K",
        K4 = 3 "4K",
        K8 = 4 "8K",
        K16 = 5 "16K",
        K32 = 6 "32K",
        K64 = 7 "64K",
    }
}

impl SlmSize {
    /// The size in bytes.
    pub const fn bytes(self) -> u32 {
        (1 << self.code() >> 1) << 10
    }

    /// The smallest size that holds `bytes`. Before Gen9 the hardware gives at least 4 KiB.
    pub fn holding(bytes: u32) -> Option<Self> {
        Self::ALL.iter().copied().find(|size| size.bytes() >= bytes)
    }
}

/// A thread's scratch space, as `MEDIA_VFE_STATE` holds it. Each generation counts differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ScratchSize(pub u8);

impl ScratchSize {
    /// The largest: 12 KiB on Gen7, and then 2 MiB.
    pub const fn largest(generation: Generation) -> Self {
        Self(if matches!(generation, Generation::Gen75) { 10 } else { 11 })
    }

    /// The size in bytes.
    pub const fn bytes(self, generation: Generation) -> u32 {
        match generation {
            Generation::Gen7 => 1024 * (self.0 as u32 + 1),
            Generation::Gen75 => 2048 << self.0,
            Generation::Gen8 | Generation::Gen9 => 1024 << self.0,
        }
    }

    /// The smallest size that holds `bytes`.
    pub fn holding(generation: Generation, bytes: u32) -> Option<Self> {
        (0..=Self::largest(generation).0).map(Self).find(|size| size.bytes(generation) >= bytes)
    }
}

codes! {
    /// How floats are rounded. `cr0` uses the same numbers.
    pub enum RoundingMode {
        NearestEven = 0 "RTNE",
        Up = 1 "RU",
        Down = 2 "RD",
        TowardZero = 3 "RTZ",
    }
}

codes! {
    /// The shape of a surface.
    pub enum SurfaceType {
        D1 = 0 "SURFTYPE_1D",
        D2 = 1 "SURFTYPE_2D",
        D3 = 2 "SURFTYPE_3D",
        Cube = 3 "SURFTYPE_CUBE",
        Buffer = 4 "SURFTYPE_BUFFER",
        StructuredBuffer = 5 "SURFTYPE_STRBUF",
        Null = 7 "SURFTYPE_NULL",
    }
}

codes! {
    /// The texels or rows that a surface's levels and slices are aligned to.
    pub enum Alignment {
        Four = 1 "4",
        Eight = 2 "8",
        Sixteen = 3 "16",
        /// Only for rows, and only before Gen8.
        Two = 4 "2",
    }
}

codes! {
    /// What a kernel gets in one component of a texel.
    pub enum ChannelSelect {
        Zero = 0 "ZERO",
        One = 1 "ONE",
        Red = 4 "RED",
        Green = 5 "GREEN",
        Blue = 6 "BLUE",
        Alpha = 7 "ALPHA",
    }
}

codes! {
    /// How texels of one level are combined.
    pub enum MapFilter {
        Nearest = 0 "NEAREST",
        Linear = 1 "LINEAR",
    }
}

codes! {
    /// How levels are combined.
    pub enum MipFilter {
        Nearest = 1 "NEAREST",
        Linear = 3 "LINEAR",
    }
}

codes! {
    /// What a coordinate outside a surface reads.
    pub enum TexCoordMode {
        Wrap = 0 "WRAP",
        Mirror = 1 "MIRROR",
        Clamp = 2 "CLAMP",
        Cube = 3 "CUBE",
        ClampBorder = 4 "CLAMP_BORDER",
        MirrorOnce = 5 "MIRROR_ONCE",
        HalfBorder = 6 "HALF_BORDER",
    }
}

//! Surface and sampler state.

use cruller_binary::{self as binary, AddressMode, ChannelOrder, ChannelType, Filter};
use cruller_binary::{ImageDim, ImageFormat};
use cruller_core::driver::{DriverError, ImageCaps, ImageLayout, Result};
use cruller_hw::Generation;
use cruller_hw::format::{Kind, Order, SurfaceFormat, TexelLayout};
use cruller_hw::state::{
    Alignment, ChannelSelect, MapFilter, SamplerState, SurfaceState, SurfaceType, TexCoordMode,
};
use cruller_hw::tiling::Tiling;
use cruller_hw::workaround::driver::TILED_NULL_SURFACE;

use crate::connection::CACHE_LINE;
use crate::part::Part;

/// The size of the largest raw buffer that every part has.
pub const MAX_RAW_BYTES: usize = 1 << 31;
const MAX_2D: usize = 1 << 14;
const MAX_PITCH: usize = 1 << 18;
/// The distance between slices is counted in fours, up to this many.
const MAX_QUARTER_QPITCH: usize = (1 << 15) - 1;
const QPITCH_UNIT: usize = 4;
/// Clamps the level of detail as OpenGL does, which is what Intel's runtime asks for.
const LOD_PRECLAMP_OGL: u8 = 2;

/// How a kernel reaches an image.
#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    Sampled,
    /// A 1D array, sampled as a 2D array of height 1.
    SampledRows,
    Storage,
    /// As bytes, with media block messages.
    Blocks,
}

pub fn image_caps(part: &Part) -> ImageCaps {
    let is_supported = |&format: &_| surface_format(part, format, Usage::Sampled).is_some();
    let formats: Vec<_> = ImageFormat::all().filter(is_supported).collect();
    ImageCaps {
        write_formats: formats.iter().copied().filter(|it| it.is_writable()).collect(),
        read_formats: formats,
        max_2d: MAX_2D,
        max_3d: 1 << 11,
        max_layers: 1 << 11,
        max_buffer_texels: SurfaceState::MAX_TYPED_BUFFER_ENTRIES as usize,
        max_row_pitch: MAX_PITCH,
        row_pitch_align: CACHE_LINE,
        slice_rows_align: vertical_alignment(part).1,
        packs_slices: part.generation() < Generation::Gen9,
    }
}

/// What a slice's rows are rounded up to: the least that the part has.
fn vertical_alignment(part: &Part) -> (Alignment, usize) {
    if part.generation() < Generation::Gen8 { (Alignment::Two, 2) } else { (Alignment::Four, 4) }
}

/// The format of an image's surface. There is one only if the image can be read and, unless it is
/// sRGB or planar, written.
fn surface_format(part: &Part, format: ImageFormat, usage: Usage) -> Option<SurfaceFormat> {
    use ChannelType::*;
    if format.is_planar() {
        // No Intel driver for OpenCL shows an earlier sampler where the second plane is.
        return (part.generation() >= Generation::Gen8).then_some(SurfaceFormat::Nv12);
    }
    let kind = match format.ty {
        Unorm8 if format.order.is_srgb(0) => Kind::Srgb,
        Unorm8 | Unorm16 => Kind::Unorm,
        Snorm8 | Snorm16 => Kind::Snorm,
        Uint8 | Uint16 | Uint32 => Kind::Uint,
        Sint8 | Sint16 | Sint32 => Kind::Sint,
        Half | Float => Kind::Float,
    };
    let order = match format.order.plain().unwrap_or(format.order) {
        ChannelOrder::R => Order::R,
        ChannelOrder::Rg => Order::Rg,
        ChannelOrder::Rgba => Order::Rgba,
        ChannelOrder::Bgra => Order::Bgra,
        ChannelOrder::A => Order::A,
        // The hardware's own I and L formats cannot be written. See `selects`.
        ChannelOrder::Intensity | ChannelOrder::Luminance if !format.ty.is_integer() => Order::R,
        _ => return None,
    };
    let with = |order| {
        SurfaceFormat::with_layout(TexelLayout { order, kind, channel_bytes: format.ty.bytes() })
    };
    let written = with(order).filter(|format| format.has_typed_write() || kind == Kind::Srgb)?;
    // Gen7 has no channel selects.
    let samples_as_stored = part.generation() == Generation::Gen7 && usage != Usage::Storage;
    match format.order {
        ChannelOrder::Intensity if samples_as_stored => with(Order::I),
        ChannelOrder::Luminance if samples_as_stored => with(Order::L),
        _ => Some(written),
    }
}

/// Where red, green, blue and alpha come from.
fn selects(order: ChannelOrder, usage: Usage) -> [ChannelSelect; 4] {
    use ChannelSelect::*;
    match order {
        ChannelOrder::Intensity if usage != Usage::Storage => [Red; 4],
        ChannelOrder::Luminance if usage != Usage::Storage => [Red, Red, Red, Alpha],
        ChannelOrder::Nv12 => [Red, Green, Blue, One],
        _ => [Red, Green, Blue, Alpha],
    }
}

/// The state of `size` bytes at the GPU address `address`, for untyped messages. Memory is made of
/// whole cache lines, so a block read may take in the rest of the last one.
pub fn raw_buffer(part: &Part, address: u64, size: usize) -> SurfaceState {
    let surface = cached(part, SurfaceType::Buffer, SurfaceFormat::Raw, address);
    surface.with_buffer_entries(size.max(1).next_multiple_of(CACHE_LINE) as u32)
}

/// The state of a surface that reads as zeros and ignores writes.
pub fn null(part: &Part) -> SurfaceState {
    let tiling = if part.needs(TILED_NULL_SURFACE) { Tiling::Y } else { Tiling::Linear };
    SurfaceState { tiling, ..cached(part, SurfaceType::Null, SurfaceFormat::Raw, 0) }
}

fn cached(
    part: &Part,
    surface_type: SurfaceType,
    format: SurfaceFormat,
    base_address: u64,
) -> SurfaceState {
    SurfaceState {
        surface_type,
        format,
        base_address,
        horizontal_alignment: Some(Alignment::Four),
        vertical_alignment: Some(vertical_alignment(part).0),
        mocs: part.mocs(),
        select_red: ChannelSelect::Red,
        select_green: ChannelSelect::Green,
        select_blue: ChannelSelect::Blue,
        select_alpha: ChannelSelect::Alpha,
        ..SurfaceState::default()
    }
}

/// The state of an image whose first texel is at the GPU address `address`.
pub fn image(
    part: &Part,
    layout: &ImageLayout,
    address: u64,
    usage: Usage,
) -> Result<SurfaceState> {
    if usage == Usage::Blocks {
        return image(part, &as_dwords(layout), address, Usage::Storage);
    }
    let unsupported = || DriverError::Failed(format!("no surface can describe {layout:?}"));
    let [select_red, select_green, select_blue, select_alpha] = selects(layout.format.order, usage);
    let format = surface_format(part, layout.format, usage).ok_or_else(unsupported)?;
    let common = |surface_type| SurfaceState {
        select_red,
        select_green,
        select_blue,
        select_alpha,
        // As Beignet has it.
        render_cache_read_write: part.generation() < Generation::Gen9,
        ..cached(part, surface_type, format, address)
    };
    let texel_bytes = layout.format.texel_bytes();
    let surface_type = match layout.dim {
        ImageDim::D1Buffer => {
            let buffer = SurfaceState { pitch: texel_bytes as u32, ..common(SurfaceType::Buffer) };
            return Ok(buffer.with_buffer_entries(layout.width as u32));
        }
        ImageDim::D1 | ImageDim::D1Array if usage != Usage::SampledRows => SurfaceType::D1,
        ImageDim::D1 | ImageDim::D1Array | ImageDim::D2 | ImageDim::D2Array => SurfaceType::D2,
        ImageDim::D3 => SurfaceType::D3,
    };
    // Before Gen9 a 1D surface has rows like any other, and slices are where they first fit.
    let is_gen9 = part.generation() == Generation::Gen9;
    let packed_pitch =
        layout.row_pitch * layout.height.next_multiple_of(vertical_alignment(part).1);
    let slice_pitch = if layout.slices == 1 { packed_pitch } else { layout.slice_pitch };
    let counts_texels = is_gen9 && surface_type == SurfaceType::D1;
    let qpitch = slice_pitch / if counts_texels { texel_bytes } else { layout.row_pitch };
    // A single slice has no use for it.
    let qpitch =
        if layout.slices == 1 { qpitch.min(QPITCH_UNIT * MAX_QUARTER_QPITCH) } else { qpitch };
    let fits = if is_gen9 {
        qpitch / QPITCH_UNIT <= MAX_QUARTER_QPITCH
    } else {
        slice_pitch == packed_pitch
    };
    if layout.row_pitch > MAX_PITCH || !fits {
        return Err(unsupported());
    }
    Ok(SurfaceState {
        is_array: layout.dim.is_array(),
        array_spacing_lod0: layout.dim.is_array(),
        width: layout.width as u32,
        height: layout.height as u32,
        depth: layout.slices as u32,
        render_target_view_extent: layout.slices as u32,
        pitch: layout.row_pitch as u32,
        uv_plane_row: layout.second_plane_row().unwrap_or(0) as u32,
        quarter_qpitch: (qpitch / QPITCH_UNIT) as u32,
        ..common(surface_type)
    })
}

/// `layout` as media block messages take it. They count its width in dwords, and repeat up to a
/// dword at the edges: a texel, whatever it means.
fn as_dwords(layout: &ImageLayout) -> ImageLayout {
    let texel_bytes = layout.format.texel_bytes();
    let ty = match texel_bytes {
        1 => ChannelType::Unorm8,
        2 => ChannelType::Unorm16,
        _ => ChannelType::Uint32,
    };
    let width = (layout.width * texel_bytes).div_ceil(4).min(MAX_2D);
    ImageLayout { format: ImageFormat { order: ChannelOrder::R, ty }, width, ..*layout }
}

/// Whether [`image`] works for pitches that the application chose.
pub fn can_describe(part: &Part, layout: &ImageLayout) -> bool {
    let slice_unit = layout.row_pitch.saturating_mul(vertical_alignment(part).1);
    layout.row_pitch <= MAX_PITCH
        && (layout.slices == 1 || layout.slice_pitch.is_multiple_of(slice_unit))
        && image(part, layout, 0, Usage::Sampled).is_ok()
}

/// The state of a sampler. `border_color_pointer` leads to zeros: OpenCL's other border colour,
/// opaque black, is for formats with no alpha, in which the hardware reads alpha as 1 anyway.
pub fn sampler(sampler: binary::SamplerState, border_color_pointer: u32) -> SamplerState {
    let mode = match sampler.address {
        AddressMode::None | AddressMode::ClampToEdge => TexCoordMode::Clamp,
        AddressMode::Clamp => TexCoordMode::ClampBorder,
        AddressMode::Repeat if sampler.normalized => TexCoordMode::Wrap,
        AddressMode::MirroredRepeat if sampler.normalized => TexCoordMode::Mirror,
        // OpenCL leaves these undefined, and the hardware forbids them.
        AddressMode::Repeat | AddressMode::MirroredRepeat => TexCoordMode::Clamp,
    };
    let is_linear = sampler.filter == Filter::Linear;
    let filter = if is_linear { MapFilter::Linear } else { MapFilter::Nearest };
    SamplerState {
        min_filter: filter,
        mag_filter: filter,
        lod_preclamp_mode: LOD_PRECLAMP_OGL,
        border_color_pointer,
        address_x: mode,
        address_y: mode,
        address_z: mode,
        non_normalized_coordinates: !sampler.normalized,
        // Rounding would move a coordinate just below a texel's edge into the next texel.
        r_min_rounding: is_linear,
        r_mag_rounding: is_linear,
        v_min_rounding: is_linear,
        v_mag_rounding: is_linear,
        u_min_rounding: is_linear,
        u_mag_rounding: is_linear,
        ..SamplerState::default()
    }
}

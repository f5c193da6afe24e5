//! Surfaces that have a format, and where their texels are.

use cruller_hw::Generation;
use cruller_hw::format::{SurfaceFormat, TexelLayout};
use cruller_hw::state::{ChannelSelect, SurfaceState, SurfaceType};
use cruller_hw::tiling::Tiling;

use super::Call;
use super::geometry::{Arrangement, Geometry, minified};
use super::window::Window;
use super::yuv::Yuv;
use crate::config::Config;
use crate::eu::registers::lanes;
use crate::memory::{ADDRESS_MASK, Access};
use crate::report::Fault;

/// One value for each of a message's channels.
pub type Lanes<T> = [T; 16];

/// One level of a surface with a format.
///
/// Its coordinates are always x, y and the slice. In a 1D array, y is 0.
#[derive(Clone, Copy)]
pub struct Image {
    pub format: SurfaceFormat,
    pub layout: TexelLayout,
    pub yuv: Option<Yuv>,
    /// The width, the height, and the slices or layers.
    pub size: [u32; 3],
    /// The coordinates that are filtered: 1 to 3.
    pub dimensions: usize,
    pub is_array: bool,
    pub is_buffer: bool,
    pub selects: [ChannelSelect; 4],
    /// Whether Haswell's sampler has been told that the format is of integers.
    pub is_marked_integer: bool,
    /// The levels after this one that messages can reach.
    pub further_levels: u32,
    level: u32,
    geometry: Geometry,
    base: u64,
    tiling: Tiling,
    is_swizzled: bool,
    /// Bytes from one texel of a row to the next.
    pub step: u32,
    /// Bytes from one row to the next.
    pitch: u32,
    /// The texel and row at which level 0 starts.
    corner: [u32; 2],
    first_slice: u32,
    /// The byte and row at which this level starts.
    origin: [u32; 2],
    /// The bytes to a slice beside another, and the rows to one under it.
    slice_step: [u32; 2],
    /// The logarithm of the slices that are side by side.
    abreast: u32,
}

impl Image {
    /// The first level that messages can reach of the surface `state`; `None` if it has no format.
    pub fn new(
        config: &Config,
        state: &SurfaceState,
        mut broke: impl FnMut(&str),
    ) -> Result<Option<Self>, Fault> {
        let yuv = Yuv::of(state);
        let layout = state.format.layout().or(yuv.map(|_| Yuv::LAYOUT));
        let Some(layout) = layout.filter(|_| state.surface_type != SurfaceType::Null) else {
            return Ok(None);
        };
        let generation = config.device.generation();
        let geometry = Geometry::new(generation, state);
        let rows_in_offset = if generation < Generation::Gen8 { 2 } else { 4 };
        let layers = if state.is_array { state.depth } else { 1 };
        let flat = Self {
            format: state.format,
            layout,
            yuv,
            size: [state.width, state.height, layers],
            dimensions: 2,
            is_array: state.is_array,
            is_buffer: false,
            selects: [state.select_red, state.select_green, state.select_blue, state.select_alpha],
            is_marked_integer: state.integer_format != 0,
            further_levels: u32::from(state.min_lod + state.mip_count),
            level: 0,
            geometry,
            base: state.base_address & ADDRESS_MASK,
            tiling: state.tiling,
            is_swizzled: config.swizzles,
            step: yuv.map_or(layout.bytes() as u32, Yuv::step),
            pitch: state.pitch,
            corner: [4 * u32::from(state.x_offset), rows_in_offset * u32::from(state.y_offset)],
            first_slice: state.minimum_array_element,
            origin: [0; 2],
            slice_step: [0; 2],
            abreast: 0,
        };
        let line = Self { size: [state.width, 1, layers], dimensions: 1, ..flat };
        let linear = Self { tiling: Tiling::Linear, corner: [0; 2], ..line };
        let whole = match state.surface_type {
            SurfaceType::Buffer => {
                let entries = state.buffer_entries();
                if entries > SurfaceState::MAX_TYPED_BUFFER_ENTRIES.into() {
                    broke("a buffer with a format has at most 2^27 entries");
                }
                let (size, step) = ([entries as u32, 1, 1], state.pitch);
                let (is_array, is_buffer, further_levels) = (false, true, 0);
                return Ok(Some(Self {
                    size,
                    step,
                    is_array,
                    is_buffer,
                    further_levels,
                    ..linear
                }));
            }
            SurfaceType::D1 if geometry.arrangement == Arrangement::Line => linear,
            SurfaceType::D1 => line,
            SurfaceType::D2 => flat,
            SurfaceType::D3 => {
                let size = [state.width, state.height, state.depth];
                Self { size, dimensions: 3, is_array: false, ..flat }
            }
            other => return Err(Fault::unsupported(other)),
        };
        let is_planar = matches!(yuv, Some(Yuv::Planar(_)));
        if state.multisamples_log2 != 0 || state.auxiliary_mode != 0 && !is_planar {
            return Err(Fault::unsupported("a multisampled or compressed surface"));
        }
        whole.level(0).check(state, &mut broke);
        Ok(Some(whole.level(state.min_lod.into())))
    }

    fn check(&self, state: &SurfaceState, broke: &mut impl FnMut(&str)) {
        let mut forbid = |is_broken: bool, rule| is_broken.then(|| broke(rule));
        let whole_tiles = (self.pitch as usize).is_multiple_of(self.tiling.tile_width());
        let is_line = self.geometry.arrangement == Arrangement::Line;
        let row_bytes = self.size[0] * self.step;
        forbid(
            self.tiling != Tiling::Linear && !(self.base.is_multiple_of(4096) && whole_tiles),
            "a tiled surface must start on a page, and its pitch must be whole tiles",
        );
        forbid(
            !is_line && self.size[1] * self.size[2] > 1 && self.pitch < row_bytes,
            "a surface's pitch cannot be less than its width",
        );
        forbid(
            self.size[2] > 1 && self.slice_step[0] < row_bytes && self.slice_step[1] < self.size[1],
            "the slices of a surface cannot be closer than its height",
        );
        forbid(
            state.horizontal_alignment.is_none() || state.vertical_alignment.is_none(),
            "this surface alignment is reserved",
        );
        forbid(
            self.dimensions == 3 && self.size.iter().any(|&size| size > 2048),
            "a 3D surface has at most 2048 texels each way",
        );
        forbid(
            self.selects == [ChannelSelect::Zero; 4],
            "from Haswell on, a surface's channel selects must be set",
        );
    }

    /// The level that is `further` on. Every coordinate is outside one that does not exist.
    pub fn level(&self, further: u32) -> Self {
        let Some(further_levels) = self.further_levels.checked_sub(further) else {
            return Self { size: [0; 3], ..*self };
        };
        let mut size = self.size;
        size[..self.dimensions].iter_mut().for_each(|size| *size = minified(*size, further));
        let level = self.level + further;
        let place = self.geometry.place(level);
        let in_bytes = |[x, y]: [u32; 2]| [x * self.step, y];
        let origin = in_bytes([0, 1].map(|axis| self.corner[axis] + place.origin[axis]));
        let (slice_step, abreast) = (in_bytes(place.slice_step), place.abreast);
        Self { size, further_levels, level, origin, slice_step, abreast, ..*self }
    }

    /// A message's u, v and r as x, y and the slice. Those that the surface lacks become 0.
    #[inline(always)]
    pub fn coordinates(&self, [u, v, r]: [Lanes<u32>; 3]) -> [Lanes<u32>; 3] {
        match (self.dimensions, self.is_array) {
            (1, false) => [u, [0; 16], [0; 16]],
            (1, true) => [u, [0; 16], v],
            (2, false) => [u, v, [0; 16]],
            _ => [u, v, r],
        }
    }

    /// The address of byte `x` of a row of the first slice.
    pub fn address(&self, x: u32, y: u32) -> u64 {
        self.tiled_address(self.tiling, x, y, 0)
    }

    #[inline(always)]
    fn tiled_address(&self, tiling: Tiling, x: u32, y: u32, z: u32) -> u64 {
        let slice = z.wrapping_add(self.first_slice);
        let place = |axis: usize, at: u32, slices: u32| {
            let start = slices.wrapping_mul(self.slice_step[axis]).wrapping_add(self.origin[axis]);
            start.wrapping_add(at) as usize
        };
        let x = place(0, x, slice & ((1 << self.abreast) - 1));
        let offset = tiling.offset(self.pitch as usize, x, place(1, y, slice >> self.abreast));
        self.base + if self.is_swizzled { tiling.swizzle(offset) } else { offset } as u64
    }

    /// The channels whose coordinates are inside.
    #[inline(always)]
    pub fn inside(&self, [x, y, z]: [&Lanes<u32>; 3]) -> u32 {
        let ([width, height, depth], mut inside) = (self.size, 0);
        for lane in 0..16 {
            let fits = (x[lane] < width) & (y[lane] < height) & (z[lane] < depth);
            inside |= if fits { 1 << lane } else { 0 };
        }
        inside
    }

    /// The addresses of the texels at these coordinates.
    #[inline(always)]
    pub fn addresses(&self, coordinates: [&Lanes<u32>; 3]) -> Lanes<u64> {
        // A loop for each tile mode, so that the mode is a constant in it.
        match self.tiling {
            Tiling::Linear => self.tiled_addresses(Tiling::Linear, coordinates),
            Tiling::X => self.tiled_addresses(Tiling::X, coordinates),
            Tiling::Y => self.tiled_addresses(Tiling::Y, coordinates),
        }
    }

    #[inline(always)]
    fn tiled_addresses(&self, tiling: Tiling, [x, y, z]: [&Lanes<u32>; 3]) -> Lanes<u64> {
        let mut addresses = [0; 16];
        for lane in 0..16 {
            addresses[lane] =
                self.tiled_address(tiling, x[lane].wrapping_mul(self.step), y[lane], z[lane]);
        }
        addresses
    }
}

impl Call<'_, '_> {
    /// Reads or writes the texels of the channels in `mask`. `texels[n]` holds dword `n` of each.
    #[inline(always)]
    pub(super) fn move_texels(
        &mut self,
        (image, access): (&Image, Access),
        addresses: &Lanes<u64>,
        mask: u32,
        texels: &mut [Lanes<u32>; 4],
    ) {
        match image.layout.bytes() {
            1 => self.move_sized::<1>(access, addresses, mask, texels),
            2 => self.move_sized::<2>(access, addresses, mask, texels),
            4 => self.move_sized::<4>(access, addresses, mask, texels),
            8 => self.move_sized::<8>(access, addresses, mask, texels),
            _ => self.move_sized::<16>(access, addresses, mask, texels),
        }
    }

    #[inline(always)]
    fn move_sized<const BYTES: usize>(
        &mut self,
        access: Access,
        addresses: &Lanes<u64>,
        mask: u32,
        texels: &mut [Lanes<u32>; 4],
    ) {
        let window = Window::flat(access);
        let mut region = self.likely_region(&window);
        for lane in lanes(mask).map(|lane| lane % 16) {
            let mut texel = [0u32; 4];
            if access == Access::Write {
                (0..BYTES.div_ceil(4)).for_each(|dword| texel[dword] = texels[dword][lane]);
            }
            let bytes = &mut bytemuck::bytes_of_mut(&mut texel)[..BYTES];
            match region.locate(addresses[lane], BYTES as u64) {
                // SAFETY: the texel is inside an object that allows the access.
                Some(host) if access == Access::Write => unsafe {
                    host.copy_from(bytes.as_ptr(), BYTES)
                },
                // SAFETY: as above.
                Some(host) => unsafe { host.copy_to(bytes.as_mut_ptr(), BYTES) },
                None => {
                    let mut copy = texel;
                    let bytes = &mut bytemuck::bytes_of_mut(&mut copy)[..BYTES];
                    self.transfer(&window, addresses[lane], bytes);
                    (texel, region) = (copy, self.likely_region(&window));
                }
            }
            (0..BYTES.div_ceil(4)).for_each(|dword| texels[dword][lane] = texel[dword]);
        }
    }
}

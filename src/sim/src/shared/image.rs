//! Surfaces that have a format, and where their texels are.

use cruller_hw::format::{SurfaceFormat, TexelLayout};
use cruller_hw::state::{ChannelSelect, SurfaceState, SurfaceType};
use cruller_hw::tiling::Tiling;

use super::Call;
use super::window::Window;
use crate::eu::registers::lanes;
use crate::memory::{ADDRESS_MASK, Access};
use crate::report::Fault;

/// One value for each of a message's channels.
pub type Lanes<T> = [T; 16];

/// A surface with a format.
#[derive(Clone, Copy)]
pub struct Image {
    pub format: SurfaceFormat,
    pub layout: TexelLayout,
    /// The texels along each coordinate. For the one after the `dimensions`, the layers.
    pub size: [u32; 3],
    /// The coordinates that are filtered: 1 to 3.
    pub dimensions: usize,
    pub is_array: bool,
    pub selects: [ChannelSelect; 4],
    base: u64,
    tiling: Tiling,
    /// Bytes from one texel of a row to the next.
    step: u32,
    /// Bytes from one row to the next.
    pitch: u32,
    /// Rows from one slice to the next.
    slice_rows: u32,
    /// The byte and row at which the first texel is.
    origin: [u32; 2],
}

impl Image {
    /// The image that `state` describes, or `None` if it has no format.
    pub fn new(state: &SurfaceState, mut broke: impl FnMut(&str)) -> Result<Option<Self>, Fault> {
        let Some(layout) =
            state.format.layout().filter(|_| state.surface_type != SurfaceType::Null)
        else {
            return Ok(None);
        };
        let step = layout.bytes() as u32;
        let layers = if state.is_array { state.depth } else { 1 };
        let (first_layer, slice_rows) = (state.minimum_array_element, 4 * state.quarter_qpitch);
        let first_row = 4 * u32::from(state.y_offset) + first_layer * slice_rows;
        let flat = Self {
            format: state.format,
            layout,
            size: [state.width, state.height, layers],
            dimensions: 2,
            is_array: state.is_array,
            selects: [state.select_red, state.select_green, state.select_blue, state.select_alpha],
            base: state.base_address & ADDRESS_MASK,
            tiling: state.tiling,
            step,
            pitch: state.pitch,
            slice_rows,
            origin: [4 * u32::from(state.x_offset) * step, first_row],
        };
        let line = Self { dimensions: 1, tiling: Tiling::Linear, origin: [0, 0], ..flat };
        let image = match state.surface_type {
            SurfaceType::Buffer => {
                let size = [state.buffer_entries() as u32, 1, 1];
                return Ok(Some(Self { size, is_array: false, step: state.pitch, ..line }));
            }
            SurfaceType::D1 => {
                let (size, origin) = ([state.width, layers, 1], [0, first_layer]);
                Self { size, origin, pitch: slice_rows * step, ..line }
            }
            SurfaceType::D2 => flat,
            SurfaceType::D3 => {
                let size = [state.width, state.height, state.depth];
                Self { size, dimensions: 3, is_array: false, ..flat }
            }
            other => return Err(Fault::unsupported(other)),
        };
        if state.mip_count | state.min_lod | state.multisamples_log2 | state.auxiliary_mode != 0 {
            return Err(Fault::unsupported("a mipmapped, multisampled or compressed surface"));
        }
        image.check(state, &mut broke);
        Ok(Some(image))
    }

    fn check(&self, state: &SurfaceState, broke: &mut impl FnMut(&str)) {
        let mut forbid = |is_broken: bool, rule| is_broken.then(|| broke(rule));
        let whole_tiles = (self.pitch as usize).is_multiple_of(self.tiling.tile_width());
        forbid(
            self.tiling != Tiling::Linear && !(self.base.is_multiple_of(4096) && whole_tiles),
            "a tiled surface must start on a page, and its pitch must be whole tiles",
        );
        forbid(
            self.dimensions > 1 && self.pitch < self.size[0] * self.step,
            "a surface's pitch cannot be less than its width",
        );
        forbid(
            self.size[2] > 1 && self.slice_rows < self.size[1],
            "the slices of a surface cannot be closer than its height",
        );
        forbid(
            state.horizontal_alignment.is_none() || state.vertical_alignment.is_none(),
            "a surface alignment of 0 is reserved",
        );
    }

    /// The address of byte `x` of a row.
    pub fn address(&self, x: u32, y: u32) -> u64 {
        self.tiled_address(self.tiling, x, y, 0)
    }

    #[inline(always)]
    fn tiled_address(&self, tiling: Tiling, x: u32, y: u32, z: u32) -> u64 {
        let row = z.wrapping_mul(self.slice_rows).wrapping_add(y).wrapping_add(self.origin[1]);
        let x = x.wrapping_add(self.origin[0]);
        self.base + tiling.offset(self.pitch as usize, x as usize, row as usize) as u64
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

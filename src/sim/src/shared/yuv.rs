//! Video formats, in which neighbouring texels share their colour. Only the sampler reads them.

use cruller_hw::format::{Kind, Order, SurfaceFormat, TexelLayout};
use cruller_hw::state::SurfaceState;

use super::Call;
use super::image::{Image, Lanes};
use super::window::Window;
use crate::eu::registers::lanes;
use crate::memory::Access;

/// Where a video format keeps Y, U and V.
#[derive(Clone, Copy)]
pub enum Yuv {
    /// Two texels make a dword. These are the bytes of the first Y, of U and of V.
    Packed([u32; 3]),
    /// A plane of Y, then from this row one of U and V in turn, for blocks of two by two texels.
    Planar(u32),
}

impl Yuv {
    /// The texels that the sampler makes of them: V is red, Y green and U blue.
    pub const LAYOUT: TexelLayout =
        TexelLayout { order: Order::Rgba, kind: Kind::Unorm, channel_bytes: 1 };

    /// The arrangement of a surface, if it has a video format.
    pub fn of(state: &SurfaceState) -> Option<Self> {
        Some(match state.format {
            SurfaceFormat::Yuyv => Self::Packed([0, 1, 3]),
            SurfaceFormat::Yvyu => Self::Packed([0, 3, 1]),
            SurfaceFormat::Uyvy => Self::Packed([1, 0, 2]),
            SurfaceFormat::Vyuy => Self::Packed([1, 2, 0]),
            SurfaceFormat::Nv12 => {
                Self::Planar(state.uv_plane_row | u32::from(state.auxiliary_mode))
            }
            _ => return None,
        })
    }

    /// The bytes from one Y to the next.
    pub fn step(self) -> u32 {
        if matches!(self, Self::Packed(_)) { 2 } else { 1 }
    }

    /// The byte and row of a texel's Y, U and V.
    fn places(self, x: u32, row: u32) -> [(u32, u32); 3] {
        let pair = (x & !1) * self.step();
        match self {
            Self::Packed([y, u, v]) => [(2 * x + y, row), (pair + u, row), (pair + v, row)],
            Self::Planar(first) => [(x, row), (pair, first + row / 2), (pair + 1, first + row / 2)],
        }
    }
}

impl Call<'_, '_> {
    /// The texels of the channels in `mask`, as [`Yuv::LAYOUT`] has them.
    #[inline(never)]
    pub(super) fn gather_yuv(
        &mut self,
        (image, yuv): (&Image, Yuv),
        [x, rows, _]: [&Lanes<u32>; 3],
        mask: u32,
    ) -> Lanes<u32> {
        let mut texels = [0; 16];
        for lane in lanes(mask) {
            let [[y], [u], [v]] = yuv.places(x[lane], rows[lane]).map(|(x, row)| {
                let mut byte = [0];
                self.transfer(&Window::flat(Access::Sampler), image.address(x, row), &mut byte);
                byte
            });
            texels[lane] = u32::from_le_bytes([v, y, u, u8::MAX]);
        }
        texels
    }
}

//! Where the slices and levels of a surface lie.
//!
//! They all share one plane of rows. The arrangements are those of the Ivy Bridge PRM, vol. 1
//! part 1, "Surface Layout", and for Gen9 of Mesa's `isl`.

use cruller_hw::Generation;
use cruller_hw::state::{Alignment, SurfaceState, SurfaceType};

/// The texels that each level of a 1D surface is rounded up to on Gen9.
const LINE_ALIGNMENT: u32 = 64;

/// How the levels follow one another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrangement {
    /// Side by side in one row, and so are the slices. Gen9 has it for 1D surfaces.
    Line,
    /// Level 1 is under level 0, level 2 beside level 1, and each further one under the last.
    /// Every slice has all the levels.
    Below,
    /// Each level is under the last and has all its slices, 2^level of them side by side.
    /// Parts before Gen9 have it for 3D surfaces.
    Volume,
}

/// The shape of a surface with all its levels.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub arrangement: Arrangement,
    /// The texels and rows that a level is rounded up to.
    alignment: [u32; 2],
    /// The width, height and slices of level 0.
    extent: [u32; 3],
    /// From one slice to the next: rows, or in a line texels.
    slice_pitch: u32,
}

/// The place of one level.
pub struct Placement {
    /// The texel and row at which its first slice starts.
    pub origin: [u32; 2],
    /// The texels to a slice beside it, and the rows to one under it.
    pub slice_step: [u32; 2],
    /// The logarithm of the slices that are side by side.
    pub abreast: u32,
}

/// The size of a dimension at a level.
pub fn minified(size: u32, level: u32) -> u32 {
    (size >> level.min(31)).max(1)
}

impl Geometry {
    /// The geometry of a surface that is not a buffer.
    pub fn new(generation: Generation, state: &SurfaceState) -> Self {
        let texels = |alignment| match alignment {
            Some(Alignment::Two) => 2,
            Some(Alignment::Four) | None => 4,
            Some(Alignment::Eight) => 8,
            Some(Alignment::Sixteen) => 16,
        };
        let arrangement = match (state.surface_type, generation) {
            (SurfaceType::D1, Generation::Gen9) => Arrangement::Line,
            (SurfaceType::D3, _) if generation < Generation::Gen9 => Arrangement::Volume,
            _ => Arrangement::Below,
        };
        let alignment = match arrangement {
            Arrangement::Line => [LINE_ALIGNMENT, 1],
            _ => [state.horizontal_alignment, state.vertical_alignment].map(texels),
        };
        let extent = [state.width, state.height, state.depth];
        let geometry = Self { arrangement, alignment, extent, slice_pitch: 0 };
        let rows = |level| geometry.padded(level)[1];
        let slice_pitch = match generation {
            Generation::Gen8 | Generation::Gen9 => 4 * state.quarter_qpitch,
            _ if state.array_spacing_lod0 => rows(0),
            _ => rows(0) + rows(1) + 12 * alignment[1],
        };
        Self { slice_pitch, ..geometry }
    }

    /// The texels and rows that one slice of a level takes.
    fn padded(&self, level: u32) -> [u32; 2] {
        [0, 1].map(|axis| minified(self.extent[axis], level).next_multiple_of(self.alignment[axis]))
    }

    /// Where a level is.
    pub fn place(&self, level: u32) -> Placement {
        let (width, height) = (|at| self.padded(at)[0], |at| self.padded(at)[1]);
        let origin = match (self.arrangement, level) {
            (Arrangement::Line, _) => [(0..level).map(width).sum(), 0],
            (Arrangement::Below, 0 | 1) => [0, level * height(0)],
            (Arrangement::Below, _) => [width(1), height(0) + (2..level).map(height).sum::<u32>()],
            (Arrangement::Volume, _) => {
                let bands = |at| minified(self.extent[2], at).div_ceil(1 << at);
                [0, (0..level).map(|at| bands(at) * height(at)).sum()]
            }
        };
        let (slice_step, abreast) = match self.arrangement {
            Arrangement::Line => ([self.slice_pitch, 0], u16::BITS),
            Arrangement::Below => ([0, self.slice_pitch], 0),
            Arrangement::Volume => (self.padded(level), level),
        };
        Placement { origin, slice_step, abreast }
    }
}

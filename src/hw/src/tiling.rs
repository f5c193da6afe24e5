//! How a surface's rows are arranged in memory.

use crate::codes::codes;

codes! {
    /// A tile mode. Tiles are 4 KiB each, and follow one another row by row.
    pub enum Tiling {
        Linear = 0 "LINEAR",
        /// Tiles of 8 rows of 512 bytes.
        X = 2 "XMAJOR",
        /// Tiles of 32 rows of 128 bytes, stored as eight columns that are 16 bytes wide.
        Y = 3 "YMAJOR",
    }
}

impl Tiling {
    /// The bytes in a row of a tile, which a pitch is a multiple of.
    pub const fn tile_width(self) -> usize {
        match self {
            Self::Linear => 1,
            Self::X => 512,
            Self::Y => 128,
        }
    }

    /// The rows in a tile.
    #[inline]
    pub const fn tile_height(self) -> usize {
        match self {
            Self::Linear => 1,
            Self::X => 8,
            Self::Y => 32,
        }
    }

    /// Both kinds of tile amount to a band of rows that is cut into columns, of this many bytes.
    #[inline]
    pub const fn column_width(self) -> usize {
        match self {
            Self::Linear => 1,
            Self::X => 512,
            Self::Y => 16,
        }
    }

    /// Where byte `x` of row `y` is, in a surface whose rows have `pitch` bytes.
    #[inline]
    pub const fn offset(self, pitch: usize, x: usize, y: usize) -> usize {
        let column_width = match self {
            Self::Linear => return y * pitch + x,
            Self::X | Self::Y => self.column_width(),
        };
        let rows = self.tile_height();
        let band = y / rows * rows * pitch;
        band + (x / column_width * rows + y % rows) * column_width + x % column_width
    }

    /// Where the byte at `offset` goes on a machine that swizzles: Ivy Bridge or Haswell with two
    /// equal memory channels. Bit 6 is flipped by bit 9, and in X tiles by bit 10 as well.
    #[inline]
    pub const fn swizzle(self, offset: usize) -> usize {
        match self {
            Self::Linear => offset,
            Self::X => offset ^ (offset >> 3 ^ offset >> 4) & 64,
            Self::Y => offset ^ offset >> 3 & 64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn x_tiles_hold_whole_rows() {
        assert_eq!(Tiling::X.offset(1024, 511, 7), 4095);
        assert_eq!(Tiling::X.offset(1024, 513, 1), 4096 + 512 + 1);
        assert_eq!(Tiling::X.offset(1024, 0, 8), 2 * 4096);
    }

    /// As `i915_drm.h` names the modes: 9 and 10 for X tiles, and 9 for Y tiles.
    #[test]
    fn higher_bits_flip_bit_6() {
        let offsets = [64, 512, 1024, 1536 + 64, 2048];
        assert_eq!(offsets.map(|at| Tiling::X.swizzle(at) ^ at), [0, 64, 64, 0, 0]);
        assert_eq!(offsets.map(|at| Tiling::Y.swizzle(at) ^ at), [0, 64, 0, 64, 0]);
    }

    #[test]
    fn y_tiles_hold_columns_of_owords() {
        assert_eq!(Tiling::Y.offset(256, 3, 1), 16 + 3);
        assert_eq!(Tiling::Y.offset(256, 16, 0), 512);
        assert_eq!(Tiling::Y.offset(256, 128, 33), 3 * 4096 + 16);
    }
}

//! Cuts a launch into tiles, and deals the tiles into the parts that threads take.

use std::ops::Range;

use cruller_binary::cpu_code::{CpuCode, NARROW, Tiling};
use cruller_core::driver::NdRange;

/// Enough for threads to finish together when the work is uneven.
const PARTS_PER_THREAD: usize = 64;
/// The fewest work-items of a light kernel that are worth taking as a part.
const LIGHT_PART_ITEMS: usize = 2048;
const MAX_TILE_ITEMS: usize = 1 << 20;
/// The side of a square tile, in work-items.
const SQUARE_SIDE: usize = 64;

/// A box of groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    /// The id of its first group.
    pub group: [u32; 3],
    /// Its size in work-items.
    pub size: [u32; 3],
}

/// The tiles of a launch.
pub struct Tiles {
    local: [usize; 3],
    groups: [usize; 3],
    /// The groups along each axis of a tile; the last may have fewer.
    shape: [usize; 3],
    /// The tiles along each axis.
    counts: [usize; 3],
    parts: usize,
}

impl Tiles {
    /// Cuts up `range`. Returns `None` if its groups cannot be numbered.
    pub fn new(range: &NdRange, code: &CpuCode, threads: usize) -> Option<Self> {
        let groups = range.groups();
        groups.iter().try_for_each(|&count| u32::try_from(count).ok().map(drop))?;
        let items = range.global.iter().try_fold(1, |items, &size| size.checked_mul(items))?;
        let lanes = code.lanes as usize;
        let least = if code.heavy { lanes } else { LIGHT_PART_ITEMS };
        let least = least.max(items.div_ceil(threads).min(code.least_items as usize));
        let part_items = (items / (threads * PARTS_PER_THREAD)).max(least);
        let tile_items = part_items.min(MAX_TILE_ITEMS);
        let shape = match code.tiling {
            Tiling::Group => [1; 3],
            Tiling::Squares if range.global[1] > 1 => fused_shape(
                range,
                lanes,
                SQUARE_SIDE,
                tile_items.clamp(lanes * lanes, SQUARE_SIDE * SQUARE_SIDE),
            ),
            Tiling::Rows | Tiling::Squares => fused_shape(range, lanes, tile_items, tile_items),
            Tiling::Columns => {
                let turned =
                    NdRange { global: swap(range.global), local: swap(range.local), ..*range };
                swap(fused_shape(&turned, lanes, tile_items, tile_items))
            }
        };
        let counts: [usize; 3] = std::array::from_fn(|axis| groups[axis].div_ceil(shape[axis]));
        let parts = items.div_ceil(part_items).min(counts.iter().product());
        Some(Self { local: range.local, groups, shape, counts, parts })
    }

    /// The number of parts.
    pub fn parts(&self) -> usize {
        self.parts
    }

    /// The most chunks of `lanes` work-items in a tile.
    pub fn chunks(&self, lanes: u32) -> usize {
        let [x, y, z] = std::array::from_fn(|axis| self.shape[axis] * self.local[axis]);
        let chunks = |along: usize, across: usize| along.div_ceil(lanes as usize) * across * z;
        chunks(x, y).max(chunks(y, x))
    }

    /// The tiles of one part.
    pub fn of_part(&self, part: usize) -> impl Iterator<Item = Tile> {
        let [columns, rows, _] = self.counts;
        let indices = self.indices(part);
        let row = indices.start / columns;
        let mut next = [indices.start % columns, row % rows, row / rows];
        indices.map(move |_| {
            let [x, y, z] = next;
            next = match (x + 1 < columns, y + 1 < rows) {
                (true, _) => [x + 1, y, z],
                (false, true) => [0, y + 1, z],
                (false, false) => [0, 0, z + 1],
            };
            self.at([x, y, z])
        })
    }

    fn indices(&self, part: usize) -> Range<usize> {
        let count: usize = self.counts.iter().product();
        let (each, spare) = (count / self.parts, count % self.parts);
        let start = |part: usize| part * each + part.min(spare);
        start(part)..start(part + 1)
    }

    fn at(&self, position: [usize; 3]) -> Tile {
        let first = |axis: usize| position[axis] * self.shape[axis];
        let groups = |axis: usize| self.shape[axis].min(self.groups[axis] - first(axis));
        Tile {
            group: std::array::from_fn(|axis| first(axis) as u32),
            size: std::array::from_fn(|axis| (groups(axis) * self.local[axis]) as u32),
        }
    }
}

fn swap([x, y, z]: [usize; 3]) -> [usize; 3] {
    [y, x, z]
}

/// The groups along each axis of a tile of about `items` work-items and at most about `width`
/// along X. Where it can, it leaves no lane idle. It always spans a narrow range.
fn fused_shape(range: &NdRange, lanes: usize, width: usize, items: usize) -> [usize; 3] {
    let ([local_x, local_y, local_z], groups) = (range.local, range.groups());
    let x =
        width.min(items / (local_y * local_z)).max(lanes.max(NARROW as usize)).div_ceil(local_x);
    let whole_chunks = (lanes >> local_x.trailing_zeros()).max(1);
    let x = if x * 2 > whole_chunks { x.next_multiple_of(whole_chunks) } else { x };
    let x = x.min(groups[0]);
    let y = (items / (x * range.group_size())).clamp(1, groups[1]);
    let z = (items / (x * y * range.group_size())).clamp(1, groups[2]);
    [x, y, z]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(tiling: Tiling, heavy: bool) -> CpuCode {
        let (object, ir) = (Vec::new(), Vec::new());
        CpuCode {
            object,
            lanes: 16,
            tiling,
            scratch_bytes: 0,
            chunk_bytes: 0,
            stack_bytes: 0,
            frame_bytes: 0,
            heavy,
            counted_arg: None,
            least_items: 0,
            ir,
        }
    }

    fn tiles(global: [usize; 3], local: [usize; 3], code: &CpuCode) -> Option<Vec<Tile>> {
        let tiles = Tiles::new(&NdRange { work_dim: 3, offset: [0; 3], global, local }, code, 3)?;
        Some((0..tiles.parts()).flat_map(|part| tiles.of_part(part)).collect())
    }

    #[test]
    fn every_group_is_in_one_tile() {
        let ranges = [
            ([1, 1, 1], [1, 1, 1]),
            ([10007, 1, 1], [1, 1, 1]),
            ([3000, 200, 1], [250, 2, 1]),
            ([3, 999, 7], [3, 9, 1]),
            ([64, 64, 64], [4, 4, 4]),
        ];
        let tilings = [Tiling::Group, Tiling::Rows, Tiling::Columns, Tiling::Squares];
        let codes = tilings.map(|tiling| [code(tiling, false), code(tiling, true)]);
        for (global, local) in ranges {
            for code in codes.as_flattened() {
                let groups: [usize; 3] = std::array::from_fn(|axis| global[axis] / local[axis]);
                let mut visits = vec![0; groups.iter().product()];
                for tile in tiles(global, local, code).unwrap() {
                    let span = |axis: usize| {
                        let first = tile.group[axis] as usize;
                        first..first + tile.size[axis] as usize / local[axis]
                    };
                    for row in span(2).flat_map(|z| span(1).map(move |y| z * groups[1] + y)) {
                        span(0).for_each(|x| visits[row * groups[0] + x] += 1);
                    }
                }
                assert!(visits.iter().all(|&count| count == 1), "{global:?} {local:?} {code:?}");
            }
        }
    }

    #[test]
    fn small_groups_are_fused_into_whole_chunks() {
        let tiles = tiles([600_000, 1, 1], [3, 1, 1], &code(Tiling::Rows, false)).unwrap();
        assert!(tiles.iter().all(|tile| tile.size[0] % 16 == 0));
    }

    #[test]
    fn tiles_span_a_narrow_range_even_for_one_lane() {
        let code = CpuCode { lanes: 1, ..code(Tiling::Rows, true) };
        let tiles = tiles([3, 50, 1], [1, 1, 1], &code).unwrap();
        assert!(tiles.iter().all(|tile| tile.size[0] == 3));
    }

    #[test]
    fn too_many_groups_are_refused() {
        assert_eq!(tiles([1 << 32, 1, 1], [1, 1, 1], &code(Tiling::Rows, false)), None);
    }
}

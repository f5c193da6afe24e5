//! Copies and fills, done by the host through mappings.

use std::ptr;

use crate::Device;
use crate::driver::{HostAccess, Result, Transfer, Window};

/// The bytes that one thread takes at a time. A multiple of every pattern's size.
const PART_BYTES: usize = 512 << 10;
/// The size of the largest pattern.
const TILE_BYTES: usize = 128;

/// A window that the host may touch.
struct Open {
    start: *mut u8,
    row_pitch: usize,
    slice_pitch: usize,
}

// SAFETY: threads are given different bytes of the box.
unsafe impl Sync for Open {}

impl Open {
    fn at(&self, [x, y, z]: [usize; 3]) -> *mut u8 {
        self.start.wrapping_add(x + y * self.row_pitch + z * self.slice_pitch)
    }

    fn is_packed(&self, [width, height, depth]: [usize; 3]) -> bool {
        (height == 1 || self.row_pitch == width)
            && (depth == 1 || self.slice_pitch == width * height)
    }
}

/// Does `transfer`, on as many threads as `device` lends.
pub(crate) fn run(transfer: &Transfer, device: &Device) -> Result<()> {
    match transfer {
        Transfer::Copy { from, to, extent } => open(from, HostAccess::Read, |from| {
            open(to, HostAccess::Write, |to| {
                let packed = from.is_packed(*extent) && to.is_packed(*extent);
                for_each_run(device, *extent, packed, |place, length| {
                    // SAFETY: both windows hold the box. They may be the same bytes, when the
                    // application reads a buffer into the memory that the buffer uses.
                    unsafe { ptr::copy(from.at(place), to.at(place), length) };
                });
                Ok(())
            })
        }),
        Transfer::Fill { to, extent, pattern } => open(to, HostAccess::Write, |to| {
            let tile: [u8; TILE_BYTES] = std::array::from_fn(|n| pattern[n % pattern.len()]);
            let uniform = pattern.iter().all(|&byte| byte == tile[0]);
            for_each_run(device, *extent, to.is_packed(*extent), |place, length| {
                let (start, whole) = (to.at(place), length - length % TILE_BYTES);
                // SAFETY: the window holds the box.
                unsafe {
                    if uniform {
                        return start.write_bytes(tile[0], length);
                    }
                    for offset in (0..whole).step_by(TILE_BYTES) {
                        start.add(offset).cast::<[u8; TILE_BYTES]>().write(tile);
                    }
                    start.add(whole).copy_from_nonoverlapping(tile.as_ptr(), length - whole);
                }
            });
            Ok(())
        }),
    }
}

fn open(window: &Window, access: HostAccess, body: impl FnOnce(Open) -> Result<()>) -> Result<()> {
    let &Window { ref data, row_pitch, slice_pitch } = window;
    data.access(access, |start| body(Open { start, row_pitch, slice_pitch }))?
}

/// Covers a box with runs of neighbouring bytes, and calls `run` with the place and length of each.
fn for_each_run(
    device: &Device,
    extent: [usize; 3],
    packed: bool,
    run: impl Fn([usize; 3], usize) + Sync,
) {
    let total: usize = extent.iter().product();
    let [width, height] = if packed { [total, 1] } else { [extent[0], extent[1]] };
    let part = |part: usize| {
        let (mut next, end) = (part * PART_BYTES, total.min((part + 1) * PART_BYTES));
        while next < end {
            let (x, row) = (next % width, next / width);
            let length = (width - x).min(end - next);
            run([x, row % height, row / height], length);
            next += length;
        }
    };
    match total.div_ceil(PART_BYTES) {
        1 => part(0),
        parts => device.driver.run_on_host(parts, &part),
    }
}

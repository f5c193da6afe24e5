//! Boxes of bytes in linear memory. All the arithmetic on an application's offsets and pitches is
//! here, and is checked.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use crate::driver::{HostMemory, MemoryRef, Window};

/// A box, in bytes, rows and slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// Its first corner.
    pub origin: [usize; 3],
    /// Its size.
    pub extent: [usize; 3],
}

impl Region {
    /// `size` bytes from `offset` on.
    pub fn linear(offset: usize, size: usize) -> Self {
        Self { origin: [offset, 0, 0], extent: [size, 1, 1] }
    }

    /// A box of `extent` at the origin.
    pub fn whole(extent: [usize; 3]) -> Self {
        Self { origin: [0; 3], extent }
    }
}

/// The steps between the rows and slices of some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pitches {
    /// Bytes between rows.
    pub row: usize,
    /// Bytes between slices.
    pub slice: usize,
}

impl Pitches {
    /// The pitches that an application gave for a box of `extent`, where 0 means no padding.
    /// `None` if its rows or slices would overlap.
    pub fn for_extent(extent: [usize; 3], row: usize, slice: usize) -> Option<Self> {
        let at_least =
            |given, least| if given == 0 { Some(least) } else { (given >= least).then_some(given) };
        let row = at_least(row, extent[0])?;
        Some(Self { row, slice: at_least(slice, row.checked_mul(extent[1])?)? })
    }
}

/// A [`Region`] placed in memory. It is not empty, and its rows rise and do not overlap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rect {
    span: Range<usize>,
    pitches: Pitches,
    extent: [usize; 3],
}

impl Rect {
    /// `None` if the region is empty, overlaps itself, or ends past the address space.
    pub fn new(region: Region, pitches: Pitches) -> Option<Self> {
        let Region { origin, extent } = region;
        let offset = |[x, y, z]: [usize; 3]| {
            x.checked_add(y.checked_mul(pitches.row)?)?.checked_add(z.checked_mul(pitches.slice)?)
        };
        if extent.contains(&0)
            || Pitches::for_extent(extent, pitches.row, pitches.slice)? != pitches
        {
            return None;
        }
        let start = offset(origin)?;
        let end = start.checked_add(offset([extent[0], extent[1] - 1, extent[2] - 1])?)?;
        Some(Self { span: start..end, pitches, extent })
    }

    /// A region with no padding, from `offset` on.
    pub fn packed(offset: usize, extent: [usize; 3]) -> Option<Self> {
        Self::new(Region { origin: [offset, 0, 0], extent }, Pitches::for_extent(extent, 0, 0)?)
    }

    /// The offsets from its first byte to just past its last.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// Its size in bytes, rows and slices.
    pub fn extent(&self) -> [usize; 3] {
        self.extent
    }

    /// The same bytes as one slice. It must have one row in each.
    pub fn slices_as_rows(&self) -> Self {
        let [width, _, rows] = self.extent;
        let pitches = Pitches { row: self.pitches.slice, slice: self.pitches.slice * rows };
        Self { span: self.span(), pitches, extent: [width, rows, 1] }
    }

    /// Whether it shares a byte with `other`, when their offsets count from the two `bases`.
    pub(crate) fn overlaps(&self, other: &Self, bases: [usize; 2]) -> bool {
        let [ours, theirs] = bases;
        if ours + self.span.end <= theirs + other.span.start
            || theirs + other.span.end <= ours + self.span.start
        {
            return false;
        }
        let mut others = other.rows(theirs).peekable();
        self.rows(ours).any(|row| {
            while others.next_if(|other| other.end <= row.start).is_some() {}
            others.peek().is_some_and(|other| other.start < row.end)
        })
    }

    fn rows(&self, base: usize) -> impl Iterator<Item = Range<usize>> {
        let [width, height, depth] = self.extent;
        let starts = (0..depth).flat_map(move |z| {
            (0..height)
                .map(move |y| self.span.start + y * self.pitches.row + z * self.pitches.slice)
        });
        starts.map(move |start| base + start..base + start + width)
    }

    /// Its place in `data`, which holds it.
    pub(crate) fn window(&self, data: MemoryRef) -> Window {
        assert!(self.span.end <= data.size, "the box is outside its memory");
        let data =
            MemoryRef { offset: data.offset + self.span.start, size: self.span.len(), ..data };
        Window { data, row_pitch: self.pitches.row, slice_pitch: self.pitches.slice }
    }

    /// Its place in the application's memory at `address`.
    ///
    /// # Safety
    ///
    /// Its bytes there stay valid for as long as any command uses the result.
    pub unsafe fn host_window(&self, address: NonNull<u8>) -> Window {
        // SAFETY: a transfer touches only the bytes of the box.
        let memory = Arc::new(unsafe { HostMemory::borrow(address, self.span.end) });
        self.window(MemoryRef { memory, offset: 0, size: self.span.end })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn sizes_that_overflow_are_refused() {
        assert_eq!(Rect::packed(usize::MAX, [1, 1, 1]), None);
        assert_eq!(Rect::packed(0, [1 << 32, 1 << 32, 1]), None);
        let region = Region { origin: [0, 0, 1 << 60], extent: [1, 1, 1] };
        assert_eq!(Rect::new(region, Pitches { row: 16, slice: 16 }), None);
    }

    #[test]
    fn overlap_agrees_with_comparing_every_byte() {
        let bytes = |rect: &Rect, base| rect.rows(base).flatten().collect::<BTreeSet<_>>();
        let rect =
            |row, slice| Rect::new(Region::whole([2, 2, 2]), Pitches { row, slice }).unwrap();
        for (a, b) in [(rect(5, 20), rect(5, 20)), (rect(4, 8), rect(7, 21))] {
            for shift in 0..80 {
                let expected = !bytes(&a, 40).is_disjoint(&bytes(&b, shift));
                assert_eq!(a.overlaps(&b, [40, shift]), expected, "shift {shift}");
            }
        }
    }
}

//! Copies and fills. Every read, write, copy and fill of a buffer or image is one of these, over a
//! box of bytes.

use super::MemoryRef;

/// A box of bytes in some memory, less its extent.
#[derive(Clone)]
pub struct Window {
    /// From the box's first byte to its last. The application's own memory is a
    /// [`HostMemory`](super::HostMemory) that no device has imported.
    pub data: MemoryRef,
    /// Bytes between rows.
    pub row_pitch: usize,
    /// Bytes between slices.
    pub slice_pitch: usize,
}

/// A copy or fill. An extent is bytes in a row, rows and slices, and none is 0.
pub enum Transfer {
    /// Copies a box.
    Copy {
        /// The source.
        from: Window,
        /// The destination.
        to: Window,
        /// The size of the box.
        extent: [usize; 3],
    },
    /// Repeats a pattern along each row of a box.
    Fill {
        /// The destination.
        to: Window,
        /// The size of the box. A row is a whole number of patterns.
        extent: [usize; 3],
        /// A power of two of bytes, at most 128.
        pattern: Vec<u8>,
    },
}

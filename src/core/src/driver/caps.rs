//! What a device can do, as plain data.

use cruller_binary::{ImageFormat, Target};

/// The kind of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    /// The host's processor.
    Cpu,
    /// A GPU that shares the host's memory.
    Gpu,
}

/// The optional parts of single-precision arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatCaps {
    /// Denormal numbers are kept.
    pub denormals: bool,
    /// Division and `sqrt` can be correctly rounded.
    pub correctly_rounded_divide_sqrt: bool,
}

/// The kinds of shared virtual memory that a device has. The others need the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SvmCaps {
    /// Allocations that the host maps before it uses them.
    pub coarse_buffers: bool,
    /// Allocations that the host uses at any time, with no [`HostAccess`](super::HostAccess).
    pub fine_buffers: bool,
    /// All the memory of the process.
    pub system: bool,
    /// Atomic operations of the host and of kernels are atomic together.
    pub atomics: bool,
}

/// The images that a device can use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageCaps {
    /// The formats that kernels can read, in every shape of image.
    pub read_formats: Vec<ImageFormat>,
    /// The formats that kernels can write.
    pub write_formats: Vec<ImageFormat>,
    /// The greatest width and height of 1D and 2D images.
    pub max_2d: usize,
    /// The greatest width, height and depth of 3D images.
    pub max_3d: usize,
    /// The most layers in an array.
    pub max_layers: usize,
    /// The most texels in a 1D image made from a buffer.
    pub max_buffer_texels: usize,
    /// The greatest row pitch, in bytes.
    pub max_row_pitch: usize,
    /// A row pitch is a multiple of this many bytes, a power of two, and of the texel's size.
    pub row_pitch_align: usize,
    /// A slice pitch is a multiple of this many row pitches, a power of two.
    pub slice_rows_align: usize,
    /// A slice pitch has no more rows than that alignment asks for.
    pub packs_slices: bool,
}

impl ImageCaps {
    /// The second plane of an image starts at a multiple of so many rows, which is on a tile's edge.
    pub const PLANE_ROWS_ALIGN: usize = 32;

    /// The greatest width and height of a planar image, whose second plane has to start at a row
    /// that other images can have.
    pub fn max_planar(&self) -> [usize; 2] {
        [self.max_2d, self.max_2d - Self::PLANE_ROWS_ALIGN]
    }
}

/// The facts about a device. Those that hold for every device are in the API's queries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caps {
    /// Its kind.
    pub kind: DeviceKind,
    /// Its name, in fewer than 64 bytes.
    pub name: String,
    /// The maker of the silicon.
    pub vendor: String,
    /// The maker's PCI vendor id.
    pub vendor_id: u32,
    /// What programs are compiled for.
    pub target: Target,
    /// Threads of a CPU, or EUs.
    pub compute_units: u32,
    /// The highest clock frequency.
    pub clock_mhz: u32,
    /// The most work-items in a group, and so along any one axis.
    pub max_group_size: usize,
    /// The most work-items along one axis of a launch, with its offset.
    pub max_global_size: u64,
    /// The size of global memory.
    pub global_bytes: u64,
    /// The size of the largest memory object.
    pub max_alloc_bytes: u64,
    /// The size of the last cache before global memory.
    pub cache_bytes: u64,
    /// The local memory of one group.
    pub local_bytes: u32,
    /// Single-precision arithmetic.
    pub float: FloatCaps,
    /// Images.
    pub images: ImageCaps,
    /// The step of its profiling times.
    pub timer_resolution_ns: usize,
}

impl Caps {
    /// The alignment of every buffer and sub-buffer but those on the application's own memory: the
    /// size of a `long16`.
    pub const BASE_ALIGN: usize = 128;
}

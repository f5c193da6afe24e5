//! `cl_intel_motion_estimation`: the one built-in kernel, which is `motion.cl`.
//!
//! The application's range counts pixels. The kernel's has a work-group for each macroblock.

use cruller_binary::{ChannelOrder, ChannelType, ImageFormat};
use cruller_core::driver::{ArgValue, Caps, Launch, NdRange};
use cruller_core::{Command, SvmHeap, Work};
use opencl_sys::{self as sys, cl_uint};

use crate::device::CoreDevice;
use crate::error::{ClError, Result, require};
use crate::kernel::Kernel;

pub const KERNEL_NAME: &str = "block_motion_estimate_intel";
pub const SOURCE: &str = include_str!("motion.cl");

/// The kernel's arguments.
pub const ACCELERATOR: usize = 0;
const IMAGES: [u32; 2] = [1, 2];
const PREDICTIONS: usize = 3;
const VECTORS: usize = 4;
const RESIDUALS: usize = 5;

/// The side of a macroblock, in pixels.
const MACROBLOCK: usize = 16;
/// The work-items of a group: a multiple of the most blocks in a macroblock.
const GROUP: usize = 64;

/// The settings of an accelerator: `accelerator_intel_t` in the kernel.
#[derive(Clone, Copy)]
pub struct Search {
    block_side: u32,
    /// The finest step, in quarters of a pixel.
    precision: u32,
    uses_haar: bool,
    radius: [u32; 2],
}

impl Search {
    /// From the fields of a `cl_motion_estimation_desc_intel`, if each is valid.
    pub fn new([blocks, subpixels, adjustment, path]: [cl_uint; 4]) -> Option<Self> {
        Some(Self {
            block_side: match blocks {
                sys::CL_ME_MB_TYPE_16x16_INTEL => 16,
                sys::CL_ME_MB_TYPE_8x8_INTEL => 8,
                sys::CL_ME_MB_TYPE_4x4_INTEL => 4,
                _ => return None,
            },
            precision: match subpixels {
                sys::CL_ME_SUBPIXEL_MODE_INTEGER_INTEL => 4,
                sys::CL_ME_SUBPIXEL_MODE_HPEL_INTEL => 2,
                sys::CL_ME_SUBPIXEL_MODE_QPEL_INTEL => 1,
                _ => return None,
            },
            uses_haar: match adjustment {
                sys::CL_ME_SAD_ADJUST_MODE_NONE_INTEL => false,
                sys::CL_ME_SAD_ADJUST_MODE_HAAR_INTEL => true,
                _ => return None,
            },
            radius: match path {
                sys::CL_ME_SEARCH_PATH_RADIUS_2_2_INTEL => [2, 2],
                sys::CL_ME_SEARCH_PATH_RADIUS_4_4_INTEL => [4, 4],
                sys::CL_ME_SEARCH_PATH_RADIUS_16_12_INTEL => [16, 12],
                _ => return None,
            },
        })
    }

    pub fn to_bytes(self) -> [u8; 16] {
        let Self { block_side, precision, uses_haar, radius: [x, y] } = self;
        let words = [block_side, precision, uses_haar.into(), y << 16 | x].map(u32::to_le_bytes);
        std::array::from_fn(|index| words.as_flattened()[index])
    }
}

/// The answer to `CL_KERNEL_GLOBAL_WORK_SIZE`: a region lies within an image.
pub fn largest_range(caps: &Caps) -> [usize; 3] {
    [caps.images.max_2d, caps.images.max_2d, 1]
}

/// The command that searches a region of `size` pixels at `offset`, which is not empty.
pub fn command(
    kernel: &Kernel,
    device: CoreDevice,
    offset: [usize; 3],
    size: [usize; 3],
) -> Result<Command> {
    let [columns, rows, _] = size.map(|pixels| pixels.div_ceil(MACROBLOCK));
    // A region too large for this fails the check of the images.
    let global = [columns.saturating_mul(GROUP), rows, 1];
    let range = NdRange { work_dim: 2, offset, global, local: [GROUP, 1, 1] };
    let svm = &kernel.program.context.svm;
    let command = kernel.core.launch(device, range, svm, || None)?;
    let Work::Launch(launch, _) = &command.work else { unreachable!("a kernel makes launches") };
    check_images(launch, offset, size)?;
    check_buffers(launch, svm, columns * rows)?;
    Ok(command)
}

fn check_images(launch: &Launch, offset: [usize; 3], size: [usize; 3]) -> Result<()> {
    const LUMA: ImageFormat = ImageFormat { order: ChannelOrder::R, ty: ChannelType::Unorm8 };
    IMAGES.into_iter().try_for_each(|index| {
        let layout = launch.image(index).ok_or(ClError::InvalidKernelArgs)?.layout;
        require(layout.format == LUMA, ClError::InvalidImageFormatDescriptor)?;
        let fits = |axis: usize, pixels| offset[axis].saturating_add(size[axis]) <= pixels;
        require(fits(0, layout.width) && fits(1, layout.height), ClError::InvalidImageSize)
    })
}

fn check_buffers(launch: &Launch, svm: &SvmHeap, macroblocks: usize) -> Result<()> {
    let ArgValue::Value(search) = &launch.args[ACCELERATOR] else {
        unreachable!("an accelerator is passed by value")
    };
    let block_side = u32::from_le_bytes(search.as_chunks().0[0]) as usize;
    let blocks = macroblocks * (MACROBLOCK / block_side).pow(2);
    let bytes = |index: usize| match &launch.args[index] {
        ArgValue::Buffer(Some(memory)) => Some(memory.size),
        // The extent of the process's other memory is the application's to know.
        &ArgValue::Shared { address, .. } => {
            Some(svm.find(address as usize).map_or(usize::MAX, |place| place.room()))
        }
        _ => None,
    };
    require(bytes(VECTORS).is_some(), ClError::InvalidKernelArgs)?;
    let needs = [
        (PREDICTIONS, macroblocks * size_of::<[i16; 2]>()),
        (VECTORS, blocks * size_of::<[i16; 2]>()),
        (RESIDUALS, blocks * size_of::<u16>()),
    ];
    let is_met = |(index, needed)| bytes(index).is_none_or(|bytes| bytes >= needed);
    require(needs.into_iter().all(is_met), ClError::InvalidBufferSize)
}

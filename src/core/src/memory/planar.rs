//! NV12 images. Both planes lie in one image of bytes, with the second on an edge of its tiles.
//!
//! In the application's memory the second plane follows the first at once, so that memory is only
//! ever a mirror.

use std::sync::Arc;

use cruller_binary::{ChannelOrder, ImageDim, ImageFormat};

use super::{Contents, Mapped, MemObject, place};
use crate::driver::{ImageCaps, ImageLayout, Result, Transfer};
use crate::{Context, Pitches, Region, host_transfer};

impl MemObject {
    /// An NV12 image with this width and height, which are even.
    ///
    /// # Safety
    ///
    /// `contents` has both planes. If they are used, they outlive the image.
    pub unsafe fn planar(
        context: &Arc<Context>,
        [width, height]: [usize; 2],
        contents: Contents,
    ) -> Result<Self> {
        let second_row = height.next_multiple_of(ImageCaps::PLANE_ROWS_ALIGN);
        let bytes = ImageFormat { order: ChannelOrder::R, ..ImageFormat::NV12 };
        let size = [width, second_row + height / 2, 1];
        // SAFETY: no memory of the application's is given.
        let mut image =
            unsafe { Self::image(context, ImageDim::D2, bytes, size, Contents::Undefined) }?;
        if let Contents::Copy(host) | Contents::Use(host) = contents {
            let device = context.devices()[0];
            for (host_row, own_row, rows) in [(0, 0, height), (height, second_row, height / 2)] {
                let extent = [width, rows, 1];
                let from_row =
                    |row, pitches| place(Region { origin: [0, row, 0], extent }, pitches);
                // SAFETY: the caller's memory holds the plane.
                let from = unsafe { from_row(host_row, host.pitches)?.host_window(host.address) };
                let to = image.window(device, &from_row(own_row, image.pitches())?);
                host_transfer::run(&Transfer::Copy { from, to, extent }, device)?;
            }
            image.stated = Some(host.pitches);
        }
        if let Contents::Use(host) = contents {
            image.mirror = Some(host);
        }
        image.image = image.image.map(|layout| ImageLayout {
            format: ImageFormat::NV12,
            height,
            slice_pitch: second_row * layout.row_pitch,
            ..layout
        });
        Ok(image)
    }

    /// An image of plane 0 or 1 of this NV12 image. `format` has one byte or two, to match.
    pub fn plane(self: &Arc<Self>, index: usize, format: ImageFormat) -> Self {
        let whole = self.image.expect("only an image has planes");
        let [width, height] = [whole.width, whole.height].map(|size| size >> index);
        let with_rows = |row| Pitches { row, slice: row * height };
        let slice_pitch = with_rows(whole.row_pitch).slice;
        let mirror = self.mirror.map(|Mapped { address, pitches }| Mapped {
            address: address.map_addr(|it| it.saturating_add(index * whole.height * pitches.row)),
            pitches: with_rows(pitches.row),
        });
        Self {
            image: Some(ImageLayout { format, width, height, slice_pitch, ..whole }),
            mirror,
            stated: self.stated.map(|pitches| with_rows(pitches.row)),
            ..self.sub_buffer(index * whole.slice_pitch, slice_pitch)
        }
    }
}

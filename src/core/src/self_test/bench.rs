//! Runs a check's kernel on a device. It calls the driver itself, and so starts no thread.

use std::slice;
use std::sync::Arc;

use cruller_binary::{ArgKind, ChannelOrder, ChannelType, Executable, ImageDim, ImageFormat};

use super::checks::Check;
use crate::Compiler;
use crate::driver::{
    self, ArgValue, DriverError, HostAccess, ImageLayout, ImageRef, Launch, MemoryRef, NdRange,
    Transfer, Window,
};

/// The work-items in a group, unless the kernel requires another number.
pub const GROUP: usize = 64;
/// The texels in a row of an image. A row needs no padding, so a driver may tile the image.
pub const ROW: usize = 128;
/// What each word of the output holds before a kernel runs.
pub const UNWRITTEN: u32 = 0xA5C3_7E19;

/// Why a kernel gave no output.
pub enum Trouble {
    /// It was never started, which says nothing of the device's answers.
    NotStarted(DriverError),
    /// It did not finish.
    Unfinished(DriverError),
}

impl From<DriverError> for Trouble {
    fn from(error: DriverError) -> Self {
        Self::NotStarted(error)
    }
}

/// The kernels and their memory on one device. Every check uses the same memory with other
/// contents, so that a cache that keeps old data is found.
pub struct Bench<'a> {
    device: &'a dyn driver::Device,
    kernels: Vec<Arc<dyn driver::Kernel>>,
    items: usize,
    /// An input and an output.
    buffers: [MemoryRef; 2],
    images: [MemoryRef; 2],
    /// As the device lays out an application's images, in tiles perhaps.
    layout: ImageLayout,
}

impl<'a> Bench<'a> {
    /// Gets ready for launches of `items` work-items, a multiple of four rows.
    pub fn new(
        device: &'a dyn driver::Device,
        executable: Executable,
        items: usize,
    ) -> driver::Result<Self> {
        let allocate = |image: Option<&ImageLayout>| -> driver::Result<_> {
            let size = image.map_or(items * size_of::<u32>(), |image| image.slice_pitch);
            Ok(MemoryRef { memory: device.allocate(size, image)?, offset: 0, size })
        };
        let layout = device.image_layout(layout(items));
        Ok(Self {
            device,
            kernels: device.load(&Arc::new(executable), Compiler::shared())?,
            items,
            buffers: [allocate(None)?, allocate(None)?],
            images: [allocate(Some(&layout))?, allocate(Some(&layout))?],
            layout,
        })
    }

    /// The words that `check` reads: random, and the same each time.
    pub fn input(&self, check: &Check) -> Vec<u32> {
        let mut bytes = vec![0; self.items * size_of::<u32>()];
        blake3::Hasher::new().update(check.name.as_bytes()).finalize_xof().fill(&mut bytes);
        bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }

    /// The words that `check` writes.
    pub fn run(&self, check: &Check, input: &[u32]) -> Result<Vec<u32>, Trouble> {
        let kernel = self.kernels.iter().find(|it| it.metadata().signature.name == check.name);
        let kernel = kernel.ok_or(DriverError::Failed("its kernel is missing".to_owned()))?;
        let signature = &kernel.metadata().signature;
        let [(from, source), (to, target)] =
            [0, 1].map(|index| self.argument(index, signature.args[index].kind, check));
        let write = |row, words: &mut [u32]| words.copy_from_slice(&input[row * ROW..][..ROW]);
        self.with_rows(from, HostAccess::Write, write)?;
        self.with_rows(to, HostAccess::Write, |_, words| words.fill(UNWRITTEN))?;

        let group = signature.required_group_size.map_or(GROUP, |size| size[0] as usize);
        let (global, local) = ([self.items, 1, 1], [group, 1, 1]);
        let range = NdRange { work_dim: 1, offset: [0; 3], global, local };
        let launch = Launch::new(kernel.clone(), range, vec![source, target]);
        let mut queue = self.device.create_queue(false)?;
        queue.launch(&launch)?;
        // An application reads an image through the driver's own copy, where there is one.
        let window = |data: &MemoryRef| Window {
            data: data.clone(),
            row_pitch: 4 * ROW,
            slice_pitch: data.size,
        };
        let extent = [4 * ROW, self.items / ROW, 1];
        let copy = Transfer::Copy { from: window(to), to: window(&self.buffers[1]), extent };
        let is_image = matches!(signature.args[1].kind, ArgKind::Image(_));
        let to = if is_image && queue.transfer(&copy)?.is_some() { &self.buffers[1] } else { to };
        if let Some(fence) = queue.flush()? {
            fence.wait().map_err(|error| match error {
                DriverError::Failed(_) => Trouble::Unfinished(error),
                shortage => Trouble::NotStarted(shortage),
            })?;
        }
        let mut output = Vec::new();
        self.with_rows(to, HostAccess::Read, |_, words| output.extend_from_slice(words))?;
        Ok(output)
    }

    fn argument(&self, index: usize, kind: ArgKind, check: &Check) -> (&MemoryRef, ArgValue) {
        if let ArgKind::Image(_) = kind {
            let format = ImageFormat { ty: check.channels, ..self.layout.format };
            let (data, layout) = (&self.images[index], ImageLayout { format, ..self.layout });
            (data, ArgValue::Image(ImageRef { data: data.clone(), layout }))
        } else {
            (&self.buffers[index], ArgValue::Buffer(Some(self.buffers[index].clone())))
        }
    }

    /// Calls `body` with each [`ROW`] of the words in `memory`, in order.
    fn with_rows(
        &self,
        memory: &MemoryRef,
        access: HostAccess,
        mut body: impl FnMut(usize, &mut [u32]),
    ) -> driver::Result<()> {
        let rows = self.items / ROW;
        memory.access(access, |start| {
            for row in 0..rows {
                let at = start.wrapping_add(row * (memory.size / rows));
                // SAFETY: the memory is that many aligned rows, and no kernel is running.
                body(row, unsafe { slice::from_raw_parts_mut(at.cast(), ROW) });
            }
        })
    }
}

fn layout(items: usize) -> ImageLayout {
    let format = ImageFormat { order: ChannelOrder::Rgba, ty: ChannelType::Unorm8 };
    ImageLayout {
        dim: ImageDim::D2,
        format,
        width: ROW,
        height: items / ROW,
        slices: 1,
        row_pitch: ROW * format.texel_bytes(),
        slice_pitch: items * format.texel_bytes(),
    }
}

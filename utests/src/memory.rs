//! Buffers, images and samplers.

use std::marker::PhantomData;
use std::ptr::{null, null_mut};

use bytemuck::Pod;
use opencl_sys as sys;

use crate::Session;
use crate::raw::{self, Owned, check, create};

const COPIED: sys::cl_mem_flags = sys::CL_MEM_READ_WRITE | sys::CL_MEM_COPY_HOST_PTR;

/// A buffer of `T`. A vector is an array: `[f32; 4]` for `float4` and for `float3`.
pub struct Buffer<T> {
    session: Session,
    handle: Owned,
    length: usize,
    element: PhantomData<T>,
}

/// The type of an image, with its width, then its height, then its depth or layers.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// `image1d_t`.
    D1(usize),
    /// `image1d_buffer_t`.
    D1Buffer(usize),
    /// `image1d_array_t`.
    D1Array(usize, usize),
    /// `image2d_t`.
    D2(usize, usize),
    /// `image2d_array_t`.
    D2Array(usize, usize, usize),
    /// `image3d_t`.
    D3(usize, usize, usize),
}

impl Shape {
    /// The region that covers the whole image.
    pub fn region(self) -> [usize; 3] {
        match self {
            Self::D1(x) | Self::D1Buffer(x) => [x, 1, 1],
            Self::D1Array(x, y) | Self::D2(x, y) => [x, y, 1],
            Self::D2Array(x, y, z) | Self::D3(x, y, z) => [x, y, z],
        }
    }

    /// Its descriptor, with no pitches and no buffer.
    pub fn descriptor(self) -> sys::cl_image_desc {
        let (image_type, image_height, image_depth, image_array_size) = match self {
            Self::D1(_) => (sys::CL_MEM_OBJECT_IMAGE1D, 0, 0, 0),
            Self::D1Buffer(_) => (sys::CL_MEM_OBJECT_IMAGE1D_BUFFER, 0, 0, 0),
            Self::D1Array(_, layers) => (sys::CL_MEM_OBJECT_IMAGE1D_ARRAY, 0, 0, layers),
            Self::D2(_, height) => (sys::CL_MEM_OBJECT_IMAGE2D, height, 0, 0),
            Self::D2Array(_, height, layers) => {
                (sys::CL_MEM_OBJECT_IMAGE2D_ARRAY, height, 0, layers)
            }
            Self::D3(_, height, depth) => (sys::CL_MEM_OBJECT_IMAGE3D, height, depth, 0),
        };
        sys::cl_image_desc {
            image_type,
            image_width: self.region()[0],
            image_height,
            image_depth,
            image_array_size,
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: null_mut(),
        }
    }
}

/// An image whose tightly packed texels are a slice of `T`.
pub struct Image<T> {
    session: Session,
    handle: Owned,
    shape: Shape,
    length: usize,
    element: PhantomData<T>,
}

/// A sampler.
pub struct Sampler(Owned);

impl Session {
    /// A buffer that holds a copy of `data`.
    #[track_caller]
    pub fn buffer<T: Pod>(&self, data: &[T]) -> Buffer<T> {
        let (size, host) = (size_of_val(data), data.as_ptr().cast_mut().cast());
        // SAFETY: `host` has `size` bytes, which are only read.
        let handle = unsafe {
            let buffer = create(|e| sys::clCreateBuffer(self.context(), COPIED, size, host, e));
            Owned::new(buffer, sys::clReleaseMemObject)
        };
        Buffer { session: self.clone(), handle, length: data.len(), element: PhantomData }
    }

    /// A buffer of `length` zeros.
    #[track_caller]
    pub fn zeros<T: Pod>(&self, length: usize) -> Buffer<T> {
        self.buffer(&vec![T::zeroed(); length])
    }

    /// An image that holds a copy of `texels`. `format` is a channel order and a channel type.
    #[track_caller]
    pub fn image<T: Pod>(&self, shape: Shape, format: (u32, u32), texels: &[T]) -> Image<T> {
        let backing = matches!(shape, Shape::D1Buffer(_)).then(|| self.buffer(texels));
        let image =
            self.image_in(backing.as_ref().map_or(null_mut(), Buffer::raw), shape, format, 0);
        let image = image.expect("the image is valid");
        image.write(texels);
        image
    }

    /// An image that is made from `parent`, if that is not null. Kernels may only read an sRGB one.
    pub fn image_in<T: Pod>(
        &self,
        parent: sys::cl_mem,
        shape: Shape,
        (order, ty): (u32, u32),
        row_pitch: usize,
    ) -> Result<Image<T>, sys::cl_int> {
        let format =
            sys::cl_image_format { image_channel_order: order, image_channel_data_type: ty };
        let is_srgb = matches!(order, sys::CL_sRGBA | sys::CL_sBGRA);
        let flags = if is_srgb { sys::CL_MEM_READ_ONLY } else { 0 };
        let desc =
            sys::cl_image_desc { buffer: parent, image_row_pitch: row_pitch, ..shape.descriptor() };
        // SAFETY: the format and descriptor are readable, and no host memory is passed.
        let handle = unsafe {
            let image = raw::try_create(|e| {
                sys::clCreateImage(self.context(), flags, &format, &desc, null_mut(), e)
            });
            Owned::new(image?, sys::clReleaseMemObject)
        };
        // SAFETY: `value` passes a buffer of the size that it states.
        let texel_bytes: usize = raw::value(|n, p, size| unsafe {
            sys::clGetImageInfo(handle.raw(), sys::CL_IMAGE_ELEMENT_SIZE, n, p, size)
        });
        let bytes = texel_bytes * shape.region().iter().product::<usize>();
        assert!(bytes.is_multiple_of(size_of::<T>()), "the data must fill the image exactly");
        let length = bytes / size_of::<T>();
        Ok(Image { session: self.clone(), handle, shape, length, element: PhantomData })
    }

    /// A sampler with a `CL_ADDRESS_*` and a `CL_FILTER_*`.
    #[track_caller]
    pub fn sampler(&self, normalized: bool, address: u32, filter: u32) -> Sampler {
        let list = [
            [sys::CL_SAMPLER_NORMALIZED_COORDS, normalized.into()],
            [sys::CL_SAMPLER_ADDRESSING_MODE, address],
            [sys::CL_SAMPLER_FILTER_MODE, filter],
            [0, 0],
        ]
        .map(|pair| pair.map(u64::from));
        // SAFETY: the list is terminated.
        unsafe {
            let sampler = create(|e| {
                sys::clCreateSamplerWithProperties(self.context(), list.as_ptr().cast(), e)
            });
            Sampler(Owned::new(sampler, sys::clReleaseSampler))
        }
    }
}

impl<T: Pod> Buffer<T> {
    /// Its handle.
    pub fn raw(&self) -> sys::cl_mem {
        self.handle.raw()
    }

    /// Its contents, once all earlier commands are done.
    #[track_caller]
    pub fn read(&self) -> Vec<T> {
        let mut data = vec![T::zeroed(); self.length];
        let (queue, size, host) =
            (self.session.queue(), size_of_val(&*data), data.as_mut_ptr().cast());
        // SAFETY: `host` has `size` bytes, and the call blocks.
        check(unsafe {
            sys::clEnqueueReadBuffer(
                queue,
                self.raw(),
                sys::CL_TRUE,
                0,
                size,
                host,
                0,
                null(),
                null_mut(),
            )
        });
        data
    }

    /// Overwrites its start with `data`.
    #[track_caller]
    pub fn write(&self, data: &[T]) {
        let (queue, size, host) = (self.session.queue(), size_of_val(data), data.as_ptr().cast());
        // SAFETY: `host` has `size` bytes, and the call blocks.
        check(unsafe {
            sys::clEnqueueWriteBuffer(
                queue,
                self.raw(),
                sys::CL_TRUE,
                0,
                size,
                host,
                0,
                null(),
                null_mut(),
            )
        });
    }
}

impl<T: Pod> Image<T> {
    /// Its handle.
    pub fn raw(&self) -> sys::cl_mem {
        self.handle.raw()
    }

    /// Its texels, once all earlier commands are done.
    #[track_caller]
    pub fn read(&self) -> Vec<T> {
        let mut data = vec![T::zeroed(); self.length];
        let (queue, region, host) =
            (self.session.queue(), self.shape.region(), data.as_mut_ptr().cast());
        // SAFETY: `host` is as large as the image, and the call blocks.
        check(unsafe {
            sys::clEnqueueReadImage(
                queue,
                self.raw(),
                sys::CL_TRUE,
                [0; 3].as_ptr(),
                region.as_ptr(),
                0,
                0,
                host,
                0,
                null(),
                null_mut(),
            )
        });
        data
    }

    /// Overwrites all its texels.
    #[track_caller]
    pub fn write(&self, texels: &[T]) {
        assert_eq!(texels.len(), self.length);
        let (queue, region) = (self.session.queue(), self.shape.region());
        let host = texels.as_ptr().cast_mut().cast();
        // SAFETY: `host` is as large as the image and is only read, and the call blocks.
        check(unsafe {
            sys::clEnqueueWriteImage(
                queue,
                self.raw(),
                sys::CL_TRUE,
                [0; 3].as_ptr(),
                region.as_ptr(),
                0,
                0,
                host,
                0,
                null(),
                null_mut(),
            )
        });
    }
}

impl Sampler {
    /// Its handle.
    pub fn raw(&self) -> sys::cl_sampler {
        self.0.raw()
    }
}

//! Images, against the formulas of the specification's "Image Addressing and Filtering".

mod format;
mod sampling;
mod texels;
mod views;

use cruller_utests::Shape;

/// A type of image, at a size that is ragged along each axis.
#[derive(Clone, Copy)]
struct Kind {
    shape: Shape,
    /// The type's name in OpenCL C.
    name: &'static str,
    /// The components of a four-vector that make its coordinates.
    swizzle: &'static str,
    /// The number of coordinates before any array index.
    axes: usize,
}

const D2: Kind = Kind { shape: Shape::D2(37, 9), name: "image2d_t", swizzle: "xy", axes: 2 };

const KINDS: [Kind; 6] = [
    Kind { shape: Shape::D1(37), name: "image1d_t", swizzle: "x", axes: 1 },
    Kind { shape: Shape::D1Buffer(333), name: "image1d_buffer_t", swizzle: "x", axes: 1 },
    Kind { shape: Shape::D1Array(19, 3), name: "image1d_array_t", swizzle: "xy", axes: 1 },
    D2,
    Kind { shape: Shape::D2Array(11, 5, 3), name: "image2d_array_t", swizzle: "xyzw", axes: 2 },
    Kind { shape: Shape::D3(7, 5, 6), name: "image3d_t", swizzle: "xyzw", axes: 3 },
];

impl Kind {
    fn texel_count(self) -> usize {
        self.shape.region().iter().product()
    }
}

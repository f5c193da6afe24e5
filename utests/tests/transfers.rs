//! Copies and fills of any alignment, within and between buffers and images. A GPU does them with
//! kernels of several widths, and keeps its images in tiles.

use std::ptr::{null, null_mut};

use cruller_utests::raw::{check, create};
use cruller_utests::sim::{self, Simulation};
use cruller_utests::{Image, Session, Shape, sys};
use fastrand::Rng;

type Triple = [usize; 3];

fn random_bytes(random: &mut Rng, count: usize) -> Vec<u8> {
    (0..count).map(|_| random.u8(..)).collect()
}

/// The offsets of a box's bytes. Its origin, its extent and the `whole` count bytes along rows.
fn offsets(origin: Triple, extent: Triple, whole: Triple) -> impl Iterator<Item = usize> {
    (0..extent.iter().product()).map(move |index: usize| {
        let at = [index % extent[0], index / extent[0] % extent[1], index / extent[0] / extent[1]];
        let [x, y, z] = [0, 1, 2].map(|axis| origin[axis] + at[axis]);
        x + whole[0] * (y + whole[1] * z)
    })
}

fn store(bytes: &mut [u8], at: impl Iterator<Item = usize>, values: impl Iterator<Item = u8>) {
    at.zip(values).for_each(|(offset, value)| bytes[offset] = value);
}

/// An extent within `whole`, and two origins for it. Along rows all are multiples of `step`.
fn random_boxes(random: &mut Rng, whole: Triple, step: usize) -> [Triple; 3] {
    let units = [whole[0] / step, whole[1], whole[2]];
    let extent = units.map(|size| random.usize(1..=size));
    let mut origin = || [0, 1, 2].map(|axis| random.usize(..=units[axis] - extent[axis]));
    [extent, origin(), origin()].map(|[x, y, z]| [x * step, y, z])
}

#[test]
fn boxes_of_buffers_are_copied() {
    let (cl, mut random) = (Session::new(), Rng::with_seed(1));
    for (step, row) in [(1, 37), (1, 48), (2, 70), (4, 52), (16, 48), (16, 2064)] {
        let whole = [row, 5, 3];
        let [from, mut expected] = [(); 2].map(|()| random_bytes(&mut random, row * 15));
        let (source, target) = (cl.buffer(&from), cl.buffer(&expected));
        for _ in 0..4 {
            let [extent, a, b] = random_boxes(&mut random, whole, step);
            store(
                &mut expected,
                offsets(b, extent, whole),
                offsets(a, extent, whole).map(|it| from[it]),
            );
            let [a, b, extent] = [&a, &b, &extent].map(|it| it.as_ptr());
            let (queue, source, target, slice) = (cl.queue(), source.raw(), target.raw(), 5 * row);
            // SAFETY: the objects are live, and each array has three numbers.
            check(unsafe {
                sys::clEnqueueCopyBufferRect(
                    queue,
                    source,
                    target,
                    a,
                    b,
                    extent,
                    row,
                    slice,
                    row,
                    slice,
                    0,
                    null(),
                    null_mut(),
                )
            });
        }
        assert_eq!(target.read(), expected, "rows of {row} in steps of {step}");
    }
}

#[test]
fn buffers_are_filled_with_patterns_of_every_size() {
    const BYTES: usize = 1024;
    let (cl, mut random) = (Session::new(), Rng::with_seed(2));
    let mut expected = random_bytes(&mut random, BYTES);
    let buffer = cl.buffer(&expected);
    for size in (0..8).map(|power| 1 << power) {
        for step in [size, size.max(4), size.max(16)] {
            let pattern = random_bytes(&mut random, size);
            let [[length, ..], [start, ..], _] = random_boxes(&mut random, [BYTES, 1, 1], step);
            store(&mut expected, start..start + length, pattern.iter().copied().cycle());
            let (queue, target, pattern) = (cl.queue(), buffer.raw(), pattern.as_ptr().cast());
            // SAFETY: the objects are live, and the pattern has that size.
            check(unsafe {
                sys::clEnqueueFillBuffer(
                    queue,
                    target,
                    pattern,
                    size,
                    start,
                    length,
                    0,
                    null(),
                    null_mut(),
                )
            });
            assert_eq!(buffer.read(), expected, "{length} bytes at {start}, by {size}");
        }
    }
}

/// An image with byte channels, and what it should hold.
struct Model<const N: usize> {
    image: Image<[u8; N]>,
    bytes: Vec<u8>,
}

impl<const N: usize> Model<N> {
    fn new(cl: &Session, random: &mut Rng, shape: Shape, order: u32) -> Self {
        let bytes = random_bytes(random, N * shape.region().iter().product::<usize>());
        Self { image: cl.image(shape, (order, sys::CL_UNSIGNED_INT8), bytes.as_chunks().0), bytes }
    }

    fn holds_its_bytes(&self) -> bool {
        self.image.read().as_flattened() == self.bytes
    }
}

/// Takes a random box from one image to another, directly and through a buffer, and fills one.
fn move_boxes<const N: usize>(cl: &Session, random: &mut Rng, shape: Shape, order: u32) {
    let [first, mut second] = [(); 2].map(|()| Model::<N>::new(cl, random, shape, order));
    let whole = [N * shape.region()[0], shape.region()[1], shape.region()[2]];
    let (queue, from, to) = (cl.queue(), first.image.raw(), second.image.raw());
    let buffer = cl.zeros::<u8>(first.bytes.len() + 16);
    for (way, step) in (0..3).flat_map(|way| [(way, N), (way, 16)]) {
        let [extent, a, b] = random_boxes(random, whole, step);
        let color = [(); 4].map(|()| random.u32(..256));
        let mut values: Vec<_> = offsets(a, extent, whole).map(|it| first.bytes[it]).collect();
        let texels = [extent, a, b].map(|[x, y, z]| [x / N, y, z]);
        let ([region, a, at], middle) = (texels.each_ref().map(|it| it.as_ptr()), buffer.raw());
        let (none, no_event) = (null(), null_mut());
        // SAFETY: the objects are live, each array has three numbers, and the colour has four.
        check(unsafe {
            match way {
                0 => sys::clEnqueueCopyImage(queue, from, to, a, at, region, 0, none, no_event),
                1 => {
                    check(sys::clEnqueueCopyImageToBuffer(
                        queue, from, middle, a, region, step, 0, none, no_event,
                    ));
                    sys::clEnqueueCopyBufferToImage(
                        queue, middle, to, step, at, region, 0, none, no_event,
                    )
                }
                _ => {
                    values = color[..N].iter().map(|&channel| channel as u8).collect();
                    sys::clEnqueueFillImage(
                        queue,
                        to,
                        color.as_ptr().cast(),
                        at,
                        region,
                        0,
                        none,
                        no_event,
                    )
                }
            }
        });
        store(&mut second.bytes, offsets(b, extent, whole), values.into_iter().cycle());
        assert!(second.holds_its_bytes(), "way {way}: {extent:?} to {b:?} in {shape:?}");
    }
}

/// The images are more than a tile wide and high.
#[test]
fn boxes_of_images_are_copied_and_filled() {
    let (cl, mut random) = (Session::new(), Rng::with_seed(3));
    move_boxes::<1>(&cl, &mut random, Shape::D2(531, 35), sys::CL_R);
    move_boxes::<2>(&cl, &mut random, Shape::D2Array(70, 7, 6), sys::CL_RG);
    move_boxes::<4>(&cl, &mut random, Shape::D3(131, 9, 4), sys::CL_RGBA);
}

/// A copy, a sampler, a typed write and the host's map each have their own way to find a texel.
#[test]
fn copies_kernels_and_maps_agree_on_where_texels_are() {
    let (cl, [width, height, depth]) = (Session::new(), [140, 11, 4]);
    let numbers: Vec<_> = (0..(width * height * depth) as u32).collect();
    let format = (sys::CL_R, sys::CL_UNSIGNED_INT32);
    let shape = Shape::D3(width, height, depth);
    let [from, to] = [(); 2].map(|()| cl.image(shape, format, &vec![0u32; numbers.len()]));
    let source = "
        #pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
        kernel void mirror(read_only image3d_t from, write_only image3d_t to) {
            int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
            int4 last = get_image_dim(from) - (int4)(1, 1, 1, 0);
            write_imageui(to, at, read_imageui(from, last - at));
        }";
    let (kernel, buffer) = (cl.build(source, "").kernel("mirror"), cl.buffer(&numbers));
    let (queue, origin, region) = (cl.queue(), [0; 3], shape.region());
    let (origin, none, no_event, mut row, mut slice) = (origin.as_ptr(), null(), null_mut(), 0, 0);
    // SAFETY: the objects are live, each array has three numbers, and the map holds the region.
    let mapped: Vec<_> = unsafe {
        let (buffer, whole, flags) = (buffer.raw(), region.as_ptr(), sys::CL_MAP_READ);
        check(sys::clEnqueueCopyBufferToImage(
            queue,
            buffer,
            from.raw(),
            0,
            origin,
            whole,
            0,
            none,
            no_event,
        ));
        kernel.run(&[&from, &to], &region, None);
        let (row_out, slice_out) = (&raw mut row, &raw mut slice);
        let map = create(|e| {
            sys::clEnqueueMapImage(
                queue,
                to.raw(),
                1,
                flags,
                origin,
                whole,
                row_out,
                slice_out,
                0,
                none,
                no_event,
                e,
            )
        });
        let texel = |index| map.cast::<u32>().add(index).read();
        let texels = offsets([0; 3], region, [row / 4, slice / row, depth]).map(texel).collect();
        check(sys::clEnqueueUnmapMemObject(queue, to.raw(), map, 0, none, no_event));
        texels
    };
    assert!(mapped.iter().eq(numbers.iter().rev()));
    assert_eq!(to.read(), mapped);
}

/// The host would get the same answers, so this looks at what the GPU was given.
#[test]
fn a_gpu_copies_with_kernels_and_tiles_its_images() {
    if sim::task().is_some() {
        return copies_kernels_and_maps_agree_on_where_texels_are();
    }
    for (gpu, machine, tiling) in [("ivb", "", "X"), ("hsw", "no-swizzle", "X"), ("bxt", "", "Y")] {
        let simulation = Simulation::of_test(gpu, "a_gpu_copies_with_kernels_and_tiles_its_images");
        let run = simulation
            .env("CRULLER_SIM_MACHINE", machine)
            .env("CRULLER_SIM_TRACE", "batches")
            .run();
        assert!(run.passed && run.log.contains(&format!("tiling={tiling}")), "{gpu}: {run}");
        // The copy, the kernel, and the read.
        assert_eq!(run.log.matches("GPGPU_WALKER").count(), 3, "{gpu}: {run}");
    }
}

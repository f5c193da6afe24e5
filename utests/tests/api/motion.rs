//! `cl_intel_accelerator`, `cl_intel_motion_estimation`, and programs of built-in kernels.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use cruller_utests::raw::{self, Owned, check, extension, try_create};
use cruller_utests::{Arg, Image, Kernel, Program, Session, Shape, device, sys};

use crate::{svm, try_sub_buffer};

const NAME: &str = "block_motion_estimate_intel";
const NULL: &usize = &0;
/// The values of `search_path_type`.
const RADIUS_2: u32 = 0;
const RADIUS_4: u32 = 1;
const RADIUS_16_12: u32 = 5;

type Point = [i32; 2];
/// The type of block, the sub-pixel mode, the adjustment and the path.
type Descriptor = [u32; 4];

fn try_accelerator(cl: &Session, kind: u32, words: &[u32]) -> Result<Owned, i32> {
    type Create =
        unsafe extern "C" fn(*mut c_void, u32, usize, *const u32, *mut i32) -> *mut c_void;
    unsafe {
        let create = extension::<Create>(c"clCreateAcceleratorINTEL");
        let made =
            try_create(|e| create(cl.context(), kind, size_of_val(words), words.as_ptr(), e));
        Ok(Owned::new(made?, extension(c"clReleaseAcceleratorINTEL")))
    }
}

fn accelerator(cl: &Session, descriptor: Descriptor) -> Owned {
    try_accelerator(cl, sys::CL_ACCELERATOR_TYPE_MOTION_ESTIMATION_INTEL, &descriptor).unwrap()
}

fn try_program(cl: &Session, names: &CStr) -> Result<Program, i32> {
    let made = try_create(|e| unsafe {
        sys::clCreateProgramWithBuiltInKernels(cl.context(), 1, &device(), names.as_ptr(), e)
    });
    Ok(unsafe { cl.adopt(made?) })
}

fn kernel(cl: &Session) -> Kernel {
    try_program(cl, c"block_motion_estimate_intel").unwrap().kernel(NAME)
}

struct Frame {
    size: Point,
    pixels: Vec<u8>,
}

impl Frame {
    fn new(size: Point, pixel: impl Fn(Point) -> u8) -> Self {
        let pixels = (0..size[0] * size[1]).map(|n| pixel([n % size[0], n / size[0]]));
        Self { size, pixels: pixels.collect() }
    }

    fn noise(size: Point, seed: u32) -> Self {
        Self::new(size, |[x, y]| {
            let mix = |n: u32| (n ^ n >> 15).wrapping_mul(0x2C1B_3C6D);
            (mix(mix(mix(seed) + x as u32 + 1000 * y as u32)) >> 24) as u8
        })
    }

    fn at(&self, [x, y]: Point) -> f64 {
        let [width, height] = self.size;
        self.pixels[(y.clamp(0, height - 1) * width + x.clamp(0, width - 1)) as usize].into()
    }

    /// The value at `vector` quarters of a pixel from a pixel.
    fn moved(&self, pixel: Point, vector: Point) -> f64 {
        let [x, y] = [0, 1].map(|axis| f64::from(pixel[axis]) + f64::from(vector[axis]) / 4.0);
        let (left, top) = (x.floor() as i32, y.floor() as i32);
        let mix = |from: f64, to: f64, at: f64| from + (to - from) * (at - at.floor());
        let row = |row| mix(self.at([left, row]), self.at([left + 1, row]), x);
        mix(row(top), row(top + 1), y).round()
    }

    fn upload(&self, cl: &Session) -> Image<u8> {
        let shape = Shape::D2(self.size[0] as usize, self.size[1] as usize);
        cl.image(shape, (sys::CL_R, sys::CL_UNORM_INT8), &self.pixels)
    }
}

/// The points of a box of this size, in rows.
fn grid([width, height]: Point) -> impl Iterator<Item = Point> {
    (0..height).flat_map(move |y| (0..width).map(move |x| [x, y]))
}

/// The sum of the magnitudes of 4 by 4 values in the basis of Haar's wavelets.
fn haar_sum(value: impl Fn(Point) -> f64) -> f64 {
    let wavelet = |[x, y]: Point, side: i32, [across, down]: Point| {
        let sign = |flips, at| if flips == 1 && at >= side / 2 { -1.0 } else { 1.0 };
        let term = |[i, j]: Point| value([x + i, y + j]) * sign(across, i) * sign(down, j);
        (grid([side; 2]).map(term).sum::<f64>() / f64::from(side)).abs()
    };
    let fine = |[x, y]: Point| grid([2, 2]).skip(1).map(move |it| wavelet([2 * x, 2 * y], 2, it));
    let coarse = grid([2, 2]).map(|kind| wavelet([0, 0], 4, kind));
    grid([2, 2]).flat_map(fine).chain(coarse).sum::<f64>().round()
}

struct Job<'a> {
    descriptor: Descriptor,
    source: &'a Frame,
    reference: &'a Frame,
    offset: Point,
    size: Point,
    predictions: Option<&'a [[i16; 2]]>,
}

impl Job<'_> {
    fn side(&self) -> i32 {
        16 >> self.descriptor[0]
    }

    fn blocks(&self) -> Point {
        self.size.map(|pixels| (pixels + 15) / 16 * 16 / self.side())
    }

    /// Each block's vector and residual, from the device.
    fn run(&self, cl: &Session, kernel: &Kernel) -> Vec<(Point, u16)> {
        let count = grid(self.blocks()).count();
        let (vectors, residuals) = (cl.zeros::<[i16; 2]>(count), cl.zeros::<u16>(count));
        let predictions = self.predictions.map(|list| cl.buffer(list));
        let predictions = predictions.as_ref().map_or(NULL as &dyn Arg, |buffer| buffer);
        let (source, reference) = (self.source.upload(cl), self.reference.upload(cl));
        let settings = accelerator(cl, self.descriptor);
        let handle = settings.raw().addr();
        kernel.set_args(&[&handle, &source, &reference, predictions, &vectors, &residuals]);
        let [offset, size] = [self.offset, self.size].map(|point| point.map(|n| n as usize));
        cl.hold_back(|| {
            check(kernel.enqueue(Some(&offset), &size, None));
            drop(settings);
        });
        vectors.read().into_iter().map(|it| it.map(i32::from)).zip(residuals.read()).collect()
    }

    fn cost(&self, block: Point, vector: Point) -> u16 {
        let cell = |cell: Point| {
            let difference = |within: Point| {
                let pixel = [0, 1].map(|axis| {
                    self.offset[axis] + block[axis] * self.side() + 4 * cell[axis] + within[axis]
                });
                self.source.at(pixel) - self.reference.moved(pixel, vector)
            };
            match self.descriptor[2] {
                0 => grid([4, 4]).map(|pixel| difference(pixel).abs()).sum(),
                _ => haar_sum(difference),
            }
        };
        grid([self.side() / 4; 2]).map(cell).sum::<f64>() as u16
    }

    /// The same by the search that `docs/motion-estimation.md` describes.
    fn expected(&self) -> Vec<(Point, u16)> {
        let radius = match self.descriptor[3] {
            RADIUS_2 => [2, 2],
            RADIUS_4 => [4, 4],
            _ => [16, 12],
        };
        let around = |centre: Point, radius: Point, step: i32| {
            let moved = move |at: Point| [0, 1].map(|n| centre[n] + (at[n] - radius[n]) * step);
            grid(radius.map(|n| 2 * n + 1)).map(moved)
        };
        let search = |block: Point| {
            let [x, y] = block.map(|n| n * self.side() / 16);
            let macroblock = (y * ((self.size[0] + 15) / 16) + x) as usize;
            let predicted = self.predictions.map_or([0, 0], |list| list[macroblock]);
            let centre = predicted.map(|n| 4 * (f64::from(n) / 4.0 + 0.5).floor() as i32);
            let cost = |vector: &Point| self.cost(block, *vector);
            let mut best = around(centre, radius, 4).min_by_key(cost).unwrap();
            for step in [2, 1].into_iter().take(self.descriptor[1] as usize) {
                let candidates = [best].into_iter().chain(around(best, [1, 1], step));
                best = candidates.min_by_key(cost).unwrap();
            }
            (best, cost(&best))
        };
        grid(self.blocks()).map(search).collect()
    }
}

#[test]
fn every_mode_agrees_with_a_search_on_the_host() {
    let cl = Session::new();
    let kernel = kernel(&cl);
    let (source, reference) = (&Frame::noise([24, 21], 1), &Frame::noise([27, 22], 2));
    let predictions = [[0, 0], [-13, 6], [-2, 41], [300, -70]];
    for (turn, [blocks, subpixels]) in grid([3, 3]).enumerate() {
        for adjustment in [0, 1] {
            let path = [RADIUS_2, RADIUS_4, RADIUS_16_12][(turn + turn / 3) % 3];
            let job = Job {
                descriptor: [blocks as u32, subpixels as u32, adjustment, path],
                source,
                reference,
                offset: [3, 2],
                size: if path == RADIUS_16_12 { [9, 16] } else { [21, 17] },
                predictions: (turn % 2 == 1).then_some(&predictions),
            };
            assert_eq!(job.run(&cl, &kernel), job.expected(), "{:?}", job.descriptor);
        }
    }
}

#[test]
fn a_known_displacement_is_found_with_no_residual() {
    let cl = Session::new();
    let (kernel, reference) = (kernel(&cl), &Frame::noise([96, 48], 3));
    for (descriptor, predicted, vector) in [
        ([0, 0, 0, RADIUS_16_12], [0, 0], [64, -48]),
        ([1, 0, 1, RADIUS_16_12], [0, 0], [-64, 48]),
        ([2, 0, 0, RADIUS_2], [-120, 20], [-128, 28]),
        ([0, 1, 0, RADIUS_4], [0, 0], [-6, 12]),
        ([0, 2, 1, RADIUS_2], [100, 0], [103, -5]),
    ] {
        let source = &Frame::new(reference.size, |pixel| reference.moved(pixel, vector) as u8);
        let predictions = Some(&[predicted][..]);
        let job =
            Job { descriptor, source, reference, offset: [40, 16], size: [16; 2], predictions };
        let found = job.run(&cl, &kernel);
        assert_eq!(found, vec![(vector, 0); 1 << (2 * descriptor[0])], "{descriptor:?}");
    }
}

#[test]
fn the_largest_residuals_and_predictions_do_not_wrap() {
    let cl = Session::new();
    let [source, reference] = &[255, 0].map(|value| Frame::new([32, 16], |_| value));
    let predictions = Some(&[[i16::MAX; 2], [i16::MIN; 2]][..]);
    let descriptor = [0, 2, 0, RADIUS_2];
    let job = Job { descriptor, source, reference, offset: [0; 2], size: [32, 16], predictions };
    let found = job.run(&cl, &kernel(&cl));
    assert_eq!(found, [([32692, 32708], 65280), ([-32708, -32724], 65280)]);
}

#[test]
fn a_bad_launch_gets_its_error_and_writes_nothing() {
    let cl = Session::new();
    let (kernel, settings) = (kernel(&cl), accelerator(&cl, [1, 0, 0, RADIUS_2]));
    assert_eq!(kernel.enqueue(None, &[16, 16], None), sys::CL_INVALID_KERNEL_ARGS);
    let [image, short] = [[20, 16], [20, 15]].map(|size| Frame::noise(size, 4).upload(&cl));
    let integers = cl.image(Shape::D2(20, 16), (sys::CL_R, sys::CL_UNSIGNED_INT8), &[0u8; 320]);
    let whole = cl.buffer(&[7u8; 64]);
    let parts = [32, 31, 15, 7].map(|size| try_sub_buffer(whole.raw(), 0, 0, size).unwrap());
    let [vectors, few_vectors, few_residuals, few_predictions] =
        parts.each_ref().map(|part| part.raw().addr());
    let good: [&dyn Arg; 6] = [&settings.raw().addr(), &image, &image, NULL, &vectors, NULL];
    let changes: [(u32, &dyn Arg, i32); 8] = [
        (1, &integers, sys::CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        (2, &integers, sys::CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        (1, &short, sys::CL_INVALID_IMAGE_SIZE),
        (2, &short, sys::CL_INVALID_IMAGE_SIZE),
        (3, &few_predictions, sys::CL_INVALID_BUFFER_SIZE),
        (4, &few_vectors, sys::CL_INVALID_BUFFER_SIZE),
        (4, NULL, sys::CL_INVALID_KERNEL_ARGS),
        (5, &few_residuals, sys::CL_INVALID_BUFFER_SIZE),
    ];
    for (index, argument, error) in changes {
        check(argument.set(kernel.set_args(&good), index));
        assert_eq!(kernel.enqueue(None, &[20, 16], None), error, "argument {index}");
    }
    kernel.set_args(&good);
    assert_eq!(kernel.enqueue(None, &[20], None), sys::CL_INVALID_WORK_DIMENSION);
    assert_eq!(kernel.enqueue(None, &[20, 16, 1], None), sys::CL_INVALID_WORK_DIMENSION);
    assert_eq!(kernel.enqueue(None, &[20, 16], Some(&[1, 1])), sys::CL_INVALID_WORK_GROUP_SIZE);
    for (offset, size) in [([1, 0], [20, 16]), ([usize::MAX; 2], [2, 2]), ([0; 2], [usize::MAX; 2])]
    {
        assert_eq!(kernel.enqueue(Some(&offset), &size, None), sys::CL_INVALID_IMAGE_SIZE);
    }
    check(kernel.enqueue(None, &[0, 16], None));
    assert_eq!(whole.read(), [7; 64]);

    check(kernel.enqueue(None, &[20, 16], None));
    let written = whole.read();
    assert_eq!((&written[..12], &written[32..]), (&[0; 12][..], &[7; 32][..]));
}

#[test]
fn shared_memory_needs_room_from_the_pointer_on() {
    let Some(cl) = svm::session() else { return };
    let (kernel, settings) = (kernel(&cl), accelerator(&cl, [1, 0, 0, RADIUS_2]));
    let image = Frame::noise([16, 16], 5).upload(&cl);
    let start = svm::allocate(&cl, &[7; 6]);
    for (skipped, status) in [(3, sys::CL_INVALID_BUFFER_SIZE), (2, sys::CL_SUCCESS)] {
        let vectors = svm::Shared(start.wrapping_add(skipped));
        kernel.set_args(&[&settings.raw().addr(), &image, &image, NULL, &vectors, NULL]);
        assert_eq!(kernel.enqueue(None, &[16, 16], None), status);
    }
    assert_eq!(svm::read(&cl, start, 6), [7, 7, 0, 0, 0, 0]);
}

#[test]
fn an_accelerator_is_checked_and_described() {
    let cl = Session::new();
    let error = |kind, words: &[u32]| try_accelerator(&cl, kind, words).err();
    assert_eq!(error(1, &[0; 4]), Some(sys::CL_INVALID_ACCELERATOR_TYPE_INTEL));
    for words in [&[0; 3][..], &[0; 5], &[3, 0, 0, 0], &[0, 3, 0, 0], &[0, 0, 2, 0], &[0, 0, 0, 2]]
    {
        assert_eq!(error(0, words), Some(sys::CL_INVALID_ACCELERATOR_DESCRIPTOR_INTEL));
    }

    type Describe = unsafe extern "C" fn(*mut c_void, u32, usize, *mut c_void, *mut usize) -> i32;
    let made = accelerator(&cl, [2, 1, 1, RADIUS_16_12]);
    let (handle, describe) =
        (made.raw(), unsafe { extension::<Describe>(c"clGetAcceleratorInfoINTEL") });
    let query = |name| move |n, p, size| unsafe { describe(handle, name, n, p, size) };
    assert_eq!(raw::list::<u32>(query(sys::CL_ACCELERATOR_DESCRIPTOR_INTEL)), [2, 1, 1, 5]);
    assert_eq!(raw::value::<u32>(query(sys::CL_ACCELERATOR_REFERENCE_COUNT_INTEL)), 1);
    assert_eq!(raw::value::<u32>(query(sys::CL_ACCELERATOR_TYPE_INTEL)), 0);
    assert_eq!(raw::value::<usize>(query(sys::CL_ACCELERATOR_CONTEXT_INTEL)), cl.context().addr());
    assert_eq!(query(0)(0, null_mut(), null_mut()), sys::CL_INVALID_VALUE);

    let kernel = kernel(&cl);
    let foreign = accelerator(&Session::new(), [0; 4]);
    assert_eq!([0u32; 4].set(&kernel, 0), sys::CL_INVALID_ARG_SIZE);
    assert_eq!(cl.zeros::<u8>(4).set(&kernel, 0), sys::CL_INVALID_ACCELERATOR_INTEL);
    assert_eq!(foreign.raw().addr().set(&kernel, 0), sys::CL_INVALID_CONTEXT);
    let status = unsafe { sys::clSetKernelArg(kernel.raw(), 0, size_of::<usize>(), null()) };
    assert_eq!(status, sys::CL_INVALID_ACCELERATOR_INTEL);
}

#[test]
fn a_built_in_program_has_no_source_and_is_not_built() {
    let cl = Session::new();
    assert_eq!(cl.device_text(sys::CL_DEVICE_BUILT_IN_KERNELS), NAME);
    for names in [c"", c"block_motion_estimate", c"block_motion_estimate_intel;other"] {
        assert_eq!(try_program(&cl, names).err(), Some(sys::CL_INVALID_VALUE));
    }
    let program = try_program(&cl, c"block_motion_estimate_intel; block_motion_estimate_intel");
    let program = program.unwrap();
    let handle = program.raw();
    let query = |name| move |n, p, size| unsafe { sys::clGetProgramInfo(handle, name, n, p, size) };
    assert_eq!(raw::text(query(sys::CL_PROGRAM_KERNEL_NAMES)), NAME);
    assert_eq!(raw::text(query(sys::CL_PROGRAM_SOURCE)), "");
    assert_eq!(raw::value::<usize>(query(sys::CL_PROGRAM_BINARY_SIZES)), 0);
    assert_eq!(program.build("").unwrap_err().status, sys::CL_INVALID_OPERATION);
    assert_eq!(program.compile("", &[]), sys::CL_INVALID_OPERATION);
    assert_eq!(cl.link(&[&program], "").1, sys::CL_INVALID_OPERATION);

    let kernel = program.kernel(NAME);
    let largest = raw::list::<usize>(|n, p, size| unsafe {
        let name = sys::CL_KERNEL_GLOBAL_WORK_SIZE;
        sys::clGetKernelWorkGroupInfo(kernel.raw(), device(), name, n, p, size)
    });
    let limits = [sys::CL_DEVICE_IMAGE2D_MAX_WIDTH, sys::CL_DEVICE_IMAGE2D_MAX_HEIGHT];
    assert_eq!(largest[..2], limits.map(|name| cl.device_value::<usize>(name)));
    let type_name = raw::text(|n, p, size| unsafe {
        sys::clGetKernelArgInfo(kernel.raw(), 0, sys::CL_KERNEL_ARG_TYPE_NAME, n, p, size)
    });
    assert_eq!(type_name, "accelerator_intel_t");
}

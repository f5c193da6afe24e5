//! Reads through samplers: every addressing mode and filter, inside the image and far outside.

use cruller_utests::{Kernel, Sampler, Session, Shape, sys};

use super::format::Format;
use super::{D2, KINDS, Kind};
use crate::support::pairs;

const SAMPLES: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Addressing {
    None,
    ClampToEdge,
    Clamp,
    Repeat,
    MirroredRepeat,
}

#[derive(Clone, Copy, Debug)]
struct Mode {
    normalized: bool,
    addressing: Addressing,
    linear: bool,
}

impl Mode {
    /// Every mode whose results are defined.
    fn all() -> impl Iterator<Item = Self> {
        use Addressing::*;
        let both = [None, ClampToEdge, Clamp].into_iter().flat_map(|a| [(false, a), (true, a)]);
        both.chain([(true, Repeat), (true, MirroredRepeat)]).flat_map(|(normalized, addressing)| {
            [false, true].map(|linear| Self { normalized, addressing, linear })
        })
    }

    /// The addressing mode on the host and in OpenCL C.
    fn addressing(self) -> (u32, &'static str) {
        match self.addressing {
            Addressing::None => (sys::CL_ADDRESS_NONE, "NONE"),
            Addressing::ClampToEdge => (sys::CL_ADDRESS_CLAMP_TO_EDGE, "CLAMP_TO_EDGE"),
            Addressing::Clamp => (sys::CL_ADDRESS_CLAMP, "CLAMP"),
            Addressing::Repeat => (sys::CL_ADDRESS_REPEAT, "REPEAT"),
            Addressing::MirroredRepeat => (sys::CL_ADDRESS_MIRRORED_REPEAT, "MIRRORED_REPEAT"),
        }
    }

    fn sampler(self, cl: &Session) -> Sampler {
        let filter = if self.linear { sys::CL_FILTER_LINEAR } else { sys::CL_FILTER_NEAREST };
        cl.sampler(self.normalized, self.addressing().0, filter)
    }

    fn literal(self) -> String {
        format!(
            "CLK_NORMALIZED_COORDS_{} | CLK_ADDRESS_{} | CLK_FILTER_{}",
            if self.normalized { "TRUE" } else { "FALSE" },
            self.addressing().1,
            if self.linear { "LINEAR" } else { "NEAREST" },
        )
    }

    /// The texel that an index stands for along an axis, or `None` for the border.
    fn wrap(self, index: i64, size: i64) -> Option<i64> {
        match self.addressing {
            Addressing::None | Addressing::ClampToEdge => Some(index.clamp(0, size - 1)),
            Addressing::Clamp => (0..size).contains(&index).then_some(index),
            Addressing::Repeat => Some(index.rem_euclid(size)),
            Addressing::MirroredRepeat => {
                let folded = index.rem_euclid(2 * size);
                Some(folded.min(2 * size - 1 - folded))
            }
        }
    }

    /// The texels along an axis that an unnormalised coordinate reads, with their weights.
    fn taps(self, u: f64, size: i64) -> Vec<(Option<i64>, f64)> {
        if !self.linear {
            return vec![(self.wrap(u.floor() as i64, size), 1.0)];
        }
        let (first, weight) = ((u - 0.5).floor() as i64, (u - 0.5).rem_euclid(1.0));
        vec![(self.wrap(first, size), 1.0 - weight), (self.wrap(first + 1, size), weight)]
    }
}

/// One way to call `read_image` with a sampler.
#[derive(Clone, Copy)]
struct Read {
    kind: Kind,
    format: Format,
    /// Whether the coordinates are integers.
    integer: bool,
}

impl Read {
    fn new(kind: Kind, order: u32, ty: u32) -> Self {
        Self { kind, format: Format::new(order, ty), integer: false }
    }

    /// A kernel that reads with its sampler argument, or with `literal` instead.
    fn kernel(self, cl: &Session, literal: Option<Mode>) -> Kernel {
        let (Kind { name, swizzle, .. }, (suffix, scalar)) = (self.kind, self.format.access());
        let source = format!(
            "kernel void test(read_only {name} image, sampler_t passed, global const float4 *points,
                              global {scalar}4 *colours) {{
                const sampler_t sampler = {};
                size_t i = get_global_id(0);
                colours[i] = read_image{suffix}(image, sampler, {}(points[i]).{swizzle});
            }}",
            literal.map_or("passed".into(), Mode::literal),
            if self.integer { "convert_int4" } else { "" },
        );
        cl.build(source, "").kernel("test")
    }

    /// Unnormalised coordinates. Where rounding could decide the texel, they keep off its edges.
    fn points(self, mode: Mode) -> Vec<[f64; 3]> {
        let mut random = fastrand::Rng::with_seed(18);
        let sizes = self.kind.shape.region().map(|size| size as i32);
        let mut coordinate = |axis: usize| {
            let size = sizes[axis];
            let texel = match (mode.addressing, random.u8(..4)) {
                (Addressing::None, _) if axis < self.kind.axes => random.i32(1..size - 1),
                (_, 0) => random.i32(-3 * size..4 * size),
                (_, 1) => [-2, -1, 0, size - 1, size, size + 1][random.usize(..6)],
                _ => random.i32(0..size),
            };
            let fraction = match random.u8(..4) {
                _ if self.integer => 0.0,
                // An array index is rounded to even.
                choice if axis >= self.kind.axes => f64::from(choice) / 4.0,
                0 if !mode.normalized => 0.0,
                _ => f64::from(random.u16(32..992)) / 1024.0,
            };
            f64::from(texel) + fraction
        };
        Vec::from_iter((0..SAMPLES).map(|_| [0, 1, 2].map(&mut coordinate)))
    }

    /// The exact colour at a point.
    fn sample(self, texels: &[u8], mode: Mode, point: [f64; 3]) -> [f64; 4] {
        let sizes = self.kind.shape.region().map(|size| size as i64);
        let mut taps = vec![(Some(0), 1.0)];
        for axis in (0..3).rev() {
            let (u, size) = (point[axis], sizes[axis]);
            let layer = (Some((u.round_ties_even() as i64).clamp(0, size - 1)), 1.0);
            let along = if axis < self.kind.axes { mode.taps(u, size) } else { vec![layer] };
            taps = Vec::from_iter(taps.iter().flat_map(|&(outer, weight)| {
                along.iter().map(move |&(inner, share)| {
                    (outer.zip(inner).map(|(outer, inner)| outer * size + inner), weight * share)
                })
            }));
        }
        let bytes = self.format.texel_bytes();
        taps.into_iter().fold([0.0; 4], |sum, (index, weight)| {
            let texel = index.map_or(&[0; 16][..], |index| &texels[index as usize * bytes..]);
            let colour = self.format.colour(&texel[..bytes]);
            [0, 1, 2, 3].map(|i| sum[i] + weight * colour[i])
        })
    }

    fn check(self, cl: &Session, kernel: &Kernel, mode: Mode) {
        let Self { kind, format, .. } = self;
        let (texels, points) = (format.random_texels(kind.texel_count()), self.points(mode));
        let sizes = kind.shape.region();
        let given = Vec::from_iter(points.iter().map(|point| {
            let scale =
                |axis: usize| if mode.normalized && axis < kind.axes { sizes[axis] } else { 1 };
            let [x, y, z] = [0, 1, 2].map(|axis| (point[axis] / scale(axis) as f64) as f32);
            [x, y, z, 0.0]
        }));
        let (image, out) =
            (cl.image(kind.shape, format.raw, &texels), cl.zeros::<[u32; 4]>(SAMPLES));
        kernel.run(&[&image, &mode.sampler(cl), &cl.buffer(&given), &out], &[SAMPLES], None);

        // A GPU keeps 8 bits of each weight. On a CPU only the coordinates, which are below 256,
        // are rounded, a few times. Neighbouring texels differ by at most 2.
        let weight_error = if cl.is_gpu() { 2f64.powi(-8) } else { 2f64.powi(-15) };
        let filter_error = if mode.linear { 2.0 * weight_error * kind.axes as f64 } else { 0.0 };
        for (point, got) in points.into_iter().zip(out.read()) {
            let (got, expected) =
                (got.map(|bits| format.component(bits)), self.sample(&texels, mode, point));
            let close = (0..4).all(|i| {
                (got[i] - expected[i]).abs() <= filter_error + format.read_tolerance(expected[i])
            });
            assert!(
                close,
                "{} {format:x?} {mode:?} at {point:?}: {got:?}, not {expected:?}",
                kind.name
            );
        }
    }
}

fn sampled_kinds() -> impl Iterator<Item = Kind> {
    KINDS.into_iter().filter(|kind| !matches!(kind.shape, Shape::D1Buffer(_)))
}

#[test]
fn every_mode_on_every_type_of_image() {
    let cl = Session::new();
    for kind in sampled_kinds() {
        let read = Read::new(kind, sys::CL_RGBA, sys::CL_FLOAT);
        let kernel = read.kernel(&cl, None);
        Mode::all().for_each(|mode| read.check(&cl, &kernel, mode));
    }
}

#[test]
fn every_mode_as_a_literal() {
    let cl = Session::new();
    let read = Read::new(D2, sys::CL_RGBA, sys::CL_UNORM_INT8);
    Mode::all().for_each(|mode| read.check(&cl, &read.kernel(&cl, Some(mode)), mode));
}

#[test]
fn integer_coordinates() {
    let cl = Session::new();
    for kind in sampled_kinds() {
        let read = Read { integer: true, ..Read::new(kind, sys::CL_RGBA, sys::CL_SIGNED_INT16) };
        let kernel = read.kernel(&cl, None);
        let modes = Mode::all().filter(|mode| !mode.normalized && !mode.linear);
        modes.for_each(|mode| read.check(&cl, &kernel, mode));
    }
}

#[test]
fn the_border_and_filtering_in_every_format() {
    let cl = Session::new();
    let formats = Format::supported(&cl, sys::CL_MEM_READ_ONLY);
    for suffix in ["f", "i", "ui"] {
        let formats = formats.iter().filter(|format| format.access().0 == suffix);
        let reads =
            Vec::from_iter(formats.map(|&format| Read { kind: D2, format, integer: false }));
        let kernel = reads[0].kernel(&cl, None);
        let mode = Mode { normalized: false, addressing: Addressing::Clamp, linear: suffix == "f" };
        reads.into_iter().for_each(|read| read.check(&cl, &kernel, mode));
    }
}

/// Gen7 cannot sample these, so its kernels find the texel themselves.
#[test]
fn the_border_of_every_type_of_integer_image() {
    let cl = Session::new();
    for kind in sampled_kinds() {
        let read = Read::new(kind, sys::CL_RG, sys::CL_UNSIGNED_INT8);
        let kernel = read.kernel(&cl, None);
        for mode in Mode::all().filter(|mode| !mode.linear) {
            read.check(&cl, &kernel, mode);
            if mode.addressing == Addressing::Clamp {
                read.check(&cl, &read.kernel(&cl, Some(mode)), mode);
            }
        }
    }
}

#[test]
fn a_coordinate_just_below_zero_reads_the_border() {
    let cl = Session::new();
    let mode = Mode { normalized: false, addressing: Addressing::Clamp, linear: false };
    let below = -(2f32.powi(-22));
    let points = cl.buffer(&[
        [0.0; 4],
        [below, 0.0, 0.0, 0.0],
        [0.0, below, 0.0, 0.0],
        [0.0, 0.0, below, 0.0],
    ]);
    for kind in sampled_kinds() {
        for ty in [sys::CL_FLOAT, sys::CL_SIGNED_INT32] {
            let read = Read::new(kind, sys::CL_R, ty);
            let texels = vec![1f32.to_bits(); kind.texel_count()];
            let (image, out) =
                (cl.image(kind.shape, read.format.raw, &texels), cl.zeros::<[u32; 4]>(4));
            for literal in [None, Some(mode)] {
                read.kernel(&cl, literal).run(
                    &[&image, &mode.sampler(&cl), &points, &out],
                    &[4],
                    None,
                );
                let is_border = Vec::from_iter(out.read().iter().map(|colour| colour[0] == 0));
                let expected = [false, true, kind.axes > 1, kind.axes > 2];
                assert_eq!(is_border, expected, "{} {ty:#x} {literal:?}", kind.name);
            }
        }
    }
}

#[test]
fn an_image_of_one_texel() {
    let cl = Session::new();
    let read = Read::new(Kind { shape: Shape::D2(1, 1), ..D2 }, sys::CL_RGBA, sys::CL_UNORM_INT8);
    let kernel = read.kernel(&cl, None);
    let modes = Mode::all().filter(|mode| mode.addressing != Addressing::None);
    modes.for_each(|mode| read.check(&cl, &kernel, mode));
}

/// Coordinates that overflow an integer still clamp. Those that are not numbers do no harm.
#[test]
fn wild_coordinates() {
    let far = [-3e38, -1e10, -3e9, 3e9, 1e10, 3e38];
    let points = pairs(&[&far[..], &[f32::NAN, f32::INFINITY]].concat());
    let given = Vec::from_iter(points.iter().map(|&[x, y]| [x, y, 0.0, 0.0]));
    let cl = Session::new();
    let read = Read::new(Kind { shape: Shape::D2(2, 2), ..D2 }, sys::CL_R, sys::CL_FLOAT);
    let kernel = read.kernel(&cl, None);
    let image = cl.image(read.kind.shape, read.format.raw, &[1f32, 2.0, 3.0, 4.0]);
    let (given, out) = (cl.buffer(&given), cl.zeros::<[f32; 4]>(points.len()));
    for mode in Mode::all() {
        kernel.run(&[&image, &mode.sampler(&cl), &given, &out], &[points.len()], None);
        for (&[x, y], got) in points.iter().zip(out.read()) {
            let expected = match mode.addressing {
                _ if !(far.contains(&x) && far.contains(&y)) => continue,
                // Scaling the largest by the image's size gives infinity.
                _ if mode.normalized && x.abs().max(y.abs()) > 1e38 => continue,
                Addressing::ClampToEdge => 1 + u8::from(x > 0.0) + 2 * u8::from(y > 0.0),
                Addressing::Clamp => 0,
                _ => continue,
            };
            assert_eq!(got[0], f32::from(expected), "{mode:?} at {x:e}, {y:e}");
        }
    }
}

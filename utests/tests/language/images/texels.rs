//! Reads and writes of single texels in every format and type of image, and the image queries.

use std::collections::HashMap;

use cruller_utests::{Program, Session, Shape, sys};

use super::format::{Encoding, Format};
use super::{D2, KINDS, Kind};
use crate::support::noise;

/// Builds a kernel with the given image parameter and statement, once for each type of colour.
struct Programs<'a> {
    cl: &'a Session,
    kind: Kind,
    built: HashMap<String, Program>,
}

impl<'a> Programs<'a> {
    fn new(cl: &'a Session, kind: Kind) -> Self {
        Self { cl, kind, built: HashMap::new() }
    }

    /// Runs `statement` on each texel of an image, and returns the texels and colours afterwards.
    fn run(
        &mut self,
        (access, statement): (&str, &str),
        format: Format,
        texels: &[u8],
        colours: &[[u32; 4]],
    ) -> (Vec<u8>, Vec<[u32; 4]>) {
        let (Kind { shape, name, swizzle, .. }, (_, scalar)) = (self.kind, format.access());
        let source = format!(
            "kernel void test({access} {name} image, global {scalar}4 *colours) {{
                int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
                int i = (at.z * get_global_size(1) + at.y) * get_global_size(0) + at.x;
                {}
            }}",
            statement.replace("AT", &format!("at.{swizzle}"))
        );
        let program = self.built.entry(source).or_insert_with_key(|text| self.cl.build(text, ""));
        let (image, colours) = (self.cl.image(shape, format.raw, texels), self.cl.buffer(colours));
        program.kernel("test").run(&[&image, &colours], &shape.region(), None);
        (image.read(), colours.read())
    }

    fn check_reads(&mut self, format: Format) {
        let count = self.kind.texel_count();
        let texels = format.random_texels(count);
        let statement = format!("colours[i] = read_image{}(image, AT);", format.access().0);
        let (_, got) = self.run(("read_only", &statement), format, &texels, &vec![[7; 4]; count]);
        for (index, (texel, got)) in texels.chunks(format.texel_bytes()).zip(got).enumerate() {
            let (got, expected) = (got.map(|bits| format.component(bits)), format.colour(texel));
            let close =
                (0..4).all(|i| (got[i] - expected[i]).abs() <= format.read_tolerance(expected[i]));
            assert!(
                close,
                "{} {format:x?}: texel {index} is {got:?}, not {expected:?}",
                self.kind.name
            );
        }
    }

    /// One texel in five is not written. Some colours are beyond the format's range.
    fn check_writes(&mut self, format: Format) {
        let count = self.kind.texel_count();
        let before = format.random_texels(count);
        let colours = Vec::from_iter(noise::<[u32; 4]>(17, count).into_iter().map(|colour| {
            colour.map(|bits| match format.encoding {
                Encoding::Unsigned => bits >> (bits & 31),
                Encoding::Signed => (bits as i32 >> (bits & 31)) as u32,
                _ => (bits as i32 as f32 / 1.7e9).to_bits(),
            })
        }));
        let statement =
            format!("if (i % 5) write_image{}(image, AT, colours[i]);", format.access().0);
        let (after, _) = self.run(("write_only", &statement), format, &before, &colours);
        let channels = after.chunks(format.bytes).zip(before.chunks(format.bytes));
        for (index, (after, before)) in channels.enumerate() {
            let (texel, channel) =
                (index / format.components.len(), index % format.components.len());
            let value = format.component(colours[texel][format.components[channel]]);
            let (expected, tolerance) =
                if texel % 5 == 0 { (format.channel(before), 0.0) } else { stored(format, value) };
            let got = format.channel(after);
            assert!(
                (got - expected).abs() <= tolerance,
                "{} {format:x?}: channel {channel} of texel {texel} is {got}, not {expected}",
                self.kind.name
            );
        }
    }
}

/// What a channel holds after `value` is written to it, and by how much it may differ.
fn stored(format: Format, value: f64) -> (f64, f64) {
    let largest = format.largest();
    match format.encoding {
        Encoding::Unorm => (value.clamp(0.0, 1.0), 0.6 / largest),
        Encoding::Snorm => (value.clamp(-1.0, 1.0), 0.6 / largest),
        Encoding::Unsigned | Encoding::Signed => (value.clamp(-largest - 1.0, largest), 0.0),
        // A half may be rounded to nearest or towards zero.
        Encoding::Float if format.bytes == 2 => (value, value.abs().max(2f64.powi(-14)) / 1024.0),
        Encoding::Float => (value, 0.0),
    }
}

#[test]
fn reads_in_every_format() {
    let cl = Session::new();
    let mut programs = Programs::new(&cl, D2);
    Format::supported(&cl, sys::CL_MEM_READ_ONLY).into_iter().for_each(|f| programs.check_reads(f));
}

#[test]
fn writes_in_every_format() {
    let cl = Session::new();
    let mut programs = Programs::new(&cl, D2);
    Format::supported(&cl, sys::CL_MEM_WRITE_ONLY)
        .into_iter()
        .for_each(|f| programs.check_writes(f));
}

#[test]
fn every_type_of_image() {
    let cl = Session::new();
    let writes_3d = cl.device_text(sys::CL_DEVICE_EXTENSIONS).contains("cl_khr_3d_image_writes");
    for kind in KINDS {
        let mut programs = Programs::new(&cl, kind);
        for ty in [sys::CL_UNORM_INT8, sys::CL_SIGNED_INT16, sys::CL_FLOAT] {
            programs.check_reads(Format::new(sys::CL_RGBA, ty));
            if kind.axes < 3 || writes_3d {
                programs.check_writes(Format::new(sys::CL_RGBA, ty));
            }
        }
    }
}

#[test]
fn queries() {
    let source = "
        int2 size_of(read_only image2d_t image) { return get_image_dim(image); }
        kernel void test(read_only image1d_t a, read_only image1d_buffer_t b,
                         write_only image1d_array_t c, read_only image2d_t d,
                         write_only image2d_t e, read_only image2d_array_t f,
                         read_only image3d_t g, global int16 *out) {
            out[0] = (int16)(get_image_width(a), get_image_width(b), get_image_width(c),
                (int)get_image_array_size(c), size_of(d), get_image_width(e), get_image_height(e),
                get_image_dim(f), (int)get_image_array_size(f),
                get_image_dim(g), get_image_depth(g));
            out[1].lo.lo = (int4)(get_image_channel_order(d), get_image_channel_data_type(d),
                get_image_channel_order(e), get_image_channel_data_type(e));
        }";
    let cl = Session::new();
    let (kernel, out) = (cl.build(source, "").kernel("test"), cl.zeros::<u32>(32));
    let formats = [(sys::CL_BGRA, sys::CL_UNORM_INT8), (sys::CL_RGBA, sys::CL_SIGNED_INT8)];
    let image = |shape: Shape, format: usize| {
        cl.image(shape, formats[format], &vec![0u32; shape.region().iter().product()])
    };
    let [a, b, c, _, f, g] = KINDS.map(|kind| image(kind.shape, 1));
    // The same kernel again with other images: nothing may be kept from the launch before.
    for (width, height, format) in [(640, 3, 0), (1, 129, 1)] {
        let d = image(Shape::D2(width as usize, height as usize), format);
        let e = image(Shape::D2(height as usize, 2), 1 - format);
        kernel.run(&[&a, &b, &c, &d, &e, &f, &g, &out], &[1], None);
        let (got, [d, e]) = (out.read(), [formats[format], formats[1 - format]]);
        assert_eq!(got[..16], [37, 333, 19, 3, width, height, height, 2, 11, 5, 3, 7, 5, 6, 0, 6]);
        assert_eq!(got[16..20], [d.0, d.1, e.0, e.1]);
    }
}

//! Intel's block reads and writes of buffers and images, and its media blocks.

use cruller_utests::{Buffer, Image, Session, Shape, sys};

use crate::intel::sizes;
use crate::{has, session_with};

const EXTENSIONS: [&str; 3] =
    ["cl_intel_subgroups_char", "cl_intel_subgroups_short", "cl_intel_media_block_io"];

/// Each group is two sub-groups, one above the other.
const SUB_GROUPS: usize = 2;
/// The bytes that each sub-group has for each case in a buffer.
const SLOT: usize = 32 * 32 + 32;

/// What a work-item reads or writes at once.
#[derive(Clone, Copy, Debug)]
struct Data {
    bytes: usize,
    count: usize,
}

impl Data {
    /// Intel's driver has no blocks of 16 words.
    fn all(cl: &Session) -> Vec<Self> {
        let is_cruller = cl.device_text(sys::CL_DEVICE_VERSION).contains("Cruller");
        let counts = |bytes| [1, 2, 4, 8, 16].map(|count| Self { bytes, count });
        let most = if is_cruller { 32 } else { 16 };
        let exists = |it: &Self| it.count < 16 || it.bytes * it.count <= most;
        [1, 2, 4].into_iter().flat_map(counts).filter(exists).collect()
    }

    fn element(self) -> &'static str {
        ["uchar", "ushort", "uint"][self.bytes.ilog2() as usize]
    }

    fn with_count(self, stem: &str) -> String {
        if self.count == 1 { stem.into() } else { format!("{stem}{}", self.count) }
    }

    fn suffix(self) -> String {
        self.with_count(["_uc", "_us", "_ui"][self.bytes.ilog2() as usize])
    }

    /// A work-item's data in the slot at `slot`, where each has its components side by side.
    fn own(self, slot: &str) -> String {
        format!("((global {} *)({slot}))[lane]", self.with_count(self.element()))
    }

    /// For each byte of a sub-group's data: its place in such a slot, and in the block.
    fn places(self, lanes: usize) -> impl Iterator<Item = (usize, usize)> {
        (0..lanes * self.count * self.bytes).map(move |at| {
            let (element, byte) = (at / self.bytes, at % self.bytes);
            let (lane, component) = (element / self.count, element % self.count);
            (at, (component * lanes + lane) * self.bytes + byte)
        })
    }
}

/// Intel's driver lists a size of 32, but has no blocks for it.
fn block_sizes(cl: &Session) -> Vec<usize> {
    sizes(cl).into_iter().filter(|&size| size <= 16 || !cl.is_gpu()).collect()
}

fn noise(length: usize, seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| random.u8(..)).collect()
}

/// Runs `statements`, which see `lane`, `team`, and the team's slot for case `n` as `SLOT(p, n)`.
fn run(cl: &Session, lanes: usize, statements: &str, args: [(&str, &dyn cruller_utests::Arg); 2]) {
    let [(first, a), (second, b)] = args;
    let source = format!(
        "#define SLOT(p, n) (p + (n * {SUB_GROUPS} + team) * {SLOT})
        __attribute__((intel_reqd_sub_group_size({lanes}))) kernel void k({first}, {second}) {{
            int lane = get_local_id(0), team = get_local_id(1);
            {statements}
        }}"
    );
    let (options, size) =
        (if first.contains("read_write") { crate::OPTIONS } else { "" }, [lanes, SUB_GROUPS]);
    cl.build(source, options).kernel("k").run(&[a, b], &size, Some(&size));
}

fn slots(cl: &Session, cases: usize, seed: u64) -> (Buffer<u8>, Vec<u8>) {
    let bytes = noise(cases * SUB_GROUPS * SLOT, seed);
    (cl.buffer(&bytes), bytes)
}

#[track_caller]
fn assert_same(got: &[u8], expected: &[u8], what: impl Fn(usize) -> String) {
    if let Some(at) = got.iter().zip(expected).position(|(got, expected)| got != expected) {
        panic!("byte {at} is {}, not {}: {}", got[at], expected[at], what(at));
    }
}

/// A read is aligned to 4 bytes and a write to 16, and to no more.
#[test]
fn buffers() {
    let Some(cl) = session_with(&EXTENSIONS) else { return };
    let all = Data::all(&cl);
    for lanes in block_sizes(&cl) {
        let (from, source) = slots(&cl, 2 * all.len(), 1);
        let (to, mut expected) = slots(&cl, 2 * all.len(), 2);
        let mut statements = String::new();
        for (data, [read, write]) in all.iter().zip((0..).map(|n| [2 * n, 2 * n + 1])) {
            // Those of `uint` have a second name.
            let plain = data.bytes == 4 && lanes == 8;
            let suffix = if plain { data.with_count("") } else { data.suffix() };
            let pointer = format!("(global {} *)", data.element());
            statements += &format!(
                "{} = intel_sub_group_block_read{suffix}({pointer}(SLOT(from, {read}) + 4));
                intel_sub_group_block_write{suffix}({pointer}(SLOT(to, {write}) + 16), {});",
                data.own(&format!("SLOT(to, {read})")),
                data.own(&format!("SLOT(from, {write})")),
            );
            for team in 0..SUB_GROUPS {
                let [read, write] = [read, write].map(|n| (n * SUB_GROUPS + team) * SLOT);
                for (own, in_block) in data.places(lanes) {
                    expected[read + own] = source[read + 4 + in_block];
                    expected[write + 16 + in_block] = source[write + own];
                }
            }
        }
        run(&cl, lanes, &statements, [("global uchar *from", &from), ("global uchar *to", &to)]);
        let what = |at| format!("{:?} in {lanes} lanes", all[at / (2 * SUB_GROUPS * SLOT)]);
        assert_same(&to.read(), &expected, what);
    }
}

/// One call on an image.
#[derive(Clone, Copy, Debug)]
struct Call {
    data: Data,
    /// The first sub-group's first byte and row. The second's is [`TEAM_STEP`] bytes further on.
    corner: [isize; 2],
    /// A media block's width in bytes, and its height.
    media: Option<[usize; 2]>,
}

const ROW_BYTES: usize = 272;
const TEAM_STEP: isize = 132;

impl Call {
    /// A statement that moves data between `image` and the slot `n` of `buffer`.
    fn statement(self, n: usize, writes: bool) -> String {
        let (suffix, own) = (self.data.suffix(), self.data.own(&format!("SLOT(buffer, {n})")));
        let at = format!("(int2)({} + team * {TEAM_STEP}, {})", self.corner[0], self.corner[1]);
        let size = self.media.map(|[width, rows]| format!("{}, {rows}", width / self.data.bytes));
        match (size, writes) {
            (None, false) => format!("{own} = intel_sub_group_block_read{suffix}(image, {at});"),
            (None, true) => format!("intel_sub_group_block_write{suffix}(image, {at}, {own});"),
            (Some(size), false) => {
                format!("{own} = intel_sub_group_media_block_read{suffix}({at}, {size}, image);")
            }
            (Some(size), true) => {
                format!("intel_sub_group_media_block_write{suffix}({at}, {size}, {own}, image);")
            }
        }
    }

    /// For each byte that case `n` moves: its place in the buffer, and its byte and row.
    fn places(self, n: usize, lanes: usize) -> impl Iterator<Item = (usize, [isize; 2])> {
        let [width, rows] = self.media.unwrap_or([lanes * self.data.bytes, self.data.count]);
        // SPV_INTEL_media_block_io says so, and Intel's driver does it.
        let pitch = width.next_power_of_two();
        (0..SUB_GROUPS).flat_map(move |team| {
            let [x, y] = [self.corner[0] + team as isize * TEAM_STEP, self.corner[1]];
            let inside = self
                .data
                .places(lanes)
                .filter(move |place| place.1 % pitch < width && place.1 < pitch * rows);
            inside.map(move |(own, at)| {
                let place = [x + (at % pitch) as isize, y + (at / pitch) as isize];
                ((n * SUB_GROUPS + team) * SLOT + own, place)
            })
        })
    }
}

fn picture(cl: &Session, texel_bytes: usize, rows: usize) -> (Image<u8>, Vec<u8>) {
    let order = [sys::CL_R, sys::CL_RG, sys::CL_RGBA][texel_bytes.ilog2() as usize];
    let (shape, bytes) = (Shape::D2(ROW_BYTES / texel_bytes, rows), noise(ROW_BYTES * rows, 3));
    (cl.image(shape, (order, sys::CL_UNORM_INT8), &bytes), bytes)
}

fn statements(calls: &[Call], writes: bool) -> String {
    calls.iter().enumerate().map(|(n, call)| call.statement(n, writes)).collect()
}

fn check_reads(cl: &Session, lanes: usize, texel_bytes: usize, access: &str, calls: &[Call]) {
    const ROWS: isize = 40;
    let ((image, texels), (buffer, _)) =
        (picture(cl, texel_bytes, ROWS as usize), slots(cl, calls.len(), 4));
    let args = [
        (&*format!("{access} image2d_t image"), &image as _),
        ("global uchar *buffer", &buffer as _),
    ];
    run(cl, lanes, &statements(calls, false), args);
    let (got, texel) = (buffer.read(), texel_bytes as isize);
    for (n, call) in calls.iter().enumerate() {
        for (at, [x, y]) in call.places(n, lanes) {
            let edge = (x - x.rem_euclid(texel)).clamp(0, ROW_BYTES as isize - texel);
            let nearest = y.clamp(0, ROWS - 1) * ROW_BYTES as isize + edge + x.rem_euclid(texel);
            assert_eq!(got[at], texels[nearest as usize], "{call:?} in {lanes} lanes at {x}, {y}");
        }
    }
}

/// The calls must not overlap.
fn check_writes(
    cl: &Session,
    lanes: usize,
    [texel_bytes, rows]: [usize; 2],
    access: &str,
    calls: &[Call],
) {
    let ((image, mut expected), (buffer, data)) =
        (picture(cl, texel_bytes, rows), slots(cl, calls.len(), 5));
    let args = [
        (&*format!("{access} image2d_t image"), &image as _),
        ("global uchar *buffer", &buffer as _),
    ];
    run(cl, lanes, &statements(calls, true), args);
    for (at, [x, y]) in calls.iter().enumerate().flat_map(|(n, call)| call.places(n, lanes)) {
        if (0..ROW_BYTES as isize).contains(&x) && (0..rows as isize).contains(&y) {
            expected[y as usize * ROW_BYTES + x as usize] = data[at];
        }
    }
    let what =
        |at| format!("at {}, {} in {lanes} lanes: {calls:?}", at % ROW_BYTES, at / ROW_BYTES);
    assert_same(&image.read(), &expected, what);
}

/// Puts `calls` one below the other, from above the image to below it, and checks them.
fn check_stacked_writes(
    cl: &Session,
    lanes: usize,
    texel_bytes: usize,
    access: &str,
    calls: &[Call],
) {
    let (mut calls, mut row) = (calls.to_vec(), -1);
    for call in &mut calls {
        call.corner[1] = row;
        row += call.media.map_or(call.data.count, |size| size[1]) as isize;
    }
    check_writes(cl, lanes, [texel_bytes, row as usize - 1], access, &calls);
}

/// A read may start at any byte. Both may cross any edge of an image of dwords.
#[test]
fn images() {
    let Some(cl) = session_with(&EXTENSIONS) else { return };
    let calls = |corners: &[[isize; 2]]| {
        let call = |(data, &corner)| Call { data, corner, media: None };
        Vec::from_iter(Data::all(&cl).into_iter().rev().zip(corners.iter().cycle()).map(call))
    };
    for lanes in block_sizes(&cl) {
        let corners = [[0, 0], [-8, -3], [136, 36], [5, 7]];
        check_reads(&cl, lanes, 4, "read_only", &calls(&corners));
        check_stacked_writes(&cl, lanes, 4, "write_only", &calls(&[[4, 0], [-4, 0], [136, 0]]));
    }
}

#[test]
fn read_write_images() {
    let Some(cl) = session_with(&EXTENSIONS) else { return };
    if has(&cl, "__opencl_c_read_write_images") {
        let calls = [Call { data: Data { bytes: 4, count: 4 }, corner: [8, 2], media: None }];
        check_reads(&cl, 8, 1, "read_write", &calls);
        check_writes(&cl, 8, [1, 9], "read_write", &calls);
    }
}

/// Gives the data of each type that can reach outside the image a `shape`, and checks it.
fn check_media(lanes: usize, texel_bytes: usize, mut shape: impl FnMut(usize) -> [usize; 2]) {
    let Some(cl) = session_with(&EXTENSIONS) else { return };
    let all = Data::all(&cl).into_iter().filter(|data| data.bytes >= texel_bytes);
    let corners = [[0, 0], [-8, -2], [128, 36]].into_iter().cycle();
    let call = |(data, corner): (Data, _)| Call {
        data,
        corner,
        media: Some(shape(lanes * data.count * data.bytes)),
    };
    let calls = Vec::from_iter(all.zip(corners).map(call));
    check_reads(&cl, lanes, texel_bytes, "read_only", &calls);
    check_stacked_writes(&cl, lanes, texel_bytes, "write_only", &calls);
}

/// The tallest regions of `widths` in turn that a sub-group's bytes fill, with `extra` rows more.
fn shapes(widths: &[usize], extra: usize) -> impl FnMut(usize) -> [usize; 2] {
    let mut widths = widths.iter().copied().cycle();
    move |bytes| {
        let width = widths.next().expect("there is a width").min(bytes);
        let pitch = width.next_power_of_two();
        [width, (bytes / pitch + extra).min(256 / pitch)]
    }
}

#[test]
fn media_blocks() {
    check_media(8, 1, shapes(&[4, 32, 8, 16], 0));
    check_media(16, 2, shapes(&[16, 4, 32], 0));
}

#[test]
fn media_blocks_with_padded_rows() {
    check_media(16, 1, shapes(&[12, 20, 24, 28], 0));
}

/// Intel's compiler refuses these, though the extension defines them.
#[test]
fn media_blocks_larger_than_the_data() {
    check_media(8, 2, shapes(&[12, 32, 4, 28], 3));
}

#[test]
fn a_gpu_refuses_a_media_block_of_no_fixed_size() {
    let Some(cl) = session_with(&EXTENSIONS).filter(Session::is_gpu) else { return };
    let source = "kernel void k(image2d_t image, global uint *p) {
        p[get_global_id(0)] = intel_sub_group_media_block_read_ui((int2)0, p[99], 1, image);
    }";
    let log = cl.try_build(source, "").err().expect("the build fails").log;
    assert!(log.contains("constant"), "{log}");
}

//! Cases for the driver's workarounds.

use cruller_hw::workaround::driver::*;
use cruller_utests::raw::check;
use cruller_utests::{Kernel, Local, Session, Shape, sys};

use crate::Case;

pub const CASES: &[Case] = &[
    Case::new(STALL_BEFORE_VFE_STATE, grow_the_curbe).failing_with(&["MEDIA_VFE_STATE"]),
    Case::new(FLUSH_BEFORE_BASE_ADDRESSES, change_programs).failing_with(&["STATE_BASE_ADDRESS"]),
    Case::new(FLUSH_BEFORE_L3_CHANGE, start_using_slm).failing_with(&["MI_LOAD_REGISTER_IMM"]),
    Case::new(RESERVE_L3_FOR_SLM, start_using_slm),
    Case::new(CLEAR_SLM, start_using_slm).judged_by(|lines| {
        let commands: Vec<_> = commands(lines).collect();
        let mut changes = commands.windows(2).filter(|it| it[1].contains("=0x7034")).peekable();
        changes.peek().is_some() && changes.all(|it| it[0].contains("protected_memory_disable"))
    }),
    Case::new(RESTORE_L3, start_using_slm).judged_by(ends_without_slm),
    Case::new(INVALIDATE_BEFORE_SAMPLING, sample_what_was_written),
    Case::new(FLUSH_WITH_EVERY_STALL, launch_twice).failing_with(&["PIPE_CONTROL"]),
    Case::new(STALL_BEFORE_POST_SYNC, profile).failing_with(&["post-sync"]),
    Case::new(FLUSH_AFTER_WALKER, launch_twice).failing_with(&["MEDIA_STATE_FLUSH"]),
    Case::new(SECOND_MEDIA_FLUSH, launch_twice).judged_by(|lines| {
        is_followed_by(lines, "GPGPU_WALKER", &["MEDIA_STATE_FLUSH", "MEDIA_STATE_FLUSH"])
    }),
    Case::new(CLEAR_CC_STATE, launch_twice).judged_by(|lines| {
        let mut before = commands(lines).take_while(|it| !it.starts_with("PIPELINE_SELECT"));
        before.any(|command| command == "3DSTATE_CC_STATE_POINTERS")
    }),
    Case::new(VFE_STATE_AFTER_SELECT, launch_twice)
        .judged_by(|lines| is_followed_by(lines, "PIPELINE_SELECT", &["MEDIA_VFE_STATE"])),
    // Bit 7 is the mode, and bit 23 its mask.
    Case::new(GPGPU_BARRIER_MODE, start_using_slm)
        .judged_by(|lines| last_write(lines, 0x731C) == Some(1 << 23)),
    Case::new(GENERAL_STATE_FOR_SLM, start_using_slm),
    Case::new(BOUND_DYNAMIC_STATE, sample_the_border),
    Case::new(TILED_NULL_SURFACE, read_a_null_buffer).judged_by(|lines| {
        let mut null = lines.iter().filter(|line| line.contains("surface_type=Null")).peekable();
        null.peek().is_some() && null.all(|line| line.contains("tiling="))
    }),
    Case::new(SPARSE_THREAD_SLOTS, use_private_memory).with_debug("spill").on_models(&[
        ("chv", "chv eus=12"),
        ("skl", "0x1926"),
        ("kbl", "0x5926"),
        ("cfl", "0x3ea5"),
    ]),
];

/// The commands among the lines of decoded batches, which give each one's address first.
fn commands<'a>(lines: &[&'a str]) -> impl Iterator<Item = &'a str> {
    lines.iter().filter_map(|line| Some(line.strip_prefix("cruller sim: 0x")?.split_once(": ")?.1))
}

/// Whether there is such a command, and `next` follow each one at once.
fn is_followed_by(lines: &[&str], command: &str, next: &[&str]) -> bool {
    let names: Vec<_> = commands(lines).filter_map(|it| it.split(' ').next()).collect();
    let mut rests = names.split(|&name| name == command).skip(1).peekable();
    rests.peek().is_some() && rests.all(|rest| rest.starts_with(next))
}

fn last_write(lines: &[&str], register: u32) -> Option<u32> {
    let prefix = format!("MI_LOAD_REGISTER_IMM register={register:#x}");
    let rest = commands(lines).filter_map(|command| command.strip_prefix(&prefix)).last()?;
    rest.strip_prefix(" data=").map_or(Some(0), |data| data.parse().ok())
}

/// Bit 0 of `L3CNTLREG2` enables it, and bit 27 of Haswell's `SCRATCH1` keeps atomics out.
fn ends_without_slm(lines: &[&str]) -> bool {
    last_write(lines, 0xB020).is_some_and(|value| value & 1 == 0)
        && last_write(lines, 0xB038).is_none_or(|value| value == 1 << 27)
}

const COUNT: &str = "kernel void count(global uint *p) { p[get_global_id(0)] += 1; }";

/// Launches each kernel over one group of its size, all in one batch.
fn in_one_batch(cl: &Session, launches: &[(&Kernel, usize)]) {
    cl.hold_back(|| {
        for &(kernel, size) in launches {
            check(kernel.enqueue(None, &[size], Some(&[size])));
        }
    });
}

fn count_twice(cl: &Session, second_size: usize) {
    let (kernel, data) = (cl.build(COUNT, "").kernel("count"), cl.zeros::<u32>(second_size));
    kernel.set_args(&[&data]);
    in_one_batch(cl, &[(&kernel, 8), (&kernel, second_size)]);
    assert!(data.read().into_iter().eq((0..second_size).map(|i| if i < 8 { 2 } else { 1 })));
}

fn launch_twice(cl: &Session) {
    count_twice(cl, 8);
}

fn grow_the_curbe(cl: &Session) {
    count_twice(cl, 128);
}

fn profile(cl: &Session) {
    launch_twice(&cl.with_queue(sys::CL_QUEUE_PROFILING_ENABLE));
}

fn change_programs(cl: &Session) {
    let data = cl.zeros::<u32>(8);
    let [first, second] = [(); 2].map(|()| cl.build(COUNT, "").kernel("count"));
    in_one_batch(cl, &[(first.set_args(&[&data]), 8), (second.set_args(&[&data]), 8)]);
    assert_eq!(data.read(), [2; 8]);
}

fn start_using_slm(cl: &Session) {
    let reverse = "
        kernel void reverse(global uint *p, local uint *shared) {
            shared[get_local_id(0)] = p[get_local_id(0)];
            barrier(CLK_LOCAL_MEM_FENCE);
            p[get_local_id(0)] = shared[31 - get_local_id(0)];
        }";
    let program = cl.build(format!("{COUNT}{reverse}"), "");
    let (count, reverse) = (program.kernel("count"), program.kernel("reverse"));
    let data = cl.buffer(&(0..32).collect::<Vec<u32>>());
    in_one_batch(
        cl,
        &[(count.set_args(&[&data]), 32), (reverse.set_args(&[&data, &Local(128)]), 32)],
    );
    assert!(data.read().into_iter().eq((1..=32).rev()));
}

fn sample_what_was_written(cl: &Session) {
    let source = "
        kernel void next(read_only image2d_t from, write_only image2d_t to) {
            int2 at = (int2)(get_global_id(0), 0);
            write_imageui(to, at, read_imageui(from, at) + 1);
        }";
    let program = cl.build(source, "");
    let [forth, back] = [(); 2].map(|()| program.kernel("next"));
    let format = (sys::CL_R, sys::CL_UNSIGNED_INT32);
    let [a, b] = [(); 2].map(|()| cl.image(Shape::D2(8, 1), format, &[0u32; 8]));
    let (forth, back) = (forth.set_args(&[&a, &b]), back.set_args(&[&b, &a]));
    in_one_batch(cl, &[(forth, 8), (back, 8), (forth, 8)]);
    assert_eq!(b.read(), [3; 8]);
}

fn sample_the_border(cl: &Session) {
    let source = "
        kernel void beside(global float4 *out, read_only image2d_t image) {
            *out = read_imagef(image, CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR, (float2)(-3, 0.5f));
        }";
    let image = cl.image(Shape::D2(1, 1), (sys::CL_RGBA, sys::CL_FLOAT), &[[5f32; 4]]);
    let out = cl.buffer(&[9f32; 4]);
    cl.build(source, "").kernel("beside").run(&[&out, &image], &[1], None);
    assert_eq!(out.read(), [0.0; 4]);
}

fn read_a_null_buffer(cl: &Session) {
    let source = "
        kernel void peek(global uint *out, global uint *null) {
            out[get_global_id(0)] = null[get_global_id(0)];
        }";
    let out = cl.buffer(&[7u32; 8]);
    cl.build(source, "").kernel("peek").run(&[&out, &0usize], &[8], None);
    assert_eq!(out.read(), [0; 8]);
}

fn use_private_memory(cl: &Session) {
    let source = "
        kernel void pick(global uint *out) {
            volatile uint own[96];
            for (uint i = 0; i < 96; i += 32) own[i] = get_global_id(0) + i;
            // Each thread of a group needs a slot of its own to get past this.
            barrier(CLK_GLOBAL_MEM_FENCE);
            out[get_global_id(0)] = own[get_global_id(0) % 3 * 32];
        }";
    let out = cl.zeros::<u32>(512);
    cl.build(source, "").kernel("pick").run(&[&out], &[512], Some(&[256]));
    assert!(out.read().into_iter().eq((0..512).map(|id| id + id % 3 * 32)));
}

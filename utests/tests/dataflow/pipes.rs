//! Pipes.

use std::ptr::{null, null_mut};
use std::thread;

use cruller_utests::raw::{self, Owned, try_create};
use cruller_utests::{Arg, Session, sys};

use crate::{OPTIONS, arg, both_forms};

fn try_pipe(cl: &Session, flags: u64, packet_bytes: u32, packets: u32) -> Result<Owned, i32> {
    try_create(|e| unsafe {
        sys::clCreatePipe(cl.context(), flags, packet_bytes, packets, null(), e)
    })
    .map(|pipe| unsafe { Owned::new(pipe, sys::clReleaseMemObject) })
}

fn pipe(cl: &Session, packet_bytes: u32, packets: u32) -> Owned {
    try_pipe(cl, 0, packet_bytes, packets).unwrap()
}

fn sorted(mut numbers: Vec<i32>) -> Vec<i32> {
    numbers.sort_unstable();
    numbers
}

const SINGLES: &str = "
    kernel void put(write_only pipe int p, int first, global int *statuses) {
        int x = first + get_global_id(0);
        statuses[get_global_id(0)] = write_pipe(p, &x);
    }
    kernel void get(read_only pipe int p, global int *out) {
        if (read_pipe(p, out + get_global_id(0)) < 0) out[get_global_id(0)] = -1;
    }
    kernel void count(read_only pipe int p, global int *out) {
        out[0] = get_pipe_num_packets(p);
        out[1] = get_pipe_max_packets(p);
    }";

#[test]
fn a_pipe_takes_no_more_than_it_holds_and_gives_each_packet_once() {
    let cl = Session::new();
    for program in both_forms(&cl, SINGLES) {
        let (pipe, out) = (pipe(&cl, 4, 37), cl.zeros::<i32>(50));
        let count = || {
            program.kernel("count").run(&[&arg(&pipe), &out], &[1], None);
            [out.read()[0], out.read()[1]]
        };
        // The ring wraps round in the later turns.
        for first in [0, 100, 200] {
            program.kernel("put").run(&[&arg(&pipe), &first, &out], &[50], None);
            let written = (first..).zip(out.read()).filter(|it| it.1 == 0).map(|it| it.0);
            let expected: Vec<_> = [-1; 13].into_iter().chain(written).collect();
            assert_eq!(count(), [37, 37]);
            program.kernel("get").run(&[&arg(&pipe), &out], &[50], None);
            assert_eq!(sorted(out.read()), expected);
            assert_eq!(count(), [0, 37]);
        }
    }
}

#[test]
fn reservations_are_contiguous_and_keep_their_order() {
    let source = "
        typedef struct { char tag; short3 v; } Packet;
        kernel void put(write_only pipe Packet p, global int *out) {
            for (int n = 1; n <= 5; n++) {
                reserve_id_t id = reserve_write_pipe(p, n);
                out[n - 1] = is_valid_reserve_id(id);
                if (!is_valid_reserve_id(id)) continue;
                for (int i = n - 1; i >= 0; i--) {
                    Packet packet = {n, (short3)(0, 0, i)};
                    write_pipe(p, id, i, &packet);
                }
                commit_write_pipe(p, id);
            }
        }
        kernel void get(read_only pipe Packet p, global int *out) {
            local Packet packet;
            out[10] = is_valid_reserve_id(reserve_read_pipe(p, 11));
            reserve_id_t id = reserve_read_pipe(p, 10);
            for (int i = 0; i < 10; i++) {
                read_pipe(p, id, i, &packet);
                out[i] = 10 * packet.tag + packet.v.z;
            }
            commit_read_pipe(p, id);
        }";
    let cl = Session::new();
    for program in both_forms(&cl, source) {
        let (pipe, out) = (pipe(&cl, 16, 14), cl.buffer(&[9; 11]));
        program.kernel("put").run(&[&arg(&pipe), &out], &[1], None);
        assert_eq!(out.read()[..5], [1, 1, 1, 1, 0]);
        program.kernel("get").run(&[&arg(&pipe), &out], &[1], None);
        assert_eq!(out.read(), [10, 20, 21, 30, 31, 32, 40, 41, 42, 43, 0]);
    }
}

#[test]
fn a_group_or_sub_group_reserves_as_one() {
    let cl = Session::new();
    for (group, size, id) in [
        ("work_group", "get_local_size(0)", "get_local_id(0)"),
        ("sub_group", "get_sub_group_size()", "get_sub_group_local_id()"),
    ] {
        let source = format!(
            "#pragma OPENCL EXTENSION cl_khr_subgroups : enable
             kernel void put(write_only pipe int p) {{
                 int x = get_global_id(0) * 100 + {id};
                 reserve_id_t id = {group}_reserve_write_pipe(p, {size});
                 if (is_valid_reserve_id(id)) {{
                     write_pipe(p, id, {id}, &x);
                     {group}_commit_write_pipe(p, id);
                 }}
             }}
             kernel void drain(read_only pipe int p, global int *out) {{
                 while (read_pipe(p, out++) == 0);
             }}
             kernel void get(read_only pipe int p, global int *out) {{
                 reserve_id_t id = {group}_reserve_read_pipe(p, {size});
                 read_pipe(p, id, {id}, out + get_global_id(0));
                 {group}_commit_read_pipe(p, id);
             }}"
        );
        for program in both_forms(&cl, &source) {
            let (pipe, out) = (pipe(&cl, 4, 120), cl.zeros::<i32>(120));
            program.kernel("put").run(&[&arg(&pipe)], &[120], Some(&[40]));
            program.kernel("drain").run(&[&arg(&pipe), &out], &[1], None);
            let packets = out.read();
            assert!(packets.windows(2).all(|pair| pair[1] % 100 == 0 || pair[1] == pair[0] + 101));
            assert!(sorted(packets.clone()).iter().map(|x| x / 100).eq(0..120), "{group}");

            out.write(&[0; 120]);
            program.kernel("put").run(&[&arg(&pipe)], &[120], Some(&[40]));
            program.kernel("get").run(&[&arg(&pipe), &out], &[120], Some(&[40]));
            assert_eq!(sorted(out.read()), sorted(packets), "{group}");
        }
    }
}

#[test]
fn a_reader_on_another_queue_sees_only_whole_packets() {
    let cl = Session::new();
    let (pipe, other) = (pipe(&cl, 4, 4096), cl.with_queue(0));
    let (handle, statuses, out) = (arg(&pipe), cl.zeros::<i32>(256), other.zeros::<i32>(256));
    let (put, get) = (cl.build(SINGLES, OPTIONS), other.build(SINGLES, OPTIONS));
    let (put, get) = (put.kernel("put"), get.kernel("get"));
    let mut packets = Vec::new();
    let mut read = || {
        get.run(&[&handle, &out], &[256], None);
        packets.extend(out.read().into_iter().filter(|&x| x != -1));
    };
    for first in (1..4096).step_by(256) {
        put.run(&[&handle, &first, &statuses], &[256], None);
        raw::check(unsafe { sys::clFlush(cl.queue()) });
        thread::yield_now();
        read();
    }
    cl.finish();
    (0..16).for_each(|_| read());
    assert!(sorted(packets).into_iter().eq(1..=4096));
}

#[test]
fn a_type_larger_than_the_packets_touches_nothing() {
    let cl = Session::new();
    let (pipe, statuses) = (pipe(&cl, 2, 64), cl.zeros::<i32>(64));
    cl.build(SINGLES, OPTIONS).kernel("put").run(&[&arg(&pipe), &0, &statuses], &[64], None);
    assert!(statuses.read().iter().all(|&status| status < 0));
}

#[test]
fn the_null_reservation_is_not_valid() {
    let cl = Session::new();
    let source = "kernel void k(global int *p) {
                      reserve_id_t id = CLK_NULL_RESERVE_ID;
                      *p = is_valid_reserve_id(id);
                  }";
    let out = cl.buffer(&[7]);
    cl.build(source, OPTIONS).kernel("k").run(&[&out], &[1], None);
    assert_eq!(out.read(), [0]);
}

#[test]
fn a_pipe_describes_itself_and_is_no_buffer() {
    let cl = Session::new();
    let most: u32 = cl.device_value(sys::CL_DEVICE_PIPE_MAX_PACKET_SIZE);
    for (flags, packet_bytes, packets, error) in [
        (sys::CL_MEM_READ_ONLY, 4, 4, sys::CL_INVALID_VALUE),
        (0, 0, 4, sys::CL_INVALID_PIPE_SIZE),
        (0, 4, 0, sys::CL_INVALID_PIPE_SIZE),
        (0, most + 1, 4, sys::CL_INVALID_PIPE_SIZE),
        (0, most, u32::MAX, sys::CL_MEM_OBJECT_ALLOCATION_FAILURE),
    ] {
        assert_eq!(try_pipe(&cl, flags, packet_bytes, packets).err(), Some(error));
    }

    let (pipe, buffer) = (pipe(&cl, 12, 5), cl.zeros::<i32>(4));
    let info = |name| -> u32 {
        raw::value(|n, p, size| unsafe { sys::clGetPipeInfo(pipe.raw(), name, n, p, size) })
    };
    assert_eq!([sys::CL_PIPE_PACKET_SIZE, sys::CL_PIPE_MAX_PACKETS].map(info), [12, 5]);
    let kind: u32 = raw::value(|n, p, size| unsafe {
        sys::clGetMemObjectInfo(pipe.raw(), sys::CL_MEM_TYPE, n, p, size)
    });
    assert_eq!(kind, sys::CL_MEM_OBJECT_PIPE);

    let kernel = cl.build(SINGLES, OPTIONS).kernel("get");
    assert_eq!(buffer.set(&kernel, 0), sys::CL_INVALID_MEM_OBJECT);
    assert_eq!(arg(&pipe).set(&kernel, 1), sys::CL_INVALID_MEM_OBJECT);
    let (from, to) = (pipe.raw(), buffer.raw());
    let copy =
        unsafe { sys::clEnqueueCopyBuffer(cl.queue(), from, to, 0, 0, 4, 0, null(), null_mut()) };
    assert_eq!(copy, sys::CL_INVALID_MEM_OBJECT);
}

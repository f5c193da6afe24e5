//! Launches that a GPU driver has to cut up, pack together or set up anew.

use std::ptr::{null, null_mut};

use cruller_utests::raw::check;
use cruller_utests::{Arg, Local, Session, Shape, sys};

#[test]
fn groups_of_any_shape_run_each_work_item_once() {
    let cl = Session::new();
    let source = "
        kernel void mark(global uint *out) {
            size_t row = get_global_id(2) * get_global_size(1) + get_global_id(1);
            size_t ids = get_local_id(0) | get_local_id(1) << 8 | get_local_id(2) << 16;
            atomic_add(out + row * get_global_size(0) + get_global_id(0), ids | 1 << 24);
        }";
    let kernel = cl.build(source, "").kernel("mark");
    for local in [[1, 1, 1], [7, 1, 1], [17, 1, 1], [3, 5, 2], [1, 1, 33], [16, 16, 1], [255, 1, 1]]
    {
        let [width, height, depth] = local.map(|size| 2 * size);
        let out = cl.zeros::<u32>(width * height * depth);
        kernel.run(&[&out], &[width, height, depth], Some(&local));
        for (index, marks) in out.read().into_iter().enumerate() {
            let global = [index % width, index / width % height, index / width / height];
            let [x, y, z] = [0, 1, 2].map(|axis| (global[axis] % local[axis]) as u32);
            assert_eq!(marks, x | y << 8 | z << 16 | 1 << 24, "{global:?} in groups of {local:?}");
        }
    }
}

/// The loop never runs, but makes the kernel look long enough to need many batches.
#[test]
fn a_range_that_looks_long_is_covered_once() {
    let cl = Session::new();
    let body = "x = x * x + (x >> 3) ^ i;".repeat(600);
    let source = format!(
        "kernel void mark(global uint *out, uint trips) {{
            uint x = get_group_id(0) + get_num_groups(0)
                * (get_group_id(1) + get_num_groups(1) * get_group_id(2));
            uint index = x;
            for (uint i = 0; i < trips; i++) {{ {body} }}
            out[index] += x + 1;
        }}"
    );
    let kernel = cl.build(source, "").kernel("mark");
    for global in [[60_000, 1, 1], [100, 90, 2], [20, 30, 25]] {
        let count = global.iter().product();
        let out = cl.zeros::<u32>(count);
        kernel.run(&[&out, &0u32], &global, Some(&[1, 1, 1]));
        assert!(out.read().into_iter().eq(1..=count as u32), "{global:?}");
    }
}

#[test]
fn unlike_kernels_follow_one_another_without_a_wait() {
    const ITEMS: usize = 32;
    let cl = Session::new();
    let plain = "kernel void k(global uint *p) { p[get_global_id(0)] += get_global_id(0); }";
    let local = "
        kernel void k(global uint *p, local uint *shared) {
            size_t i = get_local_id(0);
            shared[i] = p[i];
            barrier(CLK_LOCAL_MEM_FENCE);
            p[i] = shared[(i + 1) % get_local_size(0)] * 3;
        }";
    let private = "
        kernel void k(global uint *p) {
            uint multiples[SIZE], x = p[get_global_id(0)];
            for (uint i = 0; i < SIZE; i++) multiples[i] = x * i + 1;
            p[get_global_id(0)] += multiples[x % SIZE];
        }";
    let builds = [(plain, ""), (private, "-DSIZE=100"), (local, ""), (private, "-DSIZE=300")];
    let kernels = builds.map(|(source, options)| cl.build(source, options).kernel("k"));
    let data = cl.zeros::<u32>(ITEMS);
    for kernel in &kernels {
        kernel.set_args(&[&data]);
    }
    kernels[2].set_args(&[&data, &Local(4 * ITEMS)]);

    let mut expected = [0u32; ITEMS];
    for which in (0..150).map(|step: usize| step * step / 7 % 4) {
        check(kernels[which].enqueue(None, &[ITEMS], Some(&[ITEMS])));
        let with_multiple = |x: u32, size| x.wrapping_mul(x % size + 1).wrapping_add(1);
        expected = std::array::from_fn(|i| match which {
            0 => expected[i].wrapping_add(i as u32),
            1 => with_multiple(expected[i], 100),
            2 => expected[(i + 1) % ITEMS].wrapping_mul(3),
            _ => with_multiple(expected[i], 300),
        });
    }
    assert_eq!(data.read(), expected);
}

#[test]
fn all_of_local_memory_can_be_used() {
    let cl = Session::new();
    let source = "
        kernel void last(global uint *out, local uint *shared, uint words) {
            for (uint i = get_local_id(0); i < words; i += 64) shared[i] = i + get_group_id(0);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = shared[words - 1 - get_local_id(0)];
        }";
    let kernel = cl.build(source, "").kernel("last");
    let most = cl.device_value::<u64>(sys::CL_DEVICE_LOCAL_MEM_SIZE) as u32;
    for words in [64, 257, most / 4] {
        let out = cl.zeros::<u32>(128);
        kernel.run(&[&out, &Local(4 * words as usize), &words], &[128], Some(&[64]));
        assert!(out.read().into_iter().eq((0..128).map(|i| words - 1 - i % 64 + i / 64)));
    }
}

#[test]
fn a_kernel_samples_what_the_one_before_it_wrote() {
    let cl = Session::new();
    let source = "
        kernel void shift(read_only image2d_t from, write_only image2d_t to) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            write_imageui(to, at, read_imageui(from, (int2)((at.x + 1) % 8, at.y)) + 100);
        }";
    let kernel = cl.build(source, "").kernel("shift");
    let texels: Vec<u32> = (0..24).collect();
    let images =
        [(); 2].map(|()| cl.image(Shape::D2(8, 3), (sys::CL_R, sys::CL_UNSIGNED_INT32), &texels));
    for step in 0..6 {
        check(kernel.set_args(&[&images[step % 2], &images[1 - step % 2]]).enqueue(
            None,
            &[8, 3],
            None,
        ));
    }
    assert!(images[0].read().into_iter().eq((0..24).map(|i| i / 8 * 8 + (i + 6) % 8 + 600)));
}

/// Where buffers move between batches, pointers within the program's constant data move with it.
#[test]
fn addresses_stay_right_from_batch_to_batch() {
    let cl = Session::new();
    let source = "
        constant uint odd[] = {1, 3, 5}, even[] = {2, 4, 6};
        constant uint *constant tables[] = {odd, even + 1};
        kernel void add(global uint *a, global uint *b, uint step) {
            uint id = get_global_id(0);
            global uint *volatile chosen = id % 2 ? a : b;
            chosen[id / 2] += tables[step % 2][id % 2];
        }";
    let kernel = cl.build(source, "").kernel("add");
    let (a, b) = (cl.zeros::<u32>(32), cl.zeros::<u32>(32));
    for step in 0..8u32 {
        kernel.run(&[&a, &b, &step], &[64], Some(&[64]));
    }
    assert_eq!((a.read(), b.read()), (vec![4 * (3 + 6); 32], vec![4 * (1 + 4); 32]));
}

/// A surface reaches nothing before its start, and starts on a dword.
#[test]
fn a_pointer_into_shared_memory_reaches_all_of_it() {
    const BYTES: usize = 64;
    let cl = Session::new();
    if cl.device_value::<u64>(sys::CL_DEVICE_SVM_CAPABILITIES) == 0 {
        return;
    }
    let source = "
        kernel void add(global uchar *p, int start, global ulong *address) {
            p[(int)get_global_id(0) - start] += get_global_id(0);
            *address = (ulong)p;
        }";
    let (kernel, address) = (cl.build(source, "").kernel("add"), cl.zeros::<u64>(1));
    let (queue, mut bytes) = (cl.queue(), [0u8; BYTES]);
    // SAFETY: both ends of each copy have that many bytes, and the kernel stays within them.
    unsafe {
        let shared = sys::clSVMAlloc(cl.context(), sys::CL_MEM_READ_WRITE, BYTES, 0);
        let copy = |to, from| {
            check(sys::clEnqueueSVMMemcpy(queue, 1, to, from, BYTES, 0, null(), null_mut()));
        };
        copy(shared, bytes.as_ptr().cast());
        for start in [0, 32, 7, 0] {
            let pointer = shared.byte_add(start);
            check(sys::clSetKernelArgSVMPointer(kernel.raw(), 0, pointer));
            check((start as u32).set(&kernel, 1));
            check(address.set(&kernel, 2));
            check(kernel.enqueue(None, &[BYTES], None));
            assert_eq!(address.read(), [pointer.addr() as u64]);
        }
        copy(bytes.as_mut_ptr().cast(), shared);
        sys::clSVMFree(cl.context(), shared);
    }
    assert_eq!(bytes, std::array::from_fn(|i| 4 * i as u8));
}

/// They are more than the registers that a thread starts with can hold.
#[test]
fn a_kernel_asks_everything_of_the_most_images() {
    const IMAGES: usize = 127;
    let cl = Session::new();
    let args: String = (0..IMAGES).map(|i| format!(", image2d_t i{i}")).collect();
    let terms: String = (0..IMAGES).map(|i| format!("ADD(i{i});")).collect();
    let source = format!(
        "#define ADD(i) x = x * 3 + get_image_width(i) * get_image_height(i) \\
            + (get_image_channel_order(i) ^ get_image_channel_data_type(i))
        kernel void k(global uint *out{args}) {{ uint x = get_global_id(0); {terms} *out = x; }}"
    );
    let (order, ty) = (sys::CL_R, sys::CL_UNSIGNED_INT8);
    let image = |width| cl.image(Shape::D2(width, 2), (order, ty), &vec![0u8; 2 * width]);
    let (out, images) = (cl.zeros::<u32>(1), Vec::from_iter((1..=IMAGES).map(image)));
    let args = [&out as &dyn Arg].into_iter().chain(images.iter().map(|it| it as &dyn Arg));
    cl.build(source, "").kernel("k").run(&Vec::from_iter(args), &[1], None);
    let add = |x: u32, width: u32| x.wrapping_mul(3).wrapping_add(2 * width + (order ^ ty));
    assert_eq!(out.read(), [(1..=IMAGES as u32).fold(0, add)]);
}

/// OpenCL asks that such memory be named, but a GPU gives no sign that it was not.
#[test]
fn shared_memory_is_reached_without_being_named() {
    let cl = Session::new();
    if cl.device_value::<u64>(sys::CL_DEVICE_SVM_CAPABILITIES) == 0 {
        return;
    }
    let source = "kernel void k(ulong address) { *(global uint *)address = 7; }";
    let (kernel, mut word) = (cl.build(source, "").kernel("k"), 0u32);
    // SAFETY: the kernel and the copy reach one word, which both sides have.
    unsafe {
        let shared = sys::clSVMAlloc(cl.context(), sys::CL_MEM_READ_WRITE, 4, 0);
        kernel.run(&[&shared.addr()], &[1], None);
        let to = (&raw mut word).cast();
        check(sys::clEnqueueSVMMemcpy(cl.queue(), 1, to, shared, 4, 0, null(), null_mut()));
        sys::clSVMFree(cl.context(), shared);
    }
    assert_eq!(word, 7);
}

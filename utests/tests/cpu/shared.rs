//! Pointers whose objects the driver does not know, or knows only from the middle.

use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;

use cruller_utests::raw::check;
use cruller_utests::{Arg, Kernel, Session, sys};

use crate::fenced::Fenced;

/// A pointer argument in shared virtual memory.
struct Pointer(*const u32);

impl Arg for Pointer {
    fn set(&self, kernel: &Kernel, index: u32) -> sys::cl_int {
        // SAFETY: the kernel is live, and the call does not follow the pointer.
        unsafe { sys::clSetKernelArgSVMPointer(kernel.raw(), index, self.0.cast()) }
    }
}

#[test]
fn any_pointer_may_reach_beyond_4_gib() {
    const FAR: usize = 5 << 30;
    let cl = Session::new();
    let source = "typedef struct { global uint *start; } Holder;
    void mark(global uint *start, ulong far, uint n) { start[far + get_global_id(0)] += n; }
    kernel void argument(global uint *start, ulong far) { mark(start, far, 1); }
    kernel void loaded(global Holder *holder, ulong far) { mark(holder->start, far, 10); }
    kernel void by_value(Holder holder, ulong far) { mark(holder.start, far, 100); }
    kernel void cast(ulong address, ulong far) { mark((global uint *)address, far, 1000); }";
    let program = cl.build(source, "-cl-std=CL3.0");
    let mut memory = Fenced::new(&cl, FAR + 4096);
    let start = memory.bytes().as_mut_ptr();
    let (pointer, address) = (Pointer(start.cast()), start.expose_provenance());
    let holder = cl.buffer(&[address]);
    let starts: [(_, &dyn Arg); 4] =
        [("argument", &pointer), ("loaded", &holder), ("by_value", &address), ("cast", &address)];
    for (name, start) in starts {
        program.kernel(name).run(&[start, &(FAR / 4)], &[1024], None);
    }
    assert_eq!(memory.bytes()[FAR..], 1111u32.to_le_bytes().repeat(1024));
}

#[test]
fn system_pointers_may_be_the_same() {
    let cl = Session::new();
    let source = "kernel void test(global uint *a, global uint *b) {
        size_t i = 2 * get_global_id(0);
        b[i + 1] = a[i] + 1;
        b[i] = a[i + 1] * 2;
    }";
    let mut data = vec![3u32; 200];
    let pointer = Pointer(data.as_mut_ptr());
    cl.build(source, "").kernel("test").run(&[&pointer, &pointer], &[100], None);
    assert_eq!(data, [8, 4].repeat(100));
}

#[test]
fn counts_go_before_a_pointer_into_an_allocation() {
    let cl = Session::new();
    let source = "kernel void test(global uint *middle) {
        atomic_inc(middle + (int)get_global_id(0) % 8 - 4);
    }";
    let flags = sys::CL_MEM_READ_WRITE | sys::CL_MEM_SVM_FINE_GRAIN_BUFFER;
    // SAFETY: the allocation has room for the counts, and is freed after the kernel has ended.
    let counts = unsafe {
        let counts = sys::clSVMAlloc(cl.context(), flags, 32, 0).cast::<[u32; 8]>();
        counts.write([0; 8]);
        let middle = Pointer(counts.cast::<u32>().add(4));
        cl.build(source, "").kernel("test").run(&[&middle], &[80_000], None);
        let found = counts.read();
        sys::clSVMFree(cl.context(), counts.cast());
        found
    };
    assert_eq!(counts, [10_000; 8]);
}

#[test]
fn a_kernel_and_the_host_answer_each_other() {
    const ROUNDS: u32 = 20;
    let cl = Session::new();
    let source = "kernel void test(global atomic_uint *turn, global uint *data, uint rounds) {
        for (uint i = 0; i < rounds; i++) {
            while (atomic_load_explicit(turn, memory_order_acquire, memory_scope_all_devices) % 2 == 0) {}
            *data *= 2;
            atomic_fetch_add_explicit(turn, 1, memory_order_release, memory_scope_all_devices);
        }
    }";
    let kernel = cl.build(source, "-cl-std=CL3.0").kernel("test");
    let [turn, data] = [0, 0].map(AtomicU32::new);
    kernel.set_args(&[&Pointer(turn.as_ptr()), &Pointer(data.as_ptr()), &ROUNDS]);
    thread::scope(|scope| {
        scope.spawn(|| {
            for round in 0..ROUNDS {
                data.fetch_add(1, Ordering::Relaxed);
                turn.fetch_add(1, Ordering::Release);
                while turn.load(Ordering::Acquire) != 2 * round + 2 {
                    thread::yield_now();
                }
            }
        });
        check(kernel.enqueue(None, &[1], None));
        cl.finish();
    });
    assert_eq!(data.into_inner(), (2 << ROUNDS) - 2);
}

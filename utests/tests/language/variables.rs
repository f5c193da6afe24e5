//! Variables in global memory, which belong to a program.

use cruller_utests::{Session, sys};

const SOURCE: &str = "
    int total = 100, history[300];
    int *next = history + 1;
    constant int scale = 2;
    int calls(void) { static int count; return ++count; }
    kernel void add(int x) { total += scale * x; *next++ = calls(); }
    kernel void get(global int *out) {
        vstore4((int4)(total, history[2], history[299], next - history), 0, out);
    }";

#[test]
fn kernels_share_what_each_program_has_for_itself() {
    let cl = Session::new();
    if cl.device_value::<usize>(sys::CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE) == 0 {
        assert!(cl.try_build(SOURCE, "-cl-std=CL3.0").is_err());
        return;
    }
    let [first, second] = [(); 2].map(|()| cl.build(SOURCE, "-cl-std=CL3.0"));
    for x in [3, 4] {
        first.kernel("add").run(&[&x], &[1], None);
    }
    for (program, expected) in [(first, [114, 2, 0, 3]), (second, [100, 0, 0, 1])] {
        let out = cl.zeros::<i32>(4);
        program.kernel("get").run(&[&out], &[1], None);
        assert_eq!(out.read(), expected);
    }
}

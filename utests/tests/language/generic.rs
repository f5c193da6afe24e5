//! The generic address space, with pointers whose space is known only at run time.

use cruller_utests::{Local, Session};

use crate::support::{GROUP, ITEMS, assert_same};

/// Each work-item's `p` points to four `int`s of its own, in the space that its id picks.
const PICK: &str = "
    kernel void k(global int *out, global int *spare, local int *tile) {
        int id = get_global_id(0), own[4];
        int *choices[3] = { spare + 4 * id, tile + 4 * get_local_id(0), own };
        int *p = choices[id % 3];
        for (int i = 0; i < 4; i++)
            p[i] = 10 * id + i;
        out[id] = f(p, id % 3 == 0 ? spare[4 * id + 1] : id % 3 == 1 ? tile[4 * get_local_id(0) + 1]
                                                                     : own[1]);
    }";

/// Checks `int f(int *p, int second)`, where `second` is `p[1]` as read through its own space.
#[track_caller]
fn check(function: &str, expected: impl Fn(i32) -> i32) {
    let cl = Session::new();
    let program = cl.build(format!("{function}{PICK}"), "-cl-std=CL3.0");
    let (out, spare) = (cl.zeros::<i32>(ITEMS), cl.zeros::<i32>(4 * ITEMS));
    program.kernel("k").run(&[&out, &spare, &Local(16 * GROUP)], &[ITEMS], Some(&[GROUP]));
    assert_same(function, &out.read(), (0..ITEMS as i32).map(expected));
}

#[test]
fn accesses_reach_each_space() {
    let function = "
        typedef struct { int a, b; } pair;
        int f(int *p, int second) {
            ((pair *)p)[1] = ((pair *)p)[0];
            vstore2(vload2(1, p) * 2, 0, p);
            atomic_fetch_add_explicit((atomic_int *)p, 5, memory_order_relaxed,
                                      memory_scope_work_group);
            int sum = second;
            for (int *q = p + 3; q >= p; q--)
                sum += *q;
            return sum;
        }";
    check(function, |id| (10 * id + 1) + (20 * id + 5) + (20 * id + 2) + 10 * id + (10 * id + 1));
}

#[test]
fn a_pointer_tells_its_space() {
    let function = "
        int f(int *p, int second) {
            global int *g = to_global(p);
            local int *l = to_local(p);
            private int *own = to_private(p);
            int *volatile none = to_local((int *)g), *volatile again = (int *)(size_t)p;
            bool agree = (g ? g[1] : l ? l[1] : own[1]) == second && !none && again[1] == second
                         && (g ? (int *)g : l ? (int *)l : (int *)own) == p;
            return !!g + 2 * !!l + 4 * !!own + 8 * agree;
        }";
    check(function, |id| 8 + (1 << (id % 3)));
}

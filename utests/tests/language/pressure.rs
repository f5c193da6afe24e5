//! More live values than there are registers.

use cruller_utests::Session;

use crate::support::{FOLD, assert_same, check_function, fold, noise};

/// Declares `count` variables, stirs them in a divergent loop with `between` after each pass, and
/// returns a digest of them.
fn stirring(ty: &str, count: usize, between: &str) -> String {
    let each = |line: &dyn Fn(usize) -> String| String::from_iter((0..count).map(line));
    format!(
        "uint stir(uint x, uint passes) {{
            {}
            for (uint pass = 0; pass < passes; pass++) {{
                if (x >> pass & 1) {{ {} }} else {{ {} }}
                {between}
            }}
            uint t = 0;
            {}
            return t;
        }}",
        each(&|i| format!("{ty} v{i} = (ulong)x * {};", 2 * i + 77)),
        each(&|i| format!("v{i} += v{} >> 3;", (i + 7) % count)),
        each(&|i| if i % 3 == 0 {
            format!("v{i} ^= v{};", (i + 1) % count)
        } else {
            String::new()
        }),
        each(&|i| format!("t = fold(t, v{i});")),
    )
}

fn stirred(x: u32, bits: u32, count: usize, passes: u32) -> u32 {
    let mask = u64::MAX >> (64 - bits);
    let mut v = Vec::from_iter((0..count as u64).map(|i| (u64::from(x) * (2 * i + 77)) & mask));
    for pass in 0..passes {
        for i in 0..count {
            if x >> pass & 1 == 1 {
                v[i] = (v[i] + (v[(i + 7) % count] >> 3)) & mask;
            } else if i % 3 == 0 {
                v[i] ^= v[(i + 1) % count];
            }
        }
    }
    v.into_iter().map(|value| value as u32).fold(0, fold)
}

#[test]
fn spills_under_divergence() {
    for (ty, bits, count) in
        [("uint", 32, 70), ("uint", 32, 150), ("ulong", 64, 70), ("uchar", 8, 150)]
    {
        let source = stirring(ty, count, "") + "uint f(uint x) { return stir(x, x >> 29); }";
        check_function(&source, |x| stirred(x, bits, count, x >> 29));
    }
}

/// Ivy Bridge's scratch space holds 384 registers. The array shares its place with the rest.
#[test]
fn more_spills_than_gen7_has_scratch_space() {
    let source = stirring("uint", 540, "")
        + "uint f(uint x) {
            volatile uint own[4] = {1, 2, 3, 4};
            return stir(x, x >> 30) + own[x & 3];
        }";
    check_function(&source, |x| stirred(x, 32, 540, x >> 30).wrapping_add(1 + (x & 3)));
}

#[test]
fn spills_across_barriers_in_the_largest_group() {
    let source = format!(
        "{FOLD}{}
        kernel void test(global uint *data, uint passes) {{
            data[get_global_id(0)] = stir(data[get_global_id(0)], passes);
        }}",
        stirring("uint", 140, "barrier(CLK_LOCAL_MEM_FENCE);"),
    );
    let cl = Session::new();
    let kernel = cl.build(source, "").kernel("test");
    let group = kernel.max_group_size();
    let input = noise::<u32>(15, 9 * group);
    let data = cl.buffer(&input);
    kernel.run(&[&data, &4], &[input.len()], Some(&[group]));
    assert_same("digests", &data.read(), input.iter().map(|&x| stirred(x, 32, 140, 4)));
}

#[test]
fn many_conditions_live_at_once() {
    let each = |line: &dyn Fn(u32) -> String| String::from_iter((0..24).map(line));
    let source = format!(
        "uint f(uint x) {{
            uint t = 1;
            {}
            for (uint i = 0; i < x >> 30; i++) {{ {} }}
            return t;
        }}",
        each(&|i| format!("bool c{i} = x % {} < 2;", i + 3)),
        each(&|i| format!("t = c{i} ? fold(t, {i}) : t >> 1; c{i} ^= c{};", (i + 1) % 24)),
    );
    check_function(&source, |x| {
        let mut conditions = Vec::from_iter((3..27).map(|divisor| x % divisor < 2));
        (0..x >> 30).flat_map(|_| 0..24).fold(1, |t, i| {
            let next = if conditions[i] { fold(t, i as u32) } else { t >> 1 };
            conditions[i] ^= conditions[(i + 1) % 24];
            next
        })
    });
}

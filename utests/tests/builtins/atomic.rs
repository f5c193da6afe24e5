//! Atomic functions, with every work-item of a group contending for one word.

use cruller_utests::Session;

const ITEMS: usize = 48;
const START: u32 = 0x0f0f_5a5a;

/// Runs CALL on a global word and on a local one. Each gets its final value, then what every
/// work-item saw.
const SOURCE: &str = "
    #define RELAXED memory_order_relaxed, memory_scope_work_group
    #define TEST(name, T, Word, call)                                                          \\
        kernel void name(global const T *operands, global T *in_global, global T *in_local) {  \\
            local T shared;                                                                    \\
            size_t i = get_local_id(0);                                                        \\
            T x = operands[i];                                                                 \\
            if (i == 0)                                                                        \\
                shared = in_local[0];                                                          \\
            barrier(CLK_LOCAL_MEM_FENCE);                                                      \\
            { volatile global Word *p = (global Word *)in_global; in_global[i + 1] = call; }   \\
            { volatile local Word *p = (local Word *)&shared; in_local[i + 1] = call; }        \\
            barrier(CLK_LOCAL_MEM_FENCE);                                                      \\
            if (i == 0)                                                                        \\
                in_local[0] = shared;                                                          \\
        }
";

/// The word's type, a call on `p` and `x` that gives the old value, and the new value.
type Update = (&'static str, String, fn(u32, u32) -> u32);

/// Updates happen one at a time, so each old value but the first is some update's new value.
fn check(options: &str, word_prefix: &str, updates: &[Update]) {
    let test = |(index, (t, call, _)): (usize, &Update)| {
        format!("TEST(test{index}, {t}, {word_prefix}{t}, ({call}))\n")
    };
    let cl = Session::new();
    let tests: String = updates.iter().enumerate().map(test).collect();
    let program = cl.build(SOURCE.to_owned() + &tests, options);
    let mut rng = fastrand::Rng::with_seed(1);
    let operands: Vec<_> = (0..ITEMS).map(|_| rng.u32(..)).collect();
    for (index, (t, call, update)) in updates.iter().enumerate() {
        let [in_global, in_local] = [(); 2].map(|()| cl.buffer(&[START; ITEMS + 1]));
        let kernel = program.kernel(&format!("test{index}"));
        kernel.run(&[&cl.buffer(&operands), &in_global, &in_local], &[ITEMS], Some(&[ITEMS]));
        for mut seen in [in_global.read(), in_local.read()] {
            let new = seen[1..].iter().zip(&operands).map(|(&old, &x)| update(old, x));
            let mut stored: Vec<_> = new.chain([START]).collect();
            stored.sort_unstable();
            seen.sort_unstable();
            assert_eq!(seen, stored, "{call} on {t}");
        }
    }
}

/// The updates that take one operand, as `spell` writes their calls.
fn fetches(spell: impl Fn(&str) -> String) -> Vec<Update> {
    vec![
        ("int", spell("add"), u32::wrapping_add),
        ("uint", spell("sub"), u32::wrapping_sub),
        ("int", spell("and"), |old, x| old & x),
        ("uint", spell("or"), |old, x| old | x),
        ("int", spell("xor"), |old, x| old ^ x),
        ("int", spell("min"), |old, x| (old as i32).min(x as i32) as u32),
        ("int", spell("max"), |old, x| (old as i32).max(x as i32) as u32),
        ("uint", spell("min"), u32::min),
        ("uint", spell("max"), u32::max),
    ]
}

fn replace_start(old: u32, x: u32) -> u32 {
    if old == START { x } else { old }
}

#[test]
fn classic() {
    let mut updates: Vec<Update> = vec![("float", "atomic_xchg(p, x)".into(), |_, x| x)];
    for prefix in ["atomic", "atom"] {
        updates.extend(fetches(|name| format!("{prefix}_{name}(p, x)")));
        updates.push(("uint", format!("{prefix}_xchg(p, x)"), |_, x| x));
        updates.push(("uint", format!("{prefix}_inc(p)"), |old, _| old + 1));
        updates.push(("int", format!("{prefix}_dec(p)"), |old, _| old - 1));
        updates.push(("int", format!("{prefix}_cmpxchg(p, {START}, x)"), replace_start));
    }
    check("", "", &updates);
}

#[test]
fn c11() {
    let mut updates = fetches(|name| format!("atomic_fetch_{name}_explicit(p, x, RELAXED)"));
    let compare = format!(
        "{{ int old = {START};
            bool done = atomic_compare_exchange_strong_explicit(
                p, &old, x, memory_order_relaxed, RELAXED);
            done == (old == {START}) ? old : 0; }}"
    );
    updates.push(("float", "atomic_exchange_explicit(p, x, RELAXED)".into(), |_, x| x));
    updates.push(("uint", "atomic_load_explicit(p, RELAXED)".into(), |old, _| old));
    updates.push((
        "float",
        "atomic_fetch_max_explicit(p, fmin(x, 1.0f), RELAXED)".into(),
        |old, x| f32::from_bits(old).max(f32::from_bits(x).min(1.0)).to_bits(),
    ));
    updates.push(("int", compare, replace_start));
    check("-cl-std=CL3.0", "atomic_", &updates);
}

#[test]
fn one_work_item_wins_a_flag() {
    let source = format!(
        "{SOURCE}
        kernel void race(global atomic_flag *flag, global atomic_int *word, global int *won) {{
            if (get_local_id(0) == 0) {{
                atomic_flag_clear_explicit(flag, RELAXED);
                atomic_init(word, 1);
            }}
            atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel,
                                   memory_scope_work_group);
            work_group_barrier(CLK_GLOBAL_MEM_FENCE);
            if (!atomic_flag_test_and_set_explicit(flag, RELAXED))
                atomic_store_explicit(word, atomic_inc(won) + 7, RELAXED);
        }}"
    );
    let cl = Session::new();
    let [flag, word, won] = [1, 0, 0].map(|start| cl.buffer(&[start]));
    let kernel = cl.build(source, "-cl-std=CL3.0").kernel("race");
    kernel.run(&[&flag, &word, &won], &[ITEMS], Some(&[ITEMS]));
    assert_eq!([word.read(), won.read()], [[7], [1]]);
}

//! Atomic functions, with every work-item of a group contending for one word.

use cruller_utests::{Session, sys};

use crate::value::{DOUBLE, FLOAT, INT, LONG, Type, Value};

const ITEMS: usize = 48;
/// A 32-bit word is the low half of this, and must leave the high half alone.
const START: u64 = 0x3000_0001_ffff_fff0;

/// Runs CALL on a global word and on a local one. Each gets its final value, then what every
/// work-item saw.
const SOURCE: &str = "
    #define RELAXED memory_order_relaxed, memory_scope_work_group
    #define TEST(name, T, U, Word, call)                                                       \\
        kernel void name(global const ulong *operands, global ulong *in_global,                \\
                         global ulong *in_local) {                                             \\
            local ulong shared;                                                                \\
            size_t i = get_local_id(0);                                                        \\
            T x = as_##T((U)operands[i]);                                                      \\
            if (i == 0)                                                                        \\
                shared = in_local[0];                                                          \\
            barrier(CLK_LOCAL_MEM_FENCE);                                                      \\
            {                                                                                  \\
                volatile global Word *p = (global Word *)in_global;                            \\
                in_global[i + 1] = as_##U(call);                                               \\
            }                                                                                  \\
            {                                                                                  \\
                volatile local Word *p = (local Word *)&shared;                                \\
                in_local[i + 1] = as_##U(call);                                                \\
            }                                                                                  \\
            barrier(CLK_LOCAL_MEM_FENCE);                                                      \\
            if (i == 0)                                                                        \\
                in_local[0] = shared;                                                          \\
        }
";

/// The word's type, a call on `p` and `x` that gives the old value, and the new value's bits.
type Update = (Type, String, fn(Value, Value) -> i128);

/// Updates happen one at a time, so each old value but the first is some update's new value.
fn check(options: &str, word_prefix: &str, updates: &[Update]) {
    let test = |(index, (t, call, _)): (usize, &Update)| {
        format!("TEST(test{index}, {t}, {}, {word_prefix}{t}, ({call}))\n", t.unsigned())
    };
    let cl = Session::new();
    let tests: String = updates.iter().enumerate().map(test).collect();
    let program = cl.build(SOURCE.to_owned() + &tests, options);
    let mut rng = fastrand::Rng::with_seed(1);
    let operands: Vec<_> = (0..ITEMS).map(|_| rng.u64(..)).collect();
    for (index, (t, call, update)) in updates.iter().enumerate() {
        let [in_global, in_local] = [(); 2].map(|()| cl.buffer(&[START; ITEMS + 1]));
        let kernel = program.kernel(&format!("test{index}"));
        kernel.run(&[&cl.buffer(&operands), &in_global, &in_local], &[ITEMS], Some(&[ITEMS]));
        let value = |bits: u64| t.wrap(bits.into());
        for mut seen in [in_global.read(), in_local.read()] {
            seen[0] ^= START ^ value(START).bits;
            let new = |(&old, &x)| t.wrap(update(value(old), value(x))).bits;
            let new = seen[1..].iter().zip(&operands).map(new);
            let mut stored: Vec<_> = new.chain([value(START).bits]).collect();
            stored.sort_unstable();
            seen.sort_unstable();
            assert_eq!(seen, stored, "{call} on {t}");
        }
    }
}

/// The updates that take one operand, as `spell` writes their calls.
fn fetches(signed: Type, mut spell: impl FnMut(&str) -> String) -> Vec<Update> {
    let unsigned = signed.unsigned();
    vec![
        (signed, spell("add"), |old, x| old.int() + x.int()),
        (unsigned, spell("sub"), |old, x| old.int() - x.int()),
        (signed, spell("and"), |old, x| old.int() & x.int()),
        (unsigned, spell("or"), |old, x| old.int() | x.int()),
        (signed, spell("xor"), |old, x| old.int() ^ x.int()),
        (signed, spell("min"), |old, x| old.int().min(x.int())),
        (signed, spell("max"), |old, x| old.int().max(x.int())),
        (unsigned, spell("min"), |old, x| old.int().min(x.int())),
        (unsigned, spell("max"), |old, x| old.int().max(x.int())),
    ]
}

fn replace_start(old: Value, x: Value) -> i128 {
    if old == old.ty.wrap(START.into()) { x.int() } else { old.int() }
}

fn classic_updates(t: Type, prefix: &str) -> Vec<Update> {
    let mut updates = fetches(t, |name| format!("{prefix}_{name}(p, x)"));
    updates.push((t.unsigned(), format!("{prefix}_xchg(p, x)"), |_, x| x.int()));
    updates.push((t.unsigned(), format!("{prefix}_inc(p)"), |old, _| old.int() + 1));
    updates.push((t, format!("{prefix}_dec(p)"), |old, _| old.int() - 1));
    updates.push((t, format!("{prefix}_cmpxchg(p, ({t}){START}, x)"), replace_start));
    updates
}

/// Each update takes the next of `endings`, which spell the order and scope.
fn c11_updates(t: Type, float: Type, endings: &[&str]) -> Vec<Update> {
    let mut endings = endings.iter().cycle();
    let mut spell = |name: &str| match *endings.next().unwrap() {
        "" => format!("atomic_{name}(p, x)"),
        ending => format!("atomic_{name}_explicit(p, x, {ending})"),
    };
    let compare = format!(
        "{{ {t} old = ({t}){START};
            bool done = atomic_compare_exchange_strong_explicit(
                p, &old, x, memory_order_relaxed, RELAXED);
            done == (old == ({t}){START}) ? old : 0; }}"
    );
    let mut updates = fetches(t, |name| spell(&format!("fetch_{name}")));
    updates.push((float, spell("exchange"), |_, x| x.int()));
    updates.push((t.unsigned(), "atomic_load_explicit(p, RELAXED)".into(), |old, _| old.int()));
    updates.push((t, compare, replace_start));
    updates
}

/// Gen7 has none.
fn has_wide_atomics() -> bool {
    Session::new().device_text(sys::CL_DEVICE_EXTENSIONS).contains("cl_khr_int64_extended_atomics")
}

#[test]
fn classic() {
    let mut updates = [classic_updates(INT, "atomic"), classic_updates(INT, "atom")].concat();
    updates.push((FLOAT, "atomic_xchg(p, x)".into(), |_, x| x.int()));
    if has_wide_atomics() {
        updates.extend(classic_updates(LONG, "atom"));
    }
    check("", "", &updates);
}

#[test]
fn c11_maximum_of_floats() {
    let call = "atomic_fetch_max_explicit(p, isnan(x) ? 0 : x, RELAXED)";
    let update = |old: Value, x: Value| {
        let x = if x.float().is_nan() { 0.0 } else { x.float() };
        FLOAT.nearest(old.float().max(x)).int()
    };
    check("-cl-std=CL3.0", "atomic_", &[(FLOAT, call.into(), update)]);
}

#[test]
fn every_order_and_scope() {
    let endings = [
        "RELAXED",
        "",
        "memory_order_acquire",
        "memory_order_release, memory_scope_device",
        "memory_order_acq_rel, memory_scope_sub_group",
        "memory_order_seq_cst, memory_scope_work_group",
    ];
    let mut updates = c11_updates(INT, FLOAT, &endings);
    if has_wide_atomics() {
        updates.extend(c11_updates(LONG, DOUBLE, &endings[1..]));
        let backwards = "atomic_fetch_add(p, (ptrdiff_t)-3)".into();
        updates.push((LONG.unsigned(), backwards, |old, _| old.int() - 3));
    }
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
            if (!atomic_flag_test_and_set(flag))
                atomic_store(word, atomic_inc(won) + 7);
        }}"
    );
    let cl = Session::new();
    let [flag, word, won] = [1, 0, 0].map(|start| cl.buffer(&[start]));
    let kernel = cl.build(source, "-cl-std=CL3.0").kernel("race");
    kernel.run(&[&flag, &word, &won], &[ITEMS], Some(&[ITEMS]));
    assert_eq!([word.read(), won.read()], [[7], [1]]);
}

/// No group waits for another: whichever finishes last adds up the plain stores of all.
#[test]
fn the_last_group_sees_what_the_others_released() {
    const GROUPS: usize = 40;
    let source = "
        kernel void sum(global atomic_uint *finished, global uint *parts, global uint *total) {
            parts[get_global_id(0)] = get_global_id(0) + 1;
            work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
            if (get_local_id(0) != 0)
                return;
            uint earlier = atomic_fetch_add_explicit(finished, 1, memory_order_acq_rel);
            if (earlier == get_num_groups(0) - 1)
                for (uint i = 0; i < get_global_size(0); i++)
                    *total += parts[i];
        }";
    let cl = Session::new();
    let count = GROUPS * ITEMS;
    let [finished, parts, total] = [1, count, 1].map(|length| cl.zeros::<u32>(length));
    let kernel = cl.build(source, "-cl-std=CL3.0").kernel("sum");
    kernel.run(&[&finished, &parts, &total], &[count], Some(&[ITEMS]));
    assert_eq!(total.read(), [(count * (count + 1) / 2) as u32]);
}

//! Vector loads and stores, and copies between global and local memory.

use cruller_utests::Session;
use half::f16;

use crate::case::ENABLE_HALF;
use crate::value::all_types;

const ITEMS: usize = 32;
const WIDTHS: [usize; 5] = [2, 3, 4, 8, 16];

fn random_bytes(count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

/// Copies through every address space, from and to addresses aligned only for one component.
#[test]
fn vectors_need_no_alignment() {
    let cl = Session::new();
    for (index, t) in all_types().enumerate() {
        let size = t.bits as usize / 8;
        let widths = [3, [2, 4, 8, 16][index % 4]];
        let kernel = |n| {
            format!(
                "kernel void copy{n}(constant {t} *in, global {t} *out) {{
                    local {t} shared[{ITEMS} * {n} + 1];
                    {t} own[{n} + 1];
                    size_t i = get_global_id(0), other = {ITEMS} - 1 - i;
                    vstore{n}(vload{n}(i, in + 1), i, shared + 1);
                    barrier(CLK_LOCAL_MEM_FENCE);
                    vstore{n}(vload{n}(other, shared + 1), 0, own + 1);
                    vstore{n}(vload{n}(0, own + 1), other, out + 1);
                }}\n"
            )
        };
        let program = cl.build(ENABLE_HALF.to_owned() + &widths.map(kernel).concat(), "");
        for n in widths {
            let mut bytes = random_bytes((ITEMS * n + 2) * size);
            let (input, output) = (cl.buffer(&bytes), cl.zeros::<u8>(bytes.len()));
            program.kernel(&format!("copy{n}")).run(&[&input, &output], &[ITEMS], Some(&[ITEMS]));
            bytes[..size].fill(0);
            bytes[(ITEMS * n + 1) * size..].fill(0);
            assert_eq!(output.read(), bytes, "{t}{n}");
        }
    }
}

/// The aligned forms leave a gap after three components.
#[test]
fn halves_keep_their_places() {
    let cl = Session::new();
    let kernel = |n| {
        format!(
            "kernel void twice{n}(global const half *in, global half *packed,
                                  global half *spaced) {{
                size_t i = get_global_id(0);
                vstore_half{n}(2 * vload_half{n}(i, in + 1), i, packed + 1);
                vstorea_half{n}(2 * vloada_half{n}(i, in), i, spaced);
            }}\n"
        )
    };
    let program = cl.build(WIDTHS.map(kernel).concat(), "");
    let length = ITEMS * 16 + 2;
    let half = |x: usize| f16::from_f32(x as f32).to_bits();
    let input = cl.buffer(&(0..length).map(half).collect::<Vec<_>>());
    let twice_where = |written: &dyn Fn(usize) -> bool| -> Vec<_> {
        (0..length).map(|i| if written(i) { half(2 * i) } else { 0 }).collect()
    };
    for n in WIDTHS {
        let (packed, spaced) = (cl.zeros::<u16>(length), cl.zeros::<u16>(length));
        program.kernel(&format!("twice{n}")).run(&[&input, &packed, &spaced], &[ITEMS], None);
        let stride = n.next_power_of_two();
        assert_eq!(packed.read(), twice_where(&|i| i <= ITEMS * n), "{n}");
        assert_eq!(spaced.read(), twice_where(&|i| i < ITEMS * stride && i % stride < n), "{n}");
    }
}

/// Each group gathers every third element, reverses them, and scatters them to every second place.
#[test]
fn groups_copy_together() {
    const COUNT: usize = 37;
    const GROUPS: usize = 3;
    let source = "
        kernel void reverse(global const T *in, global T *dense, global T *sparse) {
            local T first[COUNT], second[COUNT];
            size_t start = get_group_id(0) * COUNT;
            prefetch(in + 3 * start, COUNT);
            event_t event = async_work_group_strided_copy(first, in + 3 * start, COUNT, 3, 0);
            wait_group_events(1, &event);
            if (get_local_id(0) == 1 && get_local_id(1) == 2)
                for (int i = 0; i < COUNT; i++)
                    ((local WHOLE *)second)[i] = ((local WHOLE *)first)[COUNT - 1 - i];
            barrier(CLK_LOCAL_MEM_FENCE);
            event = async_work_group_copy(dense + start, second, COUNT, 0);
            event = async_work_group_strided_copy(sparse + 2 * start, second, COUNT, 2, event);
            wait_group_events(1, &event);
        }";
    let cl = Session::new();
    for (name, size) in [("uchar", 1), ("short2", 4), ("half3", 8), ("float4", 16), ("long8", 64)] {
        // Three components are copied as four.
        let whole = name.replace('3', "4");
        let length = GROUPS * COUNT * size;
        let bytes = random_bytes(3 * length);
        let (input, dense, sparse) =
            (cl.buffer(&bytes), cl.zeros::<u8>(length), cl.zeros::<u8>(2 * length));
        let program = cl.build(
            ENABLE_HALF.to_owned() + source,
            &format!("-D T={name} -D WHOLE={whole} -D COUNT={COUNT}"),
        );
        program.kernel("reverse").run(&[&input, &dense, &sparse], &[GROUPS * 4, 3], Some(&[4, 3]));

        let gathered: Vec<_> = bytes.chunks(size).step_by(3).collect();
        let reversed = || gathered.chunks(COUNT).flat_map(|group| group.iter().rev().copied());
        let gap = vec![0; size];
        assert_eq!(dense.read(), reversed().collect::<Vec<_>>().concat(), "{name}");
        assert_eq!(sparse.read(), reversed().flat_map(|x| [x, &gap]).collect::<Vec<_>>().concat());
    }
}

#[test]
fn second_results_reach_shared_memory() {
    let source = "
        kernel void split(global float2 *values, global int2 *exponents, global float *wholes) {
            local float shared[1];
            values[0] = frexp(values[0], exponents);
            values[1].x = modf(values[1].x, shared);
            wholes[0] = shared[0];
        }";
    let cl = Session::new();
    let values = cl.buffer(&[12.0f32, -0.375, 2.25, 7.0]);
    let (exponents, wholes) = (cl.zeros::<i32>(2), cl.zeros::<f32>(1));
    cl.build(source, "").kernel("split").run(&[&values, &exponents, &wholes], &[1], None);
    assert_eq!(values.read(), [0.75, -0.75, 0.25, 7.0]);
    assert_eq!((exponents.read(), wholes.read()), (vec![4, -1], vec![2.0]));
}

/// Each work-item's pointer leads to another address space than its neighbours'.
#[test]
fn generic_pointers_reach_every_space() {
    const WORDS: usize = 8;
    let source = "
        kernel void fill(global float *in_global, global float *out) {
            local float in_local[ITEMS * WORDS];
            float in_private[WORDS];
            size_t i = get_global_id(0);
            float *shared = i % 3 ? (float *)in_local + i * WORDS : (float *)in_global + i * WORDS;
            float *p = i % 3 == 2 ? (float *)in_private : shared;
            vstore2((float2)(i, 1), 0, p);
            p[2] = modf(vload2(0, p).x + 0.25f, p + 3);
            vstore_half2_rtz((float2)(i + 0.5f, 2049), 0, (half *)(p + 4));
            p[5] = vload_half(0, (half *)(p + 4));
            p[4] = vload_half2(0, (half *)(p + 4)).y;
            atomic_int *word = (atomic_int *)(shared + 6);
            int *expected = (int *)(p + 7);
            atomic_store(word, 5);
            *expected = 0;
            atomic_compare_exchange_strong(word, expected, 9);
            atomic_fetch_add(word, *expected);
            p[6] = atomic_load(word);
            p[7] = get_fence(shared);
            vstore8(vload8(0, p), i, out);
        }";
    let cl = Session::new();
    let [scratch, out] = [(); 2].map(|()| cl.zeros::<[f32; WORDS]>(ITEMS));
    let program = cl.build(source, &format!("-cl-std=CL3.0 -D ITEMS={ITEMS} -D WORDS={WORDS}"));
    program.kernel("fill").run(&[&scratch, &out], &[ITEMS], Some(&[ITEMS]));
    for (index, got) in out.read().into_iter().enumerate() {
        let (i, fence) = (index as f32, if index % 3 == 0 { 2.0 } else { 1.0 });
        assert_eq!(got, [i, 1.0, 0.25, i, 2048.0, i + 0.5, 10.0, fence]);
    }
}

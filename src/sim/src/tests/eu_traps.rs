//! What a naive model of the EUs would hide. Each is caught or shown, and its twin passes.

use AluOp::*;
use Type::*;
use cruller_hw::state::SlmSize;

use super::code::*;
use super::*;

const IVB: &[&str] = &["ivb", "byt"];
const GEN7: &[&str] = &["ivb", "byt", "hsw"];
const ATOMS: &[&str] = &["chv", "bxt", "glk"];
const CORES: &[&str] = &["bdw", "skl"];

/// Writes 7 to SLM at `address`, and reads it back.
fn through_slm(address: u32) -> Vec<Inst> {
    let offset = |by: i32| simd8(Add, dst(10, D), &[src(10, D), Imm::D(by).into()]);
    vec![
        set(11, Imm::UD(7)),
        offset(address as i32),
        untyped(Direction::Write, Surface::Slm),
        set(11, Imm::UD(0)),
        untyped(Direction::Read, Surface::Slm),
        offset(-(address as i32)),
    ]
}

#[test]
fn trap_05_haswell_finds_slm_through_sr0() {
    let launch = |gpu, first: &[Inst]| {
        let mut launch = storing_on(gpu, &[first, &through_slm(0)].concat());
        launch.descriptor.shared_local_memory_size = SlmSize::K8;
        launch.walker.dimension_x = 10;
        launch
    };
    let state = Dst::new(Place::Arf { reg: Arf::State(0), offset: 4 }, UD, 1);
    let copy = |shift| op(1, Shr, state, &[scalar(Grf(0), UD), Imm::UD(shift).into()]);
    launch("hsw", &[]).assert_caught("copied to bits 11:8 of sr0.1", "send");
    launch("hsw", &[copy(24)]).assert_caught("copied to bits 11:8 of sr0.1", "send");
    assert_eq!(launch("hsw", &[copy(16)]).data()[0], 7);
    assert_eq!(launch("ivb", &[]).data()[0], 7);
    assert_eq!(launch("bdw", &[]).data()[0], 7);
}

#[test]
fn trap_07_the_slm_size_field_changes_its_meaning() {
    let launch = |gpu, field: u32| {
        let mut launch = storing_on(gpu, &through_slm(12 << 10));
        let mut descriptor = launch.pack(launch.descriptor);
        descriptor[if gpu == "ivb" { 5 } else { 6 }] |= field << 16;
        launch.state = vec![(0, descriptor)];
        launch
    };
    for gpu in ["ivb", "bdw"] {
        assert_eq!(launch(gpu, 4).data()[0], 7);
        launch(gpu, 5).assert_finds("shared_local_memory_size");
    }
    launch("skl", 4).assert_caught("outside the group's 8192 bytes of SLM", "send");
    assert_eq!(launch("skl", 5).data()[0], 7);
}

#[test]
fn trap_07_the_barrier_id_has_a_fifth_bit_on_gen9() {
    let launch = |gpu, mask| {
        let id = simd8(And, dst(12, UD), &[scalar(Grf(0).at(8), UD), Imm::UD(mask).into()]);
        let signal = unmasked(message(Message::Barrier, Grf(12), 1, None));
        let wait = Inst::new(ExecSize::Simd1, Op::Wait { notification: 0 });
        let mut launch = storing_on(gpu, &[id, signal, wait, set(11, Imm::UD(7))]);
        (launch.descriptor.barrier_enable, launch.descriptor.threads_in_group) = (true, 2);
        launch.walker.thread_width = 2;
        launch
    };
    for gpu in GPUS {
        let is_gen9 = model(gpu).generation() == Generation::Gen9;
        let (right, wrong) = if is_gen9 { (0x8F00_0000, 0x0F00_0000) } else { (0x0F00_0000, 0) };
        assert_eq!(launch(gpu, right).data()[0], 7);
        let mut wrong = launch(gpu, wrong);
        if is_gen9 {
            wrong.assert_caught("broken rule: the barrier's id", "send");
            wrong.walker.dimension_x = 17;
        }
        wrong.assert_caught("hang: the barrier's id", "send");
    }
}

#[test]
fn trap_19_a_product_of_dwords_reads_half_of_src1() {
    let (a, b) = (0x1234_5679u32, 0x9ABC_DEF1u32);
    let values = [set(20, Imm::UD(a)), set(21, Imm::UD(b))];
    let product = |dst| simd8(Mul, dst, &[src(20, UD), src(21, UD)]);
    let direct = [&values[..], &[product(dst(11, UD))]].concat();
    let accumulator = Arf::Accumulator(0);
    let low_words = region(Grf(21), UW, [16, 8, 2]);
    let in_full = [
        simd8(Mul, Dst::new(accumulator, UD, 1), &[src(20, UD), low_words]),
        accumulating(simd8(Mach, null(UD), &[src(20, UD), src(21, UD)])),
        mov(8, dst(11, UD), region(accumulator, UD, [8, 8, 1])),
    ];
    for gpu in GEN7 {
        assert_eq!(result(gpu, &direct)[0], a.wrapping_mul(b & 0xFFFF));
    }
    for gpu in ATOMS {
        storing_on(gpu, &direct).assert_caught("the same stride of whole qwords", "mul");
    }
    for gpu in CORES {
        assert_eq!(result(gpu, &direct)[0], a.wrapping_mul(b));
    }
    for gpu in GPUS {
        assert_eq!(result(gpu, &[&values[..], &in_full].concat())[0], a.wrapping_mul(b));
    }
}

#[test]
fn trap_19_integer_division_is_simd8() {
    let divide = |size| math(size, MathFn::IntQuotient, dst(30, D), &[src(20, D), src(22, D)]);
    assert_rule("at most 8 channels", [&GPUS, &[]], divide(16), &[divide(8)]);
}

#[test]
fn trap_20_atoms_keep_wide_operations_in_their_lanes() {
    let gpus = [ATOMS, CORES];
    let widen = |src| mov(4, dst(30, Q), src);
    let right = [widen(region(Grf(20), D, [8, 4, 2])), widen(scalar(Grf(20).at(4), D))];
    assert_rule("the same stride", gpus, widen(src(20, D)), &right);
    assert_rule("the same offset", gpus, widen(region(Grf(20).at(4), D, [8, 4, 2])), &right);
    let hints = Hints { no_dependency_clear: true, ..Hints::default() };
    assert_rule("dependency hints", gpus, Inst { hints, ..right[0] }, &right);
    let add = op(4, Add, dst(30, DF), &[src(20, DF), src(22, DF)]);
    assert_rule("architecture registers", gpus, accumulating(add), &[add]);
    let product = |stride: u8| {
        let sources = [20, 22].map(|reg| region(Grf(reg), D, [4 * stride, 4, stride]));
        op(4, Mul, strided(30, D, stride), &sources)
    };
    assert_rule("the same stride", gpus, product(1), &[product(2)]);

    let point = mov(1, Dst::new(Arf::Address, UW, 1), Imm::UW(20 * 32).into());
    let fetch = |ty| mov(1, dst(30, ty), scalar(Place::Indirect { word: 0, offset: 0 }, ty));
    for gpu in ATOMS {
        Launch::on(gpu, &[point, fetch(Q)]).assert_caught("cannot be indirect", "mov");
        Launch::on(gpu, &[point, fetch(D)]).data();
    }
    Launch::on("skl", &[point, fetch(Q)]).data();
}

#[test]
fn trap_21_doubles_count_halves_on_ivy_bridge() {
    // Converts the channels' numbers to doubles, and shows the four doubles' high dwords.
    let high_dwords = |gpu, channels, source| {
        let code = [
            mov(8, dst(20, F), src(9, UW)),
            set(11, Imm::UD(0)),
            mov(channels, dst(11, DF), region(Grf(20), F, source)),
        ];
        let dwords = result(gpu, &code);
        [1, 3, 5, 7].map(|at| f64::from_bits(u64::from(dwords[at]) << 32))
    };
    assert_eq!(high_dwords("hsw", 4, [4, 4, 1]), [0.0, 1.0, 2.0, 3.0]);
    for gpu in IVB {
        assert_eq!(high_dwords(gpu, 4, [4, 4, 1]), [0.0, 2.0, 0.0, 0.0]);
        assert_eq!(high_dwords(gpu, 8, [1, 2, 0]), [0.0, 1.0, 2.0, 3.0]);
    }
    let broadcast = |source| mov(8, dst(30, DF), region(Grf(20), DF, source));
    let right = [broadcast([0, 2, 1])];
    assert_rule("pairs of 32-bit halves", [IVB, &["hsw"]], broadcast([0, 1, 0]), &right);
}

#[test]
fn trap_21_eight_doubles_share_four_mask_bits() {
    let copy = |size, offset: u8| {
        let from = region(Grf(20 + offset / 4), DF, [8, 8, 1]);
        Inst { channel_offset: offset, ..mov(size, dst(30 + offset / 4, DF), from) }
    };
    // Only channels 0 and 5 copy. Channel n's low dword ends up in r11.n.
    let launch = |copies: &[Inst]| {
        let before = [
            mov(16, dst(20, UD), Imm::UD(7).into()),
            mov(16, dst(30, UD), Imm::UD(0).into()),
            mov(1, Dst::new(Flag::F0_0.place(), UW, 1), Imm::UW(0b10_0001).into()),
        ];
        let enter = when(PredicateControl::Normal, branch(BranchOp::If, copies.len() as i32 + 1));
        let after =
            [branch(BranchOp::Endif, 1), mov(8, dst(11, UD), region(Grf(30), UD, [8, 4, 2]))];
        storing_on("ivb", &[&before.map(unmasked)[..], &[enter], copies, &after].concat())
    };
    launch(&[copy(16, 0)]).assert_caught("the same four mask bits", "mov");
    assert_eq!(launch(&[copy(16, 0)]).run().0[..8], [7, 0, 0, 0, 7, 0, 0, 0]);
    assert_eq!(launch(&[copy(8, 0), copy(8, 4)]).data()[..8], [7, 0, 0, 0, 0, 7, 0, 0]);
}

#[test]
fn trap_21_three_sources_are_simd8_on_ivy_bridge() {
    let mad = |size, ty| op(size, Mad, dst(30, ty), &[src(20, ty), src(22, ty), src(24, ty)]);
    assert_rule("only 8 dwords or 4 doubles", [IVB, &["hsw", "bdw"]], mad(16, F), &[mad(8, F)]);
    assert_rule("only 8 dwords or 4 doubles", [IVB, &[]], unmasked(mad(16, DF)), &[mad(8, DF)]);
}

#[test]
fn trap_22_two_registers_are_written_from_two() {
    let widen = |src| mov(16, dst(30, UD), src);
    let right = [region(Grf(20), UB, [32, 8, 4]), src(20, UW), scalar(Grf(20), UB)].map(widen);
    assert_rule("needs sources in two", [GEN7, CORES], widen(src(20, UB)), &right);
    let uneven = mov(16, strided(30, W, 2), region(Grf(20).at(8), W, [4, 4, 1]));
    assert_rule("from one source register", [GEN7, CORES], uneven, &right);
}

#[test]
fn trap_22_the_second_half_takes_fixed_mask_bits() {
    let spread = mov(8, strided(30, UD, 2), Imm::UD(7).into());
    assert_rule("the next 8 mask bits", [GEN7, CORES], spread, &[unmasked(spread)]);
    let words = mov(32, dst(30, UW), Imm::UW(7).into());
    assert_rule("the low 16 mask bits", [GEN7, CORES], words, &[unmasked(words)]);
    // A SIMD8 thread has bits 0 to 7 set, so r31 gets the opposite of what was meant.
    let second_register = |gpu, inst| {
        let code = [set(31, Imm::UD(0)), inst, mov(8, dst(11, UD), src(31, UD))];
        storing_on(gpu, &code).run().0[0]
    };
    assert_eq!(["hsw", "bdw"].map(|gpu| second_register(gpu, spread)), [0, 7]);
    assert_eq!(["hsw", "bdw"].map(|gpu| second_register(gpu, words)), [0x7_0007, 0]);
}

#[test]
fn trap_23_comparisons_have_hazards_before_gen8() {
    let less = |size, dst| compare(size, Condition::Lt, dst, &[src(20, D), src(22, D)]);
    let hasty = Inst { hints: Hints::default(), ..less(8, null(D)) };
    assert_rule("null register needs Switch", [GEN7, CORES], hasty, &[less(8, null(D))]);
    let right = [less(8, dst(30, D)), less(16, null(D))];
    assert_rule("releases its flag early", [IVB, &["hsw"]], less(16, dst(30, D)), &right);
}

#[test]
fn trap_23_bfi_is_simd8_on_haswell() {
    let mask = |size| op(size, Bfi1, dst(30, UD), &[src(20, UD), src(22, UD)]);
    assert_rule("at most 8 channels on Haswell", [&["hsw"], &["ivb", "bdw"]], mask(16), &[mask(8)]);
}

#[test]
fn trap_23_a_call_needs_switch() {
    let launch = |gpu, call_hints, hints| {
        let link = Grf(40).into();
        let call = Op::Call { link, target: Target::Offset(3 * 16), absolute: false };
        let size = if model(gpu).generation() < Generation::Gen8 { 2 } else { 8 };
        let flow = |op| sized(size, Inst::new(ExecSize::Simd8, op));
        let code = [
            Inst { hints: call_hints, ..flow(call) },
            Inst { hints, ..simd8(Add, dst(11, UD), &[src(11, UD), Imm::UD(1).into()]) },
            jump(Target::Offset(3 * 16)),
            Inst { hints, ..set(11, Imm::UD(6)) },
            flow(Op::Return { link }),
        ];
        storing_on(gpu, &code)
    };
    let none = Hints::default();
    launch("skl", none, none).assert_caught("a call needs Switch", "call");
    launch("bdw", SWITCH, none).assert_caught("after a call need Switch", "call");
    for right in
        [launch("skl", SWITCH, none), launch("bdw", none, SWITCH), launch("ivb", none, none)]
    {
        assert_eq!(right.data()[..8], [7; 8]);
    }
}

#[test]
fn trap_24_messages_avoid_some_registers() {
    assert_rule("r112 to r127", [&GPUS, &[]], end(Grf(111)), &[end(Grf(127))]);
    let read_in_place = |gpu, reg| {
        let Op::Send(send) = untyped(Direction::Read, Surface::Stateless).op else { panic!() };
        let send = Send { payload: Grf(reg), dst: Some(Grf(reg)), ..send };
        Launch::on(gpu, &[set(reg, Imm::UD(0)), Inst::new(ExecSize::Simd8, Op::Send(send))])
    };
    for gpu in CORES {
        read_in_place(gpu, 127).assert_caught("cannot include r127", "send");
        read_in_place(gpu, 126).data();
    }
    read_in_place("hsw", 127).data();
}

#[test]
fn trap_24_jumps_count_units_of_eight_bytes_before_gen8() {
    // An `if` that no channel takes skips two full instructions: 48 bytes from its own start.
    let run = |gpu, field: u16| {
        let before = [set(11, Imm::UD(7)), compare(8, Condition::Lt, null(UW), &[src(9, UW); 2])];
        let enter = when(PredicateControl::Normal, branch(BranchOp::If, 3));
        let skipped = set(11, Imm::UD(0x1234_5678));
        let rest = [enter, skipped, skipped, branch(BranchOp::Endif, 1)];
        let mut launch = storing_on(gpu, &[&before[..], &rest].concat());
        let code = launch.assembled();
        let listing = decode_all(model(gpu).generation(), &code).unwrap();
        let (at, _) = listing.iter().find(|(_, inst)| matches!(inst.op, Op::Branch(_))).unwrap();
        launch.state = vec![(KERNEL_OFFSET + *at as u64 + 12, vec![field.into()])];
        launch
    };
    for (gpu, right, wrong) in [("ivb", 6, 48), ("hsw", 6, 48), ("bdw", 48, 6)] {
        assert_eq!(run(gpu, right).data()[0], 7);
        run(gpu, wrong).assert_caught("GPU reset", "");
    }
}

#[test]
fn trap_25_any_reads_the_flags_of_disabled_channels() {
    let launch = |gpu, first: &[Inst]| {
        let count = [
            set(11, Imm::UD(0)),
            simd8(Add, dst(11, UD), &[src(11, UD), Imm::UD(1).into()]),
            compare(8, Condition::Lt, null(UD), &[src(11, UD), Imm::UD(3).into()]),
            when(PredicateControl::Any16H, jump(Target::Offset(-32))),
        ];
        let mut launch = storing_on(gpu, &[first, &count].concat());
        launch.walker.right_execution_mask = 0b111;
        launch
    };
    let clear = unmasked(mov(1, Dst::new(Flag::F0_0.place(), UW, 1), Imm::UW(0).into()));
    for gpu in GPUS {
        launch(gpu, &[]).assert_caught("hang: a thread ran for longer", "jmpi");
        assert_eq!(launch(gpu, &[clear]).data()[..4], [3, 3, 3, 0]);
    }
}

#[test]
fn trap_25_storage_starts_with_garbage() {
    let is_poison = |launch: Launch| launch.data()[..8].iter().all(|dword| dword >> 16 == 0xDEAD);
    for gpu in ["ivb", "bdw", "skl"] {
        assert!(is_poison(storing_on(gpu, &[mov(8, dst(11, UD), src(50, UD))])));
        assert!(is_poison(storing_on(gpu, &[mov(8, dst(11, UD), scalar(Arf::Flag(1), UD))])));
        let mut slm = storing_on(gpu, &[untyped(Direction::Read, Surface::Slm)]);
        slm.descriptor.shared_local_memory_size = SlmSize::K4;
        assert!(is_poison(slm));

        let read = Message::Scratch {
            direction: Direction::Read,
            offset: 0,
            registers: 1,
            dword_mode: true,
        };
        let read = MessageDescriptor {
            message_length: 1,
            response_length: 1,
            header: true,
            message: read,
        };
        let Op::Send(send) = untyped(Direction::Read, Surface::Stateless).op else { panic!() };
        let (sfid, bits) = read.encode(Generation::Gen9).unwrap();
        let send = Send { sfid, payload: Grf(0), descriptor: Descriptor::Imm(bits), ..send };
        let mut scratch = storing_on(gpu, &[Inst::new(ExecSize::Simd8, Op::Send(send))]);
        (scratch.front_end.max_threads, scratch.front_end.scratch_space_base) = (1, 0x1000);
        assert!(is_poison(scratch));
    }
}

#[test]
fn trap_26_denormals_are_flushed_unless_cr0_can_keep_them() {
    let tiny = 1e-40;
    let launch = |gpu, control| {
        let add = simd8(Add, dst(11, F), &[src(20, F), float(0.0).into()]);
        let mut launch = storing_on(gpu, &[set(20, float(tiny)), set_control(control), add]);
        launch.descriptor.denorms_set_by_kernel = true;
        launch
    };
    for gpu in GPUS {
        assert_eq!(launch(gpu, 0x40).data()[0], 0);
        if GEN7.contains(&gpu) {
            launch(gpu, 0x4C0).assert_caught("cr0 cannot keep denormals", "or");
            assert_eq!(launch(gpu, 0x4C0).run().0[0], 0);
        } else {
            assert_eq!(launch(gpu, 0x4C0).data()[0], f32::to_bits(tiny));
        }
    }
}

#[test]
fn trap_26_only_gen9_divides_by_a_denormal() {
    let quotient = |gpu| {
        let divide = math(8, MathFn::Fdiv, dst(11, F), &[src(20, F), src(21, F)]);
        let (x, y) = (f32::from_bits(12), f32::from_bits(4));
        let code = [set(20, float(x)), set(21, float(y)), set_control(0x4C0), divide];
        let mut launch = storing_on(gpu, &code);
        launch.descriptor.denorms_set_by_kernel = true;
        f32::from_bits(launch.data()[0])
    };
    assert_eq!((quotient("bdw"), quotient("skl")), (0.0, 3.0));
}

#[test]
fn trap_26_hardware_sine_is_close_but_not_exact() {
    for gpu in GPUS {
        let sine = [set(20, float(1.0)), math(8, MathFn::Sin, dst(11, F), &[src(20, F)])];
        let error = (f32::from_bits(result(gpu, &sine)[0]) - 1f32.sin()).abs();
        assert!(4.0 * f32::EPSILON < error && error < 0.0008, "{error}");
    }
}

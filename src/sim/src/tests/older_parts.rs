//! The instructions and rules in which Gen7, Gen8 and the Atoms differ from Skylake.

use AluOp::*;
use Type::*;

use super::code::*;
use super::*;

const ACC: Arf = Arf::Accumulator(0);

#[test]
fn a_negated_source_of_logic_is_complemented_from_gen8_on() {
    let code =
        [set(20, Imm::D(5)), simd8(Or, dst(11, D), &[negated(src(20, D)), Imm::D(0).into()])];
    assert_eq!(["hsw", "bdw"].map(|gpu| result(gpu, &code)[0] as i32), [-5, !5]);
}

#[test]
fn a_carry_and_a_borrow_go_to_the_accumulator() {
    let carries = |op| {
        let code = [
            mov(8, dst(20, UD), src(9, UW)),
            accumulating(simd8(
                op,
                null(UD),
                &[src(20, UD), Imm::UD(if op == Addc { !2 } else { 2 }).into()],
            )),
            mov(8, dst(11, UD), region(ACC, UD, [8, 8, 1])),
        ];
        result("ivb", &code)
    };
    assert_eq!(carries(Addc), [0, 0, 0, 1, 1, 1, 1, 1]);
    assert_eq!(carries(Subb), [1, 1, 0, 0, 0, 0, 0, 0]);
}

#[test]
fn a_float_in_the_accumulator_is_an_integers_low_dword_before_gen8() {
    let code = [
        mov(8, dst(20, D), src(9, UW)),
        simd8(Mul, Dst::new(ACC, D, 1), &[src(20, D), Imm::W(-3).into()]),
        mov(8, dst(11, F), region(ACC, F, [8, 8, 1])),
    ];
    assert_eq!(result("hsw", &code).map(|bits| bits as i32), [0, -3, -6, -9, -12, -15, -18, -21]);
    let code = [
        mov(8, dst(20, F), src(9, UW)),
        mov(8, Dst::new(ACC, F, 1), src(20, F)),
        simd8(Mac, dst(11, F), &[src(20, F), float(2.0).into()]),
    ];
    assert_eq!(result("ivb", &code).map(f32::from_bits)[..4], [0.0, 3.0, 6.0, 9.0]);
}

#[test]
fn halves_are_converted_by_instructions_of_their_own() {
    let narrow = |value| {
        let convert = simd8(F32To16, strided(11, UW, 2), &[src(20, F)]);
        result("ivb", &[set(11, Imm::UD(0xABCD_0000)), set(20, float(value)), convert])[0]
    };
    let rounded = [1.0, 1.0 + 3.0 / 2048.0, -1e9, 6e-8].map(narrow);
    assert_eq!(rounded, [0xABCD_3C00, 0xABCD_3C02, 0xABCD_FC00, 0xABCD_0001]);
    let widen = |bits| {
        let convert = simd8(F16To32, dst(11, F), &[src(20, UW)]);
        f32::from_bits(result("hsw", &[set(20, Imm::UW(bits)), convert])[0])
    };
    assert_eq!([0xC000, 0x7C00, 1].map(widen), [-2.0, f32::INFINITY, 1.0 / 16_777_216.0]);
}

#[test]
fn ivy_bridge_narrows_doubles_toward_zero() {
    let bits = 0.1f64.to_bits();
    let narrowed = |gpu, convert| {
        let half = |at, bits| mov(1, Dst::new(Grf(20).at(at), UD, 1), Imm::UD(bits).into());
        let code =
            [half(0, bits as u32), half(4, (bits >> 32) as u32), set(11, Imm::UD(0)), convert];
        let [low, high, ..] = result(gpu, &code);
        (f32::from_bits(low), high != 0)
    };
    let halves = mov(2, dst(11, F), region(Grf(20), DF, [0, 2, 1]));
    assert_eq!(narrowed("ivb", sized(8, halves)), (0.1f32.next_down(), true));
    let whole = mov(4, strided(11, F, 2), scalar(Grf(20), DF));
    assert_eq!(narrowed("hsw", whole), (0.1, true));
    assert_eq!(narrowed("skl", whole), (0.1, false));
}

#[test]
fn ivy_bridge_has_an_address_for_each_register_of_an_operand() {
    let point = |word: u8, reg: u16| {
        let place = Place::Arf { reg: Arf::Address, offset: 2 * word };
        mov(1, Dst::new(place, UW, 1), Imm::UW(32 * reg).into())
    };
    let indirect = region(Place::Indirect { word: 0, offset: 0 }, UD, [8, 8, 1]);
    let code = [
        set(21, Imm::UD(21)),
        set(25, Imm::UD(25)),
        point(0, 20),
        point(1, 25),
        unmasked(mov(16, dst(30, UD), indirect)),
        mov(8, dst(11, UD), src(31, UD)),
    ];
    assert_eq!(["ivb", "bdw"].map(|gpu| result(gpu, &code)[0]), [25, 21]);
    storing_on("hsw", &code).assert_caught("not simulated", "mov");
}

#[test]
fn an_address_offset_cannot_carry_into_the_register_before_gen8() {
    let code = [
        mov(1, Dst::new(Arf::Address, UW, 1), Imm::UW(20 * 32 + 16).into()),
        mov(8, dst(30, UD), scalar(Place::Indirect { word: 0, offset: 16 }, UD)),
    ];
    Launch::on("hsw", &code).assert_caught("stay in the register addressed", "mov");
    Launch::on("bdw", &code).data();
}

#[test]
fn brc_and_brd_move_channels() {
    let add = |value| simd8(Add, dst(11, UD), &[src(11, UD), Imm::UD(value).into()]);
    let taken = |op, distance| Inst {
        hints: SWITCH,
        ..when(PredicateControl::Normal, branch(op, distance))
    };
    let below = |limit| compare(8, Condition::Lt, null(UD), &[src(11, UD), limit]);
    let start = mov(8, dst(11, UD), src(9, UW));
    let skip = [start, below(Imm::UD(2).into()), taken(BranchOp::Brc, 2), add(10), add(100)];
    assert_eq!(result("ivb", &skip)[..4], [100, 101, 112, 113]);
    let repeat = [start, add(3), below(Imm::UD(8).into()), taken(BranchOp::Brd, -2)];
    assert_eq!(result("hsw", &repeat), [9, 10, 8, 9, 10, 8, 9, 10]);
}

#[test]
fn a_register_or_an_addition_to_ip_can_give_a_jump() {
    let skipping = |gpu, jump: &[Inst]| {
        result(gpu, &[&[set(11, Imm::UD(7))], jump, &[set(11, Imm::UD(0x1234_5678))]].concat())[0]
    };
    let by_register = |distance| {
        let target = RegSrc::new(Grf(20), D, Region::SCALAR);
        [set(20, Imm::D(distance)), jump(Target::Reg(target))]
    };
    assert_eq!(skipping("ivb", &by_register(2)), 7);
    assert_eq!(skipping("hsw", &by_register(16)), 7);
    // An immediate this large is never compacted, but a small one may be.
    let add =
        |bytes| op(1, Add, Dst::new(Arf::Ip, UD, 1), &[scalar(Arf::Ip, UD), Imm::D(bytes).into()]);
    let size = assemble(Generation::Gen7, &[add(24)]).unwrap().len() as i32;
    assert_eq!(skipping("ivb", &[add(size + 16)]), 7);
}

#[test]
fn each_part_rejects_what_its_manual_forbids() {
    let (a, b) = (src(20, D), src(22, D));
    let accumulator = |ty| region(ACC, ty, [8, 8, 1]);
    let flagged = |inst| {
        with(inst, |alu| {
            alu.cond_mod = Some(CondMod { condition: Condition::Eq, flag: Flag::F0_0 })
        })
    };
    let rows = Region::Rows { width: 1, horizontal: 0 };
    let gathered = RegSrc::new(Place::Indirect { word: 0, offset: 0 }, UW, rows).into();
    let mach = simd8(Mach, dst(30, D), &[a, b]);
    let cases = [
        ("hsw", Inst { channel_offset: 4, ..mov(4, dst(30, D), a) }, "NibCtrl"),
        ("hsw", math(8, MathFn::Pow, dst(30, F), &[src(20, F), float(2.0).into()]), "no immediate"),
        ("hsw", math(4, MathFn::Inv, strided(30, F, 2), &[src(20, F)]), "a packed destination"),
        ("hsw", Inst { no_mask: false, ..jump(Target::Offset(16)) }, "jmpi needs NoMask"),
        ("hsw", branch(BranchOp::Brd, 1), "brc and brd need Switch"),
        ("hsw", mov(16, Dst::new(Arf::Address, UW, 1), src(20, UW)), "only 8 words"),
        ("hsw", mov(16, dst(30, UW), gathered), "an aligned group"),
        ("hsw", mov(8, Dst::new(Grf(30).at(2), W, 2), a), "and its alignment"),
        ("hsw", unmasked(flagged(mov(32, dst(30, W), src(20, W)))), "cannot have 32 channels"),
        ("hsw", simd8(Lzd, dst(30, UD), &[a]), "only with abs"),
        ("hsw", simd8(Mac, dst(30, D), &[a, b]), "mac takes no dwords"),
        ("hsw", simd8(F16To32, dst(30, D), &[src(20, UW)]), "a word to a float"),
        ("hsw", simd8(F32To16, dst(30, F), &[src(20, F)]), "a float to a word"),
        ("hsw", simd8(Mul, dst(30, D), &[accumulator(D), b]), "cannot use the accumulator"),
        ("hsw", mach, "mach needs AccWrEn"),
        ("ivb", Inst { channel_offset: 8, ..accumulating(mach) }, "would use acc1"),
        ("ivb", mov(16, Dst::new(ACC, F, 1), src(20, F)), "cannot name the accumulator"),
        ("bdw", mov(8, Dst::new(Grf(30).at(8), D, 1), a), "half its elements in each"),
        ("bdw", mov(4, Dst::new(Grf(30).at(4), D, 1), region(Grf(20), D, [8, 2, 1])), "one oword"),
        ("bdw", math(8, MathFn::IntDivBoth, dst(30, D), &[a, b]), "quotient and remainder"),
        ("bdw", math(8, MathFn::Inv, dst(30, HF), &[src(20, HF)]), "no math on halves"),
        ("bdw", simd8(Add, dst(30, F), &[src(20, F), src(22, HF)]), "only mov can mix"),
        ("bdw", mov(8, dst(30, HF), src(20, F)), "narrower than the execution type"),
        ("bdw", simd8(Mach, dst(30, D), &[a, negated(b)]), "takes no modifier"),
        ("chv", math(8, MathFn::Inv, dst(30, F), &[src(20, HF)]), "cannot mix float types"),
        ("bxt", mov(16, dst(21, D), a), "the second half of a source"),
    ];
    for (gpu, inst, finding) in cases {
        Launch::on(gpu, &[inst]).assert_caught(finding, "");
    }
}

//! The results of instructions, and the rules that they must keep.

use AluOp::*;
use Type::*;

use super::code::*;
use super::*;

/// The first channel's result of `op` on two values.
fn binary(op: AluOp, ty: Type, a: Imm, b: Imm, saturate: bool) -> u32 {
    let inst = simd8(op, dst(11, ty), &[src(20, a.ty()), b.into()]);
    storing(&[set(20, a), with(inst, |alu| alu.saturate = saturate)]).data()[0]
}

#[test]
fn integers_have_more_bits_than_their_types() {
    assert_eq!(binary(Add, UD, Imm::UD(!0), Imm::UD(2), false), 1);
    assert_eq!(binary(Add, UD, Imm::UD(!0), Imm::UD(2), true), !0);
    assert_eq!(binary(Add, UD, Imm::UD(1), Imm::D(-2), true), 0);
    assert_eq!(binary(Avg, UD, Imm::UD(!0), Imm::UD(!0 - 1), false), !0);
    assert_eq!(binary(Shl, UD, Imm::UD(1), Imm::UD(33), false), 2);
    assert_eq!(binary(Asr, D, Imm::D(-8), Imm::UD(1), false), -4i32 as u32);
}

#[test]
fn mul_and_mach_give_the_high_half() {
    let low =
        simd8(Mul, Dst::new(Arf::Accumulator(0), D, 1), &[src(20, D), Imm::UW(0x5678).into()]);
    let high = simd8(Mach, dst(11, D), &[src(20, D), Imm::D(0x1234_5678).into()]);
    let data =
        storing(&[set(20, Imm::D(-2_000_000_000)), low, with(high, |alu| alu.acc_write = true)])
            .data();
    assert_eq!(data[0], ((-2_000_000_000i64 * 0x1234_5678) >> 32) as u32);
}

#[test]
fn the_control_register_sets_rounding_and_denormals() {
    let sum = |control, a: f32, b: f32| {
        let add = simd8(Add, dst(11, F), &[src(20, F), Imm::F(b.to_bits()).into()]);
        let mut launch = storing(&[set(20, Imm::F(a.to_bits())), set_control(control), add]);
        launch.descriptor.denorms_set_by_kernel = true;
        f32::from_bits(launch.data()[0])
    };
    assert_eq!([0x00, 0x10, 0x20].map(|mode| sum(mode, 1.0, 1e-10)), [1.0, 1f32.next_up(), 1.0]);
    assert_eq!([0x00, 0x80].map(|mode| sum(mode, 1e-40, 0.0)), [0.0, 1e-40]);
}

#[test]
fn channels_loop_for_as_long_as_each_needs() {
    let test = CondMod { condition: Condition::Lt, flag: Flag::F0_0 };
    let compare = simd8(Cmp, Dst::new(Place::Null, UD, 1), &[src(11, UD), src(10, UD)]);
    let back = Branch { op: BranchOp::While, jip: -32, uip: None, branch_control: false };
    let code = [
        set(11, Imm::UD(0)),
        simd8(Add, dst(11, UD), &[src(11, UD), Imm::UD(5).into()]),
        with(compare, |alu| alu.cond_mod = Some(test)),
        Inst {
            predicate: Some(Predicate::new(test.flag)),
            ..Inst::new(ExecSize::Simd8, Op::Branch(back))
        },
    ];
    assert_eq!(storing(&code).data()[..8], [5, 5, 10, 15, 20, 20, 25, 30]);
}

#[test]
fn illegal_instructions_are_found() {
    let region = |offset, region| [RegSrc::new(Grf(20).at(offset), UD, region).into()];
    let copy = |sources: [Src; 1]| simd8(Mov, dst(30, UD), &sources);
    let wide = |inst| Inst { exec_size: ExecSize::Simd16, ..inst };
    let sources = Sources::Two([src(20, D), src(22, D)]);
    let divide = Op::Math {
        function: MathFn::IntQuotient,
        dst: dst(30, D),
        sources,
        saturate: false,
        early_out: None,
    };
    let indirect = RegSrc::new(Place::Indirect { word: 0, offset: 0 }, UD, Region::SCALAR);
    let cases = [
        (copy(region(0, Region::new(16, 16, 1))), "a width cannot exceed"),
        (copy(region(0, Region::new(4, 8, 1))), "a single row's vertical stride"),
        (copy(region(0, Region::new(1, 1, 1))), "a width of 1"),
        (copy(region(0, Region::new(0, 2, 0))), "strides of 0 need"),
        (copy(region(4, Region::new(8, 8, 1))), "cannot cross into the next register"),
        (copy(region(0, Region::new(4, 1, 0))), "more than two registers"),
        (copy([indirect.into()]), "an indirect operand"),
        (wide(simd8(Mov, dst(30, DF), &[src(20, DF)])), "must not exceed 64 bytes"),
        (simd8(Mov, dst(30, UW), &[src(20, UD)]), "narrower than the execution type"),
        (simd8(Add, dst(30, UB), &[src(20, UB), src(21, UB)]), "packed bytes"),
        (simd8(Mov, dst(30, Q), &[src(20, B)]), "no move converts directly"),
        (simd8(Add, dst(30, F), &[src(20, F), src(21, D)]), "all integers or all floats"),
        (simd8(Mul, dst(30, D), &[src(20, W), src(21, D)]), "must be src0"),
        (simd8(Addc, dst(30, UD), &[src(20, UD), src(21, UD)]), "need AccWrEn"),
        (simd8(Sel, dst(30, UD), &[src(20, UD), src(21, UD)]), "either a predicate or"),
        (simd8(Rndd, dst(30, DF), &[src(20, DF)]), "only single-precision"),
        (Inst::new(ExecSize::Simd16, divide), "at most 8 channels"),
        (Inst { hints: Hints::default(), ..set_control(0) }, "needs Switch"),
        (end(Grf(100)), "r112 to r127"),
        (message(Message::Barrier, Grf(127), 2, None), "runs past r127"),
    ];
    for (inst, finding) in cases {
        Launch::new(&[inst]).assert_finds(finding);
    }
}

/// The sources are widened to the execution type first (IVB 3.3.8), and that has a spare bit.
#[test]
fn the_most_negative_integers_negate_to_positive_ones() {
    let negate = |value: Imm, from| {
        let narrow = region(Grf(20), from, [0, 1, 0]);
        result("skl", &[set(20, value), mov(8, dst(11, D), negated(narrow))])[0]
    };
    assert_eq!([negate(Imm::W(-128), B), negate(Imm::W(-32768), W)], [128, 32768]);
}

#[test]
fn a_logarithm_far_from_one_is_within_an_ulp() {
    let errors = [9.0, 100.5, 765.981, 1000.3, 0.013].map(|x| {
        let log = [set(20, float(x)), math(8, MathFn::Log, dst(11, F), &[src(20, F)])];
        let (got, exact) = (f32::from_bits(result("skl", &log)[0]), f64::from(x).log2());
        (f64::from(got) - exact).abs() / f64::from(got.next_up() - got)
    });
    assert!(errors.iter().all(|&ulps| ulps < 0.63), "{errors:?}");
}

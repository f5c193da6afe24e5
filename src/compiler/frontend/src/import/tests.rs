//! Imports single operations on constants, and compares what they compute with LLVM's own folding.

use cruller_ir::{Op, Stmt};
use cruller_llvm::version::INSTCOMBINE;
use cruller_llvm::{Context, Module};
use fastrand::Rng;

use crate::Settings;

const WIDTHS: &[u32] = &[1, 2, 7, 8, 16, 24, 32, 33, 48, 64, 65, 96, 128];

/// The bytes that a kernel stores, if all that it stores is constant once simplified.
fn stored_bytes(module: &Module) -> Option<Vec<u8>> {
    let mut kernel = super::run(module, Settings::default()).unwrap().kernels.remove(0);
    cruller_ir::optimise(&mut kernel).unwrap();
    let mut bytes = Vec::new();
    for stmt in &kernel.body.stmts {
        let Stmt::Inst(inst) = stmt else { return None };
        let Op::Store(_, parts) = &inst.op else { continue };
        for &part in parts {
            let size = kernel.values.ty(part).bytes() as usize;
            bytes.extend(&kernel.values.as_const(part)?.to_le_bytes()[..size]);
        }
    }
    Some(bytes)
}

/// A kernel that runs `code`, and stores the value of type `ty` that it leaves in `%r`.
fn kernel<'c>(context: &'c Context, code: &str, ty: &str) -> Module<'c> {
    let text = format!(
        "define spir_kernel void @k(ptr addrspace(1) %out) {{
            {code}
            store {ty} %r, ptr addrspace(1) %out, align 1
            ret void
        }}"
    );
    Module::parse(context, text.as_bytes()).unwrap_or_else(|error| panic!("{error}"))
}

fn check(code: &str, ty: &str) {
    let context = Context::new();
    let mut module = kernel(&context, code, ty);
    let ours = stored_bytes(&module).unwrap_or_else(|| panic!("{code} is not constant"));
    module.run_passes(INSTCOMBINE, None).unwrap();
    let store = module.functions().next().unwrap().instructions().next().unwrap();
    let folded = store.operand(0);
    assert!(store.operands().all(|it| !it.is_instruction()), "LLVM does not fold {code}");
    assert_eq!(Some(&ours), stored_bytes(&module).as_ref(), "{code} is {folded}");
    // Both sides rely on the import of constants and on stores, so those get a check of their own.
    if let Some(number) =
        folded.to_string().split(' ').nth(1).and_then(|it| it.parse::<i128>().ok())
    {
        let number = number.cast_unsigned() & mask(folded.ty().int_bits().unwrap());
        assert_eq!(ours, number.to_le_bytes()[..ours.len()], "{code} is {folded}");
    }
}

fn mask(bits: u32) -> u128 {
    u128::MAX >> (128 - bits)
}

/// A number that is often at an edge.
fn number(rng: &mut Rng, bits: u32) -> u128 {
    let power = 1u128 << rng.u32(..bits);
    let choices = [0, 1, u128::MAX, 1 << (bits - 1), mask(bits) >> 1, power, power - 1];
    choices.get(rng.usize(..2 * choices.len())).copied().unwrap_or(rng.u128(..)) & mask(bits)
}

/// Calls `each` on several pairs of numbers of every width.
fn for_pairs(mut each: impl FnMut(u32, u128, u128)) {
    let mut rng = Rng::with_seed(1);
    for &bits in WIDTHS {
        for _ in 0..8 {
            each(bits, number(&mut rng, bits), number(&mut rng, bits));
        }
    }
}

#[test]
fn integer_instructions_at_every_width() {
    for_pairs(|bits, x, y| {
        let ty = format!("i{bits}");
        for op in ["add", "sub", "mul", "and", "or", "xor"] {
            check(&format!("%r = {op} {ty} {x}, {y}"), &ty);
        }
        for op in ["shl", "lshr", "ashr"] {
            let amount = y % u128::from(bits);
            check(&format!("%r = {op} {ty} {x}, {amount}"), &ty);
            check(&format!("%n = xor {ty} {amount}, 0\n%r = {op} {ty} {x}, %n"), &ty);
        }
        // A wider division is a loop, which does not fold.
        for op in ["udiv", "sdiv", "urem", "srem"] {
            if bits <= 64 && y != 0 && y != mask(bits) {
                check(&format!("%r = {op} {ty} {x}, {y}"), &ty);
            }
        }
        for predicate in ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"] {
            check(&format!("%r = icmp {predicate} {ty} {x}, {y}"), "i1");
        }
    });
}

#[test]
fn casts_between_every_two_widths() {
    let mut rng = Rng::with_seed(2);
    for (&from, &to) in WIDTHS.iter().flat_map(|from| WIDTHS.iter().map(move |to| (from, to))) {
        let ops: &[_] = if from < to { &["zext", "sext"] } else { &["trunc"] };
        for op in ops.iter().filter(|_| from != to) {
            for x in [number(&mut rng, from), rng.u128(..) & mask(from) | 1 << (from - 1)] {
                check(&format!("%r = {op} i{from} {x} to i{to}"), &format!("i{to}"));
            }
        }
    }
}

#[test]
fn integer_intrinsics_at_every_width() {
    for_pairs(|bits, x, y| {
        let ty = format!("i{bits}");
        let call =
            |name: &str, args: String| check(&format!("%r = call {ty} @llvm.{name}({args})"), &ty);
        for name in ["smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"]
        {
            call(name, format!("{ty} {x}, {ty} {y}"));
        }
        for name in ["abs", "ctlz", "cttz"] {
            call(name, format!("{ty} {x}, i1 false"));
        }
        for name in ["ctpop", "bitreverse", "bswap"] {
            if name != "bswap" || bits % 16 == 0 {
                call(name, format!("{ty} {x}"));
            }
        }
        for name in ["fshl", "fshr"].into_iter().filter(|_| bits > 1 && bits != 65 && bits != 96) {
            let amount = (x ^ y) & 0xff;
            call(name, format!("{ty} {x}, {ty} {y}, {ty} {amount}"));
            let args = format!("{ty} {x}, {ty} {y}, {ty} %n");
            check(&format!("%n = xor {ty} {amount}, 0\n%r = call {ty} @llvm.{name}({args})"), &ty);
        }
        for name in ["scmp", "ucmp"] {
            check(&format!("%r = call i8 @llvm.{name}({ty} {x}, {ty} {y})"), "i8");
        }
        for name in ["sadd", "uadd", "ssub", "usub", "smul", "umul"] {
            let pair = format!("{{{ty}, i1}}");
            let both = format!("%p = call {pair} @llvm.{name}.with.overflow({ty} {x}, {ty} {y})");
            check(&format!("{both}\n%r = extractvalue {pair} %p, 0"), &ty);
            check(&format!("{both}\n%r = extractvalue {pair} %p, 1"), "i1");
        }
    });
}

#[test]
fn bitcasts_between_shapes() {
    let mut rng = Rng::with_seed(3);
    let families: &[&[(u32, u32)]] = &[
        &[(8, 1), (1, 8), (4, 2)],
        &[(3, 8), (1, 24), (2, 12), (24, 1)],
        &[(4, 8), (2, 16), (1, 32), (32, 1)],
        &[(12, 8), (3, 32), (4, 24), (1, 96), (2, 48)],
        &[(16, 8), (4, 32), (2, 64), (1, 128)],
    ];
    for shapes in families {
        for (&(lanes, bits), &(to_lanes, to_bits)) in
            shapes.iter().flat_map(|from| shapes.iter().map(move |to| (from, to)))
        {
            let whole = rng.u128(..);
            let field = |lane: u32, bits: u32| whole >> (lane * bits) & mask(bits);
            let items: Vec<_> =
                (0..lanes).map(|lane| format!("i{bits} {}", field(lane, bits))).collect();
            let to = format!("<{to_lanes} x i{to_bits}>");
            let cast = format!("%v = bitcast <{lanes} x i{bits}> <{}> to {to}", items.join(", "));
            for lane in 0..to_lanes {
                let code =
                    format!("{cast}\n%n = xor i32 {lane}, 0\n%r = extractelement {to} %v, i32 %n");
                let bytes = stored_bytes(&kernel(&Context::new(), &code, &format!("i{to_bits}")));
                let expected = field(lane, to_bits).to_le_bytes();
                assert_eq!(bytes.unwrap(), expected[..to_bits.div_ceil(8) as usize], "{code}");
            }
        }
    }
}

#[test]
fn float_tests_and_rounding() {
    let magnitudes = [0.0, 1e-40, 0.499_999_97, 0.5, 2.5, 8_388_609.0, f32::INFINITY, f32::NAN];
    let numbers = magnitudes.map(f32::to_bits).into_iter().chain([0x7f80_0001]);
    let numbers: Vec<_> = numbers.flat_map(|bits| [bits, bits | 1 << 31]).collect();
    let mut rng = Rng::with_seed(4);
    for &x in &numbers {
        let define = |y| format!("%x = bitcast i32 {x} to float\n%y = bitcast i32 {y} to float");
        for classes in
            (0..10).map(|bit| 1 << bit).chain([3, 264, 504, 516]).chain([rng.u32(..1024)])
        {
            check(
                &format!("{}\n%r = call i1 @llvm.is.fpclass(float %x, i32 {classes})", define(0)),
                "i1",
            );
        }
        if !f32::from_bits(x).is_nan() && f32::from_bits(x).is_finite() {
            check(&format!("{}\n%r = call float @llvm.round(float %x)", define(0)), "float");
        }
        for y in [x, numbers[rng.usize(..numbers.len())]] {
            for relation in ["eq", "ne", "lt", "le", "gt", "ge"] {
                check(&format!("{}\n%r = fcmp o{relation} float %x, %y", define(y)), "i1");
                check(&format!("{}\n%r = fcmp u{relation} float %x, %y", define(y)), "i1");
            }
            check(&format!("{}\n%r = fcmp ord float %x, %y", define(y)), "i1");
            check(&format!("{}\n%r = fcmp uno float %x, %y", define(y)), "i1");
            check(
                &format!("{}\n%r = call float @llvm.copysign(float %x, float %y)", define(y)),
                "float",
            );
        }
    }
}

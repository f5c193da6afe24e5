//! Every operation, at every type, with operands of every kind, becomes code that Intel's own
//! assembler reads, and writes back without a warning. It does not know Ivy Bridge.

use std::process::Command;

use cruller_binary::gen_code::{GenCode, Surface};
use cruller_binary::{Axis, Binding, Code, ImageDim, Param};
use cruller_compiler_intel::{Options, compile_with};
use cruller_hw::Platform;
use cruller_hw::device::{BDW, CHV, HSW, IVB, SKL};
use cruller_ir::Type::{Bool, F16, F32, F64, I8, I16, I32, I64};
use cruller_ir::{
    AtomicOp, BinaryOp, BlockAccess, Builder, Condition, Conversion, Coords, Exit, Fences,
    Function, ImageAccess, MemoryAccess, Op, Space, TexelKind, Type, UnaryOp, Value, verify,
};

const TYPES: [Type; 8] = [Bool, I8, I16, I32, I64, F16, F32, F64];

/// Where an operand comes from.
#[derive(Clone, Copy)]
enum Kind {
    Varying,
    Uniform,
    Constant,
}

const KINDS: [Kind; 3] = [Kind::Varying, Kind::Uniform, Kind::Constant];

/// A pointer that differs between lanes or does not.
fn pointer(b: &mut Builder, space: Space, kind: Kind) -> Value {
    let base = match space {
        Space::Global | Space::Constant => b.param(Type::Ptr(space), Param::Buffer { arg: 0 }),
        Space::Local | Space::Private => b.int(Type::Ptr(space), 64),
    };
    let index = match kind {
        Kind::Varying => b.emit(I32, Op::LocalId(Axis::X)),
        Kind::Uniform => b.emit(I32, Op::GroupId(Axis::X)),
        Kind::Constant => return base,
    };
    let offset = b.binary_imm(BinaryOp::Shl, index, 7);
    b.ptr_add(base, offset)
}

fn operand(b: &mut Builder, ty: Type, kind: Kind) -> Value {
    match (kind, ty) {
        (Kind::Constant, _) => b.int(ty, 0x4123_4567_4123_4505),
        (_, Bool) => {
            let number = operand(b, I32, kind);
            b.compare_imm(Condition::LtS, number, 7)
        }
        _ => {
            let ptr = pointer(b, Space::Global, kind);
            b.load(ty, 1, ptr)[0]
        }
    }
}

fn keep(b: &mut Builder, mut value: Value) {
    if b.ty(value) == Bool {
        value = b.resize_unsigned(I32, value);
    }
    let ptr = pointer(b, Space::Global, Kind::Varying);
    b.store(ptr, &[value]);
}

fn kernel(args: &str, body: impl FnOnce(&mut Builder)) -> Function {
    let header = format!("kernel @k(global{args}) local=4096 private=4096 {{ return }}");
    let mut func = cruller_ir::parse(&header).unwrap();
    let mut b = Builder::new(&mut func.values);
    body(&mut b);
    func.body = b.finish(Exit::Return);
    func
}

/// Adds a piece of code to a kernel.
type Case = Box<dyn Fn(&mut Builder)>;

/// Checks one kernel made of those `cases` that are valid IR.
fn check_valid(cases: Vec<Case>) {
    let valid: Vec<_> = cases.iter().filter(|case| verify(&kernel("", case)).is_ok()).collect();
    assert!(!valid.is_empty());
    check(&kernel("", |b| valid.iter().for_each(|case| case(b))));
}

fn code_for(platform: &Platform, func: &Function, options: Options) -> GenCode {
    match compile_with(func.clone(), platform.typical_id, options).unwrap().code {
        Code::Gen(code) => code,
        Code::Cpu(_) => panic!("the code is not for a GPU"),
    }
}

fn check(func: &Function) {
    let [plain, narrow, spilled] = [&[][..], &["simd8", "spill"], &["spill"]]
        .map(|it| Options::from_words(|word| it.contains(&word)));
    let runs = [
        (&SKL, "9", plain),
        (&SKL, "9", narrow),
        (&BDW, "8", plain),
        (&CHV, "8", spilled),
        (&HSW, "7p5", plain),
    ];
    for (platform, name, options) in runs {
        let code = code_for(platform, func, options);
        // Its older tables of types refuse products that Intel's own compiler emits.
        let warnings = if name == "9" { &["-Wall"][..] } else { &["-Wregions", "-Wscheduling"] };
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("ours.krn"), code.instructions).unwrap();
        for args in [["-d", "ours.krn", "-o", "it.asm"], ["-a", "it.asm", "-o", "theirs.krn"]] {
            let output = Command::new("iga64")
                .arg(format!("-p={name}"))
                .args(warnings)
                .args(args)
                .current_dir(&dir)
                .output()
                .expect("iga64, from the package libigc-tools, is installed");
            let complaints = String::from_utf8_lossy(&output.stderr);
            assert!(
                output.status.success() && complaints.is_empty(),
                "{}: {complaints}",
                platform.name
            );
        }
    }
}

/// A case for each type of the operands and each of `results`, and each two kinds of operand.
fn cases_of(
    results: impl Fn(Type) -> Vec<Type>,
    op: impl Fn(&mut Builder, Value, Value) -> Op + Copy + 'static,
) -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    for (ty, result) in
        TYPES.into_iter().flat_map(|ty| results(ty).into_iter().map(move |it| (ty, it)))
    {
        for kinds in KINDS.into_iter().flat_map(|first| KINDS.map(|second| [first, second])) {
            cases.push(Box::new(move |b| {
                let [x, y] = kinds.map(|kind| operand(b, ty, kind));
                let op = op(b, x, y);
                let value = b.emit(result, op);
                keep(b, value);
            }));
        }
    }
    cases
}

fn same(ty: Type) -> Vec<Type> {
    vec![ty]
}

#[test]
fn arithmetic() {
    let mut cases = cases_of(same, |_, x, y| Op::Fma(x, y, x));
    for &op in UnaryOp::ALL {
        cases.extend(cases_of(same, move |_, x, _| Op::Unary(op, x)));
    }
    for &op in BinaryOp::ALL {
        cases.extend(cases_of(same, move |_, x, y| Op::Binary(op, x, y)));
    }
    check_valid(cases);
}

#[test]
fn comparisons_and_conversions() {
    let mut cases = Vec::new();
    for kind in KINDS {
        cases.extend(cases_of(same, move |b, x, y| Op::Select(operand(b, Bool, kind), x, y)));
    }
    for &condition in Condition::ALL {
        cases.extend(cases_of(|_| vec![Bool], move |_, x, y| Op::Compare(condition, x, y)));
    }
    for &conversion in Conversion::ALL {
        cases.extend(cases_of(|_| TYPES.into(), move |_, x, _| Op::Convert(conversion, x)));
    }
    check_valid(cases);
}

#[test]
fn sub_groups() {
    let mut cases = cases_of(same, |_, x, y| Op::Shuffle(x, y));
    cases.extend(cases_of(|_| vec![I32], |_, _, _| Op::SubGroupLane));
    for condition in [Condition::LtS, Condition::FLt] {
        let ballot = move |b: &mut Builder, x, y| Op::Ballot(b.compare(condition, x, y));
        cases.extend(cases_of(|_| vec![I32], ballot));
    }
    check_valid(cases);
}

#[test]
fn memory() {
    let fences = Fences { local: true, global: true, device: true, sub_group: false };
    let mut cases: Vec<Case> = vec![Box::new(move |b| b.effect(Op::Barrier(fences)))];
    let spaces = [Space::Global, Space::Constant, Space::Local, Space::Private];
    for (space, kind) in spaces.into_iter().flat_map(|space| KINDS.map(|kind| (space, kind))) {
        for ty in [I8, I16, I32, I64] {
            for (count, align) in [(1, 1), (2, 1), (3, 1), (7, 4), (16, 16)] {
                cases.push(Box::new(move |b| {
                    let (ptr, align) = (pointer(b, space, kind), ty.bytes().max(align));
                    let access = MemoryAccess { ptr, align, volatile: false };
                    let mut values = b.emit_many(ty, count, Op::Load(access));
                    values.reverse();
                    let writable = if space == Space::Constant { Space::Global } else { space };
                    let ptr = pointer(b, writable, Kind::Varying);
                    b.effect(Op::Store(MemoryAccess { ptr, ..access }, values));
                }));
            }
        }
        for op in AtomicOp::ALL.iter().map(Some).chain([None]) {
            cases.push(Box::new(move |b| {
                let (ptr, new) = (pointer(b, space, kind), operand(b, I32, kind));
                let swap = Op::CompareExchange { ptr, expected: new, new };
                let old = b.emit(I32, op.map_or(swap, |&op| Op::Atomic(op, ptr, new)));
                keep(b, old);
            }));
        }
    }
    check_valid(cases);
}

#[test]
fn blocks() {
    check(&kernel(", image(2d, read), image(2d, write)", |b| {
        for (ty, count, width) in
            [(I8, 2, 12), (I8, 16, 4), (I16, 4, 20), (I32, 1, 32), (I32, 8, 64)]
        {
            for kind in KINDS {
                let buffer = BlockAccess::Buffer(pointer(b, Space::Global, kind));
                let corner = operand(b, I32, kind);
                let rectangle = [corner, corner, b.int(I32, width), b.int(I32, 8)];
                let values = b.emit_many(ty, count, Op::BlockLoad(buffer));
                b.effect(Op::BlockStore(BlockAccess::Image(2, rectangle), values));
                let values =
                    b.emit_many(ty, count, Op::BlockLoad(BlockAccess::Image(1, rectangle)));
                b.effect(Op::BlockStore(buffer, values));
            }
        }
    }));
}

#[test]
fn images() {
    use ImageDim::*;
    let dims = [(D1, "1d"), (D1Array, "1d_array"), (D2, "2d"), (D2Array, "2d_array"), (D3, "3d")];
    for (dim, name) in dims {
        check(&kernel(&format!(", image({name}, read), image({name}, write), sampler"), |b| {
            for kind in KINDS {
                let [ints, floats] = [I32, F32].map(|ty| {
                    let coords =
                        Coords::new(dim, &vec![operand(b, ty, kind); dim.coords()]).unwrap();
                    ImageAccess { image: 1, coords, kind: TexelKind::Float }
                });
                let sampler = Binding::Arg(3);
                let sampled = [ints, floats].map(|access| Op::ImageSample(access, sampler));
                for read in sampled.into_iter().chain([Op::ImageRead(ints)]) {
                    let texel = b.emit_many(F32, 4, read)[..].try_into().unwrap();
                    b.effect(Op::ImageWrite(ImageAccess { image: 2, ..ints }, texel));
                }
            }
        }));
    }
}

/// The encoder refuses a distance that does not fit in a branch.
#[test]
fn a_divergent_loop_that_is_longer_than_a_gen7_branch() {
    let func = kernel("", |b| {
        let first = operand(b, I32, Kind::Varying);
        let last = b.block(&[I32], |b, done| {
            b.repeat(&[first], |b, again, params| {
                let stirred = (0..9000).fold(params[0], |x, _| {
                    let shifted = b.binary_imm(BinaryOp::ShrU, x, 3);
                    b.add(x, shifted)
                });
                let is_small = b.compare_imm(Condition::LtU, stirred, 1000);
                b.exit_if(is_small, |_| Exit::jump(done, &[stirred]));
                Exit::jump(again, &[stirred])
            })
        });
        keep(b, last[0]);
    });
    let code = code_for(&IVB, &func, Options::default());
    let count = cruller_hw::eu::decode_all(IVB.generation, &code.instructions).unwrap().len();
    assert!(count > 1 << 14, "{count} instructions");
}

/// Gen7 has no instruction for the 64-bit sum that such an access would otherwise need.
#[test]
fn more_buffers_than_the_binding_table_holds() {
    let func = kernel(&", global".repeat(255), |b| {
        let ptr = pointer(b, Space::Global, Kind::Varying);
        let values = b.load(I64, 4, ptr);
        let ptr = pointer(b, Space::Global, Kind::Uniform);
        b.store(ptr, &values);
    });
    for (platform, surfaces) in [(&IVB, &[Surface::AddressSpace][..]), (&SKL, &[])] {
        assert_eq!(code_for(platform, &func, Options::default()).surfaces, surfaces);
    }
}

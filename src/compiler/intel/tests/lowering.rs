//! What the lowering passes put in place of an operation computes what the host's arithmetic does.

use cruller_binary::Param;
use cruller_compiler_intel::PASSES;
use cruller_ir::BinaryOp::{DivS, DivU, FDiv, MulHiS, MulHiU, RemS, RemU};
use cruller_ir::Type::{F32, F64, I8, I16, I64};
use cruller_ir::UnaryOp::{self, Ceil, Clz, Ctz, Floor, Popcount, RoundToEven, RoundToZero, Sqrt};
use cruller_ir::{
    Builder, Exit, Function, Inst, Op, Region, Space, Stmt, Type, Value, Values, eval, run_pipeline,
};
use fastrand::Rng;

const RANDOM_CASES: usize = 40_000;

/// A lowered kernel that stores the result of one operation on its two parameters.
struct Lowered(Function);

impl Lowered {
    fn new(ty: Type, op: impl Fn(Value, Value) -> Op) -> Self {
        let header = "kernel @k(value(8), value(8), global) { return }";
        let mut func = cruller_ir::parse(header).unwrap();
        let mut b = Builder::new(&mut func.values);
        let [x, y] = [0, 1].map(|arg| b.param(ty, Param::Value { arg, offset: 0 }));
        let result = b.emit(ty, op(x, y));
        let out = b.param(Type::Ptr(Space::Global), Param::Buffer { arg: 2 });
        b.store(out, &[result]);
        func.body = b.finish(Exit::Return);
        run_pipeline(&mut func, &cruller_hw::device::SKL, PASSES).unwrap();
        func.body.for_each_inst(&mut |inst| assert_ne!(inst.results[..], [result], "not lowered"));
        Self(func)
    }

    /// The result, if the math unit is off by `error` ulps.
    fn run(&self, args: [u64; 2], error: i64) -> u64 {
        let values = &self.0.values;
        let mut machine = Machine { values, known: vec![None; values.count()], args, error };
        machine.region(&self.0.body).expect("the result is specified")
    }
}

/// Runs code in which each region yields one value: to the nearest block, or to a store.
struct Machine<'a> {
    values: &'a Values,
    known: Vec<Option<u64>>,
    args: [u64; 2],
    error: i64,
}

impl Machine<'_> {
    fn bits(&self, value: Value) -> Option<u64> {
        self.values.as_const(value).or(self.known[value.index()])
    }

    fn region(&mut self, region: &Region) -> Option<u64> {
        for stmt in &region.stmts {
            let (result, bits) = match stmt {
                Stmt::Inst(Inst { op: Op::Store(_, stored), .. }) => return self.bits(stored[0]),
                Stmt::Inst(Inst { results, op }) => (results[0], self.op(op, results[0])),
                Stmt::Block(block) => (block.results[0], self.region(&block.body)),
                Stmt::If(branch) if self.bits(branch.cond)? != 0 => {
                    return self.region(&branch.then);
                }
                Stmt::If(_) => continue,
            };
            self.known[result.index()] = bits;
        }
        self.bits(region.exit.operands()[0])
    }

    fn op(&self, op: &Op, result: Value) -> Option<u64> {
        let exact = || eval::op(op, self.values.ty(result), self.values, |it| self.bits(it));
        match *op {
            Op::Param(Param::Value { arg, .. }) => Some(self.args[arg as usize]),
            Op::Unary(UnaryOp::NativeRecip | UnaryOp::NativeRsqrt, _) => {
                Some(exact()?.wrapping_add_signed(self.error) & F32.ones())
            }
            _ => exact(),
        }
    }
}

/// Bits that are often in long runs, where carries and ties happen.
fn pattern(rng: &mut Rng) -> u64 {
    let run = |rng: &mut Rng| u64::MAX >> rng.u32(..64) << rng.u32(..64);
    match rng.u32(..4) {
        0 => rng.u64(..),
        1 => rng.u64(..) >> rng.u32(..64),
        2 => run(rng),
        _ => run(rng) ^ run(rng),
    }
}

/// Pairs of operands: all those of the type's edges, then random ones.
fn operands(ty: Type) -> impl Iterator<Item = [u64; 2]> {
    let top = 1 << (ty.bits() - 1);
    let mut edges = vec![0, 1, 2, 3, top - 1];
    let near = |bits: u64| [bits - 1, bits, bits + 1];
    match ty {
        F64 => edges.extend(
            [f64::MIN_POSITIVE, 0.5, 1.0, 1.5, 2.0, 2.5, 4.0, 2f64.powi(52), f64::INFINITY]
                .into_iter()
                .flat_map(|number| near(number.to_bits())),
        ),
        F32 => edges.extend(
            [f32::MIN_POSITIVE, 1.0, 2f32.powi(126), f32::INFINITY]
                .into_iter()
                .flat_map(|number| near(number.to_bits().into())),
        ),
        _ => edges.extend(near(1 << (ty.bits() / 2))),
    }
    edges.extend(edges.clone().into_iter().map(|bits| bits | top));
    let pairs: Vec<_> = edges.iter().flat_map(|&x| edges.iter().map(move |&y| [x, y])).collect();
    let mut rng = Rng::with_seed(1);
    let mut random = move || {
        let bits = pattern(&mut rng);
        match (ty, rng.u32(..3)) {
            (F64, 0) => bits ^ rng.u64(..) << 52,
            (F64, 1) => bits & !(0x7FF << 52) | rng.u64(1023 - 150..1023 + 150) << 52,
            _ => bits & ty.ones(),
        }
    };
    pairs.into_iter().chain((0..RANDOM_CASES).map(move |_| [random(), random()]))
}

/// Checks that the lowered `op` gives the very bits that the IR's own evaluator does.
fn check_exact(ty: Type, op: impl Fn(Value, Value) -> Op) {
    let lowered = Lowered::new(ty, &op);
    let mut values = Values::default();
    let [x, y] = [(); 2].map(|()| values.fresh(ty));
    let op = op(x, y);
    let is_nan = |bits| ty == F64 && f64::from_bits(bits).is_nan();
    for (args, error) in operands(ty).zip([-4, 0, 4].into_iter().cycle()) {
        let bits = |value| Some(args[usize::from(value == y)]);
        let Some(expected) = eval::op(&op, ty, &values, bits) else { continue };
        let got = lowered.run(args, error);
        let is_right = got == expected || is_nan(got) && is_nan(expected);
        assert!(is_right, "{op:?} on {ty:?} {args:x?} gives {got:x}, not {expected:x}");
    }
}

#[test]
fn integer_operations_are_exact() {
    for ty in [I8, I16, I64] {
        for op in [Clz, Ctz, Popcount] {
            check_exact(ty, |x, _| Op::Unary(op, x));
        }
        for op in [MulHiS, MulHiU, DivS, DivU, RemS, RemU] {
            check_exact(ty, |x, y| Op::Binary(op, x, y));
        }
    }
}

#[test]
fn operations_on_doubles_are_correctly_rounded() {
    for op in [Sqrt, Floor, Ceil, RoundToZero, RoundToEven] {
        check_exact(F64, |x, _| Op::Unary(op, x));
    }
    check_exact(F64, |x, y| Op::Binary(FDiv, x, y));
}

#[test]
fn division_of_floats_is_within_its_bound_over_the_whole_range() {
    let lowered = Lowered::new(F32, |x, y| Op::Binary(FDiv, x, y));
    for args in operands(F32) {
        let [x, y] = args.map(|bits| f64::from(f32::from_bits(bits as u32)));
        let got = f64::from(f32::from_bits(lowered.run(args, 0) as u32));
        // Infinity counts as the number after the largest.
        let limit = 2f64.powi(128);
        let [got, exact] = [got, x / y].map(|number| number.clamp(-limit, limit));
        let ulp = (exact.abs().log2().floor().clamp(-126.0, 127.0) - 23.0).exp2();
        let is_near = (got - exact).abs() <= 2.5 * ulp && got.signum() == exact.signum();
        assert!(is_near || got.is_nan() && exact.is_nan(), "{x:e} / {y:e} gives {got:e}");
    }
}

//! Runs many expressions on the device, a few to a kernel, and judges every result.

use std::env;
use std::fmt::Write;

use cruller_utests::{Session, sys};
use fastrand::Rng;
use rug::Float;
use rug::float::Round;

use crate::value::{FLOAT, Kind, PRECISION, Type, Value};

pub const ENABLE_HALF: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";

const VECTOR_WIDTHS: [usize; 5] = [2, 3, 4, 8, 16];
/// Every width divides this.
const SAMPLE_STEP: usize = 48;
/// By default, one case in this many also runs as a vector, and one on uniform arguments.
const VECTOR_SHARE: usize = 7;
const RUNS_PER_KERNEL: usize = 16;

/// How a case runs.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// With this many components, and a sample of its own for each of them in each work-item.
    Varying(usize),
    /// As a scalar on [`SAMPLE_STEP`] samples, in a loop whose values no compiler keeps by lane.
    Uniform,
}

impl Form {
    fn width(self) -> usize {
        match self {
            Self::Varying(width) => width,
            Self::Uniform => 1,
        }
    }
}

/// What a result must be.
pub enum Expect {
    /// The specification leaves it open.
    Any,
    /// The low bits of this.
    Bits(i128),
    /// Within so many ulps. Zero means this number rounded to nearest.
    Ulps(Float, f64),
    /// Within an absolute distance.
    Within(Float, f64),
    /// One thing for a scalar, another for a vector's component.
    ByShape(Box<[Expect; 2]>),
}

impl Expect {
    pub fn exactly(x: f64) -> Self {
        Self::Ulps(Float::with_val(PRECISION, x), 0.0)
    }

    pub fn by_shape(scalar: Self, component: Self) -> Self {
        Self::ByShape(Box::new([scalar, component]))
    }

    /// The error of `got`, in ulps if it is judged so; or, if it is wrong, what was wanted.
    fn judge(&self, got: Value, is_vector: bool) -> Result<f64, String> {
        match self {
            Self::Any => Ok(0.0),
            Self::ByShape(both) => both[usize::from(is_vector)].judge(got, is_vector),
            Self::Bits(bits) if got.ty.wrap(*bits) == got => Ok(0.0),
            Self::Bits(bits) => Err(format!("{:?}", got.ty.wrap(*bits))),
            Self::Within(want, limit) if (got.exact() - want).abs() <= *limit => Ok(0.0),
            Self::Within(want, limit) => Err(format!("{want:.18e} within {limit:e}")),
            Self::Ulps(want, limit) => match ulp_error(got, want) {
                error if is_nearest(got, want) || error <= *limit && *limit > 0.0 => Ok(error),
                error => Err(format!("{want:.18e} within {limit} ulp, not {error:.2}")),
            },
        }
    }

    /// Whether a float that is subnormal before rounding would be right.
    fn admits_subnormal(&self) -> bool {
        let (want, error) = match self {
            Self::Ulps(want, limit) => (want, limit * FLOAT.wrap(1).float()),
            Self::Within(want, limit) => (want, *limit),
            Self::Bits(bits) => return FLOAT.wrap(*bits).is_subnormal_float(),
            Self::Any | Self::ByShape(_) => return false,
        };
        !want.is_zero() && want.clone().abs() - error < f32::MIN_POSITIVE
    }
}

fn is_nearest(got: Value, want: &Float) -> bool {
    let nearest = got.ty.round(want, Round::Nearest);
    nearest.to_bits() == got.float().to_bits() || nearest.is_nan() && got.float().is_nan()
}

/// Zeros, infinities and NaN must be met exactly. An overflow counts as the first power of two
/// that is out of range.
fn ulp_error(got: Value, want: &Float) -> f64 {
    let ty = got.ty;
    if !got.float().is_normal() && is_nearest(got, want) {
        return 0.0;
    }
    if !want.is_normal() || got.float().is_nan() {
        return f64::INFINITY;
    }
    let beyond = Float::with_val(PRECISION, 1) << (2 - ty.min_exponent());
    let got = got.exact().clamp(&-beyond.clone(), &beyond);
    ((got - want).abs() >> ty.ulp_exponent(want)).to_f64()
}

type Reference = Box<dyn Fn(&[Value]) -> Expect>;
type Steering = fn(&mut Rng, &mut [Value]);

/// An expression of `a`, `b`, `c` and so on, in which `#` stands for the vector width.
pub struct Case {
    expression: String,
    result: Type,
    arguments: Vec<Type>,
    reference: Reference,
    steering: Option<Steering>,
    has_vectors: bool,
    only_moves: bool,
}

impl Case {
    pub fn new(
        result: Type,
        expression: impl Into<String>,
        arguments: &[Type],
        reference: impl Fn(&[Value]) -> Expect + 'static,
    ) -> Self {
        let (expression, arguments) = (expression.into(), arguments.into());
        let reference = Box::new(reference);
        Self {
            expression,
            result,
            arguments,
            reference,
            steering: None,
            has_vectors: true,
            only_moves: false,
        }
    }

    /// A plain call of the function `name`.
    pub fn call(
        result: Type,
        name: &str,
        arguments: &[Type],
        reference: impl Fn(&[Value]) -> Expect + 'static,
    ) -> Self {
        Self::new(result, format!("{name}({})", names(0, arguments.len())), arguments, reference)
    }

    pub fn scalar_only(self) -> Self {
        Self { has_vectors: false, ..self }
    }

    /// Marks it as no arithmetic, so that no device may flush a subnormal number in it.
    pub fn only_moves(self) -> Self {
        Self { only_moves: true, ..self }
    }

    /// Lets `steering` change half of the random samples, to reach what chance seldom would.
    pub fn steered(self, steering: Steering) -> Self {
        Self { steering: Some(steering), ..self }
    }

    /// Combinations of special values, then random ones.
    fn samples(&self, count: usize) -> Vec<Vec<Value>> {
        let rng = &mut Rng::with_seed(self.expression.bytes().map(u64::from).sum());
        let specials: Vec<_> = self.arguments.iter().map(|ty| ty.special_values()).collect();
        let combinations: usize = specials.iter().map(Vec::len).product();
        let special_count = if combinations < count { combinations } else { count / 4 };
        let sample = |index| {
            if index < special_count {
                let mut rest = if combinations < count { index } else { rng.usize(..combinations) };
                let pick = |values: &Vec<Value>| {
                    let value = values[rest % values.len()];
                    rest /= values.len();
                    value
                };
                return specials.iter().map(pick).collect();
            }
            let mut values: Vec<_> = self.arguments.iter().map(|ty| ty.random(rng)).collect();
            if let Some(steering) = self.steering.filter(|_| index % 2 == 0) {
                steering(rng, &mut values);
            }
            values
        };
        (0..count).map(sample).collect()
    }

    /// A block that reads its arguments from `column` on, and writes the results over the first.
    fn block(&self, form: Form, column: usize, count: usize) -> String {
        let width = form.width();
        let n = if width == 1 { String::new() } else { width.to_string() };
        let slot = |column: usize, lane| format!("data[{} + i * {width}]", column * count + lane);
        let mut text = match form {
            Form::Varying(_) => format!("if (i < {}) {{\n", count / width),
            Form::Uniform => {
                format!(
                    "if (i == 0)\n#pragma nounroll\nfor (uint i = 0; i < {SAMPLE_STEP}; i++) {{\n"
                )
            }
        };
        for (index, ty) in self.arguments.iter().enumerate() {
            let bits = ty.unsigned();
            let lane = |lane| format!("as_{ty}(({bits}){})", slot(column + index, lane));
            let lanes = (0..width).map(lane).collect::<Vec<_>>().join(", ");
            writeln!(text, "{ty}{n} {} = ({ty}{n})({lanes});", names(index, 1)).unwrap();
        }
        writeln!(text, "{}{n} result = {};", self.result, self.expression.replace('#', &n))
            .unwrap();
        for lane in 0..width {
            let part = if width == 1 { String::new() } else { format!(".s{lane:x}") };
            let (slot, bits) = (slot(column, lane), self.result.unsigned());
            writeln!(text, "{slot} = as_{bits}(result{part});").unwrap();
        }
        text + "}\n"
    }

    /// Whether `got` is right on a device without subnormal floats. By the specification's "Edge
    /// Case Behavior in Flush To Zero Mode", each such argument and result may become either zero.
    fn is_right_if_flushed(&self, arguments: &[Value], got: Value, is_vector: bool) -> bool {
        let mut variants = vec![arguments.to_vec()];
        for place in (0..arguments.len()).filter(|&place| arguments[place].is_subnormal_float()) {
            for (mut variant, zero) in
                variants.clone().into_iter().flat_map(|it| [(it.clone(), 0.0), (it, -0.0)])
            {
                variant[place] = FLOAT.nearest(zero);
                variants.push(variant);
            }
        }
        let is_zero = got.ty == FLOAT && got.float() == 0.0;
        variants.iter().map(|variant| (self.reference)(variant)).any(|expect| {
            expect.judge(got, is_vector).is_ok() || is_zero && expect.admits_subnormal()
        })
    }

    /// Describes the first wrong result, if there is one.
    fn verdict(
        &self,
        form: Form,
        samples: &[Vec<Value>],
        results: &[u64],
        flushes: bool,
    ) -> Option<String> {
        let types: Vec<_> = self.arguments.iter().map(Type::to_string).collect();
        let (width, note) = (form.width(), if form == Form::Uniform { ", uniform" } else { "" });
        let label = format!("{} of {} x{width}{note}", self.expression, types.join(", "));
        let mut worst = 0f64;
        for (arguments, &bits) in samples.iter().zip(results) {
            let (got, expect) = (self.result.wrap(bits.into()), (self.reference)(arguments));
            match expect.judge(got, width > 1) {
                // What is flushed says nothing of the function's accuracy.
                Ok(_) if flushes && got.ty == FLOAT && got.float() == 0.0 => {}
                Ok(_) if flushes && arguments.iter().any(|it| it.is_subnormal_float()) => {}
                Ok(error) => worst = worst.max(error),
                Err(_) if flushes && self.is_right_if_flushed(arguments, got, width > 1) => {}
                Err(want) => {
                    return Some(format!("{label}: {arguments:?} gave {got:?}, not {want}"));
                }
            }
        }
        if worst > 0.5 && self.result.kind == Kind::Float {
            println!("{label}: {worst:.2} ulp");
        }
        None
    }
}

/// The names of `count` arguments from `first` on, with commas between.
pub fn names(first: usize, count: usize) -> String {
    ('a'..).skip(first).take(count).map(String::from).collect::<Vec<_>>().join(", ")
}

/// Each case with the forms in which it runs.
fn runs(cases: &[Case]) -> Vec<(&Case, Form)> {
    let all_widths = env::var_os("CRULLER_BUILTIN_ALL_WIDTHS").is_some();
    let mut runs = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        runs.push((case, Form::Varying(1)));
        if all_widths || index % VECTOR_SHARE == VECTOR_SHARE / 2 {
            runs.push((case, Form::Uniform));
        }
        let turn = index % (VECTOR_SHARE * VECTOR_WIDTHS.len());
        for (place, width) in VECTOR_WIDTHS.into_iter().enumerate() {
            if case.has_vectors && (all_widths || turn == place * VECTOR_SHARE) {
                runs.push((case, Form::Varying(width)));
            }
        }
    }
    runs
}

/// Builds the cases with `options`, and panics with all that give a wrong result.
pub fn check_with(options: &str, cases: &[Case]) {
    let count = env::var("CRULLER_BUILTIN_SAMPLES")
        .map_or(900, |text| text.parse::<usize>().expect("the sample count is a number"))
        .next_multiple_of(SAMPLE_STEP);
    let cl = Session::new();
    let config: sys::cl_device_fp_config = cl.device_value(sys::CL_DEVICE_SINGLE_FP_CONFIG);
    let flushes = config & sys::CL_FP_DENORM == 0;

    let mut failures = Vec::new();
    for batch in runs(cases).chunks(RUNS_PER_KERNEL) {
        let mut source = format!(
            "{ENABLE_HALF}kernel void run(global ulong *data) {{\nuint i = get_global_id(0);\n"
        );
        let (mut data, mut pending) = (Vec::new(), Vec::new());
        for &(case, form) in batch {
            let step = if form == Form::Uniform { count / SAMPLE_STEP } else { 1 };
            let samples = Vec::from_iter(case.samples(count).into_iter().step_by(step));
            let start = data.len();
            source += &case.block(form, start / count, count);
            for index in 0..case.arguments.len() {
                data.extend(samples.iter().map(|sample| sample[index].bits));
                data.resize(data.len().next_multiple_of(count), 0);
            }
            pending.push((case, form, samples, start));
        }
        let buffer = cl.buffer(&data);
        cl.build(source + "}\n", options).kernel("run").run(&[&buffer], &[count], None);
        let results = buffer.read();
        for (case, form, samples, start) in pending {
            let flushes = flushes && !case.only_moves;
            failures.extend(case.verdict(form, &samples, &results[start..], flushes));
        }
    }
    assert!(failures.is_empty(), "wrong results:\n{}", failures.join("\n"));
}

pub fn check(cases: &[Case]) {
    check_with("", cases);
}

//! Conversions, with every rounding and saturation, and those to and from half.

use cruller_utests::Session;
use fastrand::Rng;
use half::f16;
use rug::float::Round;

use crate::case::{Case, ENABLE_HALF, Expect, check};
use crate::value::{DOUBLE, FLOAT, FLOATS, HALF, Kind, Type, USHORT, Value, all_types, integers};

fn roundings(unnamed: Round) -> [(&'static str, Round); 5] {
    use Round::{Down, Nearest, Up, Zero};
    [("", unnamed), ("_rte", Nearest), ("_rtz", Zero), ("_rtp", Up), ("_rtn", Down)]
}

/// A half converts through float, so most of its pairs try one mode, which their types choose.
fn tried_modes(from: Type, to: Type, unnamed: Round) -> Vec<(&'static str, Round)> {
    let modes = roundings(unnamed);
    if from != HALF && (to != HALF || from.kind == Kind::Float) {
        return modes.into();
    }
    let other = if from == HALF { to } else { from };
    vec![modes[(other.bits.ilog2() as usize + 2 * other.kind as usize) % modes.len()]]
}

fn to_integer(x: Value, to: Type, round: Round, saturate: bool) -> Expect {
    let is_float = x.ty.kind == Kind::Float;
    let whole = match round {
        _ if !is_float => x.int(),
        Round::Nearest => x.float().round_ties_even() as i128,
        Round::Up => x.float().ceil() as i128,
        Round::Down => x.float().floor() as i128,
        _ => x.float() as i128,
    };
    let limited = whole.clamp(to.min(), to.max());
    if saturate {
        Expect::Bits(limited)
    } else if is_float && (limited != whole || x.float().is_nan()) {
        Expect::Any
    } else {
        Expect::Bits(whole)
    }
}

fn integer_case(from: Type, to: Type, (suffix, round): (&str, Round), saturate: bool) -> Case {
    let name = format!("convert_{to}#{}{suffix}", if saturate { "_sat" } else { "" });
    Case::call(to, &name, &[from], move |v| to_integer(v[0], to, round, saturate))
}

/// Rounding means nothing between integers, so each pair tries one suffix.
#[test]
fn between_integers() {
    let mut modes = roundings(Round::Zero).into_iter().cycle();
    let pairs = integers().flat_map(|from| integers().map(move |to| (from, to)));
    let both =
        |(from, to)| [false, true].map(|sat| integer_case(from, to, modes.next().unwrap(), sat));
    check(&pairs.flat_map(both).collect::<Vec<_>>());
}

#[test]
fn floats_to_integers() {
    let mut cases = Vec::new();
    for (from, to) in integers().flat_map(|to| FLOATS.map(|from| (from, to))) {
        for mode in tried_modes(from, to, Round::Zero) {
            cases.extend([false, true].map(|saturate| integer_case(from, to, mode, saturate)));
        }
    }
    check(&cases);
}

/// This is Cruller's choice, and only for source: in SPIR-V these calls are plain casts.
#[test]
fn halves_always_saturate() {
    let source = "
        kernel void narrow(global const half *in, global uint4 *out) {
            half x = in[get_global_id(0)];
            out[get_global_id(0)] =
                (uint4)(convert_uchar(x), convert_char(x), convert_ushort(x), convert_uint(x));
        }";
    let cl = Session::new();
    let program = cl.source(ENABLE_HALF.to_owned() + source);
    assert!(program.build("").is_ok(), "{}", program.log());
    let input = cl.buffer(&[-300.0, 300.0, f32::INFINITY].map(|x| f16::from_f32(x).to_bits()));
    let out = cl.zeros::<[i32; 4]>(3);
    program.kernel("narrow").run(&[&input, &out], &[3], None);
    assert_eq!(out.read(), [[0, -128, 0, 0], [255, 127, 300, 300], [255, 127, 65535, -1]]);
}

/// At or next to a tie between two halves, where rounding twice goes wrong.
fn between_halves(rng: &mut Rng, v: &mut [Value]) {
    let (ty, bits) = (v[0].ty, rng.u16(..0xfbff));
    let [low, high] = [bits, bits + 1].map(f16::from_bits);
    let tie = (low.to_f64() + high.to_f64()) / 2.0;
    let tie = if ty.kind == Kind::Float { ty.nearest(tie) } else { ty.wrap(tie as i128) };
    v[0] = tie.step(rng.i128(-1..=1));
}

#[test]
fn to_floats() {
    let mut cases = Vec::new();
    for (from, to) in all_types().flat_map(|from| FLOATS.map(|to| (from, to))) {
        for (suffix, round) in tried_modes(from, to, Round::Nearest) {
            let case = Case::call(to, &format!("convert_{to}#{suffix}"), &[from], move |v| {
                Expect::exactly(to.round(&v[0].exact(), round))
            });
            cases.push(if to == HALF { case.steered(between_halves) } else { case });
        }
    }
    check(&cases);
}

/// Stores are read back with the load that the first case checks, which loses nothing.
#[test]
fn halves() {
    let load = "vload_half#(0, (half *)&a)";
    let mut cases = vec![Case::new(FLOAT, load, &[USHORT], |v| {
        Expect::exactly(f16::from_bits(v[0].bits as u16).into())
    })];
    for from in [FLOAT, DOUBLE] {
        for (suffix, round) in roundings(Round::Nearest) {
            let store = format!("vstore_half#{suffix}(a, 0, (half *)&h)");
            let expression = format!("({{ ushort# h; {store}; vload_half#(0, (half *)&h); }})");
            let case = Case::new(FLOAT, expression, &[from], move |v| {
                Expect::exactly(HALF.round(&v[0].exact(), round))
            });
            cases.push(case.steered(between_halves));
        }
    }
    check(&cases);
}

//! Geometric functions, to the error bounds of the OpenCL C specification.

use rug::Float;

use crate::case::{Case, Expect, check, names};
use crate::value::{FLOAT, FLOATS, HALF, PRECISION, Type, Value};

fn length(components: impl Iterator<Item = Float>) -> Float {
    components.fold(Float::new(PRECISION), |sum, x| sum + x.square()).sqrt()
}

fn exact(values: &[Value]) -> impl Iterator<Item = Float> {
    values.iter().map(|value| value.exact())
}

fn distance(v: &[Value]) -> Float {
    let (p, q) = v.split_at(v.len() / 2);
    length(exact(p).zip(exact(q)).map(|(p, q)| p - q))
}

/// The first component of the unit vector. Infinite components count as 1, and then others as 0.
fn normalized(v: &[Value]) -> Float {
    let mut p: Vec<_> = exact(v).collect();
    if p.iter().any(Float::is_infinite) {
        p = p.into_iter().map(|x| if x.is_infinite() { x.signum() } else { x * 0.0 }).collect();
    }
    let first = p[0].clone();
    if p.iter().all(Float::is_zero) { first } else { first / length(p.into_iter()) }
}

/// The bounds of products are relative to the square of the largest component.
fn near_product(v: &[Value], want: Float, epsilons: usize) -> Expect {
    let largest = v.iter().map(|x| x.float().abs()).max_by(f64::total_cmp).unwrap();
    let epsilon = 2f64.powi(1 - v[0].ty.precision());
    let in_range = if v[0].ty == HALF { 1e-2..1e2 } else { 1e-15..1e15 };
    let limit = largest * largest * epsilon * epsilons as f64;
    if in_range.contains(&largest) { Expect::Within(want, limit) } else { Expect::Any }
}

fn fast(v: &[Value], want: Float) -> Expect {
    let in_range = v.iter().all(|x| (1e-10..1e15).contains(&x.float().abs()));
    if in_range { Expect::Ulps(want, 8192.0) } else { Expect::Any }
}

fn cases(t: Type, n: usize) -> Vec<Case> {
    let (vector, x) = if n == 1 { (t.to_string(), "") } else { (format!("{t}{n}"), ".x") };
    let [p, q] = [0, n].map(|first| format!("({vector})({})", names(first, n)));
    let (one, two, size) = (&vec![t; n], &vec![t; 2 * n], n as f64);
    // The part of each limit that does not depend on the size.
    let [of_length, of_distance, of_unit] =
        if t == HALF { [0.25, 0.0, 1.0] } else { [2.75, 2.5, 2.0] };
    let mut cases = vec![
        Case::new(t, format!("dot({p}, {q})"), two, move |v| {
            let products = exact(v).zip(exact(&v[n..])).map(|(p, q)| p * q);
            near_product(v, products.reduce(|a, b| a + b).unwrap(), 2 * n - 1)
        }),
        Case::new(t, format!("length({p})"), one, move |v| {
            Expect::Ulps(length(exact(v)), of_length + size / 2.0)
        }),
        Case::new(t, format!("distance({p}, {q})"), two, move |v| {
            Expect::Ulps(distance(v), of_distance + 2.0 * size)
        }),
        Case::new(t, format!("normalize({p}){x}"), one, move |v| {
            Expect::Ulps(normalized(v), of_unit + size)
        }),
    ];
    if n >= 3 {
        for (component, i, j) in [('x', 1, 2), ('y', 2, 0), ('z', 0, 1)] {
            cases.push(Case::new(t, format!("cross({p}, {q}).{component}"), two, move |v| {
                let term = |i: usize, j: usize| v[i].exact() * v[n + j].exact();
                near_product(v, term(i, j) - term(j, i), 3)
            }));
        }
    }
    if t == FLOAT {
        cases.extend([
            Case::new(t, format!("fast_length({p})"), one, |v| fast(v, length(exact(v)))),
            Case::new(t, format!("fast_distance({p}, {q})"), two, |v| fast(v, distance(v))),
            Case::new(t, format!("fast_normalize({p}){x}"), one, |v| fast(v, normalized(v))),
        ]);
    }
    cases.into_iter().map(Case::scalar_only).collect()
}

#[test]
fn every_type_and_size() {
    let of_size = |n| FLOATS.into_iter().flat_map(move |t| cases(t, n));
    check(&(1..=4).flat_map(of_size).collect::<Vec<_>>());
}

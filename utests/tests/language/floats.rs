//! The floating-point operations that have exactly one right answer.

use cruller_utests::Session;

use crate::support::{check_function, fold, noise, pairs};

/// Declares a test of the operators of one type.
macro_rules! operators {
    ($test:ident, $float:ty, $name:literal, [$($extra:expr),*]) => {
        #[test]
        fn $test() {
            let truth = |condition: bool| <$float>::from(u8::from(condition));
            let operators: &[(&str, &dyn Fn($float, $float) -> $float)] = &[
                ("a + b", &|a, b| a + b),
                ("a - b", &|a, b| a - b),
                ("a * b", &|a, b| a * b),
                ("-a", &|a, _| -a),
                ("-fabs(a) * 2", &|a, _| -a.abs() * 2.0),
                ("a * b - a", &|a, b| a * b - a),
                ("fma(a, b, -a)", &|a, b| a.mul_add(b, -a)),
                ("a < b", &|a, b| truth(a < b)),
                ("!(a < b)", &|a, b| 1.0 - truth(a < b)),
                ("a >= b", &|a, b| truth(a >= b)),
                ("!(a >= b)", &|a, b| 1.0 - truth(a >= b)),
                ("a == b", &|a, b| truth(a == b)),
                ("a != b", &|a, b| truth(a != b)),
                ("a < b || a > b", &|a, b| truth(a < b) + truth(a > b)),
                ("a < b ? a : b", &|a, b| if a < b { a } else { b }),
                ("1 + !a", &|a, _| 1.0 + truth(a == 0.0)),
                ("(float)a", &|a, _| a as f32 as $float),
                $($extra),*
            ];
            let mut values = vec![0.0, -0.0, 1.0, -2.5, 1e-9, 3e38, <$float>::MAX];
            values.extend([<$float>::NAN, <$float>::INFINITY, <$float>::NEG_INFINITY]);
            values.extend(noise::<i64>(3, 6).iter().map(|&bits| bits as $float / 1e17));
            let pairs = pairs(&values);

            let cl = Session::new();
            let expressions = Vec::from_iter(operators.iter().map(|(text, _)| *text));
            let out = cl.zeros::<$float>(pairs.len() * operators.len());
            let kernel = cl.build(operator_kernel($name, &expressions), "").kernel("apply");
            kernel.run(&[&cl.buffer(&pairs), &out], &[pairs.len()], None);
            for (&[a, b], results) in pairs.iter().zip(out.read().chunks(operators.len())) {
                for ((expression, operator), got) in operators.iter().zip(results) {
                    let expected = operator(a, b);
                    let same = got.to_bits() == expected.to_bits();
                    assert!(
                        same || got.is_nan() && expected.is_nan(),
                        "{expression} for a = {a:e}, b = {b:e} is {got:e}, not {expected:e}"
                    );
                }
            }
        }
    };
}

fn operator_kernel(ty: &str, expressions: &[&str]) -> String {
    let statements = String::from_iter(expressions.iter().map(|text| format!("*out++ = {text};")));
    format!(
        "#pragma OPENCL FP_CONTRACT OFF
        kernel void apply(global const {ty}2 *in, global {ty} *out) {{
            {ty} a = in[get_global_id(0)].x, b = in[get_global_id(0)].y;
            out += get_global_id(0) * {};
            {statements}
        }}",
        expressions.len()
    )
}

operators!(float_operators, f32, "float", []);
operators!(
    double_operators,
    f64,
    "double",
    [("a / b", &|a, b| a / b), ("sqrt(a)", &|a, _| a.sqrt())]
);

#[test]
fn integers_round_to_nearest() {
    let source = "
        uint f(uint x) {
            ulong wide = (ulong)x * x * 3 >> (x & 31);
            uint4 single = as_uint4((float4)(x, (int)x, wide, (long)wide));
            uint8 twice = as_uint8((double4)(x, (int)x, wide, (long)wide));
            uint4 all = single + 3 * twice.even + 5 * twice.odd;
            uint narrow = as_uint((float)(char)x) ^ as_uint2((double)(ushort)x).y;
            return fold(fold(fold(fold(all.x, all.y), all.z), all.w), narrow);
        }";
    check_function(source, |x| {
        let wide = u64::from(x).pow(2).wrapping_mul(3) >> (x & 31);
        let values: [i128; 4] = [x.into(), (x as i32).into(), wide.into(), (wide as i64).into()];
        let parts = values.map(|value| {
            let twice = (value as f64).to_bits();
            (u64::from((value as f32).to_bits()) + 3 * (twice & 0xFFFF_FFFF) + 5 * (twice >> 32))
                as u32
        });
        let narrow = f32::from(x as i8).to_bits() ^ (f64::from(x as u16).to_bits() >> 32) as u32;
        fold(parts.into_iter().fold(0, fold), narrow)
    });
}

#[test]
fn casts_to_integers_round_towards_zero() {
    let source = "
        uint f(uint x) {
            float s = (int)x * 0x1p-25f, u = x >> 8;
            double d = (int)x * 0.3;
            ulong wide = (long)(s * 1e15f) ^ (ulong)(u * 0x1p40f);
            wide ^= (long)(d * 1e9) ^ (ulong)(x * 0x1p32);
            uint t = fold(fold((char)s, (short)(s * 300)), (uchar)(s + 100));
            t = fold(fold(fold(t, (int)(s * 1e7f)), (uint)(u * 256)), (int)d);
            return fold(fold(fold(t, (uint)(x * 0.99)), wide), wide >> 32);
        }";
    check_function(source, |x| {
        let (s, u) = (x as i32 as f32 / 2f32.powi(25), (x >> 8) as f32);
        let d = f64::from(x as i32) * 0.3;
        let signed = (s * 1e15) as i64 ^ (d * 1e9) as i64;
        let wide = signed as u64 ^ u64::from(x >> 8) << 40 ^ u64::from(x) << 32;
        let parts = [
            s as i32 as u32,
            (s * 300.0) as i32 as u32,
            (s + 100.0) as u32,
            (s * 1e7) as i32 as u32,
            (u * 256.0) as u32,
            d as i32 as u32,
            (f64::from(x) * 0.99) as u32,
            wide as u32,
            (wide >> 32) as u32,
        ];
        parts.into_iter().fold(0, fold)
    });
}

/// The correction is zero in exact arithmetic, so it survives only if nothing is reassociated.
#[test]
fn compensated_summation_in_a_divergent_loop() {
    let source = "
        uint f(uint x) {
            float sum = 1e7f, lost = 0;
            double exact = sum;
            for (uint bits = x; bits; bits >>= 3) {
                float term = (bits & 255) * 0x1p-6f, corrected = term - lost;
                float next = sum + corrected;
                lost = (next - sum) - corrected;
                sum = next;
                if (bits & 1) exact += term;
            }
            return fold(fold(as_uint(sum), as_uint(lost)), as_ulong(exact) >> 20);
        }";
    check_function(source, |x| {
        let (mut sum, mut lost, mut exact) = (1e7f32, 0.0, 1e7f64);
        for bits in (0..32).step_by(3).map(|shift| x >> shift).take_while(|&bits| bits != 0) {
            let term = (bits & 255) as f32 / 64.0;
            let next = sum + (term - lost);
            (sum, lost) = (next, (next - sum) - (term - lost));
            exact += f64::from(term) * f64::from(bits & 1);
        }
        fold(fold(sum.to_bits(), lost.to_bits()), (exact.to_bits() >> 20) as u32)
    });
}

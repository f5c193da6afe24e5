//! Branches and loops of every kind, with lanes that part and meet again.

use crate::support::{check_function, fold};

#[test]
fn nested_branches_with_early_returns() {
    let source = "
        uint f(uint x) {
            uint t = 1;
            if (x & 1) {
                if (x & 2) return x / 3;
                for (uint i = 0; i < (x >> 29); i++) t = fold(t, i);
            } else if (x & 4) {
                if (x & 8) t = x % 1001; else if (x & 16) return 7;
            }
            return fold(t, x);
        }";
    check_function(source, |x| match x & 31 {
        low if low & 3 == 3 => x / 3,
        low if low & 1 == 1 => fold((0..x >> 29).fold(1, fold), x),
        low if low & 12 == 12 => fold(x % 1001, x),
        low if low & 20 == 20 => 7,
        _ => fold(1, x),
    });
}

#[test]
fn short_circuits_skip_side_effects() {
    let source = "
        bool test(uint *t, uint x, uint bit) { *t = fold(*t, bit); return x >> bit & 1; }
        uint f(uint x) {
            uint t = 1;
            bool r = (test(&t, x, 0) && test(&t, x, 1)) || (!test(&t, x, 2) && test(&t, x, 3))
                ? test(&t, x, 4) : test(&t, x, 5) || test(&t, x, 6);
            return fold(t, r);
        }";
    check_function(source, |x| {
        let mut t = 1;
        let mut test = |bit| {
            t = fold(t, bit);
            x >> bit & 1 == 1
        };
        let first = (test(0) && test(1)) || (!test(2) && test(3));
        let r = if first { test(4) } else { test(5) || test(6) };
        fold(t, r.into())
    });
}

#[test]
fn break_and_continue_in_nested_loops() {
    let source = "
        uint f(uint x) {
            uint t = 0, i = 0;
            do {
                if (x >> i & 1) continue;
                for (uint j = 0; ; j++) {
                    if (j > (x >> (i + 8) & 7)) break;
                    if ((t + j) % 3 == 0) continue;
                    t = fold(t, j);
                    if (t % 29 == 0) return t + i;
                }
                if (t % 7 == 1) break;
                t++;
            } while (++i < 8);
            return fold(t, i);
        }";
    check_function(source, |x| {
        let mut t = 0u32;
        for i in (0..8).filter(|i| x >> i & 1 == 0) {
            for j in 0..=x >> (i + 8) & 7 {
                if t.wrapping_add(j) % 3 != 0 {
                    t = fold(t, j);
                    if t.is_multiple_of(29) {
                        return t.wrapping_add(i);
                    }
                }
            }
            if t % 7 == 1 {
                return fold(t, i);
            }
            t = t.wrapping_add(1);
        }
        fold(t, 8)
    });
}

/// The counter and its square are the same in all lanes inside the loop, but not after it.
#[test]
fn a_uniform_value_leaves_a_divergent_loop() {
    let source = "
        uint f(uint x) {
            uint i = 0, square = 99;
            bool odd = false;
            while (x >> i & 3 && i < 30) { square = i * i; odd = !odd; i++; }
            return odd ? fold(i, square) : square - i;
        }";
    check_function(source, |x| {
        let i = (0..30).find(|i| x >> i & 3 == 0).unwrap_or(30);
        let square = if i == 0 { 99 } else { (i - 1) * (i - 1) };
        if i % 2 == 1 { fold(i, square) } else { square.wrapping_sub(i) }
    });
}

#[test]
fn loop_variables_that_rotate() {
    let source = "
        uint f(uint x) {
            uint a = x, b = 2, c = 3, before = 0;
            for (uint i = 0; i < x % 11; i++) { before = a; a = b; b = c; c = before; }
            return fold(fold(fold(a, b), c), before);
        }";
    check_function(source, |x| {
        let mut values = [x, 2, 3];
        values.rotate_left((x % 11 % 3) as usize);
        let before = if x % 11 == 0 { 0 } else { values[2] };
        fold(values.into_iter().fold(0, fold), before)
    });
}

#[test]
fn switch_with_fallthrough_in_a_loop() {
    let source = "
        uint f(uint x) {
            uint t = 0;
            for (uint i = 0; i < 30; i += 3) {
                switch (x >> i & 7) {
                case 0: t = fold(t, 1);
                case 3: t = fold(t, 2); break;
                default: t = fold(t, 3);
                case 5: if (t & 1) continue; t = fold(t, 4); break;
                case 6: if (t % 5 == 0) return t;
                }
                t = fold(t, i);
            }
            return t;
        }";
    check_function(source, |x| {
        let mut t = 0;
        for i in (0..30).step_by(3) {
            match x >> i & 7 {
                0 => t = fold(fold(t, 1), 2),
                3 => t = fold(t, 2),
                6 if t % 5 == 0 => return t,
                6 => {}
                case => {
                    t = if case == 5 { t } else { fold(t, 3) };
                    if t & 1 == 1 {
                        continue;
                    }
                    t = fold(t, 4);
                }
            }
            t = fold(t, i);
        }
        t
    });
}

/// LLVM turns the first into a table, and narrows the selector of the second.
#[test]
fn switches_that_only_pick_values() {
    let source = "
        uint f(uint x) {
            uint a, b = 0;
            switch (x % 7) {
            case 0: a = 11; break; case 1: a = 700; break; case 2: a = 3; break;
            case 3: a = 90000; break; case 4: a = 5; break; case 5: a = 81; break;
            default: a = 1;
            }
            switch ((long)(x & 3) << 40) {
            case 1L << 40: b = x / 5; break; case 3L << 40: b = x / 9; break; case 0: b = 4;
            }
            switch ((char)(x | 0xFC)) { case -1: b += x >> 3; break; case -4: b ^= a; }
            return fold(a, b);
        }";
    check_function(source, |x| {
        let a = [11, 700, 3, 90000, 5, 81, 1][x as usize % 7];
        fold(a, [4 ^ a, x / 5, 0, x / 9 + (x >> 3)][x as usize & 3])
    });
}

#[test]
fn goto_out_of_three_loops() {
    let source = "
        uint f(uint x) {
            uint t = x, i, j, k;
            for (i = 0; i < 4; i++) {
                for (j = 0; j < 3 + (x & 1); j++)
                    for (k = 0; k < 2 + (x >> 30); k++) {
                        t = fold(t, k + 1);
                        if (t % 23 == 0) goto done;
                        if (t % 7 == 0) goto next;
                    }
                t ^= 0x55;
            next:;
            }
            return t;
        done:
            return fold(fold(i, j), k);
        }";
    check_function(source, |x| {
        let mut t = x;
        'next: for i in 0..4 {
            for j in 0..3 + (x & 1) {
                for k in 0..2 + (x >> 30) {
                    t = fold(t, k + 1);
                    if t % 23 == 0 {
                        return fold(fold(i, j), k);
                    } else if t % 7 == 0 {
                        continue 'next;
                    }
                }
            }
            t ^= 0x55;
        }
        t
    });
}

/// Each of three blocks is an entry, and jumps to either of the others.
#[test]
fn irreducible_loop() {
    let source = "
        uint f(uint x) {
            uint t = x, fuel = x >> 28;
            if (x % 3 == 1) goto b;
            if (x % 3 == 2) goto c;
        a:  t = fold(t, 1); if (!fuel--) return t; if (t & 64) goto c;
        b:  t = fold(t, 2); if (!fuel--) return t + 1; if (t & 64) goto a;
        c:  t = fold(t, 3); if (!fuel--) return t + 2; if (t & 64) goto b;
            goto a;
        }";
    check_function(source, |x| {
        let mut block = x % 3;
        let mut t = fold(x, block + 1);
        for _ in 0..x >> 28 {
            block = (block + if t & 64 == 0 { 1 } else { 2 }) % 3;
            t = fold(t, block + 1);
        }
        t.wrapping_add(block)
    });
}

#[test]
fn duffs_device_in_a_loop() {
    let source = "
        uint f(uint x) {
            uint t = 0;
            for (uint shift = 0; shift < (x >> 30) * 4 + 4; shift += 4) {
                int count = (x >> shift & 15) + 1, passes = (count + 3) / 4;
                switch (count % 4) {
                case 0: do { t = fold(t, 4);
                case 3:      t = fold(t, 3);
                case 2:      t = fold(t, 2);
                case 1:      t = fold(t, 1); } while (--passes > 0);
                }
            }
            return t;
        }";
    check_function(source, |x| {
        let steps = (0..=x >> 30).flat_map(|i| (0..=x >> (4 * i) & 15).rev());
        steps.map(|left| left % 4 + 1).fold(0, fold)
    });
}

/// Lanes that skip a division or a table must not fault on it.
#[test]
fn idle_lanes_do_no_harm() {
    let source = "
        constant uint table[4] = {5, 6, 7, 8};
        uint f(uint x) {
            int divisor = (int)(x & 3) - 1, dividend = x & 4 ? INT_MIN : (int)(x >> 1);
            uint t = 0, index = x & 8 ? x | 1u << 31 : x >> 30;
            if (divisor > 0) t = dividend / divisor + (long)dividend % divisor;
            if (index < 4) t += table[index];
            return t;
        }";
    check_function(source, |x| {
        let (divisor, dividend) =
            ((x & 3) as i32 - 1, if x & 4 == 0 { (x >> 1) as i32 } else { i32::MIN });
        let t = if divisor > 0 { dividend / divisor + dividend % divisor } else { 0 };
        t as u32 + if x & 8 == 0 { 5 + (x >> 30) } else { 0 }
    });
}

#[test]
fn functions_that_ask_not_to_be_inlined() {
    let source = "
        __attribute__((noinline)) uint gcd(uint a, uint b, uint *steps) {
            for (; b; ++*steps) { uint r = a % b; a = b; b = r; }
            return a;
        }
        uint f(uint x) {
            uint steps = 0, g = gcd(x, 360360, &steps);
            if (g > 2) g += gcd(x >> 9, 4096, &steps);
            return fold(g, steps);
        }";
    fn gcd(a: u32, b: u32, steps: u32) -> (u32, u32) {
        if b == 0 { (a, steps) } else { gcd(b, a % b, steps + 1) }
    }
    check_function(source, |x| {
        let (g, steps) = gcd(x, 360360, 0);
        let (more, steps) = if g > 2 { gcd(x >> 9, 4096, steps) } else { (0, steps) };
        fold(g + more, steps)
    });
}

#[test]
fn branches_forty_deep() {
    let open = String::from_iter((0..40).map(|i| format!("if (t % 19) {{ t = fold(t, {i});")));
    let close = String::from_iter((0..40).rev().map(|i| format!("t /= 3; }} else t += {i};")));
    check_function(&format!("uint f(uint t) {{ {open} {close} return t; }}"), |x| {
        fn level(t: u32, i: u32) -> u32 {
            match i {
                40 => t,
                _ if t.is_multiple_of(19) => t.wrapping_add(i),
                _ => level(fold(t, i), i + 1) / 3,
            }
        }
        level(x, 0)
    });
}

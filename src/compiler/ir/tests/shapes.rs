//! Uniformity, strides and divergence. Each kernel stores the values in question.

use cruller_ir::analysis::{Lanes, Shape, Shapes};
use cruller_ir::{Exit, Function, Op, Stmt, parse, verify};

const UNIFORM: Shape = Shape::Uniform;
const VARYING: Shape = Shape::Varying;

/// `%u` is a uniform condition and `%v` a varying one.
fn kernel(body: &str) -> Function {
    let func = parse(&format!(
        "kernel @k(global, value(4)) private=4 {{
            %p: ptr.global = param buffer(0)
            %n: i32 = param value(1, 0)
            %x: i32 = local_id x
            %y: i32 = local_id y
            %u: bool = lt_s %n, 5:i32
            %v: bool = lt_s %x, %n
            {body}
        }}"
    ))
    .unwrap();
    verify(&func).unwrap();
    func
}

fn stored(body: &str, lanes: &Lanes) -> Vec<Shape> {
    let func = kernel(body);
    let shapes = Shapes::analyse(&func, lanes);
    let mut found = Vec::new();
    func.body.for_each_inst(&mut |inst| {
        if let Op::Store(_, values) = &inst.op {
            found.extend(values.iter().map(|&value| shapes.of(value)));
        }
    });
    found
}

/// Whether each label is split, outermost first.
fn splits(body: &str) -> Vec<bool> {
    let func = kernel(body);
    let shapes = Shapes::analyse(&func, &Lanes::ROW);
    let mut found = Vec::new();
    func.body.for_each_region(&mut |region| {
        for stmt in &region.stmts {
            if let Stmt::Block(block) = stmt {
                found.push(shapes.is_split(block.label));
            }
        }
        if let Exit::Loop(repeat) = &region.exit {
            found.push(shapes.is_split(repeat.label));
        }
    });
    found
}

fn linear(stride: i64, exact: bool) -> Shape {
    Shape::Linear { stride, exact }
}

#[test]
fn strides_follow_arithmetic() {
    let body = "
        %a: i32 = mul %x, 3:i32
        %b: i32 = sub %y, %a
        %c: i32 = min_s %x, %n
        %d: i32 = mul %x, %x
        store %p, %y, %a, %b, %c, %d align=4
        return";
    let row = [UNIFORM, linear(3, true), linear(-3, true), linear(1, false), VARYING];
    assert_eq!(stored(body, &Lanes::ROW), row);
    assert_eq!(stored(body, &Lanes::ANY), [VARYING; 5]);
}

#[test]
fn widening_an_index_that_may_wrap_is_only_likely_linear() {
    let body = "%a: i32 = add %x, %n  %b: i64 = sext %a  store %p, %b align=8  return";
    assert_eq!(stored(body, &Lanes::ROW), [linear(1, false)]);
}

#[test]
fn private_loads_and_atomics_vary() {
    let body = "
        %a: i32 = load %p align=4
        %b: i32 = load 0:ptr.private align=4
        %c: i32 = atomic add %p, 1:i32
        store %p, %a, %b, %c align=4
        return";
    assert_eq!(stored(body, &Lanes::ROW), [UNIFORM, VARYING, VARYING]);
}

#[test]
fn only_a_divergent_branch_makes_a_join() {
    for (cond, shape, split) in [("%u", UNIFORM, false), ("%v", VARYING, true)] {
        let body = format!(
            "%a: i32 = block ^b {{ if {cond} {{ jump ^b(1:i32) }} jump ^b(2:i32) }}
             store %p, %a align=4 return"
        );
        assert_eq!(stored(&body, &Lanes::ROW), [shape]);
        assert_eq!(splits(&body), [split]);
    }
}

#[test]
fn a_counter_is_uniform_in_its_loop_and_varies_after_a_divergent_exit() {
    let body = "
        %last: i32 = block ^done {
            loop ^again(%i: i32 = 0:i32) {
                store %p, %i align=4
                %end: bool = eq %i, %x
                if %end { jump ^done(%i) }
                %next: i32 = add %i, 1:i32
                jump ^again(%next)
            }
        }
        store %p, %last align=4
        return";
    assert_eq!(stored(body, &Lanes::ROW), [UNIFORM, VARYING]);
    assert_eq!(splits(body), [true, false]);
}

#[test]
fn lanes_that_stay_in_a_loop_can_still_leave_it_apart() {
    let body = "
        %last: i32 = block ^done {
            loop ^again(%i: i32 = 0:i32) {
                %next: i32 = add %i, 1:i32
                %more: bool = lt_s %i, %x
                if %more { jump ^again(%next) }
                jump ^done(%i)
            }
        }
        store %p, %last align=4
        return";
    assert_eq!(stored(body, &Lanes::ROW), [VARYING]);
}

#[test]
fn a_guard_that_returns_leaves_later_control_uniform() {
    let body = "
        %last: i32 = block ^done {
            loop ^again(%i: i32 = 0:i32) {
                if %v { return }
                %end: bool = eq %i, %n
                if %end { jump ^done(%i) }
                %next: i32 = add %i, 1:i32
                jump ^again(%next)
            }
        }
        store %p, %last align=4
        return";
    assert_eq!(stored(body, &Lanes::ROW), [UNIFORM]);
    assert_eq!(splits(body), [false, false]);
    assert!(Shapes::analyse(&kernel(body), &Lanes::ROW).splits_returns());
}

#[test]
fn lanes_that_skip_an_inner_label_join_at_the_outer_one() {
    let body = "
        %outer: i32 = block ^outer {
            %inner: i32 = block ^inner {
                if %v { jump ^outer(1:i32) }
                if %u { jump ^inner(2:i32) }
                jump ^inner(3:i32)
            }
            store %p, %inner align=4
            jump ^outer(%inner)
        }
        store %p, %outer align=4
        return";
    assert_eq!(stored(body, &Lanes::ROW), [UNIFORM, VARYING]);
    assert_eq!(splits(body), [true, false]);
}

#[test]
fn a_value_that_varies_late_reaches_the_branch_on_it() {
    let body = "
        loop ^again(%a: i32 = 0:i32, %b: i32 = 0:i32) {
            %c: bool = eq %a, 0:i32
            %r: i32 = block ^join { if %c { jump ^join(1:i32) } jump ^join(2:i32) }
            store %p, %r align=4
            jump ^again(%b, %x)
        }";
    assert_eq!(stored(body, &Lanes::ROW), [VARYING]);
}

//! The functions of `cl_khr_subgroups` and of its extensions.

use crate::case::{Case, Item, Team, View, check, check_types};
use crate::number::{Operation, Type};
use crate::session_with;

/// The operations that the extensions give `ty`.
fn operations(ty: Type) -> &'static [Operation] {
    match ty.name {
        "int" => &Operation::ALL,
        _ if ty.is_float() => &Operation::ALL[..4],
        _ => &Operation::ALL[..7],
    }
}

/// The bits of the active lanes for which `holds` does.
fn ballot(view: &View, holds: impl Fn(&Item) -> bool) -> u32 {
    view.active().filter(|item| holds(item)).map(|item| 1 << item.lane).sum()
}

/// The bits of the first `count` lanes.
fn first(count: usize) -> u32 {
    ((1u64 << count) - 1) as u32
}

#[test]
fn reductions_scans_and_broadcasts() {
    let Some(cl) = session_with(&["cl_khr_subgroup_extended_types"]) else { return };
    check_types(&cl, Team::SubGroup, &Type::ALL, |ty| {
        let ops = Operation::ALL[..3].iter();
        let folds = ops.flat_map(|&op| Case::reduce_and_scans("sub_group", op, ty));
        let last = "sub_group_broadcast(x, get_sub_group_size() - 1)";
        let broadcasts = [
            Case::new(last, |view| view.x_of(view.team.len() - 1)),
            Case::new("sub_group_broadcast((T3)(y, y, x), 1).z", |view| view.x_of(1)),
        ];
        folds.chain(broadcasts).collect()
    });
}

#[test]
fn votes() {
    let Some(cl) = session_with(&["__opencl_c_subgroups"]) else { return };
    let is_rare = |view: &View| view.active().any(|item| item.pick % 16 == 0);
    let cases = [
        Case::truth("sub_group_all(pick % 16)", move |view| !is_rare(view)),
        Case::truth("sub_group_any(pick % 16 ? 0 : 256)", is_rare),
        Case::truth("sub_group_all(lane < get_sub_group_size())", |_| true),
        Case::truth("sub_group_any(lane >= get_sub_group_size())", |_| false),
    ];
    check(&cl, Team::SubGroup, Type::INT, &cases);
}

#[test]
fn non_uniform_votes() {
    let Some(cl) = session_with(&["cl_khr_subgroup_non_uniform_vote"]) else { return };
    let is_rare = |item: &Item| item.pick.is_multiple_of(16);
    let all_equal = || {
        Case::truth("sub_group_non_uniform_all_equal((T)(pick % 16 ? 3 : 5))", move |view| {
            view.active().all(|item| is_rare(item) == is_rare(&view.me))
        })
    };
    let cases = [
        Case::truth("sub_group_elect()", |view| view.active().all(|it| it.lane >= view.me.lane)),
        Case::truth("sub_group_non_uniform_all(pick % 16)", move |it| !it.active().any(is_rare)),
        Case::truth("sub_group_non_uniform_any(!(pick % 16))", move |it| it.active().any(is_rare)),
        Case::truth("sub_group_non_uniform_all(pick >> 30)", |_| true),
        all_equal(),
    ];
    check(&cl, Team::ActiveLanes, Type::INT, &cases);

    let high_halves = Case::truth("sub_group_non_uniform_all_equal((long)lane << 32)", |view| {
        view.active().count() == 1
    });
    let cases = [
        all_equal(),
        high_halves,
        Case::truth("sub_group_non_uniform_all_equal(0.0f * x)", |_| true),
        Case::truth("sub_group_non_uniform_all_equal(x * NAN)", |_| false),
    ];
    check(&cl, Team::ActiveLanes, Type::ALL[5], &cases);
}

#[test]
fn ballots() {
    let Some(cl) = session_with(&["cl_khr_subgroup_ballot"]) else { return };
    let number = |call: &str, model: fn(&View, u32, usize) -> u32| {
        Case::new(call, move |view| Some(model(view, view.me.pick, view.me.lane).into()))
    };
    let within = "& ((2u << (get_sub_group_size() - 1)) - 1)";
    let mask = |name: &str, holds: fn(&usize, &usize) -> bool| {
        Case::new(format!("get_sub_group_{name}_mask().x {within}"), move |view| {
            let lanes = (0..view.team.len()).filter(|lane| holds(lane, &view.me.lane));
            Some(lanes.map(|lane| 1 << lane).sum())
        })
    };
    let cases = [
        number("sub_group_ballot(pick & 2).x", |view, _, _| ballot(view, |it| it.pick & 2 != 0)),
        number("sub_group_ballot(1).x", |view, _, _| ballot(view, |_| true)),
        number("sub_group_ballot(lane < 5).x", |view, _, _| ballot(view, |it| it.lane < 5)),
        number("sub_group_ballot(1).y | sub_group_ballot(1).w", |_, _, _| 0),
        Case::truth("sub_group_inverse_ballot((uint4)(0x9A3C55F1, 1, 2, 3))", |view| {
            0x9A3C_55F1u32 >> view.me.lane & 1 != 0
        }),
        Case::truth("sub_group_ballot_bit_extract((uint4)(pick), lane / 2)", |view| {
            view.me.pick >> (view.me.lane / 2) & 1 != 0
        }),
        number("sub_group_ballot_bit_count((uint4)(pick))", |view, pick, _| {
            (pick & first(view.full)).count_ones()
        }),
        number("sub_group_ballot_inclusive_scan((uint4)(pick))", |_, pick, lane| {
            (pick & first(lane + 1)).count_ones()
        }),
        number("sub_group_ballot_exclusive_scan((uint4)(pick))", |_, pick, lane| {
            (pick & first(lane)).count_ones()
        }),
        number("sub_group_ballot_find_lsb((uint4)(pick | 1 << lane))", |_, pick, lane| {
            (pick | 1 << lane).trailing_zeros()
        }),
        number("sub_group_ballot_find_msb((uint4)(pick | 1))", |view, pick, _| {
            ((pick | 1) & first(view.full)).ilog2()
        }),
        mask("eq", usize::eq),
        mask("ge", usize::ge),
        mask("gt", usize::gt),
        mask("le", usize::le),
        mask("lt", usize::lt),
    ];
    check(&cl, Team::ActiveLanes, Type::UINT, &cases);
}

#[test]
fn shuffles() {
    let extensions = [
        "cl_khr_subgroup_ballot",
        "cl_khr_subgroup_rotate",
        "cl_khr_subgroup_shuffle",
        "cl_khr_subgroup_shuffle_relative",
    ];
    let Some(cl) = session_with(&extensions) else { return };
    let from = |call: &str, source: fn(&View, usize, usize) -> Option<usize>| {
        Case::new(call, move |view| view.x_of(source(view, view.me.lane, view.me.pick as usize)?))
    };
    check_types(&cl, Team::ActiveLanes, &Type::ALL, |_| {
        vec![
            from("sub_group_shuffle(x, pick % get_sub_group_size())", |view, _, pick| {
                Some(pick % view.team.len())
            }),
            from("sub_group_shuffle_xor(x, 5)", |_, lane, _| Some(lane ^ 5)),
            from("sub_group_shuffle_up(x, pick % 4)", |_, lane, pick| lane.checked_sub(pick % 4)),
            from("sub_group_shuffle_down(x, pick % 4)", |_, lane, pick| Some(lane + pick % 4)),
            from("sub_group_rotate(x, 11)", |view, lane, _| Some((lane + 11) % view.full)),
            from("sub_group_clustered_rotate(x, 7, 4)", |_, lane, _| {
                Some(lane / 4 * 4 + (lane + 7) % 4)
            }),
            from("sub_group_broadcast_first(x)", |view, _, _| Some(view.active().next()?.lane)),
            from(
                "sub_group_non_uniform_broadcast((T3)(y, x, y), 1 + group % 4).y",
                |view, _, _| Some(1 + view.shape.iter().product::<usize>() % 4),
            ),
        ]
    });
}

#[test]
fn non_uniform_arithmetic() {
    let Some(cl) = session_with(&["cl_khr_subgroup_non_uniform_arithmetic"]) else { return };
    check_types(&cl, Team::ActiveLanes, &Type::ALL, |ty| {
        let ops = operations(ty).iter();
        ops.flat_map(|&op| Case::reduce_and_scans("sub_group_non_uniform", op, ty)).collect()
    });
}

#[test]
fn clustered_reductions() {
    let Some(cl) = session_with(&["cl_khr_subgroup_clustered_reduce"]) else { return };
    check_types(&cl, Team::ActiveLanes, &Type::ALL, |ty| {
        let case = |(&op, size): (_, usize)| {
            let cluster = move |lane| lane / size * size..(lane / size + 1) * size;
            Case::fold("sub_group_clustered_reduce", op, &format!(", {size}"), ty, cluster)
        };
        operations(ty).iter().zip([8, 4, 2, 4, 1].into_iter().cycle()).map(case).collect()
    });
}

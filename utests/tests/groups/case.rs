//! Runs calls of collective functions in one kernel, and compares each with a model.

use std::ops::Range;

use cruller_utests::Session;

use crate::number::{Operation, Type};
use crate::{OPTIONS, has, sub_group_size};

/// Groups whose last sub-group is short, whose rows are shorter than a sub-group, and that are
/// whole sub-groups.
const SHAPES: [[usize; 3]; 3] = [[42, 1, 1], [5, 3, 3], [32, 2, 1]];
const GROUPS: usize = 2;

/// The variables of one work-item, under their names in the kernel.
#[derive(Clone, Copy)]
pub struct Item {
    /// Its place in its team.
    pub lane: usize,
    /// Values of the type under test: one to add, and one to multiply by.
    pub x: i128,
    pub y: i128,
    /// Random bits.
    pub pick: u32,
    is_active: bool,
}

/// What one work-item sees of its team.
pub struct View<'a> {
    pub me: Item,
    pub team: &'a [Item],
    /// The size of a full team.
    pub full: usize,
    /// The local size.
    pub shape: [usize; 3],
}

impl View<'_> {
    pub fn active(&self) -> impl Iterator<Item = &Item> {
        self.team.iter().filter(|item| item.is_active)
    }

    /// The `x` of a lane, if that is defined.
    pub fn x_of(&self, lane: usize) -> Option<i128> {
        self.active().find(|item| item.lane == lane).map(|item| item.x)
    }
}

/// The result of a call, or `None` where it is undefined.
type Model = dyn Fn(&View) -> Option<i128>;

/// An expression, and its model.
pub struct Case {
    call: String,
    model: Box<Model>,
}

impl Case {
    pub fn new(call: impl Into<String>, model: impl Fn(&View) -> Option<i128> + 'static) -> Self {
        Self { call: call.into(), model: Box::new(model) }
    }

    /// A call that returns a truth, which may be any number but 0.
    pub fn truth(call: &str, model: impl Fn(&View) -> bool + 'static) -> Self {
        Self::new(format!("{call} != 0"), move |view| Some(model(view).into()))
    }

    /// The function `PREFIX_OP`, which combines the active ones of some `lanes`. `more` are its
    /// further arguments.
    pub fn fold(
        prefix: &str,
        op: Operation,
        more: &str,
        ty: Type,
        lanes: impl Fn(usize) -> Range<usize> + 'static,
    ) -> Self {
        let (operand, value): (_, fn(&Item) -> i128) = match op.name {
            "mul" => ("y", |item| item.y),
            "logical_and" => ("(int)(pick & 0xF0)", |item| (item.pick & 0xF0 != 0).into()),
            _ if op.is_logical() => ("(pick & 0x70) ? 0 : 6", |it| (it.pick & 0x70 == 0).into()),
            _ => ("x", |item| item.x),
        };
        let test = if op.is_logical() { " != 0" } else { "" };
        Self::new(format!("{prefix}_{}({operand}{more}){test}", op.name), move |view| {
            let lanes = lanes(view.me.lane);
            Some(op.fold(ty, view.active().filter(|item| lanes.contains(&item.lane)).map(value)))
        })
    }

    /// The reduction and both scans by `op` whose names start with `prefix`.
    pub fn reduce_and_scans(prefix: &str, op: Operation, ty: Type) -> [Self; 3] {
        [
            Self::fold(&format!("{prefix}_reduce"), op, "", ty, |_| 0..usize::MAX),
            Self::fold(&format!("{prefix}_scan_inclusive"), op, "", ty, |lane| 0..lane + 1),
            Self::fold(&format!("{prefix}_scan_exclusive"), op, "", ty, |lane| 0..lane),
        ]
    }
}

/// The work-items that make a call together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Team {
    WorkGroup,
    SubGroup,
    /// Those of a sub-group that take a branch.
    ActiveLanes,
}

/// Checks all the cases of the first of `types`, and a different share of each other's.
pub fn check_types(cl: &Session, team: Team, types: &[Type], cases: impl Fn(Type) -> Vec<Case>) {
    const SHARE: usize = 4;
    for (index, &ty) in types.iter().enumerate() {
        if ty.extension().is_none_or(|name| has(cl, name)) {
            let step = if index == 0 { 1 } else { SHARE };
            let share = Vec::from_iter(cases(ty).into_iter().skip(index % step).step_by(step));
            check(cl, team, ty, &share);
        }
    }
}

/// Checks `cases` on values of `ty`, in groups of several shapes.
pub fn check(cl: &Session, team: Team, ty: Type, cases: &[Case]) {
    let kernel = cl.build(source(team, ty, cases), OPTIONS).kernel("test");
    let mut random = fastrand::Rng::with_seed(cases.len() as u64);
    for shape in SHAPES {
        let group: usize = shape.iter().product();
        let full = if team == Team::WorkGroup { group } else { sub_group_size(&kernel, shape) };
        let items = Vec::from_iter((0..GROUPS * group).map(|index| {
            let ([x, y], pick) = (ty.random(&mut random), random.u32(..));
            let is_active = team != Team::ActiveLanes || pick >> 30 != 0;
            Item { lane: index % group % full, x, y, pick, is_active }
        }));
        let values = items.iter().flat_map(|item| [item.x, item.y]).flat_map(|it| ty.encode(it));
        let values = cl.buffer(&Vec::from_iter(values));
        let picks = cl.buffer(&Vec::from_iter(items.iter().map(|item| item.pick)));
        let out = cl.zeros::<u8>(cases.len() * items.len() * ty.bytes);
        let global = [GROUPS * shape[0], shape[1], shape[2]];
        kernel.run(&[&values, &picks, &out], &global, Some(&shape));

        let teams = items.chunks(group).flat_map(|group| group.chunks(full));
        let views =
            teams.flat_map(|team| team.iter().map(move |&me| View { me, team, full, shape }));
        let views = Vec::from_iter(views);
        for (case, results) in cases.iter().zip(out.read().chunks(items.len() * ty.bytes)) {
            let what = format!("{} of {} in groups of {shape:?}", case.call, ty.name);
            let mut compared = 0;
            for (index, (view, got)) in views.iter().zip(results.chunks(ty.bytes)).enumerate() {
                if let Some(expected) = if view.me.is_active { (case.model)(view) } else { None } {
                    assert_eq!(ty.decode(got), Some(expected), "{what}, work-item {index}");
                    compared += 1;
                }
            }
            assert!(compared > 0, "{what} is nowhere defined");
        }
    }
}

fn source(team: Team, ty: Type, cases: &[Case]) -> String {
    let pragma = ty.extension().map(|name| format!("#pragma OPENCL EXTENSION {name} : enable"));
    let (pragma, ty) = (pragma.unwrap_or_default(), ty.name);
    let (lane, runs) = match team {
        Team::WorkGroup => ("get_local_linear_id()", "true"),
        Team::SubGroup => ("get_sub_group_local_id()", "true"),
        Team::ActiveLanes => ("get_sub_group_local_id()", "pick >> 30"),
    };
    let store = |(index, case): (usize, &Case)| format!("out[{index} * items] = {};\n", case.call);
    let stores = String::from_iter(cases.iter().enumerate().map(store));
    format!(
        "{pragma}
        typedef {ty} T;
        typedef {ty}3 T3;
        kernel void test(global const T *values, global const uint *picks, global T *out) {{
            uint group = get_local_size(0) * get_local_size(1) * get_local_size(2);
            uint items = {GROUPS} * group, id = get_group_id(0) * group + get_local_linear_id();
            uint pick = picks[id], lane = {lane};
            T x = values[2 * id], y = values[2 * id + 1];
            out += id;
            if ({runs}) {{ {stores} }}
        }}"
    )
}

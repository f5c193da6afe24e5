//! Runs a kernel on the host, and refuses one whose behaviour is undefined.
//!
//! The statements are flattened into steps with jumps. A group's work-items then run in turn, each
//! as far as its next exchange or collective.

use std::collections::HashMap;

use crate::ast::{Block, Expr, Id, Kind, Layout, MAX_LANES, Place, Program, Statement, Type};

/// More steps than any generated kernel takes in one work-item.
const STEP_LIMIT: usize = 100_000;

type Value = [i128; MAX_LANES];

/// An object, and a position among all its cells.
type Address = (usize, usize);

/// Something to jump to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target {
    Label(usize),
    Generated(usize),
    End,
}

enum Step<'a> {
    Simple(&'a Statement),
    Jump(Target),
    /// Jumps to the target that the value indexes, or else to the last.
    Branch(&'a Expr, Vec<Target>),
    Clear(usize),
    Increment(usize),
    /// Jumps unless the counter is below the bound.
    Test(usize, &'a Expr, Target),
}

#[derive(Default)]
struct Code<'a> {
    steps: Vec<Step<'a>>,
    positions: HashMap<Target, usize>,
    generated: usize,
    gotos: Vec<Target>,
}

impl<'a> Code<'a> {
    fn target(&mut self) -> Target {
        self.generated += 1;
        Target::Generated(self.generated)
    }

    fn mark(&mut self, target: Target) {
        self.positions.insert(target, self.steps.len());
    }

    /// Appends a block, in which `break` goes to `exit` and `continue` to `next`.
    fn append(
        &mut self,
        block: &'a Block,
        exit: Option<Target>,
        next: Option<Target>,
    ) -> Option<()> {
        for statement in block {
            match statement {
                Statement::If(condition, then, otherwise) => {
                    let [yes, no, end] = [(); 3].map(|()| self.target());
                    self.steps.push(Step::Branch(condition, vec![no, yes]));
                    for (start, block) in [(yes, then), (no, otherwise)] {
                        self.mark(start);
                        self.append(block, exit, next)?;
                        self.steps.push(Step::Jump(end));
                    }
                    self.mark(end);
                }
                Statement::For { counter, bound, body } => {
                    let [test, next, end] = [(); 3].map(|()| self.target());
                    self.steps.push(Step::Clear(*counter));
                    self.mark(test);
                    self.steps.push(Step::Test(*counter, bound, end));
                    self.append(body, Some(end), Some(next))?;
                    self.mark(next);
                    self.steps.extend([Step::Increment(*counter), Step::Jump(test)]);
                    self.mark(end);
                }
                Statement::Switch(selector, cases) => {
                    let (starts, end) =
                        (Vec::from_iter(cases.iter().map(|_| self.target())), self.target());
                    self.steps.push(Step::Branch(selector, starts.clone()));
                    for (start, case) in starts.into_iter().zip(cases) {
                        self.mark(start);
                        self.append(case, Some(end), next)?;
                    }
                    self.mark(end);
                }
                Statement::Break => self.steps.push(Step::Jump(exit?)),
                Statement::Continue => self.steps.push(Step::Jump(next?)),
                Statement::Return => self.steps.push(Step::Jump(Target::End)),
                Statement::Label(label) => self.mark(Target::Label(*label)),
                Statement::Goto(label) => {
                    self.gotos.push(Target::Label(*label));
                    self.steps.push(Step::Jump(Target::Label(*label)));
                }
                _ => self.steps.push(Step::Simple(statement)),
            }
        }
        Some(())
    }
}

fn to_bytes(ty: Type, value: Value) -> impl Iterator<Item = u8> {
    let lanes = value.into_iter().take(ty.lanes);
    lanes.flat_map(move |lane| lane.to_le_bytes().into_iter().take(ty.bits as usize / 8))
}

fn from_bytes(ty: Type, bytes: &[u8]) -> Value {
    let mut value = Value::default();
    for (lane, bytes) in value.iter_mut().zip(bytes.chunks(ty.bits as usize / 8)) {
        *lane = ty.wrap(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | i128::from(byte)));
    }
    value
}

/// An index, if it is within bounds.
fn within(index: i128, length: usize) -> Option<usize> {
    usize::try_from(index).ok().filter(|&index| index < length)
}

struct Item {
    global_id: [usize; 2],
    /// Its index among all work-items.
    index: usize,
    pointers: Vec<Option<Address>>,
    position: usize,
    steps_taken: usize,
}

struct Machine<'a> {
    program: &'a Program,
    code: Code<'a>,
    /// The cells of each object, which are `None` until written.
    memory: Vec<Vec<Option<Value>>>,
}

impl<'a> Machine<'a> {
    fn cell(&self, item: &Item, id: usize, index: usize) -> Address {
        let object = self.program.objects[id];
        match object.layout {
            Layout::Table => (id, index),
            Layout::ByCell => (id, index * self.program.items() + item.index),
            _ => (id, item.index * object.length + index),
        }
    }

    fn address(&self, item: &Item, place: &Place) -> Option<Address> {
        match place {
            Place::Pointee(pointer) => item.pointers[*pointer],
            Place::Element(id, index) => {
                let index = within(self.value(item, index)?[0], self.program.objects[*id].length)?;
                Some(self.cell(item, *id, index))
            }
        }
    }

    fn at(&mut self, (id, cell): Address) -> &mut Option<Value> {
        &mut self.memory[id][cell]
    }

    fn value(&self, item: &Item, expr: &Expr) -> Option<Value> {
        let operand = |index: usize| self.value(item, &expr.operands[index]);
        let each = |lane: &dyn Fn(usize) -> Option<i128>| {
            let mut value = Value::default();
            for (index, slot) in value[..expr.ty.lanes].iter_mut().enumerate() {
                *slot = expr.ty.wrap(lane(index)?);
            }
            Some(value)
        };
        let (ids, sizes) = (item.global_id, self.program.group_size);
        match &expr.kind {
            Kind::Constant(value) => each(&|_| Some(*value)),
            Kind::Id(Id::Global(axis)) => each(&|_| Some(ids[*axis] as i128)),
            Kind::Id(Id::Local(axis)) => each(&|_| Some((ids[*axis] % sizes[*axis]) as i128)),
            Kind::Id(Id::Group(axis)) => each(&|_| Some((ids[*axis] / sizes[*axis]) as i128)),
            Kind::Id(Id::Item) => each(&|_| Some(item.index as i128)),
            Kind::Argument(index) => each(&|_| Some(self.program.arguments[*index].into())),
            Kind::Load(place) => {
                self.address(item, place).and_then(|(id, cell)| self.memory[id][cell])
            }
            Kind::Unary(op) => operand(0).and_then(|a| each(&|i| Some((op.apply)(expr.ty, a[i])))),
            Kind::Binary(op) => {
                let (a, b) = (operand(0)?, operand(1)?);
                each(&|i| (op.apply)(expr.ty, a[i], b[i]))
            }
            Kind::Cast => operand(0).and_then(|a| each(&|i| Some(a[i]))),
            Kind::Reinterpret => Some(from_bytes(
                expr.ty,
                &Vec::from_iter(to_bytes(expr.operands[0].ty, operand(0)?)),
            )),
            Kind::Select => operand(if operand(0)?[0] == 0 { 2 } else { 1 }),
            Kind::Swizzle(lanes) => operand(0).and_then(|a| each(&|i| Some(a[lanes[i]]))),
            Kind::Lane => {
                let lane = operand(0)?[within(operand(1)?[0], expr.operands[0].ty.lanes)?];
                each(&|_| Some(lane))
            }
            Kind::Vector => each(&|i| Some(operand(i)?[0])),
        }
    }

    fn execute(&mut self, item: &mut Item, statement: &Statement) -> Option<()> {
        match statement {
            Statement::Assign(place, value) => {
                *self.at(self.address(item, place)?) = Some(self.value(item, value)?);
            }
            Statement::AssignLane(place, lane, value) => {
                self.at(self.address(item, place)?).as_mut()?[*lane] = self.value(item, value)?[0];
            }
            Statement::Point(pointer, place) => {
                item.pointers[*pointer] = Some(self.address(item, place)?)
            }
            Statement::CopyStructure(structure) => {
                for (to, from) in self.program.structure_copies(*structure) {
                    for index in 0..self.program.objects[to].length {
                        *self.at(self.cell(item, to, index)) =
                            *self.at(self.cell(item, from, index));
                    }
                }
            }
            Statement::AtomicAdd(place, value) => {
                self.at(self.address(item, place)?).as_mut()?[0] += self.value(item, value)?[0];
            }
            _ => unreachable!("control flow has steps of its own"),
        }
        Some(())
    }

    /// Runs a work-item until it ends or has to wait for its group.
    fn advance(&mut self, item: &mut Item) -> Option<()> {
        while let Some(step) = self.code.steps.get(item.position) {
            item.steps_taken = Some(item.steps_taken + 1).filter(|&steps| steps < STEP_LIMIT)?;
            let mut jump = None;
            match *step {
                Step::Simple(Statement::Exchange { .. } | Statement::Collective(..)) => break,
                Step::Simple(statement) => self.execute(item, statement)?,
                Step::Jump(target) => jump = Some(target),
                Step::Branch(selector, ref targets) => {
                    let index = within(self.value(item, selector)?[0], targets.len());
                    jump = Some(targets[index.unwrap_or(targets.len() - 1)]);
                }
                Step::Clear(counter) => self.memory[counter][item.index] = Some(Value::default()),
                Step::Increment(counter) => self.memory[counter][item.index].as_mut()?[0] += 1,
                Step::Test(counter, bound, end) => {
                    let count = self.memory[counter][item.index]?[0];
                    jump = (count >= self.value(item, bound)?[0]).then_some(end);
                }
            }
            item.position = jump.map_or(item.position + 1, |target| self.code.positions[&target]);
        }
        Some(())
    }

    fn run_group(&mut self, items: &mut [Item]) -> Option<()> {
        loop {
            items.iter_mut().try_for_each(|item| self.advance(item))?;
            let position = items[0].position;
            if items.iter().any(|item| item.position != position) {
                return None;
            }
            let Some(&Step::Simple(
                statement @ (Statement::Exchange { to, value, .. }
                | Statement::Collective(to, _, value)),
            )) = self.code.steps.get(position)
            else {
                return Some(());
            };
            let offered: Vec<_> =
                items.iter().map(|item| self.value(item, value)).collect::<Option<_>>()?;
            let scalars = Vec::from_iter(offered.iter().map(|value| value[0]));
            for (own, item) in items.iter_mut().enumerate() {
                let (address, mut taken) = (self.address(item, to)?, Value::default());
                if let Statement::Exchange { from, .. } = statement {
                    taken = offered[within(self.value(item, from)?[0], offered.len())?];
                } else if let Statement::Collective(_, function, _) = statement {
                    let result = value.ty.wrap((function.apply)(value.ty, &scalars, own));
                    taken[0] = self.program.objects[address.0].ty.wrap(result);
                }
                *self.at(address) = Some(taken);
                item.position += 1;
            }
        }
    }

    fn group(&self, [x, y]: [usize; 2]) -> Vec<Item> {
        let [width, height] = self.program.group_size;
        Vec::from_iter((0..width * height).map(|local| {
            let global_id = [x * width + local % width, y * height + local / width];
            Item {
                global_id,
                index: global_id[1] * self.program.global_size()[0] + global_id[0],
                pointers: vec![None; self.program.pointers.len()],
                position: 0,
                steps_taken: 0,
            }
        }))
    }
}

/// What each buffer holds after the kernel has run, unless it is invalid or undefined.
pub fn run(program: &Program) -> Option<Vec<Vec<u8>>> {
    let mut code = Code::default();
    code.append(&program.body, None, None)?;
    code.mark(Target::End);
    if !code.gotos.iter().all(|label| code.positions.contains_key(label)) {
        return None;
    }

    let mut memory =
        Vec::from_iter((0..program.objects.len()).map(|id| vec![None; program.cells(id)]));
    for id in program.buffers() {
        let ty = program.objects[id].ty;
        let contents = program.contents(id);
        memory[id] = contents.chunks(ty.bytes()).map(|bytes| Some(from_bytes(ty, bytes))).collect();
    }
    let mut machine = Machine { program, code, memory };
    for group in 0..program.groups.iter().product() {
        let mut items = machine.group([group % program.groups[0], group / program.groups[0]]);
        machine.run_group(&mut items)?;
    }

    let bytes = |id: usize| {
        let cells = machine.memory[id].iter().flatten();
        cells.flat_map(|&value| to_bytes(program.objects[id].ty, value)).collect()
    };
    Some(program.buffers().map(bytes).collect())
}

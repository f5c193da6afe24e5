//! Random kernels with no undefined behaviour.
//!
//! A kernel fills its objects, runs random statements, and writes a digest of each object. The
//! outer statements are convergent: their conditions are uniform, so they may hold barriers. Inside
//! them are divergent regions, which no jump enters or leaves. Each `goto` burns fuel.

use fastrand::Rng;

use crate::ast::{Block, Expr, Kind, Layout, Object, Place, Program, Space, Statement, Type};
use crate::expressions::{Expressions, TABLE_LENGTH, pick, random_type};
use crate::operators::{ADD, AND, BOTH, COLLECTIVES, MIXING, MULTIPLY};

const FUEL: i128 = 6;
const MAX_NESTING: u32 = 4;

/// What encloses a divergent statement within its region.
#[derive(Clone, Copy, Default)]
struct Nest {
    depth: u32,
    breakable: bool,
    in_loop: bool,
}

struct Generator {
    random: Rng,
    program: Program,
    readable: Vec<usize>,
    writable: Vec<usize>,
    /// The objects that hold the same values throughout a group.
    uniform: Vec<usize>,
    /// The pointers that have been set.
    pointers: Vec<usize>,
    /// Statements that go before all others.
    prologue: Block,
    fuel: usize,
    totals: usize,
    /// The labels of this region that have a `goto`, and no place yet.
    unplaced: Vec<usize>,
    /// The labels of this region that have a place.
    placed: Vec<usize>,
    labels: usize,
    /// Whether there are barriers, which rule out a divergent `return`.
    barriers: bool,
    /// Whether labels and `goto` are frequent.
    tangled: bool,
    /// How many more statements to make.
    budget: u32,
}

fn element(id: usize, index: Expr) -> Place {
    Place::Element(id, Box::new(index))
}

fn variable(id: usize) -> Place {
    element(id, Expr::constant(Type::INT, 0))
}

fn load(ty: Type, place: Place) -> Expr {
    Expr::new(ty, Kind::Load(place), [])
}

impl Generator {
    fn expressions(&mut self, uniform: bool) -> Expressions<'_> {
        Expressions {
            random: &mut self.random,
            objects: &self.program.objects,
            readable: if uniform { &self.uniform } else { &self.readable },
            pointers: if uniform { &[] } else { &self.pointers },
            uniform,
            is_modern: self.program.is_modern,
        }
    }

    /// Expressions that are now and then uniform, since a compiler treats those differently.
    fn any(&mut self) -> Expressions<'_> {
        let uniform = self.random.u8(..4) == 0;
        self.expressions(uniform)
    }

    fn object(&mut self, space: Space, layout: Layout, ty: Type, length: usize) -> usize {
        self.program.objects.push(Object { space, layout, ty, length });
        self.program.objects.len() - 1
    }

    /// A `uint` variable that random statements do not assign to.
    fn counter(&mut self, start: i128) -> usize {
        let id = self.object(Space::Private, Layout::Variable, Type::UINT, 1);
        self.prologue.push(Statement::Assign(variable(id), Expr::constant(Type::UINT, start)));
        id
    }

    /// Makes a statement for each cell of an object, in a loop if there are several.
    fn for_each_cell(
        &mut self,
        id: usize,
        make: impl FnOnce(&mut Self, Place) -> Statement,
    ) -> Statement {
        let length = self.program.objects[id].length;
        if length == 1 {
            return make(self, variable(id));
        }
        let counter = self.counter(0);
        let body = vec![make(self, element(id, load(Type::UINT, variable(counter))))];
        Statement::For { counter, bound: Expr::constant(Type::UINT, length as i128), body }
    }

    fn add_writable(&mut self, space: Space, layout: Layout, ty: Type, length: usize) {
        let id = self.object(space, layout, ty, length);
        if space != Space::Global {
            let fill = self.for_each_cell(id, |this, place| {
                let Place::Element(_, index) = &place else { unreachable!() };
                let index = Expr::clone(index).cast(ty.scalar());
                let spread = Expr { ty, kind: Kind::Vector, operands: vec![index; ty.lanes] };
                Statement::Assign(place, this.any().value(ty, 0).binary(ADD, spread))
            });
            self.prologue.push(fill);
        }
        self.readable.push(id);
        self.writable.push(id);
    }

    /// Few types are used, so that a pointer has several objects to choose from.
    fn add_objects(&mut self) {
        let vectors = self.random.bool();
        let types = [1, 1, 1, pick(&mut self.random, &[2, 4, 4, 8])]
            .map(|lanes| random_type(&mut self.random, if vectors { lanes } else { 1 }));
        for (space, ty) in [Space::Global, Space::Constant].into_iter().cycle().zip(types) {
            let table = self.object(space, Layout::Table, ty, TABLE_LENGTH);
            self.readable.push(table);
            self.uniform.push(table);
        }
        for space in [Space::Global, Space::Local, Space::Private] {
            for _ in 0..self.random.usize(..4) {
                let shared = pick(&mut self.random, &[Layout::ByItem, Layout::ByCell]);
                let ty = pick(
                    &mut self.random,
                    if space == Space::Local { &types[..3] } else { &types },
                );
                let (layout, longest) =
                    if space == Space::Private { (Layout::Variable, 12) } else { (shared, 3) };
                let length = self.random.usize(1..=longest);
                self.add_writable(space, layout, ty, length);
            }
        }
        for field in 0..pick(&mut self.random, &[0, 0, 2, 3]) {
            let (ty, length) = (pick(&mut self.random, &types), self.random.usize(1..4));
            for structure in 0..2 {
                self.add_writable(Space::Private, Layout::Field { structure, field }, ty, length);
            }
        }
        for _ in 0..pick(&mut self.random, &[2, 4, 6, 10, 50]) {
            let lanes = if vectors { pick(&mut self.random, &[1, 1, 1, 2, 3, 4]) } else { 1 };
            let choices = [random_type(&mut self.random, lanes), pick(&mut self.random, &types)];
            let ty = pick(&mut self.random, &choices);
            self.add_writable(Space::Private, Layout::Variable, ty, 1);
        }
        for pointer in 0..self.random.usize(..4) {
            self.program.pointers.push(pick(&mut self.random, &self.writable));
            let point = self.point(pointer);
            self.prologue.push(point);
            self.pointers.push(self.program.pointers[pointer]);
        }
    }

    fn point(&mut self, pointer: usize) -> Statement {
        let like = |id: usize| {
            let Object { space, ty, .. } = self.program.objects[id];
            ((!self.program.is_modern).then_some(space), ty)
        };
        let wanted = like(self.program.pointers[pointer]);
        let targets =
            Vec::from_iter(self.writable.iter().copied().filter(|&id| like(id) == wanted));
        let id = pick(&mut self.random, &targets);
        Statement::Point(pointer, self.any().element(id, 1))
    }

    fn destination(&mut self) -> (Type, Place) {
        if !self.pointers.is_empty() && self.random.u8(..6) == 0 {
            let pointer = self.random.usize(..self.pointers.len());
            return (self.program.objects[self.pointers[pointer]].ty, Place::Pointee(pointer));
        }
        let id = pick(&mut self.random, &self.writable);
        (self.program.objects[id].ty, self.any().element(id, 1))
    }

    /// A statement with no control flow.
    fn simple(&mut self) -> Statement {
        let ((ty, place), depth) = (self.destination(), self.random.u32(..4));
        match self.random.u8(..16) {
            0 | 1 if !self.pointers.is_empty() => {
                let pointer = self.random.usize(..self.pointers.len());
                self.point(pointer)
            }
            2 if self.program.structure_copies(0).count() > 0 => {
                Statement::CopyStructure(self.random.usize(..2))
            }
            3 => {
                let totals = self.totals;
                Statement::AtomicAdd(
                    self.any().element(totals, 0),
                    self.any().value(Type::UINT, depth),
                )
            }
            4..7 if ty.lanes > 1 => Statement::AssignLane(
                place,
                self.random.usize(..ty.lanes),
                self.any().value(ty.scalar(), depth),
            ),
            7..11 => Statement::Assign(place, self.any().value(ty, depth)),
            _ => {
                let (op, old) = (pick(&mut self.random, MIXING), load(ty, place.clone()));
                Statement::Assign(place, old.binary(op, self.any().value(ty, depth)))
            }
        }
    }

    /// A loop of at most four passes.
    fn repeat(&mut self, convergent: bool, body: impl FnOnce(&mut Self) -> Block) -> Statement {
        let counter = self.counter(0);
        let extra = self.random.i128(0..2);
        let mut expressions = if convergent { self.expressions(true) } else { self.any() };
        let bound = expressions.value(Type::UINT, 1).with(AND, 3).with(ADD, extra);
        self.readable.push(counter);
        self.uniform.extend(convergent.then_some(counter));
        Statement::For { counter, bound, body: body(self) }
    }

    fn label(&mut self) -> usize {
        self.labels += 1;
        self.labels
    }

    fn jump(&mut self) -> Statement {
        if !self.placed.is_empty() && self.random.bool() {
            return Statement::Goto(pick(&mut self.random, &self.placed));
        }
        let label = self.label();
        self.unplaced.push(label);
        Statement::Goto(label)
    }

    /// While there is fuel, either a conditional `goto` or a choice between two.
    fn goto(&mut self) -> Statement {
        let fuel = load(Type::UINT, variable(self.fuel));
        let burn = Statement::Assign(variable(self.fuel), fuel.clone().with(ADD, -1));
        let (condition, jump) = (self.any().condition(1), self.jump());
        if self.random.bool() {
            let condition = condition.binary(BOTH, fuel.cast(Type::INT));
            return Statement::If(condition, vec![burn, jump], Vec::new());
        }
        let choice = Statement::If(condition, vec![jump], vec![self.jump()]);
        Statement::If(fuel, vec![burn, choice], Vec::new())
    }

    fn guarded(&mut self, jump: Statement) -> Statement {
        let body =
            Vec::from_iter(self.random.bool().then(|| self.simple()).into_iter().chain([jump]));
        Statement::If(self.any().condition(1), body, Vec::new())
    }

    fn divergent_statement(&mut self, nest: Nest) -> Statement {
        let inner = Nest { depth: nest.depth + 1, ..nest };
        let nests = nest.depth < MAX_NESTING;
        let choices = if self.tangled && self.random.bool() { 12..17 } else { 0..24 };
        match self.random.u8(choices) {
            0..4 if nests => {
                let (condition, then) = (self.any().condition(1), self.divergent(inner));
                let otherwise = if self.random.bool() { self.divergent(inner) } else { Vec::new() };
                Statement::If(condition, then, otherwise)
            }
            4..7 if nests => self.repeat(false, |this| {
                this.divergent(Nest { breakable: true, in_loop: true, ..inner })
            }),
            7 if nests => {
                let selector = self.any().index(5, 1);
                let cases = (0..self.random.usize(2..5)).map(|_| {
                    let mut case = self.divergent(Nest { breakable: true, ..inner });
                    case.extend(self.random.bool().then_some(Statement::Break));
                    case
                });
                Statement::Switch(selector, cases.collect())
            }
            8 | 9 if nest.breakable => self.guarded(Statement::Break),
            10 if nest.in_loop => self.guarded(Statement::Continue),
            11 if !self.barriers && nest.depth > 1 => self.guarded(Statement::Return),
            12 | 13 => self.goto(),
            14 | 15 => {
                let label = self.unplaced.pop().unwrap_or_else(|| self.label());
                self.placed.push(label);
                Statement::Label(label)
            }
            _ => self.simple(),
        }
    }

    /// Takes up to `most` statements from the budget, and always one.
    fn spend(&mut self, most: u32) -> u32 {
        let count = self.random.u32(1..=most).min(self.budget);
        self.budget -= count;
        count
    }

    fn divergent(&mut self, nest: Nest) -> Block {
        match self.spend(if nest.depth == 0 { 12 } else { 4 }) {
            0 => vec![self.simple()],
            count => (0..count).map(|_| self.divergent_statement(nest)).collect(),
        }
    }

    fn region(&mut self) -> Block {
        let mut block = self.divergent(Nest::default());
        block.extend(self.unplaced.drain(..).map(Statement::Label));
        self.placed.clear();
        block
    }

    fn exchange(&mut self) -> Statement {
        let ((ty, to), items) = (self.destination(), self.program.group_items());
        if self.program.is_modern && ty.lanes == 1 && self.random.bool() {
            let value = self.any().value(if ty.bits == 64 { Type::ULONG } else { Type::UINT }, 1);
            return Statement::Collective(to, pick(&mut self.random, COLLECTIVES), value);
        }
        Statement::Exchange { to, value: self.any().value(ty, 1), from: self.any().index(items, 1) }
    }

    fn convergent(&mut self, depth: u32) -> Block {
        let mut block = Vec::new();
        for _ in 0..self.spend(4) {
            match self.random.u8(..8) {
                0 if depth < 2 => {
                    let condition = self.expressions(true).condition(1);
                    block.push(Statement::If(
                        condition,
                        self.convergent(depth + 1),
                        self.convergent(depth + 1),
                    ));
                }
                1 | 2 if depth < 2 => {
                    block.push(self.repeat(true, |this| this.convergent(depth + 1)))
                }
                3..6 if self.barriers => block.push(self.exchange()),
                _ => block.extend(self.region()),
            }
        }
        block
    }

    /// Statements that write a digest of each object that is not a buffer.
    fn digests(&mut self) -> Block {
        let mut hidden = self.writable.clone();
        hidden.retain(|&id| self.program.objects[id].space != Space::Global);
        let out = self.object(Space::Global, Layout::ByCell, Type::ULONG, hidden.len());
        Vec::from_iter((0..).zip(hidden).map(|(slot, id)| {
            let (ty, digest) =
                (self.program.objects[id].ty, element(out, Expr::constant(Type::INT, slot)));
            self.for_each_cell(id, |_, place| {
                let lanes = (0..ty.lanes).map(|lane| match load(ty, place.clone()) {
                    scalar if ty.lanes == 1 => scalar,
                    vector => Expr::new(ty.scalar(), Kind::Swizzle(vec![lane]), [vector]),
                });
                let value = lanes.fold(load(Type::ULONG, digest.clone()), |sum, lane| {
                    sum.with(MULTIPLY, 5).binary(ADD, lane.cast(Type::ULONG))
                });
                Statement::Assign(digest, value)
            })
        }))
    }
}

/// The kernel of a seed.
pub fn program(seed: u64) -> Program {
    let mut random = Rng::with_seed(seed);
    let program = Program {
        objects: Vec::new(),
        pointers: Vec::new(),
        is_modern: random.u8(..3) == 0,
        arguments: [random.u32(..), random.u32(..), random.u32(..8)],
        group_size: pick(
            &mut random,
            &[[16, 1], [32, 1], [37, 1], [64, 1], [8, 4], [16, 2], [5, 7], [19, 2], [1, 9]],
        ),
        groups: pick(&mut random, &[[2, 1], [1, 2], [2, 2]]),
        body: Vec::new(),
    };
    let mut this = Generator {
        barriers: random.u8(..3) == 0,
        tangled: random.u8(..4) == 0,
        budget: pick(&mut random, &[10, 20, 30, 60]),
        random,
        program,
        readable: Vec::new(),
        writable: Vec::new(),
        uniform: Vec::new(),
        pointers: Vec::new(),
        prologue: Vec::new(),
        fuel: 0,
        totals: 0,
        unplaced: Vec::new(),
        placed: Vec::new(),
        labels: 0,
    };
    this.fuel = this.counter(FUEL);
    this.totals = this.object(Space::Global, Layout::Table, Type::UINT, 4);
    this.add_objects();
    let mut body = Vec::new();
    while this.budget > 0 {
        body.extend(this.convergent(0));
    }
    body.extend(this.digests());
    Program { body: [this.prologue, body].concat(), ..this.program }
}

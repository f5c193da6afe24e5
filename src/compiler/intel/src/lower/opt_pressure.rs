//! Orders the statements of each region so that fewer values are needed at once.
//!
//! Source code loads all its inputs first, and works on every component of a vector in turn. This
//! pass builds an order from the end backwards, each time taking the statement that adds least to
//! what is live. So a value is computed close to its use, and one component is finished before the
//! next starts. [`opt_schedule`](crate::opt_schedule) then starts messages as early as fits.

use std::cmp::Reverse;

use cruller_ir::analysis::{Lanes, Shapes};
use cruller_ir::{Exit, Function, Op, Region, Stmt, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};

use super::opt_reread::{reads_constants, rewrites_images};

/// How many of the statements that could go next are compared. It keeps the time linear.
const CHOICES: usize = 128;

/// Runs the pass.
pub fn run(func: &mut Function) -> bool {
    run_with(func, false)
}

/// With `speculates`, work may move above an `if`, so that lanes do it which do not need it.
pub fn run_with(func: &mut Function, speculates: bool) -> bool {
    let shapes = Shapes::analyse(func, &Lanes::ANY);
    let rewrites_images = rewrites_images(func);
    let mut walk =
        Walk { values: &func.values, shapes, rewrites_images, speculates, changed: false };
    walk.region(&mut func.body);
    walk.changed
}

/// How far a statement may move.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Freedom {
    /// Anywhere.
    Pure,
    /// Anywhere too, as no coordinates can make it fault.
    ReadsImage,
    /// Later, or as far back as the last fixed statement. Nothing changes what it reads.
    ReadsConstants,
    /// The same, but not past the next statement that writes.
    Reads,
    /// It keeps its place among its like.
    Fixed { writes: bool, is_if: bool },
}

struct Node {
    freedom: Freedom,
    /// The values that it needs from outside itself.
    uses: Vec<Value>,
    /// The values that it defines, each with its bytes for a lane.
    results: Vec<(Value, u32)>,
    /// The statements that have to come before it.
    earlier: Vec<usize>,
    /// The last `if` before it. Lanes that leave there would otherwise run it too.
    guard: Option<usize>,
}

struct Walk<'a> {
    values: &'a Values,
    shapes: Shapes,
    rewrites_images: bool,
    speculates: bool,
    changed: bool,
}

/// What a region means to the one around it.
struct Summary {
    uses: Vec<Value>,
    writes: bool,
}

impl Walk<'_> {
    fn region(&mut self, region: &mut Region) -> Summary {
        let skips_rare_work = |stmt: &Stmt| matches!(stmt, Stmt::If(it) if it.usually.is_some());
        let speculates = self.speculates && !region.stmts.iter().any(skips_rare_work);
        let mut nodes: Vec<Node> = region.stmts.iter_mut().map(|stmt| self.node(stmt)).collect();
        let mut last = Summary { uses: region.exit.operands().to_vec(), writes: false };
        if let Exit::Loop(repeat) = &mut region.exit {
            let body = self.region(&mut repeat.body);
            last.uses.extend(body.uses.into_iter().filter(|it| !repeat.params.contains(it)));
            last.writes = body.writes;
        }
        link(&mut nodes);
        let graph = Graph::new(&nodes, &last.uses);
        let mut orders = vec![Vec::from_iter(0..nodes.len())];
        let is_allowed = |&ties: &Ties| ties != Ties::BreadthFirst || speculates;
        orders.extend(Ties::ALL.into_iter().filter(is_allowed).map(|ties| graph.order(ties)));
        let order = orders.iter().min_by_key(|order| graph.cost(order)).unwrap_or(&orders[0]);
        self.changed |= *order != orders[0];
        let mut stmts: Vec<_> = region.stmts.drain(..).map(Some).collect();
        region.stmts.extend(order.iter().filter_map(|&index| stmts[index].take()));

        let mut uses: Vec<Value> = nodes.iter().flat_map(|it| &it.uses).copied().collect();
        uses.extend(&last.uses);
        uses.retain(|value| !graph.bytes.contains_key(value));
        let writes = |node: &Node| matches!(node.freedom, Freedom::Fixed { writes: true, .. });
        Summary { uses: self.distinct(uses), writes: last.writes || nodes.iter().any(writes) }
    }

    fn distinct(&self, mut values: Vec<Value>) -> Vec<Value> {
        values.retain(|&value| self.values.as_const(value).is_none());
        values.sort_unstable_by_key(|value| value.index());
        values.dedup();
        values
    }

    fn node(&mut self, stmt: &mut Stmt) -> Node {
        let mut is_load = false;
        let (freedom, uses, results) = match stmt {
            Stmt::Inst(inst) => {
                is_load = matches!(inst.op, Op::Load(_));
                (self.freedom(&inst.op), inst.op.operands().to_vec(), &inst.results[..])
            }
            Stmt::Block(block) => {
                let Summary { uses, writes } = self.region(&mut block.body);
                (Freedom::Fixed { writes, is_if: false }, uses, &block.results[..])
            }
            Stmt::If(branch) => {
                let Summary { mut uses, writes } = self.region(&mut branch.then);
                uses.push(branch.cond);
                (Freedom::Fixed { writes, is_if: true }, uses, &[][..])
            }
        };
        // Narrow components stay packed as they arrive.
        let least = if is_load && results.len() > 1 { 1 } else { 4 };
        let with_bytes = |&value: &Value| match self.shapes.is_uniform(value) {
            true => (value, 0),
            false => (value, self.values.ty(value).bytes().max(least)),
        };
        let results = results.iter().map(with_bytes).collect();
        Node { freedom, uses: self.distinct(uses), results, earlier: Vec::new(), guard: None }
    }

    fn freedom(&self, op: &Op) -> Freedom {
        match op {
            _ if op.is_pure() => Freedom::Pure,
            _ if op.has_effect() || op.crosses_lanes() => {
                Freedom::Fixed { writes: op.has_effect(), is_if: false }
            }
            _ if !reads_constants(op, self.values, self.rewrites_images) => Freedom::Reads,
            Op::Load(_) => Freedom::ReadsConstants,
            _ => Freedom::ReadsImage,
        }
    }
}

/// Finds what has to come before each of `nodes`.
fn link(nodes: &mut [Node]) {
    let mut homes = FxHashMap::default();
    let (mut last_fixed, mut last_if, mut readers) = (None, None, Vec::new());
    for (index, node) in nodes.iter_mut().enumerate() {
        node.guard = last_if;
        if !matches!(node.freedom, Freedom::Pure | Freedom::ReadsImage) {
            node.earlier.extend(last_fixed);
        }
        node.earlier.extend(node.uses.iter().filter_map(|value| homes.get(value)));
        homes.extend(node.results.iter().map(|&(value, _)| (value, index)));
        match node.freedom {
            Freedom::Pure | Freedom::ReadsImage | Freedom::ReadsConstants => {}
            Freedom::Reads => readers.push(index),
            Freedom::Fixed { writes, is_if } => {
                if writes {
                    node.earlier.append(&mut readers);
                }
                last_fixed = Some(index);
                last_if = if is_if { last_fixed } else { last_if };
            }
        }
        node.earlier.sort_unstable();
    }
}

/// Which statement goes last of those that add as much.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ties {
    AsWritten,
    /// A load, or else the one that needs the latest fixed statement. So the results of each block
    /// are used up before the next.
    ByStage,
    /// The one whose user was placed most recently.
    DepthFirst,
    /// The one that has waited longest, so that sums of the same terms advance together. LLVM may
    /// have moved some of them below an `if`, so this order passes those.
    BreadthFirst,
}

impl Ties {
    const ALL: [Self; 4] = [Self::AsWritten, Self::ByStage, Self::DepthFirst, Self::BreadthFirst];
}

struct Graph<'a> {
    nodes: &'a [Node],
    /// The size of each value that the region defines.
    bytes: FxHashMap<Value, u32>,
    /// What its exit needs.
    last_uses: &'a [Value],
}

impl<'a> Graph<'a> {
    fn new(nodes: &'a [Node], last_uses: &'a [Value]) -> Self {
        let bytes = nodes.iter().flat_map(|node| &node.results).copied().collect();
        Self { nodes, bytes, last_uses }
    }

    /// How many more bytes are live before `node` than after it.
    fn growth(&self, node: &Node, live: &FxHashSet<Value>) -> i64 {
        let born = node.uses.iter().filter(|it| !live.contains(it));
        let born: u32 = born.filter_map(|value| self.bytes.get(value)).sum();
        let dead: u32 = node.results.iter().filter(|it| live.contains(&it.0)).map(|it| it.1).sum();
        i64::from(born) - i64::from(dead)
    }

    /// For each statement, how far into the region the last fixed one is that it has to follow.
    fn stages(&self) -> Vec<usize> {
        let mut stages = Vec::with_capacity(self.nodes.len());
        for (index, node) in self.nodes.iter().enumerate() {
            stages.push(match node.freedom {
                Freedom::Fixed { .. } => index + 1,
                _ => {
                    node.earlier.iter().chain(&node.guard).map(|&it| stages[it]).max().unwrap_or(0)
                }
            });
        }
        stages
    }

    fn order(&self, ties: Ties) -> Vec<usize> {
        let mut waits = vec![0u32; self.nodes.len()];
        let before = |index: usize| {
            let Node { earlier, guard, .. } = &self.nodes[index];
            guard.filter(|_| ties != Ties::BreadthFirst).into_iter().chain(earlier.iter().copied())
        };
        (0..waits.len()).flat_map(before).for_each(|index| waits[index] += 1);
        let mut ready: Vec<usize> = (0..waits.len()).filter(|&index| waits[index] == 0).collect();
        let stages = self.stages();
        let rank = |index: usize| (if ties == Ties::ByStage { stages[index] } else { 0 }, index);
        ready.sort_by_key(|&index| rank(index));
        let mut live: FxHashSet<Value> = self.last_uses.iter().copied().collect();
        let mut order = Vec::with_capacity(waits.len());
        let choose = |ready: &[usize], live: &FxHashSet<Value>| {
            let places = ready.len().saturating_sub(CHOICES)..ready.len();
            // What frees registers goes at once. Otherwise a sum would lose to its cheaper terms.
            let growth = |place: usize| {
                let node = &self.nodes[ready[place]];
                let is_load = !matches!(node.freedom, Freedom::Pure | Freedom::Fixed { .. });
                let is_urgent = is_load && matches!(ties, Ties::ByStage | Ties::BreadthFirst);
                self.growth(node, live).min((!is_urgent).into())
            };
            places.min_by_key(|&place| (growth(place), Reverse(place)))
        };
        while let Some(place) = choose(&ready, &live) {
            let index = ready.remove(place);
            order.push(index);
            live.extend(&self.nodes[index].uses);
            for earlier in before(index) {
                waits[earlier] -= 1;
                if waits[earlier] == 0 {
                    let place = match ties {
                        Ties::DepthFirst => ready.len(),
                        Ties::BreadthFirst => 0,
                        _ => ready.partition_point(|&other| rank(other) < rank(earlier)),
                    };
                    ready.insert(place, earlier);
                }
            }
        }
        order.reverse();
        order
    }

    /// The most bytes that `order` has live, and their sum over its statements.
    fn cost(&self, order: &[usize]) -> (i64, i64) {
        let mut live: FxHashSet<Value> = self.last_uses.iter().copied().collect();
        let mut bytes: i64 = live.iter().filter_map(|it| self.bytes.get(it)).sum::<u32>().into();
        let (mut peak, mut sum) = (bytes, 0);
        for node in order.iter().rev().map(|&index| &self.nodes[index]) {
            bytes += self.growth(node, &live);
            live.extend(&node.uses);
            (peak, sum) = (peak.max(bytes), sum + bytes);
        }
        (peak, sum)
    }
}

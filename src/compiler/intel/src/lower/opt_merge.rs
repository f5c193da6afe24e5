//! Merges loads of neighbouring bytes into one load, and stores likewise, which saves messages.
//!
//! Neighbours are accesses of one type at constant distances from one pointer, in a straight run of
//! instructions. A merged load takes the place of its first part, and a merged store of its last.
//! Nothing moves across an access that might touch the same bytes, unless both are loads. A load
//! that all lanes share may also pass a block that writes nothing and always goes on.

use cruller_binary::Param;
use cruller_ir::analysis::{Escapes, Lanes, Shapes};
use cruller_ir::{
    BinaryOp, Builder, Function, Inst, MemoryAccess, Op, Region, Space, Stmt, Type, Value,
    ValueList, Values,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::opt_addresses::{BufferOffsets, offset_into};

/// The most bytes that are merged: what one message moves for each lane.
const MAX_BYTES: i64 = 16;

/// How many statements apart the parts may be. Their values are in registers for that much longer.
const REACH: usize = 96;

/// The same for a load that all lanes share. It is one block, and fills few registers.
const MAX_BLOCK_BYTES: i64 = 64;
const BLOCK_REACH: usize = 256;

/// The most stores that an access is compared with. It keeps the time linear.
const MAX_STORES: usize = 64;

/// Runs the pass.
pub fn run(func: &mut Function) -> bool {
    let mut restricted = FxHashSet::default();
    func.body.for_each_inst(&mut |inst| {
        if let Op::Param(Param::Buffer { arg }) = inst.op
            && func.signature.args[arg as usize].qualifiers.is_restrict
        {
            restricted.insert(inst.results[0]);
        }
    });
    let mut walk = Walk {
        shapes: Shapes::analyse(func, &Lanes::ANY),
        offsets: BufferOffsets::of(func),
        restricted,
        sums: FxHashMap::default(),
        changed: false,
    };
    walk.region(&mut func.values, &mut func.body);
    walk.changed
}

/// One load or store.
#[derive(Clone)]
struct Part {
    /// The index of its statement.
    place: usize,
    /// Its first byte, from the pointer that it shares with its neighbours.
    start: i64,
    align: u32,
    components: ValueList,
}

/// What neighbours have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Kind {
    /// None for constant pointers.
    base: Option<Value>,
    /// The buffer into which `base` is an offset, unless it is a pointer.
    buffer: Option<Value>,
    space: Space,
    ty: Type,
    is_store: bool,
}

impl Kind {
    fn end(self, part: &Part) -> i64 {
        part.start + part.components.len() as i64 * i64::from(self.ty.bytes())
    }
}

/// Accesses in the order of the code, of which any may be made at the place of any other: a load
/// at an earlier one's, and a store at a later one's.
struct Group {
    kind: Kind,
    parts: Vec<Part>,
}

/// The groups of one region.
#[derive(Default)]
struct Groups {
    all: Vec<Group>,
    /// The group that the next access of each kind may join.
    open: FxHashMap<Kind, usize>,
    /// Each store so far: its group, and its index there.
    stores: Vec<(usize, usize)>,
    /// The last place to which a store may go that is no longer looked at.
    forgotten: usize,
    /// The place of the last statement that no store passes. Then that for loads, and for shared ones.
    store_limit: usize,
    load_limit: usize,
    shared_limit: usize,
}

struct Walk {
    shapes: Shapes,
    offsets: BufferOffsets,
    /// The buffers that are declared `restrict`.
    restricted: FxHashSet<Value>,
    /// Each pointer or dword that is another plus a constant.
    sums: FxHashMap<Value, (Value, i64)>,
    changed: bool,
}

impl Walk {
    fn region(&mut self, values: &mut Values, region: &mut Region) {
        let mut merged = FxHashMap::default();
        for Group { kind, mut parts } in self.gather(values, region) {
            parts.sort_by_key(|part| part.start);
            for row in rows(kind, self.is_shared(kind), &parts).filter(|row| row.len() > 1) {
                merged.extend(row.iter().map(|part| (part.place, Vec::new())));
                let places = row.iter().map(|part| part.place);
                let place = if kind.is_store { places.max() } else { places.min() };
                merged.extend(place.map(|place| (place, merge(values, kind, row))));
            }
        }
        if !merged.is_empty() {
            self.changed = true;
            let old = std::mem::take(&mut region.stmts).into_iter().enumerate();
            region.stmts =
                old.flat_map(|(at, stmt)| merged.remove(&at).unwrap_or(vec![stmt])).collect();
        }
        region.children_mut().for_each(|child| self.region(values, child));
    }

    /// Whether these are loads that are made once for the thread, as blocks.
    fn is_shared(&self, Kind { base, space, is_store, .. }: Kind) -> bool {
        !is_store
            && matches!(space, Space::Global | Space::Constant)
            && base.is_none_or(|base| self.shapes.is_uniform(base))
    }

    /// Whether two accesses may have a byte in common, if one is a store.
    fn may_meet(&self, (kind, part): (Kind, &Part), (other, theirs): (Kind, &Part)) -> bool {
        match (kind.buffer, other.buffer) {
            _ if kind.space != other.space => false,
            (Some(a), Some(b)) if a != b => {
                !self.restricted.contains(&a) && !self.restricted.contains(&b)
            }
            (a, b) if a == b && kind.base == other.base => {
                theirs.start < kind.end(part) && part.start < other.end(theirs)
            }
            _ => true,
        }
    }

    /// The accesses of `region` itself, in groups.
    fn gather(&mut self, values: &Values, region: &Region) -> Vec<Group> {
        let mut groups = Groups::default();
        for (place, stmt) in region.stmts.iter().enumerate() {
            let (access, components, is_store) = match stmt {
                Stmt::Inst(Inst { results, op: Op::Load(it), .. }) if !it.volatile => {
                    (it, results, false)
                }
                Stmt::Inst(Inst { op: Op::Store(it, stored), .. }) if !it.volatile => {
                    (it, stored, true)
                }
                Stmt::Inst(Inst { results, op, .. }) if op.is_pure() => {
                    if let Op::PtrAdd(base, offset) | Op::Binary(BinaryOp::Add, base, offset) = *op
                        && let Some(offset) = values.as_signed(offset).filter(|&it| is_small(it))
                    {
                        self.sums.insert(results[0], (base, offset));
                    }
                    continue;
                }
                Stmt::Inst(Inst { op: Op::ImageRead(_) | Op::ImageSample(..), .. }) => {
                    // The image may be made from the buffer that the stores write.
                    groups.store_limit = place;
                    continue;
                }
                _ => {
                    (groups.store_limit, groups.load_limit) = (place, place);
                    if !is_quiet(stmt) {
                        groups.shared_limit = place;
                    }
                    continue;
                }
            };
            let space = values.ty(access.ptr).space().expect("an address is a pointer");
            let (buffer, address) = match self.offsets.get(access.ptr) {
                Some((buffer, offset)) => (Some(buffer), offset),
                None => (None, access.ptr),
            };
            let (base, start) = match (values.as_signed(address), self.sums.get(&address)) {
                (Some(address), _) if is_small(address) => (None, address),
                (_, Some(&(base, offset))) => (Some(base), offset),
                _ => (Some(address), 0),
            };
            let kind = Kind { base, buffer, space, ty: values.ty(components[0]), is_store };
            let part = Part { place, start, align: access.align, components: components.clone() };
            self.add(&mut groups, kind, part);
        }
        groups.all
    }

    /// Puts an access in the open group of its kind if it may join that, or else in a new one.
    fn add(&self, groups: &mut Groups, kind: Kind, part: Part) {
        let mut limit = match kind.is_store {
            true => groups.store_limit,
            false if self.is_shared(kind) => groups.shared_limit,
            false => groups.load_limit,
        };
        let (older, recent) =
            groups.stores.split_at(groups.stores.len().saturating_sub(MAX_STORES));
        // A store that is no longer looked at goes no further, and is taken to meet everything.
        let met = recent.iter().filter(|&&(group, index)| {
            let Group { kind: other, parts } = &groups.all[group];
            self.may_meet((kind, &part), (*other, &parts[index]))
        });
        let mut close = |group: usize| {
            let Group { kind, parts } = &groups.all[group];
            if groups.open.get(kind) == Some(&group) {
                groups.open.remove(kind);
            }
            parts[parts.len() - 1].place
        };
        let forgotten = older.last().map_or(0, |&(group, _)| close(group));
        groups.forgotten = groups.forgotten.max(forgotten);
        let latest = met.map(|&(group, _)| close(group)).fold(groups.forgotten, usize::max);
        if !kind.is_store {
            limit = limit.max(latest);
        }
        let joined = groups.open.get(&kind).filter(|&&it| groups.all[it].parts[0].place >= limit);
        let group = joined.copied().unwrap_or_else(|| {
            groups.all.push(Group { kind, parts: Vec::new() });
            groups.all.len() - 1
        });
        groups.open.insert(kind, group);
        let parts = &mut groups.all[group].parts;
        groups.stores.extend(kind.is_store.then_some((group, parts.len())));
        parts.push(part);
    }
}

/// Whether `stmt` is a block that has no effect, and that every lane leaves by its end.
fn is_quiet(stmt: &Stmt) -> bool {
    let Stmt::Block(block) = stmt else { return false };
    let mut has_effect = false;
    block.body.for_each_inst(&mut |inst| has_effect |= inst.op.has_effect());
    let escapes = Escapes::of(&block.body);
    !has_effect && !escapes.returns && escapes.labels[..] == [block.label]
}

/// Whether sums with `offset` are safe from overflow.
fn is_small(offset: i64) -> bool {
    i32::try_from(offset).is_ok()
}

/// Cuts `parts`, which are in the order of memory, into runs that can each be one access.
fn rows(kind: Kind, is_block: bool, mut parts: &[Part]) -> impl Iterator<Item = &[Part]> {
    let (bytes, reach) = if is_block { (MAX_BLOCK_BYTES, BLOCK_REACH) } else { (MAX_BYTES, REACH) };
    let bytes = bytes.min(Op::MAX_COMPONENTS as i64 * i64::from(kind.ty.bytes()));
    std::iter::from_fn(move || {
        let first = parts.first()?;
        let follows = |pair: &&[Part]| {
            kind.end(&pair[0]) == pair[1].start
                && kind.end(&pair[1]) - first.start <= bytes
                && first.place.abs_diff(pair[1].place) <= reach
        };
        parts.split_off(..1 + parts.windows(2).take_while(follows).count())
    })
}

/// The statements of one access that does the work of `row`.
fn merge(values: &mut Values, kind: Kind, row: &[Part]) -> Vec<Stmt> {
    let mut b = Builder::new(values);
    let ptr = match (kind.base, kind.buffer) {
        (Some(base), Some(buffer)) => {
            let constant = b.int(Type::I32, row[0].start);
            offset_into(&mut b, buffer, base, constant)
        }
        (Some(base), None) => {
            let offset = b.int(Type::I64, row[0].start);
            b.ptr_add(base, offset)
        }
        (None, _) => b.int(Type::Ptr(kind.space), row[0].start),
    };
    let access = MemoryAccess { ptr, align: row[0].align, volatile: false };
    let components = row.iter().flat_map(|part| part.components.clone()).collect();
    b.stmts.push(Stmt::Inst(match kind.is_store {
        true => Inst { results: ValueList::new(), op: Op::Store(access, components), line: 0 },
        false => Inst { results: components, op: Op::Load(access), line: 0 },
    }));
    b.stmts
}

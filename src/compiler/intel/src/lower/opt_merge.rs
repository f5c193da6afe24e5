//! Merges loads of neighbouring bytes into one load, and stores likewise, which saves messages.
//!
//! Neighbours are accesses of one type at constant distances from one pointer, in a straight run of
//! instructions. A merged load takes the place of its first part, and a merged store of its last.
//! Nothing moves across an access that might touch the same bytes. A load that all lanes share may
//! also pass a block that writes nothing and always goes on.

use cruller_ir::analysis::{Escapes, Lanes, Shapes};
use cruller_ir::{
    BinaryOp, Builder, Function, Inst, MemoryAccess, Op, Region, Space, Stmt, Type, Value,
    ValueList, Values,
};
use rustc_hash::FxHashMap;

use super::opt_addresses::{BufferOffsets, offset_into};

/// The most bytes that are merged: what one message moves for each lane.
const MAX_BYTES: i64 = 16;

/// How many statements apart the parts may be. Their values are in registers for that much longer.
const REACH: usize = 96;

/// The same for a load that all lanes share. It is one block, and fills few registers.
const MAX_BLOCK_BYTES: i64 = 64;
const BLOCK_REACH: usize = 256;

/// Runs the pass.
pub fn run(func: &mut Function) -> bool {
    let shapes = Shapes::analyse(func, &Lanes::ANY);
    let mut walk = Walk {
        shapes,
        offsets: BufferOffsets::of(func),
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
    /// Changes wherever such accesses may not cross.
    epoch: usize,
}

impl Kind {
    fn end(self, part: &Part) -> i64 {
        part.start + part.components.len() as i64 * i64::from(self.ty.bytes())
    }
}

struct Walk {
    shapes: Shapes,
    offsets: BufferOffsets,
    /// Each pointer or dword that is another plus a constant.
    sums: FxHashMap<Value, (Value, i64)>,
    changed: bool,
}

impl Walk {
    fn region(&mut self, values: &mut Values, region: &mut Region) {
        let mut merged = FxHashMap::default();
        for (kind, mut parts) in self.gather(values, region) {
            parts.sort_by_key(|part| part.start);
            let is_block = !kind.is_store && self.is_shared(kind.space, kind.base);
            for row in rows(kind, is_block, &parts).filter(|row| row.len() > 1) {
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

    /// Whether loads from `base` are made once for the thread, as blocks.
    fn is_shared(&self, space: Space, base: Option<Value>) -> bool {
        space != Space::Local && base.is_none_or(|base| self.shapes.is_uniform(base))
    }

    /// The accesses of `region` itself, by kind, in a fixed order.
    fn gather(&mut self, values: &Values, region: &Region) -> Vec<(Kind, Vec<Part>)> {
        let mut kinds: FxHashMap<Kind, Vec<Part>> = FxHashMap::default();
        // For local and for global memory: where loads last had to stop, and the current stores.
        let mut load_epochs = [0; 2];
        let mut shared_epoch = 0;
        let mut stores: [Option<Kind>; 2] = [None; 2];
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
                    stores = [None; 2];
                    continue;
                }
                _ => {
                    (load_epochs, stores) = ([place + 1; 2], [None; 2]);
                    if !is_quiet(stmt) {
                        shared_epoch = place + 1;
                    }
                    continue;
                }
            };
            let space = values.ty(access.ptr).space().expect("an address is a pointer");
            // Private memory is interleaved, so neighbours there would part again.
            if space == Space::Private {
                continue;
            }
            let (buffer, address) = match self.offsets.get(access.ptr) {
                Some((buffer, offset)) => (Some(buffer), offset),
                None => (None, access.ptr),
            };
            let (base, start) = match (values.as_signed(address), self.sums.get(&address)) {
                (Some(address), _) if is_small(address) => (None, address),
                (_, Some(&(base, offset))) => (Some(base), offset),
                _ => (Some(address), 0),
            };
            let memory = usize::from(space != Space::Local);
            let epoch =
                if self.is_shared(space, base) { shared_epoch } else { load_epochs[memory] };
            let mut kind =
                Kind { base, buffer, space, ty: values.ty(components[0]), is_store, epoch };
            let part = Part { place, start, align: access.align, components: components.clone() };
            if is_store {
                let overlaps = |old: &Part| old.start < kind.end(&part) && start < kind.end(old);
                let goes_on = stores[memory].filter(|&open| {
                    open == Kind { epoch: open.epoch, ..kind }
                        && kinds[&open].len() < REACH
                        && !kinds[&open].iter().any(overlaps)
                });
                kind = goes_on.unwrap_or(Kind { epoch: place, ..kind });
                load_epochs[memory] = place + 1;
                if space != Space::Local {
                    shared_epoch = place + 1;
                }
            }
            stores[memory] = is_store.then_some(kind);
            kinds.entry(kind).or_default().push(part);
        }
        let mut kinds: Vec<_> = kinds.into_iter().collect();
        kinds.sort_by_key(|(_, parts)| parts[0].place);
        kinds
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

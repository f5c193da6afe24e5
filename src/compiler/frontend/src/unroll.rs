//! Picks loops to unroll completely: small ones, and larger ones whose counters are all that keeps
//! a private array in memory. For a GPU it also picks some to unroll in part. LLVM does the
//! unrolling.

use cruller_llvm::sys::LLVMIntPredicate as Predicate;
use cruller_llvm::sys::LLVMOpcode::{
    LLVMAShr, LLVMAdd, LLVMAlloca, LLVMAnd, LLVMAtomicCmpXchg, LLVMAtomicRMW, LLVMCall,
    LLVMGetElementPtr, LLVMICmp, LLVMLShr, LLVMLoad, LLVMMul, LLVMOr, LLVMPHI, LLVMSDiv, LLVMSExt,
    LLVMShl, LLVMStore, LLVMSub, LLVMTrunc, LLVMUDiv, LLVMXor, LLVMZExt,
};
use cruller_llvm::{Block, Function, Layout, Module, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Settings;
use crate::cfg::{BlockId, Cfg};

/// A limit on a loop: its iterations, and the scalar instructions that it unrolls to.
struct Limit {
    trips: u64,
    size: u64,
}

/// For any loop.
const SMALL: Limit = Limit { trips: 32, size: 400 };
/// For any loop on a GPU, where a constant index lets accesses merge and a branch stalls a thread.
const SMALL_ON_GPU: Limit = Limit { trips: 32, size: 800 };
/// For a loop that indexes an array which could then live in registers.
const FREES_ARRAY: Limit = Limit { trips: 256, size: 6000 };
/// For the iterations that run as one, in a loop that stays.
const OVERLAP: Limit = Limit { trips: 4, size: 128 };
/// An array of more bytes than this would only be spilled.
const MAX_ARRAY_BYTES: u64 = 1024;
/// A kernel of this size has no more loops unrolled unless it asks for that.
const MAX_KERNEL_SIZE: u64 = 50_000;

/// Marks the loops, and tells whether any that is marked for unrolling has a constant count.
pub fn mark_loops(module: &Module, settings: Settings) -> bool {
    let small = if settings.runs_in_order { &SMALL_ON_GPU } else { &SMALL };
    let layout = Layout::of(module);
    let kernels = module.functions().filter(|function| function.is_defined());
    kernels.fold(false, |any, kernel| mark_in(kernel, layout, small) | any)
}

fn mark_in(kernel: Function, layout: Layout, small: &Limit) -> bool {
    let cfg = Cfg::new(kernel);
    let wanted: FxHashSet<_> = cfg.blocks[0]
        .instructions()
        .filter(|inst| inst.is(LLVMAlloca) && layout.size(inst.allocated_type()) <= MAX_ARRAY_BYTES)
        .filter_map(|array| loops_that_index(&cfg, array))
        .flatten()
        .collect();

    // The size of each loop, by header, with the marked loops inside it unrolled.
    let mut sizes = vec![0; cfg.blocks.len()];
    let mut total = 0;
    for (id, block) in cfg.blocks.iter().enumerate() {
        let size: u64 = block.instructions().map(|inst| u64::from(inst.ty().lanes().1)).sum();
        cfg.loops_around(id).for_each(|header| sizes[header] += size);
        total += size;
    }
    let mut keeps_a_loop = vec![false; cfg.blocks.len()];
    let mut any = false;
    for header in (0..cfg.blocks.len()).rev().filter(|&block| cfg.is_header(block)) {
        refuse_excessive_count(&cfg, header, sizes[header]);
        let limit = if wanted.contains(&header) { &FREES_ARRAY } else { small };
        let mut growth = None;
        if let Some(latch) = only_latch(&cfg, header)
            && let Some(trips) = count_trips(&cfg, header, latch)
        {
            let (latch, size) = (cfg.blocks[latch], sizes[header].saturating_mul(trips));
            let is_asked_for = ["llvm.loop.unroll.enable", "llvm.loop.unroll.full"]
                .iter()
                .any(|property| latch.loop_property(property).is_some());
            let pays = trips <= limit.trips
                && size <= limit.size
                && total + size <= MAX_KERNEL_SIZE
                && (wanted.contains(&header) || !keeps_a_loop[header])
                && latch.loop_property("llvm.loop.unroll.").is_none();
            if pays {
                latch.set_loop_property("llvm.loop.unroll.full");
            }
            growth = (pays || is_asked_for).then(|| size - sizes[header]);
        }
        any |= growth.is_some();
        total = total.saturating_add(growth.unwrap_or(0));
        for outer in cfg.loops_around(header).skip(1) {
            sizes[outer] = sizes[outer].saturating_add(growth.unwrap_or(0));
            keeps_a_loop[outer] |= growth.is_none();
        }
    }
    any
}

/// Marks each short loop that only reads memory and computes, so that the loads of several
/// iterations can be under way at once.
pub fn mark_for_overlap(cfg: &Cfg) {
    for (id, &block) in cfg.blocks.iter().enumerate() {
        if only_latch(cfg, id) != Some(id) || block.loop_property("llvm.loop.unroll.").is_some() {
            continue;
        }
        let is_plain = |inst: Value| match inst.opcode() {
            Some(LLVMCall) => inst.callee().is_some_and(|it| {
                it.name().starts_with("llvm.") || it.name().starts_with("__cruller_native_")
            }),
            Some(LLVMLoad) => !inst.is_volatile_or_atomic(),
            Some(LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg) => false,
            _ => true,
        };
        let size: u64 = block.instructions().map(|inst| u64::from(inst.ty().lanes().1)).sum();
        let copies = (OVERLAP.size / size).min(OVERLAP.trips);
        if copies > 1
            && block.condition().is_some_and(|test| tests_counter(test, block))
            && block.instructions().all(is_plain)
            && block.instructions().any(|inst| inst.is(LLVMLoad))
        {
            block.set_unroll_count(1 << copies.ilog2());
        }
    }
}

/// Whether `test` compares a counter of the loop `block` that has a constant step. Without one,
/// every copy of the body would keep its test. A step that is no power of two would take a division
/// to count the iterations.
fn tests_counter<'m>(test: Value<'m>, block: Block<'m>) -> bool {
    let mut steps = block.phis().filter_map(|phi| Some((phi, phi.incoming_from(block)?)));
    test.is(LLVMICmp)
        && steps.any(|(phi, next)| {
            next.is(LLVMAdd)
                && next.operand(0) == phi
                && next
                    .operand(1)
                    .as_int()
                    .is_some_and(|step| step.unsigned_abs().is_power_of_two())
                && test.operands().any(|operand| operand == next || operand == phi)
        })
}

/// LLVM obeys `#pragma unroll N` whatever it costs, although that is only a hint.
fn refuse_excessive_count(cfg: &Cfg, header: BlockId, size: u64) {
    for latch in cfg.latches(header) {
        let block = cfg.blocks[latch];
        let count =
            block.loop_property("llvm.loop.unroll.count").and_then(|it| it.operand(1).as_int());
        let Some(count) = count.map(i64::cast_unsigned) else { continue };
        let copies = count_trips(cfg, header, latch).map_or(count, |trips| trips.min(count));
        if size.saturating_mul(copies) > MAX_KERNEL_SIZE {
            block.set_loop_property("llvm.loop.unroll.disable");
        }
    }
}

fn only_latch(cfg: &Cfg, header: BlockId) -> Option<BlockId> {
    let mut latches = cfg.latches(header);
    latches.next().filter(|_| latches.next().is_none())
}

/// The loops whose unrolling would make every index into `array` constant, if any would.
fn loops_that_index<'m>(cfg: &Cfg<'m>, array: Value<'m>) -> Option<Vec<BlockId>> {
    let mut inputs = Vec::new();
    let mut pointers = vec![array];
    let mut seen = FxHashSet::default();
    while let Some(pointer) = pointers.pop() {
        for user in pointer.users() {
            if (user.is(LLVMGetElementPtr) || user.is(LLVMPHI)) && seen.insert(user) {
                pointers.push(user);
                inputs.push(user);
            }
        }
    }
    seen.clear();
    seen.insert(array);
    let mut loops = Vec::new();
    while let Some(value) = inputs.pop() {
        if value.is_constant() || !seen.insert(value) {
            continue;
        }
        match value.opcode()? {
            LLVMPHI => {
                let header = cfg.id(value.block())?;
                if value.operands().len() > 1 {
                    loops.push(header);
                    inputs.push(cfg.blocks[only_latch(cfg, header)?].condition()?);
                }
            }
            // A load from a constant table folds once its index does.
            LLVMLoad if is_table(value.operand(0)) => {}
            LLVMCall if value.callee()?.name().starts_with("llvm.") => {}
            LLVMLoad | LLVMCall | LLVMAlloca => return None,
            _ => {}
        }
        inputs.extend(value.operands());
    }
    Some(loops)
}

fn is_table(mut pointer: Value) -> bool {
    while pointer.is(LLVMGetElementPtr) {
        pointer = pointer.operand(0);
    }
    pointer.is_variable() && pointer.is_read_only()
}

/// Runs the loop's counters to find how often its latch lets it iterate, if that is few enough.
fn count_trips(cfg: &Cfg, header: BlockId, latch: BlockId) -> Option<u64> {
    let condition = cfg.blocks[latch].condition()?;
    let repeats_if = cfg.successors[latch][0] == header;
    let mut counters = FxHashMap::default();
    let mut steps = Vec::new();
    for phi in cfg.blocks[header].phis().filter(|phi| phi.operands().len() == 2) {
        let next = phi.incoming_from(cfg.blocks[latch])?;
        if let Some(first) = phi.operand(usize::from(phi.operand(0) == next)).as_int() {
            counters.insert(phi, first);
            steps.push((phi, next));
        }
    }
    for trips in 1..=FREES_ARRAY.trips {
        if (evaluate(condition, &counters, 0)? != 0) != repeats_if {
            return Some(trips);
        }
        steps.retain(|&(_, next)| evaluate(next, &counters, 0).is_some());
        let step = |&(phi, next)| Some((phi, evaluate(next, &counters, 0)?));
        counters = steps.iter().filter_map(step).collect();
    }
    None
}

/// The sign-extended value of a short integer expression of `counters`.
fn evaluate<'m>(value: Value<'m>, counters: &FxHashMap<Value<'m>, i64>, depth: u32) -> Option<i64> {
    if let Some(known) = value.as_int().or_else(|| counters.get(&value).copied()) {
        return Some(known);
    }
    let unused_bits = |value: Value| 64u32.checked_sub(value.ty().int_bits()?);
    let signed = |index| evaluate(value.operand(index), counters, depth + 1);
    let unsigned = |index| {
        let unused = unused_bits(value.operand(index))?;
        Some((signed(index)?.cast_unsigned() << unused) >> unused)
    };
    let shift = || u32::try_from(signed(1)?).ok();
    let result = match value.opcode().filter(|_| depth < 4)? {
        LLVMAdd => signed(0)?.wrapping_add(signed(1)?),
        LLVMSub => signed(0)?.wrapping_sub(signed(1)?),
        LLVMMul => signed(0)?.wrapping_mul(signed(1)?),
        LLVMSDiv => signed(0)?.checked_div(signed(1)?)?,
        LLVMUDiv => unsigned(0)?.checked_div(unsigned(1)?)?.cast_signed(),
        LLVMAnd => signed(0)? & signed(1)?,
        LLVMOr => signed(0)? | signed(1)?,
        LLVMXor => signed(0)? ^ signed(1)?,
        LLVMShl => signed(0)?.checked_shl(shift()?)?,
        LLVMAShr => signed(0)?.checked_shr(shift()?)?,
        LLVMLShr => unsigned(0)?.checked_shr(shift()?)?.cast_signed(),
        LLVMSExt | LLVMTrunc => signed(0)?,
        LLVMZExt => unsigned(0)?.cast_signed(),
        LLVMICmp => i64::from(match value.int_predicate() {
            Predicate::LLVMIntEQ => signed(0)? == signed(1)?,
            Predicate::LLVMIntNE => signed(0)? != signed(1)?,
            Predicate::LLVMIntSLT => signed(0)? < signed(1)?,
            Predicate::LLVMIntSLE => signed(0)? <= signed(1)?,
            Predicate::LLVMIntSGT => signed(0)? > signed(1)?,
            Predicate::LLVMIntSGE => signed(0)? >= signed(1)?,
            Predicate::LLVMIntULT => unsigned(0)? < unsigned(1)?,
            Predicate::LLVMIntULE => unsigned(0)? <= unsigned(1)?,
            Predicate::LLVMIntUGT => unsigned(0)? > unsigned(1)?,
            Predicate::LLVMIntUGE => unsigned(0)? >= unsigned(1)?,
        }),
        _ => return None,
    };
    let unused = unused_bits(value)?;
    Some((result << unused) >> unused)
}

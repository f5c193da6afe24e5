//! Reads a texel or a constant again after a block, in place of holding it throughout.
//!
//! It is the last resort before spilling. One message then does the work of a spill and a fill for
//! each component.

use cruller_binary::{Access, ArgKind};
use cruller_ir::{Function, Inst, Op, Region, Space, Stmt, Type, Value, ValueList, Values};
use rustc_hash::FxHashMap;

/// Runs the pass.
pub fn run(func: &mut Function) -> bool {
    let rewrites_images = rewrites_images(func);
    reread(&mut func.values, &mut func.body, rewrites_images)
}

/// Whether some image may be both read and written.
pub fn rewrites_images(func: &Function) -> bool {
    let mut kinds = func.signature.args.iter().map(|arg| arg.kind);
    kinds.any(|kind| matches!(kind, ArgKind::Image(image) if image.access == Access::ReadWrite))
}

/// Whether `op` reads memory that does not change while the kernel runs.
pub fn reads_constants(op: &Op, values: &Values, rewrites_images: bool) -> bool {
    match op {
        Op::Load(access) => !access.volatile && values.ty(access.ptr) == Type::Ptr(Space::Constant),
        Op::ImageRead(_) | Op::ImageSample(..) => !rewrites_images,
        _ => false,
    }
}

/// The latest copy of a read.
struct Read {
    inst: Inst,
    /// How many of the region's blocks come before it.
    stage: usize,
}

fn reread(values: &mut Values, region: &mut Region, rewrites_images: bool) -> bool {
    let mut changed = false;
    for child in region.children_mut() {
        changed |= reread(values, child, rewrites_images);
    }
    let mut reads: Vec<Read> = Vec::new();
    // For each result of a read: which read, and which component.
    let mut origins: FxHashMap<Value, (usize, usize)> = FxHashMap::default();
    let mut stage = 0;
    for mut stmt in std::mem::take(&mut region.stmts) {
        match &mut stmt {
            Stmt::Block(_) => stage += 1,
            Stmt::If(_) => {}
            Stmt::Inst(inst) => {
                inst.op.map_operands(|operand| {
                    let Some(&(index, component)) = origins.get(&operand) else { return operand };
                    let read = &mut reads[index];
                    if read.stage < stage {
                        let fresh = read.inst.results.iter().map(|&it| values.fresh(values.ty(it)));
                        (read.inst.results, read.stage) = (ValueList::from_iter(fresh), stage);
                        region.stmts.push(Stmt::Inst(read.inst.clone()));
                        changed = true;
                    }
                    read.inst.results[component]
                });
                if reads_constants(&inst.op, values, rewrites_images) {
                    let places = (0..).map(|component| (reads.len(), component));
                    origins.extend(inst.results.iter().copied().zip(places));
                    reads.push(Read { inst: inst.clone(), stage });
                }
            }
        }
        region.stmts.push(stmt);
    }
    changed
}

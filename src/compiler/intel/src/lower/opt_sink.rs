//! Computes again, inside a loop, the indices and tests that were moved out of it.
//!
//! Each of those holds a register throughout the loop. In a tiled kernel they are the addresses of
//! the copies, and leave no room for the inner loop, which does nearly all the work. That one is
//! left as it is. The originals are then dead code.

use cruller_ir::BinaryOp::{DivS, DivU, MulHiS, MulHiU, RemS, RemU};
use cruller_ir::Conversion::{Bitcast, SignExtend, Truncate, ZeroExtend};
use cruller_ir::analysis::{Lanes, Shapes};
use cruller_ir::{Builder, Exit, Function, Op, Region, Stmt, Value, Values};
use rustc_hash::FxHashMap;

/// The longest chain of instructions that is repeated for one operand.
const MAX_CHAIN: u32 = 10;

/// Runs the pass.
pub fn run(func: &mut Function) -> bool {
    // The code may not grow to more than twice its size.
    let budget = func.values.count();
    let shapes = Shapes::analyse(func, &Lanes::ANY);
    let mut walk = Walk { shapes, defs: FxHashMap::default(), budget };
    walk.region(&mut func.values, &mut func.body, 0);
    walk.budget < budget
}

struct Walk {
    shapes: Shapes,
    /// The cheap varying values, each with the number of loops around it.
    defs: FxHashMap<Value, (Op, u32)>,
    /// How many more instructions may be made.
    budget: usize,
}

fn is_cheap(op: &Op) -> bool {
    match *op {
        Op::Binary(op, ..) => {
            !op.is_float() && !matches!(op, DivS | DivU | RemS | RemU | MulHiS | MulHiU)
        }
        Op::Convert(conversion, _) => {
            matches!(conversion, Bitcast | SignExtend | Truncate | ZeroExtend)
        }
        Op::PtrAdd(..) | Op::Compare(..) | Op::LocalId(_) => true,
        _ => false,
    }
}

/// Whether there is a loop anywhere in `region`.
pub fn has_loop(region: &Region) -> bool {
    matches!(region.exit, Exit::Loop(_)) || region.children().any(has_loop)
}

impl Walk {
    fn region(&mut self, values: &mut Values, region: &mut Region, depth: u32) {
        let mut b = Builder::new(values);
        // Only a straight run of instructions shares its copies.
        let mut copies = FxHashMap::default();
        for mut stmt in std::mem::take(&mut region.stmts) {
            match &mut stmt {
                Stmt::Inst(inst) => {
                    inst.op
                        .map_operands(|it| self.repeat(&mut b, &mut copies, it, depth, MAX_CHAIN));
                    if is_cheap(&inst.op) && !self.shapes.is_uniform(inst.results[0]) {
                        self.defs.insert(inst.results[0], (inst.op.clone(), depth));
                    }
                }
                Stmt::If(branch) => {
                    branch.cond = self.repeat(&mut b, &mut copies, branch.cond, depth, MAX_CHAIN);
                    self.region(b.values, &mut branch.then, depth);
                }
                Stmt::Block(block) => {
                    self.region(b.values, &mut block.body, depth);
                    copies.clear();
                }
            }
            b.stmts.push(stmt);
        }
        if let Exit::Loop(repeat) = &mut region.exit
            && (depth == 0 || has_loop(&repeat.body))
        {
            self.region(b.values, &mut repeat.body, depth + 1);
        }
        region.stmts = b.stmts;
    }

    /// `value`, computed here if it is cheap and comes from outside the loop.
    fn repeat(
        &mut self,
        b: &mut Builder,
        copies: &mut FxHashMap<Value, Value>,
        value: Value,
        depth: u32,
        chain: u32,
    ) -> Value {
        if let Some(&copy) = copies.get(&value) {
            return copy;
        }
        let outside =
            self.defs.get(&value).filter(|def| def.1 < depth && chain > 0 && self.budget > 0);
        let Some(mut op) = outside.map(|def| def.0.clone()) else { return value };
        self.budget -= 1;
        op.map_operands(|operand| self.repeat(b, copies, operand, depth, chain - 1));
        let copy = b.emit(b.ty(value), op);
        copies.insert(value, copy);
        copy
    }
}

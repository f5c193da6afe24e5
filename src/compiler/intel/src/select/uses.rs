//! How each value is used.

use cruller_ir::{Function, Op, Stmt, Value};

/// The uses of a function's values.
pub struct Uses {
    counts: Vec<u32>,
    leaves_home: Vec<bool>,
    is_moved: Vec<bool>,
}

impl Uses {
    pub fn new(func: &Function) -> Self {
        let count = func.values.count();
        let mut uses = Self {
            counts: vec![0; count],
            leaves_home: vec![false; count],
            is_moved: vec![false; count],
        };
        // For each value, the number of the straight run of instructions that defines it.
        let mut homes = vec![0; count];
        let mut run = 0;
        func.body.for_each_region(&mut |region| {
            run += 1;
            for stmt in &region.stmts {
                match stmt {
                    Stmt::Inst(inst) => {
                        uses.note(&inst.op.operands(), &homes, run);
                        if let Op::Store(_, stored) = &inst.op
                            && let [only] = stored[..]
                        {
                            uses.is_moved[only.index()] = true;
                        }
                        inst.results.iter().for_each(|result| homes[result.index()] = run);
                    }
                    Stmt::If(branch) => uses.note(&[branch.cond], &homes, run),
                    Stmt::Block(_) => run += 1,
                }
            }
            uses.note(region.exit.operands(), &homes, run);
            region.exit.operands().iter().for_each(|it| uses.is_moved[it.index()] = true);
        });
        uses
    }

    fn note(&mut self, operands: &[Value], homes: &[u32], run: u32) {
        for operand in operands {
            self.counts[operand.index()] += 1;
            self.leaves_home[operand.index()] |= homes[operand.index()] != run;
        }
    }

    /// The number of operands that are `value`.
    pub fn count(&self, value: Value) -> u32 {
        self.counts[value.index()]
    }

    /// Whether a jump or a message takes `value`, and so needs it to fill each lane's dword.
    pub fn is_moved(&self, value: Value) -> bool {
        self.is_moved[value.index()]
    }

    /// Whether `value` is used beyond the straight run of instructions that defines it.
    pub fn leaves_home(&self, value: Value) -> bool {
        self.leaves_home[value.index()]
    }
}

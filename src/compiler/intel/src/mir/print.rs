//! A listing of the machine IR, for debugging.

use std::fmt::{self, Display, Formatter};

use cruller_hw::eu::Predicate;

use super::{Alu, Inst, Lanes, Opcode, Program, Reg, Src, Var};

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.insts.iter().try_for_each(|inst| writeln!(f, "{inst}"))
    }
}

impl Display for Inst {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Alu(alu) => alu.fmt(f),
            Self::Send(send) => {
                let [first, second] = send.payload.each_ref().map(|part| list(part));
                let (lanes, results) = (send.lanes, list(&send.results));
                write!(f, "    send {lanes} [{results}] [{first}] [{second}] {:?}", send.message)
            }
            Self::Label(label) => write!(f, "L{}:", label.0),
            Self::Branch(branch) => {
                let name = if branch.divergent { "diverge" } else { "jump" };
                write!(f, "    {}{name} L{}", prefix(branch.predicate), branch.target.0)
            }
            Self::Wait => write!(f, "    wait"),
            Self::Spill { slot, from } => write!(f, "    spill {slot} {from}"),
            Self::Fill { slot, to } => write!(f, "    fill {to} {slot}"),
        }
    }
}

fn list(vars: &[Var]) -> String {
    vars.iter().map(Var::to_string).collect::<Vec<_>>().join(" ")
}

fn prefix(predicate: Option<Predicate>) -> String {
    predicate.map_or_else(String::new, |Predicate { flag, invert, .. }| {
        format!("({}{flag}) ", if invert { "~" } else { "" })
    })
}

impl Display for Alu {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "    {}", prefix(self.predicate))?;
        match self.opcode {
            Opcode::Alu(op) => write!(f, "{op}")?,
            Opcode::Math(function) => write!(f, "math.{function}")?,
            Opcode::Shuffle => write!(f, "shuffle")?,
            Opcode::MoveToRow => write!(f, "move_to_row")?,
            Opcode::Ballot => write!(f, "ballot")?,
        }
        write!(f, "{} {}", if self.saturate { ".sat" } else { "" }, self.lanes)?;
        if let Some(cond) = self.cond {
            write!(f, " ({}){}", cond.condition, cond.flag)?;
        }
        match self.dst {
            Some(dst) => write!(f, " {}{dst}", if self.merges { "+" } else { "" })?,
            None => write!(f, " null")?,
        }
        self.srcs.iter().try_for_each(|src| match *src {
            Src::Reg { reg, negate, abs } => {
                write!(
                    f,
                    " {}{}{reg}",
                    if negate { "-" } else { "" },
                    if abs { "(abs)" } else { "" }
                )
            }
            Src::Imm(imm) => write!(f, " {imm:x?}"),
            Src::IfUpper(number) => write!(f, " if_upper({number})"),
            Src::SpillBytes => write!(f, " spill_bytes"),
        })
    }
}

impl Display for Lanes {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "({}|{}{})", self.count, if self.masked { "M" } else { "W" }, self.first)
    }
}

impl Display for Reg {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}+{}<{}>:{:?}", self.var, self.offset, self.stride, self.ty)
    }
}

impl Display for Var {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

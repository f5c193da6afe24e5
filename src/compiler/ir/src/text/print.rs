//! Prints the text form. Values and labels are numbered in order of appearance, so two functions
//! that differ only in their numbering print alike.

use std::fmt::{self, Display, Write};

use cruller_binary::{ArgKind, Binding, Param};
use rustc_hash::FxHashMap;

use super::words::Word;
use super::words::odds_word;
use crate::{
    BlockAccess, Exit, Fences, Function, ImageAccess, Inst, Label, MemoryAccess, Op, Region, Stmt,
    Type, Value, Values,
};

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.word())
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let signature = &self.signature;
        let args: Vec<_> = signature.args.iter().map(|arg| arg_kind(arg.kind)).collect();
        write!(f, "kernel @{}({})", signature.name, args.join(", "))?;
        if let Some([x, y, z]) = signature.required_group_size {
            write!(f, " group=({x}, {y}, {z})")?;
        }
        for (word, bytes) in [("local", signature.local_bytes), ("private", self.private_bytes)] {
            if bytes != 0 {
                write!(f, " {word}={bytes}")?;
            }
        }
        Printer::new(&self.values).region(f, &self.body, 0)
    }
}

impl Inst {
    /// The instruction's text, for a message.
    pub fn describe(&self, values: &Values) -> String {
        Printer::new(values).inst(self)
    }
}

fn arg_kind(kind: ArgKind) -> String {
    match kind {
        ArgKind::Value { size } => format!("value({size})"),
        ArgKind::Global => "global".into(),
        ArgKind::Constant => "constant".into(),
        ArgKind::Local { align } => format!("local({align})"),
        ArgKind::Image(image) => format!("image({}, {})", image.dim.word(), image.access.word()),
        ArgKind::Sampler => "sampler".into(),
        ArgKind::Pipe(access) => format!("pipe({})", access.word()),
        ArgKind::Queue => "queue".into(),
    }
}

fn param(param: Param) -> String {
    match param {
        Param::Value { arg, offset } => format!("value({arg}, {offset})"),
        Param::Buffer { arg } => format!("buffer({arg})"),
        Param::LocalOffset { arg } => format!("local_offset({arg})"),
        Param::Image { arg, query } => format!("image({arg}, {})", query.word()),
        Param::ValueBytes { arg } => format!("value_bytes({arg})"),
        Param::ImageData { arg } => format!("image_data({arg})"),
        Param::Sampler { arg } => format!("sampler({arg})"),
        Param::WorkDim => "work_dim".into(),
        Param::GlobalSize(axis) => format!("global_size({})", axis.word()),
        Param::GlobalOffset(axis) => format!("global_offset({})", axis.word()),
        Param::LocalSize(axis) => format!("local_size({})", axis.word()),
        Param::NumGroups(axis) => format!("num_groups({})", axis.word()),
        Param::Whole(query, axis) => format!("whole({}, {})", query.word(), axis.word()),
        Param::ConstantData => "constant_data".into(),
        Param::PrintfBuffer => "printf_buffer".into(),
        Param::Ledger => "ledger".into(),
        Param::LaunchNumber => "launch_number".into(),
    }
}

fn constant(ty: Type, bits: u64) -> String {
    let single = f32::from_bits(bits as u32);
    let double = f64::from_bits(bits);
    match ty {
        Type::F32 if single.is_finite() => format!("{single:?}:{ty}"),
        Type::F64 if double.is_finite() => format!("{double:?}:{ty}"),
        _ if ty.is_float() => format!("{bits:#x}:{ty}"),
        Type::Bool => format!("{bits}:{ty}"),
        _ => format!("{}:{ty}", ty.signed(bits)),
    }
}

fn fences(fences: Fences) -> String {
    let words = [
        (fences.local, "local"),
        (fences.global, "global"),
        (fences.device, "device"),
        (fences.sub_group, "sub_group"),
    ];
    let words: Vec<_> = words.iter().filter(|(is_set, _)| *is_set).map(|(_, word)| *word).collect();
    format!("({})", words.join(", "))
}

fn memory(access: &MemoryAccess) -> String {
    format!("align={}{}", access.align, if access.volatile { " volatile" } else { "" })
}

fn block_image(access: &BlockAccess) -> String {
    match access {
        BlockAccess::Buffer(_) => String::new(),
        BlockAccess::Image(image, _) => format!("image={image} "),
    }
}

struct Printer<'a> {
    values: &'a Values,
    value_numbers: FxHashMap<Value, usize>,
    label_numbers: FxHashMap<Label, usize>,
}

impl<'a> Printer<'a> {
    fn new(values: &'a Values) -> Self {
        Self { values, value_numbers: FxHashMap::default(), label_numbers: FxHashMap::default() }
    }

    fn value(&mut self, value: Value) -> String {
        if let Some(bits) = self.values.as_const(value) {
            return constant(self.values.ty(value), bits);
        }
        let next = self.value_numbers.len();
        format!("%{}", self.value_numbers.entry(value).or_insert(next))
    }

    fn label(&mut self, label: Label) -> String {
        let next = self.label_numbers.len();
        format!("^{}", self.label_numbers.entry(label).or_insert(next))
    }

    fn list(&mut self, values: &[Value]) -> String {
        values.iter().map(|&value| self.value(value)).collect::<Vec<_>>().join(", ")
    }

    fn definition(&mut self, value: Value) -> String {
        format!("{}: {}", self.value(value), self.values.ty(value))
    }

    /// `%a: f32, %b: f32 = `, or nothing.
    fn results(&mut self, values: &[Value]) -> String {
        let definitions: Vec<_> = values.iter().map(|&value| self.definition(value)).collect();
        if values.is_empty() { String::new() } else { definitions.join(", ") + " = " }
    }

    fn image(&mut self, access: &ImageAccess) -> String {
        let coords = self.list(access.coords.values());
        format!("{} {} {}({coords})", access.kind.name(), access.image, access.coords.dim().word())
    }

    fn inst(&mut self, inst: &Inst) -> String {
        let results = self.results(&inst.results);
        let operands = self.list(&inst.op.operands());
        let op = match &inst.op {
            Op::Param(which) => format!("param {}", param(*which)),
            Op::LocalId(axis) => format!("local_id {}", axis.word()),
            Op::GroupId(axis) => format!("group_id {}", axis.word()),
            Op::GlobalId(axis) => format!("global_id {}", axis.word()),
            Op::SubGroupSize => "sub_group_size".into(),
            Op::SubGroupLane => "sub_group_lane".into(),
            Op::Shuffle(..) => format!("shuffle {operands}"),
            Op::Ballot(_) => format!("ballot {operands}"),
            Op::Unary(op, _) => format!("{} {operands}", op.name()),
            Op::Binary(op, ..) => format!("{} {operands}", op.name()),
            Op::Fma(..) => format!("fma {operands}"),
            Op::Mad(..) => format!("mad {operands}"),
            Op::Compare(condition, ..) => format!("{} {operands}", condition.name()),
            Op::Select(..) => format!("select {operands}"),
            Op::Convert(conversion, _) => format!("{} {operands}", conversion.name()),
            Op::Join(..) => format!("join {operands}"),
            Op::PtrAdd(..) => format!("ptr_add {operands}"),
            Op::Load(access) => format!("load {operands} {}", memory(access)),
            Op::Store(access, _) => format!("store {operands} {}", memory(access)),
            Op::Atomic(op, ..) => format!("atomic {} {operands}", op.name()),
            Op::CompareExchange { .. } => format!("compare_exchange {operands}"),
            Op::Fence(which) => format!("fence{}", fences(*which)),
            Op::Barrier(which) => format!("barrier{}", fences(*which)),
            Op::ImageRead(access) => format!("image_read {}", self.image(access)),
            Op::ImageSample(access, Binding::Arg(arg)) => {
                format!("image_sample {} sampler={arg}", self.image(access))
            }
            Op::ImageSample(access, Binding::Const(state)) => {
                format!("image_sample {} constant_sampler={:#x}", self.image(access), state.bits())
            }
            Op::ImageWrite(access, texel) => {
                format!("image_write {}, {}", self.image(access), self.list(texel))
            }
            Op::BlockLoad(access) => format!("block_load {}{operands}", block_image(access)),
            Op::BlockStore(access, _) => format!("block_store {}{operands}", block_image(access)),
        };
        results + &op
    }

    /// Prints ` {`, the region's lines, and a `}` at `depth`.
    fn region(&mut self, out: &mut impl Write, region: &Region, depth: usize) -> fmt::Result {
        let indent = "    ".repeat(depth + 1);
        writeln!(out, " {{")?;
        for stmt in &region.stmts {
            match stmt {
                Stmt::Inst(inst) => write!(out, "{indent}{}", self.inst(inst))?,
                Stmt::Block(block) => {
                    let results = self.results(&block.results);
                    write!(out, "{indent}{results}block {}", self.label(block.label))?;
                    self.region(out, &block.body, depth + 1)?;
                }
                Stmt::If(branch) => {
                    let odds = branch.usually.map(|value| format!("{} ", odds_word(value)));
                    write!(
                        out,
                        "{indent}if {}{}",
                        odds.unwrap_or_default(),
                        self.value(branch.cond)
                    )?;
                    self.region(out, &branch.then, depth + 1)?;
                }
            }
            writeln!(out)?;
        }
        match &region.exit {
            Exit::Jump(jump) => {
                write!(out, "{indent}jump {}({})", self.label(jump.label), self.list(&jump.args))?;
            }
            Exit::Loop(repeat) => {
                let params: Vec<_> = std::iter::zip(&repeat.params, &repeat.inits)
                    .map(|(&p, &init)| format!("{} = {}", self.definition(p), self.value(init)))
                    .collect();
                write!(out, "{indent}loop {}({})", self.label(repeat.label), params.join(", "))?;
                self.region(out, &repeat.body, depth + 1)?;
            }
            Exit::Return => write!(out, "{indent}return")?,
        }
        write!(out, "\n{}}}", &indent[4..])
    }
}

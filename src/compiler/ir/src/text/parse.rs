//! Reads the text form. It checks the grammar and the names; [`verify`](crate::verify) checks the
//! rest.

use cruller_binary::{Arg, ArgKind, Binding, ImageType, Param, SamplerState, Signature};
use rustc_hash::FxHashMap;

use super::words::Word;
use super::words::odds_word;
use crate::{
    AtomicOp, BinaryOp, Block, BlockAccess, Condition, Conversion, Coords, Exit, Fences, Function,
    If, ImageAccess, Inst, Jump, Label, Loop, MemoryAccess, Op, Region, Stmt, TexelKind, Type,
    UnaryOp, Value, ValueList, Values,
};

/// Text that is not IR.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    /// The line, counted from 1.
    pub line: usize,
    /// What is wrong there.
    pub message: String,
}

type Parsed<T> = Result<T, ParseError>;

/// Reads one kernel.
pub fn parse(text: &str) -> Result<Function, ParseError> {
    let mut parser = Parser { tokens: tokens(text), ..Parser::default() };
    let func = parser.function()?;
    match parser.peek() {
        "" => Ok(func),
        _ => parser.expected("the end of the text"),
    }
}

/// Splits the text into words and single marks, each with its line.
fn tokens(text: &str) -> Vec<(&str, usize)> {
    let is_mark = |c: char| "(){},:=".contains(c);
    let mut tokens = Vec::new();
    for (number, line) in text.lines().enumerate() {
        let code = line.split(';').next().unwrap_or_default();
        for piece in code.split_whitespace().flat_map(|chunk| chunk.split_inclusive(is_mark)) {
            let (word, mark) = piece.split_at(piece.trim_end_matches(is_mark).len());
            tokens.extend(
                [word, mark].into_iter().filter(|t| !t.is_empty()).map(|t| (t, number + 1)),
            );
        }
    }
    tokens
}

fn integer(word: &str) -> Option<u64> {
    match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => word.parse().ok().or_else(|| word.parse().ok().map(i64::cast_unsigned)),
    }
}

#[derive(Default)]
struct Parser<'a> {
    tokens: Vec<(&'a str, usize)>,
    position: usize,
    values: Values,
    value_names: FxHashMap<&'a str, Value>,
    label_names: FxHashMap<&'a str, Label>,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &'a str {
        self.tokens.get(self.position).map_or("", |token| token.0)
    }

    fn expected<T>(&self, what: &str) -> Parsed<T> {
        let token = self.tokens.get(self.position).or(self.tokens.last());
        let message = format!("expected {what}, found `{}`", self.peek());
        Err(ParseError { line: token.map_or(1, |token| token.1), message })
    }

    /// Takes the next token if `read` makes something of it.
    fn take<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        let Some(value) = read(self.peek()) else { return self.expected(what) };
        self.position += 1;
        Ok(value)
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        self.position += usize::from(found);
        found
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    fn word<T: Word>(&mut self) -> Parsed<T> {
        let words: Vec<_> = T::WORDS.iter().map(|(_, word)| *word).collect();
        self.take(&format!("one of {}", words.join(", ")), T::from_word)
    }

    fn number(&mut self) -> Parsed<u32> {
        self.take("a number", |word| integer(word)?.try_into().ok())
    }

    /// `key=number`, if `key` is next.
    fn setting(&mut self, key: &str) -> Parsed<Option<u32>> {
        if !self.eat(key) {
            return Ok(None);
        }
        self.expect("=")?;
        self.number().map(Some)
    }

    fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn bracketed<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect("(")?;
        let value = inner(self)?;
        self.expect(")")?;
        Ok(value)
    }

    fn list<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.bracketed(|p| if p.peek() == ")" { Ok(Vec::new()) } else { p.separated(item) })
    }

    fn pair<A, B>(
        &mut self,
        first: fn(&mut Self) -> Parsed<A>,
        second: fn(&mut Self) -> Parsed<B>,
    ) -> Parsed<(A, B)> {
        self.bracketed(|p| {
            let a = first(p)?;
            p.expect(",")?;
            Ok((a, second(p)?))
        })
    }

    fn function(&mut self) -> Parsed<Function> {
        self.expect("kernel")?;
        let name = self.take("`@name`", |word| word.strip_prefix('@'))?.to_owned();
        let args = self.list(Self::arg)?;
        let mut required_group_size = None;
        if self.eat("group") {
            self.expect("=")?;
            let Ok(size) = self.list(Self::number)?.try_into() else {
                return self.expected("three sizes before this");
            };
            required_group_size = Some(size);
        }
        let local_bytes = self.setting("local")?.unwrap_or(0);
        let private_bytes = self.setting("private")?.unwrap_or(0);
        let body = self.region()?;
        let signature =
            Signature { name, args, required_group_size, local_bytes, ..Signature::default() };
        Ok(Function { signature, private_bytes, values: std::mem::take(&mut self.values), body })
    }

    fn arg(&mut self) -> Parsed<Arg> {
        let kind = if self.eat("value") {
            ArgKind::Value { size: self.bracketed(Self::number)? }
        } else if self.eat("global") {
            ArgKind::Global
        } else if self.eat("constant") {
            ArgKind::Constant
        } else if self.eat("local") {
            ArgKind::Local { align: self.bracketed(Self::number)? }
        } else if self.eat("image") {
            let (dim, access) = self.pair(Self::word, Self::word)?;
            ArgKind::Image(ImageType { dim, access })
        } else if self.eat("sampler") {
            ArgKind::Sampler
        } else if self.eat("pipe") {
            ArgKind::Pipe(self.bracketed(Self::word)?)
        } else if self.eat("queue") {
            ArgKind::Queue
        } else {
            return self.expected("a kind of argument");
        };
        let (name, type_name, qualifiers) = Default::default();
        Ok(Arg { kind, name, type_name, qualifiers })
    }

    fn definition(&mut self) -> Parsed<Value> {
        if self.value_names.contains_key(self.peek()) {
            return self.expected("a new name");
        }
        let name = self.take("`%name`", |word| word.starts_with('%').then_some(word))?;
        self.expect(":")?;
        let ty = self.word()?;
        let value = self.values.fresh(ty);
        self.value_names.insert(name, value);
        Ok(value)
    }

    fn value(&mut self) -> Parsed<Value> {
        if self.peek().starts_with('%') {
            let known = self.value_names.get(self.peek()).copied();
            return self.take("a defined value", |_| known);
        }
        let ty = self.tokens.get(self.position + 2).and_then(|token| Type::from_word(token.0));
        let (ty, bits) = self.take("a value", |word| {
            let bits = match ty? {
                _ if word.starts_with("0x") => integer(word)?,
                Type::F16 => half::f16::from_f64(word.parse().ok()?).to_bits().into(),
                Type::F32 => word.parse::<f32>().ok()?.to_bits().into(),
                Type::F64 => word.parse::<f64>().ok()?.to_bits(),
                _ => integer(word)?,
            };
            Some((ty?, bits))
        })?;
        self.expect(":")?;
        self.position += 1;
        Ok(self.values.constant(ty, bits))
    }

    fn operands<const N: usize>(&mut self) -> Parsed<[Value; N]> {
        let operands = self.separated(Self::value)?.try_into();
        operands.or_else(|_| self.expected(&format!("{N} operands before this")))
    }

    fn label(&mut self) -> Parsed<Label> {
        let name = self.take("`^name`", |word| word.starts_with('^').then_some(word))?;
        Ok(*self.label_names.entry(name).or_insert_with(|| self.values.label()))
    }

    fn region(&mut self) -> Parsed<Region> {
        self.expect("{")?;
        let mut stmts = Vec::new();
        let exit = loop {
            match self.exit()? {
                Some(exit) => break exit,
                None => stmts.push(self.stmt()?),
            }
        };
        self.expect("}")?;
        Ok(Region { stmts, exit })
    }

    fn exit(&mut self) -> Parsed<Option<Exit>> {
        Ok(if self.eat("return") {
            Some(Exit::Return)
        } else if self.eat("jump") {
            Some(Exit::Jump(Jump { label: self.label()?, args: self.list(Self::value)?.into() }))
        } else if self.eat("loop") {
            let label = self.label()?;
            let pairs = self.list(|p| {
                let param = p.definition()?;
                p.expect("=")?;
                Ok((param, p.value()?))
            })?;
            let (params, inits) = pairs.into_iter().unzip();
            Some(Exit::Loop(Box::new(Loop { label, params, inits, body: self.region()? })))
        } else {
            None
        })
    }

    fn stmt(&mut self) -> Parsed<Stmt> {
        if self.eat("if") {
            let usually = [true, false].into_iter().find(|&value| self.eat(odds_word(value)));
            return Ok(Stmt::If(If {
                cond: self.value()?,
                then: self.region()?,
                usually,
                line: 0,
            }));
        }
        let mut results = ValueList::new();
        if self.peek().starts_with('%') {
            results = self.separated(Self::definition)?.into();
            self.expect("=")?;
        }
        Ok(if self.eat("block") {
            Stmt::Block(Block { label: self.label()?, results, body: self.region()? })
        } else {
            Stmt::Inst(Inst { results, op: self.op()?, line: 0 })
        })
    }

    fn op(&mut self) -> Parsed<Op> {
        let name = self.take("an operation", Some)?;
        if let Some(op) = UnaryOp::from_name(name) {
            return Ok(Op::Unary(op, self.value()?));
        } else if let Some(op) = BinaryOp::from_name(name) {
            return self.operands().map(|[a, b]| Op::Binary(op, a, b));
        } else if let Some(condition) = Condition::from_name(name) {
            return self.operands().map(|[a, b]| Op::Compare(condition, a, b));
        } else if let Some(conversion) = Conversion::from_name(name) {
            return Ok(Op::Convert(conversion, self.value()?));
        }
        match name {
            "param" => self.param().map(Op::Param),
            "local_id" => self.word().map(Op::LocalId),
            "group_id" => self.word().map(Op::GroupId),
            "global_id" => self.word().map(Op::GlobalId),
            "sub_group_size" => Ok(Op::SubGroupSize),
            "sub_group_lane" => Ok(Op::SubGroupLane),
            "shuffle" => self.operands().map(|[value, lane]| Op::Shuffle(value, lane)),
            "ballot" => self.value().map(Op::Ballot),
            "fma" => self.operands().map(|[a, b, c]| Op::Fma(a, b, c)),
            "mad" => self.operands().map(|[a, b, c]| Op::Mad(a, b, c)),
            "select" => self.operands().map(|[a, b, c]| Op::Select(a, b, c)),
            "join" => self.operands().map(|[a, b]| Op::Join(a, b)),
            "ptr_add" => self.operands().map(|[a, b]| Op::PtrAdd(a, b)),
            "load" => {
                let ptr = self.value()?;
                self.memory(ptr).map(Op::Load)
            }
            "store" => {
                let operands = self.separated(Self::value)?;
                Ok(Op::Store(self.memory(operands[0])?, operands[1..].into()))
            }
            "atomic" => {
                let op = self.take("an atomic operation", AtomicOp::from_name)?;
                self.operands().map(|[ptr, value]| Op::Atomic(op, ptr, value))
            }
            "compare_exchange" => self.operands().map(|[ptr, expected, new]| Op::CompareExchange {
                ptr,
                expected,
                new,
            }),
            "block_load" => match self.block_operands()? {
                (access, rest) if rest.is_empty() => Ok(Op::BlockLoad(access)),
                _ => self.expected("fewer operands before this"),
            },
            "block_store" => self.block_operands().map(|(at, values)| Op::BlockStore(at, values)),
            "fence" => self.fences().map(Op::Fence),
            "barrier" => self.fences().map(Op::Barrier),
            "image_read" => self.image().map(Op::ImageRead),
            "image_sample" => Ok(Op::ImageSample(self.image()?, self.sampler()?)),
            "image_write" => {
                let access = self.image()?;
                self.expect(",")?;
                Ok(Op::ImageWrite(access, self.operands()?))
            }
            _ => {
                self.position -= 1;
                self.expected("an operation")
            }
        }
    }

    fn param(&mut self) -> Parsed<Param> {
        match self.take("a launch value", Some)? {
            "value" => self
                .pair(Self::number, Self::number)
                .map(|(arg, offset)| Param::Value { arg, offset }),
            "buffer" => self.bracketed(Self::number).map(|arg| Param::Buffer { arg }),
            "local_offset" => self.bracketed(Self::number).map(|arg| Param::LocalOffset { arg }),
            "image" => {
                self.pair(Self::number, Self::word).map(|(arg, query)| Param::Image { arg, query })
            }
            "value_bytes" => self.bracketed(Self::number).map(|arg| Param::ValueBytes { arg }),
            "image_data" => self.bracketed(Self::number).map(|arg| Param::ImageData { arg }),
            "sampler" => self.bracketed(Self::number).map(|arg| Param::Sampler { arg }),
            "work_dim" => Ok(Param::WorkDim),
            "global_size" => self.bracketed(Self::word).map(Param::GlobalSize),
            "global_offset" => self.bracketed(Self::word).map(Param::GlobalOffset),
            "local_size" => self.bracketed(Self::word).map(Param::LocalSize),
            "num_groups" => self.bracketed(Self::word).map(Param::NumGroups),
            "whole" => {
                self.pair(Self::word, Self::word).map(|(query, axis)| Param::Whole(query, axis))
            }
            "constant_data" => Ok(Param::ConstantData),
            "printf_buffer" => Ok(Param::PrintfBuffer),
            "ledger" => Ok(Param::Ledger),
            "launch_number" => Ok(Param::LaunchNumber),
            _ => {
                self.position -= 1;
                self.expected("a launch value")
            }
        }
    }

    fn memory(&mut self, ptr: Value) -> Parsed<MemoryAccess> {
        let Some(align) = self.setting("align")? else { return self.expected("`align`") };
        Ok(MemoryAccess { ptr, align, volatile: self.eat("volatile") })
    }

    /// Where a block is, and the operands that follow.
    fn block_operands(&mut self) -> Parsed<(BlockAccess, ValueList)> {
        match (self.setting("image")?, &self.separated(Self::value)?[..]) {
            (None, &[ptr, ref rest @ ..]) => Ok((BlockAccess::Buffer(ptr), rest.into())),
            (Some(image), &[x, y, width, height, ref rest @ ..]) => {
                Ok((BlockAccess::Image(image, [x, y, width, height]), rest.into()))
            }
            _ => self.expected("a rectangle before this"),
        }
    }

    fn fences(&mut self) -> Parsed<Fences> {
        const WORDS: [&str; 4] = ["local", "global", "device", "sub_group"];
        let known = |word| Some(word).filter(|word| WORDS.contains(word));
        let words = self.list(|p| p.take("`local`, `global`, `device` or `sub_group`", known))?;
        let [local, global, device, sub_group] = WORDS.map(|word| words.contains(&word));
        Ok(Fences { local, global, device, sub_group })
    }

    fn image(&mut self) -> Parsed<ImageAccess> {
        let kind = self.take("`f`, `i` or `ui`", TexelKind::from_name)?;
        let image = self.number()?;
        match Coords::new(self.word()?, &self.list(Self::value)?) {
            Some(coords) => Ok(ImageAccess { image, coords, kind }),
            None => self.expected("as many coordinates as the image has, before this"),
        }
    }

    fn sampler(&mut self) -> Parsed<Binding<SamplerState>> {
        if let Some(arg) = self.setting("sampler")? {
            return Ok(Binding::Arg(arg));
        }
        match self.setting("constant_sampler")?.and_then(SamplerState::from_bits) {
            Some(state) => Ok(Binding::Const(state)),
            None => self.expected("a sampler"),
        }
    }
}

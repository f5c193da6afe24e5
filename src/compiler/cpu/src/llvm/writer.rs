//! Writes one function in LLVM's assembly language.

use std::collections::BTreeSet;
use std::fmt::{Arguments, Display, Write};

use super::{Element, Ty, Val};

/// A basic block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockId(usize);

/// A variable, which LLVM turns into SSA values.
#[derive(Clone, Copy, Debug)]
pub struct Var {
    pub ty: Ty,
    address: Val,
}

impl Var {
    /// A variable that stays in the memory at `address`.
    pub fn at(ty: Ty, address: Val) -> Self {
        Self { ty, address }
    }
}

/// How likely a condition is to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Odds {
    Unknown,
    Likely,
    Unlikely,
}

/// A two-way branch that is being written. See [`Writer::fork`].
pub struct Fork {
    otherwise: BlockId,
    join: BlockId,
    /// The last block of the first arm, and that arm's values.
    first: (BlockId, Vec<Val>),
}

#[derive(Default)]
struct Block {
    body: String,
    exit: Option<String>,
}

/// A function of one pointer. Instructions go to the end of the current block, before its exit.
pub struct Writer {
    blocks: Vec<Block>,
    current: BlockId,
    registers: u32,
    /// The size of all values and stack memory together.
    bytes: u64,
    declarations: BTreeSet<String>,
    /// Keeps each select of vectors apart from the instructions that make its operands.
    pub parts_selects: bool,
}

impl Writer {
    /// The first block.
    pub const ENTRY: BlockId = BlockId(0);

    /// Starts the function, and gives its argument.
    pub fn new() -> (Self, Val) {
        let (blocks, declarations) = (vec![Block::default()], BTreeSet::new());
        let writer = Self {
            blocks,
            current: Self::ENTRY,
            registers: 1,
            bytes: 0,
            declarations,
            parts_selects: false,
        };
        (writer, Val::register(Ty::PTR, 0))
    }

    /// A generous bound on the function's stack frame. LLVM may give each value a slot of its own,
    /// and makes a few more values where an operation takes several instructions.
    pub fn stack_bytes(&self) -> u64 {
        2 * self.bytes
    }

    /// The module that holds the function `name`.
    pub fn finish(self, name: &str) -> String {
        let attributes = r#"nounwind "probe-stack"="inline-asm" "min-legal-vector-width"="512"
            "warn-stack-size"="0""#;
        let mut text = format!("define void @{name}(ptr %v0) {attributes} {{\n");
        for (index, Block { body, exit }) in self.blocks.iter().enumerate() {
            let exit = exit.as_deref().unwrap_or("unreachable");
            let _ = write!(text, "b{index}:\n{body}  {exit}\n");
        }
        text.push_str("}\n!0 = !{!\"branch_weights\", i32 200, i32 1}\n!1 = !{i32 1}\n");
        text.push_str("!2 = !{!\"branch_weights\", i32 1, i32 200}\n");
        text.extend(self.declarations);
        text
    }

    fn effect(&mut self, text: Arguments) {
        let _ = writeln!(self.blocks[self.current.0].body, "  {text}");
    }

    fn value(&mut self, ty: Ty, text: Arguments) -> Val {
        let result = Val::register(ty, self.registers);
        self.registers += 1;
        self.bytes += u64::from(ty.bytes().max(4) * ty.count());
        self.effect(format_args!("{result:#} = {text}"));
        result
    }

    /// A new block.
    pub fn block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        BlockId(self.blocks.len() - 1)
    }

    /// Makes `block` the current one, and gives the one that was.
    pub fn switch_to(&mut self, block: BlockId) -> BlockId {
        std::mem::replace(&mut self.current, block)
    }

    pub fn jump(&mut self, to: BlockId) {
        self.blocks[self.current.0].exit = Some(format!("br label %b{}", to.0));
    }

    /// Jumps to a new block, and goes on there.
    pub fn fall_through(&mut self) -> BlockId {
        let next = self.block();
        self.jump(next);
        self.switch_to(next);
        next
    }

    pub fn branch(&mut self, cond: Val, odds: Odds, then: BlockId, otherwise: BlockId) {
        let weights = match odds {
            Odds::Unknown => "",
            Odds::Likely => ", !prof !0",
            Odds::Unlikely => ", !prof !2",
        };
        let exit = format!("br {cond}, label %b{}, label %b{}{weights}", then.0, otherwise.0);
        self.blocks[self.current.0].exit = Some(exit);
    }

    /// Goes on in a new block if `cond` holds, and to `otherwise` if not.
    pub fn continue_if(&mut self, cond: Val, otherwise: BlockId) {
        self.continue_with(cond, Odds::Unknown, otherwise);
    }

    /// [`Self::continue_if`], where `cond` has `odds`.
    pub fn continue_with(&mut self, cond: Val, odds: Odds, otherwise: BlockId) {
        let next = self.block();
        self.branch(cond, odds, next, otherwise);
        self.switch_to(next);
    }

    pub fn ret(&mut self) {
        self.blocks[self.current.0].exit = Some("ret void".to_owned());
    }

    /// Starts the arm for when `cond` holds. [`Self::otherwise`] and [`Self::join`] follow.
    pub fn fork(&mut self, cond: Val, odds: Odds) -> Fork {
        let (then, otherwise, join) = (self.block(), self.block(), self.block());
        self.branch(cond, odds, then, otherwise);
        self.switch_to(then);
        Fork { otherwise, join, first: (then, Vec::new()) }
    }

    /// Ends the first arm with `values`, and starts the second.
    pub fn otherwise(&mut self, fork: &mut Fork, values: Vec<Val>) {
        self.jump(fork.join);
        fork.first = (self.switch_to(fork.otherwise), values);
    }

    /// Ends the second arm with `values`, and gives the values of whichever ran.
    pub fn join(&mut self, fork: Fork, values: Vec<Val>) -> Vec<Val> {
        self.jump(fork.join);
        let (BlockId(second), (BlockId(first), firsts)) = (self.switch_to(fork.join), fork.first);
        let phi = |(a, b): (Val, Val)| {
            self.value(a.ty, format_args!("phi {} [{a:#}, %b{first}], [{b:#}, %b{second}]", a.ty))
        };
        firsts.into_iter().zip(values).map(phi).collect()
    }

    /// Stack memory for `count` values of type `ty`.
    pub fn stack(&mut self, ty: Ty, count: usize) -> Val {
        let current = self.switch_to(Self::ENTRY);
        self.bytes += u64::from(ty.bytes() * ty.count()) * count as u64;
        let align = (ty.bytes() * ty.count()).next_power_of_two().min(64);
        let address = self.value(Ty::PTR, format_args!("alloca {ty}, i32 {count}, align {align}"));
        self.switch_to(current);
        address
    }

    /// A new variable that holds `first`.
    pub fn var(&mut self, first: Val) -> Var {
        let var = Var { ty: first.ty, address: self.stack(first.ty, 1) };
        self.set(var, first);
        var
    }

    pub fn get(&mut self, var: Var) -> Val {
        self.load(var.ty, var.address, false)
    }

    pub fn set(&mut self, var: Var, value: Val) {
        self.store(var.address, value, false);
    }

    /// Loads from an address of any alignment.
    pub fn load(&mut self, ty: Ty, address: Val, volatile: bool) -> Val {
        let volatile = if volatile { "volatile " } else { "" };
        self.value(ty, format_args!("load {volatile}{ty}, {address}, align 1"))
    }

    /// Stores at an address of any alignment.
    pub fn store(&mut self, address: Val, value: Val, volatile: bool) {
        let volatile = if volatile { "volatile " } else { "" };
        self.effect(format_args!("store {volatile}{value}, {address}, align 1"));
    }

    /// Stores past the caches, at an address that is a multiple of `align`.
    pub fn stream(&mut self, address: Val, value: Val, align: u32) {
        // A type of its own keeps LLVM from merging it with an ordinary store in another arm.
        let pairs = Ty::I64.times(value.ty.bytes() * value.ty.count() / 8);
        let value = self.cast(
            "bitcast",
            value,
            if value.ty == pairs { pairs.of(Element::Double) } else { pairs },
        );
        self.effect(format_args!("store {value}, {address}, align {align}, !nontemporal !1"));
    }

    /// The address of element `index`, which has a sign, in an array of `ty`.
    pub fn element(&mut self, ty: Ty, array: Val, index: Val) -> Val {
        self.value(index.ty.of(Element::Ptr), format_args!("getelementptr {ty}, {array}, {index}"))
    }

    /// `address` plus a constant number of bytes.
    pub fn offset(&mut self, address: Val, bytes: impl Into<i64>) -> Val {
        match bytes.into() {
            0 => address,
            bytes => self.element(Ty::int(8), address, Ty::I64.constant(bytes)),
        }
    }

    /// An `atomicrmw`.
    pub fn atomic(&mut self, op: &str, address: Val, value: Val) -> Val {
        self.value(value.ty, format_args!("atomicrmw {op} {address}, {value} seq_cst"))
    }

    /// A `cmpxchg`, giving the old value.
    pub fn compare_exchange(&mut self, address: Val, expected: Val, new: Val) -> Val {
        let pair = self
            .value(new.ty, format_args!("cmpxchg {address}, {expected}, {new} seq_cst seq_cst"));
        self.value(new.ty, format_args!("extractvalue {{{}, i1}} {pair:#}, 0", new.ty))
    }

    /// A `fence` with the given scope and ordering.
    pub fn fence(&mut self, ordering: &str) {
        self.effect(format_args!("fence {ordering}"));
    }

    /// An instruction with one operand, of the result's type.
    pub fn unary(&mut self, op: &str, a: Val) -> Val {
        self.value(a.ty, format_args!("{op} {a}"))
    }

    /// An instruction with two operands, of the result's type.
    pub fn binary(&mut self, op: &str, a: Val, b: Val) -> Val {
        match (op, a.as_const(), b.as_const()) {
            ("and", Some(-1), _) => b,
            ("and", _, Some(-1)) | ("add" | "lshr" | "shl" | "xor", _, Some(0)) => a,
            _ => self.value(a.ty, format_args!("{op} {a}, {b:#}")),
        }
    }

    /// [`Self::binary`] with a constant.
    pub fn binary_imm(&mut self, op: &str, a: Val, number: i64) -> Val {
        self.binary(op, a, a.ty.constant(number))
    }

    /// A comparison such as `icmp slt`.
    pub fn compare(&mut self, test: &str, a: Val, b: Val) -> Val {
        self.value(a.ty.of(Element::Int(1)), format_args!("{test} {a}, {b:#}"))
    }

    /// [`Self::compare`] with a constant.
    pub fn compare_imm(&mut self, test: &str, a: Val, number: i64) -> Val {
        self.compare(test, a, a.ty.constant(number))
    }

    pub fn select(&mut self, cond: Val, then: Val, otherwise: Val) -> Val {
        let [then, otherwise] = [then, otherwise].map(|side| self.parted(side));
        self.value(then.ty, format_args!("select {cond}, {then}, {otherwise}"))
    }

    /// `a`, behind a fence if [`Self::parts_selects`]. Only floats have one.
    fn parted(&mut self, a: Val) -> Val {
        let float = match a.ty.bits() {
            _ if !self.parts_selects || a.ty.count() == 1 || a.ty.lane() == Ty::PTR => return a,
            32 => Element::Float,
            64 => Element::Double,
            _ => return a,
        };
        let floats = self.cast("bitcast", a, a.ty.of(float));
        let fenced = self.intrinsic("arithmetic.fence", &[floats]);
        self.cast("bitcast", fenced, a.ty)
    }

    /// A conversion such as `zext`, or `a` itself if it has the type `to`.
    pub fn cast(&mut self, op: &str, a: Val, to: Ty) -> Val {
        if a.ty == to { a } else { self.value(to, format_args!("{op} {a} to {to}")) }
    }

    /// Truncates integers, or widens them with zeros.
    pub fn resize(&mut self, a: Val, bits: u32) -> Val {
        self.cast(if bits < a.ty.bits() { "trunc" } else { "zext" }, a, a.ty.of(Element::Int(bits)))
    }

    /// Calls the intrinsic `llvm.NAME`, whose only overloaded type is that of its result and first
    /// argument.
    pub fn intrinsic(&mut self, name: &str, args: &[Val]) -> Val {
        self.overloaded(name, &[args[0].ty], args[0].ty, args)
    }

    /// Calls the intrinsic `llvm.NAME` for the overloaded `types`.
    pub fn overloaded(&mut self, name: &str, types: &[Ty], result: Ty, args: &[Val]) -> Val {
        let name = self.declare(name, types, result, args);
        self.value(result, format_args!("call {result} {name}({})", list(args)))
    }

    /// Like [`Self::overloaded`], with no result.
    pub fn overloaded_effect(&mut self, name: &str, types: &[Ty], args: &[Val]) {
        let name = self.declare(name, types, "void", args);
        self.effect(format_args!("call void {name}({})", list(args)));
    }

    fn declare(&mut self, name: &str, types: &[Ty], result: impl Display, args: &[Val]) -> String {
        let name = types.iter().fold(format!("@llvm.{name}"), |name, ty| name + &ty.suffix());
        let params = list(args.iter().map(|arg| arg.ty));
        self.declarations.insert(format!("declare {result} {name}({params})\n"));
        name
    }

    /// Calls a function with no result through a pointer.
    pub fn call(&mut self, function: Val, args: &[Val]) {
        self.effect(format_args!("call void {function:#}({})", list(args)));
    }

    pub fn extract(&mut self, vector: Val, index: Val) -> Val {
        self.value(vector.ty.lane(), format_args!("extractelement {vector}, {index}"))
    }

    /// The vector of the scalars `elements`.
    pub fn vector(&mut self, elements: &[Val]) -> Val {
        let ty = elements[0].ty.times(elements.len() as u32);
        elements.iter().enumerate().fold(ty.undef(), |vector, (index, element)| {
            self.value(ty, format_args!("insertelement {vector}, {element}, i32 {index}"))
        })
    }

    /// A vector with the scalar `a` in every element.
    pub fn splat(&mut self, a: Val, lanes: u32) -> Val {
        if let Some(bits) = a.as_const() {
            return a.ty.times(lanes).constant(bits);
        }
        let single = self.vector(&[a]);
        self.pick(single, (0..lanes).map(|_| 0))
    }

    /// The given elements of `a` followed by `b`.
    pub fn shuffle(&mut self, a: Val, b: Val, indices: impl IntoIterator<Item = u32>) -> Val {
        let indices: Vec<_> = indices.into_iter().map(|i| Ty::I32.constant(i.into())).collect();
        let count = indices.len() as u32;
        let mask = format!("{} <{}>", Ty::I32.times(count), list(indices));
        self.value(a.ty.times(count), format_args!("shufflevector {a}, {b}, {mask}"))
    }

    /// The given elements of `a`.
    pub fn pick(&mut self, a: Val, indices: impl IntoIterator<Item = u32>) -> Val {
        self.shuffle(a, a.ty.undef(), indices)
    }

    /// Each element of `a`, so many `times` in a row.
    pub fn repeat_each(&mut self, a: Val, times: u32) -> Val {
        if times == 1 { a } else { self.pick(a, (0..a.ty.count() * times).map(|i| i / times)) }
    }

    /// Vectors of one type, end to end, and then any elements up to a power of two of them.
    pub fn concat(&mut self, parts: &[Val]) -> Val {
        if let [whole] = parts {
            return *whole;
        }
        let join = |pair: &[Val]| {
            let second = pair.get(1).copied().unwrap_or(pair[0].ty.undef());
            self.shuffle(pair[0], second, 0..2 * second.ty.count())
        };
        let doubled: Vec<_> = parts.chunks(2).map(join).collect();
        self.concat(&doubled)
    }
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

//! Values, and the writing of the instructions that make them.

use std::fmt::{self, Display};
use std::rc::Rc;

use super::types::{Kind, Type};
use super::{Operation, Translator, joined};
use crate::{Id, Result, error, require};

/// The longest spelling of a constant. Nested constants can double in length with each instruction.
const MAX_CONSTANT_TEXT: usize = 1 << 27;

/// An operand. It displays with its type, as most of LLVM's instructions want it.
#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub text: Rc<str>,
    known: Known,
}

#[derive(Clone)]
enum Known {
    Nothing,
    /// A scalar's bits.
    Bits(u64),
    Members(Rc<[Value]>),
    /// It is null, or undefined and so may as well be.
    Zero,
}

impl Value {
    /// A register, a symbol or a constant expression.
    pub fn new(ty: &Type, text: impl Display) -> Self {
        Self { ty: ty.clone(), text: text.to_string().into(), known: Known::Nothing }
    }

    pub fn zero(ty: &Type) -> Self {
        Self { known: Known::Zero, ..Self::new(ty, "zeroinitializer") }
    }

    pub fn undefined(ty: &Type) -> Self {
        Self { known: Known::Zero, ..Self::new(ty, "undef") }
    }

    pub fn int(width: u32, number: u64) -> Self {
        let bits = number & u64::MAX >> (64 - width);
        Self { known: Known::Bits(bits), ..Self::new(&Type::int(width), bits) }
    }

    /// The scalar with these bits, or the vector with them in each lane.
    pub fn number(ty: &Type, bits: u64) -> Result<Self> {
        let mut lane = Self::int(ty.bits()?, bits);
        if ty.is_float() {
            // LLVM's own literals for `float` go through `double`, which changes some NaNs.
            lane.text = format!("bitcast ({lane} to {})", ty.lane()).into();
            lane.ty = ty.lane().clone();
        }
        if ty.lanes() == 1 {
            Ok(lane)
        } else {
            Self::composite(ty, vec![lane; ty.lanes() as usize])
        }
    }

    /// A composite of constants.
    pub fn composite(ty: &Type, members: Vec<Self>) -> Result<Self> {
        let length: usize = members.iter().map(|member| member.text.len()).sum();
        require(length <= MAX_CONSTANT_TEXT, "the constant is too large")?;
        let [open, close] = match ty.kind() {
            Kind::Vector(..) => ["<", ">"],
            Kind::Array(..) => ["[", "]"],
            Kind::Struct { is_packed: true, .. } => ["<{", "}>"],
            _ => ["{", "}"],
        };
        let text = format!("{open}{}{close}", joined(&members));
        Ok(Self { known: Known::Members(members.into()), ..Self::new(ty, text) })
    }

    pub fn is_constant(&self) -> bool {
        !self.text.starts_with('%')
    }

    /// The bits of a scalar constant.
    pub fn bits(&self) -> Result<u64> {
        match self.known {
            Known::Bits(bits) => Ok(bits),
            Known::Zero if self.ty.member_count().is_none() => Ok(0),
            _ => Err(error("an operand must be a constant number")),
        }
    }

    /// A member of a constant, for an index that its type has.
    pub fn known_member(&self, index: u64) -> Option<Self> {
        match &self.known {
            Known::Members(members) => members.get(index as usize).cloned(),
            Known::Zero => self.ty.member(index).ok().map(Self::zero),
            _ => None,
        }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.text)
    }
}

impl Translator<'_> {
    /// A value that needs no code.
    pub(super) fn known(&self, id: Id) -> Result<Value> {
        self.values.get(&id).cloned().ok_or_else(|| error(format!("%{id} has no value here")))
    }

    pub(super) fn value(&mut self, id: Id) -> Result<Value> {
        match self.recipes.get(&id) {
            Some(recipe) => self.prepare(id, recipe.clone()),
            None => self.known(id),
        }
    }

    pub(super) fn values(&mut self, ids: &[Id]) -> Result<Vec<Value>> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    /// The next operand.
    pub(super) fn operand(&mut self, operation: &mut Operation) -> Result<Value> {
        self.value(operation.operands.word()?)
    }

    /// The next two operands, which have one type.
    pub(super) fn pair(&mut self, operation: &mut Operation) -> Result<(Value, Value)> {
        let (x, y) = (self.operand(operation)?, self.operand(operation)?);
        require(x.ty == y.ty, "its operands differ in type")?;
        Ok((x, y))
    }

    /// Makes `value` the result `id`, of the type that the module states.
    pub(super) fn define(&mut self, id: Id, ty: Type, value: Value) -> Result<()> {
        if value.ty != ty {
            return Err(error(format!("its result is {}, and is declared as {ty}", value.ty)));
        }
        let earlier = self.values.insert(id, Value { ty, ..value });
        require(earlier.is_none(), "its result is defined twice")
    }

    pub(super) fn register(&mut self, ty: &Type) -> Value {
        Value::new(ty, format_args!("%v{}", self.unique()))
    }

    /// Adds an instruction that has no result to the current block.
    pub(super) fn effect(&mut self, instruction: impl Display) {
        self.body.code += &format!("  {instruction}\n");
    }

    /// Adds an instruction to the current block.
    pub(super) fn emit(&mut self, ty: &Type, instruction: impl Display) -> Value {
        let result = self.register(ty);
        match ty.kind() {
            Kind::Void => self.effect(instruction),
            _ => self.effect(format_args!("{} = {instruction}", result.text)),
        }
        result
    }

    pub(super) fn binary(&mut self, name: impl Display, x: &Value, y: &Value) -> Value {
        self.emit(&x.ty, format_args!("{name} {x}, {}", y.text))
    }

    pub(super) fn compare(&mut self, name: &str, x: &Value, y: &Value) -> Value {
        self.emit(&x.ty.with_lane(Type::int(1)), format_args!("{name} {x}, {}", y.text))
    }

    pub(super) fn select(&mut self, condition: &Value, x: &Value, y: &Value) -> Value {
        self.emit(&x.ty, format_args!("select {condition}, {x}, {y}"))
    }

    pub(super) fn cast(&mut self, name: &str, x: &Value, ty: &Type) -> Value {
        self.emit(ty, format_args!("{name} {x} to {ty}"))
    }

    /// An integer, or a vector of them, cut or extended to `bits`.
    pub(super) fn resize(&mut self, x: &Value, bits: u32, is_signed: bool) -> Result<Value> {
        let name = match x.ty.bits()? {
            own if own == bits => return Ok(x.clone()),
            own if own > bits => "trunc",
            _ if is_signed => "sext",
            _ => "zext",
        };
        Ok(self.cast(name, x, &x.ty.with_lane(Type::int(bits))))
    }
}

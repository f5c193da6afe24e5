//! Calls of OpenCL C's built-in functions, by the names that clang gives their overloads.

use std::fmt::Display;

use super::types::{Kind, Type, space};
use super::value::Value;
use super::{Translator, joined, quoted};
use crate::{Result, require};

/// An argument, with what OpenCL C knows of its type and SPIR-V does not.
#[derive(Clone, Copy)]
pub enum Arg<'v> {
    /// A signed integer, or anything that has no sign to choose.
    Signed(&'v Value),
    Unsigned(&'v Value),
    /// A member of the enumeration that has this name.
    Enum(&'static str, &'v Value),
    /// A pointer to `to`, whose integers are signed.
    Pointer {
        value: &'v Value,
        to: &'v Type,
        is_const: bool,
    },
}

impl<'v> Arg<'v> {
    pub fn number(value: &'v Value, is_signed: bool) -> Self {
        if is_signed { Self::Signed(value) } else { Self::Unsigned(value) }
    }

    fn value(&self) -> &'v Value {
        let (Self::Signed(value)
        | Self::Unsigned(value)
        | Self::Enum(_, value)
        | Self::Pointer { value, .. }) = self;
        value
    }
}

/// Writes parameters as the Itanium C++ ABI does.
///
/// That refers to a repeated type by its place among the earlier ones. In OpenCL C's library only
/// vectors repeat, and nothing else that counts comes before them.
#[derive(Default)]
struct Mangler {
    vectors: Vec<String>,
}

impl Mangler {
    fn parameter(&mut self, arg: &Arg) -> Result<String> {
        match *arg {
            Arg::Signed(value) => self.spell(&value.ty, true),
            Arg::Unsigned(value) => self.spell(&value.ty, false),
            Arg::Enum(name, _) => Ok(format!("{}{name}", name.len())),
            Arg::Pointer { value, to, is_const } => {
                let space = match value.ty.space()? {
                    space::PRIVATE => String::new(),
                    number => format!("U3AS{number}"),
                };
                Ok(format!("P{space}{}{}", if is_const { "K" } else { "" }, self.spell(to, true)?))
            }
        }
    }

    fn spell(&mut self, ty: &Type, is_signed: bool) -> Result<String> {
        let named = |name: &str| format!("{}ocl_{name}", name.len() + 4);
        Ok(match ty.kind() {
            Kind::Image(image) => {
                named(&format!("{}_{}", image.name(), ["ro", "wo", "rw"][image.access as usize]))
            }
            Kind::Void => "v".into(),
            Kind::Sampler => named("sampler"),
            Kind::Event => named("event"),
            Kind::Vector(element, count) => {
                let text = format!("Dv{count}_{}", self.spell(element, is_signed)?);
                match self.vectors.iter().position(|earlier| *earlier == text) {
                    Some(0) => "S_".into(),
                    Some(place) => format!("S{}_", place - 1),
                    None => {
                        self.vectors.push(text.clone());
                        text
                    }
                }
            }
            _ => match (ty.is_float(), ty.bits()?) {
                (true, 16) => "Dh",
                (true, 32) => "f",
                (true, _) => "d",
                (_, 8) => ["h", "c"][usize::from(is_signed)],
                (_, 16) => ["t", "s"][usize::from(is_signed)],
                (_, 32) => ["j", "i"][usize::from(is_signed)],
                (_, 64) => ["m", "l"][usize::from(is_signed)],
                _ => "b",
            }
            .into(),
        })
    }
}

impl Translator<'_> {
    /// Calls the overload of the built-in function `name` that takes `args`.
    pub(super) fn builtin(&mut self, name: &str, result: &Type, args: &[Arg]) -> Result<Value> {
        let mut mangler = Mangler::default();
        let params = args.iter().map(|arg| mangler.parameter(arg)).collect::<Result<String>>()?;
        let name = format!("_Z{}{name}{}", name.len(), if args.is_empty() { "v" } else { &params });
        Ok(self.external(&name, result, &args.iter().map(Arg::value).collect::<Vec<_>>()))
    }

    /// Calls one of LLVM's functions whose arguments and result have one integer type.
    pub(super) fn intrinsic(&mut self, name: &str, args: &[&Value]) -> Result<Value> {
        let x = args[0];
        let lanes = if x.ty.lanes() == 1 { String::new() } else { format!("v{}", x.ty.lanes()) };
        Ok(self.external(&format!("llvm.{name}.{lanes}i{}", x.ty.bits()?), &x.ty, args))
    }

    /// Calls a function that the module need not have declared.
    pub(super) fn external(&mut self, name: &str, result: &Type, args: &[&Value]) -> Value {
        let convention = if name.starts_with("llvm.") { "ccc" } else { "spir_func" };
        let symbol = format!("@{}", quoted(name));
        let params = joined(args.iter().map(|arg| &arg.ty));
        self.declare(&symbol, format_args!("{convention} {result}"), params);
        self.emit(result, format_args!("call {convention} {result} {symbol}({})", joined(args)))
    }

    /// As [`Self::external`], with operands that have to be of the types `expected`.
    pub(super) fn checked_call(
        &mut self,
        name: &str,
        result: &Type,
        args: &[Value],
        expected: &[Type],
    ) -> Result<Value> {
        require(args.iter().map(|arg| &arg.ty).eq(expected), "an operand has the wrong type")?;
        Ok(self.external(name, result, &args.iter().collect::<Vec<_>>()))
    }

    pub(super) fn declare(&mut self, symbol: &str, result: impl Display, params: impl Display) {
        let declaration = || format!("declare {result} {symbol}({params})");
        self.declarations.entry(symbol.to_owned()).or_insert_with(declaration);
    }
}

//! `OpenCL.std`, the extended instructions that are OpenCL C's library.

use spirv::OpenclStd100Op as Std;

use super::call::Arg::{self, Signed, Unsigned};
use super::convert::rounding_suffix;
use super::types::{Kind, Type, space};
use super::value::Value;
use super::{Operation, Translator, joined};
use crate::{Result, error, require, unsupported};

impl Translator<'_> {
    pub(super) fn library_call(&mut self, operation: &mut Operation) -> Result<Value> {
        match self.notes.sets.get(&operation.operands.word()?).map(String::as_str) {
            Some("OpenCL.std") => {}
            Some(name) => return unsupported(format_args!("the instruction set {name}")),
            None => return Err(error("it names no instruction set")),
        }
        match operation.operands.named(Std::from_u32)? {
            function @ (Std::vloadn | Std::vload_half | Std::vload_halfn | Std::vloada_halfn) => {
                self.vector_load(function, operation)
            }
            function @ (Std::vstoren
            | Std::vstore_half
            | Std::vstore_half_r
            | Std::vstore_halfn
            | Std::vstore_halfn_r
            | Std::vstorea_halfn
            | Std::vstorea_halfn_r) => self.vector_store(function, operation),
            Std::printf => self.printf(operation),
            Std::prefetch => Ok(Value::undefined(&Kind::Void.into())),
            function => self.plain_call(function, operation),
        }
    }

    /// A function whose operands are just its arguments.
    fn plain_call(&mut self, function: Std, operation: &mut Operation) -> Result<Value> {
        let (ty, values) = (&operation.ty, self.values(operation.operands.rest())?);
        let full_name = format!("{function:?}");
        let (name, is_signed) = match (function, full_name.split_at_checked(2)) {
            (Std::fclamp, _) => ("clamp", true),
            (Std::fmax_common, _) => ("max", true),
            (Std::fmin_common, _) => ("min", true),
            (Std::nan | Std::shuffle | Std::shuffle2, _) => (&*full_name, false),
            (_, Some(("s_", name))) => (name, true),
            (_, Some(("u_", name))) => (name, false),
            _ => (&*full_name, true),
        };
        let second_result = match function {
            Std::frexp | Std::lgamma_r | Std::remquo => ty.with_lane(Type::int(32)),
            _ => ty.clone(),
        };
        let args = values.iter().enumerate().map(|(index, value)| match value {
            Value { ty, .. } if ty.space().is_ok() => {
                Arg::Pointer { value, to: &second_result, is_const: false }
            }
            _ if function == Std::s_upsample && index == 1 => Unsigned(value),
            _ => Arg::number(value, is_signed),
        });
        self.builtin(name, ty, &args.collect::<Vec<_>>())
    }

    /// The offset and the pointer that come next, for a load or store of `data`, and what is in
    /// memory there.
    fn place(
        &mut self,
        function: Std,
        data: &Type,
        operation: &mut Operation,
    ) -> Result<(Value, Value, Type)> {
        let (offset, pointer) = (self.operand(operation)?, self.operand(operation)?);
        let stored = match function {
            Std::vloadn | Std::vstoren => data.lane().clone(),
            _ => Kind::Float(16).into(),
        };
        Ok((self.resize(&offset, 64, false)?, pointer, stored))
    }

    fn vector_load(&mut self, function: Std, operation: &mut Operation) -> Result<Value> {
        let ty = operation.ty.clone();
        let (offset, pointer, stored) = self.place(function, &ty, operation)?;
        let stem = match function {
            Std::vloadn => "vload",
            Std::vloada_halfn if ty.lanes() > 1 => "vloada_half",
            _ => "vload_half",
        };
        let pointer = Arg::Pointer { value: &pointer, to: &stored, is_const: true };
        self.builtin(&format!("{stem}{}", ty.lane_suffix()), &ty, &[Unsigned(&offset), pointer])
    }

    fn vector_store(&mut self, function: Std, operation: &mut Operation) -> Result<Value> {
        let data = self.operand(operation)?;
        let (offset, pointer, stored) = self.place(function, &data.ty, operation)?;
        let stem = match function {
            Std::vstoren => "vstore",
            Std::vstorea_halfn | Std::vstorea_halfn_r if data.ty.lanes() > 1 => "vstorea_half",
            _ => "vstore_half",
        };
        let rounding = match function {
            Std::vstore_half_r | Std::vstore_halfn_r | Std::vstorea_halfn_r => {
                rounding_suffix(&mut operation.operands)?
            }
            _ => "",
        };
        let name = format!("{stem}{}{rounding}", data.ty.lane_suffix());
        let pointer = Arg::Pointer { value: &pointer, to: &stored, is_const: false };
        self.builtin(&name, &Kind::Void.into(), &[Signed(&data), Unsigned(&offset), pointer])
    }

    fn printf(&mut self, operation: &mut Operation) -> Result<Value> {
        let args = self.values(operation.operands.rest())?;
        let format = args.first().and_then(|format| format.ty.space().ok());
        require(format == Some(space::CONSTANT), "its format is not in UniformConstant memory")?;
        let params = format!("{}, ...", args[0].ty);
        self.declare("@printf", "spir_func i32", &params);
        let call = format!("call spir_func i32 ({params}) @printf({})", joined(&args));
        Ok(self.emit(&Type::int(32), call))
    }
}

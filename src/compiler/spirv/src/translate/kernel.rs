//! Entry points. Each becomes a kernel that calls its function and has clang's metadata.

use spirv::{Decoration, ExecutionMode, ExecutionModel, FunctionParameterAttribute};

use super::types::{Kind, Type, space};
use super::value::Value;
use super::{Translator, joined, quoted};
use crate::module::Words;
use crate::{Id, Result, error, require, unsupported};

pub struct EntryPoint<'a> {
    pub name: String,
    pub function: Id,
    /// The function's parameters, once it has been defined.
    pub params: Option<Vec<Id>>,
    modes: Vec<(ExecutionMode, Words<'a>)>,
}

impl<'a> Translator<'a> {
    pub(super) fn entry_point(&mut self, mut operands: Words) -> Result<()> {
        let model = operands.named(ExecutionModel::from_u32)?;
        require(model == ExecutionModel::Kernel, "its execution model is not Kernel")?;
        let (function, name) = (operands.word()?, operands.string()?);
        require(!name.is_empty() && !name.starts_with("llvm."), "its name is reserved")?;
        self.entry_points.push(EntryPoint { name, function, params: None, modes: Vec::new() });
        Ok(())
    }

    pub(super) fn execution_mode(&mut self, mut operands: Words<'a>) -> Result<()> {
        let (function, mode) = (operands.word()?, operands.named(ExecutionMode::from_u32)?);
        for kernel in self.entry_points.iter_mut().filter(|kernel| kernel.function == function) {
            kernel.modes.push((mode, operands));
        }
        Ok(())
    }

    pub(super) fn kernel(&mut self, kernel: &EntryPoint) -> Result<()> {
        let params = kernel.params.as_ref().ok_or_else(|| error("its function is not defined"))?;
        let (result, _) = self.signature(kernel.function)?;
        require(matches!(result.kind(), Kind::Void), "it returns a value")?;
        let mut nodes = self.argument_info(&kernel.name, params)?;
        for &(mode, operands) in &kernel.modes {
            nodes.extend(self.attribute(mode, operands)?);
        }
        let mut metadata = String::new();
        for (name, members) in nodes {
            metadata += &format!(" !{name} !{{{members}}}");
        }
        let (symbol, (body, _)) =
            (format!("@{}", quoted(&kernel.name)), self.function_symbol(kernel.function)?);
        let (list, args) = (self.parameter_list(params, true)?, joined(self.values(params)?));
        self.write(format_args!(
            "define spir_kernel void {symbol}({list}){metadata} {{\n  \
             call spir_func void {body}({args})\n  ret void\n}}"
        ));
        self.definitions.insert(symbol);
        Ok(())
    }

    /// The metadata for an execution mode: a name, and its members.
    fn attribute(
        &self,
        mode: ExecutionMode,
        mut operands: Words,
    ) -> Result<Option<(&'static str, String)>> {
        let name = match mode {
            ExecutionMode::LocalSize | ExecutionMode::LocalSizeId => "reqd_work_group_size",
            ExecutionMode::LocalSizeHint | ExecutionMode::LocalSizeHintId => "work_group_size_hint",
            ExecutionMode::VecTypeHint => {
                return Ok(hinted_type(operands.word()?)
                    .map(|ty| ("vec_type_hint", format!("{ty} undef, i32 1"))));
            }
            ExecutionMode::SubgroupSize => {
                let size = Value::int(32, operands.word()?.into());
                return Ok(Some(("intel_reqd_sub_group_size", size.to_string())));
            }
            ExecutionMode::SubgroupsPerWorkgroup => {
                let count = Value::int(32, operands.word()?.into());
                return Ok(Some(("required_num_sub_groups", count.to_string())));
            }
            ExecutionMode::SubgroupsPerWorkgroupId => {
                let count = Value::int(32, self.known(operands.word()?)?.bits()?);
                return Ok(Some(("required_num_sub_groups", count.to_string())));
            }
            // Nothing is fused unless the instruction itself allows it.
            ExecutionMode::ContractionOff => return Ok(None),
            _ => return unsupported(format_args!("the execution mode {mode:?}")),
        };
        let are_ids = matches!(mode, ExecutionMode::LocalSizeId | ExecutionMode::LocalSizeHintId);
        let size = |word: u32| {
            let size = if are_ids { self.known(word)?.bits()? } else { word.into() };
            require((1..=i32::MAX as u64).contains(&size), "its group size is out of range")?;
            Ok(Value::int(32, size))
        };
        let sizes = operands.array::<3>()?.into_iter().map(size).collect::<Result<Vec<_>>>()?;
        Ok(Some((name, joined(sizes))))
    }

    fn argument_info(&self, kernel: &str, params: &[Id]) -> Result<Vec<(&'static str, String)>> {
        let types = params.iter().map(|&id| Ok(self.known(id)?.ty)).collect::<Result<Vec<_>>>()?;
        let each = |describe: &dyn Fn(Id, &Type) -> String| {
            params.iter().zip(&types).map(|(&id, ty)| describe(id, ty)).collect::<Vec<_>>()
        };
        // The Khronos translator can keep the source's spelling, in strings.
        let recorded = |list: &str| {
            let prefix = format!("{list}.{kernel}.");
            let text = self.notes.strings.iter().find_map(|it| it.strip_prefix(&prefix))?;
            let items: Vec<_> = text.split_terminator(',').map(str::to_owned).collect();
            (items.len() == params.len()).then_some(items)
        };
        let base_types = each(&|id, ty| self.parameter_type_name(id, ty));
        let lists = [
            (
                "kernel_arg_name",
                each(&|id, _| self.notes.names.get(&id).cloned().unwrap_or_default()),
            ),
            ("kernel_arg_type", recorded("kernel_arg_type").unwrap_or_else(|| base_types.clone())),
            ("kernel_arg_base_type", base_types),
            (
                "kernel_arg_type_qual",
                recorded("kernel_arg_type_qual")
                    .unwrap_or_else(|| each(&|id, ty| self.qualifiers(id, ty))),
            ),
            ("kernel_arg_access_qual", each(&|_, ty| access_name(ty).to_owned())),
        ];
        let strings =
            |items: Vec<String>| joined(items.iter().map(|it| format!("!{}", quoted(it))));
        Ok(lists.into_iter().map(|(name, items)| (name, strings(items))).collect())
    }

    fn parameter_type_name(&self, id: Id, ty: &Type) -> String {
        let has = |attribute| self.notes.has_attribute(id, attribute);
        match self.pointee(ty) {
            Ok(pointee) if has(FunctionParameterAttribute::ByVal) => self.type_name(&pointee, true),
            Ok(pointee) => self.type_name(&pointee, true) + "*",
            Err(_) => self.type_name(ty, !has(FunctionParameterAttribute::Zext)),
        }
    }

    fn type_name(&self, ty: &Type, is_signed: bool) -> String {
        // Compilers that are built on clang call a structure `struct.NAME`.
        let tagged = |name: &str| name.replacen('.', " ", 1);
        match ty.kind() {
            Kind::Image(image) => image.name() + "_t",
            Kind::Sampler => "sampler_t".into(),
            Kind::Event => "event_t".into(),
            Kind::Queue => "queue_t".into(),
            Kind::Opaque(name) => tagged(name),
            Kind::Struct { id, .. } => {
                id.and_then(|id| self.notes.names.get(&id)).map_or("struct".into(), |it| tagged(it))
            }
            Kind::Array(element, count) => {
                format!("{}[{count}]", self.type_name(element, is_signed))
            }
            Kind::Pointer { .. } => "void*".into(),
            _ => ty.number_name(is_signed).unwrap_or("void".into()),
        }
    }

    fn qualifiers(&self, id: Id, ty: &Type) -> String {
        let Ok(space @ (space::GLOBAL | space::CONSTANT | space::LOCAL)) = ty.space() else {
            return String::new();
        };
        let is_unwritten = self.notes.has_attribute(id, FunctionParameterAttribute::NoWrite);
        let words = [
            (self.notes.is_restrict(id), "restrict"),
            (space == space::CONSTANT || is_unwritten, "const"),
            (self.notes.has(id, Decoration::Volatile), "volatile"),
        ];
        words.iter().filter(|word| word.0).map(|word| word.1).collect::<Vec<_>>().join(" ")
    }
}

fn access_name(ty: &Type) -> &'static str {
    match ty.kind() {
        Kind::Image(image) => ["read_only", "write_only", "read_write"][image.access as usize],
        _ => "none",
    }
}

/// The operand of `VecTypeHint` has the number of lanes above a code for their type.
fn hinted_type(hint: u32) -> Option<Type> {
    let lane = match hint & 0xffff {
        code @ 0..=3 => Kind::Int(8 << code),
        code @ 4..=6 => Kind::Float(16 << (code - 4)),
        _ => return None,
    };
    match hint >> 16 {
        0 | 1 => Some(lane.into()),
        count @ (2..=4 | 8 | 16) => Some(Kind::Vector(lane.into(), count).into()),
        _ => None,
    }
}

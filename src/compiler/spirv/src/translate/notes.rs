//! What a module says about its ids before it defines them: names, strings and decorations.

use rustc_hash::FxHashMap;
use spirv::{Decoration, FunctionParameterAttribute, LinkageType, Op};

use super::quoted;
use crate::module::Words;
use crate::{Id, Result, require};

#[derive(Default)]
pub struct Notes<'a> {
    pub names: FxHashMap<Id, String>,
    pub strings: Vec<String>,
    /// The name of each extended instruction set.
    pub sets: FxHashMap<Id, String>,
    decorations: FxHashMap<Id, Vec<(u32, Words<'a>)>>,
    /// The decoration groups that apply to an id.
    groups: FxHashMap<Id, Vec<Id>>,
}

impl<'a> Notes<'a> {
    /// Takes the instruction if it only describes others.
    pub fn read(&mut self, op: Op, mut operands: Words<'a>) -> Result<bool> {
        match op {
            Op::Name => self.names.extend([(operands.word()?, operands.string()?)]),
            Op::ExtInstImport => self.sets.extend([(operands.word()?, operands.string()?)]),
            Op::String => {
                operands.word()?;
                self.strings.push(operands.string()?);
            }
            Op::Decorate => {
                let [id, kind] = operands.array()?;
                self.decorations.entry(id).or_default().push((kind, operands));
            }
            Op::GroupDecorate => {
                let group = operands.word()?;
                for &id in operands.rest() {
                    self.groups.entry(id).or_default().push(group);
                }
            }
            // An extension has an effect only through a capability, or on hints.
            Op::Extension
            | Op::Nop
            | Op::Source
            | Op::SourceContinued
            | Op::SourceExtension
            | Op::ModuleProcessed
            | Op::Line
            | Op::NoLine
            | Op::MemberName
            | Op::DecorationGroup
            | Op::DecorateId
            | Op::DecorateString
            | Op::MemberDecorate
            | Op::MemberDecorateString
            | Op::GroupMemberDecorate => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Whether the `OpExtInst` with these operands only serves debuggers.
    pub fn is_debug_info(&self, operands: Words) -> bool {
        let set = operands.0.get(2).and_then(|set| self.sets.get(set));
        let prefixes = ["DebugInfo", "NonSemantic.", "OpenCL.DebugInfo.", "SPIRV.debug"];
        set.is_some_and(|set| prefixes.iter().any(|prefix| set.starts_with(prefix)))
    }

    fn all(&self, id: Id, kind: Decoration) -> impl Iterator<Item = Words<'a>> {
        let groups = self.groups.get(&id).into_iter().flatten().copied();
        let lists = groups.chain([id]).filter_map(|id| self.decorations.get(&id));
        lists.flatten().filter(move |it| it.0 == kind as u32).map(|it| it.1)
    }

    /// The operands of a decoration.
    pub fn find(&self, id: Id, kind: Decoration) -> Option<Words<'a>> {
        self.all(id, kind).next()
    }

    pub fn has(&self, id: Id, kind: Decoration) -> bool {
        self.find(id, kind).is_some()
    }

    /// The first operand of a decoration.
    pub fn number(&self, id: Id, kind: Decoration) -> Option<u32> {
        self.find(id, kind)?.optional()
    }

    pub fn has_attribute(&self, id: Id, attribute: FunctionParameterAttribute) -> bool {
        self.all(id, Decoration::FuncParamAttr).any(|operands| operands.0 == [attribute as u32])
    }

    /// The alignment stated for a pointer, or 1.
    pub fn alignment(&self, id: Id) -> u64 {
        self.number(id, Decoration::Alignment).map_or(1, |bytes| bytes.max(1).into())
    }

    pub fn is_restrict(&self, id: Id) -> bool {
        self.has(id, Decoration::Restrict)
            || self.has_attribute(id, FunctionParameterAttribute::NoAlias)
    }

    /// The name by which other modules know a function or variable, and how they share it.
    pub fn linkage(&self, id: Id) -> Result<Option<(String, LinkageType)>> {
        let Some(mut operands) = self.find(id, Decoration::LinkageAttributes) else {
            return Ok(None);
        };
        let name = operands.string()?;
        require(!name.is_empty() && !name.starts_with("llvm."), "its linkage name is reserved")?;
        Ok(Some((name, operands.named(LinkageType::from_u32)?)))
    }

    /// The symbol of a function or variable that is the module's own.
    pub fn private_symbol(&self, id: Id) -> String {
        let name = self.names.get(&id).map_or("", String::as_str);
        format!("@{}", quoted(&format!("{name}%{id}")))
    }
}

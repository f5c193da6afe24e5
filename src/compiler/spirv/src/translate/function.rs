//! Functions and their control flow. Each of SPIR-V's blocks is one of LLVM's.

use std::collections::BTreeSet;
use std::mem;

use rustc_hash::FxHashMap;
use spirv::{FunctionParameterAttribute, LinkageType, LoopControl, Op};

use super::types::{Kind, Type};
use super::value::Value;
use super::{Operation, Translator, joined, quoted};
use crate::module::{Instruction, Words};
use crate::{Id, Result, error, require};

/// The state of one function's translation.
#[derive(Default)]
pub struct Body<'a> {
    function: Option<Id>,
    params: Vec<Id>,
    blocks: Vec<Block<'a>>,
    is_in_block: bool,
    /// Where the block that ended last goes.
    successors: Vec<Id>,
    /// The source of each edge into a block.
    predecessors: FxHashMap<Id, Vec<Id>>,
    /// The metadata that the branches back to a loop's header get.
    loop_hints: FxHashMap<Id, u64>,
    /// The instructions that the function starts with.
    pub prologue: String,
    /// The instructions of the current block.
    pub code: String,
    /// The values that the prologue has made from recipes.
    pub prepared: FxHashMap<Id, Value>,
    /// The values that were loaded from built-in variables, with their work-item functions.
    pub answers: FxHashMap<Id, &'static str>,
}

struct Block<'a> {
    label: Id,
    /// Each result, with its pairs of a value and a label. They are written last, since they may
    /// name what comes later.
    phis: Vec<(Value, &'a [u32])>,
    code: String,
}

impl Body<'_> {
    pub fn is_in_block(&self) -> bool {
        self.is_in_block
    }
}

impl<'a> Translator<'a> {
    /// The result and parameter types of a function.
    pub(super) fn signature(&self, function: Id) -> Result<(Type, Vec<Type>)> {
        let ty = self.signatures.get(&function).and_then(|ty| self.types.get(ty));
        match ty.map(Type::kind) {
            Some(Kind::Function { result, params }) => Ok((result.clone(), params.clone())),
            _ => Err(error(format!("%{function} is not a function"))),
        }
    }

    /// The symbol of a function, and its linkage if it is defined.
    pub(super) fn function_symbol(&self, function: Id) -> Result<(String, &'static str)> {
        // A kernel gets the name that it shares with its exported body, and can be called by it.
        let is_free = |name: &String| self.entry_points.iter().all(|kernel| kernel.name != *name);
        Ok(match self.notes.linkage(function)? {
            Some((name, linkage)) if linkage == LinkageType::Import || is_free(&name) => {
                let linkage = if linkage == LinkageType::LinkOnceODR { "weak_odr" } else { "" };
                (format!("@{}", quoted(&name)), linkage)
            }
            _ => (self.notes.private_symbol(function), "internal"),
        })
    }

    pub(super) fn begin_function(&mut self, mut operands: Words) -> Result<()> {
        require(self.body.function.is_none(), "it is inside another function")?;
        let [_result, id] = operands.array()?;
        self.body = Body { function: Some(id), ..Body::default() };
        Ok(())
    }

    pub(super) fn parameter(&mut self, mut operands: Words) -> Result<()> {
        require(self.body.function.is_some() && self.body.blocks.is_empty(), "it is out of place")?;
        let (ty, id) = (self.ty(operands.word()?)?, operands.word()?);
        let value = self.register(&ty);
        self.body.params.push(id);
        self.define(id, ty, value)
    }

    /// The parameters `ids` as a definition lists them.
    pub(super) fn parameter_list(&self, ids: &[Id], is_kernel: bool) -> Result<String> {
        let describe = |&id: &Id| {
            let Value { ty, text, .. } = self.known(id)?;
            if ty.space().is_err() {
                return Ok(format!("{ty} {text}"));
            }
            let pointee = self.pointee(&ty)?;
            let restrict = if self.notes.is_restrict(id) { " noalias" } else { "" };
            let by_value = match self.notes.has_attribute(id, FunctionParameterAttribute::ByVal) {
                true => format!(" byval({pointee})"),
                false => String::new(),
            };
            // A kernel's arguments are aligned, but those of a helper may point into packed data.
            let is_aligned = is_kernel || !by_value.is_empty();
            let align = self.notes.alignment(id).max(if is_aligned { pointee.align() } else { 1 });
            Ok(format!("{ty}{restrict}{by_value} align {align} {text}"))
        };
        ids.iter().map(describe).collect::<Result<Vec<_>>>().map(joined)
    }

    /// Translates the blocks that can be reached, each after one that leads to it and so after all
    /// that dominate it. SPIR-V requires such an order, but the Khronos translator keeps LLVM's.
    pub(super) fn blocks(&mut self, instructions: &[Instruction<'a>]) -> Result<()> {
        let blocks: Vec<_> = instructions.chunk_by(|_, next| next.op != Op::Label).collect();
        let label = |block: &[Instruction]| block[0].operands.0.first().copied();
        let mut unseen: FxHashMap<_, _> = blocks.iter().map(|it| label(it)).zip(0..).collect();
        require(unseen.len() == blocks.len(), "two blocks have one label")?;
        let first = blocks.first().and_then(|entry| unseen.remove(&label(entry)));
        let mut pending: BTreeSet<usize> = first.into_iter().collect();
        while let Some(index) = pending.pop_first() {
            self.run(blocks[index])?;
            pending.extend(self.body.successors.iter().filter_map(|&it| unseen.remove(&Some(it))));
        }
        Ok(())
    }

    pub(super) fn begin_block(&mut self, label: Id) -> Result<()> {
        require(self.body.function.is_some() && !self.body.is_in_block, "it is out of place")?;
        self.body.blocks.push(Block { label, phis: Vec::new(), code: String::new() });
        self.body.is_in_block = true;
        Ok(())
    }

    fn block(&mut self) -> &mut Block<'a> {
        self.body.blocks.last_mut().expect("statements are translated only inside a block")
    }

    pub(super) fn phi(&mut self, operation: &mut Operation<'a>) -> Value {
        let result = self.register(&operation.ty);
        self.block().phis.push((result.clone(), operation.operands.rest()));
        result
    }

    pub(super) fn loop_merge(&mut self, mut operands: Words) -> Result<()> {
        let [_merge, _continue, mask] = operands.array()?;
        let control = LoopControl::from_bits_retain(mask);
        let property = if control.contains(LoopControl::DONT_UNROLL) {
            "disable\"".to_owned()
        } else if control.contains(LoopControl::PARTIAL_COUNT) {
            // Each of the controls from DependencyLength on has one parameter.
            let earlier =
                mask & (LoopControl::PARTIAL_COUNT.bits() - LoopControl::DEPENDENCY_LENGTH.bits());
            let count = operands.rest().get(earlier.count_ones() as usize);
            format!("count\", i32 {}", count.ok_or_else(|| error("its count is missing"))?.max(&1))
        } else if control.contains(LoopControl::UNROLL) {
            "enable\"".to_owned()
        } else {
            return Ok(());
        };
        let (node, header) = (self.unique(), self.block().label);
        self.write(format_args!(
            "!{node} = distinct !{{!{node}, !{{!\"llvm.loop.unroll.{property}}}}}"
        ));
        self.body.loop_hints.insert(header, node);
        Ok(())
    }

    pub(super) fn end_block(&mut self, op: Op, mut operands: Words) -> Result<()> {
        let mut targets = Vec::new();
        let mut label = |operands: &mut Words| {
            let target = operands.word()?;
            targets.push(target);
            Ok::<_, crate::Error>(format!("label %b{target}"))
        };
        let instruction = match op {
            Op::Return => "ret void".to_owned(),
            Op::ReturnValue => format!("ret {}", self.value(operands.word()?)?),
            Op::Branch => format!("br {}", label(&mut operands)?),
            Op::BranchConditional => {
                let condition = self.value(operands.word()?)?;
                format!("br {condition}, {}, {}", label(&mut operands)?, label(&mut operands)?)
            }
            Op::Switch => {
                let selector = self.value(operands.word()?)?;
                let mut text = format!("switch {selector}, {} [", label(&mut operands)?);
                while !operands.is_empty() {
                    let bits = selector.ty.bits()?;
                    let case = Value::int(bits, operands.number(bits)?);
                    text += &format!(" {case}, {}", label(&mut operands)?);
                }
                text + " ]"
            }
            _ => "unreachable".to_owned(),
        };
        // A header precedes its loop, so a later branch to it closes the loop.
        let hint = targets.iter().find_map(|target| self.body.loop_hints.get(target));
        let hint = hint.map_or(String::new(), |node| format!(", !llvm.loop !{node}"));
        self.effect(instruction + &hint);
        self.block().code = mem::take(&mut self.body.code);
        let source = self.block().label;
        for &target in &targets {
            self.body.predecessors.entry(target).or_default().push(source);
        }
        self.body.successors = targets;
        self.body.is_in_block = false;
        Ok(())
    }

    /// SPIR-V has a pair for each predecessor, and LLVM one for each edge.
    fn phi_instruction(&mut self, block: Id, result: &Value, pairs: &[u32]) -> Result<String> {
        let values: FxHashMap<_, _> =
            pairs.as_chunks().0.iter().map(|&[id, from]| (from, id)).collect();
        let mut edges = Vec::new();
        for from in self.body.predecessors.get(&block).cloned().unwrap_or_default() {
            let missing = || error(format!("an OpPhi in %{block} has no value for %{from}"));
            let value = self.value(*values.get(&from).ok_or_else(missing)?)?;
            require(value.ty == result.ty, "the values of an OpPhi differ in type")?;
            edges.push(format!("[{}, %b{from}]", value.text));
        }
        Ok(format!("  {} = phi {} {}\n", result.text, result.ty, joined(edges)))
    }

    pub(super) fn end_function(&mut self) -> Result<()> {
        let function = self.body.function.take().ok_or_else(|| error("no function has begun"))?;
        require(!self.body.is_in_block, "the last block has no end")?;
        let (result, types) = self.signature(function)?;
        let params = mem::take(&mut self.body.params);
        let values = self.values(&params)?;
        require(
            values.iter().map(|it| &it.ty).eq(&types),
            "the parameters do not suit the function",
        )?;
        let (symbol, linkage) = self.function_symbol(function)?;
        let Some(entry) = self.body.blocks.first().map(|block| block.label) else {
            self.declare(&symbol, format_args!("spir_func {result}"), joined(types));
            return Ok(());
        };

        let mut blocks = String::new();
        for Block { label, phis, code } in mem::take(&mut self.body.blocks) {
            blocks += &format!("b{label}:\n");
            for (result, pairs) in phis {
                blocks += &self.phi_instruction(label, &result, pairs)?;
            }
            blocks += &code;
        }
        for kernel in self.entry_points.iter_mut().filter(|kernel| kernel.function == function) {
            kernel.params = Some(params.clone());
        }
        let (params, prologue) =
            (self.parameter_list(&params, false)?, mem::take(&mut self.body.prologue));
        self.write(format_args!(
            "define {linkage} spir_func {result} {symbol}({params}) {{\n\
             {prologue}  br label %b{entry}\n{blocks}}}"
        ));
        self.definitions.insert(symbol);
        Ok(())
    }

    pub(super) fn function_call(&mut self, operation: &mut Operation) -> Result<Value> {
        let function = operation.operands.word()?;
        let (result, types) = self.signature(function)?;
        let args = self.values(operation.operands.rest())?;
        require(args.iter().map(|it| &it.ty).eq(&types), "its arguments do not suit the function")?;
        let (symbol, _) = self.function_symbol(function)?;
        Ok(self.emit(&result, format_args!("call spir_func {result} {symbol}({})", joined(args))))
    }
}

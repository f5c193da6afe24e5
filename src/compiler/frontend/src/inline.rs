//! Links the built-in functions, and inlines every call into the kernels.

use cruller_llvm::sys::LLVMLinkage::{LLVMInternalLinkage, LLVMWeakODRLinkage};
use cruller_llvm::{Function, Module, Place};
use rustc_hash::FxHashMap;

use crate::import::{MAKE_SAMPLER, NARROWING_FUNCTIONS, check_variable_sizes, moves_block};
use crate::{Failure, Libocl, Settings, blocks, source_name};

/// The most LLVM instructions that a kernel may have once every call is inlined.
const MAX_INSTRUCTIONS: u64 = 2_000_000;

/// Tidies one function, so that its callers inline less.
const TIDY: &str = "sroa<modify-cfg>,early-cse,simplifycfg";

/// The functions through which work-items see each other's stores.
const SYNCHRONISERS: &[&str] = &["__cruller_barrier", "__cruller_fence"];

/// The functions through which the work-items of a sub-group see each other's values.
const EXCHANGERS: &[&str] = &["__cruller_ballot", "__cruller_shuffle"];

const GROUP_SCRATCH: &str = "__cruller_group_scratch";

pub fn run<'c>(
    module: &mut Module<'c>,
    libocl: &Libocl<'c>,
    settings: Settings,
) -> Result<(), Failure> {
    hide_all_but_kernels(module);
    module.run_passes("globaldce", None).map_err(Failure::compiler)?;
    check_variable_sizes(module).map_err(|why| Failure::program(format!("the program {why}")))?;
    blocks::run(module)?;
    libocl.link(module)?;
    define_group_scratch(module, settings.group_scratch_bytes)?;
    hide_all_but_kernels(module);
    // Code for registers of 32 bits, and for local and private addresses of that size.
    module.extend_layout(c"-n8:16:32-p:64:64:64:32-p3:64:64:64:32");
    if settings.has_large_buffers {
        // An address space that is not listed would follow the private one.
        module.extend_layout(c"-p1:64:64-p2:64:64-p4:64:64");
    }
    answer_queries(module, settings);
    let tidy = format!("function(lower-expect,lower-constant-intrinsics,{TIDY}),globaldce");
    module.run_passes(&tidy, None).map_err(Failure::compiler)?;

    let mut graph = CallGraph::default();
    for kernel in module.functions().filter(|function| function.is_kernel()) {
        if graph.visit(kernel)?.instructions > MAX_INSTRUCTIONS {
            return Err(Failure::program(format!(
                "kernel '{}' is too large: it has over {MAX_INSTRUCTIONS} instructions once its \
                 calls are inlined",
                kernel.name()
            )));
        }
    }
    for function in module.functions() {
        let summary = graph.summaries.get(&function).copied().flatten();
        set_attributes(function, summary.unwrap_or_default());
    }
    let inline = format!("always-inline,globaldce,function({TIDY})");
    module.run_passes(&inline, None).map_err(Failure::compiler)
}

/// Lets other units define the `inline` functions of this one, as they do if they share a header.
pub fn allow_repeats(unit: &Module) {
    for function in unit.functions().filter(|it| !it.is_kernel() && it.has_attribute("inlinehint"))
    {
        if function.value().is_exported() {
            function.value().set_linkage(LLVMWeakODRLinkage);
        }
    }
}

fn hide_all_but_kernels(module: &Module) {
    let helpers = module.functions().filter(|it| it.is_defined() && !it.is_kernel());
    let variables = module.variables().filter(|variable| variable.is_exported());
    for global in helpers.map(Function::value).chain(variables) {
        global.set_linkage(LLVMInternalLinkage);
    }
}

/// Gives libocl a local variable, which OpenCL C lets only a kernel declare.
fn define_group_scratch(module: &mut Module, bytes: u32) -> Result<(), Failure> {
    if module.function(GROUP_SCRATCH).is_none() {
        return Ok(());
    }
    let text = format!(
        "@scratch = internal addrspace(3) global [{bytes} x i8] undef, align 8
         define spir_func ptr addrspace(3) @{GROUP_SCRATCH}() {{ ret ptr addrspace(3) @scratch }}"
    );
    let scratch = Module::parse(module.context(), text.as_bytes());
    scratch.and_then(|scratch| module.link(scratch)).map_err(Failure::compiler)
}

fn answer_queries(module: &Module, settings: Settings) {
    for (query, answer) in [
        ("__cruller_has_native_math", settings.has_native_math),
        ("__cruller_has_precise_math", settings.has_precise_math),
        ("__cruller_has_exact_division", settings.has_exact_division),
        ("__cruller_has_fast_fma", settings.has_fast_fma),
        ("__cruller_has_float_denormals", settings.has_float_denormals),
        ("__cruller_has_block_messages", settings.has_block_messages),
        ("__cruller_relaxed_math", settings.relaxed_math),
    ] {
        for call in module.calls_of(query) {
            call.replace_with_int(answer.into());
        }
    }
}

fn set_attributes(function: Function, Summary { synchronises, exchanges, .. }: Summary) {
    let name = function.name();
    if name.starts_with("llvm.") {
        return;
    }
    if synchronises {
        // LLVM takes `restrict` to mean that a barrier, which is not handed the pointer, leaves the
        // memory alone. But other work-items write it meanwhile.
        for index in 0..function.params().count() as u32 {
            function.remove_attribute(Place::Param(index), "noalias");
        }
    } else if !exchanges {
        // Clang has to assume this of every call. It stops code from moving and loops from
        // rotating.
        function.remove_attribute(Place::Function, "convergent");
    }
    let is_narrowing = NARROWING_FUNCTIONS.iter().any(|it| it.0 == name);
    if function.is_defined() {
        function.remove_attribute(Place::Function, "noinline");
        function.remove_attribute(Place::Function, "optnone");
        function.add_attribute("alwaysinline");
    } else if exchanges && !moves_block(&name) {
        // The result depends on which work-items make the call, so no other call can stand for it.
        function.remove_attribute(Place::Function, "memory");
        function.limit_memory(true);
        for attribute in ["convergent", "nounwind", "willreturn"] {
            function.add_attribute(attribute);
        }
    } else if name == MAKE_SAMPLER
        || is_narrowing
        || name.starts_with("__cruller_") && !synchronises
    {
        function.limit_memory(false);
        for attribute in ["nounwind", "willreturn", "speculatable"] {
            function.add_attribute(attribute);
        }
    }
}

/// What a function amounts to, with all that it calls.
#[derive(Clone, Copy, Default)]
struct Summary {
    instructions: u64,
    synchronises: bool,
    exchanges: bool,
}

#[derive(Default)]
struct CallGraph<'m> {
    /// `None` while the function's callees are being visited.
    summaries: FxHashMap<Function<'m>, Option<Summary>>,
}

impl<'m> CallGraph<'m> {
    fn visit(&mut self, function: Function<'m>) -> Result<Summary, Failure> {
        if let Some(known) = self.summaries.get(&function) {
            return known.ok_or_else(|| {
                let name = source_name(&function.name());
                Failure::program(format!("function '{name}' is recursive, which OpenCL C forbids"))
            });
        }
        self.summaries.insert(function, None);
        let synchronises = SYNCHRONISERS.contains(&&*function.name());
        let exchanges = EXCHANGERS.contains(&&*function.name()) || moves_block(&function.name());
        let mut summary = Summary { instructions: 0, synchronises, exchanges };
        for inst in function.instructions() {
            summary.instructions = summary.instructions.saturating_add(1);
            summary.synchronises |= inst.is(cruller_llvm::sys::LLVMOpcode::LLVMFence);
            if let Some(callee) = inst.called() {
                let inner = self.visit(callee)?;
                summary.instructions = summary.instructions.saturating_add(inner.instructions);
                summary.synchronises |= inner.synchronises;
                summary.exchanges |= inner.exchanges;
            }
        }
        self.summaries.insert(function, Some(summary));
        Ok(summary)
    }
}

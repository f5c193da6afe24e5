//! Makes a kernel of each block that is enqueued, for the runtime to launch.
//!
//! Clang passes such a block as a function, and a pointer to its *literal*: a structure with the
//! captured values. The kernel takes the literal by value. A back end has to know which argument an
//! image or sampler is, so each captured one becomes an argument too. In the literal, an image is
//! the index of the enqueuing kernel's argument and a sampler is its bits.

use std::fmt::Write as _;

use cruller_binary::{ArgKind, Block, ledger};
use cruller_llvm::sys::LLVMLinkage::{LLVMExternalLinkage, LLVMInternalLinkage};
use cruller_llvm::sys::LLVMOpcode::{LLVMAddrSpaceCast, LLVMAlloca, LLVMBitCast};
use cruller_llvm::{Function, Layout, Module, Shape, Type, Value};

use crate::import::GENERIC;
use crate::{Failure, handles, unmangled};

/// The functions that take a block, each with the place of its function. The literal is next.
const TAKERS: &[(&str, usize)] = &[
    ("__enqueue_kernel_basic", 3),
    ("__enqueue_kernel_basic_events", 6),
    ("__enqueue_kernel_varargs", 3),
    ("__enqueue_kernel_events_varargs", 6),
    ("__get_kernel_work_group_size_impl", 0),
    ("__get_kernel_preferred_work_group_size_multiple_impl", 0),
    ("__get_kernel_max_sub_group_size_for_ndrange_impl", 1),
    ("__get_kernel_sub_group_count_for_ndrange_impl", 1),
];

/// The metadata of a block's kernel: its index, then the offsets of [`Block::handles`].
const METADATA: &str = "cruller_block";

/// Turns the kernels that clang has made of a unit's blocks into plain functions of that unit. No
/// other kernel takes a generic pointer.
pub fn demote_kernels(unit: &Module) {
    for kernel in unit.functions().filter(|it| it.is_kernel() && it.is_defined()) {
        if kernel
            .params()
            .next()
            .is_some_and(|it| matches!(it.ty().shape(), Shape::Pointer(GENERIC)))
        {
            kernel.make_callable();
            kernel.value().set_linkage(LLVMInternalLinkage);
        }
    }
}

/// What makes `kernel` a block, if it is one.
pub fn block_of(kernel: Function) -> Option<Block> {
    let mut numbers = kernel.metadata(METADATA).into_iter().map(|it| Some(it.as_int()? as u32));
    Some(Block { index: numbers.next()??, handles: numbers.collect::<Option<_>>()? })
}

/// Adds the kernels, and leaves no use of a function's address.
pub fn run(module: &mut Module) -> Result<(), Failure> {
    let mut text = String::new();
    let mut blocks = Vec::<(Function, _)>::new();
    for &(taker, place) in TAKERS {
        for call in module.calls_of(taker) {
            let Some(&[function, literal]) = call.args().get(place..place + 2) else { continue };
            let unknown = || Failure::program("a block is chosen at run time");
            let function = uncast(function).as_function().ok_or_else(unknown)?;
            let block = (function, literal_type(uncast(literal)).ok_or_else(unknown)?);
            let index = blocks.iter().position(|&it| it == block).unwrap_or(blocks.len());
            let kernel = Kernel::new(function, block.1, Layout::of(module));
            if index == blocks.len() {
                function.value().set_linkage(LLVMExternalLinkage);
                kernel.write(&mut text, index, blocks.iter().all(|it| it.0 != function));
                blocks.push(block);
            }
            call.set_operand_address(place, kernel.literal_bytes << 32 | index as u64);
        }
    }
    let captures_times = |function: Function| {
        unmangled(&function.name()).is_some_and(|it| it.0 == "capture_event_profiling_info")
    };
    if module.functions().any(captures_times) {
        let (body, literal_bytes) =
            (ledger::DELIVER_TIMES.into(), size_of::<ledger::Event>() as u64);
        let kernel = Kernel { body, literal_bytes, handles: Vec::new(), local_count: 0 };
        kernel.write(&mut text, blocks.len(), true);
    }
    // A literal starts with the address of its function, which clang calls directly.
    for function in module.functions() {
        function.nullify_address();
    }
    if text.is_empty() {
        return Ok(());
    }
    let kernels = Module::parse(module.context(), text.as_bytes());
    kernels.and_then(|kernels| module.link(kernels)).map_err(Failure::compiler)
}

fn uncast(mut pointer: Value) -> Value {
    while pointer.is(LLVMAddrSpaceCast) || pointer.is(LLVMBitCast) {
        pointer = pointer.operand(0);
    }
    pointer
}

/// The type of the variable that `literal` is. SPIR-V can have a null one, which has none.
fn literal_type(literal: Value<'_>) -> Option<Option<Type<'_>>> {
    match literal {
        _ if literal.is_zero() => Some(None),
        _ if literal.is(LLVMAlloca) => Some(Some(literal.allocated_type())),
        _ => literal.is_variable().then(|| Some(literal.variable_type())),
    }
}

/// The kernel of a block.
struct Kernel<'m> {
    /// The name of the function that it calls.
    body: String,
    literal_bytes: u64,
    /// The images and samplers in the literal, each with its offset.
    handles: Vec<(Type<'m>, u64)>,
    local_count: usize,
}

impl<'m> Kernel<'m> {
    fn new(body: Function, literal: Option<Type<'m>>, layout: Layout) -> Self {
        let mut handles = Vec::new();
        if let Some((literal, Shape::Struct(fields))) = literal.map(|it| (it, it.shape())) {
            for (index, field) in fields.into_iter().enumerate() {
                if matches!(handles::kind_of(field), Some(ArgKind::Image(_) | ArgKind::Sampler)) {
                    handles.push((field, layout.offset(literal, index)));
                }
            }
        }
        Self {
            body: body.name().into(),
            literal_bytes: literal.map_or(0, |it| layout.size(it)),
            handles,
            local_count: body.params().count().saturating_sub(1),
        }
    }

    /// Adds it to `text`, in LLVM's assembly language.
    fn write(&self, text: &mut String, index: usize, declares_body: bool) {
        // The names of a program's functions can have any bytes.
        let name =
            self.body.bytes().fold(String::new(), |name, byte| format!("{name}\\{byte:02x}"));
        let literal = format!("[{} x i8]", self.literal_bytes);
        let (mut params, mut offsets, mut stores, mut locals) = Default::default();
        let add = |to: &mut String, text: std::fmt::Arguments| _ = to.write_fmt(text);
        for (ty, offset) in &self.handles {
            add(&mut params, format_args!(", {ty} %handle{offset}"));
            add(&mut offsets, format_args!(", i32 {offset}"));
            add(
                &mut stores,
                format_args!(
                    "%field{offset} = getelementptr i8, ptr %copy, i64 {offset}
                     store {ty} %handle{offset}, ptr %field{offset}\n"
                ),
            );
        }
        for local in 0..self.local_count {
            add(&mut locals, format_args!(", ptr addrspace(3) %local{local}"));
        }
        if declares_body {
            add(
                text,
                format_args!("declare spir_func void @\"{name}\"(ptr addrspace(4){locals})\n"),
            );
        }
        add(
            text,
            format_args!(
                "define spir_kernel void @\"{name}.{index}\"(ptr byval({literal}) align 128 %literal\
                 {params}{locals}) !{METADATA} !{{i32 {index}{offsets}}} {{
                   %copy = alloca {literal}, align 128
                   call void @llvm.memcpy.p0.p0.i64(ptr align 128 %copy, ptr align 128 %literal, \
                                                    i64 {}, i1 false)
                   {stores}
                   %generic = addrspacecast ptr %copy to ptr addrspace(4)
                   call spir_func void @\"{name}\"(ptr addrspace(4) %generic{locals})
                   ret void
                 }}\n",
                self.literal_bytes
            ),
        );
    }
}

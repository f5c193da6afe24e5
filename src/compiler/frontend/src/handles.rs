//! OpenCL C's opaque types, which clang gives LLVM as types that only the target understands.

use cruller_binary::{Access, ArgKind, ImageDim, ImageType};
use cruller_llvm::sys::LLVMOpcode::LLVMICmp;
use cruller_llvm::{Function, Module, Shape, Type};

/// What an argument of type `ty` is, if that is an image, a sampler, a pipe or a queue.
pub fn kind_of(ty: Type) -> Option<ArgKind> {
    let text = matches!(ty.shape(), Shape::Opaque).then(|| ty.to_string())?;
    let inside = text.strip_prefix("target(\"spirv.")?.strip_suffix(')')?;
    let (name, operands) = inside.split_once('"')?;
    let numbers: Vec<usize> = operands.split(", ").filter_map(|it| it.parse().ok()).collect();
    let access = |code| [Access::Read, Access::Write, Access::ReadWrite].get(code).copied();
    // The numbers are the operands of SPIR-V's types.
    Some(match (name, &numbers[..]) {
        ("Sampler", []) => ArgKind::Sampler,
        ("Queue", []) => ArgKind::Queue,
        ("Pipe", &[code]) => ArgKind::Pipe(access(code)?),
        ("Image", &[dim, _, is_array, .., code]) => {
            let dim = match (dim, is_array) {
                (0, 0) => ImageDim::D1,
                (0, _) => ImageDim::D1Array,
                (1, 0) => ImageDim::D2,
                (1, _) => ImageDim::D2Array,
                (2, _) => ImageDim::D3,
                _ => ImageDim::D1Buffer,
            };
            ArgKind::Image(ImageType { dim, access: access(code)? })
        }
        _ => return None,
    })
}

/// Clang compares two queues or events as they are, which LLVM does not allow. This compares their
/// bits. It must precede every pass.
pub fn mend_comparisons(module: &Module) {
    for inst in Vec::from_iter(module.functions().flat_map(Function::instructions)) {
        if inst.is(LLVMICmp) && matches!(inst.operand(0).ty().shape(), Shape::Opaque) {
            let is_queue = kind_of(inst.operand(0).ty()) == Some(ArgKind::Queue);
            let name =
                if is_queue { c"__cruller_as_queue_bits" } else { c"__cruller_as_event_bits" };
            (0..2).for_each(|index| inst.pass_operand_through(index, name));
        }
    }
}

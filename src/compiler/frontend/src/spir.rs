//! SPIR 1.2, which is LLVM 3.2's bitcode, brought to the form that today's clang emits.
//!
//! LLVM's reader upgrades the instructions. What is left is the kernels' metadata, the names of
//! built-in functions and the type of events. Images stay pointers and samplers integers, since the
//! importer knows both by the metadata. Bitcode for `spir64` from a later clang is read too.

use cruller_llvm::{Context, Error, Function, Module, Shape};

use crate::{Failure, unmangled};

const EVENT: &str = "target(\"spirv.Event\")";

pub fn read<'c>(context: &'c Context, bitcode: &[u8]) -> Result<Module<'c>, Failure> {
    upgrade(context, bitcode)
        .map_err(|why| Failure::program(format!("the SPIR module is not valid: {why}")))
}

fn upgrade<'c>(context: &'c Context, bitcode: &[u8]) -> Result<Module<'c>, Error> {
    let mut module = Module::parse(context, bitcode)?;
    let triple = module.triple();
    if triple.split('-').next() != Some("spir64") {
        return Err(Error(format!("it is for '{triple}', and the device is spir64")));
    }
    module.strip_debug_info();
    // LLVM has since forbidden a call with a kernel's convention.
    for kernel in module.functions().filter(|function| function.is_kernel()) {
        kernel.calls().into_iter().for_each(|call| call.use_function_convention());
    }
    module.verify()?;
    attach_kernel_metadata(&module);
    let (mut adapters, mut renames) = (String::new(), Vec::new());
    for function in module.functions().filter(|function| !function.is_defined()) {
        let mut name = modern_name(&function.name());
        if is_old_copy(function) {
            let adapter = format!("{name}.adapted");
            adapters += &event_adapter(function, &adapter, &name);
            name = adapter;
        }
        renames.push((function.name().into_owned(), name));
    }
    for (old, new) in renames {
        module.rename_function(&old, &new);
    }
    module.link(Module::parse(context, adapters.as_bytes())?)?;
    Ok(module)
}

/// SPIR lists each kernel with nodes that start with their names.
fn attach_kernel_metadata(module: &Module) {
    for entry in module.named_metadata(c"opencl.kernels") {
        let mut members = entry.operands();
        let Some(kernel) = members.next().and_then(|first| first.as_function()) else { continue };
        for node in members {
            let mut members = node.operands();
            if let Some(name) = members.next().and_then(|first| first.as_string()) {
                kernel.set_metadata(&name, members);
            }
        }
    }
}

/// Clang 3.2 mangled `const` and `volatile` ahead of an address space, and now does so after it.
fn modern_name(old: &str) -> String {
    let mut name = old.to_owned();
    for qualifiers in ["VK", "V", "K"].into_iter().filter(|_| old.starts_with("_Z")) {
        for space in ["U3AS1", "U3AS2", "U3AS3"] {
            name = name.replace(&format!("P{qualifiers}{space}"), &format!("P{space}{qualifiers}"));
        }
    }
    without_scalar_alignment(&name).unwrap_or(name)
}

/// Clang 3.2 also had `vloada_half` and `vstorea_half` for scalars, where the `a` means nothing.
fn without_scalar_alignment(symbol: &str) -> Option<String> {
    let (name, parameters) = unmangled(symbol)?;
    let (verb, rest) = name.split_once("a_half")?;
    let is_scalar =
        matches!(verb, "vload" | "vstore") && (rest.is_empty() || rest.starts_with('_'));
    is_scalar.then(|| format!("_Z{}{verb}_half{rest}{parameters}", name.len() - 1))
}

/// Whether it is an asynchronous copy whose events, its result and last parameter, are pointers.
fn is_old_copy(function: Function) -> bool {
    function.name().ends_with("9ocl_event")
        && matches!(function.result().shape(), Shape::Pointer(_))
}

/// Defines `adapter`, which has the type of `old`, by means of libocl's function `name`.
fn event_adapter(old: Function, adapter: &str, name: &str) -> String {
    let mut types: Vec<_> = old.params().map(|param| param.ty().to_string()).collect();
    let (event, result) = (types.pop().unwrap_or_default(), old.result());
    let params: String =
        types.iter().zip(0..).map(|(ty, index)| format!("{ty} %p{index}, ")).collect();
    format!(
        "declare spir_func {EVENT} @\"{name}\"({params}{EVENT})
         define linkonce_odr spir_func {result} @\"{adapter}\"({params}{event} %event) {{
           call spir_func {EVENT} @\"{name}\"({params}{EVENT} zeroinitializer)
           ret {result} %event
         }}\n"
    )
}

#[cfg(test)]
mod tests {
    use super::modern_name;

    /// The old names are from the Khronos conformance suite's SPIR, and the new ones from clang 22.
    #[test]
    fn old_names_are_brought_up_to_date() {
        for (old, new) in [
            ("_Z7vload16mPKU3AS3f", "_Z7vload16mPU3AS3Kf"),
            ("_Z10atomic_addPVU3AS1ii", "_Z10atomic_addPU3AS1Vii"),
            ("_Z7vload16mPKc", "_Z7vload16mPKc"),
            ("_Z6vload4mPU3AS1Kf", "_Z6vload4mPU3AS1Kf"),
            ("_Z11vloada_halfmPKU3AS1Dh", "_Z10vload_halfmPU3AS1KDh"),
            ("_Z12vloada_half2mPKDh", "_Z12vloada_half2mPKDh"),
            ("myPKU3AS1", "myPKU3AS1"),
        ] {
            assert_eq!(modern_name(old), new);
        }
    }
}

//! From text to machine code, and the failures on the way.

use cruller_llvm::{Context, Module, OptLevel, TargetMachine};

const TWICE: &[u8] = b"define i32 @twice(i32 %x) { %y = add i32 %x, %x\n ret i32 %y }";

#[test]
fn text_becomes_an_object() {
    let context = Context::new();
    let mut module = Module::parse(&context, TWICE).unwrap();
    let machine = TargetMachine::new("x86-64-v3", "", OptLevel::Default).unwrap();
    machine.adopt(&mut module);
    module.run_passes("instcombine", Some(&machine)).unwrap();
    module.verify().unwrap();
    assert!(module.to_string().contains("shl i32 %x, 1"));
    assert!(machine.emit_object(&mut module).unwrap().starts_with(b"\x7fELF"));
}

#[test]
fn failures_are_errors_with_a_reason() {
    let context = Context::new();
    assert!(Module::parse(&context, b"define nonsense").is_err());
    assert!(Module::parse_lazily(&context, b"not bitcode!").is_err());
    let mut module = Module::parse(&context, TWICE).unwrap();
    assert!(module.run_passes("no-such-pass", None).unwrap_err().0.contains("no-such-pass"));
    let error = module.link(Module::parse(&context, TWICE).unwrap()).unwrap_err();
    assert!(error.0.contains("twice"), "{error}");
}

//! SPIR-V's instructions that OpenCL C does not lead to, against the specification's definitions.

use cruller_utests::Session;

use crate::{built, kernel_module, run};

/// Loads the buffer's two numbers as `%x` and `%y`.
const LOAD: &str = "%out1 = OpPtrAccessChain %int_pointer %out %1
                    %x = OpLoad %int %out
                    %y = OpLoad %int %out1";

const PAIRS: [[i32; 2]; 8] =
    [[7, 3], [-7, 3], [7, -3], [-7, -3], [6, -3], [0, 5], [i32::MAX, 2], [-1, i32::MIN + 1]];

/// Runs `code`, which makes `%a` and `%b` of `%x` and `%y`, on each of [`PAIRS`].
#[track_caller]
fn check(declarations: &str, code: &str, expected: impl Fn(i32, i32) -> [i32; 2]) {
    let code = format!("{LOAD}\n{code}\nOpStore %out %a\nOpStore %out1 %b");
    let cl = Session::new();
    let program = built(cl.il(&kernel_module("", declarations, &code)).unwrap());
    for [x, y] in PAIRS {
        assert_eq!(run(&cl, &program, &[x, y]), expected(x, y), "{x} and {y} in {code}");
    }
}

/// The remainder that has the sign of `y`.
fn modulus(x: i32, y: i32) -> i32 {
    (f64::from(x) - f64::from(y) * (f64::from(x) / f64::from(y)).floor()) as i32
}

#[test]
fn remainders_take_the_sign_of_either_operand() {
    check("", "%a = OpSMod %int %x %y\n%b = OpSRem %int %x %y", |x, y| [modulus(x, y), x % y]);
    let code = "%cx = OpSConvert %char %x
                %fx = OpConvertSToF %float %cx
                %cy = OpSConvert %char %y
                %fy = OpConvertSToF %float %cy
                %fa = OpFMod %float %fx %fy
                %fb = OpFRem %float %fx %fy
                %a = OpConvertFToS %int %fa
                %b = OpConvertFToS %int %fb";
    check("", code, |x, y| {
        let [x, y] = [x, y].map(|it| i32::from(it as i8));
        [modulus(x, y), x % y]
    });
}

#[test]
fn extended_arithmetic_gives_both_halves() {
    let unsigned = |n: i32| i64::from(n.cast_unsigned());
    type Whole<'a> = &'a dyn Fn(i32, i32) -> i64;
    let cases: [(&str, Whole); 4] = [
        ("IAddCarry", &|x, y| unsigned(x) + unsigned(y)),
        ("ISubBorrow", &|x, y| (unsigned(x) - unsigned(y)) & 0x1_ffff_ffff),
        ("UMulExtended", &|x, y| unsigned(x).wrapping_mul(unsigned(y))),
        ("SMulExtended", &|x, y| i64::from(x) * i64::from(y)),
    ];
    for (name, whole) in cases {
        let code = format!(
            "%r = Op{name} %halves %x %y
             %a = OpCompositeExtract %int %r 0
             %b = OpCompositeExtract %int %r 1"
        );
        check("%halves = OpTypeStruct %int %int", &code, |x, y| {
            [whole(x, y) as i32, (whole(x, y) >> 32) as i32]
        });
    }
}

#[test]
fn a_phi_takes_one_value_for_all_the_cases_of_a_switch() {
    let code = "%wide = OpSConvert %long %x
                OpSwitch %wide %other 7 %end 0xfffffffffffffff9 %end
                %other = OpLabel
                OpBranch %end
                %end = OpLabel
                %a = OpPhi %int %y %entry %2 %other
                %b = OpPhi %int %0 %other %1 %entry";
    check("", code, |x, y| if x.abs() == 7 { [y, 1] } else { [2, 0] });
}

#[test]
fn a_block_may_precede_the_one_that_dominates_it() {
    let code = "OpBranch %first
                %second = OpLabel
                %b = OpIAdd %int %a %y
                OpBranch %end
                %first = OpLabel
                %a = OpISub %int %x %y
                OpBranch %second
                %end = OpLabel";
    check("", code, |x, y| [x.wrapping_sub(y), x]);
}

#[test]
fn nested_members_are_replaced_and_copied_between_types() {
    let declarations = "%array = OpTypeArray %int2 %2
                        %inner = OpTypeStruct %char %array
                        %twin = OpTypeStruct %char %array
                        %null = OpConstantNull %inner";
    let code = "%one = OpCompositeInsert %inner %x %null 1 1 0
                %two = OpCompositeInsert %inner %y %one 1 1 1
                %copy = OpCopyLogical %twin %two
                %pair = OpCompositeExtract %int2 %copy 1 1
                %zeros = OpCompositeExtract %int2 %copy 1 0
                %mixed = OpVectorShuffle %int2 %zeros %pair 3 0xffffffff
                %a = OpCompositeExtract %int %mixed 0
                %b = OpCompositeExtract %int %copy 1 1 0";
    check(declarations, code, |x, y| [y, x]);
}

#[test]
fn constant_expressions_agree_with_instructions() {
    let cl = Session::new();
    let names = "IAdd ISub IMul UDiv SDiv UMod SRem SMod BitwiseAnd BitwiseOr BitwiseXor \
                 ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic \
                 IEqual INotEqual ULessThan ULessThanEqual UGreaterThan UGreaterThanEqual \
                 SLessThan SLessThanEqual SGreaterThan SGreaterThanEqual";
    let mut declarations = "%cx = OpSpecConstant %int 0\n%cy = OpSpecConstant %int 0\n".to_owned();
    let mut code = format!("{LOAD}\n");
    for (n, name) in names.split(' ').enumerate() {
        let is_test = name.contains("Than") || name.contains("Equal");
        let ty = if is_test { "%bool" } else { "%int" };
        let differ = if is_test { "OpLogicalNotEqual" } else { "OpINotEqual" };
        declarations += &format!(
            "%c{n} = OpSpecConstantOp {ty} {name} %cx %cy\n%place{n} = OpConstant %int {n}\n"
        );
        code += &format!(
            "%v{n} = Op{name} {ty} %x %y
             %d{n} = {differ} %bool %v{n} %c{n}
             %r{n} = OpSelect %int %d{n} %0 %1
             %p{n} = OpPtrAccessChain %int_pointer %out %place{n}
             OpStore %p{n} %r{n}\n"
        );
    }
    let annotations = "OpDecorate %cx SpecId 0\nOpDecorate %cy SpecId 1";
    let program = cl.il(&kernel_module(annotations, &declarations, &code)).unwrap();
    for [x, y] in [[-7, 3], [3, 3], [100, 31]] {
        assert_eq!([program.specialise(0, &x), program.specialise(1, &y)], [0; 2]);
        program.build("").unwrap();
        let mut contents = [0; 24];
        contents[..2].copy_from_slice(&[x, y]);
        assert_eq!(run(&cl, &program, &contents), [1; 24], "{x} and {y}");
    }
}

#[test]
fn a_built_in_variable_may_be_in_the_storage_class_of_old_translators() {
    let declarations = "%long3 = OpTypeVector %long 3
                        %whole = OpTypePointer UniformConstant %long3
                        %part = OpTypePointer UniformConstant %long
                        %sizes = OpVariable %whole UniformConstant";
    let code = "%axis = OpLoad %int %out
                %place = OpAccessChain %part %sizes %axis
                %size = OpLoad %long %place
                %narrow = OpUConvert %int %size
                OpStore %out %narrow";
    let module = kernel_module("OpDecorate %sizes BuiltIn GlobalSize", declarations, code);
    let cl = Session::new();
    assert_eq!(run(&cl, &built(cl.il(&module).unwrap()), &[2]), [1]);
}

#[test]
fn a_workgroup_variable_may_start_as_zeros() {
    const WORDS: usize = 300;
    let module = |contents: &str| {
        let declarations = format!(
            "%count = OpConstant %int {WORDS}
             %words = OpTypeArray %int %count
             %whole = OpTypePointer Workgroup %words
             %part = OpTypePointer Workgroup %int
             %zeros = OpConstantNull %words
             %array = OpVariable %whole Workgroup %zeros
             %single = OpVariable %part Workgroup {contents}
             %row = OpConstant %long 10
             %long3 = OpTypeVector %long 3
             %input = OpTypePointer Input %long3
             %ids = OpVariable %input Input"
        );
        // Each work-item takes the word that its number names, and leaves that number there.
        let code = "%id3 = OpLoad %long3 %ids
                    %x = OpCompositeExtract %long %id3 0
                    %y = OpCompositeExtract %long %id3 1
                    %before = OpIMul %long %y %row
                    %id = OpIAdd %long %before %x
                    %mine = OpPtrAccessChain %int_pointer %out %id
                    %index = OpLoad %int %mine
                    %word = OpAccessChain %part %array %index
                    %found = OpLoad %int %word
                    %other = OpLoad %int %single Volatile
                    OpStore %word %index
                    OpStore %mine %found";
        kernel_module("OpDecorate %ids BuiltIn GlobalInvocationId", &declarations, code)
    };
    let cl = Session::new();
    let kernel = built(cl.il(&module("")).unwrap()).kernel("k");
    for _ in 0..2 {
        let numbers = cl.buffer(&Vec::from_iter((0..600).map(|id| (299 + 7 * id) % WORDS as i32)));
        kernel.run(&[&numbers], &[10, 60], Some(&[5, 3]));
        assert_eq!(numbers.read(), [0; 600]);
    }
    let log = cl.il(&module("%count")).unwrap().build("").unwrap_err().log;
    assert!(log.contains("a local variable that starts as anything but zeros"), "{log}");
}

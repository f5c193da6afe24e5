//! SPIR-V for the optional features: groups, generic pointers, atomics, halves and bit operations.

use cruller_utests::offline::assemble_spirv;
use cruller_utests::{Session, sys};

use crate::{built, kernel_text};

/// The work-items of the only group, which make one short sub-group on any device.
const ITEMS: usize = 7;

const HEADER: &str = "
    OpCapability BitInstructions
    OpCapability DotProduct
    OpCapability DotProductInput4x8BitPacked
    OpCapability GenericPointer
    OpCapability Groups
    OpCapability GroupNonUniformArithmetic
    OpCapability GroupNonUniformBallot
    OpCapability GroupNonUniformClustered
    OpCapability GroupNonUniformRotateKHR
    OpCapability GroupNonUniformShuffle
    OpCapability GroupNonUniformShuffleRelative
    OpCapability GroupNonUniformVote";

const ANNOTATIONS: &str = "OpDecorate %lane_variable BuiltIn SubgroupLocalInvocationId
                           OpDecorate %below_variable BuiltIn SubgroupLtMask";

const DECLARATIONS: &str = "
    %half = OpTypeFloat 16
    %int4 = OpTypeVector %int 4
    %input = OpTypePointer Input %int
    %input4 = OpTypePointer Input %int4
    %generic = OpTypePointer Generic %int
    %local = OpTypePointer Workgroup %int
    %lane_variable = OpVariable %input Input
    %below_variable = OpVariable %input4 Input
    %counter = OpVariable %local Workgroup
    %group = OpConstant %int 2
    %sub = OpConstant %int 3
    %4 = OpConstant %int 4
    %half2048 = OpConstant %half 2048
    %long4 = OpConstant %long 4
    %ordered = OpConstant %int 0x110
    %bytes = OpConstant %int 0xff020304
    %most = OpConstant %int 0x7fffffff";

const INPUT: [i32; ITEMS] = [5, -3, 8, 8, -20, 1, 7];

/// Code that makes `%r` from the work-item's `%x`, and what that is for a work-item's index.
type Case = (&'static str, fn(usize) -> i32);

#[track_caller]
fn check(cases: &[Case]) {
    let mut code = "%lane = OpLoad %int %lane_variable
                    %place0 = OpPtrAccessChain %int_pointer %out %lane
                    %x = OpLoad %int %place0
                    %positive = OpSGreaterThan %bool %x %0\n"
        .to_owned();
    for (n, (case, _)) in cases.iter().enumerate() {
        let case = case.replace("%r", &format!("%r{n}")).replace("%t", &format!("%t{n}"));
        let next = n + 1;
        code += &format!(
            "{case}\n%place{next} = OpPtrAccessChain %int_pointer %place{n} %items
             OpStore %place{next} %r{n}\n"
        );
    }
    let declarations = format!("{DECLARATIONS}\n%items = OpConstant %int {ITEMS}");
    let text = format!("{HEADER}\n{}", kernel_text(ANNOTATIONS, &declarations, &code));
    let cl = Session::new();
    let program = built(cl.il(&assemble_spirv(&text, "1.6")).unwrap());
    let buffer = cl.buffer(&vec![INPUT; cases.len() + 1]);
    program.kernel("k").run(&[&buffer], &[ITEMS], Some(&[ITEMS]));
    for (got, (case, expected)) in buffer.read()[1..].iter().zip(cases) {
        assert_eq!(*got, std::array::from_fn(expected), "{case}");
    }
}

#[test]
fn groups_reduce_scan_and_vote() {
    check(&[
        ("%r = OpGroupIAdd %int %group ExclusiveScan %x", |i| INPUT[..i].iter().sum()),
        ("%r = OpGroupSMin %int %sub Reduce %x", |_| -20),
        ("%r = OpGroupUMax %int %sub Reduce %x", |_| -3),
        ("%r = OpGroupBroadcast %int %group %x %long4", |_| INPUT[4]),
        ("%t = OpGroupAny %bool %group %positive\n%r = OpSelect %int %t %1 %0", |_| 1),
        ("%t = OpGroupNonUniformAllEqual %bool %sub %x\n%r = OpSelect %int %t %1 %0", |_| 0),
        ("%t = OpGroupNonUniformElect %bool %sub\n%r = OpSelect %int %t %1 %0", |i| {
            (i == 0).into()
        }),
        ("%r = OpGroupNonUniformIMul %int %sub InclusiveScan %x", |i| INPUT[..=i].iter().product()),
        ("%r = OpGroupNonUniformSMax %int %sub ClusteredReduce %x %4", |i| [8, 7][i / 4]),
        (
            "%t = OpGroupNonUniformLogicalAnd %bool %sub InclusiveScan %positive
             %r = OpSelect %int %t %1 %0",
            |i| (i == 0).into(),
        ),
        (
            "%t = OpGroupNonUniformBallot %int4 %sub %positive
             %r = OpGroupNonUniformBallotBitCount %int %sub ExclusiveScan %t",
            |i| INPUT[..i].iter().filter(|&&x| x > 0).count() as i32,
        ),
        ("%t = OpLoad %int4 %below_variable\n%r = OpCompositeExtract %int %t 0", |i| (1 << i) - 1),
        ("%t = OpUDiv %int %lane %2\n%r = OpGroupNonUniformShuffle %int %sub %x %t", |i| {
            INPUT[i / 2]
        }),
        ("%r = OpGroupNonUniformRotateKHR %int %sub %x %2 %2", |i| INPUT[i]),
    ]);
}

#[test]
fn bits_are_moved_and_multiplied() {
    fn bytes(x: i32) -> [i32; 4] {
        x.to_le_bytes().map(|byte| byte.cast_signed().into())
    }
    fn dot(i: usize, other: [i32; 4]) -> i32 {
        bytes(INPUT[i]).into_iter().zip(other).map(|(x, y)| x * y).sum()
    }
    check(&[
        ("%r = OpBitFieldSExtract %int %x %1 %sub", |i| INPUT[i] << 28 >> 29),
        ("%r = OpBitFieldUExtract %int %x %1 %sub", |i| INPUT[i] >> 1 & 7),
        ("%r = OpBitFieldInsert %int %x %1 %2 %2", |i| INPUT[i] & !12 | 4),
        ("%r = OpSUDot %int %x %bytes PackedVectorFormat4x8Bit", |i| dot(i, [4, 3, 2, 255])),
        ("%r = OpSDotAccSat %int %x %bytes %most PackedVectorFormat4x8Bit", |i| {
            dot(i, [4, 3, 2, -1]).saturating_add(i32::MAX)
        }),
    ]);
}

#[test]
fn generic_pointers_take_ordered_atomics_and_tell_their_space() {
    check(&[
        (
            "%ta = OpPtrCastToGeneric %generic %counter
             OpAtomicStore %ta %group %ordered %0
             OpControlBarrier %sub %sub %ordered
             %tb = OpAtomicIAdd %int %ta %group %ordered %x
             OpControlBarrier %group %group %ordered
             %r = OpAtomicLoad %int %ta %group %ordered",
            |_| INPUT.iter().sum(),
        ),
        (
            "%ta = OpPtrCastToGeneric %generic %counter
             %tb = OpPtrCastToGeneric %generic %out
             %t = OpSelect %generic %positive %ta %tb
             %r = OpGenericPtrMemSemantics %int %t",
            |i| if INPUT[i] > 0 { 0x100 } else { 0x200 },
        ),
        (
            "%ta = OpPtrCastToGeneric %generic %counter
             %tb = OpGenericCastToPtrExplicit %int_pointer %ta CrossWorkgroup
             %tc = OpBitcast %int2 %tb
             %r = OpCompositeExtract %int %tc 1",
            |_| 0,
        ),
    ]);
}

#[test]
fn halves_are_rounded() {
    if Session::new().device_text(sys::CL_DEVICE_EXTENSIONS).contains("cl_khr_fp16") {
        // From 2048 on, halves are 2 apart.
        let code = "%ta = OpConvertSToF %half %lane
                    %tb = OpFAdd %half %ta %half2048
                    %r = OpConvertFToS %int %tb";
        check(&[(code, |i| 2048 + [0, 0, 2, 4, 4, 4, 6][i])]);
    }
}

//! What is recorded as exercised.

use std::fs;

use super::*;
use crate::coverage::Coverage;

/// The forms that `launch` adds to `record`.
fn added_by(launch: &Launch, record: &NamedTempFile) -> Vec<String> {
    let before = fs::read_to_string(record).unwrap().lines().count();
    let gpu = Gpu::new("skl", |config| {
        config.report.coverage = Coverage::new(record.path().into(), config.device.platform);
    });
    assert_eq!(launch.run_on(&gpu).1, "");
    let form = |line: &str| line.strip_prefix("skl ").unwrap().to_owned();
    fs::read_to_string(record).unwrap().lines().skip(before).map(form).collect()
}

#[test]
fn each_kind_of_form_is_recorded_once() {
    let (launch, record) = (storing(&[set(11, Imm::UD(7))]), NamedTempFile::new().unwrap());
    let forms = added_by(&launch, &record);
    for expected in [
        "opcode shl",
        "types shl ud <- uw uw",
        "region (8) <1>:32 <- <4;4,1>:16",
        "immediate uv",
        "message Untyped direction=Write space=A32(Stateless) simd=Simd8 channels=ChannelMask(1)",
        "message EndOfThread",
        "command GPGPU_WALKER",
        "state GPGPU_WALKER simd_size=Simd8",
        "state MEDIA_VFE_STATE max_threads=168",
        "state INTERFACE_DESCRIPTOR_DATA kernel_start>1",
        "state register 0x7034=0x60000321",
    ] {
        assert_eq!(forms.iter().filter(|form| *form == expected).count(), 1, "{expected}");
    }
    assert_eq!(added_by(&launch, &record), [""; 0]);
}

#[test]
fn an_instruction_that_no_channel_executes_is_not_exercised() {
    let record = NamedTempFile::new().unwrap();
    let xor = simd8(AluOp::Xor, dst(11, Type::UD), &[src(10, Type::UD), Imm::UD(1).into()]);
    let with_flag = |bits| {
        let flag = Dst::new(Flag::F0_0.place(), Type::UW, 1);
        let set_flag = simd8(AluOp::Mov, flag, &[Imm::UW(bits).into()]);
        storing(&[
            set(11, Imm::UD(7)),
            Inst { exec_size: ExecSize::Simd1, ..set_flag },
            Inst { predicate: Some(Predicate::new(Flag::F0_0)), ..xor },
        ])
    };
    assert!(!added_by(&with_flag(0), &record).contains(&"opcode xor".into()));
    assert!(added_by(&with_flag(1), &record).contains(&"opcode xor".into()));
}

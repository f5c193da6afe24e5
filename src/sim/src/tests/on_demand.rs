//! Faults, machines and defects that a user asks for.

use cruller_hw::state::SlmSize;
use cruller_sim_options::Defect;

use super::*;

fn faulty(faults: &[&str]) -> Gpu {
    Gpu::new("skl", |config| {
        config.injections = faults.iter().map(|fault| fault.parse().unwrap()).collect();
    })
}

/// Has the GPU store 1, and returns what is then in memory.
fn store(gpu: &Gpu) -> Result<u32, Errno> {
    let command = MiStoreDataImm { address: DATA, data: 1, ..Default::default() };
    let (data, batch) = (gpu.create(), gpu.batch(&[dwords(command)]));
    gpu.submit(&mut [pinned(data, DATA), movable(batch)])?;
    Ok(gpu.read(data)[0])
}

/// The name and the description of the kernel driver.
fn version(gpu: &Gpu) -> [String; 2] {
    let mut texts = [[0u8; 80]; 3];
    let room =
        |text: &mut [u8; 80]| uapi::UserString { length: 80, address: text.as_mut_ptr() as _ };
    let args = uapi::Version { numbers: [0; 4], strings: texts.each_mut().map(room) };
    let strings = gpu.ioctl(number::VERSION, args).unwrap().strings;
    [0, 2].map(|at| String::from_utf8(texts[at][..strings[at].length as usize].into()).unwrap())
}

#[test]
fn chosen_calls_fail_and_do_nothing() {
    let gpu = faulty(&["execbuffer2:EINTR@2", "execbuffer2:ENOSPC@4-5"]);
    let [interrupted, full] = [libc::EINTR, libc::ENOSPC].map(|errno| Err(Errno(errno)));
    assert_eq!([(); 6].map(|()| store(&gpu)), [Ok(1), interrupted, Ok(1), full, full, Ok(1)]);

    let gpu = faulty(&["any:ENOMEM@/2"]);
    let args = uapi::Create { size: 4096, ..Default::default() };
    let handles = [(); 3].map(|()| gpu.ioctl(number::CREATE, args).map(|args| args.handle));
    assert_eq!(handles, [Ok(1), Err(Errno(libc::ENOMEM)), Ok(2)]);
}

#[test]
fn a_chosen_batch_hangs_and_is_no_finding() {
    let gpu = faulty(&["hang@2"]);
    assert_eq!([(); 3].map(|()| store(&gpu)), [Ok(1), Ok(0), Ok(1)]);
    assert_eq!((gpu.hangs(), gpu.findings()), (1, String::new()));
}

#[test]
fn a_banned_context_refuses_work() {
    let gpu = faulty(&["ban"]);
    assert_eq!([(); 2].map(|()| store(&gpu)), [Ok(0), Err(Errno(libc::EIO))]);
}

#[test]
fn another_kernel_driver_only_names_itself() {
    let gpu = Gpu::new("skl", |config| config.vary(&Variant::Driver("xe".into())).unwrap());
    assert_eq!(version(&gpu)[0], "xe");
    let created = gpu.ioctl(number::CREATE, uapi::Create { size: 4096, ..Default::default() });
    assert_eq!(created.map(drop), Err(Errno(libc::EINVAL)));
}

#[test]
fn only_a_part_that_can_be_fused_loses_eus() {
    let fused = |name, eus| Config::new(model(name)).vary(&Variant::Eus(eus));
    assert_eq!(fused("chv", 12), Ok(()));
    for (name, eus) in [("chv", 18), ("chv", 13), ("chv", 0), ("ivb", 12)] {
        assert!(fused(name, eus).is_err(), "{name} {eus}");
    }
}

#[test]
fn a_defect_gives_wrong_results_and_no_finding() {
    let [write, read] = [Direction::Write, Direction::Read].map(|way| untyped(way, Surface::Slm));
    let mut local = storing(&[set(11, Imm::UD(7)), write, read]);
    local.descriptor.shared_local_memory_size = SlmSize::K1;
    let to_double =
        |reg, value: f32| simd8(AluOp::Mov, dst(reg, Type::DF), &[Imm::F(value.to_bits()).into()]);
    let sum = simd8(AluOp::Add, dst(11, Type::DF), &[src(20, Type::DF), src(22, Type::DF)]);
    let doubles = storing(&[to_double(20, 3.0), to_double(22, 4.0), sum]);
    let high = |value: f64| (value.to_bits() >> 32) as u32;

    for (defects, note) in [
        (vec![], ""),
        (vec![Defect::Slm], ", bad slm"),
        (vec![Defect::Fp64], ", bad fp64"),
        (vec![Defect::Slm, Defect::Fp64], ", bad slm+fp64"),
    ] {
        let gpu = Gpu::new("skl", |config| config.defects = defects.clone());
        assert_eq!(local.run_on(&gpu).0[1] != 7, defects.contains(&Defect::Slm));
        assert_eq!(doubles.run_on(&gpu).0[1] != high(7.0), defects.contains(&Defect::Fp64));
        assert_eq!(gpu.findings(), "");
        assert_eq!(version(&gpu)[1], format!("Cruller simulator{note}"));
    }
}

//! The behaviour of i915 that drivers depend on.

use super::*;

const INVALID: Result<(), Errno> = Err(Errno(libc::EINVAL));

fn patient_gpu() -> Gpu {
    Gpu::new("skl", |config| config.hang_cycles *= 600_000)
}

fn batch(gpu: &Gpu, commands: &[Vec<u32>]) -> u32 {
    let handle = gpu.create();
    gpu.write(handle, 0, &[commands.concat(), dwords(MiBatchBufferEnd {})].concat());
    handle
}

#[test]
fn objects_move_and_relocations_follow_them() {
    let gpu = patient_gpu();
    let store = dwords(MiStoreDataImm { data: 42, ..Default::default() });
    let (target, batch) = (gpu.create(), batch(&gpu, &[store]));
    let mut relocation = uapi::Relocation { target, offset: 4, ..Default::default() };
    let mut addresses = Vec::new();
    for delta in [0, 4] {
        relocation.delta = delta;
        let relocations = &raw mut relocation as u64;
        let mut objects = [
            movable(target),
            uapi::ExecObject { relocation_count: 1, relocations, ..movable(batch) },
        ];
        gpu.submit(&mut objects).unwrap();
        assert_eq!(relocation.presumed_offset, objects[0].offset);
        addresses.push(objects[0].offset);
    }
    assert_ne!(addresses[0], addresses[1]);
    assert_eq!((&gpu.read(target)[..3], gpu.findings()), (&[42, 42, 0][..], String::new()));
}

#[test]
fn a_submission_returns_before_its_batch_ends() {
    let gpu = patient_gpu();
    let flag = gpu.create();
    let map = uapi::Mmap { handle: flag, size: 4096, ..Default::default() };
    let mapped = gpu.ioctl(number::MMAP, map).unwrap().address as *mut u32;
    let compare = SemaphoreCompare::Equal;
    let wait =
        MiSemaphoreWait { compare, polling: true, data: 1, address: DATA, use_global_gtt: false };
    gpu.submit(&mut [pinned(flag, DATA), movable(batch(&gpu, &[dwords(wait)]))]).unwrap();
    let poll = uapi::Wait { handle: flag, flags: 0, timeout_ns: 0 };
    assert_eq!(gpu.ioctl(number::WAIT, poll).map(drop), Err(Errno(libc::ETIME)));
    // SAFETY: the page is mapped.
    unsafe { mapped.write_volatile(1) };
    assert_eq!((gpu.read(flag)[0], gpu.findings()), (1, String::new()));
}

#[test]
fn bad_addresses_are_refused() {
    let gpu = patient_gpu();
    let (other, batch) = (gpu.create(), batch(&gpu, &[]));
    let high = |offset| uapi::ExecObject {
        flags: uapi::OBJECT_PINNED | uapi::OBJECT_48_BIT,
        ..pinned(batch, offset)
    };
    assert_eq!(gpu.submit(&mut [pinned(batch, 64)]), INVALID);
    assert_eq!(gpu.submit(&mut [pinned(batch, 1 << 32)]), INVALID);
    assert_eq!(gpu.submit(&mut [high(1 << 47)]), INVALID);
    assert_eq!(gpu.submit(&mut [high(!0 << 47)]), Ok(()));
    assert_eq!(
        gpu.submit(&mut [pinned(other, 4096), pinned(batch, 8192)]),
        Err(Errno(libc::ENOSPC))
    );

    let wrap = |address| {
        gpu.ioctl(number::USERPTR, uapi::Userptr { address, size: 4096, ..Default::default() })
    };
    assert_eq!(wrap(4097).map(drop), INVALID);
    let unmapped = wrap(4096).unwrap().handle;
    assert_eq!(gpu.submit(&mut [movable(unmapped), movable(batch)]), Err(Errno(libc::EFAULT)));
}

#[test]
fn resets_are_counted_and_lead_to_a_ban() {
    let gpu = patient_gpu();
    let unknown = batch(&gpu, &[vec![0x7FFF_0000, 0]]);
    for resets in 1..=3 {
        gpu.submit(&mut [movable(unknown)]).unwrap();
        gpu.read(unknown);
        let stats = gpu.ioctl(number::GET_RESET_STATS, uapi::ResetStats::default()).unwrap();
        assert_eq!(stats.batch_active, resets);
    }
    assert_eq!(gpu.submit(&mut [movable(unknown)]), Err(Errno(libc::EIO)));
}

#[test]
fn a_gtt_map_shows_tiles_as_rows() {
    let gpu = patient_gpu();
    let handle = gpu.create();
    gpu.ioctl(number::SET_TILING, uapi::SetTiling { handle, mode: 2, stride: 256, swizzle: 0 })
        .unwrap();
    let offset = gpu.ioctl(number::MMAP_OFFSET, uapi::MmapOffset { handle, ..Default::default() });
    // SAFETY: the map has no fixed address, and is a page long.
    unsafe {
        let rows =
            gpu.client.mmap(offset.unwrap().offset, 4096, libc::PROT_READ | libc::PROT_WRITE, None);
        rows.unwrap().cast::<u32>().add((256 + 16) / 4).write(9);
    }
    // Byte 16 of row 1 is the second oword of a Y tile's second column.
    assert_eq!(gpu.read(handle)[(512 + 16) / 4], 9);
}

#[test]
fn the_render_node_is_reached_through_libc() {
    use std::os::unix::fs::FileTypeExt;
    let names = std::fs::read_dir("/dev/dri").unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(names.collect::<Vec<_>>(), ["renderD128", "by-path"]);
    let node = std::fs::File::open("/dev/dri/renderD128").unwrap();
    assert!(node.metadata().unwrap().file_type().is_char_device());
    let vendor = std::fs::read_to_string("/sys/class/drm/renderD128/device/vendor").unwrap();
    assert_eq!(vendor, "0x8086\n");
}

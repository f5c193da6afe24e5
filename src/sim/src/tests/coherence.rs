//! What each kind of CPU map shows of an object.

use super::*;

const WRITE_COMBINED: u64 = 1;

/// A map of a whole object.
struct Map(*mut u32);

impl Map {
    fn new(gpu: &Gpu, handle: u32, flags: u64) -> Self {
        let args = uapi::MmapOffset { handle, flags, ..Default::default() };
        let offset = gpu.ioctl(number::MMAP_OFFSET, args).unwrap().offset;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the map has no fixed address.
        Self(
            unsafe { gpu.client.mmap(offset, OBJECT_BYTES as usize, access, None) }.unwrap().cast(),
        )
    }

    fn at(&self, byte: usize) -> *mut u32 {
        assert!(byte < OBJECT_BYTES as usize);
        self.0.wrapping_add(byte / 4)
    }

    fn get(&self, byte: usize) -> u32 {
        // SAFETY: the dword is mapped.
        unsafe { self.at(byte).read_volatile() }
    }

    fn set(&self, byte: usize, value: u32) {
        // SAFETY: the dword is mapped.
        unsafe { self.at(byte).write_volatile(value) }
    }
}

fn set_domain(gpu: &Gpu, handle: u32, domain: u32) {
    let args = uapi::SetDomain { handle, read_domains: domain, write_domain: domain };
    gpu.ioctl(number::SET_DOMAIN, args).unwrap();
}

/// Has the GPU copy an object's first dword to byte 64, and waits for it.
fn copy_on_gpu(gpu: &Gpu, handle: u32, flags: u64) {
    let (register, use_global_gtt) = (reg::GPGPU_DISPATCHDIM[0], false);
    let load = MiLoadRegisterMem { register, address: DATA, use_global_gtt };
    let store = MiStoreRegisterMem { register, address: DATA + 64, use_global_gtt };
    let batch = gpu.batch(&[load.pack(gpu.generation), store.pack(gpu.generation)]);
    let object = uapi::ExecObject { flags: flags | uapi::OBJECT_PINNED, ..pinned(handle, DATA) };
    gpu.submit(&mut [object, movable(batch)]).unwrap();
    gpu.read(batch);
    assert_eq!(gpu.findings(), "");
}

/// Sends 5 to the GPU and back through a map, of an object that the GPU has used before. Returns
/// what the GPU saw, and what came back.
fn round_trip(name: &str, kind: u64, is_snooped: bool, sets_domain: [bool; 2]) -> [u32; 2] {
    let gpu = Gpu::new(name, |_| {});
    let handle = gpu.create();
    if is_snooped {
        gpu.ioctl(number::SET_CACHING, uapi::Pair { id: handle, value: 1 }).unwrap();
    }
    let map = Map::new(&gpu, handle, kind);
    copy_on_gpu(&gpu, handle, uapi::OBJECT_WRITE);
    if sets_domain[0] {
        set_domain(&gpu, handle, uapi::DOMAIN_CPU);
    }
    map.set(0, 5);
    copy_on_gpu(&gpu, handle, uapi::OBJECT_WRITE);
    let seen = Map::new(&gpu, handle, WRITE_COMBINED).get(64);
    if sets_domain[1] {
        set_domain(&gpu, handle, uapi::DOMAIN_CPU);
    }
    [seen, map.get(64)]
}

#[test]
fn trap_12_cached_maps_are_not_coherent_without_an_llc() {
    let cached = uapi::MAP_WRITE_BACK;
    for name in ["byt", "chv", "bxt", "glk"] {
        assert_eq!(round_trip(name, cached, false, [false, true]), [0, 0]);
        assert_eq!(round_trip(name, cached, false, [true, false]), [5, 0]);
        assert_eq!(round_trip(name, cached, false, [true, true]), [5, 5]);
        assert_eq!(round_trip(name, cached, true, [false, false]), [5, 5]);
        assert_eq!(round_trip(name, WRITE_COMBINED, false, [false, false]), [5, 5]);
    }
    assert_eq!(round_trip("ivb", cached, false, [false, false]), [5, 5]);
}

#[test]
fn trap_12_set_domain_knows_only_of_declared_writes() {
    for (flags, expected) in [(0, 0), (uapi::OBJECT_WRITE, 5)] {
        let gpu = Gpu::new("bxt", |_| {});
        let handle = gpu.create();
        let map = Map::new(&gpu, handle, uapi::MAP_WRITE_BACK);
        map.set(0, 5);
        copy_on_gpu(&gpu, handle, flags);
        set_domain(&gpu, handle, uapi::DOMAIN_CPU);
        assert_eq!(map.get(64), expected);
    }
}

#[test]
fn trap_12_writes_through_the_gtt_arrive_late() {
    let gpu = Gpu::new("chv", |_| {});
    let handle = gpu.create();
    let [gtt, direct] = [uapi::MAP_GTT, WRITE_COMBINED].map(|kind| Map::new(&gpu, handle, kind));
    gtt.set(0, 5);
    assert_eq!(direct.get(0), 0);
    set_domain(&gpu, handle, uapi::DOMAIN_WC);
    assert_eq!(direct.get(0), 5);
}

#[test]
fn trap_13_tiles_may_be_swizzled_in_bit_6() {
    // i915's number for the tiling, a byte of the GTT map, its place in the tiles, and i915's
    // number for the swizzle that flips bit 6 of that.
    let cases = [(1, 512, 512, 2), (1, 1024, 1024, 2), (2, 512 + 16, 512 + 16, 1)];
    for (name, variant, swizzles) in [
        ("ivb", None, true),
        ("hsw", None, true),
        ("hsw", Some(Variant::NoSwizzle), false),
        ("byt", None, false),
        ("bdw", None, false),
    ] {
        for (mode, linear, tiled, swizzle) in cases {
            let gpu =
                Gpu::new(name, |config| variant.iter().for_each(|it| config.vary(it).unwrap()));
            let handle = gpu.create();
            // libdrm keeps an object's map while it reuses the object with other tilings.
            let map = Map::new(&gpu, handle, uapi::MAP_GTT);
            let args = uapi::SetTiling { handle, mode, stride: 512, swizzle: 0 };
            let reported = gpu.ioctl(number::SET_TILING, args).unwrap().swizzle;
            assert_eq!(reported, if swizzles { swizzle } else { 0 });
            map.set(linear, 9);
            let data = gpu.read(handle);
            let found = [tiled, tiled ^ 64].map(|byte| data[byte / 4]);
            assert_eq!(found, if swizzles { [0, 9] } else { [9, 0] }, "{name} {mode}");
        }
    }
}

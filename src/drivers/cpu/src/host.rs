//! The processor, and the settings that change how it is used.

use std::arch::x86_64::__cpuid;
use std::{env, fs, thread};

use cruller_binary::{CpuTarget, ImageFormat, Isa};
use cruller_core::driver::{Caps, DeviceKind, FloatCaps, ImageCaps, usable_memory};

/// The most work-items in a group.
pub const MAX_GROUP_SIZE: usize = 4096;

/// When a launch gets code of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Specialise {
    /// When that is likely to pay.
    Auto,
    /// For every launch, which fails if the compiler does.
    Always,
    Never,
}

/// What the driver needs to know of the machine.
#[derive(Clone, Copy, Debug)]
pub struct Host {
    pub target: CpuTarget,
    /// The threads that run a launch, the caller's included.
    pub threads: usize,
    pub specialise: Specialise,
    /// The size of the last cache, or 0.
    pub cache_bytes: u64,
    vendor: Vendor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Vendor {
    Intel,
    Amd,
    Other,
}

impl Host {
    /// Looks at the processor and the environment. An error describes a bad variable.
    pub fn detect() -> Result<Self, String> {
        let levels =
            [("sse2", CpuTarget::Sse2), ("avx2", CpuTarget::Avx2), ("avx512", CpuTarget::Avx512)];
        let policies = [
            ("auto", Specialise::Auto),
            ("always", Specialise::Always),
            ("never", Specialise::Never),
        ];
        let limit = setting("CRULLER_CPU_LEVEL", &levels)?.unwrap_or(CpuTarget::Avx512);
        let caches = [libc::_SC_LEVEL3_CACHE_SIZE, libc::_SC_LEVEL2_CACHE_SIZE];
        Ok(Self {
            cache_bytes: caches.into_iter().map(sysconf).find(|&size| size > 0).unwrap_or(0),
            target: best_target().min(limit),
            threads: cores(),
            specialise: setting("CRULLER_CPU_SPECIALISE", &policies)?.unwrap_or(Specialise::Auto),
            vendor: match vendor_string().as_str() {
                "GenuineIntel" => Vendor::Intel,
                "AuthenticAMD" => Vendor::Amd,
                _ => Vendor::Other,
            },
        })
    }

    /// Whether gather instructions beat separate loads. They do from AMD's Zen 3 on, and on Intel's
    /// cores unless microcode slows them down against Gather Data Sampling.
    pub fn has_fast_gather(&self) -> bool {
        const ZEN_3_FAMILY: u32 = 0x19;
        let version = __cpuid(1).eax;
        match self.vendor {
            Vendor::Amd => (version >> 8 & 0xF) + (version >> 20 & 0xFF) >= ZEN_3_FAMILY,
            Vendor::Intel => read("/sys/devices/system/cpu/vulnerabilities/gather_data_sampling")
                .is_some_and(|state| state == "Not affected"),
            Vendor::Other => false,
        }
    }

    /// The device's capabilities.
    pub fn caps(&self) -> Caps {
        let (vendor, vendor_id) = match self.vendor {
            Vendor::Intel => ("Intel(R) Corporation".to_owned(), 0x8086),
            Vendor::Amd => ("Advanced Micro Devices, Inc.".to_owned(), 0x1022),
            Vendor::Other => (vendor_string(), 0),
        };
        let memory = usable_memory();
        Caps {
            kind: DeviceKind::Cpu,
            name: brand_string(),
            vendor,
            vendor_id,
            target: Isa::Cpu(self.target).into(),
            compute_units: self.threads as u32,
            clock_mhz: clock_mhz().unwrap_or(0),
            max_group_size: MAX_GROUP_SIZE,
            max_global_size: u64::MAX,
            global_bytes: memory,
            max_alloc_bytes: memory / 2,
            cache_bytes: self.cache_bytes,
            local_bytes: 256 << 10,
            float: FloatCaps { denormals: true, correctly_rounded_divide_sqrt: true },
            images: ImageCaps {
                read_formats: ImageFormat::all().collect(),
                write_formats: ImageFormat::all().filter(|it| it.is_writable()).collect(),
                max_2d: 16384,
                max_3d: 2048,
                max_layers: 2048,
                max_buffer_texels: 1 << 27,
                max_row_pitch: u32::MAX as usize,
                row_pitch_align: 1,
                slice_rows_align: 1,
                packs_slices: false,
            },
            timer_resolution_ns: 1,
        }
    }
}

/// The cores that both the affinity mask and the cgroup's quota allow.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// The choice that the environment variable `name` makes, if it is set.
fn setting<T: Copy>(name: &str, choices: &[(&str, T)]) -> Result<Option<T>, String> {
    let text = env::var_os(name).unwrap_or_default();
    let text = text.to_string_lossy();
    let text = text.trim();
    match choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text)) {
        Some(&(_, choice)) => Ok(Some(choice)),
        None if text.is_empty() => Ok(None),
        None => {
            let words: Vec<_> = choices.iter().map(|&(word, _)| word).collect();
            Err(format!("{name} is {text:?}, not one of {}", words.join(", ")))
        }
    }
}

fn best_target() -> CpuTarget {
    macro_rules! has {
        ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    if !has!("avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe" "popcnt") {
        CpuTarget::Sse2
    } else if !has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl") {
        CpuTarget::Avx2
    } else {
        CpuTarget::Avx512
    }
}

fn vendor_string() -> String {
    let leaf = __cpuid(0);
    text_of([leaf.ebx, leaf.edx, leaf.ecx])
}

fn brand_string() -> String {
    let leaves = (0x8000_0002..=0x8000_0004).map(__cpuid);
    text_of(leaves.flat_map(|leaf| [leaf.eax, leaf.ebx, leaf.ecx, leaf.edx]))
}

fn text_of(registers: impl IntoIterator<Item = u32>) -> String {
    let bytes: Vec<u8> = registers.into_iter().flat_map(u32::to_le_bytes).collect();
    String::from_utf8_lossy(&bytes).trim_matches(['\0', ' ']).to_owned()
}

/// The highest frequency or, in a virtual machine that hides it, the current one.
fn clock_mhz() -> Option<u32> {
    if let Some(khz) = read("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq") {
        return Some(khz.parse::<u32>().ok()? / 1000);
    }
    let info = read("/proc/cpuinfo")?;
    let (_, mhz) = info.lines().find(|line| line.starts_with("cpu MHz"))?.split_once(':')?;
    Some(mhz.trim().parse::<f32>().ok()? as u32)
}

fn read(path: &str) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim().to_owned())
}

fn sysconf(name: libc::c_int) -> u64 {
    // SAFETY: it takes no pointer.
    u64::try_from(unsafe { libc::sysconf(name) }).unwrap_or(0)
}

//! What a program is compiled for.

use cruller_hw::Device;
use serde::{Deserialize, Serialize};

use crate::gen_code;

/// A device, as the compiler sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// The machine.
    pub isa: Isa,
    /// What its kernels may use.
    pub language: Language,
}

/// A machine that runs kernels.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Isa {
    /// An x86-64 processor.
    Cpu(CpuTarget),
    /// An Intel GPU.
    Gen {
        /// Its PCI device id.
        pci_id: u16,
    },
}

/// A level of the x86-64 instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum CpuTarget {
    /// x86-64.
    Sse2,
    /// x86-64-v3.
    Avx2,
    /// x86-64-v4.
    Avx512,
}

impl CpuTarget {
    /// The size of a vector register.
    pub fn vector_bytes(self) -> u32 {
        match self {
            Self::Sse2 => 16,
            Self::Avx2 => 32,
            Self::Avx512 => 64,
        }
    }
}

/// The optional parts of OpenCL that a device has. The device's queries give the same lists, so
/// a kernel's macros always agree with them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Language {
    /// Extension names, such as `cl_khr_fp64`.
    pub extensions: Vec<String>,
    /// OpenCL C 3.0 feature names, such as `__opencl_c_images`.
    pub features: Vec<String>,
}

impl Language {
    /// Whether `name` is among its extensions or features.
    pub fn has(&self, name: &str) -> bool {
        self.extensions.iter().chain(&self.features).any(|it| it == name)
    }

    /// Whether it has `double`.
    pub fn has_fp64(&self) -> bool {
        self.has("cl_khr_fp64")
    }

    /// What the compiler supports on `isa`.
    pub fn of(isa: &Isa) -> Self {
        let has_read_write_images = match *isa {
            Isa::Cpu(_) => true,
            Isa::Gen { pci_id } => Device::from_pci_id(pci_id)
                .is_some_and(|device| gen_code::has_read_write_images(device.platform)),
        };
        let mut features = COMMON_FEATURES.to_vec();
        features.extend(has_read_write_images.then_some("__opencl_c_read_write_images"));
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        Self {
            extensions: owned(&[COMMON_EXTENSIONS, PLATFORM_EXTENSIONS].concat()),
            features: owned(&features),
        }
    }
}

impl From<Isa> for Target {
    fn from(isa: Isa) -> Self {
        Self { language: Language::of(&isa), isa }
    }
}

/// The extensions that are no part of the language, and that every device has.
pub const PLATFORM_EXTENSIONS: &[&str] = &[
    "cl_khr_create_command_queue",
    "cl_khr_icd",
    "cl_khr_il_program",
    "cl_khr_spir",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_suggested_local_work_size",
];

const COMMON_EXTENSIONS: &[&str] = &[
    "cl_khr_3d_image_writes",
    "cl_khr_byte_addressable_store",
    "cl_khr_depth_images",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_image2d_from_buffer",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
];

const COMMON_FEATURES: &[&str] =
    &["__opencl_c_3d_image_writes", "__opencl_c_fp64", "__opencl_c_images", "__opencl_c_int64"];

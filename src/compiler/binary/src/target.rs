//! What a program is compiled for.

use cruller_hw::{Device, Platform};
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

impl Isa {
    /// The sizes that a kernel can require of its sub-groups.
    pub fn sub_group_sizes(&self) -> &'static [usize] {
        match self {
            Self::Cpu(_) => &[8, 16, 32],
            Self::Gen { .. } => &[8, 16],
        }
    }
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

    /// Whether it has all of OpenCL C 2.0. What is not named here, every device has.
    pub fn meets_2_0(&self) -> bool {
        [
            "__opencl_c_device_enqueue",
            "__opencl_c_program_scope_global_variables",
            "__opencl_c_read_write_images",
        ]
        .iter()
        .all(|name| self.has(name))
    }

    /// Whether it has all that OpenCL 3.1 adds to the language.
    pub fn meets_3_1(&self) -> bool {
        [
            "__opencl_c_subgroups",
            "cl_khr_extended_bit_ops",
            "cl_khr_integer_dot_product",
            "cl_khr_subgroup_extended_types",
            "cl_khr_subgroup_rotate",
            "cl_khr_subgroup_shuffle",
            "cl_khr_subgroup_shuffle_relative",
        ]
        .iter()
        .all(|name| self.has(name))
    }

    /// What the compiler supports on `isa`.
    pub fn of(isa: &Isa) -> Self {
        let gpu = match *isa {
            Isa::Cpu(_) => None,
            Isa::Gen { pci_id } => Device::from_pci_id(pci_id).map(|device| device.platform),
        };
        let has = |test: fn(&Platform) -> bool| matches!(isa, Isa::Cpu(_)) || gpu.is_some_and(test);
        let optional = [
            (has(gen_code::has_read_write_images), &["__opencl_c_read_write_images"][..]),
            (
                has(gen_code::has_int64_atomics),
                &["cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"],
            ),
            (has(gen_code::has_program_variables), &["__opencl_c_program_scope_global_variables"]),
            (has(gen_code::has_shared_addresses), &["cl_intel_unified_shared_memory"]),
            // A block captures pointers, which have to lead to the same place in a later launch.
            (has(gen_code::has_shared_addresses), &["__opencl_c_device_enqueue"]),
            (gpu.is_some(), SHARING),
        ];
        let optional = optional.into_iter().filter(|(has, _)| *has).flat_map(|(_, names)| names);
        let names = COMMON.iter().chain(optional).chain(API_EXTENSIONS);
        let (features, extensions) =
            names.map(|&name| name.to_owned()).partition(|name| name.starts_with("__opencl_c_"));
        Self { extensions, features }
    }
}

impl From<Isa> for Target {
    fn from(isa: Isa) -> Self {
        Self { language: Language::of(&isa), isa }
    }
}

/// The extensions that every device has. A GPU loses its doubles if they fail the self-test.
pub fn platform_extensions() -> impl Iterator<Item = &'static str> {
    let names = COMMON.iter().chain(API_EXTENSIONS).copied();
    names.filter(|&name| name.starts_with("cl_") && name != "cl_khr_fp64")
}

/// The extensions that are no part of the language, and that every device has.
const API_EXTENSIONS: &[&str] = &[
    "cl_intel_accelerator",
    "cl_intel_motion_estimation",
    "cl_khr_command_buffer",
    "cl_khr_create_command_queue",
    "cl_khr_device_uuid",
    "cl_khr_extended_versioning",
    "cl_khr_icd",
    "cl_khr_il_program",
    "cl_khr_spir",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_spirv_queries",
    "cl_khr_suggested_local_work_size",
];

/// The extensions by which a GPU shares memory with other APIs.
const SHARING: &[&str] =
    &["cl_intel_va_api_media_sharing", "cl_khr_external_memory", "cl_khr_external_memory_dma_buf"];

/// The extensions and features of the language that every device has.
const COMMON: &[&str] = &[
    "cl_intel_media_block_io",
    "cl_intel_planar_yuv",
    "cl_intel_required_subgroup_size",
    "cl_intel_subgroups",
    "cl_intel_subgroups_char",
    "cl_intel_subgroups_short",
    "cl_khr_3d_image_writes",
    "cl_khr_byte_addressable_store",
    "cl_khr_depth_images",
    "cl_khr_expect_assume",
    "cl_khr_extended_bit_ops",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_image2d_from_buffer",
    "cl_khr_integer_dot_product",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_subgroups",
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
    "__opencl_c_pipes",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
];

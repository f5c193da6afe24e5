//! What a device's reader accepts, as chapters 3 and 5 of the SPIR-V environment specification
//! derive it from the device's extensions and features. `has` says whether it has one of those.

use spirv::Capability::{self, *};

/// The extended instruction sets.
pub const INSTRUCTION_SETS: &[&str] = &["OpenCL.std", "OpenCL.DebugInfo.100"];

const ALWAYS: &[Capability] = &[
    Addresses,
    ExpectAssumeKHR,
    Float16Buffer,
    Image1D,
    ImageBasic,
    ImageBuffer,
    Int8,
    Int16,
    Int64,
    Kernel,
    Linkage,
    LiteralSampler,
    Sampled1D,
    SampledBuffer,
    UniformDecoration,
    Vector16,
];

const OPTIONAL: &[(&str, &[Capability])] = &[
    ("__opencl_c_device_enqueue", &[DeviceEnqueue]),
    ("__opencl_c_generic_address_space", &[GenericPointer]),
    ("__opencl_c_integer_dot_product_input_4x8bit", &[DotProductInput4x8Bit]),
    ("__opencl_c_pipes", &[Pipes]),
    ("__opencl_c_read_write_images", &[ImageReadWrite]),
    ("__opencl_c_subgroups", &[Groups, GroupNonUniform, SubgroupDispatch]),
    ("__opencl_c_work_group_collective_functions", &[Groups]),
    ("cl_khr_extended_bit_ops", &[BitInstructions]),
    ("cl_khr_fp16", &[Float16]),
    ("cl_khr_fp64", &[Float64]),
    ("cl_khr_int64_base_atomics", &[Int64Atomics]),
    ("cl_khr_integer_dot_product", &[DotProduct, DotProductInput4x8BitPacked, DotProductInputAll]),
    ("cl_khr_subgroup_ballot", &[GroupNonUniformBallot]),
    ("cl_khr_subgroup_clustered_reduce", &[GroupNonUniformClustered]),
    ("cl_khr_subgroup_non_uniform_arithmetic", &[GroupNonUniformArithmetic]),
    ("cl_khr_subgroup_non_uniform_vote", &[GroupNonUniformVote]),
    ("cl_khr_subgroup_rotate", &[GroupNonUniformRotateKHR]),
    ("cl_khr_subgroup_shuffle", &[GroupNonUniformShuffle]),
    ("cl_khr_subgroup_shuffle_relative", &[GroupNonUniformShuffleRelative]),
];

/// The Khronos translator declares these for plain OpenCL C 1.2: for `vload_half`, for
/// `wait_group_events`, and for a reversal of bits. Any device lets a module declare them.
const TOLERATED: &[Capability] = &[BitInstructions, Float16, GenericPointer, Matrix, Shader];

/// Each extension of SPIR-V, with the capability that it brings.
const EXTENSIONS: &[(&str, Option<Capability>)] = &[
    ("SPV_KHR_bit_instructions", Some(BitInstructions)),
    ("SPV_KHR_expect_assume", Some(ExpectAssumeKHR)),
    ("SPV_KHR_integer_dot_product", Some(DotProduct)),
    ("SPV_KHR_linkonce_odr", None),
    ("SPV_KHR_no_integer_wrap_decoration", None),
    ("SPV_KHR_non_semantic_info", None),
    ("SPV_KHR_subgroup_rotate", Some(GroupNonUniformRotateKHR)),
];

/// The numbers of the device's capabilities, in rising order.
pub fn capabilities(has: &dyn Fn(&str) -> bool) -> Vec<u32> {
    let optional = OPTIONAL.iter().filter(|(name, _)| has(name)).flat_map(|(_, list)| *list);
    let mut numbers: Vec<_> = ALWAYS.iter().chain(optional).map(|&it| it as u32).collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}

/// The device's extensions of SPIR-V.
pub fn extensions(has: &dyn Fn(&str) -> bool) -> Vec<&'static str> {
    let capabilities = capabilities(has);
    let is_present = |it: Capability| capabilities.contains(&(it as u32));
    EXTENSIONS.iter().filter(|it| it.1.is_none_or(is_present)).map(|it| it.0).collect()
}

/// Whether a module for the device may declare `capability`.
pub(crate) fn accepts(capability: Capability, has: &dyn Fn(&str) -> bool) -> bool {
    TOLERATED.contains(&capability) || capabilities(has).contains(&(capability as u32))
}

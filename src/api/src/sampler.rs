//! Samplers.

use cruller_binary::{AddressMode, Filter, SamplerState};
use opencl_sys::{
    self as sys, cl_addressing_mode, cl_bool, cl_context, cl_filter_mode, cl_int, cl_sampler,
    cl_sampler_info, cl_sampler_properties, cl_uint,
};

use crate::context::Context;
use crate::entry::creation;
use crate::error::{ClError, Result, require};
use crate::handle::{Handle, counted_object};
use crate::info::{Info, query};
use crate::pointers::Properties;

pub struct Sampler {
    pub state: SamplerState,
    pub context: Handle<Context>,
    properties: Properties<cl_sampler_properties>,
}

counted_object!(Sampler, InvalidSampler, clRetainSampler, clReleaseSampler);

fn raw_address(mode: AddressMode) -> cl_addressing_mode {
    match mode {
        AddressMode::None => sys::CL_ADDRESS_NONE,
        AddressMode::ClampToEdge => sys::CL_ADDRESS_CLAMP_TO_EDGE,
        AddressMode::Clamp => sys::CL_ADDRESS_CLAMP,
        AddressMode::Repeat => sys::CL_ADDRESS_REPEAT,
        AddressMode::MirroredRepeat => sys::CL_ADDRESS_MIRRORED_REPEAT,
    }
}

fn raw_filter(filter: Filter) -> cl_filter_mode {
    match filter {
        Filter::Nearest => sys::CL_FILTER_NEAREST,
        Filter::Linear => sys::CL_FILTER_LINEAR,
    }
}

fn create_sampler(
    context: Handle<Context>,
    [normalized, address, filter]: [u64; 3],
    properties: Properties<cl_sampler_properties>,
) -> Result<cl_sampler> {
    require(normalized <= sys::CL_TRUE.into(), ClError::InvalidValue)?;
    let address = AddressMode::ALL.iter().find(|&&it| address == raw_address(it).into());
    let filter = Filter::ALL.iter().find(|&&it| filter == raw_filter(it).into());
    let (&address, &filter) = address.zip(filter).ok_or(ClError::InvalidValue)?;
    let state = SamplerState { normalized: normalized != 0, address, filter };
    Handle::create(Sampler { state, context, properties })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateSampler(
    context: cl_context,
    normalized: cl_bool,
    address: cl_addressing_mode,
    filter: cl_filter_mode,
    errcode_ret: *mut cl_int,
) -> cl_sampler {
    let settings = [normalized, address, filter].map(Into::into);
    let made = creation(|| create_sampler(Handle::get(context)?, settings, Properties::default()));
    // SAFETY: the pointer is null or writable.
    unsafe { made.report(errcode_ret) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateSamplerWithProperties(
    context: cl_context,
    properties: *const cl_sampler_properties,
    errcode_ret: *mut cl_int,
) -> cl_sampler {
    let defaults = [
        (sys::CL_SAMPLER_NORMALIZED_COORDS, sys::CL_TRUE),
        (sys::CL_SAMPLER_ADDRESSING_MODE, sys::CL_ADDRESS_CLAMP),
        (sys::CL_SAMPLER_FILTER_MODE, sys::CL_FILTER_NEAREST),
    ];
    let made = creation(|| {
        let context = Handle::get(context)?;
        let known = defaults.map(|(name, _)| name.into());
        // SAFETY: the list is null or terminated.
        let properties = unsafe { Properties::read(properties, &known, ClError::InvalidValue) }?;
        let settings =
            defaults.map(|(name, value)| properties.get(name.into()).unwrap_or(value.into()));
        create_sampler(context, settings, properties)
    });
    // SAFETY: the pointer is null or writable.
    unsafe { made.report(errcode_ret) }
}

query!(clGetSamplerInfo(name: cl_sampler_info) => sampler_info);

fn sampler_info(sampler: cl_sampler, name: cl_sampler_info, info: Info) -> Result<()> {
    let sampler = Handle::<Sampler>::get(sampler)?;
    match name {
        sys::CL_SAMPLER_REFERENCE_COUNT => info.value::<cl_uint>(sampler.reference_count()),
        sys::CL_SAMPLER_CONTEXT => info.value::<cl_context>(sampler.context.raw()),
        sys::CL_SAMPLER_NORMALIZED_COORDS => info.flag(sampler.state.normalized),
        sys::CL_SAMPLER_ADDRESSING_MODE => {
            info.value::<cl_addressing_mode>(raw_address(sampler.state.address))
        }
        sys::CL_SAMPLER_FILTER_MODE => {
            info.value::<cl_filter_mode>(raw_filter(sampler.state.filter))
        }
        sys::CL_SAMPLER_PROPERTIES => {
            info.list::<cl_sampler_properties>(sampler.properties.as_slice())
        }
        _ => Err(ClError::InvalidValue),
    }
}

//! OpenCL's error codes.

use cruller_core::driver::DriverError;
use cruller_core::{Failure, LaunchError, Unusable};
use opencl_sys as sys;

/// An error that an entry point returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum ClError {
    DeviceNotFound = sys::CL_DEVICE_NOT_FOUND,
    DeviceNotAvailable = sys::CL_DEVICE_NOT_AVAILABLE,
    MemObjectAllocationFailure = sys::CL_MEM_OBJECT_ALLOCATION_FAILURE,
    OutOfResources = sys::CL_OUT_OF_RESOURCES,
    OutOfHostMemory = sys::CL_OUT_OF_HOST_MEMORY,
    ProfilingInfoNotAvailable = sys::CL_PROFILING_INFO_NOT_AVAILABLE,
    MemCopyOverlap = sys::CL_MEM_COPY_OVERLAP,
    ImageFormatMismatch = sys::CL_IMAGE_FORMAT_MISMATCH,
    ImageFormatNotSupported = sys::CL_IMAGE_FORMAT_NOT_SUPPORTED,
    BuildProgramFailure = sys::CL_BUILD_PROGRAM_FAILURE,
    MapFailure = sys::CL_MAP_FAILURE,
    MisalignedSubBufferOffset = sys::CL_MISALIGNED_SUB_BUFFER_OFFSET,
    ExecStatusErrorForEventsInWaitList = sys::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    CompileProgramFailure = sys::CL_COMPILE_PROGRAM_FAILURE,
    LinkProgramFailure = sys::CL_LINK_PROGRAM_FAILURE,
    DevicePartitionFailed = sys::CL_DEVICE_PARTITION_FAILED,
    KernelArgInfoNotAvailable = sys::CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
    InvalidValue = sys::CL_INVALID_VALUE,
    InvalidDeviceType = sys::CL_INVALID_DEVICE_TYPE,
    InvalidPlatform = sys::CL_INVALID_PLATFORM,
    InvalidDevice = sys::CL_INVALID_DEVICE,
    InvalidContext = sys::CL_INVALID_CONTEXT,
    InvalidQueueProperties = sys::CL_INVALID_QUEUE_PROPERTIES,
    InvalidCommandQueue = sys::CL_INVALID_COMMAND_QUEUE,
    InvalidHostPtr = sys::CL_INVALID_HOST_PTR,
    InvalidMemObject = sys::CL_INVALID_MEM_OBJECT,
    InvalidImageFormatDescriptor = sys::CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
    InvalidImageSize = sys::CL_INVALID_IMAGE_SIZE,
    InvalidSampler = sys::CL_INVALID_SAMPLER,
    InvalidBinary = sys::CL_INVALID_BINARY,
    InvalidBuildOptions = sys::CL_INVALID_BUILD_OPTIONS,
    InvalidProgram = sys::CL_INVALID_PROGRAM,
    InvalidProgramExecutable = sys::CL_INVALID_PROGRAM_EXECUTABLE,
    InvalidKernelName = sys::CL_INVALID_KERNEL_NAME,
    InvalidKernelDefinition = sys::CL_INVALID_KERNEL_DEFINITION,
    InvalidKernel = sys::CL_INVALID_KERNEL,
    InvalidArgIndex = sys::CL_INVALID_ARG_INDEX,
    InvalidArgValue = sys::CL_INVALID_ARG_VALUE,
    InvalidArgSize = sys::CL_INVALID_ARG_SIZE,
    InvalidKernelArgs = sys::CL_INVALID_KERNEL_ARGS,
    InvalidWorkDimension = sys::CL_INVALID_WORK_DIMENSION,
    InvalidWorkGroupSize = sys::CL_INVALID_WORK_GROUP_SIZE,
    InvalidWorkItemSize = sys::CL_INVALID_WORK_ITEM_SIZE,
    InvalidGlobalOffset = sys::CL_INVALID_GLOBAL_OFFSET,
    InvalidEventWaitList = sys::CL_INVALID_EVENT_WAIT_LIST,
    InvalidEvent = sys::CL_INVALID_EVENT,
    InvalidOperation = sys::CL_INVALID_OPERATION,
    InvalidGlObject = sys::CL_INVALID_GL_OBJECT,
    InvalidBufferSize = sys::CL_INVALID_BUFFER_SIZE,
    InvalidGlobalWorkSize = sys::CL_INVALID_GLOBAL_WORK_SIZE,
    InvalidProperty = sys::CL_INVALID_PROPERTY,
    InvalidPipeSize = sys::CL_INVALID_PIPE_SIZE,
    InvalidDeviceQueue = sys::CL_INVALID_DEVICE_QUEUE,
    InvalidImageDescriptor = sys::CL_INVALID_IMAGE_DESCRIPTOR,
    InvalidCompilerOptions = sys::CL_INVALID_COMPILER_OPTIONS,
    InvalidLinkerOptions = sys::CL_INVALID_LINKER_OPTIONS,
    InvalidDevicePartitionCount = sys::CL_INVALID_DEVICE_PARTITION_COUNT,
    InvalidSpecId = sys::CL_INVALID_SPEC_ID,
    InvalidAccelerator = sys::CL_INVALID_ACCELERATOR_INTEL,
    InvalidAcceleratorType = sys::CL_INVALID_ACCELERATOR_TYPE_INTEL,
    InvalidAcceleratorDescriptor = sys::CL_INVALID_ACCELERATOR_DESCRIPTOR_INTEL,
    InvalidCommandBuffer = sys::CL_INVALID_COMMAND_BUFFER_KHR,
    InvalidSyncPointWaitList = sys::CL_INVALID_SYNC_POINT_WAIT_LIST_KHR,
    // From `CL/cl_va_api_media_sharing_intel.h`.
    InvalidVaDisplay = -1098,
    InvalidVaSurface = -1099,
    VaSurfaceAlreadyAcquired = -1100,
    VaSurfaceNotAcquired = -1101,
}

/// The result of an entry point.
pub type Result<T> = std::result::Result<T, ClError>;

/// Fails with `error` unless `condition` holds.
pub fn require(condition: bool, error: ClError) -> Result<()> {
    if condition { Ok(()) } else { Err(error) }
}

impl ClError {
    /// What the application gets for a driver's `error`. The driver's words go to the log.
    pub fn for_driver(self, error: &DriverError) -> Self {
        log::error!("{error}");
        self
    }
}

impl From<Failure> for ClError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::OutOfMemory => Self::MemObjectAllocationFailure,
            Failure::QueueFull => Self::OutOfHostMemory,
            Failure::Device => Self::OutOfResources,
            Failure::Dependency | Failure::User(_) => Self::ExecStatusErrorForEventsInWaitList,
        }
    }
}

impl From<Unusable> for ClError {
    fn from(unusable: Unusable) -> Self {
        match unusable {
            Unusable::Failed(_) => Self::DeviceNotAvailable,
            Unusable::Untested(_) => Self::OutOfResources,
        }
    }
}

impl From<LaunchError> for ClError {
    fn from(error: LaunchError) -> Self {
        match error {
            LaunchError::NoExecutable => Self::InvalidProgramExecutable,
            LaunchError::UnsetArgument => Self::InvalidKernelArgs,
            LaunchError::DestroyedArgument => Self::InvalidMemObject,
            LaunchError::UnsharedPointer => Self::InvalidOperation,
            LaunchError::LocalMemory => Self::OutOfResources,
        }
    }
}

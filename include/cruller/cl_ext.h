// Entry points of OpenCL extensions. Written by cbindgen from src/api/src/ext.rs.

#ifndef CRULLER_CL_EXT_H
#define CRULLER_CL_EXT_H

#include <CL/cl_ext.h>

// The start of a dma-buf.
typedef struct {
  // The dma-buf. It stays the caller's.
  int fd;
  // The size of the buffer.
  int size;
} cl_import_buffer_info_intel;

// An image in a dma-buf, tiled as the kernel has it.
typedef struct {
  // The dma-buf. It stays the caller's.
  int fd;
  // Ignored: the kernel knows the size of a dma-buf.
  int size;
  // `CL_MEM_OBJECT_IMAGE2D`.
  cl_mem_object_type type;
  cl_image_format fmt;
  // The byte at which it starts.
  uint32_t offset;
  uint32_t width;
  uint32_t height;
  uint32_t row_pitch;
} cl_import_image_info_intel;

// A 2D image in a buffer object that has a global name, tiled as the kernel has it.
typedef struct {
  // The name, as `vaAcquireBufferHandle` or `GEM_FLINK` gives it.
  unsigned int bo_name;
  // The byte at which it starts.
  uint32_t offset;
  uint32_t width;
  uint32_t height;
  cl_image_format fmt;
  uint32_t row_pitch;
  uint32_t reserved[8];
} cl_libva_image;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `cl_khr_icd`: how the ICD loader finds the platform.
cl_int clIcdGetPlatformIDsKHR(cl_uint num_entries,
                              cl_platform_id *platforms,
                              cl_uint *num_platforms);

// `cl_khr_create_command_queue`: `clCreateCommandQueueWithProperties` for OpenCL 1.2 programs.
cl_command_queue clCreateCommandQueueWithPropertiesKHR(cl_context context,
                                                       cl_device_id device,
                                                       const cl_queue_properties_khr *properties,
                                                       cl_int *errcode_ret);

// `cl_khr_il_program`: `clCreateProgramWithIL` for OpenCL 1.2 programs.
cl_program clCreateProgramWithILKHR(cl_context context,
                                    const void *il,
                                    size_t length,
                                    cl_int *errcode_ret);

// `cl_khr_suggested_local_work_size`: the local size that a launch gets if it gives none.
cl_int clGetKernelSuggestedLocalWorkSizeKHR(cl_command_queue command_queue,
                                            cl_kernel kernel,
                                            cl_uint work_dim,
                                            const size_t *global_work_offset,
                                            const size_t *global_work_size,
                                            size_t *suggested_local_work_size);

// `cl_khr_subgroups`: `clGetKernelSubGroupInfo` for OpenCL 2.0 programs.
cl_int clGetKernelSubGroupInfoKHR(cl_kernel kernel,
                                  cl_device_id device,
                                  cl_uint param_name,
                                  size_t input_value_size,
                                  const void *input_value,
                                  size_t param_value_size,
                                  void *param_value,
                                  size_t *param_value_size_ret);

// `cl_khr_external_memory`: takes imported objects from their other users.
cl_int clEnqueueAcquireExternalMemObjectsKHR(cl_command_queue command_queue,
                                             cl_uint num_objects,
                                             const cl_mem *mem_objects,
                                             cl_uint num_events,
                                             const cl_event *events,
                                             cl_event *event);

// `cl_khr_external_memory`: gives them back.
cl_int clEnqueueReleaseExternalMemObjectsKHR(cl_command_queue command_queue,
                                             cl_uint num_objects,
                                             const cl_mem *mem_objects,
                                             cl_uint num_events,
                                             const cl_event *events,
                                             cl_event *event);

// `cl_intel_va_api_media_sharing`: the devices that can share the surfaces of a `VADisplay`. The
// extension's constants are in `CL/cl_va_api_media_sharing_intel.h`.
cl_int clGetDeviceIDsFromVA_APIMediaAdapterINTEL(cl_platform_id platform,
                                                 cl_uint media_adapter_type,
                                                 void *media_adapter,
                                                 cl_uint media_adapter_set,
                                                 cl_uint num_entries,
                                                 cl_device_id *devices,
                                                 cl_uint *num_devices);

// `cl_intel_va_api_media_sharing`: an image of a plane of an NV12 or P010 surface.
cl_mem clCreateFromVA_APIMediaSurfaceINTEL(cl_context context,
                                           cl_mem_flags flags,
                                           cl_uint *surface,
                                           cl_uint plane,
                                           cl_int *errcode_ret);

// `cl_intel_va_api_media_sharing`: takes such images from VA-API.
cl_int clEnqueueAcquireVA_APIMediaSurfacesINTEL(cl_command_queue command_queue,
                                                cl_uint num_objects,
                                                const cl_mem *mem_objects,
                                                cl_uint num_events,
                                                const cl_event *events,
                                                cl_event *event);

// `cl_intel_va_api_media_sharing`: gives them back.
cl_int clEnqueueReleaseVA_APIMediaSurfacesINTEL(cl_command_queue command_queue,
                                                cl_uint num_objects,
                                                const cl_mem *mem_objects,
                                                cl_uint num_events,
                                                const cl_event *events,
                                                cl_event *event);

// Beignet's: a buffer on a dma-buf.
cl_mem clCreateBufferFromFdINTEL(cl_context context,
                                 const cl_import_buffer_info_intel *info,
                                 cl_int *errcode_ret);

// Beignet's: an image in a dma-buf.
cl_mem clCreateImageFromFdINTEL(cl_context context,
                                const cl_import_image_info_intel *info,
                                cl_int *errcode_ret);

// Beignet's: a buffer of all the buffer object that has a global name.
cl_mem clCreateBufferFromLibvaIntel(cl_context context, unsigned int bo_name, cl_int *errcode_ret);

// Beignet's: an image in such a buffer object.
cl_mem clCreateImageFromLibvaIntel(cl_context context,
                                   const cl_libva_image *info,
                                   cl_int *errcode_ret);

// Beignet's: makes a dma-buf of a buffer or image. The caller closes `fd`.
cl_int clGetMemObjectFdIntel(cl_context context, cl_mem memobj, int *fd);

// `cl_intel_accelerator`: makes an accelerator. The one type is that of motion estimation.
cl_accelerator_intel clCreateAcceleratorINTEL(cl_context context,
                                              cl_accelerator_type_intel accelerator_type,
                                              size_t descriptor_size,
                                              const void *descriptor,
                                              cl_int *errcode_ret);

// `cl_intel_accelerator`: adds a reference.
cl_int clRetainAcceleratorINTEL(cl_accelerator_intel accelerator);

// `cl_intel_accelerator`: gives up a reference.
cl_int clReleaseAcceleratorINTEL(cl_accelerator_intel accelerator);

// `cl_intel_accelerator`: describes an accelerator.
cl_int clGetAcceleratorInfoINTEL(cl_accelerator_intel accelerator,
                                 cl_accelerator_info_intel param_name,
                                 size_t param_value_size,
                                 void *param_value,
                                 size_t *param_value_size_ret);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* CRULLER_CL_EXT_H */

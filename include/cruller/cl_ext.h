// Entry points of OpenCL extensions. Written by cbindgen from src/api/src/ext.rs.

#ifndef CRULLER_CL_EXT_H
#define CRULLER_CL_EXT_H

#include <CL/cl_ext.h>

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

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* CRULLER_CL_EXT_H */

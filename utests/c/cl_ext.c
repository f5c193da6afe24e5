// The functions of cl_ext.h work in a program that links libcl.so with no ICD loader.

#define CL_TARGET_OPENCL_VERSION 120
#include <cruller/cl_ext.h>

#include "check.h"

enum { ITEMS = 600 };

static cl_kernel build_kernel(cl_context context) {
    const char *source =
        "kernel void size(global uint *out) { out[get_global_id(0)] = get_local_size(0); }";
    cl_int status = CL_SUCCESS;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    CHECK(clBuildProgram(program, 0, NULL, "", NULL, NULL) == CL_SUCCESS);
    cl_kernel kernel = clCreateKernel(program, "size", &status);
    CHECK(status == CL_SUCCESS && clReleaseProgram(program) == CL_SUCCESS);
    return kernel;
}

// Only a GPU shares memory.
static void share(cl_context context, cl_command_queue queue, bool is_gpu) {
    cl_int status = CL_SUCCESS;
    cl_uint word = ITEMS;
    cl_mem own = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof word, &word, &status);
    cl_import_buffer_info_intel info = {.fd = -1, .size = sizeof word};
    CHECK(clGetMemObjectFdIntel(context, own, &info.fd) ==
          (is_gpu ? CL_SUCCESS : CL_INVALID_OPERATION));
    if (is_gpu) {
        cl_mem alias = clCreateBufferFromFdINTEL(context, &info, &status);
        word = 0;
        CHECK(clEnqueueReadBuffer(queue, alias, CL_TRUE, 0, sizeof word, &word, 0, NULL, NULL) ==
              CL_SUCCESS);
        CHECK(word == ITEMS);
    }
}

static void make_accelerator(cl_context context) {
    const cl_motion_estimation_desc_intel given = {.mb_block_type = CL_ME_MB_TYPE_4x4_INTEL};
    cl_motion_estimation_desc_intel kept = {0};
    cl_accelerator_intel accelerator = clCreateAcceleratorINTEL(
        context, CL_ACCELERATOR_TYPE_MOTION_ESTIMATION_INTEL, sizeof given, &given, NULL);
    CHECK(clGetAcceleratorInfoINTEL(accelerator, CL_ACCELERATOR_DESCRIPTOR_INTEL, sizeof kept,
                                    &kept, NULL) == CL_SUCCESS);
    CHECK(kept.mb_block_type == given.mb_block_type);
    CHECK(clReleaseAcceleratorINTEL(accelerator) == CL_SUCCESS);
}

int main(void) {
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    cl_uint count = 0;
    CHECK(clIcdGetPlatformIDsKHR(1, &platform, &count) == CL_SUCCESS && count == 1);
    CHECK(clGetExtensionFunctionAddressForPlatform(platform, "clIcdGetPlatformIDsKHR") != NULL);
    CHECK(clGetExtensionFunctionAddressForPlatform(platform, "clNoSuchFunction") == NULL);
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL) == CL_SUCCESS);

    cl_int status = CL_SUCCESS;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    const cl_queue_properties_khr properties[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE,
                                                  0};
    cl_command_queue queue =
        clCreateCommandQueueWithPropertiesKHR(context, device, properties, &status);
    CHECK(status == CL_SUCCESS);

    // A launch with no local size gets the one that is suggested.
    cl_kernel kernel = build_kernel(context);
    cl_uint sizes[ITEMS];
    cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof sizes, NULL, &status);
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), (const void *)&buffer) == CL_SUCCESS);
    const size_t global = ITEMS;
    size_t local = 0;
    cl_event event = NULL;
    CHECK(clGetKernelSuggestedLocalWorkSizeKHR(queue, kernel, 1, NULL, &global, &local) ==
          CL_SUCCESS);
    size_t sub_groups = 0;
    CHECK(clGetKernelSubGroupInfoKHR(kernel, device, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE_KHR,
                                     sizeof local, &local, sizeof sub_groups, &sub_groups,
                                     NULL) == CL_SUCCESS);
    CHECK(sub_groups >= 1 && sub_groups <= local);
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, &event) ==
          CL_SUCCESS);
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof sizes, sizes, 0, NULL, NULL) ==
          CL_SUCCESS);
    CHECK(sizes[0] == local && sizes[ITEMS - 1] == local);

    // The queue has the property that it was made with.
    cl_ulong end = 0;
    CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL) ==
          CL_SUCCESS);
    CHECK(end > 0);

    cl_device_type type = 0;
    CHECK(clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL) == CL_SUCCESS);
    share(context, queue, type == CL_DEVICE_TYPE_GPU);
    make_accelerator(context);
    return EXIT_SUCCESS;
}

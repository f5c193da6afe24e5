// The table of core.h describes the same devices as OpenCL does.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <cruller/core.h>
#include <string.h>

#include "check.h"

enum { MAX_DEVICES = 16, MAX_NAME = 64 };

static void compare(cruller_device_info info, cl_device_id device) {
    char name[MAX_NAME];
    cl_device_type type = 0;
    cl_uint units = 0;
    cl_ulong memory = 0;
    CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL) == CL_SUCCESS);
    CHECK(clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL) == CL_SUCCESS);
    CHECK(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL) ==
          CL_SUCCESS);
    CHECK(clGetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory, NULL) ==
          CL_SUCCESS);
    CHECK(strcmp(info.name, name) == 0);
    CHECK((info.kind == CRULLER_DEVICE_KIND_GPU) == (type == CL_DEVICE_TYPE_GPU));
    CHECK(info.compute_units == units && units > 0);
    CHECK(info.global_bytes == memory);
}

static void count_pass(void *passes, const char *name, const char *failure) {
    CHECK(name != NULL && failure == NULL);
    ++*(int *)passes;
}

int main(void) {
    CHECK(cruller_core_get_table(0) == NULL);
    CHECK(cruller_core_get_table(CRULLER_CORE_TABLE_VERSION + 1) == NULL);
    const cruller_core_table *table = cruller_core_get_table(CRULLER_CORE_TABLE_VERSION);
    CHECK(table != NULL && table->version == CRULLER_CORE_TABLE_VERSION);

    cl_device_id devices[MAX_DEVICES];
    cl_uint count = 0;
    CHECK(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count) == CL_SUCCESS);
    CHECK(count <= MAX_DEVICES && table->device(count) == NULL);
    bool has_gpu = false;
    for (size_t i = 0; i < count; i++) {
        CHECK(table->device(i) != NULL);
        cruller_device_info info = table->describe(table->device(i));
        compare(info, devices[i]);
        int passes = 0;
        CHECK(table->self_test(table->device(i), count_pass, &passes) && passes > 0);
        has_gpu |= info.kind == CRULLER_DEVICE_KIND_GPU;
    }

    // A missing GPU has a reason and a remedy.
    cruller_diagnosis first = table->diagnosis(0);
    CHECK(has_gpu || (first.problem != NULL && first.remedy != NULL));
    CHECK(table->diagnosis(SIZE_MAX).problem == NULL);
    return EXIT_SUCCESS;
}

// What the benchmark's applications share: one device, and calls that end the process if they fail.

#pragma once

#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void require(int condition, const char *complaint) {
    if (!condition) {
        fprintf(stderr, "%s\n", complaint);
        exit(1);
    }
}

static void check(cl_int status, const char *call) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s returned %d\n", call, status);
        exit(1);
    }
}

static double seconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void open_queue(void) {
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "clCreateCommandQueue");
}

static cl_program build(const char *source) {
    cl_int status;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "clCreateProgramWithSource");
    check(clBuildProgram(program, 1, &device, NULL, NULL, NULL), "clBuildProgram");
    return program;
}

static cl_kernel make_kernel(cl_program program, const char *name, int count, cl_mem *buffers) {
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    check(status, "clCreateKernel");
    for (int i = 0; i < count; i++)
        check(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]), "clSetKernelArg");
    return kernel;
}

static cl_mem upload(cl_uint *words, size_t count) {
    cl_int status;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4 * count, words, &status);
    check(status, "clCreateBuffer");
    return buffer;
}

static void download(cl_mem buffer, cl_uint *words, size_t count) {
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4 * count, words, 0, NULL, NULL),
          "clEnqueueReadBuffer");
}

static void launch(cl_kernel kernel, size_t items, size_t group) {
    const size_t *local = group ? &group : NULL;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, local, 0, NULL, NULL),
          "clEnqueueNDRangeKernel");
}

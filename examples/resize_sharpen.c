// Resizes and sharpens a PNG on the best OpenCL device. The kernels are in resize_sharpen.cl.

#define CL_TARGET_OPENCL_VERSION 120

#include "kernel_source.h"
#include "picture.h"

#include <CL/cl.h>
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 16, MAX_NAME = 256, RANGE_MULTIPLE = 16 };

static const double DEFAULT_SCALE = 0.75;

struct session {
    cl_context context;
    cl_command_queue queue;
    cl_program program;
};

static void check(cl_int status, const char *action) {
    if (status != CL_SUCCESS) {
        errx(EXIT_FAILURE, "cannot %s: OpenCL error %d", action, status);
    }
}

static void query(cl_device_id device, cl_device_info name, size_t size, void *value) {
    check(clGetDeviceInfo(device, name, size, value, NULL), "query the device");
}

// The first device of a type that has images, on any platform.
static cl_device_id find_device(cl_device_type type) {
    cl_platform_id platforms[MAX_PLATFORMS] = {0};
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, NULL) != CL_SUCCESS) {
        return NULL;
    }
    for (int p = 0; p < MAX_PLATFORMS && platforms[p] != NULL; p++) {
        cl_device_id devices[MAX_DEVICES] = {0};
        if (clGetDeviceIDs(platforms[p], type, MAX_DEVICES, devices, NULL) != CL_SUCCESS) {
            continue;
        }
        for (int d = 0; d < MAX_DEVICES && devices[d] != NULL; d++) {
            cl_bool has_images = CL_FALSE;
            query(devices[d], CL_DEVICE_IMAGE_SUPPORT, sizeof has_images, &has_images);
            if (has_images) {
                return devices[d];
            }
        }
    }
    return NULL;
}

static cl_device_id best_device(void) {
    cl_device_id device = find_device(CL_DEVICE_TYPE_GPU);
    if (device == NULL) {
        device = find_device(CL_DEVICE_TYPE_ALL);
    }
    if (device == NULL) {
        errx(EXIT_FAILURE, "there is no OpenCL device that supports images");
    }
    return device;
}

static void print_build_log(cl_program program, cl_device_id device) {
    size_t size = 0;
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log != NULL) {
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
        warnx("%s", log);
        free(log);
    }
}

static struct session open_session(cl_device_id device) {
    struct session cl;
    cl_int status = CL_SUCCESS;
    cl.context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "create a context");
    cl.queue = clCreateCommandQueue(cl.context, device, 0, &status);
    check(status, "create a queue");
    const char *source = KERNEL_SOURCE;
    cl.program = clCreateProgramWithSource(cl.context, 1, &source, NULL, &status);
    check(status, "create the program");
    status = clBuildProgram(cl.program, 1, &device, NULL, NULL, NULL);
    if (status == CL_BUILD_PROGRAM_FAILURE) {
        print_build_log(cl.program, device);
    }
    check(status, "build the program");
    return cl;
}

static void close_session(const struct session *cl) {
    clReleaseProgram(cl->program);
    clReleaseCommandQueue(cl->queue);
    clReleaseContext(cl->context);
}

// An RGBA image, holding a copy of `pixels` unless that is null.
static cl_mem create_image(const struct session *cl, struct extent size, cl_channel_type type,
                           void *pixels) {
    const cl_image_format format = {CL_RGBA, type};
    const cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE2D,
        .image_width = size.width,
        .image_height = size.height,
    };
    cl_mem_flags flags = pixels ? CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE;
    cl_int status = CL_SUCCESS;
    cl_mem image = clCreateImage(cl->context, flags, &format, &shape, pixels, &status);
    if (status != CL_SUCCESS) {
        errx(EXIT_FAILURE, "the device cannot hold a %zux%zu image: OpenCL error %d", size.width,
             size.height, status);
    }
    return image;
}

// Enqueues a kernel that turns `in` into a new image, which is returned. It releases `in`.
static cl_mem filter(const struct session *cl, const char *name, cl_mem in, cl_sampler sampler,
                     struct extent size, cl_channel_type type) {
    cl_mem out = create_image(cl, size, type, NULL);
    cl_int status = CL_SUCCESS;
    cl_kernel kernel = clCreateKernel(cl->program, name, &status);
    check(status, "create a kernel");
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), (void *)&in), "pass an image");
    check(clSetKernelArg(kernel, 1, sizeof(cl_mem), (void *)&out), "pass an image");
    if (sampler != NULL) {
        check(clSetKernelArg(kernel, 2, sizeof(cl_sampler), (void *)&sampler), "pass the sampler");
    }
    // A rounded range leaves the driver a good choice of group size.
    const size_t range[] = {
        (size.width + RANGE_MULTIPLE - 1) / RANGE_MULTIPLE * RANGE_MULTIPLE,
        (size.height + RANGE_MULTIPLE - 1) / RANGE_MULTIPLE * RANGE_MULTIPLE,
    };
    check(clEnqueueNDRangeKernel(cl->queue, kernel, 2, NULL, range, NULL, 0, NULL, NULL),
          "launch a kernel");
    clReleaseKernel(kernel);
    clReleaseMemObject(in);
    return out;
}

static void resize_and_sharpen(cl_device_id device, const struct picture *in, struct picture *out) {
    struct session cl = open_session(device);
    cl_int status = CL_SUCCESS;
    cl_sampler linear =
        clCreateSampler(cl.context, CL_TRUE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR, &status);
    check(status, "create a sampler");

    cl_mem image = create_image(&cl, in->size, CL_UNORM_INT8, in->pixels);
    image = filter(&cl, "premultiply", image, NULL, in->size, CL_UNORM_INT16);
    image = filter(&cl, "resize", image, linear, out->size, CL_UNORM_INT16);
    image = filter(&cl, "sharpen", image, NULL, out->size, CL_UNORM_INT8);

    const size_t origin[] = {0, 0, 0};
    const size_t region[] = {out->size.width, out->size.height, 1};
    check(clEnqueueReadImage(cl.queue, image, CL_TRUE, origin, region, 0, 0, out->pixels, 0, NULL,
                             NULL),
          "run the filters");
    clReleaseMemObject(image);
    clReleaseSampler(linear);
    close_session(&cl);
}

static double parse_scale(const char *text) {
    char *end = NULL;
    double scale = strtod(text, &end);
    if (*end != '\0' || !(scale > 0)) {
        errx(2, "the scale must be a positive number such as 1.5, not '%s'", text);
    }
    return scale;
}

static struct extent scaled(struct extent size, double scale, struct extent limit) {
    double width = fmax(1, round((double)size.width * scale));
    double height = fmax(1, round((double)size.height * scale));
    if (width > (double)limit.width || height > (double)limit.height) {
        errx(EXIT_FAILURE, "the result would be %gx%g, and the limit is %zux%zu", width, height,
             limit.width, limit.height);
    }
    return (struct extent){(size_t)width, (size_t)height};
}

int main(int argc, char **argv) {
    if (argc != 3 && argc != 4) {
        errx(2, "usage: resize-sharpen IN.png OUT.png [SCALE]");
    }
    double scale = argc == 4 ? parse_scale(argv[3]) : DEFAULT_SCALE;

    cl_device_id device = best_device();
    char name[MAX_NAME];
    struct extent limit;
    query(device, CL_DEVICE_NAME, sizeof name, name);
    query(device, CL_DEVICE_IMAGE2D_MAX_WIDTH, sizeof limit.width, &limit.width);
    query(device, CL_DEVICE_IMAGE2D_MAX_HEIGHT, sizeof limit.height, &limit.height);

    struct picture in = {0};
    struct picture out = {0};
    bool done =
        picture_read(&in, argv[1], limit) && picture_create(&out, scaled(in.size, scale, limit));
    if (done) {
        resize_and_sharpen(device, &in, &out);
        done = picture_write(&out, argv[2]);
    }
    if (done) {
        printf("%s: resized %zux%zu to %zux%zu with a linear sampler, and sharpened it.\n", name,
               in.size.width, in.size.height, out.size.width, out.size.height);
    }
    free(in.pixels);
    free(out.pixels);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

// An application that measures the processor time and the ioctls that a driver spends on a launch.
//
//   enqueue ROUNDS TURNS    Prints a line of JSON for each way of launching, in each round.
//
// The time is that of the whole process, in the kernel too, from the first call to the return of
// clFinish. Under the simulator, which must have one thread, that thread's time and the time inside
// ioctls are left out. Each batch is then also waited for inside its ioctl, so that a driver that
// polls is not charged for the simulator's slowness.

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#define CL_ENABLE_BETA_EXTENSIONS

#include "application.h"

#include <CL/cl_ext.h>
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <linux/ioctl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

enum { LAUNCHES = 100, ITEMS = 256, GROUP = 64, CALIBRATIONS = 1000 };

// From i915's interface.
enum { DRM = 'd', GEM_EXECBUFFER2 = 0x69, GEM_WAIT = 0x6C };
struct gem_wait {
    uint32_t handle, flags;
    int64_t timeout_ns;
};

static int is_simulated;
static atomic_long ioctls, nanoseconds_inside;

static cl_kernel kernel;
static cl_command_buffer_khr recording;
static clEnqueueCommandBufferKHR_fn enqueue_recording;
// How often the kernel has been run.
static cl_uint runs;

static long thread_nanoseconds(void) { return (long)(1e9 * seconds(CLOCK_THREAD_CPUTIME_ID)); }

// This takes the place of the simulator's, or the C library's, for every driver.
int ioctl(int fd, unsigned long request, void *argument) {
    static int (*next)(int, unsigned long, void *);
    if (!next)
        *(void **)&next = dlsym(RTLD_NEXT, "ioctl");
    ioctls++;
    if (!is_simulated)
        return next(fd, request, argument);

    long start = thread_nanoseconds();
    int result = request ? next(fd, request, argument) : 0, error = errno;
    if (result == 0 && _IOC_TYPE(request) == DRM && _IOC_NR(request) == GEM_EXECBUFFER2) {
        // The request starts with the address of its objects, and each of those with its handle.
        struct gem_wait wait = {.handle = **(uint32_t **)argument, .timeout_ns = -1};
        require(next(fd, _IOWR(DRM, GEM_WAIT, wait), &wait) == 0, "cannot wait for a batch");
    }
    nanoseconds_inside += thread_nanoseconds() - start;
    errno = error;
    return result;
}

// The clock of the thread that runs the simulator's batches.
static clockid_t simulator_clock(void) {
    DIR *tasks = opendir("/proc/self/task");
    require(tasks != NULL, "cannot list the threads");
    unsigned thread = 0;
    for (struct dirent *task; (task = readdir(tasks));) {
        char path[300], name[32] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/comm", task->d_name);
        FILE *file = fopen(path, "r");
        if (file && fgets(name, sizeof name, file) && !strcmp(name, "cruller-sim\n"))
            thread = atoi(task->d_name);
        if (file)
            fclose(file);
    }
    closedir(tasks);
    require(thread != 0, "the device is not the simulated one");
    // Linux's encoding, which pthread_getcpuclockid gives for a thread whose handle is at hand.
    return (clockid_t)(~thread << 3 | 6);
}

// The time that each ioctl is overcharged by the reading of clocks around it.
static double cost_of_timing(void) {
    double least = 1;
    for (int attempt = 0; attempt < 10; attempt++) {
        long start = thread_nanoseconds() - nanoseconds_inside;
        for (int i = 0; i < CALIBRATIONS; i++)
            ioctl(-1, 0, NULL);
        double each = 1e-9 * (double)(thread_nanoseconds() - nanoseconds_inside - start);
        least = each / CALIBRATIONS < least ? each / CALIBRATIONS : least;
    }
    return least;
}

static void finish(void) { check(clFinish(queue), "clFinish"); }

static void batched(void) {
    for (int i = 0; i < LAUNCHES; i++)
        launch(kernel, ITEMS, GROUP);
    finish();
}

static void single(void) {
    for (int i = 0; i < LAUNCHES; i++) {
        launch(kernel, ITEMS, GROUP);
        finish();
    }
}

static void replayed(void) {
    check(enqueue_recording(0, NULL, recording, 0, NULL, NULL), "clEnqueueCommandBufferKHR");
    finish();
}

// Records the launches, if the device can.
static void record(void) {
    static char extensions[1 << 16];
    check(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof extensions, extensions, NULL),
          "clGetDeviceInfo");
    if (!strstr(extensions, "cl_khr_command_buffer"))
        return;
#define FUNCTION(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(platform, #name))
    const size_t items = ITEMS, group = GROUP;
    cl_int status;
    recording = FUNCTION(clCreateCommandBufferKHR)(1, &queue, NULL, &status);
    check(status, "clCreateCommandBufferKHR");
    for (int i = 0; i < LAUNCHES; i++)
        check(FUNCTION(clCommandNDRangeKernelKHR)(recording, NULL, NULL, kernel, 1, NULL, &items,
                                                  &group, 0, NULL, NULL, NULL),
              "clCommandNDRangeKernelKHR");
    check(FUNCTION(clFinalizeCommandBufferKHR)(recording), "clFinalizeCommandBufferKHR");
    enqueue_recording = FUNCTION(clEnqueueCommandBufferKHR);
}

static void measure(const char *name, void (*way)(void), int turns) {
    way();
    clockid_t simulator = is_simulated ? simulator_clock() : 0;
    double overcharge = is_simulated ? cost_of_timing() : 0, spent[2];
    ioctls = nanoseconds_inside = 0;
    for (int end = 0; end < 2; end++) {
        for (int turn = 0; turn < end * turns; turn++)
            way();
        spent[end] = seconds(CLOCK_PROCESS_CPUTIME_ID) - (is_simulated ? seconds(simulator) : 0);
    }
    double left_out = 1e-9 * (double)nanoseconds_inside + overcharge * (double)ioctls;
    double count = (double)turns * LAUNCHES;
    printf("{\"%s time\": %g, \"%s ioctls\": %g}\n", name, (spent[1] - spent[0] - left_out) / count,
           name, (double)ioctls / count);
    runs += (1 + turns) * LAUNCHES;
}

int main(int argc, char **argv) {
    require(argc == 3 && atoi(argv[1]) > 0 && atoi(argv[2]) > 0, "usage: enqueue ROUNDS TURNS");
    static cl_uint counts[ITEMS];
    open_queue();
    cl_mem buffer = upload(counts, ITEMS);
    cl_program program = build("kernel void count(global uint *n) { n[get_global_id(0)]++; }");
    kernel = make_kernel(program, "count", 1, &buffer);
    record();

    // Not before now: Beignet submits a batch with the loader's lock, which a new thread needs.
    const char *threads = getenv("CRULLER_SIM_THREADS");
    is_simulated = getenv("CRULLER_SIM_GPU") != NULL;
    require(!is_simulated || (threads && !strcmp(threads, "1")), "set CRULLER_SIM_THREADS=1");
    for (int round = 0; round < atoi(argv[1]); round++) {
        measure("batched", batched, atoi(argv[2]));
        measure("single", single, atoi(argv[2]));
        if (recording)
            measure("replayed", replayed, atoi(argv[2]));
    }
    download(buffer, counts, ITEMS);
    for (int i = 0; i < ITEMS; i++)
        require(counts[i] == runs, "a count is wrong");
    return 0;
}

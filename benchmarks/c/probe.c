// An application with no overhead of its own, which times a driver's fixed costs.
//
//   probe first SOURCE ITEMS GROUP KERNEL...   Source to first result. A GROUP of 0 gives none.
//   probe launches REPEATS IDLE_MS             Launches, then a spell with nothing to do.
//
// It reports with a line of JSON before its first OpenCL call, and with another at the end. After
// each it waits for a line of input, so that the harness can read its memory use.

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120

#include "application.h"

#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { BURST = 1000, SMALL = 256, LARGE = 1 << 20, MAX_REPEATS = 4096 };

static double now(void) { return seconds(CLOCK_MONOTONIC); }

static void await_harness(void) {
    fflush(stdout);
    require(getchar() == '\n', "the harness has gone");
}

// Each kernel takes an input and an output, and reads what the one before it wrote.
static void first_result(const char *path, size_t items, size_t group, char **names) {
    char *source = NULL;
    size_t capacity = 0;
    FILE *file = fopen(path, "r");
    require(file && getdelim(&source, &capacity, '\0', file) > 0, "cannot read the source");
    fclose(file);
    cl_uint *words = malloc(4 * items);
    require(words != NULL, "out of memory");
    for (size_t i = 0; i < items; i++)
        words[i] = i * 2654435761u;
    puts("{}");
    await_harness();

    double start = now();
    open_queue();
    double opening = now() - start;
    cl_mem in = upload(words, items), out = upload(words, items);

    start = now();
    cl_program program = build(source);
    for (; *names; names++) {
        cl_mem buffers[] = {in, out};
        launch(make_kernel(program, *names, 2, buffers), items, group);
        in = buffers[1];
        out = buffers[0];
    }
    download(in, words, items);
    double first = now() - start;

    cl_uint checksum = 0;
    for (size_t i = 0; i < items; i++)
        checksum += words[i] * (2 * i + 1);
    printf("{\"open\": %g, \"first\": %g, \"checksum\": %u}\n", opening, first, checksum);
    free(words);
    free(source);
}

static int by_value(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

// The median time of `count` launches and one finish, after one more such run as a warm-up.
static double time_launches(cl_kernel kernel, size_t items, int count, int repeats) {
    static double times[MAX_REPEATS + 1];
    for (int run = 0; run <= repeats; run++) {
        double start = now();
        for (int i = 0; i < count; i++)
            launch(kernel, items, 0);
        check(clFinish(queue), "clFinish");
        times[run] = now() - start;
    }
    qsort(times + 1, repeats, sizeof *times, by_value);
    return times[1 + repeats / 2];
}

static void launches(int repeats, int idle_ms) {
    static cl_uint counts[LARGE];
    require(repeats > 0 && repeats <= MAX_REPEATS / 100, "REPEATS is out of range");
    puts("{}");
    await_harness();

    open_queue();
    cl_program program = build("kernel void nothing(void) {}\n"
                               "kernel void count(global uint *n) { n[get_global_id(0)]++; }\n");
    cl_mem buffer = upload(counts, LARGE);
    cl_kernel count = make_kernel(program, "count", 1, &buffer);
    double empty = time_launches(make_kernel(program, "nothing", 0, NULL), 1, 1, 100 * repeats);
    double burst = time_launches(count, SMALL, BURST, repeats);

    // A large launch wakes every thread that the driver has.
    launch(count, LARGE, 0);
    check(clFinish(queue), "clFinish");
    double start = seconds(CLOCK_PROCESS_CPUTIME_ID);
    usleep(1000 * idle_ms);
    double idle = seconds(CLOCK_PROCESS_CPUTIME_ID) - start;

    download(buffer, counts, LARGE);
    for (int i = 0; i < LARGE; i++)
        require(counts[i] == 1u + (i < SMALL) * BURST * (repeats + 1), "a count is wrong");
    printf("{\"empty\": %g, \"burst\": %g, \"idle\": %g}\n", empty, burst, idle);
}

int main(int argc, char **argv) {
    // A helper that detaches itself, as Cruller's worker does, must stay a descendant to be found.
    require(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0, "cannot adopt orphans");
    if (argc > 5 && !strcmp(argv[1], "first") && atoi(argv[3]) > 0)
        first_result(argv[2], atoi(argv[3]), atoi(argv[4]), argv + 5);
    else if (argc == 4 && !strcmp(argv[1], "launches"))
        launches(atoi(argv[2]), atoi(argv[3]));
    else
        require(0, "usage: probe first SOURCE ITEMS GROUP KERNEL... | launches REPEATS IDLE_MS");
    await_harness();
    return 0;
}

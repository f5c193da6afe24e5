// Uses the compiler library through compiler.h.

#include <cruller/compiler.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char GOOD[] = "kernel void fill(global int *out) { out[get_global_id(0)] = VALUE; }";
static const char MAGIC[] = "CRULLER";

static bool contains(cruller_compiler_bytes bytes, const char *text) {
    const size_t length = strlen(text);
    for (size_t start = 0; start + length <= bytes.size; start++) {
        if (memcmp(bytes.data + start, text, length) == 0) {
            return true;
        }
    }
    return false;
}

// Whether a build ends with `status`, and has either a binary and no log, or `message` in its log.
static bool builds(const cruller_compiler_table *table, const char *device, const char *options,
                   cruller_compiler_status status, const char *message) {
    const cruller_compiler_build build = table->build(device, GOOD, strlen(GOOD), options);
    const bool is_right =
        build.status == status && (message ? build.binary.size == 0 && contains(build.log, message)
                                           : build.log.size == 0 && contains(build.binary, MAGIC));
    if (!is_right) {
        (void)fprintf(stderr, "%s with options '%s': status %d, log '%.*s'\n", device,
                      options ? options : "", (int)build.status, (int)build.log.size,
                      (const char *)build.log.data);
    }
    table->release(build.binary);
    table->release(build.log);
    return is_right;
}

int main(void) {
    const cruller_compiler_table *table =
        cruller_compiler_get_table(CRULLER_COMPILER_TABLE_VERSION);
    if (!table || cruller_compiler_get_table(table->version + 1)) {
        (void)fputs("the table's versions are wrong\n", stderr);
        return EXIT_FAILURE;
    }
    const bool passed =
        builds(table, "avx2", "-DVALUE=7", CRULLER_COMPILER_STATUS_BUILT, NULL) &&
        builds(table, "0x1912", "-DVALUE=7", CRULLER_COMPILER_STATUS_BUILT, NULL) &&
        builds(table, "avx2", NULL, CRULLER_COMPILER_STATUS_BAD_PROGRAM, "'VALUE'") &&
        builds(table, "avx2", "-cl-quick", CRULLER_COMPILER_STATUS_BAD_OPTIONS, "-cl-quick") &&
        builds(table, "abacus", NULL, CRULLER_COMPILER_STATUS_BAD_DEVICE, "abacus");
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

// What the C tests share.

#ifndef CRULLER_UTESTS_CHECK_H
#define CRULLER_UTESTS_CHECK_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

// Ends the test unless the condition holds.
#define CHECK(condition) check((condition), #condition, __FILE__, __LINE__)

static inline void check(bool holds, const char *text, const char *file, int line) {
    if (!holds) {
        (void)fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
        exit(EXIT_FAILURE);
    }
}

#endif

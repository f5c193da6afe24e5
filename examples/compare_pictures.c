// Checks that two results of resize-sharpen differ by no more than two correct devices may.

#include "picture.h"

#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// OpenCL sets no precision for linear filtering. A GPU keeps 8 bits of each of its two weights, so
// a sample may be 2 levels of 255 from the exact one, and sharpening can double that. Then each
// picture's colour and alpha are rounded to 8 bits, which may miss by 0.6 of a level.
static const double TOLERANCE = (2 * 2) + (2 * 2 * 0.6);

// A channel as it shows: a colour counts only as far as its pixel is opaque.
static double level(const uint8_t *pixels, size_t index) {
    double alpha = pixels[index - (index % CHANNELS) + ALPHA];
    return index % CHANNELS == ALPHA ? alpha : pixels[index] * alpha / UINT8_MAX;
}

static bool agree(const struct picture *a, const struct picture *b) {
    if (a->size.width != b->size.width || a->size.height != b->size.height) {
        printf("The pictures differ in size: %zux%zu and %zux%zu.\n", a->size.width, a->size.height,
               b->size.width, b->size.height);
        return false;
    }
    size_t count = a->size.width * a->size.height * CHANNELS;
    double largest = 0;
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        double difference = fabs(level(a->pixels, i) - level(b->pixels, i));
        largest = fmax(largest, difference);
        total += difference;
    }
    printf(
        "The pictures %s: the largest difference is %.1f levels of 255 (mean %.3f, limit %.1f).\n",
        largest <= TOLERANCE ? "agree" : "differ", largest, total / (double)count, TOLERANCE);
    return largest <= TOLERANCE;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        errx(2, "usage: compare-pictures A.png B.png");
    }
    const struct extent any = {SIZE_MAX, SIZE_MAX};
    struct picture a = {0};
    struct picture b = {0};
    bool same = picture_read(&a, argv[1], any) && picture_read(&b, argv[2], any) && agree(&a, &b);
    free(a.pixels);
    free(b.pixels);
    return same ? EXIT_SUCCESS : EXIT_FAILURE;
}

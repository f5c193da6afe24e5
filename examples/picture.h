// Pictures in memory, and PNG files. A function that fails has printed the reason.
#ifndef PICTURE_H
#define PICTURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { CHANNELS = 4, ALPHA = 3 };

struct extent {
    size_t width, height;
};

// Rows of 8-bit RGBA pixels with no padding. Colours are not multiplied by alpha.
struct picture {
    struct extent size;
    uint8_t *pixels;
};

// Makes a picture of zeros. The caller frees `pixels`.
bool picture_create(struct picture *picture, struct extent size);

// Reads a PNG of any kind, unless it is larger than `limit`. The caller frees `pixels`, even after
// a failure.
bool picture_read(struct picture *picture, const char *path, struct extent limit);

bool picture_write(const struct picture *picture, const char *path);

#endif

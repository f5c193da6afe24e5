#include "picture.h"

#include <err.h>
#include <png.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

bool picture_create(struct picture *picture, struct extent size) {
    picture->size = size;
    picture->pixels = calloc(size.height, size.width * CHANNELS);
    if (picture->pixels == NULL) {
        warn("cannot hold a %zux%zu picture", size.width, size.height);
    }
    return picture->pixels != NULL;
}

static void decoding_failed(png_struct *png, const char *message) {
    const char *path = png_get_error_ptr(png);
    FILE *file = png_get_io_ptr(png);
    if (ferror(file)) {
        warn("cannot read %s", path);
    } else if (feof(file)) {
        warnx("%s is not a whole PNG: it ends too soon", path);
    } else {
        warnx("%s is not a valid PNG: %s", path, message);
    }
    png_longjmp(png, 1);
}

// libpng warns about the chunks that it skips, which change no pixel.
static void ignore_warning(png_struct *png, const char *message) {
    (void)png;
    (void)message;
}

// Not libpng's simplified reader: Debian 12's scrambles files that are both 16-bit and interlaced.
static bool decode(struct picture *picture, png_struct *png, png_info *info, struct extent limit) {
    if (setjmp(png_jmpbuf(png))) {
        return false;
    }
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_info(png, info);
    struct extent size = {png_get_image_width(png, info), png_get_image_height(png, info)};
    if (size.width > limit.width || size.height > limit.height) {
        warnx("%s is %zux%zu, and the limit is %zux%zu", (const char *)png_get_error_ptr(png),
              size.width, size.height, limit.width, limit.height);
        return false;
    }
    if (!picture_create(picture, size)) {
        return false;
    }
    png_set_expand(png);
    png_set_scale_16(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, UINT8_MAX, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    for (int pass = 0; pass < passes; pass++) {
        for (size_t y = 0; y < size.height; y++) {
            png_read_row(png, picture->pixels + (y * size.width * CHANNELS), NULL);
        }
    }
    png_read_end(png, NULL);
    return true;
}

bool picture_read(struct picture *picture, const char *path, struct extent limit) {
    picture->pixels = NULL;
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        warn("cannot read %s", path);
        return false;
    }
    png_struct *png = png_create_read_struct(PNG_LIBPNG_VER_STRING, (void *)path, decoding_failed,
                                             ignore_warning);
    png_info *info = png_create_info_struct(png);
    bool decoded = false;
    if (info == NULL) {
        warnx("cannot start libpng");
    } else {
        png_init_io(png, file);
        decoded = decode(picture, png, info, limit);
    }
    png_destroy_read_struct(&png, &info, NULL);
    (void)fclose(file);
    return decoded;
}

bool picture_write(const struct picture *picture, const char *path) {
    png_image png = {
        .version = PNG_IMAGE_VERSION,
        .width = (png_uint_32)picture->size.width,
        .height = (png_uint_32)picture->size.height,
        .format = PNG_FORMAT_RGBA,
    };
    FILE *file = fopen(path, "wb");
    bool written =
        file != NULL && png_image_write_to_stdio(&png, file, 0, picture->pixels, 0, NULL);
    if (file != NULL && fclose(file) != 0) {
        written = false;
    }
    if (!written) {
        warn("cannot write %s", path);
    }
    return written;
}

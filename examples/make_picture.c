// Draws a test picture: gradients, rings that grow finer, hard edges and a translucent band.

#include "picture.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>

enum { WIDTH = 641, HEIGHT = 427, SQUARE = 24 };

static void draw(uint8_t *pixel, int x, int y) {
    double radius = hypot(x - WIDTH / 2.0, y - HEIGHT / 2.0);
    bool dark_square = (x / SQUARE + y / SQUARE) % 2 == 0;
    pixel[0] = (uint8_t)(x * UINT8_MAX / WIDTH);
    pixel[1] = (uint8_t)(y * UINT8_MAX / HEIGHT);
    pixel[2] = dark_square ? 0 : UINT8_MAX;
    pixel[ALPHA] = y < HEIGHT - SQUARE ? UINT8_MAX : pixel[0];
    if (radius < HEIGHT / 2.0 - 2 * SQUARE) {
        double ring = (1 + cos(radius * radius / 256)) / 2;
        pixel[0] = pixel[1] = pixel[2] = (uint8_t)(ring * UINT8_MAX);
    }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        errx(2, "usage: make-picture OUT.png");
    }
    struct picture picture;
    if (!picture_create(&picture, (struct extent){WIDTH, HEIGHT})) {
        return EXIT_FAILURE;
    }
    uint8_t *pixel = picture.pixels;
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++, pixel += CHANNELS) {
            draw(pixel, x, y);
        }
    }
    bool written = picture_write(&picture, argv[1]);
    free(picture.pixels);
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}

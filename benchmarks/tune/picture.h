/* A seeded picture with gradients, flat areas and grain, for the drivers that need one. */
#include <stdlib.h>

static unsigned char *picture(int width, int height) {
    unsigned char *pixels = malloc((size_t)width * height * 4);
    unsigned seed = 1;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            unsigned char *pixel = pixels + 4 * (y * width + x);
            int region = (x / 37 + y / 29 * 3) % 5;
            for (int channel = 0; channel < 3; channel++) {
                seed = seed * 1664525 + 1013904223;
                int grain = (seed >> 24) % (1 + region * region);
                pixel[channel] = region ? (x * (channel + 1) + y * region) / 5 + grain : 60 * channel;
            }
            pixel[3] = 255;
        }
    return pixels;
}

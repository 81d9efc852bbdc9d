/* Decodes images with stb_image (Debian: libstb-dev) and prints a checksum of their pixels.
 * Usage: stb_image REPEATS FILE...        Link with -lm. */
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#include <stb/stb_image.h>

int main(int argc, char **argv) {
    if (argc < 3) {
        fprintf(stderr, "usage: stb_image REPEATS FILE...\n");
        return 2;
    }
    for (int file = 2; file < argc; file++) {
        int width = 0, height = 0, channels = 0;
        unsigned checksum = 0;
        for (int left = atoi(argv[1]); left > 0; left--) {
            unsigned char *pixels = stbi_load(argv[file], &width, &height, &channels, 0);
            if (!pixels) {
                fprintf(stderr, "%s: %s\n", argv[file], stbi_failure_reason());
                return 1;
            }
            if (left == 1)
                for (int i = 0; i < width * height * channels; i++) checksum = checksum * 31 + pixels[i];
            stbi_image_free(pixels);
        }
        printf("%dx%dx%d %08x\n", width, height, channels, checksum);
    }
    return 0;
}

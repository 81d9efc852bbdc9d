/* Encodes and decodes a picture with the reference QOI codec. */
#define QOI_IMPLEMENTATION
#include <qoi.h>

#include "../picture.h"

int main(void) {
    qoi_desc format = {512, 384, 4, QOI_SRGB};
    unsigned char *pixels = picture(format.width, format.height);
    for (int round = 0; round < 14; round++) {
        int size;
        pixels[round * 1000] += round;
        void *encoded = qoi_encode(pixels, &format, &size);
        unsigned char *decoded = qoi_decode(encoded, size, &format, 4);
        printf("%d %d\n", size, memcmp(decoded, pixels, format.width * format.height * 4) == 0);
        free(encoded);
        free(decoded);
    }
    return 0;
}

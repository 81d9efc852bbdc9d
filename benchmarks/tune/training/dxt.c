/* Compresses texture blocks with stb_dxt. */
#include <stdio.h>
#include <string.h>
#define STB_DXT_IMPLEMENTATION
#include <stb/stb_dxt.h>

#include "../picture.h"

int main(void) {
    enum { WIDTH = 640, HEIGHT = 640 };
    unsigned char *pixels = picture(WIDTH, HEIGHT), block[16];
    unsigned checksum = 0;
    for (int round = 0; round < 2; round++)
        for (int start = 0; start < WIDTH * HEIGHT * 4; start += 64) {
            stb_compress_dxt_block(block, pixels + start, 1, round ? STB_DXT_HIGHQUAL : STB_DXT_NORMAL);
            for (int i = 0; i < 16; i++) checksum = checksum * 31 + block[i];
        }
    printf("%08x\n", checksum);
    return 0;
}

/* Rasterises glyphs at several sizes with stb_truetype. Usage: truetype FONT */
#define STB_TRUETYPE_IMPLEMENTATION
#include <stb/stb_truetype.h>
#include <stdio.h>

static unsigned char data[4 << 20];

int main(int argc, char **argv) {
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    stbtt_fontinfo font;
    if (!file || !fread(data, 1, sizeof data, file) || !stbtt_InitFont(&font, data, 0)) return 1;
    unsigned checksum = 0;
    for (int size = 10; size <= 58; size += 6) {
        float scale = stbtt_ScaleForPixelHeight(&font, size);
        for (int character = 33; character < 600; character++) {
            int width, height;
            unsigned char *bitmap = stbtt_GetCodepointBitmap(&font, 0, scale, character, &width, &height, 0, 0);
            for (int i = 0; i < width * height; i += 7) checksum = checksum * 31 + bitmap[i];
            checksum += stbtt_GetCodepointKernAdvance(&font, character, 'A' + character % 26);
            stbtt_FreeBitmap(bitmap, 0);
        }
    }
    printf("%08x\n", checksum);
    return 0;
}

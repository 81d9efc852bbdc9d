/* Formats numbers and text with stb_sprintf. */
#define STB_SPRINTF_IMPLEMENTATION
#include <stb/stb_sprintf.h>
#include <stdio.h>

int main(void) {
    char line[200];
    unsigned checksum = 0;
    for (unsigned i = 0, seed = 1; i < 70000; i++, seed = seed * 69069 + 1) {
        int size = stbsp_snprintf(line, sizeof line, "row %6u: %-8s %08x %.3f %g", seed >> seed % 31,
                                  "abcdefg" + seed % 7, seed, seed / 977.0, 1.0 / (1 + seed % 5000));
        checksum = checksum * 31 + size + line[size / 2];
    }
    printf("%08x\n", checksum);
    return 0;
}

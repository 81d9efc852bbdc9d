/* Splits generated C text into tokens with stb_c_lexer. */
#define STB_C_LEXER_IMPLEMENTATION
#include <stb/stb_c_lexer.h>
#include <stdio.h>

static const char *const words[] = {
    "if", "(", ")", "{", "}", "return", "count", "next_item", "->", "+=", "==", "<<", ";", "*",
    "\"some text\\n\"", "'x'", "/* a remark */", "// to the end\n", "&&", "unsigned", "[", "]", ","};
static char text[1 << 12];

int main(void) {
    char *end = text, store[64];
    for (unsigned seed = 1; end < text + sizeof text - 32; *end++ = ' ') {
        seed = seed * 1664525 + 1013904223;
        for (const char *c = words[(seed >> 16) % (sizeof words / sizeof *words)]; *c;) *end++ = *c++;
    }
    unsigned checksum = 0;
    for (int round = 0; round < 800; round++) {
        stb_lexer lexer;
        stb_c_lexer_init(&lexer, text, end, store, sizeof store);
        while (stb_c_lexer_get_token(&lexer)) checksum = checksum * 31 + lexer.token;
    }
    printf("%08x\n", checksum);
    return 0;
}

/* Tokenises JSON with jsmn. */
#define JSMN_PARENT_LINKS
#include <jsmn.h>
#include <stdio.h>

static char text[1 << 19];
static jsmntok_t tokens[1 << 16];

int main(void) {
    int size = sprintf(text, "[0");
    for (unsigned id = 0, seed = 9; id < 3000; id++, seed = seed * 69069 + 1)
        size += sprintf(text + size, ", {\"key%u\": [%u, true, \"%.*s\\n\"], \"n\": {\"x\": -%u.5}}", id,
                        seed >> seed % 29, (int)(seed >> 27), "a quick brown fox jumps over the dog", seed % 977);
    size += sprintf(text + size, "]");
    long total = 0;
    for (int round = 0; round < 36; round++) {
        jsmn_parser parser;
        jsmn_init(&parser);
        total += jsmn_parse(&parser, text, size, tokens, sizeof tokens / sizeof *tokens);
    }
    printf("%ld\n", total);
    return 0;
}

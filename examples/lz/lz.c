/* A compressor: LZ77 with hash chains and lazy matching, then adaptive binary range coding.
 *
 *   lz < plain > packed      lz -d < packed > plain
 *   lz --bench               pack and unpack generated data; print a checksum */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WINDOW = 1 << 16, HASH_BITS = 14, MIN_MATCH = 4, MAX_MATCH = MIN_MATCH + 255 };
enum { MAX_CHAIN = 24, ODDS_BITS = 12, ADAPT_SHIFT = 4, HEADER_BYTES = 4 };

typedef struct { uint8_t *bytes; size_t size, room; } Buffer;
typedef struct { size_t length, distance; } Match;
typedef uint16_t Odds; /* the chance of a one, in 4096ths */

/* One coder serves both directions, so the two can never disagree about the model. */
typedef struct {
    uint32_t low, high, seen;
    Buffer *out;
    const Buffer *in;
    size_t read;
    Odds is_match[2], literal[8][256], length[256], distance_high[256], distance_low[256];
} Coder;

static void fail(const char *why) {
    fprintf(stderr, "lz: %s\n", why);
    exit(1);
}

static void push(Buffer *buffer, uint8_t byte) {
    if (buffer->size == buffer->room) {
        buffer->room = buffer->room ? 2 * buffer->room : 256;
        if (!(buffer->bytes = realloc(buffer->bytes, buffer->room))) fail("out of memory");
    }
    buffer->bytes[buffer->size++] = byte;
}

static void pull(Coder *coder) {
    if (coder->read >= coder->in->size) fail("the input is cut short");
    coder->seen = coder->seen << 8 | coder->in->bytes[coder->read++];
}

static void even(Odds *odds, size_t count) {
    while (count--) *odds++ = 1 << (ODDS_BITS - 1);
}

static void start(Coder *coder) {
    coder->high = UINT32_MAX;
    even(coder->is_match, 2), even(coder->length, 256);
    even(coder->distance_high, 256), even(coder->distance_low, 256);
    for (int context = 0; context < 8; context++) even(coder->literal[context], 256);
}

static int code_bit(Coder *coder, Odds *odds, int bit) {
    uint32_t middle = coder->low + ((uint64_t)(coder->high - coder->low) * *odds >> ODDS_BITS);
    if (coder->in) bit = coder->seen <= middle;
    if (bit) coder->high = middle, *odds += ((1 << ODDS_BITS) - *odds) >> ADAPT_SHIFT;
    else coder->low = middle + 1, *odds -= *odds >> ADAPT_SHIFT;
    while (coder->low >> 24 == coder->high >> 24) {
        if (coder->in) pull(coder);
        else push(coder->out, coder->low >> 24);
        coder->low <<= 8, coder->high = coder->high << 8 | 0xff;
    }
    return bit;
}

static unsigned code_byte(Coder *coder, Odds *tree, unsigned byte) {
    unsigned node = 1;
    for (int shift = 7; shift >= 0; shift--)
        node = 2 * node + code_bit(coder, &tree[node], byte >> shift & 1);
    return node & 0xff;
}

static Match code_match(Coder *coder, Match match) {
    size_t length = code_byte(coder, coder->length, match.length - MIN_MATCH);
    size_t high = code_byte(coder, coder->distance_high, match.distance >> 8);
    size_t low = code_byte(coder, coder->distance_low, match.distance);
    return (Match){length + MIN_MATCH, high << 8 | low};
}

static Odds *literal_tree(Coder *coder, const uint8_t *bytes, size_t at) {
    return coder->literal[at ? bytes[at - 1] >> 5 : 0];
}

/* Positions are stored plus one, so that zero ends a chain. */
static uint32_t head[1 << HASH_BITS], earlier[WINDOW];

static uint32_t *bucket(const uint8_t *p) {
    uint32_t word = p[0] | p[1] << 8 | p[2] << 16 | (uint32_t)p[3] << 24;
    return &head[word * 2654435761u >> (32 - HASH_BITS)];
}

static void remember(const Buffer *plain, size_t at) {
    if (at + MIN_MATCH > plain->size) return;
    uint32_t *first = bucket(plain->bytes + at);
    earlier[at % WINDOW] = *first;
    *first = at + 1;
}

static Match longest_match(const Buffer *plain, size_t at) {
    Match best = {0, 0};
    if (at + MIN_MATCH > plain->size) return best;
    size_t limit = plain->size - at < MAX_MATCH ? plain->size - at : MAX_MATCH;
    const uint8_t *here = plain->bytes + at;
    uint32_t link = *bucket(here);
    for (int tries = MAX_CHAIN; link && tries && at - (link - 1) < WINDOW; tries--) {
        const uint8_t *there = plain->bytes + link - 1;
        if (there[best.length] == here[best.length]) {
            size_t length = 0;
            while (length < limit && there[length] == here[length]) length++;
            if (length > best.length) best = (Match){length, here - there};
            if (length == limit) break;
        }
        link = earlier[(link - 1) % WINDOW];
    }
    return best;
}

static Buffer pack(const Buffer *plain) {
    Buffer packed = {0};
    if (plain->size >= UINT32_MAX) fail("the input is too large");
    for (int i = 0; i < HEADER_BYTES; i++) push(&packed, plain->size >> 8 * i);
    Coder coder = {.out = &packed};
    start(&coder);
    memset(head, 0, sizeof head);
    int matched = 0;
    for (size_t at = 0; at < plain->size;) {
        Match match = longest_match(plain, at);
        remember(plain, at);
        int worthwhile = match.length >= MIN_MATCH &&
                         longest_match(plain, at + 1).length <= match.length;
        matched = code_bit(&coder, &coder.is_match[matched], worthwhile);
        if (matched) {
            code_match(&coder, match);
            while (--match.length) remember(plain, ++at);
        } else {
            code_byte(&coder, literal_tree(&coder, plain->bytes, at), plain->bytes[at]);
        }
        at++;
    }
    for (int shift = 24; shift >= 0; shift -= 8) push(&packed, coder.low >> shift);
    return packed;
}

static Buffer unpack(const Buffer *packed) {
    Buffer plain = {0};
    Coder coder = {.in = packed, .read = HEADER_BYTES};
    start(&coder);
    for (int i = 0; i < 4; i++) pull(&coder);
    size_t size = 0;
    for (int i = 0; i < HEADER_BYTES; i++) size |= (size_t)packed->bytes[i] << 8 * i;
    for (int matched = 0; plain.size < size;) {
        matched = code_bit(&coder, &coder.is_match[matched], 0);
        if (matched) {
            Match match = code_match(&coder, (Match){0, 0});
            if (!match.distance || match.distance > plain.size) fail("the input is damaged");
            while (match.length--) push(&plain, plain.bytes[plain.size - match.distance]);
        } else {
            push(&plain, code_byte(&coder, literal_tree(&coder, plain.bytes, plain.size), 0));
        }
    }
    return plain;
}

static uint32_t below(uint32_t bound) {
    static uint32_t state = 2463534242u;
    state ^= state << 13, state ^= state >> 17, state ^= state << 5;
    return state % bound;
}

/* Words of skewed frequency, with numbers, runs and noise in between. */
static Buffer sample(size_t size) {
    static char words[512][12];
    for (int w = 0; w < 512; w++)
        for (int i = 0, n = 2 + below(9); i < n; i++) words[w][i] = 'a' + below(1 + below(26));
    Buffer data = {0};
    while (data.size < size) {
        uint32_t kind = below(100);
        if (kind < 88) for (char *c = words[below(1 + below(512))]; *c; c++) push(&data, *c);
        else if (kind < 96) for (int n = 1 + below(6); n--;) push(&data, '0' + below(10));
        else if (kind < 98) for (int n = below(60); n--;) push(&data, '-');
        else for (int n = below(24); n--;) push(&data, below(256));
        push(&data, below(12) ? ' ' : '\n');
    }
    return data;
}

static int bench(void) {
    Buffer plain = sample(480000), packed = pack(&plain), again = unpack(&packed);
    if (again.size != plain.size || memcmp(again.bytes, plain.bytes, plain.size))
        fail("the round trip changed the data");
    uint32_t checksum = 0;
    for (size_t i = 0; i < packed.size; i++) checksum = checksum * 31 + packed.bytes[i];
    printf("%zu -> %zu bytes, %08x\n", plain.size, packed.size, (unsigned)checksum);
    free(plain.bytes), free(packed.bytes), free(again.bytes);
    return 0;
}

int main(int argc, char **argv) {
    if (argc == 2 && !strcmp(argv[1], "--bench")) return bench();
    if (argc > 2 || (argc == 2 && strcmp(argv[1], "-d"))) fail("usage: lz [-d | --bench]");
    Buffer in = {0};
    for (int c; (c = getchar()) != EOF;) push(&in, c);
    Buffer out = argc == 2 ? unpack(&in) : pack(&in);
    if (out.size && fwrite(out.bytes, 1, out.size, stdout) != out.size) fail("cannot write");
    free(in.bytes), free(out.bytes);
    return 0;
}

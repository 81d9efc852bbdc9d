/* Packs rectangles into a texture with stb_rect_pack. */
#define STBRP_STATIC
#define STB_RECT_PACK_IMPLEMENTATION
#include <stb/stb_rect_pack.h>
#include <stdio.h>

enum { SIDE = 2048, COUNT = 3000 };
static stbrp_rect rectangles[COUNT];
static stbrp_node nodes[SIDE];

int main(void) {
    unsigned checksum = 0, seed = 1;
    for (int heuristic = 0; heuristic < 2; heuristic++) {
        for (int i = 0; i < COUNT; i++) {
            seed = seed * 1664525 + 1013904223;
            rectangles[i] = (stbrp_rect){.w = 4 + (seed >> 27), .h = 4 + (seed >> 16) % 37};
        }
        stbrp_context context;
        stbrp_init_target(&context, SIDE, SIDE, nodes, SIDE);
        stbrp_setup_heuristic(&context, heuristic);
        stbrp_pack_rects(&context, rectangles, COUNT);
        for (int i = 0; i < COUNT; i++) checksum = (checksum * 31 + rectangles[i].x) * 31 + rectangles[i].y;
    }
    printf("%08x\n", checksum);
    return 0;
}

/* Appended to a Csmith program. Its body takes microseconds, so this repeats it, each time from the
 * state that it started with, and prints the checksum that every repeat must reach. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern char __data_start[], _end[];

int main(int argc, char **argv) {
    /* The compiler must not reason about what lies between these symbols. */
    void *(*volatile copy)(void *, const void *, size_t) = memcpy;
    char *volatile globals = __data_start, *volatile end = _end;
    size_t size = end - globals;
    long repeats = argc > 1 ? atol(argv[1]) : 1;
    void *initial = malloc(size);
    unsigned first = 0;
    copy(initial, globals, size);
    for (long repeat = 0; repeat < repeats; repeat++) {
        if (repeat) copy(globals, initial, size);
        program();
        if (!repeat) first = checksum;
        if (checksum != first) return 1;
    }
    printf("checksum = %X\n", first);
    return 0;
}

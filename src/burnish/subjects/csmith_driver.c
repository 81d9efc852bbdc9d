/* Appended to a Csmith program. Its body takes microseconds, so this repeats it, each time from the
 * state that it started with. Only the last repeat goes on to the checksum, which takes longer than
 * the body and is much the same under any flags. */
#include <stdlib.h>
#include <string.h>

extern char __data_start[], _end[];

int main(int argc, char **argv) {
    /* The compiler must not reason about what lies between these symbols. */
    void *(*volatile copy)(void *, const void *, size_t) = memcpy;
    char *volatile globals = __data_start, *volatile end = _end;
    size_t size = end - globals;
    void *initial = malloc(size);
    copy(initial, globals, size);
    for (long left = argc > 1 ? atol(argv[1]) : 1; left > 1; left--) {
        run_body();
        copy(globals, initial, size);
    }
    return program();
}

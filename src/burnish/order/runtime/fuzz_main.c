/* Makes a program of a libFuzzer target: standard input is the one input that it is given. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
__attribute__((weak)) int LLVMFuzzerInitialize(int *argc, char ***argv);

int main(int argc, char **argv) {
    if (LLVMFuzzerInitialize) LLVMFuzzerInitialize(&argc, &argv);
    uint8_t *data = NULL;
    size_t size = 0;
    for (size_t room = 256; !feof(stdin); room *= 4) {
        if (!(data = realloc(data, room)) || ferror(stdin)) abort();
        size += fread(data + size, 1, room - size, stdin);
    }
    /* An exact fit lets a sanitizer see a read past the end. */
    if (size && !(data = realloc(data, size))) abort();
    LLVMFuzzerTestOneInput(data, size);
    free(data);
    return 0;
}

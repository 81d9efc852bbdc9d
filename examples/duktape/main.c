/* Runs JavaScript with Duktape (Debian: duktape-dev) and prints the value of the last expression.
 * Usage: duktape FILE | duktape -e SOURCE
 * Build with /usr/share/duktape/duktape.c, -I/usr/share/duktape and -lm. */
#include <duktape.h>
#include <stdio.h>
#include <string.h>

static duk_ret_t print(duk_context *context) {
    duk_push_string(context, " ");
    duk_insert(context, 0);
    duk_join(context, duk_get_top(context) - 1);
    puts(duk_safe_to_string(context, -1));
    return 0;
}

static int push_file(duk_context *context, const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) return 0;
    char chunk[4096];
    duk_push_string(context, "");
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, file));) {
        duk_push_lstring(context, chunk, size);
        duk_concat(context, 2);
    }
    fclose(file);
    return 1;
}

int main(int argc, char **argv) {
    int is_inline = argc == 3 && !strcmp(argv[1], "-e");
    if (argc != 2 && !is_inline) {
        fprintf(stderr, "usage: duktape FILE | duktape -e SOURCE\n");
        return 2;
    }
    duk_context *context = duk_create_heap_default();
    duk_push_c_function(context, print, DUK_VARARGS);
    duk_put_global_string(context, "print");
    if (is_inline) {
        duk_push_string(context, argv[2]);
    } else if (!push_file(context, argv[1])) {
        perror(argv[1]);
        return 2;
    }
    int failed = duk_peval(context) != 0;
    puts(duk_safe_to_string(context, -1));
    duk_destroy_heap(context);
    return failed;
}

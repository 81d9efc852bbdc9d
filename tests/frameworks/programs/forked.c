/* Does what its first argument says. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IS(word) !strcmp(argv[1], word)

static char first[99];

__attribute__((constructor)) static void construct(int argc, char **argv) { strcpy(first, argv[1]); }

static char *start_of(const char *pattern, int pid) {
    static char path[99], text[4096];
    sprintf(path, pattern, pid);
    fread(text, 1, sizeof text - 1, fopen(path, "r"));
    return text;
}

int main(int argc, char **argv) {
    if (strcmp(first, argv[1]) || argc != 2 + IS("more") || argv[argc]) return 1;
    if (IS("crashes")) abort();
    if (IS("signals")) signal(SIGUSR1, SIG_IGN), kill(0, SIGUSR1), usleep(10000);
    if (IS("leaves") && !fork()) close(1), close(2), usleep(300000);
    if (IS("cmdline")) return strcmp(strchr(start_of("/proc/%d/cmdline", getpid()), 0) + 1, "cmdline") != 0;
    if (IS("parent")) fputs(start_of("/proc/%d/comm", getppid()), fopen("parents", "a"));
    if (IS("writes")) return !fopen("file", "w");
    if (IS("hangs")) fprintf(fopen("hung", "a"), "%d\n", getpid()), fflush(NULL), setsid(), pause();
    return IS("fails");
}

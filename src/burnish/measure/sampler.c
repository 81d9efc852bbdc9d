/* Linked into a program to find where its time goes. Every half millisecond it notes the
 * instruction that is running, and at exit appends `address TAB module` lines to $BURNISH_SAMPLES. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <ucontext.h>

enum { MOST_SAMPLES = 1 << 20, INTERVAL_NS = 500000 };

static void *samples[MOST_SAMPLES];
static size_t count;
static timer_t timer;

static void note(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)info;
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
#if defined __x86_64__
    if (count < MOST_SAMPLES) samples[count++] = (void *)machine->gregs[REG_RIP];
#elif defined __aarch64__
    if (count < MOST_SAMPLES) samples[count++] = (void *)machine->pc;
#endif
}

/* The CPU-time clocks tick only every few milliseconds, too seldom for a short run. */
__attribute__((constructor)) static void start(void) {
    struct sigaction action = {.sa_sigaction = note, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF};
    struct itimerspec often = {{0, INTERVAL_NS}, {0, INTERVAL_NS}};
    if (!sigaction(SIGPROF, &action, NULL) && !timer_create(CLOCK_MONOTONIC, &event, &timer))
        timer_settime(timer, 0, &often, NULL);
}

__attribute__((destructor)) static void finish(void) {
    timer_delete(timer);
    const char *path = getenv("BURNISH_SAMPLES");
    FILE *file = path ? fopen(path, "a") : NULL;
    for (size_t i = 0; file && i < count; i++) {
        Dl_info symbol;
        struct link_map *module;
        if (dladdr1(samples[i], &symbol, (void **)&module, RTLD_DL_LINKMAP))
            fprintf(file, "%zu\t%s\n", (size_t)samples[i] - module->l_addr, symbol.dli_fname);
    }
    if (file) fclose(file);
}

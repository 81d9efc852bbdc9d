/* Loaded into a test program through LD_PRELOAD. It traces the program, and can fork it for each test,
 * so that it is loaded and armed only once. That is done before any constructor has run, or just before
 * `main`, which saves the constructors' time too.
 *
 * It talks with serving.py over the socket at CONTROL, in packets that start with a letter:
 *   T        has started        -> the memory to trace into, or none; E to fork early
 *   L path   is loaded          -> a table to trace it by, or none
 *   A path   is being traced
 *   M        has reached that point, and can fork (F) or not   -> G: go on, or
 *                                                                 F arguments, with a pipe: fork
 *   S status  of a test that has ended */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

#include "table.h"
#include "detours.c"
#include "tracer.c"

enum { CONTROL = 3, LONGEST_PACKET = 1 << 17 };

static char packet[LONGEST_PACKET];
/* Moved out of the way, so that the program's first file gets the number that it would have had. */
static int control = -1;

static void say(char letter, const char *text) {
    struct iovec parts[] = {{&letter, 1}, {(char *)text, strlen(text)}};
    sendmsg(control, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL);
}

/* Returns the descriptor that came with the packet, or -1. Without Burnish there is nothing to do. */
static int hear(size_t *size) {
    union { struct cmsghdr header; char bytes[CMSG_SPACE(sizeof(int))]; } extra;
    struct msghdr message = {.msg_iov = &(struct iovec){packet, sizeof packet}, .msg_iovlen = 1,
                             .msg_control = &extra, .msg_controllen = sizeof extra};
    int fd = -1;
    ssize_t received = recvmsg(control, &message, MSG_CMSG_CLOEXEC);
    if (received <= 0) _exit(0);
    if (message.msg_controllen) memcpy(&fd, CMSG_DATA(&extra.header), sizeof fd);
    if (size) *size = received;
    return fd;
}

static int trace_if_wanted(struct dl_phdr_info *loaded, size_t size, void *is_late) {
    bool is_program = !*loaded->dlpi_name;
    say('L', loaded->dlpi_name);
    int table = trace ? hear(NULL) : -1;
    if (table >= 0 && (is_program || !is_late) && arm(loaded, table, !is_late)) say('A', loaded->dlpi_name);
    if (table >= 0) close(table);
    return (void)size, 0;
}

/* This library is first in LD_PRELOAD, and takes itself out: what the program starts runs as it is. */
static void leave_environment(char **each) {
    while (*each && strncmp(*each, "LD_PRELOAD=", 11)) each++;
    char *rest = *each ? strchr(*each, ':') : NULL;
    if (rest) memmove(*each + 11, rest + 1, strlen(rest));
    else for (; *each; each++) each[0] = each[1];
}

static int entries_in(const char *path) {
    DIR *folder = opendir(path);
    int count = 0;
    while (folder && readdir(folder)) count++;
    if (folder) closedir(folder);
    return count - 2;
}

/* A fork would lose a thread, and would share an open file or a child with other tests. */
static bool can_fork(void) {
    enum { STREAMS_SOCKET_AND_LISTING = 5 };
    siginfo_t child;
    return entries_in("/proc/self/task") == 1 && entries_in("/proc/self/fd") == STREAMS_SOCKET_AND_LISTING &&
           waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) < 0 && !has_given_up;
}

/* A process that a test leaves running must outlast this one, so the watcher is told by its end. */
static void report(pid_t test) {
    int status, other;
    for (pid_t ended = 0; ended != test;)
        if ((ended = wait(&status)) < 0) _exit(1);
    pid_t orphan;
    while ((orphan = waitpid(-1, &other, WNOHANG)) > 0) continue;
    if (!orphan && WIFSIGNALED(status)) {
        sigset_t others;
        sigfillset(&others), sigdelset(&others, WTERMSIG(status));
        REAL(signal)(WTERMSIG(status), SIG_DFL), raise(WTERMSIG(status));
        sigsuspend(&others);
    }
    if (!orphan) _exit(WEXITSTATUS(status));
    char text[16];
    snprintf(text, sizeof text, "%d", status);
    say('S', text);
}

/* Returns in each test's process, with the number of its arguments; or 0, in this one, if told to go on. */
static int serve(bool is_able, char **arguments) {
    if (trace) trace->count_before_main = trace->count;
    say('M', is_able ? "F" : "");
    size_t size;
    int output = hear(&size), count = 0;
    if (*packet == 'G') return close(control), 0;
    sigset_t all, usual;
    sigfillset(&all);
    REAL(sigprocmask)(SIG_SETMASK, &all, &usual); /* A test may signal its whole group. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (pid_t test;; output = hear(&size)) {
        if (trace) trace->count = trace->count_before_main;
        if (!(test = fork())) break;
        if (test < 0) _exit(1);
        close(output);
        report(test);
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* It may leave the group, and must still end at its timeout. */
    REAL(sigprocmask)(SIG_SETMASK, &usual, NULL);
    dup2(output, STDOUT_FILENO), dup2(output, STDERR_FILENO);
    close(output), close(control);
    for (char *word = packet + 1; word < packet + size; word += strlen(word) + 1) arguments[count++] = word;
    return count;
}

static void catch_breakpoints(void) {
    /* A coroutine, or the child of a death test, may have no room on its stack for a signal. */
    static char stack[1 << 18];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_breakpoint, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    REAL(sigaction)(SIGTRAP, &action, NULL);
}

static bool forks_early;

/* Linked with `-z initfirst`, so it runs before other libraries' constructors, and before libc has
 * set `environ`. If another library has taken that place, theirs have run unseen. */
__attribute__((constructor)) static void start(int argc, char **argv, char **environment) {
    (void)argc;
    leave_environment(environment);
    control = fcntl(CONTROL, F_DUPFD_CLOEXEC, 200);
    close(CONTROL);
    say('T', "");
    int memory = hear(NULL);
    forks_early = *packet == 'E';
    if (memory >= 0) {
        trace = mmap(NULL, sizeof *trace, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
        close(memory);
        catch_breakpoints();
    }
    dl_iterate_phdr(trace_if_wanted, environ);
    /* The loader has counted the arguments, so each test has as many as the first. */
    if (forks_early) serve(!environ, argv);
}

static int (*real_main)(int, char **, char **);

static int enter_main(int argc, char **argv, char **environment) {
    static char *arguments[LONGEST_PACKET];
    int count = serve(can_fork(), arguments);
    return count ? real_main(count, arguments, environ) : real_main(argc, argv, environment);
}

EXPORTED int __libc_start_main(int (*main)(int, char **, char **), int argc, char **argv, void *init,
                               void *fini, void *loader_fini, void *stack_end) {
    real_main = main;
    return REAL(__libc_start_main)(forks_early ? main : enter_main, argc, argv, init, fini, loader_fini, stack_end);
}

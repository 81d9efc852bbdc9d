/* Finds where a program's time goes, by stopping a running thread for a moment to see where it is.
 *
 * Doing that from outside needs no other build, and works for threads, forks, static programs and
 * those that end by a signal. */
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

static bool is_running(int thread) {
    char line[512] = "", *name_end;
    FILE *status = open_of_thread(thread, thread, "stat");
    if (status) line[fread(line, 1, sizeof line - 1, status)] = '\0', fclose(status);
    return (name_end = strrchr(line, ')')) && name_end[2] == 'R';
}

/* 0 for a thread that is in the kernel on a system call, or that cannot be stopped. */
static unsigned long instruction_of(int thread) {
    unsigned long address = 0;
    siginfo_t stop = {0};
    if (ptrace(PTRACE_SEIZE, thread, 0, 0)) return 0;
    ptrace(PTRACE_INTERRUPT, thread, 0, 0);
    /* A thread group's leader that has ended is not reported before its other threads have. */
    for (double until = now() + 1; !stop.si_pid && now() < until; sched_yield()) {
        if (waitid(P_PID, thread, &stop, WSTOPPED | WEXITED | WNOWAIT | WNOHANG | __WALL)) return 0;
        /* It may be waiting for this very process to let a call of its own go on. */
        if (!stop.si_pid) answer_held_calls();
    }
    if (stop.si_code != CLD_TRAPPED) return 0;
#if defined __x86_64__ || defined __aarch64__
    struct user_regs_struct registers;
    if (!ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &(struct iovec){&registers, sizeof registers}))
#ifdef __x86_64__
        address = (long)registers.orig_rax < 0 ? registers.rip : 0;
#else
        address = registers.pc;
#endif
#endif
    bool was_getting_signal = stop.si_status >> 8 != PTRACE_EVENT_STOP;
    ptrace(PTRACE_DETACH, thread, 0, was_getting_signal ? stop.si_status & 0xff : 0);
    return address;
}

/* 0 where the kernel keeps no such account. */
static unsigned long long nanoseconds_run_by(int thread) {
    unsigned long long run = 0;
    FILE *account = open_of_thread(thread, thread, "schedstat");
    if (account && fscanf(account, "%llu", &run) != 1) run = 0;
    if (account) fclose(account);
    return run;
}

/* If the thread is running, appends the line `thread nanoseconds offset path`: how long it has run,
 * and the place in a file that its instruction was loaded from. */
static void sample_thread(int thread, FILE *to) {
    if (!is_running(thread)) return;
    unsigned long address = instruction_of(thread), start, end, offset;
    unsigned long long run = nanoseconds_run_by(thread);
    if (!address) fprintf(to, "%d %llu 0 [kernel]\n", thread, run);
    FILE *maps = address ? open_of_thread(thread, thread, "maps") : NULL;
    char line[PATH_MAX + 128];
    for (int path; maps && fgets(line, sizeof line, maps);)
        if (sscanf(line, "%lx-%lx %*s %lx %*s %*s %n", &start, &end, &offset, &path) == 3 &&
            start <= address && address < end) {
            fprintf(to, "%d %llu %lu %s", thread, run, address - start + offset, line[path] ? line + path : "\n");
            break;
        }
    if (maps) fclose(maps);
}

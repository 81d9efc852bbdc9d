/* Keeps child processes within their limits, and leaves none behind. */

#define CHECK_NANOSECONDS 20000000

static sigset_t awaited_signals;

static void become_supervisor(void) {
    sigemptyset(&awaited_signals);
    sigaddset(&awaited_signals, SIGCHLD), sigaddset(&awaited_signals, SIGINT);
    sigaddset(&awaited_signals, SIGTERM), sigaddset(&awaited_signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &awaited_signals, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

/* Safe after vfork. */
static void become_child(void) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    rlim_t output = suite.header->output_limit;
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){output, output});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

static uint64_t resident_bytes(pid_t pid) {
    char path[64], text[256];
    snprintf(path, sizeof path, "/proc/%d/statm", pid);
    if (!read_text(path, text, sizeof text) || !strchr(text, ' ')) return 0;
    return strtoull(strchr(text, ' '), NULL, 10) * PAGE;
}

/* Orphans are handed to this process, so killing its children until none is left kills them all. */
static void kill_orphans(void) {
    while (waitpid(-1, NULL, WNOHANG) >= 0) {
        char path[64], text[4096] = "", *next = text;
        snprintf(path, sizeof path, "/proc/self/task/%d/children", getpid());
        if (!read_text(path, text, sizeof text) && !*text) return;
        for (pid_t pid; (pid = strtol(next, &next, 10)) > 0 && *next == ' ';)
            if (!kill(pid, SIGKILL)) waitpid(pid, NULL, 0);
    }
}

struct ending {
    int status;        /* the exit code, or minus the signal */
    const char *limit; /* set if the child was stopped */
};

/* The time limit starts again whenever `*progress` changes. */
static struct ending await_child(pid_t pid, const volatile size_t *progress) {
    struct ending ending = {0};
    size_t seen = progress ? *progress : 0;
    int interruption = 0, status;
    for (double since = now(); !ending.limit && !interruption;) {
        int number = sigtimedwait(&awaited_signals, NULL, &(struct timespec){0, CHECK_NANOSECONDS});
        if (number > 0 && number != SIGCHLD) interruption = number;
        siginfo_t child = {0};
        if (waitid(P_PID, pid, &child, WEXITED | WNOHANG | WNOWAIT) || child.si_pid) break;
        if (progress && *progress != seen) seen = *progress, since = now();
        if (now() - since > suite.header->timeout) ending.limit = "hangs";
        if (resident_bytes(pid) > suite.header->memory_limit) ending.limit = "uses too much memory";
    }
    kill(-pid, SIGKILL), kill(pid, SIGKILL);
    waitpid(pid, &status, 0);
    kill_orphans();
    if (interruption) close_private_folder(), _exit(128 + interruption);
    ending.status = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
    if (ending.status == -SIGXFSZ) ending.limit = "writes too much";
    return ending;
}

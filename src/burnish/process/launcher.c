/* Runs commands one at a time under limits, and reports what each cost.
 *
 * It exists because a child inherits its parent's peak memory, so only a small parent can measure
 * one, and because a parent that outlives Python can clean up after a `kill -9`.
 *
 * Usage: launcher [REQUESTS REPLIES]     (default: standard input and output)
 * A request is a list of NUL-terminated `key=value` fields, ended by an empty one.
 * Its reply is a line: reason, status, wall seconds, CPU seconds, peak bytes.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FOLDER_FD 9
#define MEMORY_CHECK_SECONDS 0.02
#define FIRST_SAMPLE_SECONDS 0.002
#define SAMPLES_PER_E_FOLD 50 /* Sampling slows as a run goes on, so its file stays small. */

struct list { char **items; size_t count; };

struct request {
    struct list fields, args, env, watched;
    const char *cwd, *in, *out, *err, *folder, *samples;
    double seconds, memory, output;
};

/* Written by the child, so that the time spent on setting it up is not charged to it. */
static struct { double start; int error; } *shared;
static int signals;

static void die(const char *what) {
    perror(what);
    exit(1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static void append(struct list *list, char *item) {
    list->items = realloc(list->items, (list->count + 2) * sizeof item);
    if (!list->items) die("launcher: realloc");
    list->items[list->count++] = item;
    list->items[list->count] = NULL;
}

static int read_request(FILE *from, struct request *request) {
    for (size_t i = 0; i < request->fields.count; i++) free(request->fields.items[i]);
    free(request->fields.items), free(request->args.items);
    free(request->env.items), free(request->watched.items);
    *request = (struct request){0};
    for (;;) {
        char *key = NULL;
        size_t capacity = 0;
        if (getdelim(&key, &capacity, '\0', from) < 0) return 0;
        append(&request->fields, key);
        char *value = strchr(key, '=');
        if (!value) return 1;
        *value++ = '\0';
        if (!strcmp(key, "arg")) append(&request->args, value);
        else if (!strcmp(key, "env")) append(&request->env, value);
        else if (!strcmp(key, "watch")) append(&request->watched, value);
        else if (!strcmp(key, "cwd")) request->cwd = value;
        else if (!strcmp(key, "stdin")) request->in = value;
        else if (!strcmp(key, "stdout")) request->out = value;
        else if (!strcmp(key, "stderr")) request->err = value;
        else if (!strcmp(key, "folder")) request->folder = value;
        else if (!strcmp(key, "samples")) request->samples = value;
        else if (!strcmp(key, "seconds")) request->seconds = atof(value);
        else if (!strcmp(key, "memory")) request->memory = atof(value);
        else if (!strcmp(key, "output")) request->output = atof(value);
    }
}

static int open_as(int target, const char *path, int mode) {
    int fd = open(path ? path : "/dev/null", mode, 0666);
    return fd == target || (fd >= 0 && dup2(fd, target) >= 0 && !close(fd));
}

static void become(const struct request *request) {
    const int writing = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND;
    static char *no_variables[] = {NULL};
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (request->output) setrlimit(RLIMIT_FSIZE, &(struct rlimit){request->output, request->output});
    if (!chdir(request->cwd) && open_as(0, request->in, O_RDONLY) &&
        open_as(1, request->out, writing) && open_as(2, request->err, writing) &&
        (!request->folder || open_as(FOLDER_FD, request->folder, O_RDONLY))) {
        environ = request->env.items ? request->env.items : no_variables;
        shared->start = now();
        execvp(request->args.items[0], request->args.items);
    }
    shared->error = errno;
    _exit(127);
}

static FILE *open_proc(const char *format, int pid) {
    char path[64];
    snprintf(path, sizeof path, format, pid, pid);
    return fopen(path, "re");
}

/* The resident bytes of all that descends from `pid`. */
static double resident_below(int pid) {
    FILE *children = open_proc("/proc/%d/task/%d/children", pid);
    double bytes = 0;
    for (int child; children && fscanf(children, "%d", &child) == 1;) {
        FILE *statm = open_proc("/proc/%d/statm", child);
        double pages;
        if (statm && fscanf(statm, "%*s %lf", &pages) == 1) bytes += pages * getpagesize();
        if (statm) fclose(statm);
        bytes += resident_below(child);
    }
    if (children) fclose(children);
    return bytes;
}

/* Appends `seconds NUL path NUL contents NUL` for each watched file that can be read. */
static void sample(FILE *to, const struct list *watched, int pid, double elapsed) {
    for (size_t i = 0; to && i < watched->count; i++) {
        const char *name = watched->items[i];
        char path[4096], text[8192];
        if (*name == '/') snprintf(path, sizeof path, "%s", name);
        else snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
        int fd = open(path, O_RDONLY);
        if (fd < 0) continue;
        ssize_t size = read(fd, text, sizeof text);
        close(fd);
        if (size >= 0) fprintf(to, "%.6f%c%s%c%.*s%c", elapsed, 0, name, 0, (int)size, text, 0);
    }
}

/* Orphans are handed to this process, so killing its children until none is left kills the tree. */
static void kill_descendants(void) {
    while (waitpid(-1, NULL, WNOHANG) >= 0) {
        DIR *proc = opendir("/proc");
        if (!proc) die("launcher: /proc");
        for (struct dirent *entry; (entry = readdir(proc));) {
            int pid = atoi(entry->d_name);
            siginfo_t info;
            if (pid <= 0 || waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT)) continue;
            kill(-pid, SIGKILL);
            if (!kill(pid, SIGKILL)) waitpid(pid, NULL, 0);
        }
        closedir(proc);
    }
}

static int has_ended(int pid) {
    siginfo_t info = {0};
    return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

/* Waits for up to `seconds`. Returns whether the caller has gone or told this process to end. */
static int abandoned_within(double seconds, int requests) {
    struct pollfd events[] = {{signals, POLLIN, 0}, {requests, POLLIN, 0}};
    struct timespec wait = {seconds, (seconds - (long)seconds) * 1e9};
    struct signalfd_siginfo info;
    ppoll(events, 2, &wait, NULL);
    if (events[0].revents && read(signals, &info, sizeof info) > 0) return info.ssi_signo != SIGCHLD;
    return events[1].revents;
}

/* Returns why the child must be stopped, or NULL once it has ended by itself. */
static const char *supervise(const struct request *request, int pid, int requests, FILE *samples) {
    for (double elapsed = 0;;) {
        sample(samples, &request->watched, pid, elapsed);
        double pause = samples ? FIRST_SAMPLE_SECONDS + elapsed / SAMPLES_PER_E_FOLD
                               : MEMORY_CHECK_SECONDS;
        if (pause > request->seconds - elapsed) pause = request->seconds - elapsed;
        if (abandoned_within(pause, requests)) return "abandoned";
        if (has_ended(pid)) return NULL;
        elapsed = now() - shared->start;
        if (elapsed >= request->seconds) return "timeout";
        if (request->memory && resident_below(getpid()) > request->memory) return "memory";
    }
}

static void run(const struct request *request, int requests, FILE *replies) {
    FILE *samples = request->samples ? fopen(request->samples, "we") : NULL;
    if (request->samples && !samples) die(request->samples);
    shared->start = now();
    shared->error = 0;
    int pid = fork(), status;
    if (pid < 0) die("launcher: fork");
    if (!pid) become(request);

    const char *reason = supervise(request, pid, requests, samples);
    double wall = now() - shared->start;
    sample(samples, &request->watched, pid, wall);
    kill(-pid, SIGKILL);
    kill(pid, SIGKILL);
    struct rusage usage;
    wait4(pid, &status, 0, &usage);
    kill_descendants();
    if (samples && fclose(samples)) die(request->samples);
    if (reason && !strcmp(reason, "abandoned")) exit(0);

    struct stat out;
    double peak = usage.ru_maxrss * 1024.0;
    double cpu = usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
                 (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6;
    int code = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
    int flooded = request->output && request->out && !stat(request->out, &out) &&
                  out.st_size >= request->output;
    if (shared->error) reason = "not-started", code = shared->error;
    else if (code == -SIGXFSZ || flooded) reason = "output";
    else if (request->memory && peak > request->memory) reason = "memory";
    else if (!reason) reason = code < 0 ? "crashed" : "exited";
    fprintf(replies, "%s %d %.9f %.6f %.0f\n", reason, code, wall, cpu, peak);
    fflush(replies);
}

int main(int argc, char **argv) {
    FILE *requests = argc == 3 ? fopen(argv[1], "re") : stdin;
    FILE *replies = argc == 3 ? fopen(argv[2], "we") : stdout;
    if (!requests || !replies) die("launcher: open");
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) die("launcher: mmap");

    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, SIGCHLD), sigaddset(&handled, SIGTERM), sigaddset(&handled, SIGHUP);
    sigprocmask(SIG_BLOCK, &handled, NULL);
    signals = signalfd(-1, &handled, SFD_CLOEXEC);
    if (signals < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1)) die("launcher: signalfd");

    static struct request request;
    while (read_request(requests, &request)) run(&request, fileno(requests), replies);
    return 0;
}

/* Runs commands one at a time under limits, and reports what each cost.
 *
 * It exists because a child inherits its parent's peak memory, so only a small parent can measure
 * one, and because a parent that outlives Python can clean up after a `kill -9`.
 *
 * Usage: launcher [REQUESTS REPLIES]     (named pipes; default: standard input and output)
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
#define STALL_SECONDS 0.25 /* A longer gap between checks means that everything was paused. */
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
static FILE *requests, *replies;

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

static int read_request(struct request *request) {
    for (size_t i = 0; i < request->fields.count; i++) free(request->fields.items[i]);
    free(request->fields.items), free(request->args.items);
    free(request->env.items), free(request->watched.items);
    *request = (struct request){0};
    for (;;) {
        char *key = NULL;
        size_t capacity = 0;
        ssize_t size = getdelim(&key, &capacity, '\0', requests);
        if (size <= 0 || key[size - 1]) return 0; /* The caller died while writing. */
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

/* When memory runs out between two checks, the kernel should kill the command, not its callers. */
static void volunteer_for_oom_kill(void) {
    FILE *score = fopen("/proc/self/oom_score_adj", "w");
    if (score) fputs("1000", score), fclose(score);
}

static void become(const struct request *request) {
    const int writing = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND;
    static char *no_variables[] = {NULL};
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (request->output) setrlimit(RLIMIT_FSIZE, &(struct rlimit){request->output, request->output});
    if (request->memory) volunteer_for_oom_kill();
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

static FILE *open_of_thread(int pid, int thread, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, thread, name);
    return fopen(path, "re");
}

/* The resident bytes of `pid`, unless that is the launcher, and of all that descends from it.
 * Linux lists children by the thread that forked them, and shows no memory for an ended thread. */
static double resident(int pid) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    double pages = 0, below = 0;
    for (struct dirent *entry; threads && (entry = readdir(threads));) {
        int thread = atoi(entry->d_name);
        if (!thread) continue;
        FILE *statm = pages || pid == getpid() ? NULL : open_of_thread(pid, thread, "statm");
        if (statm && fscanf(statm, "%*s %lf", &pages) != 1) pages = 0;
        if (statm) fclose(statm);
        FILE *children = open_of_thread(pid, thread, "children");
        for (int child; children && fscanf(children, "%d", &child) == 1;) below += resident(child);
        if (children) fclose(children);
    }
    if (threads) closedir(threads);
    return pages * getpagesize() + below;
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

/* Also reaps the orphans that have ended, which would count against a limit on processes. */
static int has_ended(int pid) {
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid == pid) return 1;
        if (!info.si_pid) return 0;
        waitpid(info.si_pid, NULL, 0);
    }
}

enum news { NOTHING, REQUEST, END };

/* Waits for up to `seconds`, or until a child ends. END: the caller has gone, or a signal says so. */
static enum news news_within(double seconds) {
    struct pollfd events[] = {
        {signals, POLLIN, 0}, {fileno(replies), 0, 0}, {fileno(requests), POLLIN, 0}};
    struct timespec wait = {seconds, (seconds - (long)seconds) * 1e9};
    struct signalfd_siginfo info;
    ppoll(events, 3, &wait, NULL);
    if (events[0].revents && read(signals, &info, sizeof info) > 0 && info.ssi_signo != SIGCHLD)
        return END;
    return events[1].revents ? END : events[2].revents ? REQUEST : NOTHING;
}

static double least(double one, double other) { return one < other ? one : other; }

/* Returns why the child must be stopped, or NULL once it has ended by itself. */
static const char *supervise(const struct request *request, int pid, FILE *samples) {
    double elapsed = 0, next_sample = 0, left = request->seconds;
    for (;;) {
        if (samples && elapsed >= next_sample) {
            sample(samples, &request->watched, pid, elapsed);
            next_sample = elapsed + FIRST_SAMPLE_SECONDS + elapsed / SAMPLES_PER_E_FOLD;
        }
        double pause = least(left, MEMORY_CHECK_SECONDS), before = elapsed;
        if (news_within(samples ? least(pause, next_sample - elapsed) : pause)) return "abandoned";
        if (has_ended(pid)) return NULL;
        elapsed = now() - shared->start;
        /* A suspended job or a paused container has not hung. */
        left -= least(elapsed - before, STALL_SECONDS);
        if (left <= 0) return "timeout";
        if (request->memory && resident(getpid()) > request->memory) return "memory";
    }
}

/* A shell, or an ignored SIGXFSZ, can hide from the exit status that a stream reached the limit. */
static int is_flooded(const char *path, double limit) {
    struct stat file;
    return limit && path && !stat(path, &file) && file.st_size >= limit;
}

static void run(const struct request *request) {
    FILE *samples = request->samples ? fopen(request->samples, "we") : NULL;
    if (request->samples && !samples) die(request->samples);
    shared->start = now();
    shared->error = 0;
    int pid = fork(), status;
    if (pid < 0) die("launcher: fork");
    if (!pid) become(request);

    const char *reason = supervise(request, pid, samples);
    double wall = now() - shared->start;
    sample(samples, &request->watched, pid, wall);
    kill(-pid, SIGKILL);
    kill(pid, SIGKILL);
    struct rusage usage;
    wait4(pid, &status, 0, &usage);
    kill_descendants();
    if (samples && fclose(samples)) die(request->samples);
    if (reason && !strcmp(reason, "abandoned")) exit(0);

    double peak = usage.ru_maxrss * 1024.0;
    double cpu = usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
                 (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6;
    int code = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
    int flooded = is_flooded(request->out, request->output) ||
                  is_flooded(request->err, request->output);
    if (shared->error) reason = "not-started", code = shared->error;
    else if (code == -SIGXFSZ || flooded) reason = "output";
    else if (request->memory && peak > request->memory) reason = "memory";
    else if (!reason) reason = code < 0 ? "crashed" : "exited";
    fprintf(replies, "%s %d %.9f %.6f %.0f\n", reason, code, wall, cpu, peak);
    fflush(replies);
}

/* A plain open would wait for ever, and keep a container alive, if the caller was killed by now. */
static FILE *open_pipe(const char *path, int access) {
    int fd = open(path, access | O_NONBLOCK | O_CLOEXEC);
    return fd < 0 || fcntl(fd, F_SETFL, 0) ? NULL : fdopen(fd, access == O_RDONLY ? "r" : "w");
}

int main(int argc, char **argv) {
    /* In this order: the caller takes an open REQUESTS to mean that both are. */
    replies = argc == 3 ? open_pipe(argv[2], O_WRONLY) : stdout;
    requests = argc == 3 ? open_pipe(argv[1], O_RDONLY) : stdin;
    if (!requests || !replies) die("launcher: open");
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) die("launcher: mmap");

    /* A signal that the caller ignores would stay ignored, here and in every command. */
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, SIGCHLD), sigaddset(&handled, SIGTERM);
    sigaddset(&handled, SIGHUP), sigaddset(&handled, SIGINT);
    sigprocmask(SIG_BLOCK, &handled, NULL);
    signals = signalfd(-1, &handled, SFD_CLOEXEC);
    if (signals < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1)) die("launcher: signalfd");

    static struct request request;
    for (enum news news; (news = news_within(60)) != END;) {
        if (news == NOTHING) continue;
        if (!read_request(&request)) break;
        run(&request);
    }
    return 0;
}

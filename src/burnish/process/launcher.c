/* Runs commands one at a time, confined and under limits, and reports what each cost.
 *
 * It exists because a child inherits its parent's peak memory, so only a small parent can measure
 * one, and because a parent that outlives Python can clean up after a `kill -9`.
 *
 * Usage: launcher [REQUESTS REPLIES]     (named pipes; default: standard input and output)
 * A request is a list of NUL-terminated `key=value` fields, ended by an empty one.
 * Its reply is a line: reason, status, wall seconds, user and system seconds, peak bytes, and in
 * hexadecimal the last path that it was kept from writing.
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

#include "guard.c"
#include "view.c"

#define FOLDER_FD 9
#define MEMORY_CHECK_SECONDS 0.02
#define STALL_SECONDS 0.25 /* A longer gap between checks means that everything was paused. */
#define FIRST_SAMPLE_SECONDS 0.002
#define HOTSPOT_SECONDS 0.0004
#define SAMPLES_PER_E_FOLD 50 /* Sampling slows as a run goes on, so its file stays small. */

struct list { char **items; size_t count; };

struct request {
    struct list fields, args, env, watched, writable, shown;
    const char *cwd, *in, *out, *err, *folder, *samples, *hotspots, *opened, *guarded;
    double seconds, memory, output;
};

/* Written by the child, so that the time spent on setting it up is not charged to it. */
static struct { double start; int error; bool is_unguarded; } *shared;
static int signals;
static FILE *requests, *replies, *opened_files, *hotspots;
static struct guard guard = {.listener = -1};
static char stopped_path[PATH_MAX];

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
    free(request->writable.items), free(request->shown.items);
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
        else if (!strcmp(key, "writable")) append(&request->writable, value);
        else if (!strcmp(key, "shown")) append(&request->shown, value);
        else if (!strcmp(key, "guarded")) request->guarded = value;
        else if (!strcmp(key, "hotspots")) request->hotspots = value;
        else if (!strcmp(key, "opened")) request->opened = value;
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

/* Whoever lets go of a mount namespace last waits for it to be taken down. So the launcher is given
 * a hold on it, and that wait is not in the command's time. */
static bool enter_view(const struct request *request, int to_launcher) {
    if (!request->shown.count) return true;
    if (!show_folders(request->shown.items, request->shown.count)) return false;
    return guard_pass(to_launcher, open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC), true) > 0;
}

static void become(const struct request *request, int to_launcher) {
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
    to_launcher = fcntl(to_launcher, F_DUPFD_CLOEXEC, FOLDER_FD + 1);
    if (enter_view(request, to_launcher) && !chdir(request->cwd) &&
        open_as(0, request->in, O_RDONLY) && open_as(1, request->out, writing) &&
        open_as(2, request->err, writing) &&
        (!request->folder || open_as(FOLDER_FD, request->folder, O_RDONLY))) {
        if ((shared->is_unguarded = request->guarded && !guard_confine(&guard, to_launcher))) _exit(127);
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

static void answer_held_calls(void) {
    struct pollfd held = {guard.listener, POLLIN, 0};
    if (poll(&held, 1, 0) > 0 && held.revents & POLLIN) guard_answer(&guard);
}

#include "sampler.c"

/* The resident bytes of `pid`, unless that is the launcher, and of all that descends from it. On the
 * way it samples their threads, if that was asked for.
 * Linux lists children by the thread that forked them, and shows no memory for an ended thread. */
static double survey(int pid) {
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
        if (hotspots && pid != getpid()) sample_thread(thread, hotspots);
        FILE *children = open_of_thread(pid, thread, "children");
        for (int child; children && fscanf(children, "%d", &child) == 1;) below += survey(child);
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
        {signals, POLLIN, 0}, {fileno(replies), 0, 0}, {fileno(requests), POLLIN, 0},
        {guard.listener, POLLIN, 0}};
    struct signalfd_siginfo info;
    for (double until = now() + seconds;;) {
        int ready = ppoll(events, 4, &(struct timespec){seconds, (seconds - (long)seconds) * 1e9}, NULL);
        if (events[3].revents & POLLIN) guard_answer(&guard);
        else if (events[3].revents) events[3].fd = -1; /* The last confined process is ending. */
        if (ready != 1 || !events[3].revents || (seconds = until - now()) <= 0) break;
    }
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
        double pause = least(left, hotspots ? HOTSPOT_SECONDS : MEMORY_CHECK_SECONDS), before = elapsed;
        if (news_within(samples ? least(pause, next_sample - elapsed) : pause)) return "abandoned";
        if (has_ended(pid)) return NULL;
        elapsed = now() - shared->start;
        /* A suspended job or a paused container has not hung. */
        left -= least(elapsed - before, STALL_SECONDS);
        if (left <= 0) return "timeout";
        long sampled = hotspots ? ftell(hotspots) : 0;
        double resident = request->memory || hotspots ? survey(getpid()) : 0;
        if (hotspots && ftell(hotspots) == sampled) fputs("0 0 0 [waiting]\n", hotspots);
        if (request->memory && resident > request->memory) return "memory";
    }
}

/* A shell, or an ignored SIGXFSZ, can hide from the exit status that a stream reached the limit. */
static int is_flooded(const char *path, double limit) {
    struct stat file;
    return limit && path && !stat(path, &file) && file.st_size >= limit;
}

static FILE *open_log(const char *path) {
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (path && !log) die(path);
    return log;
}

static void close_log(FILE *log, const char *path) {
    if (log && fclose(log)) die(path);
}

static void note_stopped(int pid, const char *path) {
    (void)pid, snprintf(stopped_path, sizeof stopped_path, "%s", path);
}

static void note_opened(int pid, const char *path) {
    (void)pid, fprintf(opened_files, "%s%c", path, 0);
}

/* Returns the child, and in `view` the hold on its mounts, if it has any. */
static int start(const struct request *request, int *view) {
    static char *nothing[] = {NULL};
    int ends[2];
    guard.writable = (const char *const *)(request->writable.items ? request->writable.items : nothing);
    guard.on_stopped = note_stopped, guard.on_opened = opened_files ? note_opened : NULL;
    *stopped_path = '\0';
    *shared = (typeof(*shared)){.start = now()};
    int pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) ? -1 : fork();
    if (pid < 0) die("launcher: fork");
    if (!pid) become(request, ends[1]);
    close(ends[1]);
    *view = request->shown.count ? guard_pass(ends[0], -1, false) : -1;
    if (request->guarded) guard_attach(&guard, ends[0]);
    close(ends[0]);
    return pid;
}

static double seconds_in(struct timeval time) { return time.tv_sec + time.tv_usec * 1e-6; }

static void run(const struct request *request) {
    FILE *samples = open_log(request->samples);
    opened_files = open_log(request->opened), hotspots = open_log(request->hotspots);
    int view, status, pid = start(request, &view);

    const char *reason = supervise(request, pid, samples);
    double wall = now() - shared->start;
    sample(samples, &request->watched, pid, wall);
    kill(-pid, SIGKILL);
    kill(pid, SIGKILL);
    struct rusage usage;
    wait4(pid, &status, 0, &usage);
    kill_descendants();
    guard_close(&guard);
    if (view >= 0) close(view);
    close_log(samples, request->samples), close_log(opened_files, request->opened);
    close_log(hotspots, request->hotspots);
    if (reason && !strcmp(reason, "abandoned")) exit(0);

    double peak = usage.ru_maxrss * 1024.0;
    int code = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
    int flooded = is_flooded(request->out, request->output) ||
                  is_flooded(request->err, request->output);
    if (shared->is_unguarded) reason = "unguarded";
    else if (shared->error) reason = "not-started", code = shared->error;
    else if (code == -SIGXFSZ || flooded) reason = "output";
    else if (request->memory && peak > request->memory) reason = "memory";
    else if (!reason) reason = code < 0 ? "crashed" : "exited";
    fprintf(replies, "%s %d %.9f %.6f %.6f %.0f ", reason, code, wall, seconds_in(usage.ru_utime),
            seconds_in(usage.ru_stime), peak);
    for (const char *byte = stopped_path; *byte; byte++) fprintf(replies, "%02hhx", *byte);
    fputc('\n', replies);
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

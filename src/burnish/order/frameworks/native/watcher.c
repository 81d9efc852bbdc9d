/* watcher OWNED WRITABLE...: runs tests under the guard, and logs the files that they use.
 *
 * Each packet on standard input starts one test, with a watcher of its own, and brings four
 * descriptors: for its output, CONTROL, LOG, and a file that says what to run (see read_request).
 * The test's end is reported at CONTROL. If that is closed first, the test is killed.
 *
 * Besides the WRITABLE paths, a test may add files to its working folder and to the shared temporary
 * folders, and may change what any test has added. The file OWNED lists those. */
#define _GNU_SOURCE
#include <dirent.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#ifdef SYS_stat
#define OLD(...) __VA_ARGS__
#else
#define OLD(...)
#endif

enum { FACCESSAT2 = 439 }; /* newer than some headers */
#define LOOKS(number, folder, path, flags, follows_link) {number, GUARD_EXECUTES, folder, path, flags, follows_link},
#define GUARD_MORE_CALLS                                                                            \
    LOOKS(SYS_newfstatat, 0, 1, 3, true) LOOKS(SYS_statx, 0, 1, 2, true) LOOKS(SYS_chdir, NO, 0, NO, true) \
    LOOKS(SYS_faccessat, 0, 1, NO, true) LOOKS(FACCESSAT2, 0, 1, 3, true)                           \
    LOOKS(SYS_readlinkat, 0, 1, NO, false) LOOKS(SYS_execveat, 0, 1, 4, true)                       \
    OLD(LOOKS(SYS_stat, NO, 0, NO, true) LOOKS(SYS_lstat, NO, 0, NO, false)                         \
        LOOKS(SYS_access, NO, 0, NO, true) LOOKS(SYS_readlink, NO, 0, NO, false))
#include "../../../process/guard.c"

enum { CONTROL = 3, LOG = 4 };

#include "accesses.c"

/* Reads are followed as well as writes; preload.c is in the test, and talks at CONTROL too. */
static enum { READS = 1, PRELOAD = 2 } level;
static const char *folder;
static FILE *owned_list;
static int end_of_owned_list;
static void *owned; /* a tsearch tree of the paths in that list */

/* Whether tests made the path, or a folder that it is in. Other watchers add to the list too. */
static bool is_owned(const char *name) {
    char path[PATH_MAX], *line = NULL, *slash;
    for (size_t room = 0; getdelim(&line, &room, '\0', owned_list) > 0;) tsearch(strdup(line), &owned, guard_compare);
    free(line), clearerr(owned_list);
    for (strcpy(path, name); (slash = strrchr(path, '/')); *slash = '\0')
        if (tfind(path, &owned, guard_compare)) return true;
    return false;
}

static bool may_be_added(const char *name) {
    for (const char *const *shared = guard_shared_folders; *shared; shared++)
        if (guard_is_within(name, *shared) && strrchr(name, '/') == name + strlen(*shared)) return true;
    return guard_is_within(name, folder);
}

/* Opens the path to the present call if it is the tests' own, or is about to be. */
static void allow_if_owned(const struct guard_path *path, bool creates, const char **writable, char *slot) {
    for (; *writable; writable++)
        if (guard_is_within(path->name, *writable)) return;
    bool is_known = is_owned(path->name), is_new = creates && !path->exists && may_be_added(path->name);
    if (is_known || is_new) strcpy(slot, path->name);
    if (!is_known && is_new && write(end_of_owned_list, path->name, strlen(path->name) + 1) < 0) _exit(1);
}

/* A call names two paths at most. These stand first among the guard's writable ones. */
enum { SLOTS = 2 };
static char slots[SLOTS][PATH_MAX];

static void look_at(const struct seccomp_notif *asked, const struct guard_call *call,
                    const char **writable, char *slot) {
    uint64_t flags = call->flags == GUARD_NONE ? 0 : asked->data.args[call->flags];
    if (call->number == GUARD_OPENAT2 && !guard_read(asked->pid, flags, &flags, sizeof flags)) return;
    bool opens = call->effect == GUARD_OPENS, only_looks = call->effect == GUARD_EXECUTES;
    if (call->number == SYS_bind) record_port(asked);
    char spelt[2 * PATH_MAX], walked[2 * PATH_MAX];
    struct guard_path path;
    errno = 0;
    if (!guard_path_of(asked, call, spelt)) {
        if (errno == EACCES || errno == EPERM) record(UNSEEN, "it hides its memory, and so the files that it uses");
        return;
    }
    bool is_of_descriptor = flags & AT_EMPTY_PATH && spelt[strlen(spelt) - 1] == '/';
    if (only_looks && is_of_descriptor && call->number != SYS_execveat) return; /* Its open was seen. */
    bool follows_link = call->follows_link && !(flags & (opens ? O_NOFOLLOW : AT_SYMLINK_NOFOLLOW));
    if (!guard_resolve(asked->pid, strcpy(walked, spelt), follows_link, &path))
        return record_spelling(asked->pid, spelt, "");
    bool creates = opens ? flags & O_CREAT : call->effect == GUARD_CREATES || call->effect == GUARD_REPLACES;
    if (only_looks || (opens && !(flags & GUARD_WRITING))) record_spelling(asked->pid, spelt, path.name);
    else allow_if_owned(&path, creates, writable, slot);
    record_call(call, &path, flags);
}

static void answer(struct guard *guard) {
    struct seccomp_notif asked = {0};
    if (ioctl(guard->listener, SECCOMP_IOCTL_NOTIF_RECV, &asked)) return;
    int slot = 0, error = 0;
    bool may_write = false;
    for (int each = 0; each < SLOTS; each++) strcpy(slots[each], "/dev/null");
    for (const struct guard_call *call = guard_calls; call < guard_calls + GUARD_CALLS; call++) {
        if (call->number != asked.data.nr) continue;
        look_at(&asked, call, (const char **)guard->writable + SLOTS, slots[slot++]);
        bool only_reads = call->effect == GUARD_OPENS && call->number != GUARD_OPENAT2 &&
                          !(asked.data.args[call->flags] & GUARD_WRITING);
        may_write |= call->effect != GUARD_EXECUTES && !only_reads;
    }
    if (may_write) error = guard_verdict(guard, &asked);
    struct seccomp_notif_resp response = {
        .id = asked.id, .error = -error, .flags = error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(guard->listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

static void on_stopped(int pid, const char *path) { (void)pid, record(STOPPED, path); }

static _Noreturn void fail_to_start(const char *what) {
    char text[PATH_MAX + 128];
    snprintf(text, sizeof text, "%s: %s", what, strerror(errno));
    record(UNSTARTED, text);
    _exit(127);
}

static _Noreturn void become_test(const char **writable, int socket, char **command) {
    setpgid(0, 0);
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL); /* as under CTest */
    sigprocmask(SIG_SETMASK, &(sigset_t){0}, NULL);
    if (chdir(folder)) fail_to_start(folder);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    int listener = guard_install_filter(level & READS);
    guard_pass(socket, listener, true);
    /* Landlock cannot tell new files from old, so it opens the folder only if the watcher can. */
    if (listener >= 0) close(listener), writable[0] = folder;
    else record(UNSEEN, "the kernel does not let Burnish see which files it uses");
    if (!guard_install_landlock(writable, listener >= 0) && listener < 0) record(UNGUARDED, ""), _exit(127);
    if (!(level & PRELOAD)) close(CONTROL);
    execvp(command[0], command);
    fail_to_start(command[0]);
}

/* Returns once all that the test started has ended, since their calls need answers until then. */
static void watch(struct guard *guard, pid_t test, int ends) {
    struct pollfd events[] = {{guard->listener, POLLIN}, {ends, POLLIN}, {CONTROL, 0}};
    for (bool has_children = true; has_children && (poll(events, 3, -1) >= 0 || errno == EINTR);) {
        if (events[0].revents & POLLIN) answer(guard);
        else if (events[0].revents) events[0].fd = -1;
        if (events[2].revents) kill(-test, SIGKILL), events[2].fd = -1;
        struct signalfd_siginfo news;
        if (!events[1].revents || read(ends, &news, sizeof news) < 0) continue;
        int status, test_status = -1;
        pid_t ended;
        while ((ended = waitpid(-1, &status, WNOHANG)) > 0)
            if (ended == test) test_status = status;
        has_children = !ended;
        if (test_status < 0) continue;
        if (has_children) record(UNSEEN, "it leaves a process running");
        char text[16];
        send(CONTROL, text, sprintf(text, "X%d", test_status), MSG_NOSIGNAL);
        events[2].fd = -1;
    }
}

/* The level, the folder, the number of variables, the variables and the command, each ended by a
 * zero. Returns the command. */
static char **read_request(int fd) {
    size_t size = lseek(fd, 0, SEEK_END), count = 0;
    char *text = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0), **words = calloc(size + 1, sizeof *words);
    for (char *word = text; word < text + size; word += strlen(word) + 1) words[count++] = word;
    level = atoi(words[0]);
    if (!(folder = realpath(words[1], NULL))) folder = words[1];
    int variables = atoi(words[2]);
    environ = memcpy(calloc(variables + 1, sizeof *words), words + 3, variables * sizeof *words);
    return words + 3 + variables;
}

enum { GIVEN_OUTPUT, GIVEN_CONTROL, GIVEN_LOG, GIVEN_REQUEST, GIVEN };

static _Noreturn void become_watcher(const int given[GIVEN], const char *owned_path, const char **writable) {
    char **command = read_request(given[GIVEN_REQUEST]);
    dup2(STDERR_FILENO, STDIN_FILENO); /* /dev/null */
    dup2(given[GIVEN_OUTPUT], STDOUT_FILENO), dup2(given[GIVEN_OUTPUT], STDERR_FILENO);
    dup2(given[GIVEN_CONTROL], CONTROL), dup3(given[GIVEN_LOG], LOG, O_CLOEXEC);
    for (int each = 0; each < GIVEN; each++) close(given[each]);
    end_of_owned_list = open(owned_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (!(owned_list = fopen(owned_path, "re"))) fail_to_start(owned_path);

    sigset_t child_ends;
    sigemptyset(&child_ends), sigaddset(&child_ends, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_ends, NULL);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets)) fail_to_start("socketpair");
    pid_t test = fork();
    if (test < 0) fail_to_start("fork");
    if (!test) become_test(writable, sockets[1], command);
    setpgid(test, test);
    close(sockets[1]), close(STDOUT_FILENO), close(STDERR_FILENO);
    struct guard guard = {writable, on_stopped};
    guard_attach(&guard, sockets[0]);
    watch(&guard, test, signalfd(-1, &child_ends, SFD_CLOEXEC));
    _exit(0);
}

static bool receive(int given[GIVEN]) {
    union { struct cmsghdr header; char bytes[CMSG_SPACE(GIVEN * sizeof(int))]; } extra;
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1}, .msg_iovlen = 1,
                             .msg_control = &extra, .msg_controllen = sizeof extra};
    return recvmsg(STDIN_FILENO, &message, 0) > 0 && memcpy(given, CMSG_DATA(&extra.header), GIVEN * sizeof(int));
}

/* Whatever Burnish's own caller left open is no business of the tests. */
static void keep_only_input(void) {
    DIR *open_files = opendir("/proc/self/fd");
    for (struct dirent *each; open_files && (each = readdir(open_files));)
        if (atoi(each->d_name) > STDERR_FILENO && atoi(each->d_name) != dirfd(open_files)) close(atoi(each->d_name));
    if (open_files) closedir(open_files);
    int nowhere = open("/dev/null", O_RDWR);
    dup2(nowhere, STDOUT_FILENO), dup2(nowhere, STDERR_FILENO);
    if (nowhere > STDERR_FILENO) close(nowhere);
}

int main(int argc, char **argv) {
    if (argc < SLOTS) return 2;
    const char *owned_path = argv[1], **writable = (const char **)argv;
    for (int each = 0; each < SLOTS; each++) writable[each] = strcpy(slots[each], "/dev/null");
    keep_only_input();
    /* What arrives must not land on the numbers that it will be moved to. */
    dup2(STDERR_FILENO, CONTROL), dup2(STDERR_FILENO, LOG);
    signal(SIGCHLD, SIG_IGN);
    for (int given[GIVEN]; receive(given);) {
        if (!fork()) become_watcher(given, owned_path, writable);
        for (int each = 0; each < GIVEN; each++) close(given[each]);
    }
}

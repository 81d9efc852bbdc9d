/* Notes which functions run, in a program that was not built for it.
 *
 * The first byte of each function becomes a breakpoint. When one is hit, the handler notes the
 * function and puts the byte back, so a function costs a few microseconds once, and then nothing.
 * Where it can be, that is made quicker still by detours.c. */

enum { BREAKPOINT = 0xcc, MOST_FILES = 256, MOST_FUNCTIONS = 1 << 22, VARIABLES_SIZE = 1 << 16 };

/* Shared with tracing.py, and with forked children. In `functions`, those that ran before main come
 * first, and then those of the present test. */
struct trace {
    uint64_t count_before_main, count;
    uint64_t is_incomplete;
    uint64_t variables_size;
    char variables[VARIABLES_SIZE]; /* names read from the environment, each ended by a zero */
    uint64_t functions[MOST_FUNCTIONS];
};

static struct trace *trace;

static struct traced_file {
    uint8_t *base;
    const struct entry *entries;
    size_t count;
    uint64_t *originals; /* for each entry that has a detour */
} files[MOST_FILES];
static size_t file_count;

IN_DETOUR static void note(uint64_t digest) {
    uint64_t place = __atomic_fetch_add(&trace->count, 1, __ATOMIC_RELAXED);
    if (place < MOST_FUNCTIONS) trace->functions[place] = digest;
    else trace->is_incomplete = true;
}

static void disarm(const struct traced_file *file, const struct entry *entry) {
    file->base[entry->address] = entry->first_byte;
}

/* Of the function that starts there, if it is traced. */
IN_DETOUR static const struct entry *entry_at(const struct traced_file *file, uintptr_t address) {
    const struct entry *entry = file->entries;
    address -= (uintptr_t)file->base;
    if (address > entry[file->count - 1].address) return NULL;
    for (size_t left = file->count; left > 1; left -= left / 2)
        if (entry[left / 2].address <= address) entry += left / 2;
    return entry->address == address && entry->role != USED_BY_ALL ? entry : NULL;
}

IN_DETOUR __attribute__((used)) void on_detour(uint8_t *function) {
    const struct entry *entry;
    const struct traced_file *file = files;
    while (!(entry = entry_at(file, (uintptr_t)function)))
        /* A mocking library has moved the call. The test is run again, untraced. */
        if (++file == files + file_count) __asm__ volatile("int3");
    note(entry->digest);
    remove_detour(function, file->originals[entry - file->entries]);
}

/* The real function behind one that this library replaces. */
#define REAL(name) ({ static __typeof__(name) *real; real ? real : (real = dlsym(RTLD_NEXT, #name)); })

static void on_breakpoint(int number, siginfo_t *info, void *context) {
    greg_t *next = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    for (struct traced_file *file = files; info->si_code == SI_KERNEL && file < files + file_count; file++) {
        const struct entry *entry = entry_at(file, *next - 1);
        if (!entry || entry->first_byte == BREAKPOINT) continue;
        note(entry->digest);
        disarm(file, entry);
        --*next;
        return;
    }
    REAL(sigaction)(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL); /* The program's own. */
    raise(number);
}

static bool make_code_writable(const struct dl_phdr_info *loaded) {
    for (const Elf64_Phdr *each = loaded->dlpi_phdr; each < loaded->dlpi_phdr + loaded->dlpi_phnum; each++) {
        uintptr_t start = loaded->dlpi_addr + each->p_vaddr, page = start & -4096;
        if (each->p_type == PT_LOAD && each->p_flags & PF_X &&
            mprotect((void *)page, start + each->p_memsz - page, PROT_READ | PROT_WRITE | PROT_EXEC))
            return false;
    }
    return true;
}

/* `is_idle`: none of the file's code can be running yet. */
static bool arm(const struct dl_phdr_info *loaded, int table_fd, bool is_idle) {
    const struct table *table = mmap(NULL, lseek(table_fd, 0, SEEK_END), PROT_READ, MAP_PRIVATE, table_fd, 0);
    if (table == MAP_FAILED || file_count == MOST_FILES || !make_code_writable(loaded)) return false;
    struct traced_file file = {(uint8_t *)loaded->dlpi_addr, table->entries, table->count};
    const struct entry *end = file.entries + file.count;
    /* The file may have been built again since the table was made. */
    for (const struct entry *entry = file.entries; entry < end; entry++)
        if (entry->role != USED_BY_ALL && file.base[entry->address] != entry->first_byte) return false;
    file.originals = mmap(NULL, file.count * sizeof *file.originals, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const struct entry *first = file.entries;
    while (first < end - 1 && !first->address) first++;
    const uint8_t *relay = is_idle && file.originals != MAP_FAILED ? make_relay(file.base + first->address, file.base + end[-1].address) : NULL;
    files[file_count++] = file;
    for (const struct entry *entry = file.entries; entry < end; entry++)
        if (entry->role == USED_BY_ALL) continue;
        else if (entry->first_byte == BREAKPOINT) note(entry->digest);
        else if (relay && entry->takes_call && fits_cache_line(file.base + entry->address))
            file.originals[entry - file.entries] = add_detour(file.base + entry->address, relay);
        else file.base[entry->address] = BREAKPOINT;
    return true;
}

/* ---- The program must not get in the way of the breakpoints ---- */

static bool has_given_up;

static void give_up(void) {
    for (struct traced_file *file = files; !has_given_up && file < files + file_count; file++)
        for (const struct entry *entry = file->entries; entry < file->entries + file->count; entry++)
            if (entry->role != USED_BY_ALL && file->base[entry->address] == BREAKPOINT) disarm(file, entry);
    if (trace) trace->is_incomplete = true;
    has_given_up = true;
}

/* A breakpoint kills a thread that has blocked its signal. */
static const sigset_t *without_breakpoints(const sigset_t *signals, sigset_t *copy) {
    if (!signals || !trace || has_given_up) return signals;
    *copy = *signals;
    sigdelset(copy, SIGTRAP);
    return copy;
}

EXPORTED int sigprocmask(int how, const sigset_t *signals, sigset_t *old) {
    return REAL(sigprocmask)(how, without_breakpoints(signals, &(sigset_t){0}), old);
}

EXPORTED int pthread_sigmask(int how, const sigset_t *signals, sigset_t *old) {
    return REAL(pthread_sigmask)(how, without_breakpoints(signals, &(sigset_t){0}), old);
}

EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    if (!action) return REAL(sigaction)(number, NULL, old);
    if (number == SIGTRAP) give_up();
    struct sigaction copy = *action;
    without_breakpoints(&action->sa_mask, &copy.sa_mask);
    return REAL(sigaction)(number, &copy, old);
}

EXPORTED sighandler_t signal(int number, sighandler_t handler) {
    if (number == SIGTRAP) give_up();
    return REAL(signal)(number, handler);
}

/* What signal() stands for in strict ISO C. */
EXPORTED sighandler_t __sysv_signal(int number, sighandler_t handler) {
    if (number == SIGTRAP) give_up();
    return REAL(__sysv_signal)(number, handler);
}

/* ---- The environment is an input too ---- */

EXPORTED char *getenv(const char *name) {
    size_t size = strlen(name) + 1;
    const char *known = trace ? trace->variables : NULL;
    while (known && known < trace->variables + VARIABLES_SIZE && *known && strcmp(known, name))
        known += strlen(known) + 1;
    if (known && !*known && size > 1) {
        uint64_t place = __atomic_fetch_add(&trace->variables_size, size, __ATOMIC_RELAXED);
        if (place + size < VARIABLES_SIZE) memcpy(trace->variables + place, name, size);
        else trace->is_incomplete = true;
    }
    /* Looking the real one up could allocate, and an allocator may itself ask for a variable. */
    for (char **each = environ; each && *each && size > 1; each++)
        if (!strncmp(*each, name, size - 1) && (*each)[size - 1] == '=') return *each + size;
    return NULL;
}

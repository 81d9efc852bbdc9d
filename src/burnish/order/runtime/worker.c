/* A worker: one process that runs test after test, and is as new after each. */

enum { SIGNAL_STACK = 1 << 17, STREAM_BUFFER_ROOM = 1 << 17 };

/* False under Valgrind, which makes system calls of its own in the same process. */
static bool intercepting = true;
static struct arguments *worker_arguments;
static struct float_modes { uint32_t sse; uint16_t x87_control, x87_status; } first_float_modes;

static struct float_modes float_modes(void) {
    struct float_modes modes;
    __asm__ volatile("stmxcsr %0; fnstcw %1; fnstsw %2"
                     : "=m"(modes.sse), "=m"(modes.x87_control), "=m"(modes.x87_status));
    return modes;
}

static void restore_float_modes(void) {
    struct float_modes modes = float_modes();
    if (modes.sse != first_float_modes.sse) __asm__ volatile("ldmxcsr %0" ::"m"(first_float_modes.sse));
    if (modes.x87_control != first_float_modes.x87_control || modes.x87_status & 0xff)
        __asm__ volatile("fninit; fldcw %0" ::"m"(first_float_modes.x87_control));
}

/* Setting up C++'s streams and locale is slow and always the same, so it is done once. */
static void prepare_cxx_streams(void) {
    extern void construct(void *) __asm__("_ZNSt8ios_base4InitC1Ev") __attribute__((weak));
    extern void destruct(void *) __asm__("_ZNSt8ios_base4InitD1Ev") __attribute__((weak));
    char initialiser;
    if (construct && destruct) construct(&initialiser), destruct(&initialiser);
}

static bool handle(int number, void (*handler)(int, siginfo_t *, void *)) {
    /* A test can end inside a handler, so none may leave its signal blocked. */
    struct sigaction action = {.sa_sigaction = handler,
                               .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
    return !sigaction(number, &action, NULL);
}

/* From here on, system calls go through `direct` and the runner's globals do not change. */
static bool become_worker(void) {
    become_program();
    prepare_cxx_streams();
    if (!survey_memory()) return false;
    running = allocate(sizeof *running, MAP_PRIVATE);
    worker_arguments = allocate(sizeof *worker_arguments, MAP_PRIVATE);
    first_float_modes = float_modes();
    stack_t stack = {.ss_sp = allocate(SIGNAL_STACK, MAP_PRIVATE), .ss_size = SIGNAL_STACK};
    return prepare_streams() && prepare_kernel() && !sigaltstack(&stack, NULL) &&
           handle(SIGSEGV, on_fault) && handle(SIGSYS, on_system_call) && protect_memory() &&
           (!intercepting || intercept_system_calls());
}

/* Without interception, assume the usual of a test that is known to call the kernel. */
static void expect_system_calls(void) {
    make_streams_real();
    kernel->moved_folder = kernel->moved_break = true;
    expose((char *)suite.environment, STREAM_BUFFER_ROOM);
}

static void run_to_the_end(void) {
    if (_setjmp(running->end)) return;
    if (!intercepting && running->test->flags & CALLS_KERNEL) expect_system_calls();
    run_program(running->test->argc, unpack_arguments(running->test, worker_arguments));
}

static void run_in_process(const struct test *test, struct result *result) {
    running->test = test, running->result = result;
    run_to_the_end();
    restore_memory();
    bool status_is_expected = !(test->flags & CHECK_STATUS) || result->status == test->status;
    result->passed = !result->why && status_is_expected && output_is_expected();
    if (!result->passed && !result->why) result->why = DIFFERS;
    restore_streams(), restore_kernel(), restore_float_modes();
}

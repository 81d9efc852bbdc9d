/* A quicker breakpoint: a call, written over the first five bytes of a function.
 *
 * A trap costs microseconds, and a test of unoptimised C++ meets thousands of functions. A call costs
 * a fraction of that. It is used only where digests.c has found it safe, and where the bytes lie in
 * one cache line, so that another thread sees all or none of them put back. */

enum { CALL = 0xe8, CACHE_LINE = 64 };

/* For what runs inside one, and so must leave the vector registers alone. */
#define IN_DETOUR __attribute__((target("general-regs-only")))

/* Keeps the general registers, and returns to the start of the function in place of after the call. */
void detour(void) __attribute__((visibility("hidden")));
__asm__(".pushsection .text\n"
        "detour:\n"
        "    pushfq\n"
        "    .irp each, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbx\n"
        "    push %\\each\n"
        "    .endr\n"
        "    subq $5, 88(%rsp)\n"
        "    mov 88(%rsp), %rdi\n"
        "    mov %rsp, %rbx\n"
        "    and $-16, %rsp\n"
        "    call on_detour\n"
        "    mov %rbx, %rsp\n"
        "    .irp each, rbx, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax\n"
        "    pop %\\each\n"
        "    .endr\n"
        "    popfq\n"
        "    ret\n"
        ".popsection\n");

/* A call reaches only 2 GB, so each file gets a jump to `detour` just below it. NULL if there is no room. */
static uint8_t *make_relay(const uint8_t *first, const uint8_t *last) {
    enum { PAGE = 4096, UNLESS_TAKEN = 0x100000 /* MAP_FIXED_NOREPLACE */ };
    for (uintptr_t gap = 1 << 16; gap < (uintptr_t)first && gap + (last - first) < INT32_MAX - PAGE; gap *= 2) {
        uint8_t *wanted = (uint8_t *)(((uintptr_t)first - gap) & -PAGE);
        uint8_t *page = mmap(wanted, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
                             MAP_PRIVATE | MAP_ANONYMOUS | UNLESS_TAKEN, -1, 0);
        if (page == wanted) {
            memcpy(page, "\xff\x25\0\0\0", 6); /* jmp *0(%rip) */
            memcpy(page + 6, &(void (*)(void)){detour}, 8);
            return page;
        }
        if (page != MAP_FAILED) munmap(page, PAGE);
    }
    return NULL;
}

static bool fits_cache_line(const uint8_t *function) {
    return (uintptr_t)function % CACHE_LINE + CALL_SIZE <= CACHE_LINE;
}

/* Returns the bytes that were there. */
static uint64_t add_detour(uint8_t *function, const uint8_t *relay) {
    uint64_t original = 0;
    memcpy(&original, function, CALL_SIZE);
    *function = CALL;
    memcpy(function + 1, &(int32_t){relay - (function + CALL_SIZE)}, 4);
    return original;
}

IN_DETOUR static void remove_detour(uint8_t *function, uint64_t original) {
    int into_line = (uintptr_t)function % CACHE_LINE, shift = into_line > CACHE_LINE - 8 ? into_line % 8 : 0;
    uint64_t *word = (uint64_t *)(function - shift), old = *word;
    uint64_t others = ~((((uint64_t)1 << 8 * CALL_SIZE) - 1) << 8 * shift);
    while (!__atomic_compare_exchange_n(word, &old, (old & others) | original << 8 * shift, false,
                                        __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
        continue;
}

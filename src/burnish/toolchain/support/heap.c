/* Linked into a program, it has glibc's malloc ask the kernel for memory seldom, and in huge pages.
 *
 * GLIBC_TUNABLES can do the same, but only from outside the program. */
#define _GNU_SOURCE
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Only addresses are set aside. A page counts once it is used. */
#define AHEAD (256 << 20)
/* The most that glibc allows. A larger block still gets a mapping of its own. */
#define LARGEST_BLOCK (4 * 1024 * 1024 * sizeof(long))
/* A program that needs less than this would spend more on clearing a huge page than it saves. */
#define SMALL_HEAP (512 << 10)

__attribute__((constructor(101))) static void keep_the_heap(void) {
    char *before = sbrk(0);
    mallopt(M_TOP_PAD, AHEAD);
    mallopt(M_TRIM_THRESHOLD, 2 * AHEAD);
    mallopt(M_MMAP_THRESHOLD, LARGEST_BLOCK);
    void *volatile block = malloc(SMALL_HEAP); /* Makes the heap grow now. */
    free(block);
    char *start = (char *)(((uintptr_t)before + SMALL_HEAP) & -(uintptr_t)getpagesize()), *end = sbrk(0);
    if (end > start) madvise(start, end - start, MADV_HUGEPAGE);
}

/* The file that digests.c writes: a count, that many entries by address, and then their names.
 * tables.py reads it too. */

enum role {
    TRACED,
    /* Also traced, but of a test framework or the standard library, so likely run by every test. */
    TRACED_LIBRARY,
    USED_BY_ALL,
};

enum { CALL_SIZE = 5 }; /* see detours.c */

struct entry {
    uint64_t digest;
    uint32_t address;
    uint8_t role, first_byte, takes_call, unused;
};

struct table { uint64_t count, unused; struct entry entries[]; };

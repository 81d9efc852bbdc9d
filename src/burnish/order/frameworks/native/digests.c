/* digests PROGRAM > TABLE: a digest for each function of a program or a shared library.
 *
 * A digest covers the function's code, what it catches, and all data that it can reach: strings,
 * constants, tables and variables' first values. Another function counts by its name alone, since a
 * trace shows whether that one ran. No address goes into a digest, so it outlasts a new link.
 * What cannot be tied to a function is listed as used by all. Exits with 1 if it cannot tell. */
#define _GNU_SOURCE
#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "table.h"
#include "x86.c"
#include "image.c"
#include "pieces.c"
#include "references.c"
#include "needs.c"
#include "registrars.c"

static LIST(struct entry) entries;
static LIST(const char *) names;

static void list(const char *name, struct entry entry) { APPEND(entries, entry), APPEND(names, name); }

/* Other files can read exported data, and an exported function can take the place of theirs. */
static void list_exports(void) {
    const Elf64_Shdr *table = section_called(".dynsym");
    const char *strings = contents(sections.at + table->sh_link);
    const Elf64_Sym *symbol = contents(table);
    uint64_t exported = 0;
    for (size_t left = table->sh_size / sizeof *symbol; left--; symbol++) {
        if (symbol->st_shndx == SHN_UNDEF) continue;
        struct piece *piece = piece_at(symbol->st_value);
        bool is_copy = strchr(piece ? piece->name : "", '@');
        if (piece && !is_code(piece) && !is_copy) piece->is_used_by_all = true;
        if (ELF64_ST_BIND(symbol->st_info) == STB_GLOBAL && !is_copy)
            exported += mix_text(0, strings + symbol->st_name);
    }
    list("the list of exported symbols", (struct entry){exported, .role = USED_BY_ALL});
}

static void list_libraries(void) {
    const Elf64_Shdr *section = section_called(".dynamic");
    const char *strings = contents(sections.at + section->sh_link);
    uint64_t hash = 0;
    for (const Elf64_Dyn *each = contents(section); each->d_tag != DT_NULL; each++)
        if (each->d_tag == DT_NEEDED || each->d_tag == DT_RPATH || each->d_tag == DT_RUNPATH)
            hash = mix_text(mix(hash, each->d_tag), strings + each->d_un.d_val);
        else if (each->d_tag == DT_FLAGS || each->d_tag == DT_FLAGS_1) hash = mix(hash, each->d_un.d_val);
    EACH(each, sections)
        if (is_loaded(each) && !is_cut(each) && !is_derived(each)) hash = mix_text(hash, name_of(each));
    const Elf64_Phdr *segment = (void *)(file + header->e_phoff);
    for (int left = header->e_phnum; left--; segment++)
        if (segment->p_type == PT_GNU_STACK) hash = mix(mix(hash, segment->p_flags), segment->p_memsz);
    list("how it is linked", (struct entry){hash, .role = USED_BY_ALL});
}

/* Nothing is seen to refer to it, yet something may. That is not so of padding, of the slots that
 * only the loader uses, or of a constant whose value the compiler has put into the code. */
static bool is_stray(const struct piece *piece) {
    bool is_scalar = piece->kind == OBJECT && piece->end - piece->start <= 8;
    return !piece->is_referred_to && piece->bytes_digest && !is_scalar && strncmp(piece->name, ".got", 4);
}

/* A whole C++ function is entered only at its start, with nothing of value below the stack pointer.
 * Other code may be assembly, or a part that the compiler has split off. */
static bool takes_call(const struct piece *piece) {
    return piece->end - piece->start >= CALL_SIZE && !strncmp(piece->name, "_Z", 2) && !strchr(piece->name, '.');
}

static void list_pieces(void) {
    EACH(pointer, pointers) /* The loader calls these before anything can be traced. */
        if (pointer->is_called_by_loader && piece_at(pointer->target)) piece_at(pointer->target)->is_used_by_all = true;
    EACH(piece, pieces) {
        if (piece->is_registrar) continue;
        struct entry entry = {0, piece->start, USED_BY_ALL, memory[piece->start]};
        if (piece->kind == FUNCTION && !piece->is_used_by_all)
            entry.role = is_of_library(piece->name) ? TRACED_LIBRARY : TRACED;
        else if (!piece->is_used_by_all && !is_stray(piece)) continue;
        entry.takes_call = takes_call(piece);
        entry.digest = whole_digest(piece);
        list(piece->name, entry);
    }
}

/* These handle signals in ways of their own, or must be the first library that is loaded. */
static void decline_other_runtimes(void) {
    const Elf64_Shdr *strings = section_called(".strtab"), *loader = section_called(".interp");
    static const char *const marks[] = {
        "__asan_init", "__tsan_init", "__msan_init", "__lsan_init", "runtime.goexit", NULL};
    for (const char *const *mark = marks; strings && *mark; mark++)
        if (memmem(contents(strings), strings->sh_size, *mark, strlen(*mark))) decline("it has a runtime of its own");
    if (!section_called(".dynamic") || !section_called(".dynsym")) decline("it is linked statically");
    if (loader && !strstr(contents(loader), "ld-linux")) decline("it does not use glibc");
}

int main(int argc, char **argv) {
    if (argc != 2) decline("usage: digests PROGRAM");
    load_image(argv[1]);
    decline_other_runtimes();
    read_pieces();
    link_pieces();
    list_exports();
    list("a static constructor", (struct entry){fold_registrars(), .role = USED_BY_ALL});
    list_libraries();
    list_pieces();
    fwrite(&(struct table){entries.count}, sizeof(struct table), 1, stdout);
    fwrite(entries.at, sizeof *entries.at, entries.count, stdout);
    EACH(name, names) fwrite(*name, 1, strlen(*name) + 1, stdout);
    return fclose(stdout) != 0;
}

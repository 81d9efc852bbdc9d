/* A linked program or library, as it would lie in memory. */

/* An array that grows. */
#define LIST(type) struct { type *at; size_t count, room; }
#define APPEND(list, ...)                                                            \
    ((list).count == (list).room                                                     \
         ? (list).at = realloc((list).at, ((list).room = 2 * (list).room + 64) * sizeof *(list).at) : 0, \
     (list).at[(list).count++] = __VA_ARGS__)
#define EACH(item, list) for (__typeof__((list).at) item = (list).at; item < (list).at + (list).count; item++)
#define SORT(list) qsort((list).at, (list).count, sizeof *(list).at, by_first_word)
/* In a sorted list, the first item that is not before `key`. */
#define FROM(list, key) ((list).at + place_of(key, (list).at, (list).count, sizeof *(list).at))

static int by_first_word(const void *one, const void *other) {
    return (*(uint64_t *)one > *(uint64_t *)other) - (*(uint64_t *)one < *(uint64_t *)other);
}

static size_t place_of(uint64_t key, const void *items, size_t count, size_t size) {
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (*(uint64_t *)((char *)items + middle * size) < key) low = middle + 1;
        else count = middle;
    }
    return low;
}

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ hash >> 29 ^ value) * 0x9e3779b97f4a7c15 + 1;
    return (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
}

static uint64_t mix_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        if (size - at >= 8) memcpy(&word, (char *)bytes + at, 8);
        else for (size_t each = size; each-- > at;) word = word << 8 | ((uint8_t *)bytes)[each];
        hash = mix(hash, word);
    }
    return mix(hash, size);
}

static uint64_t mix_text(uint64_t hash, const char *text) { return mix_bytes(hash, text, strlen(text)); }

static _Noreturn void decline(const char *why) { fprintf(stderr, "%s\n", why), exit(1); }

/* A word that the loader fills in: with an address in this file, or with another file's symbol. */
struct pointer { uint64_t place, target, foreign; const char *name; bool is_called_by_loader; };

static const uint8_t *file;
static const Elf64_Ehdr *header;
static LIST(const Elf64_Shdr) sections;
static LIST(struct pointer) pointers;
/* Indexed by address. Addresses that the loader would patch hold zeros, and are in `pointers`. */
static uint8_t *memory;
static uint64_t lowest = UINT64_MAX, highest;

static const void *contents(const Elf64_Shdr *section) { return file + section->sh_offset; }

static const char *name_of(const Elf64_Shdr *section) {
    return (char *)contents(sections.at + header->e_shstrndx) + section->sh_name;
}

static const Elf64_Shdr *section_called(const char *name) {
    EACH(section, sections) if (!strcmp(name_of(section), name)) return section;
    return NULL;
}

static bool is_loaded(const Elf64_Shdr *section) {
    bool takes_no_room = section->sh_flags & SHF_TLS && section->sh_type == SHT_NOBITS;
    return section->sh_flags & SHF_ALLOC && section->sh_size && !takes_no_room;
}

/* A signed number of 1, 4 or 8 bytes. */
static int64_t number_at(uint64_t address, int size) {
    int64_t value = 0;
    memcpy(&value, memory + address, size);
    return size == 8 ? value : size == 4 ? (int32_t)value : (int8_t)value;
}

/* Code that is not position-independent holds addresses as plain numbers. */
static bool may_be_address(uint64_t value) {
    return header->e_type == ET_EXEC && value >= lowest && value <= highest;
}

static void read_relocations(const Elf64_Shdr *section) {
    const Elf64_Shdr *table = sections.at + section->sh_link;
    const char *names = contents(sections.at + table->sh_link);
    const Elf64_Rela *each = contents(section);
    for (size_t left = section->sh_size / sizeof *each; left--; each++) {
        const Elf64_Sym *symbol = (Elf64_Sym *)contents(table) + ELF64_R_SYM(each->r_info);
        int type = ELF64_R_TYPE(each->r_info);
        struct pointer pointer = {each->r_offset, .is_called_by_loader = type == R_X86_64_IRELATIVE};
        bool is_plain = type == R_X86_64_64 || type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT;
        if (type == R_X86_64_NONE || type == R_X86_64_COPY) continue;
        if (type == R_X86_64_RELATIVE || type == R_X86_64_IRELATIVE) pointer.target = each->r_addend;
        else if (is_plain && symbol->st_shndx != SHN_UNDEF) pointer.target = symbol->st_value + each->r_addend;
        else pointer.foreign = mix(mix_text(type, pointer.name = names + symbol->st_name), each->r_addend);
        APPEND(pointers, pointer);
    }
}

/* Packed relocations: an address, and then bitmaps of the words that follow it. */
static void read_packed_relocations(const Elf64_Shdr *section) {
    const uint64_t *each = contents(section);
    for (uint64_t left = section->sh_size / 8, next = 0; left--; each++) {
        bool is_bitmap = *each & 1;
        uint64_t place = is_bitmap ? next : *each;
        next = place + (is_bitmap ? 63 * 8 : 8);
        for (uint64_t bits = is_bitmap ? *each >> 1 : 1; bits; bits >>= 1, place += 8)
            if (bits & 1) APPEND(pointers, (struct pointer){place, number_at(place, 8)});
    }
}

static void read_pointers(void) {
    enum { PACKED_RELOCATIONS = 19 };
    EACH(section, sections) {
        if (is_loaded(section) && section->sh_type == SHT_RELA) read_relocations(section);
        if (is_loaded(section) && section->sh_type == PACKED_RELOCATIONS) read_packed_relocations(section);
    }
    EACH(pointer, pointers) memset(memory + pointer->place, 0, 8);
    EACH(section, sections) {
        bool is_data = section->sh_type == SHT_PROGBITS || section->sh_type == SHT_INIT_ARRAY ||
                       section->sh_type == SHT_FINI_ARRAY;
        if (!is_loaded(section) || !is_data || section->sh_flags & SHF_EXECINSTR) continue;
        if (strstr(name_of(section), ".eh_frame") || strstr(name_of(section), "_except_")) continue;
        uint64_t end = section->sh_addr + section->sh_size;
        for (uint64_t place = (section->sh_addr + 7) & -8; place + 8 <= end; place += 8)
            if (may_be_address(number_at(place, 8))) {
                APPEND(pointers, (struct pointer){place, number_at(place, 8)});
                memset(memory + place, 0, 8);
            }
    }
    SORT(pointers);
}

static void load_image(const char *path) {
    struct stat status;
    int fd = open(path, O_RDONLY);
    if (fd < 0 || fstat(fd, &status) || status.st_size < (off_t)sizeof *header) decline("unreadable");
    file = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0), header = (void *)file;
    if (file == MAP_FAILED || memcmp(file, ELFMAG "\2", 5) || header->e_machine != EM_X86_64)
        decline("not an x86-64 program");
    sections.at = (void *)(file + header->e_shoff), sections.count = header->e_shnum;
    EACH(section, sections) {
        if (!is_loaded(section)) continue;
        if (section->sh_addr < lowest) lowest = section->sh_addr;
        if (section->sh_addr + section->sh_size > highest) highest = section->sh_addr + section->sh_size;
    }
    if (highest > INT32_MAX) decline("too large");
    memory = calloc(highest + 4096, 1);
    EACH(section, sections)
        if (is_loaded(section) && section->sh_type != SHT_NOBITS)
            memcpy(memory + section->sh_addr, contents(section), section->sh_size);
    read_pointers();
}

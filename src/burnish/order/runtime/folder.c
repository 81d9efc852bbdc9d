/* A private working folder for a test that may write files.
 *
 * It mirrors the suite's folder. Whatever the test names in its arguments, the subject's `inputs`
 * and the small files at the top are copies; the rest are links, so a large tree costs nothing. */

enum { SMALL_FILE = 1 << 16 };
enum depth { LINKS, SMALL_FILES, EVERYTHING };

static char scratch_folder[PATH_MAX];

static void copy_file(const char *real, const char *copy, mode_t mode) {
    int from = open(real, O_RDONLY), to = create_file(copy);
    ssize_t done = 0;
    while (from >= 0 && (done = sendfile(to, from, NULL, 1 << 30)) > 0) continue;
    if (done < 0 || fchmod(to, mode & 0777)) die("%s: %m", copy);
    close(from), close(to);
}

static void mirror(const char *real, const char *copy, enum depth depth) {
    DIR *folder = opendir(real);
    if (mkdir(copy, 0700)) die("%s: %m", copy);
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        char from[PATH_MAX], to[PATH_MAX];
        struct stat file = {0};
        if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")) continue;
        if (!join_path(from, real, entry->d_name) || !join_path(to, copy, entry->d_name)) continue;
        if (depth != LINKS) lstat(from, &file);
        if (S_ISREG(file.st_mode) && (depth == EVERYTHING || file.st_size <= SMALL_FILE))
            copy_file(from, to, file.st_mode);
        else if (S_ISDIR(file.st_mode) && depth == EVERYTHING && strcmp(from, scratch_folder))
            mirror(from, to, EVERYTHING);
        else if (symlink(from, to)) die("%s: %m", to);
    }
    if (folder) closedir(folder);
}

/* Replaces the links on the way to `path`, which starts from `folder` in the mirror of `root`. */
static void make_private(const char *root, const char *folder, const char *path, enum depth depth) {
    char rest[PATH_MAX], reached[PATH_MAX] = "", real[PATH_MAX], copy[PATH_MAX], *position;
    if (*path == '/' || !join_path(rest, folder, path)) return;
    for (char *name = strtok_r(rest, "/", &position), *next; name; name = next) {
        next = strtok_r(NULL, "/", &position);
        if (!strcmp(name, ".")) continue;
        if (!strcmp(name, "..")) {
            if (!*reached) return;
            *strrchr(reached, '/') = '\0';
            continue;
        }
        strcat(strcat(reached, "/"), name);
        struct stat file;
        if (!join_path(real, root, reached + 1) || !join_path(copy, scratch_folder, reached + 1))
            return;
        if (lstat(copy, &file)) return;
        if (!S_ISLNK(file.st_mode)) continue;
        if (stat(real, &file) || !(S_ISDIR(file.st_mode) || S_ISREG(file.st_mode))) return;
        unlink(copy);
        if (S_ISDIR(file.st_mode)) mirror(real, copy, next ? LINKS : depth);
        else copy_file(real, copy, file.st_mode);
    }
}

/* Calls `visit` with each word that may name a file, such as the end of `--output=FILE`. */
static void each_path(const struct test *test, void (*visit)(const char *, void *), void *data) {
    const char *word = test->data, *input = suite.inputs;
    for (uint32_t i = 1; i < test->argc; i++) {
        word = next_string(word);
        visit(*word == '-' && strchr(word, '=') ? strchr(word, '=') + 1 : word, data);
    }
    for (uint32_t i = 0; i < suite.header->inputs; i++, input = next_string(input))
        visit(input, data);
}

struct mirrored { char root[PATH_MAX]; int levels_up; const char *folder; };

static void count_levels_up(const char *path, void *data) {
    struct mirrored *mirrored = data;
    int levels = 0;
    for (; !strncmp(path, "../", 3); path += 3) levels++;
    if (levels > mirrored->levels_up) mirrored->levels_up = levels;
}

static void copy_named(const char *path, void *data) {
    const struct mirrored *mirrored = data;
    make_private(mirrored->root, mirrored->folder, path, EVERYTHING);
}

static void open_private_folder(const struct test *test, char path[PATH_MAX]) {
    struct mirrored mirrored = {.levels_up = 0};
    each_path(test, count_levels_up, &mirrored);
    strcpy(mirrored.root, suite.folder);
    for (int level = 0; level < mirrored.levels_up && *mirrored.root; level++)
        *strrchr(mirrored.root, '/') = '\0';
    mirrored.folder = suite.folder + strlen(mirrored.root);

    const char *temporary = getenv("TMPDIR");
    join_path(scratch_folder, temporary && *temporary ? temporary : "/tmp", "run-tests-XXXXXX");
    if (!mkdtemp(scratch_folder) || rmdir(scratch_folder)) die("%s: %m", scratch_folder);
    enum depth top = *mirrored.folder ? LINKS : SMALL_FILES;
    mirror(*mirrored.root ? mirrored.root : "/", scratch_folder, top);
    make_private(mirrored.root, "", mirrored.folder + !!*mirrored.folder, SMALL_FILES);
    each_path(test, copy_named, &mirrored);
    join_path(path, scratch_folder, mirrored.folder);
}

/* Never follows a link, so nothing outside the mirror is touched. */
static void remove_tree(int parent, const char *name) {
    if (!unlinkat(parent, name, 0) || errno != EISDIR) return;
    fchmodat(parent, name, 0700, 0);
    DIR *folder = fdopendir(openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
    for (struct dirent *entry; folder && (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") && strcmp(entry->d_name, ".."))
            remove_tree(dirfd(folder), entry->d_name);
    if (folder) closedir(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

static void close_private_folder(void) {
    if (*scratch_folder) remove_tree(AT_FDCWD, scratch_folder);
    *scratch_folder = '\0';
}

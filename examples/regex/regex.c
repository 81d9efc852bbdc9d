/* A small grep and sed: patterns are parsed to a tree, compiled, and run on a Pike machine.
 *
 *   regex [-icvno] [-s REPLACEMENT] PATTERN [TEXT...]   search each TEXT, or standard input
 *   regex --bench                                       search generated text; print a checksum
 *
 * The exit status is grep's: 0 if a line was selected, 1 if none was, 2 for a bad pattern. */
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_CODE = 512, MAX_GROUPS = 6, MAX_REPEAT = 20, UNBOUNDED = -1 };

typedef struct { uint8_t bits[32]; } Set;
typedef enum { EMPTY, ONE_OF, ANCHOR, SEQUENCE, EITHER, REPEAT, GROUP } Kind;
typedef struct Node {
    Kind kind;
    int value, least, most, lazy;
    Set set;
    struct Node *left, *right, *older;
} Node;

typedef enum { CONSUME, ASSERT, SPLIT, JUMP, SAVE, MATCH } Op;
typedef struct { Op op; int first, second; const Set *set; } Instruction;
typedef struct { const char *at[2 * MAX_GROUPS]; } Captures;
typedef struct { int pc; Captures captures; } Thread;
typedef struct { int count; Thread *threads; } Queue;

static int ignore_case, count_only, invert, number_lines, only_matching;
static const char *replacement, *pattern, *cursor;
static Node *newest;
static int groups, code_size;
static Instruction *code;
static Queue queues[2];
static unsigned *queued_at, step;

static void reject(const char *why) {
    printf("bad pattern at column %d: %s\n", (int)(cursor - pattern) + 1, why);
    exit(2);
}

static Node *new_node(Kind kind, Node *left, Node *right) {
    Node *node = malloc(sizeof *node);
    if (!node) reject("out of memory");
    *node = (Node){.kind = kind, .left = left, .right = right, .older = newest};
    return newest = node;
}

static void put(Set *set, int c) { set->bits[c >> 3] |= 1 << (c & 7); }
static int has(const Set *set, unsigned char c) { return set->bits[c >> 3] >> (c & 7) & 1; }
static int is_word(int c) { return isalnum(c) || c == '_'; }

static void add_range(Set *set, int low, int high) {
    for (int c = low; c <= high; c++) {
        put(set, c);
        if (ignore_case && isalpha(c)) put(set, c ^ ('a' - 'A'));
    }
}

static void negate(Set *set) {
    for (size_t i = 0; i < sizeof set->bits; i++) set->bits[i] ^= 0xff;
}

static void add_escape(Set *set) {
    int c = (unsigned char)*cursor;
    if (!c) reject("nothing after the backslash");
    cursor++;
    Set named = {{0}};
    switch (tolower(c)) {
    case 'w': add_range(&named, 'a', 'z'), add_range(&named, 'A', 'Z'), put(&named, '_');
              /* fall through */
    case 'd': add_range(&named, '0', '9'); break;
    case 's': add_range(&named, '\t', '\r'), put(&named, ' '); break;
    default: add_range(set, c, c); return;
    }
    if (isupper(c)) negate(&named);
    for (size_t i = 0; i < sizeof named.bits; i++) set->bits[i] |= named.bits[i];
}

static void parse_class(Set *set) {
    int negated = *cursor == '^';
    cursor += negated;
    do {
        if (!*cursor) reject("missing ]");
        int low = (unsigned char)*cursor++, high = low;
        if (low == '\\') { add_escape(set); continue; }
        if (cursor[0] == '-' && cursor[1] && cursor[1] != ']') {
            high = (unsigned char)cursor[1];
            if (high < low) reject("the range runs backwards");
            cursor += 2;
        }
        add_range(set, low, high);
    } while (*cursor != ']');
    cursor++;
    if (negated) negate(set);
}

static Node *parse_either(void);

static Node *parse_atom(void) {
    Node *node = new_node(ONE_OF, NULL, NULL);
    int c = (unsigned char)*cursor++;
    switch (c) {
    case '*': case '+': case '?': case '{': reject("nothing to repeat"); break;
    case '.': negate(&node->set); break;
    case '[': parse_class(&node->set); break;
    case '^': case '$': node->kind = ANCHOR, node->value = c; break;
    case '\\':
        if (tolower((unsigned char)*cursor) == 'b') node->kind = ANCHOR, node->value = *cursor++;
        else add_escape(&node->set);
        break;
    case '(':
        if (groups == MAX_GROUPS) reject("too many groups");
        node->kind = GROUP, node->value = groups++;
        node->left = parse_either();
        if (*cursor != ')') reject("missing )");
        cursor++;
        break;
    default: add_range(&node->set, c, c);
    }
    return node;
}

static int parse_count(void) {
    if (!isdigit((unsigned char)*cursor)) reject("expected a count");
    long count = strtol(cursor, (char **)&cursor, 10);
    if (count > MAX_REPEAT) reject("the count is too large");
    return (int)count;
}

static Node *parse_repeat(void) {
    Node *atom = parse_atom();
    char c = *cursor;
    if (!c || !strchr("*+?{", c)) return atom;
    cursor++;
    Node *node = new_node(REPEAT, atom, NULL);
    node->least = c == '+', node->most = c == '?' ? 1 : UNBOUNDED;
    if (c == '{') {
        node->least = node->most = parse_count();
        if (*cursor == ',') node->most = *++cursor == '}' ? UNBOUNDED : parse_count();
        if (*cursor != '}') reject("missing }");
        if (node->most != UNBOUNDED && node->most < node->least) reject("the counts run backwards");
        cursor++;
    }
    if (*cursor == '?') node->lazy = 1, cursor++;
    return node;
}

static Node *parse_either(void) {
    Node *node = new_node(EMPTY, NULL, NULL);
    while (*cursor && *cursor != '|' && *cursor != ')')
        node = new_node(SEQUENCE, node, parse_repeat());
    if (*cursor != '|') return node;
    cursor++;
    return new_node(EITHER, node, parse_either());
}

static int emit(Op op, int first, const Set *set) {
    if (code_size == MAX_CODE) reject("the pattern is too long");
    code[code_size] = (Instruction){op, first, 0, set};
    return code_size++;
}

static void compile(const Node *node) {
    switch (node->kind) {
    case EMPTY: break;
    case ONE_OF: emit(CONSUME, 0, &node->set); break;
    case ANCHOR: emit(ASSERT, node->value, NULL); break;
    case SEQUENCE: compile(node->left), compile(node->right); break;
    case GROUP:
        emit(SAVE, 2 * node->value, NULL);
        compile(node->left);
        emit(SAVE, 2 * node->value + 1, NULL);
        break;
    case EITHER: {
        int split = emit(SPLIT, code_size + 1, NULL);
        compile(node->left);
        int jump = emit(JUMP, 0, NULL);
        code[split].second = code_size;
        compile(node->right);
        code[jump].first = code_size;
        break;
    }
    case REPEAT:
        for (int i = 0; i < node->least; i++) compile(node->left);
        for (int n = node->most == UNBOUNDED ? 1 : node->most - node->least; n > 0; n--) {
            int split = emit(SPLIT, 0, NULL);
            compile(node->left);
            if (node->most == UNBOUNDED) emit(JUMP, split, NULL);
            code[split].first = node->lazy ? code_size : split + 1;
            code[split].second = node->lazy ? split + 1 : code_size;
        }
    }
}

static void prepare(const char *source) {
    pattern = cursor = source, groups = 1, code_size = 0;
    Node *root = new_node(GROUP, parse_either(), NULL);
    if (*cursor) reject("unmatched )");
    if (!(code = malloc(MAX_CODE * sizeof *code))) reject("out of memory");
    compile(root);
    emit(MATCH, 0, NULL);
    queued_at = calloc(code_size, sizeof *queued_at);
    for (int i = 0; i < 2; i++) queues[i].threads = malloc(code_size * sizeof(Thread));
    if (!queued_at || !queues[0].threads || !queues[1].threads) reject("out of memory");
}

static void release(void) {
    for (Node *older; newest; newest = older) older = newest->older, free(newest);
    free(code), free(queued_at), free(queues[0].threads), free(queues[1].threads);
}

static int holds(int anchor, const char *line, const char *at) {
    if (anchor == '^') return at == line;
    if (anchor == '$') return !*at;
    int boundary = (at > line && is_word((unsigned char)at[-1])) != is_word((unsigned char)*at);
    return boundary == (anchor == 'b');
}

/* Follows every instruction that consumes nothing, so that queues hold threads by priority. */
static void enqueue(Queue *queue, int pc, Captures *captures, const char *line, const char *at) {
    if (queued_at[pc] == step) return;
    queued_at[pc] = step;
    const Instruction *now = &code[pc];
    switch (now->op) {
    case JUMP: enqueue(queue, now->first, captures, line, at); break;
    case SPLIT:
        enqueue(queue, now->first, captures, line, at);
        enqueue(queue, now->second, captures, line, at);
        break;
    case ASSERT:
        if (holds(now->first, line, at)) enqueue(queue, pc + 1, captures, line, at);
        break;
    case SAVE: {
        const char *before = captures->at[now->first];
        captures->at[now->first] = at;
        enqueue(queue, pc + 1, captures, line, at);
        captures->at[now->first] = before;
        break;
    }
    default: queue->threads[queue->count++] = (Thread){pc, *captures};
    }
}

static int search(const char *line, const char *at, Captures *found) {
    Queue *current = &queues[0], *next = &queues[1], *spare;
    int matched = 0;
    current->count = 0, step++;
    for (;; at++, spare = current, current = next, next = spare) {
        if (!matched) enqueue(current, 0, &(Captures){{0}}, line, at);
        next->count = 0, step++;
        for (Thread *t = current->threads; t < current->threads + current->count; t++) {
            if (code[t->pc].op == MATCH) { *found = t->captures, matched = 1; break; }
            if (*at && has(code[t->pc].set, *at))
                enqueue(next, t->pc + 1, &t->captures, line, at + 1);
        }
        if (!*at || (matched && !next->count)) return matched;
    }
}

static void print_span(const char *from, const char *to) {
    if (from && to) fwrite(from, 1, to - from, stdout);
}

static void print_replacement(const Captures *match) {
    for (const char *r = replacement; *r; r++) {
        int group = *r == '&' ? 0 : -1;
        if (*r == '\\' && r[1] >= '0' && r[1] < '0' + groups) group = *++r - '0';
        if (group < 0) putchar(*r);
        else print_span(match->at[2 * group], match->at[2 * group + 1]);
    }
}

/* Prints every match in brackets, or the line with every match replaced. */
static void print_matches(const char *line, Captures match) {
    const char *rest = line;
    do {
        if (replacement) print_span(rest, match.at[0]), print_replacement(&match);
        else putchar('['), print_span(match.at[0], match.at[1]), putchar(']');
        rest = match.at[1];
    } while (*rest && search(line, rest + (rest == match.at[0]), &match));
    puts(replacement ? rest : "");
}

static int process(const char *line, int number) {
    Captures match;
    if (search(line, line, &match) == invert) return 0;
    if (count_only) return 1;
    if (number_lines) printf("%d:", number);
    if (!invert && (replacement || only_matching)) print_matches(line, match);
    else puts(line);
    return 1;
}

static int bench(void) {
    static const char *const words[] = {"alpha", "Beta", "42", "ada@example.org", "2024-02-29",
                                        "x_1", "3.14", "banana", "(note)", "the", "0x1f", "mill"};
    static const char *const patterns[] = {"(\\w+)@(\\w+)\\.(org|com)", "\\d{4}-\\d\\d-\\d\\d$",
        "\\b(an|ba|na)+\\b", "^[A-Z].*?\\d", "0x[0-9a-f]+ (the|mill)", "\\([^)]*\\) \\S{5,}"};
    uint32_t state = 1, checksum = 0;
    for (size_t p = 0; p < sizeof patterns / sizeof *patterns; p++) {
        prepare(patterns[p]);
        for (int n = 0; n < 4000; n++) {
            char line[256] = "";
            for (int w = 0; w < 10; w++) {
                state = state * 1664525 + 1013904223;
                strcat(strcat(line, w ? " " : ""), words[(state >> 16) % 12]);
            }
            Captures match;
            if (search(line, line, &match)) checksum = checksum * 31 + (match.at[1] - line);
        }
        release();
    }
    printf("%08x\n", (unsigned)checksum);
    return 0;
}

int main(int argc, char **argv) {
    if (argc == 2 && !strcmp(argv[1], "--bench")) return bench();
    for (int option; (option = getopt(argc, argv, "+icvnos:")) != -1;) {
        switch (option) {
        case 'i': ignore_case = 1; break;
        case 'c': count_only = 1; break;
        case 'v': invert = 1; break;
        case 'n': number_lines = 1; break;
        case 'o': only_matching = 1; break;
        case 's': replacement = optarg; break;
        default: return 2;
        }
    }
    if (optind == argc) return puts("usage: regex [-icvno] [-s REPLACEMENT] PATTERN [TEXT...]"), 2;
    prepare(argv[optind++]);
    int selected = 0, number = 0;
    for (int i = optind; i < argc; i++) selected += process(argv[i], ++number);
    for (char line[1024]; optind == argc && fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\r\n")] = 0;
        selected += process(line, ++number);
    }
    if (count_only) printf("%d\n", selected);
    release();
    return !selected;
}

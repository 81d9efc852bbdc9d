/* An interpreter for a small integer language, compiled in one pass for a stack machine.
 *
 *   vm 'PROGRAM'     run the argument; with none, run standard input
 *   vm --bench       run a built-in program that prints a checksum
 *
 *   fn gcd(a, b) { while b { t = b; b = a % b; a = t; } return a; }
 *   @0 = gcd(12, 18); if @0 > 5 { print @0; } else { print 0; }
 *
 * Variables are local to their function and start at zero; @N is a cell of shared memory. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CODE = 4096, MAX_NAMES = 32, MAX_CALLS = 1000, MAX_NESTING = 64, CELLS = 1 << 16 };
enum { STACK = 1 << 15 };

typedef enum {
    PUSH, GET, SET, LOAD, STORE, DROP, JUMP, UNLESS, CALL, RETURN, PRINT, HALT, NEGATE, NOT,
    ADD, SUBTRACT, MULTIPLY, DIVIDE, MODULO, AND, OR, XOR, LEFT, RIGHT,
    LESS, GREATER, AT_MOST, AT_LEAST, EQUAL, UNEQUAL
} Op;
typedef struct { Op op; int64_t operand; } Instruction;
typedef struct { const char *text; size_t length; } Token;
typedef struct { int count; Token names[MAX_NAMES]; } Scope;
typedef struct { int entry, parameters, variables; } Function;

static const struct { const char *text; int precedence; Op op; } operators[] = {
    {"==", 1, EQUAL}, {"!=", 1, UNEQUAL}, {"<", 1, LESS}, {">", 1, GREATER}, {"<=", 1, AT_MOST},
    {">=", 1, AT_LEAST}, {"|", 2, OR}, {"^", 2, XOR}, {"&", 3, AND}, {"<<", 4, LEFT},
    {">>", 4, RIGHT}, {"+", 5, ADD}, {"-", 5, SUBTRACT}, {"*", 6, MULTIPLY}, {"/", 6, DIVIDE},
    {"%", 6, MODULO}, {NULL, 0, HALT}};

static Token token;
static Instruction code[MAX_CODE];
static int code_size, nesting;
static Scope top_level, function_names, *scope = &top_level;
static Function functions[MAX_NAMES];

static void fail(const char *why) {
    printf("error: %s%s%.*s\n", why, token.length ? " near " : "", (int)token.length, token.text);
    exit(1);
}

static Token advance(void) {
    Token previous = token;
    const char *start = token.text + token.length, *end;
    while (isspace((unsigned char)*start)) start++;
    for (end = start; isalnum((unsigned char)*end) || *end == '_';) end++;
    if (end == start && *start) {
        end++;
        if (strchr("<>=!", *start) && (*end == '=' || (*end == *start && *end != '!'))) end++;
    }
    token = (Token){start, end - start};
    return previous;
}

static int same(Token a, Token b) {
    return a.length == b.length && !memcmp(a.text, b.text, a.length);
}
static int at(const char *text) { return same(token, (Token){text, strlen(text)}); }
static int accept(const char *text) { return at(text) && (advance(), 1); }
static void expect(const char *text) { if (!accept(text)) fail("unexpected text"); }

static Token name(void) {
    if (!isalpha((unsigned char)*token.text)) fail("expected a name");
    return advance();
}

static int slot(Scope *in, Token wanted) {
    for (int i = 0; i < in->count; i++)
        if (same(in->names[i], wanted)) return i;
    if (in->count == MAX_NAMES) fail("too many names");
    in->names[in->count] = wanted;
    return in->count++;
}

static int emit(Op op, int64_t operand) {
    if (code_size == MAX_CODE) fail("the program is too long");
    code[code_size] = (Instruction){op, operand};
    return code_size++;
}

static void expression(int weakest);

static void call(Token callee) {
    int index = slot(&function_names, callee), arguments = 0;
    if (!functions[index].entry) fail("no such function");
    if (!at(")")) do expression(1), arguments++; while (accept(","));
    if (arguments != functions[index].parameters) fail("wrong number of arguments");
    expect(")");
    emit(CALL, index);
}

static void operand(void) {
    if (++nesting > MAX_NESTING) fail("nested too deeply");
    if (accept("(")) expression(1), expect(")");
    else if (accept("-")) operand(), emit(NEGATE, 0);
    else if (accept("!")) operand(), emit(NOT, 0);
    else if (accept("@")) operand(), emit(LOAD, 0);
    else if (isdigit((unsigned char)*token.text)) emit(PUSH, strtoll(advance().text, NULL, 0));
    else {
        Token word = name();
        if (accept("(")) call(word);
        else emit(GET, slot(scope, word));
    }
    nesting--;
}

static void expression(int weakest) {
    operand();
    for (;;) {
        int i = 0;
        while (operators[i].text && !at(operators[i].text)) i++;
        if (operators[i].precedence < weakest) return;
        advance();
        expression(operators[i].precedence + 1);
        emit(operators[i].op, 0);
    }
}

static void statement(void);

static void block(void) {
    if (++nesting > MAX_NESTING) fail("nested too deeply");
    for (expect("{"); !accept("}");) statement();
    nesting--;
}

static void definition(void) {
    if (scope != &top_level) fail("functions do not nest");
    Function *function = &functions[slot(&function_names, name())];
    Scope locals = {0};
    int skip = emit(JUMP, 0);
    expect("(");
    if (!at(")")) do slot(&locals, name()); while (accept(","));
    expect(")");
    *function = (Function){code_size, locals.count, 0};
    scope = &locals, block(), scope = &top_level;
    function->variables = locals.count;
    emit(PUSH, 0), emit(RETURN, 0);
    code[skip].operand = code_size;
}

/* The target was compiled as a read; its last instruction becomes the matching write. */
static void assignment(void) {
    Instruction read = code[--code_size];
    if (read.op != GET && read.op != LOAD) fail("cannot assign to that");
    expression(1);
    emit(read.op == GET ? SET : STORE, read.operand);
}

static void statement(void) {
    if (accept("fn")) {
        definition();
    } else if (accept("while")) {
        int top = code_size, leave = (expression(1), emit(UNLESS, 0));
        block(), emit(JUMP, top);
        code[leave].operand = code_size;
    } else if (accept("if")) {
        int skip = (expression(1), emit(UNLESS, 0));
        block();
        if (accept("else")) {
            int done = emit(JUMP, 0);
            code[skip].operand = code_size, skip = done;
            block();
        }
        code[skip].operand = code_size;
    } else {
        Op last = accept("print") ? PRINT : accept("return") ? RETURN : DROP;
        expression(1);
        if (last == DROP && accept("=")) assignment();
        else emit(last, 0);
        expect(";");
    }
}

static int64_t *cell(int64_t address) {
    static int64_t memory[CELLS];
    if (address < 0 || address >= CELLS) fail("no such cell");
    return &memory[address];
}

static void execute(void) {
    static int64_t stack[STACK];
    static struct { const Instruction *resume; int64_t *locals; } calls[MAX_CALLS];
    int64_t *locals = stack, *top = stack + top_level.count;
    int depth = 0;
/* Unsigned arithmetic wraps, which keeps every program's result defined. */
#define BINARY(type, operator) top--, top[-1] = (type)top[-1] operator (type)top[0]; break
    for (const Instruction *pc = code, *now; (now = pc++);) {
        switch (now->op) {
        case PUSH: *top++ = now->operand; break;
        case GET: *top++ = locals[now->operand]; break;
        case SET: locals[now->operand] = *--top; break;
        case LOAD: top[-1] = *cell(top[-1]); break;
        case STORE: top -= 2, *cell(top[0]) = top[1]; break;
        case DROP: top--; break;
        case JUMP: pc = code + now->operand; break;
        case UNLESS: if (!*--top) pc = code + now->operand; break;
        case CALL: {
            const Function *function = &functions[now->operand];
            if (depth == MAX_CALLS || top + MAX_CODE > stack + STACK) fail("too many calls");
            calls[depth].resume = pc, calls[depth++].locals = locals;
            for (locals = top - function->parameters; top < locals + function->variables;)
                *top++ = 0;
            pc = code + function->entry;
            break;
        }
        case RETURN:
            if (!depth--) return;
            *locals = top[-1], top = locals + 1;
            pc = calls[depth].resume, locals = calls[depth].locals;
            break;
        case PRINT: printf("%" PRId64 "\n", *--top); break;
        case HALT: return;
        case NEGATE: top[-1] = -(uint64_t)top[-1]; break;
        case NOT: top[-1] = !top[-1]; break;
        case DIVIDE: case MODULO:
            if (*--top <= 0) fail("the divisor must be positive");
            top[-1] = now->op == DIVIDE ? top[-1] / *top : top[-1] % *top;
            break;
        case LEFT: top[-1] &= 63; BINARY(uint64_t, <<);
        case RIGHT: top[-1] &= 63; BINARY(uint64_t, >>);
        case ADD: BINARY(uint64_t, +);
        case SUBTRACT: BINARY(uint64_t, -);
        case MULTIPLY: BINARY(uint64_t, *);
        case AND: BINARY(uint64_t, &);
        case OR: BINARY(uint64_t, |);
        case XOR: BINARY(uint64_t, ^);
        case LESS: BINARY(int64_t, <);
        case GREATER: BINARY(int64_t, >);
        case AT_MOST: BINARY(int64_t, <=);
        case AT_LEAST: BINARY(int64_t, >=);
        case EQUAL: BINARY(int64_t, ==);
        case UNEQUAL: BINARY(int64_t, !=);
        }
    }
}

static const char benchmark[] =
    "fn fib(n) { if n < 2 { return n; } return fib(n - 1) + fib(n - 2); }"
    "fn primes(n) { i = 2; while i < n { if !@i { found = found + 1; j = i * i;"
    "  while j < n { @j = 1; j = j + i; } } i = i + 1; } return found; }"
    "fn collatz(n) { while n != 1 { if n & 1 { n = 3 * n + 1; } else { n = n >> 1; }"
    "  steps = steps + 1; } return steps; }"
    "fn sort(low, high) { if low >= high { return 0; } i = low; j = low; while j <= high {"
    "  if @j <= @high { t = @i; @i = @j; @j = t; i = i + 1; } j = j + 1; }"
    "  sort(low, i - 2); sort(i, high); }"
    "sum = fib(24) + primes(60000);"
    "while n < 1500 { n = n + 1; sum = sum * 31 ^ collatz(n); }"
    "while k < 8000 { seed = (seed * 1103515245 + 12345) % 2147483647; @k = seed; k = k + 1; }"
    "sort(0, k - 1); while k { k = k - 1; sum = sum * 31 + @k; } print sum & 0xffffffff;";

int main(int argc, char **argv) {
    static char input[1 << 15];
    token.text = argc < 2 ? input : strcmp(argv[1], "--bench") ? argv[1] : benchmark;
    if (argc < 2 && fread(input, 1, sizeof input, stdin) == sizeof input)
        fail("the program is too long");
    for (advance(); token.length;) statement();
    emit(HALT, 0);
    execute();
    return 0;
}

/* Finds a random graph's strongly connected components by Tarjan's algorithm. It recurses thousands
 * deep, so the flags that shape a stack frame move its memory as well as its time. */
#include <stdio.h>
#include <string.h>

enum { NODES = 1 << 14, EDGES = 3, ROUNDS = 16 };
typedef struct { int order, lowest, component; } Node;
static Node nodes[NODES];
static int waiting[NODES], waiting_count, visited, components;

static int neighbour(int node, int edge) {
    unsigned mixed = (node * EDGES + edge + 1) * 2654435761u;
    return (mixed ^ mixed >> 15) * 2246822519u >> 18;
}

static int least(int a, int b) { return a < b ? a : b; }

static void visit(int index) {
    Node *node = &nodes[index];
    node->order = node->lowest = ++visited;
    waiting[waiting_count++] = index;
    for (int edge = 0; edge < EDGES; edge++) {
        int next = neighbour(index, edge);
        if (!nodes[next].order) visit(next);
        if (!nodes[next].component) node->lowest = least(node->lowest, nodes[next].lowest);
    }
    if (node->lowest < node->order) return;
    components++;
    while (!node->component) nodes[waiting[--waiting_count]].component = components;
}

int main(void) {
    unsigned checksum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        memset(nodes, 0, sizeof nodes);
        visited = components = 0;
        for (int i = 0; i < NODES; i++)
            if (!nodes[(i + round) % NODES].order) visit((i + round) % NODES);
        for (int i = 0; i < NODES; i += 64) checksum = checksum * 31 + nodes[i].component;
    }
    printf("%d %08x\n", components, checksum);
    return 0;
}

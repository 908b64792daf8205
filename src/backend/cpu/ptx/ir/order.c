/* Tarjan's strongly connected components, applied again inside each component without the edges to
 * its head. */
#include "backend/cpu/ptx/ir/order.h"

#include <string.h>

/* Loops nested deeper are left in any order, which keeps the time linear. */
enum { MAX_LOOP_DEPTH = 32 };

typedef struct node_state {
    uint32_t number, lowest; /* from 1, in the order of discovery */
    uint32_t next_edge, parent, below;
    bool is_placed;
} node_state;

typedef struct search {
    ptx_graph *graph;
    node_state *nodes;
    uint32_t *sizes; /* of the component that starts at each place in the order */
    uint32_t count, top;
} search;

static void discover(search *s, uint32_t node, uint32_t parent) {
    s->count++;
    s->nodes[node] = (node_state){.number = s->count,
                                  .lowest = s->count,
                                  .next_edge = s->graph->first_edges.items[node],
                                  .parent = parent,
                                  .below = s->top};
    s->top = node;
}

/* Places the component of `head` before `end`, and returns where it starts. */
static uint32_t place_component(search *s, uint32_t head, uint32_t end) {
    uint32_t start = end, node;
    do {
        node = s->top;
        s->top = s->nodes[node].below;
        s->nodes[node].is_placed = true;
        s->graph->order[--start] = node;
        if (node != head) s->graph->is_cyclic[node] = s->graph->is_cyclic[head] = true;
    } while (node != head);
    s->sizes[start] = end - start;
    return start;
}

/* Places the unplaced nodes that `root` reaches before `end`, and returns where they start. */
static uint32_t place_components(search *s, uint32_t root, uint32_t end, bool cuts_root) {
    s->count = 0;
    discover(s, root, root);
    for (uint32_t node = root;;) {
        node_state *state = &s->nodes[node];
        if (state->next_edge < s->graph->first_edges.items[node + 1]) {
            const uint32_t next = s->graph->edges.items[state->next_edge++];
            if (next == node) s->graph->is_cyclic[node] = true;
            if (s->nodes[next].is_placed || (cuts_root && next == root)) continue;
            if (!s->nodes[next].number) {
                discover(s, next, node);
                node = next;
            } else if (s->nodes[next].number < state->lowest) {
                state->lowest = s->nodes[next].number;
            }
            continue;
        }
        if (state->lowest == state->number) end = place_component(s, node, end);
        if (node == root) return end;
        node = state->parent;
        if (state->lowest < s->nodes[node].lowest) s->nodes[node].lowest = state->lowest;
    }
}

static void order_loops(search *s, uint32_t start, uint32_t end, int depth) {
    while (start < end && depth < MAX_LOOP_DEPTH) {
        const uint32_t loop_end = start + s->sizes[start];
        if (loop_end - start > 2) {
            for (uint32_t i = start; i < loop_end; i++)
                s->nodes[s->graph->order[i]] = (node_state){0};
            place_components(s, s->graph->order[start], loop_end, true);
            order_loops(s, start, loop_end, depth + 1);
        }
        start = loop_end;
    }
}

hr_status hri_ptx_order(ptx_graph *graph, uint32_t root) {
    const uint32_t count = (uint32_t)graph->first_edges.count;
    HRI_TRY(ptx_add_node(graph));
    graph->order = hri_alloc(count, sizeof *graph->order);
    graph->is_cyclic = hri_alloc(count, sizeof *graph->is_cyclic);
    search s = {.graph = graph,
                .nodes = hri_alloc(count, sizeof *s.nodes),
                .sizes = hri_alloc(count, sizeof *s.sizes)};
    const bool has_memory = graph->order && graph->is_cyclic && s.nodes && s.sizes;
    if (has_memory) {
        const uint32_t start = place_components(&s, root, count, false);
        order_loops(&s, start, count, 0);
        graph->reached = count - start;
        memmove(graph->order, graph->order + start, graph->reached * sizeof *graph->order);
    }
    free(s.nodes);
    free(s.sizes);
    return has_memory ? HR_OK : HR_ERROR_OUT_OF_MEMORY;
}

void hri_ptx_free_graph(ptx_graph *graph) {
    free(graph->first_edges.items);
    free(graph->edges.items);
    free(graph->order);
    free(graph->is_cyclic);
}

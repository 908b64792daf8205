/* Ordering the nodes of a directed graph. */
#ifndef HRI_PTX_ORDER_H
#define HRI_PTX_ORDER_H

#include "backend/cpu/ptx/ir/code.h"

/* Zero is empty. Add a node, then its edges, then the next node. */
typedef struct ptx_graph {
    ptx_indexes first_edges, edges;
    uint32_t *order; /* the nodes that the root reaches */
    uint32_t reached;
    bool *is_cyclic;
} ptx_graph;

static inline hr_status ptx_add_node(ptx_graph *graph) {
    return HRI_PUSH(&graph->first_edges, (uint32_t)graph->edges.count);
}

/* Finds an order in which the nodes of each loop stand together, its head first, and every other
 * edge leads forward. Among a node's successors, one that was added later tends to come sooner. */
hr_status hri_ptx_order(ptx_graph *graph, uint32_t root);

void hri_ptx_free_graph(ptx_graph *graph);

#endif

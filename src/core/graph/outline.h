/* An outline: a graph as it is at one moment, with the work and the edges of all its nodes, those
 * in bodies too. It is what is instantiated, compared, printed and checked. */
#ifndef HRI_CORE_OUTLINE_H
#define HRI_CORE_OUTLINE_H

#include "core/graph/graph.h"

/* Entries come in the order in which their nodes were added, which need not be one in which they
 * can run. A node's bodies come right after it, in their order. */
typedef struct hri_entry {
    hr_node *node;                 /* held; but its graph and its work may be gone */
    hri_work *work;                /* held; `work->command` has the operands */
    size_t end;                    /* the index past its bodies */
    size_t branch;                 /* which body of its parent it is in */
    size_t first_edge, edge_count; /* its predecessors, which are in the same body */
    int depth;

    /* In an executable: */
    bool is_disabled;
    bool overlaps;  /* its one edge is programmatic, if the executable is overlapped */
    uint64_t since; /* how many launches came before it got this work */
} hri_entry;

/* Zero is empty. */
typedef struct hri_outline {
    HRI_VECTOR(hri_entry) entries;
    HRI_VECTOR(size_t) edges; /* indices of entries */
} hri_outline;

/* Needs hri_graph_lock. The caller frees the outline, even after a failure. */
hr_status hri_outline_take(hr_graph *graph, hri_outline *outline);
void hri_outline_free(hri_outline *outline);

/* The same for the graph of child work that is to go in `graph`, which it checks. The work takes
 * what is attached to its graph. */
hr_status hri_outline_child(const hr_graph *graph, hri_work *work, hri_outline *outline);

/* Refuses work that CUDA does not allow in a conditional's body, or in a child graph. */
hr_status hri_check_placement(const hri_work *work, bool is_in_conditional, bool is_in_child);

static inline hri_node_name hri_name_entry(const hri_entry *entry) {
    return hri_name_node(entry->node, entry->work);
}

#endif

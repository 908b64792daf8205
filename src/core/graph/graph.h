/* Graphs and nodes. The back end's graph has the edges and all nodes; these say what ours do. */
#ifndef HRI_CORE_GRAPH_H
#define HRI_CORE_GRAPH_H

#include "base/lock.h"
#include "base/map.h"
#include "core/graph/work.h"

/* One lock guards all graphs and captures, and is needed by every call below. Releases
 * do not take it, and launches only to follow the graphs that their kernels launch. */
extern hri_lock hri_graph_lock;

/* Evaluates `expression`, an hr_status, under the lock. */
#define HRI_GRAPH_LOCKED(expression)                       \
    __extension__({                                        \
        hr_status hri_locked_status = hri_check_process(); \
        if (hri_locked_status == HR_OK) {                  \
            hri_take(&hri_graph_lock);                     \
            hri_locked_status = (expression);              \
            hri_drop(&hri_graph_lock);                     \
        }                                                  \
        hri_locked_status;                                 \
    })

/* The back end's outermost graph. Counted: an executable needs its nodes, but not their work. */
typedef struct hri_native_graph {
    hri_object object;
    hr_device *device;
    void *handle;
    atomic_bool is_lost; /* it cannot be used any more */
    bool is_gone;        /* and the driver may have destroyed it */
    atomic_size_t executables;
    hri_link overlapped; /* those of them that are */
} hri_native_graph;

struct hr_graph {
    struct hri_family *family;
    void *native;
    hr_node *parent; /* NULL in the outermost */
    hri_handles nodes;
    int depth;
    bool is_in_conditional, is_in_child; /* at any depth */
    atomic_bool is_removed;
};

/* Counted, so that an executable can tell that it has been removed. Its graph holds it. */
struct hr_node {
    hri_object object;
    hr_graph *graph;
    void *native;
    hri_work *work; /* NULL once it is removed */
    hr_graph *bodies;
    size_t body_count;
    const void *stream; /* that captured it; only to compare */
    size_t number;      /* in its family, for messages */
    size_t mark;        /* for whoever walks the graph */
    atomic_bool is_removed;
};

struct hr_condition {
    hr_graph *graph;
    uint64_t native;
    bool is_taken;
};

/* An outermost graph and all within it. */
typedef struct hri_family {
    hri_object users; /* the public count */
    hri_object
        contents; /* held by all users as one, and by the native graph once a user has its handle */
    hri_retiree retiree;
    hr_device *device;
    hri_native_graph *native;
    hr_graph root;
    uint64_t serial; /* no other family has it */

    hri_handles nodes; /* removed ones too */
    hri_map by_handle; /* of the first `indexed` nodes */
    size_t indexed;
    hri_handles bodies; /* each node's array */
    hri_handles conditions;
    hri_map by_condition;
    hri_handles attached;

    struct hri_era *era; /* held, once it is exposed: see graph.c */
    void *era_handle;

    size_t captures; /* that are open */
    bool has_memory_nodes, is_exposed;
} hri_family;

hr_status hri_check_graph(const hr_graph *graph);
hr_status hri_check_node(const hr_node *node);

/* overlap.c: comes before any change to the structure of a graph. */
hr_status hri_end_overlaps(hri_family *family);

/* A node that is not listed yet, with room to list it. Release it if it is not to be. */
hr_status hri_node_create(hr_graph *graph, hri_work *work, hr_node **node);
void hri_node_list(hr_node *node, void *native);

/* Gives a node new bodies, which have no handles yet. */
hr_status hri_node_create_bodies(hr_node *node, size_t count);

/* If the node is removed, so are those in its bodies. The second call includes the first. */
void hri_node_drop_bodies(hr_node *node);
void hri_node_drop_work(hr_node *node);

/* Releases work that a node no longer does, once no clone of its graph may still do it. */
void hri_retire_work(hri_family *family, hri_work *work);

/* Turns the back end's handles into nodes, and makes those that another library has added. */
hr_status hri_find_nodes(hr_graph *graph, hri_handles *handles);

hr_status hri_graph_nodes(hr_graph *graph, hri_handles *nodes);
hr_status hri_node_neighbours(hr_node *node, bool are_later, hri_handles *nodes);

/* Whether a capture adds the work by submitting it, so that the driver finds what it follows. */
static inline bool hri_is_submitted(const hr_device *device, const hri_work *work) {
    return work->command.op.kind == HR_NODE_KERNEL && device->backend.graph->captures_kernels;
}

/* Checks work against the place where it is to go, and adds it. A capturing stream whose frontier
 * is `after` may be given, to submit it to; it is then left at the node. */
hr_status hri_graph_add(hr_graph *graph, hri_work *work, hri_handle_span after, hr_stream *through,
                        hr_node **node);

/* Whether a node that does `before` can be made to do `after`. */
hr_status hri_check_replacement(const hri_work *before, const hri_work *after);

/* "node 3 (kernel saxpy)", for messages. */
typedef struct hri_node_name {
    char text[160];
} hri_node_name;

hri_node_name hri_name_node(const hr_node *node, const hri_work *work);

#endif

/* What a kind of device provides for graphs. The core has checked every call against CUDA's rules,
 * and makes them one at a time, except that launches of different executables may overlap. A node's
 * operation stays where it is, unchanged, for as long as the node or a launch needs it. */
#ifndef HRI_BACKEND_GRAPH_H
#define HRI_BACKEND_GRAPH_H

#include <headrace/graph_executable.h>

#include "backend/operation.h"
#include "base/alloc.h"

/* How many nodes an inferred graph has side by side. Setting a frontier of so many never fails. */
enum { HRI_WIDEST_INFERENCE = 16 };

typedef HRI_VECTOR(void *) hri_handles;

/* Nodes that belong to someone else. */
typedef struct hri_handle_span {
    void *const *items;
    size_t count;
} hri_handle_span;

#define HRI_SPAN_OF(list) ((hri_handle_span){(list)->items, (list)->count})

static inline hr_status hri_handles_assign(hri_handles *list, hri_handle_span nodes) {
    HRI_TRY(HRI_RESERVE(list, nodes.count));
    for (list->count = 0; list->count < nodes.count; list->count++)
        list->items[list->count] = nodes.items[list->count];
    return HR_OK;
}

static inline bool hri_span_has(hri_handle_span nodes, const void *node) {
    for (size_t i = 0; i < nodes.count; i++)
        if (nodes.items[i] == node) return true;
    return false;
}

/* A node of an executable: its handle in the graph that was instantiated, and its place among all
 * nodes, in the order in which they were added and with each one's bodies right after it. */
typedef struct hri_node_place {
    void *node;
    size_t index;
} hri_node_place;

typedef struct hri_graph_slots {
    hr_status (*create)(void *device, void **graph);
    void (*destroy)(void *device, void *graph);

    /* As the stream's capture_hold. NULL if no other code can use a graph's handle. */
    hr_status (*hold)(void *device, void *graph, hr_owner owner);

    /* The same, but the graph lets go of `*object` unless that is NULL, which becomes the new one.
     */
    hr_status (*hold_instead)(void *device, void *graph, hr_owner owner, void **object);

    /* A conditional gives its bodies, and an allocation its address, through its operation. */
    hr_status (*add)(void *device, void *graph, hri_handle_span after, const hri_operation *step,
                     void **node, void **bodies);
    hr_status (*set)(void *device, void *node, const hri_operation *step);
    hr_status (*child)(void *device, void *node, void **graph); /* a child node's own copy */
    hr_status (*remove)(void *device, void *node);
    hr_status (*link)(void *device, void *from, void *to, void *graph, bool is_linked);
    /* Makes edges between kernels programmatic, or ordinary again. NULL if the device has none. */
    hr_status (*overlap)(void *device, void *graph, hri_handle_span from, void *const *to,
                         bool overlaps);
    hr_status (*create_condition)(void *device, void *graph, const uint32_t *initial,
                                  uint64_t *condition);

    /* These replace the list's items. Nodes come in the order in which they were added. */
    hr_status (*nodes)(void *device, void *graph, hri_handles *nodes);
    hr_status (*neighbours)(void *device, void *node, bool are_later, hri_handles *nodes);

    /* What can be told of another library's node, and the driver's DOT. NULL if there are none. */
    hr_status (*describe)(void *device, void *node, hri_operation *step);
    hr_status (*print)(void *device, void *graph, const char *path, unsigned flags);

    hr_status (*begin_capture)(void *device, void *stream, void *graph, hri_handle_span after,
                               hr_capture_mode mode);
    hr_status (*end_capture)(void *device, void *stream);

    /* The nodes that a capturing stream's next work follows; valid until the stream's next call. */
    hr_status (*frontier)(void *device, void *stream, hri_handle_span *nodes);
    hr_status (*set_frontier)(void *device, void *stream, hri_handle_span nodes);

    /* Whether a kernel is best captured by submitting it, which then leaves its node as the
     * frontier. The driver thus keeps the stream's priority, and makes programmatic edges. */
    bool captures_kernels;

    /* A failure sets `culprit` to the node to blame, if there is one. */
    hr_status (*instantiate)(void *device, void *graph, unsigned flags, void **executable,
                             void **culprit);
    hr_status (*update)(void *device, void *executable, void *graph, void **culprit);
    hr_status (*update_node)(void *device, void *executable, hri_node_place place,
                             const hri_operation *step);
    hr_status (*enable)(void *device, void *executable, hri_node_place place, bool is_enabled);
    hr_status (*upload)(void *device, void *executable, void *stream);
    hr_status (*launch)(void *device, void *executable, void *stream);
    void (*destroy_executable)(void *device, void *executable); /* queued launches still run */

    /* Graph memory: freeing it outside a graph, and being done with its address, which may block.
     */
    hr_status (*free)(void *device, void *stream, void *address);
    void (*forget)(void *device, void *address, bool is_allocated);
    hr_status (*count_memory)(void *device, hr_memory_counts *counts);
    hr_status (*trim_memory)(void *device);
} hri_graph_slots;

#endif

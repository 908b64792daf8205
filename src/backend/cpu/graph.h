/* The CPU device's graphs, and the executables made of them. */
#ifndef HRI_CPU_GRAPH_H
#define HRI_CPU_GRAPH_H

#include "backend/cpu/slots.h"

typedef struct hri_cpu_node {
    struct hri_cpu_graph *graph;
    struct hri_cpu_node *next, *previous;
    const hri_operation *step;
    hri_handles neighbours[2]; /* the earlier, and the later */
    hri_handles bodies;
    size_t index, waiting; /* for whoever walks the graph */
} hri_cpu_node;

typedef HRI_VECTOR(uint32_t) hri_cpu_values;

/* A condition's handle is its outermost graph's number, and below that its index there. */
enum { HRI_CPU_CONDITION_BITS = 32 };

typedef struct hri_cpu_graph {
    struct hri_cpu_graph *root;
    hri_cpu_node *first, *last;
    uint32_t number;
    hri_cpu_values conditions; /* what each starts a launch with */
} hri_cpu_graph;

hr_status hri_cpu_instantiate(void *device, void *graph, unsigned flags, void **executable,
                              void **culprit);
hr_status hri_cpu_update(void *device, void *executable, void *graph, void **culprit);
hr_status hri_cpu_update_node(void *device, void *executable, hri_node_place place,
                              const hri_operation *step);
hr_status hri_cpu_enable(void *device, void *executable, hri_node_place place, bool is_enabled);
hr_status hri_cpu_upload(void *device, void *executable, void *stream);
hr_status hri_cpu_launch(void *device, void *executable, void *stream);
void hri_cpu_destroy_executable(void *device, void *executable);

#endif

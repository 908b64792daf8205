/* A graph, put in an order in which one thread can run it. */
#ifndef HRI_CPU_GRAPH_PROGRAM_H
#define HRI_CPU_GRAPH_PROGRAM_H

#include "backend/cpu/graph.h"
#include "backend/cpu/queue.h"

#define HRI_CPU_END SIZE_MAX

typedef struct hri_cpu_item {
    const hri_operation *step;
    size_t next;   /* the item to run after it, or HRI_CPU_END */
    size_t bodies; /* where its own start among the program's `starts` */
    bool is_disabled;
} hri_cpu_item;

/* Counted, and immutable while it is shared. Items lie by hri_node_place's index. */
typedef struct hri_cpu_program {
    hri_object object;
    HRI_VECTOR(hri_cpu_item) items;
    HRI_VECTOR(size_t) starts; /* the first item of the graph, and of each body */
    hri_cpu_values conditions;
    uint32_t number; /* of its graph */
    bool has_events, is_for_device;
} hri_cpu_program;

/* hri_cpu_lock guards it. */
typedef struct hri_cpu_executable {
    hri_cpu_program *program;
    hri_cpu_point last_launch; /* holds its queue */
    bool is_uploaded;
} hri_cpu_executable;

/* A reference to the program of a handle, or NULL if a kernel may not launch it. Needs the lock. */
hri_cpu_program *hri_cpu_program_for_kernel(uint64_t handle);

#endif

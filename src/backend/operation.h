/* An operation: one piece of work for a stream or a graph, as a back end needs it. */
#ifndef HRI_BACKEND_OPERATION_H
#define HRI_BACKEND_OPERATION_H

#include <string.h>

#include <headrace/graph.h>
#include <headrace/resource.h>

/* An operation's kind is an hr_node_kind, or one of these, which no graph holds. For a stream,
 * HR_NODE_EMPTY stands for work that the library cannot see. */
enum { HRI_PREFETCH = HR_NODE_OTHER + 1, HRI_GRAPH_LAUNCH, HRI_GRAPH_UPLOAD, HRI_GRAPH_FREE };

/* Bytes that an operation may touch. */
typedef struct hri_range {
    uintptr_t begin, end;
    uint32_t parameter; /* of a kernel, from 0 */
    bool is_read_only, is_written;
    bool may_race; /* its user has allowed that; set only if the operation is checked */
} hri_range;

typedef struct hri_kernel_command {
    void *function;
    const char *name;
    uint32_t grid[3]; /* in blocks */
    uint32_t block[3];
    uint32_t cluster[3]; /* zeros if there is none */
    uint32_t shmem_size;
    bool is_cooperative, is_programmatic;
    bool may_overlap; /* it first waits for the kernels before it, so it can always be programmatic
                       */
    uint8_t priority; /* 0 for its stream's; else 1 less the priority */
    uint8_t cluster_policy; /* a CUclusterSchedulingPolicy */
    void *parameters;
    size_t parameters_size;
} hri_kernel_command;

/* Whether it has more attributes than the one for overlap. */
static inline bool hri_is_special(const hri_kernel_command *kernel) {
    return kernel->cluster[0] | kernel->is_cooperative | kernel->priority | kernel->cluster_policy;
}

/* `slices` of `rows` of `width` bytes. A pitch counts bytes, and matters only past one row or
 * slice; a slice's pitch is a multiple of a row's. */
typedef struct hri_copy_command {
    void *target;
    const void *source;
    size_t width, rows, slices;
    size_t target_pitches[2], source_pitches[2]; /* of a row, and of a slice */
    bool is_to_array, is_from_array;             /* that side is an opaque array's handle */
} hri_copy_command;

static inline bool hri_is_flat(const hri_copy_command *copy) {
    return copy->rows == 1 && copy->slices == 1 && !copy->is_to_array && !copy->is_from_array;
}

typedef struct hri_operation {
    int kind;
    uint32_t body_count; /* of a child or a conditional */
    union {
        hri_kernel_command kernel;
        hri_copy_command copy;
        struct {
            void (*function)(void *data); /* holds up the stream; skipped after a fault */
            void *data;
        } host;
        struct {
            void *target;
            size_t count; /* in each row */
            uint32_t pattern, width;
            size_t rows, pitch; /* only in a graph */
        } fill;
        struct {
            void *address;
            size_t size;
            hr_location location; /* with none, the contents are discarded */
        } prefetch;
        struct {
            void *pool;
            size_t size;
            void **address;
        } allocate;
        struct {
            void *address;
        } free;
        struct {
            void *child; /* the graph to copy; only during the call that takes the operation */
            uint64_t condition;
        };
        void *event;      /* to record, or to wait for */
        void *executable; /* to launch, or to upload */
    };
    const void *ranges; /* each starts with an hri_range, and has `range_size` bytes */
    uint32_t range_count, range_size;
    bool is_opaque;      /* it may touch memory beyond its ranges */
    bool blocks;         /* it uses the calling thread's memory, so the call waits for it */
    bool is_checked;     /* the costly checks are on */
    bool is_pageable[2]; /* in a graph: a copy's target, and its source */
} hri_operation;

static inline hri_range hri_range_at(const hri_operation *operation, size_t index) {
    hri_range range;
    memcpy(&range, (const char *)operation->ranges + index * operation->range_size, sizeof range);
    return range;
}

#endif

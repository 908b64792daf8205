/* Graphs: work and its dependencies, defined once. <headrace/graph_executable.h> runs them.
 *
 * A graph is built by capturing a stream, by adding nodes, or both. It keeps alive all that its
 * nodes use: kernels, buffers, events and owners. Nodes, bodies and conditions belong to the
 * outermost graph, and last as long as it does; retaining a body retains that graph. */
#ifndef HEADRACE_GRAPH_H
#define HEADRACE_GRAPH_H

#include <headrace/launch.h>
#include <headrace/resource.h>

HR_BEGIN_DECLS

typedef struct hr_graph hr_graph;
typedef struct hr_node hr_node;
typedef struct hr_condition hr_condition;

#define HR_MAX_GRAPH_DEPTH 64 /* of bodies within bodies */
#define HR_MAX_BRANCHES 65536 /* of a switch */

/* A conditional's bodies may hold only empty, kernel, copy, fill, child and conditional nodes. A
 * child may hold no allocation, free or conditional. */
typedef enum hr_node_kind {
    HR_NODE_EMPTY = 0,
    HR_NODE_KERNEL = 1,
    HR_NODE_COPY = 2,
    HR_NODE_FILL = 3,
    HR_NODE_HOST = 4,
    HR_NODE_RECORD = 5,
    HR_NODE_WAIT = 6,
    HR_NODE_CHILD = 7,
    HR_NODE_ALLOCATE = 8,
    HR_NODE_FREE = 9,
    HR_NODE_IF = 10,      /* runs its body if the condition is not 0 */
    HR_NODE_IF_ELSE = 11, /* or else its second body; needs a CUDA 12.8 driver */
    HR_NODE_WHILE = 12,   /* runs its body for as long as the condition is not 0 */
    HR_NODE_SWITCH = 13,  /* runs the body of that number, if there is one; CUDA 12.8 */
    HR_NODE_OTHER = 14    /* another library's, of no kind above */
} hr_node_kind;

/* What a node does. Only the fields of its kind are read:
 *
 *     HR_WORK(HR_NODE_KERNEL, .kernel = k, .config = HR_LAUNCH(...), .args = HR_ARGS(...))
 *
 * A launch or a copy of nothing makes an empty node. */
typedef struct hr_work {
    uint32_t size; /* sizeof(hr_work) */
    hr_node_kind kind;

    /* KERNEL, as for hr_launch. In an update, a NULL kernel keeps the kernel and its arguments. */
    hr_kernel *kernel;
    const hr_launch_config *config;
    hr_args args;

    /* COPY, as for hr_tensor_copy. A layout that is not rows and slices makes a kernel node.
     * FILL: `target` has elements of 1, 2 or 4 bytes, and is contiguous, or is rows that are. */
    const hr_tensor *target, *source;
    uint64_t pattern;

    /* HOST, as for hr_launch_host. */
    void (*function)(void *data);
    void *data;
    hr_owner owner;

    hr_event *event;          /* RECORD and WAIT */
    hr_graph *child;          /* CHILD: it is copied */
    uint64_t allocation_size; /* ALLOCATE: hr_node_describe gives the buffer */
    hr_buffer *buffer;        /* FREE: an allocation of this graph, or of another */
    hr_condition *condition;  /* a conditional */
    uint64_t branch_count;    /* SWITCH */
} hr_work;

/* Work that lasts for the call. C++ wants the fields in their order above. */
#ifdef __cplusplus
#define HR_WORK(...) hr_private_address(hr_work{.size = sizeof(hr_work), .kind = __VA_ARGS__})
#else
#define HR_WORK(...) (&(const hr_work){.size = sizeof(hr_work), .kind = __VA_ARGS__})
#endif

HR_API hr_status hr_graph_create(hr_device *device, hr_graph **graph);
HR_API hr_graph *hr_graph_retain(hr_graph *graph);
HR_API void hr_graph_release(hr_graph *graph);
HR_API hr_device *hr_graph_device(const hr_graph *graph);

/* False for the body of a removed node, and after a capture into the graph has failed. */
HR_API bool hr_graph_is_valid(const hr_graph *graph);

/* The CUgraph on a GPU. From then on a user object holds what the graph uses, so that it also
 * outlives any copy or executable that other code makes. Remove no node through this handle. */
HR_API hr_status hr_graph_native(hr_graph *graph, void **native);

/* Keeps something alive as long as the graph, its copies, its executables and their launches. */
HR_API hr_status hr_graph_attach(hr_graph *graph, const hr_owner *owner);

/* Adds a node that runs after `count` others of the same graph. `node` may be NULL. */
HR_API hr_status hr_graph_add(hr_graph *graph, const hr_work *work, hr_node *const *after,
                              size_t count, hr_node **node);

/* A value that one conditional node, of this graph or of a body within it, reads. A kernel sets it
 * with cudaGraphSetConditional, given hr_condition_native. Each launch starts it at `*initial` or,
 * if that is NULL, leaves it undefined. */
HR_API hr_status hr_graph_create_condition(hr_graph *graph, const uint32_t *initial,
                                           hr_condition **condition);
HR_API uint64_t hr_condition_native(const hr_condition *condition);

/* These give the number of nodes, other libraries' too, and store the first `capacity`. */
HR_API hr_status hr_graph_get_nodes(hr_graph *graph, hr_node **nodes, size_t capacity,
                                    size_t *count);
HR_API hr_status hr_node_get_predecessors(hr_node *node, hr_node **nodes, size_t capacity,
                                          size_t *count);
HR_API hr_status hr_node_get_successors(hr_node *node, hr_node **nodes, size_t capacity,
                                        size_t *count);

/* Makes `to` run after `from`, unless it does by an edge already. A cycle is refused. */
HR_API hr_status hr_node_connect(hr_node *from, hr_node *to);

/* CUDA lets nothing be removed from a graph that allocates or frees, nor during a capture. */
HR_API hr_status hr_node_disconnect(hr_node *from, hr_node *to);
HR_API hr_status hr_node_remove(hr_node *node);

/* Gives a node other work of its kind. Executables that exist are not changed. */
HR_API hr_status hr_node_update(hr_node *node, const hr_work *work);

HR_API hr_graph *hr_node_graph(const hr_node *node);
HR_API bool hr_node_is_valid(const hr_node *node);
HR_API void *hr_node_native(const hr_node *node); /* a CUgraphNode on a GPU */

/* Body `index` of a conditional, or a child node's copy of its graph. NULL past the last. */
HR_API hr_graph *hr_node_body(const hr_node *node, size_t index);

/* What it points at lasts until the node is updated or removed. */
typedef struct hr_node_info {
    uint32_t size; /* sizeof(hr_node_info), which the caller sets */
    hr_node_kind kind;
    uint32_t is_foreign; /* another library added it, so only its kind and shape are known */

    uint32_t is_cooperative, shmem_size;
    uint32_t grid[3], block[3], cluster[3]; /* the grid counts blocks */
    const char *name;
    hr_kernel *kernel;

    /* A copy, fill, allocation or free covers `slices` of `rows` of `width` bytes. */
    void *target;
    const void *source;
    hr_buffer *target_buffer, *source_buffer; /* what holds them; or NULL */
    uint64_t width, rows, slices, target_pitch;
    uint32_t pattern, pattern_size;

    void (*function)(void *data);
    void *data;
    hr_event *event;
    hr_condition *condition;
} hr_node_info;

HR_API hr_status hr_node_describe(hr_node *node, hr_node_info *info);

/* Capture. Until it ends, work for the stream, from any library, is added to the graph and does not
 * run. A stream that waits for a capturing one joins its capture. An allocation from the device's
 * own pool becomes a node, and a sync is refused. */

typedef enum hr_capture_mode {
    HR_CAPTURE_RELAXED = 0,
    HR_CAPTURE_THREAD_LOCAL = 1, /* the driver refuses this thread's unsafe calls, as cudaMalloc */
    HR_CAPTURE_GLOBAL = 2        /* and every thread's */
} hr_capture_mode;

typedef struct hr_capture_options {
    uint32_t size; /* sizeof(hr_capture_options) */
    hr_capture_mode mode;

    /* Nonzero: a node follows only the earlier ones that write bytes which it uses, or read bytes
     * which it writes, as far as that leaves no more than 16 side by side. Work that may touch
     * other memory than its arrays follows all before it, and comes before all after it. */
    uint32_t infer_dependencies;
} hr_capture_options;

/* The captured work follows all that the graph holds. A default stream cannot capture. */
HR_API hr_status hr_graph_begin_capture(hr_graph *graph, hr_stream *stream,
                                        const hr_capture_options *options);

/* Ends it for every stream that has joined. Unless the mode is relaxed, only the thread that began
 * it can. If another library's call has broken it, it ends, fails, and the graph is lost. If that
 * broke a body's capture too, the outer stream stays unusable and the device cannot be synced. */
HR_API hr_status hr_graph_end_capture(hr_graph *graph);

/* Adds a node at the place of a stream that is in such a capture. `node` may be NULL. To fill a
 * conditional's body, capture another stream into it. */
HR_API hr_status hr_capture_add(hr_stream *stream, const hr_work *work, hr_node **node);

/* Graph memory exists from its allocation node, in a launch, until it is freed: by a free node, by
 * this call, or with the buffer's last reference. In a capture this call adds a free node. For any
 * other buffer it is hr_buffer_record_use. A NULL stream is the buffer's own until the capture
 * that allocated it ends, and then does nothing. The caller still releases the buffer. */
HR_API hr_status hr_buffer_deallocate(hr_buffer *buffer, hr_stream *stream);

HR_API hr_status hr_graph_memory_get_counts(hr_device *device, hr_memory_counts *counts);
HR_API hr_status hr_graph_memory_trim(hr_device *device);

/* Printing. */

typedef enum hr_graph_format { HR_GRAPH_OUTLINE = 0, HR_GRAPH_DOT = 1 } hr_graph_format;

/* Text with each node's kernel, arguments and sizes, and with the bodies. The caller frees it. */
HR_API hr_status hr_graph_print(hr_graph *graph, hr_graph_format format, char **text);

/* Writes the driver's own DOT, with CU_GRAPH_DEBUG_DOT_FLAGS_*. The CPU device has none. */
HR_API hr_status hr_graph_print_native(hr_graph *graph, const char *path, uint32_t flags);

HR_END_DECLS

#endif

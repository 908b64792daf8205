/* Executable graphs: a graph as it was at one moment, ready to launch.
 *
 * An executable keeps alive what it uses. A change affects only later launches, and what it
 * replaces lives until the earlier ones are done. A change that fails changes nothing. */
#ifndef HEADRACE_GRAPH_EXECUTABLE_H
#define HEADRACE_GRAPH_EXECUTABLE_H

#include <headrace/graph.h>

HR_BEGIN_DECLS

typedef struct hr_executable hr_executable;

enum {
    HR_EXECUTABLE_AUTO_FREE = 1, /* a launch first frees what the last one left allocated */

    /* Once it is uploaded, a kernel of another graph can pass it to cudaGraphLaunch. Give that
     * kernel hr_executable_native as a uintptr_t, and its graph keeps this one alive. */
    HR_EXECUTABLE_DEVICE_LAUNCH = 4,
    HR_EXECUTABLE_NODE_PRIORITY = 8 /* a kernel has the priority of the stream that captured it */
};

typedef struct hr_executable_options {
    uint32_t size;  /* sizeof(hr_executable_options) */
    uint32_t flags; /* HR_EXECUTABLE_* */
} hr_executable_options;

/* A graph that allocates, frees or has a conditional can have only one executable at a time. */
HR_API hr_status hr_graph_instantiate(hr_graph *graph, const hr_executable_options *options,
                                      hr_executable **executable);

HR_API hr_executable *hr_executable_retain(hr_executable *executable);
HR_API void hr_executable_release(hr_executable *executable);       /* queued launches still run */
HR_API void *hr_executable_native(const hr_executable *executable); /* a CUgraphExec on a GPU */
HR_API hr_device *hr_executable_device(const hr_executable *executable);

/* Queues it, in a time that does not depend on its size. It follows the stream's earlier work, its
 * own earlier launches, and other work on its bytes, and is ordered both ways with the streams that
 * its foreign arrays had. A launch cannot be captured: add a child node. */
HR_API hr_status hr_executable_launch(hr_executable *executable, hr_stream *stream);

/* The libraries whose arrays the graph has had, a bit for each number that HR_TENSOR_LIBRARY gave.
 */
HR_API uint32_t hr_executable_libraries(const hr_executable *executable);

/* A launch that is also ordered both ways with each such library's current stream. `currents` has
 * HR_MAX_LIBRARIES native streams, by number, in which NULL is the default stream. */
HR_API hr_status hr_executable_launch_with(hr_executable *executable, hr_stream *stream,
                                           void *const *currents);

/* Queues the set-up that the first launch would do. */
HR_API hr_status hr_executable_upload(hr_executable *executable, hr_stream *stream);

/* Takes all the work of a graph that has the same kinds of node, added in the same order, with the
 * same edges. */
HR_API hr_status hr_executable_update(hr_executable *executable, hr_graph *graph);

/* Below, `node` is of the graph that was instantiated, or of a body within it. */

HR_API hr_status hr_executable_update_node(hr_executable *executable, hr_node *node,
                                           const hr_work *work);

/* A kernel, copy or fill that is disabled does nothing, and keeps its edges. */
HR_API hr_status hr_executable_set_enabled(hr_executable *executable, hr_node *node,
                                           bool is_enabled);
HR_API hr_status hr_executable_get_enabled(hr_executable *executable, hr_node *node,
                                           bool *is_enabled);

/* Makes each use of `before`, or of a part of it, the same use of `after`, which has the same
 * dtype, shape, strides and kind of memory. It refuses a graph that could hide a use: one with
 * another library's node, an integer address, a struct argument or a kernel that uses a variable.
 */
HR_API hr_status hr_executable_rebind(hr_executable *executable, const hr_tensor *before,
                                      const hr_tensor *after);

HR_END_DECLS

#endif

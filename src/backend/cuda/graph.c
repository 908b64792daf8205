/* Graphs, captures and executables, as driver calls. */
#include "backend/cuda/graph.h"

static hr_status create(void *device, void **graph) {
    return CU_ON(device, GraphCreate, (CUgraph *)graph, 0);
}

static void destroy(void *device, void *graph) {
    (void)CU_ON(device, GraphDestroy, graph);
}

static hr_status hold_here(CUgraph graph, hr_owner owner, bool *is_taken, void **held) {
    CUuserObject object;
    HRI_TRY(CU(UserObjectCreate, &object, owner.data, owner.release, 1,
               CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    *is_taken = true;
    const hr_status status = CU(GraphRetainUserObject, graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
    if (status != HR_OK) hri_cuda.UserObjectRelease(object, 1);
    if (status == HR_OK && *held) hri_cuda.GraphReleaseUserObject(graph, *held, 1);
    if (status == HR_OK) *held = object;
    return status;
}

static hr_status hold_instead(void *device, void *graph, hr_owner owner, void **object) {
    bool is_taken = false;
    const hr_status status =
        HRI_CUDA_SCOPED(device, true, hold_here(graph, owner, &is_taken, object));
    if (!is_taken) owner.release(owner.data);
    return status;
}

hr_status hri_cuda_hold(void *device, void *graph, hr_owner owner) {
    return hold_instead(device, graph, owner, &(void *){NULL});
}

static hr_status get_child(void *device, void *node, void **graph) {
    return CU_ON(device, GraphChildGraphNodeGetGraph, node, (CUgraph *)graph);
}

static hr_status remove_node(void *device, void *node) {
    return CU_ON(device, GraphDestroyNode, node);
}

/* An edge is removed by naming its data, which is not zero after a programmatic launch. */
static hr_status unlink_here(CUgraph graph, CUgraphNode from, CUgraphNode to) {
    size_t count = 0;
    HRI_TRY(CU(GraphNodeGetDependencies, to, NULL, NULL, &count));
    CUgraphNode *nodes = (CUgraphNode *)hri_alloc(count, sizeof(void *) + sizeof(CUgraphEdgeData));
    if (!nodes) return HR_ERROR_OUT_OF_MEMORY;
    CUgraphEdgeData *edges = (CUgraphEdgeData *)(nodes + count);
    hr_status status = CU(GraphNodeGetDependencies, to, nodes, edges, &count);
    for (size_t i = 0; i < count && status == HR_OK; i++)
        if (nodes[i] == from) status = CU(GraphRemoveDependencies, graph, &from, &to, &edges[i], 1);
    free((void *)nodes);
    return status;
}

static hr_status link_nodes(void *device, void *from, void *to, void *graph, bool is_linked) {
    if (!is_linked) return HRI_CUDA_SCOPED(device, true, unlink_here(graph, from, to));
    return CU_ON(device, GraphAddDependencies, graph, (CUgraphNode *)&from, (CUgraphNode *)&to,
                 NULL, 1);
}

static hr_status overlap(void *device, void *graph, hri_handle_span from, void *const *to,
                         bool overlaps) {
    CUgraphEdgeData *edges = hri_alloc(from.count, sizeof *edges);
    if (!edges) return HR_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < from.count; i++)
        edges[i] = (CUgraphEdgeData){.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                     .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    const CUgraphEdgeData *before = overlaps ? NULL : edges, *after = overlaps ? edges : NULL;
    const CUgraphNode *sources = (const CUgraphNode *)from.items,
                      *targets = (const CUgraphNode *)to;
    hr_status status =
        CU_ON(device, GraphRemoveDependencies, graph, sources, targets, before, from.count);
    if (status == HR_OK)
        status = CU_ON(device, GraphAddDependencies, graph, sources, targets, after, from.count);
    free(edges);
    return status;
}

static hr_status create_condition(void *device, void *graph, const uint32_t *initial,
                                  uint64_t *condition) {
    CUcontext context;
    HRI_TRY(hri_cuda_context(device, &context));
    return CU_ON(device, GraphConditionalHandleCreate, (CUgraphConditionalHandle *)condition, graph,
                 context, initial ? *initial : 0, initial ? CU_GRAPH_COND_ASSIGN_DEFAULT : 0);
}

static hr_status nodes_here(CUgraph graph, hri_handles *nodes) {
    size_t count = nodes->count = 0;
    HRI_TRY(CU(GraphGetNodes, graph, NULL, &count));
    HRI_TRY(HRI_RESERVE(nodes, count));
    if (count) HRI_TRY(CU(GraphGetNodes, graph, (CUgraphNode *)nodes->items, &count));
    nodes->count = count;
    return HR_OK;
}

static hr_status get_nodes(void *device, void *graph, hri_handles *nodes) {
    return HRI_CUDA_SCOPED(device, false, nodes_here(graph, nodes));
}

static hr_status neighbours_here(CUgraphNode node, bool are_later, hri_handles *nodes) {
    _Static_assert(sizeof(CUgraphEdgeData) == sizeof(void *), "edges fit behind their nodes");
    const PFN_cuGraphNodeGetDependencies_v12030 get =
        are_later ? hri_cuda.GraphNodeGetDependentNodes : hri_cuda.GraphNodeGetDependencies;
    /* Most nodes have few, which then takes one call. */
    for (size_t room = 4;; room *= 8) {
        size_t count = room;
        nodes->count = 0;
        HRI_TRY(HRI_RESERVE(nodes, 2 * room));
        HRI_TRY(hri_cuda_check(get(node, (CUgraphNode *)nodes->items,
                                   (CUgraphEdgeData *)(nodes->items + room), &count),
                               "reading a node's edges"));
        nodes->count = count;
        if (count < room) return HR_OK;
    }
}

static hr_status get_neighbours(void *device, void *node, bool are_later, hri_handles *nodes) {
    return HRI_CUDA_SCOPED(device, false, neighbours_here(node, are_later, nodes));
}

static hr_status print(void *device, void *graph, const char *path, unsigned flags) {
    return CU_ON(device, GraphDebugDotPrint, graph, path, flags);
}

static hr_status begin_capture(void *device, void *stream, void *graph, hri_handle_span after,
                               hr_capture_mode mode) {
    static const CUstreamCaptureMode modes[] = {CU_STREAM_CAPTURE_MODE_RELAXED,
                                                CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
                                                CU_STREAM_CAPTURE_MODE_GLOBAL};
    return CU_ON(device, StreamBeginCaptureToGraph, stream, graph,
                 after.count ? (const CUgraphNode *)after.items : NULL, NULL, after.count,
                 modes[mode]);
}

static hr_status end_capture(void *device, void *stream) {
    CUgraph graph;
    return CU_ON(device, StreamEndCapture, stream, &graph);
}

static hr_status get_frontier(void *device, void *stream, hri_handle_span *nodes) {
    CUstreamCaptureStatus state;
    const CUgraphEdgeData *edges;
    *nodes = (hri_handle_span){0};
    return HRI_CUDA_SCOPED(device, false,
                           CU(StreamGetCaptureInfo, stream, &state, NULL, NULL,
                              (const CUgraphNode **)&nodes->items, &edges, &nodes->count));
}

static hr_status set_frontier(void *device, void *stream, hri_handle_span nodes) {
    return HRI_CUDA_SCOPED(device, false,
                           CU(StreamUpdateCaptureDependencies, stream,
                              nodes.count ? (CUgraphNode *)nodes.items : NULL, NULL, nodes.count,
                              CU_STREAM_SET_CAPTURE_DEPENDENCIES));
}

/* The HR_EXECUTABLE_ flags have the driver's numbers. */
static hr_status instantiate(void *device, void *graph, unsigned flags, void **executable,
                             void **culprit) {
    CUDA_GRAPH_INSTANTIATE_PARAMS parameters = {.flags = flags};
    const hr_status status =
        CU_ON(device, GraphInstantiateWithParams, (CUgraphExec *)executable, graph, &parameters);
    *culprit = parameters.hErrNode_out;
    return status;
}

static hr_status update(void *device, void *executable, void *graph, void **culprit) {
    static const char *const reasons[] = {
        [CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED] = "its edges differ",
        [CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED] = "its kind differs",
        [CU_GRAPH_EXEC_UPDATE_ERROR_FUNCTION_CHANGED] = "its kernel differs",
        [CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED] = "its memory or its size cannot change so",
        [CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED] = "it cannot be updated",
        [CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE] = "its kernel cannot change so",
        [CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED] = "its launch attributes differ",
    };
    CUgraphExecUpdateResultInfo info = {0};
    const hr_status status = CU_ON(device, GraphExecUpdate, executable, graph, &info);
    *culprit = info.errorNode;
    if (status == HR_OK || info.result >= HRI_COUNT(reasons) || !reasons[info.result])
        return status;
    return hri_fail_native(HR_ERROR_INVALID, hr_error_native_code(),
                           "the driver finds that %s; instantiate the graph anew",
                           reasons[info.result]);
}

static hr_status update_node(void *device, void *executable, hri_node_place place,
                             const hri_operation *step) {
    hri_cuda_step translated;
    HRI_TRY(hri_cuda_translate(device, step, &translated));
    return CU_ON(device, GraphExecNodeSetParams, executable, place.node, &translated.node);
}

static hr_status enable(void *device, void *executable, hri_node_place place, bool is_enabled) {
    return CU_ON(device, GraphNodeSetEnabled, executable, place.node, is_enabled);
}

static hr_status upload(void *device, void *executable, void *stream) {
    return CU_ON(device, GraphUpload, executable, stream);
}

static HRI_HOT hr_status launch(void *device, void *executable, void *stream) {
    return HRI_CUDA_SCOPED(device, false, CU(GraphLaunch, executable, stream));
}

static void destroy_executable(void *device, void *executable) {
    (void)CU_ON(device, GraphExecDestroy, executable);
}

static hr_status free_memory(void *device, void *stream, void *address) {
    return CU_ON(device, MemFreeAsync, (CUdeviceptr)address, stream);
}

static void forget(void *device, void *address, bool is_allocated) {
    if (is_allocated) (void)CU_ON(device, MemFree, (CUdeviceptr)address);
}

static hr_status count_memory(void *device, hr_memory_counts *counts) {
    uint64_t *const fields[] = {[CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT] = &counts->used,
                                [CU_GRAPH_MEM_ATTR_USED_MEM_HIGH] = &counts->used_peak,
                                [CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT] = &counts->reserved,
                                [CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH] = &counts->reserved_peak};
    for (size_t i = 0; i < HRI_COUNT(fields); i++)
        HRI_TRY(CU_ON(device, DeviceGetGraphMemAttribute, ((hri_cuda_device *)device)->device,
                      (CUgraphMem_attribute)i, fields[i]));
    return HR_OK;
}

static hr_status trim_memory(void *device) {
    return CU_ON(device, DeviceGraphMemTrim, ((hri_cuda_device *)device)->device);
}

const hri_graph_slots hri_cuda_graph_slots = {
    .create = create,
    .destroy = destroy,
    .hold = hri_cuda_hold,
    .hold_instead = hold_instead,
    .add = hri_cuda_graph_add,
    .set = hri_cuda_graph_set,
    .child = get_child,
    .remove = remove_node,
    .link = link_nodes,
    .overlap = overlap,
    .create_condition = create_condition,
    .nodes = get_nodes,
    .neighbours = get_neighbours,
    .describe = hri_cuda_graph_describe,
    .print = print,
    .begin_capture = begin_capture,
    .end_capture = end_capture,
    .frontier = get_frontier,
    .set_frontier = set_frontier,
    .captures_kernels = true,
    .instantiate = instantiate,
    .update = update,
    .update_node = update_node,
    .enable = enable,
    .upload = upload,
    .launch = launch,
    .destroy_executable = destroy_executable,
    .free = free_memory,
    .forget = forget,
    .count_memory = count_memory,
    .trim_memory = trim_memory,
};

/* Steps as the driver's nodes, and back. */
#include <string.h>

#include "backend/cuda/graph.h"

/* The driver's numbers, as CUDA 12.4's headers lack the last. */
enum { CONDITIONAL_IF = 0, CONDITIONAL_WHILE = 1, CONDITIONAL_SWITCH = 2 };
enum { BRANCHING_DRIVER = 12080 };

static const CUgraphNodeType node_types[HR_NODE_IF] = {
    [HR_NODE_EMPTY] = CU_GRAPH_NODE_TYPE_EMPTY,
    [HR_NODE_KERNEL] = CU_GRAPH_NODE_TYPE_KERNEL,
    [HR_NODE_COPY] = CU_GRAPH_NODE_TYPE_MEMCPY,
    [HR_NODE_FILL] = CU_GRAPH_NODE_TYPE_MEMSET,
    [HR_NODE_HOST] = CU_GRAPH_NODE_TYPE_HOST,
    [HR_NODE_RECORD] = CU_GRAPH_NODE_TYPE_EVENT_RECORD,
    [HR_NODE_WAIT] = CU_GRAPH_NODE_TYPE_WAIT_EVENT,
    [HR_NODE_CHILD] = CU_GRAPH_NODE_TYPE_GRAPH,
    [HR_NODE_ALLOCATE] = CU_GRAPH_NODE_TYPE_MEM_ALLOC,
    [HR_NODE_FREE] = CU_GRAPH_NODE_TYPE_MEM_FREE,
};

static void translate_kernel(const hri_kernel_command *kernel, hri_cuda_step *out) {
    void *const packed[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, kernel->parameters,
                            CU_LAUNCH_PARAM_BUFFER_SIZE, &out->size, CU_LAUNCH_PARAM_END};
    const uint32_t *grid = kernel->grid, *block = kernel->block;
    memcpy((void *)out->packed, (const void *)packed, sizeof packed);
    out->size = kernel->parameters_size;
    out->node.kernel = (CUDA_KERNEL_NODE_PARAMS_v3){kernel->function,
                                                    grid[0],
                                                    grid[1],
                                                    grid[2],
                                                    block[0],
                                                    block[1],
                                                    block[2],
                                                    kernel->shmem_size,
                                                    .extra = out->size ? out->packed : NULL};
}

static CUDA_MEMCPY3D translate_copy(const hri_operation *step) {
    const hri_copy_command *copy = &step->copy;
    CUDA_MEMCPY3D parameters = hri_cuda_copy_parameters(copy);
    /* A pitch has a limit, which one long row may pass. */
    if (copy->rows == 1 && copy->slices == 1)
        parameters.srcPitch = parameters.dstPitch = parameters.srcHeight = parameters.dstHeight = 0;
    if (step->is_pageable[0]) {
        parameters.dstMemoryType = CU_MEMORYTYPE_HOST;
        parameters.dstHost = copy->target;
    }
    if (step->is_pageable[1]) {
        parameters.srcMemoryType = CU_MEMORYTYPE_HOST;
        parameters.srcHost = copy->source;
    }
    return parameters;
}

static hr_status translate_conditional(const hri_operation *step, CUcontext context,
                                       CUDA_CONDITIONAL_NODE_PARAMS *out) {
    if ((step->kind == HR_NODE_IF_ELSE || step->kind == HR_NODE_SWITCH) &&
        hri_cuda.version < BRANCHING_DRIVER)
        return hri_fail(HR_ERROR_UNSUPPORTED, "if-else and switch nodes need a driver for CUDA "
                                              "12.8 or later; update it, or use an if node each");
    out->handle = step->condition;
    out->type = (CUgraphConditionalNodeType)(step->kind == HR_NODE_SWITCH  ? CONDITIONAL_SWITCH
                                             : step->kind == HR_NODE_WHILE ? CONDITIONAL_WHILE
                                                                           : CONDITIONAL_IF);
    out->size = (unsigned)step->body_count;
    out->ctx = context;
    return HR_OK;
}

hr_status hri_cuda_translate(hri_cuda_device *device, const hri_operation *step,
                             hri_cuda_step *out) {
    CUgraphNodeParams *node = &out->node;
    CUcontext context;
    HRI_TRY(hri_cuda_context(device, &context));
    memset(node, 0, sizeof *node); /* the driver checks all bytes that a kind does not use */
    node->type = step->kind < HR_NODE_IF ? node_types[step->kind] : CU_GRAPH_NODE_TYPE_CONDITIONAL;
    switch (step->kind) {
    case HR_NODE_EMPTY: break;
    case HR_NODE_KERNEL:
        translate_kernel(&step->kernel, out);
        if (!step->kernel.is_cooperative) break;
        node->kernel.kernelParams = out->each;
        node->kernel.extra = NULL;
        return HRI_CUDA_SCOPED(device, true, hri_cuda_point_at_each(&step->kernel, out->each));
    case HR_NODE_COPY:
        node->memcpy.copyCtx = context;
        node->memcpy.copyParams = translate_copy(step);
        break;
    case HR_NODE_FILL:
        node->memset = (CUDA_MEMSET_NODE_PARAMS_v2){(CUdeviceptr)step->fill.target,
                                                    step->fill.pitch,
                                                    step->fill.pattern,
                                                    step->fill.width,
                                                    step->fill.count,
                                                    step->fill.rows,
                                                    context};
        break;
    case HR_NODE_HOST:
        node->host.fn = step->host.function;
        node->host.userData = step->host.data;
        break;
    case HR_NODE_RECORD: node->eventRecord.event = step->event; break;
    case HR_NODE_WAIT: node->eventWait.event = step->event; break;
    case HR_NODE_CHILD: node->graph.graph = step->child; break;
    case HR_NODE_ALLOCATE:
        node->alloc.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
        node->alloc.poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
        node->alloc.poolProps.location.id = device->device;
        node->alloc.bytesize = step->allocate.size;
        break;
    case HR_NODE_FREE: node->free.dptr = (CUdeviceptr)step->free.address; break;
    default: return translate_conditional(step, context, &node->conditional);
    }
    return HR_OK;
}

static hr_status set_attributes(CUgraphNode node, const hri_kernel_command *kernel) {
    CUlaunchAttribute attributes[HRI_CUDA_LAUNCH_ATTRIBUTES];
    const unsigned count = hri_cuda_launch_config(kernel, NULL, attributes).numAttrs;
    /* Overlap is a kind of edge, and without it the kernel merely starts later. */
    for (unsigned i = 0; i < count; i++)
        if (attributes[i].id != CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            HRI_TRY(CU(GraphKernelNodeSetAttribute, node, attributes[i].id, &attributes[i].value));
    return HR_OK;
}

static hr_status add_here(CUgraph graph, hri_handle_span after, const hri_operation *step,
                          CUgraphNodeParams *parameters, CUgraphNode *node, CUgraph *bodies) {
    HRI_TRY(CU(GraphAddNode, node, graph, (const CUgraphNode *)after.items, NULL, after.count,
               parameters));
    hr_status status = HR_OK;
    if (step->kind == HR_NODE_KERNEL) status = set_attributes(*node, &step->kernel);
    if (step->kind == HR_NODE_ALLOCATE) *step->allocate.address = (void *)parameters->alloc.dptr;
    for (size_t i = 0; step->kind >= HR_NODE_IF && i < step->body_count; i++)
        bodies[i] = parameters->conditional.phGraph_out[i];
    if (status != HR_OK) hri_cuda.GraphDestroyNode(*node);
    return status;
}

hr_status hri_cuda_graph_add(void *device, void *graph, hri_handle_span after,
                             const hri_operation *step, void **node, void **bodies) {
    hri_cuda_step translated;
    HRI_TRY(hri_cuda_translate(device, step, &translated));
    return HRI_CUDA_SCOPED(
        device, true,
        add_here(graph, after, step, &translated.node, (CUgraphNode *)node, (CUgraph *)bodies));
}

hr_status hri_cuda_graph_set(void *device, void *node, const hri_operation *step) {
    hri_cuda_step translated;
    HRI_TRY(hri_cuda_translate(device, step, &translated));
    return CU_ON(device, GraphNodeSetParams, node, &translated.node);
}

/* Another library's node may hold handles that this context cannot read. It then has no details. */
static hr_status describe_here(CUgraphNode node, hri_operation *step) {
    CUgraphNodeType type;
    CUDA_KERNEL_NODE_PARAMS_v2 kernel = {0};
    CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST, .dstMemoryType = CU_MEMORYTYPE_HOST};
    CUDA_MEMSET_NODE_PARAMS fill = {0};
    HRI_TRY(CU(GraphNodeGetType, node, &type));
    step->kind = HR_NODE_OTHER;
    for (size_t i = 0; i < HRI_COUNT(node_types); i++)
        if (node_types[i] == type) step->kind = (int)i;
    if (step->kind == HR_NODE_KERNEL) {
        hri_cuda.GraphKernelNodeGetParams(node, &kernel);
        step->kernel =
            (hri_kernel_command){.grid = {kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ},
                                 .block = {kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ},
                                 .shmem_size = kernel.sharedMemBytes};
        if (kernel.func) hri_cuda.FuncGetName(&step->kernel.name, kernel.func);
    } else if (step->kind == HR_NODE_COPY) {
        hri_cuda.GraphMemcpyNodeGetParams(node, &copy);
        step->copy = (hri_copy_command){
            copy.dstMemoryType == CU_MEMORYTYPE_HOST ? copy.dstHost : (void *)copy.dstDevice,
            copy.srcMemoryType == CU_MEMORYTYPE_HOST ? copy.srcHost : (void *)copy.srcDevice,
            copy.WidthInBytes, .rows = copy.Height, .slices = copy.Depth};
    } else if (step->kind == HR_NODE_FILL) {
        hri_cuda.GraphMemsetNodeGetParams(node, &fill);
        *step = (hri_operation){HR_NODE_FILL, .fill = {(void *)fill.dst, fill.width, fill.value,
                                                       .width = fill.elementSize}};
        step->fill.rows = fill.height;
        step->fill.pitch = fill.pitch;
    }
    return HR_OK;
}

hr_status hri_cuda_graph_describe(void *device, void *node, hri_operation *step) {
    return HRI_CUDA_SCOPED(device, true, describe_here(node, step));
}

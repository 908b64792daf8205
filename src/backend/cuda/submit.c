/* Commands, as driver calls. */
#include "backend/cuda/slots.h"

CUlaunchConfig hri_cuda_launch_config(const hri_kernel_command *kernel, CUstream stream,
                                      CUlaunchAttribute attributes[HRI_CUDA_LAUNCH_ATTRIBUTES]) {
    const uint32_t *grid = kernel->grid, *block = kernel->block, *cluster = kernel->cluster;
    unsigned count = 0;
    if (cluster[0])
        attributes[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                .value.clusterDim = {cluster[0], cluster[1], cluster[2]}};
    if (kernel->is_cooperative)
        attributes[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    if (kernel->priority)
        attributes[count++] = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PRIORITY,
                                                  .value.priority = 1 - kernel->priority};
    if (kernel->cluster_policy)
        attributes[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
                                .value.clusterSchedulingPolicyPreference =
                                    (CUclusterSchedulingPolicy)kernel->cluster_policy};
    if (kernel->is_programmatic)
        attributes[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value.programmaticStreamSerializationAllowed = 1};
    return (CUlaunchConfig){
        grid[0], grid[1],    grid[2], block[0], block[1], block[2], kernel->shmem_size,
        stream,  attributes, count};
}

hr_status hri_cuda_point_at_each(const hri_kernel_command *kernel, void *each[HRI_MAX_PARAMETERS]) {
    size_t offset = 0, size = 0;
    for (size_t i = 0; offset + size < kernel->parameters_size && i < HRI_MAX_PARAMETERS; i++) {
        HRI_TRY(CU(FuncGetParamInfo, kernel->function, i, &offset, &size));
        each[i] = (char *)kernel->parameters + offset;
    }
    return HR_OK;
}

static HRI_APART hr_status launch_with_attributes(CUstream stream, const hri_kernel_command *kernel,
                                                  void **extra) {
    CUlaunchAttribute attributes[HRI_CUDA_LAUNCH_ATTRIBUTES];
    const CUlaunchConfig config = hri_cuda_launch_config(kernel, stream, attributes);
    if (!kernel->is_cooperative) return CU(LaunchKernelEx, &config, kernel->function, NULL, extra);
    void *each[HRI_MAX_PARAMETERS]; /* the launch may be captured */
    HRI_TRY(hri_cuda_point_at_each(kernel, each));
    return CU(LaunchKernelEx, &config, kernel->function, each, NULL);
}

static HRI_ALWAYS_INLINE hr_status launch(CUstream stream, const hri_kernel_command *kernel) {
    size_t size = kernel->parameters_size;
    void *packed[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, kernel->parameters,
                      CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    const uint32_t *grid = kernel->grid, *block = kernel->block;
    if (HRI_UNLIKELY(hri_is_special(kernel)))
        return launch_with_attributes(stream, kernel, size ? packed : NULL);
    if (kernel->is_programmatic) {
        static CUlaunchAttribute overlap = {
            .id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            .value.programmaticStreamSerializationAllowed = 1};
        const CUlaunchConfig config = {
            grid[0], grid[1],  grid[2], block[0], block[1], block[2], kernel->shmem_size,
            stream,  &overlap, 1};
        return CU(LaunchKernelEx, &config, kernel->function, NULL, size ? packed : NULL);
    }
    return CU(LaunchKernel, kernel->function, grid[0], grid[1], grid[2], block[0], block[1],
              block[2], kernel->shmem_size, stream, NULL, size ? packed : NULL);
}

CUDA_MEMCPY3D hri_cuda_copy_parameters(const hri_copy_command *copy) {
    const bool has_rows = copy->rows > 1 || copy->slices > 1;
    const size_t target_pitch = has_rows ? copy->target_pitches[0] : copy->width;
    const size_t source_pitch = has_rows ? copy->source_pitches[0] : copy->width;
    return (CUDA_MEMCPY3D){
        .srcMemoryType = copy->is_from_array ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_UNIFIED,
        .srcArray = copy->is_from_array ? (CUarray)copy->source : NULL,
        .srcDevice = copy->is_from_array ? 0 : (CUdeviceptr)copy->source,
        .srcPitch = source_pitch,
        .srcHeight = copy->slices > 1 ? copy->source_pitches[1] / source_pitch : copy->rows,
        .dstMemoryType = copy->is_to_array ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_UNIFIED,
        .dstArray = copy->is_to_array ? copy->target : NULL,
        .dstDevice = copy->is_to_array ? 0 : (CUdeviceptr)copy->target,
        .dstPitch = target_pitch,
        .dstHeight = copy->slices > 1 ? copy->target_pitches[1] / target_pitch : copy->rows,
        .WidthInBytes = copy->width,
        .Height = copy->rows,
        .Depth = copy->slices,
    };
}

/* The context of the GPU whose own memory has an address; NULL for any other memory. */
static hr_status find_context(const void *address, CUcontext *context) {
    int index = 0;
    *context = NULL;
    if (hri_cuda_memory_slots.locate(address, &index) != HR_MEMORY_DEVICE) return HR_OK;
    return hri_cuda_context(&hri_cuda_devices[index], context);
}

static hr_status copy_between(CUstream stream, const hri_copy_command *copy, CUcontext to,
                              CUcontext from) {
    const CUDA_MEMCPY3D plain = hri_cuda_copy_parameters(copy);
    if (hri_is_flat(copy))
        return CU(MemcpyPeerAsync, plain.dstDevice, to, plain.srcDevice, from, copy->width, stream);
    const CUDA_MEMCPY3D_PEER parameters = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                           .srcDevice = plain.srcDevice,
                                           .srcContext = from,
                                           .srcPitch = plain.srcPitch,
                                           .srcHeight = plain.srcHeight,
                                           .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                           .dstDevice = plain.dstDevice,
                                           .dstContext = to,
                                           .dstPitch = plain.dstPitch,
                                           .dstHeight = plain.dstHeight,
                                           .WidthInBytes = copy->width,
                                           .Height = copy->rows,
                                           .Depth = copy->slices};
    return CU(Memcpy3DPeerAsync, &parameters, stream);
}

/* A pool's memory belongs to no context, so a copy between two GPUs must name theirs. */
static hr_status copy(CUstream stream, const hri_copy_command *copy) {
    const uint64_t open = atomic_load_explicit(&hri_cuda_open_devices, memory_order_relaxed);
    CUcontext to = NULL, from = NULL;
    if ((open & (open - 1)) && !copy->is_to_array && !copy->is_from_array) {
        HRI_TRY(find_context(copy->target, &to));
        HRI_TRY(find_context(copy->source, &from));
    }
    if (to && from && to != from) return copy_between(stream, copy, to, from);
    if (hri_is_flat(copy))
        return CU(MemcpyAsync, (CUdeviceptr)copy->target, (CUdeviceptr)copy->source, copy->width,
                  stream);
    const CUDA_MEMCPY3D parameters = hri_cuda_copy_parameters(copy);
    return CU(Memcpy3DAsync, &parameters, stream);
}

static hr_status fill(CUstream stream, const hri_operation *operation) {
    const CUdeviceptr target = (CUdeviceptr)operation->fill.target;
    const uint32_t pattern = operation->fill.pattern;
    const size_t count = operation->fill.count;
    if (operation->fill.width == 1)
        return CU(MemsetD8Async, target, (uint8_t)pattern, count, stream);
    if (operation->fill.width == 2)
        return CU(MemsetD16Async, target, (uint16_t)pattern, count, stream);
    return CU(MemsetD32Async, target, pattern, count, stream);
}

static hr_status prefetch(CUstream stream, const hri_operation *operation) {
    CUdeviceptr address = (CUdeviceptr)operation->prefetch.address;
    size_t size = operation->prefetch.size;
    if (operation->prefetch.location.kind)
        return CU(MemPrefetchAsync, address, size, hri_cuda_location(operation->prefetch.location),
                  0, stream);
    return hri_cuda.MemDiscardBatchAsync ? CU(MemDiscardBatchAsync, &address, &size, 1, 0, stream)
                                         : HR_OK;
}

static hr_status submit_here(CUstream stream, const hri_operation *operation) {
    switch (operation->kind) {
    case HR_NODE_EMPTY: return HR_OK;
    case HR_NODE_KERNEL: return launch(stream, &operation->kernel);
    case HR_NODE_COPY: return copy(stream, &operation->copy);
    case HR_NODE_HOST:
        return CU(LaunchHostFunc, stream, operation->host.function, operation->host.data);
    case HRI_PREFETCH: return prefetch(stream, operation);
    case HR_NODE_FILL: return fill(stream, operation);
    case HR_NODE_ALLOCATE:
        return CU(MemAllocFromPoolAsync, (CUdeviceptr *)operation->allocate.address,
                  operation->allocate.size, operation->allocate.pool, stream);
    case HR_NODE_FREE: return CU(MemFreeAsync, (CUdeviceptr)operation->free.address, stream);
    case HR_NODE_RECORD: return CU(EventRecord, operation->event, stream);
    case HR_NODE_WAIT: return CU(StreamWaitEvent, stream, operation->event, 0);
    default: return hri_fail(HR_ERROR_INVALID, "a stream takes no such work");
    }
}

static HRI_APART hr_status submit_any(void *device, void *stream, const hri_operation *operation) {
    /* A capture in global mode forbids only what may wait, or allocate, on another stream. */
    const int kind = operation->kind;
    const bool is_plain = kind == HR_NODE_RECORD || kind == HR_NODE_WAIT ||
                          (kind == HR_NODE_COPY && !operation->blocks);
    return HRI_CUDA_SCOPED(device, !is_plain, submit_here(stream, operation));
}

HRI_HOT hr_status hri_cuda_submit(void *device, void *stream, const hri_operation *operation) {
    if (operation->kind != HR_NODE_KERNEL) return submit_any(device, stream, operation);
    return HRI_CUDA_SCOPED(device, false, launch(stream, &operation->kernel));
}

#include "backend/cuda/slots.h"

static hr_status create(void *device, int priority, bool is_blocking, void **stream) {
    return CU_ON(device, StreamCreateWithPriority, (CUstream *)stream,
                 is_blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING, priority);
}

static hr_status priority_range(void *device, int *highest) {
    int lowest;
    return CU_ON(device, CtxGetStreamPriorityRange, &lowest, highest);
}

static void destroy(void *device, void *stream) {
    (void)CU_ON(device, StreamDestroy, stream);
}

static hr_status describe(void *device, void *stream, int *priority, bool *is_blocking) {
    unsigned flags = 0;
    HRI_TRY(CU_ON(device, StreamGetFlags, stream, &flags));
    *is_blocking = !(flags & CU_STREAM_NON_BLOCKING);
    return CU_ON(device, StreamGetPriority, stream, priority);
}

static hr_status find_device(void *stream, int *index) {
    CUcontext context;
    HRI_TRY(hri_cuda_load());
    HRI_TRY(CU(StreamGetCtx, stream, &context));
    HRI_TRY(CU(CtxPushCurrent, context));
    const hr_status status = CU(CtxGetDevice, index);
    hri_cuda.CtxPopCurrent(&(CUcontext){NULL});
    HRI_TRY(status);
    CUgreenCtx green = NULL;
    CUcontext primary;
    if (!(hri_cuda_open_devices >> *index & 1)) hri_cuda_devices[*index].device = *index;
    HRI_TRY(hri_cuda_context(&hri_cuda_devices[*index], &primary));
    if (context == primary || (hri_cuda.StreamGetGreenCtx(stream, &green) == CUDA_SUCCESS && green))
        return HR_OK;
    return hri_fail(
        HR_ERROR_INVALID,
        "the stream belongs to a context from cuCtxCreate, which shares no code or events with the "
        "device's primary context; make it there, after cuDevicePrimaryCtxRetain, or in a green "
        "context");
}

static hr_status identify(void *device, void *stream, uint64_t *identity) {
    return HRI_CUDA_SCOPED(device, false, CU(StreamGetId, stream, (unsigned long long *)identity));
}

static hr_status capture_here(CUstream stream, uint64_t *capture) {
    CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUresult result = hri_cuda.StreamIsCapturing(stream, &state);
    *capture = result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ? HRI_CAPTURE_BLOCKED : 0;
    if (*capture) return HR_OK;
    HRI_TRY(hri_cuda_check(result, "cuStreamIsCapturing"));
    if (state == CU_STREAM_CAPTURE_STATUS_NONE) return HR_OK;
    cuuint64_t id = 0;
    HRI_TRY(CU(StreamGetCaptureInfo, stream, &state, &id, NULL, NULL, NULL, NULL));
    /* A capture that has been invalidated has no id. */
    *capture = state == CU_STREAM_CAPTURE_STATUS_ACTIVE ? id + 1 : HRI_CAPTURE_BLOCKED;
    return HR_OK;
}

static HRI_APART hr_status capture_in_context(void *device, void *stream, uint64_t *capture) {
    /* Work of every kind asks for the capture before it is queued. */
    if (stream == CU_STREAM_PER_THREAD) HRI_TRY(hri_cuda_allow_thread_exit(device));
    return HRI_CUDA_SCOPED(device, false, capture_here(stream, capture));
}

/* Only the default streams' handles mean something else in another context. */
static HRI_HOT hr_status get_capture(void *device, void *stream, uint64_t *capture) {
    CUstreamCaptureStatus state;
    *capture = 0;
    if (HRI_LIKELY(stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD &&
                   hri_cuda.StreamIsCapturing(stream, &state) == CUDA_SUCCESS &&
                   state == CU_STREAM_CAPTURE_STATUS_NONE))
        return HR_OK;
    return capture_in_context(device, stream, capture);
}

static hr_status capture_hold(void *device, void *stream, hr_owner owner) {
    CUstreamCaptureStatus state;
    CUgraph graph = NULL;
    const hr_status status =
        CU_ON(device, StreamGetCaptureInfo, stream, &state, NULL, &graph, NULL, NULL, NULL);
    if (status == HR_OK) return hri_cuda_hold(device, graph, owner);
    owner.release(owner.data);
    return status;
}

static hr_status sync_stream(void *device, void *stream, uint64_t timeout) {
    return hri_cuda_wait_for_all(device, stream, timeout);
}

static void abandon(void *device, void *stream) {
    (void)CU_ON(device, StreamSynchronize, stream);
}

const hri_stream_slots hri_cuda_stream_slots = {
    .create = create,
    .priority_range = priority_range,
    .destroy = destroy,
    .describe = describe,
    .find_device = find_device,
    .identify = identify,
    .capture = get_capture,
    .capture_hold = capture_hold,
    .submit = hri_cuda_submit,
    .sync = sync_stream,
    .abandon = abandon,
};

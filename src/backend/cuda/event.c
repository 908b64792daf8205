/* Events, and waiting. The driver's own waits have no timeout, so these poll. */
#include "backend/cuda/slots.h"
#include "base/wait.h"

#define SPIN_TIME (2 * HRI_MILLISECOND)
#define NAP_TIME (20 * HRI_MICROSECOND)

static hr_status create(void *device, bool is_timed, void **event) {
    return CU_ON(device, EventCreate, (CUevent *)event,
                 is_timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
}

static void destroy(void *device, void *event) {
    (void)CU_ON(device, EventDestroy, event);
}

static hr_status polled(CUresult result) {
    if (result == CUDA_ERROR_NOT_READY) return HR_ERROR_TIMEOUT;
    return hri_cuda_check(result, "waiting for the GPU");
}

static hr_status poll_event(void *device, CUevent event) {
    return HRI_CUDA_SCOPED(device, true, polled(hri_cuda.EventQuery(event)));
}

/* Each poll has its own scope, because the interrupt check runs the user's code. */
static hr_status wait_for_event(void *device, CUevent event, hri_wait *wait, bool may_spin) {
    for (;;) {
        const hr_status status = poll_event(device, event);
        if (status != HR_ERROR_TIMEOUT) return status;
        HRI_TRY(hri_wait_check(wait));
        if (!may_spin || hri_now() - wait->start > SPIN_TIME) hri_sleep(NAP_TIME);
    }
}

static hr_status sync_event(void *device, void *event, uint64_t timeout, bool may_spin) {
    if (timeout == 0) return poll_event(device, event);
    hri_wait wait = hri_wait_begin(timeout);
    HRI_TRY(wait_for_event(device, event, &wait, may_spin));
    /* This returns at once, and prints what kernels have printed, which a query does not. */
    return CU_ON(device, EventSynchronize, event);
}

static hr_status spin_on_stream(CUstream stream, hri_wait *wait) {
    hr_status status;
    do {
        status = polled(hri_cuda.StreamQuery(stream));
    } while (status == HR_ERROR_TIMEOUT && hri_wait_remaining(wait));
    return status == HR_OK && wait->deadline != wait->start ? CU(StreamSynchronize, stream)
                                                            : status;
}

hr_status hri_cuda_wait_for_all(hri_cuda_device *device, CUstream stream, uint64_t timeout) {
    const hri_wait whole = hri_wait_begin(timeout);
    if (stream) {
        /* A short wait needs no event. A long one does, or another thread could keep it going. */
        hri_wait spin = hri_wait_begin(timeout < SPIN_TIME ? timeout : SPIN_TIME);
        const hr_status status = HRI_CUDA_SCOPED(device, true, spin_on_stream(stream, &spin));
        if (status != HR_ERROR_TIMEOUT || timeout <= SPIN_TIME) return status;
    }
    void *event;
    HRI_TRY(create(device, false, &event));
    hr_status status = stream ? CU_ON(device, EventRecord, event, stream)
                              : CU_ON(device, CtxRecordEvent, device->context, event);
    /* Even on an idle device, an event takes a moment to complete. */
    const uint64_t left = hri_wait_remaining(&whole);
    if (status == HR_OK)
        status = sync_event(device, event, left > SPIN_TIME ? left : SPIN_TIME, !stream);
    destroy(device, event);
    return status;
}

static hr_status elapsed(void *device, void *start, void *end, double *milliseconds) {
    float time = 0;
    HRI_TRY(CU_ON(device, EventElapsedTime, &time, start, end));
    *milliseconds = time;
    return HR_OK;
}

static hr_status create_sleepable(void *device, void **event) {
    return CU_ON(device, EventCreate, (CUevent *)event,
                 CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC);
}

static void sleep_on(void *device, void *event) {
    (void)CU_ON(device, EventSynchronize, event);
}

const hri_event_slots hri_cuda_event_slots = {
    .create = create,
    .destroy = destroy,
    .sync = sync_event,
    .elapsed = elapsed,
    .create_sleepable = create_sleepable,
    .sleep = sleep_on,
};

/* The stream slots, over queues. A native stream is a pointer to its queue. */
#include "backend/cpu/capture.h"
#include "backend/cpu/queue.h"
#include "backend/cpu/slots.h"

static hr_status create(void *device, int priority, bool is_blocking, void **stream) {
    (void)device;
    return HRI_CPU_LOCKED(hri_cpu_queue_create(priority, is_blocking, (hri_cpu_queue **)stream));
}

/* An sm_80 GPU's range. A priority is only a hint, and the CPU device takes none. */
static hr_status priority_range(void *device, int *highest) {
    (void)device;
    *highest = -5;
    return HR_OK;
}

static void destroy(void *device, void *stream) {
    (void)device;
    hri_take(&hri_cpu_lock);
    hri_cpu_capture_forget(stream);
    hri_cpu_queue_close(stream);
    hri_drop(&hri_cpu_lock);
}

static hr_status look_up(void *stream, int *priority, bool *is_blocking, uint64_t *identity) {
    hri_cpu_queue *queue;
    HRI_TRY(hri_cpu_queue_of(stream, &queue));
    hri_cpu_queue_describe(queue, priority, is_blocking, identity);
    return HR_OK;
}

static hr_status describe(void *device, void *stream, int *priority, bool *is_blocking) {
    (void)device;
    uint64_t identity;
    return HRI_CPU_LOCKED(look_up(stream, priority, is_blocking, &identity));
}

static hr_status identify(void *device, void *stream, uint64_t *identity) {
    (void)device;
    int priority;
    bool is_blocking;
    return HRI_CPU_LOCKED(look_up(stream, &priority, &is_blocking, identity));
}

static hr_status find_device(void *stream, int *index) {
    uint64_t identity;
    *index = 0;
    return identify(NULL, stream, &identity);
}

static hr_status sync_locked(void *stream, uint64_t timeout) {
    hri_cpu_queue *queue;
    HRI_TRY(hri_cpu_queue_of(stream, &queue));
    return hri_cpu_queue_sync(queue, timeout);
}

static hr_status sync_stream(void *device, void *stream, uint64_t timeout) {
    (void)device;
    return HRI_CPU_LOCKED(sync_locked(stream, timeout));
}

static void abandon(void *device, void *stream) {
    (void)device;
    hri_cpu_queue *queue;
    hri_take(&hri_cpu_lock);
    if (hri_cpu_queue_of(stream, &queue) == HR_OK) hri_cpu_queue_abandon(queue);
    hri_drop(&hri_cpu_lock);
}

const hri_stream_slots hri_cpu_stream_slots = {
    .create = create,
    .priority_range = priority_range,
    .destroy = destroy,
    .describe = describe,
    .find_device = find_device,
    .identify = identify,
    .capture = hri_cpu_get_capture,
    .submit = hri_cpu_submit,
    .sync = sync_stream,
    .abandon = abandon,
};

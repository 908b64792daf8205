/* Fences: the events that the library records for itself. */
#ifndef HRI_CORE_LIFETIME_FENCE_H
#define HRI_CORE_LIFETIME_FENCE_H

#include "base/object.h"
#include "core/batch/batch.h"
#include "core/device/device.h"
#include "core/lifetime/past.h"

typedef enum hri_sleep_state {
    HRI_SLEEP_NEVER,
    HRI_SLEEP_POSSIBLE,
    HRI_SLEEP_BEGUN
} hri_sleep_state;

/* A recorded event. Counted; its last release returns it to the device's spares. */
typedef struct hri_fence {
    hri_object object;
    hr_device *device;
    void *event;
    hri_point point; /* of its timeline, if it has one; held */
    hri_past *past;  /* of that point; held */
    bool is_sleepable;
    hri_sleep_state sleep; /* of this record; under the sleepers' lock */
    struct hri_fence *next_spare;
} hri_fence;

/* Hands an operation to the back end. Only hri_submit, and the library's own work, come here. */
static HRI_ALWAYS_INLINE hr_status hri_submit_internal(hr_device *device, void *native,
                                                       const hri_operation *op) {
    HRI_TRY(hri_batches_send(device, native));
    if (HRI_LIKELY(op->kind < HRI_GRAPH_LAUNCH))
        return HRI_CALL(device, stream->submit, native, op);
    if (op->kind == HRI_GRAPH_FREE) return HRI_CALL(device, graph->free, native, op->free.address);
    return op->kind == HRI_GRAPH_LAUNCH ? HRI_CALL(device, graph->launch, op->executable, native)
                                        : HRI_CALL(device, graph->upload, op->executable, native);
}

/* A fence that is yet to be recorded, and recording one that no one else holds. */
hr_status hri_fence_take(hr_device *device, bool is_sleepable, hri_fence **fence);
hr_status hri_fence_renew(hri_fence *fence, void *native);

/* Records a fence that belongs to no timeline. */
hr_status hri_fence_record(hr_device *device, void *native, hri_fence **fence);
hr_status hri_fence_record_sleepable(hr_device *device, void *native, hri_fence **fence);

/* Makes a stream wait for a fence. Between kinds of device, the calling thread waits. */
hr_status hri_fence_hold_up(hri_fence *fence, hr_device *device, void *native);
hr_status hri_fence_sync(hri_fence *fence, uint64_t timeout);

#endif

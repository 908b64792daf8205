#include "core/lifetime/fence.h"
#include "base/alloc.h"
#include <stdlib.h>

static void keep_as_spare(void *self) {
    hri_fence *fence = self;
    hr_device *device = fence->device;
    hri_release(fence->point.of);
    hri_release(fence->past);
    fence->point = (hri_point){0};
    fence->past = NULL;
    hri_take(&device->fence_lock);
    fence->next_spare = device->spare_fences[fence->is_sleepable];
    device->spare_fences[fence->is_sleepable] = fence;
    hri_drop(&device->fence_lock);
}

hr_status hri_fence_take(hr_device *device, bool is_sleepable, hri_fence **taken) {
    HRI_TRY(hri_check_process());
    hri_take(&device->fence_lock);
    hri_fence *fence = device->spare_fences[is_sleepable];
    if (fence) device->spare_fences[is_sleepable] = fence->next_spare;
    hri_drop(&device->fence_lock);
    if (!fence) {
        fence = HRI_NEW(hri_fence);
        if (!fence) return HR_ERROR_OUT_OF_MEMORY;
        fence->device = device;
        fence->is_sleepable = is_sleepable;
        const hr_status status = is_sleepable
                                     ? HRI_CALL(device, event->create_sleepable, &fence->event)
                                     : HRI_CALL(device, event->create, false, &fence->event);
        if (status != HR_OK) {
            free(fence);
            return status;
        }
    }
    hri_object_init(fence, keep_as_spare);
    fence->sleep = is_sleepable ? HRI_SLEEP_POSSIBLE : HRI_SLEEP_NEVER;
    *taken = fence;
    return HR_OK;
}

hr_status hri_fence_renew(hri_fence *fence, void *native) {
    return hri_submit_internal(fence->device, native,
                               &(hri_operation){HR_NODE_RECORD, .event = fence->event});
}

static hr_status record_new(hr_device *device, void *native, bool is_sleepable,
                            hri_fence **recorded) {
    hri_fence *fence;
    HRI_TRY(hri_fence_take(device, is_sleepable, &fence));
    const hr_status status = hri_fence_renew(fence, native);
    if (status == HR_OK)
        *recorded = fence;
    else
        hri_release(fence);
    return status;
}

hr_status hri_fence_record(hr_device *device, void *native, hri_fence **fence) {
    return record_new(device, native, false, fence);
}

hr_status hri_fence_record_sleepable(hr_device *device, void *native, hri_fence **fence) {
    return record_new(device, native, true, fence);
}

hr_status hri_fence_sync(hri_fence *fence, uint64_t timeout) {
    if (timeout) HRI_TRY(hri_batches_send(fence->device, NULL));
    const hr_status status = HRI_CALL(fence->device, event->sync, fence->event, timeout, true);
    if (status == HR_ERROR_DEVICE && timeout == HR_FOREVER)
        fence->device->told_fault = hri_fault_mark(hr_error_message());
    HRI_TRY(status);
    if (fence->point.of) hri_note_done(fence->point, fence->past);
    return HR_OK;
}

hr_status hri_fence_hold_up(hri_fence *fence, hr_device *device, void *native) {
    if (!hri_same_kind(fence->device, device)) return hri_fence_sync(fence, HR_FOREVER);
    return hri_submit_internal(device, native,
                               &(hri_operation){HR_NODE_WAIT, .event = fence->event});
}

#include "core/lifetime/timeline.h"

#include <headrace/stream.h>

#include "base/alloc.h"
#include "core/lifetime/reaper.h"

static void keep_as_spare(void *self) {
    hri_fence *fence = self;
    hr_device *device = fence->device;
    pthread_mutex_lock(&device->fence_lock);
    fence->next_spare = device->spare_fences[fence->is_sleepable];
    device->spare_fences[fence->is_sleepable] = fence;
    pthread_mutex_unlock(&device->fence_lock);
}

static hr_status take_fence(hr_device *device, bool is_sleepable, hri_fence **taken) {
    HRI_TRY(hri_check_process());
    pthread_mutex_lock(&device->fence_lock);
    hri_fence *fence = device->spare_fences[is_sleepable];
    if (fence) device->spare_fences[is_sleepable] = fence->next_spare;
    pthread_mutex_unlock(&device->fence_lock);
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

static hr_status record(hri_fence *fence, void *native) {
    const hri_command command = {HRI_COMMAND_RECORD, .event = fence->event};
    return HRI_CALL(fence->device, stream->submit, native, &command);
}

static hr_status record_new(hr_device *device, void *native, bool is_sleepable,
                            hri_fence **recorded) {
    hri_fence *fence;
    HRI_TRY(take_fence(device, is_sleepable, &fence));
    const hr_status status = record(fence, native);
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
    return HRI_CALL(fence->device, event->sync, fence->event, timeout, true);
}

hr_status hri_fence_hold_up(hri_fence *fence, hr_device *device, void *native) {
    if (fence->device->is_cpu != device->is_cpu) return hri_fence_sync(fence, HR_FOREVER);
    const hri_command command = {HRI_COMMAND_WAIT, .event = fence->event};
    return HRI_CALL(device, stream->submit, native, &command);
}

static void destroy_stream(hri_timeline *timeline) {
    if (timeline->native)
        timeline->device->backend.stream->destroy(timeline->device->handle, timeline->native);
    timeline->native = NULL;
}

static void destroy(void *self) {
    hri_timeline *timeline = self;
    pthread_mutex_lock(&timeline->device->timeline_lock);
    *timeline->link = timeline->next;
    if (timeline->next) timeline->next->link = timeline->link;
    pthread_mutex_unlock(&timeline->device->timeline_lock);
    destroy_stream(timeline);
    hri_release(timeline->latest);
    pthread_mutex_destroy(&timeline->lock);
    free(timeline);
}

hr_status hri_timeline_create(hr_device *device, void *native, hri_timeline **created) {
    hri_timeline *timeline = HRI_NEW(hri_timeline);
    if (!timeline) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(timeline, destroy);
    timeline->device = device;
    timeline->native = native;
    pthread_mutex_init(&timeline->lock, NULL);
    pthread_mutex_lock(&device->timeline_lock);
    timeline->next = device->timelines;
    timeline->link = &device->timelines;
    if (timeline->next) timeline->next->link = &timeline->next;
    device->timelines = timeline;
    pthread_mutex_unlock(&device->timeline_lock);
    *created = timeline;
    return HR_OK;
}

/* Moves `latest` to the stream's end. A fence that someone holds stays where it is, so that a busy
 * stream cannot keep it out of reach for ever. */
static hr_status renew_latest(hri_timeline *timeline, void *native) {
    const uint64_t serial = atomic_load_explicit(&timeline->submitted, memory_order_acquire);
    hri_fence *fence = timeline->latest;
    if (fence && !hri_is_shared(fence)) {
        HRI_TRY(record(fence, native));
    } else {
        HRI_TRY(hri_fence_record(timeline->device, native, &fence));
        hri_release(timeline->latest);
        timeline->latest = fence;
    }
    fence->serial = serial;
    return HR_OK;
}

static hr_status cover(hri_timeline *timeline, uint64_t serial) {
    if (!timeline->native || (timeline->latest && timeline->latest->serial >= serial)) return HR_OK;
    uint64_t capture = 0;
    HRI_TRY(HRI_CALL(timeline->device, stream->capture, timeline->native, &capture));
    if (capture)
        return hri_fail(HR_ERROR_STATE, "this memory has work pending on a stream that is now "
                                        "capturing a graph; end the capture first");
    return renew_latest(timeline, timeline->native);
}

hr_status hri_timeline_fence(hri_timeline *timeline, uint64_t serial, hri_fence **fence) {
    *fence = NULL;
    if (hri_timeline_has_passed(timeline, serial)) return HR_OK;
    pthread_mutex_lock(&timeline->lock);
    const hr_status status = cover(timeline, serial);
    if (status == HR_OK) *fence = hri_retain(timeline->latest);
    pthread_mutex_unlock(&timeline->lock);
    return status;
}

/* Those who still hold the timeline need a fence at its end, and then the stream can go. */
static hr_status end_stream(hri_timeline *timeline) {
    if (!hri_is_shared(timeline)) return HR_OK;
    pthread_mutex_lock(&timeline->lock);
    const hr_status status = cover(timeline, hri_timeline_advance(timeline));
    if (status == HR_OK) destroy_stream(timeline);
    pthread_mutex_unlock(&timeline->lock);
    return status;
}

static void end_stream_later(void *timeline) {
    (void)end_stream(timeline);
    hri_release(timeline);
}

void hri_timeline_close(hri_timeline *timeline) {
    const hr_status status = end_stream(timeline);
    atomic_store(&timeline->is_closed, true);
    /* A module may hold the timeline for ever, so a passing failure earns a second try. */
    timeline->retiree = (hri_retiree){NULL, end_stream_later, timeline, .blocks = true};
    if (status == HR_OK || status == HR_ERROR_STATE)
        hri_release(timeline);
    else
        hri_retire_later(&timeline->retiree);
}

uint64_t hri_timeline_advance_borrowed(hri_timeline *timeline, void *native) {
    pthread_mutex_lock(&timeline->lock);
    const uint64_t serial = hri_timeline_advance(timeline);
    const hr_status status = renew_latest(timeline, native);
    pthread_mutex_unlock(&timeline->lock);
    if (HRI_UNLIKELY(status != HR_OK)) {
        if (HRI_CALL(timeline->device, stream->sync, native, HR_FOREVER) != HR_OK)
            timeline->device->backend.stream->abandon(timeline->device->handle, native);
        hri_timeline_note_passed(timeline, serial);
    }
    return serial;
}

void hri_timeline_note_passed(hri_timeline *timeline, uint64_t serial) {
    hri_atomic_raise(&timeline->completed, serial);
}

/* The stream itself is asked only where no fence can tell, as it may begin a capture at any time.
 */
static bool is_busy(hri_timeline *timeline) {
    const uint64_t submitted = timeline->submitted;
    const bool is_shared = timeline->native == HR_STREAM_LEGACY;
    hri_fence *latest = timeline->latest;
    uint64_t capture = 0;
    if (!is_shared && hri_timeline_has_passed(timeline, submitted)) return false;
    if (!timeline->native || (!is_shared && latest && latest->serial >= submitted))
        return latest && hri_fence_sync(latest, 0) == HR_ERROR_TIMEOUT;
    if (HRI_CALL(timeline->device, stream->capture, timeline->native, &capture) != HR_OK)
        return false;
    return capture ||
           HRI_CALL(timeline->device, stream->sync, timeline->native, 0) == HR_ERROR_TIMEOUT;
}

bool hri_device_looks_idle(hr_device *device) {
    bool is_idle = true;
    pthread_mutex_lock(&device->timeline_lock);
    for (hri_timeline *each = device->timelines; each && is_idle; each = each->next) {
        pthread_mutex_lock(&each->lock);
        is_idle = !is_busy(each);
        pthread_mutex_unlock(&each->lock);
    }
    pthread_mutex_unlock(&device->timeline_lock);
    return is_idle;
}

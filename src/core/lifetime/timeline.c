#include "core/lifetime/timeline.h"

#include <headrace/stream.h>

#include "base/alloc.h"
#include "core/lifetime/reaper.h"

_Thread_local bool hri_is_reaping;

static void keep_as_spare(void *self) {
    hri_fence *fence = self;
    hr_device *device = fence->device;
    hri_take(&device->fence_lock);
    fence->next_spare = device->spare_fences[fence->is_sleepable];
    device->spare_fences[fence->is_sleepable] = fence;
    hri_drop(&device->fence_lock);
}

static hr_status take_fence(hr_device *device, bool is_sleepable, hri_fence **taken) {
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
    hri_take(&timeline->device->timeline_lock);
    *timeline->link = timeline->next;
    if (timeline->next) timeline->next->link = timeline->link;
    hri_drop(&timeline->device->timeline_lock);
    destroy_stream(timeline);
    hri_release(timeline->latest);
    free(timeline);
}

hr_status hri_timeline_create(hr_device *device, void *native, hri_timeline **created) {
    hri_timeline *timeline = HRI_NEW(hri_timeline);
    if (!timeline) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(timeline, destroy);
    timeline->device = device;
    timeline->native = native;
    timeline->lock.rank = HRI_RANK_TIMELINE;
    hri_take(&device->timeline_lock);
    timeline->next = device->timelines;
    timeline->link = &device->timelines;
    if (timeline->next) timeline->next->link = &timeline->next;
    device->timelines = timeline;
    hri_drop(&device->timeline_lock);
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

/* Work on the legacy stream breaks a capture on any blocking stream, which another thread may begin
 * at any moment. A new blocking stream follows the legacy one, and breaks nothing. */
static hr_status renew_beside_legacy(hri_timeline *timeline) {
    hr_device *device = timeline->device;
    void *beside = NULL;
    HRI_TRY(HRI_CALL(device, stream->create, 0, true, &beside));
    const hr_status status = renew_latest(timeline, beside);
    device->backend.stream->destroy(device->handle, beside);
    return status;
}

static hr_status cover(hri_timeline *timeline, uint64_t serial) {
    hri_assert_held(HRI_RANK_TIMELINE);
    if (!timeline->native || (timeline->latest && timeline->latest->serial >= serial)) return HR_OK;
    uint64_t capture = 0;
    HRI_TRY(hri_timeline_capture(timeline, &capture));
    if (!capture) return renew_latest(timeline, timeline->native);
    if (timeline->native == HR_STREAM_LEGACY) return renew_beside_legacy(timeline);
    return hri_fail(HR_ERROR_STATE, "this memory has work pending on a stream that is now "
                                    "capturing a graph; end the capture first");
}

hr_status hri_timeline_fence(hri_timeline *timeline, uint64_t serial, hri_fence **fence) {
    *fence = NULL;
    if (hri_timeline_has_passed(timeline, serial)) return HR_OK;
    hri_take(&timeline->lock);
    const hr_status status = cover(timeline, serial);
    if (status == HR_OK) *fence = hri_retain(timeline->latest);
    hri_drop(&timeline->lock);
    return status;
}

/* Those who still hold the timeline need a fence at its end, and then the stream can go. */
static hr_status end_stream(hri_timeline *timeline) {
    if (!hri_is_shared(timeline)) return HR_OK;
    hri_take(&timeline->lock);
    const hr_status status = cover(timeline, hri_timeline_advance(timeline));
    if (status == HR_OK) destroy_stream(timeline);
    hri_drop(&timeline->lock);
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
    hri_take(&timeline->lock);
    const uint64_t serial = hri_timeline_advance(timeline);
    const hr_status status = renew_latest(timeline, native);
    hri_drop(&timeline->lock);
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

/* The legacy stream has others' work too, which only a new fence can tell of. Even on an idle
 * device, that takes a moment to complete. */
static bool is_busy(hri_timeline *timeline) {
    const uint64_t submitted = timeline->submitted;
    const bool is_legacy = timeline->native == HR_STREAM_LEGACY;
    if (!is_legacy && hri_timeline_has_passed(timeline, submitted)) return false;
    if (timeline->latest && hri_fence_sync(timeline->latest, 0) == HR_ERROR_TIMEOUT) return true;
    if (!is_legacy &&
        (!timeline->native || (timeline->latest && timeline->latest->serial >= submitted)))
        return false;
    const hr_status status = is_legacy ? renew_beside_legacy(timeline) : cover(timeline, submitted);
    if (status != HR_OK) return status == HR_ERROR_STATE;
    for (const uint64_t end = hri_deadline(200 * HRI_MICROSECOND); hri_now() < end;)
        if (hri_fence_sync(timeline->latest, 0) != HR_ERROR_TIMEOUT) return false;
    return hri_fence_sync(timeline->latest, 0) == HR_ERROR_TIMEOUT;
}

bool hri_device_looks_idle(hr_device *device) {
    bool is_idle = true;
    hri_take(&device->timeline_lock);
    for (hri_timeline *each = device->timelines; each && is_idle; each = each->next) {
        hri_take(&each->lock);
        is_idle = !is_busy(each);
        hri_drop(&each->lock);
    }
    hri_drop(&device->timeline_lock);
    return is_idle;
}

#include "core/lifetime/timeline.h"

#include <headrace/stream.h>

#include "base/alloc.h"
#include "base/wait.h"

_Thread_local bool hri_is_reaping;

static void destroy_stream(hri_timeline *timeline) {
    if (timeline->native)
        timeline->device->backend.stream->destroy(timeline->device->handle, timeline->native);
    timeline->native = NULL;
}

static void destroy(void *self) {
    hri_timeline *timeline = self;
    hri_take(&timeline->device->timeline_lock);
    hri_list_remove(&timeline->link);
    hri_drop(&timeline->device->timeline_lock);
    destroy_stream(timeline);
    hri_release(timeline->latest);
    while (timeline->checkpoints.count)
        hri_release(timeline->checkpoints.items[--timeline->checkpoints.count]);
    free((void *)timeline->checkpoints.items);
    hri_release(timeline->past);
    hri_release(timeline->progress);
    free(timeline);
}

static void set_up(hri_timeline *timeline, hri_progress *progress, hr_device *device,
                   void *native) {
    hri_assert_held(HRI_RANK_TIMELINES);
    hri_object_init(progress, free);
    timeline->progress = progress;
    hri_object_init(timeline, destroy);
    timeline->device = device;
    timeline->native = native;
    timeline->lock.rank = HRI_RANK_TIMELINE;
    hri_list_append(&device->timelines, &timeline->link);
}

hr_status hri_timeline_create(hr_device *device, void *native, hri_timeline **created) {
    *created = HRI_NEW(hri_timeline);
    hri_progress *progress = *created ? HRI_NEW(hri_progress) : NULL;
    if (!progress) {
        free(*created);
        return HR_ERROR_OUT_OF_MEMORY;
    }
    hri_take(&device->timeline_lock);
    set_up(*created, progress, device, native);
    hri_drop(&device->timeline_lock);
    return HR_OK;
}

hri_timeline *hri_default_timeline(hr_device *device) {
    static hri_progress progress[HRI_DEVICE_SLOTS];
    static hri_timeline timelines[HRI_DEVICE_SLOTS];
    hri_timeline *timeline = &timelines[hri_device_slot(device)];
    hri_take(&device->timeline_lock);
    if (!timeline->device)
        set_up(timeline, &progress[hri_device_slot(device)], device, HR_STREAM_LEGACY);
    hri_drop(&device->timeline_lock);
    return timeline;
}

bool hri_timeline_follows(hri_timeline *timeline, hri_point point) {
    return point.of == timeline->progress || hri_point_is_done(point) ||
           HRI_LOCKED(&timeline->lock, hri_past_has(timeline->past, point));
}

void hri_timeline_learn(hri_timeline *timeline, const hri_fence *fence) {
    if (!fence->point.of || hri_timeline_follows(timeline, fence->point)) return;
    hri_take(&timeline->lock);
    hri_past_extend(&timeline->past, fence->point, fence->past);
    hri_drop(&timeline->lock);
}

void hri_timeline_label(hri_timeline *timeline, hri_fence *fence, uint64_t serial) {
    hri_assert_held(HRI_RANK_TIMELINE);
    if (!fence->point.of) fence->point.of = hri_retain(timeline->progress);
    fence->point.serial = serial;
    if (fence->past == timeline->past) return;
    hri_release(fence->past);
    fence->past = hri_retain(timeline->past);
}

/* Moves `latest` to the stream's end. A fence that someone holds stays where it is, so that a busy
 * stream cannot keep it out of reach for ever. */
static hr_status renew_latest(hri_timeline *timeline, void *native) {
    const uint64_t serial = atomic_load_explicit(&timeline->submitted, memory_order_acquire);
    hri_fence *fence = timeline->latest;
    if (fence && !hri_is_shared(fence)) {
        HRI_TRY(hri_fence_renew(fence, native));
    } else {
        HRI_TRY(hri_fence_record(timeline->device, native, &fence));
        hri_release(timeline->latest);
        timeline->latest = fence;
    }
    hri_timeline_label(timeline, fence, serial);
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
    if (!timeline->native || (timeline->latest && timeline->latest->point.serial >= serial))
        return HR_OK;
    uint64_t capture = 0;
    /* The reaper can come back, and so need not cut a batch in two. */
    if (hri_is_reaping && hri_batches_hold(timeline->device, timeline->native))
        return HR_ERROR_STATE;
    HRI_TRY(hri_timeline_capture(timeline, &capture));
    if (!capture) return renew_latest(timeline, timeline->native);
    if (timeline->native == HR_STREAM_LEGACY) return renew_beside_legacy(timeline);
    return hri_fail(HR_ERROR_STATE, "this memory has work pending on a stream that is now "
                                    "capturing a graph; end the capture first");
}

static hr_status find_fence(hri_timeline *timeline, uint64_t serial, hri_fence **fence) {
    for (size_t i = 0; i < timeline->checkpoints.count && !*fence; i++)
        if (timeline->checkpoints.items[i]->point.serial >= serial)
            *fence = hri_retain(timeline->checkpoints.items[i]);
    if (*fence) return HR_OK;
    HRI_TRY(cover(timeline, serial));
    *fence = hri_retain(timeline->latest);
    return HR_OK;
}

hr_status hri_timeline_fence(hri_timeline *timeline, uint64_t serial, hri_fence **fence) {
    *fence = NULL;
    if (hri_timeline_has_passed(timeline, serial)) return HR_OK;
    return HRI_LOCKED(&timeline->lock, find_fence(timeline, serial, fence));
}

/* Those that are over go, so there are no more than the device's queue has room for. */
static hr_status add_checkpoint(hri_timeline *timeline) {
    hri_fence **items = timeline->checkpoints.items;
    size_t over = 0;
    while (over < timeline->checkpoints.count && hri_fence_sync(items[over], 0) != HR_ERROR_TIMEOUT)
        hri_release(items[over++]);
    timeline->checkpoints.count -= over;
    if (over)
        memmove((void *)items, (void *)(items + over), timeline->checkpoints.count * sizeof *items);
    if (hri_timeline_has_passed(timeline, timeline->submitted)) return HR_OK;
    HRI_TRY(cover(timeline, timeline->submitted));
    if (timeline->latest) HRI_TRY(HRI_PUSH(&timeline->checkpoints, timeline->latest));
    hri_retain(timeline->latest);
    return HR_OK;
}

hr_status hri_timeline_checkpoint(hri_timeline *timeline) {
    return HRI_LOCKED(&timeline->lock, add_checkpoint(timeline));
}

hr_status hri_timeline_end(hri_timeline *timeline) {
    if (!hri_is_shared(timeline)) return HR_OK;
    hri_take(&timeline->lock);
    const hr_status status = cover(timeline, hri_timeline_advance(timeline));
    if (status == HR_OK) destroy_stream(timeline);
    hri_drop(&timeline->lock);
    return status;
}

uint64_t hri_timeline_advance_borrowed(hri_timeline *timeline, void *native) {
    hri_take(&timeline->lock);
    const uint64_t serial = hri_timeline_advance(timeline);
    const hr_status status = renew_latest(timeline, native);
    hri_drop(&timeline->lock);
    if (HRI_UNLIKELY(status != HR_OK)) {
        if (HRI_CALL(timeline->device, stream->sync, native, HR_FOREVER) != HR_OK)
            timeline->device->backend.stream->abandon(timeline->device->handle, native);
        hri_note_done((hri_point){timeline->progress, serial}, NULL);
    }
    return serial;
}

/* The legacy stream has others' work too, which only a new fence can tell of. Even on an idle
 * device, that takes a moment to complete. */
static bool is_busy(hri_timeline *timeline) {
    const uint64_t submitted = timeline->submitted;
    const bool is_legacy = timeline->native == HR_STREAM_LEGACY;
    if (!is_legacy && hri_timeline_has_passed(timeline, submitted)) return false;
    if (timeline->latest && hri_fence_sync(timeline->latest, 0) == HR_ERROR_TIMEOUT) return true;
    if (!is_legacy &&
        (!timeline->native || (timeline->latest && timeline->latest->point.serial >= submitted)))
        return false;
    const hr_status status = is_legacy ? renew_beside_legacy(timeline) : cover(timeline, submitted);
    if (status != HR_OK) return status == HR_ERROR_STATE;
    for (const uint64_t end = hri_deadline(200 * HRI_MICROSECOND); hri_now() < end;)
        if (hri_fence_sync(timeline->latest, 0) != HR_ERROR_TIMEOUT) return false;
    return hri_fence_sync(timeline->latest, 0) == HR_ERROR_TIMEOUT;
}

bool hri_device_looks_idle(hr_device *device) {
    bool is_idle = true;
    (void)hri_default_timeline(device);
    hri_take(&device->timeline_lock);
    HRI_EACH(hri_timeline, each, &device->timelines, link) {
        is_idle = is_idle && !HRI_LOCKED(&each->lock, is_busy(each));
    }
    hri_drop(&device->timeline_lock);
    return is_idle;
}

static hri_fence *oldest_checkpoint(const hri_timeline *timeline) {
    return timeline->checkpoints.count ? hri_retain(timeline->checkpoints.items[0]) : NULL;
}

/* The driver has room for about 1,000 entries. A borrowed stream's launch takes two. */
hr_status hri_timeline_pause(hri_timeline *timeline) {
    const uint64_t step = timeline->native ? 96 : 48, most_pending = 9 * step;
    const bool is_needed =
        timeline->device->backend.traits.has_deaf_queues && hri_can_be_interrupted();
    if (is_needed) HRI_TRY(hri_timeline_checkpoint(timeline));
    hri_fence *oldest = is_needed ? HRI_LOCKED(&timeline->lock, oldest_checkpoint(timeline)) : NULL;
    const bool is_full =
        oldest && timeline->submitted - oldest->point.serial >= most_pending - step;
    const hr_status status = is_full ? hri_fence_sync(oldest, HR_FOREVER) : HR_OK;
    hri_release(oldest);
    if (status == HR_ERROR_INTERRUPTED) return status;
    timeline->next_pause = timeline->submitted + step;
    return HR_OK;
}

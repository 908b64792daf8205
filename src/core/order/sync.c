/* The host waits for work. */
#include "base/wait.h"
#include "core/lifetime/faults.h"
#include "core/lifetime/reaper.h"
#include "core/order/claims.h"
#include "core/order/event.h"
#include "core/order/order.h"
#include "core/stream/captures.h"
#include <stdlib.h>

hr_status hr_stream_sync(hr_stream *stream, uint64_t timeout) {
    HRI_REQUIRE(stream);
    HRI_TRY(hri_stream_refuse_capture(stream, "waiting for a stream"));
    hri_timeline *timeline = stream->timeline;
    if (!timeline && timeout && hri_borrowed_timeline(stream, &timeline) != HR_OK) timeline = NULL;
    const hri_point point = timeline
                                ? (hri_point){hri_retain(timeline->progress), timeline->submitted}
                                : (hri_point){0};
    hri_past *past = timeline ? HRI_LOCKED(&timeline->lock, hri_retain(timeline->past)) : NULL;
    const hri_moment end = hri_checks() ? hri_race_now(stream) : (hri_moment){0};
    hr_status status = hri_batches_send(stream->device, NULL);
    if (status == HR_OK)
        status =
            hri_race_end_sync(end, HRI_CALL(stream->device, stream->sync, stream->native, timeout));
    if (status == HR_ERROR_DEVICE) stream->device->told_fault = HRI_FAULT_ENDED;
    if (status == HR_OK && point.of) hri_note_done(point, past);
    hri_release(point.of);
    hri_release(past);
    if (status == HR_OK && timeout == HR_FOREVER) hri_reaper_collect();
    return hri_end_wait(stream->device, status);
}

hr_status hr_event_sync(hr_event *event, uint64_t timeout) {
    HRI_REQUIRE(event);
    if (event->capture)
        return hri_fail(HR_ERROR_STATE, "the event was last recorded in a graph capture, where it "
                                        "marks no work; record it outside, or by a record node");
    const bool may_spin = !(event->flags & HR_EVENT_BLOCKING_SYNC);
    const hri_moment end = hri_checks() ? hri_event_moment(event) : (hri_moment){0};
    HRI_TRY(hri_explain_fault(event->device,
                              hri_race_end_sync(end, HRI_CALL(event->device, event->sync,
                                                              event->native, timeout, may_spin))));
    /* Asking the mark tells the timelines what is done. */
    hri_fence *fence = HRI_LOCKED(&event->lock, hri_retain(event->mark.fence));
    if (fence && !hri_point_is_done(fence->point)) (void)hri_fence_sync(fence, 0);
    hri_release(fence);
    if (timeout == HR_FOREVER) hri_reaper_collect();
    return hri_end_wait(event->device, HR_OK);
}

static hr_status sync_fence(hri_fence *fence, void *wait) {
    return hri_wait_result(hri_fence_sync(fence, hri_wait_remaining(wait)));
}

hr_status hr_buffer_sync(hr_buffer *buffer, uint64_t timeout) {
    HRI_REQUIRE(buffer);
    hri_allocation *allocation = buffer->allocation;
    hri_wait wait = hri_wait_begin(timeout);
    if (allocation->ready) HRI_TRY(sync_fence(allocation->ready, &wait));
    if (!allocation->resource && allocation->stream &&
        allocation->place.memory != HR_MEMORY_PAGEABLE)
        HRI_TRY(hr_stream_sync(allocation->stream, hri_wait_remaining(&wait)));
    HRI_TRY(hri_claims_settle_all(allocation));
    const hr_status status = hri_usage_visit(&allocation->usage, NULL, sync_fence, &wait);
    if (hri_checks() && hri_has_ended(status)) hri_race_hand_over(buffer, NULL);
    return allocation->place.device ? hri_end_wait(allocation->place.device, status) : status;
}

hr_status hr_device_sync(hr_device *device, uint64_t timeout) {
    HRI_REQUIRE(device);
    HRI_TRY(hri_refuse_open_captures(device));
    const uint64_t tick = hri_race_tick();
    HRI_VECTOR(hri_point) ends = {0};
    hri_take(&device->timeline_lock);
    HRI_EACH(hri_timeline, each, &device->timelines, link) {
        const hri_point end = {each->progress, each->submitted};
        if (!hri_point_is_done(end) && HRI_PUSH(&ends, end) == HR_OK) hri_retain(end.of);
    }
    hri_drop(&device->timeline_lock);
    hr_status status = hri_batches_send(device, NULL);
    if (status == HR_OK) status = HRI_CALL(device, device->sync, timeout);
    for (size_t i = 0; i < ends.count; i++) {
        if (status == HR_OK) hri_note_done(ends.items[i], NULL);
        hri_release(ends.items[i].of);
    }
    free(ends.items);
    if (status == HR_ERROR_DEVICE) device->told_fault = HRI_FAULT_ENDED;
    if (hri_checks() && hri_has_ended(status)) hri_race_reach_device(device, tick);
    HRI_TRY(hri_end_wait(device, hri_wait_result(status)));
    if (timeout == HR_FOREVER) hri_reaper_collect();
    return HR_OK;
}

static const char *const limit_names[] = {[HR_LIMIT_STACK_SIZE] = "stack_size",
                                          [HR_LIMIT_PRINTF_SIZE] = "printf_size",
                                          [HR_LIMIT_HEAP_SIZE] = "heap_size"};

hr_status hr_device_get_limit(hr_device *device, hr_limit limit, size_t *bytes) {
    HRI_REQUIRE(device);
    HRI_REQUIRE(bytes);
    if ((size_t)limit >= HRI_COUNT(limit_names))
        return hri_fail(HR_ERROR_INVALID, "%d is no hr_limit", (int)limit);
    return HRI_CALL(device, device->get_limit, limit, bytes);
}

hr_status hr_device_set_limit(hr_device *device, hr_limit limit, size_t bytes) {
    enum { LARGEST_STACK = 512 << 10 };
    size_t now;
    HRI_TRY(hr_device_get_limit(device, limit, &now));
    if (bytes == now) return HR_OK;
    if (limit == HR_LIMIT_STACK_SIZE && bytes > LARGEST_STACK)
        return hri_fail(HR_ERROR_INVALID,
                        "stack_size is for each thread, and at most %d bytes, not %zu",
                        LARGEST_STACK, bytes);
    /* The driver would wait too, but beyond the reach of an interrupt, and breaking any capture. */
    hr_status status = hr_device_sync(device, HR_FOREVER);
    if (status == HR_OK) status = HRI_CALL(device, device->set_limit, limit, bytes);
    return status == HR_OK
               ? HR_OK
               : hri_fail_within(status, "setting %s to %zu bytes", limit_names[limit], bytes);
}

hr_status hri_sync_unless_captured(hr_stream *stream) {
    bool is_capturing = false;
    HRI_TRY(hr_stream_is_capturing(stream, &is_capturing));
    return is_capturing ? HR_OK : hr_stream_sync(stream, HR_FOREVER);
}

#include <headrace/event.h>

#include "base/alloc.h"
#include "base/wait.h"
#include "core/device/share.h"
#include "core/order/event.h"
#include "core/order/order.h"
#include <headrace/check.h>

static void destroy(void *self) {
    hr_event *event = self;
    hri_share_destroy(event->share);
    if (event->native) event->device->backend.event->destroy(event->device->handle, event->native);
    hri_mark_release(event->mark);
    free(event);
}

hr_event *hri_event_new(hr_device *device, uint32_t flags) {
    hr_event *event = HRI_NEW(hr_event);
    if (!event) return NULL;
    hri_object_init(event, destroy);
    event->lock.rank = HRI_RANK_EVENT;
    event->device = device;
    event->flags = flags;
    return event;
}

static hr_status make_shared(hr_event *event) {
    hri_share model = {.detail = event->flags, .device = event->device, .object = event};
    void *native = NULL;
    if (event->flags & HR_EVENT_TIMING)
        return hri_fail(HR_ERROR_INVALID,
                        "an event that processes share cannot be timed; use a second event");
    HRI_TRY(HRI_CALL(event->device, ipc->create_event, &model.handle, &native));
    event->native = native;
    return hri_share_create(&model, &event->share);
}

hr_status hri_event_refuse_shared(const hr_event *event) {
    if (!event->share) return HR_OK;
    return hri_fail(HR_ERROR_STATE, "a graph cannot hold an event that processes share; record it, "
                                    "or wait for it, on the stream that launches the graph");
}

hr_status hr_event_create(hr_device *device, const hr_event_options *given, hr_event **created) {
    HRI_REQUIRE(device);
    HRI_REQUIRE(created);
    hr_event_options options;
    HRI_TRY(hri_check_process());
    HRI_TRY(hri_read_options(&options, sizeof options, given, "hr_event_options"));
    if (options.flags & ~(uint32_t)(HR_EVENT_TIMING | HR_EVENT_BLOCKING_SYNC | HR_EVENT_IPC))
        return hri_fail(HR_ERROR_INVALID, "0x%x is not a set of HR_EVENT_ flags", options.flags);
    hr_event *event = hri_event_new(device, options.flags);
    if (!event) return HR_ERROR_OUT_OF_MEMORY;
    const hr_status status =
        options.flags & HR_EVENT_IPC
            ? make_shared(event)
            : HRI_CALL(device, event->create, options.flags & HR_EVENT_TIMING, &event->native);
    if (status == HR_OK)
        *created = event;
    else
        hri_release(event);
    return status;
}

hr_event *hr_event_retain(hr_event *event) {
    return hri_retain(event);
}

void hr_event_release(hr_event *event) {
    hri_release(event);
}

void *hr_event_native(const hr_event *event) {
    ((hr_event *)event)->is_exposed = true;
    return event->native;
}

hr_device *hr_event_device(const hr_event *event) {
    return event->device;
}

uint32_t hr_event_flags(const hr_event *event) {
    return event->flags;
}

static hr_status submit_event(hr_stream *stream, int kind, void *native) {
    return hri_submit(stream, &(hri_command){.op = {kind, .event = native}});
}

/* Swaps `mark` with the event's if it succeeds. With `by_node`, a graph has done the recording. */
static hr_status record_locked(hr_event *event, hr_stream *stream, uint64_t capture,
                               const hri_moment *by_node, hri_mark *mark) {
    /* An interrupt from the GPU would count in the time. */
    const bool may_sleep = event->flags != HR_EVENT_TIMING;
    if (capture) HRI_TRY(hri_event_refuse_shared(event));
    if (!capture && !event->share) HRI_TRY(hri_mark_record(stream, may_sleep, mark));
    if (by_node) {
        hri_release(mark->moment.before);
        mark->moment = *by_node;
        hri_retain(by_node->before);
    } else {
        HRI_TRY(submit_event(stream, HR_NODE_RECORD, event->native));
    }
    /* The check cannot see how another process passes the order on. */
    if (event->share && hri_checks()) hri_race_give_up(stream);
    const hri_mark previous = event->mark;
    event->mark = *mark;
    *mark = previous;
    event->records++;
    event->is_expected = false;
    event->is_before_mark = by_node != NULL;
    event->is_captured = capture != 0;
    event->capture = capture;
    atomic_store_explicit(&event->is_recorded, true, memory_order_relaxed);
    return HR_OK;
}

static hr_status record(hr_event *event, hr_stream *stream, const hri_moment *by_node) {
    uint64_t capture = 0;
    hri_mark mark = {0};
    HRI_TRY(hri_stream_capture(stream, &capture));
    hri_take(&event->lock);
    const hr_status status = record_locked(event, stream, capture, by_node, &mark);
    hri_drop(&event->lock);
    hri_mark_release(mark);
    return status;
}

void hri_event_expect_record(hr_event *event) {
    hri_take(&event->lock);
    event->records++;
    event->is_expected = true;
    hri_drop(&event->lock);
}

hr_status hri_event_note_record(hr_event *event, hr_stream *stream, hri_moment moment) {
    return record(event, stream, &moment);
}

hr_status hr_event_record(hr_event *event, hr_stream *stream) {
    HRI_REQUIRE(event);
    HRI_REQUIRE(stream);
    if (event->device != stream->device)
        return hri_fail(HR_ERROR_INVALID, "an event of %s cannot be recorded on a stream of %s",
                        event->device->label, stream->device->label);
    return record(event, stream, NULL);
}

static hr_status check_timed(hr_event *event) {
    if (!(event->flags & HR_EVENT_TIMING))
        return hri_fail(HR_ERROR_STATE, "both events must be created with timing enabled");
    if (!atomic_load_explicit(&event->is_recorded, memory_order_relaxed))
        return hri_fail(HR_ERROR_STATE, "both events must be recorded before they are timed");
    const hr_status status = hr_event_sync(event, 0);
    if (status != HR_ERROR_TIMEOUT) return status;
    return hri_fail(HR_ERROR_STATE,
                    "both events must be done before they are timed; sync the later");
}

hr_status hr_event_elapsed(hr_event *start, hr_event *end, double *milliseconds) {
    HRI_REQUIRE(start);
    HRI_REQUIRE(end);
    HRI_REQUIRE(milliseconds);
    if (start->device != end->device)
        return hri_fail(HR_ERROR_INVALID, "events of %s and of %s have no common clock",
                        start->device->label, end->device->label);
    HRI_TRY(check_timed(start));
    HRI_TRY(check_timed(end));
    return HRI_CALL(start->device, event->elapsed, start->native, end->native, milliseconds);
}

/* `timeline` is NULL in a capture. */
static hr_status wait_locked(hr_stream *stream, hri_timeline *timeline, hr_event *event) {
    HRI_TRY(submit_event(stream, HR_NODE_WAIT, event->native));
    if (timeline && event->mark.fence && !event->is_before_mark && !event->is_exposed &&
        !event->is_expected)
        hri_timeline_learn(timeline, event->mark.fence);
    return HR_OK;
}

hr_status hr_stream_wait_event(hr_stream *stream, hr_event *event) {
    HRI_REQUIRE(stream);
    HRI_REQUIRE(event);
    if (!hri_same_kind(stream->device, event->device)) return hr_event_sync(event, HR_FOREVER);
    uint64_t capture = 0;
    HRI_TRY(hri_stream_capture(stream, &capture));
    if (capture) HRI_TRY(hri_event_refuse_shared(event));
    /* The driver would refuse it too, and break the capture. */
    if (capture && event->is_recorded && event->capture != capture)
        return hri_fail(HR_ERROR_STATE,
                        "a stream that is capturing a graph can wait only for an event recorded in "
                        "the same capture; wait before it begins, or add a wait node");
    if (!capture && event->capture) HRI_TRY(hri_stream_cover(stream));
    hri_timeline *timeline = NULL;
    if (!capture && !event->capture) HRI_TRY(hri_stream_timeline(stream, &timeline));
    HRI_TRY(HRI_LOCKED(&event->lock, wait_locked(stream, timeline, event)));
    if (hri_checks()) hri_race_follow(stream, hri_event_moment(event));
    return HR_OK;
}

/* `timeline` is NULL in a capture. */
static hr_status record_end(hr_stream *stream, hri_timeline *timeline, hri_fence *fence) {
    if (!timeline) return submit_event(stream, HR_NODE_RECORD, fence->event);
    hri_take(&timeline->lock);
    const uint64_t serial = timeline->submitted;
    const hr_status status = submit_event(stream, HR_NODE_RECORD, fence->event);
    hri_timeline_label(timeline, fence, serial);
    hri_drop(&timeline->lock);
    return status;
}

hr_status hr_stream_wait_stream(hr_stream *stream, hr_stream *other) {
    HRI_REQUIRE(stream);
    HRI_REQUIRE(other);
    hri_fence *fence;
    hri_timeline *timeline = NULL;
    bool is_captured;
    if (hri_stream_is(stream, other->device, other->native)) return HR_OK;
    HRI_TRY(hri_prepare_wait(stream, other, &is_captured));
    if (!is_captured) HRI_TRY(hri_stream_timeline(other, &timeline));
    HRI_TRY(hri_fence_take(other->device, false, &fence));
    hr_status status = record_end(other, timeline, fence);
    if (status == HR_OK)
        status = hri_same_kind(stream->device, other->device)
                     ? submit_event(stream, HR_NODE_WAIT, fence->event)
                     : hri_fence_sync(fence, HR_FOREVER);
    if (status == HR_OK && !is_captured && hri_stream_timeline(stream, &timeline) == HR_OK)
        hri_timeline_learn(timeline, fence);
    hri_release(fence);
    if (hri_checks() && status == HR_OK) hri_race_wait(stream, other);
    return status;
}

static hr_status use_native(hr_stream *stream, int kind, void *event) {
    HRI_REQUIRE(stream);
    HRI_REQUIRE(event);
    if (stream->device->is_cpu)
        return hri_fail(HR_ERROR_INVALID, "a stream of the CPU device takes no event of a GPU's");
    hr_check_lend_stream(stream);
    return hri_submit(stream, &(hri_command){.op = {kind, .event = event}});
}

hr_status hr_stream_wait_native_event(hr_stream *stream, void *event) {
    return use_native(stream, HR_NODE_WAIT, event);
}

hr_status hr_stream_record_native_event(hr_stream *stream, void *event) {
    return use_native(stream, HR_NODE_RECORD, event);
}

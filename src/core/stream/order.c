/* Making one stream wait for another. */
#include <headrace/event.h>

#include "core/stream/stream.h"

static hr_status wait_for(hr_stream *later, hr_stream *earlier) {
    hri_fence *fence;
    HRI_TRY(hri_fence_record(earlier->device, earlier->native, &fence));
    const hr_status status = hri_fence_hold_up(fence, later->device, later->native);
    hri_release(fence);
    if (hri_checks() && status == HR_OK) hri_race_wait(later, earlier);
    return status;
}

static hr_status captures_of(hr_stream *a, hr_stream *b, uint64_t captures[2]) {
    HRI_TRY(hri_stream_capture(a, &captures[0]));
    return hri_stream_capture(b, &captures[1]);
}

hr_status hri_stream_cover(hr_stream *stream) {
    hri_fence *fence = NULL;
    if (stream->timeline)
        HRI_TRY(hri_timeline_fence(stream->timeline, stream->timeline->submitted, &fence));
    hri_release(fence);
    return HR_OK;
}

/* Waiting for a capturing stream draws `stream` into its capture. */
static hr_status join_capture(hr_stream *stream, hr_stream *capturing) {
    if (stream->native == HR_STREAM_LEGACY || stream->device->is_cpu != capturing->device->is_cpu)
        return hri_fail(
            HR_ERROR_STATE,
            "the other stream is capturing a graph, which this stream cannot join: it is "
            "the default stream, or of another kind of device; name a stream that can");
    HRI_TRY(hri_stream_cover(stream));
    return wait_for(stream, capturing);
}

hr_status hri_stream_follow(hr_stream *stream, hr_stream *producer) {
    uint64_t captures[2] = {0};
    if (hri_stream_is(stream, producer->device, producer->native)) return HR_OK;
    HRI_TRY(captures_of(stream, producer, captures));
    if (captures[1] == HRI_CAPTURE_BLOCKED) return HR_OK;
    if (captures[0] == captures[1]) return wait_for(stream, producer);
    return captures[0] ? HR_OK : join_capture(stream, producer);
}

hr_status hri_stream_lead(hr_stream *stream, hr_stream *producer) {
    uint64_t captures[2] = {0};
    if (hri_stream_is(stream, producer->device, producer->native)) return HR_OK;
    HRI_TRY(captures_of(stream, producer, captures));
    if (captures[0] != captures[1] || captures[0] == HRI_CAPTURE_BLOCKED) return HR_OK;
    return wait_for(producer, stream);
}

hr_status hr_stream_wait_stream(hr_stream *stream, hr_stream *other) {
    HRI_REQUIRE(stream);
    HRI_REQUIRE(other);
    uint64_t captures[2] = {0};
    if (hri_stream_is(stream, other->device, other->native)) return HR_OK;
    HRI_TRY(captures_of(stream, other, captures));
    if (captures[0] == captures[1]) return wait_for(stream, other);
    if (!captures[0] && captures[1] != HRI_CAPTURE_BLOCKED) return join_capture(stream, other);
    return hri_fail(HR_ERROR_STATE, "a stream that is capturing a graph can wait only for a stream "
                                    "in the same capture; wait before the capture begins");
}

hr_status hr_stream_wait_event(hr_stream *stream, hr_event *event) {
    HRI_REQUIRE(stream);
    HRI_REQUIRE(event);
    if (stream->device->is_cpu != event->device->is_cpu) return hr_event_sync(event, HR_FOREVER);
    uint64_t capture = 0;
    HRI_TRY(hri_stream_capture(stream, &capture));
    if (capture) HRI_TRY(hri_event_refuse_shared(event));
    /* The driver would refuse it too, and break the capture. */
    if (capture && event->is_recorded && event->capture != capture)
        return hri_fail(HR_ERROR_STATE,
                        "a stream that is capturing a graph can wait only for an event recorded in "
                        "the same capture; wait before it begins, or add a wait node");
    if (!capture && event->capture) HRI_TRY(hri_stream_cover(stream));
    const hri_command command = {HRI_COMMAND_WAIT, .event = event->native};
    HRI_TRY(HRI_CALL(stream->device, stream->submit, stream->native, &command));
    if (hri_checks()) hri_race_wait_event(stream, event);
    return HR_OK;
}

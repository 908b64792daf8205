/* Making one stream wait for another. */
#include <headrace/event.h>

#include "core/order/order.h"
#include "core/race/race.h"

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
static hr_status prepare_to_join(hr_stream *stream, hr_stream *capturing) {
    if (stream->native == HR_STREAM_LEGACY || !hri_same_kind(stream->device, capturing->device))
        return hri_fail(
            HR_ERROR_STATE,
            "the other stream is capturing a graph, which this stream cannot join: it is "
            "the default stream, or of another kind of device; name a stream that can");
    return hri_stream_cover(stream);
}

hr_status hri_stream_follow(hr_stream *stream, hr_stream *producer) {
    uint64_t captures[2] = {0};
    if (hri_stream_is(stream, producer->device, producer->native)) return HR_OK;
    HRI_TRY(captures_of(stream, producer, captures));
    if (captures[1] == HRI_CAPTURE_BLOCKED) return HR_OK;
    if (captures[0] == captures[1]) return wait_for(stream, producer);
    if (captures[0]) return HR_OK;
    HRI_TRY(prepare_to_join(stream, producer));
    return wait_for(stream, producer);
}

hr_status hri_stream_lead(hr_stream *stream, hr_stream *producer) {
    uint64_t captures[2] = {0};
    if (hri_stream_is(stream, producer->device, producer->native)) return HR_OK;
    HRI_TRY(captures_of(stream, producer, captures));
    if (captures[0] != captures[1] || captures[0] == HRI_CAPTURE_BLOCKED) return HR_OK;
    return wait_for(producer, stream);
}

hr_status hri_prepare_wait(hr_stream *stream, hr_stream *other, bool *is_captured) {
    uint64_t captures[2] = {0};
    HRI_TRY(captures_of(stream, other, captures));
    *is_captured = captures[1] != 0;
    if (captures[0] == captures[1]) return HR_OK;
    if (!captures[0] && captures[1] != HRI_CAPTURE_BLOCKED) return prepare_to_join(stream, other);
    return hri_fail(HR_ERROR_STATE, "a stream that is capturing a graph can wait only for a stream "
                                    "in the same capture; wait before the capture begins");
}

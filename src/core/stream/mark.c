#include "core/stream/mark.h"

#include "core/stream/stream.h"

hr_status hri_mark_record(hr_stream *stream, hri_mark *mark) {
    hri_timeline *timeline;
    hri_fence *fence;
    HRI_TRY(hri_stream_timeline(stream, &timeline));
    pthread_mutex_lock(&timeline->lock);
    const uint64_t serial = hri_timeline_advance(timeline);
    const hr_status status = hri_fence_record(stream->device, stream->native, &fence);
    pthread_mutex_unlock(&timeline->lock);
    HRI_TRY(status);
    fence->serial = serial;
    *mark = (hri_mark){hri_retain(timeline), fence,
                       hri_checks() ? hri_race_now(stream) : (hri_moment){0}};
    return HR_OK;
}

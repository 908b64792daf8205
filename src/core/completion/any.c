/* Waiting for the first of several streams. */
#include <headrace/completion.h>

#include "base/wait.h"
#include "core/stream/stream.h"

static hr_status first_of(hr_completion_queue *queue, hr_stream *const *streams, size_t count,
                          uint64_t timeout, size_t *index) {
    hr_completion first;
    size_t taken;
    hr_completion_queue_set_polled(queue, true);
    for (size_t i = 0; i < count; i++)
        HRI_TRY(hr_completion_queue_add_stream(queue, streams[i], i));
    HRI_TRY(hr_completion_queue_take(queue, timeout, &first, 1, &taken));
    if (!taken) return hri_wait_result(HR_ERROR_TIMEOUT);
    *index = first.tag;
    /* A sync ends a fault of the CPU device, and is quick, as the work behind one is skipped. */
    if (first.status != HR_OK) HRI_TRY(hr_stream_sync(streams[*index], HR_FOREVER));
    return first.status;
}

hr_status hr_stream_sync_any(hr_stream *const *streams, size_t count, uint64_t timeout,
                             size_t *index) {
    HRI_REQUIRE(streams);
    HRI_REQUIRE(index);
    if (!count) return hri_fail(HR_ERROR_INVALID, "there must be a stream to wait for");
    for (size_t i = 0; i < count; i++) {
        HRI_REQUIRE(streams[i]);
        HRI_TRY(hri_stream_refuse_capture(streams[i], "waiting for a stream"));
    }
    for (size_t i = 0; i < count; i++) {
        const hr_status status = hr_stream_sync(streams[i], 0);
        if (status == HR_ERROR_TIMEOUT) continue;
        *index = i;
        return status;
    }
    if (!timeout) return HR_ERROR_TIMEOUT;
    hr_completion_queue *queue;
    HRI_TRY(hr_completion_queue_create(&queue));
    const hr_status status = first_of(queue, streams, count, timeout, index);
    hr_completion_queue_release(queue);
    return status;
}

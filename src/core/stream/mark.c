#include "core/stream/mark.h"

#include "core/stream/stream.h"

/* A sleepable fence has the GPU raise an interrupt, and takes room in the stream's queue. So they
 * are rationed: in the process by time, and behind one piece of work by number. */
#define RATION_TIME (100 * HRI_MICROSECOND)
enum { LARGEST_BURST = 64, MOST_IDLE_MARKS = 16 };

static bool take_ration(void) {
    static _Atomic uint64_t paid_until;
    const uint64_t now = hri_now(), paid = atomic_load_explicit(&paid_until, memory_order_relaxed);
    if (paid > now + LARGEST_BURST * RATION_TIME) return false;
    atomic_store_explicit(&paid_until, (paid > now ? paid : now) + RATION_TIME,
                          memory_order_relaxed);
    return true;
}

static bool is_one_of_few(hri_timeline *timeline, uint64_t serial) {
    if (serial != timeline->last_mark + 1 || hri_timeline_has_passed(timeline, timeline->last_mark))
        timeline->idle_marks = 0;
    timeline->last_mark = serial;
    return timeline->idle_marks++ < MOST_IDLE_MARKS;
}

hr_status hri_mark_record(hr_stream *stream, bool may_sleep, hri_mark *mark) {
    hri_timeline *timeline;
    hri_fence *fence;
    HRI_TRY(hri_stream_timeline(stream, &timeline));
    pthread_mutex_lock(&timeline->lock);
    const uint64_t serial = hri_timeline_advance(timeline);
    const bool sleeps = is_one_of_few(timeline, serial) && may_sleep && take_ration();
    const hr_status status = (sleeps ? hri_fence_record_sleepable
                                     : hri_fence_record)(stream->device, stream->native, &fence);
    pthread_mutex_unlock(&timeline->lock);
    HRI_TRY(status);
    fence->serial = serial;
    *mark = (hri_mark){hri_retain(timeline), fence,
                       hri_checks() ? hri_race_now(stream) : (hri_moment){0}};
    return HR_OK;
}

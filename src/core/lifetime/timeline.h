/* Timelines: how far a stream's work has come.
 *
 * Each submission takes the next serial number. Nothing else happens on the way of a launch: an
 * event is recorded only when someone must wait for a serial. A borrowed stream may be gone by
 * then, so it records one with each submission. A timeline outlives its stream. */
#ifndef HRI_CORE_TIMELINE_H
#define HRI_CORE_TIMELINE_H

#include <headrace/stream.h>

#include "base/alloc.h"
#include "base/lock.h"
#include "base/object.h"
#include "base/os.h"
#include "core/device/device.h"
#include "core/lifetime/fence.h"
#include "core/lifetime/retiree.h"

enum { HRI_LAUNCH_SLOTS = 64 };

/* Counted. */
typedef struct hri_timeline {
    hri_object object;
    hr_device *device;
    _Atomic uint64_t submitted;
    hri_progress *progress;
    _Atomic uint64_t next_pause; /* the serial at which hri_timeline_pace next looks */
    atomic_bool is_stamping;
    atomic_bool ends_loosely; /* its last kernel may end before the one that it overlaps */
    atomic_bool is_closed;    /* nothing more will be submitted */

    hri_lock lock;
    void *native; /* the stream, if it is ours and alive; the timeline destroys it */
    hri_fence *latest;
    HRI_VECTOR(hri_fence *) checkpoints; /* held, the oldest first */
    hri_past *past;                      /* of its end */
    hri_link link;                       /* among the device's */
    hri_retiree retiree;

    /* The last launch of each kernel, for faults.h. Kernels that share a slot hide each other. */
    struct {
        const struct hri_label *_Atomic label;
        _Atomic uint64_t serial;
    } launches[HRI_LAUNCH_SLOTS];
} hri_timeline;

/* Whether the thread is in a pass of the reaper, and so acts for no caller. */
extern _Thread_local bool hri_is_reaping;

/* The capture that a stream of ours is in. To the reaper, the legacy stream is always blocked. */
static inline hr_status hri_timeline_capture(const hri_timeline *timeline, uint64_t *capture) {
    *capture = HRI_CAPTURE_BLOCKED;
    if (timeline->native == HR_STREAM_LEGACY && hri_is_reaping) return HR_OK;
    return HRI_CALL(timeline->device, stream->capture, timeline->native, capture);
}

/* `native` is NULL for a borrowed stream. */
hr_status hri_timeline_create(hr_device *device, void *native, hri_timeline **timeline);

/* That of the legacy stream. It is never released. */
hri_timeline *hri_default_timeline(hr_device *device);

/* Records a fence at the end for those who still hold the timeline, and then destroys the stream.
 */
hr_status hri_timeline_end(hri_timeline *timeline);

/* Counts work that has just been queued, and stores its serial in each of `stamps`. One short lock
 * around plain stores costs less than an atomic maximum for each. */
static inline uint64_t hri_timeline_stamp(hri_timeline *timeline, _Atomic uint64_t *const *stamps,
                                          size_t count) {
    while (
        HRI_UNLIKELY(atomic_exchange_explicit(&timeline->is_stamping, true, memory_order_acquire)))
        hri_sleep(0);
    const uint64_t serial = atomic_load_explicit(&timeline->submitted, memory_order_relaxed) + 1;
    atomic_store_explicit(&timeline->submitted, serial, memory_order_release);
    for (size_t i = 0; i < count; i++)
        atomic_store_explicit(stamps[i], serial, memory_order_release);
    /* A full barrier, so that the submitter then sees if another stream has looked at its uses. */
    (void)atomic_exchange(&timeline->is_stamping, false);
    return serial;
}

static inline uint64_t hri_timeline_advance(hri_timeline *timeline) {
    return hri_timeline_stamp(timeline, NULL, 0);
}

/* The same for a borrowed stream. If no event can be recorded, it waits for the work instead. */
uint64_t hri_timeline_advance_borrowed(hri_timeline *timeline, void *native);

static inline bool hri_timeline_has_passed(const hri_timeline *timeline, uint64_t serial) {
    return hri_point_is_done((hri_point){timeline->progress, serial});
}

/* Whether the timeline's next work comes after `point` with no further wait. */
bool hri_timeline_follows(hri_timeline *timeline, hri_point point);

/* The stream has just been made to wait for a fence, outside any capture. */
void hri_timeline_learn(hri_timeline *timeline, const hri_fence *fence);

/* Says which point a fence marks. Needs the timeline's lock, under which it was recorded. */
void hri_timeline_label(hri_timeline *timeline, hri_fence *fence, uint64_t serial);

hr_status hri_timeline_pause(hri_timeline *timeline);

/* Before work is queued: waits, within an interrupt's reach, while the device's queue is nearly
 * full. The stream must not be capturing. */
static inline hr_status hri_timeline_pace(hri_timeline *timeline) {
    if (HRI_LIKELY(atomic_load_explicit(&timeline->submitted, memory_order_relaxed) <
                   atomic_load_explicit(&timeline->next_pause, memory_order_relaxed)))
        return HR_OK;
    return hri_timeline_pause(timeline);
}

/* Keeps a fence at the stream's end, so that a wait for the work so far does not cover later work
 * too. The stream must not be capturing. */
hr_status hri_timeline_checkpoint(hri_timeline *timeline);

/* A reference to a fence that follows `serial`, or NULL if that is known to be done.
 * HR_ERROR_STATE while the stream is capturing, as an event would be captured too. */
hr_status hri_timeline_fence(hri_timeline *timeline, uint64_t serial, hri_fence **fence);

/* Whether all of our work on a GPU, and anyone's on its default stream, is over. Does not block. */
bool hri_device_looks_idle(hr_device *device);

#endif

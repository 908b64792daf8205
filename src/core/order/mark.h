/* A mark: a point in a stream's work that outlasts the stream, and never moves. */
#ifndef HRI_CORE_MARK_H
#define HRI_CORE_MARK_H

#include "core/lifetime/timeline.h"
#include "core/race/race.h"

/* It holds both, or neither. The marks of a timeline are reached in the order of their serials. */
typedef struct hri_mark {
    hri_timeline *timeline;
    hri_fence *fence;
    hri_moment moment; /* for the race check */
} hri_mark;

/* Marks all that the stream holds, others' work too. The stream must not be capturing. With
 * `may_sleep` the fence is a sleepable one, unless many are wanted at once. */
hr_status hri_mark_record(hr_stream *stream, bool may_sleep, hri_mark *mark);

static inline hri_mark hri_mark_retain(hri_mark mark) {
    hri_retain(mark.moment.before);
    return (hri_mark){hri_retain(mark.timeline), hri_retain(mark.fence), mark.moment};
}

static inline void hri_mark_release(hri_mark mark) {
    hri_release(mark.moment.before);
    hri_release(mark.fence);
    hri_release(mark.timeline);
}

#endif

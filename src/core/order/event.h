/* Events. */
#ifndef HRI_CORE_ORDER_EVENT_H
#define HRI_CORE_ORDER_EVENT_H

#include "core/order/mark.h"
#include <headrace/event.h>

struct hr_event {
    hri_object object;
    hr_device *device;
    void *native;
    uint32_t flags;
    atomic_bool is_recorded;
    atomic_bool is_exposed;  /* others have its handle, and may record it unseen */
    struct hri_share *share; /* if processes share it; it then has no mark */

    /* The next record moves the native event. So each record also makes a mark, which stays. */
    hri_lock lock;
    uint64_t records;
    hri_mark mark;
    bool is_before_mark;      /* a graph records it, and the mark follows the whole launch */
    bool is_expected;         /* a graph that records it has been launched since the mark */
    bool is_captured;         /* and so has no mark */
    _Atomic uint64_t capture; /* which one */
};

/* An event with no native one yet; or NULL. */
hr_event *hri_event_new(hr_device *device, uint32_t flags);

/* A graph that records the event is about to be launched, and has just been on `stream`.
 * `moment` is what the race check takes the record to cover. */
void hri_event_expect_record(hr_event *event);
hr_status hri_event_note_record(hr_event *event, hr_stream *stream, hri_moment moment);

/* Refuses, for a graph, an event that processes share. */
hr_status hri_event_refuse_shared(const hr_event *event);

/* What the race check takes the last record to cover. The caller releases `before`. */
static inline hri_moment hri_event_moment(hr_event *event) {
    if (hri_is_forked) return (hri_moment){0};
    hri_take(&event->lock);
    const hri_moment moment = event->mark.moment;
    hri_retain(moment.before);
    hri_drop(&event->lock);
    return moment;
}

#endif

/* A set of waits, which finds those that are done by polling the oldest of each stream. Its owner
 * locks it. Only adding allocates. */
#ifndef HRI_CORE_WAITS_H
#define HRI_CORE_WAITS_H

#include <headrace/completion.h>

#include "base/alloc.h"
#include "core/order/event.h"
#include "core/stream/stream.h"

typedef struct hri_watch {
    uint64_t tag;
    hri_mark mark; /* empty for an event that Headrace has not recorded */

    /* Another library or a graph can record an event with no mark, so it is asked as well, unless
     * it has been recorded again. */
    hr_event *event; /* held; or NULL */
    uint64_t event_records;
    bool is_before_mark; /* as the event's: the mark counts only once it is recorded again */

    hr_status status;
    hri_error *error; /* NULL unless it failed, and there was memory to say why */
    uint64_t number;  /* of its addition */
    struct hri_watch *next, *children[2];
} hri_watch;

typedef struct hri_watch_list {
    hri_watch *first, *last;
} hri_watch_list;

/* The waits for one stream, as a skew heap, since events may be added in any order. */
typedef struct hri_stream_waits {
    hri_timeline *timeline;
    hri_watch *oldest;
} hri_stream_waits;

/* Zero is empty. */
typedef struct hri_waits {
    HRI_VECTOR(hri_stream_waits) streams;
    hri_watch_list unmarked; /* events, each of which is polled */
    hri_watch_list done;
    uint64_t added;
} hri_waits;

static inline bool hri_waits_are_pending(const hri_waits *waits) {
    return waits->streams.count || waits->unmarked.first;
}

/* Takes the watch if it succeeds. */
hr_status hri_waits_add(hri_waits *waits, hri_watch *watch);

/* Moves what is done to `done`, and tells whether there was any. */
bool hri_waits_poll(hri_waits *waits);

/* Whether `wake` will be called when a wait is done, so that there is no need to poll. */
bool hri_waits_sleep(hri_waits *waits, void (*wake)(void));

/* Removes a chain of up to `most` that are done, of which only the last may have failed. */
hri_watch *hri_waits_take(hri_waits *waits, size_t most);

void hri_waits_destroy(hri_waits *waits);

/* Tells the calling thread of a watch that is done, and frees it. */
hr_completion hri_watch_report(hri_watch *watch);

#endif

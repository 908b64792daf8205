/* What is known to come before a point in a stream's work, by the waits that the stream has made.
 *
 * Forgetting is always safe: it only costs a wait that was not needed. */
#ifndef HRI_CORE_LIFETIME_PAST_H
#define HRI_CORE_LIFETIME_PAST_H

#include "base/object.h"

/* How far a timeline is known to be done; the truth may be further on. Counted. It also names the
 * timeline, which it does not hold. */
typedef struct hri_progress {
    hri_object object;
    _Atomic uint64_t completed;

    /* The serial of a host function whose failure no one has heard of, or 0. From there on no point
     * counts as done, so that each stream that depends on one gets it into its past. */
    _Atomic uint64_t failed_at;
    size_t failures;
} hri_progress;

/* A timeline's work, up to a serial number. */
typedef struct hri_point {
    hri_progress *of;
    uint64_t serial;
} hri_point;

enum { HRI_MOST_POINTS = 64 };

/* Points of other timelines, which it holds. Counted, and immutable. NULL is empty. */
typedef struct hri_past {
    hri_object object;
    size_t count;
    hri_point points[];
} hri_past;

static inline void hri_atomic_raise(_Atomic uint64_t *value, uint64_t floor) {
    uint64_t seen = atomic_load_explicit(value, memory_order_relaxed);
    while (seen < floor && !atomic_compare_exchange_weak(value, &seen, floor)) {
    }
}

static inline bool hri_point_is_done(hri_point point) {
    return atomic_load_explicit(&point.of->completed, memory_order_acquire) >= point.serial &&
           point.serial <= atomic_load_explicit(&point.of->failed_at, memory_order_relaxed) - 1;
}

bool hri_past_has(const hri_past *past, hri_point point);

/* Replaces `*past` with one that also has `point` and all of `more`, if there is memory for it. */
void hri_past_extend(hri_past **past, hri_point point, const hri_past *more);

/* The host has seen a point done, and so all of its past. */
void hri_note_done(hri_point point, const hri_past *past);

#endif

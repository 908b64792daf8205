/* The last use of some memory or code on each stream. A launch only stores a serial number here, so
 * it counts no references and, after a stream's first, allocates nothing. */
#ifndef HRI_CORE_USAGE_H
#define HRI_CORE_USAGE_H

#include "base/alloc.h"
#include "base/lock.h"
#include "core/lifetime/timeline.h"

typedef struct hri_use {
    _Atomic(hri_timeline *) timeline; /* held; NULL in a free slot, and all after it */
    _Atomic uint64_t serial;
    atomic_bool is_open_ended; /* the stream may go on using it unseen, until it is released */
    hri_fence *fence;          /* once it is released: what the reaper polls */
} hri_use;

enum { HRI_USES_PER_BLOCK = 4 };

/* Slots never move, so finding one takes no lock. */
typedef struct hri_use_block {
    hri_use uses[HRI_USES_PER_BLOCK];
    _Atomic(struct hri_use_block *) next;
} hri_use_block;

typedef struct hri_usage {
    hri_use_block first;
    hri_lock lock; /* for adding a stream, and for reading one that is not the caller's */
    HRI_VECTOR(struct hri_shared_usage *) shared; /* held, under the lock */
} hri_usage;

/* The launches of a graph, which stand for a use of each of its buffers. Counted. The graph holds
 * those buffers until its launches are done, so only a wait for a live buffer looks at this. */
typedef struct hri_shared_usage {
    hri_object object;
    hri_usage usage;
    atomic_bool is_over;
} hri_shared_usage;

hr_status hri_shared_usage_create(hri_shared_usage **shared);
hr_status hri_usage_share(hri_usage *usage, hri_shared_usage *shared, bool *is_new);

/* Gives a new usage the uses that another has now. No stream may be added to that meanwhile. */
hr_status hri_usage_copy(hri_usage *usage, hri_usage *model);

/* `usage` must be zero. */
void hri_usage_init(hri_usage *usage);
void hri_usage_destroy(hri_usage *usage);

hri_use *hri_usage_search(hri_usage *usage, const hri_timeline *timeline);

static inline hri_use *hri_usage_find(hri_usage *usage, const hri_timeline *timeline) {
    hri_use *first = usage->first.uses;
    return HRI_LIKELY(atomic_load_explicit(&first->timeline, memory_order_acquire) == timeline)
               ? first
               : hri_usage_search(usage, timeline);
}

/* The slot of an open timeline, which it keeps for as long as it is open. */
hr_status hri_usage_add(hri_usage *usage, hri_timeline *timeline, hri_use **use);

/* Calls `visit` with a fence for each stream, other than `skipped`, that may have a use pending. */
hr_status hri_usage_visit(hri_usage *usage, const hri_timeline *skipped,
                          hr_status (*visit)(hri_fence *fence, void *data), void *data);

/* The calls below are for after the last release, when no one else can reach the usage. */

/* Makes each open-ended use cover all that its stream holds now. */
void hri_usage_seal(hri_usage *usage);

/* Whether all uses on streams other than `skipped` are known to be done. It asks no device. */
bool hri_usage_is_quiet(hri_usage *usage, const hri_timeline *skipped);

/* Whether all uses are done, or have failed. It asks the devices, and does not block. */
bool hri_usage_poll(hri_usage *usage);

#endif

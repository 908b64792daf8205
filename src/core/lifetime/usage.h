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
    _Atomic uint64_t whole[2]; /* of an allocation: the last read, and write, of all of it */
    struct hri_parts *parts;   /* and its other accesses; counted, or NULL */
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
    /* Of an allocation: a use whose stream has nothing to wait for, if one is known. */
    _Atomic(hri_use *) sole;
    hri_use_block first;
    hri_lock lock; /* for adding a stream, and for reading one that is not the caller's */
} hri_usage;

/* Gives a new usage the uses that another has now. No stream may be added to that meanwhile. */
hr_status hri_usage_copy(hri_usage *usage, hri_usage *model);

typedef struct hri_use_cursor {
    hri_use_block *block;
    int index;
} hri_use_cursor;

/* The next slot that is in use, or NULL. */
static inline hri_use *hri_next_use(hri_use_cursor *at) {
    if (at->index == HRI_USES_PER_BLOCK) *at = (hri_use_cursor){at->block->next, 0};
    hri_use *use = at->block ? &at->block->uses[at->index++] : NULL;
    return use && use->timeline ? use : NULL;
}

#define HRI_EACH_USE(use, usage)                                              \
    for (hri_use_cursor at = {&(usage)->first, 0}; at.block; at.block = NULL) \
        for (hri_use * use; ((use) = hri_next_use(&at));) /* NOLINT(bugprone-macro-parentheses) */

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

/* The same under the usage's lock; NULL if memory runs out. */
hri_use *hri_usage_claim(hri_usage *usage, hri_timeline *timeline);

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

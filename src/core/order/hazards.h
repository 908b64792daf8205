/* The rule of order: if two operations touch the same bytes and one writes, the later waits.
 *
 * Each use of an allocation, which is one stream's, has the serial numbers of its last read and its
 * last write of the whole, and a tree of its other accesses. A command looks at the other streams'
 * uses before it is queued, and notes its own afterwards. An allocation that is busy on one stream
 * alone needs neither look nor lock. */
#ifndef HRI_CORE_ORDER_HAZARDS_H
#define HRI_CORE_ORDER_HAZARDS_H

#include "core/buffer/buffer.h"
#include "core/race/access.h"

/* An access's mode: which exemptions it can claim. */
enum { HRI_BY_KERNEL = 1, HRI_AS_VOLATILE = 2, HRI_MODES = 4 };

/* One access, as it is checked or noted. */
typedef struct hri_touch {
    hri_footprint footprint;
    unsigned mode;
    bool is_written, waits;
} hri_touch;

hri_touch hri_touch_of(const hri_operand *operand, bool is_kernel);

/* Whether two accesses that overlap, one a write, must be ordered. `both` has the modes that they
 * share, and `racing` the bytes that kernels share on purpose. */
static inline bool hri_modes_conflict(uintptr_t both, const hri_access *racing,
                                      const hri_footprint *a, const hri_footprint *b) {
    return !(both & HRI_AS_VOLATILE) && (!(both & HRI_BY_KERNEL) || hri_meet_outside(racing, a, b));
}

/* An allocation's rarer state, under its usage's lock. */
typedef struct hri_sharing {
    hri_object object;
    hri_allocation *allocation;
    hri_access *racing;    /* the bytes that kernels share on purpose */
    hri_access *claims[2]; /* of graphs that read it, and that write it */
    size_t standing;       /* how many of those stand */
} hri_sharing;

static inline bool hri_has_races(hri_allocation *allocation) {
    return HRI_LOCKED(&allocation->usage.lock, allocation->sharing && allocation->sharing->racing);
}

/* Makes it on first use; NULL if memory runs out. */
hri_sharing *hri_sharing_of(hri_allocation *allocation);

/* The points that some work must wait for: the latest of each other stream. Zero is empty. */
typedef struct hri_needs {
    hri_timeline *waiter; /* NULL for the host */
    struct hri_need {
        hri_timeline *timeline; /* held */
        uint64_t serial;
    } first[8];
    size_t count;
    HRI_VECTOR(struct hri_need) more;
    bool may_spin; /* the work may wait, inside a kernel, for later work of another stream */
} hri_needs;

/* These two need the usage's lock. The first gives whether it found the allocation to be the
 * waiter's alone. */
hr_status hri_hazards_find(hri_allocation *allocation, const hri_touch *touch, hri_needs *needs,
                           bool *is_sole);
void hri_hazards_note(hri_allocation *allocation, hri_use *use, const hri_touch *touch,
                      uint64_t serial);

/* If `status` is HR_OK, makes the stream wait, or with NULL the host. It frees the needs anyway. */
hr_status hri_needs_meet(hri_needs *needs, hr_stream *stream, hr_status status);

/* Makes a stream wait for a fence, unless it follows that already. Accepts a NULL fence. */
hr_status hri_follow_fence(hr_stream *stream, hri_timeline *timeline, hri_fence *fence);

/* Whether an operand is of a sort that hri_use.whole can stand for. */
static inline bool hri_is_whole(const hri_operand *operand, const hri_allocation *allocation) {
    return operand->end - operand->begin == allocation->whole.size && !operand->has_gaps &&
           operand->ordering != HRI_ORDER_VOLATILE;
}

#endif

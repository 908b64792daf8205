/* Buffers, and the allocations behind them. */
#ifndef HRI_CORE_BUFFER_H
#define HRI_CORE_BUFFER_H

#include <headrace/buffer.h>

#include "core/lifetime/reaper.h"
#include "core/stream/stream.h"
#include "core/tensor/tensor.h"

/* A whole buffer, as it was allocated or wrapped. */
typedef struct hri_allocation {
    hr_buffer whole;
    hri_place place;
    hri_usage usage;       /* a launch reads only this far */
    hr_stream *stream;     /* held; may be NULL if it is wrapped */
    hr_resource *resource; /* held; NULL if it is wrapped */
    hr_owner owner;
    void (*reclaim)(struct hri_allocation *self); /* at the last release, if it is not wrapped */
    void *block;                                  /* the resource's own note */
    hri_fence *ready;                             /* follows a stream-ordered allocation */
    atomic_bool is_absent;                        /* graph memory that is not allocated now */
    hri_retiree retiree;
    hr_dtype dtype;              /* of a module's variable, where that is known */
    struct hri_share *share;     /* if processes share it */
    struct hri_history *history; /* the race check's; counted, or NULL */
} hri_allocation;

/* A new allocation of no memory yet, with one reference. */
hr_status hri_allocation_create(hr_stream *stream, hri_place place, hri_allocation **allocation);

/* Releases the owner and frees what is left of an allocation, once its memory is dealt with. */
void hri_allocation_free(void *allocation);

/* Makes a released allocation outlast all that its own stream holds, which may use it unseen. */
void hri_allocation_outlast_home(hri_allocation *allocation);

/* Calls `finish` once the uses of a released allocation are done. */
void hri_allocation_retire(hri_allocation *allocation, void (*finish)(void *allocation),
                           bool blocks);

hr_status hri_buffer_first_use(hr_buffer *buffer, hr_stream *stream, hri_timeline *timeline,
                               hri_use **use);

/* The slot in which to note a use of the buffer on a stream that is not capturing. */
static inline hr_status hri_buffer_use(hr_buffer *buffer, hr_stream *stream, hri_timeline *timeline,
                                       hri_use **use) {
    *use = hri_usage_find(&buffer->allocation->usage, timeline);
    return HRI_LIKELY(*use) ? HR_OK : hri_buffer_first_use(buffer, stream, timeline, use);
}

/* Makes a stream wait for the buffer's pending uses, except those on `skipped`, which may be NULL.
 */
hr_status hri_buffer_hold_up(hr_buffer *buffer, hr_stream *stream, const hr_stream *skipped);

#endif

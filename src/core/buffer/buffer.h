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
    struct hri_allocation *alias; /* held: the allocation that this wraps a part of; or NULL */
    atomic_bool is_lent;          /* it has borrowers */
    hri_usage usage;              /* a launch reads only this far */
    hr_stream *stream;            /* held; may be NULL if it is wrapped */
    hr_resource *resource;        /* held; NULL if it is wrapped */
    hr_owner owner;
    void (*reclaim)(struct hri_allocation *self); /* at the last release, if it is not wrapped */
    void *block;                                  /* the resource's own note */
    hri_fence *ready;                             /* follows a stream-ordered allocation */
    atomic_bool is_absent;                        /* graph memory that is not allocated now */
    hri_retiree retiree;
    _Atomic uint64_t *peers;           /* the other GPUs that can use it, by their bits; or NULL */
    HRI_VECTOR(hr_stream *) consumers; /* held: borrowed streams that may use it unseen */
    HRI_VECTOR(hr_stream *) borrowers; /* held: as order/loans.h describes */
    atomic_int exports, handovers;     /* that are live; and that no export has stood for */
    hri_link link;                     /* in the table of addresses */
    bool is_listed, is_indexed;        /* likewise */
    atomic_bool is_exported;
    bool is_asked_for;           /* a variable that the host has had; under its module's lock */
    hr_dtype dtype;              /* of a module's variable, where that is known */
    struct hri_share *share;     /* if processes share it */
    struct hri_sharing *sharing; /* graphs' claims, and the bytes that may race; counted, or NULL */
    struct hri_history *history; /* the race check's; counted, or NULL */
} hri_allocation;

/* A new allocation of no memory yet, with one reference. */
hr_status hri_allocation_create(hr_stream *stream, hri_place place, hri_allocation **allocation);

/* Releases the owner and frees what is left of an allocation, once its memory is dealt with. */
void hri_allocation_free(void *allocation);

/* Makes a released allocation outlast all that its own stream holds, which may use it unseen. */
void hri_allocation_outlast_home(hri_allocation *allocation);

/* Makes the allocation outlast all that a stream holds when it is released, unless the stream is
 * borrowed with no owner, and so may be gone by then. */
hr_status hri_allocation_outlast(hri_allocation *allocation, hr_stream *stream);

/* addresses.c: the table of live allocations. */

/* Lists an allocation whose memory is ours. */
void hri_addresses_add(hri_allocation *allocation);

/* Makes wrapped memory an alias of the allocation that has all of it. If there is none, and
 * `may_list`, lists it. */
void hri_addresses_add_wrapped(hri_allocation *allocation, bool may_list);
void hri_addresses_remove(hri_allocation *allocation);

/* A reference to the allocation that has all of these bytes; or NULL. */
hri_allocation *hri_addresses_find(uintptr_t begin, uintptr_t end);

/* No listed byte has ever lain outside these. */
extern _Atomic uintptr_t hri_lowest_address, hri_highest_address;

static inline bool hri_may_be_address(uint64_t word) {
    return word >= atomic_load_explicit(&hri_lowest_address, memory_order_relaxed) &&
           word <= atomic_load_explicit(&hri_highest_address, memory_order_relaxed);
}

/* While any live allocation has gone to another library, that library's arrays may be ours. */
extern atomic_size_t hri_exported_count;
void hri_note_exported(hr_buffer *buffer);

/* Refuses graph memory that is not allocated now. */
hr_status hri_check_present(const hri_allocation *allocation);

/* Calls `finish` once the uses of a released allocation are done. */
void hri_allocation_retire(hri_allocation *allocation, void (*finish)(void *allocation),
                           bool blocks);

#endif

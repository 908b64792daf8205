/* A resource, and the ways in which one can get its memory. */
#ifndef HRI_CORE_RESOURCE_H
#define HRI_CORE_RESOURCE_H

#include <headrace/resource.h>

#include "base/lock.h"
#include "core/buffer/buffer.h"
#include "core/order/order.h"

typedef struct hri_strategy {
    /* Sets the address of an allocation whose size, which is not 0, and stream are set. */
    hr_status (*allocate)(hr_resource *self, hri_allocation *allocation);

    /* Takes a released allocation's memory back, and frees the allocation. Does not block. */
    void (*reclaim)(hri_allocation *allocation);

    /* Waits for pending frees, and gives unused memory back. */
    hr_status (*trim)(hr_resource *self, size_t keep);

    /* Lets go of all that the resource has left. NULL if there is nothing. May block. */
    void (*close)(hr_resource *self);

    /* Whether new memory is ready only in the order of its stream. */
    bool needs_fence;
} hri_strategy;

extern const hri_strategy hri_pool_strategy, hri_cache_strategy, hri_plain_strategy,
    hri_ipc_strategy;

/* Size classes of the cache: four to each power of two. */
enum { HRI_SIZE_CLASSES = 4 * 64 };

enum { HRI_RECENT_BLOCKS = 16 };

typedef struct hri_recent_block {
    hr_stream *stream; /* held; NULL in an empty slot */
    void *address;
    size_t size;
} hri_recent_block;

struct hr_resource {
    hri_object object;
    const hri_strategy *strategy;
    hri_place place;
    hr_resource_options options;
    hr_resource_table table; /* a user's; its functions are NULL otherwise */
    hri_retiree retiree;

    void *pool;
    bool is_guest; /* the pool is the device's own, as it can make no more */
    _Atomic uint64_t peers;
    hri_usage frees; /* of the pool, on each stream */

    hri_lock lock;
    hr_memory_counts counts; /* unless a pool counts */
    hri_recent_block recent[HRI_RECENT_BLOCKS];
    struct hri_cached_block *cached[HRI_SIZE_CLASSES];
};

/* Adds to the counts, or refuses to pass the resource's limit. Both take the lock. */
hr_status hri_resource_count_in(hr_resource *resource, size_t size);
void hri_resource_count_out(hr_resource *resource, size_t used, size_t reserved);

hr_status hri_pool_count(hr_resource *resource, hr_memory_counts *counts);

hr_status hri_check_location(const hr_device *device, hr_location location);
/* Some systems, such as WSL 2, refuse every hint about managed memory. */
bool hri_takes_hints(hr_device *device);

#endif

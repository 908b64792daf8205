/* Pinned memory: a cache of it, and memory that is pinned where it is.
 *
 * The host may touch a new buffer at once, so a block comes back into the cache only when all work
 * on it is done. A pool of the driver's would hand it out earlier, in stream order. */
#include <errno.h>
#include <linux/mempolicy.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "core/memory/resource.h"

enum { SMALLEST_BLOCK = 4096, LARGEST_NUMA_NODE = 1023 };

typedef struct hri_cached_block {
    void *address;
    size_t size, size_class;
    struct hri_cached_block *next;
} block;

/* Rounds up by a quarter at most. */
static size_t classify(size_t *size) {
    const size_t below = (*size < SMALLEST_BLOCK ? SMALLEST_BLOCK : *size) - 1;
    const size_t shift = (size_t)(61 - __builtin_clzll(below));
    *size = ((below >> shift) + 1) << shift;
    return 4 * shift + (below >> shift) % 4;
}

static hr_status pin_on_node(hr_device *device, int node, size_t size, void **address) {
    unsigned long nodes[(LARGEST_NUMA_NODE + 1) / (8 * sizeof(unsigned long))] = {0};
    const int per_word = 8 * sizeof *nodes;
    if (node <= LARGEST_NUMA_NODE) nodes[node / per_word] = 1UL << (node % per_word);
    void *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return hri_fail(HR_ERROR_OUT_OF_MEMORY, "mmap: %s", strerror(errno));
    hr_status status;
    /* A kernel without NUMA has one node, and no such call. */
    if (syscall(SYS_mbind, mapped, size, MPOL_BIND, nodes, 8 * sizeof nodes + 1, 0) == 0 ||
        (errno == ENOSYS && node == 0))
        status = HRI_CALL(device, memory->pin, mapped, size);
    else
        status = hri_fail(HR_ERROR_INVALID, "memory cannot be placed on NUMA node %d: %s", node,
                          strerror(errno));
    if (status == HR_OK)
        *address = mapped;
    else
        munmap(mapped, size);
    return status;
}

static hr_status new_block(hr_resource *self, block *made) {
    hr_device *device = self->place.device;
    HRI_TRY(hri_resource_count_in(self, made->size));
    const hr_status status =
        self->options.location.kind
            ? pin_on_node(device, self->options.location.index, made->size, &made->address)
            : HRI_CALL(device, memory->allocate, HR_MEMORY_PINNED, made->size, &made->address);
    if (status != HR_OK) hri_resource_count_out(self, made->size, made->size);
    return status;
}

static void free_block(hr_resource *self, block *unused) {
    hr_device *device = self->place.device;
    if (self->options.location.kind) {
        device->backend.memory->unpin(device->handle, unused->address);
        munmap(unused->address, unused->size);
    } else {
        device->backend.memory->free(device->handle, HR_MEMORY_PINNED, unused->address);
    }
    free(unused);
}

static block *take_cached(hr_resource *self, size_t size_class) {
    hri_take(&self->lock);
    block *taken = self->cached[size_class];
    if (taken) {
        self->cached[size_class] = taken->next;
        self->counts.used += taken->size;
        if (self->counts.used > self->counts.used_peak) self->counts.used_peak = self->counts.used;
    }
    hri_drop(&self->lock);
    return taken;
}

static hr_status allocate(hr_resource *self, hri_allocation *allocation) {
    size_t size = allocation->whole.size;
    const size_t size_class = classify(&size);
    block *taken = take_cached(self, size_class);
    if (!taken) {
        /* Pinning is slow enough to be worth a look at what has just been finished with. */
        hri_reaper_collect();
        taken = take_cached(self, size_class);
    }
    if (!taken) {
        taken = HRI_NEW(block);
        if (!taken) return HR_ERROR_OUT_OF_MEMORY;
        *taken = (block){.size = size, .size_class = size_class};
        const hr_status status = new_block(self, taken);
        if (status != HR_OK) {
            free(taken);
            return status;
        }
    }
    allocation->block = taken;
    allocation->whole.address = taken->address;
    return HR_OK;
}

static void put_back(void *data) {
    hri_allocation *allocation = data;
    hr_resource *self = allocation->resource;
    block *returned = allocation->block;
    hri_take(&self->lock);
    returned->next = self->cached[returned->size_class];
    self->cached[returned->size_class] = returned;
    self->counts.used -= returned->size;
    hri_drop(&self->lock);
    hri_allocation_free(allocation);
}

static void reclaim(hri_allocation *allocation) {
    hri_allocation_retire(allocation, put_back, false);
}

static void shrink(hr_resource *self, size_t keep) {
    hri_take(&self->lock);
    for (size_t size_class = HRI_SIZE_CLASSES; size_class--;) {
        while (self->cached[size_class] && self->counts.reserved > keep) {
            block *unused = self->cached[size_class];
            self->cached[size_class] = unused->next;
            self->counts.reserved -= unused->size;
            hri_drop(&self->lock);
            free_block(self, unused);
            hri_take(&self->lock);
        }
    }
    hri_drop(&self->lock);
}

static hr_status trim(hr_resource *self, size_t keep) {
    HRI_TRY(hri_reaper_flush(put_back));
    shrink(self, keep);
    return HR_OK;
}

static void close_cache(hr_resource *self) {
    shrink(self, 0);
}

const hri_strategy hri_cache_strategy = {allocate, reclaim, trim, close_cache,
                                         .needs_fence = false};

static void unpin(void *data) {
    hri_allocation *allocation = data;
    hr_device *device = allocation->place.device;
    device->backend.memory->unpin(device->handle, allocation->whole.address);
    hri_allocation_free(allocation);
}

static void unpin_later(hri_allocation *allocation) {
    hri_allocation_retire(allocation, unpin, allocation->place.device->backend.traits.free_blocks);
}

static hr_status pin(hr_device *device, void *address, size_t size) {
    hr_status status = HRI_CALL(device, memory->pin, address, size);
    if (status != HR_ERROR_STATE) return status;
    /* An earlier registration may have been released, and not be undone yet. */
    HRI_TRY(hri_reaper_flush(unpin));
    status = HRI_CALL(device, memory->pin, address, size);
    if (status != HR_ERROR_STATE) return status;
    return hri_fail(HR_ERROR_INVALID, "the %zu bytes at %p are pinned already, in whole or in part",
                    size, address);
}

hr_status hr_buffer_register(hr_device *device, void *address, size_t size, const hr_owner *owner,
                             hr_buffer **buffer) {
    HRI_REQUIRE(device);
    HRI_REQUIRE(buffer);
    const hr_wrap_options options = {sizeof options, HR_MEMORY_PINNED, .device = device};
    hr_buffer *wrapped;
    HRI_TRY(hr_buffer_wrap(address, size, &options, &wrapped));
    const hr_status status = size ? pin(device, address, size) : HR_OK;
    if (status != HR_OK) {
        hri_release(wrapped);
        return status;
    }
    if (size) wrapped->allocation->reclaim = unpin_later;
    if (owner) wrapped->allocation->owner = *owner;
    *buffer = wrapped;
    return HR_OK;
}

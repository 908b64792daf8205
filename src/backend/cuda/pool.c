/* Pools of device memory. None is ever destroyed, as driver 580 can crash or hang in a later wait
 * when one is. A pool that is given up gives its memory back, and serves the next request. */
#include <pthread.h>

#include "backend/cuda/slots.h"
#include "base/lock.h"

typedef struct entry {
    void *device;
    size_t max_size;
    CUmemoryPool pool;
    bool is_spare;
    struct entry *next;
} entry;

static hri_lock lock = HRI_LOCK(BACKEND);
static entry *entries;

static hr_status set(const entry *self, CUmemPool_attribute attribute, cuuint64_t value) {
    return CU_ON(self->device, MemPoolSetAttribute, self->pool, attribute, &value);
}

/* A spare is as good as new once its last frees are over. */
static bool is_reusable(const entry *self) {
    hr_memory_counts counts;
    return self->is_spare && hri_cuda_pool_trim(self->device, self->pool, 0) == HR_OK &&
           hri_cuda_pool_count(self->device, self->pool, &counts) == HR_OK && !counts.reserved &&
           set(self, CU_MEMPOOL_ATTR_USED_MEM_HIGH, 0) == HR_OK &&
           set(self, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH, 0) == HR_OK;
}

static hr_status add_spare(hri_cuda_device *device, size_t max_size) {
    const CUmemPoolProps properties = {
        .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device->device},
        .maxSize = max_size};
    CUmemoryPool pool = NULL;
    size_t count = 0;
    for (const entry *each = entries; each; each = each->next)
        count += each->device == device;
    if (count >= HRI_MAX_POOLS)
        return hri_fail(HR_ERROR_RANGE, "the GPU has %d pools", HRI_MAX_POOLS);
    entry *added = HRI_NEW(entry);
    if (!added) return HR_ERROR_OUT_OF_MEMORY;
    const hr_status status = CU_ON(device, MemPoolCreate, &pool, &properties);
    if (status != HR_OK) {
        free(added);
        return status;
    }
    *added = (entry){device, max_size, pool, true, entries};
    entries = added;
    return HR_OK;
}

static hr_status take(void *device, size_t max_size, void **pool) {
    entry *found = entries;
    while (found && !(found->device == device && found->max_size == max_size && is_reusable(found)))
        found = found->next;
    if (!found) {
        HRI_TRY(add_spare(device, max_size));
        found = entries;
    }
    HRI_TRY(set(found, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, UINT64_MAX));
    found->is_spare = false;
    *pool = found->pool;
    return HR_OK;
}

hr_status hri_cuda_pool_create(void *device, size_t max_size, void **pool) {
    hri_take(&lock);
    const hr_status status = take(device, max_size, pool);
    hri_drop(&lock);
    return status;
}

void hri_cuda_pool_destroy(void *device, void *pool) {
    hri_take(&lock);
    entry *found = entries;
    while (found->pool != pool)
        found = found->next;
    /* What is still being freed goes back at a later sync. */
    (void)set(found, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, 0);
    (void)hri_cuda_pool_trim(device, pool, 0);
    found->is_spare = true;
    hri_drop(&lock);
}

hr_status hri_cuda_pool_count(void *device, void *pool, hr_memory_counts *counts) {
    HRI_TRY(
        CU_ON(device, MemPoolGetAttribute, pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &counts->used));
    HRI_TRY(CU_ON(device, MemPoolGetAttribute, pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH,
                  &counts->used_peak));
    HRI_TRY(CU_ON(device, MemPoolGetAttribute, pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT,
                  &counts->reserved));
    return CU_ON(device, MemPoolGetAttribute, pool, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH,
                 &counts->reserved_peak);
}

hr_status hri_cuda_pool_trim(void *device, void *pool, size_t keep) {
    return CU_ON(device, MemPoolTrimTo, pool, keep);
}

hr_status hri_cuda_pool_setting(void *device, void *pool, hr_pool_setting setting,
                                uint64_t *value) {
    *value = 0; /* a switch sets only its low half */
    return CU_ON(device, MemPoolGetAttribute, pool, (CUmemPool_attribute)setting, value);
}

hr_status hri_cuda_pool_share(void *device, void *pool, void *peer, bool is_allowed) {
    const CUmemAccessDesc access = {
        {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = ((hri_cuda_device *)peer)->device},
        is_allowed ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE};
    return CU_ON(device, MemPoolSetAccess, pool, &access, 1);
}

/* A few of the device's last frees, held back from its pool. A loop that drops a buffer and then
 * asks for its like on the same stream gets it again with no call of the pool's, which is the
 * larger part of an allocation's cost. The stream's own order makes that safe. */
#include "core/memory/resource.h"

#define LARGEST_RECENT ((size_t)8 << 20)

static hri_recent_block *slot_for(hr_resource *self, const hr_stream *stream, size_t size) {
    const uint64_t mixed = ((uintptr_t)stream ^ size) * UINT64_C(0x9e3779b97f4a7c15);
    return &self->recent[(mixed >> 32) % HRI_RECENT_BLOCKS];
}

void *hri_recent_take(hr_resource *self, hr_stream *stream, size_t size) {
    hri_recent_block *slot = slot_for(self, stream, size);
    void *address = NULL;
    hri_take(&self->lock);
    if (slot->stream == stream && slot->size == size) {
        address = slot->address;
        *slot = (hri_recent_block){0};
    }
    hri_drop(&self->lock);
    if (address) hri_release(stream);
    return address;
}

/* Empties a slot into the pool, unless its stream is capturing. The caller holds the lock, and
 * releases `*stream` once it does not. */
static bool vacate(hr_resource *self, hri_recent_block *slot, hr_stream **stream) {
    uint64_t capture = 0;
    *stream = NULL;
    if (!slot->stream) return true;
    if (hri_timeline_capture(slot->stream->timeline, &capture) != HR_OK || capture ||
        hri_pool_free(self, slot->stream, slot->address) != HR_OK)
        return false;
    *stream = slot->stream;
    *slot = (hri_recent_block){0};
    return true;
}

bool hri_recent_keep(const hri_allocation *allocation) {
    hr_resource *self = allocation->resource;
    const hr_device *device = self->place.device;
    const size_t size = allocation->whole.size;
    /* The CPU device must see each free, to catch a use after it. Only the device's own resource
     * is never closed, and so never has to get rid of a block. */
    if (device->is_cpu || self != device->resources[HR_MEMORY_DEVICE] || size > LARGEST_RECENT)
        return false;
    hri_recent_block *slot = slot_for(self, allocation->stream, size);
    hr_stream *previous;
    hri_take(&self->lock);
    const bool is_kept = vacate(self, slot, &previous);
    if (is_kept)
        *slot = (hri_recent_block){hri_retain(allocation->stream), allocation->whole.address, size};
    hri_drop(&self->lock);
    hri_release(previous);
    return is_kept;
}

void hri_recent_flush(hr_resource *self) {
    for (size_t i = 0; i < HRI_RECENT_BLOCKS; i++) {
        hr_stream *stream;
        hri_take(&self->lock);
        vacate(self, &self->recent[i], &stream);
        hri_drop(&self->lock);
        hri_release(stream);
    }
}

size_t hri_recent_bytes(hr_resource *self) {
    size_t bytes = 0;
    hri_take(&self->lock);
    for (size_t i = 0; i < HRI_RECENT_BLOCKS; i++)
        bytes += self->recent[i].size;
    hri_drop(&self->lock);
    return bytes;
}

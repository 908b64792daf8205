/* Device pools: memory is allocated and freed in stream order, so neither blocks. */
#include "core/memory/resource.h"
#include <headrace/device.h>

/* `stream` is one of ours, and is not capturing. */
static hr_status free_on(hr_resource *resource, hr_stream *stream, void *address) {
    hri_usage *frees = &resource->frees;
    hri_use *use = hri_usage_find(frees, stream->timeline);
    if (!use && hri_usage_add(frees, stream->timeline, &use) != HR_OK) use = NULL;
    const hri_operation op = {HR_NODE_FREE, .free = {address}};
    HRI_TRY(hri_submit_internal(stream->device, stream->native, &op));
    if (use) hri_atomic_raise(&use->serial, hri_timeline_advance(stream->timeline));
    return HR_OK;
}

/* A few of the device's last frees, held back from its pool. A loop that drops a buffer and then
 * asks for its like on the same stream gets it again with no call of the pool's, which is the
 * larger part of an allocation's cost. The stream's own order makes that safe. */
#define LARGEST_RECENT ((size_t)8 << 20)

static hri_recent_block *slot_for(hr_resource *self, const hr_stream *stream, size_t size) {
    const uint64_t mixed = ((uintptr_t)stream ^ size) * UINT64_C(0x9e3779b97f4a7c15);
    return &self->recent[(mixed >> 32) % HRI_RECENT_BLOCKS];
}

static void *take_recent(hr_resource *self, hr_stream *stream, size_t size) {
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
        free_on(self, slot->stream, slot->address) != HR_OK)
        return false;
    *stream = slot->stream;
    *slot = (hri_recent_block){0};
    return true;
}

static bool keep_recent(const hri_allocation *allocation) {
    hr_resource *self = allocation->resource;
    const hr_device *device = self->place.device;
    const size_t size = allocation->whole.size;
    /* Only the device's own resource
     * is never closed, and so never has to get rid of a block. */
    if (!device->backend.traits.reuses_blocks || self != device->resources[HR_MEMORY_DEVICE] ||
        size > LARGEST_RECENT)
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

static void flush_recent(hr_resource *self) {
    for (size_t i = 0; i < HRI_RECENT_BLOCKS; i++) {
        hr_stream *stream;
        hri_take(&self->lock);
        vacate(self, &self->recent[i], &stream);
        hri_drop(&self->lock);
        hri_release(stream);
    }
}

static size_t recent_bytes(hr_resource *self) {
    size_t bytes = 0;
    hri_take(&self->lock);
    for (size_t i = 0; i < HRI_RECENT_BLOCKS; i++)
        bytes += self->recent[i].size;
    hri_drop(&self->lock);
    return bytes;
}

static hr_status allocate(hr_resource *self, hri_allocation *allocation) {
    allocation->whole.address = take_recent(self, allocation->stream, allocation->whole.size);
    if (allocation->whole.address) return HR_OK;
    void *address = NULL;
    hri_command command = {
        .op = {HR_NODE_ALLOCATE, .allocate = {self->pool, allocation->whole.size, &address}}};
    const size_t size = allocation->whole.size;
    if (self->is_guest) HRI_TRY(hri_resource_count_in(self, size));
    const hr_status status = hri_submit(allocation->stream, &command);
    if (status != HR_OK && self->is_guest) hri_resource_count_out(self, size, size);
    if (status == HR_OK) allocation->whole.address = address;
    return status;
}

/* The waits go on the service stream, so that no user's stream is held up by another's work. */
static hr_status free_behind_users(hri_allocation *allocation) {
    hr_stream *service;
    HRI_TRY(hri_service_stream(allocation->place.device, &service));
    if (allocation->ready)
        HRI_TRY(hri_fence_hold_up(allocation->ready, service->device, service->native));
    HRI_TRY(hri_buffer_hold_up(&allocation->whole, service, NULL));
    return free_on(allocation->resource, service, allocation->whole.address);
}

static void free_when_done(void *data) {
    hri_allocation *allocation = data;
    if (free_behind_users(allocation) == HR_ERROR_OUT_OF_MEMORY)
        hri_retire_later(&allocation->retiree);
    else
        hri_allocation_free(allocation);
}

static void reclaim(hri_allocation *allocation) {
    hr_stream *home = allocation->stream;
    uint64_t capture = 0;
    hr_status status;
    if (allocation->resource->is_guest)
        hri_resource_count_out(allocation->resource, allocation->whole.size,
                               allocation->whole.size);
    if (home->timeline && hri_usage_is_quiet(&allocation->usage, home->timeline) &&
        hri_timeline_capture(home->timeline, &capture) == HR_OK && !capture) {
        status = keep_recent(allocation)
                     ? HR_OK
                     : free_on(allocation->resource, home, allocation->whole.address);
    } else {
        hri_allocation_outlast_home(allocation);
        status = free_behind_users(allocation);
    }
    /* It fails while a user is capturing, and then is tried again when all users are done. After
     * any other failure it is the service thread that tries, a little later. */
    if (status == HR_OK)
        hri_allocation_free(allocation);
    else
        hri_allocation_retire(allocation, free_when_done, status != HR_ERROR_STATE);
}

static hr_status sync_fence(hri_fence *fence, void *unused) {
    (void)unused;
    const hr_status status = hri_fence_sync(fence, HR_FOREVER);
    return status == HR_ERROR_INTERRUPTED ? status : HR_OK;
}

/* The driver gives memory back only once a sync of that very stream has shown it the free. A sync
 * of the whole device does not, so an idle stream's frees are made to need another. */
static void renew_frees(hr_resource *self) {
    hri_take(&self->frees.lock);
    HRI_EACH_USE(use, &self->frees) {
        hri_timeline *timeline = use->timeline;
        if (!timeline->is_closed && hri_timeline_has_passed(timeline, timeline->submitted))
            hri_atomic_raise(&use->serial, hri_timeline_advance(timeline));
    }
    hri_drop(&self->frees.lock);
}

static hr_status trim(hr_resource *self, size_t keep) {
    flush_recent(self);
    HRI_TRY(hri_reaper_flush(free_when_done));
    renew_frees(self);
    if (hri_usage_visit(&self->frees, NULL, sync_fence, NULL) == HR_ERROR_INTERRUPTED)
        return HR_ERROR_INTERRUPTED;
    return HRI_CALL(self->place.device, memory->pool_trim, self->pool, keep);
}

hr_status hri_pool_count(hr_resource *self, hr_memory_counts *counts) {
    const size_t held_back = recent_bytes(self);
    HRI_TRY(HRI_CALL(self->place.device, memory->pool_count, self->pool, counts));
    counts->used -= held_back < counts->used ? held_back : counts->used;
    return HR_OK;
}

hr_status hr_resource_get_setting(hr_resource *resource, hr_pool_setting setting, uint64_t *value) {
    HRI_REQUIRE(resource);
    HRI_REQUIRE(value);
    if (!resource->pool || setting < HR_POOL_REUSES_BY_EVENTS ||
        setting > HR_POOL_RELEASE_THRESHOLD)
        return hri_fail(
            HR_ERROR_INVALID,
            "only a pool of device memory has settings, and only those of hr_pool_setting");
    return HRI_CALL(resource->place.device, memory->pool_setting, resource->pool, setting, value);
}

hr_status hr_resource_set_peer_access(hr_resource *resource, hr_device *peer, bool is_allowed) {
    HRI_REQUIRE(resource);
    hr_device *device = resource->place.device;
    bool can = false;
    HRI_TRY(hr_device_can_access_peer(peer, device, &can));
    if (peer == device || !can)
        return hri_fail(HR_ERROR_INVALID, "%s is no peer that could use the memory of %s",
                        peer->label, device->label);
    if (!resource->pool || resource->is_guest)
        return hri_fail(
            HR_ERROR_UNSUPPORTED,
            "only a resource with its own pool can let a peer in, and a GPU has %d pools at most",
            HRI_MAX_POOLS);
    HRI_TRY(HRI_CALL(device, memory->pool_share, resource->pool, peer->handle, is_allowed));
    if (is_allowed)
        resource->peers |= UINT64_C(1) << peer->index;
    else
        resource->peers &= ~(UINT64_C(1) << peer->index);
    return HR_OK;
}

uint64_t hr_resource_peers(const hr_resource *resource) {
    return resource->peers;
}

/* A back end may hand the pool out again. */
static void close_pool(hr_resource *self) {
    for (int index = 0; index < HRI_MAX_DEVICES; index++)
        if (self->peers >> index & 1)
            (void)hr_resource_set_peer_access(self, hri_device_in_slot(index), false);
    if (!self->is_guest)
        self->place.device->backend.memory->pool_destroy(self->place.device->handle, self->pool);
}

const hri_strategy hri_pool_strategy = {allocate, reclaim, trim, close_pool, .needs_fence = true};

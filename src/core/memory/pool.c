/* Device pools: memory is allocated and freed in stream order, so neither blocks. */
#include "core/memory/resource.h"

static hr_status allocate(hr_resource *self, hri_allocation *allocation) {
    allocation->whole.address = hri_recent_take(self, allocation->stream, allocation->whole.size);
    if (allocation->whole.address) return HR_OK;
    void *address = NULL;
    const hri_command command = {HRI_COMMAND_ALLOCATE,
                                 .allocate = {self->pool, allocation->whole.size, &address}};
    HRI_TRY(HRI_CALL(self->place.device, stream->submit, allocation->stream->native, &command));
    allocation->whole.address = address;
    return HR_OK;
}

hr_status hri_pool_free(hr_resource *resource, hr_stream *stream, void *address) {
    hri_usage *frees = &resource->frees;
    hri_use *use = hri_usage_find(frees, stream->timeline);
    if (!use && hri_usage_add(frees, stream->timeline, &use) != HR_OK) use = NULL;
    const hri_command command = {HRI_COMMAND_FREE, .free = {address}};
    HRI_TRY(HRI_CALL(stream->device, stream->submit, stream->native, &command));
    if (use) hri_atomic_raise(&use->serial, hri_timeline_advance(stream->timeline));
    return HR_OK;
}

/* The waits go on the service stream, so that no user's stream is held up by another's work. */
static hr_status free_behind_users(hri_allocation *allocation) {
    hr_stream *service;
    HRI_TRY(hri_service_stream(allocation->place.device, &service));
    if (allocation->ready)
        HRI_TRY(hri_fence_hold_up(allocation->ready, service->device, service->native));
    HRI_TRY(hri_buffer_hold_up(&allocation->whole, service, NULL));
    return hri_pool_free(allocation->resource, service, allocation->whole.address);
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
    if (home->timeline && hri_usage_is_quiet(&allocation->usage, home->timeline) &&
        hri_timeline_capture(home->timeline, &capture) == HR_OK && !capture) {
        status = hri_recent_keep(allocation)
                     ? HR_OK
                     : hri_pool_free(allocation->resource, home, allocation->whole.address);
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

static hr_status trim(hr_resource *self, size_t keep) {
    hri_recent_flush(self);
    HRI_TRY(hri_reaper_flush(free_when_done));
    if (hri_usage_visit(&self->frees, NULL, sync_fence, NULL) == HR_ERROR_INTERRUPTED)
        return HR_ERROR_INTERRUPTED;
    return HRI_CALL(self->place.device, memory->pool_trim, self->pool, keep);
}

static void close_pool(hr_resource *self) {
    self->place.device->backend.memory->pool_destroy(self->place.device->handle, self->pool);
}

const hri_strategy hri_pool_strategy = {allocate, reclaim, trim, close_pool, .needs_fence = true};

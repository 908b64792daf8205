/* Memory that comes from one call and goes back by another, both of which may block: managed
 * memory, device memory where there are no pools, and a user's table. */
#include "backend/attributes.h"
#include "core/memory/resource.h"

/* Managed memory past what the GPU has free would be granted, and can then hang it. */
static hr_status check_room(hr_resource *self, size_t size) {
    size_t available = 0, total = 0;
    HRI_TRY(HRI_CALL(self->place.device, memory->capacity, &available, &total));
    if (size <= available && HRI_LOCKED(&self->lock, self->counts.used) <= total) return HR_OK;
    return hri_fail(HR_ERROR_OUT_OF_MEMORY, "the device has %zu of %zu bytes free", available,
                    total);
}

static void give_back(hr_resource *self, void *address, size_t size) {
    hr_device *device = self->place.device;
    if (self->table.deallocate)
        self->table.deallocate(self->table.owner.data, address, size);
    else
        device->backend.memory->free(device->handle, self->place.memory, address);
}

static hr_status obtain(hr_resource *self, hr_stream *stream, size_t size, void **address) {
    hr_device *device = self->place.device;
    if (self->table.allocate) {
        const hr_status status =
            self->table.allocate(self->table.owner.data, stream, size, address);
        if (status == HR_OK && *address) return HR_OK;
        return hri_fail(status ? status : HR_ERROR_OUT_OF_MEMORY,
                        "the resource's own allocate gave %s",
                        status ? hr_status_name(status) : "NULL");
    }
    if (self->place.memory == HR_MEMORY_MANAGED) HRI_TRY(check_room(self, size));
    HRI_TRY(HRI_CALL(device, memory->allocate, self->place.memory, size, address));
    if (!self->options.location.kind || !hri_takes_hints(device)) return HR_OK;
    const hr_status status = HRI_CALL(device, memory->advise, *address, size,
                                      HR_ADVICE_SET_PREFERRED_LOCATION, self->options.location);
    if (status != HR_OK) give_back(self, *address, size);
    return status;
}

static hr_status allocate(hr_resource *self, hri_allocation *allocation) {
    const size_t size = allocation->whole.size;
    void *address = NULL;
    HRI_TRY(hri_resource_count_in(self, size));
    const hr_status status = obtain(self, allocation->stream, size, &address);
    if (status == HR_OK)
        allocation->whole.address = address;
    else
        hri_resource_count_out(self, size, size);
    return status;
}

static void finish(void *data) {
    hri_allocation *allocation = data;
    const size_t size = allocation->whole.size;
    give_back(allocation->resource, allocation->whole.address, size);
    hri_resource_count_out(allocation->resource, size, size);
    hri_allocation_free(allocation);
}

static void reclaim(hri_allocation *allocation) {
    hri_allocation_outlast_home(allocation);
    hri_allocation_retire(allocation, finish, true);
}

static hr_status trim(hr_resource *self, size_t keep) {
    (void)self, (void)keep;
    return hri_reaper_flush(finish);
}

const hri_strategy hri_plain_strategy = {allocate, reclaim, trim, NULL, .needs_fence = false};

/* Buffers that grow. One allocation stands for a whole range of addresses, and each buffer is a
 * slice of it, so work on a buffer and on its grown twin is ordered as on any two slices. */
#include "backend/attributes.h"
#include "base/alloc.h"
#include "core/memory/resource.h"
#include <headrace/buffer.h>

enum { MOST_ROOMY = 256, LEAST_GROWTH = 16 };

typedef struct range {
    hr_virtual_options options;
    _Atomic uint64_t peers;
    size_t page;
    hri_lock lock;
    HRI_VECTOR(size_t) ends; /* of each mapping */
} range;

static atomic_int live_count;

static void finish(void *data) {
    hri_allocation *allocation = data;
    const hr_device *device = allocation->place.device;
    range *self = allocation->block;
    for (size_t i = 0, start = 0; i < self->ends.count; start = self->ends.items[i++])
        device->backend.virtual->unmap(device->handle, allocation->whole.address + start,
                                       self->ends.items[i] - start);
    if (allocation->whole.address)
        device->backend.virtual->unreserve(device->handle, allocation->whole.address,
                                           allocation->whole.size);
    free(self->ends.items);
    free(self);
    live_count--;
    hri_allocation_free(allocation);
}

static void reclaim(hri_allocation *allocation) {
    hri_allocation_outlast_home(allocation);
    hri_allocation_retire(allocation, finish, true);
}

static hr_status map_up_to(hri_allocation *allocation, size_t end) {
    range *self = allocation->block;
    const size_t start = self->ends.count ? self->ends.items[self->ends.count - 1] : 0;
    if (end <= start) return HR_OK;
    HRI_TRY(HRI_RESERVE(&self->ends, self->ends.count + 1));
    HRI_TRY(HRI_CALL(allocation->place.device, virtual->map, &self->options,
                     allocation->whole.address + start, end - start));
    self->ends.items[self->ends.count++] = end;
    return HR_OK;
}

hr_status hr_buffer_grow(hr_buffer *buffer, size_t size, hr_buffer **grown) {
    HRI_REQUIRE(buffer);
    HRI_REQUIRE(grown);
    hri_allocation *allocation = buffer->allocation;
    range *self = allocation->block;
    if (allocation->reclaim != reclaim || buffer->address != allocation->whole.address)
        return hri_fail(HR_ERROR_INVALID, "only a whole buffer of virtual memory can grow");
    if (size > allocation->whole.size)
        return hri_fail(HR_ERROR_OUT_OF_MEMORY, "this buffer can grow to %zu bytes, and not to %zu",
                        allocation->whole.size, size);
    if (buffer != &allocation->whole && size < buffer->size) size = buffer->size;
    size += (self->page - size % self->page) % self->page;
    HRI_TRY(HRI_LOCKED(&self->lock, map_up_to(allocation, size)));
    return hr_buffer_slice(&allocation->whole, 0, size, grown);
}

static hr_status check_options(hr_device *device, hr_virtual_options *options) {
    int is_supported = 0;
    HRI_TRY(HRI_CALL(device, device->property, HRI_PROPERTY_virtual_memory_management_supported,
                     &is_supported));
    if (!is_supported)
        return hri_fail(HR_ERROR_UNSUPPORTED, "%s has no virtual memory", device->label);
    if (options->alignment & (options->alignment - 1) || options->alignment >> 40)
        return hri_fail(HR_ERROR_INVALID, "the alignment must be a power of two below 2^40");
    if (options->location.kind) HRI_TRY(hri_check_location(device, options->location));
    if (options->location.kind == HR_LOCATION_DEVICE) options->location = (hr_location){0};
    /* Drivers before CUDA 13 know the host only by its nodes. */
    if (options->location.kind && options->location.kind != HR_LOCATION_HOST_NUMA)
        options->location = (hr_location){HR_LOCATION_HOST_NUMA, 0};
    return HR_OK;
}

static hr_status reserve(hri_allocation *allocation, size_t size) {
    hr_device *device = allocation->place.device;
    range *self = allocation->block;
    size_t room = 0;
    void *address = NULL;
    HRI_TRY(HRI_CALL(device, virtual->page_size, &self->options, &self->page));
    HRI_TRY(HRI_CALL(device, memory->capacity, &(size_t){0}, &room));
    if (size > PTRDIFF_MAX / 2) return hri_fail(HR_ERROR_OUT_OF_MEMORY, "no machine has that much");
    const size_t pages = size / self->page + 1;
    if (live_count > MOST_ROOMY && pages * self->page < room / LEAST_GROWTH)
        room = pages * self->page * LEAST_GROWTH;
    room = (room / self->page > pages ? room / self->page : pages) * self->page;
    HRI_TRY(HRI_CALL(device, virtual->reserve, &self->options, room, &address));
    allocation->whole.address = address;
    allocation->whole.size = room;
    hri_addresses_add(allocation);
    return HR_OK;
}

hr_status hr_buffer_allocate_virtual(hr_device *device, size_t size,
                                     const hr_virtual_options *given, hr_buffer **buffer) {
    HRI_REQUIRE(device);
    HRI_REQUIRE(buffer);
    hr_virtual_options options;
    hri_allocation *allocation;
    HRI_TRY(hri_read_options(&options, sizeof options, given, "hr_virtual_options"));
    HRI_TRY(check_options(device, &options));
    HRI_TRY(hri_allocation_create(
        hri_default_stream(device),
        (hri_place){options.location.kind ? HR_MEMORY_PINNED : HR_MEMORY_DEVICE, device},
        &allocation));
    range *self = allocation->block = HRI_NEW(range);
    if (self) {
        *self = (range){options, options.peers, .lock = HRI_LOCK(RESOURCE)};
        allocation->peers = &self->peers;
        allocation->reclaim = reclaim;
        live_count++;
    }
    hr_status status = self ? reserve(allocation, size) : HR_ERROR_OUT_OF_MEMORY;
    if (status == HR_OK) status = hr_buffer_grow(&allocation->whole, size, buffer);
    hri_release(allocation);
    return status;
}

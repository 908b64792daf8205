/* Buffers that processes share.
 *
 * A driver may open the handle of memory that has been freed, and map whatever has its place. So an
 * allocation has its name behind its last byte for as long as it lives, and an import looks at it.
 */
#include <string.h>

#include "core/device/share.h"
#include "core/memory/resource.h"

static size_t size_with_name(size_t size) {
    return size + sizeof(hri_share_name);
}

/* In a share's detail, beside its size. */
#define IS_PINNED (UINT64_C(1) << 63)

/* Pinned memory is the host's shared memory, as the CPU device has it, which a GPU then pins. */
static const hri_ipc_slots *slots_of(const hri_allocation *allocation) {
    return allocation->place.memory == HR_MEMORY_PINNED ? hri_host_ipc()
                                                        : allocation->place.device->backend.ipc;
}

static bool needs_pin(const hri_allocation *allocation) {
    return allocation->place.memory == HR_MEMORY_PINNED && !allocation->place.device->is_cpu;
}

static void unmap(const hri_allocation *allocation) {
    hr_device *device = allocation->place.device;
    if (needs_pin(allocation))
        device->backend.memory->unpin(device->handle, allocation->whole.address);
    slots_of(allocation)->unmap(device->handle, allocation->block, allocation->resource != NULL);
}

/* Its maker allocates it, and gets the handle. */
static hr_status map(hri_allocation *allocation, hri_ipc_handle *handle) {
    hr_device *device = allocation->place.device;
    const size_t size = size_with_name(allocation->whole.size);
    void *address = NULL;
    HRI_TRY(allocation->resource
                ? slots_of(allocation)
                      ->allocate(device->handle, size, handle, &address, &allocation->block)
                : slots_of(allocation)
                      ->map(device->handle, size, handle, &address, &allocation->block));
    const hr_status status =
        needs_pin(allocation) ? HRI_CALL(device, memory->pin, address, size) : HR_OK;
    if (status == HR_OK)
        allocation->whole.address = address;
    else
        slots_of(allocation)
            ->unmap(device->handle, allocation->block, allocation->resource != NULL);
    return status;
}

/* On a stream of its own, which nothing holds up. */
static hr_status copy_name(const hri_allocation *allocation, hri_share_name *name, bool writes) {
    hr_device *device = allocation->place.device;
    void *stored = allocation->whole.address + allocation->whole.size, *stream = NULL;
    const hri_operation op = {HR_NODE_COPY,
                              .copy = {writes ? stored : name, writes ? name : stored, sizeof *name,
                                       .rows = 1, .slices = 1},
                              .blocks = true};
    HRI_TRY(HRI_CALL(device, stream->create, 0, false, &stream));
    hr_status status = hri_submit_internal(device, stream, &op);
    if (status == HR_OK) status = HRI_CALL(device, stream->sync, stream, HR_FOREVER);
    if (status != HR_OK) device->backend.stream->abandon(device->handle, stream);
    device->backend.stream->destroy(device->handle, stream);
    return status;
}

/* The mapping is the allocation's block. Only its maker has a resource. */
static void finish(void *data) {
    hri_allocation *allocation = data;
    const size_t size = allocation->whole.size;
    if (allocation->resource) (void)copy_name(allocation, &(hri_share_name){0}, true);
    unmap(allocation);
    if (allocation->resource) hri_resource_count_out(allocation->resource, size, size);
    hri_allocation_free(allocation);
}

static void reclaim(hri_allocation *allocation) {
    hri_share_destroy(allocation->share);
    hri_allocation_outlast_home(allocation);
    hri_allocation_retire(allocation, finish, true);
}

static hr_status make_shared(hr_device *device, hri_allocation *allocation) {
    hri_share model = {.detail = allocation->whole.size, .device = device, .object = allocation};
    if (allocation->place.memory == HR_MEMORY_PINNED) model.detail |= IS_PINNED;
    HRI_TRY(map(allocation, &model.handle));
    hr_status status = hri_share_create(&model, &allocation->share);
    if (status == HR_OK) status = copy_name(allocation, &allocation->share->name, true);
    if (status == HR_OK) return HR_OK;
    hri_share_destroy(allocation->share);
    allocation->share = NULL;
    unmap(allocation);
    return status;
}

static hr_status allocate(hr_resource *self, hri_allocation *allocation) {
    const size_t size = allocation->whole.size;
    HRI_TRY(hri_resource_count_in(self, size));
    const hr_status status = make_shared(self->place.device, allocation);
    if (status != HR_OK) hri_resource_count_out(self, size, size);
    return status;
}

static hr_status trim(hr_resource *self, size_t keep) {
    (void)self, (void)keep;
    return hri_reaper_flush(finish);
}

const hri_strategy hri_ipc_strategy = {allocate, reclaim, trim, NULL, .needs_fence = false};

hr_status hr_buffer_export_ipc(hr_buffer *buffer, hr_ipc_descriptor *descriptor) {
    HRI_REQUIRE(buffer);
    HRI_REQUIRE(descriptor);
    HRI_TRY(hri_check_process());
    const hri_allocation *allocation = buffer->allocation;
    const hr_resource *resource = allocation->resource;
    /* An empty allocation has no memory, and so needs no name. */
    hri_description description = {.share.device = allocation->place.device};
    if (allocation->share)
        description = (hri_description){*allocation->share,
                                        (uint64_t)(buffer->address - allocation->whole.address),
                                        buffer->size};
    else if (resource ? resource->strategy != &hri_ipc_strategy : allocation->whole.size != 0)
        return hri_fail(HR_ERROR_STATE,
                        "this buffer cannot be shared; allocate it from a resource with "
                        "ipc_enabled (HR_RESOURCE_IPC)");
    hri_share_describe(HRI_SHARED_BUFFER, &description, descriptor);
    return HR_OK;
}

static hr_status open_mapping(const hri_share *wanted, void *stream, void **object,
                              hri_share ***place) {
    hri_allocation *allocation;
    hri_ipc_handle handle = wanted->handle;
    const hr_memory_kind memory = wanted->detail & IS_PINNED ? HR_MEMORY_PINNED : HR_MEMORY_DEVICE;
    HRI_TRY(hri_allocation_create(stream, (hri_place){memory, wanted->device}, &allocation));
    *object = allocation;
    *place = &allocation->share;
    allocation->whole.size = wanted->detail & ~IS_PINNED;
    HRI_TRY(map(allocation, &handle));
    allocation->reclaim = reclaim;
    hri_share_name found;
    HRI_TRY(copy_name(allocation, &found, false));
    if (memcmp(&found, &wanted->name, sizeof found) != 0)
        return hri_fail(HR_ERROR_STATE, "the memory has been freed");
    hri_addresses_add(allocation);
    return HR_OK;
}

hr_status hr_buffer_import_ipc(hr_stream *stream, const void *descriptor, size_t size,
                               hr_buffer **buffer) {
    HRI_REQUIRE(descriptor);
    HRI_REQUIRE(buffer);
    hri_description read;
    hr_buffer *whole;
    HRI_TRY(hri_share_read(HRI_SHARED_BUFFER, descriptor, size, &read));
    hr_device *device = read.share.device;
    if (!stream) stream = hri_default_stream(device);
    if (stream->device != device)
        return hri_fail(HR_ERROR_INVALID,
                        "the IPC descriptor is of memory of %s, but the stream is of %s",
                        device->label, stream->device->label);
    if (!read.share.detail)
        return hr_buffer_wrap(
            NULL, 0,
            &(hr_wrap_options){sizeof(hr_wrap_options), HR_MEMORY_DEVICE, device, stream, {0}},
            buffer);
    HRI_TRY(hri_share_import(&read.share, open_mapping, stream, (void **)&whole));
    const hr_status status = hr_buffer_slice(whole, read.offset, read.size, buffer);
    hri_release(whole);
    return status;
}

bool hr_buffer_is_imported(const hr_buffer *buffer) {
    return buffer->allocation->share && buffer->allocation->share->is_imported;
}

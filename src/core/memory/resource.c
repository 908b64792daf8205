/* What all resources share: making them, counting, and allocating with one retry. */
#include "core/memory/resource.h"

#include <inttypes.h>

#include "backend/attributes.h"
#include "base/alloc.h"
#include "core/stream/captures.h"

static void close_and_free(void *self) {
    hr_resource *resource = self;
    if (resource->strategy && resource->strategy->close) resource->strategy->close(resource);
    if (resource->table.owner.release) resource->table.owner.release(resource->table.owner.data);
    hri_usage_destroy(&resource->frees);
    free(resource);
}

static void destroy(void *self) {
    hr_resource *resource = self;
    const bool blocks = resource->strategy && resource->strategy->close &&
                        resource->place.device->backend.traits.free_blocks;
    resource->retiree =
        (hri_retiree){NULL, close_and_free, resource, blocks,
                      .stalls = blocks && !resource->pool ? resource->place.device : NULL};
    hri_retire(&resource->retiree);
}

static hr_status make(hr_device *device, hr_memory_kind memory, hr_resource **made) {
    HRI_REQUIRE(device);
    HRI_TRY(hri_check_process());
    if (memory == HR_MEMORY_UNKNOWN) memory = HR_MEMORY_DEVICE;
    if ((unsigned)memory > HR_MEMORY_DEVICE)
        return hri_fail(HR_ERROR_INVALID, "%d is not an hr_memory_kind", (int)memory);
    hr_resource *resource = HRI_NEW(hr_resource);
    if (!resource) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(resource, destroy);
    hri_usage_init(&resource->frees);
    resource->lock.rank = HRI_RANK_RESOURCE;
    resource->place = (hri_place){memory, device};
    *made = resource;
    return HR_OK;
}

/* The device's own resource comes first, so that it always has a pool. */
static hr_status find_pool(hr_resource *self, bool is_default) {
    hr_resource *shared = NULL;
    if (!is_default) HRI_TRY(hr_resource_default(self->place.device, HR_MEMORY_DEVICE, &shared));
    const hr_status status =
        HRI_CALL(self->place.device, memory->pool_create, self->options.max_size, &self->pool);
    if (status != HR_ERROR_RANGE || !shared) return status;
    self->pool = shared->pool;
    self->is_guest = true;
    return HR_OK;
}

static hr_status choose_strategy(hr_resource *self, bool is_default) {
    hr_device *device = self->place.device;
    const hr_memory_kind memory = self->place.memory;
    const hr_location location = self->options.location;
    int is_supported = 0;
    if (memory == HR_MEMORY_PAGEABLE)
        return hri_fail(HR_ERROR_INVALID, "a resource gives device, pinned or managed memory");
    if (location.kind && memory != HR_MEMORY_MANAGED &&
        !(memory == HR_MEMORY_PINNED && location.kind == HR_LOCATION_HOST_NUMA))
        return hri_fail(HR_ERROR_INVALID,
                        "only managed memory takes a location, and pinned memory a NUMA node");
    if (location.kind) HRI_TRY(hri_check_location(device, location));
    if (self->options.flags & ~(uint64_t)HR_RESOURCE_IPC)
        return hri_fail(HR_ERROR_INVALID, "0x%" PRIx64 " is not a set of HR_RESOURCE_ flags",
                        self->options.flags);
    if (self->options.flags && (memory == HR_MEMORY_MANAGED || location.kind))
        return hri_fail(HR_ERROR_UNSUPPORTED,
                        "processes can share device memory, and pinned memory with no NUMA node");
    if (self->options.flags || memory == HR_MEMORY_PINNED) {
        self->strategy = self->options.flags ? &hri_ipc_strategy : &hri_cache_strategy;
        return HR_OK;
    }
    HRI_TRY(HRI_CALL(device, device->property,
                     memory == HR_MEMORY_DEVICE ? HRI_PROPERTY_memory_pools_supported
                                                : HRI_PROPERTY_managed_memory,
                     &is_supported));
    if (memory == HR_MEMORY_MANAGED && !is_supported)
        return hri_fail(HR_ERROR_UNSUPPORTED, "%s has no managed memory", device->label);
    const bool is_pool = memory == HR_MEMORY_DEVICE && is_supported;
    if (is_pool) HRI_TRY(find_pool(self, is_default));
    self->strategy = is_pool ? &hri_pool_strategy : &hri_plain_strategy;
    return HR_OK;
}

static hr_status create(hr_device *device, const hr_resource_options *given, bool is_default,
                        hr_resource **created) {
    hr_resource_options options;
    hr_resource *resource;
    HRI_TRY(hri_read_options(&options, sizeof options, given, "hr_resource_options"));
    HRI_TRY(make(device, options.memory, &resource));
    resource->options = options;
    const hr_status status = choose_strategy(resource, is_default);
    if (status == HR_OK)
        *created = resource;
    else
        hri_release(resource);
    return status;
}

hr_status hr_resource_create(hr_device *device, const hr_resource_options *options,
                             hr_resource **resource) {
    HRI_REQUIRE(resource);
    return create(device, options, false, resource);
}

hr_status hr_resource_default(hr_device *device, hr_memory_kind memory, hr_resource **resource) {
    HRI_REQUIRE(device);
    HRI_REQUIRE(resource);
    if (memory == HR_MEMORY_UNKNOWN) memory = HR_MEMORY_DEVICE;
    hr_resource *made,
        *found = (unsigned)memory <= HR_MEMORY_DEVICE ? device->resources[memory] : NULL;
    if (!found) {
        HRI_TRY(create(device,
                       &(hr_resource_options){sizeof(hr_resource_options), .memory = memory}, true,
                       &made));
        if (atomic_compare_exchange_strong(&device->resources[memory], &found, made))
            found = made;
        else
            hri_release(made);
    }
    *resource = found;
    return HR_OK;
}

hr_status hr_resource_from_table(hr_device *device, const hr_resource_table *given,
                                 hr_resource **resource) {
    HRI_REQUIRE(resource);
    hr_resource_table table;
    HRI_TRY(hri_read_options(&table, sizeof table, given, "hr_resource_table"));
    if (!table.allocate || !table.deallocate)
        return hri_fail(HR_ERROR_INVALID, "a resource's table needs both allocate and deallocate");
    HRI_TRY(make(device, table.memory, resource));
    (*resource)->table = table;
    (*resource)->strategy = &hri_plain_strategy;
    return HR_OK;
}

hr_resource *hr_resource_retain(hr_resource *resource) {
    return hri_retain(resource);
}

void hr_resource_release(hr_resource *resource) {
    hri_release(resource);
}

hr_device *hr_resource_device(const hr_resource *resource) {
    return resource->place.device;
}

hr_memory_kind hr_resource_memory(const hr_resource *resource) {
    return resource->place.memory;
}

void *hr_resource_native(const hr_resource *resource) {
    return resource->pool;
}

bool hr_resource_is_stream_ordered(const hr_resource *resource) {
    return resource->strategy == &hri_pool_strategy;
}

hr_status hr_resource_get_counts(hr_resource *resource, hr_memory_counts *counts) {
    HRI_REQUIRE(resource);
    HRI_REQUIRE(counts);
    HRI_TRY(hri_check_process());
    if (resource->pool && !resource->is_guest) return hri_pool_count(resource, counts);
    hri_take(&resource->lock);
    *counts = resource->counts;
    hri_drop(&resource->lock);
    return HR_OK;
}

hr_status hr_resource_trim(hr_resource *resource, size_t keep) {
    HRI_REQUIRE(resource);
    HRI_TRY(hri_check_process());
    return resource->strategy->trim(resource, keep);
}

static hr_status report_exhaustion(hr_resource *resource, size_t size) {
    hri_error cause;
    hr_memory_counts counts = {0};
    hri_error_save(&cause, HR_ERROR_OUT_OF_MEMORY);
    (void)hr_resource_get_counts(resource, &counts);
    return hri_fail_native(
        HR_ERROR_OUT_OF_MEMORY, cause.native_code,
        "out of %s: %zu bytes requested, with %" PRIu64 " used and %" PRIu64
        " reserved by this resource (%s); release buffers, here or in other libraries",
        hri_name_place(resource->place).text, size, counts.used, counts.reserved, cause.message);
}

/* Memory that the device's own resource keeps for reuse may be what another one lacks. */
static hr_status retry(hr_resource *resource, hri_allocation *allocation) {
    const hr_memory_kind memory = resource->place.memory;
    hr_resource *shared =
        resource->place.device->resources[memory == HR_MEMORY_PINNED ? memory : HR_MEMORY_DEVICE];
    HRI_TRY(hr_resource_trim(resource, 0));
    if (shared && shared != resource && !resource->options.max_size)
        HRI_TRY(hr_resource_trim(shared, 0));
    return resource->strategy->allocate(resource, allocation);
}

static hr_status fill_allocation(hr_resource *resource, hri_allocation *allocation) {
    const size_t size = allocation->whole.size;
    hr_stream *stream = allocation->stream;
    hri_timeline *timeline = NULL;
    const bool is_fenced = resource->strategy->needs_fence || resource->table.allocate;
    bool is_capturing = false;
    if (is_fenced) {
        HRI_TRY(hri_stream_refuse_capture(stream, "an allocation from this resource"));
        HRI_TRY(hri_stream_timeline(stream, &timeline));
        hri_retain(timeline); /* a user's function may borrow other streams */
    }
    hr_status status = size > PTRDIFF_MAX / 2
                           ? hri_fail(HR_ERROR_OUT_OF_MEMORY, "no machine has that much")
                           : resource->strategy->allocate(resource, allocation);
    if (status == HR_ERROR_OUT_OF_MEMORY && size <= PTRDIFF_MAX / 2 &&
        hr_stream_is_capturing(stream, &is_capturing) == HR_OK && !is_capturing)
        status = retry(resource, allocation);
    if (status == HR_ERROR_OUT_OF_MEMORY) status = report_exhaustion(resource, size);
    if (status == HR_OK) allocation->reclaim = resource->strategy->reclaim;
    if (status == HR_OK && is_fenced)
        status =
            hri_timeline_fence(timeline, hri_stream_advance(stream, timeline), &allocation->ready);
    hri_release(timeline);
    return status;
}

hr_status hr_buffer_allocate(hr_stream *stream, size_t size, hr_resource *resource,
                             hr_buffer **buffer) {
    HRI_REQUIRE(stream);
    HRI_REQUIRE(buffer);
    hri_allocation *allocation;
    if (!resource) HRI_TRY(hr_resource_default(stream->device, HR_MEMORY_DEVICE, &resource));
    if (resource->place.memory == HR_MEMORY_DEVICE && resource->place.device != stream->device)
        return hri_fail(HR_ERROR_INVALID, "%s cannot be allocated on a stream of %s",
                        hri_name_place(resource->place).text, stream->device->label);
    const hri_sink *sink = size && resource == stream->device->resources[HR_MEMORY_DEVICE]
                               ? hri_sink_of(stream)
                               : NULL;
    if (sink) return sink->allocate(stream, size, buffer);
    HRI_TRY(hri_allocation_create(stream, resource->place, &allocation));
    allocation->resource = hri_retain(resource);
    allocation->peers = &resource->peers;
    allocation->whole.size = size;
    const hr_status status = size ? fill_allocation(resource, allocation) : HR_OK;
    if (status == HR_OK) hri_addresses_add(allocation);
    if (status == HR_OK)
        *buffer = &allocation->whole;
    else
        hri_release(allocation);
    return status;
}

hr_status hr_tensor_allocate(hr_tensor *tensor, hr_stream *stream, hr_resource *resource,
                             hr_dtype dtype, int rank, const int64_t *shape) {
    uint64_t below, above;
    hr_buffer *buffer;
    HRI_TRY(hri_tensor_span(tensor, dtype, rank, shape, NULL, &below, &above));
    HRI_TRY(hr_buffer_allocate(stream, above, resource, &buffer));
    return hr_tensor_from_buffer(tensor, buffer, dtype, rank, shape, NULL);
}

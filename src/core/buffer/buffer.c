#include "core/buffer/buffer.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/wait.h"

void hri_allocation_free(void *self) {
    hri_allocation *allocation = self;
    hri_release(allocation->history);
    if (allocation->owner.release) allocation->owner.release(allocation->owner.data);
    hri_release(allocation->sharing);
    hri_usage_destroy(&allocation->usage);
    hri_release(allocation->alias);
    hri_release(allocation->ready);
    hri_release(allocation->stream);
    hri_release(allocation->resource);
    free(allocation);
}

void hri_allocation_outlast_home(hri_allocation *allocation) {
    hri_timeline *home = allocation->stream->timeline;
    hri_use *use;
    if (home && hri_usage_add(&allocation->usage, home, &use) == HR_OK)
        use->serial = hri_timeline_advance(home);
}

static hr_status add_consumer(hri_allocation *allocation, hr_stream *stream) {
    for (size_t i = 0; i < allocation->consumers.count; i++)
        if (allocation->consumers.items[i]->native == stream->native) return HR_OK;
    HRI_TRY(HRI_PUSH(&allocation->consumers, stream));
    hri_retain(stream);
    return HR_OK;
}

hr_status hri_allocation_outlast(hri_allocation *allocation, hr_stream *stream) {
    hri_use *use;
    if (!stream->timeline)
        return stream->owner.release
                   ? HRI_LOCKED(&allocation->usage.lock, add_consumer(allocation, stream))
                   : HR_OK;
    HRI_TRY(hri_usage_add(&allocation->usage, stream->timeline, &use));
    use->is_open_ended = true;
    return HR_OK;
}

hr_status hri_check_present(const hri_allocation *allocation) {
    if (!allocation->is_absent) return HR_OK;
    return hri_fail(HR_ERROR_STATE, "this is a graph's memory, which exists only from a launch "
                                    "of that graph until it is freed");
}

void hri_allocation_retire(hri_allocation *allocation, void (*finish)(void *allocation),
                           bool blocks) {
    hr_device *device = allocation->place.device;
    allocation->retiree = (hri_retiree){
        &allocation->usage, finish, allocation, blocks,
        .stalls = blocks && device && device->backend.traits.free_blocks ? device : NULL};
    hri_retire(&allocation->retiree);
}

/* A stream that is capturing runs nothing, and its earlier work has no fence to be had. */
static void outlast_consumers(hri_allocation *allocation) {
    while (allocation->consumers.count) {
        hr_stream *stream = allocation->consumers.items[--allocation->consumers.count];
        hri_timeline *timeline;
        hri_use *use;
        uint64_t capture = 0;
        if (hri_stream_capture(stream, &capture) == HR_OK && !capture &&
            hri_stream_timeline(stream, &timeline) == HR_OK &&
            hri_usage_add(&allocation->usage, timeline, &use) == HR_OK)
            use->serial = hri_stream_advance(stream, timeline);
        hri_release(stream);
    }
    free((void *)allocation->consumers.items);
}

static void destroy_allocation(void *self) {
    hri_allocation *allocation = self;
    hri_addresses_remove(allocation);
    outlast_consumers(allocation);
    while (allocation->borrowers.count)
        hri_release(allocation->borrowers.items[--allocation->borrowers.count]);
    free((void *)allocation->borrowers.items);
    hri_usage_seal(&allocation->usage);
    if (allocation->reclaim) {
        hri_release(allocation->history);
        allocation->history = NULL;
    }
    if (allocation->reclaim)
        allocation->reclaim(allocation);
    else if (allocation->owner.release)
        hri_allocation_retire(allocation, hri_allocation_free, false);
    else
        hri_allocation_free(allocation);
}

hr_status hri_allocation_create(hr_stream *stream, hri_place place, hri_allocation **created) {
    HRI_TRY(hri_check_process());
    hri_allocation *allocation = HRI_NEW(hri_allocation);
    if (!allocation) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(allocation, destroy_allocation);
    hri_usage_init(&allocation->usage);
    allocation->whole.allocation = allocation;
    allocation->place = place;
    allocation->stream = hri_retain(stream);
    *created = allocation;
    return HR_OK;
}

static hr_status place_wrapped(void *address, size_t size, const hr_wrap_options *options,
                               hri_place *place) {
    *place = (hri_place){options->memory, options->device};
    if ((unsigned)options->memory > HR_MEMORY_DEVICE)
        return hri_fail(HR_ERROR_INVALID, "%d is not an hr_memory_kind", (int)options->memory);
    if (options->memory == HR_MEMORY_DEVICE && !options->device)
        return hri_fail(HR_ERROR_INVALID, "device memory needs hr_wrap_options.device");
    if (options->memory == HR_MEMORY_UNKNOWN)
        *place = hri_locate_range((uintptr_t)address, (uintptr_t)address + size);
    return HR_OK;
}

hr_status hr_buffer_wrap(void *address, size_t size, const hr_wrap_options *given,
                         hr_buffer **buffer) {
    HRI_REQUIRE(buffer);
    hr_wrap_options options;
    hri_place place;
    hri_allocation *allocation;
    HRI_TRY(hri_read_options(&options, sizeof options, given, "hr_wrap_options"));
    if ((size && !address) || size > PTRDIFF_MAX || (uintptr_t)address + size < size)
        return hri_fail(HR_ERROR_INVALID, "%zu bytes at %p are no memory", size, address);
    HRI_TRY(place_wrapped(address, size, &options, &place));
    HRI_TRY(hri_allocation_create(options.stream, place, &allocation));
    allocation->whole.address = address;
    allocation->whole.size = size;
    allocation->owner = options.owner;
    hri_addresses_add_wrapped(allocation, true);
    *buffer = &allocation->whole;
    return HR_OK;
}

static void destroy_slice(void *self) {
    hri_release(((hr_buffer *)self)->allocation);
    free(self);
}

hr_status hr_buffer_slice(hr_buffer *buffer, size_t offset, size_t size, hr_buffer **slice) {
    HRI_REQUIRE(buffer);
    HRI_REQUIRE(slice);
    if (offset > buffer->size || size > buffer->size - offset)
        return hri_fail(HR_ERROR_INVALID, "%zu bytes at offset %zu do not fit a buffer of %zu",
                        size, offset, buffer->size);
    hr_buffer *part = HRI_NEW(hr_buffer);
    if (!part) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(part, destroy_slice);
    part->address = (char *)((uintptr_t)buffer->address + offset);
    part->size = size;
    part->allocation = hri_retain(buffer->allocation);
    *slice = part;
    return HR_OK;
}

hr_buffer *hr_buffer_retain(hr_buffer *buffer) {
    return hri_retain(buffer);
}

void hr_buffer_release(hr_buffer *buffer) {
    hri_release(buffer);
}

void *hr_buffer_native(const hr_buffer *buffer) {
    return buffer->address;
}

size_t hr_buffer_size(const hr_buffer *buffer) {
    return buffer->size;
}

hr_memory_kind hr_buffer_memory(const hr_buffer *buffer) {
    return buffer->allocation->place.memory;
}

hr_device *hr_buffer_device(const hr_buffer *buffer) {
    return buffer->allocation->place.device;
}

hr_stream *hr_buffer_stream(const hr_buffer *buffer) {
    return buffer->allocation->stream;
}

hr_status hr_buffer_outlast(hr_buffer *buffer, hr_stream *stream) {
    HRI_REQUIRE(buffer);
    HRI_REQUIRE(stream);
    return hri_allocation_outlast(buffer->allocation, stream);
}

/* Prefetching and advice. */
#include "backend/attributes.h"
#include "core/memory/resource.h"
#include "core/order/order.h"

hr_status hri_check_location(const hr_device *device, hr_location location) {
    int count = 1;
    if (location.kind < HR_LOCATION_DEVICE || location.kind > HR_LOCATION_HOST_NUMA_CURRENT)
        return hri_fail(HR_ERROR_INVALID, "a location must be a device or the host");
    if (location.kind == HR_LOCATION_HOST_NUMA && location.index < 0)
        return hri_fail(HR_ERROR_INVALID, "there is no NUMA node %d", location.index);
    if (location.kind != HR_LOCATION_DEVICE) return HR_OK;
    HRI_TRY(device->backend.device->count(&count));
    if (location.index >= 0 && location.index < count) return HR_OK;
    return hri_fail(HR_ERROR_INVALID, "there is no device %d; the devices are 0 to %d",
                    location.index, count - 1);
}

bool hri_takes_hints(hr_device *device) {
    int is_concurrent = 0;
    return HRI_CALL(device, device->property, HRI_PROPERTY_concurrent_managed_access,
                    &is_concurrent) == HR_OK &&
           is_concurrent;
}

static hr_status check_managed(const hr_buffer *buffer) {
    HRI_REQUIRE(buffer);
    const hri_place place = buffer->allocation->place;
    if (place.memory == HR_MEMORY_MANAGED && place.device) return HR_OK;
    return hri_fail(HR_ERROR_INVALID, "only managed memory takes hints, and this is %s",
                    hri_name_place(place).text);
}

static bool takes_hints(const hr_buffer *buffer) {
    return buffer->size && hri_takes_hints(hr_buffer_device(buffer));
}

/* With no location it discards, which counts as a write. */
static hr_status move(hr_stream *stream, hr_buffer *buffer, hr_location location) {
    if (!hri_same_kind(stream->device, hr_buffer_device(buffer)))
        return hri_fail(HR_ERROR_INVALID, "a stream of %s cannot move %s", stream->device->label,
                        hri_name_place(buffer->allocation->place).text);
    const hri_operand operand =
        location.kind ? (hri_operand){.buffer = buffer} : hri_buffer_operand(buffer, true);
    hri_command command = {
        .op = {HRI_PREFETCH, .prefetch = {buffer->address, buffer->size, location}},
        .operands = &operand,
        .operand_count = 1};
    return takes_hints(buffer) ? hri_submit(stream, &command) : HR_OK;
}

hr_status hr_buffer_prefetch(hr_stream *stream, hr_buffer *buffer, hr_location location) {
    HRI_REQUIRE(stream);
    HRI_TRY(check_managed(buffer));
    HRI_TRY(hri_check_location(stream->device, location));
    return move(stream, buffer, location);
}

hr_status hr_buffer_discard(hr_stream *stream, hr_buffer *buffer) {
    HRI_REQUIRE(stream);
    HRI_TRY(check_managed(buffer));
    return move(stream, buffer, (hr_location){0});
}

hr_status hr_buffer_advise(hr_buffer *buffer, hr_advice advice, hr_location location) {
    HRI_TRY(check_managed(buffer));
    hr_device *device = hr_buffer_device(buffer);
    if (advice < HR_ADVICE_SET_READ_MOSTLY || advice > HR_ADVICE_UNSET_ACCESSED_BY)
        return hri_fail(HR_ERROR_INVALID, "%d is not an hr_advice", (int)advice);
    if (advice == HR_ADVICE_SET_PREFERRED_LOCATION || advice >= HR_ADVICE_SET_ACCESSED_BY)
        HRI_TRY(hri_check_location(device, location));
    else
        location = (hr_location){0};
    if (advice >= HR_ADVICE_SET_ACCESSED_BY && location.kind > HR_LOCATION_HOST)
        return hri_fail(HR_ERROR_INVALID,
                        "memory is accessed by a device or the host, not by a NUMA node");
    return takes_hints(buffer)
               ? HRI_CALL(device, memory->advise, buffer->address, buffer->size, advice, location)
               : HR_OK;
}

hr_status hr_buffer_get_advice(hr_buffer *buffer, hr_advice_state *state) {
    HRI_REQUIRE(state);
    HRI_TRY(check_managed(buffer));
    *state = (hr_advice_state){0};
    if (!takes_hints(buffer)) return HR_OK;
    return HRI_CALL(hr_buffer_device(buffer), memory->get_advice, buffer->address, buffer->size,
                    state);
}

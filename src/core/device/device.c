/* What an open device tells, and waiting for it. */
#include "core/device/device.h"

#include <string.h>

#include "base/wait.h"
#include "core/graph/capture.h"
#include "core/lifetime/reaper.h"

static const struct {
    const char *name;
    int number;
    bool is_flag;
} properties[] = {
#define X(name, number, is_flag, cpu_value) {#name, number, is_flag},
#include "backend/properties.def"
#undef X
};

bool hr_device_is_cpu(const hr_device *device) {
    return device->is_cpu;
}

int hr_device_index(const hr_device *device) {
    return device->index;
}

int hr_device_arch(const hr_device *device) {
    return device->arch;
}

const char *hr_device_name(const hr_device *device) {
    return device->facts.name;
}

const char *hr_device_uuid(const hr_device *device) {
    return device->uuid;
}

const char *hr_device_pci_bus_id(const hr_device *device) {
    return device->facts.pci_bus_id;
}

hr_stream *hr_device_default_stream(hr_device *device) {
    return device->default_stream;
}

hr_status hr_device_native(hr_device *device, void **context) {
    HRI_REQUIRE(device);
    HRI_REQUIRE(context);
    return HRI_CALL(device, device->native, context);
}

hr_status hr_device_get_property(hr_device *device, const char *name, int *value) {
    HRI_REQUIRE(device);
    HRI_REQUIRE(name);
    HRI_REQUIRE(value);
    for (size_t i = 0; i < HRI_COUNT(properties); i++) {
        if (strcmp(properties[i].name, name) != 0) continue;
        const hr_status status = HRI_CALL(device, device->property, properties[i].number, value);
        return status == HR_OK ? HR_OK : hri_fail_within(status, "device property %s", name);
    }
    return hri_fail(HR_ERROR_NOT_FOUND, "no device property is called \"%s\"", name);
}

const char *hr_device_property_name(size_t index, bool *is_flag) {
    if (index >= HRI_COUNT(properties)) return NULL;
    if (is_flag) *is_flag = properties[index].is_flag;
    return properties[index].name;
}

hr_status hr_device_can_access_peer(hr_device *device, hr_device *peer, bool *can) {
    HRI_REQUIRE(device);
    HRI_REQUIRE(peer);
    HRI_REQUIRE(can);
    if (device != peer && !device->is_cpu && !peer->is_cpu)
        return HRI_CALL(device, device->can_access_peer, peer->handle, can);
    *can = device == peer;
    return HR_OK;
}

hr_status hr_device_sync(hr_device *device, uint64_t timeout) {
    HRI_REQUIRE(device);
    HRI_TRY(hri_refuse_open_captures(device));
    const uint64_t tick = hri_race_tick();
    const hr_status status = HRI_CALL(device, device->sync, timeout);
    if (hri_checks() && hri_has_ended(status)) hri_race_reach_device(device, tick);
    HRI_TRY(hri_wait_result(status));
    if (timeout == HR_FOREVER) hri_reaper_collect();
    return HR_OK;
}

static const char *const limit_names[] = {[HR_LIMIT_STACK_SIZE] = "stack_size",
                                          [HR_LIMIT_PRINTF_SIZE] = "printf_size",
                                          [HR_LIMIT_HEAP_SIZE] = "heap_size"};

hr_status hr_device_get_limit(hr_device *device, hr_limit limit, size_t *bytes) {
    HRI_REQUIRE(device);
    HRI_REQUIRE(bytes);
    if ((size_t)limit >= HRI_COUNT(limit_names))
        return hri_fail(HR_ERROR_INVALID, "%d is no hr_limit", (int)limit);
    return HRI_CALL(device, device->get_limit, limit, bytes);
}

hr_status hr_device_set_limit(hr_device *device, hr_limit limit, size_t bytes) {
    enum { LARGEST_STACK = 512 << 10 };
    size_t now;
    HRI_TRY(hr_device_get_limit(device, limit, &now));
    if (bytes == now) return HR_OK;
    if (limit == HR_LIMIT_STACK_SIZE && bytes > LARGEST_STACK)
        return hri_fail(HR_ERROR_INVALID,
                        "stack_size is for each thread, and at most %d bytes, not %zu",
                        LARGEST_STACK, bytes);
    /* The driver would wait too, but beyond the reach of an interrupt, and breaking any capture. */
    hr_status status = hr_device_sync(device, HR_FOREVER);
    if (status == HR_OK) status = HRI_CALL(device, device->set_limit, limit, bytes);
    return status == HR_OK
               ? HR_OK
               : hri_fail_within(status, "setting %s to %zu bytes", limit_names[limit], bytes);
}

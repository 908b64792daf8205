/* What an open device tells. */
#include "core/device/device.h"

#include "base/bytes.h"

#include <stdio.h>
#include <string.h>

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

hri_place_name hri_name_place(hri_place place) {
    static const char *const kinds[] = {[HR_MEMORY_UNKNOWN] = "unknown",
                                        [HR_MEMORY_PAGEABLE] = "pageable host",
                                        [HR_MEMORY_PINNED] = "pinned",
                                        [HR_MEMORY_MANAGED] = "managed",
                                        [HR_MEMORY_DEVICE] = "device"};
    hri_place_name name;
    snprintf(name.text, sizeof name.text, "%s memory%s%s", kinds[place.memory],
             place.device ? " of " : "", place.device ? place.device->label : "");
    return name;
}

uint64_t hri_fault_mark(const char *message) {
    return hri_hash(message, strlen(message)).words[0];
}

hr_status hri_require_hopper(const hr_device *device, const char *feature) {
    if (device->arch >= 90) return HR_OK;
    return hri_fail(HR_ERROR_UNSUPPORTED, "%s need sm_90 or later, and %s is sm_%d%s", feature,
                    device->label, device->arch,
                    device->is_cpu ? "; set HEADRACE_CPU_ARCH=sm_90a" : "");
}

int hr_device_driver_version(const hr_device *device) {
    return device->facts.driver_version;
}

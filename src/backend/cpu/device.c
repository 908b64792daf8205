#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/attributes.h"
#include "backend/cpu/queue.h"
#include "backend/cpu/slots.h"

static hr_status count_devices(int *count) {
    *count = 1;
    return HR_OK;
}

uint64_t hri_cpu_seed;
atomic_int hri_cpu_arch = 80;

static hr_status read_seed(void) {
    const char *text = getenv("HEADRACE_CPU_SEED");
    if (text && (strlen(text) > 19 || strspn(text, "0123456789") < strlen(text)))
        return hri_fail(HR_ERROR_INVALID,
                        "HEADRACE_CPU_SEED is `%.64s`; set it to a whole number of up to 19 digits",
                        text);
    hri_cpu_seed = text ? strtoull(text, NULL, 10) : 0;
    return HR_OK;
}

static hr_status open_device(int index, hri_device_facts *facts, void **device) {
    (void)index;
    HRI_TRY(read_seed());
    snprintf(facts->name, sizeof facts->name, "Headrace CPU device");
    snprintf(facts->pci_bus_id, sizeof facts->pci_bus_id, "0000:00:00.0");
    *device = NULL;
    return hri_cpu_queues_open();
}

int hri_cpu_property(int number) {
    static const int values[] = {
#define X(name, number, is_flag, cpu_value) [number] = (cpu_value),
#include "backend/properties.def"
#undef X
    };
    static const int hoppers[HRI_COUNT(values)] = {
        [HRI_PROPERTY_compute_capability_major] = 9,
        [HRI_PROPERTY_max_shared_memory_per_block_optin] = 227 << 10,
        [HRI_PROPERTY_max_shared_memory_per_multiprocessor] = 228 << 10,
        [HRI_PROPERTY_cluster_launch] = 1,
        [HRI_PROPERTY_tensor_map_access_supported] = 1,
    };
    if (hoppers[number] && hri_cpu_arch == 90) return hoppers[number];
    if (number == HRI_PROPERTY_memory_pools_supported) {
        const char *pools = getenv("HEADRACE_CPU_POOLS");
        return !pools || strcmp(pools, "0") != 0;
    }
    if (number != HRI_PROPERTY_multiprocessor_count) return values[number];
    /* As many as make "a grid that fills the device" the largest cooperative grid. */
    return HRI_PTX_COOPERATIVE_THREADS / values[HRI_PROPERTY_max_threads_per_multiprocessor];
}

static hr_status get_property(void *device, int number, int *value) {
    (void)device;
    *value = hri_cpu_property(number);
    return HR_OK;
}

static hr_status get_native(void *device, void **context) {
    *context = device;
    return HR_OK;
}

static hr_status set_current(void *device) {
    (void)device;
    return HR_OK;
}

static hr_status sync_device(void *device, uint64_t timeout) {
    (void)device;
    return hri_cpu_queues_sync(timeout);
}

/* A GPU's defaults. */
atomic_size_t hri_cpu_limits[] = {
    [HR_LIMIT_STACK_SIZE] = 1024, [HR_LIMIT_PRINTF_SIZE] = 8650752, [HR_LIMIT_HEAP_SIZE] = 8 << 20};

static hr_status get_limit(void *device, hr_limit limit, size_t *bytes) {
    (void)device;
    *bytes = hri_cpu_limits[limit];
    return HR_OK;
}

static hr_status set_limit(void *device, hr_limit limit, size_t bytes) {
    (void)device;
    hri_cpu_limits[limit] = bytes;
    return HR_OK;
}

static const hri_device_slots device_slots = {
    .count = count_devices,
    .open = open_device,
    .property = get_property,
    .native = get_native,
    .set_current = set_current,
    .sync = sync_device,
    .get_limit = get_limit,
    .set_limit = set_limit,
};

const hri_backend hri_cpu_backend = {.device = &device_slots,
                                     .stream = &hri_cpu_stream_slots,
                                     .event = &hri_cpu_event_slots,
                                     .memory = &hri_cpu_memory_slots,
                                     .code = &hri_cpu_code_slots,
                                     .graph = &hri_cpu_graph_slots,
                                     .ipc = &hri_cpu_ipc_slots,
                                     .virtual = &hri_cpu_virtual_slots,
                                     .context = &hri_cpu_context_slots,
                                     .descriptor = &hri_cpu_descriptor_slots,
                                     .traits = {0}};

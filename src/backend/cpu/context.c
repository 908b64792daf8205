/* Green contexts, which count the CPU device's SMs as a GPU does, and confine nothing. */
#include "backend/attributes.h"
#include "backend/cpu/slots.h"
#include "base/alloc.h"

enum { SMALLEST_GROUP = 2 };

static hr_sms so_many(uint32_t count) {
    return (hr_sms){.count = count, .least_count = SMALLEST_GROUP, .alignment = SMALLEST_GROUP};
}

static hr_status get_sms(void *device, hr_sms *sms) {
    (void)device;
    *sms = so_many((uint32_t)hri_cpu_property(HRI_PROPERTY_multiprocessor_count));
    return HR_OK;
}

static hr_status split(void *device, const hr_sms *sms, uint32_t count, hr_sms *groups,
                       uint32_t *group_count, hr_sms *rest) {
    (void)device;
    count += count % SMALLEST_GROUP;
    if (*group_count > sms->count / count) *group_count = sms->count / count;
    for (uint32_t i = 0; i < *group_count; i++)
        groups[i] = so_many(count);
    *rest = so_many(sms->count - *group_count * count);
    return HR_OK;
}

static hr_status create(void *device, const hr_sms *sms, const hr_context_options *options,
                        void **green, void **native) {
    (void)device, (void)sms, (void)options;
    *green = *native = hri_alloc(1, 1);
    return *green ? HR_OK : HR_ERROR_OUT_OF_MEMORY;
}

static void destroy(void *device, void *green) {
    (void)device;
    free(green);
}

static hr_status create_stream(void *device, void *green, int priority, void **stream) {
    (void)green;
    return hri_cpu_stream_slots.create(device, priority, false, stream);
}

static hr_status set_current(void *device, void *native) {
    (void)device, (void)native;
    return HR_OK;
}

const hri_context_slots hri_cpu_context_slots = {
    .get_sms = get_sms,
    .split = split,
    .create = create,
    .destroy = destroy,
    .create_stream = create_stream,
    .set_current = set_current,
};

/* Green contexts. */
#include "backend/cuda/slots.h"
#include "base/alloc.h"

_Static_assert(sizeof(CUdevResource) <= sizeof((hr_sms){0}.native), "an hr_sms holds the driver's");

/* The headers of CUDA 12 have only the count, and its drivers leave zeros behind that. */
static void describe(const hri_cuda_device *device, const CUdevResource *resource, hr_sms *sms) {
    unsigned numbers[3];
    int major = 0;
    memcpy(numbers, &resource->sm, sizeof numbers);
    hri_cuda.DeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                device->device);
    *sms = (hr_sms){.count = numbers[0],
                    .least_count = numbers[1]   ? numbers[1]
                                   : major >= 9 ? 8
                                                : 4,
                    .alignment = numbers[2]   ? numbers[2]
                                 : major >= 9 ? 8
                                              : 2};
    memcpy(sms->native, resource, sizeof *resource);
}

static hr_status get_sms(void *device, hr_sms *sms) {
    CUdevResource resource = {0};
    HRI_TRY(CU_ON(device, DeviceGetDevResource, ((hri_cuda_device *)device)->device, &resource,
                  CU_DEV_RESOURCE_TYPE_SM));
    describe(device, &resource, sms);
    return HR_OK;
}

static hr_status split(void *device, const hr_sms *sms, uint32_t count, hr_sms *groups,
                       uint32_t *group_count, hr_sms *rest) {
    CUdevResource whole, left = {0}, *parts = hri_alloc(*group_count, sizeof *parts);
    if (!parts) return HR_ERROR_OUT_OF_MEMORY;
    memcpy(&whole, sms->native, sizeof whole);
    const hr_status status =
        CU_ON(device, DevSmResourceSplitByCount, parts, group_count, &whole, &left, 0, count);
    for (uint32_t i = 0; status == HR_OK && i < *group_count; i++)
        describe(device, &parts[i], &groups[i]);
    describe(device, &left, rest);
    free(parts);
    return status;
}

static void destroy(void *device, void *green) {
    (void)CU_ON(device, GreenCtxDestroy, green);
}

static hr_status create(void *device, const hr_sms *sms, const hr_context_options *options,
                        void **green, void **native) {
    const CUdevice index = ((hri_cuda_device *)device)->device;
    CUdevResource resources[2] = {0};
    CUdevResourceDesc description = NULL;
    unsigned count = 1;
    if (!hri_cuda.GreenCtxStreamCreate)
        return hri_fail(HR_ERROR_UNSUPPORTED,
                        "green contexts need a driver for CUDA 12.5 or later; update it");
    memcpy(resources, sms->native, sizeof *resources);
#if CUDA_VERSION >= 13010
    if (hri_cuda.version >= 13010 && (options->busy_streams || options->has_own_queues)) {
        CUdevResource *queues = &resources[count++];
        HRI_TRY(CU_ON(device, DeviceGetDevResource, index, queues,
                      CU_DEV_RESOURCE_TYPE_WORKQUEUE_CONFIG));
        if (options->busy_streams) queues->wqConfig.wqConcurrencyLimit = options->busy_streams;
        queues->wqConfig.sharingScope = (CUdevWorkqueueConfigScope)options->has_own_queues;
    }
#else
    (void)options;
#endif
    HRI_TRY(CU_ON(device, DevResourceGenerateDesc, &description, resources, count));
    HRI_TRY(CU_ON(device, GreenCtxCreate, (CUgreenCtx *)green, description, index,
                  CU_GREEN_CTX_DEFAULT_STREAM));
    const hr_status status = CU(CtxFromGreenCtx, (CUcontext *)native, *green);
    if (status != HR_OK) destroy(device, *green);
    return status;
}

static hr_status create_stream(void *device, void *green, int priority, void **stream) {
    return CU_ON(device, GreenCtxStreamCreate, (CUstream *)stream, green, CU_STREAM_NON_BLOCKING,
                 priority);
}

static hr_status set_current(void *device, void *native) {
    (void)device;
    return CU(CtxSetCurrent, native);
}

const hri_context_slots hri_cuda_context_slots = {
    .get_sms = get_sms,
    .split = split,
    .create = create,
    .destroy = destroy,
    .create_stream = create_stream,
    .set_current = set_current,
};

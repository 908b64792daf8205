#include <string.h>

#include "backend/cuda/slots.h"

static hr_status count_devices(int *count) {
    HRI_TRY(hri_cuda_load());
    HRI_TRY(CU(DeviceGetCount, count));
    if (*count > HRI_MAX_DEVICES) *count = HRI_MAX_DEVICES;
    return *count ? HR_OK : hri_fail(HR_ERROR_UNAVAILABLE, "the NVIDIA driver finds no GPU");
}

static hr_status open_device(int index, hri_device_facts *facts, void **opened) {
    hri_cuda_device *device = &hri_cuda_devices[index];
    CUuuid uuid;
    HRI_TRY(CU(DeviceGet, &device->device, index));
    HRI_TRY(CU(DeviceGetName, facts->name, sizeof facts->name, device->device));
    HRI_TRY(CU(DeviceGetPCIBusId, facts->pci_bus_id, sizeof facts->pci_bus_id, device->device));
    HRI_TRY(CU(DeviceGetUuid, &uuid, device->device));
    memcpy(facts->uuid, uuid.bytes, sizeof facts->uuid);
    facts->driver_version = hri_cuda.version;
    hri_cuda_open_devices |= UINT64_C(1) << index;
    *opened = device;
    return HR_OK;
}

static hr_status get_property(void *device, int number, int *value) {
    const CUresult result = hri_cuda.DeviceGetAttribute(value, (CUdevice_attribute)number,
                                                        ((hri_cuda_device *)device)->device);
    if (result == CUDA_ERROR_INVALID_VALUE)
        return hri_fail(HR_ERROR_UNSUPPORTED, "this driver is too old to know it; update it");
    return hri_cuda_check(result, "cuDeviceGetAttribute");
}

static hr_status can_access_peer(void *device, void *peer, bool *can) {
    int answer = 0;
    HRI_TRY(CU(DeviceCanAccessPeer, &answer, ((hri_cuda_device *)device)->device,
               ((hri_cuda_device *)peer)->device));
    *can = answer;
    return HR_OK;
}

static hr_status get_native(void *device, void **context) {
    return hri_cuda_context(device, (CUcontext *)context);
}

static hr_status set_current(void *device) {
    CUcontext context;
    HRI_TRY(hri_cuda_context(device, &context));
    return CU(CtxSetCurrent, context);
}

/* A CUdevice is the device's index. */
static int current_index(void) {
    CUcontext context = NULL;
    CUdevice device = 0;
    hri_cuda.CtxGetCurrent(&context);
    return context && hri_cuda.CtxGetDevice(&device) == CUDA_SUCCESS ? device : 0;
}

static hr_status sync_device(void *device, uint64_t timeout) {
    if (hri_cuda.CtxRecordEvent) return hri_cuda_wait_for_all(device, NULL, timeout);
    return CU_ON(device, CtxSynchronize, );
}

_Static_assert((int)HR_LIMIT_STACK_SIZE == CU_LIMIT_STACK_SIZE &&
                   (int)HR_LIMIT_PRINTF_SIZE == CU_LIMIT_PRINTF_FIFO_SIZE &&
                   (int)HR_LIMIT_HEAP_SIZE == CU_LIMIT_MALLOC_HEAP_SIZE,
               "the limits have the driver's numbers");

static hr_status get_limit(void *device, hr_limit limit, size_t *bytes) {
    return CU_ON(device, CtxGetLimit, bytes, (CUlimit)limit);
}

static hr_status set_limit(void *device, hr_limit limit, size_t bytes) {
    const hr_status status = CU_ON(device, CtxSetLimit, (CUlimit)limit, bytes);
    if (status == HR_OK || hr_error_native_code() != CUDA_ERROR_INVALID_VALUE) return status;
    return hri_fail_native(HR_ERROR_STATE, CUDA_ERROR_INVALID_VALUE,
                           "the driver refuses it. Set the heap and the printf buffer before the "
                           "first launch of a kernel that uses them");
}

static const hri_device_slots device_slots = {
    .count = count_devices,
    .open = open_device,
    .property = get_property,
    .can_access_peer = can_access_peer,
    .native = get_native,
    .set_current = set_current,
    .current_index = current_index,
    .sync = sync_device,
    .get_limit = get_limit,
    .set_limit = set_limit,
};

const hri_backend hri_cuda_backend = {.device = &device_slots,
                                      .stream = &hri_cuda_stream_slots,
                                      .event = &hri_cuda_event_slots,
                                      .memory = &hri_cuda_memory_slots,
                                      .code = &hri_cuda_code_slots,
                                      .graph = &hri_cuda_graph_slots,
                                      .ipc = &hri_cuda_ipc_slots,
                                      .virtual = &hri_cuda_virtual_slots,
                                      .context = &hri_cuda_context_slots,
                                      .descriptor = &hri_cuda_descriptor_slots,
                                      .traits = {.gains_by_graphs = true,
                                                 .free_blocks = true,
                                                 .reuses_blocks = true,
                                                 .faults_stick = true,
                                                 .has_deaf_queues = true}};

/* CUDA IPC. Its handles are plain bytes, unlike a pool's, which are file descriptors. */
#include "backend/cuda/slots.h"

_Static_assert(sizeof(hri_ipc_handle) == CU_IPC_HANDLE_SIZE, "a handle holds the driver's");

/* The driver packs smaller allocations into blocks of this size, and shares a block whole, so its
 * other contents would show. */
#define BLOCK_SIZE ((size_t)2 << 20)

static void unmap(void *device, void *mapping, bool is_own) {
    if (is_own)
        (void)CU_ON(device, MemFree, (CUdeviceptr)mapping);
    else
        (void)CU_ON(device, IpcCloseMemHandle, (CUdeviceptr)mapping);
}

static hr_status allocate(void *device, size_t size, hri_ipc_handle *handle, void **address,
                          void **mapping) {
    HRI_TRY(CU_ON(device, MemAlloc, (CUdeviceptr *)address, size + -size % BLOCK_SIZE));
    *mapping = *address;
    const hr_status status =
        CU_ON(device, IpcGetMemHandle, (CUipcMemHandle *)handle, (CUdeviceptr)*address);
    if (status != HR_OK) unmap(device, *mapping, true);
    return status;
}

static hr_status map(void *device, size_t size, const hri_ipc_handle *handle, void **address,
                     void **mapping) {
    (void)size;
    HRI_TRY(CU_ON(device, IpcOpenMemHandle, (CUdeviceptr *)address, *(const CUipcMemHandle *)handle,
                  CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    *mapping = *address;
    return HR_OK;
}

static hr_status create_event(void *device, hri_ipc_handle *handle, void **event) {
    HRI_TRY(CU_ON(device, EventCreate, (CUevent *)event,
                  CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING));
    const hr_status status = CU_ON(device, IpcGetEventHandle, (CUipcEventHandle *)handle, *event);
    if (status != HR_OK) hri_cuda_event_slots.destroy(device, *event);
    return status;
}

static hr_status open_event(void *device, const hri_ipc_handle *handle, void **event) {
    return CU_ON(device, IpcOpenEventHandle, (CUevent *)event, *(const CUipcEventHandle *)handle);
}

const hri_ipc_slots hri_cuda_ipc_slots = {
    .allocate = allocate,
    .map = map,
    .unmap = unmap,
    .create_event = create_event,
    .open_event = open_event,
};

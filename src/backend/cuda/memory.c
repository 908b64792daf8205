#include "backend/cuda/slots.h"

static hr_memory_kind locate(const void *address, int *device_index) {
    if (!atomic_load_explicit(&hri_cuda.is_ready, memory_order_acquire)) return HR_MEMORY_PAGEABLE;
    CUpointer_attribute questions[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                       CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                       CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0, is_managed = 0;
    void *answers[] = {&type, &is_managed, device_index};
    /* Unlike its singular, this call takes an unknown address without an error. */
    hri_cuda.PointerGetAttributes(HRI_COUNT(questions), questions, answers, (CUdeviceptr)address);
    if (is_managed) return HR_MEMORY_MANAGED;
    if (type == CU_MEMORYTYPE_DEVICE) return HR_MEMORY_DEVICE;
    return type == CU_MEMORYTYPE_HOST ? HR_MEMORY_PINNED : HR_MEMORY_PAGEABLE;
}

static hr_status allocate(void *device, hr_memory_kind memory, size_t size, void **address) {
    if (memory == HR_MEMORY_DEVICE) return CU_ON(device, MemAlloc, (CUdeviceptr *)address, size);
    if (memory == HR_MEMORY_MANAGED)
        return CU_ON(device, MemAllocManaged, (CUdeviceptr *)address, size, CU_MEM_ATTACH_GLOBAL);
    return CU_ON(device, MemHostAlloc, address, size,
                 CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
}

static void free_memory(void *device, hr_memory_kind memory, void *address) {
    if (memory == HR_MEMORY_PINNED)
        (void)CU_ON(device, MemFreeHost, address);
    else
        (void)CU_ON(device, MemFree, (CUdeviceptr)address);
}

static hr_status capacity(void *device, size_t *available, size_t *total) {
    return CU_ON(device, MemGetInfo, available, total);
}

static void unpin(void *device, void *address) {
    (void)CU_ON(device, MemHostUnregister, address);
}

/* Some systems map registered memory at another address, and kernels are given the host's. */
static hr_status check_mapping(void *device, void *address) {
    CUpointer_attribute question = CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
    CUdeviceptr mapped = 0;
    HRI_TRY(CU_ON(device, PointerGetAttributes, 1, &question, &(void *){&mapped},
                  (CUdeviceptr)address));
    if (!mapped || mapped == (CUdeviceptr)address) return HR_OK;
    return hri_fail(HR_ERROR_UNSUPPORTED, "this GPU cannot use registered memory at the host's "
                                          "address; allocate pinned memory instead");
}

static hr_status pin(void *device, void *address, size_t size) {
    const hr_status status = CU_ON(device, MemHostRegister, address, size,
                                   CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
    if (status != HR_OK)
        return hr_error_native_code() == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED ? HR_ERROR_STATE
                                                                                   : status;
    const hr_status mapped = check_mapping(device, address);
    if (mapped != HR_OK) unpin(device, address);
    return mapped;
}

static hr_status advise(void *device, void *address, size_t size, hr_advice advice,
                        hr_location location) {
    /* The driver wants a valid location even where it ignores it. */
    if (location.kind == HR_LOCATION_NONE) location.kind = HR_LOCATION_HOST;
    return CU_ON(device, MemAdvise, (CUdeviceptr)address, size, (CUmem_advise)advice,
                 hri_cuda_location(location));
}

static hr_status get_advice(void *device, void *address, size_t size, hr_advice_state *state) {
    int accessors[HRI_MAX_DEVICES + 1] = {0};
    *state = (hr_advice_state){0};
    const struct {
        CUmem_range_attribute question;
        void *answer;
        size_t size;
    } asked[] = {
        {CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, &state->is_read_mostly, 4},
        {CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE, &state->preferred.kind, 4},
        {CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID, &state->preferred.index, 4},
        {CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE, &state->last_prefetch.kind, 4},
        {CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID, &state->last_prefetch.index, 4},
        {CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, accessors, sizeof accessors},
    };
    for (size_t i = 0; i < HRI_COUNT(asked); i++)
        HRI_TRY(CU_ON(device, MemRangeGetAttribute, asked[i].answer, asked[i].size,
                      asked[i].question, (CUdeviceptr)address, size));
    for (size_t i = 0; i < HRI_COUNT(accessors); i++) {
        state->is_accessed_by_host |= accessors[i] == CU_DEVICE_CPU;
        if (accessors[i] >= 0 && accessors[i] < HRI_MAX_DEVICES)
            state->accessed_by_devices |= UINT64_C(1) << accessors[i];
    }
    return HR_OK;
}

const hri_memory_slots hri_cuda_memory_slots = {
    .locate = locate,
    .allocate = allocate,
    .free = free_memory,
    .capacity = capacity,
    .pin = pin,
    .unpin = unpin,
    .advise = advise,
    .get_advice = get_advice,
    .pool_create = hri_cuda_pool_create,
    .pool_destroy = hri_cuda_pool_destroy,
    .pool_count = hri_cuda_pool_count,
    .pool_trim = hri_cuda_pool_trim,
    .pool_setting = hri_cuda_pool_setting,
    .pool_share = hri_cuda_pool_share,
};

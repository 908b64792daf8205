/* Virtual memory. */
#include "backend/cuda/slots.h"

static CUmemAllocationProp properties_of(const hri_cuda_device *device,
                                         const hr_virtual_options *options) {
    const hr_location place = options->location.kind
                                  ? options->location
                                  : (hr_location){HR_LOCATION_DEVICE, device->device};
    return (CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = hri_cuda_location(place),
                                 .allocFlags.gpuDirectRDMACapable = options->is_for_rdma};
}

static hr_status page_size(void *device, const hr_virtual_options *options, size_t *size) {
    const CUmemAllocationProp properties = properties_of(device, options);
    return CU_ON(device, MemGetAllocationGranularity, size, &properties,
                 CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
}

static hr_status reserve(void *device, const hr_virtual_options *options, size_t size,
                         void **address) {
    return CU_ON(device, MemAddressReserve, (CUdeviceptr *)address, size, options->alignment,
                 (CUdeviceptr)options->hint, 0);
}

static void unreserve(void *device, void *address, size_t size) {
    (void)CU_ON(device, MemAddressFree, (CUdeviceptr)address, size);
}

static void unmap(void *device, void *address, size_t size) {
    (void)CU_ON(device, MemUnmap, (CUdeviceptr)address, size);
}

static hr_status grant(hri_cuda_device *device, const hr_virtual_options *options, void *address,
                       size_t size) {
    CUmemAccessDesc grants[HRI_MAX_DEVICES + 1];
    size_t count = 0;
    for (int index = 0; index < HRI_MAX_DEVICES; index++) {
        const bool is_own = index == device->device;
        const bool is_read_only = is_own ? options->is_read_only : options->is_read_only_to_peers;
        if (is_own || options->peers >> index & 1)
            grants[count++] = (CUmemAccessDesc){
                hri_cuda_location((hr_location){HR_LOCATION_DEVICE, index}),
                is_read_only ? CU_MEM_ACCESS_FLAGS_PROT_READ : CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    }
    if (options->location.kind)
        grants[count++] = (CUmemAccessDesc){hri_cuda_location(options->location),
                                            CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    return CU_ON(device, MemSetAccess, (CUdeviceptr)address, size, grants, count);
}

/* The mapping alone keeps the pages. */
static hr_status map(void *device, const hr_virtual_options *options, void *address, size_t size) {
    const CUmemAllocationProp properties = properties_of(device, options);
    CUmemGenericAllocationHandle pages = 0;
    HRI_TRY(CU_ON(device, MemCreate, &pages, size, &properties, 0));
    hr_status status = CU_ON(device, MemMap, (CUdeviceptr)address, size, 0, pages, 0);
    hri_cuda.MemRelease(pages);
    HRI_TRY(status);
    status = grant(device, options, address, size);
    if (status != HR_OK) unmap(device, address, size);
    return status;
}

const hri_virtual_slots hri_cuda_virtual_slots = {
    .page_size = page_size,
    .reserve = reserve,
    .unreserve = unreserve,
    .map = map,
    .unmap = unmap,
};

/* The one importer and the one exporter. */
#include <string.h>

#include "base/alloc.h"
#include "base/dlpack.h"
#include "core/buffer/buffer.h"

static hr_status place_import(hr_tensor *tensor, DLDevice label, const hr_extent *extent) {
    hri_place place = {HR_MEMORY_PAGEABLE, NULL};
    switch (label.device_type) {
    case kDLCUDA:
    case kDLCUDAManaged:
        place.memory = label.device_type == kDLCUDA ? HR_MEMORY_DEVICE : HR_MEMORY_MANAGED;
        HRI_TRY(hri_device_of_gpu(label.device_id, &place.device));
        break;
    case kDLCUDAHost:
        /* The label says that a driver is running, which can then tell what the memory is. */
        if (hri_device_of_gpu(0, &place.device) != HR_OK) place.device = NULL;
        __attribute__((fallthrough));
    case kDLCPU:
        place = hri_locate_range(extent->begin, extent->end);
        if (place.memory == HR_MEMORY_DEVICE && place.device && !place.device->is_cpu)
            return hri_fail(HR_ERROR_INVALID, "the array is labelled as host memory, but is %s",
                            hri_name_place(place).text);
        /* The CPU device's memory, once the host has it, is read at any time and with no wait. */
        if (place.memory == HR_MEMORY_DEVICE) place = (hri_place){HR_MEMORY_PAGEABLE, NULL};
        break;
    default:
        return hri_fail(
            HR_ERROR_INVALID,
            "the array is on DLPack device type %d; only host and CUDA memory can be used",
            (int)label.device_type);
    }
    tensor->memory = place.memory;
    tensor->device = place.device;
    return HR_OK;
}

HRI_HOT hr_status hr_tensor_from_dlpack(hr_tensor *tensor, const DLTensor *source, uint64_t flags) {
    HRI_REQUIRE(source);
    uintptr_t data;
    if (__builtin_add_overflow((uintptr_t)source->data, source->byte_offset, &data))
        return hri_fail(HR_ERROR_RANGE, "the array's byte_offset does not fit in memory");
    const hr_dtype dtype = {source->dtype.code, source->dtype.bits, source->dtype.lanes};
    const bool is_padded =
        (flags & DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED) && dtype.bits * dtype.lanes % 8;
    const uint32_t own_flags = (flags & DLPACK_FLAG_BITMASK_READ_ONLY ? HR_TENSOR_READ_ONLY : 0) |
                               (is_padded ? HR_TENSOR_PADDED : 0);
    hr_extent extent;
    HRI_TRY(hri_tensor_lay_out(tensor, source->data ? (void *)data : NULL, dtype, own_flags,
                               source->ndim, source->shape, source->strides, &extent));
    HRI_TRY(place_import(tensor, source->device, &extent));
    if (extent.count && hri_is_no_memory(extent.begin))
        return hri_fail(HR_ERROR_INVALID,
                        "the array has no memory at %p: its storage has been freed, or it only "
                        "stands for another array",
                        tensor->data);
    return HR_OK;
}

static void call_deleter(void *data) {
    DLManagedTensorVersioned *source = data;
    if (source->deleter) source->deleter(source);
}

hr_status hr_tensor_import(hr_tensor *tensor, DLManagedTensorVersioned *source) {
    HRI_REQUIRE(source);
    if (source->version.major != DLPACK_MAJOR_VERSION)
        return hri_fail(HR_ERROR_UNSUPPORTED, "the array is DLPack %u.%u, and only 1.x can be read",
                        source->version.major, source->version.minor);
    HRI_TRY(hr_tensor_from_dlpack(tensor, &source->dl_tensor, source->flags));
    return hr_tensor_adopt(tensor, NULL, &(hr_owner){call_deleter, source});
}

DLDevice hr_tensor_dlpack_device(const hr_tensor *tensor) {
    const hr_device *device = tensor->device;
    if (!device || device->is_cpu || tensor->memory == HR_MEMORY_PAGEABLE)
        return (DLDevice){kDLCPU, 0};
    if (tensor->memory == HR_MEMORY_PINNED) return (DLDevice){kDLCUDAHost, 0};
    return (DLDevice){tensor->memory == HR_MEMORY_MANAGED ? kDLCUDAManaged : kDLCUDA,
                      device->index};
}

typedef struct exported_tensor {
    DLManagedTensorVersioned managed;
    int64_t axes[]; /* the shape, then the strides */
} exported_tensor;

static void delete_export(DLManagedTensorVersioned *managed) {
    hr_buffer *buffer = managed->manager_ctx;
    if (buffer) buffer->allocation->exports--;
    hr_buffer_release(buffer);
    free(managed);
}

hr_status hr_tensor_export(const hr_tensor *given, DLManagedTensorVersioned **exported) {
    HRI_REQUIRE(exported);
    hr_extent extent;
    HRI_TRY(hr_tensor_measure(given, &extent));
    hr_tensor tensor = *given;
    const hri_place place = hri_tensor_place(given, &extent);
    tensor.memory = place.memory;
    tensor.device = place.device;
    const size_t rank = (size_t)tensor.rank;
    exported_tensor *self = hri_alloc(1, sizeof *self + 2 * rank * sizeof(int64_t));
    if (!self) return HR_ERROR_OUT_OF_MEMORY;
    memcpy(self->axes, tensor.shape, rank * sizeof(int64_t));
    memcpy(self->axes + rank, tensor.strides, rank * sizeof(int64_t));
    /* The offset stays folded into `data`, as some consumers ignore byte_offset. */
    self->managed = (DLManagedTensorVersioned){
        .version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
        .manager_ctx = hr_buffer_retain(tensor.buffer),
        .deleter = delete_export,
        .flags = (tensor.flags & HR_TENSOR_READ_ONLY ? DLPACK_FLAG_BITMASK_READ_ONLY : 0) |
                 (tensor.flags & HR_TENSOR_PADDED ? DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED : 0),
        .dl_tensor = {.data = tensor.data,
                      .device = hr_tensor_dlpack_device(&tensor),
                      .ndim = tensor.rank,
                      .dtype = {tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes},
                      .shape = self->axes,
                      .strides = self->axes + rank},
    };
    hri_note_exported(tensor.buffer);
    if (tensor.buffer) {
        hri_allocation *allocation = tensor.buffer->allocation;
        allocation->exports++;
        for (int count = allocation->handovers;
             count && !atomic_compare_exchange_weak(&allocation->handovers, &count, count - 1);) {
        }
    }
    *exported = &self->managed;
    return HR_OK;
}

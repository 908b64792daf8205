/* Tensors, as the rest of the core needs them. */
#ifndef HRI_CORE_TENSOR_H
#define HRI_CORE_TENSOR_H

#include "base/object.h"
#include "core/device/device.h"
#include <headrace/tensor.h>

struct hr_buffer {
    hri_object object;
    char *address;
    size_t size;
    struct hri_allocation *allocation; /* held by a slice */
};

enum {
    HRI_KNOWN_FLAGS = HR_TENSOR_READ_ONLY | HR_TENSOR_PADDED | HR_TENSOR_ORDERED | HR_TENSOR_BARE |
    HR_TENSOR_LIBRARY(HR_MAX_LIBRARIES - 1)
};

/* Whether a call must wait for its work on a tensor that is not pageable. */
static inline bool hri_is_bare(const hr_tensor *tensor, hr_memory_kind memory) {
    if (tensor->flags & HR_TENSOR_ORDERED || memory == HR_MEMORY_PAGEABLE) return false;
    return tensor->flags & HR_TENSOR_BARE || (memory == HR_MEMORY_PINNED && !tensor->buffer);
}

/* The bits from one element to the next. */
static inline int64_t hri_element_bits(const hr_tensor *tensor) {
    const int64_t bits = (int64_t)tensor->dtype.bits * tensor->dtype.lanes;
    return tensor->flags & HR_TENSOR_PADDED ? (bits + 7) / 8 * 8 : bits;
}

/* hr_tensor_measure for most tensors: C-contiguous, not empty, and of whole bytes. It leaves the
 * dtype, the memory kind and the device unchecked, and is false for all else, right or wrong. */
static HRI_ALWAYS_INLINE bool hri_measure_dense(const hr_tensor *tensor, hr_extent *extent) {
    int64_t count = 1, bits;
    if (HRI_UNLIKELY((unsigned)tensor->rank > HR_MAX_RANK || !tensor->data ||
                     tensor->dtype.bits % 8 ||
                     (tensor->flags & ~(uint32_t)(HRI_KNOWN_FLAGS & ~HR_TENSOR_PADDED))))
        return false;
    for (int axis = tensor->rank; axis--;) {
        const int64_t length = tensor->shape[axis];
        if (HRI_UNLIKELY(length < 1 || (tensor->strides[axis] != count && length > 1) ||
                         __builtin_mul_overflow(count, length, &count)))
            return false;
    }
    const uintptr_t begin = (uintptr_t)tensor->data;
    const hr_buffer *buffer = tensor->buffer;
    *extent = (hr_extent){.begin = begin, .count = count, .is_contiguous = true};
    return HRI_LIKELY(
        !__builtin_mul_overflow(count, tensor->dtype.bits * tensor->dtype.lanes, &bits) &&
        !__builtin_add_overflow(begin, (uint64_t)bits / 8, &extent->end) &&
        (!buffer || (begin >= (uintptr_t)buffer->address &&
                     extent->end <= (uintptr_t)buffer->address + buffer->size)));
}

/* Sets all but the place, the buffer and the producer, and measures. NULL strides are C order. */
hr_status hri_tensor_lay_out(hr_tensor *tensor, void *data, hr_dtype dtype, uint32_t flags,
                             int rank, const int64_t *shape, const int64_t *strides,
                             hr_extent *extent);

/* Sets a layout, and gives the bytes that lie below its first element, and from that on. */
hr_status hri_tensor_span(hr_tensor *tensor, hr_dtype dtype, int rank, const int64_t *shape,
                          const int64_t *strides, uint64_t *below, uint64_t *above);

/* Where a measured tensor is. An empty one's address is never looked at. */
static inline hri_place hri_tensor_place(const hr_tensor *tensor, const hr_extent *extent) {
    if (tensor->memory != HR_MEMORY_UNKNOWN) return (hri_place){tensor->memory, tensor->device};
    return hri_locate_range(extent->begin, extent->end);
}

/* For measured tensors. */
bool hri_tensors_overlap(const hr_tensor *a, const hr_extent *a_extent, const hr_tensor *b,
                         const hr_extent *b_extent);

/* "(3, 4)", for messages. */
typedef struct hri_tuple_text {
    char text[160];
} hri_tuple_text;

hri_tuple_text hri_name_tuple(const int64_t *values, int count);

#endif

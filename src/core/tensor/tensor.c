/* Making and checking tensors. */
#include "core/tensor/tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/dtype.h"

hri_tuple_text hri_name_tuple(const int64_t *values, int count) {
    enum { LONGEST_ITEM = 32 };
    hri_tuple_text tuple = {"("};
    size_t used = 1;
    int i = 0;
    for (; i < count && used + LONGEST_ITEM < sizeof tuple.text; i++)
        used += (size_t)snprintf(tuple.text + used, LONGEST_ITEM, "%s%" PRId64, i ? ", " : "",
                                 values[i]);
    snprintf(tuple.text + used, sizeof tuple.text - used, "%s)",
             i < count    ? ", ..."
             : count == 1 ? ","
                          : "");
    return tuple;
}

static hr_status check_rank(int rank) {
    if (rank >= 0 && rank <= HR_MAX_RANK) return HR_OK;
    return hri_fail(HR_ERROR_INVALID, "an array has 0 to %d axes, not %d", HR_MAX_RANK, rank);
}

__attribute__((cold)) static hr_status too_large(const hr_tensor *tensor) {
    return hri_fail(HR_ERROR_RANGE,
                    "an array of shape %s and strides %s at %p does not fit in memory",
                    hri_name_tuple(tensor->shape, tensor->rank).text,
                    hri_name_tuple(tensor->strides, tensor->rank).text, tensor->data);
}

/* The extent, with `data` taken as address 0: `below` bytes lie under it, and `above` from it on.
 */
static HRI_ALWAYS_INLINE hr_status measure_layout(const hr_tensor *tensor, hr_extent *extent,
                                                  uint64_t *below, uint64_t *above) {
    int64_t count = 1, lowest = 0, highest = 1;
    bool is_contiguous = true, overflows = false, is_empty = false;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        const int64_t length = tensor->shape[axis], stride = tensor->strides[axis];
        if (HRI_UNLIKELY(length < 0))
            return hri_fail(HR_ERROR_INVALID, "axis %d has a negative length, %" PRId64, axis,
                            length);
        is_empty |= length == 0;
        if (length <= 1) continue;
        int64_t reach;
        is_contiguous &= stride == count;
        overflows |= __builtin_mul_overflow(count, length, &count);
        overflows |= __builtin_mul_overflow(length - 1, stride, &reach);
        overflows |= reach < 0 ? __builtin_sub_overflow(lowest, reach, &lowest)
                               : __builtin_add_overflow(highest, reach, &highest);
    }
    *extent =
        (hr_extent){.count = is_empty ? 0 : count, .is_contiguous = is_contiguous || is_empty};
    *below = *above = 0;
    if (is_empty) return HR_OK;
    const int64_t bits = hri_element_bits(tensor);
    overflows |= __builtin_mul_overflow(lowest, bits, &lowest);
    overflows |= __builtin_mul_overflow(highest, bits, &highest);
    if (HRI_UNLIKELY(overflows)) return too_large(tensor);
    *below = ((uint64_t)lowest + 7) / 8;
    *above = ((uint64_t)highest + 7) / 8;
    return HR_OK;
}

static HRI_APART hr_status measure_any(const hr_tensor *tensor, hr_extent *extent) {
    uint64_t below, above;
    HRI_TRY(measure_layout(tensor, extent, &below, &above));
    const uintptr_t data = (uintptr_t)tensor->data;
    if (HRI_UNLIKELY(!data && extent->count))
        return hri_fail(HR_ERROR_INVALID, "the array has %" PRId64 " elements but a NULL pointer",
                        extent->count);
    if (HRI_UNLIKELY(__builtin_sub_overflow(data, below, &extent->begin) ||
                     __builtin_add_overflow(data, above, &extent->end)))
        return too_large(tensor);
    const hr_buffer *buffer = tensor->buffer;
    if (buffer && extent->count &&
        HRI_UNLIKELY(extent->begin < (uintptr_t)buffer->address ||
                     extent->end > (uintptr_t)buffer->address + buffer->size))
        return hri_fail(HR_ERROR_INVALID,
                        "a %s array of shape %s and strides %s spans %zu bytes, and does not lie "
                        "within its buffer of %zu",
                        hr_dtype_name(tensor->dtype).text,
                        hri_name_tuple(tensor->shape, tensor->rank).text,
                        hri_name_tuple(tensor->strides, tensor->rank).text,
                        (size_t)(extent->end - extent->begin), buffer->size);
    return HR_OK;
}

HRI_HOT hr_status hr_tensor_measure(const hr_tensor *tensor, hr_extent *extent) {
    HRI_REQUIRE(tensor);
    HRI_REQUIRE(extent);
    HRI_TRY(check_rank(tensor->rank));
    HRI_TRY(hri_dtype_check(tensor->dtype));
    if (HRI_UNLIKELY(
            (unsigned)tensor->memory > HR_MEMORY_DEVICE ||
            (tensor->flags & ~(uint32_t)HRI_KNOWN_FLAGS) ||
            (!tensor->device && (tensor->memory == HR_MEMORY_DEVICE || tensor->producer_stream))))
        return hri_fail(HR_ERROR_INVALID,
                        "the tensor's memory kind or flags are unknown, or it has "
                        "device memory or a producer stream but no device");
    return hri_measure_dense(tensor, extent) ? HR_OK : measure_any(tensor, extent);
}

static hr_status set_layout(hr_tensor *tensor, hr_dtype dtype, uint32_t flags, int rank,
                            const int64_t *shape, const int64_t *strides) {
    HRI_REQUIRE(tensor);
    HRI_TRY(check_rank(rank));
    if (rank && !shape) return hri_fail(HR_ERROR_INVALID, "an array of %d axes has no shape", rank);
    memset(tensor, 0, offsetof(hr_tensor, shape));
    tensor->dtype = dtype;
    tensor->rank = rank;
    tensor->flags = flags;
    /* A dense stride that wraps belongs to a shape that measuring refuses, or to an empty one. */
    uint64_t dense = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        tensor->shape[axis] = shape[axis];
        tensor->strides[axis] = strides ? strides[axis] : (int64_t)dense;
        if (shape[axis] > 1) dense *= (uint64_t)shape[axis];
    }
    return HR_OK;
}

HRI_HOT hr_status hri_tensor_lay_out(hr_tensor *tensor, void *data, hr_dtype dtype, uint32_t flags,
                                     int rank, const int64_t *shape, const int64_t *strides,
                                     hr_extent *extent) {
    HRI_TRY(set_layout(tensor, dtype, flags, rank, shape, strides));
    tensor->data = data;
    return hr_tensor_measure(tensor, extent);
}

static void set_place(hr_tensor *tensor, hri_place place) {
    tensor->memory = place.memory;
    tensor->device = place.device;
}

hr_status hr_tensor_init(hr_tensor *tensor, void *data, hr_dtype dtype, int rank,
                         const int64_t *shape, const int64_t *strides) {
    hr_extent extent;
    HRI_TRY(hri_tensor_lay_out(tensor, data, dtype, 0, rank, shape, strides, &extent));
    set_place(tensor, hri_tensor_place(tensor, &extent));
    return HR_OK;
}

hr_status hri_tensor_span(hr_tensor *tensor, hr_dtype dtype, int rank, const int64_t *shape,
                          const int64_t *strides, uint64_t *below, uint64_t *above) {
    hr_extent extent;
    HRI_TRY(hri_dtype_check(dtype));
    HRI_TRY(set_layout(tensor, dtype, 0, rank, shape, strides));
    return measure_layout(tensor, &extent, below, above);
}

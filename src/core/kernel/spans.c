/* Filling hr::tensor, mdspan and span parameters. */
#include <inttypes.h>

#include "core/kernel/pack.h"

static hr_status check_dense(const hri_span_layout *span, const hr_tensor *tensor) {
    const bool is_right = span->order == HRI_SPAN_RIGHT;
    int64_t expected = 1;
    for (int i = 0; i < span->rank; i++) {
        const int axis = is_right ? span->rank - 1 - i : i;
        if (tensor->shape[axis] > 1 && tensor->strides[axis] != expected)
            return hri_fail(HR_ERROR_INVALID,
                            "got an array whose axis %d has stride %" PRId64
                            ", where layout_%s needs "
                            "%" PRId64 "; pass a contiguous copy, or use layout_stride",
                            axis, tensor->strides[axis], is_right ? "right" : "left", expected);
        expected *= tensor->shape[axis];
    }
    return HR_OK;
}

hr_status hri_pack_span(const hri_parameter *parameter, const hr_tensor *tensor,
                        const hr_extent *extent, char *target) {
    const hri_span_layout *span = parameter->span;
    if (tensor->rank != span->rank)
        return hri_fail(HR_ERROR_TYPE, "got an array of rank %d, not %d", tensor->rank, span->rank);
    if (extent->count && span->order != HRI_SPAN_STRIDED) HRI_TRY(check_dense(span, tensor));

    const unsigned value_bits = 8u * span->index_size - span->index_is_signed;
    const int64_t largest = value_bits >= 63 ? INT64_MAX : (INT64_C(1) << value_bits) - 1;
    int64_t span_size = 1; /* within the measured extent, so it cannot overflow */
    memset(target, 0, parameter->size);
    memcpy(target + span->pointer_offset, (const void *)&tensor->data, sizeof tensor->data);
    for (int axis = 0; axis < span->rank; axis++) {
        const int64_t length = tensor->shape[axis], fixed = span->axes[axis].fixed_extent;
        int64_t stride = tensor->strides[axis];
        const bool is_stepped = length > 1 && extent->count;
        if (fixed >= 0 && length != fixed)
            return hri_fail(HR_ERROR_INVALID,
                            "got an array whose axis %d has length %" PRId64 ", not %" PRId64, axis,
                            length, fixed);
        if (!span->any_stride && is_stepped && stride <= 0)
            return hri_fail(HR_ERROR_INVALID,
                            "got an array whose axis %d has stride %" PRId64
                            ", and an mdspan takes "
                            "only positive ones; pass a copy, or use hr::tensor",
                            axis, stride);
        if (!span->any_stride && !is_stepped && (stride <= 0 || stride > largest)) stride = 1;
        if (is_stepped) span_size += (length - 1) * stride;
        if (length > largest || span_size > largest)
            return hri_fail(HR_ERROR_RANGE,
                            "got an array that outgrows the index type at axis %d; use a wider one",
                            axis);
        if (fixed < 0) memcpy(target + span->axes[axis].extent_offset, &length, span->index_size);
        if (span->order == HRI_SPAN_STRIDED)
            memcpy(target + span->axes[axis].stride_offset, &stride, span->index_size);
    }
    return HR_OK;
}

hr_status hri_pack_count(const hri_parameter *parameter, size_t size, char *target) {
    const int64_t count = (int64_t)(size / parameter->element_size);
    const int64_t fixed = parameter->span->axes[0].fixed_extent;
    if (size % parameter->element_size)
        return hri_fail(HR_ERROR_INVALID,
                        "got %zu bytes, which are no whole number of its elements", size);
    if (fixed >= 0 && count != fixed)
        return hri_fail(HR_ERROR_INVALID, "got an array of %" PRId64 " elements, not %" PRId64,
                        count, fixed);
    if (fixed < 0) memcpy(target + parameter->span->axes[0].extent_offset, &count, sizeof count);
    return HR_OK;
}

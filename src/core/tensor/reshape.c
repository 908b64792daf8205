/* Slices, transposes and other views of the same memory. */
#include <inttypes.h>
#include <string.h>

#include "base/dtype.h"
#include "core/tensor/tensor.h"

static hr_status check_axis(const hr_tensor *tensor, int axis, hr_extent *extent) {
    HRI_TRY(hr_tensor_measure(tensor, extent));
    if (axis >= 0 && axis < tensor->rank) return HR_OK;
    return hri_fail(HR_ERROR_INVALID, "an array of %d axes has no axis %d", tensor->rank, axis);
}

hr_status hr_tensor_slice(hr_tensor *tensor, int axis, int64_t start, int64_t count, int64_t step) {
    hr_extent extent;
    HRI_TRY(check_axis(tensor, axis, &extent));
    const int64_t length = tensor->shape[axis];
    int64_t last = 0;
    if (count < 0 || step == 0 ||
        (count && (start < 0 || start >= length || __builtin_mul_overflow(count - 1, step, &last) ||
                   __builtin_add_overflow(last, start, &last) || last < 0 || last >= length)))
        return hri_fail(HR_ERROR_INVALID,
                        "%" PRId64 " indices from %" PRId64 " in steps of %" PRId64
                        " do not fit axis %d, of length %" PRId64,
                        count, start, step, axis, length);
    /* The offsets below lie within the extent, so they cannot overflow. An empty tensor has none.
     */
    if (count && extent.count) {
        const int64_t bits = start * tensor->strides[axis] * hri_element_bits(tensor);
        if (bits % 8)
            return hri_fail(HR_ERROR_INVALID,
                            "index %" PRId64 " of axis %d starts inside a byte of "
                            "this packed %s array",
                            start, axis, hr_dtype_name(tensor->dtype).text);
        tensor->data = (char *)tensor->data + bits / 8;
        if (count > 1) tensor->strides[axis] *= step;
    }
    tensor->shape[axis] = count;
    return HR_OK;
}

hr_status hr_tensor_select(hr_tensor *tensor, int axis, int64_t index) {
    HRI_TRY(hr_tensor_slice(tensor, axis, index, 1, 1));
    const size_t moved = (size_t)(--tensor->rank - axis) * sizeof(int64_t);
    memmove(tensor->shape + axis, tensor->shape + axis + 1, moved);
    memmove(tensor->strides + axis, tensor->strides + axis + 1, moved);
    return HR_OK;
}

hr_status hr_tensor_transpose(hr_tensor *tensor, const int *axes) {
    hr_extent extent;
    HRI_TRY(hr_tensor_measure(tensor, &extent));
    const int rank = tensor->rank;
    int64_t shape[HR_MAX_RANK], strides[HR_MAX_RANK];
    bool is_taken[HR_MAX_RANK] = {false};
    for (int i = 0; i < rank; i++) {
        const int axis = axes ? axes[i] : rank - 1 - i;
        if (axis < 0 || axis >= rank || is_taken[axis])
            return hri_fail(HR_ERROR_INVALID,
                            "a transpose names each of the axes 0 to %d once, and %d breaks that",
                            rank - 1, axis);
        is_taken[axis] = true;
        shape[i] = tensor->shape[axis];
        strides[i] = tensor->strides[axis];
    }
    for (int i = 0; i < rank; i++) {
        tensor->shape[i] = shape[i];
        tensor->strides[i] = strides[i];
    }
    return HR_OK;
}

/* Counts `*value` elements of `from` bits in elements of `to` bits, if that comes out whole. */
static bool rescale(int64_t *value, int64_t from, int64_t to) {
    int64_t bits;
    if (!to || __builtin_mul_overflow(*value, from, &bits) || bits % to) return false;
    *value = bits / to;
    return true;
}

hr_status hr_tensor_reinterpret(hr_tensor *tensor, hr_dtype dtype) {
    hr_extent extent;
    HRI_TRY(hr_tensor_measure(tensor, &extent));
    HRI_TRY(hri_dtype_check(dtype));
    hr_tensor result = *tensor;
    result.dtype = dtype;
    const int64_t from = hri_element_bits(tensor), to = hri_element_bits(&result);
    const int last = tensor->rank - 1;
    if (from != to) {
        if (last < 0 || (extent.count && tensor->shape[last] > 1 && tensor->strides[last] != 1) ||
            !rescale(&result.shape[last], from, to))
            return hri_fail(HR_ERROR_INVALID,
                            "to read %s as %s, the last axis must be contiguous and hold a whole "
                            "number of them",
                            hr_dtype_name(tensor->dtype).text, hr_dtype_name(dtype).text);
        result.strides[last] = 1;
        for (int axis = 0; axis < last; axis++)
            if (!rescale(&result.strides[axis], from, to) && extent.count && result.shape[axis] > 1)
                return hri_fail(HR_ERROR_INVALID, "the stride of axis %d is no whole number of %s",
                                axis, hr_dtype_name(dtype).text);
    }
    HRI_TRY(hr_tensor_measure(&result, &extent));
    *tensor = result;
    return HR_OK;
}

/* Vectors that are passed by value, such as float3 and dim3. */
#include "base/dtype.h"
#include "core/kernel/pack.h"
#include "core/tensor/tensor.h"

/* The sizes that a dim3 is not given are 1, as in C++. */
static hr_status pack_lanes(const hri_parameter *parameter, const hr_arg *items, size_t count,
                            char *target) {
    const size_t lanes = parameter->dtype.lanes;
    const hri_parameter lane = {.dtype = HR_DTYPE(parameter->dtype.code, parameter->dtype.bits),
                                .size = parameter->dtype.bits / 8u};
    const hr_arg one = HR_ARG(1);
    if (!items || count > lanes || !count ||
        (count < lanes && strcmp(parameter->type_name, "dim3") != 0))
        return hri_fail(HR_ERROR_TYPE, "got %zu numbers for its %zu", items ? count : 0, lanes);
    for (size_t i = 0; i < lanes; i++) {
        const hr_arg *item = i < count ? &items[i] : &one;
        if (item->kind != HR_ARG_SCALAR && item->kind != HR_ARG_NUMBER)
            return hri_fail(HR_ERROR_TYPE, "got a list whose item %zu is no number", i + 1);
        HRI_TRY(hri_pack_scalar(&lane, item, target + i * lane.size));
    }
    return HR_OK;
}

static hr_status pack_array(const hri_parameter *parameter, const hr_arg *arg, char *target) {
    enum { MOST_LANES = 4 };
    const hr_tensor *tensor = arg->as.tensor;
    hr_extent extent;
    HRI_TRY(hr_tensor_measure(tensor, &extent));
    if (tensor->rank != 1 || tensor->dtype.lanes != 1 || tensor->dtype.bits % 8 ||
        tensor->memory != HR_MEMORY_PAGEABLE || (tensor->flags & HR_TENSOR_ORDERED))
        return hri_mismatch(arg, "; pass a tuple, or an array of one axis in plain host memory");
    // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the rest are not read
    hr_arg items[MOST_LANES] = {0};
    for (int64_t i = 0; i < extent.count && i < MOST_LANES; i++)
        items[i] =
            hr_arg_scalar(tensor->dtype, (const char *)tensor->data +
                                             i * tensor->strides[0] * (tensor->dtype.bits / 8));
    return pack_lanes(parameter, items, (size_t)extent.count, target);
}

hr_status hri_pack_vector(const hri_parameter *parameter, const hr_arg *arg, char *target) {
    const hr_dtype dtype = parameter->dtype;
    if (arg->kind == HR_ARG_LIST)
        return pack_lanes(parameter, arg->as.list.items, arg->as.list.count, target);
    if (arg->kind == HR_ARG_TENSOR) return pack_array(parameter, arg, target);
    /* cuComplex is float2. */
    const hri_parameter pair = {.dtype = HR_DTYPE(HR_COMPLEX, 2u * dtype.bits),
                                .size = parameter->size};
    if ((arg->kind == HR_ARG_SCALAR || arg->kind == HR_ARG_NUMBER) &&
        arg->dtype.code == HR_COMPLEX && dtype.code == HR_FLOAT && dtype.lanes == 2)
        return hri_pack_scalar(&pair, arg, target);
    return hri_mismatch(arg, "; pass a tuple of its numbers, a record or its bytes");
}

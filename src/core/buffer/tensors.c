/* Tensors that have a buffer. */
#include "base/dtype.h"
#include "core/buffer/buffer.h"

static void set_buffer(hr_tensor *tensor, hr_buffer *buffer, uint64_t offset) {
    tensor->data = (void *)((uintptr_t)buffer->address + offset);
    tensor->buffer = buffer;
    tensor->memory = buffer->allocation->place.memory;
    tensor->device = buffer->allocation->place.device;
}

hr_status hr_tensor_from_buffer(hr_tensor *tensor, hr_buffer *buffer, hr_dtype dtype, int rank,
                                const int64_t *shape, const int64_t *strides) {
    HRI_REQUIRE(buffer);
    uint64_t below, above;
    hr_extent extent;
    HRI_TRY(hri_tensor_span(tensor, dtype, rank, shape, strides, &below, &above));
    set_buffer(tensor, buffer, below);
    return hr_tensor_measure(tensor, &extent);
}

hr_status hr_tensor_from_buffer_like(hr_tensor *tensor, hr_buffer *buffer, const hr_tensor *like) {
    HRI_REQUIRE(buffer);
    hr_extent extent;
    HRI_TRY(hr_tensor_measure(like, &extent));
    const hr_dtype own = buffer->allocation->dtype, given = like->dtype;
    const bool is_pair = own.code == HR_FLOAT && own.lanes == 2 && given.code == HR_COMPLEX;
    if (own.bits && given.code != HR_OPAQUE &&
        (is_pair ? given.bits != 2 * own.bits : given.code != own.code || given.bits != own.bits))
        return hri_fail(HR_ERROR_TYPE, "the variable holds %s, and the array %s; convert the array",
                        hr_dtype_name(own).text, hr_dtype_name(given).text);
    const uint64_t bits = (uint64_t)extent.count * (uint64_t)hri_element_bits(like);
    if (bits != 8 * (uint64_t)buffer->size)
        return hri_fail(HR_ERROR_INVALID,
                        "the buffer has %zu bytes, and the %s array of shape %s has %llu",
                        buffer->size, hr_dtype_name(given).text,
                        hri_name_tuple(like->shape, like->rank).text, (unsigned long long)bits / 8);
    return hr_tensor_from_buffer(tensor, buffer, given, like->rank, like->shape, NULL);
}

hr_status hr_tensor_adopt(hr_tensor *tensor, hr_stream *stream, const hr_owner *owner) {
    hr_extent extent;
    hri_allocation *allocation;
    HRI_TRY(hr_tensor_measure(tensor, &extent));
    if (tensor->buffer) return hri_fail(HR_ERROR_INVALID, "the tensor already has a buffer");
    HRI_TRY(hri_allocation_create(stream, hri_tensor_place(tensor, &extent), &allocation));
    allocation->whole.address = (char *)extent.begin;
    allocation->whole.size = extent.end - extent.begin;
    if (owner) allocation->owner = *owner;
    /* Two views of one array are ordered by its producer, or by blocking, if by nothing else. */
    const bool is_loose = !tensor->producer_stream &&
                          allocation->place.memory != HR_MEMORY_PAGEABLE &&
                          !(tensor->flags & HR_TENSOR_BARE);
    if (is_loose || hri_exported_count) hri_addresses_add_wrapped(allocation, is_loose);
    tensor->buffer = &allocation->whole;
    return HR_OK;
}

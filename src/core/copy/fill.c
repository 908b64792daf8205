#include <headrace/copy.h>

#include <string.h>

#include "base/dtype.h"
#include "core/buffer/buffer.h"
#include "core/copy/plan.h"
#include "core/kernel/pack.h"
#include "core/order/order.h"

hr_status hr_buffer_fill(hr_stream *stream, hr_buffer *target, const void *pattern,
                         size_t pattern_size) {
    HRI_REQUIRE(stream);
    HRI_REQUIRE(target);
    HRI_REQUIRE(pattern);
    const uintptr_t begin = (uintptr_t)target->address;
    const hri_place place = target->allocation->place;
    if (pattern_size != 1 && pattern_size != 2 && pattern_size != 4)
        return hri_fail(HR_ERROR_INVALID, "a fill's pattern has 1, 2 or 4 bytes, not %zu",
                        pattern_size);
    if (target->size % pattern_size || begin % pattern_size)
        return hri_fail(
            HR_ERROR_INVALID,
            "a pattern of %zu bytes must divide the buffer's size, %zu, and its address, %p",
            pattern_size, target->size, (void *)target->address);
    if (!target->size) return HR_OK;
    if (!hri_can_reach(stream->device, place))
        return hri_fail(HR_ERROR_INVALID, "a stream of %s cannot fill %s", stream->device->label,
                        hri_name_place(place).text);
    const hri_operand operand = hri_buffer_operand(target, true);
    hri_command command = {.op = {HR_NODE_FILL,
                                  .fill = {target->address, target->size / pattern_size, 0,
                                           (uint32_t)pattern_size, .rows = 1},
                                  .blocks = place.memory == HR_MEMORY_PAGEABLE},
                           .operands = &operand,
                           .operand_count = 1};
    memcpy(&command.op.fill.pattern, pattern, pattern_size);
    return hri_submit(stream, &command);
}

/* The shortest run of up to 16 bytes that an element repeats; or 0. */
static size_t period_of(const char *element, size_t size) {
    for (size_t period = 1; period <= 16 && size % period == 0; period *= 2)
        if (memcmp(element, element + period, size - period) == 0) return period;
    return 0;
}

static hr_status fill_with_word(hr_stream *stream, const hr_tensor *target, const char *word,
                                size_t size) {
    const hri_route route = hri_route_to(stream);
    hr_extent extent;
    hri_copy fill;
    HRI_TRY(hr_tensor_measure(target, &extent));
    fill.route = &route;
    fill.places[0] = fill.places[1] = hri_tensor_place(target, &extent);
    fill.operands[0] = fill.operands[1] = hri_tensor_operand(target, &extent, true);
    hri_plan_copy((const hr_tensor *[]){target, target}, HRI_TARGET, &fill.plan);
    if (fill.plan.rank || size > 4) return hri_fill_by_kernel(&fill, word, (int)size);
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a word has a byte or more
    hri_command command = {.op = {HR_NODE_FILL, .fill = {fill.plan.data[0], fill.plan.run / size, 0,
                                                         (uint32_t)size, .rows = 1}},
                           .operands = fill.operands,
                           .operand_count = 1};
    memcpy(&command.op.fill.pattern, word, size);
    return hri_submit(stream, &command);
}

/* An element that is no one aligned word is filled a word at a time. */
static hr_status fill_on_device(hr_stream *stream, const hr_tensor *target, const char *element,
                                size_t size) {
    const size_t period = period_of(element, size);
    if (period && (uintptr_t)target->data % period == 0)
        return fill_with_word(stream, target, element, period);
    const size_t word = (size_t)1 << __builtin_ctzll(16 | size | (uintptr_t)target->data);
    hr_tensor part = *target;
    part.dtype = hr_dtype_make(HR_OPAQUE, 8, (unsigned)word);
    for (int axis = 0; axis < part.rank; axis++)
        part.strides[axis] *= part.shape[axis] > 1 ? (int64_t)(size / word) : 0;
    for (size_t at = 0; at < size; at += word) {
        part.data = (char *)target->data + at;
        HRI_TRY(fill_with_word(stream, &part, element + at, word));
    }
    return HR_OK;
}

static hr_status to_element(const hr_tensor *target, const hr_arg *value, size_t size,
                            char room[64], const char **element) {
    const hri_parameter parameter = {
        .dtype = target->dtype, .size = (uint32_t)size, .type_name = (char *)""};
    *element = value->kind == HR_ARG_BYTES ? value->as.bytes.data : room;
    if (value->kind == HR_ARG_BYTES) {
        if (*element && value->as.bytes.size == size) return HR_OK;
        return hri_fail(HR_ERROR_TYPE, "got %zu bytes for elements of %zu", value->as.bytes.size,
                        size);
    }
    if (target->dtype.code == HR_OPAQUE || size > 64)
        return hri_mismatch(value, "; pass a record or its bytes");
    if (target->dtype.lanes > 1) return hri_pack_vector(&parameter, value, room);
    if (value->kind != HR_ARG_SCALAR && value->kind != HR_ARG_NUMBER)
        return hri_mismatch(value, "; pass a number");
    return hri_pack_scalar(&parameter, value, room);
}

static hr_status fill_tensor(hr_stream *stream, const hr_tensor *target, const hr_arg *value) {
    hr_extent extent;
    char room[64] = {0};
    const char *element;
    HRI_TRY(hr_tensor_measure(target, &extent));
    const int64_t bits = hri_element_bits(target);
    const hri_place place = hri_tensor_place(target, &extent);
    if (target->flags & HR_TENSOR_READ_ONLY)
        return hri_fail(HR_ERROR_INVALID, "the target of the fill is read-only");
    if (bits % 8)
        return hri_fail(HR_ERROR_INVALID, "a packed %s array cannot be filled; view it as uint8",
                        hr_dtype_name(target->dtype).text);
    const hr_status status = to_element(target, value, (size_t)bits / 8, room, &element);
    if (status != HR_OK)
        return hri_fail_within(status, "filling a %s array", hr_dtype_name(target->dtype).text);
    if (!extent.count) return HR_OK;
    if (place.memory != HR_MEMORY_PAGEABLE && hri_can_reach(stream->device, place)) {
        HRI_TRY(fill_on_device(stream, target, element, (size_t)bits / 8));
        return hri_is_bare(target, place.memory) ? hri_sync_unless_captured(stream) : HR_OK;
    }
    hr_tensor source = {.data = (void *)element,
                        .dtype = target->dtype,
                        .rank = target->rank,
                        .flags = target->flags & HR_TENSOR_PADDED,
                        .memory = HR_MEMORY_PAGEABLE};
    memcpy(source.shape, target->shape, (size_t)target->rank * sizeof(int64_t));
    return hr_tensor_copy(stream, target, &source);
}

hr_status hr_tensor_fill(hr_stream *stream, const hr_tensor *target, hr_arg value) {
    HRI_REQUIRE(target);
    hr_stream room;
    if (!stream) HRI_TRY(hri_choose_stream(HR_ARGS(target), &room, &stream));
    return fill_tensor(stream, target, &value);
}

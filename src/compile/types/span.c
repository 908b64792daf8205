/* Where the pointer, the extents and the strides of a span lie. */
#include <string.h>

#include "base/dtype.h"
#include "compile/types/parameter.h"

/* The values that probe.cuh puts into its sample of an mdspan. */
enum { HANDLE_BYTE = 0x7f, FIRST_EXTENT = 1, FIRST_STRIDE = 33 };

enum { WORD = 8, LARGEST_SPAN = WORD + 2 * HRI_MAX_SPAN_RANK * WORD };

static const hri_type *recognise_tensor(const hri_type *type, const hri_parameter_facts *facts,
                                        hri_span_layout *layout, uint32_t *size) {
    uint64_t rank;
    if (type->count != 2 || !hri_type_number(type->items[1], &rank) || rank > HRI_MAX_SPAN_RANK)
        return NULL;
    const uint32_t slots = rank ? (uint32_t)rank : 1;
    *size = WORD + 2 * slots * WORD;
    if (facts->own.size && facts->own.size != *size) return NULL;
    *layout = (hri_span_layout){.order = HRI_SPAN_STRIDED,
                                .rank = (uint8_t)rank,
                                .index_size = WORD,
                                .index_is_signed = true,
                                .any_stride = true};
    for (uint32_t axis = 0; axis < rank; axis++) {
        layout->axes[axis].fixed_extent = -1;
        layout->axes[axis].extent_offset = (uint16_t)(WORD + axis * WORD);
        layout->axes[axis].stride_offset = (uint16_t)(WORD + (slots + axis) * WORD);
    }
    return type->items[0];
}

/* A pointer, and after it a count unless the type has one. */
static const hri_type *recognise_flat(const hri_type *type, const hri_parameter_facts *facts,
                                      hri_span_layout *layout, uint32_t *size) {
    uint64_t extent;
    if (type->count != 2 || !hri_type_number(type->items[1], &extent)) return NULL;
    const bool is_dynamic = extent > INT64_MAX;
    if (facts->own.size && facts->own.size != (is_dynamic ? 2 * WORD : WORD)) return NULL;
    *size = is_dynamic ? 2 * WORD : WORD;
    *layout = (hri_span_layout){.order = HRI_SPAN_FLAT, .rank = 1, .index_size = WORD};
    layout->axes[0].fixed_extent = is_dynamic ? -1 : (int64_t)extent;
    layout->axes[0].extent_offset = is_dynamic ? WORD : 0;
    return type->items[0];
}

static bool read_order(const hri_type *policy, hri_span_layout *layout) {
    static const char *const policies[] = {[HRI_SPAN_RIGHT] = "cuda::std::layout_right",
                                           [HRI_SPAN_LEFT] = "cuda::std::layout_left",
                                           [HRI_SPAN_STRIDED] = "cuda::std::layout_stride"};
    for (size_t i = 0; i < HRI_COUNT(policies); i++) {
        layout->order = (hri_span_order)i;
        if (hri_type_is(policy, policies[i])) return true;
    }
    return false;
}

static bool read_extents(const hri_type *extents, hri_span_layout *layout) {
    if (!hri_type_is(extents, "cuda::std::extents") || extents->count != 2) return false;
    const hr_dtype index = hri_type_dtype(extents->items[0]);
    const hri_type *values = extents->items[1];
    if (!index.lanes || !hri_dtype_is_integer(index) || index.bits > 64 ||
        values->count > HRI_MAX_SPAN_RANK)
        return false;
    layout->rank = (uint8_t)values->count;
    layout->index_size = index.bits / 8;
    layout->index_is_signed = index.code == HR_INT;
    for (size_t axis = 0; axis < values->count; axis++) {
        uint64_t extent;
        if (!hri_type_number(values->items[axis], &extent)) return false;
        layout->axes[axis].fixed_extent = extent > INT64_MAX ? -1 : (int64_t)extent;
    }
    return true;
}

typedef struct sample {
    uint8_t bytes[LARGEST_SPAN];
    size_t size;
} sample;

/* Finds an aligned field by its value, and blanks it. */
static bool claim(sample *span, const uint8_t *value, size_t size, uint16_t *offset) {
    for (size_t at = 0; at + size <= span->size; at += size) {
        if (memcmp(span->bytes + at, value, size) != 0) continue;
        memset(span->bytes + at, 0, size);
        *offset = (uint16_t)at;
        return true;
    }
    return false;
}

/* Every field must be found, and nothing else may be left. */
static bool read_offsets(const hri_parameter_facts *facts, hri_span_layout *layout) {
    sample span = {.size = facts->own.size};
    if (!facts->sample || facts->sample->count != span.size || span.size > LARGEST_SPAN)
        return false;
    for (size_t i = 0; i < span.size; i++) {
        uint64_t byte;
        if (!hri_type_number(facts->sample->items[i], &byte)) return false;
        span.bytes[i] = (uint8_t)byte;
    }
    uint8_t handle[WORD];
    memset(handle, HANDLE_BYTE, sizeof handle);
    if (!claim(&span, handle, WORD, &layout->pointer_offset)) return false;
    for (size_t axis = 0; axis < layout->rank; axis++) {
        const uint8_t extent[WORD] = {(uint8_t)(FIRST_EXTENT + axis)};
        const uint8_t stride[WORD] = {(uint8_t)(FIRST_STRIDE + axis)};
        if (layout->axes[axis].fixed_extent < 0 &&
            !claim(&span, extent, layout->index_size, &layout->axes[axis].extent_offset))
            return false;
        if (layout->order == HRI_SPAN_STRIDED &&
            !claim(&span, stride, layout->index_size, &layout->axes[axis].stride_offset))
            return false;
    }
    for (size_t i = 0; i < span.size; i++)
        if (span.bytes[i]) return false;
    return true;
}

const hri_type *hri_span_recognise(const hri_type *type, const hri_parameter_facts *facts,
                                   hri_span_layout *layout, uint32_t *size) {
    if (hri_type_is(type, "hr::tensor")) return recognise_tensor(type, facts, layout, size);
    if (hri_type_is(type, "cuda::std::span")) return recognise_flat(type, facts, layout, size);
    if (!hri_type_is(type, "cuda::std::mdspan") || type->count != 4 ||
        !read_extents(type->items[1], layout) || !read_order(type->items[2], layout) ||
        !hri_type_is(type->items[3], "cuda::std::default_accessor") || !read_offsets(facts, layout))
        return NULL;
    *size = facts->own.size;
    return type->items[0];
}

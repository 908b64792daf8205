/* Tensor maps: the driver's rules, each with its own message. */
#include "base/dtype.h"
#include "core/tensor/tensor.h"
#include <headrace/device.h>
#include <headrace/tensor_map.h>
#include <inttypes.h>

#define REFUSE_UNLESS(condition, ...)                                     \
    do {                                                                  \
        if (!(condition)) return hri_fail(HR_ERROR_INVALID, __VA_ARGS__); \
    } while (0)

static const struct {
    uint8_t code, bits;
} types[] = {
    [HR_MAP_UINT8] = {HR_UINT, 8},          [HR_MAP_UINT16] = {HR_UINT, 16},
    [HR_MAP_UINT32] = {HR_UINT, 32},        [HR_MAP_INT32] = {HR_INT, 32},
    [HR_MAP_UINT64] = {HR_UINT, 64},        [HR_MAP_INT64] = {HR_INT, 64},
    [HR_MAP_FLOAT16] = {HR_FLOAT, 16},      [HR_MAP_FLOAT32] = {HR_FLOAT, 32},
    [HR_MAP_FLOAT64] = {HR_FLOAT, 64},      [HR_MAP_BFLOAT16] = {HR_BFLOAT, 16},
    [HR_MAP_FLOAT32_FTZ] = {HR_FLOAT, 32},  [HR_MAP_TFLOAT32] = {HR_FLOAT, 32},
    [HR_MAP_TFLOAT32_FTZ] = {HR_FLOAT, 32},
};

/* A dtype that the driver lacks, such as a float of 8 bits, moves as unsigned integers. */
static hr_status read_type(const hr_tensor *tensor, hr_map_type given, hri_tensor_map *map) {
    const int64_t bits = hri_element_bits(tensor);
    REFUSE_UNLESS((size_t)given < HRI_COUNT(types), "%d is not an hr_map_type", (int)given);
    map->type = (uint8_t)given;
    for (size_t each = HR_MAP_UINT8; !given && each <= HR_MAP_BFLOAT16; each++)
        if (types[each].bits == bits &&
            (!map->type || (types[each].code == tensor->dtype.code && tensor->dtype.lanes == 1)))
            map->type = (uint8_t)each;
    map->element_size = types[map->type].bits / 8;
    if (map->type && types[map->type].bits == bits) return HR_OK;
    return hri_fail(HR_ERROR_TYPE, "an element of %s has %" PRId64 " bits, and %s",
                    hr_dtype_name(tensor->dtype).text, bits,
                    given ? "the data type that is asked for has another size"
                          : "a map's has 8, 16, 32 or 64");
}

static bool is_width(uint32_t bytes, uint32_t least, uint32_t most) {
    return !bytes || (bytes >= least && bytes <= most && !(bytes & (bytes - 1)));
}

static hr_status read_modes(const hr_tensor_map_options *options, hri_tensor_map *map) {
    REFUSE_UNLESS(is_width(options->interleave, 16, 32),
                  "the interleave is 0, 16 or 32 bytes, not %u", options->interleave);
    REFUSE_UNLESS(is_width(options->swizzle, 32, 128),
                  "the swizzle is 0, 32, 64 or 128 bytes, not %u", options->swizzle);
    REFUSE_UNLESS(is_width(options->l2_promotion, 64, 256),
                  "the L2 promotion is 0, 64, 128 or 256 bytes, not %u", options->l2_promotion);
    REFUSE_UNLESS(options->interleave != 32 || options->swizzle == 32,
                  "an interleave of 32 bytes needs a swizzle of 32 bytes");
    REFUSE_UNLESS(!options->fills_nan || map->type >= HR_MAP_FLOAT16,
                  "only floats of 16 bits or more can be filled with NaN");
    map->interleave = (uint8_t)options->interleave;
    map->swizzle = (uint8_t)options->swizzle;
    map->l2_promotion = (uint16_t)options->l2_promotion;
    map->fills_nan = options->fills_nan;
    map->is_im2col = options->is_im2col;
    return HR_OK;
}

static hr_status check_address(const void *address, unsigned alignment) {
    REFUSE_UNLESS((uintptr_t)address % alignment == 0,
                  "the array at %p is not aligned to %u bytes; copy it, or slice it elsewhere",
                  address, alignment);
    return HR_OK;
}

/* The stride of an axis with one element is never used, so any will do. */
static hr_status read_axes(const hr_tensor *tensor, const hr_tensor_map_options *options,
                           hri_tensor_map *map) {
    const int least_rank = map->interleave || map->is_im2col ? 3 : 1, rank = tensor->rank;
    const unsigned alignment = map->interleave == 32 ? 32 : 16;
    REFUSE_UNLESS(rank >= least_rank && rank <= HR_MAP_MAX_RANK,
                  "the array's rank is %d, and must be %d to %d", rank, least_rank,
                  HR_MAP_MAX_RANK);
    map->rank = (uint8_t)rank;
    for (int axis = 0; axis < rank; axis++) {
        const int own = rank - 1 - axis;
        const int64_t extent = tensor->shape[axis],
                      step = options->steps[axis] ? options->steps[axis] : 1;
        const int64_t stride = extent == 1 ? (own ? alignment : map->element_size)
                                           : tensor->strides[axis] * map->element_size;
        REFUSE_UNLESS(extent >= 1 && extent <= INT64_C(1) << 32,
                      "axis %d has %" PRId64 " elements, and must have 1 to 2^32", axis, extent);
        REFUSE_UNLESS(own || stride == map->element_size,
                      "the last axis has a stride of %" PRId64
                      " elements, and must be contiguous; transpose or copy the array",
                      tensor->strides[axis]);
        REFUSE_UNLESS(!own || (stride >= 0 && stride < INT64_C(1) << 40 && stride % alignment == 0),
                      "axis %d has a stride of %" PRId64
                      " bytes, which must be a multiple of %u from 0 to 2^40; pad the rows",
                      axis, stride, alignment);
        REFUSE_UNLESS(step >= 1 && step <= 8,
                      "the element stride of axis %d is %" PRId64 ", and must be 1 to 8", axis,
                      step);
        map->last[own] = (uint32_t)(extent - 1);
        REFUSE_UNLESS(step == 1 || own || options->interleave,
                      "a GPU ignores a step on the innermost axis, so it must be 1");
        map->steps[own] = (uint8_t)step;
        if (own) map->strides[own - 1] = (uint64_t)stride;
    }
    return check_address(tensor->data, alignment);
}

static hr_status read_box(const hr_tensor_map_options *options, hri_tensor_map *map) {
    int64_t bytes = map->element_size;
    for (int axis = 0; axis < map->rank; axis++) {
        const int64_t size = options->box[axis];
        const int own = map->rank - 1 - axis;
        REFUSE_UNLESS(size >= 1 && size <= 256,
                      "the box has %" PRId64 " elements on axis %d, and must have 1 to 256", size,
                      axis);
        map->box[own] = (uint16_t)size;
        bytes *= (size + map->steps[own] - 1) / map->steps[own];
    }
    REFUSE_UNLESS(bytes <= 228 << 10,
                  "the box has %" PRId64 " bytes, which is more than shared memory holds", bytes);
    return HR_OK;
}

static hr_status read_pixels(const hr_tensor_map_options *options, hri_tensor_map *map) {
    const int64_t limit = map->rank == 3 ? 32768 : map->rank == 4 ? 128 : 16;
    const int64_t channels = options->channels_per_pixel, pixels = options->pixels_per_column;
    REFUSE_UNLESS(channels >= 1 && channels <= 256,
                  "channels_per_pixel is %" PRId64 ", and must be 1 to 256", channels);
    REFUSE_UNLESS(pixels >= 1 && pixels <= 1024,
                  "pixels_per_column is %" PRId64 ", and must be 1 to 1024", pixels);
    map->box[0] = (uint16_t)channels;
    map->box[1] = (uint16_t)pixels;
    for (int i = 0; i < map->rank - 2; i++) {
        const int64_t lower = options->lower_corner[i], upper = options->upper_corner[i];
        const int own = map->rank - 3 - i;
        REFUSE_UNLESS(lower >= -limit && lower < limit && upper >= -limit && upper < limit,
                      "at rank %d a corner must lie from %" PRId64 " to %" PRId64, map->rank,
                      -limit, limit - 1);
        REFUSE_UNLESS(lower <= map->last[own + 1] + upper, "the corners leave no pixel on axis %d",
                      i + 1);
        map->lower[own] = (int16_t)lower;
        map->upper[own] = (int16_t)upper;
    }
    return HR_OK;
}

static hr_status describe(const hr_tensor *tensor, const hr_tensor_map_options *options,
                          hri_tensor_map *map) {
    *map = (hri_tensor_map){tensor->data, .mark = HRI_TENSOR_MAP_MARK};
    HRI_TRY(read_type(tensor, options->type, map));
    HRI_TRY(read_modes(options, map));
    HRI_TRY(read_axes(tensor, options, map));
    HRI_TRY((map->is_im2col ? read_pixels : read_box)(options, map));
    const unsigned row = map->box[0] * (unsigned)map->element_size;
    REFUSE_UNLESS(map->interleave || row % 16 == 0,
                  "a row of the box has %u bytes, which must be a multiple of 16", row);
    REFUSE_UNLESS(
        map->interleave || !map->swizzle || row <= map->swizzle,
        "a row of the box has %u bytes, which is wider than the swizzle of %u; copy several boxes",
        row, map->swizzle);
    return HR_OK;
}

static hr_status find_device(const hr_tensor *tensor, hr_device **device) {
    hr_extent extent;
    HRI_TRY(hr_tensor_measure(tensor, &extent));
    const hri_place place = hri_tensor_place(tensor, &extent);
    if (!*device && place.memory == HR_MEMORY_DEVICE) *device = place.device;
    if (!*device) HRI_TRY(hr_device_open(NULL, device));
    REFUSE_UNLESS(!extent.count || hri_can_reach(*device, place),
                  "the array is %s, which %s cannot reach; copy it there",
                  hri_name_place(place).text, (*device)->label);
    return hri_require_hopper(*device, "tensor maps");
}

hr_status hr_tensor_map_wrap(hr_device *device, const hr_tensor *tensor, const void *native,
                             hr_tensor_map *map) {
    HRI_REQUIRE(native);
    HRI_REQUIRE(map);
    HRI_TRY(find_device(tensor, &device));
    memmove(map->bytes, native, sizeof map->bytes);
    memmove(&map->tensor, tensor, sizeof *tensor);
    map->device = device;
    return HR_OK;
}

hr_status hr_tensor_map_make(hr_device *device, const hr_tensor *tensor,
                             const hr_tensor_map_options *given, hr_tensor_map *map) {
    hr_tensor_map_options options;
    hri_tensor_map described;
    char bytes[HR_TENSOR_MAP_SIZE];
    HRI_TRY(hri_read_options(&options, sizeof options, given, "hr_tensor_map_options"));
    hr_status status = find_device(tensor, &device);
    if (status == HR_OK) status = describe(tensor, &options, &described);
    if (status == HR_OK) status = HRI_CALL(device, descriptor->encode_map, &described, bytes);
    return status == HR_OK ? hr_tensor_map_wrap(device, tensor, bytes, map)
                           : hri_fail_within(status, "cannot make a tensor map");
}

hr_status hr_tensor_map_replace(hr_tensor_map *map, const hr_tensor *tensor) {
    HRI_REQUIRE(map);
    HRI_REQUIRE(map->device);
    HRI_TRY(find_device(tensor, &map->device));
    const hr_tensor *old = &map->tensor;
    bool is_alike = hri_dtype_equal(old->dtype, tensor->dtype) && old->rank == tensor->rank;
    for (int axis = 0; is_alike && axis < old->rank; axis++)
        is_alike = old->shape[axis] == tensor->shape[axis] &&
                   (old->shape[axis] == 1 || old->strides[axis] == tensor->strides[axis]);
    REFUSE_UNLESS(is_alike,
                  "the map is of a %s array of shape %s and strides %s, and can only move to one "
                  "like it; make a new map",
                  hr_dtype_name(old->dtype).text, hri_name_tuple(old->shape, old->rank).text,
                  hri_name_tuple(old->strides, old->rank).text);
    HRI_TRY(check_address(tensor->data, 16));
    HRI_TRY(HRI_CALL(map->device, descriptor->move_map, map->bytes, tensor->data));
    memmove(&map->tensor, tensor, sizeof *tensor);
    return HR_OK;
}

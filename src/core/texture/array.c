/* Opaque arrays, and copies to and from them. */
#include "base/alloc.h"
#include "base/dtype.h"
#include "core/order/order.h"
#include "core/tensor/tensor.h"
#include "core/texture/texture.h"
#include <headrace/stream.h>

static void reclaim(hri_allocation *self) {
    hri_allocation_retire(self, hri_allocation_free,
                          self->place.device->backend.traits.free_blocks);
}

hr_status hri_stand_in_create(hr_device *device, hr_owner owner, hr_buffer **stand_in) {
    hri_allocation *made;
    const hr_status status =
        hri_allocation_create(NULL, (hri_place){HR_MEMORY_DEVICE, device}, &made);
    if (status != HR_OK) {
        hri_keeping_message(owner.release, owner.data);
        return status;
    }
    made->whole.address = (char *)made;
    made->whole.size = 1;
    made->owner = owner;
    made->reclaim = reclaim;
    *stand_in = &made->whole;
    return HR_OK;
}

hr_status hri_check_texels(hr_device *device, const hri_texels *texels,
                           const hri_property limits[3]) {
    static const char *const names[] = {"width", "height", "depth"};
    const hr_dtype dtype = texels->dtype;
    const bool is_number = dtype.code == HR_FLOAT ? dtype.bits >= 16 : hri_dtype_is_integer(dtype);
    if (!is_number || (dtype.bits != 8 && dtype.bits != 16 && dtype.bits != 32))
        return hri_fail(HR_ERROR_INVALID,
                        "a texture holds integers of 8 to 32 bits, float16 or float32, and not %s",
                        hr_dtype_name(dtype).text);
    if (dtype.lanes != 1 && dtype.lanes != 2 && dtype.lanes != 4)
        return hri_fail(HR_ERROR_INVALID, "an element has 1, 2 or 4 channels, not %u", dtype.lanes);
    for (int axis = 0; axis < 3 && limits[axis]; axis++) {
        int limit = 0;
        HRI_TRY(HRI_CALL(device, device->property, (int)limits[axis], &limit));
        if (!texels->extents[axis] || texels->extents[axis] > (size_t)limit)
            return hri_fail(HR_ERROR_INVALID, "the %s is %zu, and must be 1 to %d", names[axis],
                            texels->extents[axis], limit);
    }
    return HR_OK;
}

static hr_status check_shape(hr_device *device, const hri_texels *texels) {
    // NOLINTBEGIN(bugprone-invalid-enum-default-initialization): axes past the rank are not read
    static const hri_property limits[][3] = {
        {HRI_PROPERTY_maximum_texture1d_width},
        {HRI_PROPERTY_maximum_texture1d_mipmapped_width},
        {HRI_PROPERTY_maximum_texture2d_width, HRI_PROPERTY_maximum_texture2d_height},
        {HRI_PROPERTY_maximum_texture2d_mipmapped_width,
         HRI_PROPERTY_maximum_texture2d_mipmapped_height},
        {HRI_PROPERTY_maximum_texture3d_width, HRI_PROPERTY_maximum_texture3d_height,
         HRI_PROPERTY_maximum_texture3d_depth}};
    // NOLINTEND(bugprone-invalid-enum-default-initialization)
    const size_t *extents = texels->extents;
    HRI_TRY(hri_check_texels(device, texels,
                             limits[extents[2] ? 4 : 2 * !!extents[1] + !!texels->levels]));
    const unsigned most = 64u - (unsigned)__builtin_clzll(extents[0] | extents[1] | extents[2]);
    if (texels->levels <= most) return HR_OK;
    return hri_fail(HR_ERROR_INVALID, "an array of this shape has at most %u levels, not %u", most,
                    texels->levels);
}

static void destroy(void *self) {
    hri_release(((hr_opaque_array *)self)->stand_in);
    free(self);
}

/* `data` is the stand-in's own copy of the array. */
static void destroy_native(void *data) {
    const hr_opaque_array *array = data;
    array->device->backend.descriptor->destroy_array(array->device->handle, &array->texels,
                                                     array->native);
    free(data);
}

static hr_status finish(hr_opaque_array made, hr_opaque_array **array) {
    *array = HRI_NEW(hr_opaque_array);
    if (!*array) {
        hri_release(made.stand_in);
        return HR_ERROR_OUT_OF_MEMORY;
    }
    **array = made;
    hri_object_init(*array, destroy);
    return HR_OK;
}

hr_status hr_opaque_array_create(hr_device *device, const hr_opaque_array_options *given,
                                 hr_opaque_array **array) {
    HRI_REQUIRE(device);
    HRI_REQUIRE(array);
    hr_opaque_array_options options;
    HRI_TRY(hri_read_options(&options, sizeof options, given, "hr_opaque_array_options"));
    hr_opaque_array made = {.device = device,
                            .texels = {options.dtype,
                                       {options.width, options.height, options.depth},
                                       options.levels,
                                       options.is_surface}};
    HRI_TRY(check_shape(device, &made.texels));
    hr_opaque_array *kept = HRI_NEW(hr_opaque_array);
    const hr_status status =
        kept ? HRI_CALL(device, descriptor->create_array, &made.texels, &made.native)
             : HR_ERROR_OUT_OF_MEMORY;
    if (status != HR_OK) {
        free(kept);
        return status;
    }
    *kept = made;
    HRI_TRY(hri_stand_in_create(device, (hr_owner){destroy_native, kept}, &made.stand_in));
    return finish(made, array);
}

hr_status hr_opaque_array_level(hr_opaque_array *mipmapped, uint32_t level,
                                hr_opaque_array **array) {
    HRI_REQUIRE(mipmapped);
    HRI_REQUIRE(array);
    const hri_texels *whole = &mipmapped->texels;
    if (level >= whole->levels)
        return hri_fail(HR_ERROR_INVALID, "there is no level %u; the array has %u", level,
                        whole->levels);
    hr_opaque_array made = {.device = mipmapped->device,
                            .texels = {whole->dtype, .is_surface = whole->is_surface}};
    for (int axis = 0; axis < 3 && whole->extents[axis]; axis++)
        made.texels.extents[axis] = hri_level_extent(whole, level, axis);
    HRI_TRY(HRI_CALL(made.device, descriptor->array_level, whole, mipmapped->native, level,
                     &made.native));
    made.stand_in = hri_retain(mipmapped->stand_in);
    return finish(made, array);
}

hr_opaque_array *hr_opaque_array_retain(hr_opaque_array *array) {
    return hri_retain(array);
}

void hr_opaque_array_release(hr_opaque_array *array) {
    hri_release(array);
}

void hr_opaque_array_describe(const hr_opaque_array *array, hr_opaque_array_options *options) {
    const hri_texels *own = &array->texels;
    *options =
        (hr_opaque_array_options){sizeof *options, own->dtype,  own->extents[0], own->extents[1],
                                  own->extents[2], own->levels, own->is_surface};
}

void *hr_opaque_array_native(const hr_opaque_array *array) {
    return array->native;
}

static hr_status check_copy(const hr_opaque_array *array, const hr_tensor *tensor,
                            const hr_extent *extent, bool is_target) {
    const hr_dtype own = array->texels.dtype, given = tensor->dtype;
    const size_t size = hri_level_size(&array->texels, 0);
    if (array->texels.levels)
        return hri_fail(HR_ERROR_INVALID, "a mipmapped array is copied level by level");
    if (given.code != HR_OPAQUE && !hri_dtype_equal(given, HR_DTYPE(HR_UINT, 8)) &&
        (given.code != own.code || given.bits != own.bits))
        return hri_fail(
            HR_ERROR_TYPE,
            "the opaque array holds %s, and the other %s; convert it, or pass its bytes",
            hr_dtype_name(own).text, hr_dtype_name(given).text);
    if (!extent->is_contiguous || extent->end - extent->begin < size)
        return hri_fail(HR_ERROR_INVALID,
                        "the opaque array has %zu bytes, and the other must be contiguous and have "
                        "at least as many",
                        size);
    if (is_target && (tensor->flags & HR_TENSOR_READ_ONLY))
        return hri_fail(HR_ERROR_INVALID, "the copy's target is read-only");
    return HR_OK;
}

static hr_status copy(hr_stream *stream, hr_opaque_array *array, const hr_tensor *tensor,
                      bool is_to_array) {
    HRI_REQUIRE(array);
    hr_extent extent;
    hr_stream room;
    HRI_TRY(hr_tensor_measure(tensor, &extent));
    HRI_TRY(check_copy(array, tensor, &extent, !is_to_array));
    if (!stream) {
        HRI_TRY(hri_choose_stream(HR_ARGS(tensor), &room, &stream));
        if (stream->device != array->device) stream = hri_default_stream(array->device);
    }
    const hri_place place = hri_tensor_place(tensor, &extent);
    if (stream->device != array->device ||
        (place.memory == HR_MEMORY_DEVICE && place.device != array->device))
        return hri_fail(HR_ERROR_INVALID,
                        "the opaque array is on %s; copy on a stream of that device, with its "
                        "memory or the host's",
                        array->device->label);
    const size_t width = array->texels.extents[0] * hri_texel_size(&array->texels),
                 rows = hri_level_extent(&array->texels, 0, 1);
    hri_operand operands[2];
    operands[is_to_array] = hri_tensor_operand(tensor, &extent, !is_to_array);
    operands[!is_to_array] = hri_buffer_operand(array->stand_in, is_to_array);
    hri_command command = {.op = {HR_NODE_COPY,
                                  .copy = {is_to_array ? array->native : tensor->data,
                                           is_to_array ? tensor->data : array->native,
                                           width,
                                           rows,
                                           hri_level_extent(&array->texels, 0, 2),
                                           {width, width * rows},
                                           {width, width * rows},
                                           is_to_array,
                                           !is_to_array},
                                  .blocks = place.memory == HR_MEMORY_PAGEABLE},
                           .operands = operands,
                           .operand_count = 2,
                           .has_bare_host_memory = hri_is_bare(tensor, place.memory)};
    return hri_submit(stream, &command);
}

hr_status hr_opaque_array_write(hr_stream *stream, hr_opaque_array *array,
                                const hr_tensor *source) {
    return copy(stream, array, source, true);
}

hr_status hr_opaque_array_read(hr_stream *stream, hr_opaque_array *array, const hr_tensor *target) {
    return copy(stream, array, target, false);
}

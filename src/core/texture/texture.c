/* Textures and surfaces, and finding those that a launch uses. */
#include "core/texture/texture.h"
#include "base/alloc.h"
#include "core/tensor/tensor.h"

enum { BUCKETS = 251 };

/* Its stand-in frees it, once no user and no queued work has it. */
struct hr_texture {
    hri_object object;
    hr_device *device;
    uint64_t handle;
    bool is_surface;
    hr_buffer *stand_in;
    hri_operand memory; /* holds its buffer */
    hri_link link;
    hr_tensor tensor;
};

static hri_lock lock = HRI_LOCK(LEAF);
static hri_link live[BUCKETS];
atomic_size_t hri_texture_count;

static void free_texture(void *self) {
    hr_texture *texture = self;
    texture->device->backend.descriptor->destroy_texture(texture->device->handle,
                                                         texture->is_surface, texture->handle);
    hri_release(texture->memory.buffer);
    free(texture);
}

static void destroy(void *self) {
    hr_texture *texture = self;
    hri_take(&lock);
    hri_list_remove(&texture->link);
    hri_drop(&lock);
    hri_texture_count--;
    hri_release(texture->stand_in);
}

static hr_status create(hr_device *device, const hri_texture *described, hri_operand memory,
                        hr_texture **created) {
    hr_texture *texture = HRI_NEW(hr_texture);
    const hr_status status =
        texture ? HRI_CALL(device, descriptor->create_texture, described, &texture->handle)
                : HR_ERROR_OUT_OF_MEMORY;
    if (status != HR_OK) {
        free(texture);
        return status;
    }
    hri_object_init(texture, destroy);
    texture->device = device;
    texture->is_surface = described->is_surface;
    texture->memory = memory;
    hri_retain(memory.buffer);
    if (memory.tensor) {
        texture->tensor = *memory.tensor;
        texture->memory.tensor = &texture->tensor;
    }
    HRI_TRY(hri_stand_in_create(device, (hr_owner){free_texture, texture}, &texture->stand_in));
    hri_take(&lock);
    hri_list_append(&live[texture->handle % BUCKETS], &texture->link);
    hri_drop(&lock);
    hri_texture_count++;
    *created = texture;
    return HR_OK;
}

static hr_status check_multiple(hr_device *device, hri_property property, uintptr_t value,
                                const char *what) {
    int alignment = 1;
    HRI_TRY(HRI_CALL(device, device->property, (int)property, &alignment));
    if (value % (uintptr_t)alignment == 0) return HR_OK;
    return hri_fail(HR_ERROR_INVALID, "a texture's %s must be a multiple of %d bytes", what,
                    alignment);
}

static hr_status read_memory(hr_device *device, const hr_texture_source *source,
                             hri_texture *texture, hri_operand *memory) {
    // NOLINTBEGIN(bugprone-invalid-enum-default-initialization): axes past the rank are not read
    static const hri_property limits[][3] = {{HRI_PROPERTY_maximum_texture1d_linear_width},
                                             {HRI_PROPERTY_maximum_texture2d_linear_width,
                                              HRI_PROPERTY_maximum_texture2d_linear_height}};
    // NOLINTEND(bugprone-invalid-enum-default-initialization)
    hr_extent extent;
    HRI_TRY(hr_tensor_measure(source->memory, &extent));
    texture->texels = (hri_texels){source->dtype, .extents = {source->width, source->height}};
    texture->source = source->memory->data;
    texture->pitch = source->height ? source->pitch : 0;
    HRI_TRY(hri_check_texels(device, &texture->texels, limits[source->height != 0]));
    const hri_place place = hri_tensor_place(source->memory, &extent);
    const size_t row = source->width * hri_texel_size(&texture->texels),
                 size = extent.end - extent.begin;
    if (place.memory == HR_MEMORY_PAGEABLE || !hri_can_reach(device, place))
        return hri_fail(HR_ERROR_INVALID, "a texture of %s cannot read %s; copy it there",
                        device->label, hri_name_place(place).text);
    if (source->height && source->pitch < row)
        return hri_fail(HR_ERROR_INVALID, "the pitch of %zu bytes is less than a row's %zu",
                        source->pitch, row);
    if (!extent.is_contiguous || row > size ||
        (source->height && source->pitch > size / source->height))
        return hri_fail(
            HR_ERROR_INVALID,
            "the texture's rows do not fit its memory, which has %zu bytes and must be contiguous",
            size);
    HRI_TRY(check_multiple(device, HRI_PROPERTY_texture_pitch_alignment, texture->pitch, "pitch"));
    *memory = hri_tensor_operand(source->memory, &extent, false);
    return check_multiple(device, HRI_PROPERTY_texture_alignment, extent.begin, "address");
}

/* Settles what CUDA changes without a word, so that both devices sample alike. */
static hr_status settle_options(hri_texture *texture) {
    hr_texture_options *options = &texture->options;
    const hr_dtype dtype = texture->texels.dtype;
    const bool is_line = !texture->is_opaque && !texture->pitch;
    options->has_normalized_coordinates =
        !is_line && (options->has_normalized_coordinates || texture->texels.levels);
    for (int axis = 0; axis < 3; axis++) {
        hr_address_mode *mode = &options->address_modes[axis];
        if ((unsigned)*mode > HR_ADDRESS_MIRROR)
            return hri_fail(HR_ERROR_INVALID, "%d is not an hr_address_mode", (int)*mode);
        /* A GPU filters a line as an image of one row, so a border above it would halve it. */
        if (!texture->texels.extents[axis] ||
            (*mode >= HR_ADDRESS_WRAP && !options->has_normalized_coordinates))
            *mode = HR_ADDRESS_CLAMP;
    }
    if (dtype.code == HR_FLOAT) return HR_OK;
    if (options->reads_normalized && dtype.bits == 32)
        return hri_fail(HR_ERROR_INVALID,
                        "only integers of 8 or 16 bits can be read as normalized floats");
    if (!is_line && !options->reads_normalized &&
        (options->is_linear || options->is_linear_between_levels))
        return hri_fail(HR_ERROR_INVALID, "a linear filter gives floats; read the integers as "
                                          "normalized floats, or filter by points");
    return HR_OK;
}

static hri_texture over_array(const hr_opaque_array *array, bool is_surface) {
    return (hri_texture){array->texels, .is_opaque = true, .is_surface = is_surface,
                         .source = array->native};
}

hr_status hr_texture_create(hr_device *device, const hr_texture_source *given,
                            const hr_texture_options *options, hr_texture **texture) {
    HRI_REQUIRE(device);
    HRI_REQUIRE(texture);
    hr_texture_source source;
    hri_texture described = {0};
    hri_operand memory;
    HRI_TRY(hri_read_options(&source, sizeof source, given, "hr_texture_source"));
    if (!source.array == !source.memory)
        return hri_fail(HR_ERROR_INVALID, "a texture's source is either an array or memory");
    if (source.memory) {
        HRI_TRY(read_memory(device, &source, &described, &memory));
    } else if (source.array->device == device) {
        described = over_array(source.array, false);
        memory = hri_buffer_operand(source.array->stand_in, false);
    } else {
        return hri_fail(HR_ERROR_INVALID, "the array is on %s, not on %s",
                        source.array->device->label, device->label);
    }
    HRI_TRY(hri_read_options(&described.options, sizeof described.options, options,
                             "hr_texture_options"));
    HRI_TRY(settle_options(&described));
    return create(device, &described, memory, texture);
}

hr_status hr_surface_create(hr_opaque_array *array, hr_texture **surface) {
    HRI_REQUIRE(array);
    HRI_REQUIRE(surface);
    if (array->texels.levels)
        return hri_fail(HR_ERROR_INVALID, "a surface is of one level of a mipmapped array");
    if (!array->texels.is_surface)
        return hri_fail(HR_ERROR_INVALID, "a surface needs an array that was made with "
                                          "is_surface_load_store, or is_surface in C");
    const hri_texture described = over_array(array, true);
    return create(array->device, &described, hri_buffer_operand(array->stand_in, true), surface);
}

hr_texture *hr_texture_retain(hr_texture *texture) {
    return hri_retain(texture);
}

void hr_texture_release(hr_texture *texture) {
    hri_release(texture);
}

uint64_t hr_texture_handle(const hr_texture *texture) {
    return texture->handle;
}

static hr_status add(const hr_texture *texture, hri_hidden *hidden, hri_command *command) {
    command->op.is_opaque = true;
    HRI_TRY(
        hri_hidden_add(hidden, command, hri_buffer_operand(hri_retain(texture->stand_in), false)));
    hri_retain(texture->memory.buffer);
    return hri_hidden_add(hidden, command, texture->memory);
}

hr_status hri_textures_add(const hr_device *device, const uint64_t *handle, hri_hidden *hidden,
                           hri_command *command) {
    hr_status status = HR_OK;
    const size_t first = handle ? *handle % BUCKETS : 0, end = handle ? first + 1 : BUCKETS;
    hri_take(&lock);
    for (size_t i = first; i < end; i++) {
        HRI_EACH(hr_texture, each, &live[i], link) {
            if (status == HR_OK && each->device == device && (!handle || each->handle == *handle))
                status = add(each, hidden, command);
        }
    }
    hri_drop(&lock);
    return status;
}

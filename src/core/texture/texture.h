/* Opaque arrays and textures. Neither has an address, so each has a stand-in: an allocation of one
 * byte, which commands use as an operand. It orders their work, and the driver's object is
 * destroyed when the stand-in is freed. */
#ifndef HRI_CORE_TEXTURE_TEXTURE_H
#define HRI_CORE_TEXTURE_TEXTURE_H

#include "backend/attributes.h"
#include "core/order/hidden.h"
#include <headrace/texture.h>

struct hr_opaque_array {
    hri_object object;
    hr_device *device;
    hri_texels texels;
    void *native;
    hr_buffer *stand_in; /* held; the levels of an array share one */
};

/* If this fails, the owner is released at once. */
hr_status hri_stand_in_create(hr_device *device, hr_owner owner, hr_buffer **stand_in);

/* Holds a shape to the device's limits, which are given as the numbers of properties. */
hr_status hri_check_texels(hr_device *device, const hri_texels *texels,
                           const hri_property limits[3]);

extern atomic_size_t hri_texture_count;

/* Adds to a launch the device's live textures and surfaces that have a handle, or with NULL all,
 * and the memory behind them. */
hr_status hri_textures_add(const hr_device *device, const uint64_t *handle, hri_hidden *hidden,
                           hri_command *command);

#endif

/* Tensor maps, opaque arrays, textures and surfaces. */
#include "backend/cpu/slots.h"
#include "base/alloc.h"
#include "base/lock.h"
#include <search.h>

static hr_status encode_map(void *device, const hri_tensor_map *map, void *bytes) {
    (void)device;
    memcpy(memset(bytes, 0, HR_TENSOR_MAP_SIZE), map, sizeof *map);
    return HR_OK;
}

static hr_status move_map(void *device, void *bytes, void *address) {
    (void)device;
    memcpy((char *)bytes + offsetof(hri_tensor_map, address), (void *)&address, sizeof address);
    return HR_OK;
}

static hr_status create_array(void *device, const hri_texels *texels, void **array) {
    (void)device;
    return hri_cpu_allocate(NULL, HR_MEMORY_DEVICE,
                            hri_level_offset(texels, texels->levels ? texels->levels : 1), array);
}

static hr_status array_level(void *device, const hri_texels *texels, void *array, unsigned level,
                             void **part) {
    (void)device;
    *part = (char *)array + hri_level_offset(texels, level);
    return HR_OK;
}

static void destroy_array(void *device, const hri_texels *texels, void *array) {
    (void)device, (void)texels;
    hri_cpu_free(array);
}

/* No handle is given out twice, so a stale one is always caught. */
typedef struct listing {
    uint64_t handle;
    hri_texture texture;
} listing;

static hri_lock lock = HRI_LOCK(LEAF);
static void *tree;
static uint64_t last_handle;

static int compare(const void *left, const void *right) {
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static listing *find(uint64_t handle) {
    listing *const *node = (listing *const *)tfind(&handle, &tree, compare);
    return node ? *node : NULL;
}

static hr_status create_texture(void *device, const hri_texture *texture, uint64_t *handle) {
    (void)device;
    listing *added = HRI_NEW(listing);
    if (!added) return HR_ERROR_OUT_OF_MEMORY;
    hri_take(&lock);
    *added = (listing){*handle = ++last_handle, *texture};
    const bool is_listed = tsearch(added, &tree, compare);
    hri_drop(&lock);
    if (is_listed) return HR_OK;
    free(added);
    return hri_fail(HR_ERROR_OUT_OF_MEMORY, "out of host memory");
}

static void destroy_texture(void *device, bool is_surface, uint64_t handle) {
    (void)device, (void)is_surface;
    hri_take(&lock);
    listing *found = find(handle);
    tdelete(&handle, &tree, compare);
    hri_drop(&lock);
    free(found);
}

bool hri_cpu_find_texture(uint64_t handle, hri_texture *texture) {
    hri_take(&lock);
    const listing *found = find(handle);
    if (found) *texture = found->texture;
    hri_drop(&lock);
    return found;
}

const hri_descriptor_slots hri_cpu_descriptor_slots = {
    .encode_map = encode_map,
    .move_map = move_map,
    .create_array = create_array,
    .array_level = array_level,
    .destroy_array = destroy_array,
    .create_texture = create_texture,
    .destroy_texture = destroy_texture,
};

/* Tensor maps and textures, as the core describes them to a back end. The CPU device runs on these
 * very structs. */
#ifndef HRI_BACKEND_DESCRIPTORS_H
#define HRI_BACKEND_DESCRIPTORS_H

#include <headrace/tensor_map.h>
#include <headrace/texture.h>

/* The axes are in the driver's order: the fastest first. */
typedef struct hri_tensor_map {
    void *address;
    uint32_t mark;                    /* HRI_TENSOR_MAP_MARK */
    uint8_t type, rank, element_size; /* the type is an hr_map_type */
    uint8_t interleave, swizzle;      /* in bytes */
    bool fills_nan, is_im2col;
    uint16_t l2_promotion;
    uint8_t steps[HR_MAP_MAX_RANK];
    uint16_t box[HR_MAP_MAX_RANK]; /* for im2col: the channels, and then the pixels */
    int16_t lower[HR_MAP_MAX_RANK - 2], upper[HR_MAP_MAX_RANK - 2];
    uint32_t last[HR_MAP_MAX_RANK];        /* each extent, less one */
    uint64_t strides[HR_MAP_MAX_RANK - 1]; /* in bytes, from the second axis on */
} hri_tensor_map;

#define HRI_TENSOR_MAP_MARK UINT32_C(0x70616d68)

_Static_assert(sizeof(hri_tensor_map) <= HR_TENSOR_MAP_SIZE, "it is the CPU device's CUtensorMap");

/* The elements of an opaque array, or of memory that a texture reads. */
typedef struct hri_texels {
    hr_dtype dtype;    /* its lanes are the channels */
    size_t extents[3]; /* the width first; 0 for an axis that it lacks */
    unsigned levels;   /* 0 unless it is mipmapped */
    bool is_surface;
} hri_texels;

typedef struct hri_texture {
    hri_texels texels;
    bool is_opaque, is_surface;
    void *source; /* an array's handle, or else memory */
    size_t pitch; /* of memory that has rows */
    hr_texture_options options;
} hri_texture;

static inline size_t hri_texel_size(const hri_texels *texels) {
    return texels->dtype.bits / 8u * (size_t)texels->dtype.lanes;
}

/* An axis that it lacks counts as one element. */
static inline size_t hri_level_extent(const hri_texels *texels, unsigned level, int axis) {
    const size_t extent = texels->extents[axis] >> level;
    return extent ? extent : 1;
}

static inline size_t hri_level_size(const hri_texels *texels, unsigned level) {
    return hri_texel_size(texels) * hri_level_extent(texels, level, 0) *
           hri_level_extent(texels, level, 1) * hri_level_extent(texels, level, 2);
}

/* On the CPU device an array's handle is its memory, in which the levels follow one another. */
static inline size_t hri_level_offset(const hri_texels *texels, unsigned level) {
    size_t offset = 0;
    while (level--)
        offset += hri_level_size(texels, level);
    return offset;
}

#endif

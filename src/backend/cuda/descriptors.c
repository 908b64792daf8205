/* Tensor maps, opaque arrays, textures and surfaces. */
#include "backend/cuda/slots.h"

/* The driver numbers the widths of each option from 1, starting at `least` bytes. */
static unsigned number_of(unsigned bytes, unsigned least) {
    return bytes ? 1 + (unsigned)__builtin_ctz(bytes / least) : 0;
}

static hr_status encode_map(void *device, const hri_tensor_map *map, void *bytes) {
    _Alignas(HR_TENSOR_MAP_SIZE) CUtensorMap made;
    cuuint64_t extents[HR_MAP_MAX_RANK];
    cuuint32_t box[HR_MAP_MAX_RANK], steps[HR_MAP_MAX_RANK];
    int lower[HR_MAP_MAX_RANK] = {0}, upper[HR_MAP_MAX_RANK] = {0};
    for (int axis = 0; axis < HR_MAP_MAX_RANK; axis++) {
        extents[axis] = (cuuint64_t)map->last[axis] + 1;
        box[axis] = map->box[axis];
        steps[axis] = map->steps[axis];
        if (axis < HR_MAP_MAX_RANK - 2)
            lower[axis] = map->lower[axis], upper[axis] = map->upper[axis];
    }
    const CUtensorMapDataType type = (CUtensorMapDataType)(map->type - 1);
    const CUtensorMapInterleave interleave = (CUtensorMapInterleave)number_of(map->interleave, 16);
    const CUtensorMapSwizzle swizzle = (CUtensorMapSwizzle)number_of(map->swizzle, 32);
    const CUtensorMapL2promotion promotion =
        (CUtensorMapL2promotion)number_of(map->l2_promotion, 64);
    const CUtensorMapFloatOOBfill fill = (CUtensorMapFloatOOBfill)map->fills_nan;
    HRI_TRY(map->is_im2col
                ? CU_ON(device, TensorMapEncodeIm2col, &made, type, map->rank, map->address,
                        extents, map->strides, lower, upper, box[0], box[1], steps, interleave,
                        swizzle, promotion, fill)
                : CU_ON(device, TensorMapEncodeTiled, &made, type, map->rank, map->address, extents,
                        map->strides, box, steps, interleave, swizzle, promotion, fill));
    memcpy(bytes, &made, sizeof made);
    return HR_OK;
}

static hr_status move_map(void *device, void *bytes, void *address) {
    _Alignas(HR_TENSOR_MAP_SIZE) CUtensorMap moved;
    memcpy(&moved, bytes, sizeof moved);
    HRI_TRY(CU_ON(device, TensorMapReplaceAddress, &moved, address));
    memcpy(bytes, &moved, sizeof moved);
    return HR_OK;
}

static CUarray_format format_of(hr_dtype dtype) {
    if (dtype.code == HR_FLOAT) return dtype.bits == 16 ? CU_AD_FORMAT_HALF : CU_AD_FORMAT_FLOAT;
    const unsigned of_bytes =
        dtype.code == HR_INT ? CU_AD_FORMAT_SIGNED_INT8 : CU_AD_FORMAT_UNSIGNED_INT8;
    return (CUarray_format)(of_bytes + dtype.bits / 16u);
}

static hr_status create_array(void *device, const hri_texels *texels, void **array) {
    const CUDA_ARRAY3D_DESCRIPTOR shape = {
        texels->extents[0],  texels->extents[1],
        texels->extents[2],  format_of(texels->dtype),
        texels->dtype.lanes, texels->is_surface ? CUDA_ARRAY3D_SURFACE_LDST : 0};
    if (!texels->levels) return CU_ON(device, Array3DCreate, (CUarray *)array, &shape);
    return CU_ON(device, MipmappedArrayCreate, (CUmipmappedArray *)array, &shape, texels->levels);
}

static hr_status array_level(void *device, const hri_texels *texels, void *array, unsigned level,
                             void **part) {
    (void)texels;
    return CU_ON(device, MipmappedArrayGetLevel, (CUarray *)part, array, level);
}

static void destroy_array(void *device, const hri_texels *texels, void *array) {
    (void)(texels->levels ? CU_ON(device, MipmappedArrayDestroy, array)
                          : CU_ON(device, ArrayDestroy, array));
}

static void describe_source(const hri_texture *texture, CUDA_RESOURCE_DESC *out) {
    const hri_texels *texels = &texture->texels;
    memset(out, 0, sizeof *out);
    if (texels->levels) {
        out->resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
        out->res.mipmap.hMipmappedArray = texture->source;
    } else if (texture->is_opaque) {
        out->resType = CU_RESOURCE_TYPE_ARRAY;
        out->res.array.hArray = texture->source;
    } else if (texture->pitch) {
        out->resType = CU_RESOURCE_TYPE_PITCH2D;
        out->res.pitch2D = (__typeof__(out->res.pitch2D)){
            (CUdeviceptr)texture->source, format_of(texels->dtype), texels->dtype.lanes,
            texels->extents[0],           texels->extents[1],       texture->pitch};
    } else {
        out->resType = CU_RESOURCE_TYPE_LINEAR;
        out->res.linear =
            (__typeof__(out->res.linear)){(CUdeviceptr)texture->source, format_of(texels->dtype),
                                          texels->dtype.lanes, hri_level_size(texels, 0)};
    }
}

static hr_status create_texture(void *device, const hri_texture *texture, uint64_t *handle) {
    static const CUaddress_mode modes[] = {CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_BORDER,
                                           CU_TR_ADDRESS_MODE_WRAP, CU_TR_ADDRESS_MODE_MIRROR};
    const hr_texture_options *options = &texture->options;
    CUDA_RESOURCE_DESC source;
    describe_source(texture, &source);
    if (texture->is_surface)
        return CU_ON(device, SurfObjectCreate, (CUsurfObject *)handle, &source);
    CUDA_TEXTURE_DESC sampling = {
        .filterMode = (CUfilter_mode)options->is_linear,
        .flags = (options->reads_normalized ? 0u : CU_TRSF_READ_AS_INTEGER) |
                 (options->has_normalized_coordinates ? CU_TRSF_NORMALIZED_COORDINATES : 0u) |
                 (options->is_srgb ? CU_TRSF_SRGB : 0u) |
                 (options->is_exactly_trilinear ? CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION : 0u) |
                 (options->is_seamless_cubemap ? CU_TRSF_SEAMLESS_CUBEMAP : 0u),
        .maxAnisotropy = options->max_anisotropy,
        .mipmapFilterMode = (CUfilter_mode)options->is_linear_between_levels,
        .mipmapLevelBias = options->level_bias,
        .minMipmapLevelClamp = options->lowest_level,
        .maxMipmapLevelClamp = options->highest_level};
    for (int axis = 0; axis < 3; axis++)
        sampling.addressMode[axis] = modes[options->address_modes[axis]];
    memcpy(sampling.borderColor, options->border, sizeof sampling.borderColor);
    return CU_ON(device, TexObjectCreate, (CUtexObject *)handle, &source, &sampling, NULL);
}

static void destroy_texture(void *device, bool is_surface, uint64_t handle) {
    (void)(is_surface ? CU_ON(device, SurfObjectDestroy, handle)
                      : CU_ON(device, TexObjectDestroy, handle));
}

const hri_descriptor_slots hri_cuda_descriptor_slots = {
    .encode_map = encode_map,
    .move_map = move_map,
    .create_array = create_array,
    .array_level = array_level,
    .destroy_array = destroy_array,
    .create_texture = create_texture,
    .destroy_texture = destroy_texture,
};

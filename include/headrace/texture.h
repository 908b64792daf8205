/* Textures, which a kernel samples, and surfaces, which it reads and writes by coordinates. Both
 * reach a kernel as a 64-bit handle. A launch that is given one keeps it, and is ordered with other
 * work on the memory behind it. docs/textures.md has the rules. */
#ifndef HEADRACE_TEXTURE_H
#define HEADRACE_TEXTURE_H

#include <headrace/tensor.h>

HR_BEGIN_DECLS

/* Memory in the device's own layout, which only copies, textures and surfaces reach. Counted. */
typedef struct hr_opaque_array hr_opaque_array;

/* A texture or a surface. Counted; it holds its memory. */
typedef struct hr_texture hr_texture;

typedef struct hr_opaque_array_options {
    uint32_t size;  /* sizeof(hr_opaque_array_options) */
    hr_dtype dtype; /* an integer of up to 32 bits, float16 or float32, with 1, 2 or 4 lanes */
    size_t width, height, depth; /* 0 for an axis that it lacks */
    uint32_t levels;             /* of a mipmapped array; otherwise 0 */
    bool is_surface;             /* surfaces can be made of it */
} hr_opaque_array_options;

/* May block. */
HR_API hr_status hr_opaque_array_create(hr_device *device, const hr_opaque_array_options *options,
                                        hr_opaque_array **array);

/* One level of a mipmapped array, which keeps the whole alive. */
HR_API hr_status hr_opaque_array_level(hr_opaque_array *mipmapped, uint32_t level,
                                       hr_opaque_array **array);

HR_API hr_opaque_array *hr_opaque_array_retain(hr_opaque_array *array);
HR_API void hr_opaque_array_release(hr_opaque_array *array);
HR_API void hr_opaque_array_describe(const hr_opaque_array *array,
                                     hr_opaque_array_options *options);

/* The CUarray or the CUmipmappedArray. */
HR_API void *hr_opaque_array_native(const hr_opaque_array *array);

/* Each copies all of an array that is not mipmapped, from or to the start of a contiguous tensor.
 * A NULL stream is the tensor's. With pageable memory the call waits for the copy. */
HR_API hr_status hr_opaque_array_write(hr_stream *stream, hr_opaque_array *array,
                                       const hr_tensor *source);
HR_API hr_status hr_opaque_array_read(hr_stream *stream, hr_opaque_array *array,
                                      const hr_tensor *target);

/* What a coordinate outside the texture reads. The last two need normalized coordinates. */
typedef enum hr_address_mode {
    HR_ADDRESS_CLAMP = 0,
    HR_ADDRESS_BORDER = 1,
    HR_ADDRESS_WRAP = 2,
    HR_ADDRESS_MIRROR = 3
} hr_address_mode;

typedef struct hr_texture_options {
    uint32_t size; /* sizeof(hr_texture_options) */
    hr_address_mode address_modes[3];
    bool is_linear; /* it interpolates between elements */
    bool is_linear_between_levels;
    bool reads_normalized; /* an integer reads as a float from 0, or from -1, to 1 */
    bool has_normalized_coordinates;
    bool is_srgb;
    bool is_exactly_trilinear; /* the GPU takes no short cut between levels */
    bool is_seamless_cubemap;
    uint32_t max_anisotropy;
    float level_bias, lowest_level, highest_level;
    float border[4];
} hr_texture_options;

/* What a texture reads: an array; or else the start of a contiguous tensor, as `height` rows, or
 * with 0 as one line that is fetched by index. */
typedef struct hr_texture_source {
    uint32_t size; /* sizeof(hr_texture_source) */
    hr_opaque_array *array;
    const hr_tensor *memory; /* the texture keeps its buffer, if it has one */
    hr_dtype dtype;
    size_t width, height; /* in elements */
    size_t pitch;         /* in bytes */
} hr_texture_source;

HR_API hr_status hr_texture_create(hr_device *device, const hr_texture_source *source,
                                   const hr_texture_options *options, hr_texture **texture);
HR_API hr_status hr_surface_create(hr_opaque_array *array, hr_texture **surface);
HR_API hr_texture *hr_texture_retain(hr_texture *texture);
HR_API void hr_texture_release(hr_texture *texture);

/* The cudaTextureObject_t or the cudaSurfaceObject_t, to pass to a kernel. */
HR_API uint64_t hr_texture_handle(const hr_texture *texture);

HR_END_DECLS

#endif

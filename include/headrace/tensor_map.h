/* Tensor maps, by which a kernel for Hopper or later copies whole boxes of an array to and from
 * shared memory. A map is passed for a CUtensorMap parameter, and the launch then keeps and orders
 * its array as if that had been passed. docs/hopper.md has the rules. */
#ifndef HEADRACE_TENSOR_MAP_H
#define HEADRACE_TENSOR_MAP_H

#include <headrace/tensor.h>

HR_BEGIN_DECLS

enum { HR_MAP_MAX_RANK = 5, HR_TENSOR_MAP_SIZE = 128 };

/* Each is the driver's number, plus one. */
typedef enum hr_map_type {
    HR_MAP_OF_TENSOR = 0, /* the tensor's own dtype decides */
    HR_MAP_UINT8 = 1,
    HR_MAP_UINT16 = 2,
    HR_MAP_UINT32 = 3,
    HR_MAP_INT32 = 4,
    HR_MAP_UINT64 = 5,
    HR_MAP_INT64 = 6,
    HR_MAP_FLOAT16 = 7,
    HR_MAP_FLOAT32 = 8,
    HR_MAP_FLOAT64 = 9,
    HR_MAP_BFLOAT16 = 10,
    HR_MAP_FLOAT32_FTZ = 11,
    HR_MAP_TFLOAT32 = 12,
    HR_MAP_TFLOAT32_FTZ = 13
} hr_map_type;

/* Lists are in the order of the tensor's axes, and count elements. */
typedef struct hr_tensor_map_options {
    uint32_t size; /* sizeof(hr_tensor_map_options) */
    hr_map_type type;
    int64_t box[HR_MAP_MAX_RANK];
    int64_t steps[HR_MAP_MAX_RANK]; /* a copy takes every so-manyth element; 0 means 1 */
    uint32_t interleave;            /* in bytes: 0, 16 or 32 */
    uint32_t swizzle;               /* in bytes: 0, 32, 64 or 128 */
    uint32_t l2_promotion;          /* in bytes: 0, 64, 128 or 256 */
    bool fills_nan;                 /* what lies outside the array reads as NaN, and not as zero */

    /* An im2col map has these in place of a box. Its tensor's first axis counts images, its last
     * counts channels, and the corners have a number for each axis between. */
    bool is_im2col;
    int64_t lower_corner[HR_MAP_MAX_RANK - 2], upper_corner[HR_MAP_MAX_RANK - 2];
    int64_t channels_per_pixel, pixels_per_column;
} hr_tensor_map_options;

/* A plain value. Like its tensor, it holds no reference. */
typedef struct hr_tensor_map {
    hr_tensor tensor;
    hr_device *device;
    unsigned char bytes[HR_TENSOR_MAP_SIZE]; /* the CUtensorMap */
} hr_tensor_map;

/* Refuses what the driver would, and names the rule. With a NULL `device`, the map is for the
 * tensor's device, or else for the current one. */
HR_API hr_status hr_tensor_map_make(hr_device *device, const hr_tensor *tensor,
                                    const hr_tensor_map_options *options, hr_tensor_map *map);

/* Takes a CUtensorMap that other code has made of `tensor`. */
HR_API hr_status hr_tensor_map_wrap(hr_device *device, const hr_tensor *tensor, const void *native,
                                    hr_tensor_map *map);

/* Moves a map to another tensor of the same dtype, shape and strides. */
HR_API hr_status hr_tensor_map_replace(hr_tensor_map *map, const hr_tensor *tensor);

HR_END_DECLS

#endif

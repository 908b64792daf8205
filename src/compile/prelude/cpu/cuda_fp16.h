/* IEEE half precision: __half and __half2. */
#pragma once

#define __CUDA_FP16_TYPES_EXIST__

#define __HR_ONE __half
#define __HR_PAIR __half2
#define __HR_RAW __half_raw
#define __HR_RAW_PAIR __half2_raw
#define __HR_NAMED(__before, __after) __before##half##__after
#define __HR_DOUBLED __half2half2
#define __HR_PTX_TYPE ".f16"
#ifndef __CUDA_NO_HALF_CONVERSIONS__
#define __HR_HAS_CONVERSIONS
#endif
#ifndef __CUDA_NO_HALF_OPERATORS__
#define __HR_HAS_OPERATORS
#endif
#ifndef __CUDA_NO_HALF2_OPERATORS__
#define __HR_HAS_PAIR_OPERATORS
#endif

__HR_PTX_1(__hr_half_widen, "cvt.f32.f16", float, "f", unsigned short, "h")

#include "detail/narrow_float.h"

typedef __half half, __nv_half, nv_half;
typedef __half2 half2, __nv_half2, nv_half2;
typedef __half_raw __nv_half_raw;
typedef __half2_raw __nv_half2_raw;

#define CUDART_ZERO_FP16 __ushort_as_half(0x0000)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(0x0001)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)

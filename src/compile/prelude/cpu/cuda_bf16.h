/* bfloat16: __nv_bfloat16 and __nv_bfloat162. */
#pragma once

#include "cuda_fp16.h"

#define __CUDA_BF16_TYPES_EXIST__

#define __HR_ONE __nv_bfloat16
#define __HR_PAIR __nv_bfloat162
#define __HR_RAW __nv_bfloat16_raw
#define __HR_RAW_PAIR __nv_bfloat162_raw
#define __HR_NAMED(__before, __after) __before##bfloat16##__after
#define __HR_DOUBLED __bfloat162bfloat162
#define __HR_PTX_TYPE ".bf16"
#ifndef __CUDA_NO_BFLOAT16_CONVERSIONS__
#define __HR_HAS_CONVERSIONS
#endif
#ifndef __CUDA_NO_BFLOAT16_OPERATORS__
#define __HR_HAS_OPERATORS
#endif
#ifndef __CUDA_NO_BFLOAT162_OPERATORS__
#define __HR_HAS_PAIR_OPERATORS
#endif

__HR_INLINE float __hr_bfloat16_widen(unsigned short __bits) {
    return __uint_as_float(unsigned(__bits) << 16);
}

#include "detail/narrow_float.h"

#ifndef __CUDA_NO_HALF_CONVERSIONS__
__HR_INLINE __half::__half(__nv_bfloat16 __value) : __half(__bfloat162float(__value)) {}
#endif

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0x0000)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)

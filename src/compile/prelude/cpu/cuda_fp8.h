/* 8-bit floats, E4M3 and E5M2, alone and in twos and fours. They only store and convert. */
#pragma once

#include "cuda_bf16.h"

#define __CUDA_FP8_TYPES_EXIST__

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
typedef enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE } __nv_saturation_t;
typedef enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 } __nv_fp8_interpretation_t;

/* The code after the largest number's is NaN in E4M3 and infinity in E5M2. */
__HR_INLINE __nv_fp8_storage_t __nv_cvt_double_to_fp8(double __x, __nv_saturation_t __saturation,
                                                      __nv_fp8_interpretation_t __format) {
    if (isnan(__x)) return 0x7f;
    const bool __is_e4m3 = __format == __NV_E4M3;
    const int __digits = __is_e4m3 ? 3 : 2, __least_exponent = __is_e4m3 ? -6 : -14,
              __largest = __is_e4m3 ? 0x7e : 0x7b;
    const double __magnitude = fmin(fabs(__x), 0x1p20);
    const int __exponent = max((__double2hiint(__magnitude) >> 20) - 1023, __least_exponent);
    const double __units = __magnitude * __hiloint2double((1023 + __digits - __exponent) << 20, 0);
    const int __code = ((__exponent - __least_exponent) << __digits) + __double2int_rn(__units);
    return min(__code, __largest + (__saturation == __NV_NOSAT)) | (signbit(__x) ? 0x80 : 0);
}

__HR_INLINE __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t __code,
                                               __nv_fp8_interpretation_t __format) {
    if (__format == __NV_E5M2) return __ushort_as_half(__code << 8);
    if ((__code & 0x7f) == 0x7f) return CUDART_NAN_FP16;
    return __hmul(__ushort_as_half((__code & 0x80) << 8 | (__code & 0x7f) << 7), __float2half(256));
}

__HR_INLINE __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t __codes,
                                                   __nv_fp8_interpretation_t __format) {
    return {__nv_cvt_fp8_to_halfraw(__codes, __format).x,
            __nv_cvt_fp8_to_halfraw(__codes >> 8, __format).x};
}

__HR_INLINE double __hr_exactly(double __x) {
    return __x;
}
__HR_INLINE double __hr_exactly(__half __x) {
    return __half2float(__x);
}
__HR_INLINE double __hr_exactly(__nv_bfloat16 __x) {
    return __bfloat162float(__x);
}

#define __HR_TO_FP8(__word, __T, __Value)                                                  \
    __HR_INLINE __nv_fp8_storage_t __nv_cvt_##__word##_to_fp8(                             \
        __T __x, __nv_saturation_t __saturation, __nv_fp8_interpretation_t __format) {     \
        return __nv_cvt_double_to_fp8(__hr_exactly(__Value(__x)), __saturation, __format); \
    }
#define __HR_TO_FP8X2(__word, __T, __Pair)                                                       \
    __HR_INLINE __nv_fp8x2_storage_t __nv_cvt_##__word##2_to_fp8x2(                              \
        __T __v, __nv_saturation_t __saturation, __nv_fp8_interpretation_t __format) {           \
        return __nv_cvt_double_to_fp8(__hr_exactly(__Pair(__v).x), __saturation, __format) |     \
               __nv_cvt_double_to_fp8(__hr_exactly(__Pair(__v).y), __saturation, __format) << 8; \
    }

__HR_TO_FP8(float, float, double)
__HR_TO_FP8(halfraw, __half_raw, __half)
__HR_TO_FP8(bfloat16raw, __nv_bfloat16_raw, __nv_bfloat16)
__HR_TO_FP8X2(double, double2, double2)
__HR_TO_FP8X2(float, float2, float2)
__HR_TO_FP8X2(halfraw, __half2_raw, __half2)
__HR_TO_FP8X2(bfloat16raw, __nv_bfloat162_raw, __nv_bfloat162)

#define __HR_FP8_TYPES(__One, __Two, __Four, __format)                                             \
    struct __One {                                                                                 \
        __nv_fp8_storage_t __x;                                                                    \
        __One() = default;                                                                         \
        template <class __T>                                                                       \
        __HR_INLINE explicit __One(__T __value)                                                    \
            : __x(__nv_cvt_double_to_fp8(__hr_exactly(__value), __NV_SATFINITE, __format)) {}      \
        __HR_INLINE explicit operator __half() const {                                             \
            return __nv_cvt_fp8_to_halfraw(__x, __format);                                         \
        }                                                                                          \
        __HR_INLINE explicit operator float() const {                                              \
            return __half2float(operator __half());                                                \
        }                                                                                          \
        __HR_INLINE explicit operator double() const {                                             \
            return operator float();                                                               \
        }                                                                                          \
        __HR_INLINE explicit operator int() const {                                                \
            return __float2int_rz(operator float());                                               \
        }                                                                                          \
        __HR_INLINE explicit operator bool() const {                                               \
            return __x & 0x7f;                                                                     \
        }                                                                                          \
        __HR_INLINE explicit operator __nv_bfloat16() const {                                      \
            return __float2bfloat16(operator float());                                             \
        }                                                                                          \
    };                                                                                             \
    struct __Two {                                                                                 \
        __nv_fp8x2_storage_t __x;                                                                  \
        __Two() = default;                                                                         \
        template <class __T>                                                                       \
        __HR_INLINE explicit __Two(__T __v) : __x(__One(__v.x).__x | __One(__v.y).__x << 8) {}     \
        __HR_INLINE explicit operator __half2() const {                                            \
            return __nv_cvt_fp8x2_to_halfraw2(__x, __format);                                      \
        }                                                                                          \
        __HR_INLINE explicit operator float2() const {                                             \
            return __half22float2(operator __half2());                                             \
        }                                                                                          \
    };                                                                                             \
    struct __Four {                                                                                \
        __nv_fp8x4_storage_t __x;                                                                  \
        __Four() = default;                                                                        \
        template <class __T>                                                                       \
        __HR_INLINE __Four(__T __low, __T __high)                                                  \
            : __x(__Two(__low).__x | unsigned(__Two(__high).__x) << 16) {}                         \
        template <class __T>                                                                       \
        __HR_INLINE explicit __Four(__T __v)                                                       \
            : __Four(double2{__v.x, __v.y}, double2{__v.z, __v.w}) {}                              \
        __HR_INLINE explicit operator float4() const {                                             \
            const float2 __low = __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x, __format));        \
            const float2 __high = __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x >> 16, __format)); \
            return {__low.x, __low.y, __high.x, __high.y};                                         \
        }                                                                                          \
    };

__HR_FP8_TYPES(__nv_fp8_e4m3, __nv_fp8x2_e4m3, __nv_fp8x4_e4m3, __NV_E4M3)
__HR_FP8_TYPES(__nv_fp8_e5m2, __nv_fp8x2_e5m2, __nv_fp8x4_e5m2, __NV_E5M2)

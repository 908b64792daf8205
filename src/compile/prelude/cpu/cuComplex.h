/* Complex numbers in the style of C. */
#pragma once

typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

#define __HR_COMPLEX(__C, __T, __suffix)                                                     \
    __HR_INLINE __C make_##__C(__T __x, __T __y) {                                           \
        return {__x, __y};                                                                   \
    }                                                                                        \
    __HR_INLINE __T cuCreal##__suffix(__C __a) {                                             \
        return __a.x;                                                                        \
    }                                                                                        \
    __HR_INLINE __T cuCimag##__suffix(__C __a) {                                             \
        return __a.y;                                                                        \
    }                                                                                        \
    __HR_INLINE __T cuCabs##__suffix(__C __a) {                                              \
        return hypot(__a.x, __a.y);                                                          \
    }                                                                                        \
    __HR_INLINE __C cuConj##__suffix(__C __a) {                                              \
        return {__a.x, -__a.y};                                                              \
    }                                                                                        \
    __HR_INLINE __C cuCadd##__suffix(__C __a, __C __b) {                                     \
        return {__a.x + __b.x, __a.y + __b.y};                                               \
    }                                                                                        \
    __HR_INLINE __C cuCsub##__suffix(__C __a, __C __b) {                                     \
        return {__a.x - __b.x, __a.y - __b.y};                                               \
    }                                                                                        \
    __HR_INLINE __C cuCmul##__suffix(__C __a, __C __b) {                                     \
        return {__a.x * __b.x - __a.y * __b.y, __a.x * __b.y + __a.y * __b.x};               \
    }                                                                                        \
    __HR_INLINE __C cuCfma##__suffix(__C __a, __C __b, __C __c) {                            \
        return cuCadd##__suffix(cuCmul##__suffix(__a, __b), __c);                            \
    }                                                                                        \
    __HR_INLINE __C cuCdiv##__suffix(__C __a, __C __b) {                                     \
        const __T __scale = fmax(fabs(__b.x), fabs(__b.y)); /* keeps the squares in range */ \
        const __C __unit = {__b.x / __scale, -__b.y / __scale};                              \
        const __C __product = cuCmul##__suffix({__a.x / __scale, __a.y / __scale}, __unit);  \
        const __T __norm = __unit.x * __unit.x + __unit.y * __unit.y;                        \
        return {__product.x / __norm, __product.y / __norm};                                 \
    }

__HR_COMPLEX(cuFloatComplex, float, f)
__HR_COMPLEX(cuDoubleComplex, double, )

__HR_INLINE cuComplex make_cuComplex(float __x, float __y) {
    return {__x, __y};
}
__HR_INLINE cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex __a) {
    return {__a.x, __a.y};
}
__HR_INLINE cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex __a) {
    return {float(__a.x), float(__a.y)};
}

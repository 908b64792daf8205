/* The math library. Each function has three forms: NAME(double), NAME(float) and NAMEf(float). */
#pragma once

#include "float_intrinsics.h"
#include "integer_intrinsics.h"

/* The interpreter runs these on the host: host_math.c has a function for each __hr_ label. */
#define __HR_ON_HOST(__label) \
    __asm__("__hr_" #__label) __device__ __attribute__((__const__, __nothrow__))

#define __HR_LIBM_1(__name)                      \
    double __name(double) __HR_ON_HOST(__name);  \
    float __name(float) __HR_ON_HOST(__name##f); \
    float __name##f(float) __HR_ON_HOST(__name##f);
#define __HR_LIBM_2(__name)                             \
    double __name(double, double) __HR_ON_HOST(__name); \
    float __name(float, float) __HR_ON_HOST(__name##f); \
    float __name##f(float, float) __HR_ON_HOST(__name##f);

/* The two float forms, from a parenthesised parameter list and one expression. */
#define __HR_FLOAT_FORMS(__Result, __name, __parameters, ...) \
    __HR_INLINE __Result __name __parameters {                \
        return __VA_ARGS__;                                   \
    }                                                         \
    __HR_INLINE __Result __name##f __parameters {             \
        return __VA_ARGS__;                                   \
    }

/* The host has only the double form, and the float forms round its result. */
#define __HR_THROUGH_DOUBLE(__name)             \
    double __name(double) __HR_ON_HOST(__name); \
    __HR_FLOAT_FORMS(float, __name, (float __x), __name(double(__x)))

__HR_LIBM_1(sin)
__HR_LIBM_1(cos)
__HR_LIBM_1(tan)
__HR_LIBM_1(asin)
__HR_LIBM_1(acos)
__HR_LIBM_1(atan)
__HR_LIBM_1(sinh)
__HR_LIBM_1(cosh)
__HR_LIBM_1(tanh)
__HR_LIBM_1(asinh)
__HR_LIBM_1(acosh)
__HR_LIBM_1(atanh)
__HR_LIBM_1(exp)
__HR_LIBM_1(exp2)
__HR_LIBM_1(exp10)
__HR_LIBM_1(expm1)
__HR_LIBM_1(log)
__HR_LIBM_1(log2)
__HR_LIBM_1(log10)
__HR_LIBM_1(log1p)
__HR_LIBM_1(erf)
__HR_LIBM_2(pow)
__HR_LIBM_2(atan2)
__HR_LIBM_2(hypot)
__HR_LIBM_2(fmod)
__HR_LIBM_2(remainder)
__HR_LIBM_2(nextafter)

__HR_THROUGH_DOUBLE(logb)
__HR_THROUGH_DOUBLE(cbrt)
__HR_THROUGH_DOUBLE(rcbrt)
__HR_THROUGH_DOUBLE(sinpi)
__HR_THROUGH_DOUBLE(cospi)
__HR_THROUGH_DOUBLE(erfc)
__HR_THROUGH_DOUBLE(erfcx)
__HR_THROUGH_DOUBLE(erfinv)
__HR_THROUGH_DOUBLE(erfcinv)
__HR_THROUGH_DOUBLE(normcdf)
__HR_THROUGH_DOUBLE(normcdfinv)
__HR_THROUGH_DOUBLE(lgamma)
__HR_THROUGH_DOUBLE(tgamma)
__HR_THROUGH_DOUBLE(j0)
__HR_THROUGH_DOUBLE(j1)
__HR_THROUGH_DOUBLE(y0)
__HR_THROUGH_DOUBLE(y1)
__HR_THROUGH_DOUBLE(cyl_bessel_i0)
__HR_THROUGH_DOUBLE(cyl_bessel_i1)

double __hr_scale(double, int) __HR_ON_HOST(ldexp);
double __hr_bessel_j(int, double) __HR_ON_HOST(jn);
double __hr_bessel_y(int, double) __HR_ON_HOST(yn);
int __hr_quotient_bits(double, double) __HR_ON_HOST(remquo);

#define __HR_BUILTIN_1(__name, __builtin)   \
    __HR_INLINE double __name(double __x) { \
        return __builtin(__x);              \
    }                                       \
    __HR_FLOAT_FORMS(float, __name, (float __x), __builtin##f(__x))
#define __HR_BUILTIN_2(__name, __builtin)               \
    __HR_INLINE double __name(double __x, double __y) { \
        return __builtin(__x, __y);                     \
    }                                                   \
    __HR_FLOAT_FORMS(float, __name, (float __x, float __y), __builtin##f(__x, __y))

__HR_BUILTIN_1(fabs, __builtin_fabs)
__HR_BUILTIN_1(floor, __builtin_floor)
__HR_BUILTIN_1(ceil, __builtin_ceil)
__HR_BUILTIN_1(trunc, __builtin_trunc)
__HR_BUILTIN_1(round, __builtin_round)
__HR_BUILTIN_1(rint, __builtin_rint)
__HR_BUILTIN_1(nearbyint, __builtin_rint)
__HR_BUILTIN_1(sqrt, __builtin_sqrt)
__HR_BUILTIN_2(fmin, __builtin_fmin)
__HR_BUILTIN_2(fmax, __builtin_fmax)
__HR_BUILTIN_2(copysign, __builtin_copysign)

__HR_INLINE double fma(double __x, double __y, double __z) {
    return __builtin_fma(__x, __y, __z);
}
__HR_FLOAT_FORMS(float, fma, (float __x, float __y, float __z), __builtin_fmaf(__x, __y, __z))

__HR_INLINE float fdividef(float __x, float __y) {
    return __x / __y;
}
__HR_INLINE double fdivide(double __x, double __y) {
    return __x / __y;
}
__HR_INLINE double nan(const char *) {
    return __builtin_nan("");
}
__HR_INLINE float nanf(const char *) {
    return __builtin_nanf("");
}

/* The length of a vector, or its reciprocal. Scaling by a power of two keeps the squares in range,
 * and one Newton step takes back what rounding their sum lost. */
template <class __T>
__device__ double __hr_length(int __count, const __T *__values, bool __is_reciprocal) {
    double __largest = 0, __sum = 0, __lost = 0;
    for (int __i = 0; __i < __count; __i++)
        __largest = fmax(__largest, fabs(double(__values[__i])));
    if (__builtin_isinf(__largest)) return __is_reciprocal ? 0 : __largest;
    const double __scale = __largest > 1e100 ? 0x1p-600 : __largest < 1e-100 ? 0x1p600 : 1;
    for (int __i = 0; __i < __count; __i++) {
        const double __x = __values[__i] * __scale, __square = __dmul_rn(__x, __x);
        const double __next = __sum + __square;
        __lost +=
            fma(__x, __x, -__square) + (fmin(__sum, __square) - (__next - fmax(__sum, __square)));
        __sum = __next;
    }
    const double __root = sqrt(__sum), __inverse = 1 / __root;
    if (__sum == 0) return __is_reciprocal ? __inverse : 0;
    const double __step = (fma(-__root, __root, __sum) + __lost) * __inverse / 2;
    if (!__is_reciprocal) return (__root + __step) / __scale;
    return fma(fma(-__root, __inverse, 1.0) - __step * __inverse, __inverse, __inverse) * __scale;
}

#define __HR_LENGTH(__name, __T, __is_reciprocal, __parameters, ...)                     \
    __HR_INLINE __T __name __parameters {                                                \
        const double __values[] = {__VA_ARGS__};                                         \
        return __hr_length(sizeof __values / sizeof(double), __values, __is_reciprocal); \
    }

/* What is written the same way for both types. The suffix is f, or nothing. */
#define __HR_DERIVED(__T, __suffix)                                             \
    __HR_INLINE __T rsqrt##__suffix(__T __x) {                                  \
        return 1 / sqrt(__x);                                                   \
    }                                                                           \
    __HR_INLINE __T fdim##__suffix(__T __x, __T __y) {                          \
        return __x <= __y ? 0 : __x - __y;                                      \
    }                                                                           \
    __HR_INLINE __T ldexp##__suffix(__T __x, int __n) {                         \
        return __hr_scale(__x, __n);                                            \
    }                                                                           \
    __HR_INLINE __T scalbn##__suffix(__T __x, int __n) {                        \
        return __hr_scale(__x, __n);                                            \
    }                                                                           \
    __HR_INLINE __T scalbln##__suffix(__T __x, long __n) {                      \
        return __hr_scale(__x, max(-9999L, min(__n, 9999L)));                   \
    }                                                                           \
    __HR_INLINE __T jn##__suffix(int __n, __T __x) {                            \
        return __hr_bessel_j(__n, __x);                                         \
    }                                                                           \
    __HR_INLINE __T yn##__suffix(int __n, __T __x) {                            \
        return __hr_bessel_y(__n, __x);                                         \
    }                                                                           \
    __HR_INLINE long lrint##__suffix(__T __x) {                                 \
        return __double2ll_rn(__x);                                             \
    }                                                                           \
    __HR_INLINE long long llrint##__suffix(__T __x) {                           \
        return __double2ll_rn(__x);                                             \
    }                                                                           \
    __HR_INLINE long lround##__suffix(__T __x) {                                \
        return __double2ll_rz(round(__x));                                      \
    }                                                                           \
    __HR_INLINE long long llround##__suffix(__T __x) {                          \
        return __double2ll_rz(round(__x));                                      \
    }                                                                           \
    __HR_INLINE int ilogb##__suffix(__T __x) {                                  \
        return __x != __x ? -__INT_MAX__ - 1 : __double2int_rz(logb(__x));      \
    }                                                                           \
    __HR_INLINE __T frexp##__suffix(__T __x, int *__exponent) {                 \
        *__exponent = __x != 0 && __builtin_isfinite(__x) ? ilogb(__x) + 1 : 0; \
        return ldexp(__x, -*__exponent);                                        \
    }                                                                           \
    __HR_INLINE __T modf##__suffix(__T __x, __T *__whole) {                     \
        *__whole = trunc(__x);                                                  \
        return copysign(__builtin_isinf(__x) ? __T(0) : __x - *__whole, __x);   \
    }                                                                           \
    __HR_INLINE __T remquo##__suffix(__T __x, __T __y, int *__quotient) {       \
        *__quotient = __hr_quotient_bits(__x, __y);                             \
        return remainder(__x, __y);                                             \
    }                                                                           \
    __HR_INLINE void sincos##__suffix(__T __x, __T *__sine, __T *__cosine) {    \
        *__sine = sin(__x);                                                     \
        *__cosine = cos(__x);                                                   \
    }                                                                           \
    __HR_INLINE void sincospi##__suffix(__T __x, __T *__sine, __T *__cosine) {  \
        *__sine = sinpi(__x);                                                   \
        *__cosine = cospi(__x);                                                 \
    }

#define __HR_LENGTHS(__T, __suffix)                                                                \
    __HR_LENGTH(rhypot##__suffix, __T, true, (__T __x, __T __y), __x, __y)                         \
    __HR_LENGTH(norm3d##__suffix, __T, false, (__T __x, __T __y, __T __z), __x, __y, __z)          \
    __HR_LENGTH(rnorm3d##__suffix, __T, true, (__T __x, __T __y, __T __z), __x, __y, __z)          \
    __HR_LENGTH(norm4d##__suffix, __T, false, (__T __x, __T __y, __T __z, __T __w), __x, __y, __z, \
                __w)                                                                               \
    __HR_LENGTH(rnorm4d##__suffix, __T, true, (__T __x, __T __y, __T __z, __T __w), __x, __y, __z, \
                __w)                                                                               \
    __HR_INLINE __T norm##__suffix(int __count, const __T *__values) {                             \
        return __hr_length(__count, __values, false);                                              \
    }                                                                                              \
    __HR_INLINE __T rnorm##__suffix(int __count, const __T *__values) {                            \
        return __hr_length(__count, __values, true);                                               \
    }

__HR_DERIVED(double, )
__HR_DERIVED(float, )
__HR_DERIVED(float, f)
__HR_LENGTHS(double, )
__HR_LENGTHS(float, f)

#define __HR_OVERLOADS(__T, __suffix)                                     \
    __HR_INLINE __T abs(__T __x) {                                        \
        return fabs(__x);                                                 \
    }                                                                     \
    __HR_ANYWHERE __T min(__T __x, __T __y) {                             \
        return fmin(__x, __y);                                            \
    }                                                                     \
    __HR_ANYWHERE __T max(__T __x, __T __y) {                             \
        return fmax(__x, __y);                                            \
    }                                                                     \
    __HR_INLINE int isnan(__T __x) {                                      \
        return __builtin_isnan(__x);                                      \
    }                                                                     \
    __HR_INLINE int isinf(__T __x) {                                      \
        return __builtin_isinf(__x);                                      \
    }                                                                     \
    __HR_INLINE int isfinite(__T __x) {                                   \
        return __builtin_isfinite(__x);                                   \
    }                                                                     \
    __HR_INLINE int signbit(__T __x) {                                    \
        return __builtin_signbit(__x);                                    \
    }                                                                     \
    __HR_INLINE int __isnan##__suffix(__T __x) {                          \
        return isnan(__x);                                                \
    }                                                                     \
    __HR_INLINE int __isinf##__suffix(__T __x) {                          \
        return isinf(__x);                                                \
    }                                                                     \
    __HR_INLINE int __finite##__suffix(__T __x) {                         \
        return isfinite(__x);                                             \
    }                                                                     \
    __HR_INLINE int __signbit##__suffix(__T __x) {                        \
        return signbit(__x);                                              \
    }                                                                     \
    __HR_INLINE __T pow(__T __x, int __n) {                               \
        return __n == 2 ? __x * __x : __T(pow(double(__x), double(__n))); \
    }

__HR_OVERLOADS(double, )
__HR_OVERLOADS(float, f)

#define __HR_MIXED(__X, __Y)                        \
    __HR_ANYWHERE double min(__X __x, __Y __y) {    \
        return fmin(double(__x), double(__y));      \
    }                                               \
    __HR_ANYWHERE double max(__X __x, __Y __y) {    \
        return fmax(double(__x), double(__y));      \
    }                                               \
    __HR_INLINE double copysign(__X __x, __Y __y) { \
        return copysign(double(__x), double(__y));  \
    }

__HR_MIXED(float, double)
__HR_MIXED(double, float)

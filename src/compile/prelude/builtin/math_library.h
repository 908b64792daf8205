/* The math library. */
#pragma once

/* A function that the interpreter runs on the host: host_math.c has one for each __hr_ label. */
#define __HR_ON_HOST(__name) \
    __asm__("__hr_" #__name) __device__ __attribute__((__const__, __nothrow__))

#define __HR_HOST_1(__name)                      \
    double __name(double) __HR_ON_HOST(__name);  \
    float __name(float) __HR_ON_HOST(__name##f); \
    float __name##f(float) __HR_ON_HOST(__name##f);
#define __HR_HOST_2(__name)                             \
    double __name(double, double) __HR_ON_HOST(__name); \
    float __name(float, float) __HR_ON_HOST(__name##f); \
    float __name##f(float, float) __HR_ON_HOST(__name##f);

__HR_HOST_1(sin)
__HR_HOST_1(cos)
__HR_HOST_1(tan)
__HR_HOST_1(tanh)
__HR_HOST_1(exp)
__HR_HOST_1(exp2)
__HR_HOST_1(log)
__HR_HOST_1(log2)
__HR_HOST_1(erf)
__HR_HOST_2(pow)
__HR_HOST_2(atan2)
__HR_HOST_2(fmod)

#define __HR_BUILTIN_1(__name)               \
    __HR_INLINE double __name(double __x) {  \
        return __builtin_##__name(__x);      \
    }                                        \
    __HR_INLINE float __name(float __x) {    \
        return __builtin_##__name##f(__x);   \
    }                                        \
    __HR_INLINE float __name##f(float __x) { \
        return __builtin_##__name##f(__x);   \
    }
#define __HR_BUILTIN_2(__name)                          \
    __HR_INLINE double __name(double __x, double __y) { \
        return __builtin_##__name(__x, __y);            \
    }                                                   \
    __HR_INLINE float __name(float __x, float __y) {    \
        return __builtin_##__name##f(__x, __y);         \
    }                                                   \
    __HR_INLINE float __name##f(float __x, float __y) { \
        return __builtin_##__name##f(__x, __y);         \
    }

__HR_BUILTIN_1(sqrt)
__HR_BUILTIN_1(fabs)
__HR_BUILTIN_1(floor)
__HR_BUILTIN_1(ceil)
__HR_BUILTIN_2(fmin)
__HR_BUILTIN_2(fmax)

__HR_INLINE float fmaf(float __x, float __y, float __z) {
    return __builtin_fmaf(__x, __y, __z);
}
__HR_INLINE float rsqrtf(float __x) {
    return 1 / sqrtf(__x);
}
__HR_INLINE int min(int __x, int __y) {
    return __x < __y ? __x : __y;
}
__HR_INLINE int max(int __x, int __y) {
    return __x > __y ? __x : __y;
}

/* char1 to double4, and dim3. */
#pragma once

#define __HR_VECTOR4(__name, __T, __alignment)                               \
    struct __align__(__alignment) __name {                                   \
        __T x, y, z, w;                                                      \
    };                                                                       \
    __HR_ANYWHERE __name make_##__name(__T __x, __T __y, __T __z, __T __w) { \
        return {__x, __y, __z, __w};                                         \
    }

#define __HR_VECTORS(__name, __T)                                         \
    struct __name##1 {                                                    \
        __T x;                                                            \
    };                                                                    \
    struct __align__(2 * sizeof(__T)) __name##2 {                         \
        __T x, y;                                                         \
    };                                                                    \
    struct __name##3 {                                                    \
        __T x, y, z;                                                      \
    };                                                                    \
    __HR_ANYWHERE __name##1 make_##__name##1(__T __x) {                   \
        return {__x};                                                     \
    }                                                                     \
    __HR_ANYWHERE __name##2 make_##__name##2(__T __x, __T __y) {          \
        return {__x, __y};                                                \
    }                                                                     \
    __HR_ANYWHERE __name##3 make_##__name##3(__T __x, __T __y, __T __z) { \
        return {__x, __y, __z};                                           \
    }                                                                     \
    __HR_VECTOR4(__name##4, __T, sizeof(__T) < 4 ? 4 * sizeof(__T) : 16)

#define __HR_WIDE_VECTORS(__name, __T)   \
    __HR_VECTORS(__name, __T)            \
    __HR_VECTOR4(__name##4_16a, __T, 16) \
    __HR_VECTOR4(__name##4_32a, __T, 32)

__HR_VECTORS(char, signed char)
__HR_VECTORS(uchar, unsigned char)
__HR_VECTORS(short, short)
__HR_VECTORS(ushort, unsigned short)
__HR_VECTORS(int, int)
__HR_VECTORS(uint, unsigned)
__HR_VECTORS(float, float)
__HR_WIDE_VECTORS(long, long)
__HR_WIDE_VECTORS(ulong, unsigned long)
__HR_WIDE_VECTORS(longlong, long long)
__HR_WIDE_VECTORS(ulonglong, unsigned long long)
__HR_WIDE_VECTORS(double, double)

struct dim3 {
    unsigned x, y, z;
    __HR_ANYWHERE constexpr dim3(unsigned __x = 1, unsigned __y = 1, unsigned __z = 1)
        : x(__x), y(__y), z(__z) {}
    __HR_ANYWHERE constexpr dim3(uint3 __v) : x(__v.x), y(__v.y), z(__v.z) {}
    __HR_ANYWHERE constexpr operator uint3() const {
        return {x, y, z};
    }
};

/* Texture fetches and surface accesses. The interpreter refuses a kernel that uses the layered or
 * the cubemap forms. */
#pragma once

typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

/* The type of a vector's members, or of a number itself. */
template <class __T> __device__ auto __hr_member(__T *__value, int) -> decltype(__value->x);
template <class __T> __device__ __T __hr_member(__T *, long);

template <class __T> __HR_INLINE __T __hr_texel(const unsigned (&__words)[4]) {
    constexpr size_t __size = sizeof(__hr_member((__T *)nullptr, 0));
    static_assert(__size <= 4, "a texture gives numbers of up to 32 bits");
    __T __value;
    for (size_t __i = 0; __i < sizeof(__T) / __size; __i++)
        __builtin_memcpy((char *)&__value + __i * __size, &__words[__i], __size);
    return __value;
}

#define __HR_LIST(...) __VA_ARGS__
#define __HR_FETCH(__opcode, __operands, ...)                                                 \
    __asm__ volatile(__opcode " {%0, %1, %2, %3}, [%4, " __operands ";"                       \
                     : "=r"(__words[0]), "=r"(__words[1]), "=r"(__words[2]), "=r"(__words[3]) \
                     : "l"(__texture), ##__VA_ARGS__)

/* Each function also has a form that stores its result. */
#define __HR_TEXTURE(__name, __parameters, ...)                                               \
    template <class __T>                                                                      \
    __HR_INLINE __T __name(cudaTextureObject_t __texture, __HR_LIST __parameters) {           \
        unsigned __words[4];                                                                  \
        __VA_ARGS__;                                                                          \
        return __hr_texel<__T>(__words);                                                      \
    }                                                                                         \
    template <class __T, class... __Rest>                                                     \
    __HR_INLINE void __name(__T *__result, cudaTextureObject_t __texture, __Rest... __rest) { \
        *__result = __name<__T>(__texture, __rest...);                                        \
    }

// clang-format off
__HR_TEXTURE(tex1Dfetch, (int __x), __HR_FETCH("tex.1d.v4.u32.s32", "{%5}]", "r"(__x)))
__HR_TEXTURE(tex1D, (float __x), __HR_FETCH("tex.1d.v4.u32.f32", "{%5}]", "f"(__x)))
__HR_TEXTURE(tex2D, (float __x, float __y), __HR_FETCH("tex.2d.v4.u32.f32", "{%5, %6}]", "f"(__x), "f"(__y)))
__HR_TEXTURE(tex3D, (float __x, float __y, float __z),
    __HR_FETCH("tex.3d.v4.u32.f32", "{%5, %6, %7, %7}]", "f"(__x), "f"(__y), "f"(__z)))
__HR_TEXTURE(tex1DLod, (float __x, float __level),
    __HR_FETCH("tex.level.1d.v4.u32.f32", "{%5}], %6", "f"(__x), "f"(__level)))
__HR_TEXTURE(tex2DLod, (float __x, float __y, float __level),
    __HR_FETCH("tex.level.2d.v4.u32.f32", "{%5, %6}], %7", "f"(__x), "f"(__y), "f"(__level)))
__HR_TEXTURE(tex3DLod, (float __x, float __y, float __z, float __level),
    __HR_FETCH("tex.level.3d.v4.u32.f32", "{%5, %6, %7, %7}], %8", "f"(__x), "f"(__y), "f"(__z), "f"(__level)))
__HR_TEXTURE(tex1DGrad, (float __x, float __a, float __b),
    __HR_FETCH("tex.grad.1d.v4.u32.f32", "{%5}], {%6}, {%7}", "f"(__x), "f"(__a), "f"(__b)))
__HR_TEXTURE(tex2DGrad, (float __x, float __y, float2 __a, float2 __b),
    __HR_FETCH("tex.grad.2d.v4.u32.f32", "{%5, %6}], {%7, %8}, {%9, %10}", "f"(__x), "f"(__y),
               "f"(__a.x), "f"(__a.y), "f"(__b.x), "f"(__b.y)))
__HR_TEXTURE(tex3DGrad, (float __x, float __y, float __z, float4 __a, float4 __b),
    __HR_FETCH("tex.grad.3d.v4.u32.f32", "{%5, %6, %7, %7}], {%8, %9, %10, %10}, {%11, %12, %13, %13}",
               "f"(__x), "f"(__y), "f"(__z), "f"(__a.x), "f"(__a.y), "f"(__a.z), "f"(__b.x), "f"(__b.y), "f"(__b.z)))

#define __HR_GATHER(__channel) __HR_FETCH("tld4." __channel ".2d.v4.u32.f32", "{%5, %6}]", "f"(__x), "f"(__y))
__HR_TEXTURE(tex2Dgather, (float __x, float __y, int __channel = 0),
    if (__channel == 0) __HR_GATHER("r"); else if (__channel == 1) __HR_GATHER("g");
    else if (__channel == 2) __HR_GATHER("b"); else __HR_GATHER("a"))

#define __HR_BY_MODE(__step, __type, __registers)                       \
    if (__mode == cudaBoundaryModeZero) __step(__type ".zero", __registers);        \
    else if (__mode == cudaBoundaryModeClamp) __step(__type ".clamp", __registers); \
    else __step(__type ".trap", __registers)
#define __HR_BY_SIZE(__step)                                                \
    if (sizeof(__T) == 1) { __HR_BY_MODE(__step, "b8", "{%0}"); }           \
    else if (sizeof(__T) == 2) { __HR_BY_MODE(__step, "b16", "{%0}"); }     \
    else if (sizeof(__T) == 4) { __HR_BY_MODE(__step, "b32", "{%0}"); }     \
    else if (sizeof(__T) == 8) { __HR_BY_MODE(__step, "v2.b32", "{%0, %1}"); } \
    else { __HR_BY_MODE(__step, "v4.b32", "{%0, %1, %2, %3}"); }
#define __HR_SURFACE_STEP(__text)                                                              \
    __asm__ volatile(__text : "+r"(__words[0]), "+r"(__words[1]), "+r"(__words[2]), "+r"(__words[3]) \
                     : "l"(__surface), "r"(__x), "r"(__y), "r"(__z) : "memory")
#define __HR_LOAD(__form, __registers) __HR_SURFACE_STEP("suld.b.3d." __form " " __registers ", [%4, {%5, %6, %7, %7}];")
#define __HR_STORE(__form, __registers) __HR_SURFACE_STEP("sust.b.3d." __form " [%4, {%5, %6, %7, %7}], " __registers ";")

/* An axis that a surface lacks has one element, so the forms with three axes serve for all. */
#define __HR_SURFACE(__shape, __parameters, __place, __missing)                                     \
    template <class __T> __HR_INLINE __T surf##__shape##read(cudaSurfaceObject_t __surface, __HR_LIST __parameters, \
                                                  cudaSurfaceBoundaryMode __mode = cudaBoundaryModeTrap) { \
        __HR_LIST __missing;                                                                        \
        unsigned __words[4] = {};                                                                   \
        __HR_BY_SIZE(__HR_LOAD)                                                                     \
        __T __value;                                                                                \
        __builtin_memcpy(&__value, __words, sizeof(__T));                                           \
        return __value;                                                                             \
    }                                                                                               \
    template <class __T> __HR_INLINE void surf##__shape##read(__T *__result, cudaSurfaceObject_t __surface, \
                           __HR_LIST __parameters, cudaSurfaceBoundaryMode __mode = cudaBoundaryModeTrap) { \
        *__result = surf##__shape##read<__T>(__surface, __HR_LIST __place, __mode);                 \
    }                                                                                               \
    template <class __T> __HR_INLINE void surf##__shape##write(__T __value, cudaSurfaceObject_t __surface, \
                           __HR_LIST __parameters, cudaSurfaceBoundaryMode __mode = cudaBoundaryModeTrap) { \
        __HR_LIST __missing;                                                                        \
        unsigned __words[4] = {};                                                                   \
        __builtin_memcpy(__words, &__value, sizeof(__T));                                           \
        __HR_BY_SIZE(__HR_STORE)                                                                    \
    }

__HR_SURFACE(1D, (int __x), (__x), (const int __y = 0, __z = 0))
__HR_SURFACE(2D, (int __x, int __y), (__x, __y), (const int __z = 0))
__HR_SURFACE(3D, (int __x, int __y, int __z), (__x, __y, __z), ())

#define __HR_LACKED(__name, __opcode)                                          \
    template <class __T = int, class... __Rest> __HR_INLINE __T __name(__Rest...) { \
        __asm__ volatile(__opcode ";");                                        \
        return __T();                                                          \
    }
#define __HR_LACKED_SHAPE(__shape, __geometry)               \
    __HR_LACKED(tex##__shape, "tex." __geometry)             \
    __HR_LACKED(tex##__shape##Lod, "tex." __geometry)        \
    __HR_LACKED(tex##__shape##Grad, "tex." __geometry)       \
    __HR_LACKED(surf##__shape##read, "suld.b." __geometry)   \
    __HR_LACKED(surf##__shape##write, "sust.b." __geometry)

__HR_LACKED_SHAPE(1DLayered, "a1d")
__HR_LACKED_SHAPE(2DLayered, "a2d")
__HR_LACKED_SHAPE(Cubemap, "cube")
__HR_LACKED_SHAPE(CubemapLayered, "acube")
// clang-format on

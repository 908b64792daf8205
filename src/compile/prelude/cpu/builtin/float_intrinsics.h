/* Arithmetic and conversions with a named rounding mode, and the fast approximations. They are
 * assembly because the optimiser would otherwise fuse or fold them in the default mode. */
#pragma once

#define __HR_PTX_1(__name, __instruction, __To, __to, __From, __from)         \
    __HR_INLINE __To __name(__From __x) {                                     \
        __To __result;                                                        \
        __asm__(__instruction " %0, %1;" : "=" __to(__result) : __from(__x)); \
        return __result;                                                      \
    }
#define __HR_PTX_2(__name, __instruction, __T, __register) \
    __HR_INLINE __T __name(__T __x, __T __y) {             \
        __T __result;                                      \
        __asm__(__instruction " %0, %1, %2;"               \
                : "=" __register(__result)                 \
                : __register(__x), __register(__y));       \
        return __result;                                   \
    }
#define __HR_PTX_3(__name, __instruction, __T, __register)            \
    __HR_INLINE __T __name(__T __x, __T __y, __T __z) {               \
        __T __result;                                                 \
        __asm__(__instruction " %0, %1, %2, %3;"                      \
                : "=" __register(__result)                            \
                : __register(__x), __register(__y), __register(__z)); \
        return __result;                                              \
    }

#define __HR_ARITHMETIC(__prefix, __suffix, __mode, __T, __register)                    \
    __HR_PTX_2(__prefix##add##__suffix, "add" __mode, __T, __register)                  \
    __HR_PTX_2(__prefix##sub##__suffix, "sub" __mode, __T, __register)                  \
    __HR_PTX_2(__prefix##mul##__suffix, "mul" __mode, __T, __register)                  \
    __HR_PTX_2(__prefix##div##__suffix, "div" __mode, __T, __register)                  \
    __HR_PTX_1(__prefix##rcp##__suffix, "rcp" __mode, __T, __register, __T, __register) \
    __HR_PTX_1(__prefix##sqrt##__suffix, "sqrt" __mode, __T, __register, __T, __register)

#define __HR_INTEGER_CONVERSIONS(__word, __suffix, __mode, __type, __T, __register)                \
    __HR_PTX_1(__float2##__word##__suffix, "cvt" __mode "i" __type ".f32", __T, __register, float, \
               "f")                                                                                \
    __HR_PTX_1(__double2##__word##__suffix, "cvt" __mode "i" __type ".f64", __T, __register,       \
               double, "d")                                                                        \
    __HR_PTX_1(__##__word##2float##__suffix, "cvt" __mode ".f32" __type, float, "f", __T,          \
               __register)

#define __HR_ROUNDING_MODE(__suffix, __mode)                                                     \
    __HR_ARITHMETIC(__f, __suffix, __mode ".f32", float, "f")                                    \
    __HR_ARITHMETIC(__d, __suffix, __mode ".f64", double, "d")                                   \
    __HR_PTX_3(__fmaf##__suffix, "fma" __mode ".f32", float, "f")                                \
    __HR_PTX_3(__fmaf_ieee##__suffix, "fma" __mode ".f32", float, "f")                           \
    __HR_PTX_3(__fma##__suffix, "fma" __mode ".f64", double, "d")                                \
    __HR_PTX_1(__double2float##__suffix, "cvt" __mode ".f32.f64", float, "f", double, "d")       \
    __HR_PTX_1(__ll2double##__suffix, "cvt" __mode ".f64.s64", double, "d", long long, "l")      \
    __HR_PTX_1(__ull2double##__suffix, "cvt" __mode ".f64.u64", double, "d", unsigned long long, \
               "l")                                                                              \
    __HR_INTEGER_CONVERSIONS(int, __suffix, __mode, ".s32", int, "r")                            \
    __HR_INTEGER_CONVERSIONS(uint, __suffix, __mode, ".u32", unsigned, "r")                      \
    __HR_INTEGER_CONVERSIONS(ll, __suffix, __mode, ".s64", long long, "l")                       \
    __HR_INTEGER_CONVERSIONS(ull, __suffix, __mode, ".u64", unsigned long long, "l")

__HR_ROUNDING_MODE(_rn, ".rn")
__HR_ROUNDING_MODE(_rz, ".rz")
__HR_ROUNDING_MODE(_rd, ".rm")
__HR_ROUNDING_MODE(_ru, ".rp")

__HR_INLINE double __int2double_rn(int __x) {
    return __x;
}
__HR_INLINE double __uint2double_rn(unsigned __x) {
    return __x;
}
__HR_INLINE float __frsqrt_rn(float __x) {
    return float(__drcp_rn(__dsqrt_rn(__x)));
}

#define __HR_REINTERPRET(__name, __To, __From) \
    __HR_INLINE __To __name(__From __x) {      \
        return __builtin_bit_cast(__To, __x);  \
    }

__HR_REINTERPRET(__float_as_int, int, float)
__HR_REINTERPRET(__float_as_uint, unsigned, float)
__HR_REINTERPRET(__int_as_float, float, int)
__HR_REINTERPRET(__uint_as_float, float, unsigned)
__HR_REINTERPRET(__double_as_longlong, long long, double)
__HR_REINTERPRET(__longlong_as_double, double, long long)

__HR_INLINE int __double2hiint(double __x) {
    return int(__double_as_longlong(__x) >> 32);
}
__HR_INLINE int __double2loint(double __x) {
    return int(__double_as_longlong(__x));
}
__HR_INLINE double __hiloint2double(int __high, int __low) {
    return __longlong_as_double((unsigned long long)__high << 32 | unsigned(__low));
}

__HR_PTX_1(__saturatef, "cvt.sat.f32.f32", float, "f", float, "f")
__HR_PTX_1(__sinf, "sin.approx.f32", float, "f", float, "f")
__HR_PTX_1(__cosf, "cos.approx.f32", float, "f", float, "f")
__HR_PTX_1(__tanhf, "tanh.approx.f32", float, "f", float, "f")
__HR_PTX_1(__log2f, "lg2.approx.f32", float, "f", float, "f")
__HR_PTX_1(__hr_fast_exp2, "ex2.approx.f32", float, "f", float, "f")
__HR_PTX_2(__fdividef, "div.approx.f32", float, "f")

__HR_INLINE float __expf(float __x) {
    return __hr_fast_exp2(__x * 1.44269504f);
}
__HR_INLINE float __exp10f(float __x) {
    return __hr_fast_exp2(__x * 3.32192809f);
}
__HR_INLINE float __logf(float __x) {
    return __log2f(__x) * 0.693147181f;
}
__HR_INLINE float __log10f(float __x) {
    return __log2f(__x) * 0.301029996f;
}
__HR_INLINE float __powf(float __x, float __y) {
    return __hr_fast_exp2(__y * __log2f(__x));
}
__HR_INLINE float __tanf(float __x) {
    return __fdividef(__sinf(__x), __cosf(__x));
}
__HR_INLINE void __sincosf(float __x, float *__sine, float *__cosine) {
    *__sine = __sinf(__x);
    *__cosine = __cosf(__x);
}

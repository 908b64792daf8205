/* The arithmetic of narrow_float.h. It is done in float, which has more than twice the digits, so
 * rounding a sum, product, quotient or root again gives the correctly rounded result. That does not
 * hold for fma, which is an instruction. */

/* These define a function on one value, from an expression in floats, and its twin on pairs. */
#define __HR_NARROW_1(__one, __pair, ...)         \
    __HR_INLINE __HR_ONE __one(__HR_ONE __a) {    \
        const float __x = __HR_FLOAT(__a);        \
        return __HR_ROUND(__VA_ARGS__);           \
    }                                             \
    __HR_INLINE __HR_PAIR __pair(__HR_PAIR __a) { \
        return {__one(__a.x), __one(__a.y)};      \
    }
#define __HR_NARROW_2(__one, __pair, ...)                         \
    __HR_INLINE __HR_ONE __one(__HR_ONE __a, __HR_ONE __b) {      \
        const float __x = __HR_FLOAT(__a), __y = __HR_FLOAT(__b); \
        return __HR_ROUND(__VA_ARGS__);                           \
    }                                                             \
    __HR_INLINE __HR_PAIR __pair(__HR_PAIR __a, __HR_PAIR __b) {  \
        return {__one(__a.x, __b.x), __one(__a.y, __b.y)};        \
    }

#define __HR_NARROW_BASIC(__name, __operator)                    \
    __HR_NARROW_2(__name, __name##2, __x __operator __y)         \
    __HR_NARROW_2(__name##_rn, __name##2_rn, __x __operator __y) \
    __HR_NARROW_2(__name##_sat, __name##2_sat, __saturatef(__x __operator __y))

__HR_NARROW_BASIC(__hadd, +)
__HR_NARROW_BASIC(__hsub, -)
__HR_NARROW_BASIC(__hmul, *)
__HR_NARROW_2(__hdiv, __h2div, __fdiv_rn(__x, __y))
__HR_NARROW_2(__hmin, __hmin2, fminf(__x, __y))
__HR_NARROW_2(__hmax, __hmax2, fmaxf(__x, __y))
__HR_NARROW_2(__hmin_nan, __hmin2_nan,
              __builtin_isunordered(__x, __y) ? __x + __y : fminf(__x, __y))
__HR_NARROW_2(__hmax_nan, __hmax2_nan,
              __builtin_isunordered(__x, __y) ? __x + __y : fmaxf(__x, __y))
__HR_NARROW_1(__hneg, __hneg2, -__x)
__HR_NARROW_1(__habs, __habs2, fabsf(__x))

#define __HR_NARROW_MATH(__name) __HR_NARROW_1(h##__name, h2##__name, __name##f(__x))

__HR_NARROW_MATH(ceil)
__HR_NARROW_MATH(floor)
__HR_NARROW_MATH(rint)
__HR_NARROW_MATH(trunc)
__HR_NARROW_MATH(sqrt)
__HR_NARROW_MATH(rsqrt)
__HR_NARROW_MATH(sin)
__HR_NARROW_MATH(cos)
__HR_NARROW_MATH(tanh)
__HR_NARROW_MATH(exp)
__HR_NARROW_MATH(exp2)
__HR_NARROW_MATH(exp10)
__HR_NARROW_MATH(log)
__HR_NARROW_MATH(log2)
__HR_NARROW_MATH(log10)
__HR_NARROW_1(hrcp, h2rcp, __frcp_rn(__x))
__HR_NARROW_1(htanh_approx, h2tanh_approx, __tanhf(__x))

__HR_PTX_3(__HR_NAMED(__hr_, _fma), "fma.rn" __HR_PTX_TYPE, unsigned short, "h")

#define __HR_NARROW_FMA(__suffix, ...)                                                         \
    __HR_INLINE __HR_ONE __hfma##__suffix(__HR_ONE __a, __HR_ONE __b, __HR_ONE __c) {          \
        const __HR_ONE __x = __HR_FROM_BITS(                                                   \
            __HR_NAMED(__hr_, _fma)(__HR_BITS(__a), __HR_BITS(__b), __HR_BITS(__c)));          \
        return __VA_ARGS__;                                                                    \
    }                                                                                          \
    __HR_INLINE __HR_PAIR __hfma2##__suffix(__HR_PAIR __a, __HR_PAIR __b, __HR_PAIR __c) {     \
        return {__hfma##__suffix(__a.x, __b.x, __c.x), __hfma##__suffix(__a.y, __b.y, __c.y)}; \
    }

__HR_NARROW_FMA(, __x)
__HR_NARROW_FMA(_sat, __HR_ROUND(__saturatef(__HR_FLOAT(__x))))
__HR_NARROW_FMA(_relu, __hmax_nan(__x, __HR_FROM_BITS(0)))

/* A pair as a complex number: a * b + c. */
__HR_INLINE __HR_PAIR __hcmadd(__HR_PAIR __a, __HR_PAIR __b, __HR_PAIR __c) {
    return {__hfma(__hneg(__a.y), __b.y, __hfma(__a.x, __b.x, __c.x)),
            __hfma(__a.y, __b.x, __hfma(__a.x, __b.y, __c.y))};
}

/* A comparison of pairs comes as 1.0 or 0.0 for each side, as a mask, or as whether both hold. */
#define __HR_NARROW_TEST(__test, ...)                                                          \
    __HR_INLINE bool __h##__test(__HR_ONE __a, __HR_ONE __b) {                                 \
        const float __x = __HR_FLOAT(__a), __y = __HR_FLOAT(__b);                              \
        return __VA_ARGS__;                                                                    \
    }                                                                                          \
    __HR_INLINE __HR_PAIR __h##__test##2(__HR_PAIR __a, __HR_PAIR __b) {                       \
        return {__HR_ROUND(__h##__test(__a.x, __b.x)), __HR_ROUND(__h##__test(__a.y, __b.y))}; \
    }                                                                                          \
    __HR_INLINE unsigned __h##__test##2_mask(__HR_PAIR __a, __HR_PAIR __b) {                   \
        return __h##__test(__a.x, __b.x) * 0xffffu | __h##__test(__a.y, __b.y) * 0xffff0000u;  \
    }                                                                                          \
    __HR_INLINE bool __hb##__test##2(__HR_PAIR __a, __HR_PAIR __b) {                           \
        return __h##__test(__a.x, __b.x) && __h##__test(__a.y, __b.y);                         \
    }

__HR_NARROW_TEST(eq, __x == __y)
__HR_NARROW_TEST(ne, __x < __y || __y < __x)
__HR_NARROW_TEST(lt, __x < __y)
__HR_NARROW_TEST(le, __x <= __y)
__HR_NARROW_TEST(gt, __x > __y)
__HR_NARROW_TEST(ge, __x >= __y)
__HR_NARROW_TEST(equ, !(__x < __y || __y < __x))
__HR_NARROW_TEST(neu, __x != __y)
__HR_NARROW_TEST(ltu, !(__x >= __y))
__HR_NARROW_TEST(leu, !(__x > __y))
__HR_NARROW_TEST(gtu, !(__x <= __y))
__HR_NARROW_TEST(geu, !(__x < __y))

__HR_INLINE bool __hisnan(__HR_ONE __x) {
    return __hneu(__x, __x);
}
__HR_INLINE __HR_PAIR __hisnan2(__HR_PAIR __x) {
    return __hneu2(__x, __x);
}
__HR_INLINE int __hisinf(__HR_ONE __x) {
    return __builtin_isinf_sign(__HR_FLOAT(__x));
}

__HR_INLINE __HR_ONE atomicAdd(__HR_ONE *__address, __HR_ONE __value) {
    unsigned short __seen = 0, __expected;
    do {
        __expected = __seen;
        __seen = atomicCAS((unsigned short *)__address, __expected,
                           __HR_BITS(__hadd(__HR_FROM_BITS(__expected), __value)));
    } while (__seen != __expected);
    return __HR_FROM_BITS(__seen);
}

/* CUDA promises atomicity for each side only. */
__HR_INLINE __HR_PAIR atomicAdd(__HR_PAIR *__address, __HR_PAIR __value) {
    return {atomicAdd(&__address->x, __value.x), atomicAdd(&__address->y, __value.y)};
}

#define __HR_NARROW_OPERATOR(__T, __operator, __function)                  \
    __HR_INLINE __T operator __operator(const __T &__x, const __T &__y) {  \
        return __function(__x, __y);                                       \
    }                                                                      \
    __HR_INLINE __T &operator __operator## = (__T & __x, const __T &__y) { \
        return __x = __function(__x, __y);                                 \
    }
#define __HR_NARROW_STEP(__T, __operator, __function, __one) \
    __HR_INLINE __T &operator __operator(__T &__x) {         \
        return __x = __function(__x, __one);                 \
    }                                                        \
    __HR_INLINE __T operator __operator(__T &__x, int) {     \
        const __T __old = __x;                               \
        __x = __function(__x, __one);                        \
        return __old;                                        \
    }
#define __HR_NARROW_RELATION(__T, __operator, __function)                  \
    __HR_INLINE bool operator __operator(const __T &__x, const __T &__y) { \
        return __function(__x, __y);                                       \
    }

#define __HR_NARROW_OPERATORS(__T, __test, __suffix, __divide, __one) \
    __HR_NARROW_OPERATOR(__T, +, __hadd##__suffix)                    \
    __HR_NARROW_OPERATOR(__T, -, __hsub##__suffix)                    \
    __HR_NARROW_OPERATOR(__T, *, __hmul##__suffix)                    \
    __HR_NARROW_OPERATOR(__T, /, __divide)                            \
    __HR_NARROW_STEP(__T, ++, __hadd##__suffix, __one)                \
    __HR_NARROW_STEP(__T, --, __hsub##__suffix, __one)                \
    __HR_NARROW_RELATION(__T, ==, __test##eq##__suffix)               \
    __HR_NARROW_RELATION(__T, !=, __test##neu##__suffix)              \
    __HR_NARROW_RELATION(__T, <, __test##lt##__suffix)                \
    __HR_NARROW_RELATION(__T, <=, __test##le##__suffix)               \
    __HR_NARROW_RELATION(__T, >, __test##gt##__suffix)                \
    __HR_NARROW_RELATION(__T, >=, __test##ge##__suffix)               \
    __HR_INLINE __T operator+(const __T &__x) {                       \
        return __x;                                                   \
    }                                                                 \
    __HR_INLINE __T operator-(const __T &__x) {                       \
        return __hneg##__suffix(__x);                                 \
    }

#ifdef __HR_HAS_OPERATORS
__HR_NARROW_OPERATORS(__HR_ONE, __h, , __hdiv, __HR_ROUND(1))
#endif
#ifdef __HR_HAS_PAIR_OPERATORS
__HR_NARROW_OPERATORS(__HR_PAIR, __hb, 2, __h2div, __HR_DOUBLED(__HR_ROUND(1)))
#endif

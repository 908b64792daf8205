/* The named conversions of narrow_float.h, and what moves its values about. */

#define __HR_FLOAT __HR_NAMED(__, 2float)
#define __HR_ROUND __HR_NAMED(__float2, )
#define __HR_BITS __HR_NAMED(__, _as_ushort)
#define __HR_FROM_BITS __HR_NAMED(__ushort_as_, )

__HR_REINTERPRET(__HR_BITS, unsigned short, __HR_ONE)
__HR_REINTERPRET(__HR_FROM_BITS, __HR_ONE, unsigned short)
__HR_REINTERPRET(__HR_NAMED(__, _as_short), short, __HR_ONE)
__HR_REINTERPRET(__HR_NAMED(__short_as_, ), __HR_ONE, short)

__HR_INLINE float __HR_FLOAT(__HR_ONE __x) {
    return __HR_WIDEN(__HR_BITS(__x));
}
__HR_INLINE __HR_ONE __HR_ROUND(float __x) {
    return __HR_FROM_BITS(__HR_NEAREST(__x));
}
__HR_INLINE __HR_ONE __HR_NAMED(__double2, )(double __x) {
    return __HR_ROUND(__hr_round_to_odd(__x));
}

__HR_PTX_1(__HR_NAMED(__hr_, _truncate), "cvt.rz" __HR_PTX_TYPE ".f32", unsigned short, "h", float,
           "f")

__HR_INLINE __HR_ONE __HR_NAMED(__float2, _rn)(float __x) {
    return __HR_ROUND(__x);
}
__HR_INLINE __HR_ONE __HR_NAMED(__float2, _rz)(float __x) {
    return __HR_FROM_BITS(__HR_NAMED(__hr_, _truncate)(__x));
}

/* Where truncation went the wrong way, the answer is the next value away from zero. */
__HR_INLINE __HR_ONE __HR_NAMED(__float2, _rd)(float __x) {
    const unsigned short __bits = __HR_NAMED(__hr_, _truncate)(__x);
    return __HR_FROM_BITS(__bits + (__HR_WIDEN(__bits) > __x));
}
__HR_INLINE __HR_ONE __HR_NAMED(__float2, _ru)(float __x) {
    const unsigned short __bits = __HR_NAMED(__hr_, _truncate)(__x);
    return __HR_FROM_BITS(__bits + (__HR_WIDEN(__bits) < __x));
}

#define __HR_NARROW_INTEGER(__word, __mode, __T, __Wide, __integer)          \
    __HR_INLINE __HR_ONE __HR_NAMED(__##__word##2, __mode)(__T __x) {        \
        return __HR_NAMED(__float2, __mode)(__hr_round_to_odd((__Wide)__x)); \
    }                                                                        \
    __HR_INLINE __T __HR_NAMED(__, 2##__word##__mode)(__HR_ONE __value) {    \
        const float __x = __HR_FLOAT(__value);                               \
        return __integer;                                                    \
    }
#define __HR_NARROW_INTEGERS(__mode)                                               \
    __HR_NARROW_INTEGER(short, __mode, short, float,                               \
                        __HR_CLAMPED(__float2int##__mode(__x), -32768, 32767))     \
    __HR_NARROW_INTEGER(ushort, __mode, unsigned short, float,                     \
                        __HR_CLAMPED(__float2int##__mode(__x), 0, 65535))          \
    __HR_NARROW_INTEGER(int, __mode, int, double, __float2int##__mode(__x))        \
    __HR_NARROW_INTEGER(uint, __mode, unsigned, double, __float2uint##__mode(__x)) \
    __HR_NARROW_INTEGER(ll, __mode, long long, long long, __float2ll##__mode(__x)) \
    __HR_NARROW_INTEGER(ull, __mode, unsigned long long, unsigned long long,       \
                        __float2ull##__mode(__x))

__HR_NARROW_INTEGERS(_rn)
__HR_NARROW_INTEGERS(_rz)
__HR_NARROW_INTEGERS(_rd)
__HR_NARROW_INTEGERS(_ru)

__HR_INLINE signed char __HR_NAMED(__, 2char_rz)(__HR_ONE __x) {
    return __HR_CLAMPED(__float2int_rz(__HR_FLOAT(__x)), -128, 127);
}
__HR_INLINE unsigned char __HR_NAMED(__, 2uchar_rz)(__HR_ONE __x) {
    return __HR_CLAMPED(__float2int_rz(__HR_FLOAT(__x)), 0, 255);
}

__HR_INLINE __HR_PAIR __HR_NAMED(make_, 2)(__HR_ONE __x, __HR_ONE __y) {
    return {__x, __y};
}
__HR_INLINE __HR_PAIR __HR_NAMED(__halves2, 2)(__HR_ONE __x, __HR_ONE __y) {
    return {__x, __y};
}
__HR_INLINE __HR_PAIR __HR_DOUBLED(__HR_ONE __x) {
    return {__x, __x};
}
__HR_INLINE __HR_PAIR __HR_NAMED(__float2, 2_rn)(float __x) {
    return __HR_DOUBLED(__HR_ROUND(__x));
}
__HR_INLINE __HR_PAIR __HR_NAMED(__floats2, 2_rn)(float __x, float __y) {
    return {__HR_ROUND(__x), __HR_ROUND(__y)};
}
__HR_INLINE __HR_PAIR __HR_NAMED(__float22, 2_rn)(float2 __v) {
    return {__HR_ROUND(__v.x), __HR_ROUND(__v.y)};
}
__HR_INLINE float2 __HR_NAMED(__, 22float2)(__HR_PAIR __v) {
    return {__HR_FLOAT(__v.x), __HR_FLOAT(__v.y)};
}
__HR_INLINE __HR_PAIR __lowhigh2highlow(__HR_PAIR __v) {
    return {__v.y, __v.x};
}

#define __HR_NARROW_SIDE(__side, __member)                                          \
    __HR_INLINE float __side##2float(__HR_PAIR __v) {                               \
        return __HR_FLOAT(__v.__member);                                            \
    }                                                                               \
    __HR_INLINE __HR_ONE __HR_NAMED(__side##2, )(__HR_PAIR __v) {                   \
        return __v.__member;                                                        \
    }                                                                               \
    __HR_INLINE __HR_PAIR __HR_NAMED(__side##2, 2)(__HR_PAIR __v) {                 \
        return {__v.__member, __v.__member};                                        \
    }                                                                               \
    __HR_INLINE __HR_PAIR __HR_NAMED(__side##s2, 2)(__HR_PAIR __v, __HR_PAIR __w) { \
        return {__v.__member, __w.__member};                                        \
    }

__HR_NARROW_SIDE(__low, x)
__HR_NARROW_SIDE(__high, y)

#define __HR_NARROW_SHUFFLE(__name, __Lane)                                              \
    __HR_SHUFFLE_AS(__name, __Lane, __HR_PAIR, int)                                      \
    __HR_INLINE __HR_ONE __name(unsigned __mask, __HR_ONE __value, __Lane __lane,        \
                                int __width = 32) {                                      \
        return __HR_FROM_BITS(__name(__mask, int(__HR_BITS(__value)), __lane, __width)); \
    }

__HR_NARROW_SHUFFLE(__shfl_sync, int)
__HR_NARROW_SHUFFLE(__shfl_up_sync, unsigned)
__HR_NARROW_SHUFFLE(__shfl_down_sync, unsigned)
__HR_NARROW_SHUFFLE(__shfl_xor_sync, int)

/* The types of narrow_float.h. */

#include "round_to_odd.h"

#define __HR_WIDEN __HR_NAMED(__hr_, _widen)
#define __HR_NEAREST __HR_NAMED(__hr_, _nearest)

__HR_PTX_1(__HR_NEAREST, "cvt.rn" __HR_PTX_TYPE ".f32", unsigned short, "h", float, "f")

struct __align__(2) __HR_RAW {
    unsigned short x;
};
struct __align__(4) __HR_RAW_PAIR {
    unsigned short x, y;
};

/* Conversions to an integer saturate. */
#define __HR_CLAMPED(__value, __lowest, __highest) max(__lowest, min(__value, __highest))

#define __HR_CONVERTS_FROM(__T, __Wide) \
    __HR_INLINE __HR_ONE(__T __value) : __x(__HR_NEAREST(__hr_round_to_odd((__Wide)__value))) {}
#define __HR_CONVERTS_TO(__T, __convert)   \
    __HR_INLINE operator __T() const {     \
        return __convert(__HR_WIDEN(__x)); \
    }
#define __HR_CONVERTS_TO_SMALL(__T, __lowest, __highest)                           \
    __HR_INLINE operator __T() const {                                             \
        return __HR_CLAMPED(__float2int_rz(__HR_WIDEN(__x)), __lowest, __highest); \
    }

struct __align__(2) __HR_ONE {
  protected:
    unsigned short __x;

  public:
    __HR_ONE() = default;
    __HR_ANYWHERE constexpr __HR_ONE(const __HR_RAW &__raw) : __x(__raw.x) {}
    __HR_ANYWHERE operator __HR_RAW() const {
        return {__x};
    }
    __HR_ANYWHERE operator __HR_RAW() const volatile {
        return {__x};
    }
    __HR_INLINE __HR_ONE &operator=(const __HR_RAW &__raw) {
        __x = __raw.x;
        return *this;
    }
    __HR_INLINE volatile __HR_ONE &operator=(const __HR_RAW &__raw) volatile {
        __x = __raw.x;
        return *this;
    }
    __HR_INLINE volatile __HR_ONE &operator=(const volatile __HR_RAW &__raw) volatile {
        __x = __raw.x;
        return *this;
    }

#ifdef __HR_HAS_CONVERSIONS
#ifdef __CUDA_BF16_TYPES_EXIST__
    __HR_INLINE explicit __HR_ONE(__half __value) : __HR_ONE(__half2float(__value)) {}
#else
    __HR_INLINE explicit __HR_ONE(struct __nv_bfloat16 __value);
#endif
    __HR_CONVERTS_FROM(float, float)
    __HR_CONVERTS_FROM(double, double)
    __HR_CONVERTS_FROM(short, float)
    __HR_CONVERTS_FROM(unsigned short, float)
    __HR_CONVERTS_FROM(int, double)
    __HR_CONVERTS_FROM(unsigned, double)
    __HR_CONVERTS_FROM(long, long long)
    __HR_CONVERTS_FROM(unsigned long, unsigned long long)
    __HR_CONVERTS_FROM(long long, long long)
    __HR_CONVERTS_FROM(unsigned long long, unsigned long long)
    __HR_CONVERTS_TO(float, float)
    __HR_CONVERTS_TO(int, __float2int_rz)
    __HR_CONVERTS_TO(unsigned, __float2uint_rz)
    __HR_CONVERTS_TO(long, __float2ll_rz)
    __HR_CONVERTS_TO(unsigned long, __float2ull_rz)
    __HR_CONVERTS_TO(long long, __float2ll_rz)
    __HR_CONVERTS_TO(unsigned long long, __float2ull_rz)
    __HR_CONVERTS_TO_SMALL(char, char(-1) < 0 ? -128 : 0, char(-1) < 0 ? 127 : 255)
    __HR_CONVERTS_TO_SMALL(signed char, -128, 127)
    __HR_CONVERTS_TO_SMALL(unsigned char, 0, 255)
    __HR_CONVERTS_TO_SMALL(short, -32768, 32767)
    __HR_CONVERTS_TO_SMALL(unsigned short, 0, 65535)
    __HR_ANYWHERE constexpr operator bool() const {
        return (__x & 0x7fff) != 0;
    }
#endif
};

struct __align__(4) __HR_PAIR {
    __HR_ONE x, y;

    __HR_PAIR() = default;
    __HR_ANYWHERE constexpr __HR_PAIR(const __HR_ONE &__low, const __HR_ONE &__high)
        : x(__low), y(__high) {}
    __HR_ANYWHERE __HR_PAIR(const __HR_RAW_PAIR &__raw)
        : x(__HR_RAW{__raw.x}), y(__HR_RAW{__raw.y}) {}
    __HR_ANYWHERE operator __HR_RAW_PAIR() const {
        return __builtin_bit_cast(__HR_RAW_PAIR, *this);
    }
};

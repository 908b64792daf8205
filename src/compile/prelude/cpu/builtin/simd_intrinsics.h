/* Arithmetic on the two halves or four bytes of a word, and the dynamic-programming intrinsics. */
#pragma once

#include "integer_intrinsics.h"

enum class __hr_lane_operation {
    __add,
    __subtract,
    __add_saturating,
    __subtract_saturating,
    __distance,
    __distance_saturating,
    __average,
    __halving_add,
    __least,
    __greatest,
    __equal,
    __unequal,
    __less,
    __at_most
};

/* One function serves every intrinsic, since it parses much faster than a template for each. All
 * but the operands are constants, so the optimiser leaves only the chosen arithmetic. */
__HR_INLINE unsigned __hr_lanes(__hr_lane_operation __operation, int __count, bool __has_sign,
                                unsigned __left, unsigned __right) {
    typedef __hr_lane_operation __Op;
    const int __bits = 32 / __count, __mask = (1 << __bits) - 1;
    const int __lowest = __has_sign ? -(1 << (__bits - 1)) : 0, __highest = __lowest + __mask;
    unsigned __result = 0;
    for (int __shift = 0; __shift < 32; __shift += __bits) {
        const int __x = (((__left >> __shift) - __lowest) & __mask) + __lowest;
        const int __y = (((__right >> __shift) - __lowest) & __mask) + __lowest;
        int __lane = 0;
        switch (__operation) {
        case __Op::__add: __lane = __x + __y; break;
        case __Op::__subtract: __lane = __x - __y; break;
        case __Op::__add_saturating: __lane = max(__lowest, min(__x + __y, __highest)); break;
        case __Op::__subtract_saturating: __lane = max(__lowest, min(__x - __y, __highest)); break;
        case __Op::__distance: __lane = abs(__x - __y); break;
        case __Op::__distance_saturating: __lane = min(abs(__x - __y), __highest); break;
        case __Op::__average: __lane = (__x + __y + (__x + __y >= 0)) >> 1; break;
        case __Op::__halving_add: __lane = (__x + __y) >> 1; break;
        case __Op::__least: __lane = min(__x, __y); break;
        case __Op::__greatest: __lane = max(__x, __y); break;
        case __Op::__equal: __lane = -(__x == __y); break;
        case __Op::__unequal: __lane = -(__x != __y); break;
        case __Op::__less: __lane = -(__x < __y); break;
        case __Op::__at_most: __lane = -(__x <= __y); break;
        }
        __result |= unsigned(__lane & __mask) << __shift;
    }
    return __result;
}

#define __HR_LANEWISE(__name, __operation, __count, __has_sign)                             \
    __HR_INLINE unsigned __name(unsigned __x, unsigned __y) {                               \
        return __hr_lanes(__hr_lane_operation::__operation, __count, __has_sign, __x, __y); \
    }
#define __HR_FROM_ZERO(__name, __binary)        \
    __HR_INLINE unsigned __name(unsigned __x) { \
        return __binary(0, __x);                \
    }

/* __vcmp gives all ones in a lane that passes, and __vset gives 1. */
#define __HR_LANE_TEST(__test, __operation, __count, __has_sign, __first, __second)          \
    __HR_INLINE unsigned __vcmp##__test##__count(unsigned __x, unsigned __y) {               \
        return __hr_lanes(__hr_lane_operation::__operation, __count, __has_sign, __first,    \
                          __second);                                                         \
    }                                                                                        \
    __HR_INLINE unsigned __vset##__test##__count(unsigned __x, unsigned __y) {               \
        return __vcmp##__test##__count(__x, __y) & (__count == 2 ? 0x00010001 : 0x01010101); \
    }

#define __HR_SIMD_OF_SIGN(__sign, __count, __has_sign)                                    \
    __HR_LANEWISE(__vadd##__sign##s##__count, __add_saturating, __count, __has_sign)      \
    __HR_LANEWISE(__vsub##__sign##s##__count, __subtract_saturating, __count, __has_sign) \
    __HR_LANEWISE(__vabsdiff##__sign##__count, __distance, __count, __has_sign)           \
    __HR_LANEWISE(__vavg##__sign##__count, __average, __count, __has_sign)                \
    __HR_LANEWISE(__vmin##__sign##__count, __least, __count, __has_sign)                  \
    __HR_LANEWISE(__vmax##__sign##__count, __greatest, __count, __has_sign)               \
    __HR_LANE_TEST(lt##__sign, __less, __count, __has_sign, __x, __y)                     \
    __HR_LANE_TEST(le##__sign, __at_most, __count, __has_sign, __x, __y)                  \
    __HR_LANE_TEST(gt##__sign, __less, __count, __has_sign, __y, __x)                     \
    __HR_LANE_TEST(ge##__sign, __at_most, __count, __has_sign, __y, __x)                  \
    __HR_INLINE unsigned __vsad##__sign##__count(unsigned __x, unsigned __y) {            \
        return __hr_sum_of_lanes(__count, __vabsdiff##__sign##__count(__x, __y));         \
    }

__HR_INLINE unsigned __hr_sum_of_lanes(int __count, unsigned __x) {
    return __count == 2 ? (__x & 0xffff) + (__x >> 16) : __dp4a(__x, 0x01010101u, 0u);
}

#define __HR_SIMD(__count)                                                                 \
    __HR_SIMD_OF_SIGN(s, __count, true)                                                    \
    __HR_SIMD_OF_SIGN(u, __count, false)                                                   \
    __HR_LANEWISE(__vadd##__count, __add, __count, false)                                  \
    __HR_LANEWISE(__vsub##__count, __subtract, __count, false)                             \
    __HR_LANEWISE(__vhaddu##__count, __halving_add, __count, false)                        \
    __HR_LANEWISE(__hr_distance_saturating##__count, __distance_saturating, __count, true) \
    __HR_LANE_TEST(eq, __equal, __count, false, __x, __y)                                  \
    __HR_LANE_TEST(ne, __unequal, __count, false, __x, __y)                                \
    __HR_FROM_ZERO(__vneg##__count, __vsub##__count)                                       \
    __HR_FROM_ZERO(__vnegss##__count, __vsubss##__count)                                   \
    __HR_FROM_ZERO(__vabs##__count, __vabsdiffs##__count)                                  \
    __HR_FROM_ZERO(__vabsss##__count, __hr_distance_saturating##__count)

__HR_SIMD(2)
__HR_SIMD(4)

#define __HR_DYNAMIC(__which, __type, __T, __pick, __plus)                \
    __HR_INLINE __T __vi##__which##3##__type(__T __x, __T __y, __T __z) { \
        return __pick(__pick(__x, __y), __z);                             \
    }                                                                     \
    __HR_INLINE __T __viadd##__which##__type(__T __x, __T __y, __T __z) { \
        return __pick(__T(__plus), __z);                                  \
    }

#define __HR_DYNAMIC_RELU(__which, __type, __T, __pick, __larger)                \
    __HR_INLINE __T __vi##__which##__type##_relu(__T __x, __T __y) {             \
        return __larger(__pick(__x, __y), 0);                                    \
    }                                                                            \
    __HR_INLINE __T __vi##__which##3##__type##_relu(__T __x, __T __y, __T __z) { \
        return __larger(__vi##__which##3##__type(__x, __y, __z), 0);             \
    }                                                                            \
    __HR_INLINE __T __viadd##__which##__type##_relu(__T __x, __T __y, __T __z) { \
        return __larger(__viadd##__which##__type(__x, __y, __z), 0);             \
    }

#define __HR_DYNAMIC_WHICH(__name, __T, __pick)                  \
    __HR_INLINE __T __name(__T __x, __T __y, bool *__is_first) { \
        *__is_first = __pick(__x, __y) == __x;                   \
        return __pick(__x, __y);                                 \
    }
#define __HR_DYNAMIC_WHICH_PAIR(__name, __pick)                                    \
    __HR_INLINE unsigned __name(unsigned __x, unsigned __y, bool *__high_is_first, \
                                bool *__low_is_first) {                            \
        const unsigned __result = __pick(__x, __y);                                \
        *__high_is_first = (__result ^ __x) >> 16 == 0;                            \
        *__low_is_first = (__result ^ __x) << 16 == 0;                             \
        return __result;                                                           \
    }

#define __HR_DYNAMIC_FAMILY(__which)                                             \
    __HR_DYNAMIC(__which, _s32, int, __which, unsigned(__x) + __y)               \
    __HR_DYNAMIC(__which, _u32, unsigned, __which, __x + __y)                    \
    __HR_DYNAMIC(__which, _s16x2, unsigned, __v##__which##s2, __vadd2(__x, __y)) \
    __HR_DYNAMIC(__which, _u16x2, unsigned, __v##__which##u2, __vadd2(__x, __y)) \
    __HR_DYNAMIC_RELU(__which, _s32, int, __which, max)                          \
    __HR_DYNAMIC_RELU(__which, _s16x2, unsigned, __v##__which##s2, __vmaxs2)     \
    __HR_DYNAMIC_WHICH(__vib##__which##_s32, int, __which)                       \
    __HR_DYNAMIC_WHICH(__vib##__which##_u32, unsigned, __which)                  \
    __HR_DYNAMIC_WHICH_PAIR(__vib##__which##_s16x2, __v##__which##s2)            \
    __HR_DYNAMIC_WHICH_PAIR(__vib##__which##_u16x2, __v##__which##u2)

__HR_DYNAMIC_FAMILY(min)
__HR_DYNAMIC_FAMILY(max)

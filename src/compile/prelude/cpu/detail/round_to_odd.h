/* A float that rounds to any narrower type just as the value itself would, in every mode. Of the
 * two floats around an inexact value it is the odd one, which is never a tie for that type. */
#pragma once

__HR_INLINE float __hr_odd_of(float __below, float __above) {
    return __float_as_uint(__below) & 1 ? __below : __above;
}

__HR_INLINE float __hr_round_to_odd(float __x) {
    return __x;
}
__HR_INLINE float __hr_round_to_odd(double __x) {
    return __hr_odd_of(__double2float_rd(__x), __double2float_ru(__x));
}
__HR_INLINE float __hr_round_to_odd(long long __x) {
    return __hr_odd_of(__ll2float_rd(__x), __ll2float_ru(__x));
}
__HR_INLINE float __hr_round_to_odd(unsigned long long __x) {
    return __hr_odd_of(__ull2float_rd(__x), __ull2float_ru(__x));
}

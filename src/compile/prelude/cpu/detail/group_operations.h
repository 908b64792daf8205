/* The operations of a group's reduce and scan. less and greater give a value, not a bool. */
#pragma once

namespace cooperative_groups::__v1 {

#define __HR_GROUP_OPERATION(__name, ...)                    \
    template <class __T> struct __name {                     \
        __HR_INLINE __T operator()(__T __x, __T __y) const { \
            return __VA_ARGS__;                              \
        }                                                    \
    };

__HR_GROUP_OPERATION(plus, __x + __y)
__HR_GROUP_OPERATION(less, __y < __x ? __y : __x)
__HR_GROUP_OPERATION(greater, __x < __y ? __y : __x)
__HR_GROUP_OPERATION(bit_and, __x &__y)
__HR_GROUP_OPERATION(bit_or, __x | __y)
__HR_GROUP_OPERATION(bit_xor, __x ^ __y)

} // namespace cooperative_groups::__v1

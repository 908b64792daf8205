/* Prefix sums over a tile or a coalesced group. */
#pragma once

#include "../cooperative_groups.h"
#include "../detail/group_operations.h"

namespace cooperative_groups::__v1 {

template <class __Group, class __T, class __Operation = plus<__T>>
__HR_INLINE __T inclusive_scan(const __Group &__group, __T __value, __Operation __operation = {}) {
    for (unsigned __step = 1; __step < __group.num_threads(); __step *= 2) {
        const __T __before = __group.shfl_up(__value, __step);
        if (__group.thread_rank() >= __step) __value = __operation(__before, __value);
    }
    return __value;
}

template <class __Group, class __T, class __Operation = plus<__T>>
__HR_INLINE __T exclusive_scan(const __Group &__group, __T __value, __Operation __operation = {}) {
    const __T __before = __group.shfl_up(inclusive_scan(__group, __value, __operation), 1);
    return __group.thread_rank() == 0 ? __T{} : __before;
}

} // namespace cooperative_groups::__v1

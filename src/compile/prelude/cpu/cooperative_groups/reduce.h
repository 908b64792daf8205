/* Reductions over a tile or a coalesced group. Every thread gets the result. */
#pragma once

#include "scan.h"

namespace cooperative_groups::__v1 {

template <unsigned __size, class __Parent, class __T, class __Operation>
__HR_INLINE __T reduce(const thread_block_tile<__size, __Parent> &__tile, __T __value,
                       __Operation __operation) {
    for (unsigned __step = __size / 2; __step; __step /= 2)
        __value = __operation(__value, __tile.shfl_xor(__value, __step));
    return __value;
}

template <class __T, class __Operation>
__HR_INLINE __T reduce(const coalesced_group &__group, __T __value, __Operation __operation) {
    return __group.shfl(inclusive_scan(__group, __value, __operation), __group.num_threads() - 1);
}

} // namespace cooperative_groups::__v1

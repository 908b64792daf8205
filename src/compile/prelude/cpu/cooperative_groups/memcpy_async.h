/* A copy that a group shares out. Here it is done at once, and a wait is only a barrier. */
#pragma once

#include "../cooperative_groups.h"

namespace cooperative_groups::__v1 {

template <class __Group, class __T, class __Size>
__HR_INLINE void memcpy_async(const __Group &__group, __T *__to, const __T *__from,
                              const __Size &__bytes) {
    for (size_t __i = __group.thread_rank(); __i < size_t(__bytes); __i += __group.num_threads())
        ((char *)__to)[__i] = ((const char *)__from)[__i];
}

template <class __Group, class __T, class __ToCount, class __FromCount>
__HR_INLINE void memcpy_async(const __Group &__group, __T *__to, const __ToCount &__to_count,
                              const __T *__from, const __FromCount &__from_count) {
    memcpy_async(__group, __to, __from,
                 min(size_t(__to_count), size_t(__from_count)) * sizeof(__T));
}

template <class __Group> __HR_INLINE void wait(const __Group &__group) {
    __group.sync();
}
template <unsigned __stages, class __Group> __HR_INLINE void wait_prior(const __Group &__group) {
    __group.sync();
}

} // namespace cooperative_groups::__v1

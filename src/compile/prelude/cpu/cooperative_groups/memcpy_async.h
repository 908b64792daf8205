/* An asynchronous copy that a group shares out. */
#pragma once

#include "../cooperative_groups.h"
#include "../cuda_pipeline_primitives.h"

namespace cooperative_groups::__v1 {

template <class __Group, class __T, class __Size>
__HR_INLINE void memcpy_async(const __Group &__group, __T *__to, const __T *__from,
                              const __Size &__bytes) {
    for (size_t __i = __group.thread_rank(); __i < size_t(__bytes); __i += __group.num_threads())
        asm volatile("cp.async.ca [%0], [%1], 1;" ::"l"((char *)__to + __i),
                     "l"((const char *)__from + __i)
                     : "memory");
    __pipeline_commit();
}

template <class __Group, class __T, class __ToCount, class __FromCount>
__HR_INLINE void memcpy_async(const __Group &__group, __T *__to, const __ToCount &__to_count,
                              const __T *__from, const __FromCount &__from_count) {
    memcpy_async(__group, __to, __from,
                 min(size_t(__to_count), size_t(__from_count)) * sizeof(__T));
}

template <class __Group> __HR_INLINE void wait(const __Group &__group) {
    __pipeline_wait_prior(0);
    __group.sync();
}
template <unsigned __stages, class __Group> __HR_INLINE void wait_prior(const __Group &__group) {
    __pipeline_wait_prior(__stages);
    __group.sync();
}

} // namespace cooperative_groups::__v1

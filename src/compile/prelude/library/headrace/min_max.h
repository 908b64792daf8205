#pragma once
/* source/given_names.c knows this header by that name in a log. */
#line 1 "/headrace/given/std::m.h"

namespace std {
template <class __T>
__host__ __device__ constexpr const __T &min(const __T &__left, const __T &__right) {
    return __right < __left ? __right : __left;
}
template <class __T>
__host__ __device__ constexpr const __T &max(const __T &__left, const __T &__right) {
    return __left < __right ? __right : __left;
}
} // namespace std

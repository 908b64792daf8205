/* Thrust's containers and algorithms, for host code. Its own headers for these need all of the
 * driver API, to build kernels that would never run here. */
#pragma once

#include <thrust/detail/raw_pointer_cast.h>
#include <thrust/functional.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/pair.h>
#include <thrust/tuple.h>
#include <vector>

/* Converts to whatever the caller wants of a result. */
struct __hr_any {
    template <class __T> operator __T() const;
};

THRUST_NAMESPACE_BEGIN

template <class __T> class device_ptr {
  public:
    typedef __T &reference;
    typedef __T *raw_pointer;
    typedef ptrdiff_t difference_type;

    device_ptr(__T * = nullptr);
    operator __T *() const;
    __T *get() const;
    template <class __I> device_ptr operator+(__I) const;
};

template <class __T> device_ptr<__T> device_pointer_cast(__T *);
template <class __T> __T *raw_pointer_cast(const device_ptr<__T> &);
template <class __T> device_ptr<__T> device_malloc(size_t);
void device_free(const void *);

#define __HR_THRUST_VECTOR(__name, __Pointer)                                     \
    template <class __T, class = void> class __name : public ::std::vector<__T> { \
      public:                                                                     \
        using ::std::vector<__T>::vector;                                         \
        __name();                                                                 \
        template <class __U> __name(const ::std::vector<__U> &);                  \
        __Pointer data() const;                                                   \
    };

__HR_THRUST_VECTOR(host_vector, __T *)
__HR_THRUST_VECTOR(device_vector, device_ptr<__T>)

struct __hr_policy {
    __hr_policy on(cudaStream_t) const;
};
extern const __hr_policy host, device;

/* Some versions of CUB bring Thrust's own of these, which then hide them. */
namespace cuda {
namespace __hr_policies {
extern const __hr_policy par, par_nosync;
}
using namespace __hr_policies;
} // namespace cuda

struct __hr_any_policy {
    template <class __P> __hr_any_policy(const __P &);
};

template <class __I>
using __hr_value_of = typename ::std::decay<decltype(*::std::declval<__I>())>::type;

/* An algorithm that gives an iterator like its first. */
#define __HR_THRUST_FINDS(__name)                                    \
    template <class __I, class... __A> __I __name(__I, __I, __A...); \
    template <class __I, class... __A> __I __name(__hr_any_policy, __I, __I, __A...);

template <class __I> __hr_value_of<__I> reduce(__I, __I);
template <class __I> __hr_value_of<__I> reduce(__hr_any_policy, __I, __I);
template <class __I, class __T, class... __A> __T reduce(__I, __I, __T, __A...);
template <class __I, class __T, class... __A> __T reduce(__hr_any_policy, __I, __I, __T, __A...);

__HR_THRUST_FINDS(find)
__HR_THRUST_FINDS(find_if)
__HR_THRUST_FINDS(lower_bound)
__HR_THRUST_FINDS(upper_bound)
__HR_THRUST_FINDS(max_element)
__HR_THRUST_FINDS(min_element)
__HR_THRUST_FINDS(partition)
__HR_THRUST_FINDS(remove)
__HR_THRUST_FINDS(remove_if)
__HR_THRUST_FINDS(unique)

__HR_LOOSE(__hr_any, adjacent_difference)
__HR_LOOSE(__hr_any, copy)
__HR_LOOSE(__hr_any, copy_if)
__HR_LOOSE(__hr_any, copy_n)
__HR_LOOSE(__hr_any, count)
__HR_LOOSE(__hr_any, count_if)
__HR_LOOSE(__hr_any, equal)
__HR_LOOSE(__hr_any, exclusive_scan)
__HR_LOOSE(__hr_any, exclusive_scan_by_key)
__HR_LOOSE(__hr_any, fill)
__HR_LOOSE(__hr_any, fill_n)
__HR_LOOSE(__hr_any, for_each)
__HR_LOOSE(__hr_any, gather)
__HR_LOOSE(__hr_any, generate)
__HR_LOOSE(__hr_any, inclusive_scan)
__HR_LOOSE(__hr_any, inclusive_scan_by_key)
__HR_LOOSE(__hr_any, inner_product)
__HR_LOOSE(__hr_any, is_sorted)
__HR_LOOSE(__hr_any, reduce_by_key)
__HR_LOOSE(__hr_any, replace)
__HR_LOOSE(__hr_any, reverse)
__HR_LOOSE(__hr_any, scatter)
__HR_LOOSE(__hr_any, sequence)
__HR_LOOSE(__hr_any, sort)
__HR_LOOSE(__hr_any, sort_by_key)
__HR_LOOSE(__hr_any, stable_sort)
__HR_LOOSE(__hr_any, stable_sort_by_key)
__HR_LOOSE(__hr_any, transform)
__HR_LOOSE(__hr_any, transform_reduce)

THRUST_NAMESPACE_END

/* CUDA's keywords, and the macros that the other headers are written with. */
#pragma once

#define __host__ __attribute__((__host__))
#define __device__ __attribute__((__device__))
#define __global__ __attribute__((__global__))
#define __shared__ __attribute__((__shared__))
#define __constant__ __attribute__((__constant__))
#define __managed__ __device__
#define __grid_constant__
#define __forceinline__ __inline__ __attribute__((__always_inline__))
#define __inline_hint__ __inline__
#define __align__(__n) __attribute__((__aligned__(__n)))
#define __builtin_align__(__n) __align__(__n)
#define __maxnreg__(__n)
#define __device_builtin__
#define __cudart_builtin__
#define CUDARTAPI
#define __block_size__(__sizes, ...) __launch_bounds__(__hr_product __sizes)

/* Later versions have it as a keyword. The host's library also uses the word within attributes. */
#if __clang_major__ < 15 && defined(__HR_HAS_HOST_CODE)
#define __noinline__
#elif __clang_major__ < 15
#define __noinline__ __attribute__((noinline))
#endif

#define __launch_bounds__(...) __attribute__((__launch_bounds__(__VA_ARGS__)))

/* Without line information of its own, a fault in one of these is reported at the user's call. */
#define __HR_INLINE __inline__ __device__ __attribute__((__always_inline__, __nodebug__))
#define __HR_ANYWHERE __host__ __HR_INLINE

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;

#ifndef NULL
#define NULL __null
#endif

constexpr int __hr_product(int __x, int __y, int __z) {
    return __x * __y * __z;
}

/* CUDA's marks are GNU attributes here, and clang takes no alignas after one of those. */
template <class __T> constexpr size_t __hr_alignment() {
    return alignof(__T);
}
template <size_t __size> constexpr size_t __hr_alignment() {
    return __size ? __size : 1;
}
#define alignas(...) __attribute__((__aligned__(__hr_alignment<__VA_ARGS__>())))

#ifndef __HR_HAS_HOST_CODE
namespace std {
template <class __T> class initializer_list {
    const __T *__first;
    size_t __size;

  public:
    typedef __T value_type;
    typedef const __T &reference, &const_reference, *iterator, *const_iterator;
    typedef size_t size_type;
    __HR_ANYWHERE constexpr initializer_list() noexcept : __first(nullptr), __size(0) {}
    __HR_ANYWHERE constexpr size_t size() const noexcept {
        return __size;
    }
    __HR_ANYWHERE constexpr const __T *begin() const noexcept {
        return __first;
    }
    __HR_ANYWHERE constexpr const __T *end() const noexcept {
        return __first + __size;
    }
};

template <class __T> struct remove_reference {
    typedef __T type;
};
template <class __T> struct remove_reference<__T &> {
    typedef __T type;
};
template <class __T> struct remove_reference<__T &&> {
    typedef __T type;
};

template <class __T>
__HR_ANYWHERE constexpr typename remove_reference<__T>::type &&move(__T &&__value) noexcept {
    return static_cast<typename remove_reference<__T>::type &&>(__value);
}
template <class __T>
__HR_ANYWHERE constexpr __T &&forward(typename remove_reference<__T>::type &__value) noexcept {
    return static_cast<__T &&>(__value);
}
template <class __T>
__HR_ANYWHERE constexpr __T &&forward(typename remove_reference<__T>::type &&__value) noexcept {
    return static_cast<__T &&>(__value);
}
} // namespace std
#endif

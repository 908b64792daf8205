/* Source is written for NVRTC, so the compiler answers to that name. CCCL, above all, then leaves
 * out what needs a host's C++ library. */
#pragma once

#undef __clang__
#undef __GNUC__
#undef __CUDACC__

#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __CUDACC_RTC_INT128__ 1
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define __CUDACC_VER_BUILD__ 0
#define __CUDA_ARCH_LIST__ __CUDA_ARCH__
#define __NV_BUILTIN_INITIALIZER_LIST 1
#define __NV_BUILTIN_MOVE_FORWARD 1
#define CUDART_VERSION 13000

/* NVRTC only warns of narrowing in braces. */
#pragma clang diagnostic ignored "-Wc++11-narrowing"

/* CCCL expects more types of cuda_fp8.h than ours has. Version 2 spells this with an underscore. */
#define CCCL_DISABLE_NVFP8_SUPPORT
#define _CCCL_DISABLE_NVFP8_SUPPORT

/* CCCL takes it for granted that NVRTC has this trait, which came with clang 16. */
#if !__has_builtin(__is_nothrow_destructible)
template <class __T, class = void> struct __hr_destructor {
    static constexpr bool __is_quiet = __is_reference(__T);
};
template <class __T> struct __hr_destructor<__T, decltype(((__T *)nullptr)->~__T())> {
    static constexpr bool __is_quiet = noexcept(((__T *)nullptr)->~__T());
};
template <class __T, size_t __count> struct __hr_destructor<__T[__count]> : __hr_destructor<__T> {};
#define __is_nothrow_destructible(...) __hr_destructor<__VA_ARGS__>::__is_quiet
#endif

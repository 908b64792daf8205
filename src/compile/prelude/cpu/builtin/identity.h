/* For source with no host code the compiler answers to NVRTC's name. CCCL, above all, then leaves
 * out what needs a host's C++ library. */
#pragma once

#ifndef __HR_HAS_HOST_CODE
#undef __clang__
#undef __GNUC__
#define __CUDACC_RTC__ 1
#define __CUDACC_RTC_INT128__ 1
#define __NV_BUILTIN_INITIALIZER_LIST 1
#define __NV_BUILTIN_MOVE_FORWARD 1
#endif

#undef __CUDACC__
#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define __CUDACC_VER_BUILD__ 0
#define __CUDA_ARCH_LIST__ __CUDA_ARCH__
#define CUDART_VERSION 13000

/* NVIDIA's compilers only warn of these. */
#pragma clang diagnostic ignored "-Wc++11-narrowing"
#pragma clang diagnostic ignored "-Wregister"
#pragma clang diagnostic ignored "-Wreserved-user-defined-literal"
#pragma clang diagnostic ignored "-Wnon-pod-varargs"

/* CCCL expects more types of cuda_fp8.h than ours has. Version 2 spells this with an underscore. */
#define CCCL_DISABLE_NVFP8_SUPPORT
#define _CCCL_DISABLE_NVFP8_SUPPORT

/* CCCL takes it for granted that NVRTC has this trait, which came with clang 16. */
#if defined(__CUDACC_RTC__) && !__has_builtin(__is_nothrow_destructible)
template <class __T, class = void> struct __hr_destructor {
    static constexpr bool __is_quiet = __is_reference(__T);
};
template <class __T> struct __hr_destructor<__T, decltype(((__T *)nullptr)->~__T())> {
    static constexpr bool __is_quiet = noexcept(((__T *)nullptr)->~__T());
};
template <class __T, size_t __count> struct __hr_destructor<__T[__count]> : __hr_destructor<__T> {};
#define __is_nothrow_destructible(...) __hr_destructor<__VA_ARGS__>::__is_quiet
#endif

/* CUDA's keywords, and the macros that the other headers are written with. */
#pragma once

#ifndef __CUDACC__
#define __CUDACC__ 1
#endif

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
#if __clang_major__ < 15 /* later ones have it as a keyword */
#define __noinline__ __attribute__((noinline))
#endif

/* Only the first bound limits a launch. The others tune the register allocator. */
#define __launch_bounds__(...) __attribute__((__launch_bounds__(__VA_ARGS__)))

/* Without line information of its own, a fault in one of these is reported at the user's call. */
#define __HR_INLINE __inline__ __device__ __attribute__((__always_inline__, __nodebug__))
#define __HR_ANYWHERE __host__ __HR_INLINE

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;

#ifndef NULL
#define NULL __null
#endif

template <bool, class __T = void> struct __hr_enable_if {};
template <class __T> struct __hr_enable_if<true, __T> {
    typedef __T __type;
};

template <class __To, class __From> __HR_ANYWHERE __To __hr_bit_cast(const __From &__value) {
    return __builtin_bit_cast(__To, __value);
}

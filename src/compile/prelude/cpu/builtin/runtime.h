/* The part of the C and C++ libraries that a kernel has: printf, assert and the heap; and the
 * CUDA runtime's handle types. */
#pragma once

extern "C" {
/* clang turns a call of printf into one of vprintf. */
__device__ int printf(const char *, ...);
__device__ void *malloc(size_t) __attribute__((__malloc__));
__device__ void free(void *);
__device__ void __assertfail(const char *__message, const char *__file, unsigned __line,
                             const char *__function, size_t __character_size)
    __attribute__((__noreturn__));
}

#ifdef __HR_HAS_HOST_CODE
__HR_INLINE
__attribute__((__noreturn__)) void __assert_fail(const char *__message, const char *__file,
                                                 unsigned __line, const char *__function) {
    __assertfail(__message, __file, __line, __function, 1);
}
#include "../../host/detail/runtime_enums.h"
#else
#include "../../library/assert.h"

typedef enum cudaError {
    cudaSuccess = 0,
    cudaErrorInvalidValue = 1,
    cudaErrorMemoryAllocation = 2,
    cudaErrorNotSupported = 801,
    cudaErrorUnknown = 999
} cudaError_t;
enum cudaDeviceAttr : int;
enum cudaSharedMemConfig {
    cudaSharedMemBankSizeDefault,
    cudaSharedMemBankSizeFourByte,
    cudaSharedMemBankSizeEightByte
};
#endif

__HR_INLINE __attribute__((__noreturn__)) void __trap() {
    __asm__ volatile("trap;");
    __builtin_unreachable();
}
__HR_INLINE void __brkpt() {
    __trap();
}

__HR_INLINE void *memcpy(void *__to, const void *__from, size_t __size) {
    return __builtin_memcpy(__to, __from, __size);
}
__HR_INLINE void *memset(void *__to, int __byte, size_t __size) {
    return __builtin_memset(__to, __byte, __size);
}

typedef struct CUstream_st *cudaStream_t;
#define cudaStreamLegacy ((cudaStream_t)1)
#define cudaStreamPerThread ((cudaStream_t)2)
typedef struct CUevent_st *cudaEvent_t;
typedef unsigned long long cudaGraphConditionalHandle;
typedef struct CUgraphExec_st *cudaGraphExec_t;
#define cudaStreamGraphTailLaunch ((cudaStream_t)(1ull << 56))
#define cudaStreamGraphFireAndForget ((cudaStream_t)(2ull << 56))
#define cudaStreamGraphFireAndForgetAsSibling ((cudaStream_t)(3ull << 56))

extern "C" {
__device__ void cudaGraphSetConditional(cudaGraphConditionalHandle __handle, unsigned __value);
__device__ cudaError_t cudaGraphLaunch(cudaGraphExec_t __graph, cudaStream_t __stream);
}

/* The CPU device answers a launch of nothing with a handle that stands for the running graph. */
__HR_INLINE cudaGraphExec_t cudaGetCurrentGraphExec() {
    return (cudaGraphExec_t)(size_t)cudaGraphLaunch(0, 0);
}

/* For source with host code, clang's wrapper around <new> has these. Zig has no such wrapper. */
#if !defined(__HR_HAS_HOST_CODE) || defined(__HR_IS_ZIG)
__device__ inline void *operator new(size_t __size) {
    return malloc(__size);
}
__device__ inline void *operator new[](size_t __size) {
    return malloc(__size);
}
__device__ inline void operator delete(void *__address) noexcept {
    free(__address);
}
__device__ inline void operator delete[](void *__address) noexcept {
    free(__address);
}
__device__ inline void operator delete(void *__address, size_t) noexcept {
    free(__address);
}
__device__ inline void operator delete[](void *__address, size_t) noexcept {
    free(__address);
}
__HR_INLINE void *operator new(size_t, void *__place) noexcept {
    return __place;
}
__HR_INLINE void *operator new[](size_t, void *__place) noexcept {
    return __place;
}
__HR_INLINE void operator delete(void *, void *) noexcept {}
__HR_INLINE void operator delete[](void *, void *) noexcept {}
#endif

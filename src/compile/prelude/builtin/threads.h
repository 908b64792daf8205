/* A thread's place in the grid, barriers, fences and time. */
#pragma once

#define __HR_AXIS(__register, __axis)                          \
    static __HR_INLINE unsigned __get_##__axis() {             \
        return __nvvm_read_ptx_sreg_##__register##_##__axis(); \
    }                                                          \
    __declspec(property(get = __get_##__axis)) unsigned __axis;

#define __HR_COORDINATES(__name, __register) \
    struct __hr_##__register {               \
        __HR_AXIS(__register, x)             \
        __HR_AXIS(__register, y)             \
        __HR_AXIS(__register, z)             \
        __HR_INLINE operator uint3() const { \
            return {x, y, z};                \
        }                                    \
        __HR_INLINE operator dim3() const {  \
            return {x, y, z};                \
        }                                    \
    };                                       \
    static constexpr __hr_##__register __name = {};

__HR_COORDINATES(threadIdx, tid)
__HR_COORDINATES(blockIdx, ctaid)
__HR_COORDINATES(blockDim, ntid)
__HR_COORDINATES(gridDim, nctaid)

static constexpr int warpSize = 32;

/* __syncthreads itself is built into clang. */
__HR_INLINE int __syncthreads_count(int __predicate) {
    return __nvvm_bar0_popc(__predicate);
}
__HR_INLINE int __syncthreads_and(int __predicate) {
    return __nvvm_bar0_and(__predicate);
}
__HR_INLINE int __syncthreads_or(int __predicate) {
    return __nvvm_bar0_or(__predicate);
}

__HR_INLINE void __barrier_sync(unsigned __number) {
    __asm__ volatile("barrier.sync %0;" ::"r"(__number) : "memory");
}
__HR_INLINE void __barrier_sync_count(unsigned __number, unsigned __threads) {
    __asm__ volatile("barrier.sync %0, %1;" ::"r"(__number), "r"(__threads) : "memory");
}

__HR_INLINE void __threadfence_block() {
    __asm__ volatile("membar.cta;" ::: "memory");
}
__HR_INLINE void __threadfence() {
    __asm__ volatile("membar.gl;" ::: "memory");
}
__HR_INLINE void __threadfence_system() {
    __asm__ volatile("membar.sys;" ::: "memory");
}

typedef long clock_t;

__HR_INLINE long long clock64() {
    long long __ticks;
    __asm__ volatile("mov.u64 %0, %%clock64;" : "=l"(__ticks)::"memory");
    return __ticks;
}
__HR_INLINE clock_t clock() {
    return clock64();
}
__HR_INLINE void __nanosleep(unsigned __time) {
    __asm__ volatile("nanosleep.u32 %0;" ::"r"(__time) : "memory");
}

/* On this device a kernel starts only when the one before it has ended. */
__HR_INLINE void cudaGridDependencySynchronize() {}
__HR_INLINE void cudaTriggerProgrammaticLaunchCompletion() {}

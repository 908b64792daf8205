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

/* Barriers are assembly because clang 14 moves loads of a __shared__ variable across its builtin
 * ones, wherever the variable's address is never taken. */
__HR_INLINE void __hr_syncthreads() {
    __asm__ volatile("bar.sync 0;" ::: "memory");
}
#define __syncthreads __hr_syncthreads

#define __HR_VOTING_BARRIER(__name, __instruction)                                   \
    __HR_INLINE int __name(int __predicate) {                                        \
        int __result;                                                                \
        __asm__ volatile("{ .reg .pred p; setp.ne.s32 p, %1, 0; " __instruction " }" \
                         : "=r"(__result)                                            \
                         : "r"(__predicate)                                          \
                         : "memory");                                                \
        return __result;                                                             \
    }

__HR_VOTING_BARRIER(__syncthreads_count, "bar.red.popc.u32 %0, 0, p;")
__HR_VOTING_BARRIER(__syncthreads_and, "bar.red.and.pred p, 0, p; selp.s32 %0, 1, 0, p;")
__HR_VOTING_BARRIER(__syncthreads_or, "bar.red.or.pred p, 0, p; selp.s32 %0, 1, 0, p;")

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

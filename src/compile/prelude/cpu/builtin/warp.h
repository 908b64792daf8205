/* What the lanes of a warp do together. */
#pragma once

__HR_INLINE void __syncwarp(unsigned __mask = ~0u) {
    __asm__ volatile("bar.warp.sync %0;" ::"r"(__mask) : "memory");
}

__HR_INLINE unsigned __activemask() {
    unsigned __mask;
    __asm__ volatile("activemask.b32 %0;" : "=r"(__mask));
    return __mask;
}

__HR_INLINE int __all_sync(unsigned __mask, int __predicate) {
    return __nvvm_vote_all_sync(__mask, __predicate);
}
__HR_INLINE int __any_sync(unsigned __mask, int __predicate) {
    return __nvvm_vote_any_sync(__mask, __predicate);
}
__HR_INLINE int __uni_sync(unsigned __mask, int __predicate) {
    return __nvvm_vote_uni_sync(__mask, __predicate);
}
__HR_INLINE unsigned __ballot_sync(unsigned __mask, int __predicate) {
    return __nvvm_vote_ballot_sync(__mask, __predicate);
}

#define __HR_SHUFFLE_AS(__name, __Lane, __T, __Bits)                                        \
    __HR_INLINE __T __name(unsigned __mask, __T __value, __Lane __lane, int __width = 32) { \
        return __builtin_bit_cast(                                                          \
            __T, __name(__mask, __builtin_bit_cast(__Bits, __value), __lane, __width));     \
    }

/* PTX takes the width as a mask of the lane bits that stay fixed, above the lane to stop at. */
#define __HR_SHUFFLE(__name, __Lane, __mode, __last)                                        \
    __HR_INLINE int __name(unsigned __mask, int __value, __Lane __lane, int __width = 32) { \
        return __nvvm_shfl_sync_##__mode##_i32(__mask, __value, __lane,                     \
                                               (32 - __width) << 8 | __last);               \
    }                                                                                       \
    __HR_INLINE long long __name(unsigned __mask, long long __value, __Lane __lane,         \
                                 int __width = 32) {                                        \
        unsigned __low = __name(__mask, int(__value), __lane, __width);                     \
        unsigned long long __high = __name(__mask, int(__value >> 32), __lane, __width);    \
        return __high << 32 | __low;                                                        \
    }                                                                                       \
    __HR_SHUFFLE_AS(__name, __Lane, unsigned, int)                                          \
    __HR_SHUFFLE_AS(__name, __Lane, float, int)                                             \
    __HR_SHUFFLE_AS(__name, __Lane, long, long long)                                        \
    __HR_SHUFFLE_AS(__name, __Lane, unsigned long, long long)                               \
    __HR_SHUFFLE_AS(__name, __Lane, unsigned long long, long long)                          \
    __HR_SHUFFLE_AS(__name, __Lane, double, long long)

__HR_SHUFFLE(__shfl_sync, int, idx, 31)
__HR_SHUFFLE(__shfl_up_sync, unsigned, up, 0)
__HR_SHUFFLE(__shfl_down_sync, unsigned, down, 31)
__HR_SHUFFLE(__shfl_xor_sync, int, bfly, 31)

#define __HR_MATCH(__T, __Bits, __size, __register)                                       \
    __HR_INLINE unsigned __match_any_sync(unsigned __mask, __T __value) {                 \
        unsigned __peers;                                                                 \
        __asm__ volatile("match.any.sync.b" #__size " %0, %1, %2;"                        \
                         : "=r"(__peers)                                                  \
                         : __register(__builtin_bit_cast(__Bits, __value)), "r"(__mask)); \
        return __peers;                                                                   \
    }                                                                                     \
    __HR_INLINE unsigned __match_all_sync(unsigned __mask, __T __value, int *__same) {    \
        unsigned __peers;                                                                 \
        __asm__ volatile("match.all.sync.b" #__size " %0, %1, %2;"                        \
                         : "=r"(__peers)                                                  \
                         : __register(__builtin_bit_cast(__Bits, __value)), "r"(__mask)); \
        *__same = __peers != 0;                                                           \
        return __peers;                                                                   \
    }

__HR_MATCH(int, int, 32, "r")
__HR_MATCH(unsigned, int, 32, "r")
__HR_MATCH(float, int, 32, "r")
__HR_MATCH(long, long, 64, "l")
__HR_MATCH(unsigned long, long, 64, "l")
__HR_MATCH(long long, long, 64, "l")
__HR_MATCH(unsigned long long, long, 64, "l")
__HR_MATCH(double, long, 64, "l")

#define __HR_REDUCE(__operation, __T, __type)                                     \
    __HR_INLINE __T __reduce_##__operation##_sync(unsigned __mask, __T __value) { \
        __T __result;                                                             \
        __asm__ volatile("redux.sync." #__operation __type " %0, %1, %2;"         \
                         : "=r"(__result)                                         \
                         : "r"(__value), "r"(__mask));                            \
        return __result;                                                          \
    }

__HR_REDUCE(add, int, ".s32")
__HR_REDUCE(min, int, ".s32")
__HR_REDUCE(max, int, ".s32")
__HR_REDUCE(add, unsigned, ".u32")
__HR_REDUCE(min, unsigned, ".u32")
__HR_REDUCE(max, unsigned, ".u32")
__HR_REDUCE(and, unsigned, ".b32")
__HR_REDUCE(or, unsigned, ".b32")
__HR_REDUCE(xor, unsigned, ".b32")

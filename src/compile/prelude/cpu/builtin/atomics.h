/* atomicAdd and its family. Every atomic on this device is atomic for the whole system, so the
 * three scopes are one function. */
#pragma once

#define __HR_IN_EVERY_SCOPE(__define, __name, ...)                      \
    __define(__name, __VA_ARGS__) __define(__name##_block, __VA_ARGS__) \
        __define(__name##_system, __VA_ARGS__)

#define __HR_ATOMIC_IN_SCOPE(__name, __T, __builtin, __As)          \
    __HR_INLINE __T __name(__T *__address, __T __value) {           \
        return __nvvm_atom_##__builtin((__As *)__address, __value); \
    }
#define __HR_ATOMIC(...) __HR_IN_EVERY_SCOPE(__HR_ATOMIC_IN_SCOPE, __VA_ARGS__)

__HR_ATOMIC(atomicAdd, int, add_gen_i, int)
__HR_ATOMIC(atomicAdd, unsigned, add_gen_i, int)
__HR_ATOMIC(atomicAdd, unsigned long long, add_gen_ll, long long)
__HR_ATOMIC(atomicAdd, float, add_gen_f, float)
__HR_ATOMIC(atomicAdd, double, add_gen_d, double)
__HR_ATOMIC(atomicSub, int, sub_gen_i, int)
__HR_ATOMIC(atomicSub, unsigned, sub_gen_i, int)
__HR_ATOMIC(atomicExch, int, xchg_gen_i, int)
__HR_ATOMIC(atomicExch, unsigned, xchg_gen_i, int)
__HR_ATOMIC(atomicExch, unsigned long long, xchg_gen_ll, long long)
__HR_ATOMIC(atomicMin, int, min_gen_i, int)
__HR_ATOMIC(atomicMin, unsigned, min_gen_ui, unsigned)
__HR_ATOMIC(atomicMin, long long, min_gen_ll, long long)
__HR_ATOMIC(atomicMin, unsigned long long, min_gen_ull, unsigned long long)
__HR_ATOMIC(atomicMax, int, max_gen_i, int)
__HR_ATOMIC(atomicMax, unsigned, max_gen_ui, unsigned)
__HR_ATOMIC(atomicMax, long long, max_gen_ll, long long)
__HR_ATOMIC(atomicMax, unsigned long long, max_gen_ull, unsigned long long)
__HR_ATOMIC(atomicInc, unsigned, inc_gen_ui, unsigned)
__HR_ATOMIC(atomicDec, unsigned, dec_gen_ui, unsigned)

#define __HR_ATOMIC_BITWISE(__name, __operation)                \
    __HR_ATOMIC(__name, int, __operation##_i, int)              \
    __HR_ATOMIC(__name, unsigned, __operation##_i, int)         \
    __HR_ATOMIC(__name, long long, __operation##_ll, long long) \
    __HR_ATOMIC(__name, unsigned long long, __operation##_ll, long long)

__HR_ATOMIC_BITWISE(atomicAnd, and_gen)
__HR_ATOMIC_BITWISE(atomicOr, or_gen)
__HR_ATOMIC_BITWISE(atomicXor, xor_gen)

#define __HR_EXCHANGE_FLOAT(__name, __T)                                                       \
    __HR_INLINE __T __name(__T *__address, __T __value) {                                      \
        return __builtin_bit_cast(__T,                                                         \
                                  __name((int *)__address, __builtin_bit_cast(int, __value))); \
    }
__HR_IN_EVERY_SCOPE(__HR_EXCHANGE_FLOAT, atomicExch, float)

#define __HR_COMPARE_AND_SWAP(__name, __T, __builtin, __As)                     \
    __HR_INLINE __T __name(__T *__address, __T __expected, __T __value) {       \
        return __nvvm_atom_##__builtin((__As *)__address, __expected, __value); \
    }
__HR_IN_EVERY_SCOPE(__HR_COMPARE_AND_SWAP, atomicCAS, int, cas_gen_i, int)
__HR_IN_EVERY_SCOPE(__HR_COMPARE_AND_SWAP, atomicCAS, unsigned, cas_gen_i, int)
__HR_IN_EVERY_SCOPE(__HR_COMPARE_AND_SWAP, atomicCAS, unsigned long long, cas_gen_ll, long long)

__HR_INLINE unsigned short atomicCAS(unsigned short *__address, unsigned short __expected,
                                     unsigned short __value) {
    unsigned short __old;
    __asm__ volatile("atom.cas.b16 %0, [%1], %2, %3;"
                     : "=h"(__old)
                     : "l"(__address), "h"(__expected), "h"(__value)
                     : "memory");
    return __old;
}

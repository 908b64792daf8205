/* Bit counts and shuffles, wide products, and integer min, max and abs. */
#pragma once

#include "float_intrinsics.h"

__HR_INLINE int __popc(unsigned __x) {
    return __builtin_popcount(__x);
}
__HR_INLINE int __popcll(unsigned long long __x) {
    return __builtin_popcountll(__x);
}
__HR_INLINE int __clz(int __x) {
    return __x ? __builtin_clz(__x) : 32;
}
__HR_INLINE int __clzll(long long __x) {
    return __x ? __builtin_clzll(__x) : 64;
}
__HR_INLINE unsigned __brev(unsigned __x) {
    return __builtin_bitreverse32(__x);
}
__HR_INLINE unsigned long long __brevll(unsigned long long __x) {
    return __builtin_bitreverse64(__x);
}
__HR_INLINE int __ffs(int __x) {
    return __builtin_ffs(__x);
}
__HR_INLINE int __ffsll(long long __x) {
    return __builtin_ffsll(__x);
}
__HR_INLINE unsigned __fns(unsigned __mask, unsigned __base, int __offset) {
    return __nvvm_fns(__mask, __base, __offset);
}

__HR_INLINE unsigned short __nv_bswap16(unsigned short __x) {
    return __builtin_bswap16(__x);
}
__HR_INLINE unsigned __nv_bswap32(unsigned __x) {
    return __builtin_bswap32(__x);
}
__HR_INLINE unsigned long long __nv_bswap64(unsigned long long __x) {
    return __builtin_bswap64(__x);
}

/* Unlike prmt, this ignores the top bit of each selector. */
__HR_INLINE unsigned __byte_perm(unsigned __x, unsigned __y, unsigned __selector) {
    return __nvvm_prmt(__x, __y, __selector & 0x7777);
}

__HR_PTX_3(__funnelshift_l, "shf.l.wrap.b32", unsigned, "r")
__HR_PTX_3(__funnelshift_lc, "shf.l.clamp.b32", unsigned, "r")
__HR_PTX_3(__funnelshift_r, "shf.r.wrap.b32", unsigned, "r")
__HR_PTX_3(__funnelshift_rc, "shf.r.clamp.b32", unsigned, "r")

__HR_PTX_2(__mul24, "mul24.lo.s32", int, "r")
__HR_PTX_2(__umul24, "mul24.lo.u32", unsigned, "r")
__HR_PTX_2(__mulhi, "mul.hi.s32", int, "r")
__HR_PTX_2(__umulhi, "mul.hi.u32", unsigned, "r")
__HR_PTX_2(__mul64hi, "mul.hi.s64", long long, "l")
__HR_PTX_2(__umul64hi, "mul.hi.u64", unsigned long long, "l")

__HR_INLINE int __hadd(int __x, int __y) {
    return int((long(__x) + __y) >> 1);
}
__HR_INLINE int __rhadd(int __x, int __y) {
    return int((long(__x) + __y + 1) >> 1);
}
__HR_INLINE unsigned __uhadd(unsigned __x, unsigned __y) {
    return unsigned((long(__x) + __y) >> 1);
}
__HR_INLINE unsigned __urhadd(unsigned __x, unsigned __y) {
    return unsigned((long(__x) + __y + 1) >> 1);
}
__HR_INLINE unsigned __sad(int __x, int __y, unsigned __sum) {
    return __nvvm_sad_i(__x, __y, __sum);
}
__HR_INLINE unsigned __usad(unsigned __x, unsigned __y, unsigned __sum) {
    return __nvvm_sad_ui(__x, __y, __sum);
}

#define __HR_DOT_PRODUCT(__name, __instruction, __T, __Left, __Right)                     \
    __HR_PTX_3(__name, __instruction, __T, "r")                                           \
    __HR_INLINE __T __name(__Left __x, __Right __y, __T __sum) {                          \
        return __name(__builtin_bit_cast(__T, __x), __builtin_bit_cast(__T, __y), __sum); \
    }

__HR_DOT_PRODUCT(__dp4a, "dp4a.s32.s32", int, char4, char4)
__HR_DOT_PRODUCT(__dp4a, "dp4a.u32.u32", unsigned, uchar4, uchar4)
__HR_DOT_PRODUCT(__dp2a_lo, "dp2a.lo.s32.s32", int, short2, char4)
__HR_DOT_PRODUCT(__dp2a_lo, "dp2a.lo.u32.u32", unsigned, ushort2, uchar4)
__HR_DOT_PRODUCT(__dp2a_hi, "dp2a.hi.s32.s32", int, short2, char4)
__HR_DOT_PRODUCT(__dp2a_hi, "dp2a.hi.u32.u32", unsigned, ushort2, uchar4)

#define __HR_EXTREMES(__prefix, __Result, __X, __Y)          \
    __HR_ANYWHERE __Result __prefix##min(__X __x, __Y __y) { \
        return (__Result)__x < (__Result)__y ? __x : __y;    \
    }                                                        \
    __HR_ANYWHERE __Result __prefix##max(__X __x, __Y __y) { \
        return (__Result)__x > (__Result)__y ? __x : __y;    \
    }

/* The negation is unsigned so that the most negative value comes back, as on a GPU. */
#define __HR_INTEGER_OVERLOADS(__T)                           \
    __HR_EXTREMES(, __T, __T, __T)                            \
    __HR_EXTREMES(, unsigned __T, unsigned __T, unsigned __T) \
    __HR_EXTREMES(, unsigned __T, __T, unsigned __T)          \
    __HR_EXTREMES(, unsigned __T, unsigned __T, __T)          \
    __HR_INLINE __T abs(__T __x) {                            \
        return __x < 0 ? -(unsigned __T)__x : __x;            \
    }

__HR_INTEGER_OVERLOADS(int)
__HR_INTEGER_OVERLOADS(long)
__HR_INTEGER_OVERLOADS(long long)
__HR_EXTREMES(u, unsigned, unsigned, unsigned)
__HR_EXTREMES(ll, long long, long long, long long)
__HR_EXTREMES(ull, unsigned long long, unsigned long long, unsigned long long)

__HR_INLINE long labs(long __x) {
    return abs(__x);
}
__HR_INLINE long long llabs(long long __x) {
    return abs(__x);
}

/* Arithmetic on one lane, as a GPU does it, written without branches so that it vectorises. */
#ifndef HRI_PTX_NUMBERS_H
#define HRI_PTX_NUMBERS_H

#include <math.h>
#include <string.h>

#include "backend/cpu/ptx/ir/operations.h"

#define PTX_INLINE static inline __attribute__((always_inline))

#define PTX_DEFINE_CAST(name, To, From) \
    PTX_INLINE To name(From from) {     \
        const union {                   \
            From from;                  \
            To to;                      \
        } both = {from};                \
        return both.to;                 \
    }

PTX_DEFINE_CAST(as_f32, f32, u32)
PTX_DEFINE_CAST(as_f64, f64, u64)
PTX_DEFINE_CAST(bits_of_f32, u32, f32)
PTX_DEFINE_CAST(bits_of_f64, u64, f64)

/* A GPU gives one NaN in single precision, and keeps payloads in double. */
PTX_INLINE f32 canonicalf(f32 a) {
    return isnan(a) ? as_f32(0x7fffffff) : a;
}

PTX_INLINE f64 canonical(f64 a) {
    return a;
}

/* A number beats a NaN, and -0 is below +0. */
PTX_INLINE f32 smallerf(f32 a, f32 b) {
    const u32 chosen = bits_of_f32((a < b) | isnan(b) ? a : b);
    return as_f32(chosen | (bits_of_f32(a) & -(u32)(a == b)));
}

PTX_INLINE f64 smaller(f64 a, f64 b) {
    const u64 chosen = bits_of_f64((a < b) | isnan(b) ? a : b);
    return as_f64(chosen | (bits_of_f64(a) & -(u64)(a == b)));
}

/* A double holds the quotient of two 32-bit integers closely enough to truncate it exactly. */
PTX_INLINE u32 quotient(u32 a, u32 b) {
    const u32 shrunk = (u32)(s32)((f64)a / (f64)(b < 2 ? 2 : b));
    return b == 1 ? a : shrunk;
}

PTX_INLINE u32 signed_quotient(s32 a, s32 b) {
    const u32 shrunk = (u32)(s32)((f64)a / (f64)((u32)b + 1 < 2 ? 1 : b));
    return b == -1 ? -(u32)a : shrunk;
}

PTX_INLINE s32 float_to_s32(f32 a) {
    const f32 low = isnan(a) ? 0 : a < -0x1p31f ? -0x1p31f : a;
    const s32 fitting = (s32)(low >= 0x1p31f ? 0 : low);
    return low >= 0x1p31f ? INT32_MAX : fitting;
}

PTX_INLINE f32 widen_half(u32 a) {
    const u32 magnitude = a & 0x7fff;
    const u32 subnormal = bits_of_f32((f32)(s32)magnitude * 0x1p-24f);
    const u32 normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 0x70000000 : 0x38000000);
    return canonicalf(as_f32((a & 0x8000) << 16 | (magnitude < 0x400 ? subnormal : normal)));
}

/* Adding 0.5 leaves a subnormal's rounded bits at the bottom of the sum. */
PTX_INLINE u32 narrow_to_half(f32 a) {
    const u32 magnitude = bits_of_f32(a) & 0x7fffffff;
    const u32 subnormal = bits_of_f32(fabsf(a) + 0.5f) - bits_of_f32(0.5f);
    const u32 normal = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
    const u32 rounded = magnitude < 0x38800000 ? subnormal : normal < 0x7c00 ? normal : 0x7c00;
    return magnitude > 0x7f800000 ? 0x7fff : (bits_of_f32(a) >> 16 & 0x8000) | rounded;
}

PTX_INLINE u32 narrow_to_bfloat(u32 a) {
    return (a & 0x7fffffff) > 0x7f800000 ? 0x7fff : (a + 0x7fff + (a >> 16 & 1)) >> 16;
}

/* a * b + c for numbers of 16 bits, with the last bit set if inexact, so that rounding it again to
 * 16 bits gives the correctly rounded result. */
PTX_INLINE f32 fused_to_odd(f32 a, f32 b, f32 c) {
    const f64 product = (f64)a * b, sum = product + c, from_c = sum - product;
    const f64 lost = (product - (sum - from_c)) + (c - from_c);
    const f32 nearest = (f32)sum;
    const f64 error = (sum - nearest) + lost, outward = sum < 0 ? -error : error;
    return as_f32((bits_of_f32(nearest) - (outward < 0)) | (outward < 0) | (outward > 0));
}

#endif

/* The operations that run one lane at a time, and the facts about all of them. */
#include "backend/cpu/ptx/ir/lanes.h"
#include "backend/cpu/ptx/ir/numbers.h"
#include "base/half.h"

#define DESCRIBE(name, R, A, B, C, rule, expression) \
    {sizeof(R), {sizeof(A), sizeof(B), sizeof(C)}, ORIGIN_##rule},

const ptx_operation_info hri_ptx_operations[OP_COUNT] = {PTX_VECTOR_OPERATIONS(DESCRIBE)
                                                             PTX_SCALAR_OPERATIONS(DESCRIBE)};

static u64 reverse(u64 a) {
    a = (a & 0x5555555555555555) << 1 | (a >> 1 & 0x5555555555555555);
    a = (a & 0x3333333333333333) << 2 | (a >> 2 & 0x3333333333333333);
    return __builtin_bswap64((a & 0x0f0f0f0f0f0f0f0f) << 4 | (a >> 4 & 0x0f0f0f0f0f0f0f0f));
}

static u32 find_nth_one(u32 mask, u32 base, s32 offset) {
    if (!offset) return base < 32 && mask >> base & 1 ? base : UINT32_MAX;
    const s32 step = offset > 0 ? 1 : -1;
    for (u32 at = base; at < 32; at += (u32)step) {
        if (mask >> at & 1) offset -= step;
        if (!offset) return at;
    }
    return UINT32_MAX;
}

static u32 permute(u32 a, u32 b, u32 selectors) {
    const u64 bytes = (u64)b << 32 | a;
    u32 result = 0;
    for (u32 i = 0; i < 4; i++, selectors >>= 4) {
        const u32 byte = bytes >> (selectors & 7) * 8 & 0xff;
        result |= (selectors & 8 ? (byte >> 7) * 0xff : byte) << i * 8;
    }
    return result;
}

static s64 to_signed(f64 a, u32 bits) {
    const s64 highest = (s64)ptx_low_bits(bits - 1);
    const f64 bound = (f64)((u64)highest + 1);
    return isnan(a) ? 0 : a >= bound ? highest : a <= -bound ? -highest - 1 : (s64)a;
}

static u64 to_unsigned(f64 a, u32 bits) {
    const u64 highest = ptx_low_bits(bits);
    return a >= (f64)highest ? highest : a > 0 ? (u64)a : 0;
}

/* Rounds to nearest, then steps once if that went the wrong way. */
static u32 narrow(f64 a, u32 rounding, bool is_bfloat) {
    if (isnan(a)) return 0x7fff;
    const uint16_t nearest = is_bfloat ? hri_bfloat_from_double(a) : hri_half_from_double(a);
    if (rounding == PTX_NEAREST) return nearest;
    const f64 got = fabsf(is_bfloat ? hri_bfloat_to_float(nearest) : hri_half_to_float(nearest));
    if (rounding == (a < 0 ? PTX_DOWN : PTX_UP)) return nearest + (u32)(got < fabs(a));
    return nearest - (u32)(got > fabs(a));
}

/* A double that any later rounding to 16 or 32 bits takes where it would take the integer. */
static f64 integer_to_odd(u64 a, u32 is_signed) {
    const bool is_negative = is_signed && a >> 63;
    u64 magnitude = is_negative ? -a : a;
    if (magnitude >> 53) magnitude = (magnitude | ((magnitude & 0x7ff) + 0x7ff)) & ~UINT64_C(0x7ff);
    return is_negative ? -(f64)magnitude : (f64)magnitude;
}

#define DEFINE(name, R, A, B, C, rule, expression) \
    PTX_DEFINE_LOOP(hri_ptx_loop_##name, R, A, B, C, expression)

PTX_SCALAR_OPERATIONS(DEFINE)

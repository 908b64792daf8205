/* Arithmetic on registers that rise evenly from warp to warp, as most indexes and addresses do. It
 * takes one warp's work, and the column is filled in only if something else needs it. */
#include <string.h>

#include "backend/cpu/ptx/run/block.h"

typedef enum slope_rule {
    SLOPE_NONE,
    SLOPE_SUM,
    SLOPE_DIFFERENCE,
    SLOPE_PRODUCT, /* a * b + c */
    SLOPE_SHIFT,
    SLOPE_WIDENED,
    SLOPE_WIDE_PRODUCT,
    SLOPE_ORDER,
} slope_rule;

#define FOR_WIDTH(N)                                                                               \
    [OP_MOVE_##N] = SLOPE_SUM, [OP_ADD_##N] = SLOPE_SUM, [OP_SUBTRACT_##N] = SLOPE_DIFFERENCE,     \
    [OP_MULTIPLY_##N] = SLOPE_PRODUCT, [OP_MULTIPLY_ADD_##N] = SLOPE_PRODUCT,                      \
    [OP_SHIFT_LEFT_##N] = SLOPE_SHIFT, [OP_LESS_U##N] = SLOPE_ORDER, [OP_LESS_S##N] = SLOPE_ORDER, \
    [OP_AT_MOST_U##N] = SLOPE_ORDER, [OP_AT_MOST_S##N] = SLOPE_ORDER

static const uint8_t rules[OP_COUNT] = {
    FOR_WIDTH(32),
    FOR_WIDTH(64),
    [OP_NARROW] = SLOPE_SUM,
    [OP_WIDEN_U32] = SLOPE_WIDENED,
    [OP_WIDEN_S32] = SLOPE_WIDENED,
    [OP_MULTIPLY_WIDE_U32] = SLOPE_WIDE_PRODUCT,
    [OP_MULTIPLY_WIDE_S32] = SLOPE_WIDE_PRODUCT,
};

void hri_ptx_fill_column(const ptx_block *block, ptx_register *reg) {
    block->lanes->spread(reg, reg->is_temporary ? block->first : 0,
                         reg->is_temporary ? block->end : block->warps);
    reg->is_pending = false;
}

/* Whether no lane is negative or wraps around, in any warp. */
static bool is_tame(const ptx_block *block, const ptx_register *reg) {
    const unsigned bits = reg->width * 8u;
    return !(reg->slope >> (bits - 7)) && !(block->lanes->survey(reg).any_bits >> (bits - 2));
}

/* The number that every thread has in the register, if there is one. */
static bool get_common(const ptx_block *block, const ptx_register *reg, uint64_t *value) {
    if (reg->slope || !(reg->is_constant || block->lanes->survey(reg).is_same)) return false;
    *value = ptx_get(reg, 0);
    return true;
}

static bool find_slope(const ptx_block *block, slope_rule rule, const ptx_register *a,
                       const ptx_register *b, const ptx_register *c, uint64_t *slope) {
    const ptx_register *sloped = a->slope ? a : b, *other = a->slope ? b : a;
    uint64_t factor = 0;
    switch (rule) {
    case SLOPE_SUM: *slope = a->slope + b->slope; return true;
    case SLOPE_DIFFERENCE: *slope = a->slope - b->slope; return true;
    case SLOPE_WIDENED: *slope = a->slope; return is_tame(block, a);
    case SLOPE_SHIFT:
        if (!get_common(block, b, &factor) || factor >= 64) return false;
        *slope = a->slope << factor;
        return true;
    default:
        if (sloped->slope && !get_common(block, other, &factor)) return false;
        *slope = sloped->slope * factor + c->slope;
        return rule == SLOPE_PRODUCT || (factor <= INT32_MAX && is_tame(block, sloped));
    }
}

/* A comparison that comes out the same in the first warp and the last does so in those between. */
static bool compare_ends(ptx_block *block, const ptx_instruction *at, uint64_t origin) {
    const ptx_register *a = ptx_source(block, at, 0), *b = ptx_source(block, at, 1);
    ptx_register *result = &block->registers[at->result];
    const uint32_t ends[] = {block->first, block->end - 1};
    const size_t size = PTX_WARP * sizeof(u32);
    if ((a->slope && !is_tame(block, a)) || (b->slope && !is_tame(block, b))) return false;
    for (int i = 0; i < 2; i++) {
        if (a->is_pending) block->lanes->spread(a, ends[i], ends[i] + 1);
        if (b->is_pending) block->lanes->spread(b, ends[i], ends[i] + 1);
        block->lanes->operations[at->operation](block->scratch, a, b, a, ends[i], ends[i] + 1);
    }
    if (memcmp(block->scratch + ends[0] * size, block->scratch + ends[1] * size, size) != 0)
        return false;
    memcpy(result->single, block->scratch + ends[0] * size, size);
    ptx_overwritten(result, true, origin);
    return true;
}

static bool is_column(const ptx_register *reg) {
    return reg->step && !reg->slope;
}

bool hri_ptx_compute_sloped(ptx_block *block, const ptx_instruction *at, uint64_t origin) {
    const ptx_register *a = ptx_source(block, at, 0), *b = ptx_source(block, at, 1);
    const ptx_register *c = ptx_source(block, at, 2);
    ptx_register *result = &block->registers[at->result];
    const slope_rule rule = rules[at->operation];
    if (!rule || is_column(a) || is_column(b) || is_column(c) ||
        !ptx_may_overwrite(block, result) || block->end - block->first < PTX_WARPS_WORTH_A_SLOPE)
        return false;
    if (rule == SLOPE_ORDER) return compare_ends(block, at, origin);
    uint64_t slope;
    if (!find_slope(block, rule, a, b, c, &slope)) return false;

    ptx_register first_warps[3];
    first_warps[0].data = a->single;
    first_warps[1].data = b->single;
    first_warps[2].data = c->single;
    first_warps[0].step = first_warps[1].step = first_warps[2].step = 0;
    block->lanes->operations[at->operation](result->single, &first_warps[0], &first_warps[1],
                                            &first_warps[2], 0, 1);
    if (result->width == 4) slope = (u32)slope;
    ptx_overwritten(result, !slope, origin);
    result->slope = slope;
    result->is_pending = slope != 0;
    return true;
}

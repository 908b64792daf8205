/* How each pointer keeps its origin, and so its bounds, through arithmetic. */
#ifndef HRI_PTX_ORIGINS_H
#define HRI_PTX_ORIGINS_H

#include "backend/cpu/ptx/run/block.h"

/* A number from memory may only look like a pointer, so an origin that is sure wins over it. */
static inline uint64_t ptx_sure_origin(uint64_t origin) {
    return origin & PTX_ANCHOR ? PTX_NO_ORIGIN : origin;
}

static inline uint64_t ptx_sum_origin(uint64_t a, uint64_t b) {
    if (!a || !b) return a | b;
    if (!(a & b & PTX_ANCHOR))
        return (a | b) & PTX_ANCHOR ? ptx_sure_origin(a) | ptx_sure_origin(b) : PTX_UNKNOWN_ORIGIN;
    /* No offset is as large as a high address. */
    const uint64_t low = (a < b ? a : b) - PTX_ANCHOR, high = (a < b ? b : a) - PTX_ANCHOR;
    return low && !(low >> 40) && high >> 40 ? high | PTX_ANCHOR : PTX_ANCHOR;
}

/* For operands of which none is mixed. A choice between two origins is mixed. */
static inline uint64_t ptx_origin_of(ptx_origin_rule rule, uint64_t a, uint64_t b, uint64_t c) {
    const bool has_sure_factor = ptx_sure_origin(a) | ptx_sure_origin(b);
    switch (rule) {
    case ORIGIN_NONE: return PTX_NO_ORIGIN;
    case ORIGIN_OF_B: return b;
    case ORIGIN_SUM: return ptx_sum_origin(a, b);
    case ORIGIN_DIFFERENCE:
        return ptx_sure_origin(b) ? PTX_UNKNOWN_ORIGIN : b && !has_sure_factor ? PTX_ANCHOR : a;
    case ORIGIN_ADDEND: return has_sure_factor ? PTX_UNKNOWN_ORIGIN : c;
    case ORIGIN_CHOICE: return a == b ? a : PTX_MIXED_ORIGIN;
    case ORIGIN_SCALED: return has_sure_factor ? PTX_UNKNOWN_ORIGIN : PTX_NO_ORIGIN;
    default:
        return has_sure_factor | ptx_sure_origin(c) ? PTX_UNKNOWN_ORIGIN : (a | b | c) & PTX_ANCHOR;
    }
}

/* Comes before a pure operation whose result may have different origins in different threads. Gives
 * the result its origin, and returns that. */
uint64_t hri_ptx_mix_origins(ptx_block *block, const ptx_instruction *at);

/* Comes after a load of what may be pointers. `before` is the origin that the result had, if the
 * threads that are not running still need it; otherwise NULL. */
void hri_ptx_anchor_result(ptx_block *block, const ptx_instruction *at, const uint64_t *before);

#endif

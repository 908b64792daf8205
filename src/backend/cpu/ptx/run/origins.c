#include "backend/cpu/ptx/run/origins.h"

/* Gives the running threads the origins in `fresh`. */
static uint64_t adopt(const ptx_block *block, ptx_register *reg, const uint64_t *fresh,
                      const uint64_t *before) {
    const size_t lanes = (size_t)block->warps * PTX_WARP;
    const uint64_t first = fresh[ptx_first_thread(block)];
    bool is_same = !before || *before == first;
    PTX_EACH_THREAD (block, thread)
        is_same &= fresh[thread] == first;
    if (is_same) return first;
    if (!reg->origins) reg->origins = hri_alloc(lanes, sizeof *reg->origins);
    if (!reg->origins) {
        hri_ptx_fail_run(block->run, HR_ERROR_OUT_OF_MEMORY);
        return PTX_UNKNOWN_ORIGIN;
    }
    for (size_t i = 0; before && *before != PTX_MIXED_ORIGIN && i < lanes; i++)
        reg->origins[i] = *before;
    PTX_EACH_THREAD (block, thread)
        reg->origins[thread] = fresh[thread];
    return PTX_MIXED_ORIGIN;
}

uint64_t hri_ptx_mix_origins(ptx_block *block, const ptx_instruction *at) {
    const ptx_origin_rule rule = hri_ptx_operations[at->operation].origin_rule;
    if (!at->makes_address) return rule == ORIGIN_NONE ? PTX_NO_ORIGIN : PTX_UNKNOWN_ORIGIN;
    const ptx_register *a = ptx_source(block, at, 0), *b = ptx_source(block, at, 1);
    ptx_register *c = ptx_source(block, at, 2), *result = &block->registers[at->result];
    uint64_t *fresh = (uint64_t *)block->scratch;
    ptx_make_readable(block, c);
    PTX_EACH_THREAD (block, thread)
        fresh[thread] = rule == ORIGIN_CHOICE
                            ? ptx_origin(ptx_get(c, thread) ? a : b, thread)
                            : ptx_origin_of(rule, ptx_origin(a, thread), ptx_origin(b, thread),
                                            ptx_origin(c, thread));
    result->origin =
        adopt(block, result, fresh, ptx_may_overwrite(block, result) ? NULL : &result->origin);
    return result->origin;
}

void hri_ptx_anchor_result(ptx_block *block, const ptx_instruction *at, const uint64_t *before) {
    ptx_register *result = &block->registers[at->result];
    uint64_t *fresh = (uint64_t *)block->scratch;
    PTX_EACH_THREAD (block, thread)
        fresh[thread] = ptx_anchor(ptx_get(result, thread));
    result->origin = adopt(block, result, fresh, before);
}

/* A block's registers and memory. A worker reuses one for block after block. */

#include "backend/cpu/ptx/run/async.h"
#include <string.h>

enum { CACHE_LINE = 64, MOST_FRESH_LOCAL = 16 << 10 };

static bool is_writable(const ptx_value *value) {
    return value->kind == PTX_REGISTER || value->kind == PTX_TEMPORARY ||
           value->kind == PTX_TRANSFER;
}

static bool is_special(const ptx_value *value, ptx_special first, unsigned count) {
    return value->kind == PTX_SPECIAL && value->index - first < count;
}

static bool varies_by_warp(const ptx_value *value) {
    return is_special(value, PTX_TID, 3) || is_special(value, PTX_WARP_ID, 1);
}

static void fill(const ptx_register *reg, uint64_t value) {
    u64 *words = (u64 *)reg->single;
    const u64 pattern = reg->width == 8 ? value : (u32)value * UINT64_C(0x100000001);
    for (size_t i = 0, count = (size_t)reg->width * PTX_WARP / sizeof *words; i < count; i++)
        words[i] = pattern;
}

static uint32_t special_value(const ptx_run *run, uint32_t which, uint32_t thread) {
    const hri_ptx_launch *launch = run->launch;
    const uint32_t lane = thread % PTX_WARP, own = 1u << lane;
    switch (which) {
    case PTX_TID: return thread % launch->block[0];
    case PTX_TID + 1: return thread / launch->block[0] % launch->block[1];
    case PTX_TID + 2: return thread / launch->block[0] / launch->block[1];
    case PTX_LANE_ID: return lane;
    case PTX_WARP_ID: return thread / PTX_WARP;
    case PTX_LANES_EQUAL: return own;
    case PTX_LANES_BELOW: return own - 1;
    case PTX_LANES_UP_TO: return own | (own - 1);
    case PTX_LANES_ABOVE: return ~(own | (own - 1));
    case PTX_LANES_FROM: return ~(own - 1);
    case PTX_DYNAMIC_SHARED_SIZE: return launch->dynamic_shared_size;
    case PTX_TOTAL_SHARED_SIZE: return (uint32_t)run->shared_size;
    case PTX_CLUSTER_SIZE:
    case PTX_CLUSTER_SIZE + 1:
    case PTX_CLUSTER_SIZE + 2: return run->cluster[which - PTX_CLUSTER_SIZE];
    case PTX_HAS_CLUSTERS: return launch->cluster[0] || run->kernel->info.cluster[0];
    default: return which < PTX_CTAID ? launch->block[which - PTX_NTID] : launch->grid[which % 3];
    }
}

static void fill_special(const ptx_block *block, const ptx_value *value, ptx_register *reg) {
    u32 *single = (u32 *)reg->single;
    for (uint32_t lane = 0; lane < PTX_WARP; lane++)
        single[lane] = special_value(block->run, value->index, lane);
    if (!varies_by_warp(value)) return;
    const u32 slope = special_value(block->run, value->index, PTX_WARP) - single[0];
    bool is_even = true;
    for (uint32_t thread = 0; thread < block->warps * PTX_WARP; thread++) {
        const uint32_t own = special_value(block->run, value->index, thread);
        ptx_set(reg, thread, own);
        is_even &= own == single[thread % PTX_WARP] + thread / PTX_WARP * slope;
    }
    if (block->warps == 1 || (is_even && !slope)) return;
    ptx_overwritten(reg, false, PTX_NO_ORIGIN);
    reg->slope = is_even ? slope : 0;
}

/* A pointer in a struct is told from its other members by pointing into the array. */
static uint64_t argument_origin(const ptx_run *run, const ptx_value *value, uint64_t bits) {
    const hri_ptx_launch *launch = run->launch;
    const bool is_whole = run->kernel->info.parameter_sizes[value->index] == 8;
    for (size_t i = 0; value->size == 8 && i < launch->array_count; i++) {
        const hri_ptx_array *array = &launch->arrays[i];
        if (array->parameter == value->index &&
            (is_whole || (bits && bits >= array->begin && bits <= array->end)))
            return run->kernel->regions.count + i;
    }
    return value->size == 8 && launch->is_opaque ? ptx_anchor(bits) : PTX_NO_ORIGIN;
}

static void fill_fixed(const ptx_block *block, const ptx_value *value, ptx_register *reg) {
    uint64_t bits = 0;
    if (value->kind == PTX_NUMBER) {
        bits = value->bits;
        reg->origin = value->index;
    } else if (value->kind == PTX_ARGUMENT) {
        memcpy(&bits, block->run->parameters + value->bits, value->size);
        reg->origin = argument_origin(block->run, value, bits);
    } else if (value->kind == PTX_ARGUMENTS_ADDRESS) {
        bits = (uintptr_t)block->run->parameters;
        reg->origin = PTX_PARAMETERS_ORIGIN;
    }
    fill(reg, bits);
    reg->is_constant = value->kind != PTX_SPECIAL;
    if (value->kind == PTX_SPECIAL) fill_special(block, value, reg);
}

/* Hands out the pieces of one allocation; with no memory yet, it only counts. The gap keeps columns
 * from all falling on the same sets of the cache. */
typedef struct carver {
    char *memory;
    size_t used;
} carver;

static void *carve(carver *c, size_t size) {
    char *piece = c->memory ? c->memory + c->used : NULL;
    c->used += ptx_round_up(size, CACHE_LINE) + (size > 256 ? CACHE_LINE : 0);
    return piece;
}

static size_t lay_out(ptx_block *block, char *memory) {
    const ptx_run *run = block->run;
    const ptx_values *values = &run->kernel->values;
    const size_t lanes = (size_t)run->warps * PTX_WARP;
    carver c = {memory, 0};
    block->registers = carve(&c, values->count * sizeof *block->registers);
    block->per_block.items = carve(&c, values->count * sizeof *block->per_block.items);
    for (size_t i = 0; i < values->count; i++) {
        const ptx_value *value = &values->items[i];
        ptx_register reg = {.width = value->width, .is_temporary = value->kind == PTX_TEMPORARY};
        reg.data = reg.single = carve(&c, (size_t)value->width * PTX_WARP);
        if (memory) block->registers[i] = reg;
    }
    for (size_t i = 0; i < values->count; i++) {
        const ptx_value *value = &values->items[i];
        if (!is_writable(value) && !varies_by_warp(value)) continue;
        char *column = carve(&c, value->width * lanes);
        if (memory) block->registers[i].column = column;
    }
    block->scratch = carve(&c, (HRI_HOST_MATH_ARGUMENTS + 1) * sizeof(u64) * lanes);
    block->shared = carve(&c, run->shared_size);
    block->groups = carve(&c, run->threads * sizeof *block->groups);
    block->waiters = carve(&c, lanes * sizeof *block->waiters);
    block->stack_tops = carve(&c, lanes * sizeof *block->stack_tops);
    block->store_groups = carve(&c, lanes * sizeof *block->store_groups);
    block->commits = carve(&c, lanes * sizeof *block->commits);
    if (run->launch->is_checked)
        block->undefined = carve(&c, values->count * run->warps * sizeof *block->undefined);
    block->is_join = carve(&c, run->kernel->code.count);
    block->local = carve(&c, run->local_stride * run->threads);
    return c.used;
}

/* A later block finds what an earlier one left, as on a GPU, unless the launch is checked. */
static void fill_memory(const ptx_block *block) {
    const ptx_run *run = block->run;
    const size_t local = run->kernel->stack_start;
    hri_ptx_fill_fresh(block->shared, run->shared_size);
    for (size_t thread = 0; local && thread < run->threads; thread++)
        hri_ptx_fill_fresh(block->local + thread * run->local_stride,
                           local < MOST_FRESH_LOCAL ? local : MOST_FRESH_LOCAL);
}

ptx_block *hri_ptx_new_block(ptx_run *run) {
    ptx_block *block = HRI_NEW(ptx_block);
    if (!block) return NULL;
    block->run = run;
    block->lanes = run->lanes;
    block->code = run->kernel->code.items;
    block->warps = run->warps;
    for (uint32_t warp = 0; warp < block->warps; warp++)
        block->all.warps[warp] = (uint32_t)ptx_low_bits(run->threads - warp * PTX_WARP);
    block->memory = hri_alloc(lay_out(block, NULL) + CACHE_LINE, 1);
    if (!block->memory || (run->launch->is_checked && !hri_ptx_begin_checks(block))) {
        hri_ptx_free_block(block);
        return NULL;
    }
    lay_out(block, block->memory + (-(uintptr_t)block->memory & (CACHE_LINE - 1)));
    for (uint32_t i = 0; i < run->kernel->values.count; i++) {
        const ptx_value *value = &run->kernel->values.items[i];
        if (value->kind == PTX_REGISTER || value->kind == PTX_TRANSFER ||
            is_special(value, PTX_CTAID, 3))
            block->per_block.items[block->per_block.count++] = i;
        else if (!is_writable(value))
            fill_fixed(block, value, &block->registers[i]);
    }
    if (!block->races) fill_memory(block);
    return block;
}

void hri_ptx_free_block(ptx_block *block) {
    if (!block) return;
    hri_ptx_drop_products(block);
    free((void *)block->products.items);
    free(block->bulks.items);
    for (size_t i = 0; block->registers && i < block->run->kernel->values.count; i++)
        free(block->registers[i].origins);
    free(block->copies.items);
    free(block->races);
    free(block->reads);
    free(block->memory);
    free(block);
}

void hri_ptx_start_block(ptx_block *block, uint64_t number) {
    const ptx_run *run = block->run;
    const uint32_t *grid = run->launch->grid;
    const uint64_t index[] = {number % grid[0], number / grid[0] % grid[1],
                              number / grid[0] / grid[1]};
    block->number = number;
    for (size_t i = 0; i < block->per_block.count; i++) {
        const ptx_value *value = &run->kernel->values.items[block->per_block.items[i]];
        ptx_register *reg = &block->registers[block->per_block.items[i]];
        reg->is_set = false;
        if (value->kind == PTX_SPECIAL) fill(reg, index[value->index - PTX_CTAID]);
    }
    block->active = block->live = block->all;
    block->first = 0;
    block->end = block->warps;
    block->address = run->kernel->start;
    block->is_running = block->is_whole = true;
    block->earliest = UINT32_MAX;
    block->laps = 0;
    block->wake_time = block->polled = block->vigil.address = 0;
    block->has_polled = block->is_contended = block->is_stirred = block->has_yielded = false;
    block->has_ended = block->is_stuck = false;
    block->copies.count = 0;
    if (block->products.count) hri_ptx_drop_products(block);
    if (run->kernel->polls)
        block->at_cluster_barrier = block->past_cluster_barrier = (ptx_threads){{0}};
    PTX_EACH_LANE (block->barriers_in_use, 0, unfinished)
        block->barriers[unfinished] = (ptx_barrier){0};
    block->barriers_in_use = 0;
    if (run->kernel->is_recursive)
        memset(block->stack_tops, 0, run->threads * sizeof *block->stack_tops);
    if (!block->races) return;
    fill_memory(block);
    hri_ptx_reset_races(block);
    if (block->undefined_by)
        memset(block->undefined, 0, run->kernel->values.count * run->warps * sizeof(uint32_t));
    block->undefined_by = NULL;
}

ptx_register *hri_ptx_open(ptx_block *block, uint32_t index, uint64_t origin) {
    ptx_register *reg = &block->registers[index];
    if (reg->is_set && (!reg->step || reg->is_pending)) block->lanes->spread(reg, 0, block->warps);
    ptx_overwritten(reg, false,
                    !reg->is_set || reg->origin == origin ? origin : PTX_UNKNOWN_ORIGIN);
    return reg;
}

ptx_register *hri_ptx_open_result(ptx_block *block, const ptx_instruction *at) {
    if (block->is_whole) block->registers[at->result].is_set = false;
    return hri_ptx_open(block, at->result, PTX_NO_ORIGIN);
}

void hri_ptx_broadcast(ptx_block *block, const ptx_instruction *at, uint64_t value) {
    ptx_register *reg = &block->registers[at->result];
    if (ptx_may_overwrite(block, reg)) {
        fill(reg, value);
        ptx_overwritten(reg, true, PTX_NO_ORIGIN);
        return;
    }
    hri_ptx_open_result(block, at);
    PTX_EACH_THREAD (block, thread)
        ptx_set(reg, thread, value);
}

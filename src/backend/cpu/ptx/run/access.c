/* Loads and stores, and the checks on them. */
#include <string.h>

#include "backend/cpu/ptx/run/block.h"

ptx_access hri_ptx_access_of(const ptx_block *block, const ptx_instruction *at, uint32_t thread) {
    const ptx_register *addresses = ptx_source(block, at, 0);
    const uint64_t address = addresses->slope
                                 ? ((const u64 *)addresses->single)[thread % PTX_WARP] +
                                       thread / PTX_WARP * addresses->slope
                                 : ptx_get(addresses, thread);
    return (ptx_access){.at = at,
                        .thread = thread,
                        .origin = addresses->origin,
                        .address = address + at->offset,
                        .size = at->size,
                        .alignment = at->span ? at->span : at->size,
                        .verb = at->kind == PTX_LOAD    ? PTX_READ
                                : at->kind == PTX_STORE ? PTX_WRITE
                                                        : PTX_UPDATE};
}

/* Whether a region allows such accesses anywhere. */
static bool admits(const ptx_region *region, const ptx_instruction *at, uint32_t size,
                   bool writes) {
    return region->size >= size && !region->is_freed && !(writes && region->is_read_only) &&
           (at->space == PTX_GENERIC || at->space == region->space);
}

/* The host's address for the start of a region; for local memory, that of thread 0. */
static char *memory_of(const ptx_block *block, const ptx_region *region) {
    if (region->space == PTX_GLOBAL) return (char *)(uintptr_t)region->begin;
    if (region->space == PTX_LOCAL) return block->local + (region->begin - PTX_LOCAL_WINDOW);
    return block->shared + (region->begin - PTX_SHARED_WINDOW - PTX_SHARED_START);
}

static size_t thread_stride(const ptx_block *block, const ptx_region *region) {
    return region->space == PTX_LOCAL ? block->run->local_stride : 0;
}

char *hri_ptx_reach(ptx_block *block, const ptx_access *access) {
    ptx_region region;
    const bool is_found = hri_ptx_find_region(block, access, &region);
    if (!is_found || !admits(&region, access->at, access->size, access->verb != PTX_READ) ||
        access->address - region.begin > region.size - access->size ||
        access->address & (access->alignment - 1)) {
        hri_ptx_access_fault(block, access, is_found ? &region : NULL);
        return NULL;
    }
    char *memory = memory_of(block, &region) + (access->address - region.begin) +
                   access->thread * thread_stride(block, &region);
    if (!block->races || region.space != PTX_SHARED) return memory;
    const uint64_t stored = ptx_get(ptx_source(block, access->at, 1), access->thread);
    return hri_ptx_check_race(block, access, memory, stored) ? memory : NULL;
}

uint64_t hri_ptx_peek(const char *memory, unsigned size) {
    switch (size) {
    case 1: return __atomic_load_n((const uint8_t *)memory, __ATOMIC_RELAXED);
    case 2: return __atomic_load_n((const uint16_t *)memory, __ATOMIC_RELAXED);
    case 4: return __atomic_load_n((const u32 *)memory, __ATOMIC_RELAXED);
    default: return __atomic_load_n((const u64 *)memory, __ATOMIC_RELAXED);
    }
}

void hri_ptx_poke(char *memory, unsigned size, uint64_t value) {
    switch (size) {
    case 1: __atomic_store_n((uint8_t *)memory, (uint8_t)value, __ATOMIC_RELAXED); break;
    case 2: __atomic_store_n((uint16_t *)memory, (uint16_t)value, __ATOMIC_RELAXED); break;
    case 4: __atomic_store_n((u32 *)memory, (u32)value, __ATOMIC_RELAXED); break;
    default: __atomic_store_n((u64 *)memory, value, __ATOMIC_RELAXED);
    }
}

bool hri_ptx_fetch(ptx_block *block, const ptx_instruction *at, uint32_t thread, uint64_t address,
                   uint32_t size, uint64_t *value) {
    const char *memory = hri_ptx_reach(
        block,
        &(ptx_access){
            .at = at, .thread = thread, .address = address, .size = size, .alignment = size});
    *value = memory ? hri_ptx_peek(memory, size) : 0;
    return memory;
}

/* Aims a transfer at the region that the warp's first running thread reaches. Returns false if the
 * warp must go one thread at a time. */
static inline bool aim(ptx_block *block, const ptx_instruction *at, uint32_t warp,
                       ptx_transfer *transfer) {
    const ptx_region *region = &block->run->regions[transfer->addresses->origin];
    ptx_region found;
    if (transfer->addresses->origin < PTX_FIRST_REGION) {
        if (!block->active.warps[warp]) return false;
        const uint32_t lane = (uint32_t)__builtin_ctz(block->active.warps[warp]);
        const ptx_access access = hri_ptx_access_of(block, at, warp * PTX_WARP + lane);
        if (!hri_ptx_find_region(block, &access, &found)) return false;
        region = &found;
    }
    if (!admits(region, at, at->size, at->kind == PTX_STORE) ||
        (block->races && region->space == PTX_SHARED))
        return false;
    transfer->to_offset = at->offset - region->begin;
    transfer->last_offset = region->size - at->size;
    transfer->memory = memory_of(block, region);
    transfer->thread_stride = thread_stride(block, region);
    transfer->lookahead =
        region->space == PTX_GLOBAL ? (size_t)block->run->threads * at->size * 2 : 0;
    return true;
}

static bool transfer_slowly(ptx_block *block, const ptx_instruction *at, uint32_t warp) {
    PTX_EACH_LANE (block->active.warps[warp], warp * PTX_WARP, thread) {
        const ptx_access access = hri_ptx_access_of(block, at, thread);
        char *memory = hri_ptx_reach(block, &access);
        if (!memory) return false;
        if (at->kind == PTX_STORE)
            hri_ptx_poke(memory, at->size, ptx_get(ptx_source(block, at, 1), thread));
        else
            ptx_set(&block->registers[at->result], thread, hri_ptx_peek(memory, at->size));
    }
    return true;
}

static inline ptx_transfer start_transfer(const ptx_block *block, const ptx_instruction *at) {
    return (ptx_transfer){.addresses = ptx_source(block, at, 0),
                          .masks = block->active.warps,
                          .to_generic = at->offset,
                          .misalignment = (at->span ? at->span : at->size) - 1u};
}

static inline bool transfer_all(ptx_block *block, const ptx_instruction *at, ptx_transfer *transfer,
                                ptx_transfer_loop *loop) {
    for (uint32_t warp = block->first; warp < block->end; warp++) {
        if (aim(block, at, warp, transfer)) warp = (uint32_t)loop(transfer, warp, block->end);
        if (warp < block->end && !transfer_slowly(block, at, warp)) return false;
    }
    return true;
}

/* Loads for one warp, where all of them have the same addresses. */
static bool load_once(ptx_block *block, const ptx_instruction *at, ptx_transfer_loop *loop) {
    ptx_transfer transfer = start_transfer(block, at);
    ptx_register *result = &block->registers[at->result];
    if (!ptx_may_overwrite(block, result) || !aim(block, at, block->first, &transfer) ||
        transfer.thread_stride)
        return false;
    uint32_t lanes = 0;
    for (uint32_t warp = block->first; warp < block->end && lanes != UINT32_MAX; warp++)
        lanes |= block->active.warps[warp];
    transfer.masks = &lanes;
    transfer.values = result->single;
    if (!loop(&transfer, 0, 1)) return false;
    ptx_overwritten(result, true, PTX_NO_ORIGIN);
    return true;
}

bool hri_ptx_run_load(ptx_block *block, const ptx_instruction *at) {
    ptx_transfer_loop *loop = block->lanes->loads[__builtin_ctz(at->size)];
    if (at->is_strong) hri_ptx_note_poll(block, at);
    if (!ptx_source(block, at, 0)->step && load_once(block, at, loop)) return true;
    ptx_transfer transfer = start_transfer(block, at);
    const ptx_register *result = hri_ptx_open_result(block, at);
    transfer.values = result->column;
    transfer.value_step = result->step;
    return transfer_all(block, at, &transfer, loop);
}

bool hri_ptx_run_store(ptx_block *block, const ptx_instruction *at) {
    ptx_transfer transfer = start_transfer(block, at);
    const ptx_register *values = ptx_source(block, at, 1);
    transfer.values = (char *)values->data;
    transfer.value_step = values->step;
    return transfer_all(block, at, &transfer, block->lanes->stores[__builtin_ctz(at->size)]);
}

bool hri_ptx_run_fence(ptx_block *block, const ptx_instruction *at) {
    (void)at;
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (block->races) hri_ptx_note_fence(block);
    return true;
}

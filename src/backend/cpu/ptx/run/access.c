/* Loads and stores, and the checks on them. */
#include "backend/cpu/ptx/run/checks.h"
#include "backend/cpu/ptx/run/origins.h"
#include <string.h>

ptx_access hri_ptx_access_of(const ptx_block *block, const ptx_instruction *at, uint32_t thread) {
    const ptx_register *addresses = ptx_source(block, at, 0);
    return (ptx_access){.at = at,
                        .thread = thread,
                        .origin = ptx_origin(addresses, thread),
                        .address = ptx_get_address(addresses, thread) + at->offset,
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

char *hri_ptx_memory_of(const ptx_block *block, const ptx_region *region) {
    if (region->space == PTX_GLOBAL) return (char *)(uintptr_t)region->begin;
    if (region->space == PTX_LOCAL) return block->local + (region->begin - PTX_LOCAL_WINDOW);
    return block->shared + (region->begin - PTX_SHARED_WINDOW - PTX_SHARED_START);
}

static size_t thread_stride(const ptx_block *block, const ptx_region *region) {
    return region->space == PTX_LOCAL ? block->run->local_stride : 0;
}

ptx_block *hri_ptx_owner_of(ptx_block *block, uint64_t *address) {
    const uint32_t rank = ((uint32_t)*address >> PTX_RANK_SHIFT) - 1;
    if (!ptx_is_shared(*address) || rank >= block->run->cluster_size) return block;
    *address = ptx_with_rank(*address, 0);
    return block->peers[rank];
}

char *hri_ptx_reach(ptx_block *block, const ptx_access *given) {
    ptx_access own = *given;
    const ptx_access *access = &own;
    const ptx_block *owner = hri_ptx_owner_of(block, &own.address);
    if (HRI_UNLIKELY(owner->has_ended) && given->at->kind != PTX_MBARRIER) {
        hri_ptx_fault(block, own.at, own.thread,
                      "use of the shared memory of block %s, which has exited; end the kernel with "
                      "a barrier of the cluster",
                      hri_ptx_name_block(block->run, owner->number).text);
        return NULL;
    }
    ptx_region region;
    const bool is_found = hri_ptx_find_region(block, access, &region);
    if (!is_found || !admits(&region, access->at, access->size, access->verb != PTX_READ) ||
        access->address - region.begin > region.size - access->size ||
        access->address & (access->alignment - 1)) {
        hri_ptx_access_fault(block, access, is_found ? &region : NULL);
        return NULL;
    }
    return hri_ptx_memory_of(owner, &region) + (access->address - region.begin) +
           access->thread * thread_stride(block, &region);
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

/* Whether one region suits the origins of all of a warp's running threads. */
static bool suits_all(const ptx_block *block, const ptx_register *addresses, uint32_t warp,
                      const ptx_region *region, uint64_t origin) {
    bool suits = true;
    PTX_EACH_LANE (block->active.warps[warp], warp * PTX_WARP, thread) {
        const uint64_t own = addresses->origins[thread];
        suits &= own == origin || ptx_holds(region, own ^ PTX_ANCHOR);
    }
    return suits;
}

/* Aims a transfer at the region that the warp's first running thread reaches. Returns false if the
 * warp must go one thread at a time. */
static inline bool aim(ptx_block *block, const ptx_instruction *at, uint32_t warp,
                       ptx_transfer *transfer) {
    const uint64_t origin = transfer->addresses->origin;
    ptx_region found;
    const ptx_region *region = ptx_is_region(origin) ? &block->run->regions[origin] : &found;
    if (region == &found) {
        if (!block->active.warps[warp]) return false;
        const uint32_t lane = (uint32_t)__builtin_ctz(block->active.warps[warp]);
        const ptx_access access = hri_ptx_access_of(block, at, warp * PTX_WARP + lane);
        if (!hri_ptx_find_region(block, &access, &found) ||
            (origin == PTX_MIXED_ORIGIN &&
             !suits_all(block, transfer->addresses, warp, &found, access.origin)))
            return false;
    }
    if (!admits(region, at, at->size, at->kind == PTX_STORE)) return false;
    transfer->to_offset = at->offset - region->begin;
    transfer->last_offset = region->size - at->size;
    transfer->memory = hri_ptx_memory_of(block, region);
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
    const bool is_mixed = transfer->addresses->origin == PTX_MIXED_ORIGIN;
    for (uint32_t warp = block->first; warp < block->end;) {
        const uint32_t end = is_mixed ? warp + 1 : block->end;
        if (aim(block, at, warp, transfer)) warp = (uint32_t)loop(transfer, warp, end);
        if (warp >= end) continue;
        if (!transfer_slowly(block, at, warp)) return false;
        warp++;
    }
    return true;
}

/* Loads for one warp, where all of them have the same addresses. */
static bool load_once(ptx_block *block, const ptx_instruction *at, ptx_transfer_loop *loop) {
    ptx_transfer transfer = start_transfer(block, at);
    ptx_register *result = &block->registers[at->result];
    if (!ptx_may_overwrite(block, result) || transfer.addresses->origin == PTX_MIXED_ORIGIN ||
        !aim(block, at, block->first, &transfer) || transfer.thread_stride)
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

static inline bool load(ptx_block *block, const ptx_instruction *at) {
    ptx_transfer_loop *loop = block->lanes->loads[__builtin_ctz(at->size)];
    if (at->is_strong) hri_ptx_note_poll(block, at);
    if (!ptx_source(block, at, 0)->step && load_once(block, at, loop)) return true;
    ptx_transfer transfer = start_transfer(block, at);
    const ptx_register *result = hri_ptx_open_result(block, at);
    transfer.values = result->column;
    transfer.value_step = result->step;
    return transfer_all(block, at, &transfer, loop);
}

static HRI_APART bool load_with_care(ptx_block *block, const ptx_instruction *at) {
    const ptx_register *result = &block->registers[at->result];
    const uint64_t before = result->origin;
    const bool keeps_others = !ptx_may_overwrite(block, result);
    if (block->races && at->is_strong) hri_ptx_note_poll(block, at);
    if ((block->races && !hri_ptx_watch(block, at)) || !load(block, at)) return false;
    if (at->makes_address && at->size == 8)
        hri_ptx_anchor_result(block, at, keeps_others ? &before : NULL);
    return !block->races || hri_ptx_check_loaded(block, at);
}

bool hri_ptx_run_load(ptx_block *block, const ptx_instruction *at) {
    return HRI_UNLIKELY(block->races || (at->makes_address && at->size == 8))
               ? load_with_care(block, at)
               : load(block, at);
}

bool hri_ptx_run_store(ptx_block *block, const ptx_instruction *at) {
    if (HRI_UNLIKELY(block->races) && !hri_ptx_watch(block, at)) return false;
    if (HRI_UNLIKELY(at->is_late) && ptx_is_late(block)) return hri_ptx_run_late_store(block, at);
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

bool hri_ptx_run_check_index(ptx_block *block, const ptx_instruction *at) {
    PTX_EACH_THREAD (block, thread) {
        const uint64_t index = ptx_get(ptx_source(block, at, 0), thread);
        const uint64_t extent = ptx_get(ptx_source(block, at, 1), thread);
        if (index >= extent)
            return hri_ptx_fault(block, at, thread, PTX_BAD_INDEX, (long long)index,
                                 (long long)ptx_get(ptx_source(block, at, 2), thread),
                                 (long long)extent);
    }
    return true;
}

/* The report waits for the block's end, as the access itself can say more, if it is misaligned. */
bool hri_ptx_run_misaligned(ptx_block *block, const ptx_instruction *at) {
    if (block->misaligned) return true;
    block->misaligned = at;
    block->misaligned_thread = ptx_first_thread(block);
    return true;
}

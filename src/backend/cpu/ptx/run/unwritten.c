/* Uses of values that nothing gave: memory that is still fresh, and what a shuffle takes from a
 * lane that has no part in it. */
#include <string.h>

#include "backend/cpu/ptx/run/checks.h"

#define FRESH_PAIR (PTX_FRESH * UINT64_C(0x100000001))

void hri_ptx_fill_fresh(void *memory, size_t size) {
    enum { LARGEST_END = 16 << 20 };
    char *bytes = memory;
    if (size > 2 * (size_t)LARGEST_END) {
        const size_t tail = (size - LARGEST_END) / 8 * 8;
        hri_ptx_fill_fresh(bytes, LARGEST_END);
        bytes += tail;
        size -= tail;
    }
    const uint64_t pair = FRESH_PAIR;
    for (size_t i = 0; i < size / 8; i++)
        memcpy(bytes + 8 * i, &pair, 8);
    memcpy(bytes + size / 8 * 8, &pair, size % 8);
}

static bool is_fresh_word(const char *memory) {
    return hri_ptx_peek(memory, 4) == PTX_FRESH;
}

/* Data can hold the pattern by chance, so one word of it counts only beside another, or at an end.
 * A vector may take in padding, so one written word is enough. */
static bool is_fresh(const char *start, size_t size, size_t offset, size_t span) {
    const size_t first = offset / 4 * 4, end = ptx_round_up(offset + span, 4);
    if (end > size) return false;
    for (size_t i = first; i < end; i += 4)
        if (!is_fresh_word(start + i)) return false;
    return end - first > 4 || !first || end + 4 > size || is_fresh_word(start + first - 4) ||
           is_fresh_word(start + end);
}

static bool is_shared_unwritten(const ptx_block *block, const ptx_access *access) {
    const ptx_races *races = block->races;
    const size_t offset = access->address - PTX_SHARED_WINDOW - PTX_SHARED_START;
    for (size_t i = offset; i < offset + access->alignment && i < block->run->shared_size; i++)
        if (races->shared[i / block->run->kernel->grains[1]].write.time >= races->block_start &&
            (access->verb == PTX_READ ||
             (uint8_t)block->shared[i] != (uint8_t)(PTX_FRESH >> i % 2 * 8)))
            return false;
    return true;
}

/* The compiler reads local memory at fixed places on a guess, and to copy a struct. */
static bool is_unwritten(const ptx_block *block, const ptx_access *access, ptx_region region) {
    const ptx_run *run = block->run;
    if (region.space == PTX_SHARED) return is_shared_unwritten(block, access);
    if (region.space == PTX_LOCAL)
        return access->at->is_indexed &&
               is_fresh(block->local + access->thread * run->local_stride, run->kernel->stack_start,
                        access->address - PTX_LOCAL_WINDOW, access->alignment);
    uintptr_t begin = region.begin, end = begin + region.size;
    if (region.kind != PTX_REGION_HEAP &&
        !(run->launch->locate &&
          run->launch->locate(access->address, &begin, &end) == HRI_PTX_LIVE))
        return false;
    return begin % 4 == 0 &&
           is_fresh((const char *)begin, end - begin, access->address - begin, access->alignment);
}

/* CUB reads past the end of its runs on purpose, and then ignores what it got. A flag in global
 * memory may be polled until it is written. */
static bool is_excused(const ptx_block *block, const ptx_access *access) {
    const hri_ptx_module *module = block->run->kernel->module;
    const ptx_instruction *at = access->at;
    return at->kind == PTX_LOAD &&
           ((at->is_strong && !ptx_is_shared(access->address)) ||
            hri_ptx_is_under(module, module->locations.items[at->location].at, "/cccl/cub/"));
}

bool hri_ptx_check_written(ptx_block *block, const ptx_access *access) {
    static const char *const spaces[] = {
        [PTX_GLOBAL] = "global", [PTX_SHARED] = "shared", [PTX_LOCAL] = "local"};
    ptx_region region;
    if (!hri_ptx_find_region(block, access, &region) || !ptx_holds(&region, access->address))
        return true;
    const char *memory = hri_ptx_memory_of(block, &region) + (access->address - region.begin);
    if ((region.space == PTX_GLOBAL &&
         (uint8_t)hri_ptx_peek(memory, 1) != (uint8_t)(PTX_FRESH >> access->address % 2 * 8)) ||
        !is_unwritten(block, access, region) || is_excused(block, access))
        return true;
    return hri_ptx_fault(block, access->at, access->thread,
                         "read of %s memory that nothing wrote: %s", spaces[region.space],
                         hri_ptx_name_address(block, access->address, &region).text);
}

/* A load is looked into only if it gave the pattern. */
bool hri_ptx_check_loaded(ptx_block *block, const ptx_instruction *at) {
    const ptx_register *result = &block->registers[at->result];
    if (!at->span || at->result == at->sources[0]) return true;
    const u32 even = (u32)(PTX_FRESH & ptx_low_bits(8u * at->size));
    const u32 odd = at->size == 1 ? PTX_FRESH >> 24 : even;
    const u32 *words = ptx_warp_of(result, block->first);
    const size_t count =
        (size_t)(result->step ? block->end - block->first : 1) * PTX_WARP * result->width / 4;
    u32 found = 0;
    for (size_t i = 0; i < count; i++)
        found |= (words[i] == even) | (words[i] == odd);
    if (HRI_LIKELY(!found)) return true;
    PTX_EACH_THREAD (block, thread) {
        const u32 value = (u32)ptx_get(result, thread);
        if (value != even && value != odd) continue;
        const ptx_access access = hri_ptx_access_of(block, at, thread);
        if (!hri_ptx_check_written(block, &access)) return false;
    }
    return true;
}

/* Many kernels let every lane store to shared memory, and then use only what one of them stored. */
static bool check_stored(ptx_block *block, const ptx_instruction *at, uint32_t warp,
                         uint32_t lanes) {
    const uint32_t active = block->active.warps[warp];
    const uint32_t thread = warp * PTX_WARP + (uint32_t)__builtin_ctz(lanes);
    const uint64_t address = hri_ptx_access_of(block, at, thread).address;
    if (address >> 32 == PTX_LOCAL_WINDOW >> 32 ||
        (ptx_is_shared(address) && at->kind == PTX_STORE && active & (active - 1)))
        return true;
    return hri_ptx_fault(block, at, thread,
                         "use of an undefined value: a shuffle%s read a lane that has exited or is "
                         "not in its mask",
                         hri_ptx_name_place(block, block->undefined_by, thread).text);
}

/* Most lanes of a reduction end with rubbish that no one wants. So an undefined value is followed
 * through the registers, and is a fault only once it is stored. */
bool hri_ptx_follow_undefined(ptx_block *block, const ptx_instruction *at) {
    if (at->kind == PTX_COLLECTIVE) return true;
    const bool selects =
        at->kind == PTX_COMPUTE && hri_ptx_operations[at->operation].origin_rule == ORIGIN_CHOICE;
    uint32_t truths[PTX_MAX_WARPS];
    if (selects) {
        ptx_make_readable(block, ptx_source(block, at, 2));
        block->lanes->test(truths, ptx_source(block, at, 2), block->first, block->end);
    }
    for (uint32_t warp = block->first; warp < block->end; warp++) {
        const uint32_t active = block->active.warps[warp];
        const uint32_t a = *ptx_undefined(block, at->sources[0], warp),
                       b = *ptx_undefined(block, at->sources[1], warp),
                       c = *ptx_undefined(block, at->sources[2], warp);
        const uint32_t lanes =
            active & (c | (selects ? (a & truths[warp]) | (b & ~truths[warp]) : a | b));
        if (lanes && at->size && at->kind != PTX_LOAD && !check_stored(block, at, warp, lanes))
            return false;
        uint32_t *result = ptx_undefined(block, at->result, warp);
        if (at->result) *result = (*result & ~active) | lanes;
    }
    return true;
}

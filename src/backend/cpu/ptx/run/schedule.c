/* Which threads run next. Of those that are ready, it is the ones earliest in the code, unless
 * stir.c picks one warp. */
#include "backend/cpu/ptx/run/block.h"
#include "base/os.h"

/* A loop gives way now and then, in case it waits for another thread: soon if it polls memory, and
 * at every lap once that has happened in the block. */
enum { LAPS_BEFORE_RESTING = 1 << 16, POLL_WEIGHT = LAPS_BEFORE_RESTING / 64 };

static void add_threads(const ptx_block *block, ptx_threads *to, const ptx_threads *added) {
    for (uint32_t warp = 0; warp < block->warps; warp++)
        to->warps[warp] |= added->warps[warp];
}

static void retire(ptx_block *block, const ptx_threads *leaving) {
    if (block->watched) hri_ptx_check_exit(block, leaving);
    for (uint32_t warp = 0; warp < block->warps; warp++)
        block->live.warps[warp] &= ~leaving->warps[warp];
}

static ptx_threads *group_at(ptx_block *block, uint32_t address, bool is_resting) {
    if (!is_resting && address < block->earliest) block->earliest = address;
    for (uint32_t i = 0; i < block->group_count; i++) {
        ptx_group *group = &block->groups[i];
        if (group->address == address && group->is_resting == is_resting) return &group->threads;
    }
    block->groups[block->group_count] = (ptx_group){.address = address, .is_resting = is_resting};
    return &block->groups[block->group_count++].threads;
}

/* Threads that only have to exit do so at once, so that the rest need no masks. */
static void enqueue(ptx_block *block, uint32_t address, const ptx_threads *threads,
                    bool is_resting) {
    if (block->code[address].kind == PTX_EXIT)
        retire(block, threads);
    else
        add_threads(block, group_at(block, address, is_resting), threads);
}

/* Updates what depends on the running threads, of which there is at least one. */
static void measure(ptx_block *block) {
    uint32_t others = 0, warps = 0;
    for (uint32_t warp = 0; warp < block->warps; warp++) {
        others |= block->live.warps[warp] ^ block->active.warps[warp];
        warps |= (uint32_t)(block->active.warps[warp] != 0) << warp;
    }
    block->is_whole = !others;
    block->first = (uint32_t)__builtin_ctz(warps);
    block->end = PTX_MAX_WARPS - (uint32_t)__builtin_clz(warps);
}

bool hri_ptx_pick_group(ptx_block *block) {
    if (block->earliest == UINT32_MAX) return false;
    ptx_group *chosen = block->is_stirred ? hri_ptx_pick_solo(block) : NULL;
    block->address = chosen ? chosen->address : block->earliest;
    block->earliest = UINT32_MAX;
    for (uint32_t i = 0; i < block->group_count; i++) {
        ptx_group *group = &block->groups[i];
        if (group->is_resting || group == chosen) continue;
        if (!chosen && group->address == block->address)
            chosen = group;
        else if (group->address < block->earliest)
            block->earliest = group->address;
    }
    if (!chosen) return false;
    block->active = chosen->threads;
    const ptx_group *last = &block->groups[--block->group_count];
    if (chosen != last) *chosen = *last;
    block->is_running = true;
    measure(block);
    return true;
}

/* Every group is resting when this is called. */
bool hri_ptx_wake_resting(ptx_block *block) {
    for (uint32_t i = 0; i < block->group_count; i++) {
        ptx_group *group = &block->groups[i];
        group->is_resting = false;
        if (group->address < block->earliest) block->earliest = group->address;
    }
    return block->group_count;
}

void hri_ptx_suspend(ptx_block *block, uint32_t address, bool is_resting) {
    enqueue(block, address, &block->active, is_resting);
    block->is_running = false;
}

static bool should_rest(ptx_block *block) {
    const bool has_polled = block->has_polled;
    block->has_polled = false;
    block->laps += has_polled ? POLL_WEIGHT : 1;
    if (block->laps < LAPS_BEFORE_RESTING && !(has_polled && block->is_contended)) return false;
    block->laps = 0;
    block->is_contended = has_polled && !block->is_whole;
    return true;
}

static bool go(ptx_block *block, const ptx_instruction *from, uint32_t address) {
    if (&block->code[address] <= from && should_rest(block))
        hri_ptx_suspend(block, address, true);
    else if (address >= block->earliest)
        hri_ptx_suspend(block, address, false);
    else
        block->address = address;
    return true;
}

bool hri_ptx_run_jump(ptx_block *block, const ptx_instruction *at) {
    return go(block, at, at->next);
}

bool hri_ptx_run_branch(ptx_block *block, const ptx_instruction *at) {
    const ptx_register *predicate = ptx_source(block, at, 0);
    const uint32_t first = block->first, end = block->end;
    uint32_t truths[PTX_MAX_WARPS], any_taken = 0, any_not = 0;
    block->lanes->test(truths, predicate, first, predicate->step ? end : first + 1);
    if (!predicate->step && truths[first] + 1 <= 1)
        return go(block, at, truths[first] ? at->target : at->next);
    for (uint32_t warp = first; warp < end; warp++) {
        if (!predicate->step) truths[warp] = truths[first];
        any_taken |= block->active.warps[warp] & truths[warp];
        any_not |= block->active.warps[warp] & ~truths[warp];
    }
    if (!any_taken || !any_not) return go(block, at, any_taken ? at->target : at->next);

    const bool target_is_first = at->target < at->next;
    ptx_threads later = {{0}};
    for (uint32_t warp = first; warp < end; warp++) {
        later.warps[warp] =
            block->active.warps[warp] & (target_is_first ? ~truths[warp] : truths[warp]);
        block->active.warps[warp] &= ~later.warps[warp];
    }
    enqueue(block, target_is_first ? at->next : at->target, &later, false);
    measure(block);
    return go(block, at, target_is_first ? at->target : at->next);
}

/* Where a thread goes from a call or a return; or UINT32_MAX if no function is there. */
static uint32_t destination(const ptx_block *block, const ptx_instruction *at, uint64_t value) {
    const hri_ptx_kernel *kernel = block->run->kernel;
    if (at->kind == PTX_RETURN) return (uint32_t)value;
    const uint64_t symbol = value - PTX_FUNCTION_WINDOW;
    const uintptr_t *start = symbol < kernel->module->symbols.count
                                 ? hri_map_find(&kernel->entries, PTX_KEY(kernel->module, symbol))
                                 : NULL;
    return start ? (uint32_t)*start : UINT32_MAX;
}

static bool is_one_number(const ptx_block *block, const ptx_instruction *at) {
    const ptx_register *targets = ptx_source(block, at, 0);
    const u64 *lanes = ptx_warp_of(targets, 0);
    u64 differences = targets->step;
    for (size_t i = 1; !targets->step && i < PTX_WARP; i++)
        differences |= lanes[i] ^ lanes[0];
    return !differences;
}

bool hri_ptx_run_return(ptx_block *block, const ptx_instruction *at) {
    const ptx_register *targets = ptx_source(block, at, 0);
    const bool is_uniform = is_one_number(block, at);
    ptx_threads *group = NULL;
    uint32_t group_address = UINT32_MAX;
    PTX_EACH_THREAD (block, thread) {
        const uint64_t value = ptx_get(targets, thread);
        const uint32_t address = destination(block, at, value);
        if (address == UINT32_MAX)
            return hri_ptx_fault(block, at, thread,
                                 "call through the pointer 0x%llx, which is not a device function "
                                 "of this module",
                                 (unsigned long long)value);
        if (is_uniform && address < block->earliest) {
            block->address = address;
            return true;
        }
        if (!group || address != group_address) group = group_at(block, address, false);
        group_address = address;
        group->warps[thread / PTX_WARP] |= 1u << thread % PTX_WARP;
    }
    block->is_running = false;
    return true;
}

bool hri_ptx_run_call(ptx_block *block, const ptx_instruction *at) {
    hri_ptx_broadcast(block, at, at->next);
    return hri_ptx_run_return(block, at);
}

bool hri_ptx_run_sleep(ptx_block *block, const ptx_instruction *at) {
    /* PTX allows any time from none to twice what was asked, and at most a millisecond. */
    const uint64_t asked = ptx_get(ptx_source(block, at, 0), ptx_first_thread(block));
    if (asked >= HRI_MICROSECOND && !block->wake_time)
        block->wake_time = hri_deadline(asked < HRI_MILLISECOND ? asked : HRI_MILLISECOND);
    hri_ptx_suspend(block, at->next, true);
    return true;
}

bool hri_ptx_run_exit(ptx_block *block, const ptx_instruction *at) {
    (void)at;
    retire(block, &block->active);
    block->is_running = false;
    return true;
}

void hri_ptx_wait(ptx_block *block, const ptx_instruction *at, ptx_threads *waiting) {
    PTX_EACH_THREAD (block, thread)
        block->waiters[thread].at = at;
    add_threads(block, waiting, &block->active);
    block->is_running = false;
}

void hri_ptx_release(ptx_block *block, ptx_threads *waiting, uint32_t warp, uint32_t lanes) {
    const ptx_instruction *from = NULL;
    ptx_threads *group = NULL;
    waiting->warps[warp] &= ~lanes;
    PTX_EACH_LANE (lanes, 0, lane) {
        const ptx_instruction *at = block->waiters[warp * PTX_WARP + lane].at;
        if (!group || at != from) group = group_at(block, at->next, false);
        from = at;
        group->warps[warp] |= 1u << lane;
    }
}

/* Barriers over a block and over a grid. A thread that has exited is not waited for. */
#include "backend/cpu/ptx/run/checks.h"
#include <string.h>

#define UNREACHABLE "a barrier that not all threads can reach: "

static uint64_t reduction(const ptx_barrier *barrier, const ptx_instruction *at) {
    if (at->mode == PTX_BARRIER_COUNT) return barrier->trues;
    return at->mode == PTX_BARRIER_ALL ? !barrier->falses : barrier->trues != 0;
}

static void count_votes(ptx_block *block, const ptx_instruction *at, ptx_barrier *barrier,
                        uint32_t first, uint32_t end) {
    uint32_t truths[PTX_MAX_WARPS];
    block->lanes->test(truths, ptx_source(block, at, 2), first, end);
    for (uint32_t warp = first; warp < end; warp++) {
        barrier->trues += (uint32_t)__builtin_popcount(block->active.warps[warp] & truths[warp]);
        barrier->falses += (uint32_t)__builtin_popcount(block->active.warps[warp] & ~truths[warp]);
    }
}

/* The warps that have all of their threads there, if they are enough to open the barrier; or 0.
 * Each such warp counts in full. */
static uint32_t opening_warps(const ptx_block *block, const ptx_barrier *barrier) {
    uint32_t complete = 0, missing = 0, live = 0;
    for (uint32_t warp = 0; warp < block->warps; warp++) {
        const uint32_t absent = block->live.warps[warp] & ~barrier->arrived.warps[warp];
        if (barrier->arrived.warps[warp] && !absent) complete |= 1u << warp;
        missing |= absent;
        live += block->live.warps[warp] != 0;
    }
    if (!barrier->expected) return missing ? 0 : complete;
    const bool is_enough = (uint32_t)__builtin_popcount(complete) * PTX_WARP >= barrier->expected;
    return is_enough || (!missing && live < block->warps) ? complete : 0;
}

static void settle(ptx_block *block, uint32_t number) {
    ptx_barrier *barrier = &block->barriers[number];
    const uint32_t opening = opening_warps(block, barrier);
    if (!opening) return;
    uint32_t waited = 0, left = 0;
    PTX_EACH_LANE (opening, 0, warp) {
        const uint32_t lanes = barrier->waiting.warps[warp];
        PTX_EACH_LANE (lanes, warp * PTX_WARP, thread) {
            const ptx_instruction *at = block->waiters[thread].at;
            if (at->result)
                ptx_set(hri_ptx_open(block, at->result, PTX_NO_ORIGIN), thread,
                        reduction(barrier, at));
        }
        hri_ptx_release(block, &barrier->waiting, warp, lanes);
        barrier->arrived.warps[warp] = 0;
        waited |= (uint32_t)(lanes != 0) << warp;
    }
    if (block->races && barrier->expected) hri_ptx_order_warps(block, opening, waited);
    if (block->races && !barrier->expected) hri_ptx_order_block(block);
    if (block->is_stirred) hri_ptx_stir(block);
    if (block->watched == barrier->aligned) block->watched = NULL;
    barrier->aligned = NULL;
    barrier->trues = barrier->falses = 0;
    for (uint32_t warp = 0; warp < block->warps; warp++)
        left |= barrier->arrived.warps[warp];
    if (!left) block->barriers_in_use &= ~(1u << number);
}

void hri_ptx_settle_barriers(ptx_block *block) {
    PTX_EACH_LANE (block->barriers_in_use, 0, number)
        settle(block, number);
}

static uint32_t first_of(const ptx_block *block, const ptx_threads *threads) {
    for (uint32_t warp = 0; warp < block->warps; warp++)
        if (threads->warps[warp])
            return warp * PTX_WARP + (uint32_t)__builtin_ctz(threads->warps[warp]);
    return UINT32_MAX;
}

static bool arrive(ptx_block *block, const ptx_instruction *at, uint32_t warp, uint32_t number) {
    const uint32_t lanes = block->active.warps[warp];
    const uint32_t thread = warp * PTX_WARP + (uint32_t)__builtin_ctz(lanes);
    ptx_barrier *barrier = &block->barriers[number];
    if (at->is_aligned && barrier->aligned && barrier->aligned != at) {
        const uint32_t other = first_of(block, &barrier->waiting);
        return hri_ptx_fault(block, at, thread, UNREACHABLE "thread %s waits at another one%s",
                             hri_ptx_name_thread(block, other).text,
                             hri_ptx_name_place(block, barrier->aligned, other).text);
    }
    if (at->is_aligned && at->mode != PTX_BARRIER_ARRIVE) barrier->aligned = at;
    block->barriers_in_use |= 1u << number;
    barrier->expected = (uint32_t)ptx_get(ptx_source(block, at, 1), thread);
    barrier->arrived.warps[warp] |= lanes;
    if (at->mode != PTX_BARRIER_ARRIVE) barrier->waiting.warps[warp] |= lanes;
    if (at->result) count_votes(block, at, barrier, warp, warp + 1);
    if (barrier->expected) settle(block, number);
    return true;
}

/* All the threads are here together, as they nearly always are. */
static bool pass(ptx_block *block, const ptx_instruction *at) {
    if (at->result) {
        ptx_barrier votes = {0};
        count_votes(block, at, &votes, block->first, block->end);
        hri_ptx_broadcast(block, at, reduction(&votes, at));
    }
    if (block->races) hri_ptx_order_block(block);
    if (block->is_stirred) hri_ptx_stir(block);
    return hri_ptx_run_jump(block, at);
}

bool hri_ptx_run_barrier(ptx_block *block, const ptx_instruction *at) {
    const ptx_register *numbers = ptx_source(block, at, 0);
    if (block->is_whole && !block->barriers_in_use && !at->sources[1] && !numbers->step &&
        ptx_get(numbers, ptx_first_thread(block)) < PTX_BARRIERS)
        return pass(block, at);

    ptx_threads waiting = {{0}};
    if (at->mode != PTX_BARRIER_ARRIVE) hri_ptx_wait(block, at, &waiting);
    uint64_t number = 0;
    for (uint32_t warp = block->first; warp < block->end; warp++) {
        if (!block->active.warps[warp]) continue;
        const uint32_t thread =
            warp * PTX_WARP + (uint32_t)__builtin_ctz(block->active.warps[warp]);
        number = ptx_get(numbers, thread);
        if (number >= PTX_BARRIERS && !at->operation)
            return hri_ptx_fault(block, at, thread, "there is no barrier %u: a block has %d",
                                 (unsigned)number, PTX_BARRIERS);
        if (!arrive(block, at, warp, (uint32_t)number)) return false;
    }
    hri_ptx_settle_barriers(block);
    if (block->barriers[number].aligned == at && !block->watched) {
        block->watched = at;
        block->joiners = block->bypassers = (ptx_threads){{0}};
    }
    return at->mode != PTX_BARRIER_ARRIVE || hri_ptx_run_jump(block, at);
}

/* Marks the basic blocks that every path from the watched barrier must go through. `is_join` holds
 * those that some path reaches, until the scan gets to them. */
static void find_joins(ptx_block *block) {
    const size_t count = block->run->kernel->code.count;
    uint32_t farthest = 0;
    bool is_reached = true;
    memset(block->is_join, 0, count);
    block->loop_end = block->watched < &block->code[block->run->kernel->start] ? UINT32_MAX : 0;
    for (size_t i = (size_t)(block->watched - block->code); i < count; i++) {
        const ptx_instruction *at = &block->code[i];
        is_reached |= block->is_join[i];
        block->is_join[i] &= i == farthest;
        for (int k = 0; is_reached && k < ptx_has_next(at->kind) + (at->kind == PTX_BRANCH); k++) {
            const uint32_t to = k ? at->target : at->next;
            if (to > i) block->is_join[to] = true;
            if (to > farthest) farthest = to;
            if (&block->code[to] <= block->watched && i > block->loop_end)
                block->loop_end = (uint32_t)i;
        }
        if (ptx_ends_block(at->kind)) is_reached = false;
    }
    block->mapped = block->watched;
}

/* Code that the compiler has merged from two paths has line 0 or column 0, and does not count. */
static bool uses_memory(const ptx_block *block) {
    for (const ptx_instruction *at = &block->code[block->address]; !ptx_ends_block(at->kind);
         at++) {
        const ptx_location *location = &block->run->kernel->module->locations.items[at->location];
        if (at->size && ((location->at.line && location->at.column) || location->starts_function))
            return true;
    }
    return false;
}

/* A thread may return early while the others go on to a barrier. It may not skip the barrier, join
 * the path that leads on from it, and do work there. */
void hri_ptx_note_bypass(ptx_block *block) {
    if (block->mapped != block->watched) find_joins(block);
    /* A warp that is out of step may still be in the last turn of a loop. */
    if (block->is_stirred && block->address <= block->loop_end) return;
    const bool does_work = uses_memory(block);
    for (uint32_t warp = block->first; warp < block->end; warp++) {
        const uint32_t active = block->active.warps[warp];
        if (block->is_join[block->address]) block->joiners.warps[warp] |= active;
        if (does_work) block->bypassers.warps[warp] |= active & block->joiners.warps[warp];
    }
}

void hri_ptx_check_exit(ptx_block *block, const ptx_threads *leaving) {
    ptx_threads guilty = {{0}};
    for (uint32_t warp = 0; warp < block->warps; warp++)
        guilty.warps[warp] = leaving->warps[warp] & block->bypassers.warps[warp];
    const uint32_t thread = first_of(block, &guilty);
    if (thread != UINT32_MAX)
        hri_ptx_fault(block, block->watched, thread,
                      UNREACHABLE "this thread went around it, while others wait there");
}

void hri_ptx_report_deadlock(ptx_block *block) {
    const uint32_t thread = first_of(block, &block->live);
    const ptx_instruction *at = block->waiters[thread].at;
    uint32_t other = thread;
    for (uint32_t warp = block->warps; warp--;)
        PTX_EACH_LANE (block->live.warps[warp], warp * PTX_WARP, each)
            if (block->waiters[each].at != at && (other == thread || each < other)) other = each;

    const char *what = at->kind == PTX_COLLECTIVE
                           ? "a warp operation that not all threads of its mask can reach: "
                           : UNREACHABLE;
    if (other == thread)
        hri_ptx_fault(block, at, thread, "%sno other thread is left to come", what);
    else
        hri_ptx_fault(block, at, thread, "%sthread %s waits elsewhere%s", what,
                      hri_ptx_name_thread(block, other).text,
                      hri_ptx_name_place(block, block->waiters[other].at, other).text);
}

bool hri_ptx_run_grid_barrier(ptx_block *block, const ptx_instruction *at) {
    if (!block->run->launch->is_cooperative)
        return hri_ptx_fault(block, at, ptx_first_thread(block),
                             "the kernel synchronises its grid, which needs a cooperative launch");
    hri_ptx_wait(block, at, &block->at_grid_barrier);
    return true;
}

/* Adds one to `counter`, and returns the phase that the barrier will have when it next opens. */
static uint64_t count_block(ptx_run *run, uint64_t *counter) {
    pthread_mutex_lock(&run->lock);
    const uint64_t phase = atomic_load(&run->grid_phase) + 1;
    ++*counter;
    if (run->at_grid_barrier + run->finished == run->blocks) {
        run->at_grid_barrier = 0;
        atomic_store(&run->grid_phase, phase);
    }
    pthread_mutex_unlock(&run->lock);
    return phase;
}

void hri_ptx_leave_grid(ptx_run *run) {
    count_block(run, &run->finished);
}

bool hri_ptx_settle_grid_barrier(ptx_block *block) {
    ptx_run *run = block->run;
    if (memcmp(&block->live, &block->at_grid_barrier, sizeof block->live) != 0) return false;
    if (!block->awaited_phase) block->awaited_phase = count_block(run, &run->at_grid_barrier);
    if (atomic_load(&run->grid_phase) < block->awaited_phase) return true;
    block->awaited_phase = 0;
    for (uint32_t warp = 0; warp < block->warps; warp++)
        hri_ptx_release(block, &block->at_grid_barrier, warp, block->live.warps[warp]);
    if (block->races) hri_ptx_order_block(block);
    return true;
}

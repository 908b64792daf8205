/* mbarriers and the cluster's barrier. A thread waits for either by testing it in a loop, and gives
 * way at each test that fails. */
#include <string.h>

#include "backend/cpu/ptx/run/async.h"
#include "base/os.h"

#define PATIENCE HRI_SECOND

typedef struct mbarrier {
    uint64_t pending : PTX_COUNT_BITS, expected : PTX_COUNT_BITS;
    int64_t bytes : PTX_BYTES_BITS;
    uint64_t phase : 1, is_ready : 1;
} mbarrier;

_Static_assert(sizeof(mbarrier) == 8 && 2 * PTX_COUNT_BITS + PTX_BYTES_BITS == PTX_PHASE_BIT,
               "its layout");

enum { MOST_COUNT = (1 << PTX_COUNT_BITS) - 1 };

char *hri_ptx_find_mbarrier(ptx_block *block, const ptx_instruction *at, uint32_t thread,
                            int source, const ptx_block *owner) {
    const ptx_register *addresses = ptx_source(block, at, source);
    const ptx_access access = {
        at, thread, ptx_origin(addresses, thread), ptx_get(addresses, thread), 8, 8, PTX_UPDATE};
    char *memory = hri_ptx_reach(block, &access);
    if (!memory) return NULL;
    if (owner && ptx_is_shared(access.address))
        memory = ptx_shared_memory(owner, (uint32_t)ptx_with_rank(access.address, 0));
    const bool makes = at->kind == PTX_MBARRIER && at->mode == PTX_MBARRIER_INIT;
    if (ptx_is_shared(access.address) && (makes || ((mbarrier *)memory)->is_ready)) return memory;
    hri_ptx_fault(block, at, thread,
                  "%s is no mbarrier: it must lie in shared memory, and a barrier "
                  "must come between its mbarrier.init and any other use",
                  hri_ptx_name_target(block, &access).text);
    return NULL;
}

bool hri_ptx_change_mbarrier(ptx_block *block, const ptx_instruction *at, uint32_t thread,
                             char *memory, int64_t arrivals, int64_t bytes) {
    mbarrier *self = (mbarrier *)memory;
    const int64_t pending = (int64_t)self->pending - arrivals;
    bytes += self->bytes;
    if (pending < 0 || pending > MOST_COUNT)
        return hri_ptx_fault(
            block, at, thread,
            "an mbarrier gets more arrivals in a phase than the %u that it expects",
            (unsigned)self->expected);
    if (llabs(bytes) > MOST_COUNT)
        return hri_ptx_fault(block, at, thread,
                             "an mbarrier's count of bytes comes to %lld, and the limit is %d",
                             (long long)bytes, MOST_COUNT);
    const bool completes = !pending && !bytes;
    self->pending = completes ? self->expected : (uint64_t)pending & MOST_COUNT;
    self->bytes = (int32_t)bytes;
    self->phase ^= completes;
    block->peers[0]->changes++;
    return true;
}

static bool change(ptx_block *block, const ptx_instruction *at, uint32_t thread, char *memory) {
    mbarrier *self = (mbarrier *)memory;
    const int64_t count = (int64_t)ptx_get(ptx_source(block, at, 1), thread);
    const int64_t bytes = (int64_t)ptx_get(ptx_source(block, at, 2), thread);
    switch (at->mode) {
    case PTX_MBARRIER_INIT:
        if (!count || count > MOST_COUNT)
            return hri_ptx_fault(block, at, thread,
                                 "an mbarrier expects 1 to %d arrivals, not %lld", MOST_COUNT,
                                 (long long)count);
        *self = (mbarrier){count & MOST_COUNT, count & MOST_COUNT, 0, 0, 1};
        return true;
    case PTX_MBARRIER_INVALIDATE: *self = (mbarrier){0}; return true;
    case PTX_MBARRIER_EXPECT: return hri_ptx_change_mbarrier(block, at, thread, memory, 0, bytes);
    case PTX_MBARRIER_COMPLETE:
        return hri_ptx_change_mbarrier(block, at, thread, memory, 0, -bytes);
    case PTX_MBARRIER_AFTER_COPIES:
        return hri_ptx_change_mbarrier(block, at, thread, memory, -count, 0) &&
               hri_ptx_add_bulk(
                   block, &(ptx_bulk){at, thread, block->commits[thread], .mbarrier = memory});
    case PTX_MBARRIER_DROP: self->expected = (self->expected - (uint64_t)count) & MOST_COUNT; break;
    default: break;
    }
    return hri_ptx_change_mbarrier(block, at, thread, memory, count, bytes);
}

bool hri_ptx_run_mbarrier(ptx_block *block, const ptx_instruction *at) {
    if (block->races) hri_ptx_note_fence(block);
    if (at->result) hri_ptx_open_result(block, at);
    PTX_EACH_THREAD (block, thread) {
        char *memory = hri_ptx_find_mbarrier(block, at, thread, 0, NULL);
        if (!memory) return false;
        if (at->result) ptx_set(&block->registers[at->result], thread, hri_ptx_peek(memory, 8));
        if (!change(block, at, thread, memory)) return false;
    }
    return true;
}

bool hri_ptx_run_cluster_arrive(ptx_block *block, const ptx_instruction *at) {
    (void)at;
    if (block->races) hri_ptx_note_fence(block);
    for (uint32_t warp = block->first; warp < block->end; warp++)
        block->at_cluster_barrier.warps[warp] |= block->active.warps[warp];
    block->peers[0]->changes++;
    return true;
}

/* A thread that has exited is not waited for. */
static void settle_cluster_barrier(const ptx_block *block) {
    uint32_t missing = 0, arrived = 0;
    for (uint32_t rank = 0; rank < block->run->cluster_size; rank++)
        for (uint32_t warp = 0; warp < block->warps; warp++) {
            const ptx_block *peer = block->peers[rank];
            missing |= peer->live.warps[warp] & ~peer->at_cluster_barrier.warps[warp];
            arrived |= peer->at_cluster_barrier.warps[warp];
        }
    for (uint32_t rank = 0; arrived && !missing && rank < block->run->cluster_size; rank++) {
        ptx_block *peer = block->peers[rank];
        peer->past_cluster_barrier = peer->at_cluster_barrier;
        peer->at_cluster_barrier = (ptx_threads){{0}};
        if (peer->races) hri_ptx_order_block(peer);
    }
}

/* The copies that an mbarrier counts land only once a test would fail without them. */
static bool test_mbarrier(ptx_block *block, const ptx_instruction *at, uint32_t warp,
                          uint32_t *passed) {
    const ptx_register *addresses = ptx_source(block, at, 0), *phases = ptx_source(block, at, 1);
    const char *memory = NULL;
    uint64_t address = 0;
    PTX_EACH_LANE (block->active.warps[warp], warp * PTX_WARP, thread) {
        const uint64_t phase = ptx_get(phases, thread) & 1;
        if (!memory || address != ptx_get(addresses, thread)) {
            address = ptx_get(addresses, thread);
            memory = hri_ptx_find_mbarrier(block, at, thread, 0, NULL);
            if (!memory || (((mbarrier *)memory)->phase == phase &&
                            !hri_ptx_land_bulks(block, memory, thread)))
                return false;
        }
        *passed |= (uint32_t)(((mbarrier *)memory)->phase != phase) << thread % PTX_WARP;
        if (!(*passed >> thread % PTX_WARP & 1)) block->awaited = memory;
    }
    return true;
}

bool hri_ptx_run_test_phase(ptx_block *block, const ptx_instruction *at) {
    const bool is_cluster = at->mode == PTX_PHASE_OF_CLUSTER;
    ptx_threads passed = {{0}}, failed = {{0}};
    uint32_t any_passed = 0, any_failed = 0;
    if (is_cluster) settle_cluster_barrier(block);
    for (uint32_t warp = block->first; warp < block->end; warp++) {
        if (is_cluster) {
            passed.warps[warp] =
                block->active.warps[warp] & block->past_cluster_barrier.warps[warp];
            block->past_cluster_barrier.warps[warp] &= ~passed.warps[warp];
        } else if (!test_mbarrier(block, at, warp, &passed.warps[warp])) {
            return false;
        }
        failed.warps[warp] = block->active.warps[warp] & ~passed.warps[warp];
        block->sleepers.warps[warp] =
            (block->sleepers.warps[warp] & ~passed.warps[warp]) | failed.warps[warp];
        any_passed |= passed.warps[warp];
        any_failed |= failed.warps[warp];
    }
    const ptx_register *result = hri_ptx_open_result(block, at);
    PTX_EACH_THREAD (block, thread)
        ptx_set(result, thread, passed.warps[thread / PTX_WARP] >> thread % PTX_WARP & 1);
    if (any_passed && block->races) hri_ptx_note_acquire(block, &passed);
    if (!any_failed) return hri_ptx_run_jump(block, at);
    block->sleeping_at = at;
    for (uint32_t warp = block->end; warp-- > block->first;)
        if (failed.warps[warp])
            block->sleeper = warp * PTX_WARP + (uint32_t)__builtin_ctz(failed.warps[warp]);
    if (is_cluster) block->awaited = NULL;
    block->active = failed;
    hri_ptx_suspend(block, at->next, true);
    block->active = passed;
    if (any_passed) hri_ptx_suspend(block, at->next, false);
    return true;
}

/* A block is stuck if each thread that can run has failed a test since the last stall. */
void hri_ptx_note_stall(ptx_block *block) {
    uint32_t others = 0, sleepers = 0;
    for (uint32_t warp = 0; warp < block->warps; warp++) {
        for (uint32_t i = 0; i < block->group_count; i++)
            others |= block->groups[i].threads.warps[warp] & ~block->sleepers.warps[warp];
        sleepers |= block->sleepers.warps[warp];
        block->sleepers.warps[warp] = 0;
    }
    block->is_stuck = sleepers && !others;
}

/* A kernel may give up on a wait after a while, so it is given some time to. */
bool hri_ptx_check_standstill(ptx_block *first) {
    ptx_block *stuck = NULL;
    bool are_all_stuck = true;
    for (uint32_t rank = first->run->cluster_size; rank--;) {
        ptx_block *each = first->peers[rank];
        are_all_stuck &= each->has_ended || each->is_stuck;
        if (!each->has_ended && (!stuck || each->awaited || !stuck->awaited)) stuck = each;
    }
    if (!are_all_stuck || !stuck || first->standstill.changes != first->changes ||
        !first->standstill.since) {
        first->standstill.changes = first->changes;
        first->standstill.since = are_all_stuck ? hri_now() : 0;
        return true;
    }
    if (hri_now() - first->standstill.since < PATIENCE) return true;
    const mbarrier *awaited = (const mbarrier *)stuck->awaited;
    if (!awaited)
        return hri_ptx_fault(
            stuck, stuck->sleeping_at, stuck->sleeper,
            "a barrier that can never complete: not all of the cluster's threads arrive at it");
    return hri_ptx_fault(
        stuck, stuck->sleeping_at, stuck->sleeper,
        "a barrier that can never complete: every thread waits, and the mbarrier is in a "
        "phase of parity %u that lacks %u of its %u arrivals, and %lld bytes",
        (unsigned)awaited->phase, (unsigned)awaited->pending, (unsigned)awaited->expected,
        (long long)awaited->bytes);
}

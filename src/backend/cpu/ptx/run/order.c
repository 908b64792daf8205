/* What orders one thread's access before another's. */
#include <string.h>

#include "backend/cpu/ptx/run/checks.h"

void hri_ptx_order_block(ptx_block *block) {
    block->races->last_barrier = ++block->races->now;
}

void hri_ptx_reset_races(ptx_block *block) {
    ptx_releases *releases = hri_ptx_releases_of(block->run->shadow, (uint32_t)block->number);
    hri_ptx_order_block(block);
    block->races->block_start = block->races->now;
    block->races->has_polled = false;
    if (!releases) return;
    releases->block = (uint32_t)block->number;
    releases->fence = releases->signal = 0;
}

/* Those who `learn` come to know all that any of those who `tell` knows, and that it is now. */
static void share(uint64_t known[][PTX_WARP], uint32_t tell, uint32_t learn, uint64_t now) {
    uint64_t joined[PTX_WARP] = {0};
    PTX_EACH_LANE (tell, 0, teller) {
        for (uint32_t i = 0; tell != UINT32_MAX && i < PTX_WARP; i++)
            if (known[teller][i] > joined[i]) joined[i] = known[teller][i];
        joined[teller] = now;
    }
    PTX_EACH_LANE (learn, 0, learner)
        memcpy(known[learner], joined, sizeof joined);
}

void hri_ptx_order_lanes(ptx_block *block, uint32_t warp, uint32_t lanes) {
    ptx_races *races = block->races;
    /* Lanes that have exited are no longer in a mask, but what they did is over. */
    const uint32_t tellers = lanes | ~block->live.warps[warp];
    if (tellers == UINT32_MAX)
        races->last_warp_sync[warp] = ++races->now;
    else
        share(&races->by_lane[(size_t)warp * PTX_WARP], tellers, lanes, ++races->now);
}

void hri_ptx_order_warps(ptx_block *block, uint32_t arrived, uint32_t waited) {
    share(block->races->by_warp, arrived, waited, ++block->races->now);
}

static void stamp(ptx_block *block, uint64_t *times) {
    block->races->now++;
    for (uint32_t warp = block->first; warp < block->end; warp++)
        if (block->active.warps[warp]) times[warp] = block->races->now;
}

static ptx_releases *own_releases(const ptx_block *block) {
    ptx_releases *releases = hri_ptx_releases_of(block->run->shadow, (uint32_t)block->number);
    return releases && releases->block == (uint32_t)block->number ? releases : NULL;
}

void hri_ptx_note_fence(ptx_block *block) {
    ptx_releases *releases = own_releases(block);
    stamp(block, block->races->last_fence);
    if (releases) releases->fence = block->races->now;
}

void hri_ptx_note_signal(ptx_block *block) {
    ptx_releases *releases = own_releases(block);
    if (releases) releases->signal = ++block->races->now;
}

void hri_ptx_note_poll(ptx_block *block, const ptx_instruction *at) {
    block->poll = at;
    block->poller = ptx_first_thread(block);
    block->polled = hri_ptx_access_of(block, at, block->poller).address;
    block->has_polled = true;
    if (!block->races) return;
    stamp(block, block->races->last_poll);
    block->races->has_polled = true;
}

/* A read needs no fence, as its value has arrived before anything that depends on it is sent. */
static bool is_released(const ptx_block *block, const ptx_touch *earlier) {
    const bool is_read = block->code[earlier->at].kind == PTX_LOAD;
    const ptx_releases *theirs = hri_ptx_releases_of(block->run->shadow, earlier->block);
    if (!theirs || !block->races->has_polled) return false;
    return theirs->fence > earlier->time || (is_read && theirs->signal > earlier->time) ||
           theirs->block != earlier->block;
}

/* Locks and flags are given the benefit of the doubt: a fence on the one side, and then a volatile
 * or atomic read on the other, order them. */
bool hri_ptx_is_ordered(const ptx_block *block, const ptx_touch *earlier, const ptx_touch *later) {
    if (earlier->block != later->block)
        return earlier->grid_phase != later->grid_phase || is_released(block, earlier);
    const ptx_races *races = block->races;
    const uint32_t from = earlier->thread / PTX_WARP, to = later->thread / PTX_WARP;
    const uint64_t time = earlier->time;
    if (time < races->last_barrier || earlier->thread == later->thread) return true;
    if (from == to && (time < races->last_warp_sync[to] ||
                       time < races->by_lane[later->thread][earlier->thread % PTX_WARP]))
        return true;
    return time < races->by_warp[to][from] ||
           (time < races->last_fence[from] && time < races->last_poll[to]);
}

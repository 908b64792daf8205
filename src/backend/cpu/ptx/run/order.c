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
    if (block->races->claims)
        memset(block->races->claims, 0, (block->run->shared_size / 16 + 1) * sizeof(ptx_claim));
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

/* What one of the warps has acquired, they all have. */
void hri_ptx_order_warps(ptx_block *block, uint32_t arrived, uint32_t waited) {
    ptx_races *races = block->races;
    uint64_t last_poll = 0;
    share(races->by_warp, arrived, waited, ++races->now);
    PTX_EACH_LANE (arrived, 0, warp)
        if (races->last_poll[warp] > last_poll) last_poll = races->last_poll[warp];
    PTX_EACH_LANE (waited, 0, warp)
        races->last_poll[warp] = last_poll;
}

/* A warp also releases what it has seen of others through a barrier. */
void hri_ptx_note_release(ptx_block *block, uint32_t thread) {
    ptx_races *races = block->races;
    const uint64_t *seen = races->by_warp[thread / PTX_WARP];
    for (uint32_t warp = 0; warp < block->warps; warp++)
        if (seen[warp] > races->last_fence[warp]) races->last_fence[warp] = seen[warp];
    races->last_fence[thread / PTX_WARP] = ++races->now;
}

void hri_ptx_note_acquire(ptx_block *block, const ptx_threads *threads) {
    block->races->now++;
    block->races->has_polled = true;
    for (uint32_t warp = block->first; warp < block->end; warp++)
        if (threads->warps[warp]) block->races->last_poll[warp] = block->races->now;
}

static ptx_releases *own_releases(const ptx_block *block) {
    ptx_releases *releases = hri_ptx_releases_of(block->run->shadow, (uint32_t)block->number);
    return releases && releases->block == (uint32_t)block->number ? releases : NULL;
}

void hri_ptx_note_fence(ptx_block *block) {
    ptx_releases *releases = own_releases(block);
    for (uint32_t warp = block->first; warp < block->end; warp++)
        if (block->active.warps[warp]) hri_ptx_note_release(block, warp * PTX_WARP);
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
    if (block->races) hri_ptx_note_acquire(block, &block->active);
}

/* A read needs no fence, as its value has arrived before anything that depends on it is sent. */
static bool is_released(const ptx_block *block, const ptx_touch *earlier) {
    const bool is_read = ptx_only_reads(&block->code[earlier->at]);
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

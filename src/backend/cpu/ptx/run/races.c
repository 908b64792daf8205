/* Races on shared memory, and reads of what nothing wrote. Each byte remembers its last write and
 * two of the reads since. Time advances whenever threads synchronise, and tables say up to what
 * time one thread's accesses are ordered before another's. */
#include <string.h>

#include "backend/cpu/ptx/run/block.h"

typedef struct touch {
    uint64_t time : 52; /* 0 if there was none */
    uint64_t thread : 10;
    uint64_t is_strong : 1;
    const ptx_instruction *at;
} touch;

typedef struct byte_history {
    touch write, reads[2];
} byte_history;

/* Times only grow, so a new block has nothing to clear. */
struct ptx_races {
    uint64_t now, block_start, last_barrier;
    uint64_t by_warp[PTX_MAX_WARPS][PTX_MAX_WARPS];
    uint64_t by_lane[PTX_MAX_THREADS][PTX_WARP];
    uint64_t last_fence[PTX_MAX_THREADS], last_poll[PTX_MAX_THREADS];
    byte_history bytes[];
};

ptx_races *hri_ptx_new_races(const ptx_run *run) {
    return hri_alloc(1, sizeof(ptx_races) + run->shared_size * sizeof(byte_history));
}

void hri_ptx_order_block(ptx_block *block) {
    block->races->last_barrier = ++block->races->now;
}

void hri_ptx_reset_races(ptx_block *block) {
    hri_ptx_order_block(block);
    block->races->block_start = block->races->now;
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
    /* Lanes that have exited are no longer in a mask, but what they did is over. */
    const uint32_t exited = ~block->live.warps[warp];
    share(&block->races->by_lane[(size_t)warp * PTX_WARP], lanes | exited, lanes,
          ++block->races->now);
}

void hri_ptx_order_warps(ptx_block *block, uint32_t arrived, uint32_t waited) {
    share(block->races->by_warp, arrived, waited, ++block->races->now);
}

static void stamp(ptx_block *block, uint64_t *times) {
    block->races->now++;
    PTX_EACH_THREAD (block, thread)
        times[thread] = block->races->now;
}

void hri_ptx_note_fence(ptx_block *block) {
    stamp(block, block->races->last_fence);
}

void hri_ptx_note_poll(ptx_block *block, const ptx_instruction *at) {
    block->poll = at;
    block->poller = ptx_first_thread(block);
    block->polled = hri_ptx_access_of(block, at, block->poller).address;
    block->has_polled = true;
    if (block->races) stamp(block, block->races->last_poll);
}

/* Locks and flags are given the benefit of the doubt: a fence by the one thread, and then a
 * volatile or atomic read by the other, order them. */
static bool conflicts(const ptx_races *races, const touch *earlier, const touch *later) {
    const uint32_t from = earlier->thread, to = later->thread;
    const uint64_t time = earlier->time;
    if (time < races->last_barrier || from == to || (earlier->is_strong && later->is_strong))
        return false;
    if (from / PTX_WARP == to / PTX_WARP && time < races->by_lane[to][from % PTX_WARP])
        return false;
    if (time < races->by_warp[to / PTX_WARP][from / PTX_WARP]) return false;
    return time >= races->last_fence[from] || time >= races->last_poll[to];
}

static ptx_phrase name_byte(ptx_block *block, const ptx_access *access) {
    ptx_region region;
    hri_ptx_find_region(block, access, &region);
    return hri_ptx_name_address(block, access->address, &region);
}

static bool report(ptx_block *block, const ptx_access *access, const touch *earlier,
                   const char *did) {
    const bool is_same_warp = earlier->thread / PTX_WARP == access->thread / PTX_WARP;
    return hri_ptx_fault(block, access->at, access->thread,
                         "race on shared memory: this thread %s %s, which thread %s %s%s, with no "
                         "__syncthreads()%s between",
                         access->verb == PTX_READ ? "reads" : "writes",
                         name_byte(block, access).text,
                         hri_ptx_name_thread(block, earlier->thread).text, did,
                         hri_ptx_name_place(block, earlier->at, earlier->thread).text,
                         is_same_warp ? " or __syncwarp()" : "");
}

/* A vector may take in padding, so one written byte is enough. */
static bool is_written(const ptx_block *block, const ptx_access *access, size_t offset) {
    const ptx_races *races = block->races;
    if (access->at->size && !access->at->span) return true;
    for (size_t i = offset; i < offset + access->alignment && i < block->run->shared_size; i++)
        if (races->bytes[i].write.time >= races->block_start) return true;
    return false;
}

/* CUB reads past the end of its runs on purpose, and then ignores what it got. */
static bool may_read_unwritten(const ptx_block *block, const ptx_instruction *at) {
    const hri_ptx_module *module = block->run->kernel->module;
    return at->kind == PTX_ATOMIC
               ? at->mode == PTX_ATOMIC_EXCHANGE
               : hri_ptx_is_under(module, module->locations.items[at->location].at, "/cccl/cub/");
}

/* Keeps the latest read, and one by another thread: of another warp, if there is one. */
static void remember_read(const ptx_races *races, touch reads[2], touch read) {
    const bool keeps_older = reads[1].time >= races->last_barrier &&
                             reads[1].thread / PTX_WARP != read.thread / PTX_WARP;
    if (reads[0].thread != read.thread && !keeps_older) reads[1] = reads[0];
    reads[0] = read;
}

bool hri_ptx_check_race(ptx_block *block, const ptx_access *access, const char *memory,
                        uint64_t stored) {
    ptx_races *races = block->races;
    const size_t offset = (size_t)(memory - block->shared);
    const touch own = {races->now, access->thread, access->at->is_strong, access->at};
    if (access->verb != PTX_WRITE && !is_written(block, access, offset) &&
        !may_read_unwritten(block, access->at))
        return hri_ptx_fault(block, access->at, access->thread,
                             "read of shared memory that nothing wrote: %s",
                             name_byte(block, access).text);

    /* Storing what is already there changes nothing, as when many threads raise one flag. */
    bool is_harmless = access->verb == PTX_WRITE && memcmp(memory, &stored, access->size) == 0;
    for (size_t i = 0; i < access->size; i++)
        is_harmless &= races->bytes[offset + i].write.time >= races->block_start;
    for (size_t i = 0; i < access->size && !is_harmless; i++) {
        byte_history *history = &races->bytes[offset + i];
        if (conflicts(races, &history->write, &own))
            return report(block, access, &history->write, "wrote");
        if (access->verb == PTX_READ) {
            remember_read(races, history->reads, own);
            continue;
        }
        for (int k = 0; k < 2; k++)
            if (conflicts(races, &history->reads[k], &own))
                return report(block, access, &history->reads[k], "read");
        history->write = own;
    }
    return true;
}

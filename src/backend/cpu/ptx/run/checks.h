/* The checks that run only in a launch that is checked. Each that returns a bool returns false
 * after a fault. */
#ifndef HRI_PTX_CHECKS_H
#define HRI_PTX_CHECKS_H

#include "backend/cpu/ptx/run/block.h"

/* One thread's use of some memory. */
typedef struct ptx_touch {
    uint64_t time : 44; /* by its block's clock; 0 if there was none */
    uint64_t thread : 10;
    uint64_t grid_phase : 7;
    uint64_t is_strong : 1, is_guess : 1;
    uint64_t is_under_way : 1; /* an asynchronous copy that has not arrived */
    uint32_t at, block;
} ptx_touch;

/* The history of one grain of memory: its last write, and two of the reads since. */
typedef struct ptx_cell {
    ptx_touch write, reads[2];
    uint32_t value; /* that the write stored */
} ptx_cell;

/* What bulk copies and products are doing to 16 bytes of shared memory. */
typedef struct ptx_claim {
    const ptx_instruction *writer, *reader;
    uint32_t writers, readers;
} ptx_claim;

/* Shared memory that one of those reads or writes. */
typedef struct ptx_span {
    const ptx_instruction *at;
    uint32_t thread, address, size;
    bool writes;
} ptx_span;

/* A block's clock advances whenever threads synchronise, and tables say up to what time one
 * thread's accesses are ordered before another's. Times only grow, so a new block clears nothing.
 */
struct ptx_races {
    uint64_t now, block_start, last_barrier, last_shared_write;
    uint64_t by_warp[PTX_MAX_WARPS][PTX_MAX_WARPS];
    uint64_t by_lane[PTX_MAX_THREADS][PTX_WARP];
    uint64_t last_fence[PTX_MAX_WARPS], last_poll[PTX_MAX_WARPS], last_warp_sync[PTX_MAX_WARPS];
    bool has_polled;
    ptx_claim *claims; /* if the kernel is asynchronous; they follow the cells */
    ptx_cell shared[];
};

static inline bool ptx_only_reads(const ptx_instruction *at) {
    return at->kind == PTX_LOAD ||
           (at->kind == PTX_MATRIX && (at->mode == PTX_LOAD_FRAGMENT || at->mode == PTX_LOAD_ROWS));
}

/* order.c: what orders one access before another. */
void hri_ptx_reset_races(ptx_block *block);
void hri_ptx_order_lanes(ptx_block *block, uint32_t warp, uint32_t lanes);
void hri_ptx_order_warps(ptx_block *block, uint32_t arrived, uint32_t waited);
void hri_ptx_order_block(ptx_block *block);
void hri_ptx_note_fence(ptx_block *block);
void hri_ptx_note_release(ptx_block *block, uint32_t thread);
void hri_ptx_note_acquire(ptx_block *block, const ptx_threads *threads);
void hri_ptx_note_signal(ptx_block *block);
void hri_ptx_note_poll(ptx_block *block, const ptx_instruction *at); /* in any launch */
bool hri_ptx_is_ordered(const ptx_block *block, const ptx_touch *earlier, const ptx_touch *later);

/* races.c */
bool hri_ptx_begin_checks(ptx_block *block);

/* Comes before a load, a store or an atomic update. It passes over what is out of bounds. */
ptx_handler hri_ptx_watch;
void hri_ptx_note_arrival(ptx_block *block, const ptx_copy *copy);

/* For a row that a matrix instruction reads or writes, and that is in bounds. */
bool hri_ptx_watch_row(ptx_block *block, const ptx_access *access);

/* A span is claimed from its beginning to its end, where a write counts as its thread's. */
bool hri_ptx_begin_span(ptx_block *block, ptx_span span, bool is_own);
void hri_ptx_end_span(ptx_block *block, ptx_span span);

/* shadow.c: the history of global memory, and of each block's fences. */
enum { PTX_SHADOW_PAGE = 1024 };

typedef struct ptx_page {
    uint64_t number;
    struct ptx_page *next;
    atomic_flag is_held;
    ptx_cell cells[];
} ptx_page;

/* When a block last fenced, and last wrote something that another may poll. */
typedef struct ptx_releases {
    _Atomic uint64_t block, fence, signal;
} ptx_releases;

ptx_shadow *hri_ptx_new_shadow(const ptx_run *run);
void hri_ptx_free_shadow(ptx_shadow *shadow);

/* NULL once the history has reached its limit. Clear `is_held` to let the page go. */
ptx_page *hri_ptx_hold_page(ptx_run *run, uint64_t number);

/* NULL if the kernel never polls. A later block may have taken the entry over. */
ptx_releases *hri_ptx_releases_of(ptx_shadow *shadow, uint64_t block);

/* unwritten.c: uses of values that nothing gave. */
ptx_handler hri_ptx_check_loaded, hri_ptx_follow_undefined;

/* For an access that is in bounds. */
bool hri_ptx_check_written(ptx_block *block, const ptx_access *access);

static inline uint32_t *ptx_undefined(const ptx_block *block, uint32_t value, uint32_t warp) {
    return &block->undefined[(size_t)value * block->warps + warp];
}

#endif

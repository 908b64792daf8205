/* mbarriers, and the operations that end later: bulk copies and wgmma. Each function that returns
 * a bool returns false after a fault. */
#ifndef HRI_PTX_ASYNC_H
#define HRI_PTX_ASYNC_H

#include "backend/cpu/ptx/run/checks.h"

/* A bulk copy that has not landed; or, with a size of 0, the arrival that follows a thread's small
 * copies. It is listed in the block that has its mbarrier, or else its source. */
typedef struct ptx_bulk {
    const ptx_instruction *at;
    uint32_t thread, group;
    char *mbarrier; /* NULL for a store */
    uint32_t shared, size;
    char *other;
    hri_tensor_map map;
    int32_t start[HR_MAP_MAX_RANK], offsets[HR_MAP_MAX_RANK];
} ptx_bulk;

/* phases.c */
ptx_handler hri_ptx_run_mbarrier, hri_ptx_run_test_phase, hri_ptx_run_cluster_arrive;

/* The mbarrier at a source's address, or at the same place in `owner` unless that is NULL. NULL
 * after a fault. */
char *hri_ptx_find_mbarrier(ptx_block *block, const ptx_instruction *at, uint32_t thread,
                            int source, const ptx_block *owner);
bool hri_ptx_change_mbarrier(ptx_block *block, const ptx_instruction *at, uint32_t thread,
                             char *mbarrier, int64_t arrivals, int64_t bytes);

/* For a block that has stalled, and then for its cluster. */
void hri_ptx_note_stall(ptx_block *block);
bool hri_ptx_check_standstill(ptx_block *first);

/* bulk.c */
ptx_handler hri_ptx_run_bulk_copy, hri_ptx_run_group;
bool hri_ptx_add_bulk(ptx_block *block, const ptx_bulk *bulk);

/* Lands those of an mbarrier, on behalf of a thread; or with NULL, all. */
bool hri_ptx_land_bulks(ptx_block *block, const char *mbarrier, uint32_t thread);

/* boxes.c: copies by a tensor map. */
bool hri_ptx_prepare_box(ptx_block *block, ptx_bulk *bulk);
void hri_ptx_move_box(const ptx_block *block, const ptx_bulk *bulk);

/* Copies an element, or combines it with the one that is there. */
void hri_ptx_move_element(const ptx_bulk_form *form, char *to, const char *from);

static inline uint32_t ptx_swizzled(uint32_t address, uint32_t width) {
    return width ? address ^ (address >> 3 & (width - 16)) : address;
}

static inline char *ptx_shared_memory(const ptx_block *block, uint32_t address) {
    return block->shared + (address - PTX_SHARED_START);
}

/* matrix.c */
enum { PTX_MOST_DEPTH = 64, PTX_MOST_COLUMNS = 256 };

/* A fragment is given as one warp's lanes of each of its registers. */
void hri_ptx_unpack_a(const ptx_block *block, const ptx_product_form *form, const u32 *const *words,
                      float *a);

/* Gives `d` the lanes of a * b + c. `c` may be NULL, or `d` itself. */
void hri_ptx_accumulate(const ptx_block *block, const ptx_product_form *form, const float *a,
                        const float *b, const u32 *const *c, u32 *const *d);
bool hri_ptx_require_warp(ptx_block *block, const ptx_instruction *at, uint32_t warp);

/* wgmma.c */
ptx_handler hri_ptx_run_wgmma, hri_ptx_await_products;

/* With the check on, comes before each instruction while a product is pending. */
ptx_handler hri_ptx_check_early_use;
void hri_ptx_drop_products(ptx_block *block);

#endif

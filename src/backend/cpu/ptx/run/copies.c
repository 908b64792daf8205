/* Asynchronous copies. In a block that is stirred or checked, each arrives as late as it may: when
 * its thread waits for it. In any other it arrives at once. */
#include "backend/cpu/ptx/run/checks.h"

enum { MOST_COPIES = 1 << 20 };

static void arrive(ptx_block *block, const ptx_copy *copy) {
    hri_ptx_poke(copy->memory, copy->at->size, copy->value);
    if (block->races) hri_ptx_note_arrival(block, copy);
}

bool hri_ptx_run_late_store(ptx_block *block, const ptx_instruction *at) {
    for (size_t i = 0; block->copies.count >= MOST_COPIES && i < block->copies.count; i++)
        arrive(block, &block->copies.items[i]);
    if (block->copies.count >= MOST_COPIES) block->copies.count = 0;
    PTX_EACH_THREAD (block, thread) {
        const ptx_access access = hri_ptx_access_of(block, at, thread);
        const ptx_copy copy = {at, hri_ptx_reach(block, &access),
                               (uint32_t)ptx_get(ptx_source(block, at, 1), thread), thread,
                               block->commits[thread]};
        if (!copy.memory) return false;
        if (!ptx_is_shared(access.address)) {
            hri_ptx_poke(copy.memory, at->size, copy.value);
        } else if (HRI_PUSH(&block->copies, copy) != HR_OK) {
            hri_ptx_fail_run(block->run, HR_ERROR_OUT_OF_MEMORY);
            return false;
        }
    }
    return true;
}

bool hri_ptx_run_commit(ptx_block *block, const ptx_instruction *at) {
    (void)at;
    if (block->copies.count)
        PTX_EACH_THREAD (block, thread)
            block->commits[thread]++;
    return true;
}

bool hri_ptx_run_await(ptx_block *block, const ptx_instruction *at) {
    size_t kept = 0;
    for (size_t i = 0; i < block->copies.count; i++) {
        const ptx_copy copy = block->copies.items[i];
        const uint32_t thread = copy.thread;
        if (block->active.warps[thread / PTX_WARP] >> thread % PTX_WARP & 1 &&
            (at->mode ||
             block->commits[thread] - copy.group > ptx_get(ptx_source(block, at, 0), thread)))
            arrive(block, &copy);
        else
            block->copies.items[kept++] = copy;
    }
    block->copies.count = kept;
    return true;
}

void hri_ptx_land_copies(ptx_block *block, uint32_t thread, uint32_t last_group) {
    size_t kept = 0;
    for (size_t i = 0; i < block->copies.count; i++) {
        const ptx_copy copy = block->copies.items[i];
        if (copy.thread == thread && (int32_t)(last_group - copy.group) >= 0)
            arrive(block, &copy);
        else
            block->copies.items[kept++] = copy;
    }
    block->copies.count = kept;
}

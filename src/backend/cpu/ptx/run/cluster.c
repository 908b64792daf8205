/* A cluster's blocks, which one worker runs in turn. Each runs until it waits, so they are far out
 * of step. */
#include "backend/cpu/ptx/run/async.h"

ptx_block *hri_ptx_new_cluster(ptx_run *run) {
    ptx_block *blocks[PTX_MAX_CLUSTER] = {0};
    bool has_all = true;
    for (uint32_t rank = 0; rank < run->cluster_size && has_all; rank++)
        has_all = (blocks[rank] = hri_ptx_new_block(run));
    for (uint32_t rank = 0; rank < run->cluster_size; rank++) {
        for (uint32_t peer = 0; has_all && peer < run->cluster_size; peer++)
            blocks[rank]->peers[peer] = blocks[peer];
        if (!has_all) hri_ptx_free_block(blocks[rank]);
    }
    return has_all ? blocks[0] : NULL;
}

void hri_ptx_free_cluster(ptx_block *first) {
    for (uint32_t rank = first->run->cluster_size; rank--;)
        hri_ptx_free_block(first->peers[rank]);
}

void hri_ptx_start_cluster(ptx_block *first, uint64_t number) {
    const ptx_run *run = first->run;
    if (run->cluster_size == 1) {
        hri_ptx_start_block(first, number);
        return;
    }
    for (uint32_t rank = 0; rank < run->cluster_size; rank++) {
        uint64_t block = 0, stride = 1, outer = number, inner = rank;
        for (int axis = 0; axis < 3; axis++) {
            const uint32_t size = run->cluster[axis], count = run->launch->grid[axis] / size;
            block += (outer % count * size + inner % size) * stride;
            outer /= count;
            inner /= size;
            stride *= run->launch->grid[axis];
        }
        hri_ptx_start_block(first->peers[rank], block);
        if (!number && !first->races) hri_ptx_begin_stirring(first->peers[rank], rank);
    }
}

static ptx_outcome resume(ptx_block *block) {
    const ptx_outcome outcome = hri_ptx_resume(block);
    if (outcome != PTX_FINISHED) return outcome;
    block->has_ended = true;
    block->peers[0]->changes++;
    if (block->run->kernel->info.syncs_grid) hri_ptx_leave_grid(block->run);
    return !block->bulks.count || hri_ptx_land_bulks(block, NULL, 0) ? PTX_FINISHED : PTX_FAILED;
}

ptx_outcome hri_ptx_resume_cluster(ptx_block *first) {
    const uint32_t size = first->run->cluster_size;
    for (;;) {
        const uint64_t changes = first->changes;
        bool is_over = true;
        /* The first block often has a special job, so it has its turn in the middle. */
        for (uint32_t turn = 0; turn < size; turn++) {
            ptx_block *block =
                first->peers[(turn + size - size / 2 + first->run->launch->seed) % size];
            if (size > 1) block->wake_time = 0;
            if (!block->has_ended && resume(block) == PTX_FAILED) return PTX_FAILED;
            is_over &= block->has_ended;
        }
        if (is_over) return PTX_FINISHED;
        if (size == 1 || first->changes == changes)
            return hri_ptx_check_standstill(first) ? PTX_STALLED : PTX_FAILED;
    }
}

/* Running warps out of step, as a GPU does, so that a missing barrier gives a wrong answer.
 *
 * That is slow, so only a grid's first two blocks are stirred, and those only for a while after
 * each barrier in the code. One warp runs alone as far as the next barrier, then another. The lanes
 * of a warp stay in step. */
#include <string.h>

#include "backend/cpu/ptx/run/block.h"

enum { SOLOS_IN_A_PHASE = 256 };

static uint32_t draw(uint64_t *random, uint32_t count) {
    *random = *random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)((*random >> 32) * count >> 32);
}

static void insert(uint8_t *order, uint32_t size, uint32_t place, uint32_t added) {
    memmove(order + place + 1, order + place, size - place);
    order[place] = (uint8_t)added;
}

/* Kernels give special jobs to the first and the last, so each of those runs after some others and
 * before some. Where there are too few for that, the order changes with each turn. */
void hri_ptx_draw_order(uint8_t *order, uint32_t count, uint64_t *random, uint64_t turn) {
    if (count < 4) {
        for (uint32_t i = 0; i < count; i++)
            order[i] = (uint8_t)((turn + (count == 3 ? 7 : count * 2 - 1) - i) % count);
        return;
    }
    for (uint32_t size = 0; size < count - 2; size++)
        insert(order, size, draw(random, size + 1), size + 1);
    insert(order, count - 2, 1 + draw(random, count - 3), 0);
    insert(order, count - 1, 1 + draw(random, count - 2), count - 1);
}

void hri_ptx_stir(ptx_block *block) {
    hri_ptx_draw_order(block->warp_order, block->warps, &block->random, block->draws++);
}

void hri_ptx_begin_stirring(ptx_block *block, uint64_t turn) {
    block->is_stirred = true;
    block->random = block->draws = block->run->launch->seed + turn;
    memset(block->solos, 0, sizeof block->solos);
    hri_ptx_stir(block);
}

static bool has_solos_left(const ptx_block *block, uint32_t address) {
    return block->solos[block->code[address].phase % PTX_STIRRED_PHASES] < SOLOS_IN_A_PHASE;
}

bool hri_ptx_wants_solo(const ptx_block *block, uint32_t address) {
    return block->code[address].is_sharing && has_solos_left(block, address);
}

static ptx_group *earliest_of(const ptx_block *block, uint32_t warp) {
    ptx_group *found = NULL;
    for (uint32_t i = 0; i < block->group_count; i++) {
        ptx_group *group = &block->groups[i];
        if (!group->is_resting && group->threads.warps[warp] &&
            (!found || group->address < found->address))
            found = group;
    }
    return found;
}

static ptx_group *split_off(ptx_block *block, ptx_group *group, uint32_t warp) {
    ptx_group solo = {.address = group->address};
    solo.threads.warps[warp] = group->threads.warps[warp];
    if (memcmp(&solo.threads, &group->threads, sizeof solo.threads) == 0) return group;
    group->threads.warps[warp] = 0;
    block->groups[block->group_count] = solo;
    return &block->groups[block->group_count++];
}

/* No warp runs on behind a barrier that others have yet to reach, so one that goes around the
 * barrier is still caught. */
ptx_group *hri_ptx_pick_solo(ptx_block *block) {
    if (!has_solos_left(block, block->earliest)) return NULL;
    const uint16_t phase = block->code[block->earliest].phase;
    for (uint32_t i = 0; i < block->warps; i++) {
        ptx_group *group = earliest_of(block, block->warp_order[i]);
        if (!group || block->code[group->address].phase != phase) continue;
        if (group->address == block->earliest && !block->code[group->address].is_sharing) break;
        block->solos[phase % PTX_STIRRED_PHASES]++;
        return split_off(block, group, block->warp_order[i]);
    }
    return NULL;
}

/* What the lanes of a warp do together. Each waits for every live lane of its mask, even for those
 * that come by another instruction. */
#include "backend/cpu/ptx/run/checks.h"

static bool is_shuffle(const ptx_instruction *at) {
    return at->mode <= PTX_SHUFFLE_INDEX;
}

static uint32_t lanes_equal_to(const ptx_waiter *lanes, uint32_t among, uint64_t value) {
    uint32_t equal = 0;
    PTX_EACH_LANE (among, 0, lane)
        equal |= (uint32_t)(lanes[lane].value == value) << lane;
    return equal;
}

/* The result that all of `members` share. */
static uint32_t common_result(const ptx_instruction *at, const ptx_waiter *lanes,
                              uint32_t members) {
    const uint64_t first = lanes[__builtin_ctz(members)].value;
    if (at->mode == PTX_MATCH_ALL)
        return lanes_equal_to(lanes, members, first) == members ? members : 0;
    if (at->mode == PTX_REDUCE) {
        uint64_t total = first;
        PTX_EACH_LANE (members &(members - 1), 0, lane)
            total = hri_ptx_combine(at->operation, 4, total, lanes[lane].value);
        return (uint32_t)total;
    }
    const uint32_t trues = members & ~lanes_equal_to(lanes, members, 0);
    switch (at->mode) {
    case PTX_VOTE_ALL: return trues == members;
    case PTX_VOTE_ANY: return trues != 0;
    case PTX_VOTE_UNIFORM: return !trues || trues == members;
    default: return trues;
    }
}

/* Gives results to the lanes `present`, whose operands are in their waiters. A shuffle from a lane
 * that is absent, or not in the mask, has no defined result, and gives fresh memory's pattern. */
static void complete(ptx_block *block, uint32_t warp, uint32_t present) {
    const ptx_waiter *lanes = &block->waiters[(size_t)warp * PTX_WARP];
    const ptx_instruction *opened = NULL;
    uint32_t known_members = 0, result = 0, undefined = 0;
    PTX_EACH_LANE (present, 0, lane) {
        const ptx_waiter *own = &lanes[lane];
        const ptx_instruction *at = own->at;
        const uint32_t members = own->members & present ? own->members & present : 1u << lane;
        if (block->races && members != known_members) hri_ptx_order_lanes(block, warp, members);
        if (is_shuffle(at)) {
            const uint32_t from =
                ptx_shuffle_source(at->mode, lane, own->operand, own->clamp) % PTX_WARP;
            const bool is_there = members >> from & 1;
            result = is_there ? (uint32_t)lanes[from].value : PTX_FRESH;
            if (block->races && !is_there && !block->undefined_by) block->undefined_by = at;
            if (block->undefined_by)
                undefined |= (!is_there ||
                              *ptx_undefined(block, lanes[from].at->sources[1], warp) >> from & 1u)
                             << lane;
        } else if (at->mode == PTX_MATCH_ANY) {
            result = lanes_equal_to(lanes, members, own->value);
        } else if (at->result && members != known_members) {
            result = common_result(at, lanes, members);
        }
        known_members = members;
        if (!at->result) continue;
        if (at != opened) hri_ptx_open(block, at->result, PTX_NO_ORIGIN);
        opened = at;
        ptx_set(&block->registers[at->result], warp * PTX_WARP + lane, result);
    }
    PTX_EACH_LANE (block->undefined_by ? present : 0, 0, lane) {
        uint32_t *kept = ptx_undefined(block, lanes[lane].at->result, warp);
        *kept = (*kept & ~(1u << lane)) | (undefined & 1u << lane);
    }
}

static void settle_warp(ptx_block *block, uint32_t warp) {
    const ptx_waiter *lanes = &block->waiters[(size_t)warp * PTX_WARP];
    for (uint32_t left = block->at_collective.warps[warp]; left;) {
        const ptx_waiter *leader = &lanes[__builtin_ctz(left)];
        uint32_t alike = 0;
        PTX_EACH_LANE (left, 0, lane)
            alike |= (uint32_t)(lanes[lane].members == leader->members &&
                                lanes[lane].at->mode == leader->at->mode &&
                                lanes[lane].at->operation == leader->at->operation)
                     << lane;
        left &= ~alike;
        if (leader->members & block->live.warps[warp] & ~alike) continue;
        complete(block, warp, alike);
        hri_ptx_release(block, &block->at_collective, warp, alike);
    }
}

void hri_ptx_settle_collectives(ptx_block *block) {
    for (uint32_t warp = 0; warp < block->warps; warp++)
        settle_warp(block, warp);
}

/* Whether every lane that the running threads wait for is among them. */
static bool are_all_here(const ptx_block *block, const ptx_instruction *at) {
    for (uint32_t warp = block->first; !block->is_whole && warp < block->end; warp++) {
        const uint32_t elsewhere = block->live.warps[warp] & ~block->active.warps[warp];
        const u32 *members = ptx_warp_of(ptx_source(block, at, 0), warp);
        PTX_EACH_LANE (elsewhere ? block->active.warps[warp] : 0, 0, lane)
            if (members[lane] & elsewhere) return false;
    }
    return true;
}

static void leave_operands(ptx_block *block, const ptx_instruction *at, uint32_t warp) {
    const u32 *members = ptx_warp_of(ptx_source(block, at, 0), warp);
    const u32 *operands = ptx_warp_of(ptx_source(block, at, 2), warp);
    const u32 *clamps = ptx_warp_of(ptx_source(block, at, 3), warp);
    PTX_EACH_LANE (block->active.warps[warp], 0, lane) {
        const uint32_t thread = warp * PTX_WARP + lane;
        block->waiters[thread] = (ptx_waiter){at, members[lane], operands[lane], clamps[lane],
                                              ptx_get(ptx_source(block, at, 1), thread)};
    }
}

/* Shuffles the warps from `first` to before `end`, which are full. */
static void shuffle_warps(ptx_block *block, const ptx_instruction *at, uint32_t first,
                          uint32_t end) {
    const ptx_register *operands = ptx_source(block, at, 2), *clamps = ptx_source(block, at, 3);
    const uint32_t together = operands->step | clamps->step ? 1 : end - first;
    for (uint32_t warp = first; warp < end; warp += together)
        block->lanes->shuffle(block->registers[at->result].column, at->mode,
                              ptx_source(block, at, 1), ptx_warp_of(operands, warp),
                              ptx_warp_of(clamps, warp), warp, warp + together);
}

static void ballot(ptx_block *block, const ptx_instruction *at) {
    uint32_t truths[PTX_MAX_WARPS];
    block->lanes->test(truths, ptx_source(block, at, 1), block->first, block->end);
    for (uint32_t warp = block->first; warp < block->end; warp++) {
        const u32 *members = ptx_warp_of(ptx_source(block, at, 0), warp);
        u32 *results = (u32 *)block->registers[at->result].column + (size_t)warp * PTX_WARP;
        const uint32_t active = block->active.warps[warp];
        PTX_EACH_LANE (active, 0, lane)
            results[lane] = truths[warp] & active & members[lane];
    }
}

static bool has_full_masks(const ptx_block *block, const ptx_instruction *at) {
    u32 all = UINT32_MAX;
    for (uint32_t warp = block->first; warp < block->end; warp++)
        for (size_t lane = 0; lane < PTX_WARP; lane++)
            all &= ((const u32 *)ptx_warp_of(ptx_source(block, at, 0), warp))[lane];
    return all == UINT32_MAX;
}

static void run_together(ptx_block *block, const ptx_instruction *at) {
    if (at->result) hri_ptx_open_result(block, at);
    if (at->mode == PTX_BALLOT && !block->races) {
        ballot(block, at);
        return;
    }
    const bool may_be_quick =
        is_shuffle(at) && (!(block->races || block->is_stirred) || has_full_masks(block, at));
    for (uint32_t warp = block->first; warp < block->end;) {
        uint32_t end = warp;
        while (may_be_quick && !block->undefined_by && end < block->end &&
               block->active.warps[end] == UINT32_MAX)
            end++;
        if (end > warp) {
            shuffle_warps(block, at, warp, end);
            for (; block->races && warp < end; warp++)
                hri_ptx_order_lanes(block, warp, UINT32_MAX);
            warp = end;
        } else {
            leave_operands(block, at, warp);
            complete(block, warp, block->active.warps[warp]);
            warp++;
        }
    }
}

static bool check_masks(ptx_block *block, const ptx_instruction *at) {
    if (has_full_masks(block, at)) return true;
    PTX_EACH_THREAD (block, thread) {
        const uint32_t mask = (uint32_t)ptx_get(ptx_source(block, at, 0), thread);
        if (!(mask >> thread % PTX_WARP & 1))
            return hri_ptx_fault(block, at, thread,
                                 "the mask 0x%08x of a warp operation leaves out lane %u, which "
                                 "calls it",
                                 mask, thread % PTX_WARP);
    }
    return true;
}

bool hri_ptx_run_collective(ptx_block *block, const ptx_instruction *at) {
    if (block->races && !check_masks(block, at)) return false;
    if (are_all_here(block, at)) {
        if (at->result || block->races) run_together(block, at);
        return hri_ptx_run_jump(block, at);
    }
    hri_ptx_wait(block, at, &block->at_collective);
    for (uint32_t warp = block->first; warp < block->end; warp++) {
        leave_operands(block, at, warp);
        settle_warp(block, warp);
    }
    return true;
}

bool hri_ptx_run_active_mask(ptx_block *block, const ptx_instruction *at) {
    const ptx_register *result = hri_ptx_open_result(block, at);
    PTX_EACH_THREAD (block, thread)
        ptx_set(result, thread, block->active.warps[thread / PTX_WARP]);
    return true;
}

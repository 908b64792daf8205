/* Bulk copies, and the groups by which stores and products are waited for. In a block that is
 * stirred or checked, a copy lands when it is waited for. In any other it lands at once. */
#include <string.h>

#include "backend/cpu/ptx/run/async.h"

enum { MOST_BULKS = 1 << 16 };

void hri_ptx_move_element(const ptx_bulk_form *form, char *to, const char *from) {
    const uint64_t operand = hri_ptx_peek(from, form->size);
    uint64_t old;
    if (!form->reduces) {
        hri_ptx_poke(to, form->size, operand);
        return;
    }
    do
        old = hri_ptx_peek(to, form->size);
    while (!hri_ptx_compare_and_swap(to, form->size, old,
                                     hri_ptx_combine(form->reduction, form->size, old, operand)));
}

static void move_bytes(const ptx_block *block, const ptx_bulk *bulk) {
    const ptx_bulk_form *form = &bulk->at->list.bulk;
    char *shared = ptx_shared_memory(block, bulk->shared);
    char *to = bulk->mbarrier ? shared : bulk->other;
    const char *from = bulk->mbarrier ? bulk->other : shared;
    if (!form->reduces) memmove(to, from, bulk->size);
    for (size_t done = 0; form->reduces && done < bulk->size; done += form->size)
        hri_ptx_move_element(form, to + done, from + done);
}

static ptx_span span_of(const ptx_bulk *bulk, uint32_t thread) {
    return (ptx_span){bulk->at, thread, bulk->shared, bulk->size, bulk->mbarrier != NULL};
}

static bool land(ptx_block *block, const ptx_bulk *bulk, uint32_t thread) {
    if (!bulk->size) {
        hri_ptx_land_copies(block, bulk->thread, bulk->group);
        if (block->races) hri_ptx_note_release(block, bulk->thread);
        return hri_ptx_change_mbarrier(block, bulk->at, bulk->thread, bulk->mbarrier, 1, 0);
    }
    (bulk->at->list.bulk.rank ? hri_ptx_move_box : move_bytes)(block, bulk);
    if (block->races) hri_ptx_end_span(block, span_of(bulk, thread));
    return !bulk->mbarrier || hri_ptx_change_mbarrier(block, bulk->at, bulk->thread, bulk->mbarrier,
                                                      0, -(int64_t)bulk->size);
}

bool hri_ptx_land_bulks(ptx_block *block, const char *mbarrier, uint32_t thread) {
    size_t kept = 0;
    bool is_sound = true;
    for (size_t i = 0; i < block->bulks.count; i++) {
        const ptx_bulk *bulk = &block->bulks.items[i];
        if (!mbarrier || bulk->mbarrier == mbarrier)
            is_sound &= land(block, bulk, thread);
        else if (kept++ != i)
            block->bulks.items[kept - 1] = *bulk;
    }
    block->bulks.count = kept;
    return is_sound;
}

bool hri_ptx_add_bulk(ptx_block *block, const ptx_bulk *bulk) {
    block->peers[0]->changes++;
    if (!ptx_is_late(block)) return land(block, bulk, bulk->thread);
    if (block->bulks.count == MOST_BULKS && !hri_ptx_land_bulks(block, NULL, bulk->thread))
        return false;
    if (HRI_PUSH(&block->bulks, *bulk) == HR_OK) return true;
    hri_ptx_fail_run(block->run, HR_ERROR_OUT_OF_MEMORY);
    return false;
}

static char *reach(ptx_block *block, const ptx_bulk *bulk, int source, uint64_t address,
                   uint32_t alignment) {
    return hri_ptx_reach(
        block, &(ptx_access){bulk->at, bulk->thread,
                             ptx_origin(ptx_source(block, bulk->at, source), bulk->thread), address,
                             bulk->size, alignment, source ? PTX_READ : PTX_WRITE});
}

/* Another block's earlier accesses are not known to this one's check, so only its own are. */
static bool begin(ptx_block *block, ptx_block *owner, const ptx_bulk *bulk) {
    if (owner->races && !hri_ptx_begin_span(owner, span_of(bulk, bulk->thread), owner == block))
        return false;
    return hri_ptx_add_bulk(owner, bulk);
}

static bool send(ptx_block *block, ptx_bulk *bulk, uint64_t address) {
    const ptx_instruction *at = bulk->at;
    const bool loads = at->mode == PTX_BULK_LOAD;
    if (!reach(block, bulk, !loads, address, at->list.bulk.rank ? 128 : 16)) return false;
    ptx_block *owner = hri_ptx_owner_of(block, &address);
    bulk->shared = (uint32_t)address;
    if (!loads)
        return owner == block ? begin(block, block, bulk)
                              : hri_ptx_fault(block, at, bulk->thread,
                                              "a bulk store reads another block's memory");
    uint64_t mbarrier = ptx_get(ptx_source(block, at, 3), bulk->thread);
    if (!at->list.bulk.is_multicast && hri_ptx_owner_of(block, &mbarrier) != owner)
        return hri_ptx_fault(block, at, bulk->thread,
                             "a bulk copy's mbarrier must be in the block that it copies to");
    bulk->mbarrier = hri_ptx_find_mbarrier(block, at, bulk->thread, 3, owner);
    return bulk->mbarrier && begin(block, owner, bulk);
}

static bool issue(ptx_block *block, const ptx_instruction *at, uint32_t thread) {
    const bool loads = at->mode == PTX_BULK_LOAD;
    const uint64_t shared = ptx_get(ptx_source(block, at, !loads), thread);
    ptx_bulk bulk = {at, thread, block->store_groups[thread],
                     .size = (uint32_t)ptx_get(ptx_source(block, at, 2), thread)};
    if (at->list.bulk.rank) {
        if (!hri_ptx_prepare_box(block, &bulk)) return false;
    } else if (bulk.size % 16) {
        return hri_ptx_fault(block, at, thread,
                             "a bulk copy of %u bytes, which is no multiple of 16", bulk.size);
    } else if (!bulk.size) {
        return true;
    } else {
        bulk.other = reach(block, &bulk, loads, ptx_get(ptx_source(block, at, loads), thread), 16);
        if (!bulk.other) return false;
    }
    if (!at->list.bulk.is_multicast) return send(block, &bulk, shared);
    const uint32_t ranks = (uint16_t)ptx_get(ptx_input(block, at, at->list.inputs - 1u), thread);
    if (ranks >> block->run->cluster_size)
        return hri_ptx_fault(block, at, thread,
                             "the multicast mask 0x%x names blocks past the cluster's %u", ranks,
                             block->run->cluster_size);
    PTX_EACH_LANE (ranks, 1, mark)
        if (!send(block, &bulk, ptx_with_rank(shared, mark))) return false;
    return true;
}

bool hri_ptx_run_bulk_copy(ptx_block *block, const ptx_instruction *at) {
    PTX_EACH_THREAD (block, thread)
        if (!issue(block, at, thread)) return false;
    return true;
}

static bool await_stores(ptx_block *block, const ptx_instruction *at) {
    size_t kept = 0;
    for (size_t i = 0; i < block->bulks.count; i++) {
        const ptx_bulk *bulk = &block->bulks.items[i];
        const uint32_t thread = bulk->thread;
        if (!bulk->mbarrier && block->active.warps[thread / PTX_WARP] >> thread % PTX_WARP & 1 &&
            block->store_groups[thread] - bulk->group > ptx_get(ptx_source(block, at, 0), thread))
            land(block, bulk, thread);
        else if (kept++ != i)
            block->bulks.items[kept - 1] = *bulk;
    }
    block->bulks.count = kept;
    return true;
}

bool hri_ptx_run_group(ptx_block *block, const ptx_instruction *at) {
    if (at->mode == PTX_AWAIT_STORES) return await_stores(block, at);
    if (at->mode == PTX_AWAIT_PRODUCTS) return hri_ptx_await_products(block, at);
    if (at->mode == PTX_COMMIT_STORES)
        PTX_EACH_THREAD (block, thread)
            block->store_groups[thread]++;
    for (uint32_t warp = block->first; at->mode == PTX_COMMIT_PRODUCTS && warp < block->end; warp++)
        block->product_groups[warp] += block->active.warps[warp] & 1;
    return true;
}

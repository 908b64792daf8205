/* A claim is an access in its allocation's trees, whose tick is 1 while it stands. Its `by_age`
 * link is in the graph's list while it is unordered. */
#include "core/order/claims.h"
#include "core/order/loans.h"
#include <stdlib.h>

static hri_claims *graph_of(const hri_access *claim) {
    return *(hri_claims *const *)claim->owner;
}

static hri_sharing *sharing_of(const hri_access *claim) {
    return HRI_HOLDER(claim->tree - claim->accessor.is_written, hri_sharing, claims);
}

static hri_touch touch_of(const hri_access *claim) {
    const size_t key = (size_t)((hri_claims *const *)claim->owner - graph_of(claim)->keys);
    return (hri_touch){claim->footprint, key % HRI_MODES, claim->accessor.is_written,
                       key < HRI_MODES};
}

void hri_claims_init(hri_claims *claims) {
    for (size_t i = 0; i < HRI_COUNT(claims->keys); i++)
        claims->keys[i] = claims;
    claims->lock.rank = HRI_RANK_LEAF;
}

void hri_claims_destroy(hri_claims *claims) {
    hri_release(claims->timeline);
    free((void *)claims->scratch.items);
}

static void list_as_unordered(hri_access *claim) {
    hri_claims *claims = graph_of(claim);
    if (!claim->by_age.next) hri_list_append(&claims->unordered, &claim->by_age);
    claims->has_unordered = true;
}

static void stand(hri_access *claim) {
    hri_sharing *sharing = sharing_of(claim);
    sharing->standing += !claim->tick;
    sharing->allocation->usage.sole = NULL;
    (void)hri_access_note(claim->tree, &claim->footprint, claim->owner, 1);
}

static hr_status settle(hri_access *claim) {
    hri_claims *claims = graph_of(claim);
    hri_allocation *allocation = sharing_of(claim)->allocation;
    hri_take(&claims->lock);
    hri_timeline *timeline = hri_retain(claims->timeline);
    const uint64_t serial = claims->serial;
    list_as_unordered(claim);
    hri_drop(&claims->lock);
    const bool is_pending = timeline && !hri_timeline_has_passed(timeline, serial);
    hri_use *use = is_pending ? hri_usage_claim(&allocation->usage, timeline) : NULL;
    hri_release(timeline);
    if (is_pending && !use) return HR_ERROR_OUT_OF_MEMORY;
    const hri_touch touch = touch_of(claim);
    if (use) hri_hazards_note(allocation, use, &touch, serial);
    allocation->sharing->standing--;
    hri_access_lower(claim);
    return HR_OK;
}

typedef struct claim_search {
    hri_search search;
    const hri_claims *own;
} claim_search;

static bool is_another_graphs(const hri_access *claim, const hri_search *search) {
    return graph_of(claim) != ((const claim_search *)search)->own;
}

hr_status hri_claims_settle(hri_allocation *allocation, const hri_touch *touch,
                            const hri_claims *own) {
    hri_assert_held(HRI_RANK_USAGE);
    hri_sharing *sharing = allocation->sharing;
    const claim_search wanted = {{&touch->footprint, 0, is_another_graphs, true}, own};
    if (!sharing || !sharing->standing || touch->footprint.begin == touch->footprint.end)
        return HR_OK;
    for (int written = !touch->is_written; written < 2; written++)
        for (const hri_access *found;
             (found = hri_access_find(sharing->claims[written], &wanted.search));)
            HRI_TRY(settle((hri_access *)found));
    return HR_OK;
}

hr_status hri_claims_settle_all(hri_allocation *allocation) {
    const hri_touch all = {.footprint.end = UINTPTR_MAX, .is_written = true};
    HRI_TRY(hri_check_process());
    return HRI_LOCKED(&allocation->usage.lock, hri_claims_settle(allocation, &all, NULL));
}

/* Finds or makes the claim for an operand. */
static hri_access *claim_for(hri_claims *claims, const hri_command *command,
                             const hri_operand *operand) {
    const hri_touch touch = hri_touch_of(operand, command->op.kind == HR_NODE_KERNEL);
    hri_sharing *sharing = hri_sharing_of(operand->buffer->allocation);
    hri_access *claim =
        sharing
            ? hri_access_note(&sharing->claims[touch.is_written], &touch.footprint,
                              (void *)&claims->keys[touch.mode + (touch.waits ? 0 : HRI_MODES)], 0)
            : NULL;
    if (claim) claim->accessor.is_written = touch.is_written;
    return claim;
}

static bool add_operand(hri_claims *claims, const hri_command *command,
                        const hri_operand *operand) {
    hri_access *claim = claim_for(claims, command, operand);
    if (!claim || claim->holders++) return claim != NULL;
    claims->volatile_count += operand->ordering == HRI_ORDER_VOLATILE;
    hri_take(&claims->lock);
    list_as_unordered(claim);
    hri_drop(&claims->lock);
    return true;
}

/* If memory has run out, the last launch cannot be noted, so this waits for it. */
static void drop_operand(hri_claims *claims, const hri_command *command,
                         const hri_operand *operand) {
    hri_access *claim = claim_for(claims, command, operand);
    if (!claim || --claim->holders) return;
    if (claim->tick && settle(claim) != HR_OK) {
        hri_needs last = {.first = {{hri_retain(claims->timeline), claims->serial}}, .count = 1};
        (void)hri_needs_meet(&last, NULL, HR_OK);
        sharing_of(claim)->standing--;
    }
    claims->volatile_count -= operand->ordering == HRI_ORDER_VOLATILE;
    hri_take(&claims->lock);
    hri_list_remove(&claim->by_age);
    hri_drop(&claims->lock);
    hri_access_remove(claim);
}

static bool is_claimed(const hri_operand *operand) {
    return operand->buffer && operand->begin != operand->end;
}

static void drop_first(hri_claims *claims, const hri_command *command, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const hri_operand *operand = &command->operands[i];
        if (!is_claimed(operand)) continue;
        hri_take(&operand->buffer->allocation->usage.lock);
        drop_operand(claims, command, operand);
        hri_drop(&operand->buffer->allocation->usage.lock);
    }
}

hr_status hri_claims_add(hri_claims *claims, const hri_command *command) {
    for (size_t i = 0; i < command->operand_count; i++) {
        const hri_operand *operand = &command->operands[i];
        if (!is_claimed(operand) || HRI_LOCKED(&operand->buffer->allocation->usage.lock,
                                               add_operand(claims, command, operand)))
            continue;
        drop_first(claims, command, i);
        return HR_ERROR_OUT_OF_MEMORY;
    }
    return HR_OK;
}

void hri_claims_drop(hri_claims *claims, const hri_command *command) {
    drop_first(claims, command, command->operand_count);
}

/* The claim stands before the hazards are read, so that work which is noted later settles it. */
static hr_status order_claim(hri_access *claim, hri_needs *needs) {
    hri_claims *claims = graph_of(claim);
    hri_allocation *allocation = sharing_of(claim)->allocation;
    const hri_touch touch = touch_of(claim);
    hri_take(&claims->lock);
    hri_list_remove(&claim->by_age);
    hri_drop(&claims->lock);
    stand(claim);
    HRI_TRY(hri_claims_settle(allocation, &touch, claims));
    return hri_hazards_find(allocation, &touch, needs, &(bool){false});
}

/* Other threads may add to the list meanwhile, but only the graph's owner removes from it. */
static hr_status list_unordered(hri_claims *claims, hri_handles *list) {
    HRI_EACH(hri_access, each, &claims->unordered, by_age) {
        HRI_TRY(HRI_PUSH(list, each));
    }
    claims->has_unordered = false;
    return HR_OK;
}

static bool meets_borrowers(const hri_access *claim) {
    hri_allocation *allocation = sharing_of(claim)->allocation;
    const hri_touch touch = touch_of(claim);
    return allocation->is_lent && touch.waits && !(touch.mode & HRI_AS_VOLATILE) &&
           !hri_has_races(allocation);
}

static HRI_APART hr_status order_all(hri_claims *claims, hr_stream *stream,
                                     hri_timeline *timeline) {
    hri_handles *list = &claims->scratch;
    hri_needs needs = {.waiter = timeline};
    list->count = 0;
    hr_status status = HRI_LOCKED(&claims->lock, list_unordered(claims, list));
    for (size_t i = 0; i < list->count && status == HR_OK; i++) {
        hri_allocation *allocation = sharing_of(list->items[i])->allocation;
        if (meets_borrowers(list->items[i])) status = hri_loans_follow(allocation, stream);
        if (status == HR_OK)
            status = HRI_LOCKED(&allocation->usage.lock, order_claim(list->items[i], &needs));
        if (status == HR_OK) status = hri_follow_fence(stream, timeline, allocation->ready);
    }
    claims->has_racing |= needs.may_spin;
    needs.may_spin = claims->has_racing || claims->volatile_count;
    status = hri_needs_meet(&needs, stream, status);
    if (status != HR_OK) hri_claims_cancel(claims);
    return status;
}

hr_status hri_claims_order(hri_claims *claims, hr_stream *stream, hri_timeline *timeline) {
    if (HRI_UNLIKELY(claims->has_unordered || claims->has_racing || claims->volatile_count))
        return order_all(claims, stream, timeline);
    return HR_OK;
}

/* A claim on memory that is lent stays unordered, so that each launch meets its borrowers. */
hr_status hri_claims_lead(hri_claims *claims, hr_stream *stream) {
    hr_status status = HR_OK;
    for (size_t i = 0; i < claims->scratch.count; i++) {
        hri_access *claim = claims->scratch.items[i];
        if (!meets_borrowers(claim)) continue;
        if (status == HR_OK) status = hri_loans_lead(sharing_of(claim)->allocation, stream);
        hri_take(&claims->lock);
        list_as_unordered(claim);
        hri_drop(&claims->lock);
    }
    return status;
}

void hri_claims_cancel(hri_claims *claims) {
    hri_take(&claims->lock);
    while (claims->scratch.count)
        list_as_unordered(claims->scratch.items[--claims->scratch.count]);
    hri_drop(&claims->lock);
}

/* A claim that another thread has settled during the launch must speak for this launch too. */
void hri_claims_note_launch(hri_claims *claims, hri_timeline *timeline) {
    claims->scratch.count = 0;
    hri_take(&claims->lock);
    if (HRI_UNLIKELY(claims->timeline != timeline)) {
        hri_release(claims->timeline);
        claims->timeline = hri_retain(timeline);
    }
    claims->serial = timeline->submitted;
    hri_link *link = hri_list_first(&claims->unordered);
    hri_drop(&claims->lock);
    for (; HRI_UNLIKELY(link);
         link = HRI_LOCKED(&claims->lock, hri_list_next(&claims->unordered, link))) {
        hri_access *claim = HRI_HOLDER(link, hri_access, by_age);
        hri_lock *lock = &sharing_of(claim)->allocation->usage.lock;
        hri_take(lock);
        stand(claim);
        hri_drop(lock);
    }
}

#include "core/order/hazards.h"
#include <stdlib.h>

/* A stream's accesses to parts of an allocation go once they are known to be done. To learn that,
 * it leaves a checkpoint after so many. Past the most, the oldest stands for the whole. */
enum { PARTS_TO_A_CHECKPOINT = 512, MOST_PARTS = 4096 };

typedef struct hri_parts {
    hri_object object;
    hri_access *trees[2]; /* read, and written; an access's owner is its mode */
    hri_link by_age;
    size_t count, added;
} hri_parts;

hri_touch hri_touch_of(const hri_operand *operand, bool is_kernel) {
    return (hri_touch){hri_footprint_of(operand),
                       (is_kernel ? HRI_BY_KERNEL : 0) |
                           (operand->ordering == HRI_ORDER_VOLATILE ? HRI_AS_VOLATILE : 0),
                       operand->is_written, operand->ordering < HRI_ORDER_BY_USER};
}

static void free_sharing(void *self) {
    hri_access_clear(((hri_sharing *)self)->racing);
    free(self);
}

hri_sharing *hri_sharing_of(hri_allocation *allocation) {
    hri_assert_held(HRI_RANK_USAGE);
    if (allocation->sharing) return allocation->sharing;
    hri_sharing *made = allocation->sharing = HRI_NEW(hri_sharing);
    if (!made) return NULL;
    hri_object_init(made, free_sharing);
    made->allocation = allocation;
    return made;
}

static hr_status allow_races(hri_allocation *allocation, hr_buffer *buffer) {
    const hri_operand bytes = hri_buffer_operand(buffer, true);
    const hri_footprint footprint = hri_footprint_of(&bytes);
    hri_take(&allocation->usage.lock);
    hri_sharing *sharing = hri_sharing_of(allocation);
    const bool is_noted = sharing && hri_access_note(&sharing->racing, &footprint, NULL, 1);
    allocation->usage.sole = NULL;
    hri_drop(&allocation->usage.lock);
    return is_noted ? HR_OK : HR_ERROR_OUT_OF_MEMORY;
}

hr_status hr_check_allow_races(hr_buffer *buffer) {
    HRI_REQUIRE(buffer);
    HRI_TRY(hri_check_process());
    HRI_TRY(hri_race_allow(buffer));
    if (buffer->allocation->alias) HRI_TRY(allow_races(buffer->allocation->alias, buffer));
    return allow_races(buffer->allocation, buffer);
}

static const hri_access *racing_bytes(const hri_allocation *allocation) {
    return allocation->sharing ? allocation->sharing->racing : NULL;
}

typedef struct rival_search {
    hri_search search;
    unsigned mode;
    const hri_access *racing;
} rival_search;

static bool is_rival(const hri_access *access, const hri_search *search) {
    const rival_search *own = (const rival_search *)search;
    return hri_modes_conflict(own->mode & (uintptr_t)access->owner, own->racing, &access->footprint,
                              search->footprint);
}

/* The serial of the use's last access that conflicts with `touch`; or 0. */
static uint64_t last_rival(const hri_allocation *allocation, hri_use *use, const hri_touch *touch) {
    rival_search rival = {
        {&touch->footprint,
         use->timeline->progress->failed_at ? 0 : use->timeline->progress->completed, is_rival,
         true},
        touch->mode,
        racing_bytes(allocation)};
    uint64_t *last = &rival.search.tick;
    for (int written = !touch->is_written; written < 2; written++)
        if (use->whole[written] > *last) *last = use->whole[written];
    for (int written = !touch->is_written; written < 2 && use->parts; written++)
        hri_access_find_newest(use->parts->trees[written], &rival.search);
    return *last;
}

static struct hri_need *need_at(hri_needs *needs, size_t index) {
    return index < HRI_COUNT(needs->first) ? &needs->first[index]
                                           : &needs->more.items[index - HRI_COUNT(needs->first)];
}

static hr_status add_need(hri_needs *needs, hri_timeline *timeline, uint64_t serial) {
    for (size_t i = 0; i < needs->count; i++) {
        struct hri_need *each = need_at(needs, i);
        if (each->timeline != timeline) continue;
        if (each->serial < serial) each->serial = serial;
        return HR_OK;
    }
    if (needs->count >= HRI_COUNT(needs->first))
        HRI_TRY(HRI_PUSH(&needs->more, (struct hri_need){0}));
    *need_at(needs, needs->count++) = (struct hri_need){hri_retain(timeline), serial};
    return HR_OK;
}

static bool is_behind(const hri_needs *needs, hri_point point) {
    return needs->waiter ? hri_timeline_follows(needs->waiter, point) : hri_point_is_done(point);
}

hr_status hri_hazards_find(hri_allocation *allocation, const hri_touch *touch, hri_needs *needs,
                           bool *is_sole) {
    hri_assert_held(HRI_RANK_USAGE);
    const hri_sharing *sharing = allocation->sharing;
    needs->may_spin |= touch->mode & HRI_BY_KERNEL && racing_bytes(allocation);
    *is_sole = !sharing || (!sharing->racing && !sharing->standing);
    HRI_EACH_USE(use, &allocation->usage) {
        hri_timeline *other = use->timeline;
        if (is_behind(needs, (hri_point){other->progress, use->serial})) continue;
        *is_sole = false;
        if (!touch->waits || touch->footprint.begin == touch->footprint.end) continue;
        const uint64_t serial = last_rival(allocation, use, touch);
        if (!is_behind(needs, (hri_point){other->progress, serial}))
            HRI_TRY(add_need(needs, other, serial));
    }
    return HR_OK;
}

static void free_parts(void *self) {
    hri_access_clear(((hri_parts *)self)->trees[0]);
    hri_access_clear(((hri_parts *)self)->trees[1]);
    free(self);
}

static void drop_old_parts(hri_use *use) {
    hri_parts *parts = use->parts;
    for (int turn = 0; turn < 2 && parts->count > 16; turn++) {
        hri_access *oldest = HRI_HOLDER(parts->by_age.next, hri_access, by_age);
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the list is not empty
        if (!hri_timeline_has_passed(use->timeline, oldest->tick)) {
            if (parts->count <= MOST_PARTS) return;
            hri_atomic_raise(&use->whole[oldest->tree - parts->trees], oldest->tick);
        }
        hri_list_remove(&oldest->by_age);
        hri_access_remove(oldest);
        parts->count--;
    }
}

static bool note_part(hri_use *use, const hri_touch *touch, uint64_t serial) {
    if (!use->parts) {
        use->parts = HRI_NEW(hri_parts);
        if (!use->parts) return false;
        hri_object_init(use->parts, free_parts);
    }
    hri_parts *parts = use->parts;
    hri_access *access = hri_access_note(&parts->trees[touch->is_written], &touch->footprint,
                                         (const void *)(uintptr_t)touch->mode, serial);
    if (!access) return false;
    const bool is_new = !access->by_age.next;
    hri_list_remove(&access->by_age);
    hri_list_append(&parts->by_age, &access->by_age);
    if (!is_new) return true;
    parts->count++;
    if (++parts->added % PARTS_TO_A_CHECKPOINT == 0 && parts->count >= PARTS_TO_A_CHECKPOINT)
        (void)hri_timeline_checkpoint(use->timeline);
    drop_old_parts(use);
    return true;
}

void hri_hazards_note(hri_allocation *allocation, hri_use *use, const hri_touch *touch,
                      uint64_t serial) {
    hri_assert_held(HRI_RANK_USAGE);
    const hri_footprint *footprint = &touch->footprint;
    hri_atomic_raise(&use->serial, serial);
    if (allocation->usage.sole != use) allocation->usage.sole = NULL;
    if (footprint->begin == footprint->end) return;
    const bool is_plain = footprint->end - footprint->begin == allocation->whole.size &&
                          !footprint->rank && !(touch->mode & HRI_AS_VOLATILE) &&
                          !racing_bytes(allocation);
    if (is_plain || !note_part(use, touch, serial))
        hri_atomic_raise(&use->whole[touch->is_written], serial);
}

hr_status hri_follow_fence(hr_stream *stream, hri_timeline *timeline, hri_fence *fence) {
    if (!fence || hri_timeline_follows(timeline, fence->point)) return HR_OK;
    HRI_TRY(hri_fence_hold_up(fence, stream->device, stream->native));
    hri_timeline_learn(timeline, fence);
    return HR_OK;
}

static hr_status meet(const hri_needs *needs, const struct hri_need *need, hr_stream *stream) {
    hri_fence *fence = NULL;
    if (is_behind(needs, (hri_point){need->timeline->progress, need->serial})) return HR_OK;
    HRI_TRY(hri_timeline_fence(need->timeline, need->serial, &fence));
    if (!fence) return HR_OK;
    const hr_status status =
        stream ? hri_follow_fence(stream, needs->waiter, fence) : hri_fence_sync(fence, HR_FOREVER);
    hri_release(fence);
    return status;
}

hr_status hri_needs_meet(hri_needs *needs, hr_stream *stream, hr_status status) {
    if (status == HR_OK && stream && needs->may_spin)
        status = hri_timeline_checkpoint(needs->waiter);
    for (size_t i = 0; i < needs->count; i++) {
        if (status == HR_OK) status = meet(needs, need_at(needs, i), stream);
        hri_release(need_at(needs, i)->timeline);
    }
    free(needs->more.items);
    return status;
}

#include "core/lifetime/usage.h"

void hri_usage_init(hri_usage *usage) {
    usage->lock.rank = HRI_RANK_USAGE;
}

void hri_usage_destroy(hri_usage *usage) {
    HRI_EACH_USE(use, usage) {
        hri_release(use->fence);
        hri_release(use->parts);
        hri_release(use->timeline);
    }
    for (hri_use_block *next, *block = usage->first.next; block; block = next) {
        next = block->next;
        free(block);
    }
}

/* A fault also ends a use, but must stay for a sync to find, so it does not move the timeline. */
static bool poll_use(hri_use *use) {
    hri_timeline *timeline = use->timeline;
    if (hri_timeline_has_passed(timeline, use->serial)) return true;
    if (!use->fence && hri_timeline_fence(timeline, use->serial, &use->fence) != HR_OK)
        return false;
    if (!use->fence) return true;
    const hr_status status = hri_fence_sync(use->fence, 0);
    return status == HR_OK || status == HR_ERROR_DEVICE;
}

static void seal(hri_use *use) {
    if (use->is_open_ended) use->serial = hri_timeline_advance(use->timeline);
    use->is_open_ended = false;
}

/* Takes the slot of a stream that is gone and done, so that slots do not pile up. */
static hri_use *recycle(hri_usage *usage, hri_timeline *timeline) {
    HRI_EACH_USE(use, usage) {
        hri_timeline *old = use->timeline;
        if (!old->is_closed) continue;
        seal(use);
        const bool is_done = poll_use(use);
        hri_release(use->fence);
        use->fence = NULL;
        if (!is_done) continue;
        use->serial = use->whole[0] = use->whole[1] = 0;
        hri_release(use->parts);
        use->parts = NULL;
        use->timeline = hri_retain(timeline);
        hri_release(old);
        return use;
    }
    return NULL;
}

hri_use *hri_usage_claim(hri_usage *usage, hri_timeline *timeline) {
    hri_use *use = hri_usage_find(usage, timeline);
    if (!use) use = recycle(usage, timeline);
    if (use) return use;
    use = hri_usage_find(usage, NULL);
    if (!use) {
        hri_use_block *last = &usage->first, *added = HRI_NEW(hri_use_block);
        if (!added) return NULL;
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a usage holds its first block
        while (last->next)
            last = last->next;
        last->next = added;
        use = added->uses;
    }
    use->timeline = hri_retain(timeline);
    return use;
}

HRI_HOT hri_use *hri_usage_search(hri_usage *usage, const hri_timeline *timeline) {
    for (hri_use_block *block = &usage->first; block; block = block->next)
        for (int i = 0; i < HRI_USES_PER_BLOCK; i++)
            if (atomic_load_explicit(&block->uses[i].timeline, memory_order_acquire) == timeline)
                return &block->uses[i];
    return NULL;
}

hr_status hri_usage_add(hri_usage *usage, hri_timeline *timeline, hri_use **use) {
    hri_take(&usage->lock);
    *use = hri_usage_claim(usage, timeline);
    hri_drop(&usage->lock);
    return *use ? HR_OK : HR_ERROR_OUT_OF_MEMORY;
}

hr_status hri_usage_copy(hri_usage *usage, hri_usage *model) {
    HRI_EACH_USE(use, model) {
        hri_use *copy;
        if (hri_timeline_has_passed(use->timeline, use->serial)) continue;
        HRI_TRY(hri_usage_add(usage, use->timeline, &copy));
        copy->serial = use->serial;
    }
    return HR_OK;
}

hr_status hri_usage_visit(hri_usage *usage, const hri_timeline *skipped,
                          hr_status (*visit)(hri_fence *fence, void *data), void *data) {
    HRI_TRY(hri_check_process());
    HRI_EACH_USE(use, usage) {
        hri_fence *fence = NULL;
        hr_status status = HR_OK;
        hri_take(&usage->lock);
        if (use->timeline != skipped)
            status = hri_timeline_fence(use->timeline, use->serial, &fence);
        hri_drop(&usage->lock);
        if (fence) status = visit(fence, data);
        hri_release(fence);
        HRI_TRY(status);
    }
    return HR_OK;
}

void hri_usage_seal(hri_usage *usage) {
    HRI_EACH_USE(use, usage) {
        seal(use);
    }
}

bool hri_usage_is_quiet(hri_usage *usage, const hri_timeline *skipped) {
    HRI_EACH_USE(use, usage) {
        if (use->timeline != skipped && !hri_timeline_has_passed(use->timeline, use->serial))
            return false;
    }
    return true;
}

bool hri_usage_poll(hri_usage *usage) {
    /* Every use gets its fence now, before more work is queued behind it. */
    bool is_done = true;
    HRI_EACH_USE(use, usage) {
        is_done &= poll_use(use);
    }
    return is_done;
}

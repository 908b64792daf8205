#include "core/order/mark.h"

#include "core/stream/stream.h"

/* A sleepable fence takes five times as long to record as a plain one, and the driver blocks once
 * some 50 are pending. So they are rationed, by time and by number. The CPU device has a ration of
 * its own, so that its streams never wait for the driver. */
#define RATION_TIME (100 * HRI_MICROSECOND)
enum { MOST_PENDING = 16, MOST_ON_A_STREAM = 4 };

typedef struct ration {
    _Atomic uint64_t paid_until;
    hri_lock lock;
    struct slot {
        hri_fence *fence;             /* held until it is seen to be done */
        const hri_timeline *timeline; /* only compared; NULL in a free slot */
    } slots[MOST_PENDING];
} ration;

static ration rations[2] = {{.lock = HRI_LOCK(RATION)}, {.lock = HRI_LOCK(RATION)}};

static bool pay_in_time(ration *self) {
    const uint64_t now = hri_now(), paid = self->paid_until;
    if (paid > now + MOST_PENDING * RATION_TIME) return false;
    self->paid_until = (paid > now ? paid : now) + RATION_TIME;
    return true;
}

static void vacate(struct slot *slot) {
    hri_release(slot->fence);
    *slot = (struct slot){0};
}

/* The device is asked about this stream's fences, and about others' until a slot is free. */
static struct slot *reserve_slot(ration *self, const hri_timeline *timeline) {
    struct slot *found = NULL;
    size_t on_stream = 0;
    hri_take(&self->lock);
    for (struct slot *each = self->slots; each < self->slots + MOST_PENDING; each++) {
        if (each->fence && (!found || each->timeline == timeline) &&
            hri_fence_sync(each->fence, 0) != HR_ERROR_TIMEOUT)
            vacate(each);
        on_stream += each->timeline == timeline;
        if (!found && !each->timeline) found = each;
    }
    if (on_stream >= MOST_ON_A_STREAM) found = NULL;
    if (found) found->timeline = timeline;
    hri_drop(&self->lock);
    return found;
}

/* NULL gives the slot up. */
static void fill_slot(ration *self, struct slot *slot, hri_fence *fence) {
    hri_take(&self->lock);
    slot->fence = hri_retain(fence);
    if (!fence) vacate(slot);
    hri_drop(&self->lock);
}

hr_status hri_mark_record(hr_stream *stream, bool may_sleep, hri_mark *mark) {
    hri_timeline *timeline;
    hri_fence *fence = NULL;
    HRI_TRY(hri_stream_timeline(stream, &timeline));
    ration *own = &rations[stream->device->is_cpu];
    struct slot *slot = may_sleep && pay_in_time(own) ? reserve_slot(own, timeline) : NULL;
    hri_take(&timeline->lock);
    const uint64_t serial = hri_timeline_advance(timeline);
    const hr_status status = (slot ? hri_fence_record_sleepable
                                   : hri_fence_record)(stream->device, stream->native, &fence);
    if (fence) hri_timeline_label(timeline, fence, serial);
    hri_drop(&timeline->lock);
    if (slot) fill_slot(own, slot, fence);
    HRI_TRY(status);
    *mark = (hri_mark){hri_retain(timeline), fence,
                       hri_checks() ? hri_race_now(stream) : (hri_moment){0}};
    return HR_OK;
}

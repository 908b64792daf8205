#include "core/race/lanes.h"

#include <string.h>

#include "base/alloc.h"
#include "base/lock.h"
#include "core/stream/stream.h"

/* Up to so many streams keep their lanes while they are idle. */
enum { KEPT_LANES = 16 };

hri_lane_table hri_lanes = {.lock = HRI_LOCK(LEAF), .count = 1};

static bool is_news(hri_moment moment, hri_moment known) {
    if (moment.tick > hri_ordered_tick(known, moment.lane)) return true;
    for (uint32_t i = 0; moment.before && i < moment.before->count; i++)
        if (moment.before->ticks[i] > hri_ordered_tick(known, i)) return true;
    return false;
}

static bool is_idle(const hri_lane_state *lane) {
    return !is_news(lane->end, (hri_moment){0});
}

static void raise_to(uint64_t *tick, uint64_t floor) {
    if (*tick < floor) *tick = floor;
}

static void vacate(hri_lane_state *lane) {
    hri_release(lane->end.before);
    lane->end.before = NULL;
    lane->key = 0;
}

void hri_lanes_reach(hri_moment moment) {
    raise_to(&hri_lanes.items[moment.lane].done, moment.tick);
    for (uint32_t i = 0; moment.before && i < moment.before->count; i++)
        raise_to(&hri_lanes.items[i].done, moment.before->ticks[i]);
}

static void join(hri_lane_state *lane, hri_moment moment) {
    if (!is_news(moment, lane->end)) return;
    hri_clock *old = lane->end.before, *clock = old;
    const uint32_t count = hri_lanes.count;
    if (!old || old->count < count || hri_is_shared(old)) {
        clock = hri_alloc(1, sizeof *clock + count * sizeof *clock->ticks);
        if (!clock) {
            hri_lanes_reach(moment);
            return;
        }
        hri_object_init(clock, free);
        clock->count = count;
    }
    for (uint32_t i = 0; i < count; i++) {
        clock->ticks[i] = hri_ordered_tick(lane->end, i);
        raise_to(&clock->ticks[i], hri_ordered_tick(moment, i));
    }
    lane->end.before = clock;
    if (clock != old) hri_release(old);
}

void hri_lane_follow(hri_lane_state *lane, hri_moment moment) {
    if (lane == HRI_OUTSIDE)
        hri_lanes_reach(moment);
    else
        join(lane, moment);
}

static bool waits_by_itself(const hri_lane_state *lane, const hri_lane_state *other) {
    if (lane == HRI_OUTSIDE) return other->is_public;
    return other->device == lane->device &&
           (lane->is_default ? other->is_blocking : other->is_default);
}

static hri_lane_state *catch_up(hri_lane_state *lane) {
    if (lane != HRI_OUTSIDE && !lane->is_blocking) return lane;
    for (hri_lane_state *other = HRI_OUTSIDE + 1; other < hri_lanes.items + hri_lanes.count;
         other++)
        if (other != lane && waits_by_itself(lane, other)) join(lane, other->end);
    return lane;
}

void hri_lane_follow_outside(hri_lane_state *lane) {
    join(lane, catch_up(HRI_OUTSIDE)->end);
}

/* The lane that has been unused for longest, among the idle ones if there are any. */
static hri_lane_state *find_room(void) {
    hri_lane_state *oldest[2] = {NULL, NULL};
    for (uint32_t i = 1; i < hri_lanes.count && hri_lanes.count > KEPT_LANES; i++) {
        hri_lane_state *lane = &hri_lanes.items[i], **best = &oldest[!is_idle(lane)];
        if (!*best || lane->end.tick < (*best)->end.tick) *best = lane;
    }
    if (oldest[0]) return oldest[0];
    return hri_lanes.count == HRI_MAX_LANES && oldest[1] ? oldest[1]
                                                         : &hri_lanes.items[hri_lanes.count++];
}

static hri_lane_state *lane_of(const hr_stream *stream, uint64_t *key) {
    static uint64_t last_tenant;
    hri_lane_state *lane = &hri_lanes.items[*key % HRI_MAX_LANES];
    if (!*key || lane->key != *key) {
        lane = find_room();
        hri_lanes_reach(lane->end);
        vacate(lane);
        lane->end.lane = (uint32_t)(lane - hri_lanes.items);
        lane->key = *key = ++last_tenant * HRI_MAX_LANES + lane->end.lane;
        lane->device = stream->device;
        lane->is_default = stream->native == HR_STREAM_LEGACY;
        lane->is_blocking = lane->is_default || stream->native == HR_STREAM_PER_THREAD ||
                            stream->strand.is_blocking;
    }
    lane->is_public = lane->is_blocking || stream->strand.is_lent;
    return lane;
}

hri_lane_state *hri_lanes_enter(hr_stream *stream) {
    static _Thread_local uint64_t per_thread_keys[HRI_MAX_DEVICES + 1];
    uint64_t *key = NULL;
    hr_stream *found = NULL;
    if (stream && stream->native == HR_STREAM_PER_THREAD)
        key = &per_thread_keys[stream->device->is_cpu ? HRI_MAX_DEVICES : stream->device->index];
    else if (stream && !stream->timeline)
        stream = found = hri_stream_retain_own(stream->native);
    hri_take(&hri_lanes.lock);
    hri_release(found); /* it lives until the lock is dropped */
    return catch_up(stream ? lane_of(stream, key ? key : &stream->strand.lane_key) : HRI_OUTSIDE);
}

void hri_lanes_leave(void) {
    /* Every launch looks at each lane, so those of a burst of streams are given up. */
    while (hri_lanes.count > KEPT_LANES + 1 && is_idle(&hri_lanes.items[hri_lanes.count - 1]))
        vacate(&hri_lanes.items[--hri_lanes.count]);
    hri_drop(&hri_lanes.lock);
}

void hri_lanes_lock(void) {
    hri_take(&hri_lanes.lock);
}

#include "core/race/tracks.h"

#include <string.h>

#include "base/alloc.h"
#include "base/lock.h"
#include "core/stream/stream.h"

/* Up to so many streams keep their tracks while they are idle. */
enum { KEPT_TRACKS = 16 };

hri_track_table hri_tracks = {.lock = HRI_LOCK(LEAF), .count = 1};

static bool is_news(hri_moment moment, hri_moment known) {
    if (moment.tick > hri_ordered_tick(known, moment.track)) return true;
    for (uint32_t i = 0; moment.before && i < moment.before->count; i++)
        if (moment.before->ticks[i] > hri_ordered_tick(known, i)) return true;
    return false;
}

static bool is_idle(const hri_track *track) {
    return !is_news(track->end, (hri_moment){0});
}

static void raise_to(uint64_t *tick, uint64_t floor) {
    if (*tick < floor) *tick = floor;
}

static void vacate(hri_track *track) {
    hri_release(track->end.before);
    track->end.before = NULL;
    track->key = 0;
}

void hri_tracks_reach(hri_moment moment) {
    raise_to(&hri_tracks.items[moment.track].done, moment.tick);
    for (uint32_t i = 0; moment.before && i < moment.before->count; i++)
        raise_to(&hri_tracks.items[i].done, moment.before->ticks[i]);
}

static void join(hri_track *track, hri_moment moment) {
    if (!is_news(moment, track->end)) return;
    hri_clock *old = track->end.before, *clock = old;
    const uint32_t count = hri_tracks.count;
    if (!old || old->count < count || hri_is_shared(old)) {
        clock = hri_alloc(1, sizeof *clock + count * sizeof *clock->ticks);
        if (!clock) {
            hri_tracks_reach(moment);
            return;
        }
        hri_object_init(clock, free);
        clock->count = count;
    }
    for (uint32_t i = 0; i < count; i++) {
        clock->ticks[i] = hri_ordered_tick(track->end, i);
        raise_to(&clock->ticks[i], hri_ordered_tick(moment, i));
    }
    track->end.before = clock;
    if (clock != old) hri_release(old);
}

void hri_track_follow(hri_track *track, hri_moment moment) {
    if (track == HRI_OUTSIDE)
        hri_tracks_reach(moment);
    else
        join(track, moment);
}

static bool waits_by_itself(const hri_track *track, const hri_track *other) {
    if (track == HRI_OUTSIDE) return other->is_public;
    return other->device == track->device &&
           (track->is_default ? other->is_blocking : other->is_default);
}

static hri_track *catch_up(hri_track *track) {
    if (track != HRI_OUTSIDE && !track->is_blocking) return track;
    for (hri_track *other = HRI_OUTSIDE + 1; other < hri_tracks.items + hri_tracks.count; other++)
        if (other != track && waits_by_itself(track, other)) join(track, other->end);
    return track;
}

void hri_track_follow_outside(hri_track *track) {
    join(track, catch_up(HRI_OUTSIDE)->end);
}

/* The track that has been unused for longest, among the idle ones if there are any. */
static hri_track *find_room(void) {
    hri_track *oldest[2] = {NULL, NULL};
    for (uint32_t i = 1; i < hri_tracks.count && hri_tracks.count > KEPT_TRACKS; i++) {
        hri_track *track = &hri_tracks.items[i], **best = &oldest[!is_idle(track)];
        if (!*best || track->end.tick < (*best)->end.tick) *best = track;
    }
    if (oldest[0]) return oldest[0];
    return hri_tracks.count == HRI_MAX_TRACKS && oldest[1] ? oldest[1]
                                                           : &hri_tracks.items[hri_tracks.count++];
}

static hri_track *track_of(const hr_stream *stream, uint64_t *key) {
    static uint64_t last_tenant;
    hri_track *track = &hri_tracks.items[*key % HRI_MAX_TRACKS];
    if (!*key || track->key != *key) {
        track = find_room();
        hri_tracks_reach(track->end);
        vacate(track);
        track->end.track = (uint32_t)(track - hri_tracks.items);
        track->key = *key = ++last_tenant * HRI_MAX_TRACKS + track->end.track;
        track->device = stream->device;
        track->is_default = stream->native == HR_STREAM_LEGACY;
        track->is_blocking =
            track->is_default || stream->native == HR_STREAM_PER_THREAD || stream->is_blocking;
    }
    track->is_public = track->is_blocking || stream->is_lent;
    return track;
}

hri_track *hri_tracks_enter(hr_stream *stream) {
    static _Thread_local uint64_t per_thread_keys[HRI_DEVICE_SLOTS];
    uint64_t *key = NULL;
    hr_stream *found = NULL;
    if (stream && stream->native == HR_STREAM_PER_THREAD)
        key = &per_thread_keys[hri_device_slot(stream->device)];
    else if (stream && !stream->timeline)
        stream = found = hri_stream_retain_own(stream->native);
    hri_take(&hri_tracks.lock);
    hri_release(found); /* it lives until the lock is dropped */
    return catch_up(stream ? track_of(stream, key ? key : &stream->track_key) : HRI_OUTSIDE);
}

void hri_tracks_leave(void) {
    /* Every launch looks at each track, so those of a burst of streams are given up. */
    while (hri_tracks.count > KEPT_TRACKS + 1 && is_idle(&hri_tracks.items[hri_tracks.count - 1]))
        vacate(&hri_tracks.items[--hri_tracks.count]);
    hri_drop(&hri_tracks.lock);
}

void hri_tracks_lock(void) {
    hri_take(&hri_tracks.lock);
}

/* The order that waits and syncs make. */
#include <stdlib.h>
#include <string.h>

#include "base/wait.h"
#include "core/race/tracks.h"
#include "core/stream/stream.h"

void hr_set_checking(bool is_on) {
    /* The waits that were made while it was off are unknown. */
    if (!hr_is_checking() && is_on && !hri_is_forked) hri_race_reach_device(NULL, hri_race_tick());
    atomic_store(&hri_is_checking, is_on);
}

void hr_check_lend_stream(hr_stream *stream) {
    if (!stream || atomic_exchange(&stream->is_lent, true) || !hri_checks() || hri_is_forked)
        return;
    hri_tracks_enter(stream);
    hri_tracks_leave();
}

hri_moment hri_race_now(hr_stream *stream) {
    const hri_moment end = hri_tracks_enter(stream)->end;
    hri_retain(end.before);
    hri_tracks_leave();
    return end;
}

hri_moment hri_race_now_unless_captured(hr_stream *stream) {
    uint64_t capture = 0;
    if (hri_check_process() != HR_OK || (hri_stream_capture(stream, &capture) == HR_OK && capture))
        return (hri_moment){0};
    return hri_race_now(stream);
}

/* A NULL stream is the host. */
void hri_race_follow(hr_stream *stream, hri_moment moment) {
    hri_track_follow(hri_tracks_enter(stream), moment);
    hri_tracks_leave();
    hri_release(moment.before);
}

void hri_race_wait(hr_stream *later, hr_stream *earlier) {
    hri_race_follow(hri_same_kind(later->device, earlier->device) ? later : NULL,
                    hri_race_now_unless_captured(earlier));
}

hr_status hri_race_end_sync(hri_moment moment, hr_status status) {
    if (hri_has_ended(status)) hri_race_reach(moment);
    hri_release(moment.before);
    return hri_wait_result(status);
}

void hri_race_reach(hri_moment moment) {
    if (!moment.tick && !moment.before) return;
    hri_tracks_lock();
    hri_tracks_reach(moment);
    hri_tracks_leave();
}

uint64_t hri_race_tick(void) {
    return atomic_load(&hri_tracks.tick);
}

void hri_race_reach_device(const hr_device *device, uint64_t tick) {
    hri_tracks_lock();
    for (uint32_t i = 1; i < hri_tracks.count; i++) {
        hri_moment end = hri_tracks.items[i].end;
        if (end.tick > tick) end.tick = tick;
        if (!device || hri_tracks.items[i].device == device) hri_tracks_reach(end);
    }
    hri_tracks_leave();
}

void hri_race_give_up(hr_stream *stream) {
    hri_tracks_reach(hri_tracks_enter(stream)->end);
    hri_tracks_leave();
}

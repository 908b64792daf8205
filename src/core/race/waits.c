/* The switch, and the order that waits and syncs make. */
#include <stdlib.h>
#include <string.h>

#include "base/wait.h"
#include "core/race/lanes.h"
#include "core/stream/stream.h"

atomic_bool hri_is_checking;

static atomic_bool is_read;

static void read_environment(void) {
    const char *check = getenv("HEADRACE_CHECK");
    atomic_store(&hri_is_checking, check && *check && strcmp(check, "0") != 0);
    is_read = true;
}

HRI_HOT bool hr_is_checking(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (HRI_UNLIKELY(!is_read)) pthread_once(&once, read_environment);
    return hri_checks();
}

void hr_set_checking(bool is_on) {
    /* The waits that were made while it was off are unknown. */
    if (!hr_is_checking() && is_on && !hri_is_forked) hri_race_reach_device(NULL, hri_race_tick());
    atomic_store(&hri_is_checking, is_on);
}

void hr_check_lend_stream(hr_stream *stream) {
    if (!stream || atomic_exchange(&stream->strand.is_lent, true) || !hri_checks() || hri_is_forked)
        return;
    hri_lanes_enter(stream);
    hri_lanes_leave();
}

hri_moment hri_race_now(hr_stream *stream) {
    const hri_moment end = hri_lanes_enter(stream)->end;
    hri_retain(end.before);
    hri_lanes_leave();
    return end;
}

hri_moment hri_race_now_unless_captured(hr_stream *stream) {
    uint64_t capture = 0;
    if (hri_check_process() != HR_OK || (hri_stream_capture(stream, &capture) == HR_OK && capture))
        return (hri_moment){0};
    return hri_race_now(stream);
}

hri_moment hri_race_moment_of(hr_event *event) {
    if (hri_is_forked) return (hri_moment){0};
    hri_take(&event->lock);
    const hri_moment moment = event->mark.moment;
    hri_retain(moment.before);
    hri_drop(&event->lock);
    return moment;
}

/* A NULL stream is the host. */
static void follow(hr_stream *stream, hri_moment moment) {
    hri_lane_follow(hri_lanes_enter(stream), moment);
    hri_lanes_leave();
    hri_release(moment.before);
}

void hri_race_wait_event(hr_stream *stream, hr_event *event) {
    follow(stream, hri_race_moment_of(event));
}

void hri_race_wait(hr_stream *later, hr_stream *earlier) {
    follow(later->device->is_cpu == earlier->device->is_cpu ? later : NULL,
           hri_race_now_unless_captured(earlier));
}

hr_status hri_race_end_sync(hri_moment moment, hr_status status) {
    if (hri_has_ended(status)) hri_race_reach(moment);
    hri_release(moment.before);
    return hri_wait_result(status);
}

void hri_race_reach(hri_moment moment) {
    if (!moment.tick && !moment.before) return;
    hri_lanes_lock();
    hri_lanes_reach(moment);
    hri_lanes_leave();
}

uint64_t hri_race_tick(void) {
    return atomic_load(&hri_lanes.tick);
}

void hri_race_reach_device(const hr_device *device, uint64_t tick) {
    hri_lanes_lock();
    for (uint32_t i = 1; i < hri_lanes.count; i++) {
        hri_moment end = hri_lanes.items[i].end;
        if (end.tick > tick) end.tick = tick;
        if (!device || hri_lanes.items[i].device == device) hri_lanes_reach(end);
    }
    hri_lanes_leave();
}

void hri_race_give_up(hr_stream *stream) {
    hri_lanes_reach(hri_lanes_enter(stream)->end);
    hri_lanes_leave();
}

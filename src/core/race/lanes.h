/* Happens-before, as vector clocks. Commands are numbered by one count of ticks, and each stream
 * with work that the host has not waited for has a lane.
 *
 * The host is one party, as its threads order each other unseen. So are all other libraries, which
 * have the lane called the outside: it may have waited for any stream whose handle they know, and
 * whatever it waits for counts as done, since they may sync.
 *
 * Where room runs out, work counts as done. That can hide a race, but never makes one up. */
#ifndef HRI_CORE_LANES_H
#define HRI_CORE_LANES_H

#include <pthread.h>

#include "base/lock.h"
#include "core/race/race.h"

enum { HRI_MAX_LANES = 1024 };

/* The last tick of each lane that is known to come before. Immutable once it is shared. */
typedef struct hri_clock {
    hri_object object;
    uint32_t count;
    uint64_t ticks[];
} hri_clock;

typedef struct hri_lane_state {
    uint64_t key; /* that of its stream's strand, until another stream takes it */
    const hr_device *device;
    hri_moment end;
    uint64_t done; /* the host has waited up to this tick */
    bool is_default, is_blocking;
    bool is_public;              /* other libraries know its handle */
    struct hri_access *trees[2]; /* what it has read, and written */
} hri_lane_state;

typedef struct hri_lane_table {
    hri_lock lock; /* for all of the check's state; nothing else is called under it */
    _Atomic uint64_t tick;
    uint32_t count;
    hri_lane_state items[HRI_MAX_LANES];
} hri_lane_table;

extern hri_lane_table hri_lanes;

#define HRI_OUTSIDE (&hri_lanes.items[0])

/* Takes the lock, and gives the stream's lane, behind what the default stream's rule makes its next
 * command wait for. A NULL stream is the outside. */
hri_lane_state *hri_lanes_enter(hr_stream *stream);
void hri_lanes_lock(void);
void hri_lanes_leave(void);

/* The rest need the lock. */

void hri_lane_follow(hri_lane_state *lane, hri_moment moment);
void hri_lane_follow_outside(hri_lane_state *lane);
void hri_lanes_reach(hri_moment moment);

/* The last tick of lane `index` that is done, or comes before `moment`. */
static inline uint64_t hri_ordered_tick(hri_moment moment, uint32_t index) {
    uint64_t tick = hri_lanes.items[index].done;
    if (moment.lane == index && moment.tick > tick) tick = moment.tick;
    const hri_clock *clock = moment.before;
    return clock && index < clock->count && clock->ticks[index] > tick ? clock->ticks[index] : tick;
}

#endif

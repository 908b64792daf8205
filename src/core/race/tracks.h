/* Happens-before, as vector clocks. Commands are numbered by one count of ticks, and each stream
 * with work that the host has not waited for has a track.
 *
 * The host is one party, as its threads order each other unseen. So are all other libraries, which
 * have the track called the outside: it may have waited for any stream whose handle they know, and
 * whatever it waits for counts as done, since they may sync.
 *
 * Where room runs out, work counts as done. That can hide a race, but never makes one up. */
#ifndef HRI_CORE_TRACKS_H
#define HRI_CORE_TRACKS_H

#include <pthread.h>

#include "base/lock.h"
#include "core/race/race.h"

enum { HRI_MAX_TRACKS = 1024 };

/* The last tick of each track that is known to come before. Immutable once it is shared. */
typedef struct hri_clock {
    hri_object object;
    uint32_t count;
    uint64_t ticks[];
} hri_clock;

typedef struct hri_track {
    uint64_t key; /* that of its stream, until another stream takes it */
    const hr_device *device;
    hri_moment end;
    uint64_t done; /* the host has waited up to this tick */
    bool is_default, is_blocking;
    bool is_public;              /* other libraries know its handle */
    struct hri_access *trees[2]; /* what it has read, and written */
} hri_track;

typedef struct hri_track_table {
    hri_lock lock; /* for all of the check's state; nothing else is called under it */
    _Atomic uint64_t tick;
    uint32_t count;
    hri_track items[HRI_MAX_TRACKS];
} hri_track_table;

extern hri_track_table hri_tracks;

#define HRI_OUTSIDE (&hri_tracks.items[0])

/* Takes the lock, and gives the stream's track, behind what the default stream's rule makes its
 * next command wait for. A NULL stream is the outside. */
hri_track *hri_tracks_enter(hr_stream *stream);
void hri_tracks_lock(void);
void hri_tracks_leave(void);

/* The rest need the lock. */

void hri_track_follow(hri_track *track, hri_moment moment);
void hri_track_follow_outside(hri_track *track);
void hri_tracks_reach(hri_moment moment);

/* The last tick of track `index` that is done, or comes before `moment`. */
static inline uint64_t hri_ordered_tick(hri_moment moment, uint32_t index) {
    uint64_t tick = hri_tracks.items[index].done;
    if (moment.track == index && moment.tick > tick) tick = moment.tick;
    const hri_clock *clock = moment.before;
    return clock && index < clock->count && clock->ticks[index] > tick ? clock->ticks[index] : tick;
}

#endif

/* Sending a recording as one launch of a graph that is kept for its sequence of kernels. */
#ifndef HRI_CORE_BATCH_REPLAY_H
#define HRI_CORE_BATCH_REPLAY_H

#include "core/batch/recording.h"

enum { HRI_MOST_REPLAYS = 32, HRI_SIGHTINGS = 256 };

/* A kept graph. It holds its kernels' code, and no array. */
typedef struct hri_replay {
    hri_recording recording; /* as the executable is now */
    hri_handles nodes, code;
    void *graph, *executable;
    uint64_t last_used;
} hri_replay;

/* One stream's. Zero is empty. */
typedef struct hri_replays {
    hri_replay kept[HRI_MOST_REPLAYS];
    struct {
        uint64_t hash;
        unsigned count;
    } sightings[HRI_SIGHTINGS];
    uint64_t clock;
} hri_replays;

/* Gives the executable that now does a closed recording; or NULL if it is best sent plainly. */
void *hri_replays_prepare(hri_replays *replays, hr_device *device, const hri_recording *recording);

void hri_replays_free(hri_replays *replays, hr_device *device);

#endif

/* What the rest of the core tells the race check: each command, and each wait that the API
 * promises. The library's own fences and polls may cover more than that, by luck of timing, so they
 * are not told.
 *
 * Call these only if hri_checks(), unless it says otherwise. */
#ifndef HRI_CORE_RACE_H
#define HRI_CORE_RACE_H

#include <headrace/check.h>

#include "base/object.h"
#include "core/stream/command.h"

/* A place in a stream's work, with all that comes before it. Zero is before everything. */
typedef struct hri_moment {
    uint64_t tick;
    struct hri_clock *before; /* counted and held; or NULL */
    uint32_t track;
} hri_moment;

typedef struct hri_origin {
    const char *file; /* NULL if it is unknown */
    int line;
} hri_origin;

/* The place that this thread last named. Also with the check off. */
hri_origin hri_race_origin(void);

/* The end of a stream that is not capturing, or of one that may be. The caller releases `before`.
 */
hri_moment hri_race_now(hr_stream *stream);
hri_moment hri_race_now_unless_captured(hr_stream *stream);

/* A stream has waited for a moment, which this takes, or for another stream. */
void hri_race_follow(hr_stream *stream, hri_moment moment);
void hri_race_wait(hr_stream *later, hr_stream *earlier);

/* The host has learnt that the moment is past. This one may be called with the check off. */
void hri_race_reach(hri_moment moment);

/* Whether a sync that gave `status` saw the work end. */
static inline bool hri_has_ended(hr_status status) {
    return status == HR_OK || status == HR_ERROR_DEVICE;
}

/* Takes the moment that a sync waited for, and gives the result for a public call. Also with the
 * check off. */
hr_status hri_race_end_sync(hri_moment moment, hr_status status);

/* The number of the latest command, and the end of a device's work up to such a number. */
uint64_t hri_race_tick(void);
void hri_race_reach_device(const hr_device *device, uint64_t tick);

/* Counts the stream's work as done, as the check has lost track of it. */
void hri_race_give_up(hr_stream *stream);

/* Checks a command for a stream that is not capturing, and notes it. */
hr_status hri_race_admit(hr_stream *stream, const hri_command *command);

/* Races on these bytes are intended. Also with the check off. */
hr_status hri_race_allow(hr_buffer *buffer);

/* A stream, or the host if that is NULL, waits for all work on a buffer. */
void hri_race_hand_over(hr_buffer *buffer, hr_stream *stream);

/* A stream has waited for a tensor's producer, or the producer for it; it may then be NULL. */
void hri_race_borrow(const hr_tensor *tensor, hr_stream *stream);
void hri_race_give_back(const hr_tensor *tensor, hr_stream *stream, hr_stream *producer);

#endif

/* Timing runs of some work, each with a cold L2 cache. */
#ifndef HRI_CORE_TUNE_TIMER_H
#define HRI_CORE_TUNE_TIMER_H

#include "core/tune/trial.h"

enum { HRI_TIMER_BATCH = 16 };

typedef struct hri_timer {
    hr_stream *stream; /* held */
    hr_buffer *flood;  /* filling it empties the cache; NULL on the CPU device */
    hr_event *events[HRI_TIMER_BATCH][2];
} hri_timer;

/* One of `kernel`, `executable` and `function` is set. */
typedef struct hri_timed {
    const hri_trial *trial;
    hr_kernel *kernel;
    const hr_launch_config *config;
    hr_executable *executable;
    hr_status (*function)(void *data);
    void *data;
} hri_timed;

/* Fills a zeroed timer, with a NULL stream by `args`. Free it whatever happens. */
hr_status hri_timer_begin(hri_timer *timer, hr_stream *stream, hr_args args);
void hri_timer_free(hri_timer *timer);

/* Makes up to HRI_TIMER_BATCH runs, and waits for them. */
hr_status hri_timer_run(hri_timer *timer, const hri_timed *work, size_t count, double *seconds);

/* Sorts the times, and gives the one that this share of them lies below. */
double hri_quantile(double *seconds, size_t count, double share);

#endif

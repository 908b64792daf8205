/* Time and threads. */
#ifndef HRI_BASE_OS_H
#define HRI_BASE_OS_H

#include <pthread.h>

#include "base/status.h"

#define HRI_NEVER UINT64_MAX
#define HRI_MICROSECOND UINT64_C(1000)
#define HRI_MILLISECOND UINT64_C(1000000)
#define HRI_SECOND UINT64_C(1000000000)

/* Nanoseconds on the monotonic clock. */
uint64_t hri_now(void);

/* The time `timeout` nanoseconds from now, saturating at HRI_NEVER. */
uint64_t hri_deadline(uint64_t timeout);

void hri_sleep(uint64_t nanoseconds);

/* A condition variable on the monotonic clock, as hri_cond_wait needs. */
void hri_cond_init(pthread_cond_t *cond);

/* Starts a joinable thread that takes no asynchronous signal. `name` has 15 characters at most. */
hr_status hri_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *data);

/* The number of cores that this process may run on. */
unsigned hri_core_count(void);

#endif

/* Blocking with a timeout, in slices, so that the interrupt check gets its turn. */
#ifndef HRI_BASE_WAIT_H
#define HRI_BASE_WAIT_H

#include "base/lock.h"
#include "base/os.h"

typedef struct hri_wait {
    uint64_t start, deadline, next_check;
} hri_wait;

hri_wait hri_wait_begin(uint64_t timeout);

/* What is left of the timeout, for a wait that is made of several. */
uint64_t hri_wait_remaining(const hri_wait *wait);

/* HR_OK to go on waiting; HR_ERROR_TIMEOUT, which leaves the message alone, as polling must be
 * cheap; or HR_ERROR_INTERRUPTED. Under a lock it skips the user's check. */
hr_status hri_wait_check(hri_wait *wait);

/* Sleeps on `cond` for one slice, and then checks with `lock` let go. */
hr_status hri_wait_on(hri_wait *wait, pthread_cond_t *cond, hri_lock *lock);

/* Whether a wait on this thread would run the user's check. */
bool hri_can_be_interrupted(void);

/* Gives a timeout its message, for a public call to return. */
hr_status hri_wait_result(hr_status status);

#endif

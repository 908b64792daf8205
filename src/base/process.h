/* After a fork, the devices and their threads are gone: calls fail, and releases do nothing. */
#ifndef HRI_BASE_PROCESS_H
#define HRI_BASE_PROCESS_H

#include <stdatomic.h>

#include "base/status.h"

/* Set in the child of a process that had opened a device. */
extern atomic_bool hri_is_forked;

/* Starts watching for a fork. Until then a child is as good as its parent. */
void hri_watch_for_fork(void);

static inline hr_status hri_check_process(void) {
    if (HRI_UNLIKELY(atomic_load_explicit(&hri_is_forked, memory_order_relaxed)))
        return hri_fail(
            HR_ERROR_STATE,
            "this process was forked after Headrace opened a device, and devices do not "
            "survive a fork; start it by spawning, or fork before the first use");
    return HR_OK;
}

#endif

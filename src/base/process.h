/* Where no device can be used. After a fork, the devices and their threads are gone: calls fail,
 * and releases do nothing. In a host function, calls fail and releases are postponed. */
#ifndef HRI_BASE_PROCESS_H
#define HRI_BASE_PROCESS_H

#include <stdatomic.h>

#include "base/status.h"

/* Set in the child of a process that had opened a device. */
extern atomic_bool hri_is_forked;

/* Starts watching for a fork. Until then a child is as good as its parent. */
void hri_watch_for_fork(void);

/* The count lets other threads skip the look at thread-local storage. */
extern atomic_uint hri_running_host_functions;
extern _Thread_local bool hri_runs_host_function;

void hri_enter_host_function(void);
void hri_leave_host_function(void);

static inline bool hri_is_in_host_function(void) {
    return HRI_UNLIKELY(atomic_load_explicit(&hri_running_host_functions, memory_order_relaxed)) &&
           hri_runs_host_function;
}

/* The switch of the costly checks. */
extern atomic_bool hri_is_checking;

static inline bool hri_checks(void) {
    return HRI_UNLIKELY(atomic_load_explicit(&hri_is_checking, memory_order_relaxed));
}

static inline hr_status hri_check_process(void) {
    if (HRI_UNLIKELY(atomic_load_explicit(&hri_is_forked, memory_order_relaxed)))
        return hri_fail(
            HR_ERROR_STATE,
            "this process was forked after Headrace opened a device, and devices do not "
            "survive a fork; start it by spawning, or fork before the first use");
    if (hri_is_in_host_function())
        return hri_fail(HR_ERROR_STATE,
                        "a host function cannot use a device, as CUDA forbids it; do this before "
                        "the function is queued, or once the stream is done");
    return HR_OK;
}

#endif

#include "base/wait.h"

#include <stdatomic.h>

#include <headrace/types.h>

#define CHECK_INTERVAL (50 * HRI_MILLISECOND)

static bool (*_Atomic interrupt_check)(void);

void hr_set_interrupt_check(bool (*check)(void)) {
    atomic_store(&interrupt_check, check);
}

bool hri_can_be_interrupted(void) {
    return interrupt_check && !hri_holds_lock();
}

hri_wait hri_wait_begin(uint64_t timeout) {
    hri_wait wait = {.start = hri_now()};
    if (__builtin_add_overflow(wait.start, timeout, &wait.deadline)) wait.deadline = HRI_NEVER;
    wait.next_check = wait.start + CHECK_INTERVAL;
    return wait;
}

uint64_t hri_wait_remaining(const hri_wait *wait) {
    if (wait->deadline == HRI_NEVER) return HRI_NEVER;
    const uint64_t now = hri_now();
    return now < wait->deadline ? wait->deadline - now : 0;
}

hr_status hri_wait_check(hri_wait *wait) {
    const uint64_t now = hri_now();
    if (now >= wait->deadline) return HR_ERROR_TIMEOUT;
    if (now < wait->next_check) return HR_OK;
    wait->next_check = now + CHECK_INTERVAL;
    bool (*check)(void) = atomic_load(&interrupt_check);
    if (check && !hri_holds_lock() && check())
        return hri_fail(HR_ERROR_INTERRUPTED, "the wait was interrupted");
    return HR_OK;
}

hr_status hri_wait_on(hri_wait *wait, pthread_cond_t *cond, hri_lock *lock) {
    const uint64_t until = wait->deadline < wait->next_check ? wait->deadline : wait->next_check;
    if (hri_cond_wait(cond, lock, until)) return HR_OK;
    hri_drop(lock);
    const hr_status status = hri_wait_check(wait);
    hri_take(lock);
    return status;
}

hr_status hri_wait_result(hr_status status) {
    if (status == HR_ERROR_TIMEOUT) return hri_fail(status, "the work is not done yet");
    return status;
}

#include "base/lock.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/object.h"
#include "base/os.h"
#include "base/status.h"

static _Thread_local struct {
    uint32_t ranks;     /* a bit for each that the thread holds */
    hri_object *doomed; /* to be destroyed when it holds none */
} held;

#ifdef HRI_CHECKS_LOCKS
static void require(bool is_right, const char *fault, hri_rank rank) {
    if (is_right) return;
    fprintf(stderr, "headrace: a lock of rank %d is %s; the ranks held are the bits of %#x\n",
            (int)rank, fault, held.ranks);
    __builtin_trap();
}

void hri_assert_held(hri_rank rank) {
    require(held.ranks >> rank & 1, "not held", rank);
}
#else
#define require(is_right, fault, rank) ((void)0)
#endif

HRI_HOT void hri_take(hri_lock *lock) {
    require(!(held.ranks >> lock->rank), "taken out of order", lock->rank);
    pthread_mutex_lock(&lock->mutex);
    held.ranks |= 1u << lock->rank;
}

bool hri_try_take(hri_lock *lock) {
    require(!(held.ranks >> lock->rank), "taken out of order", lock->rank);
    if (pthread_mutex_trylock(&lock->mutex) != 0) return false;
    held.ranks |= 1u << lock->rank;
    return true;
}

static void destroy_each(void *first) {
    for (hri_object *next, *each = first; each; each = next) {
        next = each->next_postponed;
        each->destroy(each);
    }
}

HRI_HOT void hri_drop(hri_lock *lock) {
    held.ranks &= ~(1u << lock->rank);
    pthread_mutex_unlock(&lock->mutex);
    if (HRI_LIKELY(!held.doomed) || held.ranks) return;
    hri_object *doomed = held.doomed;
    held.doomed = NULL;
    hri_keeping_message(destroy_each, doomed);
}

bool hri_cond_wait(pthread_cond_t *cond, hri_lock *lock, uint64_t deadline) {
    if (held.doomed && held.ranks == 1u << lock->rank) {
        hri_drop(lock);
        hri_take(lock);
        return true;
    }
    if (deadline == HRI_NEVER) return pthread_cond_wait(cond, &lock->mutex) == 0;
    if (hri_now() >= deadline) return false;
    const struct timespec until = {(time_t)(deadline / HRI_SECOND), (long)(deadline % HRI_SECOND)};
    return pthread_cond_timedwait(cond, &lock->mutex, &until) != ETIMEDOUT;
}

bool hri_holds_lock(void) {
    return held.ranks != 0;
}

void hri_destroy_unlocked(hri_object *object) {
    if (held.ranks) {
        object->next_postponed = held.doomed;
        held.doomed = object;
    } else {
        object->destroy(object);
    }
}

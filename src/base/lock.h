/* Locks, and the one order in which they are taken.
 *
 * No user's function runs under a lock. Such functions run when an object is destroyed, so an
 * object that loses its last reference under a lock is destroyed when the thread drops its last
 * lock. A wait under a lock skips the user's interrupt check. */
#ifndef HRI_BASE_LOCK_H
#define HRI_BASE_LOCK_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* A thread may take a lock only if all that it holds come earlier here. Sanitizer builds check it.
 */
typedef enum hri_rank {
    HRI_RANK_GRAPHS,     /* all graphs and captures */
    HRI_RANK_EXECUTABLE, /* its launches and changes */
    HRI_RANK_LAUNCHABLE, /* the list of executables that kernels may launch */
    HRI_RANK_STAGING,    /* a device's pinned chunks */
    HRI_RANK_IMPORT,     /* opening what another process shares */
    HRI_RANK_MODULE,     /* its instances, and its code on each device */
    HRI_RANK_WATCHED,    /* the list of completion queues that the watcher polls */
    HRI_RANK_QUEUE,      /* a completion queue */
    HRI_RANK_EVENT,      /* its last record */
    HRI_RANK_RESOURCE,   /* its counts and the blocks that it keeps */
    HRI_RANK_RATION,     /* the sleepable fences that are pending */
    HRI_RANK_USAGE,      /* the uses of one allocation, module or graph */
    HRI_RANK_TIMELINES,  /* the list of a device's timelines */
    HRI_RANK_TIMELINE,   /* its fences */
    HRI_RANK_BATCH,      /* what it holds, and its graphs */
    HRI_RANK_DEVICES,    /* opening one */
    HRI_RANK_BACKEND,    /* a back end's own state */
    HRI_RANK_LEAF        /* nothing is taken under these */
} hri_rank;

/* With only its rank set, it is ready. It needs no destruction. */
typedef struct hri_lock {
    hri_rank rank;
    pthread_mutex_t mutex;
} hri_lock;

#define HRI_LOCK(name) {HRI_RANK_##name, PTHREAD_MUTEX_INITIALIZER}

void hri_take(hri_lock *lock);
bool hri_try_take(hri_lock *lock);
void hri_drop(hri_lock *lock);

/* Evaluates `expression` under a lock. */
#define HRI_LOCKED(lock, expression)                 \
    __extension__({                                  \
        hri_take(lock);                              \
        const __auto_type hri_result = (expression); \
        hri_drop(lock);                              \
        hri_result;                                  \
    })

/* Sleeps with the lock let go. Gives false once `deadline` has passed, and may wake early. */
bool hri_cond_wait(pthread_cond_t *cond, hri_lock *lock, uint64_t deadline);

bool hri_holds_lock(void);

/* In sanitizer builds, aborts unless the thread holds a lock of this rank. */
#ifdef HRI_CHECKS_LOCKS
void hri_assert_held(hri_rank rank);
#else
#define hri_assert_held(rank) ((void)0)
#endif

/* For hri_release: destroys the object now, or when the thread drops its last lock. */
struct hri_object;
void hri_destroy_unlocked(struct hri_object *object);

#endif

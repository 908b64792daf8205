/* A service: a thread of the library's own that starts on first use, works in turns with naps
 * between them, and stops at exit, before the driver does. */
#ifndef HRI_BASE_SERVICE_H
#define HRI_BASE_SERVICE_H

#include <stdatomic.h>

#include "base/lock.h"
#include "base/os.h"

typedef struct hri_service {
    const char *name;

    /* Gives the length of the nap that follows, which may be HRI_NEVER. */
    uint64_t (*turn)(bool has_news);
    void (*at_exit)(void); /* calls hri_service_stop */
    hri_lock lock;         /* a leaf */

    pthread_cond_t wake;
    pthread_t thread;
    atomic_bool is_started, is_stopping;
    bool has_news;
} hri_service;

/* Call it once a device is open, so that its `at_exit` comes before the driver's. */
hr_status hri_service_start(hri_service *service);

/* Ends the nap, or skips the next one. */
void hri_service_wake(hri_service *service);

/* Waits a second at most, as the thread may be stuck behind a kernel that never ends. */
void hri_service_stop(hri_service *service);

#endif

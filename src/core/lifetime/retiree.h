/* A release that the reaper is to finish. It lives inside what it releases, so that retiring
 * allocates nothing. */
#ifndef HRI_CORE_RETIREE_H
#define HRI_CORE_RETIREE_H

#include <headrace/types.h>

#include "base/list.h"

typedef struct hri_retiree {
    struct hri_usage *usage; /* sealed; or NULL if there is nothing to wait for */
    void (*finish)(void *data);
    void *data;
    bool blocks; /* so only the service thread may finish it */

    /* The driver's plain frees wait until this GPU is idle, and hold up every thread's launches
     * meanwhile. So they are put off until it looks idle, or until their memory is wanted. */
    hr_device *stalls;
    hri_link link;
} hri_retiree;

#endif

/* Releases that cannot happen at once: they wait for queued work, or they block. One service thread
 * sees to them, and starts only when there is the first. */
#ifndef HRI_CORE_REAPER_H
#define HRI_CORE_REAPER_H

#include "core/lifetime/usage.h"

/* Finishes it now if that is safe and quick, and otherwise later. */
void hri_retire(hri_retiree *retiree);

/* Leaves it for later in any case, and calls no driver. */
void hri_retire_later(hri_retiree *retiree);

/* Finishes, on this thread, all that is ready and does not block. For after a sync with no
 * timeout, as a user's release may take any time. */
void hri_reaper_collect(void);

/* Blocks until all that is retired with this `finish` is finished, except what waits on a stream
 * that is capturing. */
hr_status hri_reaper_flush(void (*finish)(void *data));

#endif

/* Threads that help with any launch. They start when first wanted, and then stay. */
#ifndef HRI_PTX_WORKERS_H
#define HRI_PTX_WORKERS_H

/* Calls `work` on this thread, and on up to `helpers` workers that come free before that call
 * returns. Returns when all the calls have. */
void hri_ptx_share_work(void (*work)(void *data), void *data, unsigned helpers);

#endif

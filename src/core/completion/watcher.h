/* The thread that polls for those who sleep. It starts with the first wait. */
#ifndef HRI_CORE_WATCHER_H
#define HRI_CORE_WATCHER_H

#include "base/status.h"

typedef enum hri_outlook {
    HRI_OUTLOOK_OVER,   /* the watcher must not touch it again */
    HRI_OUTLOOK_ASLEEP, /* it will call `wake` */
    HRI_OUTLOOK_WAITING,
    HRI_OUTLOOK_MOVING
} hri_outlook;

/* Lives inside what is watched. */
typedef struct hri_watched {
    hri_outlook (*poll)(void *data, void (*wake)(void)); /* `wake` is NULL while work is short */
    void *data;
    struct hri_watched *next;
} hri_watched;

/* Call it once a device is open, so that at exit the thread stops before the driver does. */
hr_status hri_watcher_start(void);

/* Tells the watcher of new work. `added`, unless NULL, is polled until it says that it is over. */
void hri_watcher_wake(hri_watched *added);

#endif

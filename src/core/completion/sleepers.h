/* Threads that sleep on fences. Even a nap between polls costs several percent of a core on a
 * virtual machine, while a device wakes these for nothing. */
#ifndef HRI_CORE_SLEEPERS_H
#define HRI_CORE_SLEEPERS_H

#include "core/lifetime/timeline.h"

/* Has `wake` called, on another thread, when the fence is done or has failed. False means that the
 * fence must be polled: it cannot be slept on, there is no thread to spare, or it has woken one. */
bool hri_sleep_on(hri_fence *fence, void (*wake)(void));

#endif

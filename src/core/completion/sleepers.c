#include "core/completion/sleepers.h"

enum { MOST_SLEEPERS = 16 };

typedef struct sleeper {
    pthread_cond_t has_fence;
    hri_fence *fence; /* held; NULL while it is free */
    void (*wake)(void);
} sleeper;

static hri_lock lock = HRI_LOCK(LEAF);
static sleeper sleepers[MOST_SLEEPERS];
static size_t count;

static void *serve(void *data) {
    sleeper *self = data;
    for (;;) {
        hri_take(&lock);
        while (!self->fence)
            hri_cond_wait(&self->has_fence, &lock, HRI_NEVER);
        hri_fence *fence = self->fence;
        void (*wake)(void) = self->wake;
        hri_drop(&lock);

        fence->device->backend.event->sleep(fence->device->handle, fence->event);

        hri_take(&lock);
        fence->sleep = HRI_SLEEP_NEVER;
        self->fence = NULL;
        hri_drop(&lock);
        hri_release(fence);
        wake();
    }
    return NULL;
}

static sleeper *find_free(void) {
    for (size_t i = 0; i < count; i++)
        if (!sleepers[i].fence) return &sleepers[i];
    if (count == MOST_SLEEPERS) return NULL;
    pthread_t thread;
    hri_cond_init(&sleepers[count].has_fence);
    if (hri_thread_start(&thread, "headrace-sleep", serve, &sleepers[count]) != HR_OK) return NULL;
    pthread_detach(thread);
    return &sleepers[count++];
}

bool hri_sleep_on(hri_fence *fence, void (*wake)(void)) {
    hri_take(&lock);
    sleeper *chosen = fence->sleep == HRI_SLEEP_POSSIBLE ? find_free() : NULL;
    if (chosen) {
        chosen->fence = hri_retain(fence);
        chosen->wake = wake;
        fence->sleep = HRI_SLEEP_BEGUN;
        pthread_cond_signal(&chosen->has_fence);
    }
    const bool is_slept_on = fence->sleep == HRI_SLEEP_BEGUN;
    hri_drop(&lock);
    return is_slept_on;
}

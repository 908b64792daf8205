#include "core/completion/sleepers.h"

enum { MOST_SLEEPERS = 16 };

typedef struct sleeper {
    pthread_cond_t has_fence;
    hri_fence *fence; /* held; NULL while it is free */
    void (*wake)(void);
} sleeper;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sleeper sleepers[MOST_SLEEPERS];
static size_t count;

static void *serve(void *data) {
    sleeper *self = data;
    for (;;) {
        pthread_mutex_lock(&lock);
        while (!self->fence)
            pthread_cond_wait(&self->has_fence, &lock);
        hri_fence *fence = self->fence;
        void (*wake)(void) = self->wake;
        pthread_mutex_unlock(&lock);

        fence->device->backend.event->sleep(fence->device->handle, fence->event);

        pthread_mutex_lock(&lock);
        fence->sleep = HRI_SLEEP_NEVER;
        self->fence = NULL;
        pthread_mutex_unlock(&lock);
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
    pthread_mutex_lock(&lock);
    sleeper *chosen = fence->sleep == HRI_SLEEP_POSSIBLE ? find_free() : NULL;
    if (chosen) {
        chosen->fence = hri_retain(fence);
        chosen->wake = wake;
        fence->sleep = HRI_SLEEP_BEGUN;
        pthread_cond_signal(&chosen->has_fence);
    }
    const bool is_slept_on = fence->sleep == HRI_SLEEP_BEGUN;
    pthread_mutex_unlock(&lock);
    return is_slept_on;
}

#include "base/service.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "base/process.h"

static void *serve(void *data) {
    hri_service *self = data;
    /* By default the kernel may add 50 microseconds to each nap. */
    prctl(PR_SET_TIMERSLACK, HRI_MICROSECOND);
    hri_take(&self->lock);
    while (!self->is_stopping) {
        const bool has_news = self->has_news;
        self->has_news = false;
        hri_drop(&self->lock);
        const uint64_t nap = self->turn(has_news);
        if (!nap) sched_yield();
        hri_take(&self->lock);
        if (nap && !self->has_news && !self->is_stopping)
            hri_cond_wait(&self->wake, &self->lock, hri_deadline(nap));
    }
    hri_drop(&self->lock);
    return NULL;
}

static hr_status start(hri_service *self) {
    if (self->is_started) return HR_OK;
    hri_cond_init(&self->wake);
    HRI_TRY(hri_thread_start(&self->thread, self->name, serve, self));
    atexit(self->at_exit);
    self->is_started = true;
    return HR_OK;
}

hr_status hri_service_start(hri_service *self) {
    return HRI_LIKELY(self->is_started) ? HR_OK : HRI_LOCKED(&self->lock, start(self));
}

void hri_service_wake(hri_service *self) {
    hri_take(&self->lock);
    self->has_news = true;
    hri_drop(&self->lock);
    if (self->is_started) pthread_cond_signal(&self->wake);
}

void hri_service_stop(hri_service *self) {
    if (hri_is_forked) return;
    self->is_stopping = true;
    hri_service_wake(self);
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec++;
    pthread_timedjoin_np(self->thread, NULL, &limit);
}

/* Building code within an interrupt's reach. NVRTC cannot be stopped, so a build runs on a thread
 * of its own, which an interrupt leaves to finish alone. */
#include "base/wait.h"
#include "core/kernel/module.h"
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct job {
    hri_object object;
    hri_recipe *recipe;
    hri_target target;
    bool is_to_run;

    hri_lock lock;
    pthread_cond_t has_ended;
    bool is_over;
    hr_status status;
    int native_code;
    char *message;
    hri_image *image;
} job;

static atomic_int running;

static void destroy(void *data) {
    job *self = data;
    hri_release(self->recipe);
    hri_release(self->image);
    pthread_cond_destroy(&self->has_ended);
    free(self->message);
    free(self);
}

static hr_status build(hri_recipe *recipe, const hri_target *target, bool is_to_run,
                       hri_image **image) {
    return (is_to_run ? hri_recipe_build_to_run : hri_recipe_build)(recipe, target, image);
}

static void *run(void *data) {
    job *self = data;
    hri_image *image = NULL;
    self->status = build(self->recipe, &self->target, self->is_to_run, &image);
    self->native_code = hr_error_native_code();
    if (self->status == HR_OK)
        self->image = image;
    else
        self->message = hri_copy_string(hr_error_message());
    running--;
    hri_take(&self->lock);
    self->is_over = true;
    pthread_cond_signal(&self->has_ended);
    hri_drop(&self->lock);
    hri_release(self);
    return NULL;
}

/* The compiler's destructors must not run while it does. */
static void leave_before_the_compiler(int status, void *unused) {
    (void)unused;
    if (!running || hri_is_forked) return;
    fflush(NULL);
    _exit(status);
}

/* NVRTC's parser takes these signals for itself, and its handler ends the process. Compiles that
 * run side by side can even leave it in place. So the program's own is put back. */
static void keep_signal_handlers(bool is_before) {
    static const int numbers[] = {SIGINT, SIGTERM};
    static struct sigaction kept[HRI_COUNT(numbers)];
    static hri_lock lock = HRI_LOCK(LEAF);
    for (size_t i = 0; i < HRI_COUNT(numbers); i++) {
        struct sigaction now;
        Dl_info home;
        sigaction(numbers[i], NULL, &now);
        const bool is_stolen =
            dladdr((void *)now.sa_handler, &home) && strstr(home.dli_fname, "libnvrtc");
        hri_take(&lock);
        if (is_stolen) sigaction(numbers[i], &kept[i], NULL);
        if (!is_stolen && is_before) kept[i] = now;
        hri_drop(&lock);
    }
}

static hr_status await(job *self, hri_image **image) {
    hri_wait wait = hri_wait_begin(HR_FOREVER);
    hr_status status = HR_OK;
    for (bool is_over = false; !is_over && status == HR_OK;) {
        hri_take(&self->lock);
        if (!self->is_over)
            hri_cond_wait(&self->has_ended, &self->lock, hri_deadline(HRI_MILLISECOND));
        is_over = self->is_over;
        hri_drop(&self->lock);
        keep_signal_handlers(false);
        if (!is_over) status = hri_wait_check(&wait);
    }
    if (status != HR_OK) on_exit(leave_before_the_compiler, NULL);
    HRI_TRY(status);
    if (self->status != HR_OK)
        return hri_fail_native(self->status, self->native_code, "%s",
                               self->message ? self->message : "out of host memory");
    *image = hri_retain(self->image);
    return HR_OK;
}

hr_status hri_build(hri_recipe *recipe, const hr_device *device, bool is_to_run,
                    hri_image **image) {
    const hri_target target = hri_recipe_aim(recipe, hri_target_of(device));
    if (!hri_can_be_interrupted() || hri_recipe_has_built(recipe, &target))
        return build(recipe, &target, is_to_run, image);
    job *self = HRI_NEW(job);
    pthread_t thread;
    if (!self) return HR_ERROR_OUT_OF_MEMORY;
    *self = (job){.recipe = hri_retain(recipe), target, is_to_run, .lock = HRI_LOCK(LEAF)};
    hri_object_init(self, destroy);
    hri_cond_init(&self->has_ended);
    keep_signal_handlers(true);
    running++;
    hr_status status = hri_thread_start(&thread, "headrace-build", run, hri_retain(self));
    if (status == HR_OK) {
        pthread_detach(thread);
        status = await(self, image);
    } else {
        running--;
        hri_release(self);
    }
    hri_release(self);
    return status;
}

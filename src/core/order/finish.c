/* The end of the process: queued work runs first, and a fault that no one has heard of is told. */
#include "base/wait.h"
#include "core/lifetime/faults.h"
#include "core/order/order.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define UNREPORTED "headrace: work on %s failed, and no sync reported it: %s\n"
#define QUIET_TIME (2 * HRI_SECOND)
enum { DEFAULT_LIMIT = 60 }; /* seconds */

static atomic_bool has_dropped_work;

typedef HRI_VECTOR(hri_fence *) fence_list;

/* A stream that is capturing has its fence from before. */
static void gather(hr_device *device, fence_list *ends) {
    hri_take(&device->timeline_lock);
    HRI_EACH(hri_timeline, each, &device->timelines, link) {
        hri_fence *fence = NULL;
        if (hri_timeline_fence(each, each->submitted, &fence) == HR_ERROR_DEVICE)
            hri_error_save(&device->last_fault, HR_ERROR_DEVICE);
        if (fence && HRI_PUSH(ends, fence) != HR_OK) hri_release(fence);
    }
    hri_drop(&device->timeline_lock);
}

static void say_pending(const char *what, const fence_list *ends) {
    size_t count = 0;
    const char *label = "";
    for (size_t i = 0; i < ends->count; i++) {
        if (hri_fence_sync(ends->items[i], 0) != HR_ERROR_TIMEOUT) continue;
        label = ends->items[i]->device->label;
        count++;
    }
    fprintf(stderr, "headrace: the work that is queued on %zu stream%s of %s %s\n", count,
            count == 1 ? "" : "s", label, what);
}

static hr_status await_all(const fence_list *ends, uint64_t timeout) {
    const hri_wait wait = hri_wait_begin(timeout);
    for (size_t i = 0; i < ends->count; i++) {
        const uint64_t left = hri_wait_remaining(&wait);
        const hr_status status = hri_fence_sync(ends->items[i], left ? left : 1);
        if (status == HR_ERROR_TIMEOUT || status == HR_ERROR_INTERRUPTED) return status;
        if (status == HR_ERROR_DEVICE) hri_error_save(&ends->items[i]->device->last_fault, status);
    }
    return HR_OK;
}

static void tell_fault(hr_device *device) {
    const bool sticks = device->backend.traits.faults_stick;
    hri_error_save(&device->last_fault,
                   hri_explain_fault(device, hri_error_raise(&device->last_fault)));
    if (hri_end_wait(device, HR_OK) != HR_OK)
        fprintf(stderr, UNREPORTED, device->label, hr_error_message());
    if (!sticks) hri_error_save(&device->last_fault, HRI_CALL(device, device->sync, 0));
    if (device->last_fault.status != HR_ERROR_DEVICE) return;
    const uint64_t told = atomic_exchange(&device->told_fault, HRI_FAULT_ENDED);
    if (sticks ? !told : told != hri_fault_mark(device->last_fault.message))
        fprintf(stderr, UNREPORTED, device->label, device->last_fault.message);
}

static uint64_t default_timeout(void) {
    const char *text = getenv("HEADRACE_EXIT_TIMEOUT");
    char *end = NULL;
    const double seconds = text ? strtod(text, &end) : DEFAULT_LIMIT;
    if (text && (end == text || *end || !(seconds >= 0))) {
        fprintf(stderr, "headrace: HEADRACE_EXIT_TIMEOUT is no number of seconds; using %d\n",
                DEFAULT_LIMIT);
        return DEFAULT_LIMIT * HRI_SECOND;
    }
    return seconds > 1e9 ? HR_FOREVER : (uint64_t)(seconds * 1e9);
}

hr_status hr_finish(bool is_in_haste) {
    if (hri_is_forked || hri_is_in_host_function() || has_dropped_work) return HR_OK;
    fence_list ends = {0};
    for (int slot = 0; slot < HRI_DEVICE_SLOTS; slot++)
        if (hri_device_in_slot(slot)) gather(hri_device_in_slot(slot), &ends);
    const uint64_t limit = is_in_haste ? HRI_SECOND / 4 : ends.count ? default_timeout() : 0;
    hr_status status = await_all(&ends, limit < QUIET_TIME ? limit : QUIET_TIME);
    if (status == HR_ERROR_TIMEOUT && limit > QUIET_TIME) {
        say_pending("is awaited before the exit; Ctrl-C drops it, and so does the end of "
                    "HEADRACE_EXIT_TIMEOUT",
                    &ends);
        status = await_all(&ends, limit == HR_FOREVER ? limit : limit - QUIET_TIME);
    }
    if (status != HR_OK) say_pending("was dropped, as the process ended before it did", &ends);
    for (size_t i = 0; i < ends.count; i++)
        hri_release(ends.items[i]);
    free((void *)ends.items);
    for (int slot = 0; slot < HRI_DEVICE_SLOTS && status == HR_OK; slot++)
        if (hri_device_in_slot(slot)) tell_fault(hri_device_in_slot(slot));
    fflush(stdout);
    has_dropped_work |= status != HR_OK;
    return hri_wait_result(status);
}

/* The driver's own end would wait for a kernel that never ends. */
static void finish_at_exit(int status, void *unused) {
    (void)unused;
    (void)hr_finish(false);
    if (!has_dropped_work || hri_is_forked) return;
    fflush(NULL);
    _exit(status ? status : EXIT_FAILURE);
}

void hri_finish_at_exit(hr_device *device) {
    if (!device->finishes_at_exit && !atomic_exchange(&device->finishes_at_exit, true))
        on_exit(finish_at_exit, NULL);
}

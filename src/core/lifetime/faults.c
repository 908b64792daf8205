#include "core/lifetime/faults.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/text.h"
#include "compile/bounds.h"

#define UNFINISHED "These had not finished"

enum { MOST_NAMED = 12 };

static hr_status find_or_add(const char *text, hri_label **label) {
    static hri_map labels;
    const size_t length = strlen(text);
    const uintptr_t *known = hri_map_find(&labels, text, length);
    hri_label *made = known ? (hri_label *)*known : hri_alloc(1, sizeof *made + length + 1);
    *label = made;
    if (known || !made) return made ? HR_OK : HR_ERROR_OUT_OF_MEMORY;
    made->slot = labels.count % HRI_LAUNCH_SLOTS;
    memcpy(made->text, text, length);
    const hr_status status = hri_map_set(&labels, made->text, length, (uintptr_t)made);
    if (status != HR_OK) free(made);
    return status;
}

hr_status hri_label_of(const char *text, hri_label **label) {
    static hri_lock lock = HRI_LOCK(LEAF);
    return HRI_LOCKED(&lock, find_or_add(text, label));
}

typedef struct suspects {
    const hri_label *labels[MOST_NAMED];
    size_t count;
    bool has_more;
} suspects;

static void add_suspect(suspects *all, const hri_label *label) {
    for (size_t i = 0; i < all->count; i++)
        if (all->labels[i] == label) return;
    all->has_more |= all->count == MOST_NAMED;
    if (all->count < MOST_NAMED) all->labels[all->count++] = label;
}

/* In the order in which each was last launched. */
static void gather(const hri_timeline *timeline, bool asserts, suspects *all) {
    for (uint64_t after = 0, next; after != UINT64_MAX; after = next) {
        const hri_label *found = NULL;
        next = UINT64_MAX;
        for (size_t i = 0; i < HRI_LAUNCH_SLOTS; i++) {
            const uint64_t serial = timeline->launches[i].serial;
            if (serial <= after || serial >= next) continue;
            next = serial;
            found = timeline->launches[i].label;
        }
        if (found && !hri_timeline_has_passed(timeline, next) && (!asserts || found->may_assert))
            add_suspect(all, found);
    }
}

hr_status hri_explain_fault(hr_device *device, hr_status status) {
    const char *message = hr_error_message();
    if (status != HR_ERROR_DEVICE || !strstr(message, HRI_CONTEXT_IS_LOST) ||
        strstr(message, UNFINISHED))
        return status;
    const bool asserts = strstr(message, "_ASSERT");
    suspects all = {0};
    hri_take(&device->timeline_lock);
    HRI_EACH(hri_timeline, each, &device->timelines, link) {
        gather(each, asserts, &all);
    }
    hri_drop(&device->timeline_lock);
    hri_text names = {0};
    for (size_t i = 0; i < all.count; i++)
        hri_text_format(&names, "%s%.160s", i ? ", " : "", all.labels[i]->text);
    hri_set_error(hr_error_native_code(), "%s " UNFINISHED "%s: %s%s. %s", message,
                  asserts ? ", and have an assert" : "",
                  all.count ? hri_text_string(&names) : "none of Headrace's launches",
                  all.has_more ? " and more" : "",
                  asserts ? "The driver has printed the assertion and its line"
                          : "To find the line, run the program with HEADRACE_CHECK=1, or with "
                            "HEADRACE_DEVICE=cpu");
    hri_text_free(&names);
    return status;
}

hr_status hri_end_wait(hr_device *device, hr_status status) {
    hri_bounds_report *report = atomic_load_explicit(&device->bounds_report, memory_order_acquire);
    uint32_t ready = HRI_REPORT_READY;
    if (HRI_LIKELY(!report) || (status != HR_OK && status != HR_ERROR_DEVICE) ||
        !atomic_compare_exchange_strong(&report->state, &ready, HRI_REPORT_CLAIMED))
        return hri_explain_fault(device, status);
    hri_bounds_tell(report);
    report->state = HRI_REPORT_FREE;
    return HR_ERROR_DEVICE;
}

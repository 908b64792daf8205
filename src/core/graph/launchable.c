#include "core/graph/launchable.h"

/* Those that kernels may launch. They are not held. */
static hri_lock launchable_lock = HRI_LOCK(LAUNCHABLE);
static hri_handles launchable;
static atomic_bool has_launchable;

_Atomic uint64_t hri_launchable_changes = 1;

static hr_status find_launched(hri_work *work) {
    for (size_t i = 0; i < hri_work_parameter_count(work); i++) {
        uint64_t handle;
        for (size_t j = 0; j < launchable.count && hri_work_handle(work, i, &handle); j++) {
            hr_executable *each = launchable.items[j];
            if ((uintptr_t)each->native != handle) continue;
            HRI_TRY(HRI_RESERVE(&work->launched, work->launched.count + 1));
            if (hri_try_retain(each)) work->launched.items[work->launched.count++] = each;
        }
    }
    return HR_OK;
}

hr_status hri_find_launched(hri_work *work) {
    if (!has_launchable) return HR_OK;
    hri_take(&launchable_lock);
    const hr_status status = find_launched(work);
    hri_drop(&launchable_lock);
    return status;
}

hr_status hri_set_launchable(hr_executable *self, bool is_launchable) {
    if (!(self->flags & HR_EXECUTABLE_DEVICE_LAUNCH)) return HR_OK;
    hri_take(&launchable_lock);
    for (size_t i = 0; i < launchable.count; i++)
        if (launchable.items[i] == self) launchable.items[i] = launchable.items[--launchable.count];
    const hr_status status = is_launchable ? HRI_PUSH(&launchable, self) : HR_OK;
    has_launchable = launchable.count > 0;
    hri_drop(&launchable_lock);
    return status;
}

void hri_note_change(hr_executable *self) {
    if (self->flags & HR_EXECUTABLE_DEVICE_LAUNCH) self->changed_at = ++hri_launchable_changes;
}

/* Adds the graphs that an executable's kernels are given, each once. */
static hr_status list_launched(const hr_executable *launcher, hri_handles *found) {
    for (size_t i = 0; i < launcher->outline.entries.count; i++) {
        const hri_handles *launched = &launcher->outline.entries.items[i].work->launched;
        for (size_t j = 0; j < launched->count; j++)
            if (!hri_span_has(HRI_SPAN_OF(found), launched->items[j]))
                HRI_TRY(HRI_PUSH(found, launched->items[j]));
    }
    return HR_OK;
}

static hr_status adopt_all(hr_executable *self, const hri_outline *outline) {
    hr_status status = HR_OK;
    hri_take(&self->lock);
    for (size_t i = 0; i < outline->entries.count && status == HR_OK; i++)
        status = hri_executable_adopt(self, outline->entries.items[i].work);
    hri_drop(&self->lock);
    return status;
}

static hr_status follow_all(hr_executable *self, hr_stream *stream, hri_handles *found) {
    const uint64_t followed_to = self->followed_to;
    HRI_TRY(list_launched(self, found));
    for (size_t i = 0; i < found->count; i++) {
        hr_executable *other = found->items[i];
        HRI_TRY(list_launched(other, found));
        HRI_TRY(adopt_all(self, &other->outline));
        if (other->changed_at > followed_to) HRI_TRY(hr_executable_upload(other, stream));
    }
    return HR_OK;
}

hr_status hri_catch_up_with_launched(hr_executable *self, hr_stream *stream) {
    hri_handles found = {0};
    const hr_status status = follow_all(self, stream, &found);
    if (status == HR_OK) self->followed_to = hri_launchable_changes;
    free((void *)found.items);
    return status;
}

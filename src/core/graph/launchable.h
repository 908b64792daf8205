/* Executables that kernels launch. */
#ifndef HRI_CORE_LAUNCHABLE_H
#define HRI_CORE_LAUNCHABLE_H

#include "core/graph/executable.h"

extern _Atomic uint64_t hri_launchable_changes;

/* Lists an executable, or takes it off the list, if it is for device launch. */
hr_status hri_set_launchable(hr_executable *self, bool is_launchable);

/* Has a kernel's work hold the executables whose handles it is given. */
hr_status hri_find_launched(hri_work *work);

/* An executable has been changed. Needs the graph lock. */
void hri_note_change(hr_executable *self);

hr_status hri_catch_up_with_launched(hr_executable *self, hr_stream *stream);

/* Before a launch: adopts the work of the graphs that its kernels are given, and uploads those that
 * have changed, as a kernel launches what was last uploaded. The caller holds no lock. */
static inline hr_status hri_follow_launched(hr_executable *self, hr_stream *stream) {
    if (HRI_LIKELY(self->followed_to >= hri_launchable_changes)) return HR_OK;
    return HRI_GRAPH_LOCKED(hri_catch_up_with_launched(self, stream));
}

#endif

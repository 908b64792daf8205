/* What a GPU's kernels did wrong: a fault, which ends the context, or a report of the check. */
#ifndef HRI_CORE_LIFETIME_FAULTS_H
#define HRI_CORE_LIFETIME_FAULTS_H

#include "core/lifetime/timeline.h"

/* A text that lasts as long as the process, since a fault may come to light after its kernel has
 * been released. Equal texts share one. */
typedef struct hri_label {
    uint32_t slot; /* in a timeline's table of launches */
    atomic_bool may_assert;
    char text[];
} hri_label;

hr_status hri_label_of(const char *text, hri_label **label);

static inline void hri_note_launch(hri_timeline *timeline, const hri_label *label,
                                   uint64_t serial) {
    atomic_store_explicit(&timeline->launches[label->slot].label, label, memory_order_relaxed);
    atomic_store_explicit(&timeline->launches[label->slot].serial, serial, memory_order_relaxed);
}

/* If the thread's error says that the context is lost, adds the launches that had not finished.
 * Gives `status` back. */
hr_status hri_explain_fault(hr_device *device, hr_status status);

/* The same after a wait of the user's. If that went well, it raises the check's report, once. */
hr_status hri_end_wait(hr_device *device, hr_status status);

#endif

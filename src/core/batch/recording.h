/* A recording: operations that have not been sent yet. */
#ifndef HRI_CORE_BATCH_RECORDING_H
#define HRI_CORE_BATCH_RECORDING_H

#include "core/device/device.h"

typedef struct hri_step {
    hri_operation op;    /* whose pointers are good only after hri_recording_close */
    void *code;          /* a kernel's counted module, not held; or NULL */
    size_t offset, size; /* of its parameters, ranges and name, in `data` */
} hri_step;

/* Zero is empty. */
typedef struct hri_recording {
    HRI_VECTOR(hri_step) steps;
    HRI_VECTOR(char) data;
    uint64_t hash; /* of what a graph's nodes cannot change */
} hri_recording;

hr_status hri_recording_add(hri_recording *recording, const hri_operation *op, void *code,
                            bool needs_ranges);
void hri_recording_close(hri_recording *recording);
void hri_recording_free(hri_recording *recording);

/* Whether a graph of one can be made to do the other. */
bool hri_recordings_match(const hri_recording *a, const hri_recording *b);

/* Makes step `index` of a closed recording that of a matching one, and tells whether it changed. */
bool hri_recording_take_step(hri_recording *recording, const hri_recording *from, size_t index);

#endif

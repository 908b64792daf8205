/* A trial: a launch's arguments, with a copy in place of each array that is written. */
#ifndef HRI_CORE_TUNE_TRIAL_H
#define HRI_CORE_TUNE_TRIAL_H

#include <headrace/tune.h>

#include "core/kernel/module.h"

/* A GPU does not report a write past an array, so each copy lies between two guards. */
enum { HRI_GUARD_SIZE = 16384, HRI_GUARD_BYTE = 0xa5 };

typedef struct hri_trial_array {
    uint32_t parameter;
    uintptr_t begin, end; /* of the caller's */
    hr_dtype dtype;
    bool is_written;
    size_t region, offset; /* where its copy is, if it has one */
    hr_buffer *slice;      /* held, if the argument is a buffer */
    hr_tensor tensor;
} hri_trial_array;

/* Arrays that overlap, one of them written, share a copy. */
typedef struct hri_trial_region {
    uintptr_t begin, end;
    size_t offset; /* of `begin` in the copy, which keeps its alignment */
    hr_buffer *copy;
} hri_trial_region;

/* Set `stream` and `given` in a zeroed one. Free it whatever happens. */
typedef struct hri_trial {
    hr_stream *stream;
    hr_args given, args;
    HRI_VECTOR(hri_trial_array) arrays;
    HRI_VECTOR(hri_trial_region) regions;
    uint64_t bytes;
    bool is_refused; /* the last failure was about memory that cannot be copied */
} hri_trial;

/* Checks a launch, and notes what it writes. */
hr_status hri_trial_admit(hri_trial *trial, hr_kernel *kernel, const hr_launch_config *config);

/* Makes the copies, and `args`. */
hr_status hri_trial_begin(hri_trial *trial);

/* Gives the copies the caller's values again. */
hr_status hri_trial_reset(const hri_trial *trial);

void hri_trial_free(hri_trial *trial);

#endif

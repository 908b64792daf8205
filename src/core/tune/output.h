/* What a trial's launch has written, kept and compared on the device. */
#ifndef HRI_CORE_TUNE_OUTPUT_H
#define HRI_CORE_TUNE_OUTPUT_H

#include "core/tune/trial.h"

/* A copy of each of the trial's regions. Zero is empty. */
typedef HRI_VECTOR(hr_buffer *) hri_output;

/* Replaces what `output` holds. */
hr_status hri_output_keep(const hri_trial *trial, hri_output *output);
void hri_output_free(hri_output *output);

/* Gives the first array whose values do not agree with `output`; or NULL. */
hr_status hri_output_compare(const hri_trial *trial, const hri_output *output,
                             const hr_tune_options *options, const hri_trial_array **differing);

/* Whether the guards are whole. They are afterwards. */
hr_status hri_output_check_guards(const hri_trial *trial, bool *are_whole);

#endif

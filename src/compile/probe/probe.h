/* Probes: lines after the user's source that make the compiler spell each kernel's signature. */
#ifndef HRI_COMPILE_PROBE_PROBE_H
#define HRI_COMPILE_PROBE_PROBE_H

#include "base/string_list.h"
#include "compile/compile.h"

/* Adds the qualified names of the kernels that `source` seems to define, templates aside. It does
 * not preprocess, so it can be wrong. */
void hri_guess_kernels(const char *source, hri_strings *guesses);

/* Runs a compiler on `source`. On success it has added a lowered name for each expression. It
 * fills `log` whenever the compiler ran. */
typedef hr_status hri_compile_function(void *compiler, const char *source,
                                       const hri_strings *expressions, hri_text *code,
                                       hri_text *log, hri_strings *lowered_names);

typedef struct hri_probe_job {
    const char *source;
    const hri_strings *name_expressions;
    const hri_strings *guesses;
    hri_compile_function *compile;
    hri_compile_function *list; /* makes PTX where `compile` makes code with no list of kernels */
    void *compiler;
} hri_probe_job;

/* Fills an empty image's code, log and symbols, in one run of the compiler if the guesses hold. */
hr_status hri_probe_compile(const hri_probe_job *job, hri_image *image);

/* From the lowered name of a probe. Gives NULL for a variable, and for a name not understood. */
hr_status hri_probe_decode(const char *lowered_name, hri_signature **signature);

#endif

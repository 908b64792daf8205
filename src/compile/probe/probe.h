/* Probes: lines after the user's source that make the compiler spell each kernel's signature. */
#ifndef HRI_COMPILE_PROBE_PROBE_H
#define HRI_COMPILE_PROBE_PROBE_H

#include "compile/image/symbol_list.h"
#include "compile/probe/dwarf.h"
#include "compile/source/outline.h"

typedef enum hri_purpose {
    HRI_TO_BUILD, /* the code that was asked for */
    HRI_TO_LIST,  /* PTX, where that code would have no list of its kernels */
    HRI_TO_DEBUG  /* PTX with debugging information */
} hri_purpose;

/* One run of a compiler. On success it has added a lowered name for each expression. It fills `log`
 * whenever the compiler ran. */
typedef struct hri_run {
    hri_purpose purpose;
    const char *source;
    const hri_strings *expressions;
    hri_text *code, *log;
    hri_strings *lowered_names;
    hri_text *ptx; /* of a build for a GPU: the PTX that the code was made of, if there is any */
} hri_run;

/* trace.c: notes in each kernel's signature what its PTX reaches. */
hr_status hri_trace_kernels(const char *ptx, const hri_symbol_list *symbols);

typedef hr_status hri_compile_function(void *compiler, const hri_run *run);

typedef struct hri_probe_job {
    const char *source;
    const hri_strings *name_expressions;
    const hri_outline *outline;
    hri_compile_function *compile;
    void *compiler;
    bool needs_listing;
    bool limits_shared; /* to what is portable, though the architecture allows more */
} hri_probe_job;

/* Fills an empty image's code, log and symbols, in one run of the compiler if the outline holds. */
hr_status hri_probe_compile(const hri_probe_job *job, hri_image *image);

/* From the lowered name of a probe. A variable is described as one pointer to it. Gives NULL for a
 * name that is not understood. */
hr_status hri_probe_decode(const char *lowered_name, hri_signature **signature, bool *is_kernel);

/* Each names the parameters of the kernels in `symbols`. The second also gives structs their
 * fields, so the first has doubts wherever there is one. */
hr_status hri_name_from_outline(const hri_outline *outline, const hri_symbol_list *symbols,
                                bool *has_doubts);
hr_status hri_name_from_debug(const char *ptx, hri_symbol_list *symbols);

/* fields.c. Only a parameter that takes a struct, or an array of them, can have fields. */
bool hri_takes_struct(const hri_parameter *parameter);
hr_status hri_read_fields(const hri_dwarf *dwarf, const hri_dwarf_entry *entry,
                          hri_parameter *parameter);

#endif

/* Running NVRTC, nvJitLink and clang. */
#ifndef HRI_COMPILE_TOOLS_TOOLS_H
#define HRI_COMPILE_TOOLS_TOOLS_H

#include "compile/options/settings.h"
#include "compile/probe/probe.h"
#include "compile/tools/search.h"

/* What any of them needs to know. */
typedef struct hri_tool_job {
    const char *name;
    hr_code_kind kind;
    const hri_settings *settings;
    hri_strings flags; /* of the settings */

    hri_toolkit toolkit;         /* NVRTC and nvJitLink */
    char arch[8];                /* such as "90a" */
    const hri_strings *includes; /* as hri_headers has them */

    hri_clang_program clang;
    hri_path cccl; /* may be empty */
} hri_tool_job;

/* Each takes an hri_tool_job. */
hri_compile_function hri_nvrtc_compile, hri_nvrtc_compile_to_ptx, hri_clang_compile;

/* NVRTC cannot read a header that starts with a byte order mark. This adds stand-ins for those. */
hr_status hri_replace_marked_headers(const hri_strings *includes, hri_strings *names,
                                     hri_strings *texts);

hr_status hri_jitlink_link(const hri_tool_job *job, hri_image *const *inputs, size_t count,
                           hri_text *code, hri_text *log);

/* Mends, in place, what some clangs get wrong in their PTX. */
hr_status hri_clang_repair(hri_text *ptx);

/* Says how to get a clang. `rejected` lists the programs that would not do, and may be empty. */
hr_status hri_clang_refuse_missing(const char *rejected);

#endif

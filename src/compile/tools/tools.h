/* Running NVRTC, nvcc, nvJitLink and clang. */
#ifndef HRI_COMPILE_TOOLS_TOOLS_H
#define HRI_COMPILE_TOOLS_TOOLS_H

#include "compile/options/settings.h"
#include "compile/probe/probe.h"
#include "compile/source/unit.h"
#include "compile/tools/search.h"

/* What any of them needs to know. */
typedef struct hri_tool_job {
    hri_tool tool;
    const char *name;
    hr_code_kind kind;
    const hri_settings *settings;
    hri_strings flags; /* of the settings */
    const hri_unit *unit;
    bool is_checked;
    bool is_instance; /* the code must share its variables, as image/sharing.h describes */

    hri_toolkit toolkit; /* NVIDIA's tools */
    char arch[8];        /* such as "90a" */
    hri_path nvcc, host_compiler;
    hri_path ptxas;   /* for NVRTC's PTX; may be empty */
    hri_path scratch; /* nvcc's files; one folder serves every run, as names depend on it */

    hri_clang_program clang;
    hri_path cccl; /* may be empty */
} hri_tool_job;

/* Each takes an hri_tool_job. */
hri_compile_function hri_nvrtc_compile, hri_nvcc_compile, hri_clang_compile;

/* The flags of the settings, as NVRTC and nvcc need them for a run of that purpose. */
void hri_add_purpose_flags(const hri_tool_job *job, hri_purpose purpose, hri_strings *flags);

static inline bool hri_takes_host_code(const hri_tool_job *job) {
    return job->tool == HRI_TOOL_NVCC || job->tool == HRI_TOOL_HOST_CLANG;
}

static inline bool hri_is_relocatable(const hri_tool_job *job) {
    return job->kind == HR_CODE_LTOIR ||
           hri_settings_is_on(job->settings, "relocatable_device_code");
}

/* Whether the build is to be patched, as image/overlap.h describes. */
bool hri_wants_overlap(const hri_tool_job *job, const hri_run *run);

bool hri_has_ptxas(const hri_tool_job *job);

/* Each makes a cubin of PTX, in place, by the options of a compile. */
hr_status hri_ptxas_assemble(hri_tool_job *job, hri_text *code, hri_text *log);
hr_status hri_jitlink_assemble(const hri_tool_job *job, hri_text *code);

hr_status hri_jitlink_link(const hri_tool_job *job, hri_image *const *inputs, size_t count,
                           hri_text *code, hri_text *log);

/* What nvcc and clang have in common, as programs. */

/* The source, and after it a variable for each name expression, whose initialiser in the PTX then
 * shows the lowered name. */
void hri_write_with_names(const hri_run *run, hri_text *text);

/* Reads those names, and appends the PTX less what they and the probes added to `run->code`. */
hr_status hri_take_names(const hri_run *run, const hri_text *ptx);

/* The process's, without what would add folders or flags behind the cache's back. */
hr_status hri_write_environment(hri_strings *environment);

/* What PyTorch's own builds give a file that includes its headers. */
void hri_add_torch_flags(const hri_unit *unit, hri_strings *flags);

/* The C++ standard that a compile has by default, as a flag. */
const char *hri_default_standard(const hri_tool_job *job);

/* Mends, in place, what some clangs get wrong in their PTX. */
hr_status hri_clang_repair(hri_text *ptx);

/* Appends LLVM's code for a source, with checks that its structs are aligned. */
void hri_clang_check_alignments(const char *line, hri_text *ir);

/* Gives each kernel of `ptx` the __cluster_dims__ that it has in LLVM's code. */
hr_status hri_clang_declare_clusters(const char *ir, hri_text *ptx);

/* Says how to get a clang. `rejected` lists the programs that would not do, and may be empty. */
hr_status hri_clang_refuse_missing(const char *rejected);

#endif

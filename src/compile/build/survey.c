#include "compile/build/survey.h"

#include <stdarg.h>
#include <stdio.h>

#include "compile/build/recipe.h"
#include "compile/cache/cache.h"

#define VERSION_PREFIX "hr_version_"

/* The kernel's name spells the version of whichever compiler builds it. */
static const char trial_source[] =
    "#define JOIN(major, minor) " VERSION_PREFIX "##major##_##minor\n"
    "#define NAME(major, minor) JOIN(major, minor)\n"
    "#ifdef __clang_major__\n"
    "extern \"C\" __global__ void NAME(__clang_major__, __clang_minor__)() {}\n"
    "#else\n"
    "extern \"C\" __global__ void NAME(__CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__)() {}\n"
    "#endif\n";

void hri_survey_entry(hri_text *text, const char *label, const char *format, ...) {
    char value[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    for (const char *line = value, *end; *line; line = end + (*end == '\n'), label = "") {
        end = strchrnul(line, '\n');
        hri_text_format(text, "  %-13s%.*s\n", label, (int)(end - line), line);
    }
}

/* Past the cache, and with no link or load, so that only the compiler is on trial. */
static hr_status try_compiler(const hri_target *target, hri_tool_job *job, hri_text *version) {
    const hri_strings none = {0};
    const hri_unit unit = {0};
    hri_strings names = {0};
    hri_text code = {0}, log = {0};
    hri_recipe *recipe;
    HRI_TRY(hri_recipe_from_source(trial_source, NULL, &recipe));
    hr_status status =
        hri_job_start(recipe, target, target->is_cpu ? HRI_TOOL_CLANG : HRI_TOOL_NVRTC, job);
    job->unit = &unit;
    if (status == HR_OK)
        status = hri_job_compiler(job)(
            job, &(hri_run){HRI_TO_BUILD, trial_source, &none, &code, &log, &names, NULL});
    const char *name =
        code.size ? memmem(code.data, code.size, VERSION_PREFIX, strlen(VERSION_PREFIX)) : NULL;
    if (name) {
        char *rest;
        const long major = strtol(name + strlen(VERSION_PREFIX), &rest, 10);
        hri_text_format(version, "%ld.%ld, ", major, strtol(rest + (*rest == '_'), NULL, 10));
    }
    job->unit = NULL;
    hri_job_free(job);
    hri_strings_free(&names);
    hri_text_free(&log);
    hri_text_free(&code);
    hri_release(recipe);
    return status;
}

static void survey_clang(const hri_tool_job *job, const char *version, hri_text *text) {
    hri_survey_entry(text, "clang", "%s%s", version, job->clang.path.text);
    hri_survey_entry(text, "CCCL", "%s",
                     job->cccl.text[0] ? job->cccl.text
                                       : "not found; for cuda/std and CUB, run `pip install "
                                         "\"headrace[cpu]\"`");
}

static void survey_toolkit(const hri_target *target, const hri_toolkit *toolkit,
                           const char *version, hri_text *text) {
    hri_path path;
    hri_toolkit_path(toolkit, HRI_TOOLKIT_NVRTC, &path);
    hri_survey_entry(text, "NVRTC", "%s%s", version, path.text);
    hri_toolkit linker;
    if (hri_toolkit_find(target, HRI_TOOLKIT_LINKER, &linker) == HR_OK) {
        hri_toolkit_path(&linker, HRI_TOOLKIT_LINKER, &path);
        hri_survey_entry(text, "nvJitLink", "%s", path.text);
    } else {
        hri_survey_entry(text, "nvJitLink", "%s", hr_error_message());
    }
    hri_path host;
    if (hri_find_nvcc(target, &linker, &path) == HR_OK && hri_find_host_compiler(&host) == HR_OK)
        hri_survey_entry(text, "nvcc", "%s, with %s", path.text, host.text);
    else
        hri_survey_entry(text, "nvcc", "%s", hr_error_message());
    for (size_t i = 0; i < HRI_TOOLKIT_HEADERS; i++) {
        const hri_toolkit_header *header = &hri_toolkit_headers[i];
        if (hri_toolkit_find_header(toolkit, header->name, &path))
            hri_survey_entry(text, header->label, "%s", path.text);
        else
            hri_survey_entry(text, header->label,
                             "not found beside this NVRTC; run `pip install \"headrace[cu%d]\"`",
                             toolkit->major);
    }
}

bool hri_survey_tools(const hri_target *target, hri_text *text) {
    hri_tool_job job;
    hri_text version = {0};
    const bool works = try_compiler(target, &job, &version) == HR_OK;
    if (!works)
        hri_survey_entry(text, target->is_cpu ? "clang" : "NVRTC", "%s", hr_error_message());
    else if (target->is_cpu)
        survey_clang(&job, hri_text_string(&version), text);
    else
        survey_toolkit(target, &job.toolkit, hri_text_string(&version), text);
    hri_text_free(&version);
    return works;
}

void hri_survey_cache(hri_text *text) {
    hri_path folder;
    if (hri_cache_check(&folder) == HR_OK)
        hri_survey_entry(text, "folder", "%s", folder.text);
    else
        hri_survey_entry(text, "folder",
                         "%s\nEvery process will compile afresh. Set HEADRACE_CACHE_DIR to a "
                         "folder that you can write.",
                         hr_error_message());
}

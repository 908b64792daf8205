#include <stdio.h>

#include "compile/build/recipe.h"
#include "compile/embedded.h"

hr_status hri_job_start(const hri_recipe *recipe, const hri_target *target, hri_tool tool,
                        hri_tool_job *job) {
    const hri_settings *settings = &recipe->settings;
    *job = (hri_tool_job){.name = recipe->name, .kind = recipe->kind, .settings = settings};
    HRI_TRY(hri_settings_flags(settings, tool, &job->flags));
    if (tool == HRI_TOOL_CPU_LINKER) return HR_OK;
    if (tool == HRI_TOOL_CLANG) {
        if (!hri_find_cccl(&job->cccl)) job->cccl.text[0] = '\0';
        return hri_find_clang(&job->clang) ? HR_OK : hri_clang_refuse_missing("");
    }
    hri_target wanted = *target;
    if (settings->arch) wanted.arch = settings->arch;
    if (!wanted.arch)
        return hri_fail(HR_ERROR_INVALID,
                        "there is no device to build %s for; give the option `arch`, such as sm_90",
                        recipe->name);
    snprintf(job->arch, sizeof job->arch, "%d%s", wanted.arch, settings->arch_suffix);
    return hri_toolkit_find(
        &wanted, tool == HRI_TOOL_NVRTC ? HRI_TOOLKIT_NVRTC : HRI_TOOLKIT_LINKER, &job->toolkit);
}

/* Tells one version of a tool from another without loading it. */
static void put_identity(hri_text *key, const char *path) {
    struct stat facts = {0};
    stat(path, &facts);
    hri_put_string(key, path);
    hri_put_number(key, (uint64_t)facts.st_size);
    hri_put_number(key, (uint64_t)facts.st_mtim.tv_sec);
    hri_put_number(key, (uint64_t)facts.st_mtim.tv_nsec);
}

void hri_job_key(const hri_tool_job *job, hri_tool tool, hri_text *key) {
    hri_put_string(key, hri_layer_digest);
    hri_put_number(key, tool);
    hri_put_number(key, job->kind);
    hri_put_string(key, job->arch);
    hri_put_number(key, job->settings->given.count);
    for (size_t i = 0; i < job->settings->given.count; i++) {
        hri_put_string(key, job->settings->given.items[i].rule->name);
        hri_put_string(key, job->settings->given.items[i].value);
    }
    hri_path path;
    if (tool == HRI_TOOL_CLANG) {
        put_identity(key, job->clang.path.text);
        put_identity(key, job->cccl.text);
        return;
    }
    hri_toolkit_path(&job->toolkit, tool == HRI_TOOL_NVRTC ? HRI_TOOLKIT_NVRTC : HRI_TOOLKIT_LINKER,
                     &path);
    put_identity(key, path.text);
    /* An upgrade of the headers alone replaces files or folders in here. */
    for (size_t i = 0; i < HRI_MAX_TOOLKIT_INCLUDES; i++)
        if (hri_toolkit_include(&job->toolkit, i, &path)) put_identity(key, path.text);
}

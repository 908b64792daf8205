#include <stdio.h>

#include "base/scratch.h"
#include "compile/build/recipe.h"
#include "compile/embedded.h"

static bool is_clang(hri_tool tool) {
    return tool == HRI_TOOL_CLANG || tool == HRI_TOOL_HOST_CLANG;
}

/* A final cubin runs on one architecture anyway, so on Hopper it may use what only Hopper has. */
static const char *arch_suffix(const hri_tool_job *job, int arch) {
    if (job->settings->arch) return job->settings->arch_suffix;
    return arch == 90 && job->kind == HR_CODE_CUBIN && !hri_is_relocatable(job) ? "a" : "";
}

static hri_toolkit_part library_of(hri_tool tool) {
    return tool == HRI_TOOL_NVRTC ? HRI_TOOLKIT_NVRTC : HRI_TOOLKIT_LINKER;
}

hr_status hri_job_start(const hri_recipe *recipe, const hri_target *target, hri_tool tool,
                        hri_tool_job *job) {
    const hri_settings *settings = &recipe->settings;
    *job = (hri_tool_job){tool,
                          recipe->name,
                          recipe->kind,
                          settings,
                          .is_checked = recipe->is_checked,
                          .is_instance = recipe->is_instance};
    HRI_TRY(hri_settings_flags(settings, tool, &job->flags));
    if (tool == HRI_TOOL_CPU_LINKER) return HR_OK;
    if (is_clang(tool)) {
        /* Code for sm_90a can mean nothing else. Any other is for the CPU device's own, or less. */
        const bool is_hoppers = settings->arch == 90 && settings->arch_suffix[0] == 'a';
        const bool is_older = target->arch < 90 || (settings->arch && settings->arch < 90);
        snprintf(job->arch, sizeof job->arch, is_older && !is_hoppers ? "80" : "90a");
        if (!hri_find_cccl(&job->cccl)) job->cccl.text[0] = '\0';
        return hri_find_clang(&job->clang) ? HR_OK : hri_clang_refuse_missing("");
    }
    hri_target wanted = *target;
    if (settings->arch) wanted.arch = settings->arch;
    if (!wanted.arch)
        return hri_fail(HR_ERROR_INVALID,
                        "there is no device to build %s for; give the option `arch`, such as sm_90",
                        recipe->name);
    snprintf(job->arch, sizeof job->arch, "%d%s", wanted.arch, arch_suffix(job, wanted.arch));
    if (tool != HRI_TOOL_NVCC) {
        HRI_TRY(hri_toolkit_find(&wanted, library_of(tool), &job->toolkit));
        if (tool == HRI_TOOL_NVRTC && (wanted.arch >= 90 || job->is_checked))
            hri_find_ptxas(&job->toolkit, &job->ptxas);
        return HR_OK;
    }
    HRI_TRY(hri_find_nvcc(&wanted, &job->toolkit, &job->nvcc));
    if (job->is_checked) hri_find_ptxas(&job->toolkit, &job->ptxas);
    return hri_find_host_compiler(&job->host_compiler);
}

void hri_job_free(hri_tool_job *job) {
    hri_strings_free(&job->flags);
    hri_scratch_close(&job->scratch);
}

hri_compile_function *hri_job_compiler(const hri_tool_job *job) {
    if (is_clang(job->tool)) return hri_clang_compile;
    return job->tool == HRI_TOOL_NVCC ? hri_nvcc_compile : hri_nvrtc_compile;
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

void hri_job_key(const hri_tool_job *job, hri_text *key) {
    hri_put_string(key, hri_layer_digest);
    hri_put_number(key, job->tool);
    hri_put_number(key, job->kind);
    hri_put_string(key, job->arch);
    hri_put_number(key, job->settings->given.count);
    for (size_t i = 0; i < job->settings->given.count; i++) {
        hri_put_string(key, job->settings->given.items[i].rule->name);
        hri_put_string(key, job->settings->given.items[i].value);
    }
    /* An upgrade of a library's headers alone replaces files or folders in the folder of them. */
    hri_path path;
    if (hri_takes_host_code(job)) {
        put_identity(key, "/usr/include/c++");
        if (hri_find_torch_headers(&path)) put_identity(key, path.text);
    }
    if (is_clang(job->tool)) {
        put_identity(key, job->clang.path.text);
        put_identity(key, job->cccl.text);
        return;
    }
    if (job->tool == HRI_TOOL_NVCC) {
        put_identity(key, job->host_compiler.text);
        path = job->nvcc;
    } else {
        hri_toolkit_path(&job->toolkit, library_of(job->tool), &path);
    }
    put_identity(key, path.text);
    put_identity(key, job->ptxas.text);
    for (size_t i = 0; i < HRI_MAX_TOOLKIT_INCLUDES; i++)
        if (hri_toolkit_include(&job->toolkit, i, &path)) put_identity(key, path.text);
}

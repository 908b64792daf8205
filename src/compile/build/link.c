/* Linking: nvJitLink through the cache, or for the CPU device one unit of PTX after another. */
#include "compile/build/recipe.h"
#include "compile/cache/cache.h"
#include "compile/image/image.h"

typedef struct link_job {
    hri_tool_job tool;
    hri_image **inputs;
    size_t count;
    bool is_for_cpu;
} link_job;

/* An input's symbol keeps its name and signature, unless the linker dropped it. */
static hr_status carry_symbols(const link_job *job, const hri_symbol_list *linked,
                               hri_symbol_list *symbols) {
    for (size_t i = 0; i < job->count; i++) {
        for (size_t j = 0; j < job->inputs[i]->symbol_count; j++) {
            const hri_symbol *symbol = &job->inputs[i]->symbols[j];
            if (hri_symbol_list_find(linked, symbol->lowered_name))
                HRI_TRY(hri_symbol_list_add(symbols, symbol->name, symbol->lowered_name,
                                            symbol->is_kernel, symbol->signature));
        }
    }
    for (size_t i = 0; i < linked->count; i++)
        HRI_TRY(hri_symbol_list_add(symbols, NULL, linked->items[i].lowered_name,
                                    linked->items[i].is_kernel, NULL));
    return HR_OK;
}

static hr_status concatenate(const link_job *job, hri_text *code) {
    hri_text_add(code, HRI_CPU_BANNER);
    for (size_t i = 0; i < job->count; i++) {
        if (job->inputs[i]->size + code->size >= HRI_MAX_CODE_SIZE)
            return hri_fail(HR_ERROR_INVALID, "the linked code is over the limit of 2 GiB");
        hri_text_add(code, job->inputs[i]->code);
        hri_text_add(code, "\n");
    }
    return code->status;
}

static hr_status run_link(const link_job *job, hri_image **image) {
    hri_text code = {0}, log = {0};
    hri_symbol_list linked = {0}, symbols = {0};
    hri_code_facts facts;
    hri_image *made = NULL;
    hr_status status = job->is_for_cpu
                           ? concatenate(job, &code)
                           : hri_jitlink_link(&job->tool, job->inputs, job->count, &code, &log);
    if (status == HR_OK) status = hri_code_inspect(code.data, code.size, &linked, &facts);
    if (status == HR_OK) status = carry_symbols(job, &linked, &symbols);
    if (status == HR_OK)
        status = hri_image_new(job->tool.name, job->tool.kind, job->is_for_cpu, &made);
    if (status == HR_OK) status = hri_image_fill(made, &code, &log, &symbols, &facts);
    if (status == HR_OK && job->tool.kind == HR_CODE_CUBIN) status = hri_image_require_whole(made);
    if (status == HR_OK)
        *image = made;
    else
        hri_release(made);
    hri_symbol_list_free(&symbols);
    hri_symbol_list_free(&linked);
    hri_text_free(&log);
    hri_text_free(&code);
    return status;
}

/* An input's saved form ends with the digest of its code, names and signatures. */
static hr_status make_key(const link_job *job, hri_digest *digest) {
    hri_text key = {0};
    hri_job_key(&job->tool, &key);
    for (size_t i = 0; i < job->count && key.status == HR_OK; i++) {
        char *saved = NULL;
        size_t size = 0;
        key.status = hri_image_save(job->inputs[i], &saved, &size);
        if (saved) hri_text_append(&key, saved + size - sizeof *digest, sizeof *digest);
        free(saved);
    }
    *digest = hri_hash(key.data, key.size);
    const hr_status status = key.status;
    hri_text_free(&key);
    return status;
}

static hr_status link_through_cache(const link_job *job, hri_image **image) {
    if (job->is_for_cpu || hri_settings_skip_cache(job->tool.settings)) return run_link(job, image);
    hri_digest key;
    HRI_TRY(make_key(job, &key));
    hri_image *cached = hri_cache_load(key, NULL);
    if (cached) {
        *image = cached;
        return HR_OK;
    }
    HRI_TRY(run_link(job, image));
    hri_cache_store(key, NULL, *image);
    return HR_OK;
}

hr_status hri_build_link(const hri_recipe *recipe, const hri_target *target, hri_image **image) {
    link_job job = {.is_for_cpu = target->is_cpu};
    job.inputs = hri_alloc(recipe->input_count, sizeof(hri_image *));
    if (!job.inputs) return HR_ERROR_OUT_OF_MEMORY;
    hri_target inputs_target = *target;
    if (!target->arch) inputs_target.arch = recipe->settings.arch;
    hr_status status = hri_job_start(
        recipe, target, target->is_cpu ? HRI_TOOL_CPU_LINKER : HRI_TOOL_LINKER, &job.tool);
    for (; job.count < recipe->input_count && status == HR_OK; job.count++)
        status =
            hri_recipe_build(recipe->inputs[job.count], &inputs_target, &job.inputs[job.count]);
    if (status == HR_OK) status = link_through_cache(&job, image);
    for (size_t i = 0; i < job.count; i++)
        hri_release(job.inputs[i]);
    free(job.inputs);
    hri_job_free(&job.tool);
    return status;
}

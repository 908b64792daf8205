/* Compiling source, through the cache. */
#include "compile/build/recipe.h"
#include "compile/cache/cache.h"
#include "compile/cache/headers.h"
#include "compile/image/image.h"

static hr_status make_key(const hri_recipe *recipe, const hri_tool_job *job, hri_tool tool,
                          hri_digest *digest) {
    hri_text key = {0};
    hri_job_key(job, tool, &key);
    hri_put_digest(&key, hri_hash(recipe->source, strlen(recipe->source)));
    for (size_t i = 0; i < recipe->name_expressions.count; i++)
        hri_put_string(&key, recipe->name_expressions.items[i]);
    *digest = hri_hash(key.data, key.size);
    const hr_status status = key.status;
    hri_text_free(&key);
    return status;
}

static hr_status scan(const hri_recipe *recipe, const hri_tool_job *job, hri_tool tool,
                      hri_headers *headers, hri_strings *guesses) {
    hri_path source_folder, folder;
    hri_path_folder(&source_folder, recipe->name);
    hri_header_search search = {.source_folder = source_folder.text};
    hri_settings_list(&recipe->settings, "pre_include", &search.pre_includes);
    hri_settings_list(&recipe->settings, "define_macro", &search.macros);
    hri_settings_list(&recipe->settings, "include_path", &search.user_folders);
    if (job->cccl.text[0]) hri_strings_add(&search.system_folders, job->cccl.text);
    for (size_t i = 0; i < HRI_MAX_TOOLKIT_INCLUDES && tool == HRI_TOOL_NVRTC; i++)
        if (hri_toolkit_include(&job->toolkit, i, &folder))
            hri_strings_add(&search.system_folders, folder.text);
    hri_guess_kernels(recipe->source, guesses);
    hr_status status = hri_headers_scan(recipe->source, &search, headers, guesses);
    hri_strings *const lists[] = {&search.pre_includes, &search.macros, &search.user_folders,
                                  &search.system_folders};
    for (size_t i = 0; i < HRI_COUNT(lists); i++) {
        if (status == HR_OK) status = lists[i]->status;
        hri_strings_free(lists[i]);
    }
    return status == HR_OK ? guesses->status : status;
}

static hr_status compile(const hri_recipe *recipe, hri_tool_job *job, hri_tool tool,
                         const hri_strings *guesses, hri_image *image) {
    const bool is_clang = tool == HRI_TOOL_CLANG;
    const bool is_unlisted = !is_clang && recipe->kind == HR_CODE_LTOIR;
    const hri_probe_job probing = {
        .source = recipe->source,
        .name_expressions = &recipe->name_expressions,
        .guesses = guesses,
        .compile = is_clang ? hri_clang_compile : hri_nvrtc_compile,
        .list = is_unlisted ? hri_nvrtc_compile_to_ptx : NULL,
        .compiler = job,
    };
    HRI_TRY(hri_probe_compile(&probing, image));
    const bool is_relocatable = recipe->kind == HR_CODE_LTOIR ||
                                hri_settings_is_on(&recipe->settings, "relocatable_device_code");
    /* ptxas makes this check for NVRTC. */
    return is_clang && !is_relocatable ? hri_image_require_whole(image) : HR_OK;
}

static hr_status build(const hri_recipe *recipe, hri_tool_job *job, hri_tool tool,
                       hri_image **image) {
    const bool uses_cache = !hri_settings_skip_cache(&recipe->settings);
    hri_digest key;
    HRI_TRY(make_key(recipe, job, tool, &key));
    hri_image *made = uses_cache ? hri_cache_load(key) : NULL;
    if (made) {
        *image = made;
        return HR_OK;
    }
    hri_headers headers = {0};
    hri_strings guesses = {0};
    job->includes = &headers.includes;
    hr_status status = scan(recipe, job, tool, &headers, &guesses);
    if (status == HR_OK)
        status = hri_image_new(recipe->name, recipe->kind, tool == HRI_TOOL_CLANG, &made);
    if (status == HR_OK) status = compile(recipe, job, tool, &guesses, made);
    if (status == HR_OK && uses_cache && !headers.is_unsure)
        hri_cache_store(key, &headers.record, made);
    if (status == HR_OK)
        *image = made;
    else
        hri_release(made);
    hri_strings_free(&guesses);
    job->includes = NULL;
    hri_strings_free(&headers.includes);
    hri_text_free(&headers.record);
    return status;
}

hr_status hri_build_source(const hri_recipe *recipe, const hri_target *target, hri_image **image) {
    const hri_tool tool = target->is_cpu ? HRI_TOOL_CLANG : HRI_TOOL_NVRTC;
    hri_tool_job job;
    hr_status status = hri_job_start(recipe, target, tool, &job);
    if (status == HR_OK) status = build(recipe, &job, tool, image);
    hri_strings_free(&job.flags);
    return status;
}

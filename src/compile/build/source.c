/* Compiling source, through the cache. Each device has a quick compiler for kernels alone, and a
 * slower one that takes host code too. The second runs only if the first refuses the source. */
#include "compile/build/recipe.h"
#include "compile/cache/cache.h"
#include "compile/image/bounds.h"
#include "compile/image/image.h"
#include "compile/image/sharing.h"
#include "compile/source/given_names.h"

enum { QUICK, FULL, COMPILERS };

typedef struct builder {
    hri_recipe *recipe;
    const hri_target *target;
    hri_source source;
    const hri_headers *kept; /* the recipe's headers, if the disk no longer has them so */
    hri_tool_job jobs[COMPILERS];
    hri_error missing[COMPILERS]; /* why a compiler cannot be used */
    hri_digest keys[COMPILERS];
    hri_unit unit;

    /* The failure that says most about the source: the one with the fewest errors. */
    char *failure;
    size_t error_count;
    int native_code;
} builder;

static hr_status make_key(const builder *b, const hri_tool_job *job, hri_digest *digest) {
    const hri_recipe *recipe = b->recipe;
    hri_text key = {0};
    hri_job_key(job, &key);
    hri_put_string(&key, recipe->path ? recipe->path : "");
    hri_put_digest(&key, hri_hash(recipe->source, strlen(recipe->source)));
    hri_put_number(&key, recipe->is_instance + recipe->is_checked);
    hri_put_number(&key, recipe->name_expressions.count);
    for (size_t i = 0; i < recipe->name_expressions.count; i++)
        hri_put_string(&key, recipe->name_expressions.items[i]);
    if (b->kept) hri_headers_put(&key, b->kept, false);
    *digest = hri_hash(key.data, key.size);
    const hr_status status = key.status;
    hri_text_free(&key);
    return status;
}

/* The first record of the headers stands for the recipe's life. Takes the reference. */
static void offer_headers(hri_recipe *recipe, hri_headers *headers) {
    hri_headers *none = NULL;
    if (!atomic_compare_exchange_strong(&recipe->headers, &none, headers)) hri_release(headers);
}

/* Finds a compiler, and looks for its result in the cache. */
static hr_status look_up(builder *b, size_t which, hri_image **image) {
    static const hri_tool tools[2][COMPILERS] = {{HRI_TOOL_NVRTC, HRI_TOOL_NVCC},
                                                 {HRI_TOOL_CLANG, HRI_TOOL_HOST_CLANG}};
    hri_recipe *recipe = b->recipe;
    const hr_status status =
        hri_job_start(recipe, b->target, tools[b->target->is_cpu][which], &b->jobs[which]);
    if (status == HR_ERROR_OUT_OF_MEMORY || (status != HR_OK && which == QUICK)) return status;
    if (status != HR_OK) {
        hri_error_save(&b->missing[which], status);
        return HR_OK;
    }
    HRI_TRY(make_key(b, &b->jobs[which], &b->keys[which]));
    if (hri_settings_skip_cache(&recipe->settings)) return HR_OK;
    hri_headers *headers = NULL;
    *image = hri_cache_load(b->keys[which], recipe->headers ? NULL : &headers);
    if (headers) offer_headers(recipe, headers);
    return HR_OK;
}

static hr_status scan(const builder *b, hri_headers **headers) {
    hri_strings folders = {0};
    hri_path folder;
    if (b->jobs[QUICK].cccl.text[0]) hri_strings_add(&folders, b->jobs[QUICK].cccl.text);
    for (size_t i = 0; i < HRI_MAX_TOOLKIT_INCLUDES && !b->target->is_cpu; i++)
        if (hri_toolkit_include(&b->jobs[QUICK].toolkit, i, &folder))
            hri_strings_add(&folders, folder.text);
    const hr_status status =
        folders.status == HR_OK ? hri_source_scan(&b->source, &folders, headers) : folders.status;
    hri_strings_free(&folders);
    return status;
}

static hr_status note_failure(builder *b) {
    const char *message = hr_error_message();
    size_t count = 0;
    for (const char *at = message; (at = strstr(at, "error")); at++)
        count += at[5] == ':' || hri_starts_with(at + 5, " #");
    /* Neither a missing header nor host code is a fault of the source, until both compilers fail.
     */
    if (strstr(message, "catastrophic error") || strstr(message, "fatal error:") ||
        strstr(message, "JIT mode") || strstr(message, "from __host__ function"))
        count = SIZE_MAX;
    if (b->failure && count >= b->error_count && b->error_count != SIZE_MAX) return HR_OK;
    free(b->failure);
    b->error_count = count;
    b->native_code = hr_error_native_code();
    b->failure = hri_copy_string(message);
    return b->failure ? HR_OK : HR_ERROR_OUT_OF_MEMORY;
}

static hr_status assemble(hri_tool_job *job, hri_image *image) {
    hri_text code = {0}, log = {0};
    hri_text_append(&code, image->code, image->size);
    hr_status status = code.status;
    if (status == HR_OK && hri_has_ptxas(job)) status = hri_ptxas_assemble(job, &code, &log);
    /* A ptxas that proves too old is set aside, and nvJitLink needs the PTX that it used up. */
    if (status == HR_ERROR_COMPILE) hri_text_append(&code, image->code, image->size);
    if (!hri_has_ptxas(job) && code.status == HR_OK) status = hri_jitlink_assemble(job, &code);
    if (status == HR_OK) {
        free(image->code);
        image->kind = HR_CODE_CUBIN;
        image->size = code.size;
        status = hri_text_take(&code, &image->code);
    }
    hri_text_free(&code);
    hri_text_free(&log);
    return status;
}

/* The bounds are added to PTX whose signatures are known, so it is assembled afterwards. A compiler
 * that had to fall back on an older architecture leaves that to the driver. */
static hr_status compile_checked(hri_tool_job *job, const hri_probe_job *probing,
                                 hri_image *image) {
    const hr_code_kind kind = job->kind;
    char arch[sizeof job->arch];
    memcpy(arch, job->arch, sizeof arch);
    image->kind = job->kind = HR_CODE_PTX;
    const hr_status status = hri_probe_compile(probing, image);
    job->kind = kind;
    HRI_TRY(status);
    /* A function's address in one build means nothing in another. */
    if (strstr(image->code, ".callprototype"))
        return hri_fail(HR_ERROR_UNSUPPORTED, "its module calls functions through pointers");
    if (image->is_for_cpu) return HR_OK;
    HRI_TRY(hri_bounds_rewrite(image, job->toolkit.root.text));
    return kind == HR_CODE_CUBIN && !image->needs_link && strcmp(arch, job->arch) == 0
               ? assemble(job, image)
               : HR_OK;
}

/* Gives no image, and HR_OK, for source that another attempt might build. It then takes out of
 * `names`, the given ones, those that the source declares itself. */
static hr_status attempt(builder *b, hri_tool_job *job, uint32_t *names, hri_image **image) {
    const hri_recipe *recipe = b->recipe;
    hri_text source = {0};
    hri_image *made = NULL;
    hri_given_names_declare(*names, hri_takes_host_code(job), &source);
    hri_text_append(&source, b->unit.text.data, b->unit.text.size);
    job->unit = &b->unit;
    const hri_probe_job probing = {source.data,
                                   &recipe->name_expressions,
                                   b->unit.outline,
                                   hri_job_compiler(job),
                                   job,
                                   .needs_listing =
                                       !b->target->is_cpu && job->kind == HR_CODE_LTOIR,
                                   .limits_shared = !recipe->settings.arch};
    hr_status status = source.status;
    if (status == HR_OK) status = hri_image_new(recipe->name, job->kind, b->target->is_cpu, &made);
    if (status == HR_OK)
        status = recipe->is_checked ? compile_checked(job, &probing, made)
                                    : hri_probe_compile(&probing, made);
    hri_text_free(&source);
    if (status == HR_ERROR_COMPILE && !strstr(hr_error_message(), "ptxas ")) {
        hri_release(made);
        *names &= ~hri_given_names_in_conflict(hr_error_message());
        return note_failure(b);
    }
    if (status == HR_OK && b->target->is_cpu) status = hri_refuse_as_a_gpu_would(job, made);
    if (status == HR_OK && b->target->is_cpu && recipe->is_instance)
        status = hri_sharing_check(made->code);
    if (status == HR_OK)
        *image = made;
    else
        hri_release(made);
    return status;
}

static hr_status explain(const builder *b) {
    const hri_error *missing = &b->missing[FULL];
    HRI_TRY(hri_error_raise(&b->unit.wide_header));
    if (missing->status != HR_OK &&
        (strstr(b->failure, "JIT mode") ||
         (b->error_count == SIZE_MAX && strstr(b->failure, "#include <"))))
        return hri_fail_native(HR_ERROR_COMPILE, b->native_code, "%s\nIf that is host code: %s.",
                               b->failure, missing->message);
    return hri_fail_native(HR_ERROR_COMPILE, b->native_code, "%s", b->failure);
}

static hr_status compile_with(builder *b, hri_tool_job *job, hri_image **image) {
    uint32_t names = b->unit.given_names;
    HRI_TRY(attempt(b, job, &names, image));
    return *image || names == b->unit.given_names ? HR_OK : attempt(b, job, &names, image);
}

static hr_status compile(builder *b, size_t *which, hri_image **image) {
    *which = QUICK;
    HRI_TRY(compile_with(b, &b->jobs[QUICK], image));
    if (*image) return HR_OK;
    *which = FULL;
    if (b->missing[FULL].status == HR_OK) {
        const hr_status status = compile_with(b, &b->jobs[FULL], image);
        if (status != HR_ERROR_UNAVAILABLE && status != HR_ERROR_STATE) HRI_TRY(status);
        if (status != HR_OK) hri_error_save(&b->missing[FULL], status);
    }
    return *image ? HR_OK : explain(b);
}

static hr_status build(builder *b, hri_image **image) {
    hri_recipe *recipe = b->recipe;
    for (size_t which = 0; which < COMPILERS; which++) {
        HRI_TRY(look_up(b, which, image));
        if (*image) return HR_OK;
    }
    const char *path = recipe->path ? recipe->path : recipe->name;
    HRI_TRY(hri_source_init(&b->source, path, recipe->path, recipe->source, &recipe->settings));
    hri_headers *found = NULL;
    if (!b->kept) HRI_TRY(scan(b, &found));
    if (found) offer_headers(recipe, hri_retain(found));
    const hri_headers *headers = found ? found : b->kept;
    size_t which;
    hr_status status = hri_unit_prepare(&b->unit, &b->source, headers, found);
    if (status == HR_OK) status = compile(b, &which, image);
    if (status == HR_OK && headers && !headers->is_unsure &&
        !hri_settings_skip_cache(&recipe->settings) &&
        (!found || hri_headers_are_current(found, false)))
        hri_cache_store(b->keys[which], found, *image);
    hri_release(found);
    return status;
}

static hr_status build_once(hri_recipe *recipe, const hri_target *target, const hri_headers *kept,
                            hri_image **image) {
    builder *b = HRI_NEW(builder);
    if (!b) return HR_ERROR_OUT_OF_MEMORY;
    b->recipe = recipe;
    b->target = target;
    b->kept = kept;
    *image = NULL;
    const hr_status status = build(b, image);
    for (size_t which = 0; which < COMPILERS; which++)
        hri_job_free(&b->jobs[which]);
    hri_unit_free(&b->unit);
    hri_source_free(&b->source);
    free(b->failure);
    free(b);
    return status;
}

hr_status hri_build_source(hri_recipe *recipe, const hri_target *target, hri_image **image) {
    if (!recipe->headers || hri_headers_are_current(recipe->headers, true)) {
        HRI_TRY(build_once(recipe, target, NULL, image));
        /* A header that changed during the build may have been read in either state. */
        if ((*image)->is_from_cache || hri_headers_are_current(recipe->headers, true)) return HR_OK;
        hri_release(*image);
        *image = NULL;
    }
    return build_once(recipe, target, recipe->headers, image);
}

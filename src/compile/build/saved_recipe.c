/* A recipe as bytes that users store. Every release must read every earlier VERSION, and the images
 * inside: docs/processes.md has the format, and tests/python/saved/ a sample of each version. */
#include "compile/build/recipe.h"
#include "compile/image/image.h"

#define MAGIC "\x89HRmodule"

enum { VERSION = 2, MAGIC_SIZE = sizeof MAGIC - 1 };
enum { FROM_SOURCE, FROM_LINK, FROM_CODE };

static void put_recipe(hri_text *out, const hri_recipe *recipe) {
    hri_put_number(out, recipe->given ? FROM_CODE : recipe->source ? FROM_SOURCE : FROM_LINK);
    hri_put_number(out, recipe->given ? recipe->given->kind : recipe->kind);
    if (recipe->given) {
        hri_put_string(out, recipe->given->name);
        hri_put_bytes(out, recipe->given->code, recipe->given->size);
        return;
    }
    hri_put_number(out, recipe->settings.given.count);
    for (size_t i = 0; i < recipe->settings.given.count; i++) {
        hri_put_string(out, recipe->settings.given.items[i].rule->name);
        hri_put_string(out, recipe->settings.given.items[i].value);
    }
    if (recipe->source) hri_put_string(out, recipe->source);
    hri_put_number(out, recipe->source ? recipe->name_expressions.count : recipe->input_count);
    for (size_t i = 0; i < recipe->name_expressions.count; i++)
        hri_put_string(out, recipe->name_expressions.items[i]);
    if (recipe->source) {
        const hri_headers *headers = recipe->headers;
        hri_put_string(out, recipe->path ? recipe->path : "");
        hri_put_number(out, headers != NULL);
        if (headers) hri_headers_put(out, headers, true);
    }
    for (size_t i = 0; i < recipe->input_count && out->status == HR_OK; i++)
        put_recipe(out, recipe->inputs[i]);
}

static void put_build(hri_text *out, const hri_built *built) {
    char *image = NULL;
    size_t size = 0;
    if (out->status == HR_OK) out->status = hri_image_save(built->image, &image, &size);
    hri_put_number(out, built->target.is_cpu);
    hri_put_number(out, (uint64_t)built->target.arch);
    hri_put_number(out, (uint64_t)built->target.driver_version);
    hri_put_bytes(out, image ? image : "", size);
    free(image);
}

hr_status hri_recipe_save(const hri_recipe *recipe, char **bytes, size_t *size) {
    hri_text out = {0};
    hri_text_add(&out, MAGIC);
    hri_put_number(&out, VERSION);
    put_recipe(&out, recipe);
    for (const hri_built *built = recipe->built; built; built = built->next)
        put_build(&out, built);
    hri_put_seal(&out);
    const size_t written = out.size;
    HRI_TRY(hri_text_take(&out, bytes));
    *size = written;
    return HR_OK;
}

static hr_status check_whole(const hri_reader *in) {
    if (!in->is_bad) return HR_OK;
    return hri_fail(HR_ERROR_INVALID, "the saved module is cut short or damaged; save it again");
}

/* Strings that stay in the reader's bytes. Free the array. */
static const char **get_strings(hri_reader *in, size_t per_item, size_t *count) {
    *count = hri_get_number(in, in->left / per_item);
    const char **strings = (const char **)hri_alloc(*count * per_item, sizeof *strings);
    for (size_t i = 0; strings && i < *count * per_item; i++)
        strings[i] = hri_get_string(in);
    return strings;
}

static hr_status get_source(hri_reader *in, uint64_t version, hr_link_options settings,
                            hri_recipe **recipe) {
    size_t count = 0;
    const char *source = hri_get_string(in), **expressions = get_strings(in, 1, &count);
    if (!expressions) return HR_ERROR_OUT_OF_MEMORY;
    const hr_compile_options options = {sizeof options,        settings.kind, settings.options,
                                        settings.option_count, expressions,   count};
    const char *path = version >= 2 ? hri_get_string(in) : "";
    hri_headers *headers = NULL;
    hr_status status =
        version >= 2 && hri_get_number(in, 1) ? hri_headers_get(in, &headers) : HR_OK;
    if (status == HR_OK) status = check_whole(in);
    if (status == HR_OK)
        status = hri_recipe_from_text(source, *path ? path : NULL, &options, recipe);
    if (status == HR_OK)
        (*recipe)->headers = headers;
    else
        hri_release(headers);
    free((void *)expressions);
    return status;
}

static hr_status get_recipe(hri_reader *in, uint64_t version, unsigned depth, hri_recipe **recipe);

static hr_status get_link(hri_reader *in, uint64_t version, unsigned depth, hr_link_options options,
                          hri_recipe **recipe) {
    const size_t count = hri_get_number(in, depth < HRI_MAX_LINK_DEPTH ? HRI_MAX_LIST_LENGTH : 0);
    hri_recipe **inputs = (hri_recipe **)hri_alloc(count, sizeof *inputs);
    if (!inputs) return HR_ERROR_OUT_OF_MEMORY;
    hr_status status = check_whole(in);
    for (size_t i = 0; i < count && status == HR_OK; i++)
        status = get_recipe(in, version, depth + 1, &inputs[i]);
    if (status == HR_OK) status = hri_recipe_from_link(inputs, count, &options, recipe);
    for (size_t i = 0; i < count; i++)
        hri_release(inputs[i]);
    free((void *)inputs);
    return status;
}

static hr_status get_code(hri_reader *in, hr_code_kind kind, hri_recipe **recipe) {
    size_t size = 0;
    const char *name = hri_get_string(in), *code = hri_get_bytes(in, &size);
    in->is_bad |= hri_recipe_is_saved(code, size);
    HRI_TRY(check_whole(in));
    return hri_recipe_from_code(code, size, kind, name, recipe);
}

static hr_status get_recipe(hri_reader *in, uint64_t version, unsigned depth, hri_recipe **recipe) {
    _Static_assert(sizeof(hr_option) == 2 * sizeof(const char *), "an option is two strings");
    const uint64_t origin = hri_get_number(in, FROM_CODE);
    hr_link_options settings = {sizeof settings,
                                .kind = (hr_code_kind)hri_get_number(in, HR_CODE_LIBRARY)};
    if (origin == FROM_CODE) return get_code(in, settings.kind, recipe);
    const char **pairs = get_strings(in, 2, &settings.option_count);
    if (!pairs) return HR_ERROR_OUT_OF_MEMORY;
    settings.options = (const hr_option *)pairs;
    const hr_status status = origin == FROM_SOURCE ? get_source(in, version, settings, recipe)
                                                   : get_link(in, version, depth, settings, recipe);
    free((void *)pairs);
    return status;
}

static hr_status get_build(hri_reader *in, hri_recipe *recipe) {
    hri_built read = {.is_restored = true, .next = recipe->built};
    size_t size = 0;
    read.target.is_cpu = hri_get_number(in, 1);
    read.target.arch = (int)hri_get_number(in, INT32_MAX);
    read.target.driver_version = (int)hri_get_number(in, INT32_MAX);
    const char *image = hri_get_bytes(in, &size);
    HRI_TRY(check_whole(in));
    HRI_TRY(hri_image_restore(image, size, &read.image));
    hri_built *built = HRI_NEW(hri_built);
    if (!built) {
        hri_release(read.image);
        return HR_ERROR_OUT_OF_MEMORY;
    }
    *built = read;
    recipe->built = built;
    in->is_bad |= read.image->is_for_cpu != read.target.is_cpu;
    return check_whole(in);
}

bool hri_recipe_is_saved(const void *bytes, size_t size) {
    return size >= MAGIC_SIZE && memcmp(bytes, MAGIC, MAGIC_SIZE) == 0;
}

hr_status hri_recipe_restore(const void *bytes, size_t size, hr_code_kind kind,
                             hri_recipe **recipe) {
    hri_reader head = {(const char *)bytes + MAGIC_SIZE, size - MAGIC_SIZE, false};
    const uint64_t version = hri_get_number(&head, INT32_MAX);
    if (version > VERSION)
        return hri_fail(HR_ERROR_UNSUPPORTED,
                        "the module was saved in format %d, and this release of Headrace reads up "
                        "to %d; upgrade it",
                        (int)version, VERSION);
    hri_reader in = hri_read_sealed(bytes, size);
    const size_t head_size = size - head.left;
    in.is_bad |= !version || in.left < head_size;
    HRI_TRY(check_whole(&in));
    in.at += head_size;
    in.left -= head_size;

    hri_recipe *made = NULL;
    HRI_TRY(get_recipe(&in, version, 0, &made));
    hr_status status = hri_require_kind(made->given ? made->given->kind : made->kind, kind);
    while (status == HR_OK && in.left)
        status = get_build(&in, made);
    if (status == HR_OK)
        *recipe = made;
    else
        hri_release(made);
    return status;
}

#include "support.h"

#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "compile/tools/search.h"

const hri_target cpu_target = {.is_cpu = true, .arch = 80};
const hri_target gpu_target = {.arch = 90};
hri_target target;

static HRI_VECTOR(void *) kept;
static hri_path folder;
static hri_text last_summary;

void *keep(void *object) {
    const hr_status status = HRI_PUSH(&kept, object);
    assert_ok(status);
    return object;
}

hr_status try_recipe(const request *asked, hri_recipe **recipe) {
    hr_compile_options options = {sizeof options, asked->kind, asked->options, 0, asked->names, 0};
    while (options.option_count < HRI_COUNT(asked->options) &&
           asked->options[options.option_count].name)
        options.option_count++;
    while (options.name_expression_count < HRI_COUNT(asked->names) &&
           asked->names[options.name_expression_count])
        options.name_expression_count++;
    return hri_recipe_from_source(asked->source, &options, recipe);
}

hr_status try_build(const request *asked, hri_image **image) {
    hri_recipe *recipe = NULL;
    HRI_TRY(try_recipe(asked, &recipe));
    const hr_status status = hri_recipe_build(recipe, &target, image);
    hri_release(recipe);
    return status;
}

hri_recipe *recipe_of(const request *asked) {
    hri_recipe *recipe = NULL;
    assert_ok(try_recipe(asked, &recipe));
    return keep(recipe);
}

hri_image *build_recipe(hri_recipe *recipe) {
    hri_image *image = NULL;
    assert_ok(hri_recipe_build(recipe, &target, &image));
    return keep(image);
}

hri_image *build(const request *asked) {
    return build_recipe(recipe_of(asked));
}

hri_recipe *link_of(hri_recipe *first, hri_recipe *second, const hr_link_options *options) {
    hri_recipe *recipe = NULL;
    assert_ok(
        hri_recipe_from_link((hri_recipe *[]){first, second}, second ? 2 : 1, options, &recipe));
    return keep(recipe);
}

hri_recipe *recipe_of_code(const void *code, size_t size, hr_code_kind kind) {
    hri_recipe *recipe = NULL;
    assert_ok(hri_recipe_from_code(code, size, kind, "given", &recipe));
    return keep(recipe);
}

const hri_symbol *kernel(const hri_image *image, const char *name) {
    const hri_symbol *symbol = NULL;
    assert_ok(hri_image_find(image, name, true, &symbol));
    return symbol;
}

const char *refusal(const request *asked, hr_status expected) {
    hri_image *image = NULL;
    const hr_status status = try_build(asked, &image);
    if (status != expected) fail_msg("got %s: %s", hr_status_name(status), hr_error_message());
    assert_null(image);
    return hr_error_message();
}

const char *summary(const hri_signature *signature) {
    static const char *const kinds[] = {"scalar", "pointer", "span", "struct", "untyped"};
    if (!signature) return "(none)";
    hri_text_free(&last_summary);
    for (size_t i = 0; i < signature->count; i++) {
        const hri_parameter *each = &signature->parameters[i];
        hri_text_format(&last_summary, "%s%s=%s", i ? "; " : "", each->type_name,
                        kinds[each->kind]);
        if (each->kind >= HRI_PARAMETER_STRUCT)
            hri_text_format(&last_summary, ":%u/%u", each->size, each->alignment);
        else if (each->dtype.lanes)
            hri_text_format(&last_summary, ":%s", hr_dtype_name(each->dtype).text);
    }
    return hri_text_string(&last_summary);
}

void write_file(const char *path, const char *text) {
    hri_path parent;
    hri_path_folder(&parent, path);
    mkdir(parent.text, 0700);
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

uint32_t random_below(uint32_t limit) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 33) % limit;
}

void check_contains(const char *text, const char *part, bool expected) {
    if ((strstr(text, part) != NULL) != expected)
        fail_msg("`%s` is %s in:\n%s", part, expected ? "not" : "unexpectedly", text);
}

/* The name has a space and an accent, so that every test meets such paths. */
int enter_test(void **state) {
    (void)state;
    const char *root = hri_environment("TMPDIR");
    hri_path cache;
    hri_path_format(&folder, "%s/headrace caf\xc3\xa9 XXXXXX", root ? root : "/tmp");
    if (!mkdtemp(folder.text) || chdir(folder.text) != 0) return -1;
    hri_path_format(&cache, "%s/cache", folder.text);
    return setenv("HEADRACE_CACHE_DIR", cache.text, 1);
}

static int remove_one(const char *path, const struct stat *facts, int type, struct FTW *walk) {
    (void)facts, (void)type, (void)walk;
    return remove(path);
}

int leave_test(void **state) {
    (void)state;
    while (kept.count)
        hri_release(kept.items[--kept.count]);
    return nftw(folder.text, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

bool choose_target(const hri_target *chosen) {
    hri_image *image = NULL;
    target = *chosen;
    const hr_status status = try_build(REQUEST("", .options = {{"no_cache", "true"}}), &image);
    hri_release(image);
    if (status == HR_ERROR_UNAVAILABLE) puts(hr_error_message());
    return status != HR_ERROR_UNAVAILABLE;
}

#include "compile/build/recipe.h"

#include <errno.h>

#include "compile/encoding.h"
#include "compile/image/image.h"
#include "compile/lexer.h"

enum { NOT_AMPERE = 1, NOT_HOPPER = 2 };

static void destroy_recipe(void *self) {
    hri_recipe *recipe = self;
    for (hri_built *built = recipe->built, *next; built; built = next) {
        next = built->next;
        hri_release(built->image);
        free(built);
    }
    for (size_t i = 0; i < recipe->input_count; i++)
        hri_release(recipe->inputs[i]);
    free(recipe->inputs);
    hri_release(recipe->given);
    hri_strings_free(&recipe->name_expressions);
    hri_settings_free(&recipe->settings);
    hri_release(recipe->headers);
    hri_release(recipe->outline);
    free(recipe->path);
    free(recipe->source);
    free(recipe);
}

static hri_recipe *new_recipe(void) {
    hri_recipe *recipe = HRI_NEW(hri_recipe);
    if (recipe) hri_object_init(recipe, destroy_recipe);
    return recipe;
}

static hr_status finish(hr_status status, hri_recipe *made, hri_recipe **recipe) {
    if (status == HR_OK)
        *recipe = made;
    else
        hri_release(made);
    return status;
}

static hr_status read_settings(hri_recipe *recipe, const hr_option *options, size_t count,
                               bool is_for_link) {
    const hri_settings *settings = &recipe->settings;
    HRI_TRY(hri_settings_read(options, count, is_for_link, &recipe->settings));
    recipe->name = hri_settings_get(settings, "name");
    if (!recipe->name) recipe->name = recipe->path;
    if (!recipe->name) recipe->name = is_for_link ? "linked_program" : "default_program";
    if (settings->arch)
        recipe->other_archs = (settings->arch != 80 || settings->arch_suffix[0] ? NOT_AMPERE : 0) |
                              (settings->arch != 90 ? NOT_HOPPER : 0);
    return HR_OK;
}

/* `implied` is the kind that the switch `option` asks for. */
static hr_status choose_kind(hri_recipe *recipe, hr_code_kind asked, const char *option,
                             hr_code_kind implied) {
    const bool is_implied = hri_settings_is_on(&recipe->settings, option);
    if (is_implied && asked != HR_CODE_DEFAULT && asked != implied)
        return hri_fail(HR_ERROR_INVALID, "option `%s` gives %s, but %s is asked for", option,
                        hri_code_kind_name(implied), hri_code_kind_name(asked));
    if (asked == HR_CODE_DEFAULT) asked = is_implied ? implied : HR_CODE_CUBIN;
    if (asked != HR_CODE_CUBIN && asked != HR_CODE_PTX && asked != implied)
        return hri_fail(HR_ERROR_INVALID, "cannot build %s; ask for a cubin or PTX%s",
                        hri_code_kind_name(asked), implied == HR_CODE_LTOIR ? " or LTO IR" : "");
    recipe->kind = asked;
    return HR_OK;
}

static hr_status read_expressions(hri_recipe *recipe, const char *const *expressions,
                                  size_t count) {
    if ((count && !expressions) || count > HRI_MAX_LIST_LENGTH)
        return hri_fail(HR_ERROR_INVALID, "`name_expressions` is NULL, or longer than %d",
                        HRI_MAX_LIST_LENGTH);
    for (size_t i = 0; i < count; i++) {
        const char *text = expressions[i];
        if (!text || strnlen(text, HRI_LONGEST_EXPRESSION) == HRI_LONGEST_EXPRESSION ||
            hri_lex(text).kind == HRI_TOKEN_END || strpbrk(text, "\r\n"))
            return hri_fail(HR_ERROR_INVALID,
                            "name expression %zu must be one line, such as `scale<float>`", i + 1);
        hri_strings_add(&recipe->name_expressions, text);
    }
    return recipe->name_expressions.status;
}

static hr_status refuse_size(const char *name) {
    return hri_fail(HR_ERROR_INVALID, "%s is over the limit of %d MiB of source", name,
                    HRI_MAX_SOURCE_SIZE >> 20);
}

static hr_status read_source(hri_recipe *recipe, hri_text *text, const hr_compile_options *given) {
    hr_compile_options options;
    HRI_TRY(text->status);
    HRI_TRY(hri_read_options(&options, sizeof options, given, "hr_compile_options"));
    HRI_TRY(read_settings(recipe, options.options, options.option_count, false));
    HRI_TRY(choose_kind(recipe, options.kind, "link_time_optimization", HR_CODE_LTOIR));
    HRI_TRY(read_expressions(recipe, options.name_expressions, options.name_expression_count));
    const char *name = recipe->path ? recipe->path : recipe->name;
    if (text->size > HRI_MAX_SOURCE_SIZE) return refuse_size(name);
    HRI_TRY(hri_encoding_refuse_wide(name, text));
    hri_encoding_tidy(text);
    return hri_text_take(text, &recipe->source);
}

/* Frees the text. */
static hr_status from_text(hri_text *text, const char *path, const hr_compile_options *options,
                           hri_recipe **recipe) {
    hri_recipe *made = new_recipe();
    if (made && path) made->path = hri_copy_string(path);
    const hr_status status =
        made && (made->path || !path) ? read_source(made, text, options) : HR_ERROR_OUT_OF_MEMORY;
    hri_text_free(text);
    return finish(status, made, recipe);
}

hr_status hri_recipe_from_text(const char *source, const char *path,
                               const hr_compile_options *options, hri_recipe **recipe) {
    hri_text text = {0};
    hri_text_append(&text, source, strnlen(source, (size_t)HRI_MAX_SOURCE_SIZE + 1));
    return from_text(&text, path, options, recipe);
}

/* No C++ is one line that ends in a file's suffix, and has no mark of a statement or a comment. */
static bool is_path(const char *source) {
    const size_t length = strnlen(source, PATH_MAX);
    if (length == PATH_MAX || strpbrk(source, "\n;{}#*") || hri_starts_with(source, "//"))
        return false;
    const char *dot = strrchr(source, '.');
    const hri_lexer suffix = {.text = dot, .length = dot ? strlen(dot) : 0};
    struct stat facts;
    return (dot && hri_lex_is_among(&suffix, ".cu .cuh .c .cc .cpp .cxx .h .hpp")) ||
           (stat(source, &facts) == 0 && S_ISREG(facts.st_mode));
}

hr_status hri_recipe_from_source(const char *source, const hr_compile_options *options,
                                 hri_recipe **recipe) {
    HRI_REQUIRE(source);
    if (is_path(source))
        return hri_fail(HR_ERROR_INVALID,
                        "`%s` is the name of a file, not source. To compile the file, pass "
                        "pathlib.Path(\"%s\") in Python, or call hr_compile_file in C",
                        source, source);
    return hri_recipe_from_text(source, NULL, options, recipe);
}

hr_status hri_recipe_from_file(const char *path, const hr_compile_options *options,
                               hri_recipe **recipe) {
    hri_text text = {0};
    struct stat facts = {0};
    errno = 0;
    if (hri_file_read_path(path, HRI_MAX_SOURCE_SIZE, &text, &facts) || text.status != HR_OK)
        return from_text(&text, path, options, recipe);
    const int reason = errno;
    hri_text_free(&text);
    if (facts.st_size > HRI_MAX_SOURCE_SIZE) return refuse_size(path);
    return hri_fail_native(reason == ENOENT ? HR_ERROR_NOT_FOUND : HR_ERROR_INVALID, reason,
                           "cannot read %s: %s", path,
                           reason ? strerror(reason) : "it is not a regular file");
}

/* A template need not include the headers of the types that it is called with. */
static char *with_headers_for(const char *source, const char *expression) {
    static const char *const needs[][3] = {
        {"__half", "__CUDA_FP16_TYPES_EXIST__", "cuda_fp16.h"},
        {"__nv_bfloat16", "__CUDA_BF16_TYPES_EXIST__", "cuda_bf16.h"},
        {"__nv_fp8", "__CUDA_FP8_TYPES_EXIST__", "cuda_fp8.h"},
        {"cuda::std::complex", "_CUDA_STD_COMPLEX", "cuda/std/complex"}};
    hri_text text = {0};
    hri_text_add(&text, source);
    for (size_t i = 0; i < HRI_COUNT(needs); i++)
        if (strstr(expression, needs[i][0]))
            hri_text_format(&text, "\n\n#ifndef %s\n#include <%s>\n#endif", needs[i][1],
                            needs[i][2]);
    char *string = NULL;
    return hri_text_take(&text, &string) == HR_OK ? string : NULL;
}

/* Takes the source. Each of `changes` stands for any option of its name, unless that is a list. */
static hr_status copy_as_instance(const hri_recipe *from, char *source, const hr_option *changes,
                                  size_t change_count, hri_recipe *to) {
    to->is_instance = true;
    to->kind = from->kind;
    to->cpu_arch = from->cpu_arch;
    to->headers = hri_retain(from->headers);
    to->source = source;
    if (from->path) to->path = hri_copy_string(from->path);
    hr_option *options = hri_alloc(from->settings.given.count + change_count, sizeof *options);
    size_t count = 0;
    for (; options && count < change_count; count++)
        options[count] = changes[count];
    for (size_t i = 0; options && i < from->settings.given.count; i++) {
        const hri_setting *each = &from->settings.given.items[i];
        bool is_kept = true;
        for (size_t k = 0; k < change_count && each->rule->type != HRI_OPTION_LIST; k++)
            is_kept &= strcmp(changes[k].name, each->rule->name) != 0;
        if (is_kept) options[count++] = (hr_option){each->rule->name, each->value};
    }
    const hr_status status = options && to->source && (to->path || !from->path)
                                 ? read_settings(to, options, count, false)
                                 : HR_ERROR_OUT_OF_MEMORY;
    free(options);
    return status;
}

hr_status hri_recipe_for_instance(const hri_recipe *recipe, const char *expression,
                                  hri_recipe **instance) {
    hri_recipe *made = new_recipe();
    if (!made) return HR_ERROR_OUT_OF_MEMORY;
    hr_status status =
        copy_as_instance(recipe, with_headers_for(recipe->source, expression), NULL, 0, made);
    if (status == HR_OK) status = read_expressions(made, &expression, 1);
    return finish(status, made, instance);
}

hr_status hri_recipe_for_check(const hri_recipe *recipe, bool is_tight, hri_recipe **checked) {
    const hr_option changes[] = {
        {"define_macro", "__HR_CHECKS"},
        {"lineinfo", hri_settings_is_on(&recipe->settings, "debug") ? "false" : "true"},
        {"max_register_count", "64"}};
    if (!hri_recipe_has_source(recipe))
        return hri_fail(HR_ERROR_UNSUPPORTED,
                        "it was %s, and the check needs to compile its source",
                        recipe->given ? "loaded as code" : "linked");
    hri_recipe *made = new_recipe();
    if (!made) return HR_ERROR_OUT_OF_MEMORY;
    made->is_checked = true;
    hr_status status =
        copy_as_instance(recipe, hri_copy_string(recipe->source), changes, 2 + is_tight, made);
    if (status == HR_OK)
        status = read_expressions(made, (const char *const *)recipe->name_expressions.items,
                                  recipe->name_expressions.count);
    return finish(status, made, checked);
}

static hr_status read_link(hri_recipe *recipe, hri_recipe *const *inputs, size_t count,
                           const hr_link_options *given) {
    hr_link_options options;
    HRI_TRY(hri_read_options(&options, sizeof options, given, "hr_link_options"));
    HRI_TRY(read_settings(recipe, options.options, options.option_count, true));
    HRI_TRY(choose_kind(recipe, options.kind, "ptx", HR_CODE_PTX));
    recipe->inputs = hri_alloc(count, sizeof(hri_recipe *));
    if (!recipe->inputs) return HR_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++) {
        if (!inputs[i]) return hri_fail(HR_ERROR_INVALID, "input %zu of the link is NULL", i + 1);
        if (inputs[i]->depth >= HRI_MAX_LINK_DEPTH)
            return hri_fail(HR_ERROR_INVALID, "links are nested deeper than the limit of %d",
                            HRI_MAX_LINK_DEPTH);
        if (inputs[i]->depth >= recipe->depth) recipe->depth = inputs[i]->depth + 1;
        recipe->other_archs |= inputs[i]->other_archs;
        recipe->inputs[recipe->input_count++] = hri_retain(inputs[i]);
    }
    return HR_OK;
}

hr_status hri_recipe_from_link(hri_recipe *const *inputs, size_t count,
                               const hr_link_options *options, hri_recipe **recipe) {
    if (!inputs || !count || count > HRI_MAX_LIST_LENGTH)
        return hri_fail(HR_ERROR_INVALID, "a link takes 1 to %d inputs, not %zu",
                        HRI_MAX_LIST_LENGTH, inputs ? count : 0);
    hri_recipe *made = new_recipe();
    if (!made) return HR_ERROR_OUT_OF_MEMORY;
    return finish(read_link(made, inputs, count, options), made, recipe);
}

hr_status hri_recipe_from_code(const void *code, size_t size, hr_code_kind kind, const char *name,
                               hri_recipe **recipe) {
    HRI_REQUIRE(code);
    if (hri_recipe_is_saved(code, size)) return hri_recipe_restore(code, size, kind, recipe);
    hri_recipe *made = new_recipe();
    if (!made) return HR_ERROR_OUT_OF_MEMORY;
    return finish(hri_image_from_code(code, size, kind, name, &made->given), made, recipe);
}

hr_status hri_recipe_of_nothing(const char *name, hri_recipe **recipe) {
    hri_recipe *made = new_recipe();
    hr_status status =
        made ? hri_image_new(name, HR_CODE_FATBIN, false, &made->given) : HR_ERROR_OUT_OF_MEMORY;
    if (status == HR_OK) {
        hri_image *image = made->given;
        image->has_mutable_globals = true;
        image->code = hri_copy_string("");
        if (!image->log) image->log = hri_copy_string("");
        if (!image->code || !image->log) status = HR_ERROR_OUT_OF_MEMORY;
    }
    return finish(status, made, recipe);
}

bool hri_recipe_names_gpu(const hri_recipe *recipe) {
    return recipe->other_archs & (recipe->cpu_arch == 90 ? NOT_HOPPER : NOT_AMPERE);
}

hri_target hri_recipe_aim(hri_recipe *recipe, hri_target target) {
    int settled = 0;
    if (target.is_cpu && !atomic_compare_exchange_strong(&recipe->cpu_arch, &settled, target.arch))
        target.arch = settled;
    return target;
}

static bool serves(const hri_built *built, const hri_target *target) {
    const hri_target *own = &built->target;
    if (own->is_cpu || target->is_cpu) return own->is_cpu == target->is_cpu;
    if (!built->is_restored)
        return own->arch == target->arch && own->driver_version == target->driver_version;
    /* With no device, it was the `arch` option that decided. */
    return !own->arch ||
           (own->arch == target->arch && own->driver_version <= target->driver_version);
}

static hri_image *find_built(const hri_recipe *recipe, const hri_target *target) {
    for (const hri_built *built = recipe->built; built; built = built->next)
        if (serves(built, target)) return built->image;
    return NULL;
}

bool hri_recipe_has_source(const hri_recipe *recipe) {
    return recipe->source && recipe->kind != HR_CODE_LTOIR;
}

bool hri_recipe_has_built(const hri_recipe *recipe, const hri_target *target) {
    return find_built(recipe, target);
}

hr_status hri_recipe_build(hri_recipe *recipe, const hri_target *target, hri_image **image) {
    if (recipe->given) return hri_image_for_target(recipe->given, target, image);
    hri_image *known = find_built(recipe, target);
    if (known) {
        *image = hri_retain(known);
        return HR_OK;
    }
    hri_built *built = HRI_NEW(hri_built);
    if (!built) return HR_ERROR_OUT_OF_MEMORY;
    built->target = *target;
    const hr_status status = recipe->source ? hri_build_source(recipe, target, &built->image)
                                            : hri_build_link(recipe, target, &built->image);
    if (status != HR_OK) {
        free(built);
        return status;
    }
    *image = hri_retain(built->image);
    built->next = recipe->built;
    while (!atomic_compare_exchange_weak(&recipe->built, &built->next, built)) {
    }
    return HR_OK;
}

hr_status hri_recipe_build_to_run(hri_recipe *recipe, const hri_target *target, hri_image **image) {
    hri_image *built;
    HRI_TRY(hri_recipe_build(recipe, target, &built));
    if (!built->needs_link) {
        *image = built;
        return HR_OK;
    }
    hri_release(built);
    hr_status status = HR_ERROR_INVALID;
    hri_recipe *link = NULL;
    if (hri_recipe_has_source(recipe) && !target->is_cpu) {
        const hr_option name = {"name", "the code"};
        const hr_link_options options = {sizeof options, .options = &name, .option_count = 1};
        status = hri_recipe_from_link(&recipe, 1, &options, &link);
        if (status == HR_OK) status = hri_recipe_build(link, target, image);
        hri_release(link);
        if (status != HR_ERROR_COMPILE) return status;
    }
    return hri_fail(HR_ERROR_INVALID, "this code cannot run until it is linked%s%s",
                    link ? " with what it uses. By itself, " : "", link ? hr_error_message() : "");
}

#include "compile/build/recipe.h"

#include "compile/image/image.h"
#include "compile/lexer.h"

enum { CPU_ARCH = 80, LONGEST_EXPRESSION = 65536 };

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
    if (!recipe->name) recipe->name = is_for_link ? "linked_program" : "default_program";
    recipe->names_gpu = settings->arch && (settings->arch != CPU_ARCH || settings->arch_suffix[0]);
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
        if (!text || strnlen(text, LONGEST_EXPRESSION) == LONGEST_EXPRESSION ||
            hri_lex(text).kind == HRI_TOKEN_END || strpbrk(text, "\r\n"))
            return hri_fail(HR_ERROR_INVALID,
                            "name expression %zu must be one line, such as `scale<float>`", i + 1);
        hri_strings_add(&recipe->name_expressions, text);
    }
    return recipe->name_expressions.status;
}

static hr_status read_source(hri_recipe *recipe, const char *source,
                             const hr_compile_options *given) {
    hr_compile_options options;
    HRI_TRY(hri_read_options(&options, sizeof options, given, "hr_compile_options"));
    HRI_TRY(read_settings(recipe, options.options, options.option_count, false));
    HRI_TRY(choose_kind(recipe, options.kind, "link_time_optimization", HR_CODE_LTOIR));
    HRI_TRY(read_expressions(recipe, options.name_expressions, options.name_expression_count));
    if (hri_starts_with(source, "\xff\xfe") || hri_starts_with(source, "\xfe\xff"))
        return hri_fail(HR_ERROR_INVALID, "%s is UTF-16; save it as UTF-8", recipe->name);
    source = hri_skip_byte_order_mark(source);
    const size_t size = strnlen(source, (size_t)HRI_MAX_SOURCE_SIZE + 1);
    if (size > HRI_MAX_SOURCE_SIZE)
        return hri_fail(HR_ERROR_INVALID, "%s is over the limit of %d MiB of source", recipe->name,
                        HRI_MAX_SOURCE_SIZE >> 20);
    recipe->source = hri_copy_bytes(source, size);
    if (!recipe->source) return HR_ERROR_OUT_OF_MEMORY;
    /* NVRTC ends no line at a lone CR, so one comment would swallow the rest without a word. */
    for (char *at = strchr(recipe->source, '\r'); at; at = strchr(at + 1, '\r'))
        if (at[1] != '\n') *at = '\n';
    return HR_OK;
}

hr_status hri_recipe_from_source(const char *source, const hr_compile_options *options,
                                 hri_recipe **recipe) {
    HRI_REQUIRE(source);
    hri_recipe *made = new_recipe();
    if (!made) return HR_ERROR_OUT_OF_MEMORY;
    return finish(read_source(made, source, options), made, recipe);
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
        recipe->names_gpu |= inputs[i]->names_gpu;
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

bool hri_recipe_names_gpu(const hri_recipe *recipe) {
    return recipe->names_gpu;
}

static bool serves(const hri_built *built, const hri_target *target) {
    const hri_target *own = &built->target;
    if (own->is_cpu != target->is_cpu) return false;
    if (!built->is_restored)
        return own->arch == target->arch && own->driver_version == target->driver_version;
    /* With no device, it was the `arch` option that decided. */
    return !own->arch ||
           (own->arch == target->arch && own->driver_version <= target->driver_version);
}

static hri_image *find_built(hri_recipe *recipe, const hri_target *target) {
    for (const hri_built *built = recipe->built; built; built = built->next)
        if (serves(built, target)) return built->image;
    return NULL;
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

/* What tells one recipe's code from another's, wherever its files lie. */
#include <inttypes.h>
#include <stdio.h>

#include "compile/build/recipe.h"
#include "compile/source/unit.h"

static void put_contents(hri_text *out, const hri_recipe *recipe) {
    const hri_headers *headers = recipe->headers;
    if (recipe->given) hri_put_bytes(out, recipe->given->code, recipe->given->size);
    hri_put_string(out, recipe->source ? recipe->source : "");
    for (size_t i = 0; i < recipe->settings.given.count; i++) {
        hri_put_string(out, recipe->settings.given.items[i].rule->name);
        hri_put_string(out, recipe->settings.given.items[i].value);
    }
    for (size_t i = 0; headers && i < headers->files.count; i++)
        if (headers->files.items[i].is_users && headers->files.items[i].size)
            hri_put_digest(out, headers->files.items[i].contents);
    for (size_t i = 0; i < recipe->input_count; i++)
        put_contents(out, recipe->inputs[i]);
}

static bool writes_variable(const hri_image *image, const hri_symbol *kernel) {
    const hri_signature *signature = kernel->signature;
    if (!signature || !signature->is_traced) return image->has_mutable_globals;
    for (size_t i = 0; i < signature->variables.count; i++)
        if (signature->variables.items[i].is_written) return true;
    return false;
}

/* An instance that has not been built may write any __device__ variable. */
static hr_status find_in_templates(const hri_recipe *recipe, hr_module_identity *identity) {
    hri_outline *outline;
    bool has_templates = false;
    HRI_TRY(hri_unit_outline(recipe->source, recipe->headers, &outline));
    for (size_t i = 0; i < outline->kernels.count; i++)
        has_templates |= outline->kernels.items[i].template != NULL;
    for (size_t i = 0; has_templates && i < outline->variables.count; i++)
        identity->has_state |= outline->variables.items[i].kind == HRI_DEVICE_VARIABLE &&
                               !outline->variables.items[i].is_const;
    hri_release(outline);
    return HR_OK;
}

hr_status hri_recipe_identify(const hri_recipe *recipe, const hri_image *image,
                              hr_module_identity *identity) {
    hri_text contents = {0};
    put_contents(&contents, recipe);
    const hr_status status = contents.status;
    const hri_digest digest = hri_hash(hri_text_string(&contents), contents.size);
    hri_text_free(&contents);
    HRI_TRY(status);
    *identity = (hr_module_identity){.has_variables = image->has_mutable_globals};
    snprintf(identity->digest, sizeof identity->digest, "%016" PRIx64 "%016" PRIx64,
             digest.words[0], digest.words[1]);
    for (size_t i = 0; i < image->symbol_count; i++)
        identity->has_state |=
            image->symbols[i].is_kernel && writes_variable(image, &image->symbols[i]);
    return recipe->source && image->has_mutable_globals ? find_in_templates(recipe, identity)
                                                        : HR_OK;
}

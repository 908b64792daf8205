#include "core/kernel/module.h"

#include <string.h>

#include "base/alloc.h"

static hr_status build(hri_recipe *recipe, const hr_device *device, hri_image **image) {
    return hri_build(recipe, device, false, image);
}

/* Source for a GPU is not the CPU device's to compile until it is to run there, unless NVIDIA's
 * compiler is missing. */
static hr_status build_first(hri_recipe *recipe, const hr_device *device, hri_image **image) {
    const hri_target target = hri_recipe_aim(recipe, hri_target_of(device));
    if (target.is_cpu && hri_recipe_names_gpu(recipe) && !hri_recipe_has_built(recipe, &target)) {
        const hr_status status = build(recipe, NULL, image);
        if (status != HR_ERROR_UNAVAILABLE) return status;
    }
    return build(recipe, device, image);
}

void hri_part_clear(hri_part *part) {
    for (size_t i = 0; i < HRI_COUNT(part->checked); i++) {
        if (part->checked[i]) hri_part_clear(part->checked[i]);
        free(part->checked[i]);
    }
    hri_release(part->image);
    hri_release(part->recipe);
    free(part->expression);
    free(part->refusal);
}

static void destroy(void *self) {
    hr_module *module = self;
    for (hri_loaded_module *next, *each = module->loaded; each; each = next) {
        next = each->next;
        hri_release(each);
    }
    for (size_t i = 0; i < module->variables.count; i++)
        hri_release(module->variables.items[i]);
    free((void *)module->variables.items);
    hri_map_free(&module->variables_by_address);
    hri_strings_free(&module->saves);
    hri_strings_free(&module->asked_names);
    for (hri_part *next, *each = module->main.next; each; each = next) {
        next = each->next;
        hri_part_clear(each);
        free(each);
    }
    hri_part_clear(&module->main);
    free(module);
}

hr_status hri_module_create(hr_device *device, hri_recipe *recipe, hr_module **created) {
    hr_module *module = HRI_NEW(hr_module);
    if (!module) {
        hri_release(recipe);
        return HR_ERROR_OUT_OF_MEMORY;
    }
    hri_object_init(module, destroy);
    module->lock.rank = HRI_RANK_MODULE;
    module->main.recipe = recipe;
    module->device = device;
    const hr_status status = build_first(recipe, device, &module->main.image);
    if (status == HR_OK)
        *created = module;
    else
        hri_release(module);
    return status;
}

hr_status hr_compile(hr_device *device, const char *source, const hr_compile_options *options,
                     hr_module **module) {
    HRI_REQUIRE(source);
    HRI_REQUIRE(module);
    hri_recipe *recipe;
    HRI_TRY(hri_recipe_from_source(source, options, &recipe));
    return hri_module_create(device, recipe, module);
}

hr_status hr_compile_file(hr_device *device, const char *path, const hr_compile_options *options,
                          hr_module **module) {
    HRI_REQUIRE(path);
    HRI_REQUIRE(module);
    hri_recipe *recipe;
    HRI_TRY(hri_recipe_from_file(path, options, &recipe));
    return hri_module_create(device, recipe, module);
}

hr_status hr_link(hr_device *device, hr_module *const *inputs, size_t count,
                  const hr_link_options *options, hr_module **module) {
    HRI_REQUIRE(module);
    if (!count) return hri_fail(HR_ERROR_INVALID, "a link needs at least one input");
    HRI_REQUIRE(inputs);
    for (size_t i = 0; i < count; i++)
        HRI_REQUIRE(inputs[i]);
    hri_recipe *recipe, **recipes = (hri_recipe **)hri_alloc(count, sizeof *recipes);
    if (!recipes) return HR_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++)
        recipes[i] = inputs[i]->main.recipe;
    hr_status status = hri_recipe_from_link(recipes, count, options, &recipe);
    free((void *)recipes);
    HRI_TRY(status);
    hr_module *linked;
    HRI_TRY(hri_module_create(device, recipe, &linked));
    /* On the CPU device it is the loader that resolves symbols, and a link should say so now. */
    hri_loaded_module *loaded;
    if (device && device->is_cpu && !hri_module_is_for_absent_gpu(linked))
        status = hri_module_on(linked, NULL, device, &loaded);
    if (status == HR_OK)
        *module = linked;
    else
        hri_release(linked);
    return status;
}

hr_module *hr_module_retain(hr_module *module) {
    return hri_retain(module);
}

void hr_module_release(hr_module *module) {
    hri_release(module);
}

const char *hr_module_name(const hr_module *module) {
    return module->main.image->name;
}

const char *hr_module_log(const hr_module *module) {
    return module->main.image->log;
}

hr_code_kind hr_module_kind(const hr_module *module) {
    return module->main.image->kind;
}

bool hr_module_is_from_cache(const hr_module *module) {
    return module->main.image->is_from_cache;
}

bool hr_module_symbol(const hr_module *module, size_t index, const char **name,
                      const char **lowered_name) {
    if (index >= module->main.image->symbol_count) return false;
    *name = module->main.image->symbols[index].name;
    *lowered_name = module->main.image->symbols[index].lowered_name;
    return true;
}

hr_status hr_module_get_code(hr_module *module, const void **code, size_t *size) {
    HRI_REQUIRE(module);
    HRI_REQUIRE(code);
    HRI_REQUIRE(size);
    hri_image *image = module->main.image;
    if (image->is_for_cpu && hri_recipe_names_gpu(module->main.recipe)) {
        HRI_TRY(build(module->main.recipe, NULL, &image));
        hri_release(image); /* the recipe holds it */
    }
    *code = image->code;
    *size = image->size;
    return HR_OK;
}

/* Lists `made`, unless the module has that instance already. Gives the one that is listed. */
static hri_part *list_part(hr_module *module, const char *expression, hri_part *made) {
    hri_assert_held(HRI_RANK_MODULE);
    for (hri_part *each = module->main.next; each; each = each->next)
        if (strcmp(each->expression, expression) == 0) return each;
    if (made) {
        made->next = module->main.next;
        module->main.next = made;
    }
    return made;
}

hr_status hri_module_instantiate(hr_module *module, const char *expression,
                                 const hri_part **found) {
    HRI_TRY(hri_check_process());
    *found = HRI_LOCKED(&module->lock, list_part(module, expression, NULL));
    if (*found) return HR_OK;
    hri_part *part = HRI_NEW(hri_part);
    if (!part) return HR_ERROR_OUT_OF_MEMORY;
    part->expression = hri_copy_string(expression);
    hr_status status = part->expression
                           ? hri_recipe_for_instance(module->main.recipe, expression, &part->recipe)
                           : HR_ERROR_OUT_OF_MEMORY;
    if (status == HR_OK)
        status = build(part->recipe, hri_module_is_for_absent_gpu(module) ? NULL : module->device,
                       &part->image);
    if (status == HR_OK) *found = HRI_LOCKED(&module->lock, list_part(module, expression, part));
    if (*found != part) {
        hri_part_clear(part);
        free(part);
    }
    return status == HR_OK ? HR_OK : hri_fail_within(status, "building %s", expression);
}

hr_status hr_module_identify(hr_module *module, hr_module_identity *identity) {
    HRI_REQUIRE(module);
    HRI_REQUIRE(identity);
    return hri_recipe_identify(module->main.recipe, module->main.image, identity);
}

hr_status hr_compile_nvvm(hr_device *device, const hr_nvvm_input *inputs, size_t count,
                          const hr_compile_options *options, hr_module **module) {
    HRI_REQUIRE(inputs && count);
    HRI_REQUIRE(module);
    if (device && device->is_cpu) device = NULL;
    const hri_target target = hri_target_of(device);
    hri_recipe *recipe;
    HRI_TRY(hri_recipe_from_nvvm(inputs, count, options, &target, &recipe));
    return hri_module_create(device, recipe, module);
}

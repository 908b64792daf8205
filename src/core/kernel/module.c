#include "core/kernel/module.h"

#include <string.h>

#include "base/alloc.h"
#include "core/memory/buffer.h"

static hr_status build(hri_recipe *recipe, const hr_device *device, hri_image **image) {
    hri_target target = {0};
    if (device) target = (hri_target){device->is_cpu, device->arch, device->facts.driver_version};
    return hri_recipe_build(recipe, &target, image);
}

static void destroy(void *self) {
    hr_module *module = self;
    for (hri_loaded_module *next, *each = module->loaded; each; each = next) {
        next = each->next;
        hri_release(each);
    }
    free(module->saved);
    hri_release(module->gpu_image);
    hri_release(module->image);
    hri_release(module->recipe);
    pthread_mutex_destroy(&module->lock);
    free(module);
}

/* Takes the recipe, whatever happens. */
static hr_status create(hr_device *device, hri_recipe *recipe, hr_module **created) {
    hr_module *module = HRI_NEW(hr_module);
    if (!module) {
        hri_release(recipe);
        return HR_ERROR_OUT_OF_MEMORY;
    }
    hri_object_init(module, destroy);
    pthread_mutex_init(&module->lock, NULL);
    module->recipe = recipe;
    module->device = device;
    const hr_status status = build(recipe, device, &module->image);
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
    return create(device, recipe, module);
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
        recipes[i] = inputs[i]->recipe;
    hr_status status = hri_recipe_from_link(recipes, count, options, &recipe);
    free((void *)recipes);
    HRI_TRY(status);
    hr_module *linked;
    HRI_TRY(create(device, recipe, &linked));
    /* On the CPU device it is the loader that resolves symbols, and a link should say so now. */
    hri_loaded_module *loaded;
    if (device && device->is_cpu) status = hri_module_on(linked, device, &loaded);
    if (status == HR_OK)
        *module = linked;
    else
        hri_release(linked);
    return status;
}

hr_status hr_module_load(hr_device *device, const void *code, size_t size,
                         const hr_load_options *given, hr_module **module) {
    HRI_REQUIRE(code);
    HRI_REQUIRE(module);
    hr_load_options options;
    hri_recipe *recipe;
    HRI_TRY(hri_read_options(&options, sizeof options, given, "hr_load_options"));
    HRI_TRY(
        hri_recipe_from_code(code, size, options.kind, options.name ? options.name : "", &recipe));
    return create(device, recipe, module);
}

hr_module *hr_module_retain(hr_module *module) {
    return hri_retain(module);
}

void hr_module_release(hr_module *module) {
    hri_release(module);
}

const char *hr_module_name(const hr_module *module) {
    return module->image->name;
}

const char *hr_module_log(const hr_module *module) {
    return module->image->log;
}

hr_code_kind hr_module_kind(const hr_module *module) {
    return module->image->kind;
}

bool hr_module_is_from_cache(const hr_module *module) {
    return module->image->is_from_cache;
}

bool hr_module_symbol(const hr_module *module, size_t index, const char **name,
                      const char **lowered_name) {
    if (index >= module->image->symbol_count) return false;
    *name = module->image->symbols[index].name;
    *lowered_name = module->image->symbols[index].lowered_name;
    return true;
}

hr_status hr_module_get_code(hr_module *module, const void **code, size_t *size) {
    HRI_REQUIRE(module);
    HRI_REQUIRE(code);
    HRI_REQUIRE(size);
    const hri_image *image = module->image;
    if (image->is_for_cpu && hri_recipe_names_gpu(module->recipe)) {
        HRI_TRY(hri_check_process());
        pthread_mutex_lock(&module->lock);
        const hr_status status =
            module->gpu_image ? HR_OK : build(module->recipe, NULL, &module->gpu_image);
        image = module->gpu_image;
        pthread_mutex_unlock(&module->lock);
        HRI_TRY(status);
    }
    *code = image->code;
    *size = image->size;
    return HR_OK;
}

hr_status hr_module_save(hr_module *module, const void **bytes, size_t *size) {
    HRI_REQUIRE(module);
    HRI_REQUIRE(bytes);
    HRI_REQUIRE(size);
    HRI_TRY(hri_check_process());
    pthread_mutex_lock(&module->lock);
    const hr_status status =
        module->saved ? HR_OK
                      : hri_recipe_save(module->recipe, &module->saved, &module->saved_size);
    pthread_mutex_unlock(&module->lock);
    HRI_TRY(status);
    *bytes = module->saved;
    *size = module->saved_size;
    return HR_OK;
}

static void free_loaded(hri_loaded_module *loaded) {
    hri_usage_destroy(&loaded->usage);
    hri_release(loaded->image);
    free(loaded);
}

static void unload(void *self) {
    hri_loaded_module *loaded = self;
    loaded->device->backend.code->unload(loaded->device->handle, loaded->native);
    free_loaded(loaded);
}

static void retire(void *self) {
    hri_loaded_module *loaded = self;
    loaded->retiree =
        (hri_retiree){&loaded->usage, unload, loaded, !loaded->device->is_cpu, .stalls = NULL};
    hri_retire(&loaded->retiree);
}

static hr_status load_image(hr_module *module, hri_loaded_module *loaded) {
    if (loaded->device == module->device)
        loaded->image = hri_retain(module->image);
    else
        HRI_TRY(build(module->recipe, loaded->device, &loaded->image));
    const hri_image *image = loaded->image;
    if (image->needs_link)
        return hri_fail(HR_ERROR_INVALID, "this code cannot run until it is linked");
    return HRI_CALL(loaded->device, code->load, image->code, image->size, &loaded->native);
}

static hr_status find_or_load(hr_module *module, hr_device *device, hri_loaded_module **found) {
    for (*found = module->loaded; *found; *found = (*found)->next)
        if ((*found)->device == device) return HR_OK;
    hri_loaded_module *loaded = HRI_NEW(hri_loaded_module);
    if (!loaded) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(loaded, retire);
    hri_usage_init(&loaded->usage);
    loaded->device = device;
    const hr_status status = load_image(module, loaded);
    if (status != HR_OK) {
        free_loaded(loaded);
        return status;
    }
    loaded->next = module->loaded;
    *found = module->loaded = loaded;
    return HR_OK;
}

hr_status hri_module_on(hr_module *module, hr_device *device, hri_loaded_module **loaded) {
    HRI_REQUIRE(module);
    HRI_TRY(hri_check_process());
    if (!device) device = module->device;
    if (!device) HRI_TRY(hr_device_open(NULL, &device));
    pthread_mutex_lock(&module->lock);
    const hr_status status = find_or_load(module, device, loaded);
    pthread_mutex_unlock(&module->lock);
    return status;
}

hr_status hr_module_native(hr_module *module, hr_device *device, void **native) {
    HRI_REQUIRE(native);
    hri_loaded_module *loaded;
    HRI_TRY(hri_module_on(module, device, &loaded));
    *native = loaded->native;
    return HR_OK;
}

hr_status hri_module_resolve(const hri_loaded_module *loaded, const char *name, bool is_kernel,
                             const hri_symbol **symbol, const char **lowered_name) {
    *symbol = NULL;
    /* A packed fatbin lists no symbols, so its loader is asked. No loader knows a template's name.
     */
    if (loaded->image->symbol_count || (loaded->image->kind != HR_CODE_FATBIN && strchr(name, '<')))
        HRI_TRY(hri_image_find(loaded->image, name, is_kernel, symbol));
    *lowered_name = *symbol ? (*symbol)->lowered_name : name;
    return HR_OK;
}

hr_status hr_module_get_global(hr_module *module, hr_device *device, const char *name,
                               hr_buffer **buffer) {
    HRI_REQUIRE(name);
    HRI_REQUIRE(buffer);
    hri_loaded_module *loaded;
    const hri_symbol *symbol;
    const char *lowered_name;
    void *address = NULL;
    size_t size = 0;
    HRI_TRY(hri_module_on(module, device, &loaded));
    HRI_TRY(hri_module_resolve(loaded, name, false, &symbol, &lowered_name));
    hr_status status =
        HRI_CALL(loaded->device, code->global, loaded->native, lowered_name, &address, &size);
    if (status != HR_OK) return hri_fail_within(status, "variable %s", name);
    const hr_wrap_options options = {
        sizeof options, HR_MEMORY_DEVICE, loaded->device, NULL, {hri_release, hri_retain(loaded)}};
    status = hr_buffer_wrap(address, size, &options, buffer);
    if (status != HR_OK) hri_release(loaded);
    return status;
}
